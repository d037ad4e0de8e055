"""Decodes types and attributes for the parser's fast path, and caches each distinct one.

The simplest are decoded by hand, which saves a small program from importing Lark. Such a result counts only if it
prints as the same text. The rest go to the grammar. A function here returns None for text that it cannot be sure of.
"""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pirc.ir import NULL_TYPE, Attribute, Attributes, Place, Type, tensor_type, vector_type
from pirc.ir.attributes import spell
from pirc.ir.dtypes import DTYPES_BY_NAME, DTYPES_BY_SHORT_NAME
from pirc.text.syntax import Mismatch

_KEY = r'[^\s:,"{}\[\]<>()]+:'
# Only finds where entries end; the grammar judges them. Nested brackets are left to `_nested_entries`.
_FLAT_ENTRY = re.compile(rf'({_KEY}(?:"[^"]*"|(?:[^,"\[\]{{}}]*)(?:\[[^\[\]"]*\])?))[,}}]')
_BETWEEN_TYPES = re.compile(r", (?!mesh_shape:|partial\(|placements:|Shard\(|Replicate\(|Partial\()")
_BLANKS = " \t\r"  # those that the grammar ignores
_ALL_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"000000000")


_PLAIN_TENSOR = re.compile(r"tensor<((?:-?[0-9]{1,18}x){0,8})(\w+)>")
_WORDS = {spell(value): value for value in (*DTYPES_BY_NAME.values(), Place("cpu"), Place("undefined", 0), "")}


def parse_rule(text: str, rule: str) -> Any:
    """Parse text with one rule of the grammar. Lark is imported only now."""
    from pirc.text import grammar

    return grammar.parse_rule(text, rule)


class Signature(NamedTuple):
    """The types that follow an op's attributes on its line."""

    operand_types: Sequence[Type] | None  # None for the header of an op with regions, which prints none
    result_types: tuple[Type, ...]
    shape_note: str
    is_as_printed: bool  # False where an editor trimmed or added spaces


def read_signature(text: str) -> Signature | None:
    """Read `: (T, T) -> T`, with any shape note after it, or a header's `-> T {`."""
    if text.startswith("->"):
        types = read_types(text[3:-2])
        return None if types is None else Signature(None, types, "", True)
    text = text.removeprefix(": ")
    operands, arrow, rest = text.partition(") ->")
    results, brace, note = rest.rstrip(_BLANKS).partition(" { ")
    if not arrow or (brace and not re.fullmatch(r"[^{}]* \}(?:[ \t]+\(op_[0-9]+\))?", note)):
        return None
    operand_types, result_types = read_types(operands[1:]), read_types(results.strip(_BLANKS))
    if operand_types is None or result_types is None:
        return None
    shape_note = "{ " + note if brace else ""
    printed = f"{operands}) -> {results.strip(_BLANKS)}{' ' + shape_note if brace else ''}"
    return Signature(operand_types, result_types, shape_note, printed == text)


def read_types(text: str) -> tuple[Type, ...] | None:
    """Decode a list of types, or return None if the grammar must decide."""
    types = [_type(piece) for piece in _BETWEEN_TYPES.split(text)] if text else []
    return tuple(filter(None, types)) if all(types) else None


@cache
def _type(text: str) -> Type | None:
    try:
        parsed: Type = _guessed_type(text) or parse_rule(text, "type")
    except Mismatch:
        return None
    return parsed if parsed.text == text else None


def _guessed_type(text: str) -> Type | None:
    if text.startswith("vec[tensor<") and text.count("[") == 1:
        items = list(map(_guessed_type, text[4:-1].split(",")))
        return vector_type(filter(None, items)) if all(items) else None
    plain = _PLAIN_TENSOR.fullmatch(text)
    if plain is None or plain[2] not in DTYPES_BY_SHORT_NAME:
        return NULL_TYPE if text == NULL_TYPE.text else None
    return tensor_type(map(int, plain[1].split("x")[:-1]), plain[2])


def _guessed_value(text: str) -> object:
    """Decode a known word, a number, a flag, or a list of numbers or flags. Returns None for anything else."""
    with suppress(ValueError):
        value = _WORDS[text] if text in _WORDS else json.loads(text) if len(text) < 99 else None
        items: list[Any] = value if type(value) is list else [value]
        if text in _WORDS or all(type(item) in (bool, int, float) and abs(item) < 2**63 for item in items):
            return tuple(items) if items is value else value
    return None


