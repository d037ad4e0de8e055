"""Functions that follow from a formula in `exp`, `log` and arithmetic.

logit(x)   →   log(x / (1 - x))
"""

from __future__ import annotations

import math
from functools import reduce

from pirc.decompose.terms import Term, formula
from pirc.ir import DType
from pirc.rewrite.rule import Refusal

# Of Stirling's series, and of its derivative: B(2k) / 2k(2k-1), and B(2k) / 2k.
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
_DIGAMMA = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132)
_SHIFT = 8  # from here on, those series are exact to 1e-12


def _real(x: Term) -> Term:
    """Convert integers to float32, as Paddle does, and refuse complex numbers."""
    if "complex" in x.dtype:
        raise Refusal("its operand is complex")
    return x if x.dtype.is_float else x.cast(DType.FLOAT32)


def softplus(x: Term) -> Term:
    """Compute `log(1 + exp(x))` in a form that does not overflow."""
    return x.at_least(0) + (-abs(x)).apply("exp").apply("log1p")


formula("logsigmoid")(lambda x: -softplus(-x))
formula("tanh_shrink")(lambda x: x - x.apply("tanh"))
formula("hardshrink")(lambda x, *, threshold: (abs(x) >= threshold).choose(x, 0))
formula("softshrink")(lambda x, *, threshold: x - x.at_least(-threshold).at_most(threshold))
formula("stanh")(lambda x, *, scale_a, scale_b: (x * scale_a).apply("tanh") * scale_b)
formula("lerp")(lambda x, y, weight: x + weight * (y - x))
formula("heaviside")(lambda x, y: x.equals(0).choose(y, (x > 0).cast(x.dtype)))
formula("isfinite")(lambda x: abs(_real(x)) < math.inf)
formula("trunc")(lambda x: (x < 0).choose(x.apply("ceil"), x.apply("floor")) if x.dtype.is_float else x)
formula("fmax")(lambda x, y: ((x >= y) | ~y.equals(y)).choose(x, y))
formula("fmin")(lambda x, y: ((x <= y) | ~y.equals(y)).choose(x, y))
# In a double, the logarithm of a power of the base rounds to the whole number that a `floor` may be waiting for.
formula("log2")(lambda x: _real(x).cast(DType.FLOAT64).log() / math.log(2))
formula("log10")(lambda x: _real(x).cast(DType.FLOAT64).log() / math.log(10))


@formula("log1p")
def _log1p(x: Term) -> Term:
    """The quotient makes up for what the sum has rounded away."""
    x = _real(x)
    total = x + 1
    return total.equals(1).choose(x, (x > 1).choose(total.log(), total.log() * (x / (total - 1))))


@formula("expm1")
def _expm1(x: Term) -> Term:
    x = _real(x)
    power = x.apply("exp")
    return (abs(x) < 1).choose((x * 0.5).apply("tanh") * (power + 1), power - 1)


@formula("logit")
def _logit(x: Term, *, eps: float) -> Term:
    x = x.at_least(eps).at_most(1 - eps) if eps else x
    return (x / (1 - x)).log()


@formula("atan2")
def _atan2(y: Term, x: Term) -> Term:
    """The reciprocal shows the sign of a zero."""
    y, x = (each if each.dtype.is_float else each.cast(DType.FLOAT64) for each in (y, x))
    is_below, is_left = (each + each.apply("reciprocal") < 0 for each in (y, x))
    angle = y.equals(0).choose(y, (y / x).apply("atan"))
    return is_left.choose(angle + is_below.choose(-math.pi, y.like(math.pi)), angle)


@formula("angle")
def _angle(x: Term) -> Term:
    if "complex" in x.dtype:
        return x.apply("imag").apply("atan2", x.apply("real"))
    return x.equals(x).choose((x < 0).cast(x.dtype) * math.pi, x)


def _is_close(x: Term, y: Term, rtol: Term, atol: Term, *, equal_nan: bool) -> Term:
    x, y, rtol, atol = (_real(each).cast(DType.FLOAT64) for each in (x, y, rtol, atol))
    gap = abs(x - y)
    close = x.equals(y) | ((gap <= abs(y) * rtol.apply("reshape", []) + atol.apply("reshape", [])) & (gap < math.inf))
    return close | ~(x.equals(x) | y.equals(y)) if equal_nan else close


formula("isclose")(_is_close)
formula("allclose")(lambda *terms, equal_nan: _is_close(*terms, equal_nan=equal_nan).apply("all", axis=()))


@formula("shard_index")
def _shard_index(x: Term, *, index_num: int, nshards: int, shard_id: int, ignore_value: int) -> Term:
    width = -(-index_num // nshards)
    place = x - width * shard_id
    return ((place >= 0) & (place < width)).choose(place, ignore_value)


def _polynomial(x: Term, factors: tuple[float, ...]) -> Term:
    return reduce(lambda total, factor: total * x + factor, factors[-2::-1], x.like(factors[-1]))


def _mirrored(x: Term) -> tuple[Term, Term, Term]:
    """Return `x` in float64, the same with `1 - x` where it is negative, and π times its fractional part."""
    x = _real(x).cast(DType.FLOAT64)
    return x, (x < 0).choose(1 - x, x), (x - x.apply("floor")) * math.pi


@formula("lgamma gammaln")
def _log_gamma(x: Term) -> Term:
    """The recurrence moves the argument up to where Stirling's series is exact."""
    x, near, angle = _mirrored(x)
    far = near + _SHIFT
    series = _polynomial((far * far).apply("reciprocal"), _STIRLING) / far
    steps = reduce(Term.__mul__, [(near + step) / far for step in range(_SHIFT)])
    value = (near - 0.5) * far.log() - far + series + math.log(2 * math.pi) / 2 - steps.log()
    value = (x < 0).choose(math.log(math.pi) - angle.apply("sin").log() - value, value)
    return abs(x).equals(math.inf).choose(math.inf, (x.equals(1) | x.equals(2)).choose(0, value))


@formula("digamma")
def _digamma(x: Term) -> Term:
    x, near, angle = _mirrored(x)
    far = near + _SHIFT
    inverse = (far * far).apply("reciprocal")
    steps = reduce(Term.__add__, [(near + step).apply("reciprocal") for step in range(_SHIFT)])
    value = far.log() - far.apply("reciprocal") * 0.5 - _polynomial(inverse, _DIGAMMA) * inverse - steps
    mirrored = value - angle.apply("cos") / angle.apply("sin") * math.pi
    return (x < 0).choose(angle.equals(0).choose(math.nan, mirrored), value)
