"""Where ONNX and Paddle differ at an edge: drawn attributes, sizes and numbers, held against the interpreter."""

import os
import random

import numpy as np
import pytest

import pirc
from tests.formats.support import assert_exported_alike, exported
from tests.support import data, fetch, full, ints, model_of, parameter

each_seed = pytest.mark.parametrize("seed", range(int(os.environ.get("PIRC_EXAMPLES", 16))))
NULL = "<<NULL VALUE>>"


def spelt(**attrs):
    words = (f"{key}:{repr(value).lower() if isinstance(value, bool) else value!r}" for key, value in attrs.items())
    return "{" + ",".join(words).replace("'true'", "true").replace("'false'", "false").replace("'", '"') + "}"


def sized(shape, dtype="f32"):
    return "x".join([*map(str, shape), dtype])


def assert_alike(lines, folder, *feeds, opset=None):
    program = model_of("\n".join(lines))
    file = exported(program, folder, opset)
    for feed in feeds:
        assert_exported_alike(program, file, **feed)


def images(dice, is_open, least=1):
    """The declared type, and some feeds. With 16 channels, ONNX Runtime has kernels of another layout."""
    channels = dice.choice([3, 16])
    shapes = [(2, channels, dice.randint(least, 15), dice.randint(least, 15)) for _ in range(1 + 3 * is_open)]
    numbers = np.random.default_rng(dice.getrandbits(32))
    feeds = [{"x": numbers.standard_normal(shape, np.float32)} for shape in shapes]
    return data("x", sized((-1, channels, -1, -1) if is_open else shapes[0])), feeds


@each_seed
def test_pool_has_paddles_windows(seed, tmp_path):
    dice = random.Random(seed)
    window, strides = ([dice.randint(1, most) for _ in range(2)] for most in (5, 3))
    paddings = [dice.randint(0, extent - 1) * dice.randint(0, 1) for extent in window for _ in range(2)]
    attrs = {key: dice.random() < 0.5 for key in ("ceil_mode", "exclusive")}
    attrs |= {"pooling_type": dice.choice(["max", "avg"]), "strides": strides, "paddings": paddings}
    attrs |= {"adaptive": attrs["pooling_type"] == "avg" and dice.random() < 0.3, "global_pooling": False}
    x, feeds = images(dice, seed % 2, least=max(1, *(k - s + 1 for k, s in zip(window, strides, strict=True))))
    pool = f"(%y) = pool2d (%x, %k) {spelt(**attrs, data_format='NCHW', padding_algorithm='EXPLICIT')}"
    assert_alike([x, ints("k", *window), pool, fetch("y")], tmp_path, *feeds, opset=dice.choice([13, 17, 19, 22]))


@each_seed
@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic"])
def test_interpolation_takes_paddles_pixels(seed, method, tmp_path):
    dice = random.Random(f"{seed} {method}")
    attrs = {"align_corners": dice.random() < 0.3, "align_mode": dice.randint(0, 1), "interp_method": method}
    scale = [dice.choice([1.0, 2.0, 3.0, 7.0, 0.5, 1.1, 2.5]) for _ in range(2)] * dice.randint(0, 1)
    height, width = (-1, -1) if scale else (dice.choice([1, 2, 5, 12, 23, 46]) for _ in range(2))
    attrs |= {"scale": scale, "out_d": -1, "out_h": height, "out_w": width, "data_format": "NCHW"}
    x, feeds = images(dice, seed % 2, least=2 if scale else 1)
    resize = f"(%y) = {method}_interp (%x, {NULL}, {NULL}, {NULL}) {spelt(**attrs)}"
    assert_alike([x, resize, fetch("y")], tmp_path, *feeds, opset=dice.choice([13, 17, 18]))


@each_seed
def test_transposed_convolution_has_paddles_size(seed, tmp_path):
    dice = random.Random(seed)
    strides, (x, feeds) = [dice.randint(1, 3) for _ in range(2)], images(dice, seed % 2, least=4)
    attrs = {
        "strides": strides,
        "paddings": [dice.randint(0, 1) for _ in range(4)],
        "dilations": [1, dice.randint(1, 2)],
    }
    attrs |= {"output_padding": [dice.randrange(stride) for stride in strides]}
    weights = f'(%w) = builtin.parameter () {{parameter_name:"w"}} -> tensor<{feeds[0]["x"].shape[1]}x2x3x2xf32>'
    algorithm = dice.choice(["EXPLICIT", "SAME", "VALID"])
    conv = f"(%y) = conv2d_transpose (%x, %w, %s) {spelt(**attrs, padding_algorithm=algorithm)}"
    feeds = [{"x": np.abs(feed["x"])} for feed in feeds]
    assert_alike([x, weights, ints("s"), conv, fetch("y")], tmp_path, *feeds)


