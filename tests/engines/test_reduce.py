import json
import re

import numpy as np
import pytest

from pirc.analysis.context import AnalysisContext
from pirc.interp.limits import Limits
from pirc.loading import load, parse
from pirc.reduce.case import first_case, interpreted_contents
from pirc.reduce.search import reduce_case
from tests.engines.support import chain
from tests.support import CORPUS, SAMPLES


class Wants:
    """A judge that asks a function of the program."""

    def __init__(self, holds):
        self.holds = holds

    def still_fails(self, case):
        return self.holds(case.program)

    def contents(self, case, names):
        return interpreted_contents(case, names, Limits()) or {}


def reduced(program, holds, inputs=()):
    return reduce_case(first_case(AnalysisContext(program), dict(inputs)), Wants(holds))


def names(reduction):
    return [op.short_name for op in reduction.best.working_ops]


def feeds(program, first, second):
    return any(
        value.op and value.op.short_name == first for op in program.find(f"pd_op.{second}") for value in op.inputs
    )


def test_two_ops_among_two_thousand_take_few_tests():
    program = parse(chain(*["abs"] * 700, "sin", "cos", *["abs"] * 1300))
    done = reduced(program, lambda program: feeds(program, "sin", "cos"))
    assert names(done) == ["sin", "cos"] and done.tests < 40


def test_a_cut_value_becomes_an_input_with_its_real_contents():
    x, w = np.random.default_rng(0).standard_normal((2, 4, 4), np.float32)
    done = reduced(parse(chain("abs", "sin", "exp")), lambda program: bool(program.find("pd_op.sin")), {"x": x, "w": w})
    (got,) = done.best.inputs.values()
    np.testing.assert_allclose(got, np.abs(x @ w)[: got.shape[0], : got.shape[1]], rtol=1e-6)


def test_ops_between_two_that_must_be_connected_are_bypassed():
    def is_connected(program):
        op = next(iter(program.find("pd_op.cos")), None)
        while op and op.short_name != "sin":
            op = op.operand(0).op if op.operands else None
        return op is not None

    assert names(reduced(parse(chain("sin", "abs", "exp", "relu", "cos")), is_connected)) == ["sin", "cos"]


@pytest.mark.parametrize("name", ["while_rnn", "if_nested"])
def test_regions_are_inlined_or_else_emptied(name):
    program = load(CORPUS / "run" / name / "program.pir")
    wanted = next(
        op.name for op in program.walk() if op.parent and op.name in ("pd_op.matmul", "pd_op.tanh", "pd_op.scale")
    )
    assert len(names(reduced(program, lambda program: bool(program.find(wanted))))) == 1
    nested = reduced(program, lambda program: any(op.parent for op in program.find(wanted))).best.working_ops
    assert [op.name for op in nested[1:]] == [wanted] and len(nested[0].results) == 1


def test_an_interrupt_leaves_the_smallest_so_far():
    def holds(program):
        if len(program.walk()) < 30:
            raise KeyboardInterrupt
        return True

    done = reduced(parse(chain(*["abs"] * 200)), holds)
    assert done.is_interrupted and len(done.best.working_ops) < 60


def test_a_command_is_given_each_candidate_as_a_saved_model(cli, tmp_path):
    out = tmp_path / "small" / "model.json"
    reply = cli("reduce", SAMPLES / "convnet", "--test", "grep -q '\"1.conv2d\"'", "-o", out, "--json")
    assert json.loads(reply.out)["ops_after"] == 1
    cli("run", out, "--random-inputs")


