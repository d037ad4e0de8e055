"""Compares two programs, and returns their differences as data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pirc.analysis.context import AnalysisContext
from pirc.analysis.ordering import Ordering
from pirc.diff.canonical import AttributeSpelling
from pirc.diff.differences import Change, Differ, OpDifference
from pirc.diff.graph import KEYWORD, Graph
from pirc.diff.matching import match
from pirc.diff.names import Kind, kind_of_name
from pirc.diff.order import crossings
from pirc.diff.releases import without_release_differences
from pirc.diff.renumbering import Renumbering, split_off_renumberings
from pirc.diff.repair import repair
from pirc.diff.sequences import out_of_order
from pirc.ir import Operation, Program
from pirc.ops.structure import INPUTS, OUTPUTS, port_name


@dataclass(frozen=True)
class ProgramDiff:
    """What differs between two programs.

    All lists are in printed order. A keyword argument or a free value appears as an op that is in no block.
    """

    before: Program
    after: Program
    before_ops: list[Operation]
    after_ops: list[Operation]
    pairs: dict[Operation, Operation]  # each op of `before` that has a counterpart in `after`, changed or not
    added: list[Operation]
    removed: list[Operation]
    changed: list[Change]
    moved: frozenset[Operation]  # ops of `after` that stand elsewhere, whether or not that is a difference
    renumbered: list[Renumbering] = field(default_factory=list)  # these are not among the changes

    @property
    def differs(self) -> bool:
        """Whether there is anything to report."""
        return bool(self.size or self.renumbered)

    @property
    def size(self) -> int:
        """The number of ops that were added, removed or changed."""
        return len(self.added) + len(self.removed) + len(self.changed)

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
    finds_renumbering: bool = False,
) -> ProgramDiff:
    """Match two programs by structure. With `ordered`, an op that only moved is changed too.

    `finds_renumbering` is for two exports of a model. Passes renumber nothing, so their results do not need it.
    """
    ignored = tuple(ignore_attrs)
    spelling = AttributeSpelling(before, after, ignored)

    def graph_without(*unnumbered: Kind) -> Graph:
        return Graph(before, after, AttributeSpelling(before, after, ignored, unnumbered) if unnumbered else spelling)

    def compared(graph: Graph, mates: list[int]) -> ProgramDiff:
        return _read_off(graph, mates, spelling, ordered, paddle_version)

    mates = match(graph := graph_without())
    candidates = [compared(graph, mates)]
    if not (finds_renumbering and candidates[0].differs):
        return candidates[0]
    # Numbers are the best evidence until they shift, and then they mislead. So try each way, and take the shortest.
    kinds = _suspected_kinds(candidates[0])
    if "layer" in kinds:
        mates = match(graph := graph_without("layer"))
        candidates.append(compared(graph, mates))
    if "parameter" in kinds:
        repair(graph := graph_without("layer", "parameter"), mates)
        candidates += compared(graph, mates), compared(graph, match(graph))
    return min(map(_with_renumberings, candidates), key=lambda each: (each.size, len(each.renumbered)))


def _read_off(
    graph: Graph, mates: list[int], spelling: AttributeSpelling, ordered: bool, version: str | None
) -> ProgramDiff:
    (before, after), ops = graph.programs, graph.ops
    pairs = {ops[node]: ops[mates[node]] for node in graph.before if mates[node] >= 0}
    paired = [node for node in graph.after if mates[node] >= 0]
    differ = Differ(spelling, pairs, {op.result: op for op in ops[1:] if op.block is None})
    suspects = paired if graph.hides_numbers else _suspects(graph, mates, paired)
    found = {ops[node]: differ.differences(ops[mates[node]], ops[node]) for node in suspects}

    placed = [node for node in paired if ops[node].block is not None]
    moved = frozenset(ops[placed[index]] for index in out_of_order([mates[node] for node in placed]))
    if moved:
        old_ranks = {ops[node]: mates[node] for node in placed}
        moves = crossings(Ordering(AnalysisContext(after, version)), old_ranks, moved)
        for op in moved if ordered else moves:
            found.setdefault(op, []).append(moves.get(op) or OpDifference("order", None, None, None))
    changed = [Change(ops[mates[node]], ops[node], found[ops[node]]) for node in paired if found.get(ops[node])]
    return ProgramDiff(
        before,
        after,
        ops[graph.before.start : graph.before.stop],
        ops[graph.after.start :],
        pairs,
        added=[ops[node] for node in graph.after if mates[node] < 0],
        removed=[ops[node] for node in graph.before if mates[node] < 0],
        changed=without_release_differences(changed, before, after),
        moved=moved,
    )


def _suspected_kinds(comparison: ProgramDiff) -> set[Kind | None]:
    """The kinds of name that may have been renumbered: those that an op of the diff gained, lost or changed."""
    lone = comparison.added + comparison.removed
    kinds: set[Kind | None] = {"parameter"} if _port_names(lone) else set()
    if any("struct_name" in op.attrs for op in lone):
        kinds.add("layer")
    for change in comparison.changed:
        for kind, key, before, _ in change.differences:
            kinds.add(kind_of_name("name" if kind == "name" else key, before or ""))
    return kinds


def _port_names(ops: Iterable[Operation]) -> list[str]:
    ports = [op for op in ops if op.name in INPUTS or op.name in OUTPUTS or op.name == KEYWORD]
    return [op.result.name.removeprefix("%kwarg_") if op.name == KEYWORD else port_name(op) for op in ports]


def _with_renumberings(comparison: ProgramDiff) -> ProgramDiff:
    kept = [
        name for old, new in comparison.pairs.items() for name in _port_names([old]) if [name] == _port_names([new])
    ]
    changed, renumbered = split_off_renumberings(comparison.changed, kept)
    return replace(comparison, changed=changed, renumbered=renumbered)


def _suspects(graph: Graph, mates: list[int], paired: list[int]) -> list[int]:
    """List the paired nodes that may differ. For an ordinary op, equal labels and sources prove that it does not."""
    labels, sources, ops, mate = graph.labels, graph.sources, graph.ops, mates.__getitem__
    return [
        node
        for node in paired
        if labels[node] != labels[old := mates[node]]
        or sources[old] != [*map(mate, sources[node])]
        or (op := ops[node]).regions or op.block is None or op.stated_types or op.shape_note
        or ops[old].regions or ops[old].stated_types
    ]  # fmt: skip
