"""Type rules for elementwise ops, with and without broadcasting."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from pirc.ir import DType
from pirc.ops import dims, elements
from pirc.ops.checks import broadcast, equal, promoted, require, same_shape, scalar
from pirc.ops.elements import compared, computed
from pirc.ops.registry import Rule, by_operand_names, define, op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import BROADCASTING, COMMUTATIVE, KEEPS_SHAPE, RESIZES, UNARY

_REAL_PARTS = {DType.COMPLEX64: DType.FLOAT32, DType.COMPLEX128: DType.FLOAT64}
COMPLEX = {real: whole for whole, real in _REAL_PARTS.items()}
_SYMMETRIC = BROADCASTING | COMMUTATIVE


def like_first(x: Tensor, *others: Inferred) -> Tensor:
    """The type rule of an op whose result has its first operand's type."""
    return x.like()


def unary(function: Callable[[Any], Any]) -> Rule:
    """Make the type rule of a unary op, which also applies `function` to the elements of a small known tensor."""

    def rule(x: Tensor) -> Tensor:
        return computed(x.like(), function, x)

    return rule


define(
    "acos acosh asin asinh atan atanh bitwise_not celu cos cosh digamma elu erf erfinv gammaln gelu hardshrink "
    "hardsigmoid hardswish hardtanh i0 leaky_relu lgamma logit logsigmoid mish polygamma reciprocal relu relu6 rint "
    "round rsqrt selu sigmoid sign silu sin sinh softplus softshrink softsign swish tan tanh tanh_shrink "
    "thresholded_relu trunc conj",
    like_first,
    traits=UNARY,
)
define("floor", unary(elements.floor), traits=UNARY)
define("ceil", unary(elements.ceil), traits=UNARY)
define("sqrt", unary(math.sqrt), traits=UNARY)
define("square", unary(lambda x: x * x), traits=UNARY)
define("clip_by_norm", like_first, traits=KEEPS_SHAPE)


@op("assign", traits=UNARY | RESIZES)
def assign(x: Inferred) -> Inferred:
    return x


@op("exp expm1 log log2 log10 log1p", traits=UNARY, misdeclared=lambda x: x.dtype.is_integer)
def transcendental(x: Tensor) -> Tensor:
    """These turn integers into float32, although Paddle declares the operand's dtype."""
    return x.like(dtype=DType.FLOAT32 if x.dtype.is_integer else x.dtype)


@op("abs", traits=UNARY)
def magnitude(x: Tensor) -> Tensor:
    """The magnitude of a complex number is real."""
    return computed(real_part(x), abs, x)


@op("real imag angle")
def real_part(x: Tensor) -> Tensor:
    """A complex operand gives the float of the same precision. Any other keeps its dtype."""
    return x.like(dtype=_REAL_PARTS.get(x.dtype))


@op("real_grad imag_grad")
def part_grad(out_grad: Tensor) -> Tensor:
    """The gradient of a complex number's real or imaginary part is complex."""
    return out_grad.like(dtype=COMPLEX.get(out_grad.dtype))


@op("isnan isinf isfinite")
def predicate(x: Tensor) -> Tensor:
    """The result has a boolean for each element."""
    return x.like(dtype=DType.BOOL)


@op("logical_not", traits=UNARY)
def logical_not(x: Tensor) -> Tensor:
    return computed(predicate(x), lambda element: compared(0, 1, 0)(element, 0), x)


@op("cast", traits=UNARY)
def cast(x: Tensor, *, dtype: DType) -> Tensor:
    return computed(x.like(dtype=dtype), lambda element: element, x)


@op("scale", traits=UNARY)
def scale(x: Tensor, scale: Tensor, *, bias: float, bias_after_scale: bool) -> Tensor:
    """Paddle casts the factor and the bias to the dtype of `x` first, so an integer tensor truncates them."""
    equal(scale.count, 1, "the factor has {} elements, not {}")
    if x.values is None:
        return x
    factor, shift = (elements.filled([], x.dtype, number) for number in (scalar(scale), bias))
    if bias_after_scale:
        return computed(x.like(), operator.add, computed(x.like(), operator.mul, x, factor), shift)
    return computed(x.like(), operator.mul, computed(x.like(), operator.add, x, shift), factor)


