"""Decides whether a match may be rewritten, and where its new ops may go, so that no rule has to check this.

1. No erased result is used outside the match, and each replacement has the type of what it replaces.
2. No effect is lost, and each new op exists in the program's version of Paddle.
3. A new op stands after its operands and before its users.
4. No read moves across a write to its buffer, and no write across a read or a write.
5. Two buffers become one, or one becomes two, only if nothing writes them afterwards.
"""

from __future__ import annotations

from collections.abc import Container
from math import inf
from typing import NamedTuple

from pirc.analysis.effects import effect_of, is_random, written_operands
from pirc.analysis.liveness import enclosing_loop, is_foreign
from pirc.ir import Block, Operation, Value
from pirc.ops.kernel import is_kernel
from pirc.ops.structure import COMBINE, KEEP_KEY, PUSH, YIELD, is_persistable
from pirc.ops.versions import creation_obstacle
from pirc.rewrite.match import Match
from pirc.rewrite.rule import Refusal, Rule


class _Limit(NamedTuple):
    """An op that a new op may not cross. `culprit` is that op or one nested in it, and `verb` says what it does."""

    op: Operation
    culprit: Operation
    verb: str
    value: Value

    def __str__(self) -> str:
        return f"{self.culprit.citation}, which {self.verb} {self.value}"


class _Window:
    """Where in a block a new op may go."""

    def __init__(self, block: Block | None) -> None:
        self.block = block
        self.after: _Limit | None = None
        self.before: _Limit | None = None

    def follow(self, culprit: Operation, verb: str, value: Value) -> None:
        op = culprit.ancestor_in(self.block)
        if op is not None and (self.after is None or op.order > self.after.op.order):
            self.after = _Limit(op, culprit, verb, value)

    def precede(self, culprit: Operation, verb: str, value: Value) -> None:
        op = culprit.ancestor_in(self.block)
        if op is not None and (self.before is None or op.order < self.before.op.order):
            self.before = _Limit(op, culprit, verb, value)


def _order(anchor: Operation | None) -> float:
    return inf if anchor is None else anchor.order


