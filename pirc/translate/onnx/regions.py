"""Maps `if` and `while`. An outer value that their ops overwrite becomes one more result, and a loop carries it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pirc.ir import Block, Operation, Value
from pirc.ops.dims import UNKNOWN
from pirc.ops.structure import FULL, terminator
from pirc.ops.tensors import Tensor
from pirc.translate.onnx.ops.arrays import empty_sequence
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Wire

if TYPE_CHECKING:
    from pirc.translate.onnx.writer import Writer


def write_if(writer: Writer, op: Operation) -> None:
    """Map an `if` to an If node. If its condition is constant, only the branch that is taken is written."""
    condition = _condition(writer, op.operand(0))
    if condition.array is not None:
        write_inline(writer, op, op.blocks[not condition.array.item()])
        return
    results, changed = list(filter(writer.is_needed, op.results)), writer.writes.within(op)
    before = {value: writer.wire(value) for value in changed}

    def side(block: Block) -> list[Wire]:
        writer.held.update(before)
        writer.write_block(block)
        made = [_conformed(writer, _yielded(block)[result.index], writer.blank(result)) for result in results]
        return made + list(map(writer.wire, changed))

    made = writer.graph.branch(condition, *(partial(side, block) for block in op.blocks))
    writer.held.update(zip(changed, made[len(results) :], strict=True))
    for result, wire in zip(results, made, strict=False):
        writer.hold(result, wire)


def write_inline(writer: Writer, op: Operation, block: Block) -> None:
    """Write the ops of a block that always runs once straight into the open body."""
    writer.write_block(block)
    for result, value in zip(op.results, _yielded(block), strict=False):
        if writer.is_needed(result):
            writer.held[result] = writer.read(value)


def write_loop(writer: Writer, op: Operation) -> None:
    """Map a `while` to a Loop node, which carries only the values that are read again."""
    (block,), changed = op.blocks, writer.writes.within(op)
    places = [each.index for each in op.results if block.args[each.index].uses or writer.is_needed(each)]
    condition, *yields = _yielded(block)
    # A variable that the body assigns first starts as a placeholder, whose own type says nothing.
    blanks = [writer.blank(block.args[at] if block.args[at].uses else op.results[at]) for at in places]
    blanks += map(writer.blank, changed)
    firsts = [*(op.operand(at + 1) for at in places), *changed]
    starts = [_conformed(writer, value, blank) for value, blank in zip(firsts, blanks, strict=True)]
    for start, blank in zip(starts, blanks, strict=True):
        if blank.known_dims is not None and _contradict(start, blank):
            blank.known_dims = (UNKNOWN,) * blank.rank

    def step(_: Wire, arguments: list[Wire]) -> tuple[Wire, list[Wire]]:
        for value, wire in zip([*(block.args[at] for at in places), *changed], arguments, strict=True):
            writer.held[value] = wire
            if value.uses:
                writer.graph.note_sizes(wire)
        writer.write_block(block)
        lasts = [*(yields[at] for at in places), *changed]
        made = [_conformed(writer, value, blank) for value, blank in zip(lasts, arguments, strict=True)]
        if any(map(_contradict, made, arguments)):
            raise Unmappable("a value that it carries changes its shape, and is declared not to")
        return _condition(writer, condition), made

    made = writer.graph.loop(None, _condition(writer, op.operand(0)), starts, step, blanks)
    for value, wire in zip([*(op.results[at] for at in places), *changed], made, strict=True):
        # The sizes of one iteration are not those at the end.
        wire.known_dims = wire.known_dims and tuple(size if isinstance(size, int) else UNKNOWN for size in wire.dims)
        writer.hold(value, wire)


def _yielded(block: Block) -> list[Value]:
    end = terminator(block)
    return end.inputs if end else []


def _condition(writer: Writer, value: Value) -> Wire:
    """Return a condition as one tensor. A `vec` of conditions holds if all of them do."""
    held = writer.read(value)
    condition, *others = held if isinstance(held, list) else [held]
    for other in others:
        condition = condition.scalar() & other.scalar()
    assert isinstance(condition, Wire)
    return condition


def _contradict(first: Wire, second: Wire) -> bool:
    pairs = zip(first.known_dims or (), second.known_dims or (), strict=False)
    return any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs)


def _conformed(writer: Writer, value: Value, blank: Wire) -> Wire:
    """Convert a value to the dtype and rank of `blank`.

    ONNX wants the same type on every path, but Paddle passes any number for a variable that is not yet assigned.
    """
    wire, graph = writer.wire(value), writer.graph
    is_placeholder = value.op is not None and value.op.name == FULL and isinstance(writer.types.of(value), Tensor)
    if blank.is_sequence and is_placeholder:
        return empty_sequence(graph, blank.dtype)
    if wire.is_sequence != blank.is_sequence or (wire.dtype is not blank.dtype and not is_placeholder):
        raise Unmappable(f"{value} has another type than the value that it stands in for")
    if wire.is_sequence or wire.rank == blank.rank:
        return wire.cast(blank.dtype)
    if not wire.is_single or not (is_placeholder or blank.is_single):
        raise Unmappable(f"{value} has another rank than the value that it stands in for")
    return wire.cast(blank.dtype).reshape(*[1] * blank.rank)
