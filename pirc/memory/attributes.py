"""Stores a plan in `memory_offsets` and `memory_sizes`, attributes with an item for each buffer of an op."""

from __future__ import annotations

from pirc.errors import PirError
from pirc.ir import Attribute, Attributes, Operation, Program
from pirc.memory.buffers import Buffer, Demand
from pirc.memory.checker import check_lifetimes, check_placement
from pirc.memory.plan import Plan, arena_bytes

OFFSETS, SIZES = "memory_offsets", "memory_sizes"
REPLAN = "run memory-optimize again, as the last pass"


def buffers_by_op(demand: Demand) -> dict[Operation, list[int]]:
    """The indices of the buffers that each op fills, in the order of its results."""
    filled: dict[Operation, list[tuple[int, int, int]]] = {}
    for index, buffer in enumerate(demand.buffers):
        for value, item in buffer.tensors:
            assert value.op is not None
            filled.setdefault(value.op, []).append((value.index, item or 0, index))
    return {op: [index for *_, index in sorted(entries)] for op, entries in filled.items()}


def planned_attributes(plan: Plan) -> dict[Operation, Attributes]:
    """Return the new attributes of each op that changes when this plan replaces any earlier one."""
    filled, buffers = buffers_by_op(plan.demand), plan.demand.buffers
    tag = "(Int64)" if plan.demand.context.program.style.tagged else ""
    changed = {}
    for op in plan.demand.timeline.ops:
        if op in filled:
            columns = {OFFSETS: [plan.offsets[i] for i in filled[op]], SIZES: [buffers[i].size for i in filled[op]]}
            attrs = op.attrs.updated({key: _int64_array(numbers, tag) for key, numbers in columns.items()})
        else:
            attrs = op.attrs.without(OFFSETS, SIZES)
        if attrs.text != op.attrs.text:
            changed[op] = attrs
    return changed


def _int64_array(numbers: list[int], tag: str) -> Attribute:
    return Attribute(tuple(numbers), f"[{','.join([f'{tag}{number}' for number in numbers])}]")


def has_plan(program: Program) -> bool:
    """Whether `memory-optimize` has written a plan onto the ops."""
    return any(OFFSETS in op.attrs for op in program.walk())


def read_plan(demand: Demand) -> Plan:
    """Read the plan that is on the ops, and check it against the program. The buffers take the plan's sizes."""
    program, buffers = demand.context.program, demand.buffers
    places: dict[int, tuple[int, int]] = {}
    for op, indices in buffers_by_op(demand).items():
        for index, place in zip(indices, _places(op, [buffers[index] for index in indices], program), strict=True):
            if places.setdefault(index, place) != place:
                raise _stale(program, op, f"the branches that fill {buffers[index].name} put it in different places")
    offsets = [places[index][0] for index in range(len(buffers))]
    demand.resize([places[index][1] for index in range(len(buffers))])
    plan = Plan(demand, offsets, arena_bytes(buffers, offsets))
    for fault in check_placement(buffers, offsets, plan.arena_bytes) + check_lifetimes(demand):
        raise _stale(program, fault.op, fault.message)
    return plan


def _places(op: Operation, buffers: list[Buffer], program: Program) -> list[tuple[int, int]]:
    if OFFSETS not in op.attrs:
        raise _stale(program, op, f"{buffers[0].name} has no place in it")
    for key in (OFFSETS, SIZES):
        numbers = op.attrs.get(key)
        if type(numbers) is not tuple or len(numbers) != len(buffers) or not all(map(_is_count, numbers)):
            raise _stale(program, op, f"{key} must list a number of bytes for each of: {', '.join(map(repr, buffers))}")
    return list(zip(op.attrs[OFFSETS], op.attrs[SIZES], strict=True))


def _is_count(number: object) -> bool:
    return type(number) is int and number >= 0


def _stale(program: Program, op: Operation, why: str) -> PirError:
    return PirError(program.locate(op), f"the memory plan on the ops does not fit the program: {why}", remedy=REPLAN)
