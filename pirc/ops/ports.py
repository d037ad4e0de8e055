"""Makes the ops through which a program takes and gives tensors, as Paddle's export spells them."""

from __future__ import annotations

from collections.abc import Container

from pirc.ir import KernelKey, Operation, Place, Program, TensorType, Value
from pirc.ops.builder import Builder
from pirc.ops.structure import DATA, FETCH, PARAMETER

_PARAMETER_FLAGS = {
    "is_distributed": False, "is_parameter": True, "need_clip": True, "persistable": True, "trainable": False,
}  # fmt: skip


def data_op(build: Builder, name: str, type: TensorType) -> Operation:
    """In the kernel dialect if the type is one of its own, such as `cpu_tensor`."""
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
    """Once it is in the program, `number_fetches` gives it its column."""
    return build.op(FETCH, [value], [value.type], {"col": 0, "name": name, "persistable": (True,)})


def number_fetches(program: Program, build: Builder) -> None:
    """The predictor takes outputs by column, and wants no gap among them."""
    for column, fetch in enumerate(program.find(FETCH)):
        if fetch.attrs.get("col") != column:
            fetch.attrs = fetch.attrs.updated({"col": build.attribute(FETCH, "col", column)})


def unused_name(stem: str, taken: Container[str]) -> str:
    """Add underscores to a name until it is not taken."""
    while stem in taken:
        stem += "_"
    return stem
