"""The bytes of each tensor, with a number for every size that prints as -1.

The user gives the inputs' sizes, and they are carried forward through the ops. What no rule decides is guessed, and
listed as a guess.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress, zip_longest
from math import prod

from pirc.analysis.interface import program_inputs
from pirc.analysis.shapes import SymbolicShapes
from pirc.errors import PirError, suggestion
from pirc.ir import DistTensorType, Operation, Program, TensorType, Type, Value, VectorType
from pirc.ops import corrections
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.structure import COMBINE, OUTPUTS, SLICE, SPLIT, is_persistable

MAX_TENSOR_BYTES = 1 << 62

Shape = tuple[int, ...]
Tensor = tuple[Value, int | None]  # a value, and which item of it if it is a vector
_Partial = Sequence[int]  # -1 where a size is still unknown

_KEEP_ELEMENT_COUNT = {f"pd_op.{name}" for name in ("reshape", "flatten", "squeeze", "unsqueeze", "view_shape")}
_SPLITS = {"pd_op.split", "pd_op.split_with_num"}
_WINDOWED = {f"pd_op.{name}" for name in ("conv2d", "depthwise_conv2d", "conv2d_transpose", "pool2d")}


def declared_shape(declared: Type) -> Shape | None:
    """That of a dense tensor, or of one process's part of it; None for every other type."""
    if isinstance(declared, DistTensorType):
        return declared.local_shape
    return declared.shape if isinstance(declared, TensorType) else None


def item_type(value: Value, item: int | None) -> Type:
    """The type of the value, or of one item of a vector."""
    return value.type.items[item] if item is not None and isinstance(value.type, VectorType) else value.type


