"""How large a program is: its ops, its weights, and the arithmetic in its convolutions and matrix products."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from math import prod
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, Value
from pirc.ops.structure import PARAMETERS, port_name

_CONVOLUTIONS = ("conv2d", "depthwise_conv2d", "conv3d", "fused_conv2d_add_act")
_TRANSPOSED = ("conv2d_transpose", "depthwise_conv2d_transpose", "conv3d_transpose")
_PRODUCTS = ("matmul", "bmm", "fc", "fused_gemm_epilogue")
_WEIGHT_GRADIENT, _FLASH, _MULTIHEAD = ("fused_linear_param_grad_add",), ("flash_attn",), ("multihead_matmul",)
_KINDS = {
    f"pd_op.{name}{suffix}": kind
    for kind in (_CONVOLUTIONS, _TRANSPOSED, _PRODUCTS, _WEIGHT_GRADIENT, _FLASH, _MULTIHEAD)
    for name in kind
    for suffix in ("", "_grad")
}
# A predictor's log has oneDNN's forms of these ops, some with a bias or an activation fused in.
_KINDS |= {
    f"onednn_op.{prefix}{name}": kind
    for kind in (_CONVOLUTIONS, _TRANSPOSED, _PRODUCTS)
    for name in kind
    for prefix in ("", "fused_")
}


class Size(NamedTuple):
    """The size of a program or a layer."""

    ops: int
    weight_bytes: int
    flops: int  # two for each multiply-add; a loop's body counts once


def flops_of(op: Operation, shape_of: Callable[[Value | None], tuple[int, ...]]) -> int:
    """Count two FLOPs for each multiply-add of a convolution or a matrix product. Any other op has none."""
    if op.name not in _KINDS or len(op.operands) < 2:
        return 0
    kind, is_gradient = _KINDS[op.name], op.name.endswith("_grad")
    # A gradient op has an operand with the forward result's shape, and repeats the work for each of its results.
    result = op.operands[2 if kind is not _PRODUCTS else -1] if is_gradient and op.operands[2:] else op.result
    x, weight, out = shape_of(op.operands[0]), shape_of(op.operands[1]), shape_of(result)
    if not (x and weight):
        return 0
    if kind is _WEIGHT_GRADIENT:
        count = prod(x) * weight[-1]
    elif kind is _FLASH:
        count = 2 * prod(x) * prod(weight[1:2])
    elif kind is _MULTIHEAD:
        count = prod(x) * (3 * x[-1] + 2 * prod(x[1:2]))
    elif kind is _PRODUCTS:
        # Each row of the result takes the whole of one matrix, whichever way that is turned.
        count = prod(out[:-1] if weight[1:] else out) * prod(weight[-2:])
    else:
        count = prod(x if kind is _TRANSPOSED else out) * prod(weight[1:])
    return 2 * count * (sum(hasattr(each.type, "shape") for each in op.results[:2]) if is_gradient else 1)


class Gauge:
    """Measures a program before and after a pipeline, at the least input sizes that it takes."""

    def __init__(self, context: AnalysisContext) -> None:
        self._context = context
        self.flops: dict[Operation, int] = {}  # of each op that has any, as last measured
        self._flops_by_types: dict[tuple[object, ...], int] = {}
        self.input_sizes: dict[tuple[str, int], int] | None = None  # the size used for each -1, if any was needed

    def measure(self) -> Size:
        """Measure the program as it is now."""
        program = self._context.program
        weights = Counter({port_name(op): op.result.type for op in program.find(*PARAMETERS) if op.results}.values())
        weight_bytes = sum(count * (getattr(type, "byte_count", 0) or 0) for type, count in weights.items())
        known = self.flops
        self.flops = {op: known.get(op) or self._flops_of(op) for op in program.find(*_KINDS) if op.results}
        return Size(program.block.op_count, weight_bytes, sum(self.flops.values()))

    def _flops_of(self, op: Operation) -> int:
        """Count an op's FLOPs. If no size is open, ops of the same types share the count."""
        key = (op.name, *[value and value.type for value in (*op.operands, *op.results)])
        if (flops := self._flops_by_types.get(key)) is None:
            flops = flops_of(op, self._shape)
            if self.input_sizes is None:
                self._flops_by_types[key] = flops
        return flops

    def _shape(self, value: Value | None) -> tuple[int, ...]:
        shape: tuple[int, ...] = getattr(value and value.type, "shape", ())
        if -1 not in shape and 0 not in shape:
            return shape
        from pirc.analysis.types.input_sizes import accepted_shapes
        from pirc.ops.dims import UNKNOWN, evaluate, symbols_of

        types = self._context.types
        if self.input_sizes is None:
            self.input_sizes = accepted_shapes(types, {})
        tensor = types.tensor(value)
        sizes = [1 if size is UNKNOWN else size for size in tensor.dims] if tensor else []
        places = {key: types.input_symbols.get(key, ("", 0)) for size in sizes for key in symbols_of(size)}
        numbers = {key: self.input_sizes.get(place, 1) for key, place in places.items()}
        try:
            return tuple(max(evaluate(size, numbers), 0) for size in sizes)
        except ZeroDivisionError:
            return ()
