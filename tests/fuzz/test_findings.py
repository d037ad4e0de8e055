"""What fuzzing found: each of these once crashed, hung or let a Python warning out."""

import json
import warnings

import numpy as np
import pytest

import pirc
from pirc.byte_sizes import format_bytes
from pirc.interp.storage import buffer_id
from tests.fuzz.support import T, data, fetch, program
from tests.support import CORPUS, read
from tools.fuzz.targets import read_text

NULL, INDEX = "<<NULL TYPE>>", "tensor<1xi64>"
RUN = ["run", "--random-inputs"]
UNVERIFIED = ["opt", "--no-verify", "-p", "simplify,schedule", "--peak", "--check"]


def full(value, result="%0", type=T, shape="[2]"):
    return f"{result} = full() {{shape:{shape},value:{value}}} -> {type}"


REFUSED = {
    "an activation of nothing": (
        ["opt", "-p", "merge-reshapes"],
        ["%0 = sigmoid()", fetch("%0")],
        "2:5: error: pd_op.sigmoid has the wrong number of operands",
    ),
    "fetch of nothing": (RUN, ['%0 = fetch() {name:"y"}'], "2:5: error: pd_op.fetch takes 1 operand"),
    "data without a result": (RUN, ['data() {name:"x"}'], "2:5: error: pd_op.data has 1 result"),
    "print of nothing": (RUN, ["%0 = print()"], "2:5: error: there is no operand for pd_op.print"),
    "group without a body": (RUN, ["%0 = builtin.group()"], "2:5: error: there is no body for builtin.group"),
    "split of nothing": (RUN, ["%0 = builtin.split(_)", fetch("%0")], "2:5: error: builtin.split needs a vector"),
    "empty and vast": (RUN, [data(f"tensor<0x{1 << 62}x8xf32>"), fetch("%0")], "2:6: error: %0 makes an empty tensor"),
    "too many axes": (RUN, [data(f"tensor<{'1x' * 33}f32>")], "2:54: error: a tensor may have at most 32 axes"),
    "a space in a type": (RUN, [data("tensor <3xf32>")], "2:47: error: expected a type"),
    "an axis that is a word": (
        RUN,
        [data(), data(INDEX, "i", "%1"), '%2 = index_select(%0, %1) {axis:"a"}'],
        "4:5: error: pd_op.index_select cannot run",
    ),
    "endless classes": (
        RUN,
        [data(INDEX), full("inf", "%1", "tensor<1xf32>", "[1]"), "%2 = one_hot(%0, %1)"],
        "4:5: error: pd_op.one_hot cannot run",
    ),
    "a constant of the wrong kind beside a generated attribute": (
        RUN,
        [
            data(),
            data(INDEX, "i", "%1"),
            full('"a"', "%2", INDEX),
            "%3 = slice(%0, %1, %2) {axes:[0],decrease_axis:[]}",
        ],
        "4:5: error: pd_op.full cannot run",
    ),
    "a generated shape of 200,000 sizes": (
        RUN,
        [data(), data("tensor<200000xi64>", "i", "%1"), "%2 = reshape(%0, %1)"],
        "4:5: error: pd_op.reshape cannot run",
    ),
    "unverified constant without a result": (UNVERIFIED, ["builtin.constant()"], "2:5: error: builtin.constant has 1"),
    "unverified slice without an index": (
        UNVERIFIED,
        [data(f"vec[{T}]"), "%1 = builtin.slice(%0)"],
        "3:5: error: builtin.slice needs an index",
    ),
    "unverified cycle": (
        UNVERIFIED,
        ["%0 = relu(%1)", "%1 = relu(%0)"],
        "2:26: error: %1 is used before it is defined",
    ),
}


@pytest.mark.parametrize(("command", "ops", "error"), REFUSED.values(), ids=REFUSED)
def test_a_broken_program_gets_a_located_error(cli, command, ops, error):
    assert f"<stdin>:{error}" in cli(*command, "-", stdin=program(*ops).encode(), status=2).err


