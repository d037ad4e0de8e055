"""Each type rule against what Paddle computed, and against the kernels, with the inputs' sizes known and masked."""

from functools import cache

import numpy as np
import pytest

import pirc
from pirc.analysis.interface import program_inputs, program_outputs
from pirc.analysis.types import Types
from pirc.analysis.verifier import verify_fully
from pirc.ir import TensorType
from pirc.ops import dims
from pirc.ops.registry import all_definitions
from pirc.ops.structure import INPUTS
from pirc.ops.table import VERSIONS, registered, table_for
from tests.interp.test_kernels import RECORDED
from tests.support import case_id, cases
from tools.kernel_cases.replay import decoded

# How many elements these give hangs on the data, or on the version of Paddle.
OPEN_ENDED = (
    "nonzero", "masked_select", "nms", "proposals", "unique", "bincount", "while", "array_", "strided_slice", "arange",
    "_with_tensor_index", "sequence_mask",
)  # fmt: skip


def erased(text, masks_inputs=False):
    """The program with every computed size at -1, so that no rule can lean on what Paddle declared."""
    program, original = pirc.parse(text), {}
    for op in program.walk():
        for result in op.results if masks_inputs or op.name not in INPUTS else ():
            original[result] = result.type
            if isinstance(result.type, TensorType):
                result.type = result.type.like([-1] * result.type.rank)
    return program, original


def outputs_of(program, case, masks_inputs):
    shapes = {
        port.value: tuple(case["inputs"][port.name]["shape"])
        for port in program_inputs(program)
        if port.name in case["inputs"]
    }
    types = Types(program, table_for(program), None if masks_inputs else shapes)
    sizes = {
        key: case["inputs"][name]["shape"][axis]
        for key, (name, axis) in types.input_symbols.items()
        if name in case["inputs"]
    }
    assert not [fault for fault in types.faults.values() if fault.reach == "always"]
    assert all(condition.holds(sizes) for condition in types.conditions if condition.symbols <= sizes.keys())
    for output, expected in zip(program_outputs(program, types.table), case["outputs"], strict=True):
        yield types.tensor(output.value), decoded(expected), sizes


@pytest.mark.parametrize("name", RECORDED)
def test_rule_gives_the_shape_that_paddle_computed(name):
    case = RECORDED[name]
    program, _ = erased(case["program"])
    is_open = any(word in op.name for op in program.walk() for word in OPEN_ENDED)
    # A size that is fed as a tensor is not known either.
    is_open |= any(entry["dtype"].startswith("int") and len(entry["shape"]) < 2 for entry in case["inputs"].values())
    for tensor, expected, _ in outputs_of(program, case, masks_inputs=False):
        assert tensor.dtype == expected.dtype.name or tensor.dtype.short == "bf16"
        assert tensor.rank == expected.ndim
        assert all(
            size == real or (is_open and size < 0) for size, real in zip(tensor.shape, expected.shape, strict=True)
        )
        for value, real in zip(tensor.values or (), expected.flat, strict=False):
            assert value is dims.UNKNOWN or value == real


@pytest.mark.parametrize("name", RECORDED)
def test_rule_says_nothing_false_of_masked_sizes(name):
    case = RECORDED[name]
    if any(0 in entry["shape"] for entry in case["inputs"].values()):
        pytest.skip("a symbol is 1 or more")
    for tensor, expected, sizes in outputs_of(erased(case["program"], masks_inputs=True)[0], case, masks_inputs=True):
        for size, real in zip(tensor.dims, expected.shape, strict=True):
            assert not dims.symbols_of(size) <= sizes.keys() or dims.evaluate(size, sizes) == real


@pytest.mark.parametrize("name", RECORDED)
def test_what_paddle_printed_verifies(name):
    program = pirc.parse(RECORDED[name]["program"])
    assert not [str(found) for found in verify_fully(program, table_for(program)) if found.severity == "error"]


@pytest.mark.parametrize("folder", cases("run/*"), ids=case_id)
def test_inference_restores_the_types_of_a_model(folder):
    program, original = erased((folder / "program.pir").read_text())
    pirc.run_passes(program, "infer-types")
    pairs = [
        pair
        for value, type in original.items()
        if isinstance(type, TensorType) and value.block is program.block and not value.op.regions
        for pair in zip(type.shape, value.type.shape, strict=True)
        if pair[0] >= 0
    ]
    assert all(got in (stated, -1) for stated, got in pairs)
    assert program.find("pd_op.while") or np.mean([got == stated for stated, got in pairs]) >= 0.99


@cache
def is_registered(name):
    return any(registered(name + suffix, version) for version in VERSIONS for suffix in ("", "_"))


def test_every_definition_is_of_an_op_that_paddle_has():
    assert not [name for name in all_definitions() if name.startswith("pd_op.") and not is_registered(name)]
