"""Ops that rearrange elements. Unlike the ops of `view`, they copy."""

import math

import numpy as np

from pirc.interp.kernels.registry import Array, Context, Ints, ints, kernel, moved_back, scalar, unbroadcast


def _regrouped(x: Array, shape: Ints) -> tuple[Array, Array]:
    """The result, and the `xshape` in which Paddle 2.6 keeps the operand's shape for the gradient."""
    return x.reshape(shape), np.empty((0, *x.shape), x.dtype)


@kernel("pd_op.reshape")
def reshape(x: Array, shape: Array) -> tuple[Array, Array]:
    # A 0 copies the operand's size, unless the operand is empty and the 0 is meant.
    sizes = [x.shape[axis] if size == 0 and x.size else size for axis, size in enumerate(ints(shape))]
    if not x.size and -1 in sizes:
        known = math.prod(size for size in sizes if size > 0)
        sizes[sizes.index(-1)] = math.prod(size for size in x.shape if size) // known if 0 in sizes else 0
    return _regrouped(x, sizes)


@kernel("pd_op.flatten")
def flatten(x: Array, *, start_axis: int, stop_axis: int) -> tuple[Array, Array]:
    start, stop = start_axis % max(x.ndim, 1), stop_axis % max(x.ndim, 1) + 1
    return _regrouped(x, (*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:]))


@kernel("pd_op.squeeze")
def squeeze(x: Array, axis: Array) -> tuple[Array, Array]:
    listed = {each % max(x.ndim, 1) for each in ints(axis)} or range(x.ndim)
    return _regrouped(x, [size for each, size in enumerate(x.shape) if size != 1 or each not in listed])


@kernel("pd_op.unsqueeze")
def unsqueeze(x: Array, axis: Array) -> tuple[Array, Array]:
    shape = list(x.shape)
    for each in ints(axis):
        shape.insert(each % (len(shape) + 1), 1)
    return _regrouped(x, shape)


@kernel(*(f"pd_op.{name}_grad" for name in ("reshape", "flatten", "squeeze", "unsqueeze", "view_shape")))
def regrouping_grad(x: Array, out_grad: Array, axis: Array = None, *, context: Context) -> Array:
    is_xshape = x.shape[:1] == (0,) and len(context.declared_shape(0) or ()) < x.ndim
    return out_grad.reshape(x.shape[is_xshape:])


@kernel("pd_op.transpose")
def transpose(x: Array, *, perm: Ints) -> Array:
    return x.transpose(perm)


@kernel("pd_op.transpose_grad")
def transpose_grad(out_grad: Array, *, perm: Ints) -> Array:
    return out_grad.transpose(np.argsort([axis % len(perm) for axis in perm]))


@kernel("pd_op.expand")
def expand(x: Array, shape: Array) -> Array:
    sizes = ints(shape)
    return np.broadcast_to(x, [x.shape[axis - len(sizes)] if size == -1 else size for axis, size in enumerate(sizes)])


@kernel("pd_op.expand_as")
def expand_as(x: Array, y: Array | None, *, target_shape: Ints) -> Array:
    return expand(x, target_shape if y is None else y.shape)


@kernel("pd_op.expand_grad", "pd_op.expand_as_grad")
def expand_grad(x: Array, out_grad: Array, shape: Array = None) -> Array:
    return unbroadcast(out_grad, x.shape)


@kernel("pd_op.broadcast_tensors")
def broadcast_tensors(inputs: list[Array]) -> list[Array]:
    shape = np.broadcast_shapes(*(each.shape for each in inputs))
    return [np.broadcast_to(each, shape) for each in inputs]


@kernel("pd_op.broadcast_tensors_grad")
def broadcast_tensors_grad(inputs: list[Array], out_grad: list[Array]) -> list[Array]:
    return [unbroadcast(grad, each.shape) for each, grad in zip(inputs, out_grad, strict=True)]


@kernel("pd_op.tile")
def tile(x: Array, repeat_times: Array, *, context: Context) -> Array:
    context.require_room((*x.shape, *ints(repeat_times)))
    return np.tile(x, ints(repeat_times))


