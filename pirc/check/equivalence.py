"""Whether two programs do the same, judged by running both on the same inputs."""

import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

import numpy as np

from pirc.analysis.assumptions import Assumptions
from pirc.check.interfaces import interface_differences, interface_notes, require_own_weights
from pirc.check.results import Comparison, Difference, Inconclusive, quoted
from pirc.check.rounding import MARGIN, NUDGED_RUNS, Nudger, movement
from pirc.check.seeding import SPREAD_COUNT, Seeder, is_extreme
from pirc.check.tolerance import DEFAULT_RTOL, Gap, Tolerance
from pirc.check.tracing import DivergenceFinder, Trace
from pirc.errors import Diagnostic, Location, counted
from pirc.interp.inputs import is_needed
from pirc.interp.interpreter import Interpreter, Run, RunError
from pirc.interp.kernels.registry import Array
from pirc.interp.limits import Limits
from pirc.interp.observer import Observer
from pirc.interp.random_streams import RandomStreams
from pirc.interp.storage import arrays_in, describe, sized, tensor_types
from pirc.ir import DType, Operation, Program, Value
from pirc.ops.structure import YIELD

LEAST_TRIALS = 5
_FEW_VALUES, _FEW_ELEMENTS = 300, 200_000
_MOST_EXPLAINED = 5
_MOST_NAMED = 5
_SHAPE_ONLY = frozenset({"shape", "shape64", "numel", "full_like"})


@dataclass(frozen=True)
class CheckOptions:
    inputs: Mapping[str, Any] = field(default_factory=dict)  # the rest are seeded
    tolerance: Tolerance = field(default_factory=Tolerance)
    limits: Limits = field(default_factory=Limits)
    seed: int = 0
    trials: int | None = None  # by default a few, and more while some branch has not run or some result is all NaN
    dynamic_size: int | None = None


class _Pair(NamedTuple):
    """Something that a caller can see, in both runs."""

    kind: Literal["output", "input", "print"]
    name: str
    value: Value  # in the second program
    expected: Any
    got: Any
    is_shape_only: bool = False

    @property
    def title(self) -> str:
        return f"{self.kind} '{self.name}'" + (", after the run," if self.kind == "input" else "")


class _Suspect(NamedTuple):
    pair: _Pair
    difference: Difference
    may_be_noise: bool

    def is_noise(self, nudged: _Pair | None) -> bool:
        if nudged is None or not self.may_be_noise:
            return False
        moved = max(movement(self.pair.expected, nudged.expected), movement(self.pair.got, nudged.got))
        return (self.difference.largest_error or math.inf) <= MARGIN * moved


def compare(
    first: Program | Assumptions,
    second: Program | Assumptions,
    options: CheckOptions | None = None,
    observer: Observer | None = None,
) -> Comparison:
    """Run both programs, and compare their outputs, what they print, and what they leave in their inputs.

    Raises PirError if either has ops that cannot be run or the first fails, and Inconclusive if nothing was learnt.
    """
    return _Comparer(Interpreter(first), Interpreter(second), options or CheckOptions(), observer).compare()


def snapshot(assumptions: Assumptions) -> Assumptions:
    """A copy of a program as it is now, with the same outputs, to compare it with after a pass."""
    variant = copy(assumptions)
    variant.program = assumptions.program.clone()
    values = dict(zip(assumptions.program.values(), variant.program.values(), strict=True))
    outputs = assumptions.unnamed_outputs
    variant.unnamed_outputs = {values[value]: output._replace(value=values[value]) for value, output in outputs.items()}
    return variant


