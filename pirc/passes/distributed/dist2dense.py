"""Lower a distributed program to the dense one that each process runs, on its own piece of every tensor.

(%0) = data() {shape:[8,6]} -> pd_dist.tensor<8x6xf32, …Shard(dim=0)>    →    (%0) = data() {shape:[4,6]}
(%1) = full_int_array() {value:[8,2,3]}                                        (%1) = full_int_array() {value:[4,2,3]}
(%2) = reshape(%0, %1)                                                         (%2) = reshape(%0, %1)
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pirc.analysis.verifier.structure import check_structure
from pirc.distributed.reshards import find_reshards
from pirc.errors import Diagnostic, InternalError, PirError
from pirc.ir import (
    DistTensorType,
    Operation,
    Program,
    ShapedType,
    TensorType,
    Type,
    Value,
    VectorType,
    tensor_type,
    vector_type,
)
from pirc.ops.constants import FULL, constant_ints
from pirc.ops.distributed import DIALECT, LAYOUTS_KEY, LOCAL_VIEWS, SHARD_TENSOR, dist_tensors, op_layouts
from pirc.ops.structure import DATA, FETCH, INPUTS, PARAMETERS, port_name
from pirc.passes.distributed.edits import AttributeEditor, bypass
from pirc.passes.options import option
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

Shape = tuple[int, ...]

# The operand that spells out the shape of the op's result.
_SHAPE_SLOTS = {"pd_op.reshape": 1, "pd_op.gaussian": 0, "pd_op.randint": 0, "pd_op.uniform": 0}
_SHAPE_SLOTS_PADDLE_MISSES = {"pd_op.reshape_": 1, "pd_op.expand": 1}
_MOST_WARNINGS = 10


@dataclass(frozen=True)
class Dist2DenseOptions:
    """The options of `dist2dense`."""

    mode: Literal["safe", "paddle"] = option(
        "safe", help="refuse a program that still needs communication, or lower it as Paddle does, with a warning"
    )


@register_pass("dist2dense", aliases=["dist2dense_pass"], options=Dist2DenseOptions)
def dist2dense(program: Program, rewriter: Rewriter, options: Dist2DenseOptions) -> None:
    """Give the dense program of one rank, with local shapes."""
    ops, is_safe = program.walk(), options.mode == "safe"
    _require_lowerable(program, ops)
    obstacles = _obstacles(ops)
    if is_safe and (obstacle := next(obstacles, None)):
        op, message, remedy = obstacle
        raise PirError(program.locate(op), message, remedy=f"{remedy}; dist2dense{{mode=paddle}} lowers it regardless")
    warnings = [(op, message) for op, message, _ in obstacles]
    shapes = _local_shapes(program, ops)
    _localise_types(rewriter, ops, is_safe)

    editor = AttributeEditor(rewriter)
    for op in ops:
        if op.name in LOCAL_VIEWS and is_safe and _is_output_of_its_own(op, rewriter):
            rewriter.report.applied(op, "drop-local-view", f"{op.result} is an output, so it copies {op.operands[0]}")
            copy = rewriter.build.op("pd_op.assign", op.operands, [op.result.type])
            copy.adopt_result(0, op.result)
            rewriter.insert_before(op, copy)
            rewriter.erase(op, with_operands=False)
        elif op.name in LOCAL_VIEWS:
            rewriter.report.applied(op, "drop-local-view", f"{op.result} is {op.operands[0]}")
            bypass(op, rewriter)
        else:
            _lower(op, editor, rewriter)
    if is_safe:
        _correct_shapes(ops, shapes, editor, rewriter)
    else:
        warnings += _set_shapes_as_paddle_does(shapes, editor)
    for op, message in warnings[:_MOST_WARNINGS]:
        rewriter.report.warn(op, message)
    if warnings[_MOST_WARNINGS:]:
        rewriter.report.warn(None, f"the dense program is wrong in {len(warnings) - _MOST_WARNINGS:,} more places")
    _require_dense(program, is_safe)


def _is_output_of_its_own(view: Operation, rewriter: Rewriter) -> bool:
    """Whether a local view is an output that its operand cannot replace.

    An unnamed output is identified by being unused and by its position, and both must stay as they are.
    """
    value = view.operand(0)
    if view.result not in rewriter.context.unnamed_outputs:
        return rewriter.guards.export_obstacle(view.result, value) is not None
    producer = value.op
    is_just_made = (
        producer is not None and producer is view.previous and producer.name not in INPUTS and not value.index
    )
    return not (producer and is_just_made and sum(len(result.uses) for result in producer.results) == 1)


def _require_lowerable(program: Program, ops: list[Operation]) -> None:
    for op in ops:
        if op.name in LOCAL_VIEWS and not len(op.operands) == len(op.inputs) == len(op.results) == 1:
            raise PirError(program.locate(op), f"{op.name} must have one operand and one result")
        if program.weights and op.name in PARAMETERS and op.results and _is_cut(op.result):
            raise PirError(program.locate(op), f"'{port_name(op)}' is sharded, but the saved model holds it whole")


def _obstacles(ops: list[Operation]) -> Iterator[tuple[Operation, str, str]]:
    """Yield each op that dense types cannot express, with a message and a remedy."""
    lowered_first = "partition{rank=N} turns it into collectives"
    reshards = sorted(find_reshards(ops), key=lambda reshard: reshard.is_implied)
    explained = {reshard.op for reshard in reshards if not reshard.is_implied}
    for op in ops:
        if op.name == SHARD_TENSOR:
            yield op, f"{op.name} has no meaning on dense tensors", "run mix2dist first"
        elif op.name.startswith(DIALECT) and op.name not in LOCAL_VIEWS and op not in explained:
            yield op, f"{op.name} has no meaning on dense tensors", "Paddle's reshard pass turns it into plain ops"
        elif LAYOUTS_KEY in op.attrs and op_layouts(op) is None:
            yield op, f"pirc cannot read the {LAYOUTS_KEY} of {op.name}", "it may ask for a reshard"
    for reshard in reshards:
        op, (source, target) = reshard.op, reshard.describe()
        work = " and ".join(dict.fromkeys(reshard.collectives)) or "local slice"
        if reshard.value.op is op:
            message = f"{op.name} gives {reshard.value} as {source}, but its type says {target}"
        elif reshard.is_implied:
            message = f"{op.name} wants {reshard.value} as {target}, but it is {source}"
        else:
            message = f"{op.name} turns {reshard.value} from {source} into {target}"
        yield op, f"{message}, and the dense program would lack the {work}", lowered_first


def _is_cut(value: Value) -> bool:
    return isinstance(value.type, DistTensorType) and value.type.local_shape != value.type.shape


def _shape_slot(op: Operation) -> int:
    return _SHAPE_SLOTS[op.name] if op.name in _SHAPE_SLOTS else _SHAPE_SLOTS_PADDLE_MISSES[op.name]


def _local_shapes(program: Program, ops: list[Operation]) -> dict[Operation, Shape]:
    """For each op that takes its result's shape as an argument, find the local shape that it must now take."""
    shapes = {}
    for op in ops:
        type = op.result.type if op.results else None
        is_missed = (op.name in _SHAPE_SLOTS_PADDLE_MISSES or op.name == FULL) and op.results and _is_cut(op.result)
        if not isinstance(type, ShapedType) or not (op.name in _SHAPE_SLOTS or is_missed):
            continue
        shapes[op] = type.local_shape if isinstance(type, DistTensorType) else type.shape
        if op.name != FULL:
            _require_constant_shape(program, op, type.rank)
    return shapes


