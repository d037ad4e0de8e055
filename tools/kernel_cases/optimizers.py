"""Cases for the less common optimisers: one update from a state in mid-training, and a first step through the API."""

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops as ops

from tools.kernel_cases.case import Array, between, case, listed, positive, real, tied

RATE = listed(0.1).astype("f")


def update(name: str, step: Callable[..., Any], results: int, *state: Array) -> None:
    """`step` takes a parameter, its gradient, the learning rate and the state."""
    case(name, lambda *operands: step(*operands)[:results], real(4), real(4), RATE, *state, gradients=False)


def power(*shape: int) -> Array:
    return between(0.5, 0.9, *shape)


update("adagrad", lambda p, g, rate, moment: ops.adagrad_(p, g, moment, rate, None, 0.01, False), 2, positive(4))
update(
    "adadelta",
    lambda p, g, rate, *state: ops.adadelta_(p, g, *state, rate, None, 0.9, 0.01, False),
    3,
    *(positive(4), positive(4)),
)
update("adamax", lambda *given: ops.adamax_(*given, None, 0.9, 0.8, 0.01, False), 3, real(4), positive(4), power(1))
update("asgd", lambda *given: ops.asgd_(*given, None, False), 3, real(4), real(4), listed(3).astype("f"))
for decay, adapts in [(0.1, False), (0.0, False), (0.0, True)]:
    update(
        "lamb",
        lambda *given, o=(decay, 0.9, 0.8, 0.01, adapts): ops.lamb_(*given, None, None, *o, False),
        5,
        *(real(4), positive(4), power(1), power(1)),
    )
update(
    "nadam",
    lambda *given: ops.nadam_(*given, None, 0.9, 0.8, 0.01, 0.4, False),
    6,
    *(power(4), power(4), power(4), real(4), positive(4)),
)
for rho in (1.0, 90.0):
    update(
        "radam",
        lambda *given: ops.radam_(*given, None, 0.9, 0.99, 0.01, False),
        6,
        *(np.full(4, value, "f") for value in (0.6, 0.9, rho)),
        *(real(4), positive(4)),
    )
for is_centered in (False, True):
    update(
        "rmsprop",
        lambda p, g, rate, square, moment, mean, on=is_centered: ops.rmsprop_(
            p, square, g, moment, rate, mean, None, 0.01, 0.9, 0.5, on, False
        ),
        3,
        *(positive(4) + 1, real(4), between(-1, 1, 4)),
    )
case(
    "rprop",
    lambda p, g, previous, rates, bounds, etas: ops.rprop_(p, g, previous, rates, None, bounds, etas, False)[:3],
    *(real(9), real(9), tied(9), positive(9), listed(0.3, 1.5).astype("f"), listed(0.5, 1.2).astype("f")),
    gradients=False,
)


def merged_momentum(*operands: Any) -> Any:
    params, grads, velocities, rates = (list(operands[at : at + 2]) for at in range(0, 8, 2))
    options = 0.9, False, ["l2_decay", ""], [0.1, 0.0], False, 1.0
    ops.merged_momentum_(params, grads, velocities, rates, None, *options)
    return paddle.concat([*params, *velocities])


def merged_adam(*operands: Any) -> Any:
    params, grads, rates, first, second, power1, power2 = (list(operands[at : at + 2]) for at in range(0, 14, 2))
    ops.merged_adam_(
        params, grads, rates, first, second, None, power1, power2, None, 0.9, 0.99, 0.01, False, False, False
    )
    return paddle.concat([*params, *first, *second, *power1, *power2])


case("merged_momentum", merged_momentum, *(real(3) for _ in range(6)), RATE, RATE * 2, gradients=False, is_eager=True)
case(
    "merged_adam",
    merged_adam,
    *(*(real(3) for _ in range(4)), RATE, RATE * 2, real(3), real(3), positive(3), positive(3)),
    *(power(1) for _ in range(4)),
    gradients=False,
    is_eager=True,
)

for name in ["Adagrad", "Adadelta", "Adamax", "ASGD", "Lamb", "NAdam", "RAdam", "RMSProp", "Rprop"]:

    def first_step(x: Any, name: str = name) -> Any:
        loss = paddle.nn.Linear(3, 2)(x).square().sum()
        getattr(paddle.optimizer, name)(0.1).minimize(loss)
        return loss

    case(name, first_step, real(2, 3), gradients=False)
