"""Finds the ways in which a rule's pattern matches the program. It looks only at op names and operands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pirc.ir import Operation, Value
from pirc.ops.traits import COMMUTATIVE
from pirc.rewrite.pattern import Op, Operand, Var, as_result
from pirc.rewrite.report import Wording
from pirc.rewrite.rule import Rule

# An Op maps to its operation, and a Var to its value.
Bindings = dict[Op | Var, Any]


class Matcher:
    """Matches one rule at one root. Afterwards, `furthest` and `stopped_by` describe the best failed attempt."""

    def __init__(self, rule: Rule, root: Operation) -> None:
        self.rule = rule
        self.root = root
        self.furthest = 0  # ops matched
        self.stopped_by: Wording = ""

    def solutions(self) -> Iterator[Bindings]:
        """Yield the bindings of each match."""
        for bindings in self._op(self.rule.root, self.root, {}):
            yield from self._anchors(self.rule.anchors[1:], bindings)

    def _anchors(self, patterns: Sequence[Op], bindings: Bindings) -> Iterator[Bindings]:
        if not patterns:
            yield bindings
            return
        pattern = patterns[0]
        if pattern in bindings:
            yield from self._anchors(patterns[1:], bindings)
            return
        shared = [value for operand in pattern.operands if (value := bound_value(operand, bindings)) is not None]
        if not shared:
            if any(_is_bound(operand, bindings) for operand in pattern.operands):
                return  # what it shares is absent, or is a result that its op lacks
            raise ValueError(f"in rule {self.rule.name}, {pattern} shares no operand with the ops listed before it")
        value = min(shared, key=lambda value: len(value.uses))
        candidates = [user for user in value.users if user.name in pattern.names]
        if not candidates:
            self._stop(bindings, lambda: f"no {pattern.names[0]} uses {value}")
        for candidate in candidates:
            for extended in self._op(pattern, candidate, bindings):
                yield from self._anchors(patterns[1:], extended)

    def _op(self, pattern: Op, op: Operation, bindings: Bindings) -> Iterator[Bindings]:
        if op.block is not self.root.block:
            self._stop(bindings, lambda: f"{op.citation} is in another block")
        elif pattern.takes_any_operands and not op.regions:
            yield {**bindings, pattern: op}
        elif len(op.operands) != len(pattern.operands) or op.regions or op in bindings.values():
            self._stop(bindings, lambda: f"{op.citation} does not take the operands of the pattern")
        else:
            yield from self._operands(pattern, op, op.operands, 0, {**bindings, pattern: op})
            if op.name in COMMUTATIVE and len(set(op.operands)) == 2:
                yield from self._operands(pattern, op, op.operands[::-1], 0, {**bindings, pattern: op})

    def _operands(
        self, pattern: Op, op: Operation, values: Sequence[Value | None], slot: int, bindings: Bindings
    ) -> Iterator[Bindings]:
        if slot == len(values):
            yield bindings
            return
        for extended in self._value(pattern.operands[slot], values[slot], op, bindings):
            yield from self._operands(pattern, op, values, slot + 1, extended)

    def _value(self, node: Operand, value: Value | None, user: Operation, bindings: Bindings) -> Iterator[Bindings]:
        if node is None or _is_bound(node, bindings):
            wanted = bound_value(node, bindings)
            if value is wanted:
                yield bindings
            else:
                self._stop(bindings, lambda: f"{user.citation} takes {value or 'nothing'}, not {wanted or 'nothing'}")
        elif isinstance(node, Var) and (value is not None or node.optional):
            yield {**bindings, node: value}
        elif isinstance(node, Var) or value is None:
            self._stop(bindings, lambda: f"{user.citation} lacks its operand {node}")
        elif (result := as_result(node)).index == value.index and value.op and value.op.name in result.op.names:
            yield from self._op(result.op, value.op, bindings)
        else:
            producer = value.op
            self._stop(
                bindings,
                lambda: f"{value} comes from {producer.citation if producer else 'the caller'}, not from {node}",
            )

    def _stop(self, bindings: Bindings, reason: Wording) -> None:
        if len(bindings) > self.furthest and (count := sum(type(key) is Op for key in bindings)) > self.furthest:
            self.furthest, self.stopped_by = count, reason


def _is_bound(node: Operand, bindings: Bindings) -> bool:
    return node is not None and (node if isinstance(node, Var) else as_result(node).op) in bindings


def bound_value(node: Operand, bindings: Bindings) -> Value | None:
    """The value that a pattern's node has matched so far, or None."""
    if node is None or isinstance(node, Var):
        return None if node is None else bindings.get(node)
    result = as_result(node)
    results: list[Value] = bindings[result.op].results if result.op in bindings else []
    return results[result.index] if result.index < len(results) else None
