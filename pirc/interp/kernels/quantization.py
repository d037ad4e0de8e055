"""The pairs of ops with which a quantised export marks its tensors."""

import numpy as np

from pirc.interp.kernels.registry import Array, along, kernel
from pirc.interp.kernels.unary import round_half_away


def _ranges(x: Array, scale: Array, quant_axis: int) -> Array:
    return scale.reshape(()) if quant_axis < 0 else along(scale, quant_axis, x.ndim)


@kernel("pd_op.quantize_linear")
def quantize(
    x: Array,
    scale: Array,
    *state: Array,
    quant_axis: int,
    qmax: int,
    round_type: int,
    is_test: bool,
    only_observer: bool,
) -> tuple[Array | None, ...]:
    if not is_test:
        raise ValueError("learning the scale is not implemented")
    ranges = _ranges(x, scale, quant_axis)
    steps = qmax * (1 / np.where(ranges <= 1e-30, ranges + 1e-6, ranges)) * x
    levels = round_half_away(steps.clip(-qmax, qmax)) if round_type else np.rint(steps).clip(-qmax - 1, qmax)
    return x if only_observer else levels, None, None, None


@kernel("pd_op.dequantize_linear")
def dequantize(
    x: Array, scale: Array, *state: Array, quant_axis: int, qmax: int, only_observer: bool
) -> tuple[Array | None, ...]:
    levels = x.astype(scale.dtype)
    return levels if only_observer else levels * _ranges(x, scale, quant_axis) / qmax, None, None, None
