"""Generating valid inputs. Each is seeded by its name, so it does not depend on the other inputs or on the program."""

import math
import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pirc.analysis.interface import Input
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import spell_shape
from pirc.check.attribute_inputs import fitting_attribute_inputs
from pirc.check.domains import Domain, count_inputs, input_domains
from pirc.check.optimizer_state import OptimizerState
from pirc.check.pivots import SizeTrials, size_trials
from pirc.check.sizes import InputSizes, Sizes, Variation, fewer_samples, more_samples, one_sample
from pirc.check.thresholds import thresholds
from pirc.errors import Diagnostic, PirError, listed
from pirc.interp.inputs import is_needed
from pirc.interp.interpreter import Interpreter, RunError
from pirc.interp.kernels.registry import Array, Shape
from pirc.interp.limits import DEFAULT_DYNAMIC_SIZE, Limits
from pirc.interp.storage import converted
from pirc.ir import UNKNOWN_TYPE, DType, ShapedType, Type, VectorType, tensor_type
from pirc.ops.structure import IF, WHILE

_Result = TypeVar("_Result")


class _Distribution(NamedTuple):
    """The distribution of one trial's data. A mirrored trial negates the one before, which flips most conditions."""

    mean: float = 0
    deviation: float = 1
    is_mirrored: bool = False
    is_tame: bool = False  # everything positive and under 1, where few functions give NaN
    sample_scales: tuple[float, ...] = ()  # along the first axis: a deep network damps its input
    has_ties: bool = False
    has_tied_weights: bool = False
    variation: Variation | None = None  # of the sizes


_DISTRIBUTIONS = (
    _Distribution(),
    _Distribution(is_mirrored=True),
    _Distribution(is_tame=True, variation=fewer_samples),
    _Distribution(0, 30, sample_scales=(1, 100, 10, 0.1)),
    _Distribution(has_ties=True),
    _Distribution(2, variation=more_samples),
    _Distribution(2, is_mirrored=True, variation=more_samples),
    _Distribution(has_ties=True, has_tied_weights=True),
    _Distribution(0, 0.01),
    _Distribution(50, 30, variation=one_sample),
    _Distribution(50, 30, is_mirrored=True),
    _Distribution(0, 4, has_ties=True, variation=more_samples),
)
SPREAD_COUNT = len(_DISTRIBUTIONS)
ORDINARY_TRIALS = 3  # the first ones
_ROUND_NUMBERS = (-3, -2, -1, -0.5, 0, 0, 0.5, 1, 1, 2, 3, 6)


def is_extreme(trial: int) -> bool:
    """Whether this trial's numbers may overflow, divide by zero, or fall on either side of a tie by rounding."""
    return trial % SPREAD_COUNT >= ORDINARY_TRIALS


def _seeded_type(port: Input) -> Type:
    """The type of a keyword argument that only `if` and `while` use is not printed."""
    if port.value.type is not UNKNOWN_TYPE:
        return port.value.type
    for user, slot in port.value.uses:
        if user.name in (IF, WHILE):
            return user.blocks[0].args[slot - 1].type if slot else tensor_type([1], DType.BOOL)
    return UNKNOWN_TYPE