@kernel("pd_op.tile_grad")
def tile_grad(x: Array, out_grad: Array, repeat_times: Array) -> Array:
    sizes = (1,) * (out_grad.ndim - x.ndim) + x.shape
    pairs = [count for size, tiled in zip(sizes, out_grad.shape, strict=True) for count in (tiled // size, size)]
    return out_grad.reshape(pairs).sum(tuple(range(0, len(pairs), 2))).reshape(x.shape)


@kernel("pd_op.repeat_interleave")
def repeat_interleave(x: Array, *, repeats: int, axis: int, context: Context) -> Array:
    context.require_room((*x.shape, repeats))
    return np.repeat(x, repeats, axis)


@kernel("pd_op.repeat_interleave_with_tensor_index")
def repeat_each(x: Array, repeats: Array, *, axis: int, context: Context) -> Array:
    context.require_room([x.size // max(x.shape[axis], 1), sum(ints(repeats))])
    return np.repeat(x, repeats, axis)


@kernel("pd_op.repeat_interleave_with_tensor_index_grad")
def repeat_each_grad(x: Array, repeats: Array, out_grad: Array, *, axis: int) -> Array:
    return moved_back(lambda each: np.repeat(each, repeats, axis), x.shape, out_grad)


@kernel("pd_op.repeat_interleave_grad")
def repeat_interleave_grad(x: Array, out_grad: Array, *, repeats: int, axis: int) -> Array:
    after = axis % x.ndim + 1
    return out_grad.reshape(*x.shape[:after], repeats, *x.shape[after:]).sum(after)


@kernel("pd_op.concat", "pd_op.split_grad", "pd_op.split_with_num_grad")
def concat(x: list[Array], axis: Array) -> Array:
    return np.concatenate([part for part in x if part.size] or x, int(scalar(axis)))


@kernel("pd_op.concat_grad")
def concat_grad(x: list[Array], out_grad: Array, axis: Array) -> list[Array]:
    return split(out_grad, tuple(part.shape[int(scalar(axis))] for part in x), axis)


@kernel("pd_op.split")
def split(x: Array, sections: Array, axis: Array) -> list[Array]:
    sizes, extent = np.array(ints(sections)), x.shape[int(scalar(axis))]
    sizes[sizes == -1] = extent - sizes[sizes != -1].sum()
    if sizes.sum() != extent:
        raise ValueError(f"sections {sizes.tolist()} do not add up to {extent}")
    return np.split(x, sizes.cumsum()[:-1], int(scalar(axis)))


@kernel("pd_op.split_with_num")
def split_with_num(x: Array, axis: Array, *, num: int) -> list[Array]:
    return np.split(x, num, int(scalar(axis)))


@kernel("pd_op.stack", "pd_op.unbind_grad", "pd_op.unstack_grad")
def stack(x: list[Array], *, axis: int) -> Array:
    return np.stack(x, axis)


@kernel("pd_op.unbind", "pd_op.unstack")
def unstack(x: Array, *, axis: int) -> list[Array]:
    return list(np.moveaxis(x, axis, 0))


@kernel("pd_op.stack_grad")
def stack_grad(x: list[Array], out_grad: Array, *, axis: int) -> list[Array]:
    return unstack(out_grad, axis=axis)


@kernel("pd_op.meshgrid")
def meshgrid(inputs: list[Array], *, context: Context) -> list[Array]:
    context.require_room([each.size for each in inputs])
    return list(np.meshgrid(*inputs, indexing="ij"))


@kernel("pd_op.meshgrid_grad")
def meshgrid_grad(inputs: list[Array], out_grad: list[Array]) -> list[Array]:
    return [
        np.moveaxis(grad, axis, 0).reshape(each.size, -1).sum(1).reshape(each.shape)
        for axis, (each, grad) in enumerate(zip(inputs, out_grad, strict=True))
    ]


@kernel("pd_op.flip", "pd_op.reverse")
def flip(x: Array, axis: Array) -> Array:
    return np.flip(x, ints(axis)) if x.ndim else x


@kernel("pd_op.roll")
def roll(x: Array, shifts: Array, *, axis: Ints) -> Array:
    return np.roll(x, ints(shifts), tuple(axis) or None)


@kernel("pd_op.roll_grad")
def roll_grad(x: Array, out_grad: Array, shifts: Array, *, axis: Ints) -> Array:
    return roll(out_grad, tuple(-shift for shift in ints(shifts)), axis=axis)


@kernel("pd_op.triu", "pd_op.triu_grad")
def triu(x: Array, *, diagonal: int) -> Array:
    return np.triu(x, diagonal)


@kernel("pd_op.tril", "pd_op.tril_grad")
def tril(x: Array, *, diagonal: int) -> Array:
    return np.tril(x, diagonal)


@kernel("pd_op.shape", "pd_op.shape64")
def shape_of(x: Array) -> Array:
    return np.array(x.shape, np.int64)


@kernel("pd_op.numel")
def numel(x: Array) -> Array:
    return np.array(x.size)


@kernel("pd_op.is_empty")
def is_empty(x: Array) -> Array:
    return np.array(not x.size)
