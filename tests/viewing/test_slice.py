from random import Random

import numpy as np
import pytest

import pirc
from pirc.analysis.interface import program_inputs
from pirc.analysis.verifier import require_valid
from pirc.interp.interpreter import run
from pirc.ops.table import table_for
from pirc.surgery.extraction import extract_part
from tests.diff.programs import text_of
from tests.support import CORPUS, SAMPLES, case_id, cases


@pytest.fixture
def sliced(cli):
    def names(lines, value, *options):
        out = cli("slice", "-", "--value", value, *options, stdin=text_of(*lines).encode()).out
        cli("verify", "-", stdin=out.encode())
        ops = pirc.parse(out).walk()
        return [op.attrs.get("name") or op.name.partition(".")[2] for op in ops if op.results]

    return names


CHAIN = ["x = data", "y = data", "a = exp x", "b = sin y", "c = relu a", "d = abs c", "e = add d b"]
WRITE = ["x = data", "a = exp x", "view = share_data_ a", "w = relu_ view", "b = sin a", "late = tanh_ a"]


def test_a_slice_holds_only_what_computes_the_value(sliced):
    assert sliced(CHAIN, "%5") == ["x", "exp", "relu", "abs"]
    assert sliced(CHAIN, "2", "--value", "%3") == ["x", "y", "exp", "sin"]


def test_depth_cuts_edges_into_inputs(sliced):
    assert sliced(CHAIN, "%6", "--depth", 2) == ["value_4", "y", "sin", "abs", "add"]


def test_forward_holds_the_users(sliced):
    assert sliced(CHAIN, "%2", "--forward") == ["value_2", "value_3", "relu", "abs", "add"]
    assert sliced(CHAIN, "%2", "--forward", "--depth", 1) == ["value_2", "relu"]


def test_a_write_through_a_view_is_kept_and_a_later_one_is_not(sliced):
    assert sliced(WRITE, "%4") == ["x", "exp", "share_data_", "relu_", "sin"]


def test_depth_never_cuts_the_view_between_a_write_and_its_reader(sliced):
    assert sliced(WRITE, "%4", "--depth", 2) == ["x", "exp", "share_data_", "relu_", "sin"]
    assert sliced(WRITE, "%4", "--depth", 1) == ["value_1", "sin"]


def test_depth_cuts_a_chain_of_inplace_ops(sliced):
    lines = ["v0 = data", *(f"v{i + 1} = relu_ v{i}" for i in range(50))]
    assert sliced(lines, "%50", "--depth", 2) == ["value_48", "relu_", "relu_"]


def test_forward_follows_a_write_to_later_readers(sliced):
    lines = ["x = data", "y = data", "early = cos x", "w = add_ x y", "late = sin x"]
    assert sliced(lines, "%1", "--forward") == ["x", "y", "add_", "sin"]


def test_a_new_input_takes_no_name_that_is_in_use(sliced):
    lines = ["value_1 = data", "a = exp value_1", "b = add a value_1"]
    assert sliced(lines, "%2", "--depth", 1) == ["value_1_", "value_1", "add"]


def test_a_value_inside_a_region_is_sliced_for_one_run(cli):
    reply = cli("slice", SAMPLES / "while_if.pir", "--value", "%12")
    assert "one run of that region" in reply.err
    names = [op.name.partition(".")[2] for op in pirc.parse(reply.out).walk()]
    assert names == ["data", "full", "full", "add", "less_than", "shadow_output"]


def test_an_unknown_value_leaves_the_output_file_alone(cli, tmp_path):
    (out := tmp_path / "part.pir").write_text("old")
    assert "no value %99" in cli("slice", SAMPLES / "mlp.pir", "--value", 99, "-o", out, status=2).err
    assert out.read_text() == "old"


@pytest.mark.parametrize("path", cases("programs/*/*.pir"), ids=case_id)
def test_every_slice_is_a_valid_program(path):
    program = pirc.load(path)
    table, values = table_for(program), program.values()
    for value in Random(0).sample(values, min(2, len(values))):
        for depth, forward in ((None, False), (1, False), (2, True)):
            part = pirc.parse(pirc.print_program(extract_part(program, table, [], [value.name], depth, forward)))
            require_valid(part, table)
            assert not part.is_fragment


@pytest.mark.parametrize("name", ["if_backward_kernel", "mlp_train_adamw_kernel", "while_backward", "while_rnn"])
def test_a_slice_computes_what_the_whole_program_does(name):
    program, inputs = (
        pirc.load(CORPUS / "run" / name / "program.pir"),
        dict(np.load(CORPUS / "run" / name / "inputs.npz")),
    )
    pirc.run_passes(program, "inplace{mode=max}")
    values = [
        op.result for op in program.block if op.operands and op.results and isinstance(op.result.type, pirc.TensorType)
    ]
    for value in values[-12:]:
        part = extract_part(program, table_for(program), [], [value.name])
        # The program up to that value, with nothing left out.
        prefix = program.clone()
        for op in reversed(prefix.block.ops[program.block.ops.index(value.op) + 1 :]):
            op.erase()
        export = pirc.Operation("builtin.shadow_output", [prefix.block.last.result], part.block.last.attrs)
        prefix.block.append(export)
        key = export.attrs["output_name"]
        np.testing.assert_array_equal(output(part, inputs, key), output(prefix, inputs, key))


def output(program, inputs, name):
    wanted = {port.name for port in program_inputs(program)}
    return run(program, {key: array.copy() for key, array in inputs.items() if key in wanted}).outputs[name]
