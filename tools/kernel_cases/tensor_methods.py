"""Cases for special functions, order statistics, diagonals and linear algebra."""

from functools import partial
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops as ops
from paddle import linalg

from tools.kernel_cases.case import between, case, forward, listed, positive, real, tied, whole
from tools.kernel_cases.elementwise import call

for name in ["lgamma", "gammaln", "digamma", "i0", "i0e", "i1", "i1e", "stanh"]:
    forward(name, partial(call, name), np.stack([between(-30, 30, 6), real(6)]))
case("polygamma", lambda x: [paddle.polygamma(x, 1), paddle.polygamma(x, 2)], between(-3, 9, 8))
case("erfinv", paddle.erfinv, between(-0.99, 0.99, 8))
case("logit", lambda x: [paddle.logit(x), paddle.logit(x, 0.2)], between(0.01, 0.99, 8))
case("gammaincc", lambda a, x: ops.gammaincc(a, x), between(0.1, 9, 8), between(0.1, 9, 8))
case("rint", lambda x: ops.rint(x), real(8))
forward("as_complex", lambda x: paddle.as_real(paddle.as_complex(x).conj()), real(3, 2))
for name in ["copysign", "heaviside", "nextafter"]:
    forward(name, partial(call, name), tied(2, 4), real(2, 4))
forward("trunc_divide", lambda x, y: ops.trunc_divide(x, y), real(2, 4), real(4))
for name in ["bitwise_left_shift", "bitwise_right_shift"]:
    for is_arithmetic in (False, True):
        forward(
            name,
            partial(call, name, is_arithmetic=is_arithmetic),
            whole(-99, 99, 8).astype("i"),
            whole(0, 9, 8).astype("i"),
        )
forward(
    "allclose", lambda x, y: [x.allclose(y), x.allclose(y, atol=9.0), x.equal_all(y), x.equal_all(x)], real(3), real(3)
)
forward("is_empty", lambda x, y: [paddle.is_empty(x), paddle.is_empty(y)], real(2), real(0, 2))

case("nansum", lambda x: [paddle.nansum(x.log(), 1), paddle.nanmean(x.log())], real(3, 4))
case("var", lambda x: [x.var([0, 2], keepdim=True), x.var(unbiased=False), x.std(-1)], real(2, 3, 2))
case("var", lambda x: [ops.var(x, [1], False, True, 1.0), ops.std(x, [], True, False, 0.0)], real(2, 3))
case("frobenius_norm", lambda x: [linalg.norm(x, "fro", [1, 2]), linalg.norm(x, "fro", [0, 1], True)], real(2, 3, 2))
case("dist", lambda x, y: [paddle.dist(x, y, p) for p in (0, 1, 2, np.inf, -np.inf)], real(2, 3), real(3))
forward("norm", lambda x: ops.norm(x, 1, 1e-10, False), real(2, 3))
case("renorm", lambda x: paddle.renorm(x, 2.0, 1, 2.0), real(2, 4, 2))
forward("logcumsumexp", lambda x: [x.logcumsumexp(), ops.logcumsumexp(x, 1, False, True, True)], real(2, 3))
forward("cummax", lambda x: [paddle.cummax(x, 1), paddle.cummin(x, 0, "int32"), paddle.cummax(x)], tied(3, 4))
case("kthvalue", lambda x: [paddle.kthvalue(x, 2), paddle.kthvalue(x, 3, 0, True)], real(3, 4))
case("mode", lambda x: [paddle.mode(x), paddle.mode(x, 0, True)], tied(3, 6))
case("median", lambda x: [x.median(), x.median(0, True), paddle.median(x, 1, mode="min")], real(3, 4))
case(
    "nanmedian",
    lambda x: [x.log().nanmedian(), x.log().nanmedian(1, mode="min"), x.nanmedian([0, 1], True)],
    between(-1, 3, 3, 4),
)
case("quantile", lambda x: paddle.quantile(x, [0.3, 0.5], 1), real(2, 5))
forward(
    "unique", lambda x: [paddle.unique(x), paddle.unique(x, True, True, True), paddle.unique(x, axis=1)], tied(2, 6)
)
forward(
    "unique_consecutive",
    lambda x: [paddle.unique_consecutive(x, True, True), paddle.unique_consecutive(x, axis=1)],
    tied(1, 9),
)
forward(
    "searchsorted",
    lambda x, y: [paddle.searchsorted(x.sort(), y), paddle.bucketize(y, x[0].sort(), True, True)],
    tied(2, 5),
    tied(2, 3),
)
forward("bincount", lambda x, w: [paddle.bincount(x), paddle.bincount(x, w, 7)], whole(0, 4, 8), real(8))
forward(
    "histogram", lambda x, w: [paddle.histogram(x, 3), paddle.histogram(x, 4, -1, 1, w, True)], real(12), positive(12)
)

