"""Ops that oneDNN's kernels get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.ir import Operation, Value
from pirc.ops import traits
from pirc.ops.constants import constant_scalar
from pirc.ops.registry import base_name
from pirc.passes.targets.fault import WITH_ONEDNN, Fault
from pirc.passes.targets.lowering import Layout, Lowering, names
from pirc.passes.targets.replacement import KEPT, Replacement

_SAFE_THRESHOLD = 12  # from here on, softplus and the identity agree to the last digits of a float32
_CHANNELS_FIRST = {"NHWC": "NCHW", "NDHWC": "NCDHW"}
# These give the same for a number as for a list of one.
_RANK_BLIND = names("reshape flatten if expand tile full_with_tensor arange")


def _channels_last(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.ops:
        if op.attrs.get("data_format") in _CHANNELS_FIRST and lowering.runs_in_onednn(op):
            yield op


def _put_channels_first(new: Replacement) -> None:
    x = new.op.operand(0)
    rank = new.tensor(x).rank
    first = new.make("transpose", x, perm=(0, rank - 1, *range(1, rank - 1)))
    result = new.again(first, data_format=_CHANNELS_FIRST[new.op.attrs["data_format"]])
    assert result.op is not None
    new.replace(new.make("transpose", result, perm=(0, *range(2, rank), 1)), *result.op.results[1:])


def _as_pad3d(new: Replacement) -> None:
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


def _select_by_threshold(new: Replacement) -> None:
    x, attrs = new.op.operand(0), new.op.attrs
    scaled = x if attrs["beta"] == 1 else new.make("scale", x, float(attrs["beta"]))
    is_linear = new.make("greater_than", scaled, new.full(attrs["threshold"], new.tensor(x).dtype))
    new.replace(new.make("where", is_linear, x, new.again(threshold=20.0)))


def _thin_matmuls(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.matmul"):
        x, y = map(lowering.tensor, op.operands)
        if op.attrs.get("transpose_y") and x and y and y.rank >= 2 and max(x.rank, y.rank) > 2 and y.dims[-1] == 1:
            yield op


def _transpose_apart(new: Replacement) -> None:
    x, y = new.op.inputs
    rank = new.tensor(y).rank
    new.replace_itself(x, new.make("transpose", y, perm=(*range(rank - 2), rank - 1, rank - 2)), transpose_y=False)


def _blocked_splits(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.split", "pd_op.split_with_num"):
        x = lowering.tensor(op.operands[0])
        if lowering.layout(op.operands[0]) is Layout.BLOCKED and x and x.dims[0] != 1:
            yield op


def _make_plain(new: Replacement) -> None:
    x = new.op.operand(0)
    new.replace_itself(new.make("reshape", x, [0] * new.tensor(x).rank, **KEPT))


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
            facts = lowering.assumptions.table.facts(user)
            if base_name(user.name) in _RANK_BLIND or (facts and slot in facts.mutable_attributes):
                continue
            if user.name not in traits.ELEMENTWISE:
                return True
            if _is_number(user.result, lowering) and user.result not in seen:
                seen.add(user.result)
                pending.append(user.result)
    return False


def _reshape_apart(new: Replacement) -> None:
    new.replace(new.make("reshape", new.again(decrease_axis=()), [], **KEPT))


FAULTS = [
    Fault(
        "channels-last",
        WITH_ONEDNN,
        pattern="an NHWC op, as in a conv1d with NLC",
        symptom='takes later tensors for NHWC too, and throws "std::exception" or on a size',
        remedy="runs it in NCHW",
        find=_channels_last,
        cure=_put_channels_first,
    ),
    Fault(
        "pad",
        WITH_ONEDNN,
        pattern="a pad",
        symptom="corrupts the heap or hangs",
        remedy="makes it a pad3d, or runs it in float64",
        find=lambda lowering: [op for op in lowering.in_onednn("pd_op.pad") if any(op.attrs["paddings"])],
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
        pattern="a batched matmul with transpose_y and an inner size of 1",
        symptom="gives garbage",
        remedy="transposes y beforehand",
        find=_thin_matmuls,
        cure=_transpose_apart,
    ),
    Fault(
        "blocked-split",
        WITH_ONEDNN,
        pattern="a split after a grouped convolution, with a batch over 1",
        symptom='throws "std::exception"',
        remedy="copies its operand into the plain layout",
        find=_blocked_splits,
        cure=_make_plain,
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
