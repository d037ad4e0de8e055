import json
import math

import numpy as np
import pytest

import pirc
from pirc.ir import DType
from pirc.ops.builder import Builder
from pirc.ops.table import table_for
from pirc.ops.versions import PATCHED_IN, creation_obstacle
from pirc.saved.attributes import encode_attribute
from pirc.saved.writer import model_json, save_model
from tests.saved.support import MODELS, attribute, copy_of, edited, record, top_ops
from tests.support import CORPUS, SAMPLES, case_id, read


def document_of(program):
    return json.loads(model_json(program, table_for(program))[0])


def reloaded(program, tmp_path):
    save_model(program, table_for(program), str(tmp_path / "out.json"))
    return pirc.load(tmp_path / "out.json")


@pytest.mark.parametrize("folder", MODELS, ids=case_id)
def test_with_no_passes_both_files_are_the_same_bytes(folder, tmp_path, cli):
    cli("opt", folder, "-o", tmp_path / "new" / "model.json")
    for name in ("model.json", "model.pdiparams"):
        assert (tmp_path / "new" / name).read_bytes() == (folder / name).read_bytes()


def test_what_pirc_does_not_know_survives_a_pass(tmp_path):
    def add_unknowns(document):
        relu = record(document, "1.relu")
        relu["A"] += [{"AT": {"#": "9.a_new", "D": [1]}, "N": "novel"}, {"AT": {"#": "0.a_i64", "D": 1}, "N": "wide"}]
        relu["O"][0]["TT"]["D"][2:] = ["NHWC", [[0, 2]], 16]
        relu["extra"] = document["extra"] = document["program"]["regions"][0]["blocks"][0]["extra"] = {"k": None}
        record(document, "1.fetch")["O"][0]["TT"] = {"#": "9.t_new", "D": 3}

    path = edited("mlp_33", tmp_path, add_unknowns)
    program, want = pirc.load(path), json.loads(path.read_text())
    program.find("pd_op.relu")[0].rename("pd_op.relu_")
    record(want, "1.relu")["#"] = "1.relu_"
    assert document_of(program) == want
    assert "novel:unknown_anew<" in pirc.parse(pirc.print_program(program)).find("pd_op.relu_")[0].attrs.text


def widths(node):
    """Each attribute's name with its tags, in the file's order of ops."""
    if isinstance(node, list):
        return [found for item in node for found in widths(item)]
    if not isinstance(node, dict):
        return []
    if "AT" in node:
        items = node["AT"]["D"] if node["AT"]["#"] == "0.a_array" else []
        return [(node["N"], node["AT"]["#"], [item["#"] for item in items])]
    return sorted(widths(node.get("A"))) + widths([node.get(key) for key in ("program", "regions", "blocks", "ops")])


@pytest.mark.parametrize("folder", MODELS, ids=case_id)
def test_text_gets_the_widths_that_paddle_gave(folder, tmp_path, cli):
    version, out = ".".join(folder.name[-2:]), tmp_path / "model.json"
    assert "six digits" in cli("opt", folder / "model.pir", "--paddle-version", version, "-o", out).err
    got, want = json.loads(out.read_bytes()), json.loads((folder / "model.json").read_bytes())
    assert got["base_code"] == want["base_code"]
    assert widths(got) == widths(want) != []
    assert cli("opt", out).out == read(folder / "model.pir")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{stop_gradient:[false],struct_name", "{gain:2,stop_gradient:[false],struct_name", "its type is not known"),
        ("col:0", "col:0.5", "col of pd_op.fetch cannot be saved: 0.5 is no i32"),
        ("col:0", "col:4294967296", "4294967296 is no i32"),
    ],
)
def test_an_attribute_of_an_unknown_or_wrong_type_is_refused(old, new, message, tmp_path, cli):
    text = read(CORPUS / "models" / "mlp_33" / "model.pir").replace(old, new)
    assert message in cli("opt", "-", "-o", tmp_path / "m.json", stdin=text.encode(), status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("sample", "message"),
    [("detach", "the kernel dialect"), ("control_flow_paddle26", "Paddle 2.6 has no model.json")],
)
def test_a_program_that_paddle_could_not_save_is_refused(sample, message, cli):
    assert message in cli("opt", SAMPLES / f"{sample}.pir", "--emit", "json", status=2).err


@pytest.mark.parametrize(
    ("value", "kind", "node"),
    [
        (0.1, "f32", {"#": "0.a_f32", "D": 0.10000000149011612}),
        (1e39, "f32", {"#": "0.a_f32", "VD": "INF"}),
        (math.nan, "f64", {"#": "0.a_f64", "VD": "NAN"}),
        (2**53 + 1, "scalar:double", {"#": "0.a_i64", "D": 2**53 + 1}),
        (1e6, "i32", {"#": "0.a_i32", "D": 1000000}),
    ],
)
def test_numbers_are_written_as_paddle_can_read_them(value, kind, node):
    assert encode_attribute(value, kind) == node


@pytest.mark.parametrize(("model", "tag"), [("mlp_30", "0.a_f32"), ("mlp_33", "0.a_f64")])
def test_a_new_op_has_the_widths_of_the_files_version(model, tag):
    program = pirc.load(CORPUS / "models" / model)
    relu, full = program.find("pd_op.relu")[0], program.find("pd_op.full")[0]
    attrs = {"negative_slope": full.attrs.entries["value"]}  # an f64 where it comes from
    leaky = Builder(program, table_for(program)).op("pd_op.leaky_relu", relu.operands, [relu.result.type], attrs)
    program.block.insert_before(relu, leaky)
    assert attribute(record(document_of(program), "1.leaky_relu"), "negative_slope")["#"] == tag


