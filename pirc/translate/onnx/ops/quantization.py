"""The ops with which a quantised export marks its tensors. Paddle holds the levels as floats, and ONNX as int8."""

from __future__ import annotations

from typing import Any

import numpy as np

from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.elementwise import round_half_away
from pirc.translate.onnx.registry import maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Wire


def _linear(g: Graph, kind: str, x: Wire, steps: Wire, axis: int, dtype: DType) -> Wire:
    is_shared = axis < 0 or steps.is_single
    steps = steps.scalar() if is_shared else steps.flat()
    zeros = g.full(steps.shape(), 0, DType.INT8)
    return g.op(kind, x, steps, zeros, dtype=dtype, dims=x.dims, **({} if is_shared else {"axis": axis}))


def _most(attrs: dict[str, Any]) -> int:
    return int(attrs.get("qmax") or 2 ** (attrs["bit_length"] - 1) - 1)


@maps("quantize_linear")
def _quantize(g: Graph, x: Wire, scale: Wire, *_: Any, quant_axis: int, round_type: int, **attrs: Any) -> Wire:
    if not attrs["is_test"]:
        raise Unmappable("it learns its scale")
    if attrs["only_observer"]:
        return x
    most = _most(attrs)
    if most > 127 or most != 2 ** most.bit_length() - 1:
        raise Unmappable("its levels are not those of an integer of 8 bits or fewer")
    ranges = scale.cast(DType.FLOAT32)
    steps = (ranges <= 1e-30).choose(ranges + 1e-6, ranges) / most
    x, each = x.cast(DType.FLOAT32), steps.scalar() if quant_axis < 0 else steps.along(quant_axis, x.rank)
    if round_type:
        # QuantizeLinear takes a half to the even level, so it gets numbers that are on a level already.
        x = round_half_away((x / each).apply("Clip", -most, most)) * each
    elif most < 127:
        x = x.at_least(each * (-most - 1)).at_most(each * most)
    return _linear(g, "QuantizeLinear", x, steps, quant_axis, DType.INT8)


@maps("dequantize_linear")
def _dequantize(g: Graph, x: Wire, scale: Wire, *_: Any, quant_axis: int, **attrs: Any) -> Wire:
    if attrs["only_observer"]:
        return x
    steps = scale.cast(DType.FLOAT32) / _most(attrs)
    cast = x.made_by("Cast")
    levels = cast.operand(0) if cast else x
    if x.array is not None and np.array_equal(x.array, x.array.astype(np.int8)):
        levels = g.constant(x.array, DType.INT8)
    if levels.dtype is DType.INT8:
        return _linear(g, "DequantizeLinear", levels, steps, quant_axis, DType.FLOAT32)
    return x.cast(DType.FLOAT32) * (steps.scalar() if quant_axis < 0 else steps.along(quant_axis, x.rank))
