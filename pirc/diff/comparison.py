"""The comparison of two programs, as data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.ordering import Ordering
from pirc.diff.canonical import AttributeSpelling
from pirc.diff.differences import Differ, Difference
from pirc.diff.graph import Graph
from pirc.diff.matching import match
from pirc.diff.order import crossings
from pirc.diff.sequences import out_of_order
from pirc.ir import Operation, Program


class Change(NamedTuple):
    before: Operation
    after: Operation
    differences: list[Difference]


@dataclass(frozen=True)
class Comparison:
    """All lists are in printed order. A keyword argument or free value appears as an op that is in no block."""

    before: Program
    after: Program
    before_ops: list[Operation]
    after_ops: list[Operation]
    pairs: dict[Operation, Operation]  # each op of `before` that has a counterpart in `after`, changed or not
    added: list[Operation]
    removed: list[Operation]
    changed: list[Change]
    moved: frozenset[Operation]  # ops of `after` that stand elsewhere, whether or not that is a difference

    @property
    def differs(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def origins(self) -> dict[Operation, Operation]:
        """For each paired op of `after`, the op of `before` that it was."""
        return {new: old for old, new in self.pairs.items()}


def compare(
    before: Program,
    after: Program,
    *,
    ignore_attrs: Iterable[str] = (),
    ordered: bool = False,
    paddle_version: str | None = None,
) -> Comparison:
    """Match two programs by structure. With `ordered`, an op that only moved is changed too."""
    spelling = AttributeSpelling(before, after, ignore_attrs)
    graph = Graph(before, after, spelling)
    mates, ops = match(graph), graph.ops
    pairs = {ops[node]: ops[mates[node]] for node in graph.before if mates[node] >= 0}
    paired = [node for node in graph.after if mates[node] >= 0]
    differ = Differ(spelling, pairs, {op.result: op for op in ops[1:] if op.block is None})
    found = {ops[node]: differ.differences(ops[mates[node]], ops[node]) for node in _suspects(graph, mates, paired)}

    placed = [node for node in paired if ops[node].block is not None]
    moved = frozenset(ops[placed[index]] for index in out_of_order([mates[node] for node in placed]))
    if moved:
        old_ranks = {ops[node]: mates[node] for node in placed}
        moves = crossings(Ordering(AnalysisContext(after, paddle_version)), old_ranks, moved)
        for op in moved if ordered else moves:
            found.setdefault(op, []).append(moves.get(op) or Difference("order", None, None, None))
    return Comparison(
        before,
        after,
        ops[graph.before.start : graph.before.stop],
        ops[graph.after.start :],
        pairs,
        added=[ops[node] for node in graph.after if mates[node] < 0],
        removed=[ops[node] for node in graph.before if mates[node] < 0],
        changed=[Change(ops[mates[node]], ops[node], found[ops[node]]) for node in paired if found.get(ops[node])],
        moved=moved,
    )


def _suspects(graph: Graph, mates: list[int], paired: list[int]) -> list[int]:
    """The nodes that may differ from their counterparts: labels and sources settle the matter for ordinary ops."""
    labels, sources, ops, mate = graph.labels, graph.sources, graph.ops, mates.__getitem__
    return [
        node
        for node in paired
        if labels[node] != labels[old := mates[node]]
        or sources[old] != [*map(mate, sources[node])]
        or (op := ops[node]).regions or op.block is None or op.stated_types or op.shape_note
        or ops[old].regions or ops[old].stated_types
    ]  # fmt: skip
