"""A size that the export baked in is changed. The result must equal an export at the new size, or be refused."""

import numpy as np
import pytest

import pirc
from pirc.interp.interpreter import run
from pirc.surgery.resizing import axes
from pirc.surgery.resizing.pinning import pinned_axes
from tests.support import braced, data, fetch, full, ints, model_of, parameter


def reshape(result, operand, *shape):
    return f"{ints(result + 's', *shape)}\n(%{result}) = reshape (%{operand}, %{result}s)"


def reduced(result, name, operand, *listed):
    return f"{ints(result + 'a', *listed)}\n(%{result}) = {name} (%{operand}, %{result}a)"


def cut(result, operand, axis, start, end):
    bounds = f"{ints(result + 'a', start)}\n{ints(result + 'e', end)}"
    return f"{bounds}\n(%{result}) = slice (%{operand}, %{result}a, %{result}e) {{axes:[{axis}]}}"


def joined(result, axis, *operands):
    items = f"(%{result}v) = builtin.combine ({', '.join('%' + each for each in operands)})"
    return f"{items}\n{full(result + 'a', axis, '1xi32')}\n(%{result}) = concat (%{result}v, %{result}a)"


def heads(b, t):
    split = reshape("q", "x", b, t, 2, 4), "(%h) = transpose (%q) {perm:[0,2,1,3]}", reshape("m", "h", b * 2, t, 4)
    return *split, "(%p) = softmax (%m) {axis:1}", reshape("y", "p", b, 2, t, 4)


def heads_first(b, t):
    split = reshape("q", "x", b, t, 2, 4), "(%h) = transpose (%q) {perm:[2,0,1,3]}", reshape("m", "h", 2 * b, t, 4)
    return *split, reshape("p", "m", 2, b, t, 4), "(%y) = transpose (%p) {perm:[1,0,2,3]}"


def flattened(b, t):
    return reshape("f", "x", b, -1), reduced("y", "mean", "f", 1)


def rows(b, t):
    return parameter("w", "8x3xf32"), reshape("r", "x", b * t, 8), "(%p) = matmul (%r, %w)", reshape("y", "p", b, t, 3)


def class_token(b, t):
    return parameter("w", "1x1x8xf32"), ints("s", b, -1, -1), "(%c) = expand (%w, %s)", joined("y", 1, "c", "x")


def zeros(b, t):
    return full("z", 0, f"{b}x{t}x2xf32"), joined("y", 2, "z", "x")


def masked(b, t):
    return full("z", 0, f"{b}x{t}x8xf32"), "(%c) = less_than (%x, %z)", "(%y) = where (%c, %z, %x)"


def below_the_peak(b, t):
    return reduced("m", "max", "x"), "(%y) = subtract (%x, %m)"


def loop_state(b, t):
    body = f"""(%c, %y) = "pd_op.while" (cond=%go, inputs=%i, %h) {{
        ^%arg_0 {{}}, %arg_1 {{}}
        (%j) = increment (%arg_0) {{value:1}}
        (%n) = add (%arg_1, %m) -> tensor<{b}x8xf32>
        (%on) = less_than (%j, %last)
        () = cf.yield (%on, %j, %n)
    }}"""
    counter = full("i", 0, "1xi64"), full("last", 7, "1xi64"), "(%go) = less_than (%i, %last)"
    return reduced("m", "mean", "x", 1), full("h", 0, f"{b}x8xf32"), *counter, body


def sample_numbers(b, t):
    counted = full("z", 0), full("n", b), full("o", 1), "(%r) = arange (%z, %n, %o)"
    return *counted, reshape("c", "r", -1, 1, 1), "(%y) = add (%x, %c)"


def positions(b, t):
    return parameter("w", "1x20x8xf32"), cut("p", "w", 1, 0, t), "(%y) = add (%x, %p)"


def mean_by_hand(b, t):
    return reduced("s", "sum", "x", 1), full("n", 1 / t), "(%y) = scale (%s, %n)"


def last_step(b, t):
    return (cut("y", "x", 1, t - 1, t),)


def whole_window(b, t):
    pool = '(%y) = pool2d (%i, %k) {pooling_type:"avg",strides:[1,1],paddings:[0,0]}'
    return reshape("i", "x", b, 1, t, 8), ints("k", t, 8), pool


