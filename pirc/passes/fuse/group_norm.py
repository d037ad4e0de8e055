"""The rule of `fuse-add-norm` for group norms. The kernel is for half precision, with the channels last.

silu(group_norm(add(x, r), w, b))   →   out, sum, … = add_group_norm_silu(x, r, w, b)      either may be absent
"""

from __future__ import annotations

from pirc.ir import Operation, Value
from pirc.passes.fuse.devices import HALF_PRECISION
from pirc.passes.fuse.operands import Permuted, sole_user
from pirc.passes.simplify.regrouping import producer, regrouped
from pirc.patterns import Match, Refusal, rule


@rule("add-group-norm", "pd_op.group_norm")
def add_group_norm(match: Match, norm: Operation) -> dict[Value, Value] | None:
    """Fuse a group norm with the add before it, the silu after it, or both."""
    total, dims = norm.operand(0), match.dims(norm.operand(0))
    is_last = str(norm.attrs.get("data_format")).endswith("C")
    add, silu = producer(total, "pd_op.add"), sole_user(norm.result, "pd_op.silu", "pd_op.swish")
    if not (add or silu):
        return None
    dtypes = {match.type(value).dtype for value in norm.inputs}
    if len(norm.inputs) < 3 or len(dims) != 4 or len(dtypes) > 1 or dtypes.isdisjoint(HALF_PRECISION):
        raise Refusal("the fused kernel takes a half-precision image, with a scale and a bias of its dtype")
    to_last, to_first = ((0, 1, 2, 3), (0, 1, 2, 3)) if is_last else ((0, 2, 3, 1), (0, 3, 1, 2))
    channels = dims[to_last[3]]
    by_channel = tuple(channels if axis == to_last[3] else 1 for axis in range(4))
    x, residual = total, None
    for first, second in (add.inputs, add.inputs[::-1]) if add and add.block is norm.block else ():
        if residual is None and match.dims(first) == dims and match.type(first).dtype is match.type(second).dtype:
            if match.dims(second) == dims:
                x, residual = first, Permuted(second, to_last).made(match)
            elif (1, 1, 1, *match.dims(second))[-4:] == by_channel:
                x, residual = first, regrouped(match, second, (1, 1, 1, channels))
    if residual is None and silu is None:
        raise Refusal("the residual has neither the image's shape nor one number for each channel")
    attrs = {key: norm.attrs.get(key) for key in ("epsilon", "groups")}
    attrs |= {"activation": "silu" if silu else "", "data_format": "NHWC"}
    operands = [Permuted(x, to_last).made(match), residual, *norm.inputs[1:]]
    out, summed, *_ = match.make("pd_op.add_group_norm_silu", operands, None, attrs).results
    for op in filter(None, [silu, add if residual else None]):
        match.absorb(op)
    replacements = {(silu or norm).result: Permuted(out, to_first).made(match)}
    if residual and len(total.uses) > 1:
        replacements[total] = Permuted(summed, to_first).made(match)
    return replacements
