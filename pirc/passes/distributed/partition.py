"""Keep one rank's ops, with the communication that they need. `dist2dense` then gives them plain types.

(%2) = matmul(%0, %1) -> …Partial(SUM)         →    (%2) = matmul(%0, %1)
(%3) = relu(%2) {operand(0): Replicate}              (%5) = all_reduce(dtensor_to_local(%2))
                                                     (%3) = relu(dtensor_from_local(%5))
"""

from __future__ import annotations

from dataclasses import dataclass

from pirc.distributed.meshes import find_ranks
from pirc.errors import PirError, spans
from pirc.ir import Program
from pirc.passes.distributed.limits import require_partitionable
from pirc.passes.distributed.one_rank import OneRank
from pirc.passes.distributed.placement import place_reshards
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter


@dataclass(frozen=True)
class PartitionOptions:
    """The options of `partition`."""

    rank: int = option(0, help="the process whose program is wanted")


@register_pass("partition", options=PartitionOptions)
def partition(program: Program, rewriter: Rewriter, options: PartitionOptions) -> None:
    """Keep one rank's ops of a distributed program, and insert the collectives that they need."""
    OneRank(rewriter, prepare(rewriter, options.rank), options.rank)


def prepare(rewriter: Rewriter, wanted_rank: int | None = None) -> tuple[int, ...]:
    """Check the program and place its reshards, which is the same for every rank. Return the ranks."""
    program = rewriter.program
    require_partitionable(program)
    ranks = find_ranks(program)
    if not ranks:
        raise PirError(program.location, "this program is not distributed: no tensor lies on a mesh")
    if wanted_rank is not None and wanted_rank not in ranks:
        raise PirError(program.location, f"there is no rank {wanted_rank}: the meshes hold {spans(ranks)}")
    _ = rewriter.context.unnamed_outputs  # taken before an edit can leave another result unused
    place_reshards(rewriter)
    return ranks
