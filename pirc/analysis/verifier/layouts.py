"""A distributed layout fits its tensor and its mesh."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from pirc.errors import Diagnostic
from pirc.ir import DistTensorType, Layout, Operation, Program, Type, VectorType


def check_layouts(program: Program, ops: list[Operation]) -> Iterator[Diagnostic]:
    types = {result.type for op in ops for result in op.results}
    faults = {type: fault for type in types if (fault := type_fault(type))}
    for op in ops if faults else ():
        for result in op.results:
            if result.type in faults:
                yield Diagnostic("error", program.locate(result), f"the layout of {result.name} {faults[result.type]}")


def type_fault(type: Type) -> str | None:
    if isinstance(type, VectorType):
        return next(filter(None, map(type_fault, type.items)), None)
    return layout_fault(type.layout, type.rank) if isinstance(type, DistTensorType) else None


def layout_fault(layout: Layout, rank: int) -> str | None:
    mesh = layout.mesh
    if len(layout.dims_mapping) != rank:
        return f"maps {len(layout.dims_mapping)} dimensions, but the tensor has {rank}"
    if min(mesh.shape, default=1) < 1 or (mesh.process_ids is not None and len(mesh.process_ids) != prod(mesh.shape)):
        return f"has a mesh of shape {list(mesh.shape)} with the processes {list(mesh.process_ids or ())}"
    axes = [axis for axis in layout.dims_mapping if axis != -1] + [axis for axis, _ in layout.partial]
    if outside := [axis for axis in axes if not 0 <= axis < len(mesh.shape)]:
        return f"names mesh axis {outside[0]}, but the mesh has only {len(mesh.shape)}"
    if len(set(axes)) != len(axes):
        return f"names mesh axis {max(axes, key=axes.count)} more than once"
    return None
