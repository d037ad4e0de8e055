"""Splits printed PIR, and the compact view, into tokens to colour.

The terminal, the Pygments lexer and the HTML page all use this table, so each pattern must mean the same in JavaScript.
"""

from __future__ import annotations

import re

# The first pattern that matches wins. None of them may have a capturing group.
TOKENS = {
    "comment": r"//[^\n]*|\[id:\d+\]",
    "op": r'(?<== )"[^"\n]*"|(?<![\w.])(?<![:=])[A-Za-z_][\w.]*(?=\(| \[id:| \([%)c<])',
    "string": r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*\'""",
    "value": r'%[^\s,()"{}\[\]]+',
    "type": r"(?<![\w.])[\w.]*(?:tensor|array|selectedrows)<[^<>\n]*>|\bvec(?=\[)",
    "keyword": r"<<NULL (?:VALUE|TYPE)>>|\^kw:|\b(?:true|false|else)\b",
    "attribute": r"\b[A-Za-z_]\w*(?=[:=])",
    "number": r"(?<![\w.])-?(?:\d+(?:\.\d*)?(?:e[-+]?\d+)?|inf|nan)\b",
}
_STYLES = {"comment": "2", "op": "1", "string": "32", "value": "33", "type": "36", "keyword": "35", "attribute": "34",
           "number": "35"}  # fmt: skip
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in TOKENS.items()))


def coloured(text: str) -> str:
    """Wrap the tokens of the text in a terminal's colour escapes."""
    return _TOKEN.sub(lambda token: f"\x1b[{_STYLES[str(token.lastgroup)]}m{token[0]}\x1b[0m", text)
