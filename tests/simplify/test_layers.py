import numpy as np
import pytest

from tests.simplify.support import becomes, refusal, simplified, working_ops
from tests.support import data, fetch, full, ints, parameter

X = data("x", "-1x4x6x6xf32")
W, W1 = parameter("w", "4x4x3x3xf32"), parameter("v", "4x4x1x1xf32")
K, ONE = parameter("k", "4x1x1xf32"), parameter("s", "1xf32")
CONV = "(%c) = conv2d (%x, %w) {paddings:[1,1]}"
ROWS, MATRIX = data("x", "-1x5x4xf32"), parameter("w", "4x6xf32")


def norm(result, operand, size=4, attrs="is_test:true,use_global_stats:true", layout="NCHW"):
    names = [f"{result}{index}" for index in range(4)]
    return "\n".join(
        [
            *(parameter(name, f"{size}xf32") for name in names),
            f"(%{result}, {', '.join(f'%{result}_{index}' for index in range(5))}) = "
            f"batch_norm (%{operand}, {', '.join('%' + name for name in names)}) "
            f'{{{attrs},momentum:0.9,epsilon:1e-5,trainable_statistics:false,data_format:"{layout}"}}',
        ]
    )


@pytest.mark.parametrize(
    ("tail", "left"),
    [
        ("(%y) = multiply (%c, %k)", "conv2d"),
        ("(%y) = divide (%c, %k)", "conv2d"),
        ("(%y) = subtract (%k, %c)", "conv2d add"),
        ("(%b) = add (%c, %k)\n(%m) = multiply (%s, %b)\n(%y) = add (%m, %s)", "conv2d add"),
        (f"{full('f', 3)}\n(%y) = scale (%c, %f) {{bias:2,bias_after_scale:false}}", "conv2d add"),
        (norm("y", "c"), "conv2d add"),
        (f"(%t) = transpose (%c) {{perm:[0,2,3,1]}}\n{norm('y', 't', layout='NHWC')}", "conv2d add transpose"),
        (f"(%f) = flatten (%c) {{start_axis:2,stop_axis:3}}\n{norm('y', 'f')}", "conv2d add flatten"),
        (
            f"{ints('a', 1)}\n{ints('e', 4)}\n(%p) = slice (%c, %a, %e) {{axes:[2]}}\n(%y) = multiply (%p, %k)",
            "conv2d slice",
        ),
    ],
)
def test_a_scale_and_shift_fold_into_the_convolution_before(tail, left):
    assert becomes("fold-affine", X, W, K, ONE, CONV, tail) == left


@pytest.mark.parametrize(
    "layer",
    [
        f"{parameter('w', '4x1x3x3xf32')}\n(%c) = depthwise_conv2d (%m, %w) {{groups:4}}",
        f"{parameter('w', '4x2x3x3xf32')}\n(%c) = conv2d (%m, %w) {{groups:2,strides:[2,1]}}",
        f"{parameter('w', '4x2x2x2xf32')}\n{ints('o')}\n(%c) = conv2d_transpose (%m, %w, %o) {{groups:2}}",
    ],
)
def test_groups_and_transposed_filters_are_scaled_on_both_sides(layer):
    lines = X, K, parameter("j", "4x1x1xf32"), "(%m) = multiply (%x, %j)", layer, "(%y) = multiply (%c, %k)"
    assert "multiply" not in becomes("fold-affine", *lines)


@pytest.mark.parametrize("flag", ["false", "true"])
def test_a_matmul_takes_norms_on_both_sides(flag):
    weight = parameter("w", "6x4xf32" if flag == "true" else "4x6xf32")
    product = f"(%p) = matmul (%n, %w) {{transpose_y:{flag}}}\n(%f) = flatten (%p) {{start_axis:0,stop_axis:1}}"
    lines = ROWS, weight, norm("n", "x", layout="NLC"), product, norm("y", "f", 6)
    assert becomes("fold-affine", *lines) == "matmul add flatten"


def test_a_shift_folds_into_a_convolution_that_does_not_pad():
    assert becomes("fold-affine", X, W, norm("n", "x"), "(%y) = conv2d (%n, %w)") == "conv2d add"


def test_scalars_that_no_layer_takes_become_one_scale():
    lines = X, W, ONE, "(%m) = multiply (%x, %s)\n(%a) = add (%m, %s)\n(%y) = conv2d (%a, %w) {paddings:[1,1]}"
    assert becomes("fold-affine,drop-identity", *lines) == "scale conv2d"


