"""The special functions that NumPy lacks, worked out in float64."""

import math

import numpy as np

from pirc.interp.kernels.registry import Array, kernel

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B(2), B(4), …
_ASYMPTOTIC_FROM = 20
_SERIES_TERMS = 2000
_erfc = np.vectorize(math.erfc, otypes=[np.float64])


def _log_gamma(x: float) -> float:
    is_infinite = x > 1e305 or (x <= 0 and (math.isinf(x) or x.is_integer()))
    return math.inf if is_infinite else math.lgamma(x)


@kernel("pd_op.lgamma", "pd_op.gammaln")
def log_gamma(x: Array) -> Array:
    return np.vectorize(_log_gamma, otypes=[np.float64])(x.astype(np.float64))


@kernel("pd_op.digamma")
def digamma(x: Array) -> Array:
    x = x.astype(np.float64)
    mirrored = np.where(x < 0, 1 - x, x)
    # The recurrence moves the argument up to where the asymptotic series is exact.
    far = mirrored + _ASYMPTOTIC_FROM
    series = sum(number / (2 * k * far ** (2 * k)) for k, number in enumerate(_BERNOULLI, 1))
    value = np.log(far) - 0.5 / far - series - sum(1 / (mirrored + step) for step in range(_ASYMPTOTIC_FROM))
    value = np.where(x < 0, value - np.pi / np.tan(np.pi * x), value)
    return np.where((x < 0) & (x == np.floor(x)), np.nan, value)


@kernel("pd_op.polygamma")
def polygamma(x: Array, *, n: int) -> Array:
    x = x.astype(np.float64)
    steps = _ASYMPTOTIC_FROM - math.floor(max(np.fmin.reduce(x, None, initial=0), -_SERIES_TERMS))
    far = x + steps
    zeta = sum((x + step) ** -(n + 1) for step in range(steps)) + far**-n / n + far ** -(n + 1) / 2
    for k, number in enumerate(_BERNOULLI, 1):
        zeta += number * math.perm(n + 2 * k - 1, 2 * k - 1) / math.factorial(2 * k) * far ** -(n + 2 * k)
    zeta = np.where((x <= 0) & (x == np.floor(x)), np.inf, np.where(far > 1, zeta, np.nan))
    return (-1) ** (n + 1) * math.gamma(n + 1) * zeta


@kernel("pd_op.erfinv")
def erfinv(x: Array) -> Array:
    tail = 1 - np.abs(x.astype(np.float64))
    root = np.sqrt(-np.log(tail))
    # Newton's method on log erfc, which is concave, converges from above.
    for _ in range(8):
        value = _erfc(root)
        root = root + np.log(value / tail) * value * np.exp(root * root) * math.sqrt(math.pi) / 2
    root = np.where(np.abs(x) < 1e-6, np.abs(x) * math.sqrt(math.pi) / 2, root)
    return np.sign(x) * np.where(tail == 0, np.inf, root)


def _scaled_bessel(x: Array, order: int) -> Array:
    """The modified Bessel function of order 0 or 1, times exp(-|x|): a power series, or far out an asymptotic one."""
    size = np.abs(x.astype(np.float64))
    near = near_term = (size / 2) ** order
    far = far_term = 1 / np.sqrt(2 * np.pi * size)
    for k in range(1, 2 * _ASYMPTOTIC_FROM):
        near_term = near_term * (size / 2) ** 2 / (k * (k + order))
        far_term = far_term * ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k * size)
        near, far = near + near_term, far + far_term
    return np.sign(x) ** order * np.where(size < _ASYMPTOTIC_FROM, near * np.exp(-size), far)


kernel("pd_op.i0e")(lambda x: _scaled_bessel(x, 0))
kernel("pd_op.i1e")(lambda x: _scaled_bessel(x, 1))
kernel("pd_op.i0")(lambda x: _scaled_bessel(x, 0) * np.exp(np.abs(x)))
kernel("pd_op.i1")(lambda x: _scaled_bessel(x, 1) * np.exp(np.abs(x)))


def _upper_gamma_share(a: float, x: float) -> float:
    if not (0 < a < math.inf and 0 < x < math.inf):
        return 1 if x == 0 or a == 0 else 0 if x == math.inf else math.nan
    front = math.exp(min(a * math.log(x) - x - math.lgamma(a), 700))
    if x < a + 1:
        return 1 - front / a * (1 + float(np.cumprod(x / (a + np.arange(1, _SERIES_TERMS))).sum()))
    fraction = 0.0
    for k in range(200, 0, -1):
        fraction = k * (a - k) / (x + 2 * k + 1 - a + fraction)
    return front / (x + 1 - a + fraction)


@kernel("pd_op.gammaincc")
def gammaincc(a: Array, x: Array) -> Array:
    return np.vectorize(_upper_gamma_share, otypes=[np.float64])(a.astype(np.float64), x.astype(np.float64))


@kernel("pd_op.gammaincc_grad")
def gammaincc_grad(a: Array, x: Array, out_grad: Array) -> Array:
    return -out_grad * np.exp((a - 1) * np.log(x) - x - log_gamma(a))


def _i1_slope(x: Array, i0: Array, i1: Array) -> Array:
    return np.where(x == 0, 0.5, i0 - i1 / x)


kernel("pd_op.lgamma_grad", "pd_op.gammaln_grad")(lambda x, g: g * digamma(x))
kernel("pd_op.digamma_grad")(lambda x, g: g * polygamma(x, n=1))
kernel("pd_op.polygamma_grad")(lambda x, g, *, n: g * polygamma(x, n=n + 1))
kernel("pd_op.erfinv_grad")(lambda out, g: g * math.sqrt(math.pi) / 2 * np.exp(out * out))
kernel("pd_op.i0_grad")(lambda x, g: g * _scaled_bessel(x, 1) * np.exp(np.abs(x)))
kernel("pd_op.i1_grad")(lambda x, out, g: g * _i1_slope(x, _scaled_bessel(x, 0) * np.exp(np.abs(x)), out))
kernel("pd_op.i0e_grad")(lambda x, out, g: g * (_scaled_bessel(x, 1) - np.sign(x) * out))
kernel("pd_op.i1e_grad")(lambda x, out, g: g * (_i1_slope(x, _scaled_bessel(x, 0), out) - np.sign(x) * out))
