"""Cases for the kernels that make, rearrange, view, slice and index tensors."""

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from tools.kernel_cases.case import case, flags, listed, real, whole

CPU = paddle.CPUPlace()

case("reshape", lambda x: [x.reshape([0, -1]), x.reshape([-1])], real(2, 3, 2))
case("reshape", lambda x: [x.reshape([0, 2, 2]), x.reshape([-1, 2])], real(0, 4), gradients=False)
case("reshape", lambda x: x.reshape([paddle.shape(x)[1], 2]), real(2, 3), gradients=False)
case("flatten", lambda x: [x.flatten(), x.flatten(1), x.flatten(0, -2)], real(2, 3, 2))
case("squeeze", lambda x: [x.squeeze(), x.squeeze([-1, 1])], real(1, 3, 1))
case("unsqueeze", lambda x: [x.unsqueeze(-1), x.unsqueeze([0, 2]), x.unsqueeze([2, 0])], real(2, 3))
case("transpose", lambda x: x.transpose([2, 0, 1]), real(2, 3, 2))
case("expand", lambda x: x.expand([2, -1, 3]), real(2, 1))
case("expand_as", paddle.expand_as, real(2, 1), real(2, 2, 3))
case("tile", lambda x: [x.tile([2]), x.tile([2, 1, 2])], real(2, 3))
case("repeat_interleave", lambda x: paddle.repeat_interleave(x, 2, 1), real(2, 3, 2))
case("concat", lambda x, y: paddle.concat([x, y, x], -1), real(2, 3), real(2, 1))
case("split", lambda x: [paddle.split(x, [1, -1, 2], 1), paddle.split(x, 2)], real(2, 6))
case("stack", lambda x, y: paddle.stack([x, y], -1), real(2, 3), real(2, 3))
case("unbind", lambda x: [paddle.unbind(x, 1), paddle.unstack(x)], real(2, 3))
case("meshgrid", paddle.meshgrid, real(2), real(3), gradients=False)
case("flip", lambda x: paddle.flip(x, [0, -1]), real(2, 3))
case("roll", lambda x: [paddle.roll(x, 1), paddle.roll(x, [1, -1], [0, 1])], real(2, 3))
case("triu", lambda x: [paddle.triu(x, 1), paddle.tril(x, -1)], real(2, 3, 3))
case("shape", lambda x: [paddle.shape(x), ops.shape(x), paddle.numel(x)], real(2, 3), gradients=False)

case("share_data", lambda x: paddle.dot(x.detach(), ops.share_data(x)), real(3), gradients=False)
case("view_shape", lambda x: ops.view_shape(x + 1, [2, -1]) * 2, real(2, 3), gradients=False)
case("view_slice", lambda x: ops.view_slice(x + 1, 1, 3), real(4), gradients=False)

case("slice", lambda x: [x[1:, :-1], x[0], x[:, -1], x[1, 2], x[:, 1:99]], real(3, 4))
case("strided_slice", lambda x: [x[::2], x[:, ::-1], x[:, 3:0:-2], x[1, ::2]], real(3, 4))
case("strided_slice", lambda x: paddle.strided_slice(x, [0], [2], [-1], [-1]), real(4), gradients=False)


def assigned(x: Any, index: Any, value: Any) -> Any:
    return paddle.static.setitem(x * 1, index, value)


case("set_value", lambda x: [assigned(x, np.s_[1:, ::2], 2.5), assigned(x, np.s_[:, -1], 1.0)], real(3, 4))
case("set_value", lambda x, y: [assigned(x, np.s_[1:], y), assigned(x, 0, y)], real(3, 4), real(4))
case("pad", lambda x: F.pad(x, [1, 0, 0, 2], value=0.5), real(2, 3))
for mode in ("constant", "reflect", "replicate", "circular"):
    case("pad3d", lambda x, mode=mode: F.pad(x, [1, 2, 0, 1], mode, data_format="NCHW"), real(1, 2, 3, 3))
case("pad3d", lambda x: F.pad(x, [1, 2, 0, 1], "reflect", data_format="NHWC"), real(1, 3, 3, 2))

