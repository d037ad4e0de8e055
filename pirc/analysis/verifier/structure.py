"""Checks the ops that have no signature in the op table: containers, control flow and stacks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pirc.errors import Diagnostic, counted
from pirc.ir import (
    INLET_TYPE,
    NULL_TYPE,
    OUTLET_TYPE,
    STACK_TYPE,
    UNKNOWN_TYPE,
    DistTensorType,
    DType,
    Operation,
    Program,
    ShapedType,
    Type,
    Value,
    VectorType,
)
from pirc.ir.types import may_be_same_shape
from pirc.ops import structure as names

# Each rule yields the op at fault and what is wrong with it.
Faults = Iterator[tuple[Operation, str]]


class _Clash(NamedTuple):
    """A fault in the types alone. The graph can still be analysed."""

    op: Operation
    message: str


# Operands, results; None is any number.
_COUNTS: dict[str, tuple[int | None, int | None]] = {
    **dict.fromkeys(names.INPUTS, (0, 1)),
    **dict.fromkeys(names.OUTPUTS, (1, None)),
    "builtin.set_parameter": (1, 0),
    names.SHADOW_OUTPUT: (1, 0),
    names.COMBINE: (None, 1),
    names.SPLIT: (1, None),
    names.ITEM_AT: (1, 1),
    names.IF: (1, None),
    names.YIELD: (None, 0),
    names.STACK_CREATE: (0, 3),
    names.PUSH: (None, 0),
    names.POP: (1, None),
    names.HAS_ELEMENTS: (1, 1),
}


def check_structure(program: Program, compares_types: bool = True) -> Iterator[Diagnostic]:
    """Report malformed control flow, vectors and stacks."""

    def counting(faults: Faults) -> Faults:
        return (fault for fault in faults if compares_types or not isinstance(fault, _Clash))

    for op in program.select(lambda op: op.regions or op.name in _RULES or _count_faults(op)):
        faults = _count_faults(op)
        if not faults and (rule := _RULES.get(op.name)):
            faults += counting(rule(op))
        # A fragment's regions may have lost their ends.
        if not faults and op.regions and not program.is_fragment:
            faults += counting(_yield_faults(op))
        for culprit, message in faults:
            yield Diagnostic("error", program.locate(culprit), message)


def _count_faults(op: Operation) -> list[tuple[Operation, str]]:
    operand_count, result_count = _COUNTS.get(op.name, (None, None))
    if operand_count is not None and operand_count != len(op.operands):
        return [(op, f"{op.name} takes {counted(operand_count, 'operand')}, not {len(op.operands)}")]
    if result_count is not None and result_count != len(op.results):
        return [(op, f"{op.name} has {counted(result_count, 'result')}, not {len(op.results)}")]
    return []


def _type_of(value: Value | None) -> Type:
    return NULL_TYPE if value is None else value.type


def _are_compatible(a: Type, b: Type) -> bool:
    """Whether one value may flow into the other's place: devices may differ, and so may a size that is -1."""
    if a is b or UNKNOWN_TYPE in (a, b) or NULL_TYPE in (a, b):
        return True
    if isinstance(a, VectorType) and isinstance(b, VectorType):
        return len(a.items) == len(b.items) and all(map(_are_compatible, a.items, b.items))
    if isinstance(a, ShapedType) and isinstance(b, ShapedType):
        if isinstance(a, DistTensorType) != isinstance(b, DistTensorType):
            return a.element == b.element  # one shape is global and the other may be local
        return a.element == b.element and may_be_same_shape(a.shape, b.shape)
    # Tensor arrays and sparse tensors are printed by device, and Paddle types an empty array as a tensor.
    return not any(isinstance(t, VectorType) or t in (STACK_TYPE, INLET_TYPE, OUTLET_TYPE) for t in (a, b))


def _flow_faults(op: Operation, verb: str, given: Sequence[Type], wanted: Sequence[Type], taker: str) -> Faults:
    if len(given) != len(wanted):
        yield op, f"{op.name} {verb} {counted(len(given), 'value')}, but {taker} has {len(wanted)}"
        return
    for index, (a, b) in enumerate(zip(given, wanted, strict=True)):
        if not _are_compatible(a, b):
            yield _Clash(op, f"{op.name} {verb} {a} as value {index}, but {taker} has {b} there")


def _types(values: Sequence[Value | None]) -> list[Type]:
    return [_type_of(value) for value in values]


