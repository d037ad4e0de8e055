"""How a program spreads over its processes: its meshes, and the parameters that each rank holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from pirc.ir import DistTensorType, Mesh, Program, ShapedType, Type, Value, tensor_type
from pirc.ops.distributed import SHARD_TENSOR, dist_tensors, ranks_of


def find_meshes(program: Program) -> list[Mesh]:
    """List the meshes of the program's tensors in order of appearance. A program that is not distributed has none."""
    types = dict.fromkeys(value.type for value in program.values())
    return list(dict.fromkeys(tensor.layout.mesh for tensor in dist_tensors(types)))


def find_ranks(program: Program) -> tuple[int, ...]:
    """The ranks that the program's meshes name, in order."""
    return tuple(sorted(ranks_of(program.walk())))


def parameter_bytes_by_rank(parameters: Iterable[Value], meshes: Iterable[Mesh]) -> dict[int, int]:
    """Add up the bytes of parameters that each rank holds. The layouts must verify.

    A parameter with no layout is whole on every rank, and one of unknown size is left out.
    """
    by_mesh: Counter[Mesh | None] = Counter()
    for type in map(_annotated_type, parameters):
        if isinstance(type, DistTensorType):
            by_mesh[type.layout.mesh] += tensor_type(type.local_shape, type.element).byte_count or 0
        elif isinstance(type, ShapedType):
            by_mesh[None] += type.byte_count or 0
    by_rank: dict[int, int] = {}
    for mesh in meshes:
        for rank in mesh.process_ids or ():
            by_rank[rank] = by_rank.get(rank, by_mesh[None]) + by_mesh[mesh]
    return dict(sorted(by_rank.items()))


def _annotated_type(parameter: Value) -> Type:
    """The type that it will have once `mix2dist` has run."""
    annotations = (user.result.type for user in parameter.users if user.name == SHARD_TENSOR and user.results)
    return next(annotations, parameter.type)
