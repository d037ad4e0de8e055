"""Whether the programs of the ranks, run together, do what a distributed program does."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from math import lcm, prod
from typing import Any

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import Output
from pirc.check.equivalence import CheckOptions
from pirc.check.evidence import dtype_of
from pirc.check.rank_tracing import Recorder, Verdict, first_divergence
from pirc.check.results import Comparison, Difference, Inconclusive
from pirc.check.seeding import ORDINARY_TRIALS, Seeder
from pirc.check.shards import counterparts, piece_for
from pirc.distributed.communication import Ranks, Stall
from pirc.distributed.meshes import find_meshes, find_ranks
from pirc.errors import Diagnostic, PirError, spans
from pirc.interp.call import Communicator
from pirc.interp.interpreter import Interpreter, Run
from pirc.interp.random_streams import RandomStreams
from pirc.interp.ranks import run_together
from pirc.ir import DistAttr, Program, Value
from pirc.ops.collectives import collective_of
from pirc.ops.distributed import layout_of

_DROPOUTS = ("pd_op.dropout", "pd_op.dropout_grad", "pd_op.fused_dropout_add", "pd_op.fused_dropout_add_grad")
_STEP_RTOL = 1e-3  # of a parameter's largest step, which comes of long sums


def check_communication(ranks: Ranks) -> Comparison:
    """Find a deadlock, or collectives that disagree, without running anything."""
    try:
        ranks.meet()
    except Stall as stall:
        return Comparison(_stalled(stall))
    return Comparison()


def has_conditional_collectives(ranks: Ranks) -> bool:
    """Whether any rank communicates inside a branch or a loop."""
    return any(op.parent and collective_of(op) for program in ranks.programs.values() for op in program.walk())


def compare_ranks(
    whole: AnalysisContext, ranks: Ranks, options: CheckOptions, paddle_version: str | None
) -> Comparison:
    """Run the ranks together, and compare them with the distributed program.

    Raises PirError if that program cannot be run, and Inconclusive if nothing was compared.
    """
    if (wanted := find_ranks(whole.program)) != tuple(ranks.programs):
        message = f"the meshes hold rank {spans(wanted) or 'none'}, but there are programs for {spans(ranks.programs)}"
        raise PirError(whole.program.location, message)
    found = check_communication(ranks)
    # Only a run knows which branches are taken.
    if found.differences and not has_conditional_collectives(ranks):
        return found
    return _Comparer(whole, ranks, options, paddle_version).compare()


def _stalled(stall: Stall) -> list[Difference]:
    cause = next((each for each in stall.diagnostics if each.severity == "note"), None)
    errors = [each for each in stall.diagnostics if each is not cause]
    return [Difference("stall", "", each.location, each.message, cause=cause) for each in errors]


def _turn_off_dropout(program: Program) -> bool:
    drawing = [op for op in program.find(*_DROPOUTS) if not op.attrs.get("is_test")]
    for op in drawing:
        op.attrs = op.attrs.updated({"is_test": True})
    return bool(drawing)


def _holds(value: Value, rank: int) -> bool:
    return (layout := layout_of(value)) is None or rank in (layout.mesh.process_ids or ())


class _Comparer:
    def __init__(self, whole: AnalysisContext, ranks: Ranks, options: CheckOptions, paddle_version: str | None) -> None:
        self.ranks, self.options, self.result = ranks, options, Comparison()
        if sum(map(_turn_off_dropout, (whole.program, *ranks.programs.values()))):
            message = "dropout is turned off for the comparison, since each rank draws its own mask"
            self.result.warnings.append(Diagnostic("note", whole.program.location, message))
        self.whole = Interpreter(whole)
        self.parts = {rank: Interpreter(AnalysisContext(each, paddle_version)) for rank, each in ranks.programs.items()}
        # An open size must divide among the ranks of any mesh.
        open_size = options.dynamic_size or 2 * lcm(*(prod(mesh.shape) for mesh in find_meshes(whole.program)))
        self.seeder = Seeder([self.whole], options.inputs, options.limits, options.seed, open_size)

    def compare(self) -> Comparison:
        result = self.result
        while not result.differences and result.trials < (self.options.trials or ORDINARY_TRIALS):
            result.inputs = self.seeder.inputs(result.trials) | dict(self.options.inputs)
            result.differences = self._trial(result.inputs)
            result.trials += 1
        if not (result.differences or result.compared):
            message = "nothing was compared: no output or changed input holds a finite number"
            raise Inconclusive(self.whole.program.location, message)
        return result

    def _run_whole(self, inputs: Mapping[str, Any], recorder: Recorder | None = None) -> Run:
        streams = RandomStreams(self.options.seed)
        run = self.whole.run(
            inputs, limits=self.options.limits, streams=streams, observer=recorder, tolerates_types=True
        )
        if streams.has_drawn:
            message = "cannot compare: the program draws random numbers, and each rank would draw others"
            raise Inconclusive(self.whole.program.location, message)
        return run

    def _run_rank(self, rank: int, given: Mapping[str, Any], recorder: Recorder | None, talk: Communicator) -> Run:
        try:
            inputs = self._pieces(given, rank)
            return self.parts[rank].run(
                inputs, limits=self.options.limits, observer=recorder, tolerates_types=True, communicate=talk
            )
        except Stall:
            raise
        except PirError as error:
            raise PirError(error.location, f"rank {rank} fails: {error.message}") from None

    def _pieces(self, inputs: Mapping[str, Any], rank: int) -> dict[str, Any]:
        given = {**(self.whole.program.weights or {}), **inputs}
        own = [port for port in self.whole.ports if port.name in given and _holds(port.value, rank)]
        return {port.name: piece_for(np.asarray(given[port.name]), layout_of(port.value), rank) for port in own}

    def _run_ranks(self, inputs: Mapping[str, Any], recorders: Mapping[int, Recorder]) -> dict[int, Run]:
        starters = {rank: partial(self._run_rank, rank, inputs, recorders.get(rank)) for rank in self.parts}
        return run_together(self.ranks, starters)

    def _trial(self, inputs: dict[str, Any]) -> list[Difference]:
        expected = self._run_whole(inputs)
        try:
            runs = self._run_ranks(inputs, {})
        except Stall as stall:
            return _stalled(stall)
        except PirError as error:
            return [Difference("failure", "second", error.location, error.message)]
        found = [*self._output_differences(expected, runs), *self._input_differences(inputs, expected, runs)]
        if found:
            whole, recorders = Recorder(), {rank: Recorder() for rank in self.parts}
            self._run_whole(inputs, whole)
            self._run_ranks(inputs, recorders)
            cause = first_divergence(self.whole.context, whole, self.ranks.programs, recorders, self._verdict)
            found[0] = replace(found[0], cause=cause)
        return found

    def _own_name(self, output: Output, rank: int) -> str:
        """Return an output's name on a rank. Outputs that no op names are numbered on each rank separately."""
        unnamed = [each for each in self.whole.outputs if each.op is None and _holds(each.value, rank)]
        return output.name if output.op else f"output_{unnamed.index(output)}"

    def _output_differences(self, expected: Run, runs: Mapping[int, Run]) -> Iterator[Difference]:
        for output in self.whole.outputs:
            holders = [rank for rank in runs if _holds(output.value, rank)]
            pieces = {rank: runs[rank].outputs.get(self._own_name(output, rank)) for rank in holders}
            if layout_of(output.value) is None:  # a dense value lies wherever its operands do
                pieces = {rank: piece for rank, piece in pieces.items() if piece is not None} or pieces
            yield from self._judged("output", output.name, output.value, expected.outputs[output.name], pieces)

    def _input_differences(
        self, given: Mapping[str, Any], expected: Run, runs: Mapping[int, Run]
    ) -> Iterator[Difference]:
        changed = expected.overwritten.union(*(run.overwritten for run in runs.values()))
        for port in (port for port in self.whole.ports if port.name in changed and port.name in expected.inputs):
            pieces = {rank: run.inputs.get(port.name) for rank, run in runs.items() if _holds(port.value, rank)}
            if layout_of(port.value) is None or port.name not in expected.overwritten:
                pieces = {rank: piece for rank, piece in pieces.items() if piece is not None}
            old = given.get(port.name, (self.whole.program.weights or {}).get(port.name))
            yield from self._judged("input", port.name, port.value, expected.inputs[port.name], pieces, old)

    def _judged(
        self, kind: Any, name: str, value: Value, whole: Any, pieces: Mapping[int, Any], old: Any = None
    ) -> Iterator[Difference]:
        if not isinstance(whole, np.ndarray):
            return
        if np.isfinite(whole).any():
            self.result.compared.add((kind, name))
        verdict = self._verdict(value, layout_of(value), whole, pieces)
        if verdict is None and old is not None and whole.dtype.kind == "f":
            verdict = self._update_verdict(value, np.asarray(old, whole.dtype), whole, pieces)
        if verdict:
            program = self.ranks.programs[verdict.ranks[0]]
            side = self.parts[verdict.ranks[0]]
            own = next((each for each in (side.outputs if kind == "output" else side.ports) if each.name == name), None)
            place = program.locate(own.value) if own else program.location
            what = f"output '{name}'" if kind == "output" else f"what is left in '{name}'"
            yield Difference(
                kind, name, place, f"on rank {spans(verdict.ranks)}, {what} {verdict.fault}", verdict.error
            )

    def _verdict(self, value: Value, layout: DistAttr | None, whole: Any, pieces: Mapping[int, Any]) -> Verdict | None:
        for ranks, wanted, got in counterparts(whole, layout, pieces):
            if not isinstance(got, np.ndarray):
                return Verdict(ranks, "is missing")
            if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
                return Verdict(ranks, f"is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}")
            gap = self.options.tolerance.gap(wanted, got, dtype_of(value, wanted))
            if gap.differing_count:
                count = f"{gap.differing_count:,} of {got.size:,} elements"
                return Verdict(ranks, f"differs in {count}, by up to {gap.largest_error:.3g}", gap.largest_error)
            self.result.largest_error = max(self.result.largest_error, gap.largest_error)
        return None

    def _update_verdict(self, value: Value, old: Any, new: Any, pieces: Mapping[int, Any]) -> Verdict | None:
        """Compare a parameter relative to the size of its update, since a wrong gradient is small beside it."""
        if self.options.tolerance.atol is not None or old.shape != new.shape or not np.isfinite(new).all():
            return None
        step = float(np.abs(new - old).max(initial=0))
        rounding = 4 * float(np.finfo(new.dtype).eps) * float(np.abs(new).max(initial=0))
        tolerance = self.options.tolerance._replace(rtol=0, atol=rounding + _STEP_RTOL * step)
        for ranks, wanted, got in counterparts(new, layout_of(value), pieces):
            gap = tolerance.gap(wanted, got, dtype_of(value, wanted))
            if gap.differing_count and dtype_of(value, wanted).byte_count > 2:
                return Verdict(
                    ranks, f"differs by up to {gap.largest_error:.3g}, in a step of {step:.3g}", gap.largest_error
                )
        return None
