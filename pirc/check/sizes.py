"""Sizes for the axes that generated inputs leave open: ones that the program takes, and not the same in every trial."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from pirc.analysis.interface import Input
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import accepted_shapes
from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import Shape
from pirc.interp.limits import DEFAULT_DYNAMIC_SIZE
from pirc.ir import ShapedType

_LARGER_SIZES = (16, 32, 64, 128)

Sizes = dict[tuple[str, int], int]  # by input name and axis
# From an axis and its usual size, the size to try for it. Axes differ, so that one cannot pass for another.
Variation = Callable[[int, int], int]


def fewer_samples(axis: int, size: int) -> int:
    """The size of an open axis in the trial that has a smaller batch."""
    return size + 3 * axis - 2 if axis else max(size - 1, 1)


def more_samples(axis: int, size: int) -> int:
    """The size of an open axis in the trial that has a larger batch."""
    return size + max(4 - axis, 1) if axis else size + 1


def one_sample(axis: int, size: int) -> int:
    """The size of an open axis in the trial that has a batch of 1."""
    return size if axis else 1


class InputSizes:
    """Chooses the sizes of the open axes.

    `stated` is the user's size for all of them. Without it, sizes start at that of the given arrays, or at `least`.
    """

    def __init__(
        self,
        interpreter: Interpreter,
        generated: Mapping[str, Input],
        given: Mapping[str, Any],
        stated: int | None,
        least: int = DEFAULT_DYNAMIC_SIZE,
    ) -> None:
        self._interpreter = interpreter
        self.fixed: Sizes = {}
        self._open: list[tuple[str, int]] = []
        seen = []
        for port in interpreter.ports:
            for axis, size in enumerate(_declared(port)):
                place, actual = (port.name, axis), np.shape(given[port.name]) if port.name in given else ()
                if size < 0 and axis < len(actual):
                    self.fixed[place] = actual[axis]
                    seen.append(actual[axis])
                elif size < 0 and port.name in generated:
                    # The other program may declare it.
                    other = (*_declared(generated[port.name])[axis:], -1)[0]
                    if other >= 0:
                        self.fixed[place] = other
                    else:
                        self._open.append(place)
        self.start = stated or next(iter(seen), 0) or least
        self.are_chosen = bool(self._open) and not stated
        self.can_vary = self.are_chosen and not self.fixed
        self._usual = self._accepted(dict.fromkeys(self._open, self.start)) if self.are_chosen else {}

    @cached_property
    def types(self) -> Types:
        """The inferred types of the first program."""
        return Types(self._interpreter.program, self._interpreter.context.table)

    def _accepted(self, wanted: Sizes) -> Sizes:
        found = accepted_shapes(self.types, wanted, self.fixed)
        return {place: found.get(place, size) for place, size in wanted.items()}

    def attempts(self) -> Iterator[None]:
        """Make the usual sizes larger at each step, and restore them after the last. The batch does not grow."""
        yield
        first = self._usual
        growing = [place for place in first if place[1]] or list(first)
        # One input may be too small while another, such as a cache, must stay so.
        names = list(dict.fromkeys(name for name, _ in growing))
        tried = [first]
        for least, group in product(_LARGER_SIZES, [names, *([name] for name in names[:3])] if names else []):
            wanted = {place: max(first[place], least) for place in growing if place[0] in group}
            self._usual = self._accepted(first | wanted)
            if self._usual not in tried:
                tried.append(self._usual)
                yield
        self._usual = first

    def chosen(self, variation: Variation | None) -> Sizes:
        """Return the usual sizes, or the nearest to a variation of them that the program accepts."""
        if variation is None or not self.can_vary:
            return self._usual
        return self._accepted({(name, axis): variation(axis, size) for (name, axis), size in self._usual.items()})

    def shape(self, name: str, declared: ShapedType, sizes: Sizes) -> Shape:
        """Return an input's shape, with these sizes for its open axes."""
        return tuple(
            sizes.get((name, axis), self.start) if size < 0 else size for axis, size in enumerate(declared.shape)
        )


def _declared(port: Input) -> Shape:
    return port.value.type.shape if isinstance(port.value.type, ShapedType) else ()
