"""How large an op's results will be, from its type rule, so that the limit holds before they are made.

If the size depends on the data, or an intermediate is larger than the result, the kernel asks `Context.require_room`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Shape
from pirc.interp.storage import arrays_in
from pirc.ir import DType, Operation
from pirc.ops.rules import apply_rule
from pirc.ops.table import OpFacts
from pirc.ops.tensors import Inferred, Tensor, Vector, declared

_MOST_AXES = 9  # an integer tensor with more elements is no list of sizes or axes


def most_elements(operands: Sequence[Any]) -> int:
    """Bound the size of any broadcast, product or gather of the operands. This is far cheaper than the rule."""
    return math.prod([max(array.size, 2) for array in arrays_in(list(operands))])


def result_sizes(op: Operation, facts: OpFacts, operands: Sequence[Any]) -> Iterator[tuple[Shape, int]]:
    """The shape of each result that the rule knows in full, and the bytes of one element."""
    stated = tuple(declared(result.type) for result in op.results)
    for result in apply_rule(facts, list(map(_inferred, operands)), op.attrs, stated).results:
        if isinstance(result, Tensor) and -1 not in result.shape:
            yield result.shape, result.dtype.byte_count or 1


def _inferred(content: Any) -> Inferred:
    if isinstance(content, list):
        return Vector(map(_inferred, content))
    if not isinstance(content, np.ndarray):
        return None
    may_hold_sizes = content.dtype.kind == "i" and content.size <= _MOST_AXES
    return Tensor(content.shape, DType(content.dtype.name), content.ravel().tolist() if may_hold_sizes else None)
