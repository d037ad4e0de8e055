"""Parses text with the grammar, and turns its errors into messages."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from lark import Lark, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from pirc.limits import MAX_BRACKET_DEPTH
from pirc.resources import lalr_parser
from pirc.text.syntax import Mismatch
from pirc.text.transformer import Transformer

_TERMINAL_NAMES = {
    "VALUE": "a value such as %0",
    "LABEL": "an op name",
    "TYPE_NAME": "a type",
    "DIMS": "sizes such as 2x3x",
    "ELEMENT": "an element type such as f32",
    "KEY": "an attribute such as axis:1",
    "WORDS": "an attribute value",
    "INSIDE": "a closing bracket",
    "INT": "an integer",
    "NAME": "a name",
    "SLOT": "',operand(0):{'",
    "PLACEMENT": "a placement such as Replicate()",
    "_NL": "the end of the line",
    "$END": "the end of the line",
}
# Where one of these is expected, so are its many special forms; naming them all would bury the point.
_COVERING_TERMINALS = ("TYPE_NAME", "STRING", "INSIDE")


@cache
def _parser(whole: bool) -> Lark:
    # Programs are read line by line, so most runs need not load the tables for whole ones.
    return lalr_parser("pir.lark", ["program"] if whole else ["line", "attributes", "type"], Transformer())


def parse_rule(text: str, rule: str) -> Any:
    """Parse all of `text` as a `program`, a `line`, a map of `attributes` or a `type`."""
    if len(text) > MAX_BRACKET_DEPTH and rule != "program":
        _refuse_deep_brackets(text)
    parser = _parser(rule == "program")
    try:
        return parser.parse(text, rule)
    except UnexpectedInput as error:
        raise _explain(error, text, parser) from None


def _refuse_deep_brackets(text: str) -> None:
    if sum(map(text.count, "([{<")) <= MAX_BRACKET_DEPTH:
        return
    depth = 0
    for match in re.finditer(r'"[^"]*(?:(?<=\\)"[^"]*)*"|->|([(\[{<])|([)\]}>])', text):
        depth += 1 if match[1] else -1 if match[2] else 0
        if depth > MAX_BRACKET_DEPTH:
            raise Mismatch(match.start(), f"brackets are nested more than {MAX_BRACKET_DEPTH} deep")


def _explain(error: UnexpectedInput, text: str, parser: Lark) -> Mismatch:
    at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    offset = len(text) if at_end else error.pos_in_stream or 0
    if isinstance(error, UnexpectedToken):
        names = set(error.accepts or error.expected)
    else:
        names = set(error.allowed) if isinstance(error, UnexpectedCharacters) else set()
    if "STRING" in names and text.startswith('"', offset):
        return Mismatch(offset, "this string is not closed by a quote with `,`, `]` or `}` after it")
    covering = next((name for name in _COVERING_TERMINALS if name in names), None)
    shown = ["WORDS" if covering == "STRING" else covering] if covering else sorted(names)
    expected = list(dict.fromkeys(filter(None, (_describe(name, parser) for name in shown))))
    found = "the end of the line" if at_end else repr(text[offset : offset + 12])
    return Mismatch(offset, f"expected {' or '.join(expected) or 'something else'}, found {found}")


def _describe(terminal: str, parser: Lark) -> str | None:
    if terminal in _TERMINAL_NAMES:
        return _TERMINAL_NAMES[terminal]
    pattern = next((known.pattern for known in parser.terminals if known.name == terminal), None)
    return f"'{pattern.value}'" if pattern is not None and pattern.type == "str" else None
