"""Reads a pipeline such as `simplify,inplace{mode=max}` into passes with typed options."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pirc.errors import PirError, Source, suggestion
from pirc.passes.options import options_of, parse_options
from pirc.passes.registry import Pass, find_pass

if TYPE_CHECKING:
    from lark import Lark


class Step(NamedTuple):
    """One pass in a pipeline, with its options."""

    pass_: Pass
    options: Any
    is_implied: bool = False  # the user did not name it


class Loop(NamedTuple):
    """Steps that repeat until none changes anything."""

    name: str
    steps: list[Any]  # of Step or Loop


@cache
def _parser() -> Lark:
    from pirc.resources import lalr_parser

    return lalr_parser("pipeline.lark", ["pipeline"], None)


def parse_pipeline(text: str) -> list[Step | Loop]:
    """Parse a pipeline such as `simplify,inplace{mode=max}`, and expand its presets."""
    # A lone name is the commonest pipeline, and not worth loading a parser for.
    if text.isidentifier() or not text.strip():
        return _expand(text, {}) if text.strip() else []
    from lark import UnexpectedInput

    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        offset = len(text) if getattr(error, "token", None) == "" else error.pos_in_stream or 0
        example = "a pipeline reads like 'simplify,inplace{mode=max}'; quote it, or the shell takes the braces"
        raise PirError(Source("--passes", text).locate(offset), "cannot read this pipeline", remedy=example) from None
    steps = []
    for step in tree.find_data("step"):
        given = {}
        for option in step.find_data("option"):
            key, value = option.children
            given[str(key).replace("_", "-")] = "true" if value is None else str(value)
        steps += _expand(str(step.children[0]), given)
    return steps


def with_last_passes(steps: Sequence[Step | Loop], last_passes: str, are_implied: bool = True) -> list[Step | Loop]:
    """Append a format's last passes to the steps. They go before any final steps that only describe the ops."""
    end = len(steps)
    while end and isinstance(step := steps[end - 1], Step) and step.pass_.describes_ops:
        end -= 1
    last = [
        each._replace(is_implied=are_implied) if isinstance(each, Step) else each
        for each in parse_pipeline(last_passes)
    ]
    return [*steps[:end], *last, *steps[end:]]


def _expand(name: str, given: dict[str, str]) -> list[Step | Loop]:
    entry = find_pass(name)
    if isinstance(entry, Pass):
        return [Step(entry, parse_options(name, entry.options, given))]
    # A preset hands each option to those of its passes that have it.
    known = _option_names(name)
    if unknown := next((key for key in given if key not in known), None):
        raise PirError(None, f"no pass of {name} has the option '{unknown}'", remedy=suggestion(unknown, known))
    given = {**entry.defaults, **given}
    steps = [
        step
        for member in entry.passes
        for step in _expand(member, {key: value for key, value in given.items() if key in _option_names(member)})
    ]
    return [Loop(entry.name, steps)] if entry.repeats else steps


def _option_names(name: str) -> set[str]:
    entry = find_pass(name)
    if isinstance(entry, Pass):
        return {option.name for option in options_of(entry.options)}
    return {key for member in entry.passes for key in _option_names(member)}