@pytest.mark.parametrize(
    ("lines", "weights", "reason"),
    [
        ((CONV, "(%y) = multiply (%c, %k)", fetch("c")), {}, "is also used"),
        ((CONV, "(%y) = multiply (%c, %k)"), {"k": np.full((4, 1, 1), 1e30)}, "out of range"),
        ((CONV, "(%y) = divide (%c, %k)"), {"k": np.arange(4).reshape(4, 1, 1)}, ""),
        ((CONV, "(%y) = divide (%k, %c)"), {}, ""),
        ((CONV, parameter("r", "6xf32"), "(%y) = multiply (%c, %r)"), {}, ""),
        ((CONV, parameter("r", "1x1x4x1x1xf32"), "(%y) = multiply (%c, %r)"), {}, ""),
        ((CONV, "(%u) = relu_ (%k)", "(%y) = multiply (%c, %k)"), {}, ""),
        ((CONV, norm("y", "c", attrs="is_test:false,use_global_stats:false")), {}, ""),
        (
            (
                CONV,
                ints("t", 0, 6, 4, 6),
                "(%r) = reshape (%c, %t)",
                parameter("q", "4x1xf32"),
                "(%y) = multiply (%r, %q)",
            ),
            {},
            "",
        ),
        (("(%a) = add (%x, %k)", "(%y) = conv2d (%a, %w) {paddings:[1,1]}"), {}, "pads with zeros"),
        (("(%a) = add (%x, %k)", ints("o"), "(%y) = conv2d_transpose (%a, %w, %o)"), {}, "pads with zeros"),
        (("(%a) = add (%x, %k)", "(%y) = conv2d (%a, %w)"), {"k": np.full((4, 1, 1), -1e6)}, "may cancel"),
        (("(%a) = multiply (%x, %k)", "(%y) = conv2d (%a, %w)", fetch("a")), {}, "is also used"),
    ],
)
def test_what_does_not_fold(lines, weights, reason):
    assert reason in refusal("fold-affine", X, W, K, *lines, **weights)


def test_a_large_shared_weight_is_not_copied():
    lines = data("x", "1x300xf32"), parameter("w", "300x300xf32"), parameter("k", "300xf32")
    layers = "(%a) = matmul (%x, %w)\n(%r) = relu (%a)\n(%b) = matmul (%r, %w)\n(%y) = multiply (%b, %k)"
    assert "stored twice" in refusal("fold-affine", *lines, layers)


def pad(widths, value=0):
    return f"{full('z', value)}\n(%p) = pad (%x, %z) {{paddings:[{widths}]}}"


def pad_as_3d(mode):
    return f"""{ints("a", 2)}\n{ints("d", 1, 2, 0, 1, 0, 0)}\n(%u) = unsqueeze (%x, %a)
        (%q) = pad3d (%u, %d) {{mode:"{mode}"}}\n(%p) = squeeze (%q, %a)"""


@pytest.mark.parametrize(
    ("padding", "widths"), [(pad("0,0,0,0,1,1,2,2"), (1, 2)), (pad_as_3d("constant"), (0, 1, 1, 2))]
)
def test_a_zero_pad_folds_into_the_convolution(padding, widths):
    program = simplified("fold-padding,merge-reshapes", X, W, padding, "(%y) = conv2d (%p, %w)")
    assert working_ops(program) == "conv2d" and program.find("pd_op.conv2d")[0].attrs["paddings"] == widths


@pytest.mark.parametrize(
    ("padding", "attrs", "reason"),
    [
        (pad("0,0,0,0,1,1,1,1", 1), "", ""),
        (pad_as_3d("reflect"), "", ""),
        (pad("1,0,0,0,1,1,1,1"), "", "an axis that the window does not move along"),
        (pad("0,0,0,0,3,3,0,0"), "", "wider than the window"),
        (pad("0,0,0,0,1,1,1,1"), 'padding_algorithm:"SAME",strides:[2,2]', "depends on the size"),
    ],
)
def test_other_pads_stay(padding, attrs, reason):
    assert reason in refusal("fold-padding", X, W, padding, f"(%y) = conv2d (%p, %w) {{{attrs}}}")


def crop(width):
    bounds = f"{ints('a', 1, 1)}\n{ints('e', 99, 99)}"
    conv = f"(%c) = conv2d (%x, %w) {{paddings:[{width},{width}],strides:[2,2]}}"
    return f"{conv}\n{bounds}\n(%y) = slice (%c, %a, %e) {{axes:[2,3]}}"


def test_a_crop_comes_off_the_padding_if_there_is_enough():
    assert becomes("fold-padding", X, W, crop(2)) == "conv2d"
    assert "is negative" in refusal("fold-padding", X, W, crop(1))


