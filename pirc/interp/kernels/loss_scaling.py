"""Clipping gradients, and the loss scaling of mixed precision."""

import numpy as np

from pirc.interp.kernels.registry import Array, as_wide_as, kernel, scalar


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