@pytest.mark.parametrize(("version", "count"), [(1, 0), (3, 0), (4, 1)])
def test_an_old_file_gets_no_variant_that_would_miss_its_patch(version, count, tmp_path, cli):
    def make_leaky(document):
        slope = {"AT": {"#": "0.a_f64" if version == 4 else "0.a_f32", "D": 0.5}, "N": "negative_slope"}
        record(document, "1.relu").update({"#": "1.leaky_relu", "A": [slope]})
        document["base_code"]["version"] = version

    reply = cli("opt", edited("mlp_30", tmp_path, make_leaky), "-p", "inplace", "--remarks")
    assert reply.out.count("leaky_relu_") == count
    assert ("has no patch" in reply.err) == (count == 0)


def test_only_changed_ops_without_a_patch_are_held_back():
    old, text = pirc.load(CORPUS / "models" / "mlp_30"), pirc.load(CORPUS / "models" / "mlp_30" / "model.pir")
    assert not any(creation_obstacle(old, name) for name in ("pd_op.relu_", *PATCHED_IN))
    assert all(creation_obstacle(old, f"pd_op.{name}") for name in ("logit_", "rms_norm", "fused_moe"))
    assert creation_obstacle(text, "pd_op.logit_") is None


def test_weights_follow_their_parameters(tmp_path):
    program = pirc.load(CORPUS / "models" / "mlp_33")
    builder, old = Builder(program, table_for(program)), program.block.first
    new = builder.op("builtin.parameter", [], [old.result.type], {"parameter_name": "Z"})
    program.block.insert_before(old, new)
    old.result.replace_uses_with(new.result)
    old.erase()
    program.weights["Z"] = np.arange(4.0)
    weights = reloaded(program, tmp_path).weights
    assert list(weights) == ["Z", "linear_0.b_0", "linear_0.w_0", "linear_1.w_0"]
    assert (weights["Z"].tolist(), weights["Z"].dtype) == ([0, 1, 2, 3], np.float32)
    assert np.array_equal(weights["linear_1.w_0"], program.weights["linear_1.w_0"])


def test_arrays_are_written_as_paddle_wrote_them(tmp_path):
    folder = CORPUS / "models" / "odd_33"
    program = pirc.load(folder)
    program.weights = {name: np.array(array) for name, array in program.weights.items()}
    reloaded(program, tmp_path)
    assert (tmp_path / "out.pdiparams").read_bytes() == (folder / "model.pdiparams").read_bytes()


def test_bfloat16_rounds_to_the_nearest_even(tmp_path):
    program = pirc.load(CORPUS / "models" / "mlp_33")
    bias = program.block.first.result
    bias.type = bias.type.like(dtype=DType.BFLOAT16)
    program.weights["linear_1.b_0"] = np.float32([257, 259, -np.inf, np.nan])
    np.testing.assert_array_equal(reloaded(program, tmp_path).weights["linear_1.b_0"], [256, 260, -np.inf, np.nan])


def test_weights_of_the_wrong_shape_are_not_written(tmp_path):
    program = pirc.load(CORPUS / "models" / "mlp_33")
    program.weights["linear_1.b_0"] = np.zeros(5)
    with pytest.raises(pirc.PirError, match=r"its weights have shape \[5\]"):
        reloaded(program, tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_output_may_replace_the_input(tmp_path, cli):
    path = copy_of("convnet_33", tmp_path)
    cli("opt", path, "-p", "simplify", "-o", tmp_path / "elsewhere.json")
    cli("opt", path, "-p", "simplify", "-o", path)
    for suffix in (".json", ".pdiparams"):
        assert path.with_suffix(suffix).read_bytes() == (tmp_path / f"elsewhere{suffix}").read_bytes()
    assert len(pirc.load(path).weights) < len(pirc.load(CORPUS / "models" / "convnet_33").weights)


def test_if_the_weights_cannot_be_written_the_json_stays(tmp_path, cli):
    (tmp_path / "model.json").write_text("old")
    (tmp_path / "model.pdiparams").mkdir()
    cli("opt", CORPUS / "models" / "mlp_33", "-o", tmp_path / "model.json", status=2)
    assert (tmp_path / "model.json").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_model_with_no_parameter_left_has_no_weights_file(tmp_path, cli):
    def fetch_the_input(document):
        data, fetch = record(document, "1.data"), record(document, "1.fetch")
        fetch["I"][0]["%"], fetch["O"][0]["TT"] = data["O"][0]["%"], data["O"][0]["TT"]
        top_ops(document)[5:] = [fetch]

    path = edited("mlp_33", tmp_path, fetch_the_input)
    cli("opt", path, "-p", "dce", "-o", path)
    assert not path.with_suffix(".pdiparams").exists()
    assert pirc.load(path).warnings == []


def test_json_on_stdout_says_that_the_weights_are_left_out(cli):
    folder = CORPUS / "models" / "mlp_33"
    reply = cli("opt", folder, "--emit", "json")
    assert reply.out == read(folder / "model.json")
    assert "the weights are not written" in reply.err
