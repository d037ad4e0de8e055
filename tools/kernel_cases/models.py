"""Tiny whole networks with a training step, for the ops that layers use together."""

from collections.abc import Callable
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn

from tools.kernel_cases.case import Array, case, listed, real, whole


def trained(name: str, loss_of: Callable[..., Any], optimizer: str, *inputs: Array) -> None:
    def step(*operands: Any) -> Any:
        loss = loss_of(*operands)
        # A large epsilon keeps Adam's first step from magnifying the rounding of gradients that are nearly zero.
        options = {"epsilon": 0.01} if optimizer.startswith("Adam") else {}
        getattr(paddle.optimizer, optimizer)(0.1, **options).minimize(loss)
        return loss

    case(name, step, *inputs, gradients=False)


def u_net(image: Any, target: Any) -> Any:
    skip = F.relu(nn.GroupNorm(1, 2)(nn.Conv2D(1, 2, 3, padding=1)(image)))
    low = F.silu(nn.Conv2D(2, 2, 1)(F.max_pool2d(skip, 2)))
    up = [nn.Conv2DTranspose(2, 1, 2, stride=2)(low), F.interpolate(low, scale_factor=2, mode="bilinear")]
    return F.binary_cross_entropy_with_logits(nn.Conv2D(5, 1, 1)(paddle.concat([skip, *up], 1)), F.sigmoid(target))


def gpt(tokens: Any, labels: Any) -> Any:
    words = nn.Embedding(5, 4)
    hidden = words(tokens) + nn.Embedding(3, 4)(paddle.arange(3))
    mask = paddle.triu(paddle.full([3, 3], -1e4), 1)
    block = nn.TransformerEncoderLayer(4, 2, 4, dropout=0, activation="gelu", normalize_before=True)
    return F.cross_entropy(paddle.matmul(block(hidden, mask), words.weight, transpose_y=True), labels)


def lstm_cell(steps: Any) -> Any:
    cell, state = nn.LSTMCell(2, 2), None
    for step in paddle.unbind(steps):
        out, state = cell(step, state)
    return out.square().mean()


def recurrent(layer: str, *lengths: Array, **options: Any) -> None:
    def loss_of(steps: Any, sequence_length: Any = None) -> Any:
        out, state = getattr(nn, layer)(2, 2, **options)(steps, None, sequence_length)
        return out.square().sum() + sum(each.sin().sum() for each in paddle.utils.flatten(state))

    trained(layer, loss_of, "SGD", real(2, 3, 2), *lengths)


trained("u_net", u_net, "Momentum", real(2, 1, 4, 4), real(2, 1, 4, 4))
trained("gpt", gpt, "AdamW", whole(0, 5, 2, 3), whole(0, 5, 2, 3))
trained("lstm_cell", lstm_cell, "Adam", real(3, 2, 2))
recurrent("LSTM", num_layers=2, direction="bidirect")
recurrent("GRU", num_layers=2)
recurrent("LSTM", listed(3, 2).astype("i"), direction="bidirect")
recurrent("SimpleRNN")
recurrent("SimpleRNN", activation="relu")


def clipped(x: Any) -> Any:
    loss = nn.Linear(3, 2)(x).square().sum()
    paddle.optimizer.SGD(0.1, weight_decay=0.1, grad_clip=nn.ClipGradByGlobalNorm(0.5)).minimize(loss)
    return loss


case("clipped_step", clipped, real(2, 3), gradients=False)
case("attention", lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=True), *(real(1, 3, 2, 4) for _ in "qkv"))
case("statistics", lambda x: [x.var(1), x.std(), F.normalize(x), F.cosine_similarity(x, x * x), x.norm()], real(2, 3))
case("subscript", lambda x, i: [x[i], x[:, i], x[i, i], x[..., None]], real(3, 3), listed(2, 0))
case("subscript", lambda x: x[x > 0], real(3, 3))
case("subscript", lambda x, i: paddle.static.setitem(x * 2, i, 1.0), real(3, 3), listed(2, 0), gradients=False)
case("regression", lambda x, y: [F.mse_loss(x, y), F.l1_loss(x, y), paddle.outer(x, y), F.glu(x)], real(4), real(4))
case("lerp", lambda x, y: paddle.lerp(x, y, 0.25), real(2, 3), real(3))
