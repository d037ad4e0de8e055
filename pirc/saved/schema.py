"""What the reader and the writer of `model.json` both know of its layout."""

from __future__ import annotations

import json
from typing import Any, TypeVar

from pirc.limits import MAX_BRACKET_DEPTH

Node = dict[str, Any]  # a JSON object
_T = TypeVar("_T")

PARAMETER_TAG = "p"
# A parameter's attributes are positional. Each flag has the value that Paddle writes where the op lacks it.
PARAMETER_FLAGS = {"is_distributed": 0, "is_parameter": 1, "need_clip": 0}
PARAMETER_RESULT_FLAGS = {"persistable": 1, "stop_gradient": 1, "trainable": 1}
RESULT_KEYS = ("persistable", "stop_gradient")  # any other op keeps these under `OA`
UNPRINTED_KEYS = ("op_callstack", "sym_shape_str")

_DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf", "3": "custom_op", "4": "pd_dist"}
_DIALECT_NUMBERS = {name: number for number, name in _DIALECTS.items()}

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


class Malformed(Exception):
    """Part of a model is not as Paddle writes it. The reader adds the place."""


class Unwritable(Exception):
    """Part of a program has no form in a saved model. The writer adds the place."""


def op_name(tag: str) -> str:
    """Return the op's full name, given the tag that a `model.json` has for it."""
    number, dot, rest = tag.partition(".")
    return _DIALECTS.get(number, number) + dot + rest


def op_tag(name: str) -> str | None:
    """Return the tag that a `model.json` has for an op, or None if Paddle does not save its dialect."""
    dialect, dot, rest = name.partition(".")
    number = dialect if dialect.isdecimal() else _DIALECT_NUMBERS.get(dialect)
    return number and number + dot + rest


_JSON_WORDS = {dict: "an object", list: "a list", str: "a string", int: "an integer", bool: "true or false"}


def expect(value: object, kind: type[_T], what: str) -> _T:
    """Return a JSON value if it is of this kind, or raise Malformed."""
    if type(value) is not kind:
        raise Malformed(f"{what} must be {_JSON_WORDS[kind]}")
    return value


def field(node: object, key: str, kind: type[_T]) -> _T:
    """Return a required member of a JSON object, or raise Malformed if it is missing or of another kind."""
    if type(node) is not dict or key not in node:
        raise Malformed(f'expected an object with "{key}"')
    value = node[key]
    return value if type(value) is kind else expect(value, kind, f'"{key}"')


def integers(value: object, what: str) -> tuple[int, ...]:
    """Return a JSON list of 64-bit integers, or raise Malformed."""
    numbers = expect(value, list, what)
    if not all(type(number) is int and -(1 << 63) <= number < 1 << 63 for number in numbers):
        raise Malformed(f"{what} must hold 64-bit integers")
    return tuple(numbers)


def deeper(depth: int) -> int:
    """Count one more level of nesting, or raise Malformed at the limit."""
    if depth >= MAX_BRACKET_DEPTH:
        raise Malformed(f"lists are nested more than {MAX_BRACKET_DEPTH} deep")
    return depth + 1


def stand_in(node: Node) -> str:
    """Return a name for a type or attribute that pirc does not know. It includes a hash of the contents."""
    from hashlib import sha256

    tag = "".join(letter for letter in node["#"].rpartition(".")[2] if letter.isascii() and letter.isalnum())
    return f"unknown_{tag}<{sha256(ascii(node).encode()).hexdigest()[:16]}>"
