"""Ops written without their signatures."""

import pytest

import pirc
from pirc.errors import Source
from pirc.text.parser import parse_with_grammar_alone
from tests.support import braced, data, fetch, full, ints, parameter, program_of

X = data("x", "2x3xf32")
LISTING = f"""
    {X}
    {parameter("w", "3x4xf32")}
    (%0) = "pd_op.matmul" (%x, %w)
    {ints("shape", 4, -1)}
    (%1) = reshape (%0, %shape)
    {full("go", 0, "1xb")}
    (%2) = "pd_op.while" (cond=%go, inputs=%1) {{
    ^%arg_0
    (%3) = relu (%arg_0)
    () = cf.yield (%go, %3)
    }}
    (%4) = builtin.combine (%2, %1)
    (%5) = stack (%4)
    {fetch("5")}
    {fetch("0")}
"""


def test_types_and_attributes_are_filled_in(cli):
    program = program_of(LISTING)
    assert [op.attrs["col"] for op in program.find("pd_op.fetch")] == [0, 1]
    assert program.find("pd_op.stack")[0].result.type.text == "tensor<2x4x2xf32>"
    assert program.find("pd_op.matmul")[0].attrs["transpose_y"] is False
    text = pirc.print_program(program)
    assert cli("opt", "-", stdin=text.encode()).out == text
    cli("verify", "-", stdin=text.encode())
    assert pirc.print_program(parse_with_grammar_alone(Source("p.pir", braced(LISTING)))) == text


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("(%1) = matmul (%x, %x)", "the inner sizes differ: 3 and 2"),
        ("(%1) = rellu (%x)", "did you mean 'pd_op.relu'"),
        ("(%1) = relu (%x, %x)", "takes the operands (x), not 2"),
        ("(%1, %2) = relu (%x)", "has 1 result, not 2"),
        ("(%1) = relu (%7)", "%7 is not defined above"),
        ("(%1) = transpose (%x)", "cannot be inferred"),
        ('(%1) = data () {name:"y"}', "needs a shape and a dtype"),
        ("(%1) = matmul (%x, %x) {tranpose_y:true}", "did you mean 'transpose_y'"),
        ("(%1) = my.op (%x)", "has no my.op"),
    ],
)
def test_what_cannot_be_filled_in_is_an_error_at_its_line(cli, op, message):
    reply = cli("opt", "-", stdin=braced(f"{X}\n{op}").encode(), status=2)
    assert reply.err.startswith("<stdin>:3:5: error: ") and message in reply.err


def test_in_a_log_such_an_op_was_cut_off(cli):
    whole = pirc.print_program(program_of(f"{X}\n(%1) = softmax (%x) {{axis:0}}\n(%2) = relu (%x)"))
    log = "I0101 start\n" + whole.replace(whole.split("\n")[2], '    (%1) = "pd_op.softmax" (%x)') + "I0101 end\n"
    assert "cut off before its types" in cli("stats", "-", stdin=log.encode()).err


def test_a_short_op_uses_each_operand_once():
    program = pirc.parse('{\n(%x) = data () {name:"x"} -> tensor<2xf32>\n(%y) = relu (%x)\n}')
    source, relu = program.walk()
    assert source.result.users == [relu]
