"""A case is a function of tensors, and the arrays to call it on."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[..., Any]
    inputs: tuple[Array, ...]
    has_gradients: bool
    is_random: bool = False  # only the types of its results can be compared
    is_eager: bool = False  # the executor cannot run it, so its result comes from dynamic mode


CASES: list[Case] = []
_COUNTS: Counter[str] = Counter()
_RANDOM = np.random.default_rng(0)


def case(name: str, build: Callable[..., Any], *inputs: Array, gradients: bool = True, **options: bool) -> None:
    _COUNTS[name] += 1
    CASES.append(Case(f"{name}-{_COUNTS[name]}", build, inputs, gradients, **options))


def forward(name: str, build: Callable[..., Any], *inputs: Array) -> None:
    case(name, build, *inputs, gradients=False)


def between(low: float, high: float, *shape: int) -> Array:
    # Few digits keep the recorded files small; the odd offset keeps values off the kinks of activations.
    return np.asarray(_RANDOM.uniform(low, high, shape).round(2) + 0.003, np.float32)


def real(*shape: int) -> Array:
    return between(-2, 2, *shape)


def positive(*shape: int) -> Array:
    return between(0.2, 2, *shape)


def whole(low: int, high: int, *shape: int) -> Array:
    return np.asarray(_RANDOM.integers(low, high, shape), np.int64)


def tied(*shape: int) -> Array:
    """Floats with many equal elements."""
    return whole(-1, 2, *shape).astype(np.float32)


def flags(*shape: int) -> Array:
    return whole(0, 2, *shape).astype(bool)


def listed(*values: Any) -> Array:
    return np.array(values)