case("gather", lambda x, i: [paddle.gather(x, i), paddle.gather(x, i, 1)], real(3, 3), listed(2, 0, 2))
case("gather", paddle.gather, real(3, 2), np.array(1))
case("index_select", lambda x, i: paddle.index_select(x, i, -1), real(2, 3), listed(2, 0, 2))
case("gather_nd", paddle.gather_nd, real(3, 3, 2), whole(0, 3, 4, 2))
case("scatter", paddle.scatter, real(4, 2), listed(2, 0), real(2, 2))
case("scatter", lambda x, i, y: paddle.scatter(x, i, y, overwrite=False), real(4, 2), listed(2, 0, 2), real(3, 2))
case("scatter_nd_add", paddle.scatter_nd_add, real(3, 2), whole(0, 3, 4, 1), real(4, 2))
case("index_add", lambda x, i, y: paddle.index_add(x, i, 1, y), real(2, 3), listed(2, 2), real(2, 2))
for adds in (False, True):
    case("index_put", lambda x, i, y, adds=adds: paddle.index_put(x, (i,), y, adds), real(3, 2), listed(2, 0), real(2))
case("take_along_axis", lambda x, i: paddle.take_along_axis(x, i, 1), real(2, 3), whole(0, 3, 2, 4))
for how in ("assign", "add", "mul"):
    build = lambda x, i, y, how=how: paddle.put_along_axis(x, i, y, 1, how)  # noqa: E731
    case("put_along_axis", build, real(2, 3), whole(0, 3, 2, 2), real(2, 2), gradients=False)
case("masked_select", paddle.masked_select, real(2, 4), flags(2, 4))
case("nonzero", paddle.nonzero, flags(2, 4), gradients=False)
case("embedding", lambda i, table: [F.embedding(i, table), F.embedding(i, table, 1)], whole(0, 3, 2, 4), real(3, 2))
case("one_hot", lambda i: F.one_hot(i, 4), whole(0, 4, 2, 2), gradients=False)

case("full", lambda x: [paddle.full([2], 1.5), paddle.full_like(x, 3, "int32")], real(2), gradients=False)
case("fill", lambda x: [ops.fill(x, 2.0), ops.full_(x + 1, [2], 3.0, x.dtype, CPU)], real(2), gradients=False)
case("full_with_tensor", lambda x, n: paddle.full(n, x), real(1), listed(2, 3), gradients=False)
case(
    "empty",
    lambda x: [paddle.shape(paddle.empty([2])), paddle.shape(ops.empty_like(x, x.dtype, CPU))],
    real(3),
    gradients=False,
)
case("assign_value", lambda: paddle.assign(np.array([[1.5, 2], [3, 4]], "f")), gradients=False)
case("arange", lambda: [paddle.arange(5), paddle.arange(2, -1, -0.75, "float32")], gradients=False)
case("linspace", lambda: [paddle.linspace(0, 1, 5), paddle.eye(2), paddle.eye(2, 3)], gradients=False)


def written_array(x: Any) -> Any:
    array = paddle.tensor.create_array("float32")
    positions = [paddle.full([1], position, "int64") for position in (0, 1, 0)]
    for factor, position in enumerate(positions, 2):
        paddle.tensor.array_write(x * factor, position, array)
    joined = [paddle.tensor.manipulation.tensor_array_to_tensor(array, 1, stacks)[0] for stacks in (False, True)]
    return paddle.tensor.array_read(array, positions[1]), paddle.tensor.array_length(array), joined


case("tensor_array", written_array, real(2, 3), gradients=False)
for name in ["fft", "ifft", "rfft", "ihfft", "irfft", "hfft"]:
    transform = lambda x, name=name: getattr(paddle.fft, name)(x)  # noqa: E731
    case("fft", transform, real(2, 4), gradients=False)
case("fft", lambda x, y: [paddle.fft.fft2(paddle.complex(x, y), norm="ortho")], real(2, 4), real(2, 4), gradients=False)
