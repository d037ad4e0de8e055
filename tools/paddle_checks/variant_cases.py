"""Operands, attributes and results with which each op that has a variant can be run.

An op that is not listed takes and gives tensors of one shape. `N` is a size that a program may leave unknown.
"""

from __future__ import annotations

from typing import NamedTuple

from pirc.ir import DType

N = -1


class Tensor(NamedTuple):
    shape: tuple[int, ...] = (N, 37)
    dtype: DType | None = None  # None for the one that the sweep is trying
    bounds: tuple[float, float] | None = None
    batch: int = 5  # what N is in a run

    @property
    def actual_shape(self) -> tuple[int, ...]:
        return tuple(self.batch if size == N else size for size in self.shape)


# A float stands for a `full`, a tuple for a `full_int_array`, a list for a `combine`, and None for an absent operand.
Operand = Tensor | list[Tensor] | float | tuple[int, ...] | None


class Case(NamedTuple):
    operands: dict[str, Operand] = {}  # noqa: RUF012
    attrs: dict[str, object] = {}  # noqa: RUF012
    results: dict[int, Tensor | None] = {}  # noqa: RUF012  (None for one that holds nothing to compare)
    usual: Tensor = Tensor()  # each operand and result that is not given


def _indices(bound: int, *shape: int) -> Tensor:
    return Tensor(shape, DType.INT64, (0, bound))


ATTRIBUTES: dict[str, object] = {
    "accumulate": False, "alpha": 0.7, "axis": -1, "beta": 1.5, "bias": 0.25, "bias_after_scale": True,
    "bit_length": 8, "data_format": "NCHW", "data_layout": "NCHW", "decimals": 1, "diag_num": 0, "diag_step": 0,
    "diag_val": 1.0, "diagonal": 1, "dim": 1, "dim1": 0, "dim2": 1, "eps": 0.01, "epsilon": 1e-5, "exclusive": False,
    "fix_seed": True, "flatten": False, "from": 0, "groups": 2, "ignore_index": -100, "include_self": True,
    "is_arithmetic": True, "is_test": False, "lambda": 20.0, "max": 1.0, "max_norm": 1.0, "mean": 0.0, "min": -1.0,
    "momentum": 0.9, "moving_rate": 0.9, "n": 2, "negative_slope": 0.1, "normalize": False,
    "numeric_stable_mode": True, "offset": 0, "only_observer": False, "overwrite": True, "p": 2.0, "pivot": True,
    "qmax": 127, "qmin": -128, "quant_axis": -1, "reduction": 2, "reverse": False, "round_type": 0, "seed": 7,
    "slope": 0.2, "soft_label": False, "std": 1.0, "t_max": 0.5, "t_min": -0.5, "threshold": 0.3, "to": 9,
    "trainable_statistics": False, "use_global_stats": False, "use_softmax": True, "value": 0.5, "window_size": 1,
    "wrap": False, "y": 3.0, "append": False, "target_lod": (0, 5),
}  # fmt: skip

_PROBABILITY, _MASK = Tensor(bounds=(0.1, 0.9)), Tensor(dtype=DType.BOOL)
_ONE, _COLUMN = Tensor((1,), bounds=(0.5, 2)), Tensor((N, 1))
_IMAGE, _CHANNELS, _GROUPS = Tensor((N, 4, 3, 3)), Tensor((4,), bounds=(0.5, 2)), Tensor((N, 2), bounds=(0.5, 2))
_SQUARE, _CUBE, _ROWS = Tensor((5, 5)), Tensor((N, 1, 37)), Tensor((3, 37))
_LABELS = {"label": _indices(37, N, 1)}
_SLICE: dict[str, Operand] = {"starts": (1,), "ends": (4,), "steps": (1,)}
_SLICE_AXES: dict[str, object] = {"axes": (0,), "decrease_axes": (), "none_axes": ()}
_FLATTEN: dict[str, object] = {"start_axis": 1, "stop_axis": 2}
_STATISTICS = dict.fromkeys(("mean", "variance", "scale", "bias"), _CHANNELS)
_DROPOUT: dict[str, Operand] = {"seed_tensor": None, "p": 0.4}
_OBSERVED: dict[str, Operand] = {"in_scale": _ONE, "in_accum": _ONE, "in_state": _ONE}
_LINEAR: dict[str, Operand] = {**_OBSERVED, "scale": _ONE, "zero_point": _ONE}
_STATES = dict.fromkeys((1, 2, 3), _ONE)
_DIRECTIONS = [{"exclusive": a, "reverse": b} for a in (False, True) for b in (False, True)]
_TESTING = [{"is_test": False}, {"is_test": True}]
_ONE_GRADIENT = [Case(), Case({"grad_y_grad": None})]

