import contextlib
import json
import os
import pickle
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pirc
from pirc.ops.table import table_for
from pirc.saved.reader import parse_model
from pirc.saved.writer import model_json
from tests.saved.support import MODELS, attribute, copy_of, edited, record, top_ops
from tests.support import CORPUS, ROOT, case_id, read

MLP = CORPUS / "models" / "mlp_33"


@pytest.mark.parametrize("folder", MODELS, ids=case_id)
def test_a_model_prints_as_paddle_prints_it(folder, cli):
    assert cli("opt", folder / "model.json").out == read(folder / "model.pir")


@pytest.mark.parametrize("folder", MODELS, ids=case_id)
def test_each_op_has_the_line_of_its_text(folder):
    from_json, from_text = pirc.load(folder / "model.json"), pirc.load(folder / "model.pir")
    assert [op.line for op in from_json.walk()] == [op.line for op in from_text.walk()]
    assert from_json.source.text == from_text.source.text


def test_floats_keep_all_their_digits():
    (full,) = [op for op in pirc.load(MLP).find("pd_op.full") if "value:0.1}" in op.attrs.text]
    assert full.attrs["value"] == float(np.float32(0.1))


@pytest.mark.parametrize("given_as", ["", "inference", "inference.json", "inference.pdiparams"])
def test_a_model_is_found_by_its_folder_prefix_or_either_file(given_as, tmp_path):
    for suffix in (".json", ".pdiparams"):
        (tmp_path / f"inference{suffix}").write_bytes((MLP / f"model{suffix}").read_bytes())
    (tmp_path / "config.json").write_text('{"labels": []}')
    assert len(pirc.load(tmp_path / given_as).weights) == 4


def test_a_folder_must_hold_exactly_one_model(tmp_path, cli):
    assert "holds no saved model" in cli("stats", tmp_path, status=2).err
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_bytes((MLP / "model.json").read_bytes())
    assert "name one: a.json, b.json" in cli("stats", tmp_path, status=2).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_model_that_an_editor_has_saved_reads_the_same(encoding, tmp_path, cli):
    path = copy_of("mlp_33", tmp_path)
    path.write_bytes(json.dumps(json.loads(path.read_text()), indent="\t").replace("\n", "\r\n").encode(encoding))
    assert cli("opt", path).out == read(MLP / "model.pir")


def test_a_model_comes_through_stdin_and_through_a_pipe(tmp_path, cli):
    data, pipe = (MLP / "model.json").read_bytes(), tmp_path / "pipe"
    assert cli("opt", "-", stdin=data).out == read(MLP / "model.pir")
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert cli("opt", pipe).out == read(MLP / "model.pir")


def nested(depth):
    def edit(document):
        region = document["program"]["regions"][0]
        for _ in range(depth):
            op = {"#": "0.group", "A": [], "I": [], "O": [], "regions": [region]}
            region = {"blocks": [{"args": [], "ops": [op]}]}
        document["program"]["regions"] = [region]

    return edit


