"""Exporting to ONNX: the file's interface and forms, refusals, and `check`."""

import json
import os
import shlex
import sys

import numpy as np
import onnx
import pytest

import pirc
from pirc.translate.onnx import saving
from pirc.translate.onnx.registry import MAPPINGS
from tests.engines.support import needs_paddle
from tests.formats.support import assert_exported_alike, each_model, exported, kinds, recorded, unpack
from tests.support import SAMPLES, braced, data, fetch, full, ints, model_of, parameter, program_of
from tools.differential.__main__ import main
from tools.kernel_cases.replay import decoded, difference

X = data("x", "2x3xf32")
SIX = np.arange(6, dtype="f").reshape(2, 3)
LAYERS = [
    data("x", "-1x8xf32"),
    parameter("w", "8x200xf32"),
    parameter("b", "200xf32"),
    '(%p) = matmul (%x, %w) {struct_name:"/Net/Linear/"}',
    '(%s) = add (%p, %b) {struct_name:"/Net/Linear/"}',
    "(%t) = sin (%s)",
    "(%u) = tanh (%t)",
    "(%y) = exp (%u)",
    fetch("y"),
]


def of(*lines, **weights):
    return model_of("\n".join(lines), **weights)


def saved(folder, *lines):
    pirc.save(of(*lines), folder / "model.json")
    return folder / "model.json"


def sizes(ports):
    return {port.name: [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim] for port in ports}


@pytest.mark.parametrize("version", ["2.6", "3.3"])
@each_model("3.3")
def test_control_flow_gives_paddles_numbers(tmp_path, name, version):
    file = exported(pirc.load(unpack(name, tmp_path, version)), tmp_path)
    for run in recorded(version)[name]["runs"]:
        pairs = zip(file.run({"x": decoded(run["x"])}), run["outputs"], strict=True)
        assert not any(difference(got, decoded(wanted), False) for got, wanted in pairs)


def test_ports_keep_their_names_and_order_and_equal_sizes_share_a_name(tmp_path):
    lines = [data("b", "-1x-1xf32"), data("unused", "1xi64"), data("a", "-1x4xf32"), "(%v) = builtin.combine (%b, %a)"]
    lines += [full("one", 1, "1xi32"), "(%z) = concat (%v, %one)", "(%n) = nonzero (%a)", *map(fetch, "zna")]
    graph = exported(of(*lines, '(%again) = fetch (%z) {name:"z2"}'), tmp_path).proto.graph
    assert list(sizes(graph.input).items()) == [("b", ["b_0", "b_1"]), ("unused", [1]), ("a", ["b_0", 4])]
    wide = ["b_0", "b_1+4"]
    assert list(sizes(graph.output).items()) == [("z", wide), ("n", ["count_0", 2]), ("a", ["b_0", 4]), ("z2", wide)]


def test_two_tensors_cannot_share_a_name(tmp_path):
    with pytest.raises(pirc.PirError, match="'x' is used for two"):
        exported(of(X, "(%y) = relu (%x)", '(%out) = fetch (%y) {name:"x"}'), tmp_path)


def test_nodes_and_weights_are_named_after_their_layers(tmp_path):
    gemm = exported(of(*LAYERS), tmp_path).proto.graph.node[0]
    assert (gemm.name, gemm.input, gemm.doc_string) == ("/Net/Linear/Gemm", ["x", "w", "b"], "pd_op.add at line 6")


