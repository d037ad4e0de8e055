"""Loss functions and their gradients."""

import numpy as np

from pirc.interp.kernels.activation import log_softmax, sigmoid
from pirc.interp.kernels.indexing import require_in_range
from pirc.interp.kernels.registry import Array, along, kernel

# Paddle keeps logarithms and quotients of probabilities finite with these.
_LEAST_LOGARITHM = -100
_LOGARITHM_OF_ZERO = -1e20
_LEAST_DIVISOR = 1e-12


def _hard_labels(label: Array, scores: Array, axis: int, ignore_index: int) -> tuple[Array, Array]:
    """The classes with the rank of the scores, and which of them count."""
    label = label if label.ndim == scores.ndim else np.expand_dims(label, axis)
    counted = label != ignore_index
    require_in_range(label[counted], scores.shape[axis], "label")
    return np.where(counted, label, 0).astype(np.int64), counted


def _is_class(classes: Array, scores: Array, axis: int) -> Array:
    return classes == along(np.arange(scores.shape[axis]), axis, scores.ndim)


@kernel("pd_op.cross_entropy_with_softmax")
def cross_entropy_with_softmax(
    logits: Array, label: Array, *, soft_label: bool, use_softmax: bool, ignore_index: int, axis: int
) -> tuple[Array, Array]:
    logarithms = log_softmax(logits, axis=axis) if use_softmax else np.maximum(np.log(logits), _LOGARITHM_OF_ZERO)
    softmax = np.exp(logarithms) if use_softmax else logits
    if soft_label:
        return softmax, -(label * logarithms).sum(axis, keepdims=True)
    classes, counted = _hard_labels(label, logits, axis, ignore_index)
    return softmax, np.where(counted, -np.take_along_axis(logarithms, classes, axis), 0)


@kernel("pd_op.cross_entropy_with_softmax_grad")
def cross_entropy_with_softmax_grad(
    label: Array, softmax: Array, loss_grad: Array, *, soft_label: bool, use_softmax: bool, ignore_index: int, axis: int
) -> Array:
    if not soft_label:
        classes, counted = _hard_labels(label, softmax, axis, ignore_index)
        label, loss_grad = _is_class(classes, softmax, axis), loss_grad * counted
    return loss_grad * (softmax - label if use_softmax else np.where(label, label / -softmax, 0))


def _class_weights(scores: Array, label: Array, weight: Array | None, ignore_index: int) -> tuple[Array, Array]:
    classes, counted = _hard_labels(label, scores, 1, ignore_index)
    return classes, counted.astype(scores.dtype) * (1 if weight is None else weight[classes])


@kernel("pd_op.nll_loss")
def nll_loss(x: Array, label: Array, weight: Array | None, *, ignore_index: int, reduction: str) -> tuple[Array, Array]:
    classes, weights = _class_weights(x, label, weight, ignore_index)
    losses, total = np.where(weights, -np.take_along_axis(x, classes, 1) * weights, 0), weights.sum()
    if reduction == "none":
        return losses.squeeze(1), np.zeros(())
    return losses.sum() / (total if reduction == "mean" and total else 1), total


@kernel("pd_op.nll_loss_grad")
def nll_loss_grad(
    x: Array, label: Array, weight: Array, total_weight: Array, out_grad: Array, *, ignore_index: int, reduction: str
) -> Array:
    classes, weights = _class_weights(x, label, weight, ignore_index)
    grad = out_grad[:, None] if reduction == "none" else out_grad / total_weight if reduction == "mean" else out_grad
    return np.where(_is_class(classes, x, 1) & (weights != 0), -weights * grad, 0)


@kernel("pd_op.bce_loss")
def bce_loss(x: Array, label: Array) -> Array:
    return (label - 1) * np.maximum(np.log(1 - x), _LEAST_LOGARITHM) - label * np.maximum(np.log(x), _LEAST_LOGARITHM)


@kernel("pd_op.bce_loss_grad")
def bce_loss_grad(x: Array, label: Array, out_grad: Array) -> Array:
    return out_grad * (x - label) / np.maximum(x * (1 - x), _LEAST_DIVISOR)


def _over_counted(terms: Array, label: Array, normalize: bool, ignore_index: int) -> Array:
    counted = label != ignore_index
    return np.where(counted, terms, 0) / (max(int(counted.sum()), 1) if normalize else 1)