def _require_constant_shape(program: Program, op: Operation, rank: int) -> None:
    slot = _shape_slot(op)
    operand = op.operands[slot] if slot < len(op.operands) else None
    sizes = constant_ints(operand)
    if sizes is None:
        origin = f"comes from {operand.op.name}" if operand and operand.op else "is not a constant"
        message = f"cannot give {op.name} its local shape: its shape operand {origin}"
        raise PirError(program.locate(op), message, remedy="only a shape from pd_op.full_int_array can be rewritten")
    if len(sizes) != rank:
        message = f"{op.name} is given the shape {list(sizes)}, but its result has rank {rank}"
        raise PirError(program.locate(op), message)


def _localise_types(rewriter: Rewriter, ops: list[Operation], is_safe: bool) -> None:
    """Give every value its local type. A refusal leaves them all as they were."""
    program, report = rewriter.program, rewriter.report
    old = {value: value.type for value in program.values()}
    local = {type: _local_type(type, program.style.tensor_kind) for type in set(old.values())}
    new = {value: local[type] for value, type in old.items()}
    for op in ops:
        if op.name in LOCAL_VIEWS:
            new[op.result] = new[op.operand(0)]
    changed = [value for value, type in old.items() if new[value] is not type]
    for value in changed:
        rewriter.set_type(value, new[value])
    # Branches, loops and vectors whose global types agree may have pieces that do not.
    if fault := next(check_structure(program), None):
        message = f"with local shapes, {fault.message}"
        if is_safe:
            for value in changed:
                rewriter.set_type(value, old[value])
            raise PirError(fault.location, message, remedy="reshard the values so that their layouts agree")
        report.warnings.append(Diagnostic("warning", fault.location, f"the dense program does not verify: {message}"))
        report.leaves_violations = True


