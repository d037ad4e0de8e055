"""Finds where an op's text ends, and makes an op that was shortened with `...` parsable."""

from __future__ import annotations

import re

from pirc.text.logs.forms import CLOSING_QUOTES, ELLIPSIS

ELIDED_TYPE = "pirc.elided"  # stands in for a type that the text leaves out

_HEAD = re.compile(r'\s*\(([^()]*)\) ?= ?(?:"[^"]+"|[A-Za-z_][\w.]*) ?(?:\[id:\d+\] ?)?')
_STRING = re.compile(r'(?<!\\)"[^"]*(?:(?<=\\)"[^"]*)*"(?=[,\]}])')
_BRACKETS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_TYPE = r"(?:[\w.]*¤|cf\.(?:stack|inlet|outlet)|[iufc]\d+|bf16|b|index)"
_RESULT_TYPES = re.compile(rf"((?:{_TYPE}(?:, ?{_TYPE})*)?) *(\{{|\{{ ?\(.*\) ?\}}|\{{ *\}})?(?:\s+\(op_\d+\))?")
_REMARK = re.compile(rf"\s(?://|#|/\*|<-|<=|←|--\s).*|{CLOSING_QUOTES}$")


def _masked(text: str, start: int) -> str:
    """Blank out the strings after `start`, so that their contents cannot pass for syntax. The length stays the same."""
    return text[:start] + _STRING.sub(lambda string: "_" * len(string[0]), text[start:])


def whole_op(text: str) -> str | None:
    """Return the op's text without any remark after it, or None if the op is incomplete."""
    head = _HEAD.match(text)
    if head is None:
        return None
    masked = _masked(text, head.end())
    is_loop = masked.startswith("(cond=", head.end())
    arrow = masked.find("->", head.end())
    if remark := _REMARK.search(masked, head.end() if is_loop or arrow < 0 else arrow + 2):
        text, masked = text[: remark.start()].rstrip(), masked[: remark.start()]
    if '"' in masked[head.end() :]:
        return None
    if is_loop or arrow < 0:
        return text if re.search(r"\) ?\{\s*$", masked) and is_loop else None
    types, count = masked[arrow + 2 :].strip(), 1
    for _ in range(8):
        types, count = _BRACKETS.subn("¤", types) if count else (types, 0)
    tail = _RESULT_TYPES.fullmatch(types)
    if tail is None or len(re.findall("[^,]+", tail[1])) != head[1].count("%"):
        return None
    has_signature = re.search(r"\} ?: ?\(", masked) is not None
    return text if has_signature != (tail[2] == "{") else None


def ends_in_string(text: str) -> bool:
    """Whether an op's line breaks off inside a string."""
    head = _HEAD.match(text)
    return head is not None and '"' in _masked(text, head.end())[head.end() :]


def fill_elisions(text: str) -> str | None:
    """Rewrite an op that has `...` in its attributes or types so that it parses.

    Returns None if it has no `...`, or if operands are missing too.
    """
    head = _HEAD.match(text)
    if head is None or not ELLIPSIS.search(masked := _masked(text, head.end()), head.end()):
        return None
    operands = re.compile(r"\(([^()]*)\) ?").match(masked, head.end())
    if operands is None or ELLIPSIS.search(operands[1]):
        return None
    arrow = masked.find("->", operands.end())
    signature = re.compile(r": ?\(((?:(?!: ?\().)*)\) ?$").search(masked[:arrow], operands.end()) if arrow > 0 else None
    attributes = _whole_entries(text, masked, operands.end(), signature.start() if signature else len(masked))
    result_types = _types(text[arrow + 2 :].rstrip(" {") if arrow > 0 else "...", head[1].count("%"))
    start = f"{text[: operands.end()].rstrip()} {{{attributes}}}"
    if masked.rstrip().endswith("{"):
        return f"{start} -> {result_types} {{"
    operand_count = operands[1].count("%") + operands[1].count("<<NULL")
    return f"{start} : ({_types(signature[1] if signature else '...', operand_count)}) -> {result_types}"


def _types(text: str, count: int) -> str:
    if not ELLIPSIS.search(text):
        return text.strip()
    types = text.strip().split(", ")
    if len(types) != count:
        types = ["..."] * count
    return ", ".join(ELIDED_TYPE if ELLIPSIS.search(type) else type for type in types)


def _whole_entries(text: str, masked: str, start: int, end: int) -> str:
    """Return the attributes that contain no ellipsis."""
    entries, depth, entry_start = [], 0, start + 1
    for mark in re.compile(r"([(\[{<])|([)\]}>])|,").finditer(masked, start, end):
        depth += 1 if mark[1] else -1 if mark[2] else 0
        if (depth == 1 and mark[0] == ",") or depth == 0:
            entry = masked[entry_start : mark.start()]
            if re.match(r"\s*\w+:", entry) and not ELLIPSIS.search(entry) and '"' not in entry:
                entries.append(text[entry_start : mark.start()].strip())
            entry_start = mark.end()
        if depth <= 0:
            break
    return ",".join(entries)
