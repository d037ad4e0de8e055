"""Old ops that Paddle 2.6 runs, though its Python no longer makes them so. Each case builds on x, of shape [-1, 4]."""

from collections.abc import Callable
from typing import Any

import paddle


def op(type: str, inputs: dict[str, Any], outputs: str = "Out", dtype: str = "float32", /, **attrs: Any) -> Any:
    """The first output of a new op."""
    helper = paddle.base.layer_helper.LayerHelper(type)
    results = {slot: helper.create_variable_for_type_inference(dtype) for slot in outputs.split()}
    helper.append_op(type=type, inputs=inputs, outputs=results, attrs=attrs)
    return next(iter(results.values()))


def weight(*shape: int) -> Any:
    return paddle.create_parameter(shape, "float32", default_initializer=paddle.nn.initializer.Uniform())


def image(x: Any) -> Any:
    return x.reshape([1, -1, 2, 2]).tile([1, 1, 2, 3])


def number(value: float, dtype: str = "int32") -> Any:
    return paddle.full([1], value, dtype)


def written_twice(x: Any) -> Any:
    y = x + 1
    before = y * 2
    paddle.assign(x * 3, y)
    return before, y, y


def counts_its_runs(x: Any) -> Any:
    count = paddle.static.create_global_var([1], 2.0, "float32", persistable=True)
    result = x * count
    paddle.assign(count + 1, count)
    return result


def detections(type: str, outputs: str, x: Any) -> Any:
    """Only one of the recorded inputs has a score over the threshold."""
    boxes = paddle.concat([x[:, :2], x[:, :2] + 3], 1).unsqueeze(0)
    limits = {"score_threshold": 2.0, "nms_top_k": 9, "keep_top_k": 9, "background_label": -1}
    return op(type, {"BBoxes": boxes, "Scores": x.T.unsqueeze(0)}, outputs, **limits)


_RESIZING = {"out_h": -1, "out_w": -1, "align_corners": False, "align_mode": 0}
CASES: dict[str, Callable[[Any], Any]] = {
    "axis": lambda x: op("elementwise_sub", {"X": image(x).transpose([0, 2, 1, 3]), "Y": weight(4)}, axis=1),
    "axis_of_first": lambda x: op("elementwise_div", {"X": weight(4), "Y": image(x).transpose([0, 2, 1, 3])}, axis=1),
    "reduce_all": lambda x: op("reduce_sum", {"X": x}, dim=[0], reduce_all=True, keep_dim=True),
    "matmul": lambda x: op("matmul", {"X": x, "Y": weight(3, 4)}, transpose_Y=True, alpha=0.3),
    "mul": lambda x: op("mul", {"X": image(x), "Y": weight(24, 3)}, x_num_col_dims=2),
    "flatten2": lambda x: [op("flatten2", {"X": image(x)}, "Out XShape", axis=axis) for axis in (0, 1, 2)],
    "lookup_table": lambda x: op("lookup_table", {"W": weight(4, 2), "Ids": x.argmax(1, keepdim=True)}, padding_idx=1),
    "top_k": lambda x: op("top_k", {"X": x}, "Out Indices", k=2),
    "expand": lambda x: op("expand", {"X": x}, expand_times=[2, 3]),
    "interp": lambda x: [
        op(f"{method}_interp", {"X": image(x)}, scale=scale, interp_method=method, **_RESIZING)
        for method in ("bilinear", "nearest")
        for scale in (2.0, 1.3)
    ],
    "reshape_priority": lambda x: op(
        "reshape2",
        {"X": x, "ShapeTensor": [number(2), number(-1)], "Shape": paddle.shape(x)},
        "Out XShape",
        shape=[-1, -1],
    ),
    "tensor_attributes": lambda x: [
        paddle.sum(x, number(1, "int64")),
        paddle.pow(x.abs(), x.mean()),
        op("pow", {"X": x.abs(), "FactorTensor": number(3, "float32")}),
        op("scale", {"X": x, "ScaleTensor": number(3, "float32")}, scale=9.0, bias=1.0),
        paddle.clip(x, x.mean(), 9.0),
    ],
    "constants": lambda x: [
        x,
        paddle.full([2], 2**40 + 1, "int64"),
        paddle.full([], float("-inf")),
        op("fill_constant_batch_size_like", {"Input": x}, shape=[2, 1], output_dim_idx=1, dtype=5, value=1.5),
        op("fill_zeros_like", {"X": x}),
    ],
    "shuffle_channel": lambda x: op("shuffle_channel", {"X": x.reshape([-1, 4, 1, 1])}, group=2),
    "strided_item": lambda x: op(
        "strided_slice",
        {"Input": x},
        axes=[0, 1],
        starts=[1, 0],
        ends=[2, 4],
        strides=[1, 2],
        decrease_axis=[0],
        infer_flags=[1, 1],
    ),
    "multiclass_nms": lambda x: detections("multiclass_nms", "Out", x),
    "multiclass_nms2": lambda x: detections("multiclass_nms2", "Out Index", x),
    "first_versions": lambda x: [
        op("reshape", {"X": x}, shape=[0, 2, -1]),
        op("transpose", {"X": x}, axis=[1, 0]),
        op("share_data", {"X": x + 1}),
    ],
    "any_layout": lambda x: op(
        "conv2d",
        {"Input": image(x).transpose([0, 2, 1, 3]), "Filter": weight(2, 4, 1, 1)},
        "Output",
        data_format="AnyLayout",
    ),
    "written_twice": written_twice,
    "counts_its_runs": counts_its_runs,
    "untranslated": lambda x: (
        op("lrn", {"X": op("lrn", {"X": image(x)}, "Out MidOut")}, "Out MidOut") + op("soft_relu", {"X": image(x)})
    ),
}
