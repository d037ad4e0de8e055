import re

import pytest
from pygments.token import Token

from pirc.text.lexer import PirLexer
from tests.support import CORPUS, SAMPLES, read

ESCAPE = re.compile(r"\x1b\[\d+m")


def test_colour_adds_only_escapes_and_only_when_asked(cli):
    command = "slice", SAMPLES / "mlp.pir", "--value", "%12"
    plain, coloured = cli(*command).out, cli(*command, "--color", "always").out
    assert "\x1b" not in plain and '\x1b[1m"pd_op.matmul"\x1b[0m' in coloured and ESCAPE.sub("", coloured) == plain


@pytest.mark.parametrize(
    ("line", "op"),
    [
        ('(%1) = "pd_op.sum" [id:4] (%0) {axis:-1,name:"a %b",keepdim:true} : () -> tensor<2xf32>', '"pd_op.sum"'),
        ("%1 = sum(%0, axis=-1, name='a %b', keepdim=true) : tensor<2xf32>", "sum"),
    ],
)
def test_the_lexer_knows_both_forms(line, op):
    kinds = {text.strip("'"): kind for kind, text in PirLexer().get_tokens(line.replace('"a %b"', "'a %b'"))}
    assert [kinds[text] for text in (op, "%0", "axis", "-1", "a %b", "true", "tensor<2xf32>")] == [
        Token.Name.Function, Token.Name.Variable, Token.Name.Attribute, Token.Number, Token.String,
        Token.Keyword.Constant, Token.Keyword.Type,
    ]  # fmt: skip


def test_the_lexer_loses_nothing():
    text = read(CORPUS / "programs/3.3/print_strings_ambiguous.pir")
    tokens = list(PirLexer().get_tokens(text))
    assert "".join(part for _, part in tokens) == text and Token.Error not in dict(tokens)