CASES: dict[str, list[Case]] = {
    "add_double_grad": _ONE_GRADIENT,
    "add_n": [Case({"inputs": [Tensor()] * 3})],
    "addmm": [Case({"x": Tensor((N, 3)), "y": _ROWS})],
    "affine_channel": [Case({"scale": _CHANNELS, "bias": _CHANNELS}, usual=_IMAGE)],
    "affine_channel_grad": [Case({"scale": _CHANNELS, "bias": _CHANNELS}, {}, {1: _CHANNELS, 2: _CHANNELS}, _IMAGE)],
    "baddbmm": [Case({"x": Tensor((N, 1, 3)), "y": Tensor((N, 3, 37))}, usual=_CUBE)],
    # Only the variant fills in the running statistics.
    "batch_norm": [
        Case({**_STATISTICS}, {**mode}, dict.fromkeys(range(1, 6)), _IMAGE)
        for mode in (*_TESTING, {"use_global_stats": True})
    ],
    "batch_norm_double_grad": [
        Case(dict.fromkeys(("x", "grad_out", "grad_x_grad"), _IMAGE), {}, {0: _IMAGE, 2: _IMAGE}, _CHANNELS)
    ],
    "bce_loss": [Case(usual=_PROBABILITY)],
    "bce_loss_grad": [Case(usual=_PROBABILITY)],
    "cast": [Case(attrs={"dtype": DType.FLOAT32})],
    "clip": [Case({"min": -0.5, "max": 0.5})],
    "clip_grad": [Case({"min": -0.5, "max": 0.5})],
    "cross_entropy_with_softmax": [
        Case({**_LABELS}, {}, {1: _COLUMN}),
        Case({**_LABELS, "input": _PROBABILITY}, {"use_softmax": False}, {1: _COLUMN}),
        Case({}, {"soft_label": True}, {1: _COLUMN}),
    ],
    "cross_entropy_with_softmax_grad": [
        Case({**labels, "loss_grad": _COLUMN}, {"soft_label": not labels, "use_softmax": uses}, usual=_PROBABILITY)
        for labels in (_LABELS, {})
        for uses in (True, False)
    ],
    "cumprod": [Case(attrs={**direction}) for direction in _DIRECTIONS],
    "cumsum": [
        *(Case({"axis": 1.0}, {**direction}) for direction in _DIRECTIONS),
        Case({"axis": -1.0}, {"flatten": True}, {0: Tensor((25,))}, _SQUARE),
    ],
    "dequantize_linear": [Case(_LINEAR, {"is_test": True}, dict.fromkeys(_STATES))],
    "divide_double_grad": _ONE_GRADIENT,
    "dropout": [
        Case(_DROPOUT, {**mode, "mode": scaling}, {1: None})
        for mode in _TESTING
        for scaling in ("upscale_in_train", "downgrade_in_infer")
    ],
    "fake_quantize_dequantize_moving_average_abs_max": [Case(_OBSERVED, {}, {**_STATES})],
    "fake_quantize_moving_average_abs_max": [Case(_OBSERVED, {}, {**_STATES})],
    "fake_quantize_range_abs_max": [Case({**_OBSERVED, "iter": _indices(1, 1)}, {}, {1: _ONE, 2: _ONE})],
    "fill": [Case({"value": 0.5})],
    "fill_diagonal_tensor": [Case({"y": Tensor((5,))}, usual=_SQUARE)],
    "fill_diagonal_tensor_grad": [Case(usual=_SQUARE)],
    "fill_grad": [Case({"value": 0.5})],
    "flatten": [Case({"x": _CUBE}, _FLATTEN)],
    "flatten_grad": [Case({"x": _CUBE}, {}, {0: _CUBE})],
    "gammaincc": [Case(usual=_PROBABILITY)],
    "group_norm_grad": [
        Case({**_STATISTICS, "mean": _GROUPS, "variance": _GROUPS}, {}, {1: _CHANNELS, 2: _CHANNELS}, _IMAGE)
    ],
    "hardsigmoid_grad": [Case(attrs={"offset": 0.5})],
    "identity_loss": [Case(), Case({"x": _ONE}, {"reduction": 0}, {0: Tensor(())})],
    "increment": [Case(attrs={"value": 2.0}, usual=_ONE)],
    "index_add": [Case({"index": _indices(5, 3), "add_value": _ROWS}, {"axis": 0})],
    "index_add_grad": [Case({"index": _indices(5, 3), "add_value": _ROWS}, {"axis": 0}, {1: _ROWS})],
    "index_put": [
        Case({"indices": [_indices(5, 3)], "value": _ROWS}, {"accumulate": adds}) for adds in (False, True)
    ],
    "l1_norm": [Case({"x": _ONE}, {}, {0: Tensor(())})],
    "legacy_reshape": [Case({"shape": (0, 1, 37)}, {}, {0: _CUBE})],
    "lod_reset": [Case({"y": None})],
    "lu": [Case({}, {}, {1: Tensor((5,), DType.INT32), 2: None}, _SQUARE)],
    "lu_grad": [Case({"pivots": Tensor((5,), DType.INT32, (1, 6))}, usual=_SQUARE)],
    "masked_fill": [Case({"mask": _MASK, "value": value}) for value in (_ONE, Tensor())],
    "masked_fill_grad": [Case({"mask": _MASK, "value": value}, {}, {1: value}) for value in (_ONE, Tensor())],
    "moving_average_abs_max_scale": [Case(_OBSERVED, {}, {0: None, **_STATES})],
    "multiply_double_grad": _ONE_GRADIENT,
    "put_along_axis": [
        Case({"indices": _indices(37, N, 1), "values": _COLUMN}, {"axis": 1, "reduce": how, "include_self": includes})
        for how in ("assign", "add", "mul", "mean", "amax")
        for includes in (True, False)
    ],
    "quantize_linear": [Case(_LINEAR, {}, {**_STATES}), Case(_LINEAR, {"is_test": True}, dict.fromkeys(_STATES))],
    "renorm": [Case(attrs={"axis": 1})],
    "reshape": [Case({"shape": (0, 1, 37)}, {}, {0: _CUBE}), Case({"shape": (37, -1)}, {}, {0: Tensor((37, N))})],
    "reshape_double_grad": [Case({"grad_x_grad": _CUBE})],
    "reshape_grad": [Case({"x": _CUBE}, {}, {0: _CUBE})],
    "scale": [Case({"scale": 3.0}, {"bias": 2.0, "bias_after_scale": after}) for after in (True, False)],
    "scatter": [Case({"index": _indices(5, 3), "updates": _ROWS}, {"overwrite": sets}) for sets in (True, False)],
    "set_value": [Case(_SLICE, {**_SLICE_AXES, "shape": (1,), "values": (2.0,)})],
    "set_value_with_tensor": [Case({**_SLICE, "values": _ROWS}, _SLICE_AXES)],
    "sigmoid_cross_entropy_with_logits": [Case(attrs={"normalize": divides}) for divides in (False, True)],
    "sigmoid_cross_entropy_with_logits_grad": [Case(attrs={"normalize": divides}) for divides in (False, True)],
    "squeeze": [Case({"x": _CUBE, "axis": (1,)})],
    "squeeze_grad": [Case({"x": _CUBE, "axis": (1,)}, {}, {0: _CUBE})],
    "subtract_double_grad": [*_ONE_GRADIENT],
    "unsqueeze": [Case({"axis": (1,)}, {}, {0: _CUBE})],
    "unsqueeze_grad": [Case({"out_grad": _CUBE, "axis": (1,)})],
    "where": [Case({"condition": _MASK})],
}  # fmt: skip