class Legality:
    """Checks one match and its replacements against the five conditions above."""

    def __init__(self, rule: Rule, match: Match, replacements: dict[Value, Value]) -> None:
        self.rule = rule
        self.match = match
        self.replacements = replacements
        self.rewriter = match.rewriter
        self.table = match.rewriter.table
        self.block = match.root.block
        stays = {match.op(pattern): pattern in rule.keep for pattern in rule.ops} | match.absorbed
        self._stays = stays
        self.matched = sorted(stays, key=_order)
        self.erased = dict.fromkeys(op for op in stays if not stays[op])
        self.facts = {op: self.table.facts(op) for op in (*self.matched, *match.new_ops)}
        self.written = {op: written_operands(op, facts) for op, facts in self.facts.items()}
        self.new_writes = [value for op in match.new_ops for value in self.written[op] if value.op not in match.new_ops]
        self.old_values = {new: old for old, new in replacements.items() if new.op in match.new_ops}

    def placements(self) -> dict[Operation, Operation | None]:
        """Check the match, and return the op that each new op must be inserted before. Raises Refusal."""
        for op in self.matched:
            self._check_old_op(op)
        for op in self.match.new_ops:
            self._check_new_op(op)
        spans = self._read_spans()
        for old, new in self.replacements.items():
            self._check_replacement(old, new, spans)
        self._check_writes_survive()
        return self._place({op: self._window(op, spans) for op in self.match.new_ops})

    def _check_old_op(self, op: Operation) -> None:
        facts = self.facts[op]
        if facts is None:
            raise Refusal(f"{op.citation} is not known to pirc")
        if facts.has_side_effect or "op_dist_attr" in op.attrs:
            raise Refusal(f"{op.citation} has effects beyond its results")
        if KEEP_KEY in op.attrs:
            raise Refusal(f"{op.citation} {effect_of(op, self.table)}")
        if is_kernel(op):
            raise Refusal(f"{op.citation} is already lowered to a kernel")
        if op not in self.erased:
            if self.written[op]:
                raise Refusal(f"{op.citation} writes an operand")
            return
        if is_random(op, facts) and not any((new := self.facts[o]) and new.is_random for o in self.match.new_ops):
            raise Refusal(f"{op.citation} draws random numbers")
        for result in op.results:
            if result in self.replacements:
                continue
            if user := next((user for user, _ in result.uses if user not in self.erased), None):
                raise Refusal(f"{result} is also used at line {user.line}, by {user.name}")
            if self.rewriter.context.is_kept(result):
                raise Refusal(self.rewriter.why_kept(result))
            if result.index not in facts.shares and is_persistable(result):
                raise Refusal(f"{result} is persistable")

    def _check_new_op(self, op: Operation) -> None:
        if replaced := next((value for value in op.operands if value in self.replacements), None):
            raise Refusal(f"{op.name} would read {replaced}, which the rewrite replaces")
        facts = self.table.lookup(op.name)
        if facts is None and op.name.startswith("pd_op."):
            raise Refusal(f"Paddle {self.table.version} has no {op.name}")
        if facts and not facts.fits(len(op.operands), len(op.results)):
            wanted = f"({', '.join(facts.operands)}) -> {', '.join(facts.results)}"
            raise Refusal(f"in Paddle {facts.version}, {op.name} is {wanted}")
        if facts and (missing := [key for key in facts.attributes if key not in op.attrs]):
            raise Refusal(f"in Paddle {facts.version}, {op.name} also needs {', '.join(missing)}")
        rewriter = self.rewriter
        if reason := creation_obstacle(rewriter.program, op.name) or rewriter.guards.new_op_obstacle(op):
            raise Refusal(reason)

    def _read_spans(self) -> dict[Value, tuple[Operation, Operation]]:
        """For each value that the match reads, find the first and last op that must see the same contents."""
        spans: dict[Value, tuple[Operation, Operation]] = {}
        for op in self.matched:
            unread = facts.no_need_buffer if (facts := self.facts[op]) else ()
            for slot, value in enumerate(op.operands):
                if value is not None and slot not in unread:
                    first = spans[value][0] if value in spans else value.op if value.op in self._stays else op
                    spans[value] = first or op, op
        for value, (first, last) in spans.items():
            writer = self.rewriter.ordering.writes(value).first_after(first, self.erased)
            if writer is not None and writer.is_before(last):
                raise Refusal(f"{writer.citation} writes {value} between lines {first.line} and {last.line}")
        return spans

    def _check_replacement(self, old: Value, new: Value, spans: dict[Value, tuple[Operation, Operation]]) -> None:
        if new.type is not old.type and not self._has_type_of(old, new):
            raise Refusal(f"{old} is {old.type}, and would become {new.type}")
        rewriter = self.rewriter
        if new not in self.old_values:
            reason = rewriter.merge_obstacle(old, new, self.erased) or rewriter.export_obstacle(old, new)
            writer = rewriter.ordering.writes(new).first_after(spans[new][0], self.erased) if new in spans else None
            if reason or writer:
                raise Refusal(reason or f"{(writer or self.matched[0]).citation} writes {new} after it was copied")
            return
        before, after = self._source_of(old, self._stays), self._source_of(new, self.match.new_ops)
        # A new write has its own, stricter check.
        for source in {before, after} - {None, *self.new_writes} if before is not after else ():
            if source is not None and (reason := rewriter.sharing_obstacle(old, source, self.erased)):
                raise Refusal(reason)

    def _has_type_of(self, old: Value, new: Value) -> bool:
        """Whether `new` can replace `old` although their declared types differ in how exact they are.

        A value that goes into a vector or a region must keep its declared type.
        """
        types = self.rewriter.types
        a, b = types.tensor(old), types.tensor(new)
        if a is None or b is None or type(old.type) is not type(new.type) or (a.dtype, a.rank) != (b.dtype, b.rank):
            return False
        # Paddle picks a user's kernel by the declared dtype, even where that is wrong.
        if getattr(new.type, "dtype", None) not in (a.dtype, getattr(old.type, "dtype", None)):
            return False
        if new in self.old_values:
            return all(x == y or -1 in (x, y) for x, y in zip(a.shape, b.shape, strict=True))
        return a.dims == b.dims and not any(user.regions or user.name in (COMBINE, PUSH, YIELD) for user in old.users)

    def _source_of(self, result: Value, ops: Container[Operation]) -> Value | None:
        """Return the value from outside these ops whose buffer the result shares, or None."""
        value: Value | None = result
        while value is not None and value.op is not None and value.op in ops:
            facts = self.facts[value.op]
            value = value.op.operands[facts.shares[value.index]] if facts and value.index in facts.shares else None
        return value

    def _check_writes_survive(self) -> None:
        aliases, new_writes = self.rewriter.ordering.aliases, self.new_writes
        for op in self.erased:
            for value in self.written[op]:
                target = self._source_of(value, self.erased)
                if target is not None and target not in new_writes:
                    raise Refusal(f"{op.citation} writes {target}, and the new ops would not")
        for target in new_writes:
            reads = [value for op in self.match.new_ops for value in op.inputs if value.op not in self.match.new_ops]
            reads.remove(target)
            if other := next((value for value in reads if aliases.may_alias(value, target)), None):
                raise Refusal(f"the new ops would write {target} while they read {'it' if other is target else other}")
            if not any(target in self.written[op] for op in self.erased):
                self._check_is_expendable(target)

    def _check_is_expendable(self, target: Value) -> None:
        """Refuse a new write to a buffer whose old contents are still needed."""
        ordering, context = self.rewriter.ordering, self.rewriter.context
        last = self.matched[-1]
        if reader := ordering.accesses(target).first_after(last):
            raise Refusal(f"{target} would be overwritten, and is still read by {reader.citation}")
        if reason := self.rewriter.guards.overwrite_obstacle(last, target, ordering.aliases):
            raise Refusal(reason)
        if loop := enclosing_loop(last):
            raise Refusal(f"{target} would be overwritten, and the next iteration of {loop.citation} may read it")
        for alias in [value for buffer in ordering.aliases.buffer(target).related() for value in buffer.values]:
            if context.is_kept(alias) or any(map(context.exports_contents, alias.users)):
                raise Refusal(f"{target} would be overwritten, and {alias} is an output")
            if is_foreign(alias, self.table) and not self.rule.overwrites_inputs:
                raise Refusal(f"{target} would be overwritten, and {alias} belongs to the caller")

    def _window(self, op: Operation, spans: dict[Value, tuple[Operation, Operation]]) -> _Window:
        window, ordering = _Window(self.block), self.rewriter.ordering
        written = self.written[op]
        for operand in op.inputs:
            value = self.old_values.get(operand, operand)
            if value.op in self.match.new_ops:
                continue
            if value is operand and value.op is not None and value.op.block is self.block:
                window.follow(value.op, "defines", value)
            timeline = ordering.accesses(value) if operand in written else ordering.writes(value)
            if timeline.ops:
                first, last = spans.get(value, (self.matched[0], self.matched[-1]))
                first = last if operand in written else first
                verb = "uses" if operand in written else "writes"
                if value is operand and (earlier := timeline.last_before(first, self.erased)):
                    window.follow(earlier, verb, value)
                if later := timeline.first_after(first, self.erased):
                    window.precede(later, verb, value)
        for old in filter(None, map(self.old_values.get, op.results)):
            for user, _ in old.uses:
                if user not in self.erased:
                    window.precede(user, "uses", old)
        return window

    def _place(self, windows: dict[Operation, _Window]) -> dict[Operation, Operation | None]:
        producers = {op: [value.op for value in op.operands if value and value.op in windows] for op in windows}
        for op, window in reversed(windows.items()):
            if (limit := window.before) is not None:
                for producer in producers[op]:
                    windows[producer].precede(limit.culprit, limit.verb, limit.value)
        anchors: dict[Operation, Operation | None] = {}
        for op, window in windows.items():
            after, before = window.after, window.before
            if after and before and after.op.order >= before.op.order:
                raise Refusal(f"{op.name} would have to follow {after}, and precede {before}")
            earliest = [*map(anchors.get, producers[op]), *([after.op.next] if after else ())]
            anchor = max([self.match.new_ops[op], *earliest], key=_order)
            anchors[op] = before.op if before and before.op.order < _order(anchor) else anchor
        return anchors
