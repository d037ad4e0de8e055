"""Finds implementation-defined results, which no pass may fold.

These depend on the order of Paddle's loops, on its libraries, or on the processor.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels.pooling import has_empty_window
from pirc.interp.kernels.registry import Array, is_float, scalar
from pirc.interp.storage import arrays_in, is_finite
from pirc.ir import Operation
from pirc.ops.registry import base_name, op_names

# These only move elements, or do what IEEE 754 defines for NaN and infinity too.
_PLAIN = op_names(
    "full full_like full_with_tensor full_batch_size_like fill assign assign_value cast shape shape64 numel reshape "
    "flatten squeeze unsqueeze transpose expand expand_as broadcast_tensors tile repeat_interleave concat split "
    "split_with_num stack unbind unstack meshgrid flip roll triu tril diag diagonal slice strided_slice set_value "
    "set_value_with_tensor pad pad3d gather gather_nd index_select take_along_axis embedding where masked_fill "
    "add subtract multiply divide scale abs isnan isinf isfinite less_than less_equal greater_than greater_equal "
    "builtin.combine builtin.split builtin.slice"
)
_EXACT = op_names(
    "full_int_array equal not_equal maximum minimum max min amax amin clip relu floor ceil round trunc sign sqrt "
    "square remainder floor_divide one_hot argsort topk kthvalue nearest_interp scatter index_put put_along_axis eye "
    "arange"
)
_SUMS = op_names("sum nansum cumsum add_n matmul bmm mv conv2d depthwise_conv2d")
_Rule = Callable[[Operation, Sequence[Any], Sequence[Any]], bool]
_RULES: dict[str, list[tuple[_Rule, str]]] = {}


def why_implementation_defined(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> str | None:
    """Say why these results are implementation-defined, in words to follow the op's name. None if they are not."""
    name = base_name(op.name)
    if name not in _PLAIN and not all(map(is_finite, (operands, results))):
        return "meets a NaN or an infinity, which Paddle's kernels treat in different ways"
    if name not in _PLAIN and not all(array.size for array in arrays_in(list(operands[:1]))):
        return "has an empty operand, which Paddle's kernels treat in different ways"
    with np.errstate(all="ignore"):
        return next((reason for rule, reason in _RULES.get(name, ()) if rule(op, operands, results)), None)


def is_rounded_alike(op: Operation, operands: Sequence[Any]) -> bool:
    """Whether Paddle's result has the same last digit as ours, as that of a logarithm or of a long sum need not."""
    name, floats = base_name(op.name), [array for array in arrays_in(list(operands)) if is_float(array)]
    if name == "pd_op.scale":  # a processor may multiply and add with one rounding
        factor = float(scalar(operands[1]))
        return not floats or not op.attrs.get("bias") or abs(np.frexp(factor)[0]) in (0, 0.5) or _are_counts(floats)
    return name in _PLAIN or name in _EXACT or (name in _SUMS and _are_counts(floats))


def _are_counts(arrays: Sequence[Array]) -> bool:
    """Sums of whole numbers are exact, in any order, while they are small."""
    totals = [np.abs(array).sum(dtype=float) for array in arrays]
    return all((array == np.round(array)).all() for array in arrays) and bool(np.prod(totals) <= 2**24)


def _rule(names: str, reason: str) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        for name in op_names(names):
            _RULES.setdefault(name, []).append((rule, reason))
        return rule

    return register


def _has_ties(x: Array, axis: int | None) -> bool:
    ordered = np.moveaxis(np.sort(np.atleast_1d(x), axis), axis or 0, 0)
    return bool((ordered[1:] == ordered[:-1]).any())


