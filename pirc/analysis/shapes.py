"""Which sizes that print as -1 are provably equal at run time.

Each unknown size gets a symbol, and ops that are known to pass a size on pass its symbol on, also through the integer
tensors from which a model computes a shape. Equal products of symbols share a symbol, and so do equal broadcasts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import prod

from pirc.analysis.effects import written_operands
from pirc.analysis.ordering import Ordering
from pirc.ir import DType, Operation, Program, TensorType, Value
from pirc.ops import corrections
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.corrections import op_names
from pirc.ops.structure import COMBINE, SLICE, SPLIT

# The value and axis at which an unknown size first appears.
Symbol = tuple[Value, int]
Size = int | Symbol
# What an op makes of its operands' sizes. A set is their broadcast, and a list their product.
_Derived = Size | frozenset[Symbol] | list[Size] | None
_Shape = Sequence[_Derived]

_MAX_TERMS = 8  # in a broadcast or a product; a longer one is just another unknown size


_TWO_KEEP_SHAPE = op_names("dropout fused_bias_residual_layernorm fused_rms_norm_quant rms_norm")
_KEEP_SHAPE = {
    *corrections.UNARY,
    *corrections.UNARY_GRADIENTS,
    *_TWO_KEEP_SHAPE,
    *op_names("softmax log_softmax layer_norm batch_norm group_norm instance_norm prelu tril triu flip roll"),
    *op_names("share_data shadow_feed full_like softmax_grad layer_norm_grad reshape_grad fused_dropout_add"),
    *op_names("scatter index_add index_put set_value set_value_with_tensor"),
}
_KEEP_ROWS = op_names("fc fused_gemm_epilogue")
_KEEP_BATCH = op_names("conv2d depthwise_conv2d conv2d_transpose pool2d")
_GRADIENTS_OF_TWO = op_names("add_grad subtract_grad multiply_grad divide_grad matmul_grad conv2d_grad")
_REDUCTIONS = op_names("sum mean max min")
# These may leave the tensor that they write with another shape.
_RESIZING = op_names("assign_ assign_out_ assign_value_ full_ set_ reshape_ flatten_ squeeze_ unsqueeze_ transpose_")
_MAKE_INTEGERS = op_names("shape shape64 slice stack concat cast")


class SymbolicShapes:
    """Without an `ordering` writes are overlooked, and what comes out is an estimate rather than a proof."""

    def __init__(self, program: Program, ordering: Ordering | None = None) -> None:
        self._ordering = ordering
        self._resized = _resized_values(program, ordering) if ordering else set()
        self._shapes: dict[Value, tuple[Size, ...]] = {}
        self._contents: dict[Value, Sequence[Size | None]] = {}
        self._broadcasts: dict[Symbol, frozenset[Symbol]] = {}
        self._products: dict[Symbol, list[Size]] = {}
        self._symbols: dict[object, Symbol] = {}
        for op in program.walk():
            if op.name in _MAKE_INTEGERS and op.inputs and op.results and _holds_sizes(op.result):
                self._contents[op.result] = self._computed(op)
            for result in op.results:
                if isinstance(result.type, TensorType) and -1 in result.type.shape and op.operands:
                    self._refine(result, self._inferred(op, result))

    def shape(self, value: Value | None) -> tuple[Size, ...] | None:
        if value is None or not isinstance(value.type, TensorType) or value in self._resized:
            return None
        known = self._shapes.get(value)
        return known or tuple(size if size >= 0 else (value, axis) for axis, size in enumerate(value.type.shape))

    def are_equal(self, first: Value, second: Value) -> bool:
        """Whether the two tensors have the same shape in every run, sizes of 1 in front aside."""
        a, b = self.shape(first), self.shape(second)
        return a is not None and b is not None and all(x == y for x, y in zip_longest(a[::-1], b[::-1], fillvalue=1))

    def _refine(self, result: Value, inferred: _Shape | None) -> None:
        own = self.shape(result) or ()
        if inferred and len(inferred) == len(own):
            pairs = zip(own, inferred, strict=True)
            self._shapes[result] = tuple(a if isinstance(a, int) else self._named(b, a) for a, b in pairs)

    def _named(self, size: _Derived, fresh: Symbol) -> Size:
        """The symbol that an equal size already has, or else `fresh`."""
        if isinstance(size, frozenset) and len(size) <= _MAX_TERMS:
            symbol = self._symbols.setdefault(size, fresh)
            self._broadcasts[symbol] = size
            return symbol
        if isinstance(size, list):
            number, symbols = self._factors(size)
            if not symbols or (number == symbols.total() == 1):
                return next(iter(symbols), number)
            if symbols.total() <= _MAX_TERMS:
                symbol = self._symbols.setdefault((number, frozenset(symbols.items())), fresh)
                self._products[symbol] = [number, *symbols.elements()]
                return symbol
        return size if isinstance(size, tuple) or (isinstance(size, int) and size >= 0) else fresh

    def _factors(self, sizes: Iterable[Size]) -> tuple[int, Counter[Symbol]]:
        terms = [
            term for size in sizes for term in ([size] if isinstance(size, int) else self._products.get(size, [size]))
        ]
        numbers = [term for term in terms if isinstance(term, int)]
        return prod(numbers), Counter(term for term in terms if isinstance(term, tuple))

    def _integers(self, value: Value | None) -> Sequence[Size | None]:
        """The elements of a small integer tensor, or of a list of them; empty if even their count is unknown."""
        if value is None or value.op is None:
            return ()
        if value.op.name == COMBINE:
            items = [self._integers(item) if item and _holds_sizes(item) else () for item in value.op.operands]
            return [size for item in items for size in item] if all(items) else ()
        if not _holds_sizes(value):
            return ()
        number = constant_scalar(value)
        known = [number] if isinstance(number, int) else constant_ints(value) or self._contents.get(value)
        count = getattr(value.type, "element_count", 0)
        is_overwritten = self._ordering is not None and self._ordering.writes(value).ops
        return known if known and len(known) == count and not is_overwritten else [None] * count

    def _axes(self, value: Value | None, rank: int) -> list[int] | None:
        axes = self._integers(value)
        valid = [axis % rank for axis in axes if isinstance(axis, int) and -rank <= axis < rank]
        return valid if valid and len(valid) == len(axes) else None

    def _computed(self, op: Operation) -> Sequence[Size | None]:
        if op.name.startswith("pd_op.shape"):
            return self.shape(op.operands[0]) or ()
        items = self._integers(op.operands[0])
        if op.name != "pd_op.slice":
            return items
        bounds = [bound for operand in op.operands[1:] for bound in self._integers(operand)]
        known = [bound for bound in bounds if isinstance(bound, int)]
        return items[known[0] : known[1]] if len(known) == len(bounds) == 2 else ()

    def _inferred(self, op: Operation, result: Value) -> _Shape | None:
        name, source = op.name.removesuffix("_"), op.operands[0]
        if name in _GRADIENTS_OF_TWO and result.index < len(op.operands):
            return self.shape(op.operands[result.index])
        if name in (SPLIT, SLICE, "pd_op.concat"):
            return self._split_or_joined(op, source.op) if source and source.op else None
        first = self.shape(source)
        if first is None or result.index >= (2 if name in _TWO_KEEP_SHAPE else 1):
            return None
        if name in _KEEP_SHAPE or (name == "pd_op.cumsum" and not op.attrs.get("flatten")):
            return first
        if name in _KEEP_ROWS and not op.attrs.get("trans_x"):
            return [*first[:-1], None]
        if name in _KEEP_BATCH:
            return [*first[:1], *[None] * (len(first) - 1)]
        if name == "pd_op.embedding":
            return [*first, None]
        if name == "pd_op.arange":
            start_end_step = [size for operand in op.operands for size in self._integers(operand)]
            return (
                start_end_step[1:2] if start_end_step[::2] == [0, 1] and isinstance(start_end_step[1], tuple) else None
            )
        if name in corrections.BROADCASTING or name == "pd_op.matmul":
            return self._combined(op)
        return self._rearranged(op, name, first)

    def _combined(self, op: Operation) -> _Shape | None:
        shapes = [shape for shape in map(self.shape, op.operands) if shape is not None]
        if len(shapes) != len(op.operands):
            return None
        if op.name != "pd_op.matmul":
            return self._broadcast(shapes)
        if len(shapes) != 2 or min(map(len, shapes)) < 2:
            return None
        rows = shapes[0][-1 if op.attrs.get("transpose_x") else -2]
        columns = shapes[1][-2 if op.attrs.get("transpose_y") else -1]
        return [*self._broadcast([shape[:-2] for shape in shapes]), rows, columns]

    def _broadcast(self, shapes: list[tuple[Size, ...]]) -> _Shape:
        result: list[_Derived] = []
        for column in zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1):
            sizes = set(column) - {1} or {1}
            numbers = [size for size in sizes if isinstance(size, int)]
            # Of two different symbols either may turn out to be 1, so their broadcast is a third.
            parts = frozenset(part for size in sizes if isinstance(size, tuple) for part in self._parts(size))
            result.append(numbers[0] if numbers else sizes.pop() if len(sizes) == 1 else parts)
        return result[::-1]

    def _parts(self, symbol: Symbol) -> Iterable[Symbol]:
        return self._broadcasts.get(symbol, [symbol])

    def _split_or_joined(self, op: Operation, maker: Operation) -> _Shape | None:
        """All but one axis is that of the tensor that was split, or of the first that is joined."""
        is_join = op.name == "pd_op.concat"
        if not maker.operands or maker.name not in ((COMBINE,) if is_join else ("pd_op.split", "pd_op.split_with_num")):
            return None
        shape = self.shape(maker.operands[0]) or ()
        axes = self._axes((op if is_join else maker).operands[-1], len(shape))
        return axes and [None if axis in axes else size for axis, size in enumerate(shape)]

    def _rearranged(self, op: Operation, name: str, first: tuple[Size, ...]) -> _Shape | None:
        rank, second = len(first), op.operands[1] if op.operands[1:] else None
        if name == "pd_op.transpose":
            perm = _axes_attribute(op, "perm", rank)
            return [first[axis] for axis in perm] if len(set(perm)) == rank else None
        if (
            name == "pd_op.flatten"
            and (ends := _axes_attribute(op, "start_axis", rank) + _axes_attribute(op, "stop_axis", rank))[1:]
        ):
            return [*first[: ends[0]], list(first[ends[0] : ends[1] + 1]), *first[ends[1] + 1 :]]
        if name in ("pd_op.slice", "pd_op.strided_slice") and (cut := _axes_attribute(op, "axes", rank)):
            dropped = _axes_attribute(op, "decrease_axis", rank)
            return [None if axis in cut else size for axis, size in enumerate(first) if axis not in dropped]
        if name == "pd_op.reshape":
            return self._reshaped(first, self._integers(second))
        if name == "pd_op.expand_as":
            return self.shape(second)
        if name == "pd_op.expand":
            sizes = zip_longest(first[::-1], self._integers(second)[::-1])
            return [old if new == -1 else new if old in (1, None, new) else None for old, new in sizes][::-1]
        if name == "pd_op.unsqueeze" and len(added := self._axes(second, rank + 1) or []) == 1:
            return [*first[: added[0]], 1, *first[added[0] :]]
        if (name in _REDUCTIONS or name == "pd_op.squeeze") and (axes := self._axes(second, rank)):
            keeps_rank = op.attrs.get("keepdim")
            return [1 if axis in axes else size for axis, size in enumerate(first) if keeps_rank or axis not in axes]
        return None

    def _reshaped(self, old: tuple[Size, ...], given: Sequence[Size | None]) -> _Shape:
        # A size that turns out to be 0 is read as "copy", which is harmless only if the operand is then empty too.
        own = self._atoms(old)
        sizes = [old[axis] if size == 0 and axis < len(old) else size for axis, size in enumerate(given)]
        sizes = [size if size is not None and self._atoms([size]) <= own else None for size in sizes]
        rest: _Derived = None
        if None not in sizes and sizes.count(-1) == 1:
            number, symbols = self._factors(old)
            divisor, divisors = self._factors(size for size in sizes if size is not None and size != -1)
            if divisor > 0 and number % divisor == 0 and divisors <= symbols:
                rest = [number // divisor, *(symbols - divisors).elements()]
        return [rest if size == -1 else size for size in sizes]

    def _atoms(self, sizes: Iterable[Size]) -> set[Symbol]:
        return {part for factor in self._factors(sizes)[1] for part in self._parts(factor)}


def _resized_values(program: Program, ordering: Ordering) -> set[Value]:
    table = ordering.assumptions.table
    written = [value for op in program.find(*_RESIZING) for value in written_operands(op, table.facts(op))]
    buffers = set(map(ordering.aliases.buffer, written))
    return {value for buffer in buffers for value in buffer.values if -1 in getattr(value.type, "shape", ())}


def _holds_sizes(value: Value) -> bool:
    type = value.type
    is_integer = isinstance(type, TensorType) and type.dtype in (DType.INT32, DType.INT64)
    return isinstance(type, TensorType) and is_integer and type.rank < 2 and 0 < (type.element_count or 0) < 10


def _axes_attribute(op: Operation, key: str, rank: int) -> list[int]:
    """An axis or a list of them, counted from the front; empty if one is out of range."""
    given = op.attrs.get(key)
    axes = given if type(given) is tuple else (given,)
    return [axis % rank for axis in axes] if all(isinstance(a, int) and -rank <= a < rank for a in axes) else []
