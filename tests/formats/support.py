"""The models that Paddle 2.6 and 3.3 exported for these tests, and old models made by hand."""

from base64 import b64decode
from functools import cache

import pytest

import pirc
from pirc.engines.onnxruntime import OnnxFile
from pirc.errors import Location
from pirc.interp.interpreter import Interpreter
from pirc.jobs.outputs import finished
from pirc.ops.table import table_for
from pirc.translate.onnx.saving import Model
from pirc.translate.pdmodel.descs import decode, encode
from tests.support import CORPUS
from tools.kernel_cases.replay import decoded, difference, read_cases


@cache
def recorded(version):
    return {case["name"]: case for case in read_cases(CORPUS / "old_models" / f"{version}.jsonl.gz")}


def each_model(version, but=()):
    return pytest.mark.parametrize("name", [name for name in recorded(version) if name not in but])


def unpack(name, folder, version="2.6"):
    """The path of the model's own file."""
    folder.mkdir(exist_ok=True)
    for file, data in recorded(version)[name]["files"].items():
        (folder / file).write_bytes(b64decode(data))
    return folder / ("model.pdmodel" if version == "2.6" else "model.json")


def outputs_of(program, **inputs):
    return list(Interpreter(program).run(inputs).outputs.values())


def assert_as_recorded(path, name, version="2.6"):
    for run in recorded(version)[name]["runs"]:
        got = outputs_of(pirc.load(path), x=decoded(run["x"]))
        faults = [difference(each, decoded(wanted), False) for each, wanted in zip(got, run["outputs"], strict=True)]
        assert not any(faults), faults


def blocks_of(path):
    return decode(path.read_bytes(), Location(str(path)))


def old_ops(path, type=None):
    return [op for block in blocks_of(path) for op in block.ops if type in (None, op.type)]


def edit(path, change):
    """Have a function change the blocks of an old model."""
    change(blocks := blocks_of(path))
    path.write_bytes(encode(blocks, Location(str(path))))


def exported(program, folder, opset=None):
    """The program as an ONNX file, ready to run."""
    context = finished(program, table_for(program), "onnx")
    Model(context, opset).save(path := str(folder / "model.onnx"))
    return OnnxFile(path)


def assert_exported_alike(program, file, **inputs):
    """ONNX Runtime gives what the interpreter does."""
    wanted, got = outputs_of(program, **inputs), file.run(inputs)
    assert [difference(*pair, False) for pair in zip(got, wanted, strict=True)] == [None] * len(wanted)


def kinds(file):
    return [node.op_type for node in file.proto.graph.node]
