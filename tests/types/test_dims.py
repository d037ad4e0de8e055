"""An expression means what integer arithmetic would."""

import operator

from hypothesis import given
from hypothesis import strategies as st

from pirc.ops import dims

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
    assert dims.either(dims.either(H, W), H) is dims.either(W, H)
    assert dims.either(H, 2 * W) is 2 * W
