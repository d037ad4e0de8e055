"""The input sizes at which a program changes its behaviour: those that it compares a size with, or slices at."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import accepted_shapes
from pirc.check.sizes import Sizes
from pirc.check.thresholds import COMPARING
from pirc.ir import Operation
from pirc.ops import dims
from pirc.ops.checks import Mismatch, Undecided, axes_in, ints
from pirc.ops.defs.slicing import NO_END
from pirc.ops.dims import Dim, Expr
from pirc.ops.registry import base_name, op_names
from pirc.ops.tensors import Tensor, Vector

_SLICING = op_names("slice strided_slice set_value set_value_with_tensor")
_LARGEST = 1 << 20
_MOST_TRIALS = 16
# In all the values of one run. What only one program does, or what it branches on, is worth more time.
_MOST_ELEMENTS, _MOST_ELEMENTS_IF_IMPORTANT = 5_000_000, 300_000_000


class Pivot(NamedTuple):
    """A size of one input axis at which the program's behaviour changes, with the other axes at their usual sizes."""

    axis: tuple[str, int]
    size: int
    is_compared: bool


class SizeTrials(NamedTuple):
    """Sizes to try, and the pivots that had to be left out, each with its program's index and its op."""

    sizes: list[Sizes]
    left_out: list[tuple[Pivot, int, Operation]]


def size_trials(sides: Sequence[Types], usual: Sizes, fixed: Sizes) -> SizeTrials:
    """Choose sizes for the open axes in `usual`: each pivot of either program, and the sizes on both sides of it."""
    found = [_pivots(types, usual | fixed) for types in sides]
    places = {
        pivot: (index, op) for index, each in enumerate(found) for pivot, op in each.items() if pivot.axis in usual
    }
    is_common = {pivot: all(pivot in each for each in found) for pivot in places}
    counts = Counter(tensor.count for value in sides[0].program.values() if (tensor := sides[0].tensor(value)))
    trials = SizeTrials([], [])
    for pivot in sorted(places, key=lambda each: (is_common[each], not each.is_compared, each.size)):
        is_important = pivot.is_compared or not is_common[pivot]
        for size in range(max(pivot.size - 1, 0 if pivot.is_compared else 1), pivot.size + 2):
            sizes = _taken_sizes(sides[0], usual, fixed, pivot.axis, size, size >= pivot.size)
            if sizes in (usual, *trials.sizes):
                continue
            elements = sum(count * _evaluated(sides[0], each, sizes | fixed) for each, count in counts.items())
            if len(trials.sizes) < _MOST_TRIALS and elements <= (
                _MOST_ELEMENTS_IF_IMPORTANT if is_important else _MOST_ELEMENTS
            ):
                trials.sizes.append(sizes)
            elif is_important:
                trials.left_out.append((pivot, *places[pivot]))
                break
    return trials


def _taken_sizes(types: Types, usual: Sizes, fixed: Sizes, axis: tuple[str, int], size: int, may_grow: bool) -> Sizes:
    """Set one axis to `size`, or to the next size that the program accepts, and adjust the other axes to fit."""
    if may_grow and size:
        alone = {place: each for place, each in usual.items() if place[0] == axis[0] and place != axis}
        size = accepted_shapes(types, usual | {axis: size}, fixed | alone).get(axis, size)
    taken = accepted_shapes(types, usual, fixed | {axis: size})
    return {place: taken.get(place, each) for place, each in usual.items()} | {axis: size}


def _evaluated(types: Types, size: Dim, sizes: Sizes) -> int:
    """Evaluate a symbolic size. Returns 0 if it depends on the data."""
    with suppress(KeyError, ZeroDivisionError):
        return dims.evaluate(size, {key: sizes[types.input_symbols[key]] for key in dims.symbols_of(size)})
    return 0


def _pivots(types: Types, sizes: Sizes) -> dict[Pivot, Operation]:
    gaps: dict[tuple[Dim, bool], Operation] = {}
    for op in types.program.select(lambda op: base_name(op.name) in COMPARING or base_name(op.name) in _SLICING):
        with suppress(Mismatch, Undecided, LookupError, ValueError):
            for gap in _gaps(op, types):
                gaps.setdefault((gap, base_name(op.name) in COMPARING), op)
    found: dict[Pivot, Operation] = {}
    for (gap, is_compared), op in gaps.items():
        for key in sorted(dims.symbols_of(gap)) if types.follows_from_inputs(gap) else ():
            axis = types.input_symbols[key]
            if (size := _root(types, gap, sizes, axis)) is not None:
                found.setdefault(Pivot(axis, size, is_compared), op)
    return found


def _root(types: Types, gap: Dim, sizes: Sizes, axis: tuple[str, int]) -> int | None:
    """Return the least size of the axis at which `gap` reaches zero, or None if it never does."""
    first, last = (_evaluated(types, gap, sizes | {axis: size}) for size in (0, _LARGEST))
    if first * last > 0 or first == last:
        return None
    sign = 1 if last > first else -1
    return bisect_left(range(_LARGEST), 0, key=lambda size: sign * _evaluated(types, gap, sizes | {axis: size}))


def _gaps(op: Operation, types: Types) -> Iterator[Dim]:
    """The differences between the sizes and the bounds that an op compares."""
    operands = [list(each) if isinstance(each, Vector) else each for each in map(types.of, op.operands)]
    x = operands[0]
    if base_name(op.name) in COMPARING:
        numbers = {
            each for operand in operands if isinstance(operand, Tensor) and operand.values for each in ints(operand)
        }
        numbers |= {0} if op.short_name == "cast" and op.attrs.get("dtype") == "bool" else set()
        yield from (size - other for size in numbers if isinstance(size, Expr) for other in numbers - {size})
    elif isinstance(x, Tensor):
        for bounds in operands[1 + ("tensor" in op.name) :][:2]:
            for axis, bound in zip(axes_in(op.attrs["axes"], x.rank), ints(bounds), strict=True):
                if isinstance(bound, Expr) or 0 < abs(bound) < NO_END:
                    yield x.dims[axis] - (bound if isinstance(bound, Expr) else abs(bound))