@each_seed
def test_slice_is_pythons(seed, tmp_path):
    dice = random.Random(seed)
    start, end = (dice.choice([-9, -5, -2, 0, 1, 3, 9, 2**31 - 1, -(2**31)]) for _ in range(2))
    bounds = [ints("a", start), ints("b", end), ints("c", dice.choice([1, 2, -1, -2]))]
    lines = [data("x", "-1xf32" if seed % 2 else "5xf32"), *bounds, "(%y) = strided_slice (%x, %a, %b, %c) {axes:[0]}"]
    feeds = [{"x": np.arange(size, dtype="f")} for size in ((1, 2, 5, 10) if seed % 2 else [5])]
    assert_alike([*lines, fetch("y")], tmp_path, *feeds)


def boxes_on_a_grid(numbers, shape):
    """Many are equal, touch, have no area, or end before they start."""
    corners = numbers.integers(0, 6, (*shape, 2))
    return np.concatenate([corners, corners + numbers.integers(-1, 5, (*shape, 2))], -1).astype("f") * 0.75


@each_seed
@pytest.mark.parametrize("kind", ["shared", "own", "matrix"])
def test_nms_gives_paddles_rows_in_paddles_order(seed, kind, tmp_path):
    dice, numbers = random.Random(f"{seed} {kind}"), np.random.default_rng(seed)
    attrs = {"nms_top_k": dice.choice([-1, 4, 100]), "keep_top_k": dice.choice([-1, 5, 100]), "score_threshold": 0.3}
    attrs |= {"normalized": dice.random() < 0.6, "background_label": dice.choice([-1, 0, 2])}
    if kind == "matrix":
        attrs |= {"post_threshold": 0.21, "use_gaussian": dice.random() < 0.5, "gaussian_sigma": 2.0}
        lines = [
            data("b", "-1x-1x4xf32"),
            data("s", "-1x3x-1xf32"),
            f"(%y, %i, %n) = matrix_nms (%b, %s) {spelt(**attrs)}",
        ]
    else:
        attrs |= {"nms_threshold": dice.choice([0.11, 0.41, 0.71]), "nms_eta": dice.choice([1.0, 1.0, 0.83])}
        own = [data("b", "-1x3x4xf32"), data("s", "-1x3xf32"), data("c", "-1xi32")]
        lines = own if kind == "own" else [data("b", "-1x-1x4xf32"), data("s", "-1x3x-1xf32")]
        lines += [f"(%y, %i, %n) = multiclass_nms3 (%b, %s, {'%c' if kind == 'own' else NULL}) {spelt(**attrs)}"]
    feeds = []
    for count, most in ((30, 1), (1, 1), (9, 0.2), (0, 1)):
        shapes = [(count, 3)] * 2 if kind == "own" else [(2, count), (2, 3, count)]
        scores = numbers.random(shapes[1], np.float32) * np.float32(most)
        feeds.append({"b": boxes_on_a_grid(numbers, shapes[0]), "s": scores if kind == "matrix" else scores.round(1)})
        feeds[-1] |= {"c": np.array([count // 3, 0, count - count // 3], np.int32)} if kind == "own" else {}
    assert_alike([*lines, *map(fetch, "yin")], tmp_path, *feeds, opset=dice.choice([14, 17, 21]))


@pytest.mark.parametrize("dtype", ["i64", "i32", "i8", "f32", "f64"])
@pytest.mark.parametrize("name", ["floor_divide", "remainder", "divide", "maximum", "minimum"])
def test_division_rounds_as_in_paddle(name, dtype, tmp_path):
    numbers = np.array([-7, -6, -1, 1, 2, 7, *([2**53 + 1, -(2**40) - 1, 2**31 + 5] if dtype == "i64" else [])])
    x, y = (each.astype(pirc.ir.dtypes.named_dtype(dtype).value) for each in np.meshgrid(numbers, numbers))
    lines = [
        data("x", sized(x.shape, dtype)),
        data("y", sized(x.shape, dtype)),
        f"(%z) = {name} (%x, %y) -> tensor<{sized(x.shape, dtype)}>",
        fetch("z"),
    ]
    assert_alike(lines, tmp_path, {"x": x, "y": y})


@pytest.mark.parametrize("name", ["sum", "max", "min", "prod"])
def test_reduction_keeps_every_bit_of_an_int64(name, tmp_path):
    lines = [data("x", "-1x-1xi64"), ints("a", 1), f"(%y) = {name} (%x, %a)", fetch("y")]
    x = np.array([[2**53 + 1, 3, 1, 1], [-(2**31) - 1, 2**31 + 1, 1, 1], [2**31 + 3, 5, 1, 1]])
    assert_alike(lines, tmp_path, {"x": x})


def test_gelu_beside_a_half_of_its_operand_loads(tmp_path):
    lines = [data("x", "2x3xf32"), full("half", 0.5), "(%h) = scale (%x, %half)", "(%a) = relu (%h)"]
    lines += ["(%g) = gelu (%x) {approximate:true}", "(%y) = add (%g, %a)", fetch("y")]
    assert_alike(lines, tmp_path, {"x": np.arange(6, dtype="f").reshape(2, 3)})


def test_convolution_that_is_an_output_and_a_summand_loads(tmp_path):
    lines = [data("x", "1x3x4x4xf32"), parameter("w", "3x1x1x1xf32"), parameter("b", "3x1x1xf32")]
    lines += ["(%c) = depthwise_conv2d (%x, %w) {groups:3}", "(%a) = add (%c, %b)", "(%s) = sin (%x)"]
    lines += ["(%y) = add (%a, %s)", *map(fetch, "ay")]
    assert_alike(lines, tmp_path, {"x": np.ones((1, 3, 4, 4), "f")})


def test_log_softmax_has_paddles_floor(tmp_path):
    lines = [data("x", "3xf32"), "(%y) = log_softmax (%x) {axis:0}", fetch("y")]
    assert_alike(lines, tmp_path, {"x": np.array([1, -10000, 2], "f")})


@pytest.mark.parametrize("opset", [13, 17])
def test_tensor_without_elements_keeps_its_shape(opset, tmp_path):
    lines = [
        data("x", "-1x3x4xf32"),
        data("m", "-1xb"),
        "(%i) = nonzero (%m)",
        full("zero", 0, "1xi32"),
        "(%g) = gather (%x, %i, %zero)",
        ints("s", -1, 4),
        "(%a) = reshape (%g, %s)",
        "(%b) = flatten (%g) {start_axis:1,stop_axis:2}",
        "(%t) = transpose (%g) {perm:[1,0,2]}",
        "(%c) = flatten (%t) {start_axis:1,stop_axis:2}",
        *map(fetch, "abc"),
    ]
    x = np.arange(24, dtype="f").reshape(2, 3, 4)
    assert_alike(lines, tmp_path, *({"x": x, "m": np.array(m)} for m in ([True, True], [False, False])), opset=opset)


def test_repeated_index_takes_the_last_row(tmp_path):
    lines = [
        data("x", "4x2xf32"),
        data("i", "-1xi64"),
        data("u", "-1x2xf32"),
        "(%y) = scatter (%x, %i, %u)",
        fetch("y"),
    ]
    updates = np.arange(20000, dtype="f").reshape(-1, 2)
    assert_alike(lines, tmp_path, {"x": np.ones((4, 2), "f"), "i": np.arange(10000) % 3, "u": updates})


def test_complex_numbers_between_two_transforms(tmp_path):
    transform = '{axes:[1],forward:true,normalization:"ortho",onesided:true}'
    lines = [data("x", "-1x6xf32"), f"(%z) = fft_r2c (%x) {transform}", "(%v) = builtin.combine (%z, %z)"]
    lines += [full("zero", 0, "1xi32"), "(%c) = concat (%v, %zero)", "(%m) = matmul (%c, %z) {transpose_y:true}"]
    pair = "vec[tensor<-1x4xc64>,tensor<-1x4xc64>]"
    lines += [f'(%e, %e1, %e2) = einsum (%v) {{equation:"ij,ik->jk"}} -> tensor<4x4xc64>, {pair}, {pair}']
    lines += [ints("all"), "(%s) = sum (%m, %all)", "(%a) = as_real (%s)", "(%b) = as_real (%e)", *map(fetch, "ab")]
    assert_alike(lines, tmp_path, {"x": np.sqrt(np.arange(12, dtype="f")).reshape(2, 6)})


def test_views_and_arrays_that_no_recorded_case_has(tmp_path):
    lines = [
        data("x", "2x7xf32"),
        "(%y) = tensor_unfold (%x) {axis:1,size:3,step:2}",
        "(%a) = create_array () {dtype:float32} -> pd_op.tensor_array<f32>",
        full("i", 0, "1xi64"),
        "(%b) = array_write_ (%a, %x, %i) -> pd_op.tensor_array<f32>",
        "(%c) = create_array_like (%b) {val:2} -> pd_op.tensor_array<f32>",
        "(%z) = array_read (%c, %i) -> tensor<2x7xf32>",
        *map(fetch, "yz"),
    ]
    assert_alike(lines, tmp_path, {"x": np.arange(14, dtype="f").reshape(2, 7)})


@pytest.mark.parametrize(
    "op",
    [
        f'(%y, %a, %b) = group_norm (%d, {NULL}, {NULL}) {{data_format:"NCHW",epsilon:1e-05,groups:2}}',
        "(%y) = unfold (%d) {dilations:[1,1],kernel_sizes:[2,2],paddings:[0,0,0,0],strides:[1,1]}",
        "(%y) = diagonal (%d) {axis1:2,axis2:3,offset:0}",
        '(%y, %a) = nanmedian (%d) {axis:[1],keepdim:false,mode:"avg"}',
    ],
)
def test_layer_takes_a_count_of_detections_that_is_zero(op, tmp_path):
    lines = [data("x", "3x4x-1x-1xf32"), data("m", "3xb"), "(%i) = nonzero (%m)", full("z", 0, "1xi32")]
    x = np.random.default_rng(0).standard_normal((3, 4, 2, 3), np.float32)
    feeds = [{"x": x, "m": np.array(mask, bool)} for mask in ([1, 0, 1], [0, 0, 0])]
    assert_alike([*lines, "(%d) = gather (%x, %i, %z)", op, fetch("y")], tmp_path, *feeds)