class _Comparer:
    def __init__(self, first: Interpreter, second: Interpreter, options: CheckOptions, observer: Observer | None):
        self.first, self.second, self.options, self.observer = first, second, options, observer
        require_own_weights(first.program, second.program, options.inputs)
        self.seeder = Seeder([first, second], options.inputs, options.limits, options.seed, options.dynamic_size)
        self.result = Comparison()
        self.is_random = False
        self.unreached = {*first.steps, *second.steps}
        self.only_nan: dict[tuple[str, str], _Pair] = {}
        self.negligible: dict[tuple[str, str], bool] = {}
        self.mistyped: dict[Diagnostic, None] = {}
        self.fingerprints: dict[str, set[int]] = {}  # of each output's contents

    def compare(self) -> Comparison:
        result, failures = self.result, []
        result.differences = list(interface_differences(self.first, self.second, self.seeder.ports))
        least = SPREAD_COUNT if self._is_small() else LEAST_TRIALS
        for trial in range(0 if result.differences else self.options.trials or SPREAD_COUNT):
            try:
                result.differences = self._trial(trial)
                result.trials += 1
            except RunError as error:
                # A program need not take all that is thrown at it.
                failures += [] if is_extreme(trial) and result.trials else [error]
            is_repetition = not self.seeder.ports and not self.is_random
            is_thorough = not self.unreached and self.only_nan.keys() <= result.compared
            is_enough = not self.options.trials and trial + 1 >= least and result.trials and is_thorough
            is_hopeless = not result.trials and len(failures) >= LEAST_TRIALS
            if result.differences or is_repetition or is_enough or is_hopeless:
                break
        if not result.differences and not result.trials:
            failures[0].diagnostics += self.seeder.blame()
            raise failures[0]
        self._conclude(failures)
        return result

    def _is_small(self) -> bool:
        """Whether all trials together cost about what starting pirc does. Time would not be reproducible."""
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

    def _first_run(self, trial: int) -> tuple[dict[str, Any], Run, RandomStreams]:
        """Inference may not know all that the program asks of its sizes, so the usual ones are the way back."""

        def attempt(generated: dict[str, Any]) -> tuple[dict[str, Any], Run, RandomStreams]:
            inputs, streams = generated | dict(self.options.inputs), RandomStreams(self.options.seed + trial)
            run = self._run(self.first, inputs, streams, self.observer)
            self.is_random |= bool(streams.were_made)
            return inputs, run, streams

        if self.seeder.is_resized(trial):
            with suppress(RunError):
                return attempt(self.seeder.inputs(trial, resizes=True))
        return attempt(self.seeder.inputs(trial)) if trial else self.seeder.first_run(attempt)

    def _trial(self, trial: int) -> list[Difference]:
        inputs, expected, streams = self._first_run(trial)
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
        # Given inputs are the user's own, and no more extreme in one trial than in another.
        is_lenient = is_extreme(trial) and bool(self.seeder.ports)
        suspects = [suspect for pair in self._pairs(expected, got) if (suspect := self._suspect(pair, is_lenient))]
        found = self._beyond_rounding(suspects, inputs, streams) + list(self._lost_writes(expected, got))
        if len(expected.printed) != len(got.printed):
            message = f"prints {counted(len(got.printed), 'time')}, and the first program {len(expected.printed):,}"
            found.append(Difference("print", "", self.second.program.location, message))
        return undefined + (self._explained(found, inputs, streams.seed) if found else [])

    def _lost_writes(self, expected: Run, got: Run) -> Iterator[Difference]:
        sides = (self.first, expected, self.second, "first"), (self.second, got, self.first, "second")
        for side, run, other, which in sides:
            lost = run.overwritten - {port.name for port in other.ports}
            for name, port in {port.name: port for port in side.ports if port.name in lost}.items():
                message = f"only the {which} program has the input '{name}', and it writes to it"
                yield Difference("input", name, side.program.locate(port.value), message)

    def _pairs(self, expected: Run, got: Run) -> Iterator[_Pair]:
        for output in {output.name: output for output in self.second.outputs}.values():
            is_shape_only = output.op is not None and not self.second.assumptions.exports_contents(output.op)
            contents = expected.outputs.get(output.name), got.outputs.get(output.name)
            yield _Pair("output", output.name, output.value, *contents, is_shape_only)
        for port in {port.name: port for port in self.second.ports}.values():
            is_shared = port.name in expected.inputs and port.name in got.inputs
            if is_shared and (port.name in expected.overwritten or port.name in got.overwritten):
                yield _Pair("input", port.name, port.value, expected.inputs[port.name], got.inputs[port.name])
        for (_, before), (op, after) in zip(expected.printed, got.printed, strict=False):
            yield _Pair("print", str(op.attrs.get("message") or op.operands[0]), op.result, before, after)

    def _suspect(self, pair: _Pair, is_lenient: bool) -> _Suspect | None:
        def differs(words: str, may_be_noise: bool, largest_error: float | None = None) -> _Suspect:
            place = self.second.program.locate(pair.value)
            difference = Difference(pair.kind, pair.name, place, f"{pair.title} {words}", largest_error)
            return _Suspect(pair, difference, may_be_noise)

        suspect, tolerance, key = None, self.options.tolerance, (pair.kind, pair.name)
        for expected, got in zip_longest(arrays_in(pair.expected), arrays_in(pair.got)):
            if describe(expected) != describe(got):
                return differs(f"is {describe(got)}, not {describe(expected)}", is_lenient)
            if pair.is_shape_only:
                continue
            if is_lenient and expected.dtype == got.dtype:
                # What becomes of an overflow or of 0/0 is for a pass to choose.
                got = np.where(np.isfinite(expected), got, expected)
            dtype = _dtype(pair.value, got)
            gap = tolerance.gap(expected, got, dtype, on_own_scale=True)
            if gap.differing_count:
                if not is_lenient and (plain := tolerance.gap(expected, got, dtype)).differing_count:
                    return differs(_in_words(plain, expected, got), False, plain.largest_error)
                if suspect is None or gap.largest_error > (suspect.difference.largest_error or 0):
                    suspect = differs(_in_words(gap, expected, got), True, gap.largest_error)
            if not is_lenient:
                self.result.largest_error = max(self.result.largest_error, gap.largest_error)
            if gap.informative_count:
                self.result.compared.add(key)
                self.negligible[key] = gap.is_negligible and self.negligible.get(key, True)
            elif got.size:
                self.only_nan[key] = pair._replace(expected=None, got=None)
        if pair.kind == "output" and not pair.is_shape_only:
            self.fingerprints.setdefault(pair.name, set()).add(_fingerprint(pair.expected))
        return suspect

    def _beyond_rounding(
        self, suspects: list[_Suspect], inputs: dict[str, Any], streams: RandomStreams
    ) -> list[Difference]:
        for run in range(NUDGED_RUNS):
            if not any(suspect.may_be_noise for suspect in suspects):
                break
            fresh = RandomStreams(streams.seed)
            try:
                expected = self._run(self.first, inputs, fresh, Nudger(self.first, run))
                got = self._run(self.second, inputs, RandomStreams(fresh.seed, fresh), Nudger(self.second, run))
            except RunError:
                continue
            nudged = {(pair.kind, pair.name): pair for pair in self._pairs(expected, got)}
            suspects = [each for each in suspects if not each.is_noise(nudged.get((each.pair.kind, each.pair.name)))]
        return [suspect.difference for suspect in suspects]

    def _explained(self, differences: list[Difference], inputs: dict[str, Any], seed: int) -> list[Difference]:
        """Run both again, traced, which is too slow to do before a difference is known."""
        traces, streams = (Trace(self.first), Trace(self.second)), RandomStreams(seed)
        expected = self._run(self.first, inputs, streams, traces[0])
        pairs = self._pairs(expected, self._run(self.second, inputs, RandomStreams(seed, streams), traces[1]))
        by_key: dict[tuple[str, str], _Pair] = {(pair.kind, pair.name): pair for pair in pairs if pair.kind != "print"}
        finder = DivergenceFinder(*traces)
        for index, difference in enumerate(differences[:_MOST_EXPLAINED]):
            pair = by_key.get((difference.kind, difference.name))
            if pair and isinstance(pair.got, np.ndarray) and isinstance(pair.expected, np.ndarray):
                rtol = DEFAULT_RTOL.get(_dtype(pair.value, pair.got), DEFAULT_RTOL[DType.FLOAT32])
                differences[index] = replace(difference, cause=finder.explain(pair.expected, pair.got, rtol))
        return differences

    def _generated_parameters(self, side: Interpreter, other: Interpreter) -> list[str]:
        """Those that only this side has: they may stand for values of the other that a pass worked out."""
        names = self.seeder.ports.keys() - {port.name for port in other.ports}
        ports = [port for port in side.ports if port.kind == "parameter" and is_needed(port, side.assumptions)]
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
        unseen = [pair.name for key, pair in self.only_nan.items() if key not in result.compared]
        if not result.compared:
            why = "every result is NaN or infinite" if unseen else "the programs have no output with any element"
            remedy = "give real inputs with --inputs" if unseen else "name a value with --output %N"
            raise Inconclusive(place, f"nothing was compared: {why}", remedy=remedy)
        if unseen:
            warn(f"not compared, being only NaN or infinite: {quoted(unseen)}", remedy="give real inputs with --inputs")
        if all(self.negligible.values()):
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
        """Those that never varied, though they are computed from inputs that did."""
        varying = {port.value for port in self.first.ports if port.name in self.seeder.ports}
        for op in self.first.program.walk():
            if op.regions or not varying.isdisjoint(op.operands):
                varying.update(op.results if op.short_name not in _SHAPE_ONLY else ())
        names = [output.name for output in self.first.outputs if output.value in varying]
        names = [name for name in names if ("output", name) in self.result.compared]
        return [name for name in dict.fromkeys(names) if len(self.fingerprints.get(name, ())) == 1]

    def _unreached_starts(self, side: Interpreter) -> list[Operation]:
        """The first op of each outermost block that did not run, and that does more than yield."""
        return [
            op
            for op in side.program.walk()
            if op.previous is None and op.name != YIELD and op.block in self.unreached
            if op.parent is not None and op.parent.block not in self.unreached
        ]


def _fingerprint(content: Any) -> int:
    """A tensor that is one number throughout has the same at any size."""
    flat = [array.ravel() for array in arrays_in(content)]
    return hash(tuple(zlib.crc32((each[:1] if (each == each[:1]).all() else each).tobytes()) for each in flat))


def _dtype(value: Value, array: Array) -> DType:
    """Only the declared type tells bfloat16 from the float32 that holds it."""
    is_bfloat16 = array.dtype == np.float32 and any(each.dtype is DType.BFLOAT16 for each in tensor_types(value.type))
    return DType.BFLOAT16 if is_bfloat16 else DType(array.dtype.name)


def _in_words(gap: Gap, expected: Array, got: Array) -> str:
    index = gap.worst_index
    where = f"at [{','.join(map(str, index))}] it" if index else "it"
    numbers = [f"{array[index]:.7g}" if array.dtype.kind in "fc" else str(array[index]) for array in (got, expected)]
    size = f", by up to {gap.largest_error:.3g}" if np.isfinite(gap.largest_error) else ""
    extent = f"{gap.differing_count:,} of {counted(got.size, 'element')}{size}"
    return f"differs in {extent}: {where} is {numbers[0]}, not {numbers[1]}"
