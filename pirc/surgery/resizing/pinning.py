"""Keeps passes from hiding that a model depends on a fixed size.

`simplify` folds `x + arange(1)` to `x`, and `x / n @ W` to `x @ V`. Nothing in the result shows that it holds only for
the old size. So pirc follows each fixed size through the model as it was, and pins the axes that the edited model
would let go too easily. A pinned axis cannot be resized.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from math import prod

from pirc.analysis.interface import Input, program_inputs, program_outputs
from pirc.analysis.types import Types
from pirc.errors import PirError
from pirc.ir import Operation, Program, Value
from pirc.ops.dims import UNKNOWN
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import OUTPUTS, PINNED_KEY
from pirc.ops.table import OpTable
from pirc.ops.tensors import declared_shape
from pirc.surgery.resizing.axes import tensors_in
from pirc.surgery.resizing.carriers import Carriers, InputAxis
from pirc.surgery.resizing.doubts import Stuck
from pirc.surgery.resizing.planning import OutOfWalks, plan

# These keep the cost linear. An axis that would need more is pinned.
_MOST_WALKS = 12
_MOST_AXES_ALONE = 8
# Once folded, the second operand of these is a constant shape, and the resizer follows those.
_TAKING_A_SHAPE = op_names("reshape expand tile full_with_tensor")

# For each axis of an output that follows the size: the output, the axis, and the count of positions outside the size.
_Places = list[tuple[str, int, int]]


@contextmanager
def pinning_hidden_sizes(program: Program, table: OpTable) -> Iterator[None]:
    """Pin each input axis that the edits in this block let change more freely, or in another way, than before."""
    original = program.clone() if any(_fixed_axes(program)) else None
    yield
    if original is not None and _op_counts(original) - _op_counts(program):
        before, after = Types(original, table), Types(program, table)
        pin(program, [axis for size, axes in _fixed_axes(program) for axis in _hidden(before, after, axes, size)])


def pin(program: Program, axes: Iterable[InputAxis]) -> None:
    """Mark these axes on the ops of their inputs."""
    wanted = {*axes, *pinned_axes(program)}
    for name, value, _ in _fed_inputs(program):
        flags = tuple((name, axis) in wanted for axis in range(len(declared_shape(value))))
        if value.op is not None and any(flags):
            value.op.attrs = value.op.attrs.updated({PINNED_KEY: flags})


def pinned_axes(program: Program) -> dict[InputAxis, Operation]:
    """Return the pinned axes, each with the op of its input."""
    pinned: dict[InputAxis, Operation] = {}
    for name, value, _ in _fed_inputs(program):
        if value.op is not None and isinstance(flags := value.op.attrs.get(PINNED_KEY), tuple):
            pinned |= {(name, axis): value.op for axis, flag in enumerate(flags) if flag}
    return pinned


def _fed_inputs(program: Program) -> list[Input]:
    return [port for port in program_inputs(program) if port.kind == "data"]


def _op_counts(program: Program) -> Counter[str]:
    return Counter(base_name(op.name) for op in program.walk())


def _fixed_axes(program: Program) -> Iterator[tuple[int, list[InputAxis]]]:
    """Group the axes that may be one size, since an op that pairs two of them lets neither change alone."""
    groups: dict[tuple[int, bool], list[InputAxis]] = defaultdict(list)
    pinned = pinned_axes(program)
    for name, value, _ in _fed_inputs(program):
        for axis, size in enumerate(declared_shape(value)):
            if size > 0 and (name, axis) not in pinned and not _is_held_by_filter(value, axis):
                groups[size, axis == 0].append((name, axis))
    return ((size, axes) for (size, _), axes in groups.items())


def _is_held_by_filter(value: Value, axis: int) -> bool:
    """Whether the axis has the channels that a convolution reads. This common case is settled without a walk."""
    layers = (user for user in value.users if user.name == "pd_op.conv2d" and user.operands[0] is value)
    return any(axis == (3 if layer.attrs.get("data_format") == "NHWC" else 1) for layer in layers)


def _hidden(before: Types, after: Types, axes: list[InputAxis], size: int) -> list[InputAxis]:
    if _is_unharmed(before, after, axes, size):
        return []
    if len(axes) <= 2 and _stays_fixed(after, axes):
        # They cannot change together, so all that is left to try is each of two alone.
        loose = [axis for axis in axes if len(axes) == 2 and not _stays_fixed(after, [axis])]
        return [axis for axis in loose if not _is_unharmed(before, after, [axis], size)]
    is_split = 1 < len(axes) <= _MOST_AXES_ALONE
    return [axis for axis in axes if not (is_split and _is_unharmed(before, after, [axis], size))]


def _is_unharmed(before: Types, after: Types, axes: list[InputAxis], size: int) -> bool:
    """Whether the original lets these axes go, and has nothing that a pass could have hidden."""
    with suppress(Stuck, OutOfWalks, PirError):
        carriers = _freed(before, axes)
        if any(_computes_with_size(op, carriers) for op in before.program.walk()):
            return False
        with suppress(Stuck):
            # A pass may move an axis of size 1 at no cost, and so lose its place.
            return size > 1 or _places(carriers) == _places(_freed(after, axes))
        return True
    return False


def _stays_fixed(types: Types, axes: list[InputAxis]) -> bool:
    try:
        with suppress(OutOfWalks, PirError):
            _freed(types, axes)
    except Stuck:
        return True
    return False


def _freed(types: Types, axes: list[InputAxis]) -> Carriers:
    return plan(types, dict.fromkeys(axes, -1), most_walks=_MOST_WALKS).walk.carriers


def _computes_with_size(op: Operation, carriers: Carriers) -> bool:
    """Whether the op takes a changing size as a number, other than to work out a shape."""
    read = op.operands[:1] if base_name(op.name) in _TAKING_A_SHAPE else op.operands
    elements = [
        each for tensor in tensors_in(map(carriers.types.of, read)) for each in getattr(tensor, "values", None) or ()
    ]
    if not any(map(carriers.roots, elements)):
        return False
    results = [getattr(tensor, "values", None) for tensor in tensors_in(map(carriers.types.of, op.results))]
    is_handed_out = op.name in OUTPUTS or not results
    return is_handed_out or any(values is None or UNKNOWN in values for values in results)


def _places(carriers: Carriers) -> _Places:
    types, places = carriers.types, []
    for name, value, _ in program_outputs(types.program, types.table):
        for axis, size in enumerate(getattr(types.tensor(value), "dims", ())):
            order = carriers.order(value, size)
            places += [
                (name, axis, prod(map(carriers.old, order[:at])))
                for at, factor in enumerate(order)
                if carriers.roots(factor)
            ]
    return places