def deep_array(document):
    node = attribute(record(document, "1.matmul"), "transpose_x")
    for _ in range(101):
        node.update({"#": "0.a_array", "D": [dict(node)]})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: model["base_code"].update(version=5), "format version 5, and pirc reads up to 4"),
        (lambda model: model["base_code"].update(magic="zip"), '"magic" must be "pir"'),
        (lambda model: record(model, "1.matmul")["I"][0].update({"%": 99}), "op 6 (pd_op.matmul): it uses value 99"),
        (lambda model: record(model, "1.matmul")["O"][0].update({"%": 1}), "value 1 is defined twice"),
        (lambda model: record(model, "1.matmul").update(A=3), '"A" must be a list'),
        (lambda model: record(model, "1.relu").update({"#": '1.a"\n'}), "its name is not that of an op"),
        (lambda model: record(model, "p").update(regions=3), '"regions" must be a list'),
        (nested(101), "regions are nested more than 100 deep"),
        (deep_array, "lists are nested more than 100 deep"),
    ],
)
def test_a_malformed_model_is_refused_with_the_cause(edit, message, tmp_path, cli):
    assert message in cli("stats", edited("mlp_33", tmp_path, edit), status=2).err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:3000], "the model is cut off"),
        (lambda data: data.replace(b'"version":', b'"version"'), ":1:55: error: this is not valid JSON"),
        (lambda data: b'{"base_code":' + b"[" * 200_000, "nested too deeply"),
    ],
)
def test_broken_json_is_refused(damage, message, tmp_path, cli):
    path = copy_of("mlp_33", tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert message in cli("stats", path, status=2).err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-5], "it is cut off: 'linear_1.w_0' lacks 5 bytes"),
        (lambda data: data[:10], "cut off in the header of 'linear_0.b_0'"),
        (lambda data: b"", "it has 0 tensors, but the model has 4"),
        (lambda data: data + data[:88], "88 bytes more than the model's 4 tensors take"),
        (lambda data: read_weights("convnet_33"), "but the model declares a tensor<16xf32>"),
        (lambda data: data.replace(b"\x08\x05", b"\x08\x63", 1), "its element type, 99, is not known"),
        (lambda data: pickle.dumps({"linear_0.b_0": [0.0] * 16}), "pirc never unpickles"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    ],
)
def test_bad_weights_are_refused_with_the_cause(damage, message, tmp_path, cli):
    path = copy_of("mlp_33", tmp_path).with_suffix(".pdiparams")
    path.write_bytes(damage(path.read_bytes()))
    error = cli("stats", path.parent, status=2).err
    assert message in error
    assert "model.pdiparams: error" in error


def read_weights(name):
    return (CORPUS / "models" / name / "model.pdiparams").read_bytes()


def test_a_model_without_its_weights_can_be_inspected(tmp_path, cli):
    path = copy_of("mlp_33", tmp_path)
    path.with_suffix(".pdiparams").unlink()
    assert "no weights for its 4 parameters" in cli("stats", path).err


def test_weights_of_every_type_are_read_only_arrays():
    weights = pirc.load(CORPUS / "models" / "odd_33").weights
    dtypes = "float32 float16 float64 int64 int32 int8 uint8 bool complex64".split()  # noqa: SIM905
    assert [str(weights[f"eager_tmp_{index}"].dtype) for index in range(9)] == dtypes
    assert weights["eager_tmp_0"].tolist() == [1.5, 0, 3, 100]  # 100.25 as a bfloat16
    assert weights["eager_tmp_1"].tolist() == [1.5, 0, 3, 100.25]
    assert not any(array.flags.writeable for array in weights.values())


def test_a_clone_has_weights_of_its_own():
    program = pirc.load(MLP)
    del program.clone().weights["linear_0.b_0"]
    assert "linear_0.b_0" in program.weights


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_two_gigabytes_of_weights_are_not_read(tmp_path):
    def enlarge(document):
        del top_ops(document)[1:]
        top_ops(document)[0]["O"]["TT"]["D"][1] = [1 << 29]

    path = edited("mlp_33", tmp_path, enlarge)
    with path.with_suffix(".pdiparams").open("wb") as file:
        file.write(struct.pack("<IQII", 0, 0, 0, 8) + b"\x08\x05\x10\x80\x80\x80\x80\x02")
        file.truncate(file.tell() + (2 << 30))
    script = (
        "import sys; from pirc.cli.main import run; assert run(['stats', '--json', sys.argv[1]]) == 0\n"
        "print('numpy' in sys.modules, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    has_numpy, kilobytes = subprocess.check_output([sys.executable, "-c", script, path], cwd=ROOT).split()[-2:]
    assert has_numpy == b"False"
    assert int(kilobytes) < 100_000


def containers(node):
    yield node
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, (dict, list)) and child:
            yield from containers(child)


JUNK = [None, True, -1, 2**70, 1.5, "", "\ud800\n", "p", "1.while", "0.a_type", "NULL", [], [[]], {}, {"#": "NULL"}]


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.integers())
def test_any_damage_to_the_json_gives_a_program_or_an_error(random, seed):
    random.seed(seed)
    document = json.loads((CORPUS / "models" / "if_while_33" / "model.json").read_bytes())
    node = random.choice(list(containers(document)))
    key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if random.random() < 0.3:
        del node[key]
    else:
        node[key] = random.choice(JUNK)
    with contextlib.suppress(pirc.PirError):
        program = parse_model(json.dumps(document), "model.json")
        again = parse_model(model_json(program, table_for(program))[0], "again.json")
        assert again.source.text == program.source.text
