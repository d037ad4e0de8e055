"""Fold each `dist_op.shard_tensor` annotation into the op that makes its tensor.

(%0) = data() -> tensor<4xf32>                            →    (%0) = data() -> pd_dist.tensor<4xf32, …>
(%1) = shard_tensor(%0) -> pd_dist.tensor<4xf32, …>            (%2) = relu(%0)
(%2) = relu(%1)
"""

from __future__ import annotations

from collections.abc import Sequence

from pirc.errors import InternalError, PirError
from pirc.ir import (
    Block,
    DistAttr,
    DistTensorType,
    Mesh,
    OpDistAttr,
    Operation,
    Program,
    TensorType,
    Type,
    Value,
    VectorType,
    dist_tensor_type,
    vector_type,
)
from pirc.ir.dist_attrs import SlotDistAttr
from pirc.ops.distributed import LAYOUTS_KEY, SHARD_TENSOR, dist_tensors, layout_of, op_layouts
from pirc.ops.structure import COMBINE, DATA, PARAMETER, SPLIT, is_persistable, port_name, result_flag
from pirc.passes.distributed.edits import AttributeEditor, bypass
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

# Each process can load or draw its own piece of these.
_SOURCES = (DATA, PARAMETER)
_RANDOM_OPS = ("pd_op.gaussian", "pd_op.randint")


@register_pass("mix2dist", aliases=["mix2dist_pass"])
def mix2dist(program: Program, rewriter: Rewriter) -> None:
    """Fold shard_tensor annotations into their producers, leaving a purely distributed program."""
    for annotation in program.find(SHARD_TENSOR):
        _require_foldable(program, annotation)
    _Folder(rewriter).fold_block(program.block)
    if left := program.find(SHARD_TENSOR):
        raise InternalError(f"mix2dist left the annotation on line {left[0].line}")


def _require_foldable(program: Program, annotation: Operation) -> None:
    place = program.locate(annotation)
    if len(annotation.operands) != 1 or not annotation.inputs or len(annotation.results) != 1:
        raise PirError(place, f"{SHARD_TENSOR} must have one operand and one result")
    value, given, wanted = annotation.inputs[0], annotation.inputs[0].type, annotation.result.type
    if not (
        isinstance(given, (TensorType, DistTensorType))
        and isinstance(wanted, DistTensorType)
        and (given.shape, given.element) == (wanted.shape, wanted.element)
    ):
        raise PirError(place, f"{SHARD_TENSOR} must give a pd_dist.tensor with the shape and dtype of {value}")
    if other := next((user for user, _ in value.uses if user is not annotation), None):
        message = f"cannot fold this annotation: {value} is also used by {other.citation}"
        raise PirError(place, message, remedy="call shard_tensor where the tensor is made, and use only its result")
    if value.op is None:
        raise PirError(place, f"cannot fold this annotation: {value} is an argument, which no op makes")
    if value.op.name == SHARD_TENSOR:
        message = f"cannot fold this annotation: {value} is annotated already, on line {value.op.line}"
        raise PirError(place, message, remedy="use reshard to change a layout")
    if value.op.name not in (*_SOURCES, *_RANDOM_OPS) and not wanted.layout.is_replicated:
        message = f"cannot fold this annotation: {value} is computed by {value.op.name}, so it can only be replicated"
        raise PirError(place, message, remedy="annotate it as replicated, then reshard it")


def _takes_layouts(op: Operation) -> bool:
    return op.name not in (COMBINE, SPLIT, "pd_op.pylayer") and not op.name.startswith("cf.")


