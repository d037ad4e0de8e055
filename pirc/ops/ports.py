"""Makes the ops through which a program takes and gives tensors, as Paddle's export writes them."""

from __future__ import annotations

from collections.abc import Container, Mapping
from math import inf

from pirc.ir import KernelKey, Operation, Place, Program, TensorType, Value
from pirc.ops.builder import Builder
from pirc.ops.structure import DATA, FETCH, PARAMETER, port_name

_PARAMETER_FLAGS = {
    "is_distributed": False, "is_parameter": True, "need_clip": True, "persistable": True, "trainable": False,
}  # fmt: skip


def data_op(build: Builder, name: str, type: TensorType) -> Operation:
    """Build the op for an input. It is in the kernel dialect if the type is, as `cpu_tensor` is."""
    attrs = {"dtype": type.dtype, "name": name, "place": Place("undefined", 0), "shape": type.shape}
    op = build.op(DATA, [], [type], attrs)
    if type.kind.endswith("_tensor"):
        key = KernelKey("Undefined", "Undefined(AnyLayout)", str(type.dtype))
        op.rename(DATA, '"data(phi_kernel)"')
        op.attrs = op.attrs.updated({"kernel_key": key, "kernel_name": "data", "op_name": DATA})
    return op


def parameter_op(build: Builder, name: str, type: TensorType) -> Operation:
    """Build the op that reads a parameter."""
    flags = {key: (flag,) for key, flag in _PARAMETER_FLAGS.items()}
    return build.op(PARAMETER, [], [type], {**flags, "parameter_name": name})


def fetch_op(build: Builder, name: str, value: Value) -> Operation:
    """Build the op for an output. Once it is in the program, call `number_fetches` to give it its column."""
    return build.op(FETCH, [value], [value.type], {"col": 0, "name": name, "persistable": (True,)})


def fetch_columns(program: Program) -> dict[str, int]:
    """Return the column of each fetch by its name. The predictor lists its outputs in that order."""
    return {port_name(op): column for op in program.find(FETCH) if type(column := op.attrs.get("col")) is int}


def number_fetches(program: Program, build: Builder, columns: Mapping[str, int] = {}) -> None:
    """Number the fetches from 0, since the predictor allows no gap.

    Those named in `columns` come first, in that order. The others follow in the order of the ops.
    """
    fetches = sorted(program.find(FETCH), key=lambda op: columns.get(port_name(op), inf))
    for column, fetch in enumerate(fetches):
        if fetch.attrs.get("col") != column:
            fetch.attrs = fetch.attrs.updated({"col": build.attribute(FETCH, "col", column)})


def unused_name(stem: str, taken: Container[str]) -> str:
    """Add underscores to a name until it is not taken."""
    while stem in taken:
        stem += "_"
    return stem
