"""`pirc run` takes what Paddle takes, runs as much as is needed, and says where numbers stop being finite."""

import json
import tracemalloc

import numpy as np
import pytest

import pirc
from pirc.interp.interpreter import run as interpret
from pirc.interp.limits import Limits
from pirc.ops.table import table_for
from pirc.saved.writer import save_model
from tests.interp.programs import X, data, export, floats, full, parameter, program
from tests.writer import text_of

UNKNOWN_AT_THE_END = f"""
    {X}
    {data("%1", "other", "4xf32")}
    %2 = abs(%0)
    %3 = sqrt_(%2)
    %5 = floor(%2)
    %4 = custom_op.mine(%2, %1)
    {export("%4")}
"""


@pytest.fixture
def run(cli, tmp_path):
    def invoke(listing, x, *options, status=0):
        (tmp_path / "p.pir").write_text(text_of(listing))
        np.savez(tmp_path / "x.npz", x=floats(*x))
        return cli("run", tmp_path / "p.pir", "--inputs", tmp_path / "x.npz", *options, status=status)

    return invoke


def test_output_needs_only_the_ops_and_writes_that_lead_to_it(run):
    reply = run(UNKNOWN_AT_THE_END, [1, -4, 9, 17], "--output", "%5")
    assert [line.split() for line in reply.out.splitlines()[1:]] == [["%5", "float32", "[4]", "1", "2", "3", "4"]]
    assert "ran only what leads to %5, since there is no kernel for custom_op.mine" in reply.err


def test_output_after_an_op_without_a_kernel_is_refused(run):
    assert "no kernel for custom_op.mine" in run(UNKNOWN_AT_THE_END, [1] * 4, "--output", "%4", status=2).err


def test_part_of_a_step_is_not_saved_as_its_state(run, tmp_path):
    run(UNKNOWN_AT_THE_END, [1] * 4, "--output", "%5", "--save-inputs", tmp_path / "next.npz", status=2)
    assert not (tmp_path / "next.npz").exists()


@pytest.mark.parametrize(
    ("ops", "words"),
    [
        ("%1 = log(%0)\n%2 = sin(%1)", "pd_op.log is the first op that makes an infinity from finite operands"),
        ("%1 = cos(%0)\n%2 = sqrt_(%1)", "pd_op.sqrt_ is the first op that makes a NaN from finite operands"),
        (
            f"{full('%1', '-inf')}\n%2 = multiply(%0, %1)",
            "pd_op.multiply is the first op that makes a NaN from infinite",
        ),
    ],
)
def test_first_op_that_leaves_the_finite_numbers_is_named(run, ops, words):
    listing = f"{X}\n{ops}\n{export('%2')}"
    assert f"warning: {words}" in run(listing, range(4)).err
    reply = run(listing, range(4), "--require-finite", "--json", status=1)
    assert f"error: {words}" in reply.err
    assert words in json.loads(reply.out)["first_not_finite"]["message"]


def test_mask_of_infinities_is_no_finding(run):
    listing = f"{X}\n{full('%1', '-inf')}\n%2 = add(%0, %1)\n%3 = exp(%2)\n{export('%3')}"
    assert not run(listing, range(4), "--require-finite").err


def test_placeholder_may_have_another_shape_than_it_is_declared_with(run):
    listing = f"{X}\n%1 = full() {{shape:[],value:2}} -> -1xf32\n%2 = multiply(%0, %1)\n{export('%2')}"
    reply = run(listing, range(4))
    assert reply.out.split()[-4:] == ["0", "2", "4", "6"]
    assert "a declared type is wrong: pd_op.full makes float32[]" in reply.err


def test_recurrent_layer_needs_no_dropout_state():
    listing = f"""
        {parameter("%0", "dropout_state", "f32")}
        {full("%1", 0.5, "1x1x1xf32")}
        {full("%2", 1, "1x1xf32")}
        {full("%3", 0, "1xf32")}
        %4 = builtin.combine(%1) -> vec[tensor<1x1x1xf32>]
        %5 = builtin.combine(%2, %2, %3, %3) -> vec[tensor<1x1xf32>,tensor<1x1xf32>,tensor<1xf32>,tensor<1xf32>]
        %6, %7, %8, %9 = rnn(%1, %4, %5, _, %0) {{dropout_prob:0,is_bidirec:false,is_test:true,mode:"RNN_RELU",num_layers:1}} -> 1x1x1xf32, f32, vec[tensor<1x1x1xf32>], f32
        {export("%6")}
    """  # noqa: E501
    assert interpret(program(listing), {}).outputs["out"].tolist() == [[[1]]]


@pytest.mark.parametrize("op", ["add(%0, %1)", "matmul(%0, %1)", "kron(%0, %1)", "dist(%0, %1)"])
def test_dynamic_result_is_refused_before_it_is_allocated(op):
    subject = program(f"{data('%0', 'x', '-1x1xf32')}\n{data('%1', 'y', '1x-1xf32')}\n%2 = {op} -> -1x-1xf32")
    column = np.ones((4000, 1), np.float32)
    tracemalloc.start()
    with pytest.raises(pirc.PirError, match="64,000,000 bytes"):
        interpret(subject, {"x": column, "y": column.T}, Limits(max_tensor_bytes=1 << 20))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 8 << 20


def test_missing_attribute_takes_its_default_when_run_and_when_saved(tmp_path):
    subject = program(f"{data('%0', 'x', '2xf32')}\n%1 = leaky_relu(%0)\n{export('%1')}")
    assert interpret(subject, {"x": np.float32([-100, 1])}).outputs["out"].tolist() == pytest.approx([-2, 1])
    save_model(subject, table_for(subject), str(tmp_path / "model.json"))
    (saved,) = pirc.load(tmp_path / "model.json").find("pd_op.leaky_relu")
    assert saved.attrs["negative_slope"] == pytest.approx(0.02)
