"""What ONNX and ONNX Runtime have: the opset that brought an operator, its element types, and what it computes."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pirc.ir import DType


class Unmappable(Exception):
    """An op cannot be exported. The message says why, and is printed after the op's name."""


class NeedsOpset(Unmappable):
    """An op can be exported, but only in a newer opset."""

    def __init__(self, opset: int) -> None:
        super().__init__(f"it needs opset {opset}")
        self.opset = opset


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SINCE_OPSET = {
    **dict.fromkeys(("HardSwish", "Trilu"), 14),
    "GridSample": 16,
    **dict.fromkeys(("DFT", "LayerNormalization"), 17),
    **dict.fromkeys(("BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"), 18),
    "Gelu": 20,
}
# The standard revised these in the next opset, and ONNX Runtime has not followed.
UNTIL_OPSET = dict.fromkeys(("MaxRoiPool", "Multinomial", "RandomNormalLike", "RandomUniformLike", "RoiAlign"), 21)
TESTS = _words("And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or Xor")
RANDOM = _words("Multinomial RandomNormalLike RandomUniformLike")
_SINGLE_MAPS = _words(
    "Acos Acosh Asin Asinh Atan Atanh Celu Cosh Elu Erf Gelu HardSigmoid HardSwish LeakyRelu PRelu Selu Sinh Softplus "
    "Softsign Tan"
)
_FLOAT_MAPS = _words("Ceil Cos Exp Floor Log Reciprocal Relu Round Sigmoid Sin Sqrt Tanh")
_NUMBER_MAPS = _words(
    "Abs Add Clip Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg Pow Sign Sub Where"
)
_BITWISE = _words("BitwiseAnd BitwiseNot BitwiseOr BitwiseXor")
ELEMENTWISE = _SINGLE_MAPS | _FLOAT_MAPS | _NUMBER_MAPS | _BITWISE | TESTS | {"Cast"}

# The standard allows more, but these are the types that ONNX Runtime runs on a CPU. It widens float16 by itself.
_SINGLE = (DType.FLOAT16, DType.FLOAT32)
_FLOATS = (*_SINGLE, DType.FLOAT64)
_NUMBERS = (*_FLOATS, DType.INT32, DType.INT64)
NARROW = (DType.BOOL, DType.INT8, DType.UINT8, DType.INT16)  # computed as int32 where an operator lacks them
DTYPES = (*_NUMBERS, *NARROW)
_OF_SINGLES = _SINGLE_MAPS | _words(
    "AveragePool Conv ConvTranspose Det GRU GlobalAveragePool GlobalMaxPool GridSample InstanceNormalization LSTM RNN "
    "MaxRoiPool Resize"
)
_OF_FLOATS = _FLOAT_MAPS | _words(
    "BatchNormalization DepthToSpace DFT Gemm LayerNormalization LogSoftmax MaxPool RoiAlign Softmax"
)
_OF_NUMBERS = _NUMBER_MAPS | _words(
    "ArgMax ArgMin CumSum Einsum MatMul Pad ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum TopK "
    "Trilu"
)
RUNS_ON: dict[str, tuple[DType, ...]] = {
    **dict.fromkeys(_OF_SINGLES, _SINGLE),
    **dict.fromkeys(_OF_FLOATS, _FLOATS),
    **dict.fromkeys(_OF_NUMBERS, _NUMBERS),
    **dict.fromkeys(("Expand", "Tile"), (*_NUMBERS, DType.BOOL, DType.INT8, DType.UINT8)),
}


def _divide(x: Any, y: Any) -> Any:
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


def _slice(x: Any, *bounds: Any) -> Any:
    index = [slice(None)] * x.ndim
    for start, end, axis, *step in zip(*(each.tolist() for each in bounds), strict=True):
        index[axis] = slice(start, end, *step)
    return x[tuple(index)]


def _reshape(x: Any, shape: Any, allowzero: int = 0) -> Any:
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in enumerate(shape)])


# What an operator makes of constants. The result is cast to the type of the node's output.
FOLDS: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Add": np.add,
    "And": np.logical_and,
    "Cast": lambda x, to: x,
    "Ceil": np.ceil,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Div": _divide,
    "Equal": np.equal,
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Floor": np.floor,
    "Gather": lambda x, index, axis: np.take(x, index, axis),
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Max": lambda *parts: reduce(np.maximum, parts),
    "Min": lambda *parts: reduce(np.minimum, parts),
    "Mod": lambda x, y, fmod=0: np.fmod(x, y) if fmod else x % y,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Range": np.arange,
    "Reshape": _reshape,
    "Slice": _slice,
    "Squeeze": lambda x, axes: x.squeeze(tuple(axes)),
    "Sub": np.subtract,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Where": np.where,
}
