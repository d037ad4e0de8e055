"""A size that a model computes may come to one of the numbers that have a meaning of their own."""

import numpy as np

import pirc
from pirc.interp.interpreter import run
from tests.support import data, fetch, ints, model_of


def test_an_expand_to_a_computed_minus_one_keeps_the_size():
    lines = [
        data("x", "1xf32"),
        data("z", "-1xf32"),
        "(%n) = shape64 (%z)",
        ints("two", 2),
        "(%m) = subtract (%n, %two)",
    ]
    model = model_of("\n".join([*lines, "(%e) = expand (%x, %m)", "(%y) = shape64 (%e)", fetch("y")]))
    pirc.run_passes(model, "simplify")
    sizes = [run(model, {"x": np.ones(1), "z": np.ones(count)}).outputs["y"].item() for count in (1, 5)]
    assert sizes == [1, 3]
