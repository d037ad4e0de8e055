"""Saved models of any size in the shapes that make passes on weights, and cures, quadratic."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

import pirc
from benchmarks.generated import FLAG, MATRIX, NO_TRANSPOSE, Text
from pirc.ir import DType, Place
from pirc.ops.structure import port_name

ROWS, WEIGHT = "tensor<1x16xf32>", "tensor<16x16xf32>"  # the smallest weight that `share-weights` looks at
LARGE_WEIGHT = "tensor<4096x4096xf32>"  # 64 MiB


def _ints(text: Text, number: int) -> str:
    attrs = f"dtype:int64,place:Place(cpu),value:[{number}]"
    return text.apply("full_int_array", attrs=attrs, type="tensor<1xi64>")


def _concat(text: Text, items: list[str], rows: int) -> str:
    vector = text.apply("builtin.combine", *items, type=f"vec[{','.join(str(text.types[item]) for item in items)}]")
    axis = text.apply("full", attrs="dtype:int32,place:Place(cpu),shape:[1],value:0", type="tensor<1xi32>")
    return text.apply("concat", vector, axis, type=f"tensor<{rows}x16xf32>")


def _step(text: Text, value: str) -> str:
    return text.apply("tanh", value, type=text.types[value])


def _times(text: Text, value: str, weight: str) -> str:
    return text.apply("matmul", value, weight, attrs=NO_TRANSPOSE, type=text.types[value])


def _many_ifs(text: Text, op_count: int) -> str:
    value, weight, zero = text.data(), text.parameter(), text.parameter("tensor<f32>")
    for _ in range(op_count // 8):
        axes = text.apply("full_int_array", attrs="dtype:int64,place:Place(cpu),value:[]", type="tensor<0xi64>")
        mean = text.apply("mean", value, axes, attrs="keepdim:false", type="tensor<f32>")
        is_positive = text.apply("greater_than", mean, zero, type=FLAG)
        value = text.branch(is_positive, lambda: text.apply("add", value, weight, type=MATRIX), value)  # noqa: B023
    return value


def _concat_chain(text: Text, op_count: int) -> str:
    whole = row = text.data(ROWS)
    for index in range(op_count // 4):
        whole = _concat(text, [whole, row := _step(text, row)], index + 2)
    return whole


def _slices_of_concat(text: Text, op_count: int) -> str:
    total = row = text.data(ROWS)
    rows = [row := _step(text, row) for _ in range(op_count // 5)]
    whole = _concat(text, rows, len(rows))
    for index in range(len(rows)):
        bounds, attrs = (_ints(text, index), _ints(text, index + 1)), "axes:[0],decrease_axis:[],infer_flags:[1]"
        total = text.apply("add", total, text.apply("slice", whole, *bounds, attrs=attrs, type=ROWS), type=ROWS)
    return total


def _own_weights(text: Text, op_count: int) -> str:
    value = text.data(ROWS)
    for _ in range(op_count // 3):
        value = _step(text, _times(text, value, text.parameter(WEIGHT)))
    return value


def _one_operand(text: Text, op_count: int) -> str:
    total = x = text.data(ROWS)
    for _ in range(op_count // 4):
        total = text.apply("add", total, _step(text, _times(text, x, text.parameter(WEIGHT))), type=ROWS)
    return total


def _one_weight(text: Text, op_count: int) -> str:
    value, weight = text.data(ROWS), text.parameter(WEIGHT)
    for _ in range(op_count // 4):
        value = _step(text, text.scale(_times(text, value, weight), 0.3))
    return value


def _large_weights(text: Text, layer_count: int) -> str:
    """Each layer is followed by a scale, which `simplify` folds into its weight."""
    value = text.data("tensor<1x4096xf32>")
    for _ in range(layer_count):
        value = _step(text, text.scale(_times(text, value, text.parameter(LARGE_WEIGHT)), 0.3))
    return value


def _large_siblings(text: Text, layer_count: int) -> str:
    """All layers read one operand, so `merge-layers` joins their weights."""
    x = text.data("tensor<1x4096xf32>")
    total, *others = (_step(text, _times(text, x, text.parameter(LARGE_WEIGHT))) for _ in range(layer_count))
    for other in others:
        total = text.apply("add", total, other, type=text.types[total])
    return total


def _large_constant_chains(text: Text, layer_count: int) -> str:
    """Each weight goes through several ops, which `fold-constants` runs."""
    value = text.data("tensor<1x4096xf32>")
    for weight in [text.parameter(LARGE_WEIGHT) for _ in range(layer_count)]:
        turned = text.apply("transpose", _step(text, weight), attrs="perm:[1,0]", type=LARGE_WEIGHT)
        value = _step(text, _times(text, value, _step(text, turned)))
    return value


# Each shape, and how many of each weight's first rows are zero.
MODELS: dict[str, tuple[Callable[[Text, int], str], int]] = {
    "many ifs": (_many_ifs, 0),
    "concat chain": (_concat_chain, 0),
    "slices of a concat": (_slices_of_concat, 0),
    "weights that start alike": (_own_weights, 8),
    "equal weights": (_own_weights, 16),
    "one operand": (_one_operand, 0),
    "one weight": (_one_weight, 0),
}
LARGE = {"scaled": _large_weights, "one large operand": _large_siblings, "constant chains": _large_constant_chains}


def _shape(op: pirc.Operation) -> tuple[int, ...]:
    return getattr(op.result.type, "shape", ())


def write_model(shape: str, size: int, path: Path) -> None:
    """`size` counts ops, or layers for a shape in LARGE."""
    build, zero_rows = (LARGE[shape], 0) if shape in LARGE else MODELS[shape]
    text, random = Text(), np.random.default_rng(0)
    result = build(text, size)
    text.op("fetch", [result], [text.types[result]], 'col:0,name:"out"')
    program = pirc.parse(str(text))
    for op in program.find("pd_op.data"):
        op.attrs = op.attrs.updated({"dtype": DType.FLOAT32, "place": Place("cpu"), "shape": _shape(op)})
    program.weights = {}
    for op in program.find("builtin.parameter"):
        weight = np.asarray(random.random(_shape(op), np.float32))
        if zero_rows:
            weight[:zero_rows] = 0
        program.weights[port_name(op)] = weight
    pirc.save(program, path)


if __name__ == "__main__":
    import sys

    write_model(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
