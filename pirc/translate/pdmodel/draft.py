"""An old model while it is being written: its blocks, its variables, and the small ops that join the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

from pirc.ir import DType
from pirc.limits import MAX_RANK
from pirc.saved.weights import DTYPE_CODES
from pirc.translate.pdmodel.descs import OldBlock, OldOp, OldVar, VariableNames, named_in_attributes
from pirc.translate.pdmodel.emitter import Untranslatable, float32
from pirc.translate.pdmodel.schema import AttrType, VarKind
from pirc.translate.pdmodel.table import old_facts

Slots = Mapping[str, OldVar | Sequence[OldVar] | None]
# The list in which `assign_value` holds each dtype.
_LISTS = {
    DType.BOOL: "bool_values", DType.INT32: "int32_values", DType.INT64: "int64_values",
    DType.FLOAT32: "fp32_values", DType.FLOAT64: "fp64_values",
}  # fmt: skip
# Written for every constant operand, and dropped where that became an attribute.
_SCAFFOLDING = frozenset({"fill_constant", "assign_value", "stack", "cast", "reshape2", "unsqueeze2"})
# For the attributes that Paddle 2.6's registry does not list. A tuple holds numbers, and a list holds flags.
_UNREGISTERED_TYPES = {bool: AttrType.BOOLEAN, int: AttrType.INT, tuple: AttrType.SCALARS, list: AttrType.BOOLEANS}


def dtype_code(dtype: DType) -> int:
    """Encode a dtype. UNDEFINED gives -1, which stands for the operand's dtype."""
    if dtype is not DType.UNDEFINED and not 0 <= DTYPE_CODES.get(dtype, -1) <= DTYPE_CODES[DType.COMPLEX128]:
        raise Untranslatable(f"Paddle 2 has no {dtype}")
    return DTYPE_CODES.get(dtype, -1)


def _require_held(dtype: DType, dims: Sequence[int]) -> None:
    dtype_code(dtype)
    if max(dims, default=0) >= 1 << 63 or len(dims) > MAX_RANK:
        raise Untranslatable("a tensor has too many axes, or a size of more than 64 bits")


def filling(number: float, dtype: DType) -> dict[str, Any]:
    """Return the attributes that hold a fill value. Paddle reads the exact string, and OpenVINO reads the float."""
    if isinstance(number, complex):
        raise Untranslatable("the old op cannot fill with a complex number")
    exact = int(number) if dtype.is_integer and abs(number) < float("inf") else float(number)
    return {"value": float32(exact), "str_value": repr(exact)}


def _converted(value: Any, type: AttrType, key: str) -> Any:
    """Convert a value to an attribute's type, or raise Untranslatable if it does not fit."""
    kind = type.name.removesuffix("S")
    if type.name.endswith("S") and kind != "SCALAR":
        return tuple([_converted(item, AttrType[kind], key) for item in value])
    if isinstance(value, complex) and kind != "SCALAR":
        raise Untranslatable(f"the old op's {key} cannot be complex")
    if kind in ("INT", "LONG"):
        limit = 1 << (31 if kind == "INT" else 63)
        if not -limit <= value < limit or value != int(value):
            raise Untranslatable(f"the old op's {key} cannot hold {value}")
        return int(value)
    convert: Any = {"FLOAT": lambda x: float32(float(x)), "FLOAT64": float, "BOOLEAN": bool, "STRING": str}.get(kind)
    return convert(value) if convert else value


