import numpy as np
import pytest

import pirc
from pirc.interp.interpreter import run
from tests.simplify.support import becomes, refusal, simplified, working_ops
from tests.support import data, fetch, full, ints, model_of, parameter, program_of

X = data("x", "-1x-1x6xf32")
# Taking x[0, 0] shows that x is not empty.
FIRST = "(%f) = slice (%x, %fa, %fe) {axes:[0,1],decrease_axis:[0,1]}"
NOT_EMPTY = "\n".join([ints("fa", 0, 0), ints("fe", 1, 1), FIRST, fetch("f")])


def size(name, of, axis):
    bounds = f"{ints(name + 'a', axis)}\n{ints(name + 'e', axis + 1)}\n(%{name}s) = shape64 (%{of})"
    return f"{bounds}\n(%{name}) = slice (%{name}s, %{name}a, %{name}e) {{axes:[0],decrease_axis:[0]}}"


def stacked(name, *items):
    numbers = [full(f"{name}{index}", item, "i64") for index, item in enumerate(items) if isinstance(item, int)]
    names = [f"%{name}{index}" if isinstance(item, int) else f"%{item}" for index, item in enumerate(items)]
    return "\n".join([*numbers, f"(%{name}v) = builtin.combine ({', '.join(names)})", f"(%{name}) = stack (%{name}v)"])


def cut(result, of, axis, start, end, attrs=""):
    bounds = f"{ints(result + 'a', start)}\n{ints(result + 'e', end)}"
    return f"{bounds}\n(%{result}) = slice (%{of}, %{result}a, %{result}e) {{axes:[{axis}]{attrs}}}"


SIZES = "\n".join([X, size("n", "x", 0), size("m", "x", 1), size("k", "x", 2)])


@pytest.mark.parametrize(
    ("items", "shape"),
    [(("n", "m", 2, 3), (0, 0, 2, 3)), (("n", "k", "m"), (0, 6, -1)), ((-1, "k"), (-1, 6)), (("m", "k", "n"), None)],
)
def test_a_computed_reshape_with_one_unknown_becomes_constant(items, shape):
    lines = SIZES, NOT_EMPTY, stacked("t", *items), "(%y) = reshape (%x, %t)"
    (reshape,) = simplified("fold-shapes", *lines).find("pd_op.reshape")
    assert reshape.operands[1].op.attrs.get("value") == shape


def test_a_zero_does_not_copy_a_size_of_an_input_that_may_be_empty():
    assert "shape64" in becomes("fold-shapes", SIZES, stacked("t", "n", "m", 2, 3), "(%y) = reshape (%x, %t)")


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        ("greater_than (%n, %zero)", False),
        ("equal (%n, %zero)", True),
        ("maximum (%n, %one)", 1),
        ("cast (%n) {dtype:bool}", False),
    ],
)
def test_a_guard_against_an_empty_input_stays(guard, expected):
    model = simplified("simplify", SIZES, full("zero", 0, "i64"), full("one", 1, "i64"), f"(%y) = {guard}")
    assert run(model, {"x": np.zeros((0, 2, 6), "float32")}).outputs["y"] == expected


@pytest.mark.parametrize(
    "lines",
    [
        [full("k", 1, "1xi32"), "(%v, %i) = topk (%x, %k) {axis:2}"],
        [ints("k", 2, 2), '(%v) = pool2d (%x, %k) {strides:[2,2],paddings:[0,0],pooling_type:"max"}'],
    ],
)
@pytest.mark.parametrize("guarded", ["x", "v"])
def test_a_guard_stays_beside_an_op_that_paddle_lets_pass_on_an_empty_input(lines, guarded):
    guard = size("n", guarded, 2 if "pool" in lines[1] or guarded == "x" else 3), full("zero", 0, "i64")
    listing = data("x", "1x2x-1x-1xf32"), *lines, fetch("v"), *guard, "(%y) = greater_than (%n, %zero)", fetch("y")
    program = program_of("\n".join(listing))
    pirc.run_passes(program, "simplify")
    assert program.find("pd_op.greater_than")


def test_a_size_that_may_be_zero_is_not_left_to_minus_one():
    lines = (
        data("x", "4x2xf32"),
        "(%z) = nonzero (%x)",
        size("n", "z", 0),
        stacked("t", 2, "n"),
        "(%y) = reshape (%z, %t)",
    )
    assert "shape64" in becomes("fold-shapes", *lines)


def test_each_size_is_read_once():
    lines = SIZES, "(%r) = relu (%x)", size("p", "r", 1), size("q", "r", 0), stacked("y", "m", "p", "q", "k", "n")
    assert becomes("fold-shapes,cse", *lines) == "shape64 slice slice stack"


