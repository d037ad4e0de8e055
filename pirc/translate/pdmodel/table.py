"""The table of ops in `ops.txt`, and what Paddle 2.6's registry says of each old op."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pirc.ops.table import OpFacts, registered
from pirc.translate.pdmodel.schema import AttrType

RELEASE = "3.3"  # whose ops the table pairs with the old ones
ANY = object()  # the value of an attribute that makes no difference
# These choose a device or a kernel, or repeat what the operands tell.
HINTS = frozenset({
    "force_cpu", "in_dtype", "is_test", "mkldnn_data_type", "place_type", "use_cudnn", "use_mkldnn", "use_quantizer",
})  # fmt: skip


class OldFacts(NamedTuple):
    """One old op. A slot's marks hold `*` if it is a list, and `?` if it may be empty."""

    name: str
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    types: Mapping[str, AttrType]
    defaults: Mapping[str, Any]
    may_be_variable: frozenset[str]  # attributes that may name variables in place of a value
    dtypes: frozenset[str]  # for which it has a CPU kernel; none for an op that needs no kernel


class Source(NamedTuple):
    """Where an operand is in the old op: in the first of the slots that is filled, or else in the attribute."""

    slots: tuple[str, ...]
    attribute: str | None
    is_int32: bool = False


class Row(NamedTuple):
    """One op of PIR, and the old op that does the same."""

    new: OpFacts
    old: OldFacts
    operands: tuple[Source, ...]
    results: tuple[str | None, ...]
    updated: Mapping[str, str]  # the input slot whose variable an output slot names
    attributes: Mapping[str, str]  # the old name of each
    only_new: Mapping[str, Any]  # attributes that one side lacks, each with the value that it must have
    only_old: Mapping[str, Any]


def _text(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


@cache
def _registry() -> dict[str, Any]:
    return dict(json.loads(_text("old_ops.json")))


@cache
def old_facts(name: str) -> OldFacts | None:
    """Look an old op up. Returns None for one that pirc does not translate."""
    if (entry := _registry().get(name)) is None:
        return None
    inputs, outputs = (
        {slot.rstrip("*?"): slot[len(slot.rstrip("*?")) :] for slot in entry[side]} for side in ("inputs", "outputs")
    )
    types = {key: AttrType(code) for key, code in entry["attributes"].items()}
    defaults = {key: _frozen(value) for key, value in entry["defaults"].items() if key in types}
    return OldFacts(
        name, inputs, outputs, types, defaults, frozenset(entry["may_be_variable"]), frozenset(entry["dtypes"])
    )


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


@cache
def lines() -> list[tuple[str, str, str]]:
    """Split the table into rows, each with the new name, the old name and the rest of its line."""
    found = []
    for line in _text("ops.txt").splitlines():
        names, _, rest = line.partition(" ")
        for pair in names.split(",") if names and names != "#" else ():
            new, _, old = pair.partition("=")
            found.append((f"pd_op.{new}", old or new, rest))
    return found


@cache
def rows_of_new(name: str) -> list[Row]:
    """The rows for an op of PIR, the preferred one first."""
    return [_row(*line) for line in lines() if line[0] == name]


@cache
def rows_of_old(name: str) -> list[Row]:
    """The rows for an old op, the preferred one first."""
    return [_row(*line) for line in lines() if line[1] == name]


def source(text: str, old: OldFacts) -> Source:
    """Parse the table's notation for an operand, such as `Shape/shape`."""
    names = text.replace("!", "").split("/") if text != "-" else []
    attribute = names.pop() if names and names[-1] not in old.inputs else None
    return Source(tuple(names), attribute, "!" in text)


def _row(new_name: str, old_name: str, rest: str) -> Row:
    new, old = registered(new_name, RELEASE), old_facts(old_name)
    assert new is not None and old is not None, (new_name, old_name)
    slots, _, notes = rest.partition(";")
    given, _, taken = slots.partition("->")
    operands = tuple(source(word, old) for word in given.split() or old.inputs if word != "()")
    outputs = [word.partition("=") for word in taken.split() or old.outputs]
    attributes = {key: key for key in new.attributes if key in old.types}
    only_new: dict[str, Any] = {}
    only_old: dict[str, Any] = {}
    for note in notes.split():
        key, is_fixed, value = note.partition(":")
        if is_fixed:
            (only_new if key in new.attributes else only_old)[key] = ANY if value == "*" else _frozen(json.loads(value))
        else:
            key, _, old_key = note.partition("=")
            attributes[key] = old_key
    results = tuple(None if slot == "-" else slot for slot, _, _ in outputs)
    updated = {slot: of for slot, _, of in outputs if of}
    return Row(new, old, operands, results, updated, attributes, only_new, only_old)
