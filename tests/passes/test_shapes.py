"""Sizes that are proved equal are equal in a run in which the inputs' sizes differ."""

import numpy as np
import pytest

import pirc
from pirc.analysis.shapes import SymbolicShapes
from pirc.interp.interpreter import evaluate
from pirc.ops.structure import INPUTS, OUTPUTS
from pirc.ops.table import table_for
from tests.support import CORPUS, ROOT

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
    shapes, contents = SymbolicShapes(program), contents_of(program, [3, 7, 5, 11])
    claims = [(v, axis, size) for v in contents for axis, size in enumerate(shapes.shape(v) or ())]
    assert any(isinstance(size, tuple) and size[0] is not value for value, _, size in claims)
    for value, axis, size in claims:
        assert contents[value].shape[axis] == (size if isinstance(size, int) else contents[size[0]].shape[size[1]])
