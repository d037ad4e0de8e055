"""A random model is a chain of steps, each a few calls of Paddle's API such as real models make.

Tensors are images [N,C,H,W], sequences [N,T,C] or rows [N,C]. Only C is always known, and a step takes any other size.
Steps are continuous in their data, so that rounding cannot change a result by much.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import paddle

Tensor: TypeAlias = Any
Build: TypeAlias = Callable[["Net", Tensor], Tensor]
Item = TypeVar("Item")

ROWS, SEQUENCES, IMAGES = 2, 3, 4
_DEEPEST = 2


class Step(NamedTuple):
    build: Build
    ranks: tuple[int, ...]
    keeps_shape: bool
    nests: bool
    weight: float


STEPS: list[Step] = []


def step(*ranks: int, keeps_shape: bool = True, nests: bool = False, weight: float = 1) -> Callable[[Build], Build]:
    """For tensors of these ranks, or of any. A step that nests calls `Net.branch`."""

    def register(build: Build) -> Build:
        STEPS.append(Step(build, ranks or (ROWS, SEQUENCES, IMAGES), keeps_shape, nests, weight))
        return build

    return register


def channel_axis(x: Tensor) -> int:
    return 1 if x.ndim == IMAGES else int(x.ndim - 1)


def channels(x: Tensor) -> int:
    return int(x.shape[channel_axis(x)])


class Net:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.arrays: dict[str, Any] = {}  # the weights, by name
        self.values: list[Tensor] = []  # those that may become outputs
        self.depth = 0
        self.is_in_region = False
        self._parameters: list[Tensor] = []
        # Each model favours other steps, so that a rare one meets itself and its like.
        self._weights = [each.weight * self.pick(0.1, 1, 1, 5) for each in STEPS]

    def pick(self, *options: Item) -> Item:
        return self.random.choice(options)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, *ways: Callable[[], Item]) -> Item:
        return self.pick(*ways)()

    def width(self) -> int:
        return self.pick(1, 2, 4, 4, 6, 8, 8)

    def coefficient(self) -> float:
        return self.pick(1.0, 0.5, 2.0, -1.0, 0.25, 1.7, -0.3)

    def stored(self, array: Any) -> Tensor:
        name = f"w_{len(self.arrays)}"
        self.arrays[name] = array
        # Or it would be declared inside a region, where no export has one.
        place = paddle.pir.get_current_insertion_point()
        paddle.pir.set_insertion_point_to_block_end(paddle.static.default_main_program().global_block())
        parameter = paddle.create_parameter(array.shape, array.dtype.name, name=name)
        paddle.pir.set_insertion_point(place)
        return parameter

    def weight(self, *shape: int, fan_in: int = 1) -> Tensor:
        """Now and then one that is tied to an earlier one, or equal to it."""
        if (alike := [each for each in self._parameters if tuple(each.shape) == shape]) and self.chance(0.15):
            earlier = self.pick(*alike)
            return earlier if self.chance(0.5) else self.stored(self.arrays[earlier.name])
        array = np.asarray(self.numbers.standard_normal(shape) / math.sqrt(fan_in), np.float32)
        self._parameters.append(self.stored(array))
        return self._parameters[-1]

    def positive(self, *shape: int) -> Tensor:
        return self.stored(np.asarray(self.numbers.uniform(0.5, 2, shape), np.float32))

    def constant(self, *shape: int) -> Tensor:
        """In one of the forms that constants take in exports."""
        count = math.prod(shape)
        return self.one_of(
            lambda: self.weight(*shape),
            lambda: self.weight(*shape),
            lambda: self.weight(count).reshape(shape),
            lambda: paddle.full(shape, self.pick(0.0, self.coefficient())),
            lambda: paddle.assign(np.asarray(self.numbers.standard_normal(shape), np.float32)),
            lambda: self.pick(paddle.tanh, paddle.nn.functional.sigmoid, paddle.abs)(self.weight(*shape)),
            lambda: self.weight(*shape) * paddle.rsqrt(self.positive(*shape) + 1e-5),
            lambda: (paddle.arange(count).astype("float32") / count - 0.4).reshape(shape),
            lambda: self._assigned(count).reshape(shape),
        )

    def _assigned(self, count: int) -> Tensor:
        mask = paddle.zeros([count])
        for _ in range(self.pick(1, 2)):
            where = self.pick(slice(0, 1), slice(None, None, 2), slice(-1, None))
            mask = paddle.static.setitem(mask, where, self.coefficient())
        return mask

    def broadcast_shape(self, x: Tensor) -> Sequence[int]:
        """That of a scalar, or of a number for each channel, or now and then along another axis."""
        along = self.random.randrange(x.ndim) if self.chance(0.25) else channel_axis(x)
        full = [max(size, 1) if axis == along else 1 for axis, size in enumerate(x.shape)]
        return self.pick([], [1], [1] * x.ndim, full, full, full[along:])

    def joined(self, a: Tensor, b: Tensor) -> Tensor:
        a, b = self.pick((a, b), (b, a))
        return self.one_of(
            *[lambda: a + b] * 4,
            lambda: a - b,
            lambda: a * paddle.tanh(b),
            lambda: a * paddle.nn.functional.sigmoid(b),
            lambda: a / (b * b + 1),
            lambda: self.pick(paddle.maximum, paddle.minimum)(a, b),
            lambda: paddle.where(a > b, a, b),
        )

    def chain(self, x: Tensor, length: int, keeps_shape: bool = False) -> Tensor:
        alike = [x]
        for _ in range(length):
            if len(alike) > 1 and self.chance(0.2):
                x = self.joined(x, self.pick(*alike))
            else:
                chosen = self._step(x, keeps_shape)
                x = chosen.build(self, x)
                alike = alike if chosen.keeps_shape else []
            alike.append(self.seen(x))
        return x

    def branch(self, x: Tensor, least: int = 0) -> Tensor:
        """A short chain that keeps the shape."""
        self.depth += 1
        result = self.chain(x, self.random.randint(least, 2), keeps_shape=True)
        self.depth -= 1
        return result

    def seen(self, x: Tensor) -> Tensor:
        """Let a value in the middle of a step be an output too, which a rewrite must then leave in place."""
        if not self.is_in_region:
            self.values.append(x)
        return x

    def _step(self, x: Tensor, keeps_shape: bool) -> Step:
        def fits(each: Step) -> bool:
            is_too_deep = each.nests and self.depth >= _DEEPEST
            return x.ndim in each.ranks and each.keeps_shape >= keeps_shape and not is_too_deep

        weights = [weight * fits(each) for each, weight in zip(STEPS, self._weights, strict=True)]
        return self.random.choices(STEPS, weights)[0]
