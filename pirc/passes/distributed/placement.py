"""The stage of `partition` that all ranks share. It inserts a `dist_op.reshard` wherever an op needs another layout.

A reshard starts from the cheapest copy that is available, and later consumers reuse it. An operand whose shape is all
that the op reads gets no reshard.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pirc.analysis.aliases import Aliases
from pirc.analysis.effects import written_operands
from pirc.analysis.liveness import is_foreign
from pirc.distributed.reshards import actual_layout, operand_layouts, result_layouts
from pirc.distributed.routes import is_same_layout, route
from pirc.errors import PirError
from pirc.ir import (
    DistAttr,
    DistTensorType,
    Mesh,
    Operation,
    ShapedType,
    TensorType,
    Type,
    Value,
    VectorType,
    vector_type,
)
from pirc.ir.dist_attrs import SlotDistAttr
from pirc.ops.distributed import RESHARD, layout_of, ranks_of, stated_layouts
from pirc.ops.registry import op_names
from pirc.ops.structure import COMBINE, IF, SPLIT, WHILE, YIELD
from pirc.passes.distributed.edits import Inserter, laid_out
from pirc.passes.distributed.whole_sizes import keep_sizes_whole
from pirc.rewrite.rewriter import Rewriter

_READ_ONLY_THE_SHAPE = op_names("empty_like full_like numel")  # of their first operand; Paddle's registry is silent


class _Copy(NamedTuple):
    value: Value
    made_at: float  # a place among the program's own ops


def place_reshards(rewriter: Rewriter) -> None:
    """Insert a reshard wherever an op needs its operand in another layout."""
    placer = _Placer(rewriter)
    for op in placer.places:
        placer.visit(op)
    for op in reversed(rewriter.program.find(RESHARD)):
        if op.block is not None and not rewriter.is_needed(op.result):
            rewriter.erase(op)


class _Placer:
    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter, self.table = rewriter, rewriter.table
        self.new = Inserter(rewriter)
        self.aliases = Aliases(rewriter.program, self.table)
        self.places = {op: place for place, op in enumerate(rewriter.program.walk())}
        self.originals: dict[Value, Value] = {}
        self.copies: dict[Value, list[_Copy]] = defaultdict(list)

    def visit(self, op: Operation) -> None:
        if op.block is None:
            return
        self.new.before(op)
        if op.name == RESHARD:
            self._take_cheapest(op)
            return
        keep_sizes_whole(op, self.rewriter)
        old, wanted = list(op.operands), self._wanted_layouts(op)
        facts = self.table.facts(op)
        written = written_operands(op, facts) if facts else []
        for slot, (value, layout) in enumerate(zip(old, wanted, strict=False)):
            if value and _differs(value, layout):
                self.rewriter.set_operand(op, slot, self._operand(op, slot, layout, value in written))
        if old != op.operands:
            self.rewriter.report.applied(op, "reshard-operand", f"{op.name} wants an operand in another layout")
        made: dict[int, SlotDistAttr] = dict(enumerate(result_layouts(op)))
        self.new.after(op)
        for index, slot in facts.shares.items() if facts else ():
            if (target := old[slot]) and target is not op.operands[slot]:
                if target not in written:
                    self._require_no_later_write(op, target)
                if target in written and self._is_read_again(target, op):
                    self._write_back(op.results[index], op.operand(slot), target)
                    made[index] = None
                elif not made.get(index):
                    made[index] = wanted[slot]
        for index, result in enumerate(list(op.results)):
            if not isinstance(result.type, TensorType) and _differs(result, made.get(index)):
                self._restate(result, made[index])
        self.rewriter.erase(
            *self.rewriter.dead_among({value.op for value in old if value and value.op and not value.uses})
        )

    def _wanted_layouts(self, op: Operation) -> Sequence[SlotDistAttr]:
        """Return the layout that an op needs of each operand. Every rank in a region needs its condition."""
        wanted = operand_layouts(op)
        owner = op.parent if op.name == YIELD and op.parent and op.parent.name == WHILE else op
        held = layout_of(op.operands[0]) if owner.name in (IF, WHILE) and op.operands else None
        if held is None:
            return wanted
        ranks = ranks_of(owner.walk())
        mesh = held.mesh if ranks <= set(held.mesh.process_ids or ()) else Mesh((len(ranks),), tuple(sorted(ranks)))
        return [held._replace(mesh=mesh).replicated(len(held.dims_mapping)), *wanted[1:]]

    def _operand(self, op: Operation, slot: int, wanted: SlotDistAttr, is_written: bool) -> Value:
        value = op.operand(slot)
        is_read = self.rewriter.context.reads(op, slot) and (slot or op.name not in _READ_ONLY_THE_SHAPE)
        if is_written and not isinstance(wanted, DistAttr):
            raise PirError(self.rewriter.program.locate(op), f"{op.name} overwrites a list that needs a reshard")
        provide = (
            self.new.reshard if is_written else lambda item, layout: self._provide(item, layout, op, bool(is_read))
        )
        return self._each(value, wanted, provide)

    def _each(self, value: Value, wanted: SlotDistAttr, provide: Callable[[Value, DistAttr], Value]) -> Value:
        """Bring a value, or each item of a vector, into the wanted layout."""
        if not isinstance(value.type, VectorType):
            return provide(value, wanted) if isinstance(wanted, DistAttr) and _differs(value, wanted) else value
        is_fresh = value.op is not None and value.op.name == COMBINE and None not in value.op.operands
        items = value.op.inputs if value.op and is_fresh else self.new.op(SPLIT, [value], value.type.items).results
        layouts = [wanted] * len(items) if isinstance(wanted, DistAttr) else [*(wanted or ()), *[None] * len(items)]
        moved = [self._each(item, layout, provide) for item, layout in zip(items, layouts, strict=False)]
        return self.new.op(COMBINE, moved, [vector_type(item.type for item in moved)]).result

    def _provide(self, value: Value, wanted: DistAttr, reader: Operation, is_read: bool) -> Value:
        cost, source = self._cheapest(value, wanted, reader)
        if not _differs(source, wanted):
            return source
        type = laid_out(value.type, wanted)
        if cost and not is_read:
            self.rewriter.report.applied(reader, "shape-only", f"{reader.name} reads only the shape of {value}")
            held = source.type
            if (
                isinstance(held, DistTensorType)
                and held.layout.mesh == wanted.mesh
                and held.local_shape == type.local_shape
            ):
                return self.new.from_local(self.new.to_local(source), type)
            if -1 not in type.shape:
                return self.new.stand_in(type)
        return self._remember(value, self.new.reshard(source, wanted), self.places[reader])

    def _cheapest(self, value: Value, wanted: DistAttr, reader: Operation) -> tuple[float, Value]:
        """Choose the value or the copy of it that needs the least communication, and return its cost too."""
        original = self.originals.get(value, value)
        writes = [self.places[op] for op in self.aliases.writers(original) if op in self.places]

        def is_current(copy: _Copy) -> bool:
            if not writes:
                return reader.ancestor_in(copy.value.block) is not None
            is_untouched = not any(copy.made_at <= place < self.places[reader] for place in writes)
            return is_untouched and copy.value.block is reader.block

        def cost(source: Value) -> tuple[float, bool]:
            assert isinstance(source.type, ShapedType)
            return route(actual_layout(source.type, wanted), wanted).cost, _differs(source, wanted)

        copies = [copy.value for copy in self.copies[original] if is_current(copy)]
        # Ranks of a third mesh may have no part in the reader's region.
        meshes = (wanted.mesh, getattr(layout_of(value), "mesh", None))
        near = [each for each in (original, *copies) if each.block and (layout_of(each) or wanted).mesh in meshes]
        best = min([value, *near], key=cost)
        return cost(best)[0], best

    def _remember(self, value: Value, copy: Value, place: float) -> Value:
        self.copies[self.originals.get(value, value)].append(_Copy(copy, place))
        return copy

    def _take_cheapest(self, reshard: Operation) -> None:
        value, wanted = reshard.operand(0), layout_of(reshard.result)
        if wanted and isinstance(value.type, ShapedType) and not self.aliases.writers(value):
            self.rewriter.set_operand(reshard, 0, self._cheapest(value, wanted, reshard)[1])
            self.originals[reshard.result] = self.originals.get(value, value)
            self._remember(value, reshard.result, self.places[reshard])

    def _restate(self, result: Value, made: SlotDistAttr) -> None:
        """Give the op a result with the layout that it really produces, and reshard that to the declared one."""
        op = result.op
        assert op is not None
        self.rewriter.report.applied(op, "reshard-result", f"{result} comes out in another layout than its type has")
        if isinstance(result.type, VectorType):
            declared = tuple(getattr(item, "layout", None) for item in result.type.items)
            own = self.new.displace(result, _vector_laid_out(result.type, made))
            self.new.hand_over(self._each(own, declared, self.new.reshard), result)
        elif isinstance(made, DistAttr) and (layout := layout_of(result)):
            own = self.new.displace(result, laid_out(result.type, made))
            self.new.hand_over(self.new.reshard(own, layout), result)
            self._remember(result, own, self.places[op] + 0.5)

    def _is_read_again(self, target: Value, writer: Operation) -> bool:
        is_private = target.block is writer.block and not is_foreign(target, self.table)
        others = [value for value in self.aliases.buffer(target).values if value.op is not writer]
        is_read = any(self.places.get(user, -1) > self.places[writer] for value in others for user in value.users)
        return is_read or not is_private or any(map(self.rewriter.context.is_kept, others))

    def _write_back(self, result: Value, copy: Value, target: Value) -> None:
        """Store the result into the original operand, after the op has overwritten only a resharded copy.

        An optimiser does that when it updates its own shard of a parameter.
        """
        own, wanted = self.new.displace(result, copy.type), layout_of(copy)
        assert wanted is not None and isinstance(target.type, ShapedType)
        back = self.new.reshard(own, actual_layout(target.type, wanted))
        stored = self.new.op("pd_op.assign_out_", [back, target], [target.type]).result
        self.new.hand_over(self.new.reshard(stored, layout_of(result) or actual_layout(target.type, wanted)), result)

    def _require_no_later_write(self, op: Operation, source: Value) -> None:
        """Refuse a view of a resharded copy if it would miss a later write to the original."""
        place = self.places[op]
        later = [writer for writer in self.aliases.writers(source) if self.places.get(writer, -1) > place]
        views = [each for each in self.aliases.buffer(source).values if self.places.get(each.op, -1) >= place]  # type: ignore[arg-type]
        last_use = max((self.places.get(user, -1) for view in views for user in view.users), default=-1)
        if writer := next((each for each in later if self.places[each] <= last_use), None):
            message = f"{op.name} makes a view of {source} that needs a reshard, and {writer.citation} overwrites it"
            raise PirError(self.rewriter.program.locate(op), message, remedy=f"reshard {source} explicitly")


def _differs(value: Value, wanted: SlotDistAttr) -> bool:
    return any(
        isinstance(type, ShapedType) and not is_same_layout(actual_layout(type, layout), layout)
        for _, type, layout in stated_layouts([value], [wanted])
    )


def _vector_laid_out(type: VectorType, made: SlotDistAttr) -> Type:
    layouts = [made] * len(type.items) if isinstance(made, DistAttr) else [*(made or ()), *[None] * len(type.items)]
    pairs = zip(type.items, layouts, strict=False)
    return vector_type(laid_out(item, layout) if layout and layout.mesh.shape else item for item, layout in pairs)