case("diag", lambda x: [paddle.diag(x, 1), paddle.diag(x[0], -1, 2), paddle.diagflat(x[0])], real(2, 3))
forward("diag_embed", lambda x: [paddle.diag_embed(x), paddle.diag_embed(x, -1, 2, 0)], real(2, 2))
case("diagonal", lambda x: [x.diagonal(), x.diagonal(1, -1, 1), x.trace(), x.trace(-1, 1, 2)], real(2, 3, 3))
case("fill_diagonal", lambda x: [ops.fill_diagonal(x, 9.0, 1, False), ops.fill_diagonal(x, 9.0, 0, True)], real(5, 2))
case("fill_diagonal_tensor", lambda x, y: ops.fill_diagonal_tensor(x, y, 1, 0, 2), real(2, 3, 3), real(3, 2))
forward("tril_indices", lambda: [paddle.tril_indices(3, 4, -1), paddle.triu_indices(3, 2, 0)])
forward("logspace", lambda: paddle.logspace(0, 2, 5, 3.0))
case("kron", paddle.kron, real(2, 2), real(3))
case("cross", lambda x, y: [paddle.cross(x, y), paddle.cross(x, y, -1)], real(3, 3), real(3, 3))
case("baddbmm", lambda b, x, y: paddle.baddbmm(b, x, y, 0.5, 2.0), real(2, 1, 2), real(2, 2, 3), real(2, 3, 2))
case("multi_dot", lambda *factors: linalg.multi_dot(list(factors)), real(2), real(2, 3), real(3, 2))


def definite(x: Any) -> Any:
    return paddle.matmul(x, x, transpose_y=True) + paddle.eye(3, dtype=x.dtype)


for name in ["inv", "det", "slogdet", "cholesky", "eigvalsh", "pinv"]:
    forward(name, lambda x, name=name: getattr(linalg, name)(definite(x)), real(2, 3, 3))
forward("slogdet", lambda x: ops.slogdet_v2(x), real(2, 3, 3))
case(
    "cholesky", lambda x, y: linalg.cholesky_solve(y, linalg.cholesky(definite(x), True), True), real(3, 3), real(3, 2)
)
case("matrix_power", lambda x: [linalg.matrix_power(definite(x), n) for n in (2, 0, -1)], real(3, 3))
case(
    "solve", lambda x, y: [linalg.solve(definite(x), y), linalg.solve(definite(x), y[:, 0])], real(2, 3, 3), real(3, 1)
)
forward(
    "triangular_solve",
    lambda x, y: [linalg.triangular_solve(x, y, *flags) for flags in [(True, False, False), (False, True, True)]],
    *(positive(2, 3, 3), real(3, 2)),
)
# The signs of a factorisation's vectors are free.
forward("svd", lambda x: [part.abs() for part in (*linalg.svd(x), linalg.svdvals(x))], real(2, 3, 2))
forward("qr", lambda x: [part.abs() for part in (*linalg.qr(x), linalg.qr(x, "r"))], real(2, 3, 2))
forward("eigh", lambda x: [part.abs() for part in linalg.eigh(x, "U")], real(3, 3))
forward(
    "matrix_rank",
    lambda x, tol: [linalg.matrix_rank(x), linalg.matrix_rank(x, tol), linalg.matrix_rank(x, atol=0.1, rtol=0.5)],
    *(real(2, 3, 3), positive(2)),
)

case("crop", lambda x: paddle.crop(x, [2, -1], [1, 2]), real(3, 4))
forward("reverse", lambda x: ops.reverse(x, [1]), real(2, 3))
case("multiplex", lambda x, y, i: paddle.multiplex([x, y], i), real(3, 2), real(3, 2), whole(0, 2, 3, 1).astype("i"))
forward("shard_index", lambda x: paddle.shard_index(x, 9, 2, 1), whole(0, 9, 6, 1))
case("repeat_interleave", lambda x, n: paddle.repeat_interleave(x, n, 1), real(2, 3), listed(2, 0, 1))
for how in ("mean", "amax", "amin", "add"):
    case(
        "put_along_axis",
        lambda x, i, y, how=how: [paddle.put_along_axis(x, i, y, 1, how, keeps) for keeps in (False, True)],
        *(real(2, 3), whole(0, 3, 2, 3), real(2, 3)),
    )
forward(
    "full_batch_size_like",
    lambda x: ops.full_batch_size_like(x, [2, 1], x.dtype, 1.5, 0, 1, paddle.CPUPlace()),
    real(3),
)
