"""The fast path for `model.json`: a top-level op that is spelt as Paddle spells it is cut into pieces of text.

A model has few distinct pieces, so each is decoded once, and an op that no pass touches is written from them again.
A quote inside a string is escaped, so no cut falls in one, and a piece counts only if it is JSON by itself.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pirc.ir import Attribute, Attributes, Form, Operation, Type
from pirc.saved import schema
from pirc.saved.attributes import decode_attribute
from pirc.saved.schema import Malformed, Node, compact, field
from pirc.saved.types import decode_type

_OPS = '"ops":['
_NUMBER = r"(?:0|-?[1-9][0-9]{0,17})"
_OPERANDS = re.compile(rf'(?:\{{"%":{_NUMBER}\}}(?:,\{{"%":{_NUMBER}\}})*)?\],"O":\[')
_RESULT = re.compile(rf'\{{"%":({_NUMBER}),"TT":')
_HEAD = re.compile(r'\{"#":"([0-9]\.\w+)","A":\[(.*)\]')
_OWN_NAME = re.compile(r'\{"AT":(\{"#":"0\.a_str","D":"([ !#-\[\]-~]*)"\}),"N":"((?:struct_|output_)?name)"\}')
PLACEHOLDER = "\0 the top-level ops"


class Outline(NamedTuple):
    """What is left of an op's record without its operands and results."""

    name: str
    form: Form
    attrs: Attributes
    head: str  # up to its operands
    tail: str  # after its results


class ResultTypes(NamedTuple):
    """The types of an op's results, with their JSON."""

    types: list[Type]
    template: str  # the results' JSON, with a `%d` for each number


class Record(NamedTuple):
    """A top-level op of a `model.json`, kept as the pieces of text that it was cut into."""

    outline: Outline
    operands: list[int]  # the file's numbers of the values
    results: list[int]
    types: ResultTypes

    def text(self, operands: list[int], results: list[int]) -> str:
        """Return the op's JSON, with these numbers for its operands and results."""
        used, made = _operand_template(len(operands)) % tuple(operands), self.types.template % tuple(results)
        return f'{self.outline.head},"I":[{used}],"O":[{made}{self.outline.tail}'

    def describes(self, op: Operation) -> bool:
        """Whether the op still has this record's name, attributes and result types."""
        is_alike = op.attrs is self.outline.attrs and op.name == self.outline.name and not op.regions
        return is_alike and [result.type for result in op.results] == self.types.types


@cache
def _operand_template(count: int) -> str:
    return ",".join(['{"%%":%d}'] * count)


def node_of(op: Operation) -> Node:
    """Return the JSON object that the op was read from, or an empty one for a new op."""
    stored: Any = op.stored
    if isinstance(stored, Record):
        stored = json.loads(stored.text(stored.operands, stored.results))
    return stored or {}


def read_document(text: str) -> Any:
    """Parse the JSON as `json.loads` does, except that a top-level op may become a Record."""
    start = text.find(_OPS) + len(_OPS)
    try:
        cutter = _Cutter(text, start)
        ops = list(cutter.ops())
        document = json.loads(f"{text[:start]}{compact(PLACEHOLDER)}{text[cutter.offset :]}")
        block = document["program"]["regions"][0]["blocks"][0]
        if block["ops"] == [PLACEHOLDER] and compact(PLACEHOLDER) not in text:
            block["ops"] = ops
            return document
    except (LookupError, TypeError, ValueError):
        pass
    return json.loads(text)


