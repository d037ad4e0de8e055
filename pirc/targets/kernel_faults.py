"""Ops that oneDNN's kernels get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.ir import Operation, Value
from pirc.ops import traits
from pirc.ops.constants import constant_scalar
from pirc.ops.dims import least
from pirc.ops.registry import base_name
from pirc.ops.tensors import Tensor, Vector
from pirc.rewrite.rule import Refusal
from pirc.targets.cure import KEPT, Cure
from pirc.targets.fault import WITH_ONEDNN, Fault
from pirc.targets.fusions import fused_reshape
from pirc.targets.lowering import Lowering, names

_SAFE_THRESHOLD = 12  # from here on, softplus and the identity agree to the last digits of a float32
_FAR = 1 << 30  # a bound beyond any size
# These give the same for a number as for a list of one.
_RANK_BLIND = names("reshape flatten if expand tile full_with_tensor arange")


def _as_pad3d(new: Cure) -> None:
    x, paddings, number = new.op.operand(0), new.op.attrs["paddings"], constant_scalar(new.op.operands[1])
    rank = new.tensor(x).rank
    pairs = [paddings[2 * axis : 2 * axis + 2] for axis in reversed(range(rank))] + [(0, 0)] * 3
    if number is None or rank > 5 or any(map(any, pairs[3:])) or min(paddings) < 0:
        new.in_float64()
        return
    added = list(range(5 - rank))
    sizes = [size for pair in pairs[:3] for size in pair]
    deep = new.make("unsqueeze", x, added) if added else x
    padded = new.make("pad3d", deep, sizes, mode="constant", pad_value=float(number), data_format="NCDHW")
    new.replace(new.make("squeeze", padded, added) if added else padded)


def _select_by_threshold(new: Cure) -> None:
    x, attrs = new.op.operand(0), new.op.attrs
    scaled = x if attrs["beta"] == 1 else new.make("scale", x, float(attrs["beta"]))
    is_linear = new.make("greater_than", scaled, new.full(attrs["threshold"], new.tensor(x).dtype))
    new.replace(new.make("where", is_linear, x, new.again(threshold=20.0)))


def _thin_matmuls(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.matmul"):
        x, y = map(lowering.tensor, op.operands)
        if (
            (x and x.rank == 1 and op.attrs.get("transpose_x"))
            or (y and op.attrs.get("transpose_y") and (y.rank == 1 or (y.dims[-1] == 1 and y.dims[-2] != 1)))
            or (y and y.rank > 1 and y.dims[-2] == 1 != y.dims[-1] and fused_reshape(op.operand(1)))
        ):
            yield op


def _transpose_apart(new: Cure) -> None:
    """The flags mean nothing for a vector."""
    (x, y), attrs = new.op.inputs, new.op.attrs
    if fused_reshape(y) and not attrs["transpose_y"]:
        new.keep_from_fusing(y)
        return
    rank = new.tensor(y).rank
    if rank > 1 and attrs["transpose_y"]:
        y = new.make("transpose", y, perm=(*range(rank - 2), rank - 1, rank - 2), **KEPT)
        # Fused with a reshape before it, the transpose would bring the fault back.
        new.make("numel", y, **KEPT)
    new.replace_itself(x, y, transpose_x=attrs["transpose_x"] and new.tensor(x).rank > 1, transpose_y=False)


def _numbers(value: Value | None, lowering: Lowering) -> list[int | None]:
    """None for each that is not known before the run."""
    inferred = lowering.context.types.of(value)
    items = inferred if isinstance(inferred, Vector) else [inferred]
    elements = [each for item in items for each in (isinstance(item, Tensor) and item.values) or [None]]
    return [each if isinstance(each, int) else None for each in elements]


def _negative_axes(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.transpose", "pd_op.slice"):
        if min(op.attrs.get("perm") or op.attrs.get("axes") or [0]) < 0:
            yield op
    for op in lowering.in_onednn("pd_op.split", "pd_op.split_with_num"):
        sections = _numbers(op.operands[1], lowering)[:-1] if op.name == "pd_op.split" else []
        if any(number is not None and number < 0 for number in [*sections, *_numbers(op.operands[-1], lowering)]):
            yield op


def _count_from_the_front(new: Cure) -> None:
    op, x = new.op, new.op.operand(0)
    tensor = new.tensor(x)
    if "split" not in op.name:
        keys = [key for key in ("perm", "axes", "decrease_axis") if key in op.attrs]
        new.replace_itself(**{key: tuple(axis % tensor.rank for axis in op.attrs[key]) for key in keys})
        return
    (axis,) = _numbers(op.operands[-1], new.lowering)
    sections = _numbers(op.operands[1], new.lowering) if op.name == "pd_op.split" else []
    if axis is None or (-1 in sections[:-1] and (None in sections or tensor.shape[axis] < 0)):
        raise Refusal("the size of its section of -1 is not known; --shape can fix the sizes of the inputs")
    known = [size for size in sections if size is not None]
    rest = tensor.shape[axis] - sum(known) - 1
    spelt = [[rest if size == -1 else size for size in known]] if -1 in sections[:-1] else op.inputs[1:-1]
    new.replace_itself(x, *spelt, axis % tensor.rank)


def _slices_out_of_range(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.slice"):
        x, starts, ends = lowering.tensor(op.operands[0]), *(_numbers(each, lowering) for each in op.operands[1:])
        for axis, start, end in zip(op.attrs["axes"], starts, ends, strict=False):
            size = x.shape[axis] if x and x.shape[axis] >= 0 else _FAR
            if (start is not None and x and start < -least(x.dims[axis])) or (
                start is not None and end is not None and _position(end, size) <= _position(start, size)
            ):
                yield op


def _position(bound: int, size: int) -> int:
    return bound + size if bound < 0 else min(bound, size)


def _wide_layer_norms(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.layer_norm"):
        x = lowering.tensor(op.operands[0])
        if x and not (op.attrs["begin_norm_axis"] == x.rank - 1 and 2 <= x.rank <= 5):
            yield op


def _normalise_rows(new: Cure) -> None:
    if any(map(new.rewriter.is_needed, new.op.results[1:])):
        raise Refusal("its mean or variance is used")
    x, axis = new.op.operand(0), new.op.attrs["begin_norm_axis"]
    rows = new.make("flatten", x, start_axis=axis, stop_axis=new.tensor(x).rank - 1, **KEPT)
    rows = new.make("flatten", rows, start_axis=0, stop_axis=axis - 1) if axis else new.make("unsqueeze", rows, [0])
    new.replace(new.make("reshape", new.again(rows, begin_norm_axis=1), new.make("shape64", x)))


def _half_affine_norms(lowering: Lowering) -> Iterator[Operation]:
    yield from (op for op in lowering.in_onednn("pd_op.layer_norm") if list(op.operands[1:]).count(None) == 1)
    yield from (op for op in lowering.in_onednn("pd_op.batch_norm") if None in op.operands[3:])


def _complete_affine(new: Cure) -> None:
    *others, scale, bias = new.op.operands
    model = scale or bias or new.op.operand(1)
    dtype = new.tensor(model).dtype
    scale = scale or new.make("full_like", model, 1.0, dtype=dtype, **KEPT)
    new.replace_itself(*others, scale, bias or new.make("full_like", model, 0.0, dtype=dtype, **KEPT))


def _overhanging_averages(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.pool2d"):
        attrs, x = op.attrs, lowering.tensor(op.operands[0])
        is_inclusive = attrs["pooling_type"] == "avg" and not (attrs["exclusive"] or attrs["adaptive"])
        if x is None or not is_inclusive or not attrs["ceil_mode"] or attrs["global_pooling"]:
            continue
        axes = zip(x.dims[2:], _numbers(op.operands[1], lowering), attrs["strides"], attrs["paddings"], strict=False)
        if any((size + 2 * padding - (window or 1)) % stride != 0 for size, window, stride, padding in axes):
            yield op


def _slices_to_numbers(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.slice"):
        if _is_number(op.result, lowering) and op.attrs.get("decrease_axis") and _rank_matters(op.result, lowering):
            yield op


def _is_number(value: Value, lowering: Lowering) -> bool:
    return (tensor := lowering.tensor(value)) is not None and tensor.rank == 0


def _rank_matters(number: Value, lowering: Lowering) -> bool:
    """Whether some op, or the caller, would notice a list of one in the place of this number."""
    pending, seen = [number], {number}
    while pending:
        for user, slot in pending.pop().uses:
            facts = lowering.context.table.facts(user)
            if base_name(user.name) in _RANK_BLIND or (facts and slot in facts.mutable_attributes):
                continue
            if user.name not in traits.ELEMENTWISE:
                return True
            if _is_number(user.result, lowering) and user.result not in seen:
                seen.add(user.result)
                pending.append(user.result)
    return False


def _reshape_apart(new: Cure) -> None:
    new.replace(new.make("reshape", new.again(decrease_axis=()), [], **KEPT))


FAULTS = [
    Fault(
        "pad",
        WITH_ONEDNN,
        pattern="a pad",
        symptom="corrupts the heap or hangs",
        remedy="makes it a pad3d, or runs it in float64",
        find=lambda lowering: lowering.in_onednn("pd_op.pad"),
        cure=_as_pad3d,
    ),
    Fault(
        "softplus-threshold",
        WITH_ONEDNN,
        pattern=f"a softplus with a threshold under {_SAFE_THRESHOLD}",
        symptom="ignores the threshold",
        remedy="applies it with a where",
        find=lambda lowering: [
            op for op in lowering.in_onednn("pd_op.softplus") if op.attrs["threshold"] < _SAFE_THRESHOLD
        ],
        cure=_select_by_threshold,
    ),
    Fault(
        "thin-matmul",
        WITH_ONEDNN,
        pattern="a matmul that transposes a vector, or a y whose inner size is 1",
        symptom='gives garbage, or throws "std::exception"',
        remedy="transposes y beforehand",
        find=_thin_matmuls,
        cure=_transpose_apart,
    ),
    Fault(
        "negative-axis",
        WITH_ONEDNN,
        pattern="a transpose, slice or split with a negative axis, or a section of -1 before the last",
        symptom="gives wrong numbers, or corrupts the heap",
        remedy="counts from the front",
        find=_negative_axes,
        cure=_count_from_the_front,
    ),
    Fault(
        "slice-bounds",
        WITH_ONEDNN,
        pattern="a slice that is empty, or may start before its axis does",
        symptom='throws "std::exception"',
        remedy="runs it in float64",
        find=_slices_out_of_range,
        cure=Cure.in_float64,
    ),
    Fault(
        "layer-norm-axes",
        WITH_ONEDNN,
        pattern="a layer norm over several axes",
        symptom='throws "Layer Norm supports only last logical axis"',
        remedy="flattens them",
        find=_wide_layer_norms,
        cure=_normalise_rows,
    ),
    Fault(
        "norm-without-affine",
        WITH_ONEDNN,
        pattern="a layer or batch norm that lacks a scale or a bias",
        symptom="ignores the other, or crashes",
        remedy="gives it ones or zeros",
        find=_half_affine_norms,
        cure=_complete_affine,
    ),
    Fault(
        "average-pool-ceil",
        WITH_ONEDNN,
        pattern="an average pool with ceil_mode that is not exclusive",
        symptom="counts the overhang too, and gives wrong numbers",
        remedy="runs it in float64",
        find=_overhanging_averages,
        cure=Cure.in_float64,
    ),
    Fault(
        "slice-to-number",
        WITH_ONEDNN,
        pattern="a slice that drops every axis",
        symptom="gives the shape [1], on which a later op throws",
        remedy="drops the axes with a reshape",
        find=_slices_to_numbers,
        cure=_reshape_apart,
    ),
]
