"""Paddle's inplace pass overwrites a buffer that is still needed, through an alias that it does not see.

(%1) = onednn_op.fc(%0)
(%2) = onednn_to_paddle_layout(%1)     shares the buffer of %1, where that is in the plain layout
(%3) = silu_(%2)                       the only use of %2
(%4) = onednn_op.add(%3, %1)
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pirc.analysis.aliases import Aliases
from pirc.analysis.effects import written_operands
from pirc.ir import Operation, Value
from pirc.ops.structure import COMBINE, OUTPUTS, WHILE, YIELD
from pirc.targets import faults
from pirc.targets.cure import Cure
from pirc.targets.faults import Breach
from pirc.targets.inplace import PaddleChoices, exclusion, fits, is_freeable
from pirc.targets.layouts import Layout, Layouts
from pirc.targets.predictor import Predictor, names

_MOST_SEARCHED = 64
_ONLY_SHARE = names("assign unsqueeze squeeze reshape flatten")


class _Loan(NamedTuple):
    """A buffer that an op took for its result."""

    op: Operation
    owner: Value
    is_from_onednn: bool
    is_certain: bool = True  # that it is one buffer


class _Overwrites:
    """Follows Paddle's inplace pass through a program."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.context = predictor.context
        self.layouts = Layouts(predictor)
        self.aliases = Aliases(self.context.program, self.context.table)
        self.choices = PaddleChoices(self.context)
        self.loans: dict[Value, list[_Loan]] = {}  # by the value that holds the buffer now
        self.lent: dict[Value, list[_Loan]] = defaultdict(list)  # by its owner

    def harmful_loans(self) -> Iterator[tuple[_Loan, bool]]:
        """Yield each loan whose buffer is still read, and whether that read surely follows the write."""
        for op in self.predictor.ops:
            facts = self.context.table.facts(op)
            for value in written_operands(op, facts) if facts else ():
                yield from self._still_needed(self.loans.get(value, []), op)
                yield from ((loan, True) for loan in self.lent[value] if self._is_read_after(loan.op.result, op))
            for index, slot in facts.shares.items() if facts else ():
                if op.operands[slot] in self.loans:
                    self.loans[op.results[index]] = self.loans[op.operand(slot)]
            if op.name == YIELD and op.parent is not None:
                for result, yielded in zip(op.parent.results[::-1], op.operands[::-1], strict=False):
                    if yielded in self.loans:
                        self.loans[result] = [*self.loans.get(result, []), *self.loans[yielded]]
            for result, loans in self._made_inplace(op):
                if _only_shares(op):
                    self.loans[result] = loans
                    for loan in loans:
                        self.lent[loan.owner].append(loan)
                else:
                    yield from self._still_needed(loans, op)

    def _made_inplace(self, op: Operation) -> Iterator[tuple[Value, list[_Loan]]]:
        variant = self.context.table.inplace_variant(op)
        if variant is None or exclusion(op) or self.predictor.runs_in_onednn(op):
            return
        # The executor folds nothing.
        is_folded = op.result in self.predictor.constants
        is_chosen = self.choices.chooses(op, variant)
        for index, slot in variant.declared_inplace.items():
            operand, result = op.operands[slot], op.results[index]
            if operand is None:
                continue
            if self.layouts.of(operand) is not Layout.PADDLE:
                if fits(op, operand, result) and is_freeable(result):
                    yield result, [_Loan(op, operand, True, self.layouts.lies_plainly(operand))]
            elif is_chosen:
                buffer = self.aliases.shared_buffer(operand)
                # A loop that never runs hands on its operand.
                is_from_loop = operand.op is not None and operand.op.name == WHILE
                hidden = buffer.values if buffer and (buffer.hidden_by or is_from_loop) else []
                earlier = [value for value in hidden if value is not operand and _is_made_before(value, op)]
                # To Paddle a `combine` is the last read of its items, though the list is read later.
                listed = [operand] if any(user.name == COMBINE for user in operand.users) else []
                own = [_Loan(op, each, False, not is_folded) for each in earlier + listed]
                yield result, [*self.loans.get(operand, []), *own]

    def _still_needed(self, loans: list[_Loan], writer: Operation) -> Iterator[tuple[_Loan, bool]]:
        for loan in loans:
            owners = self.predictor.merged_with(loan.owner) if loan.is_from_onednn else [loan.owner]
            if any(self._is_read_after(owner, writer) for owner in owners):
                # Of ops that it merges, the predictor may keep either.
                yield loan, len(owners) == 1 or self._is_read_after(loan.owner, writer)
            elif any(self._is_read_beside(owner, writer, loan) for owner in owners):
                yield loan, False

    def _is_read_beside(self, value: Value, writer: Operation, loan: _Loan) -> bool:
        """An earlier read is not safe either: a fusion may move it later, and the executor runs ops side by side."""
        sharing = self.aliases.buffer(value).values
        for user, slot in value.uses:
            makes_alias = user.name == YIELD or any(result in sharing for result in user.results)
            if user in (writer, loan.op) or makes_alias or not self.context.reads(user, slot):
                continue
            if not (_are_exclusive(writer, user) or _feeds(user, writer)):
                return True
        return False

    def _is_read_after(self, value: Value, writer: Operation) -> bool:
        if _loop_between(value, writer):
            return True
        for user, slot in value.uses:
            if user.name == COMBINE:
                if self._is_read_after(user.result, writer):
                    return True
            # A predictor hands an output's buffer over as the run leaves it.
            elif user.name in OUTPUTS or self._may_read_later(user, slot, writer):
                return True
        return False

    def _may_read_later(self, user: Operation, slot: int, writer: Operation) -> bool:
        return writer.is_before(user) and self.context.reads(user, slot) and not _are_exclusive(writer, user)


