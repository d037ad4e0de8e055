"""Writing a .pdmodel. Paddle 2.6 itself judges where $PADDLE_2_PYTHON names it."""

import os
import shutil

import numpy as np
import pytest

import pirc
from pirc.engines.onnxruntime import OnnxFile
from pirc.ops.structure import PINNED_KEY
from tests.formats.support import (
    assert_as_recorded,
    assert_exported_alike,
    blocks_of,
    each_model,
    exported,
    old_ops,
    outputs_of,
    recorded,
    unpack,
)
from tests.support import SAMPLES, braced, data, fetch, full, ints, model_of, parameter, program_of
from tools.kernel_cases.replay import decoded, difference
from tools.pdmodel_cases import results_in

X = data("x", "2x3xf32")


def saved(program, folder):
    pirc.save(program, folder / "model.pdmodel")
    return folder / "model.pdmodel"


def assert_alike(program, path, **inputs):
    before, after = (
        outputs_of(each, **{k: v.copy() for k, v in inputs.items()}) for each in (program, pirc.load(path))
    )
    assert [difference(*pair, False) for pair in zip(after, before, strict=True)] == [None] * len(before)


@pytest.mark.parametrize("version", ["2.6", "3.3"])
@each_model("3.3")
def test_control_flow_comes_back_with_paddles_numbers(cli, tmp_path, name, version):
    cli("opt", unpack(name, tmp_path, version), "-p", "simplify", "-o", tmp_path / "new/model.pdmodel")
    assert_as_recorded(tmp_path / "new", name, version)


@pytest.mark.skipif("PADDLE_2_PYTHON" not in os.environ, reason="needs Paddle 2.6")
def test_paddle_2_runs_what_is_written(tmp_path):
    runs = {}
    for version in ("2.6", "3.3"):
        for name, case in recorded(version).items():
            folder = saved(
                pirc.load(unpack(name, tmp_path / f"{name}{version}", version)), tmp_path / f"{len(runs)}"
            ).parent
            np.savez(folder / "inputs.npz", x=decoded(case["runs"][-1]["x"]))
            runs[folder] = case["runs"][-1]["outputs"]
    for wanted, got in zip(runs.values(), results_in(os.environ["PADDLE_2_PYTHON"], "paddle", list(runs)), strict=True):
        assert not isinstance(got, str), got
        assert not any(difference(each, decoded(other), False) for each, other in zip(got, wanted, strict=True))


def test_model_keeps_its_names_and_weights_and_has_no_call_stacks(cli, tmp_path):
    cli("opt", SAMPLES / "convnet", "-o", tmp_path / "model.pdmodel")
    cli("check", SAMPLES / "convnet", tmp_path)
    stats = [
        cli("stats", each, "--json").out.partition('"interface"')[2][:200] for each in (SAMPLES / "convnet", tmp_path)
    ]
    assert stats[0] == stats[1] != ""
    old = unpack("matmul", tmp_path / "old")
    assert b"op_callstack" in old.read_bytes()
    cli("opt", old, "-o", old)
    assert b"op_callstack" not in old.read_bytes()
    assert_as_recorded(old, "matmul")


def test_old_model_is_lowered_even_without_passes(cli, tmp_path):
    cli("opt", unpack("shuffle_channel", tmp_path), "-o", tmp_path / "new/model.pdmodel")
    assert old_ops(tmp_path / "new/model.pdmodel", "gather")


def test_faults_of_the_old_predictors_onednn_kernels_are_avoided(tmp_path):
    program = program_of("\n".join([X, full("two", 2, "f32"), "(%y) = divide (%two, %x)", fetch("y")]))
    path = saved(program, tmp_path)
    (division,) = old_ops(path, "elementwise_div")
    assert blocks_of(path)[0].vars[division.inputs["X"][0]].dims == (2, 3)
    assert not old_ops(path, "fill_constant")
    assert_alike(program, path, x=np.arange(1, 7, dtype="f").reshape(2, 3))


def test_the_old_predictor_is_not_left_a_threshold_or_an_overhanging_average(tmp_path):
    attrs = 'adaptive:false,ceil_mode:false,data_format:"NCHW",exclusive:false,global_pooling:false,paddings:[0,0]'
    pool = f'(%y) = pool2d (%s, %k) {{{attrs},padding_algorithm:"SAME",pooling_type:"avg",strides:[1,2]}}'
    lines = data("x", "1x2x-1x-1xf32"), "(%s) = softplus (%x) {beta:1,threshold:1}", ints("k", 2, 2), pool, fetch("y")
    path = saved(program := program_of("\n".join(lines)), tmp_path)
    written = pirc.load(path)
    assert written.find("pd_op.softplus")[0].attrs["threshold"] == 20
    assert written.find("pd_op.pool2d")[0].result.type.dtype == "float64"
    assert_alike(program, path, x=np.linspace(-2, 3, 18, dtype="f").reshape(1, 2, 3, 3))