def test_convolution_takes_its_norm_and_bias_and_known_sizes_need_no_arithmetic(cli, tmp_path):
    cli("opt", SAMPLES / "convnet", "-o", tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    assert {len(node.input) for node in model.graph.node if node.op_type == "Conv"} == {3}
    assert {node.op_type for node in model.graph.node}.isdisjoint({"BatchNormalization", "Shape", "MatMul", "Constant"})
    assert [(each.domain, each.version) for each in model.opset_import] == [("", 17)]


def test_reshape_by_an_open_size_is_one_node(tmp_path):
    first = "(%n) = slice (%s, %a, %b) {axes:[0],decrease_axis:[0],infer_flags:[1]}"
    lines = [data("x", "-1x6xf32"), "(%s) = shape64 (%x)", ints("a", 0), ints("b", 1), first, full("k", 3, "i64")]
    lines += [
        full("m", 2, "i64"),
        "(%v) = builtin.combine (%k, %n, %m)",
        "(%t) = stack (%v)",
        "(%y) = reshape (%x, %t)",
    ]
    file = exported(program := of(*lines, fetch("y")), tmp_path)
    assert kinds(file) == ["Reshape"]
    assert_exported_alike(program, file, x=np.ones((5, 6), "f"))


def test_opset_is_raised_only_where_an_op_needs_it(cli, tmp_path):
    path = saved(tmp_path, data("x", "2xi32"), "(%y) = bitwise_not (%x)", fetch("y"))
    cli("opt", path, "-o", tmp_path / "a.onnx")
    assert onnx.load(tmp_path / "a.onnx").opset_import[0].version == 18
    assert "it needs opset 18" in cli("opt", path, "--opset", "17", "-o", tmp_path / "b.onnx", status=2).err
    assert "--opset goes with" in cli("opt", path, "--opset", "17", "-o", tmp_path / "b.json", status=2).err
    cli("opt", SAMPLES / "convnet", "--opset", "13", "--check", "-o", tmp_path / "c.onnx")
    assert onnx.load(tmp_path / "c.onnx").opset_import[0].version == 13


def test_large_weights_go_to_a_second_file(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MOST_INLINE_BYTES", 1000)
    path, out = saved(tmp_path, *LAYERS), tmp_path / "out"
    cli("opt", path, "--check", "-o", out / "model.onnx")
    assert sorted(os.listdir(out)) == ["model.onnx", "model.onnx.data"]
    assert (out / "model.onnx.data").stat().st_size == 8 * 200 * 4
    onnx.checker.check_model(out / "model.onnx", full_check=True)
    cli("check", path, out / "model.onnx")
    (out / "model.onnx").rename(out / "kept.onnx")
    assert "would replace model.onnx.data" in cli("opt", path, "-o", out / "model.onnx", status=2).err


def test_weights_that_are_stored_narrow_stay_so(cli, tmp_path):
    cli(
        "opt",
        saved(tmp_path, *LAYERS[:5], fetch("s")),
        "-p",
        "store-weights{dtype=float16}",
        "-o",
        tmp_path / "model.onnx",
    )
    weights = onnx.load(tmp_path / "model.onnx").graph.initializer
    assert [each.data_type for each in weights if each.dims == [8, 200]] == [onnx.TensorProto.FLOAT16]


def test_refusal_names_every_op_and_its_slice_exports(cli, tmp_path, monkeypatch):
    lines = ["(%r) = relu (%x)", "(%a) = gammaincc (%r, %r)", "(%b) = poisson (%a)", "(%c) = gammaincc (%b, %x)"]
    path = saved(tmp_path, X, *lines, fetch("c"))
    errors = cli("opt", path, "-o", tmp_path / "model.onnx", status=2).err
    assert ":4:5: error: pd_op.gammaincc cannot be exported" in errors and "(also on line 6)" in errors
    assert ":5:5: error: pd_op.poisson cannot be exported" in errors
    assert not (tmp_path / "model.onnx").exists()
    monkeypatch.chdir(tmp_path)
    cli(*shlex.split(errors.partition("before: pirc ")[2]))
    assert [node.op_type for node in onnx.load("part/model.onnx").graph.node] == ["Relu"]


def test_printed_program_needs_its_weights(cli, tmp_path):
    (tmp_path / "p.pir").write_text(braced("\n".join(LAYERS)))
    assert "--inputs" in cli("opt", tmp_path / "p.pir", "-o", tmp_path / "m.onnx", status=2).err
    np.savez(tmp_path / "w.npz", **of(*LAYERS).weights)
    cli("opt", tmp_path / "p.pir", "--inputs", tmp_path / "w.npz", "-o", tmp_path / "m.onnx")
    cli("check", tmp_path / "p.pir", tmp_path / "m.onnx", "--inputs", tmp_path / "w.npz")


def test_inplace_op_is_seen_by_later_readers_through_branches_and_loops(tmp_path):
    program = program_of(
        f"""{X}
        {data("c", "b")}
        (%a) = exp (%x)
        (%early) = sin (%a)
        (%v) = builtin.combine (%a, %early)
        () = pd_op.if (%c) {{}} -> {{
            (%b) = sqrt_ (%a)
            () = cf.yield ()
        }} else {{
            () = cf.yield ()
        }}
        {full("i", 0, "f32")}
        {full("n", 3, "f32")}
        (%go) = less_than (%i, %n)
        (%last) = "pd_op.while" (cond=%go, inputs=%i) {{
        ^%k
            (%d) = add_ (%a, %x)
            (%next) = increment (%k) {{value:1}}
            (%on) = less_than (%next, %n)
            () = cf.yield (%on, %next)
        }}
        (%y) = stack (%v)
        {fetch("y")}""".replace("pd_op.if (%c) {} -> {", '"pd_op.if" (%c) {} -> {')
    )
    file = exported(program, tmp_path)
    for flag in (True, False):
        assert_exported_alike(program, file, x=SIX, c=np.array(flag))


def test_write_to_a_weight_is_refused(tmp_path):
    with pytest.raises(pirc.PirError, match="changes the weight %w for the next run"):
        exported(of(X, parameter("w", "2x3xf32"), "(%y) = add_ (%w, %x)", fetch("y")), tmp_path)


def test_squeeze_of_whichever_axes_are_one_follows_paddle_or_is_refused(tmp_path):
    lines = [data("x", "-1x3x1xf32"), ints("all"), "(%s) = squeeze (%x, %all) -> tensor<-1x3xf32>"]
    file = exported(of(*lines, "(%y) = softmax (%s) {axis:-1}", fetch("y")), tmp_path)
    assert [file.run({"x": np.ones((n, 3, 1), "f")})[0].shape for n in (1, 2)] == [(3,), (2, 3)]
    with pytest.raises(pirc.PirError, match="which sizes a squeeze finds"):
        exported(of(*lines, "(%y) = flip (%s) {axis:[0]}", fetch("y")), tmp_path)


@pytest.mark.parametrize("round_type", [0, 1])
def test_quantised_pair_stays_a_pair(tmp_path, round_type):
    attrs = (
        f"{{bit_length:8,is_test:true,only_observer:false,qmax:127,qmin:-128,quant_axis:-1,round_type:{round_type}}}"
    )
    rest = f"%s, %s, <<NULL VALUE>>, <<NULL VALUE>>) {attrs} -> tensor<2x3xf32>" + ", tensor<1xf32>" * 3
    pair = [f"(%q, %a, %b, %c) = quantize_linear (%x, {rest}", f"(%y, %d, %e, %f) = dequantize_linear (%q, {rest}"]
    file = exported(program := of(X, parameter("s", "1xf32"), *pair, fetch("y"), s=[127]), tmp_path)
    assert kinds(file)[-2:] == ["QuantizeLinear", "DequantizeLinear"]
    assert_exported_alike(program, file, x=np.array([[0.5, 1.5, -2.5], [200, -200, 3.2]], "f"))


def test_check_names_the_first_op_that_diverges(cli, tmp_path):
    path, out = saved(tmp_path, *LAYERS), tmp_path / "model.onnx"
    cli("opt", path, "-o", out)
    assert "in ONNX Runtime" in cli("check", path, out).out
    model = onnx.load(out)
    model.graph.node[2].op_type = "Sigmoid"
    onnx.save(model, out)
    found = cli("check", path, out, status=1).out
    assert ":8:5: note: %6 = pd_op.tanh is the first divergence, at the Sigmoid node '/Tanh'" in found
    for node in model.graph.node:  # as from another exporter
        node.doc_string = ""
    onnx.save(model, out)
    (difference,) = json.loads(cli("check", path, out, "--json", status=1).out)["differences"]
    assert "pd_op.tanh is the first divergence" in difference["cause"]["message"]


def test_check_finds_a_file_that_is_right_at_one_size_only(cli, tmp_path):
    path, out = saved(tmp_path, *LAYERS), tmp_path / "model.onnx"
    cli("opt", path, "--shape", "x=4x8", "-o", out)
    cli("check", path, out, "--shape", "x=4x8")
    assert "throws" in cli("check", path, out, status=1).out


def test_opt_check_writes_nothing_that_is_wrong(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(MAPPINGS, "pd_op.sin", lambda g, x: x.apply("Cos"))
    found = cli("opt", saved(tmp_path, *LAYERS), "--check", "-o", tmp_path / "model.onnx", status=1).out
    assert "the export changed the result" in found and "pd_op.sin is the first divergence" in found
    assert not (tmp_path / "model.onnx").exists()


def test_check_compares_the_interface_and_refuses_what_is_no_onnx(cli, tmp_path):
    path, out = saved(tmp_path, *LAYERS), tmp_path / "model.onnx"
    cli("opt", path, "--rename", "x=image", "--check", "-o", out)
    assert "only the ONNX file has the input 'image'" in cli("check", path, out, status=1).out
    cli("check", path, out, "--rename", "x=image")
    assert "does not read it" in cli("stats", out, status=2).err
    out.write_bytes(out.read_bytes()[:100])
    assert "damaged" in cli("check", path, out, status=2).err


def test_missing_package_is_named_with_the_extra(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pirc[onnx]" in cli("opt", SAMPLES / "convnet", "-o", tmp_path / "model.onnx", status=2).err


@needs_paddle
def test_differential_fuzzer_judges_the_export(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["differential", str(tmp_path), "--seeds", "116", "358", "--emit", "onnx"])
    assert main() == 0
    assert "6 comparisons in ONNX Runtime" in capsys.readouterr().out


@pytest.mark.parametrize("height", [4, -1])
def test_prior_boxes_of_fixed_sizes_are_a_constant_for_simplify_and_for_the_export(tmp_path, height):
    attrs = "{aspect_ratios:[2],clip:true,flip:true,min_sizes:[4],variances:[0.1,0.1,0.2,0.2]}"
    lines = [data("x", f"-1x3x{height}x4xf32"), data("i", "-1x3x8x8xf32"), "(%f) = relu (%x)"]
    lines += [f"(%b, %v) = prior_box (%f, %i) {attrs}", data("z", "1xf32"), "(%y) = add (%b, %z)", *map(fetch, "yf")]
    program, simplified = of(*lines), of(*lines)
    pirc.run_passes(simplified, "simplify")
    assert bool(simplified.find("pd_op.prior_box")) == (height < 0)
    feed = {"x": np.ones((2, 3, 4, 4), "f"), "i": np.ones((2, 3, 8, 8), "f"), "z": np.ones(1, "f")}
    for each in (simplified, program):
        assert_exported_alike(program, file := exported(each, tmp_path), **feed)
        assert (kinds(file) == ["Relu", "Add"]) == (height > 0)
