"""Judges each op that became its inplace variant between two versions of a program."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pirc.analysis.aliases import Aliases
from pirc.analysis.context import AnalysisContext
from pirc.analysis.liveness import Liveness
from pirc.analysis.overwrites import Conflict, overwrite_conflict
from pirc.audit.tables import AuditTable
from pirc.audit.views import StaleView
from pirc.errors import Location
from pirc.ir import Operation, Program, Value
from pirc.ops.kernel import set_inplace
from pirc.ops.table import OpFacts, table_for

_RNN = "pd_op.rnn_"  # it overwrites only its dropout state, which is scratch space
_MAX_CHAIN_SEARCH = 10_000  # values; past this a finding goes without its chain, and the audit stays linear


class Link(NamedTuple):
    """One step of an alias chain."""

    value: str
    alias: str
    op: str
    line: int


class Finding(NamedTuple):
    """An inplace op that overwrites a buffer which is still needed, with the aliases that show why."""

    location: Location
    op: str
    result: str
    overwrites: str
    chain: list[Link]
    reason: str
    read_line: int | None


class Doubt(NamedTuple):
    """Something that could not be audited, and is neither safe nor unsafe."""

    location: Location
    reason: str
    rewrite_count: int  # 0 for a whole run of the pass, whose rewrites are unknown


class Audit(NamedTuple):
    """The verdicts on the inplace rewrites between two programs."""

    rewrite_count: int
    findings: list[Finding]
    doubts: Sequence[Doubt] = ()
    stale_views: Sequence[StaleView] = ()  # of the program before the rewrites


def audit_rewrites(
    before: Program,
    after: Program,
    paddle_version: str | None = None,
    no_need_buffer: Collection[str] = (),
    outputs: Collection[str] = (),
    perhaps_unread: Collection[str] = (),
) -> Audit:
    """Judge each op that is inplace in `after` and was not in `before`. Names and lines are those of `after`.

    `perhaps_unread` are exports of which it is unknown whether they are in the no-need-buffer set.
    """
    # With the rewrites undone, each can be judged exactly as the inplace pass would judge it.
    undone = after.clone()
    # Only what is seen can be compared with a fragment.
    undone.is_fragment = False
    table = table_for(after, paddle_version)
    variants: dict[Operation, OpFacts] = {}
    unmatched = set()
    for op, old_name in zip(undone.walk(), _old_names(before, after), strict=True):
        facts = table.facts(op)
        has_plain_form = op.name.endswith("_") and table.fitting(op.name[:-1], len(op.operands), len(op.results))
        if facts is not None and has_plain_form and old_name != op.name and op.name != _RNN:
            variants[op] = facts
            set_inplace(op, False)
            if old_name is None and before.is_fragment:
                unmatched.add(op)

    def judged(ops: Iterable[Operation], is_optimistic: bool) -> dict[Operation, Finding]:
        context = AnalysisContext(undone, paddle_version, no_need_buffer, outputs)
        context.table = AuditTable(table, is_optimistic)
        if is_optimistic:
            context.no_need_buffer |= frozenset(perhaps_unread)
            context.implies_outputs = not after.is_fragment
        liveness = Liveness.in_paddle(context)
        conflicts = {op: conflict for op in ops if (conflict := overwrite_conflict(op, variants[op], liveness))}
        neighbours = _neighbours(liveness.aliases) if conflicts else {}
        return {op: _finding(op, variants[op], found, liveness, neighbours) for op, found in conflicts.items()}

    suspected = judged(variants, is_optimistic=False)
    certain = judged([op for op in suspected if op not in unmatched], is_optimistic=True) if suspected else {}
    doubts = [_doubt(found, op in unmatched) for op, found in suspected.items() if op not in certain]
    if after.is_fragment:
        reason = "this is a fragment, and ops that are not shown may be rewritten, or read what these overwrite"
        place = after.warnings[0].location if after.warnings else None
        doubts.append(Doubt(place or after.location, reason, len(variants) - len(suspected)))
    return Audit(len(variants), list(certain.values()), doubts)


def _doubt(suspected: Finding, is_unmatched: bool) -> Doubt:
    links = "".join(
        f"{link.value} shares its buffer with {link.alias} by {link.op}, and " for link in suspected.chain[:3]
    )
    reason = f"{suspected.result} = {suspected.op} is unsafe if {links}{suspected.reason}"
    if is_unmatched:
        reason = f"{suspected.result} = {suspected.op} may be the author's: the program before the pass is a fragment"
    elif not links:
        reason += ", and is read there"
    return Doubt(suspected.location, reason, 1)


def _old_names(before: Program, after: Program) -> list[str | None]:
    """For each op of `after`, the name of its counterpart, if it has one."""
    old, new = before.walk(), after.walk()
    if len(old) == len(new) and all(b.name in (a.name, a.name + "_") for a, b in zip(old, new, strict=True)):
        return [op.name for op in old]
    from pirc.diff import compare

    origins = compare(before, after).origins()
    return [origins[op].name if op in origins else None for op in new]


_Neighbours = dict[Value, list[tuple[Value, Operation]]]


def _neighbours(aliases: Aliases) -> _Neighbours:
    neighbours: _Neighbours = {}
    for first, second, op in aliases.links:
        neighbours.setdefault(first, []).append((second, op))
        neighbours.setdefault(second, []).append((first, op))
    return neighbours


def _finding(
    op: Operation, variant: OpFacts, conflict: Conflict, liveness: Liveness, neighbours: _Neighbours
) -> Finding:
    value, blocker = conflict.value, conflict.blocker
    chain = _chain(value, blocker.alias, neighbours) if blocker else []
    if blocker and chain:
        # After the chain, the reason need only speak of its far end.
        conflict = conflict._replace(blocker=blocker._replace(value=blocker.alias))
    read_line = blocker.reader.line if blocker and blocker.reader else None
    place = liveness.context.program.locate(op)
    return Finding(place, variant.name, op.result.name, value.name, chain, conflict.explain(liveness), read_line)


def _chain(start: Value, end: Value, neighbours: _Neighbours) -> list[Link]:
    """A shortest way from one alias to another."""
    steps: dict[Value, tuple[Value, Operation] | None] = {start: None}
    queue = deque([start])
    while queue and end not in steps and len(steps) < _MAX_CHAIN_SEARCH:
        value = queue.popleft()
        for other, op in neighbours.get(value, [])[:_MAX_CHAIN_SEARCH]:
            if other not in steps:
                steps[other] = value, op
                queue.append(other)
    chain = []
    while step := steps.get(end):
        chain.append(Link(step[0].name, end.name, step[1].name, step[1].line))
        end = step[0]
    return chain[::-1]