def test_pinned_axes_stay_pinned(tmp_path):
    program = program_of("\n".join([X, "(%y) = relu (%x)", fetch("y")]))
    (port,) = program.find("pd_op.data")
    port.attrs = port.attrs.updated({PINNED_KEY: (True, False)})
    assert pirc.load(saved(program, tmp_path)).find("pd_op.data")[0].attrs[PINNED_KEY] == (True, False)


def test_model_is_not_printed(cli):
    assert "name a file with -o" in cli("opt", SAMPLES / "convnet", "--emit", "pdmodel", status=2).err


def test_op_without_a_translation_is_written_as_it_was(cli, tmp_path):
    path = unpack("untranslated", tmp_path)
    cli("opt", path, "-p", "simplify", "-o", tmp_path / "new/model.pdmodel")
    first, second = old_ops(tmp_path / "new/model.pdmodel", "lrn")
    assert second.inputs["X"] == first.outputs["Out"] and first.attrs == old_ops(path, "lrn")[0].attrs


def test_every_op_that_cannot_be_written_is_named_with_its_lines(cli, tmp_path):
    lines = [X, "(%a) = gammaincc (%x, %x)", "(%b) = standard_gamma (%a)", "(%c) = gammaincc (%b, %x)", fetch("c")]
    (tmp_path / "p.pir").write_text(braced("\n".join(lines)))
    errors = cli("opt", tmp_path / "p.pir", "-o", tmp_path / "model.pdmodel", status=2).err
    assert "p.pir:3:5: error: pd_op.gammaincc cannot be written" in errors and "(also on line 5)" in errors
    assert "p.pir:4:5: error: pd_op.standard_gamma cannot be written" in errors
    assert os.listdir(tmp_path) == ["p.pir"]


def test_every_attribute_is_written_and_a_bias_is_a_vector(tmp_path):
    lines = [data("x", "1x2x4x4xf32"), parameter("w", "3x2x1x1xf32"), parameter("b", "1x3x1x1xf32")]
    program = model_of("\n".join([*lines, "(%c) = conv2d (%x, %w)", "(%y) = add (%c, %b)", fetch("y")]))
    path = saved(program, tmp_path)
    _, conv, add, _ = old_ops(path)
    assert conv.attrs.keys() == {"strides", "paddings", "padding_algorithm", "dilations", "groups", "data_format"}
    assert (add.attrs["axis"], blocks_of(path)[0].vars[add.inputs["Y"][0]].dims) == (1, (3,))
    assert_alike(program, path, x=np.ones((1, 2, 4, 4), "f"))


@pytest.mark.parametrize(
    ("slopes", "old"), [([0.2] * 3, "leaky_relu"), ([0.1, 0.2, 1], "elementwise_max"), ([0.1, -2, 3], "where")]
)
def test_prelu_takes_the_cheapest_form_that_openvino_reads(tmp_path, slopes, old):
    prelu = '(%y) = prelu (%x, %a) {data_format:"NCHW",mode:"channel"}'
    program = model_of("\n".join([data("x", "2x3x2xf32"), parameter("a", "3xf32"), prelu, fetch("y")]), a=slopes)
    path = saved(program, tmp_path)
    assert old_ops(path)[-2].type == old
    assert_alike(program, path, x=np.linspace(-2, 2, 12, dtype="f").reshape(2, 3, 2))


@pytest.mark.parametrize(("shape", "is_marked"), [("1x2x5x5", False), ("1x2x-1x-1", True)])
def test_openvino_is_kept_from_loading_an_op_that_it_would_get_wrong(cli, tmp_path, shape, is_marked):
    attrs = 'exclusive:false,padding_algorithm:"SAME",paddings:[0,0],pooling_type:"avg",strides:[2,2]'
    pool = f"(%y) = pool2d (%x, %k) {{{attrs}}}"
    (tmp_path / "p.pir").write_text(braced("\n".join([data("x", f"{shape}xf32"), ints("k", 2, 2), pool, fetch("y")])))
    errors = cli("opt", tmp_path / "p.pir", "-o", path := tmp_path / "m.pdmodel").err
    assert bool(old_ops(path, "is_empty")) == ("OpenVINO will not load it" in errors) == is_marked
    assert_alike(pirc.load(tmp_path / "p.pir"), path, x=np.arange(50, dtype="f").reshape(1, 2, 5, 5))


