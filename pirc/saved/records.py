"""The fast path for `model.json`: a top-level op that is spelt as Paddle spells it is cut into pieces of text.

A model has few distinct pieces, so each is decoded once, and an op that no pass touches is written from them again.
A quote inside a string is escaped, so no cut falls in one, and a piece counts only if it is JSON by itself.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache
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
_NAME = re.compile(r'\{"#":"0\.a_str","D":"([ !#-\[\]-~]*)"\},"N":"(\w+)"')
PLACEHOLDER = "\0 the top-level ops"


class Outline(NamedTuple):
    """What is left of an op's record without its operands and results."""

    name: str
    form: Form
    attrs: Attributes
    head: str  # up to its operands
    tail: str  # after its results


class Record(NamedTuple):
    outline: Outline
    operands: list[int]  # the file's numbers of the values
    results: list[tuple[int, Type, str]]  # each with its type's JSON

    def text(self, operands: list[int], results: list[int]) -> str:
        """With other numbers for its values."""
        used = ",".join([f'{{"%":{number}}}' for number in operands])
        made = ",".join([f'{{"%":{new},"TT":{old[2]}}}' for new, old in zip(results, self.results, strict=True)])
        return f'{self.outline.head},"I":[{used}],"O":[{made}{self.outline.tail}'

    def describes(self, op: Operation) -> bool:
        is_alike = op.attrs is self.outline.attrs and op.name == self.outline.name and not op.regions
        return is_alike and [result.type for result in op.results] == [result[1] for result in self.results]


def node_of(op: Operation) -> Node:
    """What the file had for the op; nothing for a new one."""
    stored: Any = op.stored
    if isinstance(stored, Record):
        stored = json.loads(stored.text(stored.operands, [result[0] for result in stored.results]))
    return stored or {}


def read_document(text: str) -> Any:
    """As `json.loads`, except that a top-level op may be a Record."""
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
        self.entries: dict[str, tuple[str, Attribute]] = {}
        self.types: dict[str, tuple[Type, str]] = {}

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
        results = []
        for index in range(1, len(pieces), 2):
            type, spelling = self.types.get(pieces[index + 1]) or self._learn_type(pieces[index + 1])
            results.append((int(pieces[index]), type, spelling))
        self.offset = end
        numbers = rest[5 : operands.end() - 8]
        return Record(outline, list(map(int, numbers.split('},{"%":'))) if numbers and rest[0] == "{" else [], results)

    def _learn_type(self, piece: str) -> tuple[Type, str]:
        if not piece.endswith("},"):
            raise ValueError
        known = self.types[piece] = decode_type(json.loads(piece[:-2])), piece[:-2]
        return known

    def _learn_outline(self, head: str, tail: str) -> Outline | None:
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
        outline = self.outlines[head, tail] = Outline(name, _form(name), _SortedAttributes(entries), head, tail)
        return outline

    def _learn_entry(self, piece: str) -> tuple[str, Attribute]:
        if name := _NAME.fullmatch(piece):  # these all differ, and need no decoder
            known = name[2], Attribute(name[1], f'"{name[1]}"', piece[: name.end(1) + 2])
        else:
            node = json.loads(f'{{"AT":{piece}}}')
            known = field(node, "N", str), decode_attribute(field(node, "AT", dict))
        self.entries[piece] = known
        return known


class _SortedAttributes(Attributes):
    __slots__ = ()

    def __init__(self, entries: dict[str, Attribute]) -> None:
        self._entries = ordered = dict(sorted(entries.items()))
        self.text = "{" + ",".join([f"{key}:{entry.text}" for key, entry in ordered.items()]) + "}"


@cache
def _form(name: str) -> Form:
    return Form(f'"{name}"')
