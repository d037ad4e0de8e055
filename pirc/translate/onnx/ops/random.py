"""Random ops. They have Paddle's distributions, but not its stream of numbers, even from a fixed seed."""

from __future__ import annotations

from typing import Any

from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import Listed, ints, items, maps, number_in, scalar
from pirc.translate.onnx.wires import Wire


def _drawn(g: Graph, shape: Listed, kind: str = "RandomUniformLike", dtype: DType = DType.FLOAT32) -> Wire:
    return g.full(items(shape), 0, dtype if dtype is DType.FLOAT64 else DType.FLOAT32).apply(kind)


@maps("uniform")
def _uniform(g: Graph, shape: Listed, min: Wire | float, max: Wire | float) -> Wire:
    shares = _drawn(g, shape, dtype=g.result.dtype)
    low, high = scalar(g, min, shares.dtype), scalar(g, max, shares.dtype)
    return shares * (high - low) + low


@maps("gaussian")
def _gaussian(g: Graph, shape: Listed, *, mean: float, std: float) -> Wire:
    return _drawn(g, shape, "RandomNormalLike", g.result.dtype) * std + mean


@maps("randint")
def _randint(g: Graph, shape: Listed, *, low: int, high: int) -> Wire:
    return (_drawn(g, shape, dtype=DType.FLOAT64) * (high - low)).cast(DType.INT64).at_most(high - low - 1) + low


maps("uniform_inplace")(lambda g, x, *, min, max: _uniform(g, x.shape(), min, max))
maps("gaussian_inplace")(lambda g, x, *, mean, std: _gaussian(g, x.shape(), mean=mean, std=std))
maps("exponential_")(lambda g, x, *, lam: (1 - _drawn(g, x.shape())).apply("Log") / -lam)
maps("randperm")(lambda g, *, n: _drawn(g, [n], dtype=DType.FLOAT64).top()[1])
maps("bernoulli")(lambda g, x: _drawn(g, x.shape()) < x.cast(DType.FLOAT32))


@maps("dropout")
def _dropout(g: Graph, x: Wire, seed_tensor: Any, p: Wire | float, *, is_test: bool, mode: str) -> tuple[Wire, Wire]:
    kept_share, is_upscaled = 1 - scalar(g, p, DType.FLOAT32), mode == "upscale_in_train"
    if is_test or number_in(p) == 0:
        is_copy = is_upscaled or number_in(p) == 0
        return x if is_copy else x * kept_share.cast(x.dtype), g.full(x.shape(), 1, DType.BOOL)
    mask = _drawn(g, x.shape()) < kept_share
    return mask.choose(x / kept_share.cast(x.dtype) if is_upscaled else x, 0), mask


@maps("multinomial")
def _multinomial(g: Graph, x: Wire, num_samples: Listed, *, replacement: bool) -> Wire:
    rates = x.cast(DType.FLOAT32)
    if replacement:
        rows, (count,) = rates if x.rank == 2 else rates[None], ints(num_samples, "numbers of samples")
        drawn = g.op("Multinomial", rows.apply("Log"), dtype=DType.INT32, dims=(rows.dims[0], count), sample_size=count)
        return drawn if x.rank == 2 else drawn.squeeze(0)
    # In a race of exponential clocks, each class comes first in proportion to its rate.
    times = (-_drawn(g, x.shape()).at_least(1e-30).apply("Log")).at_least(1e-30)
    return (rates / times).top(items(num_samples)[0])[1]


@maps("gumbel_softmax")
def _gumbel_softmax(g: Graph, x: Wire, *, temperature: float, hard: bool, axis: int) -> Wire:
    times = (-_drawn(g, x.shape()).at_least(1e-30).apply("Log")).at_least(1e-30)
    noisy = (x - times.apply("Log").cast(x.dtype)) / temperature
    if hard:
        return noisy.argmax(axis).equals(g.arange(x.size(axis)).along(axis, x.rank))
    return noisy.apply("Softmax", axis=axis)


@maps("rrelu")
def _rrelu(g: Graph, x: Wire, *, lower: float, upper: float, is_test: bool) -> tuple[Wire, Wire]:
    slopes = g.constant((lower + upper) / 2) if is_test else _uniform(g, x.shape(), lower, upper)
    noise = (x < 0).choose(slopes.cast(x.dtype), 1)
    return x * noise, noise
