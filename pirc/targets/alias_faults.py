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
from pirc.targets import TARGETS
from pirc.targets.cure import KEPT, Cure
from pirc.targets.fault import WITH_ONEDNN, Fault
from pirc.targets.inplace import PaddleChoices, exclusion, fits, is_freeable
from pirc.targets.lowering import Layout, Lowering, names

_ONLY_SHARE = names("assign unsqueeze squeeze reshape flatten")


class _Loan(NamedTuple):
    """A buffer that an op took for its result."""

    op: Operation
    owner: Value
    is_from_onednn: bool


class _Overwrites:
    """Follows Paddle's inplace pass through a program."""

    def __init__(self, lowering: Lowering) -> None:
        self.lowering = lowering
        self.context = lowering.context
        self.aliases = Aliases(self.context.program, self.context.table)
        self.choices = PaddleChoices(self.context)
        self.loans: dict[Value, list[_Loan]] = {}  # by the value that holds the buffer now
        self.lent: dict[Value, list[_Loan]] = defaultdict(list)  # by its owner

    def harmful_loans(self) -> Iterator[_Loan]:
        for op in self.lowering.ops:
            facts = self.context.table.facts(op)
            for value in written_operands(op, facts) if facts else ():
                yield from self._still_needed(self.loans.get(value, []), op)
                yield from (loan for loan in self.lent[value] if self._is_read_after(loan.op.result, op))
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
        if variant is None or exclusion(op) or self.lowering.runs_in_onednn(op) or op.result in self.lowering.constants:
            return
        is_chosen = self.choices.chooses(op, variant)
        for index, slot in variant.declared_inplace.items():
            operand, result = op.operands[slot], op.results[index]
            if operand is None:
                continue
            if self.lowering.lies_plainly(operand) and fits(op, operand, result) and is_freeable(result):
                yield result, [_Loan(op, operand, True)]
            elif is_chosen and self.lowering.layout(operand) is Layout.PADDLE:
                buffer = self.aliases.shared_buffer(operand)
                # A loop that never runs hands on its operand.
                is_from_loop = operand.op is not None and operand.op.name == WHILE
                hidden = buffer.values if buffer and (buffer.hidden_by or is_from_loop) else []
                earlier = [value for value in hidden if value is not operand and _is_made_before(value, op)]
                # To Paddle a `combine` is the last read of its items, though the list is read later.
                listed = [operand] if any(user.name == COMBINE for user in operand.users) else []
                yield result, [*self.loans.get(operand, []), *(_Loan(op, each, False) for each in earlier + listed)]

    def _still_needed(self, loans: list[_Loan], writer: Operation) -> list[_Loan]:
        def owners(loan: _Loan) -> list[Value]:
            return self.lowering.merged_with(loan.owner) if loan.is_from_onednn else [loan.owner]

        return [loan for loan in loans if any(self._is_read_after(owner, writer) for owner in owners(loan))]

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


def _culprits(lowering: Lowering, is_from_onednn: bool) -> list[Operation]:
    return [loan.op for loan in _Overwrites(lowering).harmful_loans() if loan.is_from_onednn == is_from_onednn]


def _pin(new: Cure) -> None:
    """The predictor makes equal ops one whether or not they are pinned, so all of them are."""
    for op in [value.op for value in new.lowering.merged_with(new.op.result)]:
        if op is not None and op.block is not None:
            _pin_one(Cure(op, new.rewriter, new.lowering))


def _pin_one(new: Cure) -> None:
    """Paddle gives a persistable result a buffer of its own. That buffer must not become an output's, or a loop's."""
    op = new.op
    pinned = new.again(persistable=(True,) * len(op.results), **KEPT)
    assert pinned.op is not None
    facts = [new.rewriter.table.facts(user) for user in op.result.users]
    is_handed_on = any(each is None or each.shares or each.name in (*OUTPUTS, YIELD, WHILE) for each in facts)
    new.replace(new.make("assign", pinned, **KEPT) if is_handed_on else pinned, *pinned.op.results[1:])


def _move_to_onednn_or_pin(new: Cure) -> None:
    op = new.op
    x = op.operand(0)
    if op.name == "pd_op.silu":
        new.replace(new.make("swish", x))
    elif op.name == "pd_op.square" or (op.name == "pd_op.pow" and op.attrs.get("y") == 2):
        new.replace(new.make("multiply", x, x))
    else:
        _pin(new)


FAULTS = [
    Fault(
        "onednn-alias",
        WITH_ONEDNN,
        pattern="an op outside oneDNN whose operand comes from oneDNN and is read again, as in silu(y) + y",
        symptom="overwrites the operand, and gives wrong numbers",
        remedy="uses an op of oneDNN's, or gives the result a buffer of its own",
        find=lambda lowering: _culprits(lowering, is_from_onednn=True),
        cure=_move_to_onednn_or_pin,
    ),
    Fault(
        "hidden-alias",
        TARGETS,
        pattern="an op whose operand has an alias, by detach(), a list, an if or a while, that is read later",
        symptom="overwrites the operand, and gives wrong numbers",
        remedy="gives the result a buffer of its own",
        find=lambda lowering: _culprits(lowering, is_from_onednn=False),
        cure=_pin,
    ),
]