def test_unverified_passes_run_where_only_types_clash_and_names_are_undefined(cli):
    ops = ["%1 = builtin.combine(%0) -> vec[tensor<3xf32>]", "%2 = relu(%0)", fetch("%1")]
    text = program(*ops).encode()
    cli("opt", "-", "-p", "dce", stdin=text, status=2)
    assert cli("opt", "-", "-p", "dce", "--no-verify", stdin=text).out == program(ops[0], ops[2])


def test_any_negative_size_is_unknown_and_prints_as_it_was(cli):
    type = "tensor<-7x4xf32>"
    text = program(data(type), f"%1 = relu(%0) -> {type}", fetch("%1", type))
    assert pirc.print_program(pirc.parse(text).clone()) == text
    assert json.loads(cli("mem", "-", "--batch", 8, "--json", stdin=text.encode()).out)["peak_bytes"] == 8 * 4 * 4


def test_a_count_past_64_bits_is_unknown(cli):
    text = program(f"%0 = builtin.parameter() -> tensor<{f'{1 << 62}x' * 20}f32>")
    assert "1 of unknown size" in cli("stats", "-", stdin=text.encode()).out


def test_a_size_too_large_for_a_float_is_worded():
    assert format_bytes(1 << 2000) == "over 16 EiB"


@pytest.mark.parametrize("strategy", ["offsets", "clusters"])
def test_an_arena_of_no_bytes_is_drawn(cli, tmp_path, strategy):
    type = "tensor<0xf32>"
    text = program(data(type), f"%1 = relu(%0) -> {type}", fetch("%1", type))
    cli("mem", "-", "--strategy", strategy, "--plot", tmp_path / "plan.svg", stdin=text.encode())
    assert "in an arena of 0 B" in read(tmp_path / "plan.svg")


def test_a_factor_too_large_for_a_float_is_left_alone(cli):
    scales = [f"%{n + 1} = scale(%{n}, %0) {{bias:0,bias_after_scale:true}}" for n in (1, 2)]
    text = program(full("9" * 400, type="tensor<1xf32>"), data(result="%1"), *scales, fetch("%3"))
    reply = cli("opt", "-", "-p", "drop-identity", "--remarks", stdin=text.encode())
    assert (reply.out, "inf is out of range" in reply.err) == (text, True)


@pytest.mark.parametrize(
    "ops",
    [
        ["%1 = builtin.split(_)"],
        [full(1, type=NULL), "%1 = builtin.split(%0)"],
        [f"%0 = builtin.combine(_) -> vec[{NULL}]", "%1 = builtin.split(%0)"],
    ],
)
def test_what_is_absent_is_no_constant(cli, ops):
    text = program(*ops, data(result="%2"), "%3 = add(%1, %2)", fetch("%3"))
    assert cli("opt", "-", "-p", "fold-constants", stdin=text.encode()).out == text


def test_an_output_whose_name_is_not_utf8_is_saved(cli, tmp_path):
    text = program(data(), fetch("%0", name="\udcff")).encode(errors="surrogateescape")
    cli(*RUN, "-", "-o", tmp_path / "y.npz", stdin=text)
    assert list(np.load(tmp_path / "y.npz")) == ["\\udcff"]


def test_the_mean_of_nothing_warns_nobody(cli):
    axes = f"%1 = full_int_array() {{value:[0]}} -> {INDEX}"
    text = program(data("tensor<0xf32>"), axes, "%2 = mean(%0, %1) {keepdim:false} -> tensor<f32>")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert "nan" in cli(*RUN, "-", stdin=text.encode()).out.lower()


def test_a_fused_op_cannot_read_what_it_replaces(cli):
    type = "tensor<2x2xf32>"
    norm = f"%2, %3, %4 = layer_norm(%1, %1, %0) {{begin_norm_axis:1,epsilon:1}} -> {type}, {T}, {T}"
    text = program(data(type), f"%1 = add(%0, %0) -> {type}", norm, fetch("%2", type))
    reply = cli("opt", "-", "-p", "fuse-add-norm", "--remarks", stdin=text.encode())
    assert (reply.out, "would read %1, which the rewrite replaces" in reply.err) == (text, True)


