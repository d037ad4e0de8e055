"""Which constants may hold a size of the export's, and which only repeat along an axis."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import isclose, log
from typing import Any

from pirc.errors import PirError
from pirc.ir import Operation, Program, Value
from pirc.ops.checks import Mismatch, Undecided, axes_in, ints
from pirc.ops.defs.slicing import NO_END
from pirc.ops.dims import Dim, Expr
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import INPUTS, port_name
from pirc.ops.table import OpTable
from pirc.ops.tensors import Tensor
from pirc.surgery.resizing.axes import tensors_in

FILLS = op_names("full full_like full_with_tensor")
COUNTERS = op_names("arange linspace eye randperm")
# Given the op, its operands, an axis of the first that it works along, and that axis's old size.
_Measure = Callable[[Operation, Sequence[Any], int, int], bool]
_MEASURES: dict[str, _Measure] = {}


def measures_axis(op: Operation, operands: Sequence[Any], axis: int, size: int, is_known: bool) -> bool:
    """Whether the op has a bound, a window or a count along the axis that may have been worked out from its size."""
    try:
        if measure := _MEASURES.get(base_name(op.name)):
            return measure(op, operands, axis, size)
    except (Mismatch, Undecided, AttributeError, LookupError, TypeError):
        return True
    settings: list[Any] = [
        each.values for each in tensors_in(operands) if isinstance(each, Tensor) and each.dtype.is_integer
    ]
    settings += [value if type(value) is tuple else [value] for key, value in op.attrs.items() if "axi" not in key]
    return not is_known and any(type(number) is int and number == size for each in settings for number in each or ())


def _measure(names: str) -> Callable[[_Measure], _Measure]:
    def register(measure: _Measure) -> _Measure:
        _MEASURES.update(dict.fromkeys(op_names(names), measure))
        return measure

    return register


def _is_baked(position: Dim, size: int) -> bool:
    """Whether a position may have been computed from the size. Only open ends and those near an end are safe."""
    if isinstance(position, Expr) or abs(position) >= NO_END:
        return False
    return abs(position) > 2 or size <= 4 * abs(position) or size == 1


@_measure("slice strided_slice set_value set_value_with_tensor")
def _cuts(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    at = axes_in(op.attrs["axes"], operands[0].rank).index(axis)
    start, end = (ints(each)[at] for each in operands[1 + ("tensor" in op.name) :][:2])
    is_first_or_last = (start, end) in ((0, 1), (-1, 0), (-1, NO_END)) and size > 2
    return not is_first_or_last and (_is_baked(start, size) or _is_baked(end, size))


@_measure("split roll")
def _parts(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    return any(count != -1 and _is_baked(count, size) for count in ints(operands[1]))


@_measure("unbind unstack")
def _unrolls(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    return True


@_measure("split_with_num")
def _chunks(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    return bool(op.attrs["num"] == size)


@_measure("topk kthvalue")
def _takes(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    (count,) = ints(operands[1] if operands[1:] else op.attrs["k"])
    return isinstance(count, int) and (count > 1 or size < 4) and (2 * count >= size - 1 or size % count == 0)


@_measure("gather index_select gather_nd take_along_axis index_sample put_along_axis")
def _picks(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    index = operands[1]
    return index.values is not None and any(_is_baked(position, size) for position in ints(index))


def _spatial(op: Operation, axis: int) -> int:
    return axis - (1 if op.attrs.get("data_format", "NCHW").endswith("C") else 2)


@_measure("pool2d pool3d lp_pool2d max_pool2d_with_index max_pool3d_with_index")
def _pools(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    at = _spatial(op, axis)
    window = ints(operands[1] if operands[1:] else op.attrs["kernel_size"])[at]
    if op.attrs.get("global_pooling") or isinstance(window, Expr) or not 0 <= at < operands[0].rank - 2:
        return False
    if op.attrs.get("adaptive"):
        return window > 1 and (size % window == 0 or window % size == 0)
    if op.attrs["strides"][at] == 1:
        return window >= size and not any(op.attrs["paddings"])
    return window > 3 or 2 * window >= size


@_measure("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp")
def _resizes(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    if given := operands[2] or operands[1]:
        return isinstance(ints(given)[_spatial(op, axis)], int)
    factors = operands[3].values if operands[3] else op.attrs["scale"]
    return not factors or any(isinstance(each, float) and (each * 8) % 1 != 0 for each in factors) or min(factors) <= 0


@_measure("pad pad3d")
def _pads(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    """Padding up to a multiple, or as `SAME` does for a stride, is uneven."""
    at = axis if op.short_name == "pad" else 2 - _spatial(op, axis)
    widths = ints(op.attrs["paddings"] if op.short_name == "pad" else operands[1])[2 * at : 2 * at + 2]
    return all(isinstance(width, int) for width in widths) and len(set(widths)) > 1


@_measure("unpool unpool3d conv2d_transpose conv3d_transpose depthwise_conv2d_transpose")
def _has_output_size(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    return any(isinstance(each, int) for each in ints(operands[2] if operands[2:] else op.attrs["output_size"]))


@_measure("fold")
def _has_output_sizes(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    return True


@_measure("fft_c2r")
def _has_length(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    return bool(op.attrs["last_dim_size"])


@_measure("sum nansum")
def _may_be_a_mean(op: Operation, operands: Sequence[Any], axis: int, size: int) -> bool:
    """The layer after a sum may have taken the divisor into its weights."""
    return any("matmul" in each.name or "conv" in each.name for each in _near(op, upwards=False))


def _near(op: Operation, upwards: bool) -> set[Operation]:
    """The ops up to three steps before it, or after it."""
    found, last = set[Operation](), {op}
    for _ in range(3):
        values = [value for each in last for value in (each.inputs if upwards else each.results)]
        last = {other for value in values for other in ([value.op] if upwards else value.users) if other}
        found |= last
    return found


def has_usual_factor(op: Operation) -> bool:
    """Whether it scales attention, or is part of a GELU. Such a factor is often 1/2, 1/4 or 1/8, whatever the batch."""
    after = _near(op, upwards=False)
    names = {each.short_name for each in after | _near(op, upwards=True)}
    is_gelu = "multiply" in names | {op.short_name} and not names.isdisjoint(("erf", "tanh"))
    return is_gelu or any(far.short_name == "softmax" for each in (op, *after) for far in _near(each, upwards=False))


def numbers_in(op: Operation, operands: Sequence[Any]) -> Iterator[float]:
    """The constants that an elementwise op computes with."""
    listed = [each.values or () for each in operands if isinstance(each, Tensor)]
    numbers = [op.attrs.get("bias"), *(number for each in listed for number in each)]
    return (abs(number) for number in numbers if isinstance(number, (int, float)) and abs(number) not in (0, 1))


def sizes_behind(number: float, sizes: Iterable[int]) -> Iterator[int]:
    """The sizes from which a model would commonly work out the number, as in `x / sqrt(n)` or `2 * i / (n - 1)`."""
    for size in sizes:
        forms = [form for count in (size, size - 1) for form in (count, count**0.5, count / 2, log(count))]
        if any(isclose(each, form, rel_tol=1e-5) for each in (number, 1 / number) for form in forms):
            yield size


def sources_of(value: Value) -> list[Operation]:
    """The ops that lead to a value, in order."""
    found: set[Operation] = set()
    pending = [value]
    while pending:
        if (op := pending.pop().op) is not None and op not in found:
            found.add(op)
            pending += op.inputs
    return sorted(found, key=Operation.position)


def repeats_along(value: Value, axis: int, count: int, program: Program, table: OpTable) -> bool:
    """Whether a constant is `count` copies of one block along the axis. Weights that text lacks may be anything."""
    if value.op is not None and value.op.name in FILLS:
        return True
    import numpy as np

    from pirc.interp.interpreter import evaluate

    contents: dict[Value | None, Any] = {None: None}
    weights, random = program.weights or {}, np.random.default_rng(0)
    try:
        for op in sources_of(value):
            if op.name in INPUTS:
                type: Any = op.result.type
                known = weights.get(port_name(op))
                contents[op.result] = known if known is not None else random.normal(0, 9, type.shape).astype(type.dtype)
            else:
                operands = [contents[operand] for operand in op.operands]
                copies = [np.array(each) if op.name.endswith("_") and each is not None else each for each in operands]
                contents.update(zip(op.results, evaluate(op, copies, table), strict=True))
        first, *others = np.split(contents[value], count, axis)
    except (PirError, KeyError, ValueError, TypeError):
        return False
    return all(np.array_equal(first, other) for other in others)