class Sizes:
    """`batch` is the first -1 of each input. `shapes` gives whole shapes, by an input's name or a value's (`%7`)."""

    def __init__(self, program: Program, batch: int = 1, shapes: Mapping[str, Shape] | None = None) -> None:
        if batch < 0:
            raise PirError(None, f"the batch size cannot be {batch}")
        self.program = program
        self.assumed: dict[str, Shape] = {}  # for each input that has a -1
        self.guessed: list[Tensor] = []
        self._shapes: dict[Tensor, Shape] = {}
        self._static: dict[Type, int | None] = {}
        self._input_sizes: list[int] = []
        dynamic = self._dynamic_values()
        self._take_given(shapes or {})
        if dynamic:
            self._fill_inputs(batch)
        for value in dynamic:
            for item in range(len(value.type.items)) if isinstance(value.type, VectorType) else [None]:
                if (value, item) not in self._shapes and _is_dynamic(item_type(value, item)):
                    self._shapes[value, item] = self._derived(value, item)
                    self.byte_count(value, item)  # refuses a size that has run away, before it can grow further

    def shape(self, value: Value | None, item: int | None = None) -> Shape | None:
        if value is None:
            return None
        return self._shapes.get((value, item)) or declared_shape(item_type(value, item))

    def byte_count(self, value: Value, item: int | None = None) -> int | None:
        """None where the type does not tell."""
        declared = value.type if item is None else item_type(value, item)
        if declared in self._static:
            return self._static[declared]
        shape, element_bytes = self.shape(value, item), getattr(getattr(declared, "dtype", None), "byte_count", 0)
        byte_count = prod(shape) * element_bytes if shape is not None and element_bytes else None
        if byte_count is not None and byte_count > MAX_TENSOR_BYTES:
            raise PirError(self.program.locate(value), f"{value} is larger than any memory: over 4 EiB")
        if not _is_dynamic(declared):
            self._static[declared] = byte_count
        return byte_count

    def _dynamic_values(self) -> list[Value]:
        values = self.program.values()
        dynamic_types = set(filter(_is_dynamic, {value.type for value in values}))
        dynamic = [value for value in values if value.type in dynamic_types] if dynamic_types else []
        for value in dynamic:
            # Paddle marks the result of a fetch persistable, whatever its shape.
            if is_persistable(value) and not (value.op and value.op.name in OUTPUTS):
                message = f"{value} is persistable, so its size must be known, but it is a {value.type}"
                raise PirError(self.program.locate(value), message)
        return dynamic

    def _take_given(self, shapes: Mapping[str, Shape]) -> None:
        if not shapes:
            return
        named: dict[str, list[Value]] = {}
        for port in program_inputs(self.program):
            named.setdefault(port.name, []).append(port.value)
        values = {value.name: [value] for value in self.program.values()}
        for name, shape in shapes.items():
            if name not in named and name not in values:
                message = f"no input or value is named '{name}'"
                raise PirError(self.program.location, message, remedy=suggestion(name, named))
            for value in named.get(name) or values[name]:
                declared = declared_shape(value.type)
                if declared is None or len(declared) != len(shape) or _merged(declared, shape) != list(shape):
                    message = f"'{name}' is a {value.type}, so it cannot have the shape {spell_shape(shape)}"
                    raise PirError(self.program.locate(value), message)
                self._shapes[value, None] = shape

    def _fill_inputs(self, batch: int) -> None:
        for name, value, _ in program_inputs(self.program):
            declared = declared_shape(value.type)
            if declared is not None and _is_dynamic(value.type):
                self.assumed[name] = self._shapes.setdefault((value, None), _filled(declared, [batch]))
                self._input_sizes = max(self._input_sizes, self._run_time_sizes(value), key=len)

    def _run_time_sizes(self, value: Value, item: int | None = None) -> list[int]:
        """What its -1s have become."""
        pairs = zip(declared_shape(item_type(value, item)) or (), self.shape(value, item) or (), strict=True)
        return [size for declared, size in pairs if declared < 0 <= size]

    @cached_property
    def _symbols(self) -> SymbolicShapes:
        return SymbolicShapes(self.program)

    def _derived(self, value: Value, item: int | None) -> Shape:
        shape = list(declared_shape(item_type(value, item)) or ())
        for axis, symbol in enumerate(self._symbols.shape(value) or ()):
            origin = (symbol,) if isinstance(symbol, int) else (self.shape(symbol[0]) or ())[symbol[1] :]
            shape[axis] = origin[0]
        if -1 in shape and value.op is not None and value.op.operands:
            shape = _merged(shape, self._by_rule(value.op, value, item, shape))
        if -1 not in shape:
            return tuple(shape)
        self.guessed.append((value, item))
        return _filled(shape, self._likeliest_sizes(value, item, shape))

    def _likeliest_sizes(self, value: Value, item: int | None, shape: _Partial) -> list[int]:
        """Most ops pass their operand's run-time sizes on in order. Failing that, those of the inputs are taken."""
        declared = declared_shape(item_type(value, item)) or ()
        is_open = [now < 0 for was, now in zip(declared, shape, strict=True) if was < 0]
        for operand in value.op.inputs[:4] if value.op else ():
            sizes = self._run_time_sizes(operand, 0 if getattr(operand.type, "items", ()) else None)
            if len(sizes) >= len(is_open):
                return list(compress(sizes, is_open))
        return list(compress(self._input_sizes, is_open))

    def _by_rule(self, op: Operation, value: Value, item: int | None, shape: _Partial) -> _Partial:
        name, source = op.name.removesuffix("_"), op.operands[0]
        if source is None:
            return ()
        if name in (SPLIT, SLICE):
            index = value.index if name == SPLIT else op.attrs.get("index")
            return self._item_shapes(source, index) if isinstance(index, int) else ()
        if name in OUTPUTS:
            return self.shape(source) or ()
        if name == COMBINE and item is not None and item < len(op.operands):
            return self.shape(op.operands[item]) or ()
        first = self.shape(source) or ()
        if name in _SPLITS and (axis := _axis(op, len(first))) is not None:
            return [*first[:axis], -1, *first[axis + 1 :]]
        if value.index > 0 or item is not None:
            return ()
        if name in _KEEP_ELEMENT_COUNT and shape.count(-1) == 1 and (rest := -prod(shape)):
            return _filled(shape, [prod(first) // rest])
        if name in corrections.BROADCASTING:
            columns = zip_longest(*((self.shape(operand) or ())[::-1] for operand in op.inputs), fillvalue=1)
            return [max(column) for column in columns][::-1]
        if name == "pd_op.concat" and isinstance(source.type, VectorType):
            return self._concatenated(op, source, len(source.type.items))
        return self._windowed(op, first) if name in _WINDOWED and len(first) == 4 else ()

    def _item_shapes(self, vector: Value, index: int) -> _Partial:
        return (self.shape(vector, index) or ()) if 0 <= index < len(getattr(vector.type, "items", ())) else ()

    def _concatenated(self, op: Operation, vector: Value, count: int) -> _Partial:
        columns = list(zip(*(self._item_shapes(vector, index) for index in range(count)), strict=False))
        if (axis := _axis(op, len(columns))) is None:
            return ()
        return [sum(sizes) if index == axis else sizes[0] for index, sizes in enumerate(columns)]

    def _windowed(self, op: Operation, image: Shape) -> _Partial:
        """The height and width that a convolution or a pooling gives."""
        attrs, second = op.attrs, op.operands[1] if op.operands[1:] else None
        window = constant_ints(second) if "pool" in op.name else (self.shape(second) or ())[2:]
        steps = [window, attrs.get("strides"), attrs.get("paddings"), attrs.get("dilations", (1, 1))]
        if not all(type(each) is tuple and len(each) == 2 and {type(n) for n in each} == {int} for each in steps):
            return ()
        if attrs.get("adaptive") or attrs.get("padding_algorithm") != "EXPLICIT" or min(attrs["strides"]) < 1:
            return ()
        shape, top = [-1] * 4, 1 if attrs.get("data_format") == "NHWC" else 2
        for axis, (size, stride, padding, dilation) in enumerate(zip(*steps, strict=True), top):
            reach = dilation * (size - 1) + 1 - 2 * padding
            if "transpose" in op.name:
                shape[axis] = (image[axis] - 1) * stride + reach
            else:
                rounding = stride - 1 if attrs.get("ceil_mode") else 0
                shape[axis] = max(0, (image[axis] - reach + rounding) // stride + 1)
        return shape


def spell_shape(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _axis(op: Operation, rank: int) -> int | None:
    """That of a `concat` or a `split`, whose last operand gives it."""
    axis = constant_scalar(op.operands[-1])
    return axis % rank if isinstance(axis, int) and rank else None


def _is_dynamic(declared: Type) -> bool:
    if isinstance(declared, VectorType):
        return any(map(_is_dynamic, declared.items))
    return isinstance(declared, (TensorType, DistTensorType)) and declared.element_count is None


def _merged(shape: _Partial, more: _Partial) -> list[int]:
    if len(more) != len(shape):
        return list(shape)
    return [max(other, -1) if size < 0 else size for size, other in zip(shape, more, strict=True)]


def _filled(shape: _Partial, sizes: Sequence[int]) -> Shape:
    """With its unknown sizes taken from `sizes` in order, and then 1."""
    remaining = iter(sizes)
    return tuple(next(remaining, 1) if size < 0 else size for size in shape)
