"""Without oneDNN, a convolution unfolds its whole input, which for a large filter can dwarf all of a model's tensors.

conv(x, w)   →   conv(x[:, :k], w[:, :k]) + conv(x[:, k:2k], w[:, k:2k]) + …
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import prod

from pirc.byte_sizes import format_bytes
from pirc.ir import DType, Value
from pirc.memory.workspace import unfolded_bytes
from pirc.ops.dims import UNKNOWN, evaluate, symbols_of
from pirc.targets.cure import KEPT, Cure
from pirc.targets.predictor import Predictor
from pirc.targets.tuning import Tuning

_LIKELY_SIZE = 640  # of an input's open axis other than the first
_LEAST_BYTES = 64 << 20
# A 3x3 filter unfolds at most this many times its input. The parts get down to half of that.
_MOST_RATIO = 9


def wide_convolutions(predictor: Predictor) -> Iterator[Tuning]:
    """The convolutions whose workspace is large, and many times the model's largest tensor."""
    shape_of = partial(_likely_shape, predictor)
    sizes = {op: unfolded_bytes(op, shape_of) for op in predictor.find("pd_op.conv2d", "pd_op.conv3d")}
    if max(sizes.values(), default=0) < _LEAST_BYTES:
        return
    values = [value for op in predictor.ops for value in op.results if value not in predictor.constants]
    largest = max(prod(shape_of(value)[1:]) * x.dtype.byte_count for value in values if (x := predictor.tensor(value)))
    for op, size in sizes.items():
        weight = predictor.tensor(op.operands[1])
        is_usual = op.attrs["groups"] == 1 and not op.attrs["data_format"].endswith("C")
        if size < max(_LEAST_BYTES, (_MOST_RATIO + 1) * largest) or weight is None or not is_usual:
            continue
        step = max(1, weight.shape[1] * largest * _MOST_RATIO // (2 * size))
        # Partial sums in half precision would each be rounded.
        if step < weight.shape[1] and weight.dtype in (DType.FLOAT32, DType.FLOAT64):
            words = f"sums it over {step} channels at a time, or it would take {format_bytes(size)} of workspace"
            yield Tuning(op, "wide-convolution", words, partial(_sum_parts, step))


def _likely_shape(predictor: Predictor, value: Value | None) -> tuple[int, ...]:
    """Return the value's shape at likely input sizes, or an empty tuple if it depends on data."""
    tensor, places = predictor.tensor(value), predictor.context.types.input_symbols
    keys = {key for size in tensor.dims for key in symbols_of(size)} if tensor else set()
    if tensor is None or UNKNOWN in tensor.dims or not keys <= places.keys():
        return ()
    try:
        return tuple(
            evaluate(size, {key: _LIKELY_SIZE if places[key][1] else 1 for key in keys}) for size in tensor.dims
        )
    except ZeroDivisionError:
        return ()


def _sum_parts(step: int, new: Cure) -> None:
    """Unlike `slice`, `strided_slice` never runs in oneDNN, so the model stays right there too."""
    channels, total = new.tensor(new.op.operand(1)).shape[1], None
    for start in range(0, channels, step):
        bounds = [start], [min(start + step, channels)], [1]
        part = new.again(*[new.make("strided_slice", operand, *bounds, axes=(1,), **KEPT) for operand in new.op.inputs])
        total = part if total is None else new.make("add", total, part)
    assert total is not None
    new.replace(total)