def _only_shares(op: Operation) -> bool:
    """Whether, in place, it leaves the numbers as they are and hands the buffer on."""
    if op.name == "pd_op.dropout":
        return bool(op.attrs.get("is_test")) and op.attrs.get("mode") == "upscale_in_train"
    return op.name in _ONLY_SHARE


def _feeds(first: Operation, second: Operation) -> bool:
    """Whether the second must wait for the first, as far as a short search shows."""
    pending = [second]
    for op in pending:
        producers = [value.op for value in op.inputs if value.op is not None and not value.op.is_before(first)]
        if first in producers or (op is not second and op.regions and first.ancestor_in(op.block) is op):
            return True
        pending += producers if len(pending) < _MOST_SEARCHED else ()
    return False


def _is_made_before(value: Value, op: Operation) -> bool:
    return value.op is None or (value.op.is_before(op) and op.ancestor_in(value.block) not in (None, value.op))


def _loop_between(value: Value, op: Operation) -> bool:
    """Whether the op runs many times on one and the same value."""
    while op.block is not value.block and op.parent is not None:
        op = op.parent
        if op.name == WHILE:
            return True
    return False


def _are_exclusive(first: Operation, second: Operation) -> bool:
    """Whether they stand in the two branches of an `if`."""
    while first.parent is not None:
        if second.ancestor_in(first.block):
            return False
        if second is not first.parent and second.ancestor_in(first.parent.block) is first.parent:
            return True
        first = first.parent
    return False


def alias_breaches(predictor: Predictor) -> Iterator[Breach]:
    """Yield the ops that Paddle's inplace pass may allow to overwrite a buffer that another op reads."""
    for loan, is_certain in _Overwrites(predictor).harmful_loans():
        if loan.is_from_onednn:
            yield Breach(loan.op, faults.ONEDNN_ALIAS, _move_to_onednn_or_pin, is_certain and loan.is_certain)
        else:
            yield Breach(loan.op, faults.HIDDEN_ALIAS, Cure.give_own_buffer, is_certain and loan.is_certain)


def _move_to_onednn_or_pin(new: Cure) -> None:
    op = new.op
    x = op.operand(0)
    if op.name == "pd_op.silu":
        new.replace(new.make("swish", x))
    elif op.name == "pd_op.square" or (op.name == "pd_op.pow" and op.attrs.get("y") == 2):
        new.replace(new.make("multiply", x, x))
    else:
        new.give_own_buffer()
