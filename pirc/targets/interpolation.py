"""Paddle 3.3 widened `scale`, which its oneDNN kernels cannot read. Each cure here is tried in turn, fastest first."""

from __future__ import annotations

from pirc.ir import DType, Operation, Value
from pirc.ops.tensors import Tensor
from pirc.targets.cure import Cure

NEAREST, BILINEAR = "pd_op.nearest_interp", "pd_op.bilinear_interp"
_MOST_FACTOR = 16  # beyond it, the kernel is larger than the work that it saves


def cure(new: Cure) -> None:
    """Replace an interpolation with a transposed convolution if one will do, and else use Paddle's own kernel."""
    x = new.tensor(new.op.operand(0))
    factors = None if new.predictor.may_be_empty(new.op.result) else whole_factors(new.op, x, new.tensor(new.op.result))
    attrs = new.op.attrs
    if factors and new.op.name == NEAREST:
        new.replace(_spread(new, new.op.operand(0), factors, [[1.0] * factor for factor in factors]))
    elif factors and attrs.get("align_mode") == 0 and not any(factor % 2 for factor in factors):
        new.replace(_bilinear(new, factors))
    elif new.op.name == NEAREST and attrs.get("data_format") == "NCHW" and x.rank == 4:
        # Paddle's own kernel has the channels in its inner loop.
        last = new.make("cast", new.make("transpose", new.op.operand(0), perm=(0, 2, 3, 1)), dtype=DType.FLOAT64)
        resized = new.make("cast", new.again(last, data_format="NHWC"), dtype=new.tensor(new.op.operand(0)).dtype)
        new.replace(new.make("transpose", resized, perm=(0, 3, 1, 2)))
    else:
        new.leave_onednn()


def whole_factors(op: Operation, x: Tensor, result: Tensor) -> list[int] | None:
    """Return the whole numbers by which the op enlarges the height and the width at every size, or None."""
    is_usual = op.attrs.get("data_format") == "NCHW" and not op.attrs.get("align_corners") and x.dtype is DType.FLOAT32
    if not is_usual or x.rank != 4 or not isinstance(x.dims[1], int) or op.operands[3] is not None:
        return None
    factors = []
    for size, new_size in zip(x.dims[2:], result.dims[2:], strict=True):
        factors += [factor for factor in range(1, _MOST_FACTOR + 1) if size * factor == new_size][:1]
    # A scale of 2.1 also takes 4 to 8, and picks other pixels.
    scales = list(op.attrs.get("scale", ()))
    return factors if len(factors) == 2 and scales in ([], factors) else None


def _bilinear(new: Cure, factors: list[int]) -> Value:
    """Each pixel is spread as a tent over twice its share. Beyond the border, the border repeats."""
    deep = new.make("unsqueeze", new.op.operand(0), [2])
    padded = new.make("pad3d", deep, [1, 1, 1, 1, 0, 0], mode="replicate", pad_value=0.0, data_format="NCDHW")
    tents = [[1 - abs(step + 0.5 - factor) / factor for step in range(2 * factor)] for factor in factors]
    return _spread(new, new.make("squeeze", padded, [2]), factors, tents, [factor * 3 // 2 for factor in factors])


def _spread(
    new: Cure, x: Value, strides: list[int], profiles: list[list[float]], crops: list[int] | None = None
) -> Value:
    """A depthwise transposed convolution, whose kernel is the product of a column and a row."""
    channels, (column, row) = new.tensor(x).shape[1], profiles
    shape = [channels, 1, len(column), len(row)]
    numbers = [above * beside for above in column for beside in row]
    if set(numbers) == {1}:
        kernel = new.full(1.0, DType.FLOAT32, shape)
    else:
        kernel = new.make("expand", new.literal(numbers, DType.FLOAT32, shape[2:]), shape)
    attrs = {"strides": tuple(strides), "paddings": tuple(crops or (0, 0)), "groups": channels}
    return new.make("conv2d_transpose", x, kernel, [], **attrs)