def test_a_loop_that_fills_a_tensor_array_does_not_go_through_it_on_each_iteration(cli, monkeypatch):
    text = read(CORPUS / "programs/3.0/tensor_array.pir").replace('less_than" (%16', 'atan2" (%16')
    looks = []
    monkeypatch.setattr("pirc.interp.call.buffer_id", lambda array: looks.append(None) or buffer_id(array))
    assert (
        "has not ended after 500 iterations"
        in cli(*RUN, "-", "--max-iterations", 500, stdin=text.encode(), status=2).err
    )
    assert 500 < len(looks) < 50 * 500


def test_a_negative_size_in_a_reshape_is_not_taken_for_the_size(cli):
    type = "tensor<-1xf32>"
    sizes = f"%1 = full_int_array() {{value:[-7]}} -> {INDEX}"
    text = program(data(type), sizes, f"%2 = reshape(%0, %1) -> {type}", f"%3 = relu(%2) -> {type}", fetch("%3", type))
    assert json.loads(cli("mem", "-", "--batch", 8, "--json", stdin=text.encode()).out)["peak_bytes"] >= 8 * 4


def test_a_stack_that_holds_itself_is_compared(cli, tmp_path):
    create = "%1, %2, %3 = cf.stack_create() -> cf.stack, cf.inlet, cf.outlet"
    for name, value in (("a", "%0"), ("b", "%4")):
        ops = data(), create, "%4 = exp(%0)", f"cf.tuple_push(%2, %2, {value})", fetch("%1", "cf.stack")
        (tmp_path / name).write_text(program(*ops))
    cli("check", tmp_path / "a", tmp_path / "a")
    assert "'y' differs" in cli("check", tmp_path / "a", tmp_path / "b", status=1).out


def test_a_pattern_does_not_match_through_a_result_that_is_lacking(cli):
    attrs = '{activation:"none",trans_x:false,trans_y:false}'
    gemm = f"%1, %2 = fused_gemm_epilogue(%0, %0, %0) {attrs} -> {T}, {NULL}"
    text = program(data(), gemm, "relu(%1)", fetch("%1"))
    assert cli("opt", "-", "-p", "fuse-gemm-epilogue", stdin=text.encode()).out == text


def test_a_result_wider_than_its_type_runs_in_an_arena(cli):
    type = "tensor<64xu16>"
    text = program(data(type), f"%1 = exp(%0) -> {type}", fetch("%1", type))
    assert "pd_op.exp makes float32[64]" in cli(*RUN, "--plan", "-", stdin=text.encode()).err


def test_a_misspelt_dtype_in_the_short_syntax_is_a_located_error():
    ops = '(%x) = data () {name:"x"} -> tensor<2xf32>\n(%y) = cast (%x) {dtype:flot64}'
    with pytest.raises(pirc.PirError, match=r":3:1: .*flot64"):
        pirc.parse(f"{{\n{ops}\n}}\n")


def test_an_elided_operand_type_beside_a_conflicting_one():
    lines = ['(%0) = "my.a" () {} : () -> ten...', f'(%1) = "my.b" () {{}} : () -> {T}']
    lines += [f'(%2) = "my.c" (%0, %1) {{}} : ({T}, tensor<7xf32>) -> {T}']
    assert [type.text for type in pirc.parse("\n".join(lines)).walk()[2].stated_types.values()] == ["tensor<7xf32>"]


def test_the_grammar_and_the_fast_path_both_take_a_region_below_a_short_op():
    text = '{\n(%0) = my.group () -> tensor<2xf32>\n{\n(%1) = data () {name:"x"} -> tensor<2xf32>\n}\n}\n'
    assert pirc.parse(text).walk()[1].parent.name == "my.group"
    read_text(text.encode())
