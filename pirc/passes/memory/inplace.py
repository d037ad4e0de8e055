"""Let an op write its result into an operand that nothing needs afterwards.

(%1) = exp(%0)     →    (%1) = exp(%0)
(%2) = relu(%1)         (%2) = relu_(%1)
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pirc.analysis.aliases import Aliases
from pirc.analysis.liveness import Liveness
from pirc.analysis.overwrites import overwrite_conflict
from pirc.ir import Operation, Program, TensorType, Value
from pirc.ops import traits
from pirc.ops.kernel import is_kernel
from pirc.ops.registry import op_names
from pirc.ops.table import OpFacts
from pirc.ops.versions import creation_obstacle
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.report import Wording
from pirc.rewrite.rewriter import Rewriter
from pirc.targets.inplace import SHAPE_FREE, PaddleChoices, exclusion

_REGROUPING = {*SHAPE_FREE, *op_names("flatten reshape_grad flatten_grad squeeze_grad unsqueeze_grad")}


@dataclass(frozen=True)
class InplaceOptions:
    """The options of `inplace`."""

    mode: Literal["safe", "paddle", "max"] = option(
        "safe", help="Paddle's choices less the unsafe ones, exactly Paddle's, or all that can be proved safe"
    )


@register_pass("inplace", aliases=["inplace_pass"], options=InplaceOptions)
def inplace(program: Program, rewriter: Rewriter, options: InplaceOptions) -> None:
    """Turn ops into their inplace variants, which reuse an operand's buffer."""
    chooser = _Chooser(rewriter, options.mode)
    # Every op is judged on the program as it came, so all edits wait until the end.
    choices = [(op, chooser.choose(op)) for op in program.select(lambda op: _has_usable_variant(op.name, rewriter))]
    for op, choice in choices:
        if choice == "swap":
            rewriter.set_operands(op, op.operands[::-1])
        if choice != "leave":
            rewriter.make_inplace(op)
    if options.mode == "paddle" and not any(map(is_kernel, program.walk())):
        rewriter.report.warn(None, "Paddle's pass rewrites only the kernel dialect", "use mode=safe on this program")


def _keeps_element_count(name: str) -> bool:
    """Whether the op's result always has as many elements as the operand that its variant reuses."""
    return name in _REGROUPING or name in traits.UNARY or name in traits.UNARY_GRADIENT


def _has_usable_variant(name: str, rewriter: Rewriter) -> bool:
    """Whether the op has a variant with the same operands. `full_` has one more than `full`, so it is none."""
    facts, variant = rewriter.table.lookup(name), rewriter.table.lookup(name + "_")
    return facts is not None and variant is not None and len(facts.operands) == len(variant.operands)


class _Chooser:
    def __init__(self, rewriter: Rewriter, mode: str) -> None:
        self.rewriter = rewriter
        self.report = rewriter.report
        self.mode = mode
        self.paddle = PaddleChoices(rewriter.context)
        aliases = Aliases(rewriter.program, rewriter.table, pushes_copy=mode == "paddle")
        self.liveness = Liveness(rewriter.context, aliases)

    def choose(self, op: Operation) -> Literal["leave", "rename", "swap"]:
        variant = self.rewriter.table.inplace_variant(op)
        if variant is None or (self.mode == "paddle" and not is_kernel(op)):
            return "leave"
        is_paddles = self.paddle.chooses(op, variant)
        if is_paddles and self.mode == "paddle":
            if conflict := overwrite_conflict(op, variant, self.liveness):
                reason = conflict.explain(self.liveness)
                self.report.warn(
                    op, f"Paddle's rewrite to {variant.name} is unsafe: {reason}", "mode=safe leaves it out"
                )
            return self._accept(op, variant, "rename")
        if not is_paddles and self.mode != "max" and not self.report.wants_remarks:
            return "leave"
        obstacle = self._obstacle(op, variant, is_paddles)
        can_swap = obstacle is not None and self._can_swap(op, variant)
        if obstacle is None and (is_paddles or self.mode == "max"):
            return self._accept(op, variant, "rename")
        if can_swap and self.mode == "max":
            return self._accept(op, variant, "swap")
        self.report.missed(op, "inplace", lambda: self._explain(op, obstacle, is_paddles, can_swap))
        return "leave"

    def _accept(self, op: Operation, variant: OpFacts, how: Literal["rename", "swap"]) -> Literal["rename", "swap"]:
        def wording() -> str:
            operands = op.operands[::-1] if how == "swap" else op.operands
            reused = ", ".join(str(operands[slot]) for slot in variant.shares.values())
            swap = ", with its operands swapped" if how == "swap" else ""
            return (
                f"{variant.name} reuses the buffer of {reused}{swap}" if reused else f"{variant.name} shares no buffer"
            )

        self.report.applied(op, "inplace", wording)
        return how

    def _explain(self, op: Operation, obstacle: Wording | None, is_paddles: bool, can_swap: bool) -> str:
        if obstacle is None:
            return "Paddle's rules leave this op alone; mode=max would rewrite it"
        reason = obstacle if isinstance(obstacle, str) else obstacle()
        if can_swap:
            return f"{reason}; mode=max would reuse {op.operands[1]} instead"
        return f"{reason}; Paddle would rewrite it regardless" if is_paddles and is_kernel(op) else reason

    def _can_swap(self, op: Operation, variant: OpFacts) -> bool:
        if op.name not in traits.COMMUTATIVE or (self.mode != "max" and not self.report.wants_remarks):
            return False
        # Across dtypes or devices, the first operand decides which kernel runs.
        a, b = (None if operand is None else operand.type for operand in op.operands)
        is_alike = isinstance(a, TensorType) and isinstance(b, TensorType) and a.element == b.element
        return is_alike and self._obstacle(op, variant, is_paddles=False, is_swapped=True) is None

    def _obstacle(self, op: Operation, variant: OpFacts, is_paddles: bool, is_swapped: bool = False) -> Wording | None:
        """Say why the op cannot become its variant, or return None. If Paddle chose it, its sizes are known to fit."""
        if reason := exclusion(op) or creation_obstacle(self.rewriter.program, variant.name):
            return reason
        if op.name in traits.OPAQUE:
            return f"pirc cannot tell which buffers {variant.name} shares"
        if conflict := overwrite_conflict(op, variant, self.liveness, is_swapped):
            return lambda: conflict.explain(self.liveness)
        operands = op.operands[::-1] if is_swapped else op.operands
        for value in filter(None, [operands[slot] for slot in variant.writes.values()]):
            if reason := self.rewriter.guards.overwrite_obstacle(op, value, self.liveness.aliases):
                return reason
        if is_paddles:
            return None
        if not variant.writes:
            return f"{variant.name} reuses no buffer"
        misfits = (self._misfit(op, operands[slot], op.results[result]) for result, slot in variant.writes.items())
        return next(filter(None, misfits), None)

    def _misfit(self, op: Operation, operand: Value | None, result: Value) -> Wording | None:
        if operand is None:
            return "the operand that its variant overwrites is absent"
        a, b = operand.type, result.type
        if not (isinstance(a, TensorType) and isinstance(b, TensorType)) or (a.element, a.kind) != (b.element, b.kind):
            return lambda: f"{result}, a {b}, cannot take the place of {operand}, a {a}"
        if _keeps_element_count(op.name) or (a.element_count is not None and a.element_count == b.element_count):
            return None
        if None in (a.element_count, b.element_count) and self.rewriter.types.are_equal(operand, result):
            return None
        return lambda: f"{result}, a {b}, is not known to have the size of {operand}, a {a}"