def test_a_size_that_is_overwritten_is_not_shared():
    lines = X, size("n", "x", 0), size("m", "x", 0), "(%i) = increment_ (%m) {value:1}\n(%y) = add (%n, %i)"
    assert becomes("fold-shapes", *lines).count("slice") == 2


def test_nothing_is_known_after_a_squeeze_of_an_axis_that_may_be_one():
    lines = data("x", "-1x6xf32"), ints("none"), "(%q) = squeeze (%x, %none) -> tensor<-1x6xf32>", size("y", "q", 0)
    program = simplified("fold-shapes", *lines[:3], size("n", "x", 0), size("m", "q", 0), "(%y) = add (%n, %m)")
    assert len(program.find("pd_op.shape64")) == 2


@pytest.mark.parametrize(
    "lines",
    [
        ["(%m) = matmul (%q, %w)", "(%y) = add (%m, %b)"],
        [parameter("k", "1x1x1xf32"), "(%y) = multiply (%q, %k)"],
        [ints("t", -1, 3, 6), "(%y) = reshape (%q, %t)"],
    ],
)
def test_no_rule_relies_on_the_rank_after_such_a_squeeze(lines):
    squeezed = data("x", "-1x3x6xf32"), ints("none"), "(%q) = squeeze (%x, %none) -> tensor<-1x3x6xf32>"
    weights, inputs = (parameter("w", "6x5xf32"), parameter("b", "5xf32")), {"x": np.ones((1, 3, 6), "float32")}
    before, after = (simplified(passes, *squeezed, *weights, *lines) for passes in ("dce", "simplify,fuse"))
    assert run(after, inputs).outputs["y"].shape == run(before, inputs).outputs["y"].shape


def test_a_transpose_settles_the_rank_after_a_squeeze():
    squeezed = data("x", "2x-1x3x6xf32"), ints("a", 1), "(%q) = squeeze (%x, %a) -> tensor<2x3x6xf32>"
    layer = parameter("w", "6x5xf32"), parameter("b", "5xf32"), "(%m) = matmul (%t, %w)\n(%y) = add (%m, %b)"
    program = model_of("\n".join([*squeezed, "(%t) = transpose (%q) {perm:[1,0,2]}", *layer, fetch("y")]))
    pirc.run_passes(program, "fuse-fc")
    assert working_ops(program) == "squeeze transpose fc"


@pytest.mark.parametrize("types", [("-1xf32", "-1xf32"), ("2xf32", "5xf32")])
@pytest.mark.parametrize("target", ["x", "v"])
def test_a_size_is_read_again_after_its_tensor_is_resized(types, target):
    lines = data("x", types[0]), data("o", types[1]), "(%v) = tanh (%x)", size("n", target, 0)
    later = f"(%w) = assign_out_ (%o, %{target})\n(%r) = relu (%{target})", size("m", "r", 0), stacked("y", "n", "m")
    program = program_of("\n".join([*lines, *later, fetch("y")]))
    pirc.run_passes(program, "simplify")
    assert run(program, {"x": np.ones(2, "float32"), "o": np.ones(5, "float32")}).outputs["y"].tolist() == [2, 5]


@pytest.mark.parametrize(
    ("lines", "shape"),
    [
        ([ints("t", 0, 0, 2, 3), "(%r) = reshape (%x, %t)", ints("u", 0, 0, 6), "(%y) = reshape (%r, %u)"], (0, 0, 6)),
        ([ints("t", -1, 0, 6), "(%y) = reshape (%x, %t)"], (4, 0, 6)),
        (["(%r) = flatten (%x) {start_axis:0,stop_axis:2}", stacked("t", "n", -1), "(%y) = reshape (%r, %t)"], (0, 1)),
        ([data("o", "3x2xf32"), stacked("t", "n", -1), "(%y) = reshape (%o, %t)"], (3, 2)),
    ],
)
def test_a_zero_in_a_shape_keeps_the_meaning_that_paddle_gives_it(lines, shape):
    program = program_of(
        "\n".join([data("x", "-1x4x6xf32"), size("n", "x", 0), *lines, "(%s) = shape64 (%y)", fetch("s")])
    )
    pirc.run_passes(program, "simplify")
    inputs = {"x": np.ones((0, 4, 6), "float32"), "o": np.ones((3, 2), "float32")}
    names = [op.attrs["name"] for op in program.find("pd_op.data")]
    assert tuple(run(program, {name: inputs[name] for name in names}).outputs["s"]) == shape


