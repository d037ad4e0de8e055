"""Norms, and small products of linear algebra.

dist(x, y)   →   p_norm(x - y)
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from pirc.decompose.registry import decomposes
from pirc.decompose.terms import Term, formula
from pirc.ir import Value
from pirc.ops.constants import constant_ints
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal


def _norm(x: Term, order: float, axes: Sequence[int] = (), keepdim: bool = False) -> Term:
    if math.isinf(order):
        return abs(x).apply("max" if order > 0 else "min", list(axes), keepdim=keepdim)
    if not order:
        return (~x.equals(0)).cast(x.dtype).sum(axes, keepdim)
    powers = x * x if order == 2 and x.dtype.is_float else abs(x) ** order
    return powers.sum(axes, keepdim) ** (1 / order)


formula("dist")(lambda x, y, *, p: _norm(x - y, p))
formula("dot")(lambda x, y: (x * y).sum([-1]))
formula("squared_l2_norm")(lambda x: (x * x).sum().apply("reshape", [1]))
formula("trace")(
    lambda x, *, offset, axis1, axis2: x.apply("diagonal", offset=offset, axis1=axis1, axis2=axis2).sum([-1])
)


@formula("p_norm")
def _p_norm(x: Term, *, porder: float, axis: int, keepdim: bool, asvector: bool) -> Term:
    return _norm(x, porder, [] if asvector or not x.dims else [axis], keepdim)


@formula("frobenius_norm")
def _frobenius_norm(
    x: Term, listed: Term | None = None, *, keepdim: bool, reduce_all: bool, axis: Sequence[int] = ()
) -> Term:
    if (axes := axis if listed is None else constant_ints(listed.value)) is None:
        raise Refusal("its axes are known only at run time")
    return _norm(x, 2, [] if reduce_all else axes, keepdim)


@formula("norm")
def _normalized(x: Term, *, axis: int, epsilon: float) -> tuple[Term, Term]:
    length = ((x * x).sum([axis], True) + epsilon) ** 0.5
    return x / length, length


def _at_most_as_long(x: Term, lengths: Term, most: float) -> Term:
    return x * (lengths > most).choose(x.like(most) / lengths, 1)


@formula("renorm")
def _renorm(x: Term, *, p: float, axis: int, max_norm: float) -> Term:
    others = [each for each in range(len(x.dims)) if each != axis % len(x.dims)]
    return _at_most_as_long(x, _norm(x, p, others, True) if others else abs(x), max_norm)


formula("clip_by_norm")(lambda x, *, max_norm: _at_most_as_long(x, _norm(x, 2), max_norm))


@formula("affine_channel")
def _affine_channel(x: Term, scale: Term, bias: Term, *, data_format: str) -> Term:
    axis, rank = -1 if data_format.endswith("C") else 1, len(x.dims)
    return x * scale.along(axis, rank) + bias.along(axis, rank)


@formula("spectral_norm")
def _spectral_norm(weight: Term, u: Term, v: Term, *, dim: int, power_iters: int, eps: float) -> Term:
    perm = (dim, *(axis for axis in range(len(weight.dims)) if axis != dim))
    rows = weight.apply("transpose", perm=perm).apply("reshape", [0, -1])
    u, v = u.apply("reshape", [-1, 1]), v.apply("reshape", [-1, 1])
    for _ in range(power_iters):
        v = rows.apply("matmul", u, transpose_x=True)
        u = rows.apply("matmul", v := v / (_norm(v, 2) + eps))
        u = u / (_norm(u, 2) + eps)
    return weight / (u * rows.apply("matmul", v)).sum()


@formula("bilinear")
def _bilinear(x: Term, y: Term, weight: Term, bias: Term | None) -> Term:
    products = (x.apply("matmul", weight) * y).sum([-1]).apply("transpose", perm=(1, 0))
    return products if bias is None else products + bias


@formula("cross")
def _cross(x: Term, y: Term, *, axis: int) -> Term:
    """An axis past the last asks for the first of size 3."""
    if axis >= len(x.dims):
        axis = next(place for place, size in enumerate((*x.dims, 3)) if size == 3 or not isinstance(size, int))
        if x.dims[axis : axis + 1] != (3,):
            raise Refusal("which axis it takes is known only at run time")
    (x1, x2), (y1, y2) = ([each.apply("roll", [-step], axis=(axis,)) for step in (1, 2)] for each in (x, y))
    return x1 * y2 - x2 * y1


@formula("matrix_power")
def _matrix_power(x: Term, *, n: int) -> Term:
    if not n:
        return x.apply("full_like", 1.0, dtype=x.dtype).apply("tril", diagonal=0).apply("triu", diagonal=0)
    power = x = x if n > 0 else x.apply("inverse")
    for bit in bin(abs(n))[3:]:
        power = power.apply("matmul", power)
        power = power.apply("matmul", x) if bit == "1" else power
    return power


@decomposes("multi_dot")
def _multi_dot(new: Replacement, matrices: Value) -> Value:
    return reduce(lambda x, y: new.make("matmul", x, y), new.build("builtin.split", [matrices]).results)
