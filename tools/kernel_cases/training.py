"""Cases for optimiser steps and loss scaling, from states that are not the first step's zeros."""

from typing import Any

import numpy as np
import paddle
from paddle import _C_ops as ops

from tools.kernel_cases.case import between, case, listed, positive, real

RATE = listed(0.1).astype("f")
HAS_AMSGRAD = not paddle.__version__.startswith("2.")


def momentum(nesterov: bool, decay: str) -> None:
    def step(param: Any, grad: Any, velocity: Any, rate: Any) -> Any:
        return ops.momentum_(param, grad, velocity, rate, None, 0.9, nesterov, decay, 0.1, False, 1.0)[:2]

    case("momentum", step, real(4), real(4), real(4), RATE, gradients=False)


def adam(*, decays: bool, amsgrad: bool = False, skips: bool = False) -> None:
    def step(param: Any, grad: Any, rate: Any, first: Any, second: Any, peak: Any, *rest: Any) -> Any:
        power1, power2, skip = rest
        moments = [first, second, peak if amsgrad else None][: 2 + HAS_AMSGRAD]
        operands = param, grad, rate, *moments, power1, power2, None, skip, 0.9, 0.99, 1e-3
        options = [False, 1000, False, False, amsgrad][: 4 + HAS_AMSGRAD]
        results = ops.adamw_(*operands, 0.5, 0.1, True, *options) if decays else ops.adam_(*operands, *options)
        return [*results[:3], *results[3 + HAS_AMSGRAD : 5 + HAS_AMSGRAD]]

    state = real(4), positive(4), positive(4), between(0.5, 0.9, 1), between(0.5, 0.9, 1), listed(skips)
    case("adamw" if decays else "adam", step, real(4), real(4), RATE, *state, gradients=False)


case(
    "sgd",
    lambda param, rate, grad: ops.sgd_(param, rate, grad, None, False)[0],
    real(4),
    RATE,
    real(4),
    gradients=False,
)
momentum(nesterov=False, decay="l2_decay")
momentum(nesterov=True, decay="")
for decays in (False, True):
    adam(decays=decays)
    adam(decays=decays, amsgrad=True)
    adam(decays=decays, skips=True)
case("clip_by_norm", lambda x: [ops.clip_by_norm(x, 1.0), ops.clip_by_norm(x, 100.0)], real(4), gradients=False)


def rescale(first: Any, second: Any, scale: Any, good: Any, bad: Any) -> Any:
    grads, found = ops.check_finite_and_unscale_([first, second], scale)
    return found, ops.update_loss_scaling_(grads, found, scale, good, bad, 2, 2, 2.0, 0.5, False)


for last in (1.0, np.inf):
    for steps in (0, 1):
        counts = listed(steps).astype("i")
        case("loss_scaling", rescale, real(2), listed(2, last).astype("f"), RATE * 80, counts, counts, gradients=False)
