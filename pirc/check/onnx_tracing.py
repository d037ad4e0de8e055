"""Finding the op at which an ONNX file leaves its program.

Passes and fusions leave no names to pair, so tensors are paired by their contents. On each side, the trail leads back
from a wrong output through the tensors that the other side lacks. The earliest of those is where they part.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pirc.analysis.constants import constant_values
from pirc.check.tracing import projections
from pirc.engines.onnxruntime import OnnxFile
from pirc.errors import Diagnostic
from pirc.interp.interpreter import Interpreter
from pirc.interp.limits import Limits
from pirc.interp.observer import Observer
from pirc.interp.storage import arrays_in
from pirc.ir import Operation, Program, Value
from pirc.ops.structure import COMBINE, FETCH, INPUTS, ITEM_AT, SPLIT, port_name

_RTOL = 3e-4  # of a tensor's norm


class Tensors:
    """The tensors of one run of the main graph: the named ones, or all that depend on the inputs' contents."""

    def __init__(self, file: OnnxFile, feed: Mapping[str, Any], names: Collection[str] | None = None) -> None:
        self.file = file
        self.producers: dict[str, Any] = {}  # in the order of the nodes
        for node in file.proto.graph.node:
            is_computed = any(name in self.producers or name in feed for name in _operands(node))
            if is_computed and node.op_type not in ("Shape", "Size"):
                self.producers.update(dict.fromkeys(filter(None, node.output), node))
        made = file.tensors(feed, self.producers if names is None else names)
        self.outputs = [made[name] for name in file.output_names]
        self.arrays = {name: array for name, array in made.items() if isinstance(array, np.ndarray)}
        self._by_size: dict[int, list[tuple[str, Any]]] = defaultdict(list)
        for name, array in self.arrays.items():
            self._by_size[array.size].append((name, projections(array)[0]))

    def all_like(self, array: Any) -> list[str]:
        """The names of the tensors with about these elements in this order, the nearest first."""
        own, norm = projections(array)
        distances = {name: float(np.abs(own - other).max()) for name, other in self._by_size.get(array.size, ())}
        return sorted((name for name in distances if distances[name] <= _RTOL * norm), key=distances.__getitem__)

    def like(self, array: Any) -> str | None:
        """Return the name of the nearest tensor that also has this array's dtype."""
        return next((name for name in self.all_like(array) if self.arrays[name].dtype == array.dtype), None)


def _operands(node: Any) -> list[str]:
    """List the names that a node reads, including those that its branches or its body read."""
    inner = (each for attribute in node.attribute if attribute.HasField("g") for each in attribute.g.node)
    return [*node.input, *(name for each in inner for name in _operands(each))]


class _Pairer(Observer):
    def __init__(self, program: Program, tensors: Tensors) -> None:
        self.paired_names: set[str] = set()
        self.unpaired: set[Value] = set()
        self._program, self._tensors = program, tensors

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        if op.block is self._program.block and op.name not in INPUTS:
            for value, content in zip(op.results, results, strict=True):
                found = [self._tensors.all_like(array) for array in arrays_in(content)]
                self.paired_names.update(name for names in found for name in names)
                self.unpaired.update([] if all(found) else [value])


def first_divergence(
    interpreter: Interpreter, inputs: Mapping[str, Any], limits: Limits, tensors: Tensors, output: str
) -> Diagnostic | None:
    """Find the first op on the way to this output whose result the ONNX file does not have."""
    program, pairer = interpreter.program, _Pairer(interpreter.program, tensors)
    interpreter.run(inputs, limits=limits, observer=pairer, tolerates_types=True)
    names = {output}
    for name, node in reversed(tensors.producers.items()):
        if name in names:
            names.update(each for each in _operands(node) if each not in pairer.paired_names)
    values = {op.operand(0) for op in program.find(FETCH) if port_name(op) == output}
    suspects, unpaired = [], pairer.unpaired - constant_values(interpreter.context)
    for op in reversed(program.block.ops):
        if op.name not in INPUTS and not values.isdisjoint(op.results):
            values.update(value for inner in op.walk() for value in inner.inputs if value in unpaired)
            suspects += [op] * (op.name not in (COMBINE, SPLIT, ITEM_AT) and "shape" not in op.name.split(".")[1][:5])
    nodes = [node for name, node in tensors.producers.items() if name in names]
    if not suspects:
        return None
    cited = ((node, found) for node in nodes if (found := _cited(node, suspects)))
    node, op = next(cited, (next(iter(nodes), None), suspects[-1]))
    where = f", at the {node.op_type} node '{node.name}'" if node else ""
    return Diagnostic("note", program.locate(op), f"{op.result} = {op.name} is the first divergence{where}")


def _cited(node: Any, ops: Iterable[Operation]) -> Operation | None:
    """Find the op that a node comes from. pirc writes the op's line in the node's doc string."""
    line = re.search(r"at line (\d+)$", node.doc_string)
    return next((op for op in ops if line and op.line == int(line[1])), None)


def op_of_failure(program: Program, file: OnnxFile, message: str) -> Diagnostic | None:
    """Name the op that the innermost node in ONNX Runtime's error message comes from."""

    def nodes(graph: Any) -> Iterable[Any]:
        for node in graph.node:
            yield node
            yield from (inner for attribute in node.attribute for inner in nodes(attribute.g))

    names = re.findall(r"Name:'([^']*)'", message)[-1:]
    op = next((_cited(node, program.walk()) for node in nodes(file.proto.graph) if node.name in names), None)
    return Diagnostic("note", program.locate(op), f"that node comes from {op.name}") if op else None
