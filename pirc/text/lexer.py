"""A Pygments lexer for printed PIR. Installing pirc registers it under the name `pir`, for files named `*.pir`."""

from __future__ import annotations

from typing import Any, ClassVar

from pygments.lexer import RegexLexer
from pygments.token import Token

from pirc.text.highlight import TOKENS

_KINDS = {
    "comment": Token.Comment.Single,
    "op": Token.Name.Function,
    "string": Token.Literal.String,
    "value": Token.Name.Variable,
    "type": Token.Keyword.Type,
    "keyword": Token.Keyword.Constant,
    "attribute": Token.Name.Attribute,
    "number": Token.Literal.Number,
}


class PirLexer(RegexLexer):  # type: ignore[misc]
    """PaddlePaddle's PIR, as Paddle prints it or in pirc's compact view."""

    name = "PaddlePaddle PIR"
    aliases = ("pir", "paddle-pir")
    filenames = ("*.pir",)
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            *((pattern, _KINDS[kind]) for kind, pattern in TOKENS.items()),
            (r"\s+", Token.Text.Whitespace),
            (r"\w+", Token.Text),
            (r".", Token.Punctuation),
        ]
    }