def _local_type(type: Type, kind: str) -> Type:
    if isinstance(type, VectorType):
        return vector_type(_local_type(item, kind) for item in type.items)
    return tensor_type(type.local_shape, type.element, kind) if isinstance(type, DistTensorType) else type


def _lower(op: Operation, editor: AttributeEditor, rewriter: Rewriter) -> None:
    layouts, before = op_layouts(op), op.attrs.text
    chunk_id = -1 if layouts is None else op.attrs.get("chunk_id", layouts.chunk_id)
    changes: dict[str, object] = {"chunk_id": -1 if chunk_id is None else chunk_id}
    if op.name == DATA and op.results and isinstance(op.result.type, ShapedType):
        changes["shape"] = op.result.type.shape
    editor.update(op, changes, without=(LAYOUTS_KEY,))
    if op.attrs.text != before:
        rewriter.report.applied(op, "lower", lambda: f"{op.name} works on one rank's pieces")


def _correct_shapes(
    ops: list[Operation], shapes: dict[Operation, Shape], editor: AttributeEditor, rewriter: Rewriter
) -> None:
    for op, shape in shapes.items():
        if op.name == FULL:
            editor.update(op, {"shape": shape})
            continue
        slot = _shape_slot(op)
        constant = op.operand(slot)
        written = constant_ints(constant) or ()
        if _is_ambiguous(shape):
            shape = tuple(old if new <= 0 else new for old, new in zip(written, shape, strict=True))
        if shape == written:
            continue
        if len(constant.uses) == 1 and constant.op is not None and not rewriter.context.is_kept(constant):
            editor.update(constant.op, {"value": shape})
        else:
            own = rewriter.build.full_int_array(shape)
            editor.update(own, {"chunk_id": op.attrs["chunk_id"]})
            rewriter.insert_before(op, own)
            rewriter.set_operands(op, [*op.operands[:slot], own.result, *op.operands[slot + 1 :]])
    # Paddle's fetch has a dense type of the global shape from the start.
    for op in ops:
        if op.name == FETCH and op.inputs and op.results and not op.result.uses:
            given, fetched = op.inputs[0].type, op.result.type
            if isinstance(given, TensorType) and isinstance(fetched, TensorType):
                rewriter.set_type(op.result, fetched.like(given.shape))


def _is_ambiguous(shape: Shape) -> bool:
    """Whether `reshape` would misread this shape. To it, a 0 copies a size, and only one size may be -1."""
    return 0 in shape or shape.count(-1) > 1


def _set_shapes_as_paddle_does(shapes: dict[Operation, Shape], editor: AttributeEditor) -> list[tuple[Operation, str]]:
    """Overwrite the shape constants as Paddle does, and return a warning for each op that this breaks."""
    written: dict[Value, Shape | None] = {}
    for op, shape in shapes.items():
        if op.name in _SHAPE_SLOTS and (constant := op.operand(_shape_slot(op))).op is not None:
            written.setdefault(constant, constant_ints(constant))
            editor.update(constant.op, {"value": shape})
    wrong = []
    for op, shape in shapes.items():
        told = op.attrs.get("shape") if op.name == FULL else constant_ints(op.operand(_shape_slot(op)))
        if told != shape or _is_ambiguous(shape):
            fault = f"is told the shape {list(told or ())}, which does not give its local shape {list(shape)}"
            wrong.append((op, f"{op.name} {fault}"))
    return wrong + [
        (user, f"{user.name} also reads {constant}, which now holds a local shape")
        for constant, sizes in written.items()
        if sizes != constant_ints(constant)
        for user in constant.users
        if user not in shapes
    ]


def _require_dense(program: Program, is_safe: bool) -> None:
    left = [op.name for op in program.walk() if LAYOUTS_KEY in op.attrs or (is_safe and op.name.startswith(DIALECT))]
    left += [str(type) for type in dist_tensors({value.type for value in program.values()})]
    if left:
        raise InternalError(f"dist2dense left something distributed: {left[0]}")