@op("clip", traits=UNARY)
def clip(x: Tensor, *bounds: Tensor) -> Tensor:
    """The elements are followed only for integers, which may be sizes."""
    if len(bounds) != 2 or not x.dtype.is_integer:
        return x.like()
    return computed(x.like(), _clipped, x, *(elements.filled([], x.dtype, _bound(each)) for each in bounds))


def _bound(given: Tensor) -> Any:
    """Return a bound of `clip`, limited to 32 bits. Paddle writes a missing bound as a number beyond any size."""
    number = scalar(given)
    return max(min(number, 2**31 - 1), -(2**31)) if isinstance(number, (int, float)) else number


def _clipped(size: Any, low: Any, high: Any) -> Any:
    if isinstance(size, int) and abs(size) >= 2**31:
        return dims.UNKNOWN
    if low == 2**31 - 1 or high == -(2**31):  # the result would be the bound, whose true value `_bound` has lost
        return dims.UNKNOWN
    return dims.maximum(size if high == 2**31 - 1 else dims.minimum(size, high), low)


@op("increment", traits=UNARY)
def increment(x: Tensor, *, value: float) -> Tensor:
    return computed(x.like(), operator.add, x, elements.filled([], x.dtype, value))


@op("pow", traits=UNARY)
def power(x: Tensor, *, y: float) -> Tensor:
    """The elements are followed only for a square."""
    return computed(x.like(), lambda element: element * element if y == 2 else dims.UNKNOWN, x)


def binary(function: Callable[[Any, Any], Any] | None = None, dtype: DType | None = None) -> Rule:
    """Make the type rule of a broadcasting op, which also applies `function` to the elements of small known tensors."""

    def rule(x: Tensor, y: Tensor) -> Tensor:
        result = Tensor(broadcast(x.dims, y.dims), dtype or promoted([x, y]))
        return computed(result, function, x, y) if function else result

    return rule


def _extreme(of_sizes: Callable[[Any, Any], Any], of_numbers: Callable[[Any, Any], Any]) -> Rule:
    return binary(lambda x, y: of_numbers(x, y) if float in (type(x), type(y)) else of_sizes(x, y))


define("add", binary(operator.add), traits=_SYMMETRIC)
define("multiply", binary(operator.mul), traits=_SYMMETRIC)
define("subtract", binary(operator.sub), traits=BROADCASTING)
define("floor_divide", binary(elements.floor_divide), traits=BROADCASTING)
define("remainder", binary(elements.remainder), traits=BROADCASTING)
# These two do not commute: given a NaN, Paddle 3.0 returns the second operand.
define("maximum", _extreme(dims.maximum, max), traits=BROADCASTING)
define("minimum", _extreme(dims.minimum, min), traits=BROADCASTING)
define("bitwise_and", binary(operator.and_), traits=_SYMMETRIC)
define("bitwise_or", binary(operator.or_), traits=_SYMMETRIC)
define("bitwise_xor", binary(operator.xor), traits=_SYMMETRIC)
define("elementwise_pow fmax fmin copysign trunc_divide", binary(), traits=BROADCASTING)
define("bitwise_left_shift bitwise_right_shift", binary(), traits=BROADCASTING)
define("equal", binary(compared(0, 1, 0), DType.BOOL), traits=_SYMMETRIC)
define("not_equal", binary(compared(1, 0, 1), DType.BOOL), traits=_SYMMETRIC)
define("less_than", binary(compared(1, 0, 0), DType.BOOL), traits=BROADCASTING)
define("less_equal", binary(compared(1, 1, 0), DType.BOOL), traits=BROADCASTING)
define("greater_than", binary(compared(0, 0, 1), DType.BOOL), traits=BROADCASTING)
define("greater_equal", binary(compared(0, 1, 1), DType.BOOL), traits=BROADCASTING)
define("logical_and", binary(lambda x, y: abs(x) > 0 and abs(y) > 0, DType.BOOL), traits=_SYMMETRIC)
define("logical_or", binary(lambda x, y: abs(x) > 0 or abs(y) > 0, DType.BOOL), traits=_SYMMETRIC)
define("logical_xor", binary(dtype=DType.BOOL), traits=_SYMMETRIC)


