"""Draws a program in Graphviz's DOT language with each layer folded into one box."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from pirc.errors import counted, listed
from pirc.ir import Operation, Program, Value
from pirc.ops.layers import GRADIENTS, layer_path
from pirc.ops.structure import FED_INPUTS, OUTPUTS, PARAMETERS, is_persistable, port_name
from pirc.text.dot import INPUT, OUTPUT, Edge, Picture, quoted, short_type

_LAYER, _GRADIENT = 'fillcolor="#ede9fe"', 'fillcolor="#ffedd5"'


class _Layer(NamedTuple):
    path: tuple[str, ...]
    stretch: int  # a layer's own ops, before and after an inner layer, are drawn apart so that no arrow leads back


Box = _Layer | Operation | str  # a layer, an op that is drawn alone, or the name of the ops that share a box


def print_layers_dot(program: Program, layers: Mapping[Operation, str], depth: int) -> str:
    """Return DOT text that has a box for each layer, and another for its gradient ops.

    Layers deeper than `depth` go into the box of their outer layer.
    """
    boxes = _boxes(program, layers, depth)
    members: defaultdict[Box, list[Operation]] = defaultdict(list)
    # Boxes come in the order that they run, which Paddle's list of parameters would upset.
    for op in sorted(boxes, key=lambda op: not op.operands and op in layers):
        members[boxes[op]].append(op)
    picture = Picture()
    nodes = {box: picture.node(1, *_look(box, ops)) for box, ops in members.items()}
    flows: defaultdict[tuple[Box, Box], dict[Value, None]] = defaultdict(dict)
    for op, box in boxes.items():
        for value in op.inputs:
            if value.op in boxes and value.op and boxes[value.op] != box:
                flows[boxes[value.op], box][value] = None
    for (source, target), values in flows.items():
        first = next(iter(values))
        label = [counted(len(values), "value")] if len(values) > 1 else [first.name, short_type(first.type)]
        name = "/".join(source.path[-2:]) if isinstance(source, _Layer) else label[0]
        picture.edges.append(Edge(nodes[source], nodes[target], label, name))
    return picture.text()


def _boxes(program: Program, layers: Mapping[Operation, str], depth: int) -> dict[Operation, Box]:
    """Assign a box to each op that is drawn.

    Constants, weights and optimizer state that are in no layer are left out.
    """
    boxes: dict[Operation, Box] = {}
    paths = {layer: layer_path(layer)[: depth + layer.startswith(f"/{GRADIENTS}")] for layer in {"", *layers.values()}}
    opened = {path[:end] for path in paths.values() for end in range(len(path))}
    latest = _Layer((), 0)
    for op in program.walk():
        path = paths[layers.get(op, "")]
        is_input = op.name in FED_INPUTS and not any(map(is_persistable, op.results))
        if is_input or op.name in OUTPUTS:
            boxes[op] = op
        elif path and path != (GRADIENTS,):
            if op.operands and path != latest.path:
                latest = _Layer(path, latest.stretch + 1)
            boxes[op] = _Layer(path, latest.stretch if path in opened else 0)
        elif any(value.op in boxes for value in op.inputs):
            boxes[op] = _box_outside_layers(op, boxes)
    for op in reversed(boxes):
        users = (boxes.get(user) for result in op.results for user, _ in result.uses)
        if not op.operands and isinstance(own := boxes[op], _Layer):
            boxes[op] = next((box for box in users if isinstance(box, _Layer) and box.path == own.path), own)
    return boxes


def _box_outside_layers(op: Operation, boxes: dict[Operation, Box]) -> Box:
    if op.name.endswith("_") and op.inputs and is_persistable(op.inputs[0]):
        return op.short_name  # an optimizer has one op for each weight
    # The sums and copies between gradient ops would outnumber the layers.
    sources = [boxes[value.op] for value in op.inputs if value.op and value.op in boxes]
    return next((box for box in sources[::-1] if isinstance(box, _Layer) and box.path[0] == GRADIENTS), op)


def _look(box: Box, ops: list[Operation]) -> tuple[list[str], str]:
    if isinstance(box, str):
        return [f"{box} × {len(ops):,}"], ""
    if isinstance(box, Operation):
        is_port = box.name in FED_INPUTS or box.name in OUTPUTS
        style = OUTPUT if box.name in OUTPUTS else INPUT
        return ([box.name.rpartition(".")[2], port_name(box)], style) if is_port else ([box.short_name], "")
    names = Counter(op.short_name for op in ops if op.operands).most_common()
    tooltip = quoted(["/".join(box.path), listed([f"{count} {name}" for name, count in names], 12)], 1000)
    weights = sum(op.name in PARAMETERS for op in ops)
    size = counted(len(ops), "op") + f", {counted(weights, 'parameter')}" * bool(weights)
    is_gradient = box.path[0] == GRADIENTS
    title = "/".join(box.path[is_gradient:][-2:])
    return [f"∂ {title}" if is_gradient else title, size], f"{_GRADIENT if is_gradient else _LAYER}, tooltip={tooltip}"
