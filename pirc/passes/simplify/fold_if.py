"""Replace an `if` whose condition is known with the branch that it takes. Paddle's predictor throws on such an `if`.

(%1) = if (true) { (%2) = relu(%0); yield(%2) } else { … }    →    (%2) = relu(%0)
"""

from __future__ import annotations

from pirc.analysis.constants import constant_values
from pirc.ir import Operation, Program, TensorType, Value
from pirc.ops.kernel import is_kernel
from pirc.ops.structure import COMBINE, FETCH, IF, terminator
from pirc.passes.registry import register_pass
from pirc.passes.simplify.fold_constants import contents_of
from pirc.rewrite.rewriter import Rewriter


@register_pass("fold-if")
def fold_if(program: Program, rewriter: Rewriter) -> None:
    """Inline the branch that an `if` on a constant takes."""
    # Moving ops drops the analyses, so every question is asked before the first edit.
    choices = {op: choice for op in program.find(IF) if (choice := _choice(op, rewriter)) is not None}
    plans = {op: _plan(op, choice, rewriter) for op, choice in choices.items()}
    for op, copied in plans.items():
        if isinstance(copied, str):
            rewriter.report.missed(op, "fold-if", copied)
        elif op.block is not None:
            rewriter.report.applied(op, "fold-if", f"{op.operands[0]} is always {str(choices[op]).lower()}")
            _inline(op, choices[op], copied, rewriter)


def inline_if_known(op: Operation, rewriter: Rewriter) -> bool:
    """Inline the branch of one `if` whose condition is known. Return whether it did."""
    choice = _choice(op, rewriter)
    if choice is None or isinstance(copied := _plan(op, choice, rewriter), str):
        return False
    _inline(op, choice, copied, rewriter)
    return True


def _choice(op: Operation, rewriter: Rewriter) -> bool | None:
    condition = op.operands[0]
    if condition is None or is_kernel(op) or rewriter.ordering.writes(condition).ops:
        return None
    if condition in rewriter.context.analysis(constant_values):
        array = contents_of(condition, rewriter)
        return bool(array.flat[0]) if array is not None and array.size == 1 else None
    values = rewriter.types.elements(condition)
    return bool(values[0]) if values and len(values) == 1 and isinstance(values[0], int) else None


def _branch(op: Operation, choice: bool) -> tuple[list[Operation], list[Value | None]]:
    """Return the ops of the chosen branch, and the values that it yields.

    An `if` without results may lack an `else`.
    """
    for block in op.blocks[not choice :][:1]:
        end = terminator(block)
        return [inner for inner in block if inner is not end], list(end.operands) if end else []
    return [], []


def _plan(op: Operation, choice: bool, rewriter: Rewriter) -> set[Value] | str:
    """Return the results that need a copy of the yielded value, or the reason why the branch cannot be inlined."""
    copied, yielded = set(), _branch(op, choice)[1]
    if len(yielded) != len(op.results):
        return "the branch is cut off before its end"
    for result, value in zip(op.results, yielded, strict=True):
        if not rewriter.is_needed(result):
            continue
        if value is None or not _can_stand_for(value, result):
            return f"the branch yields {value and value.type} for {result}, which is {result.type}"
        is_own = value.op is not None and value.op.parent is op and yielded.count(value) == 1
        is_plain = all(user.name.startswith("pd_op.") and user.results and not user.regions for user in result.users)
        is_fetched = any(user.name == FETCH for user in result.users)
        if rewriter.context.is_kept(result) or not (is_own or (is_plain and not is_fetched)):
            if not is_own and (writer := rewriter.ordering.writes(result).first_following(op)):
                return f"{result} needs a buffer of its own, but {writer.citation} writes the one that it shares"
            copied.add(result)
    return copied


def _can_stand_for(value: Value, result: Value) -> bool:
    a, b = value.type, result.type
    if not (isinstance(a, TensorType) and isinstance(b, TensorType)):
        return a is b
    return (a.dtype, a.rank) == (b.dtype, b.rank) and all(
        x == y or -1 in (x, y) for x, y in zip(a.shape, b.shape, strict=True)
    )


def _inline(op: Operation, choice: bool, copied: set[Value], rewriter: Rewriter) -> None:
    ops, yielded = _branch(op, choice)
    rewriter.move_before(op, ops)
    for result, value in zip(list(op.results), yielded, strict=True):
        # A vector is typed after its items, so those must keep their types.
        if result in copied or (value and value.type is not result.type and _is_in_vector(result)):
            copy = rewriter.build.op("pd_op.assign", [value], [result.type])
            copy.adopt_result(0, result)
            rewriter.insert_before(op, copy)
        elif value is not None:
            rewriter.replace_uses(result, value)
    rewriter.erase(op)


def _is_in_vector(value: Value) -> bool:
    return any(user.name == COMBINE for user in value.users)
