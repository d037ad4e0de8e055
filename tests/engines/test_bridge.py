"""The worker and all above it, against a stand-in for Paddle that has known faults."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.engines.client import Engine, started_paddle
from pirc.loading import parse
from pirc.reduce.in_paddle import PaddleJudge
from pirc.reduce.reproducer import shows_fault, write_reproducer
from tests.engines.support import REAL_PADDLE, chain, needs_paddle
from tests.support import CORPUS, ROOT, SAMPLES, braced, data, fetch, ints

ONEDNN = ("--paddle", sys.executable, "--engine", "onednn")


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Writes a chain of ops, and afterwards checks that no temporary file is left."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path(__file__).with_name("stand_in")), str(ROOT)]))
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)

    def write(*names):
        (path := tmp_path / f"{'_'.join(names)}.pir").write_text(chain(*names))
        return path

    yield write
    assert not list(scratch.iterdir())


def test_a_crash_is_traced_to_its_ops_its_layer_and_a_pass(cli, model):
    report = json.loads(cli("check", model("tanh", "relu", "abs", "tanh"), *ONEDNN, "--json", status=1).out)
    failure = report["failure"]
    assert (report["equal"], failure["kind"], failure["curing_pass"]) == (False, "crashes", "tanh_fuse_pass")
    assert [(op["op"], op["line"], op["layer"]) for op in failure["ops"]] == [
        ("pd_op.tanh", 5, "/Net/L3/"),
        ("pd_op.matmul", 4, None),
    ]


def test_numbers_that_go_wrong_only_in_the_second_run_are_found(cli, model):
    out = cli("check", model("abs", "sin", "relu", "sin"), *ONEDNN, status=1).out
    assert ":6:5: error: Paddle 3.3.1's oneDNN predictor diverges at %4 = pd_op.sin" in out
    assert "in the second run" in out and "without Paddle's" not in out


def test_reduction_keeps_to_its_failure_and_the_script_shows_it(cli, model, tmp_path):
    out = cli("reduce", model("sin", "abs", "exp", "relu"), *ONEDNN, "-o", tmp_path / "report").out
    assert "reduced 5 ops to 1" in out and "pd_op.exp\n" in out and "\x1b" not in out and "net.py" not in out
    shown = subprocess.run([sys.executable, tmp_path / "report/reproduce.py"], capture_output=True, check=False)
    assert shown.returncode and b"UnimplementedError" in shown.stderr


def beside_noise(op, seed):
    noise = f"{ints('s', 4)}\n(%noise) = gaussian (%s) {{dtype:float32,mean:0,std:1,seed:{seed}}}"
    return braced(f"{noise}\n{data('x', '4xf32')}\n(%y) = {op} (%x)\n{fetch('noise')}\n{fetch('y')}")


@pytest.mark.parametrize("seed", [0, 42])
def test_random_numbers_are_not_held_against_paddle(cli, model, seed):
    said = cli("check", "-", *ONEDNN, stdin=beside_noise("abs", seed).encode()).err
    assert "depends on random numbers: 'noise'\n" in said


def test_the_script_compares_what_is_not_random(model, tmp_path):
    with started_paddle(sys.executable) as paddle:
        judge = PaddleJudge(Engine(paddle, "onednn"), CheckOptions())
        case = judge.failing_case(AnalysisContext(parse(beside_noise("sin", 0))))
        assert shows_fault(write_reproducer(str(tmp_path), case, judge), sys.executable)


def test_the_script_passes_on_bfloat16_once_the_fault_is_gone(cli, model, tmp_path):
    listing = braced(f"{data('x', '4xbf16')}\n(%y) = exp (%x)\n{fetch('y')}")
    cli("reduce", "-", *ONEDNN, "-o", tmp_path / "report", stdin=listing.encode())
    script = tmp_path / "report/reproduce.py"
    script.write_text(script.read_text().replace("enable_mkldnn", "disable_mkldnn"))
    assert not shows_fault(script, sys.executable)


def test_a_hang_ends_at_the_time_limit(cli, model):
    assert "hangs" in cli("run", model("cos"), "--random-inputs", *ONEDNN, "--timeout", "1", status=1).err


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_and_no_file_outlives_pirc(model, tmp_path, ending):
    command = [sys.executable, "-m", "pirc", "run", model("cos"), "--random-inputs", *ONEDNN]
    # Every process that pirc starts inherits this variable.
    mark = f"PIRC_TEST_MARK={tmp_path}"

    def marked():
        paths = Path("/proc").glob("[0-9]*/environ")
        return subprocess.run(["grep", "-lszxF", mark, *paths], capture_output=True, check=False).stdout

    with subprocess.Popen(["env", mark, *command]) as process:
        while not list(tmp_path.glob("scratch/*/log.txt")):
            assert process.poll() is None
            time.sleep(0.02)
        assert marked() or sys.platform != "linux"
        process.send_signal(ending)
    deadline = time.monotonic() + 20
    while marked() or list(tmp_path.glob("scratch/*")):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_paddle_judges_two_programs_and_the_executor_stands_in_for_a_failing_predictor(cli, model):
    reply = cli("check", model("tanh"), model("assign", "tanh"), *ONEDNN, "--trials", "1")
    assert reply.out.startswith("equal") and "the executor is the reference" in reply.err
    assert "differs in" in cli("check", model("abs"), model("relu"), "--paddle", sys.executable, status=1).out


def saved_chains(cli, model, tmp_path, *chains):
    np.savez(tmp_path / "w.npz", w=np.eye(4, dtype="float32"))
    paths = [tmp_path / f"{'_'.join(names)}.json" for names in chains]
    for names, path in zip(chains, paths, strict=True):
        cli("opt", model(*names), "--inputs", tmp_path / "w.npz", "-o", path)
    return paths


def test_two_models_are_compared_in_every_engine_in_which_the_first_is_right(cli, model, tmp_path):
    right, wrong = saved_chains(cli, model, tmp_path, ["assign", "tanh"], ["tanh"])
    options = ["--paddle", sys.executable, "--trials", "1"]
    assert "in Paddle 3.3.1's executor, predictor and oneDNN predictor;" in cli("check", right, right, *options).out
    assert "in Paddle 3.3.1's oneDNN predictor" in cli("check", right, wrong, *options, status=1).out
    cli("check", right, wrong, *options, "--engine", "executor")
    reply = cli("check", wrong, right, *options, "--json")
    assert json.loads(reply.out)["engines"] == ["executor", "predictor"] and "is no judge" in reply.err


def test_a_build_without_onednn_is_refused_that_engine(cli, model, monkeypatch):
    monkeypatch.setenv("STAND_IN_LACKS_ONEDNN", "1")
    assert "built without oneDNN" in cli("check", model("abs"), *ONEDNN, status=2).err


def wrapper(tmp_path, script):
    (path := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_a_wrapper_may_print(cli, model, tmp_path):
    python = wrapper(tmp_path, f"""echo '{{"version": "0"}}'; printf ready; exec {sys.executable} "$@" """)
    cli("check", model("abs"), "--paddle", python, "--trials", "1")


def test_a_python_that_never_starts_is_given_up_on(cli, model, tmp_path, monkeypatch):
    monkeypatch.setattr("pirc.engines.client._LEAST_START_SECONDS", 0)
    python = wrapper(tmp_path, "printf half; exec sleep 600")
    assert "no answer in 1 s" in cli("check", model("abs"), "--paddle", python, "--timeout", 1, status=2).err


def test_a_narrowed_input_is_still_noted_when_the_executor_stands_in(cli, model, tmp_path):
    for name, shape, op in [("old", "-1", "exp (%x)"), ("new", "4", "elementwise_pow (%e, %x)")]:
        lines = [data("x", f"{shape}xf32"), "(%e) = full () {value:2.718282} -> tensor<1xf32>", f"(%y) = {op}"]
        (tmp_path / f"{name}.pir").write_text(braced("\n".join([*lines, fetch("y")])))
    said = cli("check", tmp_path / "old.pir", tmp_path / "new.pir", *ONEDNN, "--trials", "1").err
    assert "the executor is the reference" in said and "is compared only as the tensor<4xf32>" in said


def test_paddle_catches_a_pass_whose_output_only_it_cannot_run(cli, model, tmp_path, forget_loaded_passes):
    (tmp_path / "bypass.py").write_text(
        "import pirc\n"
        '@pirc.register_pass("bypass")\n'
        "def bypass(program, rewriter):\n"
        '    (copy,) = program.find("pd_op.assign")\n'
        "    copy.result.replace_uses_with(copy.operand(0))\n"
    )
    command = ["opt", model("assign", "tanh"), "--load", tmp_path / "bypass.py", "-p", "bypass", "--check"]
    cli(*command)
    assert "crashes" in cli(*command, *ONEDNN, status=1).out


@pytest.mark.parametrize("name", ["lenet_infer_kernel", "kwargs_shadow_outputs", "while_rnn"])
def test_a_printed_program_is_saved_with_the_given_weights(cli, tmp_path, name):
    folder = CORPUS / "run" / name
    cli("opt", folder / "program.pir", "--inputs", folder / "inputs.npz", "-o", tmp_path / "model.json")
    cli("run", tmp_path / "model.json", "--inputs", folder / "inputs.npz", "-o", tmp_path / "got.npz")
    assert "phi_kernel" not in (text := cli("opt", tmp_path / "model.json").out) and "shadow_output" not in text
    for key, want in np.load(folder / "expected.npz").items():
        np.testing.assert_allclose(np.load(tmp_path / "got.npz")[key], want, rtol=1e-4, atol=1e-5)


def test_missing_weights_are_named(cli, model, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.ones((4, 4), "float32"))
    reply = cli("opt", model("abs"), "--inputs", tmp_path / "x.npz", "-o", tmp_path / "model.json", status=2)
    assert "no weights for 'w'" in reply.err and not (tmp_path / "model.json").exists()


@pytest.mark.parametrize("given", ["x", "xu"])
def test_an_input_that_numpy_cannot_hold_is_refused(cli, model, tmp_path, given):
    listing = braced(f"{data('u', '4xf8e4m3fn')}\n{data('x', '4xf32')}\n(%y) = relu (%x)\n{fetch('y')}")
    np.savez(tmp_path / "in.npz", **dict.fromkeys(given, np.ones(4, "float32")))
    reply = cli("run", "-", "--inputs", tmp_path / "in.npz", *ONEDNN, stdin=listing.encode(), status=2)
    assert "input 'u'" in reply.err and "NumPy cannot hold" in reply.err


@pytest.mark.parametrize(("python", "words"), [("no-such-python", "cannot start"), ("true", "no answer")])
def test_a_wrong_python_is_a_usage_error(cli, model, python, words):
    assert words in cli("check", model("abs"), "--paddle", python, status=2).err


def test_an_engine_needs_a_paddle(cli, model):
    assert "--paddle" in cli("run", model("abs"), "--engine", "onednn", status=2).err


@needs_paddle
def test_real_paddle_crashes_on_the_sample_and_on_its_reproducer(cli, tmp_path):
    options = ["--paddle", REAL_PADDLE, "--engine", "onednn"]
    assert "crashes at %7 = pd_op.leaky_relu" in cli("check", SAMPLES / "leaky", *options, status=1).out
    assert not cli("reduce", SAMPLES / "leaky", *options, "-o", tmp_path).err
    cli("check", tmp_path / "model.json", "--paddle", REAL_PADDLE)


@needs_paddle
@pytest.mark.parametrize("name", ["lenet_infer_kernel", "kwargs_shadow_outputs", "while_rnn", "mlp_train_sgd"])
def test_real_paddle_runs_printed_programs(cli, name):
    folder = CORPUS / "run" / name
    cli("check", folder / "program.pir", "--paddle", REAL_PADDLE, "--inputs", folder / "inputs.npz")


@pytest.mark.parametrize("python", [pytest.param(REAL_PADDLE, marks=needs_paddle), sys.executable])
def test_paddle_gives_every_output_that_the_interpreter_does(cli, model, tmp_path, monkeypatch, python):
    if python == REAL_PADDLE:
        monkeypatch.delenv("PYTHONPATH")
    exports = [f'() = builtin.shadow_output (%{value}) {{output_name:"{name}"}}' for value, name in ("ay", "by", "cv")]
    ops = [data("x", "2x4xf32"), "(%a) = relu (%x)", "(%b) = exp (%x)", "(%c) = unbind (%x) {axis:0}", *exports]
    (path := tmp_path / "ports.pir").write_text(braced("\n".join(ops)))
    cli("run", path, "--random-inputs", "-o", tmp_path / "want.npz")
    cli("run", path, "--random-inputs", "--paddle", python, "-o", tmp_path / "got.npz")
    want, got = (dict(np.load(tmp_path / name)) for name in ("want.npz", "got.npz"))
    assert list(got) == list(want) == ["y", "y#2", "v[0]", "v[1]"]
    assert all(np.allclose(got[name], want[name]) for name in want)


def test_a_saved_model_with_two_outputs_of_one_name_gives_both(cli, model, tmp_path):
    fetches = '(%c) = fetch (%a) {name:"y"}\n(%d) = fetch (%b) {name:"y"}'
    text = braced(f"{data('x', '4xf32')}\n(%a) = relu (%x)\n(%b) = exp (%x)\n{fetches}")
    cli("opt", "-", "-o", tmp_path / "model.json", stdin=text.encode())
    reply = cli("run", tmp_path / "model.json", "--random-inputs", "--paddle", sys.executable, "--json")
    assert [output["name"] for output in json.loads(reply.out)["outputs"]] == ["y", "y#2"]
    assert "fetched as y#2" in reply.err