@pytest.mark.parametrize("version", ["2.6", "3.3"])
def test_only_in_paddle_2_does_a_backward_slice_to_minus_one_reach_the_start(cli, tmp_path, version):
    lines = [data("x", "-1xf32"), ints("a", 2), ints("b", -1), "(%y) = strided_slice (%x, %a, %b, %b) {axes:[0]}"]
    (source := tmp_path / "p.pir").write_text(braced("\n".join([*lines, fetch("y")])))
    np.savez(tmp_path / "x.npz", x=np.arange(4, dtype="f"))
    release = ["--paddle-version", version]
    cli("opt", source, *release, "-o", tmp_path / "m.pdmodel")
    cli("opt", source, *release, "-o", tmp_path / "m.onnx")
    results = OnnxFile(str(tmp_path / "m.onnx")).run({"x": np.arange(4, dtype="f")})
    cli("run", source, *release, "--inputs", tmp_path / "x.npz", "-o", tmp_path / "y.npz")
    results += [
        np.load(tmp_path / "y.npz")["y"],
        *outputs_of(pirc.load(tmp_path / "m.pdmodel"), x=np.arange(4, dtype="f")),
    ]
    assert [each.tolist() for each in results] == [[2, 1, 0] if version == "2.6" else []] * 3


def test_inplace_op_is_seen_by_later_readers_of_its_operand(tmp_path):
    lines = [
        X,
        "(%a) = exp (%x)",
        "(%early) = sin (%a)",
        "(%b) = sqrt_ (%a)",
        "(%c) = round_ (%a)",
        "(%late) = cos (%a)",
    ]
    program = program_of("\n".join([*lines, *map(fetch, ("early", "late", "b"))]))
    assert_alike(program, saved(program, tmp_path), x=np.arange(6, dtype="f").reshape(2, 3))


def test_operand_of_an_inplace_reshape_keeps_its_shape(tmp_path):
    lines = [X, "(%a) = exp (%x)", "(%s) = full_int_array () {value:[6]}", "(%b) = reshape_ (%a, %s)"]
    lines += ["(%c) = sqrt_ (%b)", "(%n) = shape64 (%a)"]
    program = program_of("\n".join([*lines, fetch("c"), fetch("n")]))
    assert_alike(program, saved(program, tmp_path), x=np.ones((2, 3), "f"))
    assert_exported_alike(program, exported(program, tmp_path), x=np.ones((2, 3), "f"))


def test_write_through_a_view_that_is_read_later_is_refused(tmp_path):
    lines = [X, "(%a) = exp (%x)", "(%v) = share_data (%a)", "(%w) = relu_ (%v)", fetch("a"), fetch("w")]
    with pytest.raises(pirc.PirError, match="it writes %a through an alias"):
        saved(program_of("\n".join(lines)), tmp_path)


def test_output_may_be_an_input_or_come_twice_but_not_share_a_name(tmp_path):
    program = program_of("\n".join([X, fetch("x"), '(%again) = fetch (%x) {name:"y"}']))
    assert [op.inputs["X"] for op in old_ops(saved(program, tmp_path), "fetch")] == [["x"], ["y"]]
    with pytest.raises(pirc.PirError, match="'x' is used for two"):
        saved(program_of("\n".join([X, "(%y) = relu (%x)", '(%out) = fetch (%y) {name:"x"}'])), tmp_path)


def test_integer_that_a_float_cannot_hold_is_kept_or_refused(tmp_path):
    x, big = data("x", "2xi64"), 2**24 + 1
    like = [x, full("v", big, "1xi64"), "(%y) = full_like (%x, %v) {dtype:int64}", fetch("y")]
    assert (
        outputs_of(pirc.load(saved(program_of("\n".join(like)), tmp_path)), x=np.ones(2, int))[0].tolist() == [big] * 2
    )
    with pytest.raises(pirc.PirError, match="is a float32, which cannot hold"):
        saved(program_of("\n".join([x, full("v", 1), f"(%y) = scale (%x, %v) {{bias:{big}}}", fetch("y")])), tmp_path)


def test_folder_gets_the_format_and_name_of_the_old_model(cli, tmp_path):
    unpack("matmul", tmp_path / "old")
    for suffix in ("pdmodel", "pdiparams"):
        shutil.move(tmp_path / f"old/model.{suffix}", tmp_path / f"old/inference.{suffix}")
    cli("opt", tmp_path / "old", "-p", "simplify", "-o", tmp_path / "new")
    assert sorted(os.listdir(tmp_path / "new")) == ["inference.pdiparams", "inference.pdmodel"]
