"""Making up valid inputs. Each is seeded by its name, so it does not depend on the other inputs or on the program."""

import math
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pirc.analysis.interface import Input
from pirc.check.domains import Domain, input_domains
from pirc.check.settings import fitting_settings
from pirc.errors import PirError
from pirc.interp.inputs import is_needed
from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import Array, Shape
from pirc.interp.limits import DEFAULT_DYNAMIC_SIZE, Limits
from pirc.interp.storage import converted, sized
from pirc.ir import UNKNOWN_TYPE, DType, ShapedType, Type, VectorType, tensor_type
from pirc.ops.structure import IF, WHILE


class _Spread(NamedTuple):
    """Where the data of one trial lies. A mirrored trial negates the one before, which turns most conditions."""

    mean: float = 0
    deviation: float = 1
    is_mirrored: bool = False
    is_tame: bool = False  # everything positive and under 1, where few functions give NaN


_SPREADS = (
    _Spread(),
    _Spread(is_mirrored=True),
    _Spread(is_tame=True),
    _Spread(2),
    _Spread(2, is_mirrored=True),
    _Spread(0, 10),
    _Spread(0, 10, is_mirrored=True),
    _Spread(0, 0.1),
    _Spread(50, 30),
    _Spread(50, 30, is_mirrored=True),
)


def _seeded_type(port: Input) -> Type:
    """The type of a keyword argument that only `if` and `while` use is not printed."""
    if port.value.type is not UNKNOWN_TYPE:
        return port.value.type
    for user, slot in port.value.uses:
        if user.name in (IF, WHILE):
            return user.blocks[0].args[slot - 1].type if slot else tensor_type([1], DType.BOOL)
    return UNKNOWN_TYPE


def _given_dynamic_size(ports: list[Input], given: Mapping[str, Any]) -> int | None:
    for port in ports:
        if port.name in given and isinstance(port.value.type, ShapedType):
            for declared, size in zip(port.value.type.shape, np.shape(given[port.name]), strict=False):
                if declared < 0:
                    return int(size)
    return None


def _data(random: np.random.Generator, shape: Shape, dtype: DType, spread: _Spread) -> Array:
    sign = -1 if spread.is_mirrored else 1
    if dtype is DType.BOOL:
        return (random.random(shape) < 0.5) != spread.is_mirrored
    if dtype.is_integer:
        # Small and mostly not negative, since they tend to be counts and indices.
        counts = random.integers(1 if spread.is_tame else 0, 3 if spread.is_tame else 6, shape) + int(spread.mean)
        return 2 - counts if spread.is_mirrored and "uint" not in dtype else counts
    if spread.is_tame:
        return 0.1 + 0.8 * random.random(shape, np.float32)
    precision = np.float64 if dtype is DType.FLOAT64 else np.float32
    numbers = sign * (spread.mean + spread.deviation * random.standard_normal(shape, precision))
    return numbers if dtype.is_float else numbers + 1j * random.standard_normal(shape)


def _weights(random: np.random.Generator, shape: Shape, spread: _Spread) -> Array:
    """Scaled as an initialiser would, so that values neither die out nor overflow in a deep network."""
    fan_in = max(shape[0] if len(shape) == 2 else math.prod(shape[1:]) if len(shape) > 2 else 4, 1)
    if spread.is_tame:
        return (0.5 + random.random(shape, np.float32)) / fan_in
    return random.standard_normal(shape, np.float32) / math.sqrt(fan_in)


class Seeder:
    """Generates the inputs that these programs need and that are neither given nor among their weights."""

    def __init__(
        self,
        interpreters: list[Interpreter],
        given: Mapping[str, Any],
        limits: Limits,
        seed: int = 0,
        dynamic_size: int | None = None,
    ) -> None:
        needed = [(each, port) for each in interpreters for port in each.ports if is_needed(port, each.assumptions)]
        weights = {name for each in interpreters for name in each.program.weights or ()}
        self.seed = seed
        size = dynamic_size or _given_dynamic_size([port for _, port in needed], given) or DEFAULT_DYNAMIC_SIZE
        self.dynamic_size = size
        self.ports: dict[str, Input] = {}
        for interpreter, port in needed:
            if port.name not in given and not (port.kind == "parameter" and port.name in weights):
                self._add(interpreter, port)
        self._settings: dict[str, Array] = {}
        for interpreter in interpreters:
            interpreter.require_room(limits)
            generated = [port.value for port in interpreter.ports if port.name in self.ports]
            interpreter.require_room(limits, generated, size)
            self._settings |= fitting_settings(interpreter, self.ports.keys() - self._settings.keys(), size)
        self._domains = input_domains(interpreters, size) if self.ports else {}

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

    def inputs(self, trial: int) -> dict[str, Any]:
        spread = _SPREADS[trial % len(_SPREADS)]
        made = dict(self._settings)
        for name in self.ports.keys() - made.keys():
            key = zlib.crc32(name.encode(errors="backslashreplace"))
            random = np.random.default_rng([self.seed, trial - spread.is_mirrored, key])
            made[name] = self._generated(self.ports[name], _seeded_type(self.ports[name]), random, spread)
        return made

    def _generated(self, port: Input, declared: Any, random: np.random.Generator, spread: _Spread) -> Any:
        if isinstance(declared, VectorType):
            return [self._generated(port, item, random, spread) for item in declared.items]
        shape, dtype, is_parameter = sized(declared, self.dynamic_size), declared.dtype, port.kind == "parameter"
        domain: Domain | None = self._domains.get(port.name)
        if domain and (domain.is_required or is_parameter or spread.is_tame):
            numbers = random.uniform(domain.low, domain.high, shape)
            return converted(numbers if dtype.is_float else np.maximum(np.floor(numbers), math.ceil(domain.low)), dtype)
        if is_parameter and dtype.is_float:
            return converted(_weights(random, shape, spread), dtype)
        return converted(_data(random, shape, dtype, spread), dtype)
