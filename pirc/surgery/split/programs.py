"""Builds the forward and backward programs, with the ops and names that Paddle gives them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from pirc.analysis.effects import effect_of
from pirc.analysis.no_need_buffer import no_need_buffer_names
from pirc.errors import Diagnostic, PirError, counted
from pirc.ir import KWARG_PREFIX, NO_ATTRIBUTES, BlockArgument, Operation, Program, Value, clone_ops
from pirc.ops.builder import Builder
from pirc.ops.structure import INPUTS, SHADOW_OUTPUT
from pirc.ops.table import OpTable
from pirc.surgery.split.parts import Parts, own_name
from pirc.text.numbering import renumber

_KEYWORD = re.compile(r'[^\s,()"{}]+')


class SplitPrograms(NamedTuple):
    """The two programs, and the names by which they pass values to each other."""

    forward: Program
    backward: Program
    middles: list[str]
    outputs: list[str]
    output_grads: list[str | None]  # by output; None where the backward program takes none
    gradients: list[tuple[str, str | None]]  # each export of the backward program, and whose gradient it is
    no_need_buffers: list[str]
    warnings: list[Diagnostic]


def split_program(program: Program, parts: Parts, table: OpTable) -> SplitPrograms:
    """Build the forward and backward programs. The whole program must verify, and is not changed."""
    if program.is_fragment:
        raise PirError(program.location, "this is a fragment, and only a whole program can be split")
    ops = program.block.ops
    forward_ops, backward_ops = (
        [ops[index] for index in indices if ops[index].name != SHADOW_OUTPUT]
        for indices in (parts.forward, parts.backward)
    )
    arguments = [*program.block.kwargs]
    made_forward = [*arguments, *_results(forward_ops)]
    _require_defined(program, _needs(forward_ops, parts.outputs), set(made_forward), "forward")
    seeds = [seed for seed in parts.output_grads if seed is not None]
    if computed := set(seeds).intersection(_results(backward_ops)):
        seed = next(seed for seed in seeds if seed in computed)
        message = f"{seed} is an output gradient, which the caller gives, but it is inside the backward range"
        raise PirError(program.locate(seed), message, remedy="start backward_range after it")
    needed = _needs(backward_ops, [gradient.value for gradient in parts.gradients])
    _require_defined(program, needed, {*made_forward, *seeds}, "backward")

    known = {*arguments, *parts.sources, *parts.outputs}
    middles = [value for value in made_forward if value in needed and value not in known]
    names = _Names(program)
    sources = names.give("input", [*arguments, *parts.sources])
    middle_names, output_names = names.give("middle", middles), names.give("output", parts.outputs)
    seed_names = names.give("output_grad", [seed if seed in needed else None for seed in parts.output_grads])
    taken = {value: name for value, name in names.of.items() if value in needed}
    gradient_names = [names.give_one(gradient.name, gradient.value) for gradient in parts.gradients]

    programs = _Assembly(program, table)
    forward = programs.build(
        dict(zip(arguments, sources, strict=False)),
        forward_ops,
        zip(middle_names + output_names, middles + parts.outputs, strict=True),
    )
    gradients = list(zip(gradient_names, parts.gradients, strict=True))
    backward = programs.build(taken, backward_ops, [(name, gradient.value) for name, gradient in gradients])
    # An output that is also an input has the input's name, so the backward program alone cannot tell that it is one.
    shape_only = no_need_buffer_names(backward, table).difference(output_names, seed_names)
    return SplitPrograms(
        forward,
        backward,
        middle_names,
        output_names,
        [names.of.get(seed) if seed in taken else None for seed in parts.output_grads],
        [(name, own_name(gradient.of) if gradient.of else None) for name, gradient in gradients],
        [name for name in dict.fromkeys(taken.values()) if name in shape_only],
        list(_doubts(program, parts, ops, table)),
    )


def _results(ops: list[Operation]) -> list[Value]:
    return [result for op in ops for result in op.results]


def _needs(ops: list[Operation], exported: Iterable[Value]) -> dict[Value, Operation | None]:
    """The values from outside that these ops use at any depth, or that are to be exported, each with its first user."""
    every = [inner for op in ops for inner in (op.walk() if op.regions else (op,))]
    defined = set(_results(ops))
    local = defined.union(_results(every), (arg for op in every if op.regions for b in op.blocks for arg in b.args))
    needs: dict[Value, Operation | None] = {}
    for op in every:
        for value in op.operands:
            if value is not None and value not in local:
                needs.setdefault(value, op)
    return {**{value: None for value in exported if value not in defined}, **needs}


def _require_defined(program: Program, needs: dict[Value, Operation | None], given: set[Value], part: str) -> None:
    for value, user in needs.items():
        if value.block is not program.block:
            raise PirError(program.locate(value), f"{value} is defined inside a region, so it cannot be exported")
        if value in given:
            continue
        line = program.locate(value).line
        where = "the forward range" if part == "forward" else "both ranges"
        remedy = "widen the range to hold it" + (", or list it in output_grads" if part == "backward" else "")
        place = program.locate(user, value.name) if user else program.locate(value)
        message = f"the {part} program needs {value}, but its definition on line {line} is outside {where}"
        raise PirError(place, message, remedy=remedy)


class _Names:
    """Names the values that cross between the programs. A value keeps the first name that it gets."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.of: dict[Value | None, str] = {}
        self._holders: dict[str, Value] = {}

    def give(self, prefix: str, values: Iterable[Value | None]) -> list[str]:
        return [self.give_one(f"{prefix}_{index}", value) for index, value in enumerate(values) if value is not None]

    def give_one(self, default: str, value: Value) -> str:
        name = self.of.setdefault(value, own_name(value) or default)
        holder = self._holders.setdefault(name, value)
        # Two inputs of one name are one tensor.
        if holder is not value and not own_name(holder) == own_name(value) == name:
            message = f"the two programs would call both {holder} and {value} '{name}'"
            raise PirError(self.program.locate(holder), message, remedy="rename the input")
        return name


