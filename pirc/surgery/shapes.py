"""Fixes or frees the sizes of a program's inputs, and declares every type that follows from them."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from pirc.analysis.interface import program_inputs
from pirc.analysis.types import Types
from pirc.analysis.types.input_sizes import Shape, accepted_shapes, named_shapes
from pirc.analysis.types.retyping import retypings
from pirc.analysis.verifier.types import check_types
from pirc.errors import PirError
from pirc.ir import Operation, Program
from pirc.ops import dims
from pirc.ops.builder import Builder
from pirc.ops.checks import Condition, Mismatch, Undecided, ints
from pirc.ops.structure import DATA
from pirc.ops.table import OpTable, table_for
from pirc.ops.tensors import Tensor

_SAMPLE = 97  # stands for an input size that was already free, where only the arithmetic matters


def set_input_shapes(program: Program, shapes: Mapping[str, Shape], table: OpTable | None = None) -> None:
    """Give inputs these shapes, by name, where -1 frees an axis. An error names the op that cannot take them."""
    table = table or table_for(program)
    given = named_shapes(program, shapes)
    freed = {
        (port.name, axis): old
        for port in program_inputs(program)
        for axis, (old, new) in enumerate(
            zip(getattr(port.value.type, "shape", ()), given.get(port.value, ()), strict=False)
        )
        if new < 0 <= old
    }
    follower = _Follower(program, table, freed)
    types = Types(program, table, given, follower.visit if freed else None)
    refusals = [found for found in check_types(types, results=False) if found.severity == "error"]
    if refusals:
        raise PirError.of(refusals)
    follower.require_free(types)
    for value, exact in retypings(types).items():
        value.type = exact
    for value, shape in given.items():
        if value.op is not None and value.op.name == DATA and "shape" in value.op.attrs:
            value.op.attrs = value.op.attrs.updated({"shape": follower.builder.attribute(DATA, "shape", shape)})


class _Follower:
    """Makes the constant shapes in which an export baked a size follow the input instead."""

    def __init__(self, program: Program, table: OpTable, freed: dict[tuple[str, int], int]) -> None:
        self.program = program
        self.builder = Builder(program, table)
        self.freed = freed

    def _symbols(self, types: Types) -> dict[str, int]:
        """Those of the freed axes, each with the size that it had."""
        return {key: self.freed[place] for key, place in types.input_symbols.items() if place in self.freed}

    def visit(self, op: Operation, types: Types) -> None:
        x = types.tensor(op.operands[0]) if op.short_name in ("reshape", "reshape_", "expand") else None
        freed = self._symbols(types)
        axes = [axis for axis, size in enumerate(x.dims) if dims.symbols_of(size) & freed.keys()] if x else []
        if x is None or not axes or op.block is None:
            return
        try:
            target = ints(list(given) if isinstance(given := types.of(op.operands[1]), tuple) else given)
            if any(dims.symbols_of(size) & freed.keys() or size is dims.UNKNOWN for size in target):
                return
            shape = _expanded(x, target, axes) if op.short_name == "expand" else _reshaped(x, target, axes, freed)
        except (Mismatch, Undecided, ZeroDivisionError):
            raise self._refusal(op, "pirc cannot tell where the freed axis goes in its shape") from None
        if shape != target:
            self._set_shape(op, shape, types)

    def _set_shape(self, op: Operation, shape: list[int], types: Types) -> None:
        assert op.block is not None
        old, constant = op.operand(1), self.builder.full_int_array(shape)
        constant.line = op.line
        op.block.insert_before(op, constant)
        op.set_operand(1, constant.result)
        types.of(constant.result)
        if not old.uses and old.op is not None and not old.op.operands and old.op.name.startswith("pd_op.full"):
            old.op.erase()

    def require_free(self, types: Types) -> None:
        """Each freed axis must take some other size than it had, the other freed axes moving with it or not."""
        freed = self._symbols(types)
        sizes = accepted_shapes(types, dict.fromkeys(types.input_symbols.values(), 32), self.freed) if freed else {}
        base = {key: sizes.get(place, 1) for key, place in types.input_symbols.items()}
        for key, old in freed.items():
            together = [other for other, size in freed.items() if size == old]
            trials = [
                base | dict.fromkeys(moved, size)
                for size in (*range(old + 1, old + 65), 2 * old + 64, *range(max(old - 64, 2), old))
                for moved in ([key], together)
            ]
            for condition, op in types.conditions.items():
                if _concerns(condition, key, base) and not (trials := list(filter(condition.holds, trials))):
                    raise self._refusal(op, f"it takes {types.label(key)} only as {old}")

    def _refusal(self, op: Operation, reason: str) -> PirError:
        remedy = "export the model again with None for that axis in its InputSpec"
        return PirError(self.program.locate(op), f"{op.name} keeps the size fixed: {reason}", remedy=remedy)


def _concerns(condition: Condition, key: str, known: Mapping[str, int]) -> bool:
    return key in condition.symbols and condition.symbols <= known.keys()


def _constant(sizes: list[dims.Dim]) -> list[int]:
    if not all(isinstance(size, int) for size in sizes):
        raise Undecided
    return sizes  # type: ignore[return-value]


def _expanded(x: Tensor, target: list[dims.Dim], axes: list[int]) -> list[int]:
    return _constant([-1 if axis - len(target) + x.rank in axes else size for axis, size in enumerate(target)])


def _reshaped(x: Tensor, target: list[dims.Dim], axes: list[int], freed: Mapping[str, int]) -> list[int]:
    """The two shapes are lined up at the sizes that the export had, to find where each freed axis went."""

    def number(size: dims.Dim) -> int:
        return dims.evaluate(size, {key: freed.get(key, _SAMPLE) for key in dims.symbols_of(size)})

    sizes = [x.dims[axis] if size == 0 and axis < x.rank else size for axis, size in enumerate(target)]
    old_in, old_out = list(map(number, x.dims)), list(map(number, sizes))
    rest = prod(old_in) // -prod(old_out) if -1 in old_out else 0
    old_out = [rest if size == -1 else size for size in old_out]
    places = {_place_of(axis, old_in, old_out): axis for axis in axes}
    if all(sizes[place] in (-1, x.dims[axis]) for place, axis in places.items()):
        return target  # type: ignore[return-value]
    varying = [place for place, axis in places.items() if (place, old_out[place]) != (axis, old_in[axis])]
    shape: list[dims.Dim] = [0 if place in places else size for place, size in enumerate(target)]
    if (
        varying
        and -1 in shape
        and not all(isinstance(size, int) for axis, size in enumerate(x.dims) if axis not in axes)
    ):
        raise Undecided
    if varying:
        shape = [-1 if place in varying else rest if size == -1 else size for place, size in enumerate(shape)]
    if shape.count(-1) > 1:
        raise Undecided
    return _constant(
        [
            0 if isinstance(size, dims.Expr) and x.dims[axis : axis + 1] == (size,) else size
            for axis, size in enumerate(shape)
        ]
    )


def _place_of(axis: int, before: list[int], after: list[int]) -> int:
    start, size = prod(before[:axis]), before[axis]
    starts = [prod(after[:place]) for place in range(len(after))]
    whole = [place for place in range(len(after)) if (starts[place], after[place]) == (start, size)]
    if whole:
        return axis if axis in whole else whole[0]
    # Merged with its neighbours, or split, in which case the outermost part varies. A size of 1 shows neither.
    for place, first in enumerate(starts):
        if first <= start < first * after[place] and (size > 1 or axis == 0 or first < start):
            return place
    raise Undecided