class Draft:
    """The model that is being written. `taken` has the names that are reserved for inputs, outputs and weights."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.blocks = [OldBlock(0, -1)]
        self.block = self.blocks[0]
        self._taken = set(taken)
        self._numbers = count()

    def named(self, var: OldVar) -> OldVar:
        """Declare an input, an output or a weight under its own name."""
        _require_held(var.dtype, var.dims)
        return self.blocks[0].vars.setdefault(var.name, var)

    def variable(self, stem: str, dtype: DType, dims: Sequence[int], kind: VarKind = VarKind.TENSOR) -> OldVar:
        """Declare a new variable in the current block."""
        _require_held(dtype, dims)
        name = next(name for number in self._numbers if (name := f"{stem}_{number}.tmp") not in self._taken)
        var = self.block.vars[name] = OldVar(name, kind, dtype, tuple(dims), block=self.block.index)
        return var

    def like(self, stem: str, var: OldVar) -> OldVar:
        """Declare a new variable of the same type as another."""
        return self.variable(stem, var.dtype, var.dims, VarKind(var.kind))

    @contextmanager
    def inner_block(self, block: OldBlock | None = None) -> Iterator[OldBlock]:
        """Send new ops to a block inside the current one. The block is new unless it is given."""
        if block is None:
            self.blocks.append(block := OldBlock(len(self.blocks), self.block.index))
        outer, self.block = self.block, block
        try:
            yield self.block
        finally:
            self.block = outer

    def emit(self, type: str, inputs: Slots, outputs: Slots, attrs: Mapping[str, Any] = {}) -> OldOp:
        """Append an op with all its attributes: OpenVINO wants them, and Paddle fuses no op that lacks one."""
        facts = old_facts(type)
        assert facts is not None, type
        values = {**{key: value for key, value in facts.defaults.items() if value is not None}, **attrs}
        types: dict[str, AttrType] = {}
        for key, value in values.items():
            if isinstance(value, VariableNames):
                types[key] = AttrType.VAR
            else:
                types[key] = facts.types[key] if key in facts.types else _UNREGISTERED_TYPES[value.__class__]
                values[key] = _converted(value, types[key], key)
        self.block.ops.append(op := OldOp(type, _names(inputs), _names(outputs), values, types))
        return op

    def apply(self, type: str, inputs: Slots, dtype: DType, dims: Sequence[int], /, **attrs: Any) -> OldVar:
        """Append an op, and return the new variable that holds its first output."""
        facts, result = old_facts(type), self.variable(type, dtype, dims)
        assert facts is not None, type
        self.emit(type, inputs, {next(iter(facts.outputs)): result}, attrs)
        return result

    def assign(self, source: OldVar, target: OldVar) -> OldVar:
        """Copy one variable to another, which is returned."""
        if source is not target:
            self.emit("assign", {"X": source}, {"Out": target})
        return target

    def cast(self, x: OldVar, dtype: DType, into: OldVar | None = None) -> OldVar:
        """Convert a variable to a dtype. If it has that dtype already, no cast is written."""
        if x.dtype is dtype:
            return self.assign(x, into or x)
        into = into or self.variable("cast", dtype, x.dims)
        self.emit("cast", {"X": x}, {"Out": into}, {"in_dtype": dtype_code(x.dtype), "out_dtype": dtype_code(dtype)})
        return into

    def reshaped(self, x: OldVar, dims: Sequence[int]) -> OldVar:
        """Reshape a variable, unless it has that shape already."""
        return x if x.dims == tuple(dims) else self.apply("reshape2", {"X": x}, x.dtype, dims, shape=dims)

    def item(self, x: OldVar, index: int) -> OldVar:
        """Slice one element out of a vector. The result is still a vector."""
        bounds = {"axes": [0], "starts": [index], "ends": [index + 1], "infer_flags": [1]}
        return self.apply("slice", {"Input": x}, x.dtype, [1], **bounds)

    def sizes(self, x: OldVar, axes: Sequence[int], dtype: DType) -> OldVar:
        """Return a tensor that holds the sizes of some axes."""
        if min([x.dims[axis] for axis in axes], default=0) >= 0:
            return self.literal([x.dims[axis] for axis in axes], dtype, [len(axes)])
        shape = self.apply("shape", {"Input": x}, DType.INT32, [len(x.dims)])
        items = [self.item(shape, axis % len(x.dims)) for axis in axes]
        return self.cast(self.apply("concat", {"X": items}, shape.dtype, [len(axes)]) if items[1:] else items[0], dtype)

    def filled(self, number: float, dtype: DType, dims: Sequence[int], into: OldVar | None = None) -> OldVar:
        """A tensor that holds one number throughout."""
        attrs = filling(number, dtype)
        if dtype.is_integer and attrs["value"] != number and set(dims) <= {1}:
            return self._listed([int(number)], dtype, dims, into)
        if dtype is DType.FLOAT32 and not dims:
            # With oneDNN, which Paddle 2.6's predictor uses by default, arithmetic on such a `fill_constant` throws.
            return self._listed([attrs["value"]], dtype, dims, into)
        into = into or self.variable("fill_constant", dtype, dims)
        self.emit("fill_constant", {}, {"Out": into}, {**attrs, "dtype": dtype_code(dtype), "shape": dims})
        return into

    def literal(self, numbers: Sequence[Any], dtype: DType, dims: Sequence[int], into: OldVar | None = None) -> OldVar:
        """A tensor whose numbers stand in the model."""
        return self._listed(numbers, dtype, dims, into) if numbers else self.filled(0, dtype, dims, into)

    def _listed(self, numbers: Sequence[Any], dtype: DType, dims: Sequence[int], into: OldVar | None) -> OldVar:
        """Write an `assign_value`. Paddle 2 reads the list for the dtype, and Paddle 3 reads `values`."""
        held = dtype if dtype in _LISTS else DType.INT32 if dtype.is_integer else DType.FLOAT32
        if "complex" in dtype:
            raise Untranslatable("the old op cannot hold complex numbers")
        values = tuple(map(bool if held is DType.BOOL else int if held.is_integer else float, numbers))
        result = into if into and held is dtype else self.variable("assign_value", held, dims)
        attrs = {"dtype": dtype_code(held), "shape": dims, _LISTS[held]: values, "values": values}
        self.emit("assign_value", {}, {"Out": result}, attrs)
        return self.cast(result, dtype, into)

    def finish(self) -> list[OldBlock]:
        """Drop the constants that nothing reads, and list on each control flow op the outer variables that it uses."""
        reads = Counter(name for block in self.blocks for op in block.ops for name in _read_by(op))
        for block in reversed(self.blocks):
            kept = []
            for op in reversed(block.ops):
                if op.type in _SCAFFOLDING and not any(reads[name] for name in _written_by(op)):
                    reads.subtract(_read_by(op))
                else:
                    kept.append(op)
                if op.type in ("while", "conditional_block"):
                    self._list_uses(op)
            block.ops = kept[::-1]
        used = {name for block in self.blocks for op in block.ops for name in (*_read_by(op), *_written_by(op))}
        for block in self.blocks:
            block.vars = {name: var for name, var in block.vars.items() if name in used or var.is_persistable}
        return self.blocks

    def _list_uses(self, op: OldOp) -> None:
        body = self.blocks[op.attrs["sub_block"]]
        read, written = (
            [*dict.fromkeys(name for each in body.ops for name in side(each) if name not in body.vars)]
            for side in (_read_by, _written_by)
        )
        # A loop that does not run leaves what it would write as it was, so that must be alive until then.
        slot, given = ("X", [*dict.fromkeys([*read, *written])]) if op.type == "while" else ("Input", read)
        op.inputs[slot] = [name for name in given if name not in op.inputs.get("Condition", ()) or name in read]
        op.outputs["Out"] = written


def _names(slots: Slots) -> dict[str, Sequence[str]]:
    listed = {slot: [held] if isinstance(held, OldVar) else held for slot, held in slots.items()}
    return {slot: [var.name for var in variables] for slot, variables in listed.items() if variables}


def _read_by(op: OldOp) -> list[str]:
    return [name for names in (*op.inputs.values(), *named_in_attributes(op)) for name in names]


def _written_by(op: OldOp) -> list[str]:
    return [name for names in op.outputs.values() for name in names]