class _Folder:
    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        self.report = rewriter.report
        self.editor = AttributeEditor(rewriter)
        self.replicated: set[Operation] = set()

    def fold_block(self, block: Block) -> None:
        """Fold the annotations of a block.

        As in Paddle, a nested block is finished before the ops after it, since the order decides some ops' meshes.
        """
        for op in block:
            for inner in op.blocks:
                self.fold_block(inner)
            if op.name == SHARD_TENSOR:
                self._fold(op)
        for op in block.walk():
            if LAYOUTS_KEY not in op.attrs and _takes_layouts(op):
                self._complete(op)
        for op in block:
            if op.name == PARAMETER and not op.result.uses and not self.rewriter.context.is_kept(op.result):
                self.report.applied(op, "unused-parameter", f"nothing uses '{port_name(op)}'")
                self.rewriter.erase(op)

    def _fold(self, annotation: Operation) -> None:
        value, result, layout = annotation.operand(0), annotation.result, layout_of(annotation.result)
        producer = value.op
        assert producer is not None and layout is not None
        self.report.applied(annotation, "fold-annotation", f"folded into {producer.citation}")
        if producer.name in (*_SOURCES, *_RANDOM_OPS):
            own = op_layouts(annotation) or OpDistAttr(layout.mesh, (), (layout,))
            if producer.name in _RANDOM_OPS:
                own = OpDistAttr(layout.mesh, self._replicate_shape(producer, layout), (layout,))
            stops = result_flag(result, "stop_gradient") is not False
            changes = {LAYOUTS_KEY: own, "stop_gradient": (stops,), "persistable": (is_persistable(result),)}
            self.editor.update(producer, changes)
            self.rewriter.set_type(value, result.type)
        else:
            self._replicate_ancestors(producer, layout)
        bypass(annotation, self.rewriter)

    def _replicate_shape(self, random_op: Operation, like: DistAttr) -> tuple[SlotDistAttr, ...]:
        for shape in random_op.inputs[:1]:
            self.rewriter.set_type(shape, _replicated_type(shape.type, like))
            if shape.op is not None and _takes_layouts(shape.op):
                layouts = OpDistAttr(like.mesh, (), _replicated_slots(shape.op.results, like))
                self.editor.update(shape.op, {LAYOUTS_KEY: layouts})
        return _replicated_slots(random_op.operands[:1], like)

    def _replicate_ancestors(self, start: Operation, like: DistAttr) -> None:
        pending = [start]
        while pending:
            op = pending.pop()
            if op in self.replicated or LAYOUTS_KEY in op.attrs:
                continue
            self.replicated.add(op)
            # A result that is in pieces stays so, and its user's op_dist_attr says that it must be gathered.
            if not all(tensor.layout.is_replicated for tensor in dist_tensors(value.type for value in op.results)):
                continue
            for result in op.results:
                self.rewriter.set_type(result, _replicated_type(result.type, like))
            if _takes_layouts(op):
                slots = _replicated_slots(op.operands, like), _replicated_slots(op.results, like)
                self.editor.update(op, {LAYOUTS_KEY: OpDistAttr(like.mesh, *slots)})
            pending += [value.op for value in op.inputs if value.op is not None]

    def _complete(self, op: Operation) -> None:
        """Give the op the layouts that its values have. Paddle lists a vector as it does a dense value."""
        operands, results = tuple(map(layout_of, op.operands)), tuple(map(layout_of, op.results))
        meshes = [layout.mesh for layout in (*operands, *results) if layout is not None]
        producers = {value.op: None for value in op.inputs if value.op is not None and layout_of(value) is None}
        meshes += [layouts.mesh for layouts in map(op_layouts, producers) if layouts is not None]
        if meshes:
            self.editor.update(op, {LAYOUTS_KEY: OpDistAttr(_merged(meshes), operands, results)})
            self.report.applied(op, "complete-layouts", f"{op.name} gets the layouts of its operands and results")


def _replicated_type(type: Type, like: DistAttr) -> Type:
    if isinstance(type, VectorType):
        return vector_type(_replicated_type(item, like) for item in type.items)
    if isinstance(type, (TensorType, DistTensorType)):
        return dist_tensor_type(type.shape, type.element, like.replicated(type.rank))
    return type


def _replicated_slots(values: Sequence[Value | None], like: DistAttr) -> tuple[SlotDistAttr, ...]:
    def layout(type: Type | None) -> DistAttr | None:
        return like.replicated(type.rank) if isinstance(type, (TensorType, DistTensorType)) else None

    types = [None if value is None else value.type for value in values]
    return tuple(tuple(map(layout, type.items)) if isinstance(type, VectorType) else layout(type) for type in types)


def _merged(meshes: list[Mesh]) -> Mesh:
    """Join several meshes into a flat one. As in Paddle, its processes come in the order of a Python set."""
    distinct = list(dict.fromkeys(meshes))
    if len(distinct) == 1:
        return distinct[0]
    processes: set[int] = set()
    for mesh in distinct:
        processes = processes.union(set(mesh.process_ids or ()))
    return Mesh((len(processes),), tuple(processes)) if processes else distinct[0]
