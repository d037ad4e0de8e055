"""Products, normalisations and reductions.

instance_norm(x)   →   group_norm(x), with a group for each channel
"""

from __future__ import annotations

from pirc.decompose.registry import decomposes
from pirc.ir import Value
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal

_LEAST_SHIFTED = -64.0  # Paddle clips what is left of a softmax's operand once its maximum is taken away


def _scaled(new: Replacement, x: Value, factor: float) -> Value:
    return x if factor == 1 else new.make("scale", x, float(factor))


@decomposes("addmm baddbmm")
def _addmm(new: Replacement, addend: Value, x: Value, y: Value) -> Value:
    attrs = new.op.attrs
    return new.make("add", _scaled(new, new.make("matmul", x, y), attrs["alpha"]), _scaled(new, addend, attrs["beta"]))


@decomposes("instance_norm")
def _instance_norm(new: Replacement, x: Value, scale: Value | None, bias: Value | None) -> Value:
    tensor = new.tensor(x)
    if tensor.rank < 3 or (channels := tensor.shape[1]) < 1:
        raise Refusal("the channels are not a known number on axis 1")
    scale, bias = scale or new.full(1, tensor.dtype, [channels]), bias or new.full(0, tensor.dtype, [channels])
    return new.make("group_norm", x, scale, bias, epsilon=new.op.attrs["epsilon"], groups=channels, data_format="NCHW")


@decomposes("log_softmax")
def _log_softmax(new: Replacement, x: Value) -> Value:
    axes, dtype = [new.op.attrs["axis"]] if new.tensor(x).rank else [], new.tensor(x).dtype
    shifted = new.make("subtract", x, new.make("max", x, axes, keepdim=True))
    shifted = new.make("clip", shifted, _LEAST_SHIFTED, 0.0)
    total = new.make("sum", new.make("exp", shifted), axes, dtype=dtype, keepdim=True)
    return new.make("subtract", shifted, new.make("log", total))


@decomposes("amax amin")
def _extreme(new: Replacement, x: Value) -> Value:
    """They differ from `max` and `min` only in their gradients."""
    return new.make(new.op.short_name[1:], x, new.op.attrs["axis"], keepdim=new.op.attrs["keepdim"])


@decomposes("mean_all")
def _mean_all(new: Replacement, x: Value) -> Value:
    return new.make("mean", x, [], keepdim=False)


@decomposes("reduce_as")
def _reduce_as(new: Replacement, x: Value, target: Value) -> Value:
    own, wanted = new.tensor(x), new.tensor(target)
    added = own.rank - wanted.rank
    axes = [axis for axis, size in enumerate(wanted.dims, added) if size != own.dims[axis]]
    if any(wanted.dims[axis - added] != 1 for axis in axes):
        raise Refusal("which axes it sums is known only at run time")
    dtype = new.tensor(new.op.result).dtype
    x = new.make("sum", x, axes, dtype=dtype, keepdim=True) if axes else new.make("cast", x, dtype=dtype)
    return new.make("sum", x, list(range(added)), dtype=dtype, keepdim=False) if added else x


@decomposes("lp_pool2d")
def _lp_pool(new: Replacement, x: Value) -> Value:
    attrs = new.op.attrs
    if attrs["ceil_mode"] or attrs["adaptive"] or attrs["global_pooling"]:
        raise Refusal("its windows differ in size")
    power, (height, width) = attrs["norm_type"], attrs["kernel_size"]
    kept = {key: attrs[key] for key in ("strides", "paddings", "data_format", "padding_algorithm")}
    flags = dict.fromkeys(("ceil_mode", "exclusive", "global_pooling", "adaptive"), False)
    means = new.make("pool2d", new.make("pow", x, y=power), [height, width], pooling_type="avg", **kept, **flags)
    return new.make("pow", new.make("scale", means, float(height * width)), y=1 / power)


@decomposes("svdvals")
def _singular_values(new: Replacement, x: Value) -> Value:
    left = new.make("svd", x, full_matrices=False)
    assert left.op is not None
    return new.make("assign", left.op.results[1])


@decomposes("slogdet_v2")
def _log_determinant(new: Replacement, x: Value) -> tuple[Value, ...]:
    """The older op stacks the sign and the logarithm."""
    if not new.tensor(x).dtype.is_float:
        raise Refusal("the sign and the logarithm differ in dtype")
    both, bounds = new.make("slogdet", x), {"axes": (0,), "infer_flags": (1,), "decrease_axis": (0,)}
    return tuple(new.make("slice", both, [index], [index + 1], **bounds) for index in range(2))


@decomposes("cumprod")
def _cumulative_product(new: Replacement, x: Value) -> Value:
    """Rewrite a reversed or exclusive product as a plain one."""
    attrs, tensor = new.op.attrs, new.tensor(x)
    if not (tensor.rank and (attrs.get("reverse") or attrs.get("exclusive"))):
        raise Refusal("it is as simple as can be")
    axis = attrs["dim"] % tensor.rank
    bounds = {"axes": (axis,), "infer_flags": (1,), "decrease_axis": ()}
    x = new.make("flip", x, axis=(axis,)) if attrs["reverse"] else x
    if attrs["exclusive"]:
        ones = new.make("full_like", new.make("slice", x, [0], [1], **bounds), 1.0, dtype=tensor.dtype)
        x = new.make("slice", new.make("concat", [ones, x], axis), [0], [-1], **bounds)
    products = new.make("cumprod", x, dim=axis, exclusive=False, reverse=False)
    return new.make("flip", products, axis=(axis,)) if attrs["reverse"] else products
