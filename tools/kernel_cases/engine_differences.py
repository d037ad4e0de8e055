"""Cases on which Paddle 2.6, OpenVINO or ONNX Runtime would differ from Paddle 3, if the op were written as it is."""

from functools import partial

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from tools.kernel_cases.case import forward, listed, real, whole

forward("to_one_pixel", partial(F.interpolate, size=[1], mode="linear", data_format="NCW"), real(1, 2, 5))
forward(
    "to_one_pixel",
    partial(F.interpolate, scale_factor=[0.25, 1, 2], mode="trilinear", data_format="NCDHW"),
    real(1, 1, 5, 2, 2),
)
forward("to_one_pixel", partial(F.interpolate, size=[1, 3], mode="bilinear"), real(1, 1, 4, 5))
forward("to_one_pixel", partial(F.interpolate, size=[1, 3], mode="bilinear", antialias=True), real(1, 1, 4, 5))
forward("nearest_shrinking", partial(F.interpolate, size=[3, 4]), real(1, 1, 7, 6))

forward("pool_one_axis_whole", partial(F.adaptive_avg_pool1d, output_size=3), real(1, 2, 7))
forward("pool_one_axis_whole", partial(F.adaptive_max_pool2d, output_size=[3, 1]), real(1, 1, 5, 4))
forward("dilated_same", partial(F.conv2d, padding="SAME", dilation=2), real(1, 1, 5, 5), real(1, 1, 3, 3))
forward(
    "long_output_padding", partial(F.conv2d_transpose, stride=3, output_padding=2), real(1, 1, 2, 2), real(1, 1, 2, 2)
)

forward("floor_divide_floats", paddle.floor_divide, real(2, 3), real(2, 3))
forward("floor_divide_numbers", paddle.floor_divide, whole(-9, -2), whole(2, 4))
forward("heaviside_of_number", paddle.heaviside, real(), real(3))
forward("gather_one", partial(paddle.gather, axis=-2), real(2, 3, 2), whole(0, 3))
forward("gather_column", partial(paddle.gather, axis=1), real(2, 3), whole(0, 3, 2, 1))
forward("empty_range", lambda bounds: paddle.arange(bounds[0], bounds[1], bounds[2]), listed(3, 1, 1))

for index in np.s_[2:-1:-1, -9::-1, 7::2, 3:1, ::-2]:
    forward("odd_slice", lambda x, index=index: x[:, index], real(2, 4))
    forward("odd_assignment", lambda x, index=index: paddle.static.setitem(x + 1, np.s_[:, index], 5.0), real(2, 4))
forward("odd_assignment", lambda x: ops.set_value(x + 1, [-1], [0], [1], [1], [1], [], [1], [5.0]), real(2, 4))