def _condition_faults(op: Operation) -> Faults:
    type = _type_of(op.operands[0] if op.operands else None)
    if type is not UNKNOWN_TYPE and not (isinstance(type, ShapedType) and type.dtype is DType.BOOL):
        yield op, f"the condition of {op.name} must be a boolean tensor, not {type}"


def _check_if(op: Operation) -> Faults:
    yield from _condition_faults(op)
    if not op.regions:
        yield op, f"{op.name} has no branches"


def _check_while(op: Operation) -> Faults:
    yield from _condition_faults(op)
    if len(op.regions) != 1:
        yield op, f"{op.name} must have one body"
        return
    inputs = _types(op.operands[1:])
    yield from _flow_faults(op, "takes", inputs, _types(op.blocks[0].args), "its `^` line")
    yield from _flow_faults(op, "takes", inputs, _types(op.results), "its result list")


def _yield_faults(op: Operation) -> Faults:
    is_loop = op.name == names.WHILE
    if not is_loop and op.name not in names.RUN_ONCE:
        return
    if op.name == names.IF and len(op.regions) != 2:
        yield op, f"{op.name} has no `else` branch"
    for block in op.blocks:
        end, taker = names.terminator(block), op.citation
        if end is None:
            if op.results or is_loop:
                yield block.last or op, f"a block of {taker} does not end in {names.YIELD}"
        elif is_loop:
            yield from _condition_faults(end)
            yield from _flow_faults(end, "carries", _types(end.operands[1:]), _types(op.results), taker)
        else:
            yield from _flow_faults(end, "yields", _types(end.operands), _types(op.results), taker)


def _check_yield(op: Operation) -> Faults:
    if op.next is not None:
        yield op, f"{op.name} must be the last op of its block"


def _check_combine(op: Operation) -> Faults:
    yield from _vector_faults(op, "combines", op.operands, op.result)


def _check_split(op: Operation) -> Faults:
    yield from _vector_faults(op, "gives", op.results, op.operands[0])


def _vector_faults(op: Operation, verb: str, items: Sequence[Value | None], vector: Value | None) -> Faults:
    type = _type_of(vector)
    if isinstance(type, VectorType):
        yield from _flow_faults(op, verb, _types(items), type.items, f"the vector {vector}")
    elif type is not NULL_TYPE:
        yield op, f"{op.name} needs a vector type, not {type}"


def _check_slice(op: Operation) -> Faults:
    type, index = _type_of(op.operands[0]), op.attrs.get("index")
    if not isinstance(type, VectorType):
        yield op, f"{op.name} needs a vector type, not {type}"
    elif not isinstance(index, int) or not 0 <= index < len(type.items):
        yield op, f"{op.name} needs an index below {len(type.items)}, not {index}"


def _check_stack_create(op: Operation) -> Faults:
    if _types(op.results) != [STACK_TYPE, INLET_TYPE, OUTLET_TYPE]:
        yield op, f"the results of {op.name} must be typed {STACK_TYPE}, {INLET_TYPE}, {OUTLET_TYPE}"


def _end_faults(op: Operation, wanted: Type) -> Faults:
    """Check that a stack's inlet has only one push, or its outlet only one pop. Exports do not count."""
    end = op.operands[0] if op.operands else None
    if end is None or end.type is not wanted:
        yield op, f"the first operand of {op.name} must be a {wanted}, not {_type_of(end)}"
        return
    first = next(user for user, _ in end.uses if user.name == op.name)
    if first is not op:
        yield op, f"{end.name} is already used by the {op.name} on line {first.line}; a {wanted} has only one"


def _check_push(op: Operation) -> Faults:
    yield from _end_faults(op, INLET_TYPE)


def _check_pop(op: Operation) -> Faults:
    yield from _end_faults(op, OUTLET_TYPE)
    if push := names.push_of(op):
        pushed = _types(push.operands[1:])
        yield from _flow_faults(op, "pops", _types(op.results), pushed, push.citation)


def _check_has_elements(op: Operation) -> Faults:
    if _type_of(op.operands[0]) is not STACK_TYPE:
        yield op, f"the operand of {op.name} must be a {STACK_TYPE}, not {_type_of(op.operands[0])}"


_RULES: dict[str, Callable[[Operation], Faults]] = {
    names.IF: _check_if,
    names.WHILE: _check_while,
    names.YIELD: _check_yield,
    names.COMBINE: _check_combine,
    names.SPLIT: _check_split,
    names.ITEM_AT: _check_slice,
    names.STACK_CREATE: _check_stack_create,
    names.PUSH: _check_push,
    names.POP: _check_pop,
    names.HAS_ELEMENTS: _check_has_elements,
}
