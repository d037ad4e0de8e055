"""Applies rules to a fixed point: a worklist, with the rules indexed by their root op."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from pirc.errors import PirError
from pirc.ir import Operation, Value
from pirc.ops.structure import is_persistable
from pirc.rewrite.legality import Legality
from pirc.rewrite.match import Match
from pirc.rewrite.matcher import Bindings, Matcher
from pirc.rewrite.report import Wording
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Built, Refusal, Rule

MAX_REWRITES_PER_OP = 10


class _Miss(NamedTuple):
    progress: tuple[int, int]  # checks passed, then ops matched
    rule: Rule
    reason: Wording


def apply_rules(rewriter: Rewriter, rules: Sequence[Rule]) -> None:
    """Rewrite until no rule applies, in nested blocks too. At each op, earlier rules are tried first."""
    _Driver(rewriter, rules).run()


class _Driver:
    def __init__(self, rewriter: Rewriter, rules: Sequence[Rule]) -> None:
        self.rewriter = rewriter
        self.rules_by_root: dict[str, list[Rule]] = {}
        for rule in rules:
            for name in rule.root.names:
                self.rules_by_root.setdefault(name, []).append(rule)
        self.misses: dict[Operation, _Miss] = {}
        self.history: list[str] = []
        self.worklist: deque[Operation] = deque()

    def run(self) -> None:
        cap = MAX_REWRITES_PER_OP * self.rewriter.program.block.op_count + 100
        # A rewrite queues only its neighbours. Another sweep finds the distant matches that it made legal.
        while self._sweep(cap):
            pass
        for op, miss in self.misses.items():
            self.rewriter.report.missed(op, miss.rule.name, miss.reason)

    def _sweep(self, cap: int) -> bool:
        done = len(self.history)
        self.misses.clear()
        self.worklist.extend(self.rewriter.program.find(*self.rules_by_root))
        while self.worklist:
            op = self.worklist.popleft()
            for rule in self.rules_by_root.get(op.name, ()) if op.block is not None else ():
                if self._try(rule, op):
                    self._check_progress(op, cap)
                    break
        return len(self.history) > done

    def _check_progress(self, op: Operation, cap: int) -> None:
        if len(self.history) > cap:
            cycle = ", ".join(sorted(set(self.history[-50:])))
            message = f"no fixed point after {cap:,} rewrites; these patterns keep applying: {cycle}"
            raise PirError(self.rewriter.program.locate(op), message, remedy="one must be undoing another, or itself")

    def _try(self, rule: Rule, root: Operation) -> bool:
        if rule.root.takes_any_operands and len(rule.ops) == 1:
            return not root.regions and self._rewrite(rule, {rule.root: root}, root)
        if rule.feeder_names and not _has_feeder(root, rule.feeder_names):
            return False
        matcher = Matcher(rule, root)
        for bindings in matcher.solutions():
            if self._rewrite(rule, bindings, root):
                return True
        if matcher.furthest >= 2 and 2 * matcher.furthest > len(rule.ops):
            self._miss(root, _Miss((0, matcher.furthest), rule, matcher.stopped_by))
        return False

    def _miss(self, root: Operation, miss: _Miss) -> None:
        if root not in self.misses or miss.progress > self.misses[root].progress:
            self.misses[root] = miss

    def _rewrite(self, rule: Rule, bindings: Bindings, root: Operation) -> bool:
        match, passed = Match(rule, bindings, self.rewriter), 1
        try:
            match.check_attributes()
            passed += 1
            match.check_constraints()
            passed += 1
            match.check_constants_stay()
            built = rule.build(match)
            if built is None:
                self._discard(match)
                return False
            legality = Legality(rule, match, _replacements(rule, match, built))
            anchors = legality.placements()
        except Refusal as refusal:
            self._discard(match)
            # A lone op with other attributes or types is no near miss: it is just another op.
            if passed == 3 or len(rule.ops) > 1:
                self._miss(root, _Miss((passed, len(rule.ops)), rule, str(refusal)))
            return False
        self.rewriter.report.applied(root, rule.name, lambda: _summary(legality))
        self.history.append(rule.name)
        self._commit(legality, anchors)
        return True

    def _discard(self, match: Match) -> None:
        if match.new_ops:
            for op in match.new_ops:
                op.set_operands(())
            self.rewriter.parameters.drop_unused(match.new_ops)

    def _commit(self, legality: Legality, anchors: dict[Operation, Operation | None]) -> None:
        rewriter = self.rewriter
        assert legality.block is not None
        taken = {old: new for old, new in legality.replacements.items() if new.op in anchors}
        for old, new in legality.replacements.items():
            self.worklist.extend(user for user, _ in old.uses if user.name in self.rules_by_root)
            if old not in taken:
                rewriter.replace_uses(old, new)
            elif new.op is not None and is_persistable(old):
                flags = tuple(is_persistable(legality.old_values.get(result, result)) for result in new.op.results)
                new.op.attrs = new.op.attrs.updated({"persistable": flags})
        rewriter.insert_replacements(legality.block, anchors, taken)
        rewriter.erase(*legality.erased)
        for op in legality.matched:
            for leftover in op.results if op.block is not None else ():
                if not leftover.name:
                    leftover.name = rewriter.program.fresh_name()
        rewriter.erase(*rewriter.dead_among([*anchors, *legality.matched]))
        self.worklist.extendleft(anchors)


def _replacements(rule: Rule, match: Match, built: Built) -> dict[Value, Value]:
    replacements = {}
    for old, new in built.items() if isinstance(built, Mapping) else [(rule.root, built)]:
        if not isinstance(new, Value | Operation):
            raise TypeError(f"the rule {rule.name} must give a value, an op or a dict of them, not {new!r:.60}")
        replaced = old.result if isinstance(old, Operation) else match[old]
        replacements[replaced] = new.result if isinstance(new, Operation) else new
    return replacements


def _has_feeder(op: Operation, names: Container[str]) -> bool:
    """Whether an op of one of these names produces an operand. If not, there is no match and no near miss."""
    return any(operand is not None and operand.op is not None and operand.op.name in names for operand in op.operands)


def _summary(legality: Legality) -> str:
    def names(ops: Sequence[Operation]) -> str:
        return ", ".join(op.short_name for op in ops if op.operands)

    old = names(legality.matched)
    new = names(list(legality.match.new_ops)) or ", ".join(map(str, legality.replacements.values()))
    return f"{old} -> {new}"