def _data(random: np.random.Generator, shape: Shape, dtype: DType, spread: _Distribution) -> Array:
    sign = -1 if spread.is_mirrored else 1
    if dtype is DType.BOOL:
        return (random.random(shape) < 0.5) != spread.is_mirrored
    if dtype.is_integer:
        # In most trials small and not negative, since they tend to be counts and indices.
        counts = random.integers(1 if spread.is_tame else 0, 3 if spread.is_tame else 6, shape) + int(spread.mean)
        return 2 - counts if spread.is_mirrored and "uint" not in dtype else counts
    if spread.is_tame:
        return 0.1 + 0.8 * random.random(shape, np.float32)
    precision = np.float64 if dtype is DType.FLOAT64 else np.float32
    numbers = sign * (spread.mean + spread.deviation * random.standard_normal(shape, precision))
    if spread.sample_scales and len(shape) > 1 and dtype in (DType.FLOAT32, DType.FLOAT64):
        numbers *= np.resize(spread.sample_scales, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    return numbers if dtype.is_float else numbers + 1j * random.standard_normal(shape)


def _wide_integers(random: np.random.Generator, shape: Shape, dtype: DType, spread: _Distribution) -> Array:
    """Generate large integers. Narrow dtypes are filled, as pixels and sound do; wider ones vary in magnitude."""
    bounds = np.iinfo(str(dtype))
    if bounds.bits <= 16:
        return random.integers(bounds.min, bounds.max, shape, endpoint=True)
    digits = np.where(random.random(shape) < 0.6, random.uniform(0, 12, shape), random.uniform(22, 31, shape))
    magnitudes = np.floor(2**digits).astype(np.int64)
    return (
        np.where(random.random(shape) < (0.75 if spread.is_mirrored else 0.25), -magnitudes, magnitudes)
        if bounds.min
        else magnitudes
    )


def _weights(random: np.random.Generator, shape: Shape, spread: _Distribution) -> Array:
    """Generate weights, scaled as an initialiser would, so that values neither vanish nor overflow."""
    fan_in = max(shape[0] if len(shape) == 2 else math.prod(shape[1:]) if len(shape) > 2 else 4, 1)
    if spread.is_tame:
        return (0.5 + random.random(shape, np.float32)) / fan_in
    return random.standard_normal(shape, np.float32) / math.sqrt(fan_in)


def _planted(numbers: Array, wanted: list[float], random: np.random.Generator) -> Array:
    """Return the numbers with the wanted ones put in up to half of the places."""
    flat, count = np.array(numbers, float).ravel(), min(len(wanted), (numbers.size + 1) // 2)
    if count:
        flat[random.choice(flat.size, count, replace=False)] = random.permutation(wanted)[:count]
    return flat.reshape(numbers.shape)


class Seeder:
    """Generates the inputs that these programs need and that are neither given nor among their weights."""

    def __init__(
        self,
        interpreters: list[Interpreter],
        given: Mapping[str, Any],
        limits: Limits,
        seed: int = 0,
        dynamic_size: int | None = None,
        least_size: int = DEFAULT_DYNAMIC_SIZE,
    ) -> None:
        needed = [(each, port) for each in interpreters for port in each.ports if is_needed(port, each.context)]
        weights = {name for each in interpreters for name in each.program.weights or ()}
        self.seed = seed
        self.ports: dict[str, Input] = {}
        for interpreter, port in needed:
            if port.name not in given and not (port.kind == "parameter" and port.name in weights):
                self._add(interpreter, port)
        self._sizes = InputSizes(interpreters[0], self.ports, given, dynamic_size, least_size)
        self.chooses_sizes = self._sizes.are_chosen
        size = self._sizes.start
        self._thresholds, self._differing_thresholds = thresholds([each.program for each in interpreters])
        self._counts = count_inputs(interpreters)
        self._interpreters = interpreters
        self._attribute_inputs: dict[str, Array] = {}
        for interpreter in interpreters:
            interpreter.require_room(limits)
            generated = [port.value for port in interpreter.ports if port.name in self.ports]
            interpreter.require_room(limits, generated, size)
            self._attribute_inputs |= fitting_attribute_inputs(
                interpreter, self.ports.keys() - self._attribute_inputs.keys(), size
            )
        # An index must be in range at the smaller size of a resized trial too.
        smallest = fewer_samples(0, size) if self._sizes.can_vary else size
        self._domains = input_domains(interpreters, smallest) if self.ports else {}
        self.optimizer_state = OptimizerState(interpreters)

    def _add(self, interpreter: Interpreter, port: Input) -> None:
        declared = _seeded_type(port)
        items = declared.items if isinstance(declared, VectorType) else [declared]
        if not all(isinstance(item, ShapedType) for item in items):
            message = f"cannot generate a value for '{port.name}', which is a {declared}"
            remedy = "use the whole program: a backward program cannot run without what its forward program saved"
            raise PirError(interpreter.program.locate(port.value), message, remedy=remedy)
        # Of two declarations, the one with fewer unknown sizes suits both.
        known = self.ports.get(port.name)
        if known is None or declared.text.count("-1") < _seeded_type(known).text.count("-1"):
            self.ports[port.name] = port

    def first_run(self, run: Callable[[dict[str, Any]], _Result]) -> _Result:
        """Call `run` on the first trial's inputs. If it fails, try again with larger sizes."""
        failures = []
        for _ in self._sizes.attempts():
            try:
                return run(self.inputs(0))
            except RunError as error:
                failures.append(error.with_traceback(None))
        raise failures[0]

    def is_resized(self, trial: int) -> bool:
        """Whether this trial has sizes of its own."""
        return (
            self._sizes.can_vary
            and not self._attribute_inputs
            and _DISTRIBUTIONS[trial % SPREAD_COUNT].variation is not None
        )

    def size_trials(self) -> SizeTrials:
        """The sizes that the programs compare with or slice at, where the sizes are for the seeder to choose."""
        if not self._sizes.are_chosen or self._attribute_inputs:
            return SizeTrials([], [])
        sides = [self._sizes.types, *(Types(each.program, each.context.table) for each in self._interpreters[1:])]
        return size_trials(sides, self._sizes.chosen(None), self._sizes.fixed)

    def inputs(self, trial: int, resizes: bool = False, sizes: Sizes | None = None) -> dict[str, Any]:
        """Generate the inputs of a trial. Open axes get `sizes`, or with `resizes` the trial's own sizes."""
        spread = _DISTRIBUTIONS[trial % SPREAD_COUNT]
        sizes = sizes or self._sizes.chosen(spread.variation if resizes else None)
        arrays = dict(self._attribute_inputs)
        for name in self.ports.keys() - arrays.keys():
            key = zlib.crc32(name.encode(errors="backslashreplace"))
            random = np.random.default_rng([self.seed, trial - spread.is_mirrored, key])
            arrays[name] = self._generated(self.ports[name], _seeded_type(self.ports[name]), random, spread, sizes)
        self.optimizer_state.start(arrays, trial)
        return arrays

    def blame(self) -> list[Diagnostic]:
        """Return the note to add to the error of a run that failed on generated inputs."""
        if not self.ports:
            return []
        sizes = self.in_words(self.inputs(0))
        remedy = "give real ones with --inputs" + (", or try --shape or --dynamic-size" if sizes else "")
        return [Diagnostic("note", None, f"the inputs were generated{sizes}", remedy)]

    def in_words(self, inputs: Mapping[str, Any]) -> str:
        """Describe the sizes that were chosen, such as ` with 'x' 4x8`."""
        chosen = [name for name, port in self.ports.items() if -1 in getattr(port.value.type, "shape", ())]
        return f" with {listed([f'{name!r} {spell_shape(inputs[name].shape)}' for name in chosen])}" if chosen else ""

    def _generated(
        self, port: Input, declared: Any, random: np.random.Generator, spread: _Distribution, sizes: Sizes
    ) -> Any:
        if isinstance(declared, VectorType):
            return [self._generated(port, item, random, spread, sizes) for item in declared.items]
        shape, dtype = self._sizes.shape(port.name, declared, sizes), declared.dtype
        is_parameter = port.kind == "parameter"
        domain: Domain | None = self._domains.get(port.name)
        if domain and (domain.is_required or is_parameter or spread.is_tame):
            return converted(self._within(domain, random, shape, dtype, spread), dtype)
        if is_parameter and dtype.is_float:
            weights = _weights(random, shape, spread)
            return converted(np.round(weights * 2) / 2 if spread.has_tied_weights else weights, dtype)
        is_narrow = dtype.byte_count <= 2 and not (spread.is_tame or spread.is_mirrored or spread.has_ties)
        is_wide = (
            dtype.is_integer
            and not is_parameter
            and port.name not in self._counts
            and (is_narrow or spread.deviation > 10)
        )
        numbers = (_wide_integers if is_wide else _data)(random, shape, dtype, spread)
        if spread.has_ties and dtype is not DType.BOOL:
            numbers = self._with_ties(numbers, random, spread, dtype, is_positive=domain is not None)
        return converted(numbers, dtype)

    def _within(
        self, domain: Domain, random: np.random.Generator, shape: Shape, dtype: DType, spread: _Distribution
    ) -> Array:
        """Generate numbers in a domain. Trials with ties include both ends, and ids such as a `padding_idx`."""
        numbers = random.uniform(domain.low, domain.high, shape)
        if not dtype.is_float:
            least, most = math.ceil(domain.low), math.ceil(domain.high) - 1
            numbers = np.maximum(np.floor(numbers), least)
            if spread.has_ties:
                special = [least, most, *(each for each in self._thresholds if least <= each <= most and each % 1 == 0)]
                numbers = np.where(random.random(shape) < 0.5, random.choice(special, shape), numbers)
                numbers = _planted(numbers, [each for each in self._differing_thresholds if each in special], random)
        if domain.order and -len(shape) <= domain.order[0] < len(shape):
            axis, sign = domain.order
            numbers = sign * np.sort(sign * numbers, axis)
        return numbers

    def _with_ties(
        self, numbers: Array, random: np.random.Generator, spread: _Distribution, dtype: DType, is_positive: bool
    ) -> Array:
        """Mix in round numbers, which often equal each other, and numbers at and beside the program's thresholds."""
        tied = random.choice(_ROUND_NUMBERS, numbers.shape)
        if self._thresholds:
            offsets = (0, 0, 0, 1, -1) if dtype.is_integer else (0, 0, 0, 0, 0.5, -0.5, 1e-3, -1e-3)
            near = random.choice(self._thresholds, numbers.shape)
            near = near + random.choice(offsets, numbers.shape) * (1 if dtype.is_integer else np.maximum(abs(near), 1))
            tied = np.where(random.random(numbers.shape) < 0.6, near, tied)
        if spread.deviation > 1:
            tied = np.where(random.random(numbers.shape) < 0.5, tied, numbers)
        tied = _planted(tied, self._differing_thresholds, random)
        return abs(tied) if is_positive or "uint" in dtype else tied
