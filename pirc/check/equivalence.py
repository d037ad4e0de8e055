"""Whether two programs do the same, judged by running both on the same inputs."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

import numpy as np

from pirc.analysis.assumptions import Assumptions
from pirc.check.seeding import Seeder
from pirc.check.tolerance import DEFAULT_RTOL, Gap, Tolerance
from pirc.check.tracing import Parting, Trace
from pirc.errors import Diagnostic, Location, PirError, counted, listed
from pirc.interp.inputs import is_needed
from pirc.interp.interpreter import Interpreter, Run, RunError
from pirc.interp.kernels.registry import Array
from pirc.interp.limits import Limits
from pirc.interp.observer import Observer
from pirc.interp.random_streams import RandomStreams
from pirc.interp.storage import arrays_in, describe, has_shape, tensor_types
from pirc.ir import DType, Operation, Program, ShapedType, Value
from pirc.ops.structure import YIELD

LEAST_TRIALS, MOST_TRIALS = 3, 12
_MOST_EXPLAINED = 5
_MOST_NAMED = 5


class Inconclusive(PirError):
    """The runs show neither that the programs agree nor that they differ."""


@dataclass(frozen=True)
class CheckOptions:
    inputs: Mapping[str, Any] = field(default_factory=dict)  # the rest are seeded
    tolerance: Tolerance = field(default_factory=Tolerance)
    limits: Limits = field(default_factory=Limits)
    seed: int = 0
    trials: int | None = None  # by default a few, and more while some branch has not run or some result is all NaN
    dynamic_size: int | None = None


@dataclass(frozen=True)
class Difference:
    """`undefined` and `failure` are named `first` or `second`, for the program that holds the op."""

    kind: Literal["output", "input", "print", "undefined", "failure"]
    name: str
    location: Location | None
    message: str
    largest_error: float | None = None
    cause: Diagnostic | None = None

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" + (f"\n{self.cause}" if self.cause else "")


@dataclass
class Comparison:
    """The differences are those of the last trial, since the first trial with any ends the comparison."""

    differences: list[Difference] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    trials: int = 0
    compared: set[tuple[str, str]] = field(default_factory=set)  # kind and name of all that had finite numbers
    largest_error: float = 0.0

    @property
    def is_equal(self) -> bool:
        return not self.differences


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
        self.seeder = Seeder([first, second], options.inputs, options.limits, options.seed, options.dynamic_size)
        self.result = Comparison()
        self.unreached = {*first.steps, *second.steps}
        self.only_nan: dict[tuple[str, str], _Pair] = {}
        self.negligible: dict[tuple[str, str], bool] = {}
        self.mistyped: dict[Diagnostic, None] = {}

    def compare(self) -> Comparison:
        result, failures = self.result, []
        result.differences = list(self._interface_differences())
        for trial in range(0 if result.differences else self.options.trials or MOST_TRIALS):
            streams = RandomStreams(self.options.seed + trial)
            try:
                result.differences = self._trial(trial, streams)
                result.trials += 1
            except RunError as error:
                failures.append(error)
            is_repetition = not self.seeder.ports and not streams.were_made
            is_thorough = not self.unreached and self.only_nan.keys() <= result.compared
            is_enough = not self.options.trials and result.trials >= LEAST_TRIALS and is_thorough
            if result.differences or is_repetition or is_enough or (len(failures) >= LEAST_TRIALS + 2 * result.trials):
                break
        if not result.differences and not result.trials:
            if self.seeder.ports:
                remedy = "give real ones with --inputs, or try --dynamic-size"
                failures[0].diagnostics.append(Diagnostic("note", None, "its inputs were generated", remedy))
            raise failures[0]
        self._conclude(failures)
        return result

    def _interface_differences(self) -> Iterator[Difference]:
        for has, lacks, which in ((self.first, self.second, "second"), (self.second, self.first, "first")):
            names = {output.name for output in lacks.outputs}
            for output in has.outputs:
                if output.name not in names:
                    place = has.program.locate(output.op or output.value)
                    yield Difference("output", output.name, place, f"the {which} program has no output '{output.name}'")
        declared = {port.name: port.value.type for port in self.first.ports if port.name in self.seeder.ports}
        for port in self.second.ports:
            old, new = declared.get(port.name), port.value.type
            if isinstance(old, ShapedType) and isinstance(new, ShapedType) and not _may_be_same(old, new):
                message = f"input '{port.name}' is declared {new}, and {old} in the first program"
                yield Difference("input", port.name, self.second.program.locate(port.value), message)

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

    def _trial(self, trial: int, streams: RandomStreams) -> list[Difference]:
        inputs = self.seeder.inputs(trial) | dict(self.options.inputs)
        expected = self._run(self.first, inputs, streams, self.observer)
        try:
            got = self._run(self.second, inputs, RandomStreams(streams.seed, streams), self.observer)
        except RunError as error:
            return [Difference("failure", "second", error.location, f"only the second program fails: {error.message}")]
        undefined = [
            Difference("undefined", name, fault.location, fault.message)
            for name, run in (("first", expected), ("second", got))
            for fault in run.undefined
        ]
        found = [difference for pair in self._pairs(expected, got) if (difference := self._difference(pair))]
        if len(expected.printed) != len(got.printed):
            message = f"prints {counted(len(got.printed), 'time')}, and the first program {len(expected.printed):,}"
            found.append(Difference("print", "", self.second.program.location, message))
        return undefined + (self._explained(found, inputs, streams.seed) if found else [])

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

    def _difference(self, pair: _Pair) -> Difference | None:
        def differs(words: str, largest_error: float | None = None) -> Difference:
            place = self.second.program.locate(pair.value)
            return Difference(pair.kind, pair.name, place, f"{pair.title} {words}", largest_error)

        for expected, got in zip_longest(arrays_in(pair.expected), arrays_in(pair.got)):
            if describe(expected) != describe(got):
                return differs(f"is {describe(got)}, not {describe(expected)}")
            if pair.is_shape_only:
                continue
            gap = self.options.tolerance.gap(expected, got, _dtype(pair.value, got))
            if gap.differing_count:
                return differs(_in_words(gap, expected, got), gap.largest_error)
            key = pair.kind, pair.name
            self.result.largest_error = max(self.result.largest_error, gap.largest_error)
            if gap.informative_count:
                self.result.compared.add(key)
                self.negligible[key] = gap.is_negligible and self.negligible.get(key, True)
            elif got.size:
                self.only_nan[key] = pair._replace(expected=None, got=None)
        return None

    def _explained(self, differences: list[Difference], inputs: dict[str, Any], seed: int) -> list[Difference]:
        """Run both again, traced, which is too slow to do before a difference is known."""
        traces, streams = (Trace(self.first), Trace(self.second)), RandomStreams(seed)
        expected = self._run(self.first, inputs, streams, traces[0])
        pairs = self._pairs(expected, self._run(self.second, inputs, RandomStreams(seed, streams), traces[1]))
        by_key: dict[tuple[str, str], _Pair] = {(pair.kind, pair.name): pair for pair in pairs if pair.kind != "print"}
        parting = Parting(*traces)
        for index, difference in enumerate(differences[:_MOST_EXPLAINED]):
            pair = by_key.get((difference.kind, difference.name))
            if pair and isinstance(pair.got, np.ndarray) and isinstance(pair.expected, np.ndarray):
                rtol = DEFAULT_RTOL.get(_dtype(pair.value, pair.got), DEFAULT_RTOL[DType.FLOAT32])
                differences[index] = replace(difference, cause=parting.explain(pair.expected, pair.got, rtol))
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
        if result.differences:
            remedy = "compare the saved models, or give the parameters with --inputs"
            if result.trials and (new := self._generated_parameters(self.second, self.first)):
                message = f"cannot compare: only the second program has {_listed(new)}, and there are no weights"
                raise Inconclusive(place, message, remedy=remedy)
            if lost := self._generated_parameters(self.first, self.second):
                warn(f"only the first program has {_listed(lost)}, whose values were generated", remedy=remedy)
            return
        unseen = [pair.name for key, pair in self.only_nan.items() if key not in result.compared]
        if not result.compared:
            why = "every result is NaN or infinite" if unseen else "the programs have no output with any element"
            remedy = "give real inputs with --inputs" if unseen else "name a value with --output %N"
            raise Inconclusive(place, f"nothing was compared: {why}", remedy=remedy)
        if unseen:
            warn(
                f"not compared, being only NaN or infinite: {_listed(unseen)}", remedy="give real inputs with --inputs"
            )
        if all(self.negligible.values()):
            warn("every result is within the tolerance of zero", remedy="lower it with --atol")
        if failures:
            warn(f"{counted(len(failures), 'trial')} left out, since {failures[0].message}", failures[0].location)
        for side in (self.second, self.first):
            if starts := self._unreached_starts(side):
                for op in starts[:_MOST_NAMED]:
                    warn("this block never ran, so it was not compared", side.program.locate(op))
                break

    def _unreached_starts(self, side: Interpreter) -> list[Operation]:
        """The first op of each outermost block that did not run, and that does more than yield."""
        return [
            op
            for op in side.program.walk()
            if op.previous is None and op.name != YIELD and op.block in self.unreached
            if op.parent is not None and op.parent.block not in self.unreached
        ]


def _may_be_same(a: ShapedType, b: ShapedType) -> bool:
    return a.dtype is b.dtype and (has_shape(a.shape, b.shape) or has_shape(b.shape, a.shape))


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


def _listed(names: list[str]) -> str:
    return listed([f"'{name}'" for name in names])
