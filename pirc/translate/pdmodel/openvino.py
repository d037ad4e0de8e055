"""Where OpenVINO reads an old op and silently computes something else than Paddle.

`python -m tools.pdmodel_cases --openvino` finds such ops. Most are written in another form; these have none.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from pirc.analysis.effects import uses_running_statistics
from pirc.analysis.types import Types
from pirc.ir import Operation, Program
from pirc.ops.registry import base_name, op_names


def net_paddings(op: Operation) -> tuple[int, ...] | None:
    """Return a transposed convolution's paddings less its `output_padding`, or None if that is zero or too large."""
    paddings, extra = op.attrs.get("paddings", ()), op.attrs.get("output_padding", ())
    if not any(extra) or op.attrs.get("padding_algorithm") != "EXPLICIT":
        return None
    top, bottom, left, right = paddings if len(paddings) == 4 else (paddings[0], paddings[0], *[paddings[-1]] * 2)
    net = top, bottom - extra[0], left, right - extra[-1]
    return net if min(net) >= 0 else None


def _transposed_convolution(op: Operation, types: Types) -> str | None:
    if types.elements(op.operands[-1]) != () or (any(op.attrs.get("output_padding", ())) and not net_paddings(op)):
        return "ignores output_size and output_padding"
    return "pads SAME in another way" if op.attrs.get("padding_algorithm") == "SAME" else None


def _pool(op: Operation, types: Types) -> str | None:
    attrs, paddings = op.attrs, op.attrs.get("paddings", ())
    if attrs.get("adaptive") or attrs.get("global_pooling"):
        sizes = set(types.elements(op.operands[-1]) or ())
        return "pools both axes whole where one is" if 1 in sizes and len(sizes) > 1 else None
    if len(paddings) == 4 and paddings[1] != paddings[2]:
        return "reads four paddings in another order"
    overhangs = attrs.get("ceil_mode") or attrs.get("padding_algorithm") == "SAME"
    is_inclusive = attrs.get("pooling_type") == "avg" and not attrs.get("exclusive")
    return "counts the window at the edge in another way" if overhangs and is_inclusive else None


def _interpolation(op: Operation, types: Types) -> str | None:
    x, result = types.tensor(op.operands[0]), types.tensor(op.result)
    if x is None or result is None:
        return None
    if any(size > 0 and size * scale % 1 for size, scale in zip(x.shape[2:], op.attrs.get("scale", ()), strict=False)):
        return "samples by the ratio of the sizes, and not by the scale"
    shrinks_to_one = any(size == 1 != old for old, size in zip(x.shape[2:], result.shape[2:], strict=True))
    return "samples the middle for a size of 1" if shrinks_to_one and "nearest" not in op.name else None


def _batch_norm(op: Operation, types: Types) -> str | None:
    return None if uses_running_statistics(op.attrs.get) else "always uses the stored statistics"


def _norm(op: Operation, types: Types) -> str | None:
    return "ignores asvector" if op.attrs.get("asvector") and len(types.shape(op.operands[0]) or ()) > 1 else None


def _prior_box(op: Operation, types: Types) -> str | None:
    is_odd = op.attrs.get("step_w") != op.attrs.get("step_h")
    return "has one step for both axes" if is_odd else None


def _suppression(op: Operation, types: Types) -> str | None:
    return "orders the boxes of a second stage in another way" if len(types.shape(op.operands[1]) or ()) == 2 else None


_DOUBTS: dict[str, Callable[[Operation, Types], str | None]] = {
    **dict.fromkeys(op_names("conv2d_transpose depthwise_conv2d_transpose"), _transposed_convolution),
    **dict.fromkeys(
        op_names("linear_interp bilinear_interp trilinear_interp bicubic_interp nearest_interp"), _interpolation
    ),
    "pd_op.array_write": lambda op, types: "takes an array to be one tensor, to which a loop adds once a round",
    "pd_op.pool2d": _pool,
    "pd_op.batch_norm": _batch_norm,
    "pd_op.p_norm": _norm,
    "pd_op.prior_box": _prior_box,
    "pd_op.multiclass_nms3": _suppression,
}


def openvino_doubts(program: Program, types: Types) -> Iterator[tuple[Operation, str]]:
    """Yield each way in which OpenVINO differs, with its first op. The text completes a sentence that starts "it"."""
    seen = set()
    for op in program.select(lambda op: base_name(op.name) in _DOUBTS):
        if (doubt := _DOUBTS[base_name(op.name)](op, types)) and doubt not in seen:
            seen.add(doubt)
            yield op, doubt
