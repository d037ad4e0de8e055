"""Detects which ops have been edited since a program was read, by any means."""

from __future__ import annotations

from collections.abc import Sequence

from pirc.ir.operations import Operation


class Baseline:
    """Hashes of a program's ops. It holds no op, so it serves for a clone of the program too."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        self._ops = frozenset(map(_identity, ops))
        self._graph = _graph_hash(ops)

    def has(self, op: Operation) -> bool:
        """Whether the program had an op with this line, name, attributes and ranks when it was read."""
        return _identity(op) in self._ops

    def describes(self, ops: Sequence[Operation]) -> bool:
        """Whether these ops are unchanged, apart from the names of values, inputs and outputs."""
        return _graph_hash(ops) == self._graph


def _identity(op: Operation) -> int:
    is_port = "name" in op.attrs.text and "name" in op.attrs
    ranks = [len(getattr(value and value.type, "shape", ())) for value in (*op.operands[:1], *op.results[:1])]
    return hash((op.line, op.name, None if is_port else op.attrs.text, *ranks))


def _graph_hash(ops: Sequence[Operation]) -> int:
    places = {result: (place, result.index) for place, op in enumerate(ops) for result in op.results}
    edges = [places.get(value) or value.index if value else None for op in ops for value in op.operands]
    return hash((*map(_identity, ops), *edges, *[result.type.text for result in places]))
