"""The fast path for the lines that open a loop or list a block's arguments."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from pirc.ir import NO_ATTRIBUTES, Attributes, Form
from pirc.text.syntax import Argument, BlockLine, Line, OpLine

_NAMES = r"%\w+(?:, %\w+)*"
_HEAD = rf'\(((?:{_NAMES})?)\) = ("[^"\n]+")(?: \[id:([1-9][0-9]{{0,17}})\])?'
_ARGUMENT = r'(%[^\s,()"{}]+) (\{[^{}"]*\})'
_FORMS = {
    "loop": rf"{_HEAD} \(cond=(%\w+), inputs=((?:{_NAMES})?)\) \{{",
    "arguments": rf"\^{_ARGUMENT}(?:, {_ARGUMENT})*",
    "argument": _ARGUMENT,
}
AttributeReader = Callable[[str], Attributes | None]


@cache
def _pattern(form: str) -> re.Pattern[str]:
    return re.compile(_FORMS[form])


def read_region_line(text: str, read_attrs: AttributeReader) -> Line | None:
    """Read a line of control flow without the grammar, or return None if it is unusual."""
    if text[0] in "^%":
        return _argument_line(text, read_attrs)
    if match := _pattern("loop").fullmatch(text):
        results, label, number, condition, inputs = match.groups()
        used = _used(condition) + _used(inputs)
        form = Form(label, "loop", shows_attrs=False)
        return OpLine(1, _split(results), form, int(number) if number else None, used, NO_ATTRIBUTES, None, None)
    return None


def _argument_line(text: str, read_attrs: AttributeReader) -> BlockLine | None:
    """A backward program may have thousands of keyword arguments, each on its line."""
    is_list = text[0] == "^"
    if not _pattern("arguments" if is_list else "argument").fullmatch(text):
        return None
    arguments = tuple([Argument(name, read_attrs(attrs)) for name, attrs in _pattern("argument").findall(text)])
    if any(each.attrs is None for each in arguments):
        return None
    return BlockLine("args" if is_list else "keyword", arguments)


def _split(names: str) -> list[str]:
    return names.split(", ") if names else []


def _used(names: str) -> list[Argument | None]:
    return list(map(Argument, _split(names)))
