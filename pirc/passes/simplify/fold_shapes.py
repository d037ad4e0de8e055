"""Replace sizes that type inference knows with constants, and compute each other size only once.

shape(x)[1], where x is -1x8          →   8
shape(relu(x))[0], after shape(x)[0]  →   that value
reshape(x, [shape(x)[0], 2, 4])       →   reshape(x, [0, 2, 4])
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, MutableMapping

from pirc.analysis.constants import constant_values
from pirc.analysis.effects import effect_of
from pirc.analysis.interface import is_model
from pirc.ir import Block, DType, Operation, Place, Program, TensorType, Value
from pirc.ops.dims import UNKNOWN
from pirc.ops.kernel import is_kernel
from pirc.ops.structure import COMBINE, FULL, FULL_INT_ARRAY, INPUTS, OUTPUTS, WHILE, is_persistable
from pirc.ops.tensors import Element
from pirc.ops.versions import creation_obstacle
from pirc.passes.registry import register_pass
from pirc.passes.simplify.regrouping import RESHAPE, constant_shape
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

_DTYPES = (DType.INT32, DType.INT64, DType.BOOL)
_EXACT_IN_A_DOUBLE = 2**53
_NOT_COMPUTED = frozenset([FULL, FULL_INT_ARRAY, *INPUTS, *OUTPUTS])


@register_pass("fold-shapes")
def fold_shapes(program: Program, rewriter: Rewriter) -> None:
    """Replace sizes that are known with constants, read each other size once, and make computed reshapes constant."""
    if program.find("pd_op.shape", "pd_op.shape64", "pd_op.numel", COMBINE):
        folder = _Folder(rewriter)
        if folder.sizes:
            folder.clean(program.block, {})
        apply_rules(rewriter, [_constant_reshape])


@rule("constant-reshape", RESHAPE)
def _constant_reshape(match: Match, op: Operation) -> Value | None:
    given = op.operand(1)
    if len(op.results) > 1 or (given.op and given.op.name == FULL_INT_ARRAY):
        return None
    shape = constant_shape(match, match.dims(op.operand(0)), match.dims(op.result))
    if shape is None:
        raise Refusal("more than one size of the new shape is known only at run time, or one may be 0")
    if (
        op.operand(0) in match.rewriter.context.analysis(constant_values)
        and match.rewriter.ordering.writes(op.result).ops
    ):
        raise Refusal(f"the predictor would fold {op.result} into a weight, and it is overwritten")
    return match.remake(op, op.operand(0), match.make_constant(shape)).result


class _Folder:
    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        computing = rewriter.program.select(
            lambda op: len(op.results) == 1 and op.operands and op.name not in _NOT_COMPUTED
        )
        self.sizes = {op: known for op in computing if (known := self._elements(op))}
        self.numbers = {op.result for op, known in self.sizes.items() if _fits_a_constant(op.result, known)}
        self.pinned = self._pinned() if self.numbers and is_model(rewriter.program) else {}

    def _elements(self, op: Operation) -> tuple[Element, ...] | None:
        if getattr(op.result.type, "dtype", None) not in _DTYPES:
            return None
        known = self.rewriter.types.elements(op.result)
        if not known or UNKNOWN in known or not isinstance(op.result.type, TensorType):
            return None
        is_pure = not (op.regions or is_kernel(op) or effect_of(op, self.rewriter.table) or is_persistable(op.result))
        return known if is_pure and not self.rewriter.ordering.writes(op.result).ops else None

    def _pinned(self) -> dict[Value, Operation]:
        """Find the sizes that must not become constants, each with the op that is the reason.

        The predictor would fold what follows from them into a weight, and that op would overwrite the weight.
        """
        rewriter = self.rewriter
        latent = constant_values(rewriter.context, self.numbers) - rewriter.context.analysis(constant_values)
        pinned: dict[Value, Operation] = {}
        for value in latent:
            writers = [op for op in rewriter.ordering.writes(value).ops if op.name != WHILE]
            pending = [value] if writers else []
            while pending:
                source = pending.pop()
                if source in latent and source not in pinned and source.op is not None:
                    pinned[source] = writers[0]
                    pending += source.op.inputs
        return pinned

    def clean(self, block: Block, available: MutableMapping[Hashable, Value]) -> None:
        for op in block:
            for body in op.blocks if op.regions else ():
                self.clean(body, ChainMap({}, *getattr(available, "maps", [available])))
            if op not in self.sizes or not self.rewriter.is_needed(op.result):
                continue
            if op.result in self.numbers:
                self._make_constant(op)
                continue
            first = available.setdefault(self.rewriter.types.of(op.result), op.result)
            if first is not op.result:
                self._reuse(op, first)

    def _make_constant(self, op: Operation) -> None:
        rewriter, result, known = self.rewriter, op.result, self.sizes[op]
        if writer := self.pinned.get(result):
            reason = f"the predictor would fold what follows from it into a weight, which {writer.citation} overwrites"
            rewriter.report.missed(op, "known-size", f"{result} is {list(known)}, but {reason}")
            return
        type = rewriter.types.exact_type(result)
        assert isinstance(type, TensorType)
        attrs: dict[str, object] = {"dtype": type.dtype, "place": Place("cpu")}
        is_list = type.rank == 1 and type.dtype is not DType.BOOL
        attrs |= {"value": known} if is_list else {"value": known[0], "shape": type.shape}
        constant = rewriter.build.op(FULL_INT_ARRAY if is_list else FULL, [], [result.type], attrs)
        if creation_obstacle(rewriter.program, constant.name) is None:
            rewriter.report.applied(op, "known-size", f"{result} is {list(known)}")
            constant.adopt_result(0, result)
            rewriter.insert_before(op, constant)
            rewriter.erase(op, with_operands=False)

    def _reuse(self, op: Operation, first: Value) -> None:
        rewriter, result = self.rewriter, op.result
        reason = rewriter.merge_obstacle(result, first) or rewriter.export_obstacle(result, first)
        if reason or first.type is not result.type:
            rewriter.report.missed(
                op, "repeated-size", f"{result} equals {first}, but {reason or 'their types differ'}"
            )
            return
        rewriter.report.applied(op, "repeated-size", f"{result} equals {first}")
        rewriter.replace_uses(result, first)
        rewriter.erase(op, with_operands=False)


def _fits_a_constant(value: Value, known: tuple[Element, ...]) -> bool:
    """Whether a `full` or a `full_int_array` can hold these elements."""
    if not all(isinstance(size, int) and abs(size) < _EXACT_IN_A_DOUBLE for size in known):
        return False
    type = value.type
    return len(set(known)) == 1 or (isinstance(type, TensorType) and type.rank == 1 and type.dtype is not DType.BOOL)
