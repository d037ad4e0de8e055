"""Plan one arena for the program's buffers, and write the plan onto the ops.

(%1) = exp(%0)     →    (%1) = exp(%0)   {memory_offsets:[0],memory_sizes:[256]}
(%2) = sin(%1)          (%2) = sin(%1)   {memory_offsets:[256],memory_sizes:[256]}
(%3) = cos(%2)          (%3) = cos(%2)   {memory_offsets:[0],memory_sizes:[256]}
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal

from pirc.ir import Operation, Program
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter


@dataclass(frozen=True)
class MemoryOptions:
    """The options of `memory-optimize`."""

    strategy: Literal["offsets", "clusters"] = option("offsets", help="pack one arena, or make Paddle's clusters")
    align: int = option(64, help="every offset is a multiple of this")
    batch: int = option(1, help="the size of each input's first -1")


@register_pass("memory-optimize", aliases=["memory_optimize_pass"], options=MemoryOptions, describes_ops=True)
def memory_optimize(program: Program, rewriter: Rewriter, options: MemoryOptions) -> None:
    """Give each buffer a place in one arena, as attributes that `pirc run --plan` follows."""
    from pirc.analysis.types.input_sizes import spell_shape
    from pirc.memory.attributes import planned_attributes
    from pirc.memory.buffers import Demand, tensor_name
    from pirc.memory.plan import make_plans
    from pirc.memory.sizes import Sizes

    sizes = Sizes(program, options.batch)
    demand = Demand(rewriter.context, sizes)
    (plan,) = make_plans(demand, options.strategy, alignment=options.align)
    for op, attrs in planned_attributes(plan).items():
        rewriter.set_attrs(op, attrs)
        rewriter.report.applied(op, "memory-optimize", partial(_placement, op, plan.arena_bytes))
    for tensor, reason, _ in demand.unplanned:
        if producer := tensor[0].op:
            rewriter.report.missed(producer, "memory-optimize", f"{tensor_name(tensor)} is left out: {reason}")
    if sizes.assumed:
        name, shape = next(iter(sizes.assumed.items()))
        message = f"the plan holds for inputs no larger than it assumed: '{name}' is {spell_shape(shape)}"
        rewriter.report.warn(None, message, "memory-optimize{batch=N} plans for another batch size")


def _placement(op: Operation, arena_bytes: int) -> str:
    from pirc.memory.attributes import OFFSETS, SIZES

    if OFFSETS not in op.attrs:
        return f"{op.name} no longer needs a buffer"
    places = [f"{size:,} bytes at {offset:,}" for offset, size in zip(op.attrs[OFFSETS], op.attrs[SIZES], strict=True)]
    return f"{op.name} takes {', '.join(places)}, in an arena of {arena_bytes:,}"
