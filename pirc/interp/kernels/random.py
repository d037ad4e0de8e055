"""Random ops. They have Paddle's distributions, but not its stream of numbers."""

from statistics import NormalDist

import numpy as np

from pirc.interp.kernels.activation import softmax
from pirc.interp.kernels.registry import Array, Context, Ints, along, ints, kernel, scalar


def _generator(context: Context, kind: str, shape: Ints, seed: int = 0) -> np.random.Generator:
    context.require_room(shape)
    return np.random.default_rng(context.stream(kind, shape, seed))


@kernel("pd_op.uniform")
def uniform(shape: Array, min: Array, max: Array, *, seed: int, context: Context) -> Array:
    low, high, sizes = scalar(min), scalar(max), ints(shape)
    return _generator(context, f"uniform {low} {high}", sizes, seed).uniform(low, high, sizes)


@kernel("pd_op.gaussian")
def gaussian(shape: Array, *, mean: float, std: float, seed: int, context: Context) -> Array:
    return _generator(context, f"gaussian {mean} {std}", ints(shape), seed).normal(mean, std, ints(shape))


@kernel("pd_op.randint")
def randint(shape: Array, *, low: int, high: int, context: Context) -> Array:
    return _generator(context, f"randint {low} {high}", ints(shape)).integers(low, high, ints(shape))


@kernel("pd_op.randperm")
def randperm(*, n: int, context: Context) -> Array:
    return _generator(context, "randperm", [n]).permutation(n)


@kernel("pd_op.bernoulli")
def bernoulli(x: Array, *, context: Context) -> Array:
    return _generator(context, "bernoulli", x.shape).random(x.shape) < x


@kernel("pd_op.seed")
def seed_tensor(*, seed: int, context: Context) -> Array:
    return np.array([seed or _generator(context, "seed", [1]).integers(1, 2**31)])


def _dropout_stream(x: Array, seed_tensor: Array | None, seed: int, fix_seed: bool, context: Context) -> int:
    fixed = int(scalar(seed_tensor)) if seed_tensor is not None else seed if fix_seed else 0
    return context.stream("dropout", x.shape, fixed, subject=x)


def _mask(stream: int, shape: Ints, p: float) -> Array:
    # `p` is a float32 operand of one op and an attribute of the other, and both must keep the same elements.
    return np.random.default_rng(abs(stream)).random(shape, np.float32) >= np.float32(p)


@kernel("pd_op.dropout_grad")
def dropped(mask: Array, x: Array, p: Array, *, is_test: bool, mode: str) -> Array:
    """Dropout with a known mask. It is linear in `x`, so it is its own gradient."""
    kept_share = 1 - np.float32(scalar(p))
    if mode == "upscale_in_train":
        return x if is_test else np.where(mask, x / kept_share, 0) if kept_share else np.zeros_like(x)
    return x * kept_share if is_test else np.where(mask, x, 0)


@kernel("pd_op.dropout")
def dropout(
    x: Array, seed_tensor: Array, p: Array, *, is_test: bool, mode: str, seed: int, fix_seed: bool, context: Context
) -> tuple[Array, Array]:
    if is_test:
        mask = np.ones(x.shape, bool)
    else:
        mask = _mask(_dropout_stream(x, seed_tensor, seed, fix_seed, context), x.shape, scalar(p))
    return dropped(mask, x, p, is_test=is_test, mode=mode), mask


@kernel("pd_op.fused_dropout_add")
def fused_dropout_add(
    x: Array,
    y: Array,
    seed_tensor: Array,
    p: Array,
    *,
    is_test: bool,
    mode: str,
    seed: int,
    fix_seed: bool,
    context: Context,
) -> tuple[Array, Array]:
    seed_offset = np.array([0 if is_test else _dropout_stream(x, seed_tensor, seed, fix_seed, context), 0])
    kept, _ = fused_dropout_add_grad(seed_offset, x, p, is_test=is_test, mode=mode)
    return context.rounded(kept) + y, seed_offset


@kernel("pd_op.fused_dropout_add_grad")
def fused_dropout_add_grad(
    seed_offset: Array, out_grad: Array, p: Array, *, is_test: bool, mode: str
) -> tuple[Array, Array]:
    mask = None if is_test else _mask(int(seed_offset[0]), out_grad.shape, scalar(p))
    return dropped(mask, out_grad, p, is_test=is_test, mode=mode), out_grad


@kernel("pd_op.multinomial")
def multinomial(x: Array, num_samples: Array, *, replacement: bool, context: Context) -> Array:
    count = int(scalar(num_samples))
    if (x < 0).any() or (np.count_nonzero(x, -1) < (1 if replacement else count)).any():
        raise ValueError("a probability is negative, or too few are positive")
    shape = (*x.shape[:-1], count if replacement else 1, x.shape[-1])
    # In a race of exponential clocks, each class comes first in proportion to its rate.
    times = _generator(context, "multinomial", shape).exponential(size=shape) / np.abs(x[..., None, :])
    return times.argmin(-1) if replacement else times[..., 0, :].argsort(-1)[..., :count]


@kernel("pd_op.uniform_inplace")
def uniform_like(x: Array, *, min: float, max: float, seed: int, context: Context) -> Array:
    return uniform(x.shape, min, max, seed=seed, context=context)


@kernel("pd_op.gaussian_inplace")
def gaussian_like(x: Array, *, mean: float, std: float, seed: int, context: Context) -> Array:
    return gaussian(x.shape, mean=mean, std=std, seed=seed, context=context)


@kernel("pd_op.truncated_gaussian_random")
def truncated_gaussian(
    *, shape: Ints, mean: float, std: float, seed: int, a: float = -2, b: float = 2, context: Context
) -> Array:
    normal = NormalDist(mean, std)
    shares = uniform(shape, normal.cdf(a), normal.cdf(b), seed=seed, context=context)
    return np.vectorize(normal.inv_cdf, otypes=[np.float64])(shares)


@kernel("pd_op.exponential_")
def exponential(x: Array, *, lam: float, context: Context) -> Array:
    return _generator(context, "exponential", x.shape).exponential(1 / lam, x.shape)


@kernel("pd_op.poisson")
def poisson(x: Array, *, context: Context) -> Array:
    return _generator(context, "poisson", x.shape).poisson(x)


@kernel("pd_op.binomial")
def binomial(count: Array, prob: Array, *, context: Context) -> Array:
    return _generator(context, "binomial", count.shape).binomial(count.astype(np.int64), prob)


@kernel("pd_op.standard_gamma")
def standard_gamma(x: Array, *, context: Context) -> Array:
    return _generator(context, "gamma", x.shape).standard_gamma(x)


@kernel("pd_op.gumbel_softmax")
def gumbel_softmax(x: Array, *, temperature: float, hard: bool, axis: int, context: Context) -> Array:
    noisy = (x + _generator(context, "gumbel", x.shape).gumbel(size=x.shape)) / temperature
    if hard:
        return noisy.argmax(axis, keepdims=True) == along(np.arange(x.shape[axis]), axis, x.ndim)
    return softmax(noisy, axis=axis)


@kernel("pd_op.rrelu")
def rrelu(x: Array, *, lower: float, upper: float, is_test: bool, context: Context) -> tuple[Array, Array]:
    slopes = (lower + upper) / 2 if is_test else uniform(x.shape, lower, upper, seed=0, context=context)
    noise = np.where(x < 0, slopes, 1).astype(x.dtype)
    return x * noise, noise


@kernel("pd_op.rrelu_grad")
def rrelu_grad(x: Array, noise: Array, out_grad: Array) -> Array:
    return out_grad * noise
