"""Cases for gradients whose ops are recorded elsewhere only on ties, extremes or integers."""

from functools import partial

import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops
from paddle import linalg

from tools.kernel_cases.case import between, case, listed, positive, real, tied, whole
from tools.kernel_cases.detection import boxes, counts, scores
from tools.kernel_cases.elementwise import call
from tools.kernel_cases.tensor_methods import definite

for name in ["lgamma", "gammaln", "digamma", "i0", "i0e", "i1", "i1e", "stanh"]:
    case(name, partial(call, name), positive(5))
for name in ["fmax", "fmin", "copysign", "heaviside"]:
    case(name, partial(call, name), real(2, 4), real(2, 4))
    case(name, partial(call, name), tied(2, 4), tied(2, 4))
for name in ["inv", "det"]:
    case(name, lambda x, name=name: getattr(linalg, name)(definite(x)), real(2, 3, 3))
case("cholesky", lambda x: linalg.cholesky(definite(x)), real(2, 3, 3))
case("slogdet", lambda x: ops.slogdet_v2(x)[1], real(2, 3, 3))
case("norm", lambda x: ops.norm(x, 1, 1e-10, False)[0], real(2, 3))
case("logcumsumexp", lambda x: [x.logcumsumexp(), ops.logcumsumexp(x, 1, False, True, True)[:, :2]], real(2, 3))
case("svdvals", lambda x: linalg.svdvals(x), real(2, 3, 2))
case("cummax", lambda x: [paddle.cummax(x, 1), paddle.cummin(x, 0)], real(3, 4))
case("mode", lambda x: [paddle.mode(x), paddle.mode(x, 0, True)], real(3, 1))
for exclusive, reverse in [(False, False), (True, False), (False, True), (True, True)]:
    case(
        "cumprod", lambda x, o=(exclusive, reverse): ops.cumprod(x, 1, *o), real(2, 4) * listed(1, 1, 0, 1).astype("f")
    )
for how in ("assign", "mul"):
    case(
        "put_along_axis",
        lambda x, i, y, how=how: [paddle.put_along_axis(x, i, y, 1, how, keeps) for keeps in (False, True)],
        *(real(2, 3), whole(0, 3, 2, 3), real(2, 3)),
    )
case("meshgrid", paddle.meshgrid, real(2), real(3))
case("broadcast_tensors", lambda x, y: paddle.broadcast_tensors([x, y]), real(2, 1), real(1, 3))
case("reduce_as", lambda x, y: paddle.reduce_as(x, y.detach()), real(2, 3), real(3))
case("fill", lambda x: ops.fill(x, 2.0) + x, real(3))
case("poisson", lambda x: paddle.poisson(x) * 0 + x, positive(3))
case(
    "refill", lambda x: [ops.uniform_inplace(x, 0, 1, 0, 0, 0, 1.0) * 0, ops.gaussian_inplace(x, 0, 1, 0) * 0], real(3)
)
case("gumbel_softmax", F.gumbel_softmax, real(2, 3), is_random=True)
case("weight_norm", lambda v, g: paddle.nn.utils.weight_norm_hook._weight_norm(v, g, 0), real(2, 3), real(2))
case(
    "warpctc",
    lambda *operands: ops.warpctc(*operands, 2, True),
    *(real(5, 2, 3), listed([1, 0], [0, 0]).astype("i"), listed(5, 3), listed(2, 1)),
)
case(
    "warprnnt",
    partial(F.rnnt_loss, fastemit_lambda=0.0),
    *(real(2, 3, 3, 3), whole(1, 3, 2, 2).astype("i"), listed(3, 2).astype("i"), listed(2, 1).astype("i")),
)
case("grid_sample", partial(F.grid_sample, padding_mode="reflection"), real(1, 2, 3, 3), between(-5, 5, 1, 3, 3, 2))
case("roi_pool", lambda *given: paddle.vision.ops.roi_pool(*given, 2), scores(2, 2, 4, 5), boxes(4, 3), counts(1, 2))
for layer in ("LSTM", "GRU", "SimpleRNN"):
    case(layer, lambda x, layer=layer: getattr(paddle.nn, layer)(2, 2, direction="bidirect")(x), real(2, 3, 2))
