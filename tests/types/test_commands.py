"""What the commands make of inferred types."""

import json

import pytest

import pirc
from tests.support import braced, data, fetch, full, ints, parameter, program_of

X = data("x", "2x3xf32")
# Halves the height, doubles it again, and adds the input.
PYRAMID = f"""
    {data("x", "-1x1x-1x8xf32")}
    {parameter("w", "1x1x2x1xf32")}
    (%0) = conv2d (%x, %w) {{strides:[2,1]}}
    (%1) = repeat_interleave (%0) {{axis:2,repeats:2}}
    (%2) = builtin.combine (%x, %1)
    {full("axis", 1, "1xi32")}
    (%3) = concat (%2, %axis)
    (%4) = add (%3, %x)
    {fetch("4")}
"""


def spelt(listing):
    return pirc.print_program(program_of(listing)).encode()


def violations(cli, text, *options):
    found = json.loads(cli("verify", "-", "--json", *options, stdin=text, status=1).out)["violations"]
    return [(each["line"], each["message"]) for each in found]


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("matmul (%x, %x) -> tensor<2x3xf32>", "the inner sizes differ: 3 and 2"),
        ("transpose (%x) {perm:[1,1]} -> tensor<3x3xf32>", "is not a permutation"),
        ("softmax (%x) {axis:2} -> tensor<2x3xf32>", "axis 2 is out of range for rank 2"),
        ('softmax (%x) {axis:"last"} -> tensor<2x3xf32>', "an integer"),
        ('"pd_op.softmax" (%x) {axsi:1} : (tensor<2x3xf32>) -> tensor<2x3xf32>', "has no attribute axsi"),
        ("relu (%x) -> tensor<2x4xf32>", "is declared tensor<2x4xf32>, but pd_op.relu gives 2x3xf32"),
        ("less_than (%x, %x) -> tensor<2x3xf32>", "gives 2x3xb"),
    ],
)
def test_a_fault_is_reported_once_and_opt_lets_it_pass(cli, op, message):
    text = spelt(f"{X}\n(%1) = {op}\n(%2) = exp (%1)\n(%3) = add (%2, %x) -> tensor<2x3xf32>")
    ((line, found),) = violations(cli, text)
    assert line == 3 and message in found
    assert cli("opt", "-", stdin=text).out.encode() == text


def test_a_wrong_type_is_blamed_and_not_the_vector_that_takes_it(cli):
    text = spelt(f"{X}\n(%1) = relu (%x)\n(%2) = builtin.combine (%1) -> vec[tensor<2x3xf32>]").decode().split("\n")
    text[2] = text[2].replace("-> tensor<2x3", "-> tensor<2x4")
    text[3] = text[3].replace("(tensor<2x3", "(tensor<2x4")
    assert [line for line, _ in violations(cli, "\n".join(text).encode())] == [3]


def test_two_faults_are_both_reported(cli):
    listing = f"{X}\n(%1) = matmul (%x, %x) -> tensor<2x3xf32>\n(%2) = softmax (%x) {{axis:5}} -> tensor<2x3xf32>"
    assert [line for line, _ in violations(cli, spelt(listing))] == [3, 4]


def test_a_type_that_paddle_declares_wrongly_is_a_warning_and_is_corrected(cli):
    text = spelt(f"{data('x', '3xi64')}\n(%1) = log (%x) -> tensor<3xi64>")
    assert "Paddle declares such types wrongly" in cli("verify", "-", stdin=text).err
    assert "-> tensor<3xf32>" in cli("opt", "-", "-p", "infer-types", stdin=text).out


def test_a_size_that_the_program_cannot_take_names_the_op(cli):
    text = spelt(PYRAMID)
    cli("verify", "-", "--shape", "x=1x1x6x8", stdin=text)
    ((line, message),) = violations(cli, text, "--shape", "x=1x1x7x8")
    assert line == 8 and "have 7 and 6" in message
    assert "<stdin>:8:" in cli("stats", "-", "--shape", "x=1x1x7x8", stdin=text, status=2).err


def test_stats_gives_sizes_and_conditions_in_terms_of_the_inputs(cli):
    shown = cli("stats", "-", stdin=spelt(PYRAMID)).out
    assert "[x[0], 2, x[2], 8]" in shown and "x[2] must be a multiple of 2" in shown
    interface = json.loads(cli("stats", "-", "--json", "--shape", "x=3x1x6x8", stdin=spelt(PYRAMID)).out)["interface"]
    assert [port["shape"] for port in interface["outputs"]] == [[3, 2, 6, 8]]


def test_fixing_an_input_fixes_every_type(cli):
    assert "-1x" not in cli("opt", "-", "--shape", "x=3x1x6x8", stdin=spelt(PYRAMID)).out


def test_a_freed_axis_is_followed_through_reshapes(cli):
    listing = f"{data('x', '4x2x3xf32')}\n{ints('s', 4, 6)}\n(%1) = reshape (%x, %s)\n{ints('t', 8, 3)}\n"
    listing += "(%2) = reshape (%1, %t)"
    freed = cli("opt", "-", "--shape", "x=-1x2x3", stdin=spelt(listing)).out
    assert "[10, 3]" in cli("stats", "-", "--shape", "x=5x2x3", stdin=freed.encode()).out


def test_the_op_that_keeps_an_axis_fixed_is_named(cli):
    listing = f"{X}\n{parameter('b', '2x3xf32')}\n(%1) = add (%x, %b)"
    reply = cli("opt", "-", "--shape", "x=-1x3", stdin=spelt(listing), status=2)
    assert reply.err.startswith("<stdin>:4:5: error: pd_op.add keeps the size fixed")


def test_a_size_that_grows_in_a_loop_is_unknown_and_the_others_stay(cli):
    listing = f"""
        {X}
        {data("go", "1xb")}
        {full("axis", 0, "1xi32")}
        (%0) = "pd_op.while" (cond=%go, inputs=%x) {{
        ^%arg_0
        (%1) = builtin.combine (%arg_0, %x)
        (%2) = concat (%1, %axis) -> tensor<-1x3xf32>
        () = cf.yield (%go, %2)
        }}
        {fetch("0")}
    """
    assert "[?, 3]" in cli("stats", "-", stdin=braced(listing).encode()).out


def test_mem_takes_a_size_that_paddle_declares_as_zero_from_inference(cli):
    listing = f"""
        {data("x", "-1x4x-1x-1xf32")}
        {parameter("w", "4x4x2x2xf32")}
        {ints("size")}
        (%1) = conv2d_transpose (%x, %w, %size) {{strides:[2,2]}} -> tensor<-1x4x0x0xf32>
        {fetch("1")}
    """
    plan = json.loads(cli("mem", "-", "--json", "--shape", "x=1x4x16x16", stdin=spelt(listing)).out)
    assert not plan["guessed"] and 4 * 32 * 32 * 4 in [buffer["size"] for buffer in plan["buffers"]]
