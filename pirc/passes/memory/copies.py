"""Inserts the copies and gates that `recompute` has chosen, and words its remarks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile

from pirc.analysis.training import optimizer_ops
from pirc.byte_sizes import format_bytes
from pirc.errors import counted, listed
from pirc.ir import DType, Operation, Place, TensorType, Type, Value, VectorType
from pirc.memory.recomputation.graph import DROPOUT, EINSUM, STATISTICS, Graph, Node, tensors_made, unpacker
from pirc.memory.recomputation.simulation import Choice, Group
from pirc.ops import traits
from pirc.ops.layers import layer_of
from pirc.ops.structure import COMBINE, KEEP_KEY, SPLIT
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter

_KEPT = {KEEP_KEY: True}


def hoist_shape_lists(graph: Graph, rewriter: Rewriter) -> bool:
    """Move each backward `combine` whose items are needed only for their shapes up to where they are made.

    Paddle frees such items early, as for `concat_grad`, but `mem` counts them until the `combine`. A whole program is
    left alone, since the vector would then cross from its forward program to its backward one. Return whether any op
    moved.
    """
    context, has_moved = graph.context, False
    for op in context.program.find(COMBINE) if optimizer_ops(context) else []:
        producers = [value.op for value in op.inputs if value.op]
        is_read = any(context.reads(user, slot) for user, slot in op.result.uses)
        if op.block is context.program.block and producers and not is_read and op.result.uses:
            last = max(producers, key=graph.time.__getitem__)
            if graph.time[last] < graph.turn <= graph.time[op] and last.next and last.next is not op:
                rewriter.move_before(last.next, [op])
                has_moved = True
    return has_moved


def insert_copies(graph: Graph, choice: Choice, rewriter: Rewriter) -> None:
    """Put each group before the op that needs it, and make the backward part read the copies."""
    copier = _Copier(graph, choice, rewriter)
    signals = _signals(graph, {group.time for group in choice.groups})
    for group in choice.groups:
        copier.insert(group, graph.demand.timeline.ops[group.time], signals[group.time])
        rewriter.report.applied(group.nodes[0].op, "recompute", partial(_describe, group, choice))
    for activation in graph.activations.values():
        for user, slot in activation.backward_uses if activation in choice.dropped else ():
            rewriter.set_operand(user, slot, copier.copies[activation.value])


def _signals(graph: Graph, times: set[int]) -> dict[int, list[Value]]:
    """For each of these times, find the gradients whose existence shows that the backward part has come that far.

    One is the latest gradient that the op at that time reads. The other is the latest of all, which keeps side branches
    in order.
    """
    gradients: set[Value] = set()
    signals: dict[int, list[Value]] = {}
    latest = None
    for op in graph.context.program.block:
        time = graph.time[op]
        if time in times:
            own = [value for value in op.inputs if value in gradients and isinstance(value.type, TensorType)]
            last = max(own, key=lambda value: graph.time[value.op or op], default=None)
            signals[time] = list(filter(None, dict.fromkeys([last, latest])))
        if time >= graph.turn and (time == graph.turn or "_grad" in op.name or not gradients.isdisjoint(op.inputs)):
            gradients.update(op.results)
        if time < graph.turn or not gradients.isdisjoint(op.results):
            made = (each for each in op.results if each.uses and isinstance(each.type, TensorType))
            latest = next((each for each in made if graph.buffers_of(each)), latest)
    return signals


class _Copier:
    def __init__(self, graph: Graph, choice: Choice, rewriter: Rewriter) -> None:
        self.graph, self.rewriter, self.build = graph, rewriter, rewriter.build
        self.dropped = {activation.value for activation in choice.dropped}
        self.copies: dict[Value, Value] = {}

    def insert(self, group: Group, anchor: Operation, signals: list[Value]) -> None:
        self._anchor, self._line = anchor, anchor.line
        one, gated = self._one_after(signals), set(group.gated)
        for node in group.nodes:
            self._line = node.op.line
            self._copy(node, one, node in gated)

    def _make(
        self, name: str, operands: Sequence[Value | None], types: Sequence[Type], attrs: Mapping[str, object]
    ) -> Operation:
        return self._placed(self.build.op(name, operands, types, attrs))

    def _placed(self, op: Operation) -> Operation:
        op.line = self._line
        self.rewriter.insert_before(self._anchor, op)
        return op

    def _one_after(self, signals: list[Value]) -> Value:
        """Make a 1 that depends on these values. It uses `numel`, which keeps none of their buffers alive."""
        one = self._placed(self.build.full(1)).result
        for signal in signals:
            count = self._make("pd_op.numel", [signal], [self.build.tensor((), DType.INT64)], _KEPT).result
            attrs = {"dtype": DType.FLOAT32, "place": Place("undefined", 0), **_KEPT}
            one = self._make("pd_op.full_like", [count, one], [self.build.tensor((), DType.FLOAT32)], attrs).result
        return one

    def _gate(self, value: Value, one: Value) -> Value:
        # Adding -0 changes no number, while adding 0 would turn -0 into 0.
        attrs = {"bias": -0.0, "bias_after_scale": True, **_KEPT}
        return self._make("pd_op.scale", [value, one], [value.type], attrs).result

    def _copy(self, node: Node, one: Value, is_gated: bool) -> None:
        op = node.op
        stand_ins = {value: self.copies.get(value, value) for value in node.reads}
        gated = [node.gated] if is_gated else []
        if op.name == EINSUM:
            # Paddle's inplace pass does not know that the caches hold the operands, so no other op may see these.
            gated += filter(self.graph.buffers_of, node.reads)
        stand_ins |= {value: self._gate(stand_ins[value], one) for value in dict.fromkeys(gated)}
        operands = [self._operand(value, stand_ins) for value in op.operands]
        if op.name in traits.BATCH_NORM:
            # The running statistics must be updated once, so the copy gets copies of them to update.
            for slot in STATISTICS:
                operands[slot] = self._gate(op.operand(slot), one)
        if op.name == DROPOUT and not op.attrs.get("is_test"):
            # It cannot be drawn again. Its gradient op applies the same mask with the same factor.
            attrs = op.attrs.without("fix_seed", "seed", "stop_gradient").entries
            results = self._make(
                f"{DROPOUT}_grad", [op.results[1], operands[0], *operands[2:]], [op.result.type], attrs
            )
        else:
            results = self._make(op.name, operands, [each.type for each in op.results], op.attrs.entries)
        for original, copy in zip(tensors_made(op), self._unpacked(op, results), strict=False):
            if original in self.dropped:
                self.copies[original] = copy

    def _operand(self, value: Value | None, stand_ins: dict[Value, Value]) -> Value | None:
        if value is None or value.op is None or value.op.name != COMBINE:
            return value and stand_ins.get(value, value)
        items = [self._operand(item, stand_ins) for item in value.op.operands]
        return self._make(COMBINE, items, [value.type], value.op.attrs.entries).result

    def _unpacked(self, op: Operation, copy: Operation) -> list[Value]:
        for original, result in zip(op.results, copy.results, strict=False):
            if isinstance(original.type, VectorType) and (split := unpacker(original)):
                self._make(SPLIT, [result], [each.type for each in split.results], split.attrs.entries)
        return list(tensors_made(copy))


def _describe(group: Group, choice: Choice) -> str:
    dropped = [each for node in group.nodes for each in node.results if each in choice.dropped and each.backward_uses]
    paths = [layer_of(node.op) for node in group.nodes]
    names = listed(list(dict.fromkeys(node.op.short_name for node in group.nodes)))
    saving = format_bytes(sum(each.size for each in dropped))
    what = "".join(_layers(paths)) or f" ({names})"
    last = group.nodes[-1].op.line
    return f"runs {counted(len(group.nodes), 'op')} up to line {last} again, rather than keep {saving}{what}"


def _layers(paths: list[str]) -> Iterator[str]:
    """Name the layers of these paths for a remark, as in `: /Net/Block_2/ (LayerNorm, Linear)`."""
    if parts := [path.strip("/").split("/") for path in paths if path.strip("/")]:
        shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, zip(*parts, strict=False))]
        inner = list(
            dict.fromkeys("/".join(each[len(shared) :][: 1 if shared else 2]) for each in parts if each != shared)
        )
        yield f": /{'/'.join(shared)}/" if shared else ":"
        yield f" {'(' * bool(shared)}{listed(inner, 12)}{')' * bool(shared)}" if inner else ""


def note_obstacles(graph: Graph, report: Report) -> None:
    """Say why a result that the backward part reads has to be kept."""
    for op, reason in graph.obstacles.items() if report.wants_remarks else ():
        kept = {buffer for value in tensors_made(op) for buffer in graph.buffers_of(value) if buffer.end >= graph.turn}
        if size := sum(buffer.size for buffer in kept):
            report.missed(op, "recompute", f"{op.name} keeps {format_bytes(size)}, since {reason}")
