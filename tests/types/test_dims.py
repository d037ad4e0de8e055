"""An expression means what integer arithmetic would."""

import math
import operator
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from pirc.ops import dims
from pirc.ops.checks import Mismatch
from pirc.ops.reshaping import reshaped_dims

H, W = dims.symbol("s0", least=1), dims.symbol("s1", least=1)
OPERATIONS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (operator.floordiv, operator.floordiv),
    (operator.mod, operator.mod),
    (dims.minimum, min),
    (dims.maximum, max),
]
TREES = st.recursive(
    st.sampled_from(["h", "w"]) | st.integers(-4, 9),
    lambda tree: st.tuples(st.sampled_from(OPERATIONS), tree, tree),
    max_leaves=8,
)


def computed(tree, h, w, side):
    if not isinstance(tree, tuple):
        return {"h": h, "w": w}.get(tree, tree)
    return tree[0][side](computed(tree[1], h, w, side), computed(tree[2], h, w, side))


@given(TREES, st.integers(1, 70), st.integers(1, 70))
def test_normal_form_bound_and_spelling_keep_the_value(tree, h, w):
    try:
        expected, size = computed(tree, h, w, 1), computed(tree, H, W, 0)
    except ZeroDivisionError:
        return
    if size is not dims.UNKNOWN:
        assert dims.evaluate(size, {"s0": h, "s1": w}) == expected
        assert dims.least(size) <= expected
        assert eval(dims.spell(size), {"s0": h, "s1": w}) == expected


def test_halving_twice_is_quartering():
    assert ((H - 1) // 2 + 1 - 1) // 2 + 1 is (H + 3) // 4


def test_a_product_divides_exactly():
    assert (H - 1) * (W + 2) * 6 // (W + 2) // 3 is 2 * H - 2


def test_a_broadcast_is_the_same_in_any_order():
    assert dims.broadcast_size(dims.broadcast_size(H, W), H) is dims.broadcast_size(W, H)
    assert dims.broadcast_size(H, 2 * W) is 2 * W


def _reshaped_by_paddle(sizes, shape):
    """The result's shape in Paddle 3.3, or None where it throws."""
    count = math.prod(sizes)
    if count and 0 in shape[len(sizes) :]:
        return None
    dims = [sizes[axis] if size == 0 and count else size for axis, size in enumerate(shape)]
    if -1 in dims:
        if 0 in dims and dims.count(0) != sizes.count(0):
            return None
        whole = math.prod(filter(None, sizes)) if 0 in dims else count
        left, remainder = divmod(whole, math.prod(size for size in dims if size > 0))
        return None if remainder else [left if size == -1 else size for size in dims]
    return dims if math.prod(dims) == count else None


def test_reshape_gives_paddles_sizes_when_some_are_zero():
    random, m, n = Random(0), dims.symbol("empty_m"), dims.symbol("empty_n")
    finished = 0
    for _ in range(1500):
        operand = random.choices([m, n, 2 * m, m * n, n // 2, 1, 2, 4], k=random.randint(1, 3))
        shape = random.choices([m, n, 2 * m, m * n, 0, 0, -1, 1, 2, 4], k=random.randint(1, 3))
        try:
            inferred = reshaped_dims(operand, shape)
        except Mismatch:
            continue
        if dims.UNKNOWN in inferred:  # its formula grew too long
            continue
        for values in ({"empty_m": a, "empty_n": b} for a in (0, 1, 2, 4) for b in (0, 1, 2, 4)):
            sizes, given = ([dims.evaluate(size, values) for size in each] for each in (operand, shape))
            if (wanted := _reshaped_by_paddle(sizes, given)) is not None:
                finished += 1
                assert [dims.evaluate(size, values) for size in inferred] == wanted, (operand, shape, values)
    assert finished > 3000


def test_a_minimum_absorbs_its_own_arguments():
    least = dims.minimum(H, W)
    assert dims.minimum(H, least) is dims.minimum(least, W) is least
