"""Optimiser steps, and the loss scaling of mixed precision.

With a float32 master copy of a 16-bit parameter, the step is taken on the copy and both get the result.
"""

from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Array, as_wide_as, kernel, older_signature, scalar


@kernel("pd_op.sgd_", "pd_op.sgd_dense_param_sparse_grad_")
def sgd(param: Array, learning_rate: Array, grad: Array, master_param: Array | None) -> tuple[Array, Array]:
    stepped = (param if master_param is None else master_param) - scalar(learning_rate) * grad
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
    param, grad = param if master_param is None else master_param, grad * rescale_grad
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
    param = (param if master_param is None else master_param) * (1 - rate * lr_ratio * coeff * with_decay)
    moment1 = decay1 * moment1 + (1 - decay1) * grad
    moment2 = decay2 * moment2 + (1 - decay2) * grad * grad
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
    options = {name: attributes[name] for name in ("with_decay", "coeff", "lr_ratio") if name in attributes}
    state = moment1, moment2, None, beta1_pow, beta2_pow, master_param, skip_update
    shared = attributes["use_global_beta_pow"]
    results = adam(param, grad, learning_rate, *state, beta1, beta2, epsilon, use_global_beta_pow=shared, **options)
    return results[:3] + results[4:]


@kernel("pd_op.clip_by_norm")
def clip_by_norm(x: Array, *, max_norm: float) -> Array:
    return x * (max_norm / max(float(np.linalg.norm(x.ravel())), max_norm))


@kernel("pd_op.check_finite_and_unscale_")
def check_finite_and_unscale(x: list[Array], scale: Array) -> tuple[list[Array], Array]:
    unscaled, found_infinite = [], False
    for grad in x:
        found_infinite = found_infinite or not np.isfinite(grad).all()
        unscaled.append(grad * (0 if found_infinite else 1 / scale.reshape(())))
    return unscaled, np.array([found_infinite])


@kernel("pd_op.update_loss_scaling_")
def update_loss_scaling(
    x: list[Array],
    found_infinite: Array,
    scaling: Array,
    good_steps: Array,
    bad_steps: Array,
    stop_update: Array,
    *,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
) -> tuple[list[Array], Array, Array, Array]:
    grads = [np.zeros_like(grad) for grad in x] if scalar(found_infinite) else x
    if scalar(stop_update):
        return grads, as_wide_as(scaling, scaling), good_steps, bad_steps
    if scalar(found_infinite):
        shrinks = bad_steps + 1 == decr_every_n_nan_or_inf
        scaling = np.where(shrinks, np.maximum(scaling * decr_ratio, 1), scaling)
        return grads, as_wide_as(scaling, scaling), good_steps * 0, np.where(shrinks, 0, bad_steps + 1)
    grows = good_steps + 1 == incr_every_n_steps
    scaling = np.where(grows & np.isfinite(scaling * incr_ratio), scaling * incr_ratio, scaling)
    return grads, as_wide_as(scaling, scaling), np.where(grows, 0, good_steps + 1), bad_steps * 0
