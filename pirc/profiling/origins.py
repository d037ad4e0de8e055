"""Finds the model's op for each op of the program that Paddle compiled it to.

Paddle keeps an op's `struct_name`, so each op is given its number there. A fused op has none. It is one of the fusions
that `targets/` predicts, and its operands tell which.
"""

from __future__ import annotations

from collections import defaultdict

from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, Program, Value
from pirc.ops.registry import base_name
from pirc.ops.tensors import declared_shape
from pirc.targets import Target
from pirc.targets.fusions import Node
from pirc.targets.predictor import Predictor

_TAG = "pirc "
LAYOUT_CHANGE = "onednn_to_paddle_layout"
_PLUMBING = (LAYOUT_CHANGE, "shadow_feed", "shadow_feed_tensors", "memcpy")


def tagged(model: Program) -> Program:
    """Return a copy in which each op's `struct_name` holds its number. None of Paddle's passes reads that attribute."""
    copy = model.clone()
    for number, op in enumerate(copy.walk()):
        op.attrs = op.attrs.updated({"struct_name": f"{_TAG}{number}"})
    return copy


def kind_of(name: str) -> str:
    """Return an op's name without its dialect, and without the `_` of an inplace variant."""
    return base_name(name).rpartition(".")[2]


def origins(model: Program, compiled: Program, has_onednn: bool) -> dict[Operation, Node]:
    """Map each compiled op to the model's op or fusion that it came from, where that can be found.

    A change of layout belongs to the op whose result it changes.
    """
    predictor = Predictor(AnalysisContext(model), Target("3.3", has_onednn))
    nodes = predictor.fuser.nodes
    found: dict[Operation, Node] = {}
    for op in compiled.walk():
        if (layer := str(op.attrs.get("struct_name", ""))).startswith(_TAG):
            found[op] = nodes[predictor.ops[int(layer.removeprefix(_TAG))]]
    taken = set(found.values())
    waiting: dict[str, dict[Node, None]] = defaultdict(dict)
    for node in predictor.nodes:
        if node not in taken and node.result not in predictor.constants:
            waiting[kind_of(node.kind)][node] = None
    for op in compiled.walk():
        sources = [found[value.op] for value in op.inputs if value.op in found]
        if op in found:
            continue
        if kind_of(op.name) in _PLUMBING:
            found.update(dict.fromkeys([op], sources[0]) if sources else {})
        elif alike := waiting[kind_of(op.name)]:
            read = [each for node in sources for value in _results(node) for each in predictor.merged_with(value)]
            users = [nodes[user] for value in read for user in value.users if nodes[user] in alike]
            found[op] = min(users or [next(iter(alike))], key=lambda node: _unlikeness(op, node, users))
            del alike[found[op]]
    return found


def _results(node: Node) -> list[Value]:
    return node.result.op.results if node.result and node.result.op else []


def _unlikeness(op: Operation, node: Node, users: list[Node]) -> tuple[object, ...]:
    """A sort key that puts first the candidate with the same shapes and the most operands in common.

    Ties go to the earliest, since Paddle keeps the order of ops.
    """
    pairs = [
        *zip(op.operands[1:2], node.operands[1:2], strict=False),
        *zip(op.results[:1], [node.result], strict=False),
    ]
    return sum(declared_shape(a) != declared_shape(b) for a, b in pairs), -users.count(node), node.ops[-1].position()
