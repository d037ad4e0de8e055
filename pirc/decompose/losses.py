"""Loss functions, which a model that scores its inputs keeps.

log_loss(x, y)   →   -y * log(x + ε) - (1 - y) * log(1 - x + ε)
"""

from __future__ import annotations

from pirc.decompose.formulas import softplus
from pirc.decompose.terms import Term, formula
from pirc.ir import DType

# Paddle keeps logarithms of probabilities finite with these.
_LEAST_LOGARITHM = -100
_LOGARITHM_OF_ZERO = -1e20


def _picked(scores: Term, label: Term, axis: int, ignore_index: int) -> tuple[Term, Term, Term]:
    """Return the score of each label's class, the classes in the rank of the scores, and which labels count."""
    label = (label if len(label.dims) == len(scores.dims) else label.apply("unsqueeze", [axis])).cast(DType.INT64)
    counts = ~label.equals(ignore_index)
    classes = counts.choose(label, 0)
    # Paddle's kernel misreads a negative axis.
    return scores.apply("take_along_axis", classes, axis=axis % len(scores.dims)), classes, counts


@formula("cross_entropy_with_softmax")
def _cross_entropy(
    logits: Term, label: Term, *, soft_label: bool, use_softmax: bool, ignore_index: int, axis: int
) -> tuple[Term, Term]:
    logarithms = logits.apply("log_softmax", axis=axis) if use_softmax else logits.log().at_least(_LOGARITHM_OF_ZERO)
    softmax = logarithms.apply("exp") if use_softmax else logits
    if soft_label:
        return softmax, -(label * logarithms).sum([axis], True)
    picked, _, counts = _picked(logarithms, label, axis, ignore_index)
    return softmax, counts.choose(-picked, 0)


@formula("nll_loss")
def _nll_loss(x: Term, label: Term, weight: Term | None, *, ignore_index: int, reduction: str) -> Term:
    picked, classes, counts = _picked(x, label, 1, ignore_index)
    weights = counts.cast(x.dtype)
    if weight is not None:
        weights = weights * weight.apply("gather_nd", classes.apply("unsqueeze", [-1]))
    losses, total = weights.equals(0).choose(0, -picked * weights), weights.sum()
    if reduction == "none":
        return losses.apply("squeeze", [1])
    return losses.sum() / total.equals(0).choose(1, total) if reduction == "mean" else losses.sum()


@formula("bce_loss")
def _bce_loss(x: Term, label: Term) -> Term:
    return (label - 1) * (1 - x).log().at_least(_LEAST_LOGARITHM) - label * x.log().at_least(_LEAST_LOGARITHM)


@formula("sigmoid_cross_entropy_with_logits")
def _sigmoid_cross_entropy(
    x: Term, label: Term, pos_weight: Term | None = None, *, normalize: bool, ignore_index: int
) -> Term:
    counts = ~label.equals(ignore_index)
    terms = counts.choose((1 - label) * x + softplus(-x) * (pos_weight or 1), 0)
    return terms / counts.cast(x.dtype).sum().at_least(1) if normalize else terms


@formula("huber_loss")
def _huber_loss(x: Term, label: Term, *, delta: float) -> tuple[Term, Term]:
    residual = label - x
    distance = abs(residual)
    return (distance <= delta).choose(distance * distance * 0.5, (distance - 0.5 * delta) * delta), residual


@formula("kldiv_loss")
def _kldiv_loss(x: Term, label: Term, *, reduction: str, log_target: bool = False) -> Term:
    terms = label.apply("exp") * (label - x) if log_target else (label > 0).choose(label * (label.log() - x), 0)
    if reduction == "batchmean" and x.dims:
        return terms.sum() / terms.apply("shape").apply("gather", [0], 0).sum().cast(x.dtype)
    return terms if reduction == "none" else terms.apply("mean_all") if reduction == "mean" else terms.sum()


@formula("label_smooth")
def _label_smooth(label: Term, prior_dist: Term | None, *, epsilon: float) -> Term:
    if prior_dist is not None:
        return label * (1 - epsilon) + prior_dist.apply("reshape", [-1]) * epsilon
    classes = label.apply("full_like", 1.0, dtype=label.dtype).sum([-1], True)
    return label * (1 - epsilon) + label.like(epsilon) / classes


@formula("log_loss")
def _log_loss(x: Term, label: Term, *, epsilon: float) -> Term:
    return -label * (x + epsilon).log() - (1 - label) * (1 - x + epsilon).log()


formula("identity_loss")(
    lambda x, *, reduction: x.sum() if reduction == 0 else x.apply("mean_all") if reduction == 1 else x
)