@_rule("argsort topk kthvalue median nanmedian", "has equal elements, whose order Paddle leaves to chance")
def _orders_ties(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    axis = op.attrs.get("axis")
    are_positions_used = bool(op.results[1].uses) or not op.results[0].uses
    return (
        are_positions_used
        and not op.attrs.get("stable")
        and _has_ties(operands[0], axis if type(axis) is int else None)
    )


@_rule("topk", "has sorted:false, which leaves the order of its results to Paddle's library")
def _is_unsorted(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return op.attrs.get("sorted") is False and int(scalar(operands[1])) > 1


@_rule("sum nansum mean", "adds numbers that cancel or that its dtype cannot hold, so their order shows")
def _loses_terms(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    x, total = operands[0], results[0]
    if not is_float(total) or not total.size or x.dtype.kind == "c":
        return False
    if not is_float(x):
        return bool(np.abs(x.astype(float)).sum() > 2 ** (np.finfo(total.dtype).nmant + 1))
    terms = np.abs(x).sum(dtype=float) / (x.size if op.short_name == "mean" else total.size)
    return not _are_counts([x]) and bool(np.abs(total).max() < 1e3 * np.finfo(total.dtype).eps * terms)


@_rule("multiclass_nms3 matrix_nms generate_proposals", "has equal scores, whose order Paddle leaves to chance")
def _orders_tied_scores(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return _has_ties(operands[op.name != "pd_op.generate_proposals"], None)


@_rule(
    "pool2d pool3d lp_pool2d max_pool2d_with_index max_pool3d_with_index",
    "has a window that lies wholly in the padding",
)
def _pools_nothing(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    attributes = dict(op.attrs.items())
    return has_empty_window(operands[0], operands[1] if operands[1:] else attributes["kernel_size"], attributes)


@_rule("pool2d pool3d", "is an adaptive max pool, which this kernel of Paddle's runs as a plain one")
def _ignores_adaptive(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return bool(op.attrs.get("adaptive")) and op.attrs.get("pooling_type") == "max"


@_rule(
    "cast sum nansum scale full full_like full_with_tensor pow elementwise_pow",
    "makes an integer from a number that does not fit it",
)
def _overflows(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    if results[0].dtype.kind not in "iu":
        return False
    numbers = [array.real for array in arrays_in(list(operands)) if is_float(array)]
    if op.name.startswith("pd_op.full"):
        numbers = [np.asarray(op.attrs["value"], float)] if "value" in op.attrs else numbers[-1:]
    elif "pow" in op.name:
        numbers = [operands[0].astype(float) ** (operands[1] if operands[1:] else scalar(op.attrs["y"]))]
    bounds = np.iinfo(results[0].dtype)
    # A double holds integers exactly only up to 2**53, and Paddle's powers go through one.
    most = min(bounds.max + 1, 2**53) if "pow" in op.name else bounds.max + 1
    return not all(((np.trunc(each) >= float(max(bounds.min, -most))) & (each < float(most))).all() for each in numbers)


@_rule("strided_slice", "runs backwards to -1, which Paddle's versions read in different ways")
def _ends_before_the_start(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    ends, strides = (np.concatenate([each.ravel() for each in arrays_in(given)]) for given in operands[2:4])
    return bool(((ends == -1) & (strides < 0)).any())


@_rule("svd qr eig eigvals eigh eigvalsh", "has results whose signs or order are up to the library")
def _picks_signs(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return op.name != "pd_op.eigvalsh" or bool(op.results[1].uses)


@_rule(
    "inverse solve det slogdet slogdet_v2 matrix_power cholesky triangular_solve eigvalsh lu",
    "magnifies rounding errors on this matrix",
)
@_rule("matrix_rank matrix_rank_tol matrix_rank_atol_rtol", "may depend on a singular value that is all rounding error")
def _is_ill_conditioned(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    matrices = operands[0]
    return bool(
        matrices.size and (np.linalg.cond(matrices.astype(complex)) * np.finfo(matrices.dtype).eps > 1e-4).any()
    )


@_rule(
    "linear_interp bilinear_interp trilinear_interp bicubic_interp interp_antialias",
    "truncates to integers what it has rounded",
)
def _blends_integers(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return not is_float(operands[0])


@_rule("grid_sample", "samples so far outside the image that the place is all rounding error")
def _samples_far_away(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return bool((np.abs(operands[1]) > 1e3).any())


@_rule("box_coder", "has float32 variances, which Paddle misreads beside float64 boxes")
def _misreads_variances(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return operands[1] is None and operands[0].dtype == np.float64


@_rule("group_norm_grad", "has a scale of 0, and Paddle works back from the scaled result")
def _unscales_by_zero(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return operands[1] is not None and not operands[1].all()


@_rule("sigmoid_cross_entropy_with_logits_grad", "has a logit of 0, where Paddle's two branches meet")
def _has_zero_logit(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return not operands[0].all()


@_rule("warpctc", "has probabilities so small that Paddle's underflow")
def _underflows(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return bool(np.ptp(operands[0], -1).max() > 60)


@_rule("sum nansum", "changes the type of 16-bit floats, which Paddle does after adding rather than before")
def _converts_halves(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return operands[0].dtype == np.float16 and not is_float(results[0])


@_rule("matmul bmm mv addmm baddbmm multi_dot einsum mean fmax fmin", "has integers that Paddle rounds to floats")
def _has_long_integers(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    arrays = arrays_in([*operands, *results])
    return any(array.dtype.kind in "iu" and (np.abs(array.astype(float)) > 2**24).any() for array in arrays)


@_rule("affine_grid psroi_pool gammaincc", "has numbers too large for Paddle's method")
def _has_huge_numbers(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return any((np.abs(array) > 1e5).any() for array in arrays_in(list(operands)))


@_rule("yolo_loss", "has a box outside the image, and Paddle then reads outside the tensor")
def _has_box_outside(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return bool(((operands[1] < 0) | (operands[1] >= 1)).any())


@_rule("dequantize_linear", "is run by Paddle's executor as if it were quantize_linear")
def _has_wrong_kernel(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return True


@_rule("quantize_linear", "has a negative scale")
def _has_negative_scale(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> bool:
    return bool((operands[1] < 0).any())
