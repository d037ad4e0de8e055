"""A rewrite that changes rounding looks at what consumes its result, and at cancellation."""

import numpy as np
import pytest

from pirc.interp.interpreter import run
from tests.simplify.support import becomes, refusal, simplified
from tests.support import data, full, ints, parameter

X, W, V = data("x", "2x4xf32"), parameter("w", "4x4xf32"), parameter("v", "4x4xf32")


def scale(result, operand, factor, bias=0):
    return f"{full(result + 'f', factor)}\n(%{result}) = scale (%{operand}, %{result}f) {{bias:{bias}}}"


def result(lines, x, **weights):
    return run(simplified("simplify", *lines, **weights), {"x": np.asarray(x, "float32")}).outputs["y"]


@pytest.mark.parametrize(
    "head",
    [
        f"(%p) = matmul (%x, %w)\n{scale('d', 'p', -1, 1)}",
        f"{scale('p', 'x', -1, 1)}\n(%d) = matmul (%p, %w)",
    ],
)
def test_the_epsilon_before_a_logarithm_survives(head):
    lines = X, W, head, scale("e", "d", 1, 1e-8), "(%y) = log (%e)"
    assert np.allclose(result(lines, np.ones((2, 4)), w=np.full((4, 4), 0.25)), np.log(1e-8))


def test_a_count_still_reaches_its_threshold():
    box = data("x", "1x1x7x7xf32"), parameter("w", "1x1x7x7xf32"), "(%c) = conv2d (%x, %w)"
    lines = *box, full("n", 49), "(%m) = divide (%c, %n)", full("one", 1), "(%y) = greater_equal (%m, %one)"
    assert result(lines, np.ones((1, 1, 7, 7)), w=np.ones((1, 1, 7, 7))).all()


def test_a_shift_that_cancels_an_input_stays():
    assert "may cancel most" in refusal("fold-affine", X, W, scale("d", "x", 1, -12), "(%y) = matmul (%d, %w)")


@pytest.mark.parametrize(
    ("lines", "weight", "reason"),
    [
        ((scale("d", "x", 1, -12), scale("y", "d", 1000)), np.eye(4), "may cancel most"),
        (("(%p) = matmul (%x, %w)", scale("y", "p", 0.1)), np.eye(4) - np.eye(4, k=1), "may be exact"),
    ],
)
def test_an_exact_difference_is_not_scaled_before_it_is_taken(lines, weight, reason):
    assert reason in refusal("drop-identity,fold-affine,fold-matmul-scale", X, W, *lines, w=weight)


def test_a_bias_that_rounds_to_whole_numbers_stays():
    lines = X, W, "(%p) = matmul (%x, %w)", scale("b", "p", 1, 3 * 2**22), scale("y", "b", 1, -3 * 2**22)
    assert (result(lines, np.ones((2, 4))) % 1 == 0).all()


def test_a_shift_folds_where_its_operand_is_rounded_already():
    lines = X, W, V, "(%p) = matmul (%x, %v)\n(%r) = relu (%p)", scale("d", "r", 1, -2), "(%y) = matmul (%d, %w)"
    assert becomes("fold-affine", *lines) == "matmul relu matmul add"


@pytest.mark.parametrize(
    "consumer",
    [
        "(%y) = floor (%s)",
        "(%y) = cast (%s) {dtype:int32}",
        "(%t) = transpose (%s) {perm:[1,0]}\n(%y) = sqrt (%t)",
        "(%y) = divide (%x, %s)",
        "(%q) = multiply (%s, %s)\n(%d) = subtract (%x, %q)\n(%y) = rsqrt (%d)",
    ],
)
@pytest.mark.parametrize(
    ("pipeline", "head"),
    [
        ("fold-affine,fold-matmul-scale", f"(%p) = matmul (%x, %w)\n{scale('s', 'p', 0.1)}"),
        ("drop-identity", f"{scale('p', 'x', 0.1)}\n{scale('s', 'p', 30)}"),
        ("merge-layers", "(%p) = matmul (%x, %w)\n(%s) = add (%p, %x)"),
    ],
)
def test_nothing_is_rounded_anew_before_an_edge_or_a_pole(pipeline, head, consumer):
    assert "rounded in another way" in refusal(pipeline, X, W, head, consumer)


@pytest.mark.parametrize(
    ("factor", "tail"),
    [
        (0.25, "(%y) = floor (%s)"),
        (0.1, "(%q) = matmul (%s, %v)\n(%y) = floor (%q)"),
        (0.1, "(%q) = multiply (%s, %s)\n(%y) = rsqrt (%q)"),
        (0.1, f"{full('a', 1, '1xi64')}\n(%y) = argmax (%s, %a)"),
    ],
)
def test_what_is_exact_or_harmless_still_folds(factor, tail):
    assert "scale" not in becomes("fold-affine", X, W, V, "(%p) = matmul (%x, %w)", scale("s", "p", factor), tail)


def test_counts_that_tie_are_not_scaled_before_an_argmax():
    lines = X, W, "(%p) = matmul (%x, %w)", scale("s", "p", 0.1), full("a", 1, "1xi64"), "(%y) = argmax (%s, %a)"
    assert "tie" in refusal("fold-affine", *lines, w=np.tri(4))


@pytest.mark.parametrize(
    ("declared", "weight", "lines", "reason"),
    [
        ("4xf32", [1, 5, 3, 9], (full("k", 3, "1xi32"), "(%c, %i) = topk (%w, %k) {sorted:false}"), "sorted:false"),
        ("4xi64", [2**24 + 1, -(2**24), 1, 1], (ints("a"), "(%c) = sum (%w, %a) {dtype:float32}"), "order shows"),
        ("4xf32", [1e8, 1.5, -1e8, 0], (ints("a"), "(%c) = sum (%w, %a)"), "order shows"),
        ("4xf32", [2, 4, 8, 16], ("(%l) = log2 (%w)", "(%c) = floor (%l)"), "may round it in another way"),
    ],
)
def test_a_constant_that_paddle_may_compute_otherwise_stays(declared, weight, lines, reason):
    lines = data("x", "1xf32"), parameter("w", declared), *lines, "(%y) = add (%x, %c)"
    assert reason in refusal("fold-constants", *lines, w=weight)