class _Assembly:
    def __init__(self, whole: Program, table: OpTable) -> None:
        self.whole = whole
        self.table = table
        # Ops keep their ids, so that they can be found in the whole program; exports take new ones.
        last_id = max((op.id for op in whole.walk() if op.id is not None), default=None)
        self.ids = None if last_id is None else count(last_id + 1)

    def build(self, takes: dict[Value, str], ops: list[Operation], exports: Iterable[tuple[str, Value]]) -> Program:
        part = Program(self.whole.source, self.whole.style)
        part.paddle_version = self.whole.paddle_version
        by_name: dict[str, Value] = {}
        for value, name in takes.items():
            if not _KEYWORD.fullmatch(name):
                message = f"'{name}' cannot be printed as the name of a keyword argument"
                raise PirError(self.whole.locate(value), message, remedy='rename it, without spaces or ,(){}"')
            if name not in by_name:
                by_name[name] = part.block.add_argument(BlockArgument(KWARG_PREFIX + name, value.type, NO_ATTRIBUTES))
        mapping = {value: by_name[name] for value, name in takes.items()}
        clone_ops(ops, part.block, mapping)
        builder = Builder(part, self.table)
        for name, value in exports:
            export = builder.op(SHADOW_OUTPUT, [mapping[value]], [], {"output_name": name})
            export.id = next(self.ids) if self.ids else None
            part.block.append(export)
        renumber(part)
        return part


def _doubts(program: Program, parts: Parts, ops: list[Operation], table: OpTable) -> Iterator[Diagnostic]:
    outside = [op for index, op in enumerate(ops) if index not in parts.forward and index not in parts.backward]
    effects = [(op, effect_of(op, table)) for op in outside if op.name != SHADOW_OUTPUT and op.name not in INPUTS]
    if lost := [(op, effect) for op, effect in effects if effect]:
        op, effect = lost[0]
        more = f", nor {counted(len(lost) - 1, 'more op')} with effects" if lost[1:] else ""
        yield Diagnostic("warning", program.locate(op), f"neither program holds this {op.name}, which {effect}{more}")
    if any(gradient.of is None for gradient in parts.gradients):
        message = "cannot tell which input or parameter each gradient belongs to, so the gradients keep their names"
        yield Diagnostic("warning", program.location, message, "state them with --spec")
