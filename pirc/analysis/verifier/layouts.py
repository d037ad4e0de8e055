"""Checks that each distributed layout, in a type or in an `op_dist_attr`, fits its tensor and its mesh."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from math import prod

from pirc.errors import Diagnostic, counted
from pirc.ir import DistAttr, Mesh, Operation, Program, ShapedType, Type
from pirc.ir.types import interned_types
from pirc.ops.distributed import LAYOUTS_KEY, dist_tensors, op_layouts, stated_layouts


def check_layouts(program: Program) -> Iterator[Diagnostic]:
    """Report each distributed type whose mesh, mapping and placements disagree."""
    # Most runs have never met a distributed type, and are spared the walk.
    types = {value.type for value in program.values()} if any(dist_tensors(interned_types())) else set()
    if not any(dist_tensors(types)):
        return
    faults = {type: fault for type in types if (fault := _type_fault(type))}
    for value in program.values() if faults else ():
        if value.type in faults:
            yield Diagnostic("error", program.locate(value), f"the layout of {value} {faults[value.type]}")
    # An attribute mostly repeats its op's types, so their faults would be reported twice.
    if not faults:
        yield from _check_attributes(program)


def _check_attributes(program: Program) -> Iterator[Diagnostic]:
    valid: set[tuple[object, ...]] = set()
    for op in program.walk():
        signature = op.attrs.text, len(op.operands), *[value and value.type for value in (*op.operands, *op.results)]
        if signature in valid:
            continue
        if fault := _attribute_fault(op):
            yield Diagnostic("error", program.locate(op, LAYOUTS_KEY), fault)
        else:
            valid.add(signature)


def _type_fault(type: Type) -> str | None:
    return next(filter(None, (_layout_fault(tensor.layout, tensor.rank) for tensor in dist_tensors([type]))), None)


def _attribute_fault(op: Operation) -> str | None:
    layouts = op_layouts(op)
    if layouts is None:
        return None
    if fault := _mesh_fault(layouts.mesh):
        return f"{LAYOUTS_KEY} {fault}"
    for noun, values, slots in (("operand", op.operands, layouts.operands), ("result", op.results, layouts.results)):
        for value, type, layout in stated_layouts(values, slots):
            if isinstance(type, ShapedType) and (fault := _layout_fault(layout, type.rank)):
                return f"the layout that {LAYOUTS_KEY} gives {noun} {value} {fault}"
    return None


@lru_cache(maxsize=1024)
def _mesh_fault(mesh: Mesh) -> str | None:
    processes = mesh.process_ids
    if min(mesh.shape, default=1) < 1 or (processes is not None and mesh.shape and len(processes) != prod(mesh.shape)):
        return f"has a mesh of shape {list(mesh.shape)} with the processes {list(processes or ())}"
    if repeated := [process for process, count in Counter(processes).items() if count > 1]:
        return f"has process {repeated[0]} more than once in its mesh"
    return None


@lru_cache(maxsize=4096)
def _layout_fault(layout: DistAttr, rank: int) -> str | None:
    if len(layout.dims_mapping) != rank:
        return f"maps {counted(len(layout.dims_mapping), 'dimension')}, but the tensor has {rank}"
    if fault := _mesh_fault(layout.mesh):
        return fault
    axis_count = len(layout.mesh.shape)
    axes = Counter([axis for axis in layout.dims_mapping if axis != -1] + [axis for axis, _ in layout.partial])
    if outside := [axis for axis in axes if not 0 <= axis < axis_count]:
        return f"names mesh axis {outside[0]}, but the mesh has only {axis_count}"
    if repeated := [axis for axis, count in axes.items() if count > 1]:
        return f"names mesh axis {repeated[0]} more than once"
    return _placements_fault(layout, rank)


def _placements_fault(layout: DistAttr, rank: int) -> str | None:
    """Check that the placements agree with the mapping.

    They may cut one dimension along several mesh axes, of which the mapping can name only one.
    """
    for axis, (stated, mapped) in enumerate(zip(layout.axes, layout._replace(placements=None).axes, strict=True)):
        if stated.dim is not None and stated.dim >= rank:
            return f"has the placement {stated}, but the tensor has {counted(rank, 'dimension')}"
        is_second_cut = stated.dim is not None and mapped.kind == "Replicate" and layout.dims_mapping[stated.dim] != -1
        if (stated.kind, stated.dim) != (mapped.kind, mapped.dim) and not is_second_cut:
            return f"has the placement {stated} on mesh axis {axis}, where its mapping says {mapped}"
    return None