@pytest.mark.parametrize("keeps", [False, True])
def test_what_is_written_holds_the_users_values_only_on_request(cli, tmp_path, keeps):
    np.savez(tmp_path / "x.npz", image=np.full((2, 3, 8, 8), 1234.5, "float32"))
    test = 'grep -q \'"1.matmul".*"1.softmax"\\|"1.conv2d".*"1.conv2d"\''
    options = "--inputs", tmp_path / "x.npz", "--test", test, *["--keep-values"] * keeps
    cli("reduce", SAMPLES / "convnet", *options, "-o", tmp_path / "small")
    own, written = load(SAMPLES / "convnet").weights, load(tmp_path / "small").weights
    assert written and {np.isin(written[name], own[name]).all() for name in written} == {keeps}
    assert keeps == any(abs(array).max() > 200 for array in np.load(tmp_path / "small/model.inputs.npz").values())


@pytest.mark.parametrize("keeps", [False, True])
def test_a_table_in_a_printed_program_is_kept_only_on_request(cli, tmp_path, keeps):
    table = f"dtype:float32,place:Place(cpu),shape:[9],values:[{','.join(['1234.5'] * 9)}]"
    text = f"{{\n(%0) = assign_value () {{{table}}}\n(%1) = relu (%0)\n}}\n"
    options = "--test", "grep -q assign_value", *["--keep-values"] * keeps
    cli("reduce", "-", *options, "-o", tmp_path / "small.pir", stdin=text.encode())
    assert ("1234.5" in (tmp_path / "small.pir").read_text()) == keeps


def test_a_reduced_model_does_not_tell_where_the_users_code_is(cli, tmp_path):
    stack = '{"AT":{"#":"0.a_array","D":[{"#":"0.a_str","D":"File /home/me/net.py"}]},"N":"op_callstack"},'
    text = (SAMPLES / "convnet/model.json").read_text().replace('"1.conv2d","A":[', f'"1.conv2d","A":[{stack}')
    (tmp_path / "model.json").write_text(text)
    cli("reduce", tmp_path / "model.json", "--test", "grep -q 1.conv2d", "-o", tmp_path / "small")
    assert "net.py" in text and "net.py" not in (tmp_path / "small/model.json").read_text()


def test_a_fault_that_needs_the_users_values_is_not_written_unasked(cli, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.full((4, 4), 1234.5, "float32"), w=np.ones((4, 4), "float32"))
    (tmp_path / "p.pir").write_text(chain("abs"))
    (tmp_path / "holds.sh").write_text("grep -qaP '\\x00\\x50.{1,2}\\x44\\x00\\x50' $(dirname $1)/inputs.npz")
    options = "--inputs", tmp_path / "x.npz", "--test", f"LC_ALL=C sh {tmp_path / 'holds.sh'}"
    assert "--keep-values" in cli("reduce", tmp_path / "p.pir", *options, "-o", tmp_path / "q.pir", status=2).err
    assert not (tmp_path / "q.pir").exists()


def test_a_test_that_does_not_hold_is_quoted_and_nothing_is_written(cli, tmp_path):
    test = "echo no such thing; false"
    reply = cli("reduce", SAMPLES / "mlp.pir", "--test", test, "-o", tmp_path / "small.pir", status=2)
    assert "it exits 1, saying: no such thing" in reply.err and not list(tmp_path.iterdir())


def test_a_pass_that_crashes_keeps_its_own_error(cli, tmp_path, forget_loaded_passes):
    (tmp_path / "crash.py").write_text(
        "import pirc\n"
        '@pirc.register_pass("crash-on-softmax")\n'
        "def crash(program, rewriter):\n"
        '    (relu,) = program.find("pd_op.relu")\n'
        '    assert not program.find("pd_op.softmax"), "a softmax"\n'
    )
    options = ["--load", tmp_path / "crash.py", "-p", "crash-on-softmax"]
    out = cli("reduce", SAMPLES / "mlp.pir", *options, "-o", tmp_path / "small.pir").out
    assert re.search(r"tests: pd_op.relu, pd_op.softmax\n.*AssertionError: a softmax", out)


def test_a_sound_pipeline_leaves_nothing_to_reduce(cli, tmp_path):
    assert "neither" in cli("reduce", SAMPLES / "mlp.pir", "-p", "inplace", "-o", tmp_path / "small.pir", status=2).err
