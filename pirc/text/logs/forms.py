"""Patterns that classify a line of a log before it is parsed."""

from __future__ import annotations

import re

_NAME = r'%[^\s,()"{}]+'

# `(%1, %2) = ` and the start of a label. Group 1 is the first result.
OP_HEAD = re.compile(rf'\((?:({_NAME})(?:, ?{_NAME})*)?\) = ?(?="[^"\n]|[A-Za-z_][\w.]*(?: \[id:\d+\])? ?\([%)]|\s*$)')
# The same, where the line may be broken or damaged early.
OP_START = re.compile(r"\(%|\(\) ?=")
KEYWORDS = re.compile(r"\^kw:(?=\s*$|\s*%kwarg_)")
ARGUMENTS = re.compile(r"\^(?:kw:|%|$)|%kwarg_[^\s,()]+(?: \{|,|$| +//)")
# Not a line of a program, but too like one to pass for other output.
OP_REMNANT = re.compile(r'\) = "[\w.]+[("]|\} : \(|-> (?:vec\[)?[\w.]*tensor<|tensor<[^<>]*>\) ->|%\d+\) \{|\(%\d+[,)]')

GLOG_RECORD = re.compile(r"[IWEF]\d{4}(?:\d{4})? \d\d:\d\d:\d\d\.\d{6} +\w+ [\w.+-]+:\d+\] ?")
_OTHER_RECORD = re.compile(r"\d\d:\d\d:\d\d|\b(?:DEBUG|INFO|WARNING|ERROR)\b|Warning: |^\s*warnings\.warn\(")

CLOSING_QUOTES = r""" ?[`'"]+[;,)]*"""  # of a string literal or of inline code
FENCE = re.compile(r"```|~~~")
ELLIPSIS = re.compile(r"\.{3,}|…+|。{3,}|⋮")
_ELISION = re.compile(
    rf"(?:(?://|#|/\*) *)?[(\[<]? *(?:{ELLIPSIS.pattern}|\. \. \.|\.\.$|.{{0,20}}省略)"
    r"|(?://|#|/\*|[(\[<]).{0,60}(?:omitted|elided|truncated|skipped|snip|more (?:ops|lines)).{0,30}$",
    re.IGNORECASE,
)
_OPENS = re.compile(r"\{\s*(?:(?://|#).*)?$")


def is_elision(text: str) -> bool:
    """Whether the line says that ops were left out, as `......`, `// ...` and `[40 ops omitted]` do."""
    return _ELISION.match(text) is not None


def is_comment(text: str) -> bool:
    """Whether a line is a comment, rather than a mark that lines were left out."""
    return text.startswith(("//", "#")) and not is_elision(text)


def is_record(text: str) -> bool:
    """Whether the line looks like a logger's record, with a time or a level near its start."""
    return _OTHER_RECORD.search(text, 0, 200) is not None


def may_interrupt(text: str) -> bool:
    """Whether the line is blank, a comment, an elision or a log record. Those often appear inside a program."""
    return not text or is_comment(text) or is_elision(text) or is_record(text)


def opening_brace(text: str) -> int | None:
    """Return the column of the `{` that ends the line, or None if there is none."""
    match = _OPENS.search(text) if "{" in text else None
    return match.start() if match else None


def indent_of(text: str) -> int:
    """Return the width of a line's indentation, where a tab is up to four columns."""
    return len(text[: len(text) - len(text.lstrip())].expandtabs(4))