def pairs(b, t):
    return (reshape("y", "x", b, t // 2, 16),)


def first_sample(b, t):
    return (cut("y", "x", 0, 0, 1),)


def state_first(b, t):
    return reduced("m", "mean", "x", 1), reshape("y", "m", 1, b, 8)


def exported(build, b, t):
    return model_of("\n".join([data("x", f"{b}x{t}x8xf32"), *build(b, t), fetch("y")]))


def require_like_export(model, build, b, t):
    x = {"x": np.random.default_rng(0).standard_normal((b, t, 8)).astype("float32")}
    got, expected = (run(each, x).outputs["y"] for each in (model, exported(build, b, t)))
    assert got.shape == expected.shape and np.allclose(got, expected, atol=1e-5)


FOLLOWING = [heads, heads_first, flattened, rows, class_token, zeros, below_the_peak, loop_state]


@pytest.mark.parametrize("new", [-1, 3])
@pytest.mark.parametrize("old", [1, 2])
@pytest.mark.parametrize("build", [*FOLLOWING, positions, mean_by_hand, last_step, whole_window, pairs])
def test_a_new_batch_gives_what_its_export_does(build, old, new):
    pirc.set_input_shapes(model := exported(build, old, 6), {"x": (new, 6, 8)})
    require_like_export(model, build, 3, 6)


@pytest.mark.parametrize("shape", [(1, -1, 8), (-1, -1, 8), (3, 10, 8)])
@pytest.mark.parametrize("build", FOLLOWING)
def test_a_new_length_gives_what_its_export_does(build, shape):
    pirc.set_input_shapes(model := exported(build, 1, 6), {"x": shape})
    require_like_export(model, build, 1 if shape[0] == 1 else 3, 10)


@pytest.mark.parametrize(
    ("build", "shape", "op"),
    [
        (sample_numbers, (-1, 6, 8), "arange"),
        (first_sample, (-1, 6, 8), "slice"),
        (state_first, (-1, 6, 8), "reshape"),
        (positions, (1, -1, 8), "add"),
        (mean_by_hand, (1, -1, 8), "scale"),
        (last_step, (1, 12, 8), "slice"),
        (whole_window, (1, -1, 8), "pool2d"),
        (pairs, (1, 12, 8), "reshape"),
    ],
)
def test_a_constant_that_may_hold_the_size_is_refused_by_name(build, shape, op):
    model = exported(build, 1, 6)
    before = pirc.print_program(model)
    with pytest.raises(pirc.PirError, match=f"pd_op.{op}"):
        pirc.set_input_shapes(model, {"x": shape})
    assert pirc.print_program(model) == before


def test_the_operands_of_a_where_keep_one_shape_since_paddle_does_not_broadcast_them():
    pirc.set_input_shapes(model := exported(masked, 1, 6), {"x": (3, 6, 8)})
    assert {value.type.shape for value in model.find("pd_op.where")[0].inputs} == {(3, 6, 8)}


def test_a_factor_that_may_be_the_batch_is_refused():
    model = exported(lambda b, t: [full("n", 1 / b), "(%y) = scale (%x, %n)"], 4, 6)
    with pytest.raises(pirc.PirError, match=r"constant 0\.25 may have been worked out from x\[0\]"):
        pirc.set_input_shapes(model, {"x": (-1, 6, 8)})


def test_a_transpose_of_the_batch_that_simplify_made_a_reshape_is_found_again():
    def time_first(b, t):
        there, back = "(%s) = transpose (%x) {perm:[1,0,2]}", "(%u) = transpose (%p) {perm:[1,0,2]}"
        return there, "(%p) = softmax (%s) {axis:0}", back, reduced("y", "mean", "u", 1)

    pirc.run_passes(model := exported(time_first, 1, 6), "simplify")
    pirc.set_input_shapes(model, {"x": (-1, 6, 8)})
    require_like_export(model, time_first, 3, 6)


def over_the_count(b, t):
    return "(%n) = numel (%x)", "(%f) = cast (%n) {dtype:float32}", "(%y) = divide (%x, %f)"


def time_major_rows(b, t):
    return "(%s) = transpose (%x) {perm:[1,0,2]}", "(%y) = flatten (%s) {start_axis:0,stop_axis:1}"


def batch_second(b, t):
    return reshape("r", "x", b, 1, t * 8), "(%y) = transpose (%r) {perm:[1,0,2]}"


def batch_sum(b, t):
    return ints("a", 0), "(%s) = sum (%x, %a) {keepdim:true}", "(%y) = add (%x, %s)"


def factor_of_length(b, t):
    size = "(%d) = shape64 (%x)", cut("n", "d", 0, 1, 2), "(%f) = cast (%n) {dtype:float32}"
    return *size, full("k", 0.37), "(%g) = scale (%f, %k)", "(%y) = multiply (%x, %g)"


def own_shape(b, t):
    return "(%d) = shape64 (%x)", "(%y) = add (%d, %d)"


def two_factors(b, t):
    return full("n", 1 / t), "(%s) = scale (%x, %n)", full("k", 5), "(%y) = scale (%s, %k)"


@pytest.mark.parametrize(
    ("build", "b", "t"),
    [
        *[(build, 3, 6) for build in (sample_numbers, over_the_count, time_major_rows, batch_second, batch_sum)],
        *[(build, 1, 10) for build in (over_the_count, factor_of_length, own_shape, two_factors)],
    ],
)
def test_what_simplify_folds_away_still_keeps_the_size_fixed(build, b, t, tmp_path, cli):
    pirc.save(exported(build, 1, 6), one := tmp_path / "one.json")
    cli("opt", one, "-p", "simplify", "-o", simple := tmp_path / "simple.json")
    try:
        pirc.set_input_shapes(model := pirc.load(simple), {"x": (b, t, 8)})
    except pirc.PirError as error:
        assert "is pinned" in str(error) or "keeps the size fixed" in str(error)
    else:
        require_like_export(model, build, b, t)


def test_a_pin_holds_only_its_axis(tmp_path):
    pirc.save(exported(sample_numbers, 1, 6), one := tmp_path / "one.json")
    pirc.run_passes(model := pirc.load(one), "simplify")
    with pytest.raises(pirc.PirError, match=r"x\[0\] is pinned"):
        pirc.set_input_shapes(model, {"x": (3, 6, 8)})
    pirc.set_input_shapes(model, {"x": (1, 10, 8)})
    require_like_export(model, sample_numbers, 1, 10)


def test_the_tail_of_a_pinned_model_is_pinned(tmp_path):
    def numbered_late(b, t):
        return "(%late) = relu (%x)", *(line.replace("%x", "%late") for line in sample_numbers(b, t))

    pirc.save(exported(numbered_late, 1, 6), one := tmp_path / "one.json")
    pirc.run_passes(model := pirc.load(one), "simplify")
    tail = pirc.extract(model, inputs=[model.find("pd_op.relu")[0].result.name])
    assert 0 in [axis for _, axis in pinned_axes(tail)]


def test_the_indices_of_a_max_pool_are_no_index_operand():
    attrs = "{adaptive:false,ceil_mode:false,global_pooling:false,kernel_size:[2,2],paddings:[0,0],strides:[2,2]}"
    model = model_of(
        "\n".join([data("x", "1x1x8x8xf32"), f"(%y, %i) = max_pool2d_with_index (%x) {attrs}", fetch("y")])
    )
    pirc.set_input_shapes(model, {"x": (1, 1, 12, 12)})
    assert model.find("pd_op.fetch")[0].result.type.shape == (1, 1, 6, 6)


@pytest.mark.parametrize("build", FOLLOWING)
def test_simplify_pins_no_batch_that_could_be_freed(build, tmp_path):
    pirc.save(exported(build, 1, 6), one := tmp_path / "one.json")
    pirc.run_passes(model := pirc.load(one), "simplify")
    assert ("x", 0) not in pinned_axes(model)


def test_the_interpreter_catches_samples_that_mix(monkeypatch):
    model = exported(lambda b, t: ["(%y) = softmax (%x) {axis:0}"], 1, 6)
    monkeypatch.setitem(axes._RULES, "pd_op.softmax", axes._RULES["pd_op.transpose"])
    with pytest.raises(pirc.PirError, match="do not stay independent"):
        pirc.set_input_shapes(model, {"x": (-1, 6, 8)})


def test_inputs_that_an_op_pairs_change_together():
    lines = data("x", "1x4xf32"), data("m", "1x2xf32"), joined("j", 1, "x", "m"), reshape("y", "j", 1, 2, 3), fetch("y")
    with pytest.raises(pirc.PirError, match="%m does not follow"):
        pirc.set_input_shapes(model_of("\n".join(lines)), {"x": (-1, 4)})
    pirc.set_input_shapes(model := model_of("\n".join(lines)), {"x": (-1, 4), "m": (-1, 2)})
    assert run(model, {"x": np.ones((5, 4)), "m": np.ones((5, 2))}).outputs["y"].shape == (5, 2, 3)


def test_a_job_that_only_measures_minds_no_constant(cli):
    text = braced("\n".join([data("x", "1x6x8xf32"), *mean_by_hand(1, 6)])).encode()
    cli("mem", "-", "--shape", "x=1x12x8", stdin=text)
    cli("opt", "-", "--shape", "x=1x12x8", stdin=text, status=2)


@pytest.mark.parametrize("least", ["minimum (%n, %five)", "min (%both, %all)", "clip (%n, %zero, %five)"])
def test_the_least_of_two_sizes_is_known(least):
    size = "(%s) = shape64 (%x)", cut("n", "s", 0, 1, 2), full("five", 5, "1xi64"), full("zero", 0, "1xi64")
    lines = *size, joined("both", 0, "n", "five"), ints("all"), f"(%k) = {least}", "(%y, %i) = topk (%x, %k)"
    model = model_of("\n".join([data("x", "-1x-1xf32"), *lines, fetch("y")]))
    pirc.set_input_shapes(model, {"x": (2, 16)})
    assert model.find("pd_op.fetch")[0].result.type.shape == (2, 5)
