"""Whether two programs do the same, judged by running both on the same inputs."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.training import updates
from pirc.check.boundaries import Boundaries, Decisions
from pirc.check.evidence import Evidence, Pair, Suspect, dtype_of
from pirc.check.interfaces import interface_differences, interface_notes, require_own_weights
from pirc.check.near_ties import DecisionLog, DecisionReplay, decides
from pirc.check.results import Comparison, Difference, Inconclusive, quoted
from pirc.check.rounding import PERTURBED_RUNS, Perturber
from pirc.check.seeding import SPREAD_COUNT, Seeder, is_extreme
from pirc.check.tolerance import DEFAULT_RTOL, Tolerance
from pirc.check.tracing import DivergenceFinder, Trace
from pirc.errors import Diagnostic, Location, counted
from pirc.interp.call import OpFailure
from pirc.interp.finite import NonFiniteFinder
from pirc.interp.inputs import is_needed
from pirc.interp.interpreter import Interpreter, Run, RunError
from pirc.interp.limits import Limits
from pirc.interp.observer import Observer
from pirc.interp.random_streams import RandomStreams
from pirc.interp.storage import sized, tensor_types
from pirc.ir import DType, Operation, Program
from pirc.ops.structure import YIELD

LEAST_TRIALS = 5
_FEW_VALUES, _FEW_ELEMENTS = 300, 200_000
_MOST_EXPLAINED = 5
_MOST_NAMED = 5
_SHAPE_ONLY = frozenset({"shape", "shape64", "numel", "full_like"})


@dataclass(frozen=True)
class CheckOptions:
    """The inputs, the tolerance and the limits for a comparison."""

    inputs: Mapping[str, Any] = field(default_factory=dict)  # the rest are seeded
    tolerance: Tolerance = field(default_factory=Tolerance)
    limits: Limits = field(default_factory=Limits)
    seed: int = 0
    trials: int | None = None  # by default a few, and more while some branch has not run or some result is all NaN
    dynamic_size: int | None = None


class _Attempt(NamedTuple):
    """A run of the first program."""

    inputs: dict[str, Any]
    run: Run
    streams: RandomStreams


def compare(
    first: Program | AnalysisContext,
    second: Program | AnalysisContext,
    options: CheckOptions | None = None,
    observer: Observer | None = None,
) -> Comparison:
    """Run both programs, and compare their outputs, what they print, and what they leave in their inputs.

    Raises PirError if either has ops that cannot be run or the first fails, and Inconclusive if nothing was learnt.
    """
    return _Comparer(Interpreter(first), Interpreter(second), options or CheckOptions(), observer).compare()


class _Comparer:
    def __init__(self, first: Interpreter, second: Interpreter, options: CheckOptions, observer: Observer | None):
        self.first, self.second, self.options, self.observer = first, second, options, observer
        require_own_weights(first.program, second.program, options.inputs)
        self.seeder = Seeder([first, second], options.inputs, options.limits, options.seed, options.dynamic_size)
        self.result = Comparison()
        self.evidence = Evidence(second.program, options.tolerance, self.result)
        self.boundaries = Boundaries()
        self.updated = {*updates(first.context), *updates(second.context)}
        self.state: dict[str, Any] = {}  # the optimiser's, as the last trial left it
        self.is_random = False
        self.unreached = {*first.steps, *second.steps}
        self.mistyped: dict[Diagnostic, None] = {}

    def compare(self) -> Comparison:
        result, failures = self.result, []
        result.differences = list(interface_differences(self.first, self.second, self.seeder.ports))
        least = SPREAD_COUNT if self._is_small() else LEAST_TRIALS
        for trial in range(0 if result.differences else self.options.trials or SPREAD_COUNT):
            try:
                # Given inputs are the user's own, and no more extreme in one trial than in another.
                result.differences = self._trial(self._first_run(trial), is_extreme(trial) and bool(self.seeder.ports))
                result.trials += 1
            except RunError as error:
                # A program may rightly fail on extreme inputs.
                if not (is_extreme(trial) and result.trials):
                    failures.append(error)
            is_repetition = not self.seeder.ports and not self.is_random
            is_thorough = not self.unreached and self.evidence.only_nan.keys() <= result.compared
            is_enough = not self.options.trials and trial + 1 >= least and result.trials and is_thorough
            is_hopeless = not result.trials and len(failures) >= LEAST_TRIALS
            if result.differences or is_repetition or is_enough or is_hopeless:
                break
        if not result.differences and not result.trials:
            failures[0].diagnostics += self.seeder.blame()
            raise failures[0]
        if not (result.differences or self.options.trials) and least == SPREAD_COUNT:
            self._probe_boundaries()
        if not (result.differences or self.options.trials):
            self._probe_sizes()
        self._conclude(failures)
        return result

    def _is_small(self) -> bool:
        """Whether all trials together cost about as much as starting pirc. Timing them would not be reproducible."""
        values = self.first.program.values()
        types = [tensor for value in values for tensor in tensor_types(value.type)]
        return len(values) <= _FEW_VALUES and sum(math.prod(sized(tensor, 8)) for tensor in types) <= _FEW_ELEMENTS

    def _inputs_of(self, side: Interpreter, seeded: dict[str, Any]) -> dict[str, Any]:
        other = self.second if side is self.first else self.first
        borrowed, own = other.program.weights or {}, side.program.weights or {}
        names = {port.name for port in side.ports if port.kind == "parameter"}
        return {name: borrowed[name] for name in names if name in borrowed and name not in own} | seeded

    def _run(self, side: Interpreter, inputs: dict[str, Any], streams: RandomStreams, observer: Observer | None) -> Run:
        limits, given = self.options.limits, self._inputs_of(side, inputs)
        run = side.run(given, limits=limits, streams=streams, observer=observer, tolerates_types=True)
        self.unreached -= run.blocks
        self.mistyped.update(dict.fromkeys(run.mistyped))
        return run

    def _attempt(self, generated: dict[str, Any], trial: int) -> _Attempt:
        if trial % 2:
            generated = generated | {name: self.state[name] for name in self.state.keys() & generated.keys()}
        inputs, streams = generated | dict(self.options.inputs), RandomStreams(self.options.seed + trial)
        decisions = Decisions(self.observer)
        run = self._run(self.first, inputs, streams, decisions)
        self.state = self.seeder.optimizer_state.left_by(run.inputs)
        self.boundaries.note(generated, decisions)
        self.is_random |= bool(streams.has_drawn)
        return _Attempt(inputs, run, streams)

    def _first_run(self, trial: int) -> _Attempt:
        """Run the first program. If it fails at this trial's own sizes, fall back to the usual ones."""
        if self.seeder.is_resized(trial):
            with suppress(RunError):
                return self._attempt(self.seeder.inputs(trial, resizes=True), trial)
        if trial:
            return self._attempt(self.seeder.inputs(trial), trial)
        return self.seeder.first_run(lambda generated: self._attempt(generated, trial))

    def _probe_boundaries(self) -> None:
        for probe in self.boundaries.probes():
            with suppress(RunError):
                self.result.differences = self._trial(self._attempt(probe, 0), is_lenient=True)
                self.result.trials += 1
            if self.result.differences:
                return

    def _probe_sizes(self) -> None:
        trials = self.seeder.size_trials()
        for sizes in trials.sizes:
            with suppress(RunError):
                attempt = self._attempt(self.seeder.inputs(0, sizes=sizes), 0)
                self.result.differences = self._trial(attempt, is_lenient=False)
                self.result.trials += 1
            if self.result.differences:
                return
        for ((name, axis), size, _), side, op in trials.left_out[:_MOST_NAMED]:
            place = (self.first, self.second)[side].program.locate(op)
            message = f"not compared where {name}[{axis}] passes {size}, which {op.name} depends on"
            self.result.warnings.append(Diagnostic("warning", place, message, "try such a size with --shape"))

    def _trial(self, attempt: _Attempt, is_lenient: bool) -> list[Difference]:
        inputs, expected, streams = attempt
        self.result.inputs = inputs
        try:
            got = self._run(self.second, inputs, RandomStreams(streams.seed, streams), self.observer)
        except RunError as error:
            message = f"only the second program fails{self.seeder.in_words(inputs)}: {error.message}"
            return [Difference("failure", "second", error.location, message)]
        undefined = [
            Difference("undefined", name, fault.location, fault.message)
            for name, run in (("first", expected), ("second", got))
            for fault in run.undefined
        ]
        judged = (self.evidence.suspect(pair, is_lenient) for pair in self._pairs(expected, got))
        suspects = [suspect for suspect in judged if suspect]
        if suspects and is_lenient and self._overflows_float16(attempt):
            suspects = []
        if suspects and any(map(decides, self.second.calls)):
            suspects = self._beyond_near_ties(suspects, attempt, is_lenient)
        found = self._beyond_rounding(suspects, inputs, streams) + list(self._lost_writes(expected, got))
        if len(expected.printed) != len(got.printed):
            message = f"prints {counted(len(got.printed), 'time')}, and the first program {len(expected.printed):,}"
            found.append(Difference("print", "", self.second.program.location, message))
        return undefined + (self._explained(found, inputs, streams.seed) if found else [])

    def _beyond_near_ties(self, suspects: list[Suspect], attempt: _Attempt, is_lenient: bool) -> list[Suspect]:
        """Return the suspects that still differ once the second program breaks near ties as the first does."""
        log, streams = DecisionLog(), RandomStreams(attempt.streams.seed)
        replay = DecisionReplay(log, self.second, self.options.tolerance)
        try:
            expected = self._run(self.first, attempt.inputs, streams, log)
            got = self._run(self.second, attempt.inputs, RandomStreams(streams.seed, streams), replay)
        except (RunError, OpFailure):
            return suspects
        if not replay.replayed:
            return suspects
        left = [each for pair in self._pairs(expected, got) if (each := self.evidence.suspect(pair, is_lenient))]
        op, self.result.has_near_ties = replay.replayed[0], True
        message = f"rounding decides a near tie in {op.name}, so both sides were made to break it the same way"
        note = Diagnostic("note", self.second.program.locate(op), message)
        self.result.warnings += [] if note in self.result.warnings else [note]
        keys = {(each.pair.kind, each.pair.name) for each in left}
        is_slight = all(each.may_be_noise for each in left)
        return [
            each._replace(may_be_noise=each.may_be_noise or is_slight)
            for each in suspects
            if (each.pair.kind, each.pair.name) in keys
        ]

    def _overflows_float16(self, attempt: _Attempt) -> bool:
        """Whether the first program overflows in float16. A fused op computes in float32, and rightly does not."""
        finder = NonFiniteFinder()
        self._run(self.first, attempt.inputs, RandomStreams(attempt.streams.seed), finder)
        results = finder.found[0].results if finder.found else []
        return any(tensor.dtype is DType.FLOAT16 for result in results for tensor in tensor_types(result.type))

    def _lost_writes(self, expected: Run, got: Run) -> Iterator[Difference]:
        sides = (self.first, expected, self.second, "first"), (self.second, got, self.first, "second")
        for side, run, other, which in sides:
            lost = run.overwritten - {port.name for port in other.ports}
            for name, port in {port.name: port for port in side.ports if port.name in lost}.items():
                message = f"only the {which} program has the input '{name}', and it writes to it"
                yield Difference("input", name, side.program.locate(port.value), message)

    def _pairs(self, expected: Run, got: Run) -> Iterator[Pair]:
        for output in {output.name: output for output in self.second.outputs}.values():
            is_shape_only = output.op is not None and not self.second.context.exports_contents(output.op)
            contents = expected.outputs.get(output.name), got.outputs.get(output.name)
            yield Pair("output", output.name, output.value, *contents, is_shape_only)
        for port in {port.name: port for port in self.second.ports}.values():
            is_shared = port.name in expected.inputs and port.name in got.inputs
            if is_shared and (port.name in expected.overwritten or port.name in got.overwritten):
                contents = expected.inputs[port.name], got.inputs[port.name]
                start = expected.starts[port.name] if port.name in self.updated else None
                yield Pair("input", port.name, port.value, *contents, start=start)
        for (_, before), (op, after) in zip(expected.printed, got.printed, strict=False):
            yield Pair("print", str(op.attrs.get("message") or op.operands[0]), op.result, before, after)

    def _beyond_rounding(
        self, suspects: list[Suspect], inputs: dict[str, Any], streams: RandomStreams
    ) -> list[Difference]:
        for run in range(PERTURBED_RUNS):
            if not any(suspect.may_be_noise for suspect in suspects):
                break
            fresh = RandomStreams(streams.seed)
            try:
                expected = self._run(self.first, inputs, fresh, Perturber(self.first, run))
                got = self._run(self.second, inputs, RandomStreams(fresh.seed, fresh), Perturber(self.second, run))
            except RunError:
                continue
            perturbed = {(pair.kind, pair.name): pair for pair in self._pairs(expected, got)}
            suspects = [each for each in suspects if not each.is_noise(perturbed.get((each.pair.kind, each.pair.name)))]
        return [suspect.difference for suspect in suspects]

    def _explained(self, differences: list[Difference], inputs: dict[str, Any], seed: int) -> list[Difference]:
        """Run both again, traced, which is too slow to do before a difference is known."""
        traces, streams = (Trace(self.first), Trace(self.second)), RandomStreams(seed)
        expected = self._run(self.first, inputs, streams, traces[0])
        pairs = self._pairs(expected, self._run(self.second, inputs, RandomStreams(seed, streams), traces[1]))
        by_key: dict[tuple[str, str], Pair] = {(pair.kind, pair.name): pair for pair in pairs if pair.kind != "print"}
        finder = DivergenceFinder(*traces)
        for index, difference in enumerate(differences[:_MOST_EXPLAINED]):
            pair = by_key.get((difference.kind, difference.name))
            if pair and isinstance(pair.got, np.ndarray) and isinstance(pair.expected, np.ndarray):
                rtol = DEFAULT_RTOL.get(dtype_of(pair.value, pair.got), DEFAULT_RTOL[DType.FLOAT32])
                differences[index] = replace(difference, cause=finder.explain(pair.expected, pair.got, rtol))
        return differences

    def _generated_parameters(self, side: Interpreter, other: Interpreter) -> list[str]:
        """List the generated parameters that only this side has. A pass may have computed them from the other's."""
        names = self.seeder.ports.keys() - {port.name for port in other.ports}
        ports = [port for port in side.ports if port.kind == "parameter" and is_needed(port, side.context)]
        return [port.name for port in ports if port.name in names]

    def _conclude(self, failures: list[RunError]) -> None:
        result, place = self.result, self.second.program.location

        def warn(message: str, location: Location | None = place, remedy: str | None = None) -> None:
            result.warnings.append(Diagnostic("warning", location, message, remedy))

        result.warnings += list(self.mistyped)[:_MOST_NAMED]
        result.warnings += list(interface_notes(self.first.program, self.second.program))[:_MOST_NAMED]
        if result.differences:
            remedy = "compare the saved models, or give the parameters with --inputs"
            if result.trials and (new := self._generated_parameters(self.second, self.first)):
                message = f"cannot compare: only the second program has {quoted(new)}, and there are no weights"
                raise Inconclusive(place, message, remedy=remedy)
            if lost := self._generated_parameters(self.first, self.second):
                warn(f"only the first program has {quoted(lost)}, whose values were generated", remedy=remedy)
            return
        unseen = [pair.name for key, pair in self.evidence.only_nan.items() if key not in result.compared]
        if not result.compared:
            why = "every result is NaN or infinite" if unseen else "the programs have no output with any element"
            remedy = "give real inputs with --inputs" if unseen else "name a value with --output %N"
            raise Inconclusive(place, f"nothing was compared: {why}", remedy=remedy)
        if unseen:
            warn(f"not compared, being only NaN or infinite: {quoted(unseen)}", remedy="give real inputs with --inputs")
        if all(self.evidence.negligible.values()):
            warn("every result is within the tolerance of zero", remedy="lower it with --atol")
        if result.trials > 1 and self.seeder.ports and (constant := self._constant_outputs()):
            warn(f"the same in every trial, so it shows little: {quoted(constant)}", remedy="try real --inputs")
        if failures:
            warn(f"{counted(len(failures), 'trial')} left out, since {failures[0].message}", failures[0].location)
        for side in (self.second, self.first):
            if starts := self._unreached_starts(side):
                for op in starts[:_MOST_NAMED]:
                    warn("this block never ran, so it was not compared", side.program.locate(op))
                break

    def _constant_outputs(self) -> list[str]:
        """List the outputs that never varied, though they are computed from inputs that did."""
        varying = {port.value for port in self.first.ports if port.name in self.seeder.ports}
        for op in self.first.program.walk():
            if op.regions or not varying.isdisjoint(op.operands):
                varying.update(op.results if op.short_name not in _SHAPE_ONLY else ())
        names = [output.name for output in self.first.outputs if output.value in varying]
        names = [name for name in names if ("output", name) in self.result.compared]
        return [name for name in dict.fromkeys(names) if len(self.evidence.fingerprints.get(name, ())) == 1]

    def _unreached_starts(self, side: Interpreter) -> list[Operation]:
        """The first op of each outermost block that did not run, and that does or yields anything."""
        return [
            op
            for op in side.program.walk()
            if op.previous is None and (op.name != YIELD or op.operands) and op.block in self.unreached
            if op.parent is not None and op.parent.block not in self.unreached
        ]
