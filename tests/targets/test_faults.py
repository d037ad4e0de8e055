"""Each rule, on its small model in samples/faults/."""

import os
import re
from contextlib import nullcontext

import numpy as np
import pytest

import pirc
from pirc.engines.client import started_paddle
from pirc.interp.interpreter import run
from pirc.ir.baseline import Baseline
from pirc.rewrite.rule import Refusal
from pirc.targets.cure import Cure
from pirc.targets.faults import FAULTS as FAULTS_BY_NAME
from tests.engines.support import needs_paddle
from tests.support import ROOT, SAMPLES, data, fetch, full, ints, model_of, parameter, read
from tests.targets.support import cure, faults_of, feed_for, outputs_of, sample, saved
from tools.differential.judge import difference
from tools.fault_table import WITHOUT_SAMPLE, with_current_table

FAULTS = [fault for name, fault in FAULTS_BY_NAME.items() if name not in WITHOUT_SAMPLE]
ONLY_WARNED_OF = ("computed-filter", "convolution-of-padding")  # they hang on the inputs, or on the processor
OF_VERSIONS = ("missing-op", "attribute-width")
every_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)


def test_samples_and_rules_are_one_to_one():
    assert sorted(path.stem for path in (SAMPLES / "faults").iterdir()) == sorted(fault.name for fault in FAULTS)


def test_manual_has_the_current_table():
    page = read(ROOT / "docs" / "faults.md")
    assert page == with_current_table(page), "run `python -m tools.fault_table`"


@every_fault
def test_verify_names_the_op_and_the_cure(cli, fault):
    is_error = fault.name not in ONLY_WARNED_OF
    reply = cli("verify", SAMPLES / "faults" / f"{fault.name}.pir", "--target", fault.target, status=int(is_error))
    printed = reply.out + reply.err
    assert re.search(rf"{'error' if is_error else 'warning'}: (pd_op|cf)\.", printed)
    assert f"[{fault.name}]" in printed
    assert fault.remedy in printed


@every_fault
def test_cure_keeps_the_numbers_and_survives_simplify(cli, fault, tmp_path):
    model, target = saved(sample(fault.name), tmp_path), fault.target
    assert set(faults_of(model, target)) - {"outside-envelope", "no-weights"} == {fault.name}
    cure(model, target)
    pirc.save(model, tmp_path / "model.json")
    # With a target named, nothing is cured a second time behind the scenes.
    reply = cli("opt", tmp_path / "model.json", "-p", "simplify", "--target", target, "-o", tmp_path / "b.json")
    assert fault.name not in reply.err.split()