class LazyAttributes(Attributes):
    """A map whose text is known to be valid. It is decoded only when a value is first read."""

    __slots__ = ("_cache_key", "_name")

    def __init__(self, text: str) -> None:
        self.text = text
        self._entries = None
        self._cache_key: str | None = None
        self._name: tuple[str, str | None] | None = None

    def plain_string(self, key: str) -> str | None:
        """Read a string entry from the text.

        The last answer is cached, since every analysis asks a parameter for its name.
        """
        if self._name is None or self._name[0] != key:
            self._name = key, self._plain(key, '"', '"') if self._entries is None else None
        return self._name[1]

    def cache_key(self) -> Hashable:
        """Return the map's text without its layer's name."""
        if self._cache_key is None:
            layer = self._plain("struct_name", '"', '"')
            self._cache_key = "".join(self.text.rsplit(f',struct_name:"{layer}"', 1)) if layer else self.text
        return self._cache_key

    def _decode(self) -> dict[str, Attribute]:
        entries = _entries(self.text)
        assert entries is not None, "a map with this outline was valid"
        return entries

    def updated(self, changes: Mapping[str, object]) -> Attributes:
        """Return a copy with these entries set.

        Flags and plain names are spliced into the text, because a pass may set them on thousands of undecoded maps.
        """
        # Up to its id, a kernel's map is like thousands of others.
        head, mark, tail = self.text.partition(",origin_id:")
        for key, value in changes.items():
            if not mark or key >= "origin_id" or key in tail or type(value) not in (bool, str):
                return self.spliced(changes)
        new_head = _updated_head(head, *changes.items())
        return LazyAttributes(new_head + mark + tail) if new_head else self.spliced(changes)

    def spliced(self, changes: Mapping[str, object]) -> Attributes:
        """Splice the changes into the text one entry at a time. The map is decoded only if that is not possible."""
        is_plain = all(
            type(value) is bool or (type(value) is str and value.isprintable()) for value in changes.values()
        )
        pieces = _flat_entries(self.text) if is_plain else None
        if pieces is None:
            return super().updated(changes)
        keys = [piece[: piece.index(":")] for piece in pieces]
        for key, value in changes.items():
            piece = f"{key}:{spell(value)}"
            if "\\" in piece or keys.count(key) > 1 or _entry(piece) is None:
                return super().updated(changes)
            if key not in keys:
                index = next((index for index, other in enumerate(keys) if other > key), len(keys))
                keys.insert(index, key)
                pieces.insert(index, piece)
            pieces[keys.index(key)] = piece
        return LazyAttributes(f"{{{','.join(pieces)}}}")


@lru_cache(maxsize=1 << 10)
def _updated_head(head: str, *changes: tuple[str, object]) -> str | None:
    """Apply changes to the first entries of a map, which have no closing brace.

    Returns None if the text was cut inside an entry.
    """
    if head.count('"') % 2 or "\\" in head or _flat_entries(head + "}") is None or _entries(head + "}") is None:
        return None
    updated = LazyAttributes(head + "}").spliced(dict(changes))
    return updated.text[:-1] if isinstance(updated, LazyAttributes) else None


class AttributeChecker:
    """Checks that attribute maps are valid without decoding each one.

    Most maps differ from an earlier one only inside their strings or in their digits, and the grammar treats all
    such maps alike. So only the first map of each outline is decoded.
    """

    def __init__(self) -> None:
        self.outlines: set[str | bytes] = set()  # as they are, and as bytes with all digits alike

    def is_valid(self, text: str) -> bool:
        """Whether the grammar is sure to accept the map. If not, the whole line must go to the grammar."""
        if "\\" in text:
            return False
        pieces = text.split('"')
        outline = '"'.join(pieces[::2])
        if len(pieces) % 2 == 0:
            return False
        if outline in self.outlines:
            return True
        blurred = outline.encode("utf-8", "surrogatepass").translate(_ALL_DIGITS_ALIKE)
        if blurred not in self.outlines:
            if _entries(text) is None:
                return False
            self.outlines.update((outline, blurred))
        return True


def _entries(text: str) -> dict[str, Attribute] | None:
    pieces = _flat_entries(text)
    entries = list(map(_entry, _nested_entries(text[1:-1]) if pieces is None else pieces))
    return dict(filter(None, entries)) if all(entries) else None


def _flat_entries(text: str) -> list[str] | None:
    pieces = _FLAT_ENTRY.findall(text)
    return None if "mesh_shape:" in text or ",".join(pieces) != text[1:-1] else pieces


def _nested_entries(text: str) -> list[str]:
    pieces, start, depth = [], 0, 0
    # A bare layout runs on over commas, so its parts do not start entries.
    for match in re.finditer(r'"[^"]*"|([(\[{<])|([)\]}>])|(,)(?! |process_ids:|dims_mappings:|partial\()', text):
        depth += 1 if match[1] else -1 if match[2] else 0
        if match[3] and depth == 0:
            pieces.append(text[start : match.start()])
            start = match.end()
    return [*pieces, text[start:]]


@lru_cache(maxsize=1 << 16)
def _entry(text: str) -> tuple[str, Attribute] | None:
    key, _, value = text.partition(":")
    # Names and ids are all different, and need no parser once the same key has passed with a stand-in.
    if len(value) > 2 and value[0] == value[-1] == '"' and value.count('"') == 2:
        return _entry(key + ':""') and (key, Attribute(value[1:-1], value))
    if key.isascii() and key.isidentifier() and (guess := _guessed_value(value)) is not None and spell(guess) == value:
        return key, Attribute(guess, value)
    try:
        # Inside braces, because a value's end is told from what follows it.
        parsed: Attributes = parse_rule(f"{{{text}}}", "attributes")
    except Mismatch:
        return None
    return (key, parsed.entries[key]) if len(parsed) == 1 and parsed.text[1:-1] == text else None
