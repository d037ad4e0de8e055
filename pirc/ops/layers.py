"""Which `nn.Layer` each op belongs to. Paddle records it in `struct_name`, as a path such as `/Block_2/Linear/`."""

from __future__ import annotations

from collections.abc import Mapping

from pirc.ir import Operation, Program
from pirc.ops.registry import base_name
from pirc.ops.structure import FED_INPUTS, is_persistable

NO_LAYER = "(no layer)"
GRADIENTS = "(gradients)"
_MOST_USERS_SEARCHED = 16


def layer_of(op: Operation) -> str:
    """Return the layer that an op's `struct_name` gives, or an empty string."""
    return op.attrs.plain_string("struct_name") or str(op.attrs.get("struct_name", ""))


def assign_layers(program: Program, inherited: Mapping[Operation, str] = {}) -> dict[Operation, str]:
    """Return the layer of each op that has one. The result is empty if the program names no layers.

    Paddle names no layer for parameters, so these belong to the first layer that uses them, as do the ops that work on
    constants alone. A gradient op belongs to the layer of its forward op, under `/(gradients)/`. `inherited` gives
    layers for ops that lost theirs, as the ops that Paddle fuses do.
    """
    ops = program.walk()
    layers = {op: layer for op in ops if (layer := layer_of(op) or inherited.get(op))}
    if not layers:
        return {}
    constant: dict[Operation, None] = {}
    for op in ops:
        is_fed = op.name in FED_INPUTS and not any(map(is_persistable, op.results))
        if not is_fed and all(value.op in constant for value in op.inputs):
            constant[op] = None
    for op in ops:
        if op not in layers and (name := base_name(op.name)).endswith("_grad"):
            layers[op] = f"/{GRADIENTS}{_forward_layer(op, name.removesuffix('_grad'), layers)}"
    for op in reversed(constant):
        users = (user for result in op.results for user, _ in result.uses)
        if op not in layers and (layer := next(filter(None, map(layers.get, users)), "")):
            layers[op] = layer
    return layers


def _forward_layer(gradient: Operation, name: str, layers: dict[Operation, str]) -> str:
    """Find the layer of a gradient's forward op, which is the op of that name that shares most values with it."""
    inputs = gradient.inputs
    users = [user for value in inputs if len(value.uses) <= _MOST_USERS_SEARCHED for user, _ in value.uses]
    near = [op for op in [*users, *(value.op for value in inputs)] if op and base_name(op.name) == name]
    return layers.get(max(near, key=near.count), "/") if near else "/"


def layer_path(layer: str) -> tuple[str, ...]:
    """Split a layer such as `/Block_2/Linear/` into `("Block_2", "Linear")`."""
    return tuple(filter(None, layer.split("/")))