def test_summed_branches_become_one_convolution():
    branches = (
        "(%d) = conv2d (%x, %v)\n(%e) = add (%d, %k)\n(%1) = add (%n, %e)\n(%2) = add (%1, %c)\n(%y) = add (%x, %2)"
    )
    assert becomes("merge-layers", X, W, W1, K, CONV, norm("n", "x"), branches) == "conv2d add"


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("paddings:[2,2],dilations:[2,2]", "(%d) = conv2d (%x, %v)", None),
        ("paddings:[1,1],strides:[2,2]", "(%d) = conv2d (%x, %v) {strides:[2,2]}", None),
        ("paddings:[0,2,1,1]", "(%d) = conv2d (%x, %v)", None),
        ("paddings:[1,1]", "(%d) = conv2d (%x, %w) {paddings:[2,2],dilations:[2,2]}", "different dilations"),
        ("paddings:[1,3,2,2],dilations:[2,2]", "(%d) = conv2d (%x, %v)", "not centred alike"),
        ("strides:[2,2]", "(%d) = conv2d (%x, %v) {strides:[3,3]}", "strides, groups or channels"),
        ("paddings:[1,1]", f"{parameter('g', '4x2x1x1xf32')}\n(%d) = conv2d (%x, %g) {{groups:2}}", "groups"),
        ("paddings:[1,1]", f"(%d) = conv2d (%x, %v)\n{fetch('d')}", "is also used"),
        ("paddings:[1,1]", "(%r) = relu (%x)\n(%d) = conv2d (%r, %v)", ""),
    ],
)
def test_which_branches_merge(first, second, reason):
    lines = X, W, W1, f"(%c) = conv2d (%x, %w) {{{first}}}", second, "(%y) = add (%c, %d)"
    assert becomes("merge-layers", *lines) == "conv2d" if reason is None else reason in refusal("merge-layers", *lines)


def test_a_cross_of_long_windows_is_not_filled_in():
    weights = parameter("a", "4x4x1x5xf32"), parameter("b", "4x4x5x1xf32")
    convs = "(%c) = conv2d (%x, %a) {paddings:[0,2]}\n(%d) = conv2d (%x, %b) {paddings:[2,0]}\n(%y) = add (%c, %d)"
    assert "more work" in refusal("merge-layers", X, *weights, convs)


def siblings(rows, width):
    lines = [data("x", f"{rows}x{width}xf32"), parameter("b", "3xf32")]
    for name in "qkv":
        lines += [parameter(f"w{name}", f"{width}x3xf32"), f"(%{name}) = matmul (%x, %w{name})"]
    return [*lines, "(%a) = add (%q, %b)\n(%m) = multiply (%a, %k)\n(%y) = subtract (%m, %v)"]


def test_sibling_matmuls_merge_only_where_that_is_faster():
    for rows, width in ((-1, 16), (1, 256)):
        assert becomes("merge-layers", *siblings(rows, width)) == "matmul add split multiply subtract"
    assert "would cost more" in refusal("merge-layers", *siblings(-1, 256))


def test_equal_weights_are_stored_once():
    ones, head = np.ones((16, 16)), [data("x", "2x16xf32"), parameter("a", "16x16xf32"), parameter("b", "16x16xf32")]
    chain = "(%p) = matmul (%x, %a)\n(%y) = matmul (%p, %b)"
    assert len(simplified("share-weights", *head, chain, a=ones, b=ones).find("builtin.parameter")) == 1
    assert not refusal("share-weights", *head, chain, a=ones, b=np.where(np.arange(16)[:, None] < 15, ones, 2))
    assert not refusal("share-weights", *head, "(%u) = relu_ (%b)", chain, a=ones, b=ones)
    side_by_side = "(%p) = matmul (%x, %a)\n(%q) = matmul (%x, %b)\n(%y) = add (%p, %q)"
    assert "operands of another op" in refusal("share-weights", *head, side_by_side, a=ones, b=ones)


def test_ops_are_spelt_as_onednn_likes_them():
    ops = '(%p) = prelu (%x, %s) {mode:"all",data_format:"NCHW"}\n(%q) = silu (%p)\n(%y) = pow (%q) {y:2}'
    program = simplified("prefer-fast-ops", X, ONE, ops)
    assert working_ops(program) == "prelu swish multiply" and program.find("pd_op.prelu")[0].attrs["mode"] == "channel"
    assert "not a known number" in refusal(
        "prefer-fast-ops", data("x", "1x-1x2x2xf32"), ONE, ops.split("\n")[0], "(%y) = pow (%p) {y:3}"
    )
