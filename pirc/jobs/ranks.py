"""Making, checking and measuring the programs of a distributed program's ranks."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.distributed.communication import Ranks, Ring, sent_bytes
from pirc.errors import Diagnostic, Location, PirError
from pirc.files import make_folder, write_files
from pirc.ir import Program
from pirc.jobs.rank_files import RINGS_FILE, rank_files, read_ranks
from pirc.jobs.reading import Listener, LoadOptions, Origin
from pirc.memory.buffers import Demand
from pirc.memory.sizes import Sizes
from pirc.ops.distributed import SHARD_TENSOR
from pirc.passes.distributed.dist2dense import Dist2DenseOptions, dist2dense
from pirc.passes.distributed.mix2dist import mix2dist
from pirc.passes.distributed.one_rank import OneRank
from pirc.passes.distributed.partition import prepare
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter
from pirc.targets.guards import PaddleGuards
from pirc.text.printer import print_program

if TYPE_CHECKING:
    from pirc.check.results import Comparison
    from pirc.check.tolerance import Tolerance
    from pirc.jobs.options import RunOptions


class Load(NamedTuple):
    """What one rank computes, holds and sends."""

    ops: int
    peak_bytes: int
    sent_bytes: dict[str, int]  # by collective


class Lowered(NamedTuple):
    """The program of one rank, with its rings and its load."""

    rank: int
    program: Program  # valid until the next is asked for, since ranks that are alike share one
    rings: dict[int, Ring]
    load: Load


def _rewriter(context: AnalysisContext) -> Rewriter:
    return Rewriter(context, Report(context.program, False), PaddleGuards)


def fold_annotations(context: AnalysisContext) -> None:
    """Run `mix2dist` if the program still has `shard_tensor` ops."""
    if context.program.find(SHARD_TENSOR):
        mix2dist(context.program, _rewriter(context))


def lower_ranks(context: AnalysisContext) -> Iterator[Lowered]:
    """Yield what `mix2dist,partition{rank=N},dist2dense` gives for each rank. This edits the program."""
    fold_annotations(context)
    world = prepare(_rewriter(context))
    pending = list(world)
    while pending:
        rewriter = _rewriter(context.snapshot())
        lowering, program = OneRank(rewriter, world, pending[0]), rewriter.program
        dist2dense(program, rewriter, Dist2DenseOptions())
        load = _load(Ranks({pending[0]: program}, {pending[0]: lowering.rings()}), pending[0], rewriter.context)
        for rank in list(filter(lowering.serves, pending)):
            lowering.become(rank)
            pending.remove(rank)
            yield Lowered(rank, program, lowering.rings(), load)


def _load(ranks: Ranks, rank: int, context: AnalysisContext) -> Load:
    demand = Demand(context, Sizes(context.program, 1, {}, context.table))
    return Load(len(context.program.walk()), demand.peak_bytes, sent_bytes(ranks.calls(rank)))


def measure_ranks(ranks: Ranks, paddle_version: str | None) -> dict[int, Load]:
    """The memory and the traffic of each rank."""
    return {rank: _load(ranks, rank, AnalysisContext(each, paddle_version)) for rank, each in ranks.programs.items()}


def check_ranks(
    origin: Origin | None,
    folder: str,
    loading: LoadOptions,
    options: RunOptions,
    listener: Listener,
    *,
    tolerance: Tolerance,
    trials: int | None,
) -> Comparison:
    """Run the ranks together, and compare them with the distributed program.

    Without that program, only check that the collectives of the ranks match.
    """
    from pirc.check.ranks import check_communication, compare_ranks, has_conditional_collectives
    from pirc.jobs.running import check_options, read_runnable

    ranks = read_ranks(folder, loading.paddle_version, listener)
    if origin is None:
        if has_conditional_collectives(ranks):
            listener.warn([Diagnostic("warning", Location(folder), "each branch and loop is taken to run once")])
        return check_communication(ranks)
    whole = read_runnable(origin, loading, listener)
    fold_annotations(whole)
    checks = replace(check_options(options, listener, whole), tolerance=tolerance, trials=trials)
    return compare_ranks(whole, ranks, checks, loading.paddle_version)


def write_ranks(origin: Origin, folder: str, paddle_version: str | None, listener: Listener) -> dict[int, Load]:
    """Lower a distributed program, and write each rank's program and the rings."""
    context = AnalysisContext(origin.read_valid(paddle_version, listener), paddle_version)
    lowered = {each.rank: (print_program(each.program), each) for each in lower_ranks(context)}
    if stale := sorted(rank_files(folder).keys() - lowered.keys()):
        message = f"this folder holds rank{stale[0]}.pir, which would pass for one of the program's ranks"
        raise PirError(Location(folder), message, remedy="remove it, or choose another folder")
    rings = ",\n".join(f'  "{rank}": {json.dumps(lowered[rank][1].rings)}' for rank in sorted(lowered))
    contents = {f"rank{rank}.pir": text for rank, (text, _) in lowered.items()} | {RINGS_FILE: f"{{\n{rings}\n}}\n"}
    make_folder(folder)
    write_files({os.path.join(folder, name): text for name, text in contents.items()})
    return {rank: lowered[rank][1].load for rank in sorted(lowered)}