class _Cutter:
    def __init__(self, text: str, offset: int) -> None:
        self.text, self.offset = text, offset
        self.outlines: dict[tuple[str, str], Outline | None] = {}
        self.blanks: dict[tuple[str, str, str], tuple[Outline, str, str] | None] = {}
        self.entries: dict[str, tuple[str, Attribute]] = {}
        self.types: dict[tuple[str, ...], ResultTypes] = {}

    def ops(self) -> Iterator[object]:
        text, decode = self.text, json.JSONDecoder().raw_decode
        while True:
            try:
                record = self._record()
            except (Malformed, RecursionError, ValueError):  # the reader finds it again, and says where
                record = None
            if record is None:
                record, self.offset = decode(text, self.offset)
            yield record
            if text[self.offset] != ",":
                return
            self.offset += 1

    def _record(self) -> Record | None:
        text, start = self.text, self.offset
        if text[start + 7] != ".":  # a parameter
            return None
        end = text.find(']},{"#":"', start, start + 100_000) + 2
        head, _, rest = text[start:end].partition(',"I":[')
        if not (operands := _OPERANDS.match(rest)):
            return None
        # The record ends with its results, or with the flags that they have.
        made, is_flagged, flags = rest[operands.end() :].partition('],"OA":[')
        key = (head, is_flagged + flags) if is_flagged else (head, "]}")
        outline = self.outlines.get(key) or self._learn_outline(*key)
        pieces = _RESULT.split((made if is_flagged else made[:-2]) + ",")
        if outline is None or pieces[0] != ("" if pieces[1:] else ","):
            return None
        spellings = tuple(pieces[2::2])
        types = self.types.get(spellings) or self._learn_types(spellings)
        self.offset = end
        used = [*map(int, rest[5 : operands.end() - 8].split('},{"%":'))] if rest[0] == "{" else []
        return Record(outline, used, [*map(int, pieces[1::2])], types)

    def _learn_types(self, spellings: tuple[str, ...]) -> ResultTypes:
        if not all(piece.endswith("},") for piece in spellings):
            raise ValueError
        template = "".join(['{"%%":%d,"TT":' + piece.replace("%", "%%") for piece in spellings])[:-1]
        known = self.types[spellings] = ResultTypes([_decoded_type(piece[:-2]) for piece in spellings], template)
        return known

    def _learn_outline(self, head: str, tail: str) -> Outline | None:
        """Most outlines differ from an earlier one only in the name of a tensor or a layer."""
        outline = None
        if own := _OWN_NAME.search(head):
            stored, name, key = own.groups()
            blank = head[: own.start(2)] + head[own.end(2) :], tail, key
            if blank not in self.blanks:
                self.blanks[blank] = self._blank_outline(*blank)
            if known := self.blanks[blank]:
                model, before, after = known
                entries = {**model.attrs.entries, key: Attribute(name, f'"{name}"', stored)}
                outline = Outline(
                    model.name, model.form, _PrintedAttributes(entries, f'{before}{key}:"{name}"{after}'), head, tail
                )
        outline = self.outlines[head, tail] = outline or self._decode_outline(head, tail)
        return outline

    def _blank_outline(self, head: str, tail: str, key: str) -> tuple[Outline, str, str] | None:
        """Decode an outline whose `key` attribute is empty.

        Also return its attributes' text before and after that entry.
        """
        outline = self._decode_outline(head, tail)
        if outline is None or (head + tail).count(f'"N":"{key}"') != 1 or outline.attrs.get(key) != "":
            return None
        before, *after = outline.attrs.text.split(f'{key}:""')
        return (outline, before, after[0]) if len(after) == 1 else None

    def _decode_outline(self, head: str, tail: str) -> Outline | None:
        if not (parts := _HEAD.fullmatch(head)):
            return None
        entries: dict[str, Attribute] = {}
        for listed in filter(None, (parts[2], tail[len('],"OA":[') : -2])):
            if not (listed.startswith('{"AT":') and listed.endswith("}")):
                return None
            for piece in listed[6:-1].split('},{"AT":'):
                key, entry = self.entries.get(piece) or self._learn_entry(piece)
                if key not in entries and key not in schema.UNPRINTED_KEYS:
                    entries[key] = entry
        name = schema.op_name(parts[1])
        return Outline(name, _form(name), Attributes(dict(sorted(entries.items()))), head, tail)

    def _learn_entry(self, piece: str) -> tuple[str, Attribute]:
        node = json.loads(f'{{"AT":{piece}}}')
        known = self.entries[piece] = field(node, "N", str), decode_attribute(field(node, "AT", dict))
        return known


class _PrintedAttributes(Attributes):
    """A map whose text is known already, and need not be joined from its entries."""

    __slots__ = ()

    def __init__(self, entries: dict[str, Attribute], text: str) -> None:
        self._entries, self.text = entries, text


@lru_cache(maxsize=4096)
def _decoded_type(spelling: str) -> Type:
    return decode_type(json.loads(spelling))


@cache
def _form(name: str) -> Form:
    return Form(f'"{name}"')