@every_fault
def test_model_that_needs_no_change_gets_none(cli, fault, tmp_path):
    saved(sample(fault.name), tmp_path)
    cli("opt", tmp_path / "model.json", "--target", fault.target, "-o", tmp_path / "a.json")
    cli("opt", tmp_path / "a.json", "--target", fault.target, "-o", tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    if fault.target != "3.3":
        cli("opt", tmp_path / "model.json", "--target", "3.3", "-o", tmp_path / "c.json")
        assert (tmp_path / "model.json").read_bytes() == (tmp_path / "c.json").read_bytes()


def assert_fails_until_cured(paddle, engine, fault, folder):
    model = saved(sample(fault.name), folder)
    # A stale buffer may hold the right numbers if the second run repeats the first.
    feeds, want = ([make(model, seed) for seed in (1, 2)] for make in (feed_for, outputs_of))
    before = paddle.run(model, feeds, engine)
    # A write past the end of a buffer does harm only if something lies there.
    assert before.failure or difference(want, before.runs) or "corrupts the heap" in fault.symptom
    cure(model, fault.target)
    after = paddle.run(model, feeds, engine)
    assert (after.failure, difference(want, after.runs)) == (None, None)


@needs_paddle
@pytest.mark.parametrize("fault", [each for each in FAULTS if each.name not in OF_VERSIONS], ids=lambda each: each.name)
def test_paddle_fails_until_cured(paddle, fault, tmp_path):
    assert_fails_until_cured(paddle, "onednn" if "onednn" in fault.target else "predictor", fault, tmp_path)


@pytest.mark.skipif("OLD_PADDLE_PYTHON" not in os.environ, reason="set OLD_PADDLE_PYTHON to one with paddlepaddle 3.0")
def test_old_paddle_fails_until_cured(tmp_path):
    with started_paddle(os.environ["OLD_PADDLE_PYTHON"]) as old:
        for fault in FAULTS:
            if fault.name in OF_VERSIONS:
                assert_fails_until_cured(old, "executor", fault, tmp_path)


def looping(*body):
    """%y, after a body that makes %c from %arg_1 has run twice on %a."""
    return [
        full("start", 0, "1xi64"),
        full("end", 2, "1xi64"),
        "(%go) = less_than (%start, %end)",
        '(%count, %last) = "pd_op.while" (cond=%go, inputs=%start, %a) {',
        "^%arg_0, %arg_1",
        *body,
        "(%next) = increment (%arg_0) {value:1}",
        "(%more) = less_than (%next, %end)",
        "() = cf.yield (%more, %next, %c)",
        "}",
        "(%y) = relu (%last)",
    ]


X = data("x", "2x4xf32")
CONVOLVED = [data("x", "1x6x8x5xf32"), parameter("w", "6x1x3x3xf32")]
SLICE = "{axes:[1],decrease_axis:[],infer_flags:[1]}"
# Other forms of a rule's cause, each of which the differential fuzzer found.
FORMS = {
    "repeats that Paddle merges": (
        "onednn-alias",
        X,
        "(%a) = softplus (%x)",
        "(%b) = softplus (%x)",
        "(%c) = cos (%b)",
        "(%y) = add (%c, %a)",
    ),
    "an earlier output": ("onednn-alias", X, "(%a) = softplus (%x)", fetch("a"), "(%y) = cos (%a)"),
    "a plain first operand": (
        "onednn-alias",
        *CONVOLVED,
        "(%c) = conv2d (%x, %w) {groups:6,paddings:[1,1]}",
        "(%a) = multiply (%x, %c)",
        "(%b) = cos (%a)",
        "(%y) = add (%b, %a)",
    ),
    "a plain item of a concat": (
        "onednn-alias",
        *CONVOLVED,
        "(%c) = conv2d (%x, %w) {groups:6,paddings:[1,1]}",
        "(%v) = builtin.combine (%x, %c)",
        full("axis", 1, "1xi32"),
        "(%a) = concat (%v, %axis)",
        "(%b) = cos (%a)",
        "(%y) = add (%b, %a)",
    ),
    "an item of a list": (
        "hidden-alias",
        X,
        "(%a) = sin (%x)",
        "(%v) = builtin.combine (%a, %x)",
        "(%b) = cos (%a)",
        fetch("b"),
        "(%y) = stack (%v)",
    ),
    "a loop that never runs": (
        "hidden-alias",
        X,
        "(%go) = full () {value:0} -> tensor<1xb>",
        "(%a) = sin (%x)",
        '(%last) = "pd_op.while" (cond=%go, inputs=%a) {',
        "^%arg_0",
        "(%next) = maximum (%arg_0, %a)",
        "() = cf.yield (%go, %next)",
        "}",
        "(%b) = cos (%last)",
        "(%y) = add (%b, %a)",
    ),
    "a fused linear layer": (
        "computed-bias",
        data("x", "1x4xf32"),
        parameter("w", "4x4xf32"),
        "(%b) = sin (%x)",
        '(%y) = fc (%x, %w, %b) {activation_type:"relu",in_num_col_dims:1,padding_weights:false}',
    ),
    "two scales": (
        "double-fusion",
        X,
        full("k", -2),
        parameter("w", "4x4xf32"),
        parameter("row", "4xf32"),
        "(%m) = matmul (%x, %w)",
        "(%a) = add (%m, %row)",
        "(%b) = scale (%a, %k) {bias:0}",
        full("l", 3),
        "(%y) = scale (%b, %l) {bias:0}",
    ),
    "a fused transpose": (
        "thin-matmul",
        data("x", "2x1x4x1xf32"),
        ints("shape", 2, 4, 1, 1),
        "(%a) = reshape (%x, %shape)",
        "(%b) = transpose (%a) {perm:[0,2,3,1]}",
        "(%y) = matmul (%x, %b)",
    ),
    "a write to what was lent": (
        "onednn-alias",
        X,
        full("p", 0.5),
        "(%a) = softplus (%x)",
        "(%y, %mask) = dropout (%a, <<NULL VALUE>>, %p) {is_test:true}",
        "(%b) = multiply_ (%a, %x)",
        fetch("b"),
    ),
    "a folded constant": (
        "add-fusion",
        *CONVOLVED,
        "(%c) = conv2d (%x, %w) {groups:6}",
        full("k", 0.5),
        "(%y) = add (%c, %k)",
    ),
    "a size that may be 1": (
        "slice-bounds",
        data("x", "2x-1xf32"),
        ints("a", -2),
        ints("b", 99),
        f"(%y) = slice (%x, %a, %b) {SLICE}",
    ),
    "a transposed convolution": (
        "blocked-layout",
        data("x", "1x3x4x4xf32"),
        parameter("w", "3x4x1x1xf32"),
        "(%size) = full_int_array () {value:[]} -> tensor<0xi64>",
        "(%c) = conv2d_transpose (%x, %w, %size)",
        ints("a", 1),
        ints("b", 3),
        f"(%y) = slice (%c, %a, %b) {SLICE}",
    ),
    "a loop that carries a convolution": (
        "yield-layout",
        *CONVOLVED,
        "(%a) = sin (%x)",
        *looping("(%c) = conv2d (%arg_1, %w) {groups:6,paddings:[1,1]}"),
    ),
    "a loop that starts from a convolution": (
        "yield-layout",
        *CONVOLVED,
        "(%a) = conv2d (%x, %w) {groups:6,paddings:[1,1]}",
        *looping("(%d) = conv2d (%arg_1, %w) {groups:6,paddings:[1,1]}", "(%c) = sin (%d)"),
    ),
    "an unsqueeze of what a loop carries": (
        "yield-layout",
        X,
        "(%a) = sin (%x)",
        *looping(ints("i", 1), "(%u) = unsqueeze (%arg_1, %i)", "(%c) = flatten (%u) {start_axis:0,stop_axis:1}"),
    ),
    "a loop that starts from a fused transpose": (
        "transpose-fusion",
        X,
        "(%t) = transpose (%x) {perm:[1,0]}",
        ints("shape", 2, 2, 2),
        "(%a) = reshape (%t, %shape)",
        *looping("(%c) = tanh (%arg_1)"),
    ),
    "an alias of what enters a loop": (
        "yield-layout",
        X,
        "(%a) = softplus (%x)",
        *looping("(%d) = cos (%arg_1)", "(%e) = add (%d, %arg_1)", "(%c) = sin (%e)"),
    ),
    "a fused hardsigmoid": (
        "onednn-alias",
        X,
        "(%s) = add (%x, %x)",
        "(%a) = hardsigmoid (%s) {offset:0.5,slope:0.2}",
        "(%b) = cos (%a)",
        "(%y) = add (%b, %a)",
    ),
    "an index into what a branch yields": (
        "yield-layout",
        X,
        data("flag", "b"),
        '(%chosen) = "pd_op.if" (%flag) {} -> tensor<2x4xf32> {',
        "(%a) = tanh (%x)",
        "() = cf.yield (%a)",
        "} else {",
        "(%b) = sin (%x)",
        "() = cf.yield (%b)",
        "}",
        ints("rows", 1, 0),
        "(%picked) = index_select (%chosen, %rows) {axis:0}",
        "(%y) = relu (%picked)",
    ),
    "a dropout that scales": (
        "onednn-alias",
        X,
        full("p", 0.25),
        "(%a) = softplus (%x)",
        '(%d, %mask) = dropout (%a, <<NULL VALUE>>, %p) {is_test:true,mode:"downgrade_in_infer"}',
        "(%y) = add (%d, %a)",
    ),
    "a copy that a branch yields": (
        "onednn-alias",
        X,
        data("flag", "b"),
        "(%a) = softplus (%x)",
        '(%chosen) = "pd_op.if" (%flag) {} -> tensor<2x4xf32> {',
        "(%copy) = assign (%a) {pirc_keep:true}",
        "() = cf.yield (%copy)",
        "} else {",
        "(%other) = sin (%x)",
        "() = cf.yield (%other)",
        "}",
        "(%b) = cos (%chosen)",
        "(%y) = add (%b, %a)",
    ),
    "an inplace activation": (
        "leaky-relu-fusion",
        *CONVOLVED,
        "(%c) = conv2d (%x, %w) {groups:6}",
        "(%y) = leaky_relu_ (%c) {negative_slope:0.1}",
    ),
    "a broadcast of the height between open sizes": (
        "outside-envelope",
        data("x", "-1x3x3x-1xf32"),
        data("row", "-1x4x1x-1xf32"),
        parameter("w", "3x4x1x1xf32"),
        "(%size) = full_int_array () {value:[]} -> tensor<0xi64>",
        "(%c) = conv2d_transpose (%x, %w, %size)",
        "(%y) = multiply (%c, %row)",
    ),
    "a batch norm of a weight": (
        "folded-norm",
        X,
        *(parameter(name, "4xf32") for name in ("mean", "variance", "scale", "bias")),
        parameter("w", "2x4xf32"),
        "(%n, %a, %b, %c, %d, %e) = batch_norm (%w, %mean, %variance, %scale, %bias) "
        "{epsilon:0.001,is_test:true,momentum:0.9,trainable_statistics:false,use_global_stats:true}",
        "(%y) = add (%x, %n)",
    ),
    "a squeeze of what is also returned": (
        "outside-envelope",
        data("x", "2x1x4xf32"),
        "(%a) = tanh (%x)",
        fetch("a"),
        ints("axes", 1),
        "(%b) = squeeze (%a, %axes)",
        "(%y) = transpose (%b) {perm:[1,0]}",
    ),
    "dilation": (
        "blocked-layout",
        *CONVOLVED,
        "(%c) = conv2d (%x, %w) {dilations:[2,2],groups:6}",
        ints("a", 4),
        ints("b", 5),
        f"(%y) = slice (%c, %a, %b) {SLICE}",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_form_of_a_cause_is_found_and_cured(form, tmp_path):
    name, *lines = FORMS[form]
    model = saved("\n".join([*lines, fetch("y")]), tmp_path)
    assert faults_of(model)[0] == name
    cure(model)


@needs_paddle
@pytest.mark.parametrize("form", FORMS)
def test_paddle_runs_each_other_form_once_cured(paddle, form, tmp_path):
    model = saved("\n".join([*FORMS[form][1:], fetch("y")]), tmp_path)
    cure(model)
    outcome = paddle.run(model, [feed_for(model)] * 2, "onednn")
    assert (outcome.failure or difference([outputs_of(model)] * 2, outcome.runs)) is None


def test_model_cured_for_onednn_is_right_without_it_too(tmp_path):
    lines = [X, "(%a) = sin (%x)", "(%alias) = share_data_ (%a)", "(%b) = tanh (%a)", "(%y) = add (%b, %alias)"]
    model = saved("\n".join([*lines, fetch("y")]), tmp_path)
    assert (faults_of(model), faults_of(model, "3.3")) == ([], ["hidden-alias"])
    cure(model)
    assert faults_of(model, "3.3") == []


def test_fixing_a_size_brings_no_fault_into_the_plain_predictor(cli, tmp_path):
    """Paddle works in place only on known sizes, and with oneDNN not on this add at all."""
    lines = [data("x", "2x-1xf32"), "(%a) = sin (%x)", "(%alias) = share_data_ (%a)", "(%b) = add (%a, %x)"]
    assert faults_of(saved("\n".join([*lines, "(%y) = add (%b, %alias)", fetch("y")]), tmp_path), "3.3") == []
    assert "hidden-alias" in cli("opt", tmp_path, "--shape", "x=2x3", "-o", tmp_path / "b.json").err
    assert faults_of(pirc.load(tmp_path / "b.json"), "3.3") == []


@pytest.mark.parametrize(("residual", "is_kept_apart"), [("other", True), ("x", False)])
def test_simplify_fuses_no_residual_that_may_broadcast(cli, tmp_path, residual, is_kept_apart):
    """Once the scale is folded, Paddle would fuse the add, and throw where only one width is 1."""
    lines = [
        data("x", "1x3x4x-1xf32"),
        data("other", "1x3x4x-1xf32"),
        parameter("w", "3x3x1x1xf32"),
        "(%c) = conv2d (%x, %w) {}",
        full("k", 2.0),
        "(%s) = scale (%c, %k) {}",
        f"(%y) = add (%{residual}, %s)",
    ]
    saved("\n".join([*lines, fetch("y")]), tmp_path)
    report = cli("opt", tmp_path, "-p", "simplify", "-o", tmp_path / "b.json").err
    assert "affine-after-layer" in report
    assert ("add-fusion" in report) == is_kept_apart


@pytest.mark.parametrize(
    ("name", "left"), [("leaky-relu-fusion", []), ("channels-last", []), ("softplus-threshold", ["softplus-threshold"])]
)
def test_any_edit_cures_the_faults_that_hang_on_other_ops(tmp_path, name, left):
    """The model may have been right by luck."""
    model = saved(f"{sample(name)}\n{full('dead', 2.0)}", tmp_path)
    assert faults_of(model) == [name]
    pirc.run_passes(model, "dce")
    pirc.save(model, tmp_path / "edited.json")
    assert faults_of(pirc.load(tmp_path / "edited.json")) == left


def test_an_edit_by_hand_is_cured_as_it_is_saved_and_an_unedited_model_is_not(tmp_path):
    model = saved(sample("leaky-relu-fusion").replace("leaky_relu (%c)", "leaky_relu (%x)"), tmp_path)
    pirc.save(model, tmp_path / "same.json")
    assert (tmp_path / "same.json").read_bytes() == (tmp_path / "model.json").read_bytes()
    convolution, activation = model.find("pd_op.conv2d", "pd_op.leaky_relu")
    activation.set_operand(0, convolution.result)
    for value in (activation.result, *[user.result for user in activation.result.users]):
        value.type = convolution.result.type
    pirc.save(model, tmp_path / "edited.json")
    assert (faults_of(model), faults_of(pirc.load(tmp_path / "edited.json"))) == (["leaky-relu-fusion"], [])


@needs_paddle
def test_value_that_is_returned_three_times(paddle, tmp_path):
    fetches = [f'(%{name}) = fetch (%a) {{name:"{name}"}}' for name in "pqr"]
    model = saved("\n".join([X, "(%a) = sin (%x)", *fetches]), tmp_path)
    cure(model)
    outcome = paddle.run(model, [feed_for(model)], "onednn")
    assert (outcome.failure or difference([outputs_of(model)], outcome.runs)) is None


def test_constants_that_saving_takes_apart_count_as_apart(cli, tmp_path):
    lines = [X, parameter("w", "4xf32"), "(%a) = divide (%w, %x)", full("k", 2), "(%b) = scale (%a, %k) {bias:0}"]
    lines += ["(%c) = divide (%w, %b)", full("l", 2), "(%y) = scale (%c, %l) {bias:0}", fetch("y")]
    saved("\n".join(lines), tmp_path)
    cli("opt", tmp_path, "-p", "cse", "--target", "3.3+onednn", "-o", tmp_path / "b.json")
    assert faults_of(pirc.load(tmp_path / "b.json")) == []


def test_quantisation_stays_through_simplify_and_is_spelt_out_in_a_translation(cli, tmp_path):
    saved(sample("quantization"), tmp_path)
    cli("opt", tmp_path / "model.json", "-p", "simplify", "-o", tmp_path / "a.json")
    assert pirc.load(tmp_path / "a.json").find("pd_op.quantize_linear")
    cli("opt", tmp_path / "model.json", "-o", tmp_path / "old" / "model.pdmodel")
    cli("opt", tmp_path / "old", "-o", tmp_path / "b.json")
    assert faults_of(pirc.load(tmp_path / "b.json")) == []


def test_crop_may_empty_an_open_axis(tmp_path):
    lines = [data("x", "1x3x2x-1x4xf32"), ints("sizes", 0, 0, -1, -1, 0, 0)]
    lines += ['(%a) = pad3d (%x, %sizes) {mode:"constant",pad_value:0}', "(%y) = softmax (%a) {axis:1}", fetch("y")]
    assert "empty-tensor" in faults_of(saved("\n".join(lines), tmp_path))


@pytest.mark.parametrize(("start", "window", "faults"), [(2, 1, ["empty-tensor"]), (2, 3, []), (0, 1, [])])
def test_slice_may_empty_an_open_axis_unless_a_window_needs_more(start, window, faults, tmp_path):
    lines = [
        data("x", "1x3x-1x4xf32"),
        ints("start", start),
        ints("end", 1 << 30),
        parameter("w", f"3x3x{window}x1xf32"),
    ]
    lines += ["(%c) = conv2d (%x, %w)", "(%a) = slice (%x, %start, %end) {axes:[2]}", "(%y) = softmax (%a) {axis:1}"]
    found = faults_of(saved("\n".join([*lines, fetch("y"), fetch("c")]), tmp_path))
    assert [name for name in found if name == "empty-tensor"] == faults


def test_a_slice_from_the_length_of_another_input_may_be_empty(tmp_path):
    lines = [data("x", "2x-1x4xf32"), data("z", "-1xf32"), "(%start) = shape64 (%z)", ints("end", 1 << 30)]
    lines += ["(%v) = builtin.combine (%x, %x)", full("axis", 1, "1xi32"), "(%c) = concat (%v, %axis)"]
    lines += ["(%a) = slice (%c, %start, %end) {axes:[1]}", "(%y) = softmax (%a) {axis:-1}", fetch("y")]
    assert "empty-tensor" in faults_of(saved("\n".join(lines), tmp_path))


def test_twin_of_a_pinned_op_is_never_an_output_itself(tmp_path):
    """Paddle would merge the two, and then not find the output."""
    lines = [X, "(%a) = softplus (%x)", "(%b) = sin (%a)", "(%twin) = sin (%a)", "(%y) = add (%b, %a)"]
    model = saved("\n".join([*lines, fetch("y"), fetch("twin")]), tmp_path)
    cure(model)
    assert [op.operand(0).op.name for op in model.find("pd_op.fetch")] == ["pd_op.add", "pd_op.assign"]
    assert all(op.attrs.get("pirc_keep") for op in model.find("pd_op.sin"))


def test_model_without_weights_gets_one_for_paddle_3_0(cli, tmp_path):
    saved("\n".join([X, "(%y) = sin (%x)", fetch("y")]), tmp_path)
    cli("opt", tmp_path / "model.json", "--target", "3.0", "-o", tmp_path / "a.json")
    cli("opt", tmp_path / "a.json", "-p", "simplify", "-o", tmp_path / "b.json")
    assert (tmp_path / "b.pdiparams").stat().st_size > 0


def test_fetch_of_nothing_is_passed_over(cli, tmp_path):
    path = tmp_path / "p.pir"
    path.write_text('{\n(%0) = "pd_op.fetch" (<<NULL VALUE>>) {col:0,name:"y"} : (<<NULL TYPE>>) -> tensor<2xf32>\n}\n')
    assert cli("opt", path, "--no-verify", "-p", "retarget").out.count("pd_op.") == 1


@pytest.mark.parametrize("is_new", [False, True])
def test_an_edit_is_refused_if_it_brings_in_a_fault_that_has_no_cure(is_new, monkeypatch, tmp_path):
    def refuse(self, value):
        raise Refusal("nothing helps")

    model = saved(sample("leaky-relu-fusion"), tmp_path)
    model.baseline = Baseline([] if is_new else model.walk()[1:])
    monkeypatch.setattr(Cure, "keep_from_fusing", refuse)
    with pytest.raises(pirc.PirError, match="leaky-relu-fusion") if is_new else nullcontext():
        (statistics,) = pirc.run_passes(model, "retarget{to=keep}")
        assert "there is no cure: nothing helps" in [warning.remedy for warning in statistics.warnings]


def test_each_element_of_a_vector_is_a_channel_with_its_own_range():
    attrs = "{bit_length:8,quant_axis:0,round_type:1} -> tensor<3xf32>, tensor<3xf32>"
    lines = data("x", "3xf32"), f"(%y, %s) = fake_channel_wise_quantize_dequantize_abs_max (%x) {attrs}", fetch("y")
    pirc.run_passes(model := model_of("\n".join(lines)), "retarget{to=3.3}")
    x = np.array([100, 0.01, -3], "float32")
    np.testing.assert_allclose(run(model, {"x": x}).outputs["y"], x, rtol=1e-6)
