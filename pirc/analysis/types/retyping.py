"""Chooses the types to declare, so that the text shows what inference knows and regions and vectors still agree."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.analysis.types.inference import Types
from pirc.ir import Operation, TensorType, Type, Value, VectorType, vector_type
from pirc.ops.structure import COMBINE, POP, RUN_ONCE, SPLIT, WHILE, push_of, terminator


def retypings(types: Types) -> dict[Value, Type]:
    """Return a better type for each value whose declared type is not the most exact one."""
    program = types.program
    # A static type that its rule confirms is exact, and most are.
    doubted = types.doubted
    open_ = [value for value in program.values() if value in doubted or "-1" in value.type.text]
    new = {value: exact for value in open_ if (exact := types.exact_type(value)) is not value.type}
    if new:
        for op in program.walk():
            for receivers, sources in _flows(op) if op.regions or op.name == POP else ():
                _reconcile(receivers, sources, new)
        for op in program.find(COMBINE, SPLIT):
            vector, items = (op.result, op.operands) if op.name == COMBINE else (op.operand(0), op.results)
            if (
                isinstance(vector.type, VectorType)
                and not new.keys().isdisjoint([vector, *items])
                and None not in items
            ):
                new[vector] = vector_type(new.get(item, item.type) for item in filter(None, items))
    return {value: type for value, type in new.items() if type is not value.type}


def _flows(op: Operation) -> Iterator[tuple[list[Value], list[Value | None]]]:
    """For each result of a region or a pop, yield the values that receive it and the values that supply it."""
    yields = [end.operands for block in op.blocks if (end := terminator(block))]
    for index, result in enumerate(op.results):
        if op.name == WHILE:
            sources = [value for values in (op.operands, *yields) for value in values[index + 1 : index + 2]]
            yield [result, *op.blocks[0].args[index : index + 1]], sources
        elif op.name in RUN_ONCE:
            yield [result], [value for values in yields for value in values[index : index + 1]]
        elif push := push_of(op):
            yield [result], list(push.operands[index + 1 : index + 2])


def _reconcile(receivers: list[Value], sources: list[Value | None], new: dict[Value, Type]) -> None:
    values = [value for value in (*receivers, *sources) if value is not None]
    tensors = [type for value in values if isinstance(type := new.get(value, value.type), TensorType)]
    if len({(type.dtype, type.rank) for type in tensors}) > 1:
        # A placeholder, or a branch that never runs, agrees only with the type that Paddle declared wrongly.
        for value in values:
            new.pop(value, None)
        return
    clashes = [len(set(sizes) - {-1}) > 1 for sizes in zip(*(type.shape for type in tensors), strict=True)]
    for value in receivers if any(clashes) else ():
        if isinstance(type := new.get(value, value.type), TensorType):
            new[value] = type.like([-1 if clash else size for clash, size in zip(clashes, type.shape, strict=True)])
