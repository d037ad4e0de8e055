"""What the trials of `check` must reach, and the near ties that they must not blame on a program."""

from types import SimpleNamespace

import numpy as np
import pytest

from pirc.check.equivalence import CheckOptions, compare
from pirc.check.in_paddle import is_right_but_for_ties
from pirc.engines.client import Outcome
from tests.support import braced, data, fetch, full, ints, parameter, program_of

ROWS = data("x", "-1x2xf32")
BATCH = f"(%s) = shape64 (%x)\n{ints('a', 0)}\n{ints('e', 1)}\n(%n) = slice (%s, %a, %e) {{axes:[0]}}"


def compared(listing, first, second, **options):
    programs = (program_of(f"{listing.replace('HOLE', filling)}\n{fetch('y')}") for filling in (first, second))
    return compare(*programs, CheckOptions(**options))


CHANGES = {
    "bright pixels": (
        f"{data('x', '8xu8')}\n(%c) = cast (%x) {{dtype:HOLE}}\n(%y) = cast (%c) {{dtype:float32}}",
        "int8",
        "int16",
    ),
    "large ids": (
        f"{data('x', '8xi64')}\n(%c) = cast (%x) {{dtype:HOLE}}\n(%y) = cast (%c) {{dtype:int64}}",
        "float32",
        "float64",
    ),
    "a padding id": (
        f"{data('x', '2xi64')}\n{parameter('w', '90000x4xf32')}\n(%y) = embedding (%x, %w) {{padding_idx:HOLE}}",
        "-1",
        "4242",
    ),
    "an id after a shift": (
        f"{data('x', '4xi64')}\n{full('f', 1)}\n(%d) = scale (%x, %f) {{bias:-9000}}\n"
        f"{full('c', 7, '1xi64')}\n(%y) = HOLE (%d, %c)",
        "less_than",
        "less_equal",
    ),
    "a slice past the usual sizes": (
        f"{ROWS}\n{ints('a', 0)}\n{ints('e', 'HOLE')}\n(%y) = slice (%x, %a, %e) {{axes:[0]}}",
        "77",
        "2147483647",
    ),
    "a size that is compared": (
        f"{ROWS}\n{BATCH}\n{full('c', 300, '1xi64')}\n(%y) = HOLE (%n, %c)",
        "less_than",
        "less_equal",
    ),
    "an empty input": (
        f"{ROWS}\n{BATCH}\n{full('c', 0, '1xi64')}\n(%y) = HOLE (%n, %c)",
        "greater_than",
        "greater_equal",
    ),
    "the first of two outputs with one name": (
        f'{ROWS}\n(%u) = HOLE (%x)\n(%o) = fetch (%u) {{name:"y"}}\n(%y) = relu (%x)',
        "sin",
        "cos",
    ),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_is_caught(case):
    listing, first, second = CHANGES[case]
    assert compared(listing, first, first).is_equal
    assert not compared(listing, first, second).is_equal


def test_a_size_that_is_too_large_to_try_is_named():
    listing = f"{data('x', '-1x4096xf32')}\n{BATCH}\n{full('c', 500000, '1xi64')}\n(%y) = HOLE (%n, %c)"
    warnings = compared(listing, "less_than", "less_equal").warnings
    assert any("x[0] passes 500000" in warning.message for warning in warnings)


def tipped(decision, x, factor="1.0000002"):
    """Every other score of the second program is larger by the factor."""
    listing = f"{data('x', f'{len(x)}x2xf32')}\n(%k) = assign_value () {{dtype:float32,shape:[2],values:[1.0,HOLE]}}"
    return compared(f"{listing}\n(%s) = multiply (%x, %k)\n{decision}", "1.0", factor, inputs={"x": x})


TOP = f"{full('n', 1, '1xi32')}\n(%v, %y) = topk (%s, %n)"
MASK = f"{full('t', 0.5)}\n(%y) = greater_than (%s, %t)"
SCORES = np.linspace(0.6, 0.9, 400, dtype="float32").reshape(200, 2)


def test_a_near_tie_in_a_sort_is_no_difference():
    comparison = tipped(TOP, np.full((3, 2), 0.7, "float32"))
    assert comparison.is_equal and "near tie in pd_op.topk" in comparison.warnings[0].message


def test_scores_that_really_differ_are_a_difference():
    assert not tipped(TOP, np.full((3, 2), 0.7, "float32"), "1.01").is_equal


def test_one_tipped_pixel_is_no_difference_and_a_whole_mask_is():
    assert tipped(MASK, np.where(SCORES[7, 1] == SCORES, 0.5, SCORES)).is_equal
    assert not tipped(MASK, np.full_like(SCORES, 0.5)).is_equal


@pytest.mark.parametrize(("factor", "pick", "is_right"), [(1 + 2e-7, 1, True), (1.01, 1, False), (1, 1, False)])
def test_paddle_is_excused_only_for_a_tie_that_its_own_scores_tip(factor, pick, is_right):
    model = program_of(f"{data('x', '1x2xf32')}\n(%s) = relu (%x)\n{TOP}\n{fetch('y')}")
    x = np.full((1, 2), 0.7, "float32")
    picked, scores = np.array([[pick]]), x * np.array([1, factor], "float32")
    engine = SimpleNamespace(run=lambda *_: Outcome([[picked, scores]]))
    assert is_right_but_for_ties(model, {"x": x}, engine, Outcome([[picked]]), CheckOptions()) == is_right


def column(name, at):
    bounds = f"{ints(name + 'a', at)}\n{ints(name + 'e', at + 1)}"
    return f"{bounds}\n(%{name}) = slice (%x, %{name}a, %{name}e) {{axes:[1],decrease_axis:[1]}}"


@pytest.mark.parametrize(
    "ids",
    [
        f"{column('l', 0)}\n{column('r', 2)}\n(%i) = subtract (%r, %l)",
        f"{column('l', 3)}\n{column('r', 1)}\n(%i) = subtract (%r, %l)",
        f"{data('z', '50x4xi64')}\n(%i) = subtract (%x, %z)",
        f"{data('z', '50x4xi64')}\n(%i) = add (%x, %z)",
        f"{full('f', 2)}\n(%i) = scale (%x, %f) {{bias:-10}}",
    ],
)
def test_generated_ids_stay_in_range_through_arithmetic(cli, ids):
    listing = f"{data('x', '50x4xi64')}\n{parameter('w', '64x2xf32')}\n{ids}\n(%y) = embedding (%i, %w)\n{fetch('y')}"
    cli("run", "-", "--random-inputs", stdin=braced(listing).encode())
