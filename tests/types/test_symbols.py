"""Sizes that are proved equal are equal in a run in which the inputs' sizes differ."""

import numpy as np
import pytest

import pirc
from pirc.analysis.interface import program_inputs
from pirc.analysis.types import Types
from pirc.interp.interpreter import evaluate
from pirc.ops import dims
from pirc.ops.structure import INPUTS, OUTPUTS
from pirc.ops.table import table_for
from tests.support import CORPUS, ROOT, full, ints, program_of

GOLDEN = ROOT / "tests/golden/fuse-add-norm"
PROGRAMS = [CORPUS / "passes/add_norm_fuse_pass/vit/before.pir", *sorted(GOLDEN.glob("[se]*.pir"))]


def contents_of(program, sizes):
    """Every value of a run. The -1 on axis i of the first input is `sizes[i]`, and those of the others are 1."""
    contents, table = {None: None}, table_for(program)
    for op in program.block:
        if op.name in INPUTS:
            shape = [sizes[axis] if size < 0 else size for axis, size in enumerate(op.result.type.shape)]
            contents[op.result] = np.ones(shape, str(op.result.type.dtype))
            sizes = [1] * len(sizes) if -1 in op.result.type.shape else sizes
        elif op.name not in OUTPUTS:
            contents.update(zip(op.results, evaluate(op, [contents[v] for v in op.operands], table), strict=True))
    return contents


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_a_symbol_stands_for_one_size(path):
    program = pirc.load(path)
    types, contents = Types(program, table_for(program)), contents_of(program, [3, 7, 5, 11])
    inputs = {port.name: contents[port.value] for port in program_inputs(program)}
    sizes = {key: inputs[name].shape[axis] for key, (name, axis) in types.input_symbols.items()}
    claims = [(v, axis, size) for v in contents for axis, size in enumerate(types.shape(v) or ())]
    claims = [claim for claim in claims if types.follows_from_inputs(claim[2]) and contents[claim[0]] is not None]
    assert any(isinstance(size, dims.Expr) and value.op.operands for value, _, size in claims)
    assert all(
        contents[value].shape[axis] == dims.evaluate(size, sizes) for value, axis, size in claims if not value.index
    )


@pytest.mark.parametrize(("low", "high"), [(2**33, 2**34), (-(2**34), -(2**33))])
def test_a_clip_to_bounds_beyond_32_bits_has_no_inferred_elements(low, high):
    operands = [ints("x", 5), full("low", low, "1xi64"), full("high", high, "1xi64")]
    program = program_of("\n".join([*operands, "(%y) = clip (%x, %low, %high)"]))
    assert not Types(program, table_for(program)).is_known(list(program.walk())[-1].result)