def test_an_overwritten_tensor_is_kept_from_the_predictors_folding():
    made = data("x", "3xf32"), "(%s) = shape64 (%x)", full("z", 0), "(%e) = expand (%z, %s) -> tensor<3xf32>"
    shared = *made, "(%a) = add_ (%e, %x)", "(%y) = add (%a, %e)"
    assert "which pd_op.add_ at line" in refusal("undo-inplace,fold-shapes", *shared)
    assert becomes("undo-inplace,fold-shapes", *made, "(%y) = add_ (%e, %x)") == "expand add"


SET = "{axes:[0],decrease_axes:[],none_axes:[],shape:[1],values:[5]}"


def test_a_constant_built_by_set_value_is_folded():
    writes = f"(%1) = set_value_ (%z, %a, %b, %b) {SET}\n(%2) = set_value_ (%1, %c, %d, %b) {SET}"
    lines = data("x", "4xf32"), full("z", 0, "4xf32"), ints("a", 0), ints("b", 1), ints("c", 2), ints("d", 3), writes
    assert becomes("undo-inplace,fold-constants", *lines, "(%y) = add (%x, %2)") == "add"
    assert "also uses %z" in refusal("undo-inplace", *lines[:-1], writes.split("\n")[0], "(%y) = add (%x, %z)")


def branches(then, other="(%o) = exp (%x)\n() = cf.yield (%o)", results="%r", types="tensor<-1x-1x6xf32>"):
    return f'({results}) = "pd_op.if" (%c) {{}} -> {types} {{\n{then}\n}} else {{\n{other}\n}}'


THEN = "(%t) = relu (%x)\n() = cf.yield (%t)"


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        (full("c", 1, "1xb"), "relu abs"),
        (full("c", 0, "1xb"), "exp abs"),
        (f"{parameter('w', '1xf32')}\n{full('z', 0)}\n(%c) = greater_than (%w, %z)", "relu abs"),
        (f"{size('n', 'x', 0)}\n{size('m', 'x', 0)}\n(%c) = not_equal (%n, %m)", "exp abs"),
    ],
)
def test_an_if_on_a_known_condition_becomes_its_branch(condition, left):
    assert becomes("fold-if", X, condition, branches(THEN), "(%y) = abs (%r)") == left


@pytest.mark.parametrize(
    "condition",
    [
        f"{size('n', 'x', 0)}\n{size('m', 'x', 1)}\n(%c) = not_equal (%n, %m)",
        f"{full('c', 1, '1xb')}\n(%flip) = logical_not_ (%c)",
    ],
)
def test_an_if_on_any_other_stays(condition):
    refusal("fold-if", X, condition, branches(THEN), "(%y) = abs (%r)")


def test_an_if_whose_branch_is_cut_off_stays():
    program = program_of("\n".join([X, full("c", 1, "1xb"), branches("(%t) = relu (%x)")]))
    program.is_fragment = True
    (statistics,) = pirc.run_passes(program, "fold-if", remarks=True)
    assert [remark.message for remark in statistics.remarks] == ["the branch is cut off before its end"]
    assert len(program.find("pd_op.if")) == 1


def test_a_fetched_input_that_a_branch_yields_is_copied():
    assert becomes("fold-if", X, full("c", 1, "1xb"), branches("() = cf.yield (%x)", results="%y")) == "assign"


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ((ints("a", 1), "(%u) = unsqueeze (%r, %a)", "(%y) = squeeze (%u, %a)"), "relu"),
        (
            (ints("a", 0, 0, 2, 3), "(%u) = reshape (%r, %a)", "(%y) = flatten (%u) {start_axis:1,stop_axis:2}"),
            "relu reshape",
        ),
        ((ints("a", 0), "(%u) = unsqueeze (%r, %a)", "(%y) = unsqueeze (%u, %a)"), "relu unsqueeze"),
        ((ints("a", 3), "(%u) = unsqueeze (%r, %a)", "(%y) = transpose (%u) {perm:[0,1,3,2]}"), "relu reshape"),
        (
            (ints("a", 0), "(%u) = unsqueeze (%r, %a)", "(%y) = transpose (%u) {perm:[2,1,0,3]}"),
            "relu unsqueeze transpose",
        ),
        (
            (ints("a", 0), "(%u) = unsqueeze (%r, %a)", "(%y) = flatten (%u) {start_axis:2,stop_axis:3}"),
            "relu unsqueeze flatten",
        ),
        (
            (ints("a", 1), "(%u) = unsqueeze (%r, %a)", "(%w) = exp_ (%r)", "(%y) = squeeze (%u, %a)"),
            "relu unsqueeze exp_ squeeze",
        ),
    ],
)
def test_chains_of_reshapes(lines, left):
    assert becomes("merge-reshapes", X, NOT_EMPTY, "(%r) = relu (%x)", *lines) == f"slice {left}"