@op("divide", traits=BROADCASTING)
def divide(x: Tensor, y: Tensor) -> Tensor:
    result = Tensor(broadcast(x.dims, y.dims), promoted([x, y]))
    if not x.dtype.is_float:
        return result.like(dtype=DType.UNDEFINED)  # integers give an integer or a float, by version
    return computed(result, operator.truediv, x, y)


@op("atan2")
def atan2(x: Tensor, y: Tensor) -> Tensor:
    """Integer operands give float64."""
    return Tensor(broadcast(x.dims, y.dims), DType.FLOAT64 if x.dtype.is_integer else x.dtype)


@op("complex")
def complex_of(real: Tensor, imag: Tensor) -> Tensor:
    return Tensor(broadcast(real.dims, imag.dims), COMPLEX.get(real.dtype, DType.UNDEFINED))


@op("isclose")
def isclose(x: Tensor, y: Tensor, *tolerances: Inferred) -> Tensor:
    return Tensor(broadcast(x.dims, y.dims), DType.BOOL)


@op("where", traits=BROADCASTING)
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    require(condition.dtype in (DType.BOOL, DType.UNDEFINED), f"the condition must be bool, not {condition.dtype}")
    result = Tensor(broadcast(condition.dims, x.dims, y.dims), promoted([x, y]))
    return computed(result, lambda choice, a, b: a if choice else b, condition, x, y)


@op("lerp masked_fill", traits=BROADCASTING)
def ternary(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    """All three operands broadcast together, and the first gives the dtype."""
    return x.like(broadcast(x.dims, y.dims, z.dims))


define(
    "masked_fill_grad",
    by_operand_names,
    variant_fault=lambda _: "it zeroes the masked gradient before it sums that for the fill value",
)


@op("add_n add_n_with_kernel")
def add_n(inputs: list[Tensor]) -> Tensor:
    require(inputs, "there is nothing to add")
    # Paddle passes over empty tensors.
    first, *others = [tensor for tensor in inputs if tensor.count != 0] or inputs[:1]
    shape = first.dims
    for other in others:
        shape = same_shape(shape, other.dims, "the terms")
    return Tensor(shape, promoted([first, *others]))


@op("prelu", traits=KEEPS_SHAPE)
def prelu(x: Tensor, alpha: Tensor, *, mode: str, data_format: str) -> Tensor:
    if mode == "channel" and x.rank > 1:
        equal(alpha.count, x.dims[-1 if data_format.endswith("C") else 1], "there are {} slopes for {} channels")
    return x.like()


@op("swiglu")
def swiglu(x: Tensor, y: Tensor | None) -> Tensor:
    """Without `y`, the op takes the two halves of the last axis of `x`."""
    return x.resized(x.rank - 1, x.dims[-1] // 2) if y is None else x.like(same_shape(x.dims, y.dims, "x and y"))


define("i0e i1 i1e stanh", like_first, traits=UNARY)
define("heaviside nextafter gammaincc", binary(), traits=BROADCASTING)


@op("as_real")
def as_real(x: Tensor) -> Tensor:
    """A new last axis holds the real and the imaginary part."""
    return real_part(x).like((*x.dims, 2))


@op("as_complex")
def as_complex(x: Tensor) -> Tensor:
    """The last axis holds the real and the imaginary part, and is dropped."""
    equal(x.dims[-1], 2, "the last axis has {} elements, not {}")
    return Tensor(x.dims[:-1], COMPLEX.get(x.dtype, DType.UNDEFINED))
