"""The stage of `partition` that differs by rank: reshards become collectives, and other ranks' ops go.

Most ranks get the same ops, and differ only in a slice's bounds or a peer. So each question about the rank is recorded,
and one lowering serves every rank that would give the same answers.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

from pirc.distributed.communication import Ring
from pirc.distributed.reshards import actual_layout
from pirc.distributed.routes import Hop, Route, route
from pirc.errors import PirError
from pirc.ir import Block, DistTensorType, DType, Mesh, Operation, ShapedType, TensorType, Value
from pirc.ops.collectives import REDUCTIONS
from pirc.ops.distributed import RESHARD, dist_tensors, layout_of, op_layouts, ranks_of
from pirc.ops.structure import ITEM_AT
from pirc.passes.distributed.edits import AttributeEditor, Inserter
from pirc.rewrite.rewriter import Rewriter

_Answer = TypeVar("_Answer")
_Moves = tuple[tuple[int, int], ...]
_ALL_RANKS = 0  # the ring on which pieces move between meshes
_NEUTRAL = {"SUM": 0, "PROD": 1}  # for the other reductions, copies of a tensor give that tensor


class OneRank:
    """Lowers the rewriter's program, whose reshards are all explicit, to the ops of `rank`."""

    def __init__(self, rewriter: Rewriter, world: Ring, rank: int) -> None:
        self.rewriter, self.world, self.rank = rewriter, world, rank
        self.new, self.editor = Inserter(rewriter), AttributeEditor(rewriter)
        steps = (step for op in rewriter.program.find(RESHARD) for step in _steps_of(_route_of(op)))
        lines = dict.fromkeys((step.mesh, step.axis) for step in steps if step.collective)
        self._ring_ids = {line: ring_id for ring_id, line in enumerate(lines, _ALL_RANKS + 1)}
        self._used_lines: set[tuple[Mesh, int] | None] = set()
        self._answers: dict[tuple[Callable[..., object], tuple[Hashable, ...]], object] = {}
        self._rank_attributes: list[tuple[Operation, str, Callable[[int], object]]] = []
        self._foreign: dict[Operation, None] = {}
        self._keep_own(rewriter.program.block)
        outputs = rewriter.context.unnamed_outputs
        for value in [value for value in outputs if value.op in self._foreign]:
            del outputs[value]
        rewriter.erase(*self._foreign)

    def serves(self, rank: int) -> bool:
        """Whether this lowering also fits another rank, which is so if that rank gives the same answers."""
        return all(question(*subjects, rank) == answer for (question, subjects), answer in self._answers.items())

    def become(self, rank: int) -> None:
        """Turn the program into that of another rank. `serves` must be true of that rank."""
        self.rank = rank
        for op, key, value_for in self._rank_attributes:
            self.editor.update(op, {key: value_for(rank)})

    def rings(self) -> dict[int, Ring]:
        """Return the ranks of each ring that this rank communicates on, by ring id."""
        rings = {self._ring_ids[line]: line[0].line(self.rank, line[1]) for line in self._used_lines if line}
        return dict(sorted((rings | ({_ALL_RANKS: self.world} if None in self._used_lines else {})).items()))

    def _ask(self, question: Callable[..., _Answer], *subjects: Hashable) -> _Answer:
        if (question, subjects) not in self._answers:
            self._answers[question, subjects] = question(*subjects, self.rank)
        return self._answers[question, subjects]  # type: ignore[return-value]

    def _note_rank_attribute(self, op: Operation, key: str, value_for: Callable[[int], object]) -> Operation:
        self._rank_attributes.append((op, key, value_for))
        return op

    def _keep_own(self, block: Block) -> None:
        for op in block.ops:
            self.new.before(op)
            if op.name == RESHARD:
                self._lower(op)
            if op.name == RESHARD or not self._is_own(op):
                self._foreign[op] = None
                continue
            for slot, value in enumerate(op.operands):
                if value and value.op in self._foreign:
                    self.rewriter.set_operand(op, slot, self._stand_in(op, slot))
            for inner in op.blocks:
                self._keep_own(inner)

    def _is_own(self, op: Operation) -> bool:
        layouts = op_layouts(op)
        if op.regions:
            return not (ranks := ranks_of(op.walk())) or self._ask(_is_among, frozenset(ranks))
        if op.name.startswith("cf."):
            return True
        if layouts and layouts.mesh.shape:
            return self._ask(_is_among, layouts.mesh.process_ids or ())
        meshes = {tensor.layout.mesh for tensor in dist_tensors(value.type for value in (*op.inputs, *op.results))}
        is_fed = not any(value.op in self._foreign for value in op.inputs)
        return is_fed and all(self._ask(_is_among, mesh.process_ids or ()) for mesh in meshes)

    def _stand_in(self, op: Operation, slot: int) -> Value:
        """Make a placeholder for another stage's value, which control flow carries but this rank never reads."""
        value = op.operand(slot)
        is_carried = op.name.startswith("cf.") or (op.regions and slot)
        if not (is_carried and isinstance(value.type, DistTensorType) and -1 not in value.type.shape):
            message = f"{op.name} runs on rank {self.rank}, which does not have {value}"
            raise PirError(self.rewriter.program.locate(op, value.name), message, remedy="reshard it to the op's mesh")
        return self.new.stand_in(value.type)

    def _lower(self, reshard: Operation) -> None:
        source, target, way = reshard.operand(0), reshard.result.type, _route_of(reshard)
        assert isinstance(source.type, ShapedType) and isinstance(target, DistTensorType)
        mesh = actual_layout(source.type, target.layout).mesh
        piece = None
        if self._ask(_is_among, mesh.process_ids or ()):
            piece = self.new.to_local(self._stand_in(reshard, 0) if source.op in self._foreign else source)
            for step in way.leaving:
                piece = self._step(piece, step)
        if way.moves:
            piece = self._move(piece, way, target)
            for step in way.arriving if piece else ():
                piece = piece and self._step(piece, step)
        if piece is not None:
            self.new.from_local(piece, target).op.adopt_result(0, reshard.result)  # type: ignore[union-attr]
        self.rewriter.report.applied(reshard, "lower-reshard", ", ".join(way.collectives) or "nothing is sent")

    def _move(self, piece: Value | None, way: Route, target: DistTensorType) -> Value | None:
        """Send and receive pieces between meshes. All ranks follow one order of transfers, so none can deadlock."""
        axes = list(target.layout.axes)
        for step in reversed(way.arriving):
            axes[step.axis] = step.before
        type = self.new.build.tensor(target.layout.with_axes(axes).local_shape(target.shape), target.dtype)
        arrived = None
        for turn, (sends, receives) in enumerate(self._ask(_roles, way.moves)):
            if sends and receives:
                arrived = piece
                continue
            self._used_lines.add(None)
            peer = partial(self._peer, way.moves, turn)
            attrs = {
                "dynamic_shape": -1 in type.shape,
                "peer": peer(self.rank),
                "ring_id": _ALL_RANKS,
                "use_calc_stream": True,
            }
            if sends:
                self._note_rank_attribute(self.new.op("pd_op.send_v2", [piece], [], attrs), "peer", peer)
            else:
                attrs |= {"dtype": type.dtype, "out_shape": type.shape}  # type: ignore[dict-item]
                arrived = self._note_rank_attribute(
                    self.new.op("pd_op.recv_v2", [], [type], attrs), "peer", peer
                ).result
        return arrived

    def _peer(self, moves: _Moves, turn: int, rank: int) -> int:
        sender, receiver = [move for move in moves if rank in move][turn]
        return self.world.index(receiver if sender == rank else sender)

    def _step(self, x: Value, step: Hop) -> Value:
        count, (_, _, before, after) = step.mesh.shape[step.axis], step
        if step.collective is None:
            return self._own_part(x, step) if after.dim is not None else self._as_partial(x, step)
        self._used_lines.add((step.mesh, step.axis))
        attrs = {"ring_id": self._ring_ids[step.mesh, step.axis]}
        if step.collective == "all_reduce":
            attrs["reduce_type"] = REDUCTIONS.index("SUM" if before.reduction == "AVG" else before.reduction)
        elif step.collective != "all_to_all":
            attrs["nranks"] = count
        # Collectives cut and join along the first axis only.
        x = self._restacked(x, count, after.dim, 0) if after.dim else x
        x = self.new.op(f"pd_op.{step.collective}", [x], None, attrs).result
        x = self._restacked(x, count, 0, before.dim) if before.dim else x
        if before.reduction == "AVG":
            x = self.new.op("pd_op.scale", [x, self.new.number(1 / count)], None, {"bias": 0.0}).result
        return x

    def _parts(self, x: Value, count: int, dim: int) -> Value:
        return self.new.op("pd_op.split_with_num", [x, self.new.number(dim, DType.INT32)], None, {"num": count}).result

    def _restacked(self, x: Value, count: int, cut: int, joined: int) -> Value:
        return self.new.op("pd_op.concat", [self._parts(x, count, cut), self.new.number(joined, DType.INT32)]).result

    def _own_part(self, x: Value, step: Hop) -> Value:
        assert isinstance(x.type, TensorType) and step.after.dim is not None
        dim, count, place = step.after.dim, step.mesh.shape[step.axis], partial(step.mesh.coordinate, axis=step.axis)
        if x.type.shape[dim] == -1:
            part = self.new.op(ITEM_AT, [self._parts(x, count, dim)], [x.type], {"index": place(self.rank)})
            return self._note_rank_attribute(part, "index", place).result
        size = x.type.shape[dim] // count

        def bound(offset: int) -> Operation:
            def value_for(rank: int) -> tuple[int]:
                return ((place(rank) + offset) * size,)

            return self._note_rank_attribute(
                self.new.add(self.new.build.full_int_array(value_for(self.rank))), "value", value_for
            )

        attrs = {"axes": (dim,), "decrease_axis": (), "infer_flags": (1,)}
        return self.new.op("pd_op.slice", [x, bound(0).result, bound(1).result], None, attrs).result

    def _as_partial(self, x: Value, step: Hop) -> Value:
        assert isinstance(x.type, TensorType)
        if step.after.reduction not in _NEUTRAL or self._ask(_is_first, step.mesh, step.axis):
            return x
        neutral = self.new.number(_NEUTRAL[step.after.reduction])
        return self.new.op("pd_op.full_like", [x, neutral], [x.type], {"dtype": x.type.dtype}).result


def _route_of(reshard: Operation) -> Route:
    source, target = reshard.operand(0).type, layout_of(reshard.result)
    assert isinstance(source, ShapedType) and target is not None
    return route(actual_layout(source, target), target)


def _steps_of(way: Route) -> tuple[Hop, ...]:
    return (*way.leaving, *way.arriving)


def _is_among(ranks: Ring | frozenset[int], rank: int) -> bool:
    return rank in ranks


def _is_first(mesh: Mesh, axis: int, rank: int) -> bool:
    return rank in (mesh.process_ids or ()) and mesh.coordinate(rank, axis) == 0


def _roles(moves: _Moves, rank: int) -> list[tuple[bool, bool]]:
    return [(sender == rank, receiver == rank) for sender, receiver in moves if rank in (sender, receiver)]