def test_an_activation_moves_next_to_its_convolution():
    head = (
        data("x", "1x2x1x5xf32"),
        parameter("w", "2x2x1x1xf32"),
        ints("a", 2),
        "(%c) = conv2d (%x, %w)\n(%s) = squeeze (%c, %a)",
    )
    assert becomes("merge-reshapes", *head, "(%y) = relu (%s)") == "conv2d relu squeeze"
    assert "also used" in refusal("merge-reshapes", *head, "(%y) = relu (%s)", fetch("s"))


def joined(name, op, *parts, axis=2):
    vector = f"(%{name}v) = builtin.combine ({', '.join('%' + part for part in parts)})"
    if op == "stack":
        return f"{vector}\n(%{name}) = stack (%{name}v) {{axis:{axis}}}"
    return f"{vector}\n{full(name + 'x', axis, '1xi32')}\n(%{name}) = concat (%{name}v, %{name}x)"


DROP = ",decrease_axis:[{}]".format


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ((cut("s", "x", 2, 1, -1), cut("y", "s", 2, -3, 9)), "slice"),
        ((cut("s", "x", 0, 0, 1, DROP(0)), cut("y", "s", 1, 2, 4)), "slice"),
        ((cut("s", "x", 1, 1, 5), cut("y", "s", 1, 0, 2)), "slice"),
        ((cut("s", "x", 1, 0, 5), cut("y", "s", 1, -2, 9)), "slice slice"),
        ((joined("j", "concat", "x", "r"), cut("y", "j", 2, 6, 12)), "relu"),
        ((joined("j", "concat", "x", "r"), cut("y", "j", 2, 7, 9)), "relu slice"),
        ((joined("j", "concat", "x", "r"), cut("y", "j", 2, 4, 8)), "relu concat slice"),
        ((joined("j", "concat", "x", "r", axis=1), cut("y", "j", 1, 0, 1)), "relu concat slice"),
        ((joined("j", "stack", "x", "r", axis=0), cut("y", "j", 0, 1, 2, DROP(0))), "relu"),
        ((joined("j", "concat", "x", "r"), joined("y", "concat", "r", "j", axis=-1)), "relu concat"),
        (
            (
                joined("j", "concat", "x", "r", axis=0),
                joined("i", "concat", "x", "x", axis=0),
                joined("y", "concat", "i", "j"),
            ),
            "relu concat concat concat",
        ),
    ],
)
def test_slices_of_slices_and_of_concats(lines, left):
    assert becomes("merge-slices", X, "(%r) = relu (%x)", *lines, "(%z) = abs (%x)") == left


@pytest.mark.parametrize(
    ("dtype", "lines", "is_dropped"),
    [
        ("i64", (full("k", 1, "i64"), "(%y) = floor_divide (%r, %k)"), True),
        ("f32", (full("k", 1), "(%y) = floor_divide (%r, %k)"), False),
        ("f32", (full("k", 1), "(%y) = divide (%r, %k)"), True),
        ("f32", (full("k", 1), "(%y) = divide (%k, %r)"), False),
        ("f32", (full("k", 0), "(%y) = subtract (%k, %r)"), False),
        ("f32", (full("z", 0), "(%k) = full_like (%x, %z)", "(%y) = add (%k, %r)"), True),
        ("f32", (full("k", 0, "2x1x3xf32"), "(%y) = add (%r, %k)"), False),
        ("f32", (full("k", 0, "3xf32"), "(%e) = exp_ (%k)", "(%y) = add (%r, %k)"), False),
        ("f32", (parameter("ones", "3xf32"), "(%y) = multiply (%r, %ones)"), True),
        ("f32", (parameter("other", "3xf32"), "(%y) = multiply (%r, %other)"), False),
        ("f32", ("(%y) = pow (%r) {y:1}",), True),
        ("f32", (ints("s", -1, 3), "(%y) = expand (%r, %s)"), True),
        ("f32", (ints("s", 1, 2), "(%y) = tile (%r, %s)"), False),
        ("f32", (cut("y", "r", 1, 0, 9),), True),
        ("f32", (cut("y", "r", 0, 0, 9),), False),
        ("f32", (full("z", 0), "(%y) = pad (%r, %z) {paddings:[0,0,0,0]}"), True),
    ],
)
def test_neutral_operands(dtype, lines, is_dropped):
    weights = {"ones": np.ones(3), "other": [1, 1, 2]}
    program = simplified("drop-neutral", data("x", f"-1x3x{dtype}"), "(%r) = abs (%x)", *lines, **weights)
    assert (working_ops(program) == "abs") == is_dropped