@kernel("pd_op.sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy(x: Array, label: Array, pos_weight: Array, *, normalize: bool, ignore_index: int) -> Array:
    weight = 1 if pos_weight is None else pos_weight
    return _over_counted((1 - label) * x + weight * np.logaddexp(0, -x), label, normalize, ignore_index)


@kernel("pd_op.sigmoid_cross_entropy_with_logits_grad")
def sigmoid_cross_entropy_grad(
    x: Array, label: Array, pos_weight: Array, out_grad: Array, *, normalize: bool, ignore_index: int
) -> Array:
    weight = 1 if pos_weight is None else pos_weight
    return _over_counted(out_grad * (1 - label - weight * sigmoid(-x)), label, normalize, ignore_index)


@kernel("pd_op.huber_loss")
def huber_loss(x: Array, label: Array, *, delta: float) -> tuple[Array, Array]:
    residual = label - x
    distance = np.abs(residual)
    return np.where(distance <= delta, 0.5 * distance * distance, delta * (distance - 0.5 * delta)), residual


@kernel("pd_op.huber_loss_grad")
def huber_loss_grad(residual: Array, out_grad: Array, *, delta: float) -> tuple[Array, Array]:
    label_grad = out_grad * np.clip(residual, -delta, delta)
    return -label_grad, label_grad


def _divergence_count(x: Array, reduction: str) -> int:
    return int(x.size) if reduction == "mean" else len(x) if reduction == "batchmean" and x.ndim else 1


@kernel("pd_op.kldiv_loss")
def kldiv_loss(x: Array, label: Array, *, reduction: str, log_target: bool = False) -> Array:
    terms = np.exp(label) * (label - x) if log_target else np.where(label > 0, label * (np.log(label) - x), 0)
    return terms if reduction == "none" else terms.sum() / _divergence_count(x, reduction)


@kernel("pd_op.kldiv_loss_grad")
def kldiv_loss_grad(x: Array, label: Array, out_grad: Array, *, reduction: str, log_target: bool = False) -> Array:
    return -(np.exp(label) if log_target else np.maximum(label, 0)) * out_grad / _divergence_count(x, reduction)


@kernel("pd_op.label_smooth")
def label_smooth(label: Array, prior_dist: Array | None, *, epsilon: float) -> Array:
    return (1 - epsilon) * label + epsilon * (1 / label.shape[-1] if prior_dist is None else prior_dist.ravel())


@kernel("pd_op.label_smooth_grad")
def label_smooth_grad(out_grad: Array, *, epsilon: float) -> Array:
    return (1 - epsilon) * out_grad


@kernel("pd_op.log_loss")
def log_loss(x: Array, label: Array, *, epsilon: float) -> Array:
    return -label * np.log(x + epsilon) - (1 - label) * np.log(1 - x + epsilon)


@kernel("pd_op.log_loss_grad")
def log_loss_grad(x: Array, label: Array, out_grad: Array, *, epsilon: float) -> Array:
    return out_grad * ((1 - label) / (1 - x + epsilon) - label / (x + epsilon))


@kernel("pd_op.identity_loss")
def identity_loss(x: Array, *, reduction: int) -> Array:
    return (np.sum, np.mean, np.asarray)[reduction](x)


@kernel("pd_op.identity_loss_grad")
def identity_loss_grad(x: Array, out_grad: Array, *, reduction: int) -> Array:
    return np.broadcast_to(out_grad / (x.size if reduction == 1 else 1), x.shape)


def _tree_paths(label: Array, path: Array | None, code: Array, num_classes: int) -> tuple[Array, Array]:
    """The nodes above each label, padded with -1, and the turn that is taken at each."""
    if path is not None:
        return path, code
    # The default tree is a heap, whose leaves are the classes.
    ancestors = (label.reshape(-1, 1) + num_classes) >> np.arange((num_classes - 1).bit_length())
    return (ancestors >> 1) - 1, ancestors & 1


@kernel("pd_op.hsigmoid_loss")
def hsigmoid_loss(
    x: Array, label: Array, w: Array, bias: Array | None, path: Array | None, code: Array, *, num_classes: int
) -> tuple[Array, Array, Array]:
    path, code = _tree_paths(label, path, code, num_classes)
    logits = np.einsum("nk,ndk->nd", x, w[path]) + (0 if bias is None else bias.ravel()[path])
    # A path's padding counts as a logit of 0.
    logits = np.where(path < 0, 0, logits.clip(-40, 40))
    softened = np.logaddexp(0, logits)
    return (softened - code * logits).sum(1, keepdims=True), softened, w


@kernel("pd_op.hsigmoid_loss_grad")
def hsigmoid_loss_grad(
    x: Array,
    w: Array,
    label: Array,
    path: Array | None,
    code: Array,
    bias: Array | None,
    pre_out: Array,
    out_grad: Array,
    *,
    num_classes: int,
) -> tuple[Array, ...]:
    path, code = _tree_paths(label, path, code, num_classes)
    logit_grads = np.where(path < 0, 0, (-np.expm1(-pre_out) - code) * out_grad)
    w_grad, bias_grad = np.zeros_like(w), np.zeros(len(w))
    np.add.at(w_grad, path, logit_grads[..., None] * x[:, None])
    np.add.at(bias_grad, path, logit_grads)
    return (
        np.einsum("nd,ndk->nk", logit_grads, w[path]),
        w_grad,
        None if bias is None else bias_grad.reshape(bias.shape),
    )
