"""The first op at which the ranks diverge from the distributed program."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.distributed.reshards import operand_layouts, result_layouts
from pirc.errors import Diagnostic, spans
from pirc.interp.observer import Observer
from pirc.ir import DistAttr, Operation, Program, ShapedType, Value
from pirc.ir.dist_attrs import SlotDistAttr
from pirc.ops.distributed import RESHARD, layout_of, op_layouts
from pirc.ops.registry import base_name


class Verdict(NamedTuple):
    """How the pieces that some ranks hold of a tensor are wrong."""

    ranks: tuple[int, ...]
    fault: str  # follows the name of a tensor
    error: float | None = None


Judge = Callable[[Value, DistAttr | None, Any, Mapping[int, Any]], Verdict | None]


class Recorder(Observer):
    """Keeps what each top-level op read and made."""

    def __init__(self) -> None:
        self.operands: dict[Operation, Sequence[Any]] = {}
        self.results: dict[Operation, Sequence[Any]] = {}

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        """Keep a copy of a top-level op's operands."""
        if op.parent is None:
            self.operands[op] = deepcopy(operands)

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        """Keep a copy of a top-level op's results."""
        if op.parent is None:
            self.results[op] = deepcopy(results)


def first_divergence(
    whole: AnalysisContext,
    record: Recorder,
    programs: Mapping[int, Program],
    records: Mapping[int, Recorder],
    judge: Judge,
) -> Diagnostic | None:
    """Find the first op whose operand or result is wrong on some rank.

    If an operand is wrong though all earlier results were right, a reshard is wrong or missing.
    """
    pairs = _paired(whole.program, programs)
    for op in (op for op in whole.program.block if op in pairs):
        own = pairs[op]
        for slot, value, layout in _slots(op.operands, operand_layouts(op)):
            pieces = {rank: records[rank].operands[each][slot] for rank, each in own.items()}
            is_read = whole.reads(op, slot) and op.name != "pd_op.full_like"
            for verdict in _verdicts(judge, value, layout, record.operands[op][slot], pieces) if is_read else ():
                reader = own[verdict.ranks[0]]
                culprit = reader.operand(slot).op or reader
                message = (
                    f"{reader.operands[slot]} = {culprit.name} is the first divergence: as {reader.citation} reads it"
                )
                return _note(programs, verdict, culprit, f"{message}, it {verdict.fault}")
        for index, value, layout in _slots(op.results, result_layouts(op)):
            pieces = {rank: records[rank].results[each][index] for rank, each in own.items()}
            for verdict in _verdicts(judge, value, layout, record.results[op][index], pieces) if value.uses else ():
                culprit = own[verdict.ranks[0]]
                message = f"{culprit.results[index]} = {culprit.name} is the first divergence: it {verdict.fault}"
                return _note(programs, verdict, culprit, message)
    return None


def _note(programs: Mapping[int, Program], verdict: Verdict, culprit: Operation, message: str) -> Diagnostic:
    return Diagnostic("note", programs[verdict.ranks[0]].locate(culprit), f"on rank {spans(verdict.ranks)}, {message}")


def _slots(values: Sequence[Value | None], stated: Sequence[SlotDistAttr]) -> Iterator[tuple[int, Value, SlotDistAttr]]:
    for slot, value in enumerate(values):
        if value is not None:
            yield slot, value, (stated[slot] if slot < len(stated) else None) or layout_of(value)


def _verdicts(
    judge: Judge, value: Value, layout: SlotDistAttr, whole: Any, pieces: Mapping[int, Any]
) -> Iterator[Verdict]:
    if isinstance(whole, list) and layout is not None:
        layouts = [layout] * len(whole) if isinstance(layout, DistAttr) else layout
        for index, (item, own) in enumerate(zip(whole, layouts, strict=False)):
            items = {rank: [*piece, *[None] * len(whole)][index] for rank, piece in pieces.items()}
            yield from _verdicts(judge, value, own, item, items)
    # A constant shape is local to each rank, so it is not compared.
    elif isinstance(whole, np.ndarray) and isinstance(layout, DistAttr) and not _is_literal(value):
        held = {rank: piece for rank, piece in pieces.items() if rank in (layout.mesh.process_ids or ())}
        yield from filter(None, [judge(value, layout, whole, held)])


def _is_literal(value: Value) -> bool:
    return value.op is not None and value.op.name == "pd_op.full_int_array"


def _paired(whole: Program, programs: Mapping[int, Program]) -> dict[Operation, dict[int, Operation]]:
    """Each op's counterpart on every rank of its mesh. Lowering inserts and drops ops, but keeps their order."""
    pairs: dict[Operation, dict[int, Operation]] = defaultdict(dict)
    meshes = {op: layouts.mesh.process_ids or () for op in whole.block if (layouts := op_layouts(op)) and op.operands}
    for rank, program in programs.items():
        expected = [op for op, ranks in meshes.items() if rank in ranks and op.name != RESHARD]
        found = [op for op in program.block if op.operands]
        matcher = SequenceMatcher(None, list(map(_likeness, expected)), list(map(_likeness, found)), autojunk=False)
        for first, second, count in matcher.get_matching_blocks():
            for op, own in zip(expected[first : first + count], found[second : second + count], strict=True):
                pairs[op][rank] = own
    return {op: own for op, own in pairs.items() if len(own) == len(meshes[op])}


def _likeness(op: Operation) -> tuple[object, ...]:
    shapes = [
        layout.local_shape(value.type.shape) if isinstance(layout, DistAttr) else value.type.shape
        for _, value, layout in _slots(op.results[:1], result_layouts(op))
        if isinstance(value.type, ShapedType)
    ]
    return base_name(op.name), len(op.operands), len(op.results), *shapes
