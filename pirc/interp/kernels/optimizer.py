"""Optimiser steps.

With a float32 master copy of a 16-bit parameter, the step is taken on the copy and both get the result.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, as_wide_as, kernel, older_signature, scalar

_NADAM_BASE = 0.96


def _master(param: Array, master_param: Array | None) -> Array:
    return param if master_param is None else master_param


def _averaged(average: Array, latest: Array, decay: float) -> Array:
    return decay * average + (1 - decay) * latest


@kernel("pd_op.sgd_", "pd_op.sgd_dense_param_sparse_grad_")
def sgd(param: Array, learning_rate: Array, grad: Array, master_param: Array | None) -> tuple[Array, Array]:
    stepped = _master(param, master_param) - scalar(learning_rate) * grad
    return stepped, stepped


@kernel("pd_op.momentum_")
def momentum(
    param: Array,
    grad: Array,
    velocity: Array,
    learning_rate: Array,
    master_param: Array | None,
    *,
    mu: float,
    use_nesterov: bool,
    regularization_method: str,
    regularization_coeff: float,
    rescale_grad: float,
) -> tuple[Array, Array, Array]:
    param, grad = _master(param, master_param), grad * rescale_grad
    if regularization_method == "l2_decay":
        grad = grad + regularization_coeff * param
    velocity = mu * velocity + grad
    stepped = param - scalar(learning_rate) * (grad + mu * velocity if use_nesterov else velocity)
    return as_wide_as(param, stepped), as_wide_as(param, velocity), stepped


@kernel("pd_op.adam_", "pd_op.adamw_")
def adam(
    param: Array,
    grad: Array,
    learning_rate: Array,
    moment1: Array,
    moment2: Array,
    moment2_max: Array | None,
    beta1_pow: Array,
    beta2_pow: Array,
    master_param: Array | None,
    skip_update: Array | None,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    *,
    use_global_beta_pow: bool,
    amsgrad: bool = False,
    with_decay: bool = False,
    coeff: float = 0,
    lr_ratio: float = 1,
) -> tuple[Array, ...]:
    if skip_update is not None and scalar(skip_update):
        return param, moment1, moment2, moment2_max, beta1_pow, beta2_pow, master_param
    rate, decay1, decay2 = scalar(learning_rate), scalar(beta1), scalar(beta2)
    # On the CPU, `lr_ratio` scales only the decay.
    param = _master(param, master_param) * (1 - rate * lr_ratio * coeff * with_decay)
    moment1, moment2 = _averaged(moment1, grad, decay1), _averaged(moment2, grad * grad, decay2)
    if amsgrad and moment2_max is not None:
        moment2_max = np.maximum(moment2, moment2_max)
    spread = np.sqrt((moment2_max if amsgrad else moment2) / (1 - beta2_pow.reshape(()))) + scalar(epsilon)
    stepped = param - rate / (1 - beta1_pow.reshape(())) * moment1 / spread
    powers = (beta1_pow, beta2_pow) if use_global_beta_pow else (beta1_pow * decay1, beta2_pow * decay2)
    return stepped, moment1, moment2, moment2_max, *powers, stepped


@older_signature("pd_op.adam_", "pd_op.adamw_")
def adam_without_amsgrad(
    param: Array,
    grad: Array,
    learning_rate: Array,
    moment1: Array,
    moment2: Array,
    beta1_pow: Array,
    beta2_pow: Array,
    master_param: Array | None,
    skip_update: Array | None,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    **attributes: Any,
) -> tuple[Array, ...]:
    """The older signature, which has no maximum of the second moment."""
    options = {name: attributes[name] for name in ("with_decay", "coeff", "lr_ratio") if name in attributes}
    state = moment1, moment2, None, beta1_pow, beta2_pow, master_param, skip_update
    shared = attributes["use_global_beta_pow"]
    results = adam(param, grad, learning_rate, *state, beta1, beta2, epsilon, use_global_beta_pow=shared, **options)
    return results[:3] + results[4:]


@kernel("pd_op.adagrad_")
def adagrad(
    param: Array, grad: Array, moment: Array, learning_rate: Array, master_param: Array | None, *, epsilon: float
) -> tuple[Array, ...]:
    moment = moment + grad * grad
    stepped = _master(param, master_param) - scalar(learning_rate) * grad / (np.sqrt(moment) + epsilon)
    return stepped, moment, stepped


@kernel("pd_op.adadelta_")
def adadelta(
    param: Array,
    grad: Array,
    squared_grad: Array,
    squared_update: Array,
    learning_rate: Array,
    master_param: Array | None,
    *,
    rho: float,
    epsilon: float,
) -> tuple[Array, ...]:
    squared_grad = _averaged(squared_grad, grad * grad, rho)
    update = np.sqrt((squared_update + epsilon) / (squared_grad + epsilon)) * grad
    stepped = _master(param, master_param) - scalar(learning_rate) * update
    return stepped, squared_grad, _averaged(squared_update, update * update, rho), stepped


@kernel("pd_op.adamax_")
def adamax(
    param: Array,
    grad: Array,
    learning_rate: Array,
    moment: Array,
    inf_norm: Array,
    beta1_pow: Array,
    master_param: Array | None,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> tuple[Array, ...]:
    moment, inf_norm = _averaged(moment, grad, beta1), np.maximum(np.abs(grad), beta2 * inf_norm + epsilon)
    stepped = _master(param, master_param) - scalar(learning_rate) / (1 - beta1_pow.reshape(())) * moment / inf_norm
    return stepped, moment, inf_norm, stepped


@kernel("pd_op.asgd_")
def asgd(
    param: Array,
    grad: Array,
    learning_rate: Array,
    total: Array,
    oldest: Array,
    count: Array,
    master_param: Array | None,
) -> tuple[Array, ...]:
    total = total - oldest + grad
    stepped = _master(param, master_param) - scalar(learning_rate) * total / count.reshape(())
    return stepped, total, grad, stepped


@kernel("pd_op.lamb_")
def lamb(
    param: Array,
    grad: Array,
    learning_rate: Array,
    moment1: Array,
    moment2: Array,
    beta1_pow: Array,
    beta2_pow: Array,
    master_param: Array | None,
    skip_update: Array | None,
    *,
    weight_decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    always_adapt: bool,
) -> tuple[Array, ...]:
    if skip_update is not None and scalar(skip_update):
        return param, moment1, moment2, beta1_pow, beta2_pow, master_param
    param = _master(param, master_param)
    moment1, moment2 = _averaged(moment1, grad, beta1), _averaged(moment2, grad * grad, beta2)
    spread = np.sqrt(moment2 / (1 - beta2_pow.reshape(()))) + epsilon
    update = moment1 / (1 - beta1_pow.reshape(())) / spread + weight_decay * param
    size, length = np.linalg.norm(param.ravel()), np.linalg.norm(update.ravel())
    trust = size / length if (weight_decay > 0 or always_adapt) and size > 0 and length > 0 else 1
    stepped = param - scalar(learning_rate) * trust * update
    return stepped, moment1, moment2, beta1_pow * beta1, beta2_pow * beta2, stepped


@kernel("pd_op.nadam_")
def nadam(
    param: Array,
    grad: Array,
    learning_rate: Array,
    decay_pow: Array,
    beta2_pow: Array,
    mu_product: Array,
    moment1: Array,
    moment2: Array,
    master_param: Array | None,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
    momentum_decay: float,
) -> tuple[Array, ...]:
    decay_pow, beta2_pow = decay_pow * _NADAM_BASE, beta2_pow * beta2
    mu, next_mu = (beta1 * (1 - 0.5 * power**momentum_decay) for power in (decay_pow, decay_pow * _NADAM_BASE))
    mu_product = mu_product * mu
    moment1, moment2 = _averaged(moment1, grad, beta1), _averaged(moment2, grad * grad, beta2)
    ahead = next_mu * moment1 / (1 - mu_product * next_mu) + (1 - mu) * grad / (1 - mu_product)
    spread = np.sqrt(moment2 / (1 - beta2_pow)) + epsilon
    stepped = _master(param, master_param) - scalar(learning_rate) * ahead / spread
    return stepped, decay_pow, beta2_pow, mu_product, moment1, moment2, stepped


@kernel("pd_op.radam_")
def radam(
    param: Array,
    grad: Array,
    learning_rate: Array,
    beta1_pow: Array,
    beta2_pow: Array,
    rho: Array,
    moment1: Array,
    moment2: Array,
    master_param: Array | None,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> tuple[Array, ...]:
    beta1_pow, beta2_pow = beta1_pow * beta1, beta2_pow * beta2
    rho = (rho * (beta2 - beta2_pow) + beta2_pow) / (1 - beta2_pow)
    moment1, moment2 = _averaged(moment1, grad, beta1), _averaged(moment2, grad * grad, beta2)
    update, limit = moment1 / (1 - beta1_pow), 2 / (1 - beta2) - 1
    if (length := limit - 2 * float(rho.flat[0])) > 5:
        rectifier = math.sqrt((length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length))
        update = update * rectifier * np.sqrt(1 - beta2_pow) / (np.sqrt(moment2) + epsilon)
    stepped = _master(param, master_param) - scalar(learning_rate) * update
    return stepped, beta1_pow, beta2_pow, rho, moment1, moment2, stepped


@kernel("pd_op.rmsprop_")
def rmsprop(
    param: Array,
    mean_square: Array,
    grad: Array,
    moment: Array,
    learning_rate: Array,
    mean_grad: Array,
    master_param: Array | None,
    *,
    epsilon: float,
    decay: float,
    momentum: float,
    centered: bool,
) -> tuple[Array, ...]:
    variance = mean_square = _averaged(mean_square, grad * grad, decay)
    if centered:
        mean_grad = _averaged(mean_grad, grad, decay)
        variance = mean_square - mean_grad * mean_grad
    moment = momentum * moment + scalar(learning_rate) * grad / np.sqrt(variance + epsilon)
    stepped = _master(param, master_param) - moment
    return stepped, moment, mean_square, mean_grad if centered else None, stepped


@kernel("pd_op.rprop_")
def rprop(
    param: Array, grad: Array, previous: Array, rates: Array, master_param: Array | None, bounds: Array, etas: Array
) -> tuple[Array, ...]:
    agreement, (shrinking, growing) = grad * previous, etas.ravel()
    rates = np.clip(rates * np.where(agreement > 0, growing, np.where(agreement < 0, shrinking, 1)), *bounds.ravel())
    grad = np.where(agreement < 0, 0, grad)
    stepped = _master(param, master_param) - np.sign(grad) * rates
    return stepped, grad, rates, stepped


def _merged(steps: Iterable[tuple[Array, ...]], *targets: list[Array] | None) -> tuple[list[Array] | None, ...]:
    """The results of one step for each parameter, as a list for each operand that they overwrite."""
    columns = zip(zip(*steps, strict=True), targets, strict=True)
    return tuple(None if target is None else list(column) for column, target in columns)


def _each(given: Sequence[Any] | None, count: int, absent: Any = None) -> list[Any]:
    """An operand or attribute of a merged step, for each parameter. One learning rate may serve them all."""
    return list(given) * (count // len(given)) if given else [absent] * count


@kernel("pd_op.merged_momentum_")
def merged_momentum(
    *operands: list[Array],
    mu: float,
    use_nesterov: bool,
    regularization_method: Sequence[str],
    regularization_coeff: Sequence[float],
    rescale_grad: float,
) -> tuple[list[Array] | None, ...]:
    params, _, velocities, _, masters = operands
    step, count = partial(momentum, mu=mu, use_nesterov=use_nesterov, rescale_grad=rescale_grad), len(params)
    decays = _each(regularization_method, count, ""), _each(regularization_coeff, count, 0)
    steps = (
        step(*state, regularization_method=method, regularization_coeff=coeff)
        for *state, method, coeff in zip(*(_each(each, count) for each in operands), *decays, strict=True)
    )
    return _merged(steps, params, velocities, masters)


@kernel("pd_op.merged_adam_")
def merged_adam(*operands: Any, use_global_beta_pow: bool, amsgrad: bool = False) -> tuple[list[Array] | None, ...]:
    *lists, beta1, beta2, epsilon = operands
    has_maximum = len(lists) == 9  # Paddle 2.6 has no AMSGrad
    lists = lists if has_maximum else [*lists[:5], None, *lists[5:]]
    step: Callable[..., tuple[Array, ...]] = partial(adam, use_global_beta_pow=use_global_beta_pow, amsgrad=amsgrad)
    states = zip(*(_each(each, len(lists[0])) for each in lists), strict=True)
    results = _merged((step(*state, None, beta1, beta2, epsilon) for state in states), lists[0], *lists[3:])
    return results if has_maximum else results[:3] + results[4:]
