"""`pirc run` and `pirc check`, as a user meets them."""

import io
import json
import zipfile

import numpy as np
import pytest

from pirc.analysis.context import AnalysisContext
from pirc.cli import progress
from pirc.interp.interpreter import Interpreter
from tests.interp.programs import COUNTING, X, data, export, floats, full, program
from tests.support import CORPUS, SAMPLES
from tests.writer import text_of

DETACH = SAMPLES / "detach.pir", SAMPLES / "detach_after_paddle.pir"
SINE = f"{X}\n%1 = sin(%0)\n{export('%1')}"


@pytest.fixture
def run(cli, tmp_path):
    def invoke(listing, *options, status=0, **arrays):
        (tmp_path / "p.pir").write_text(text_of(listing))
        np.savez(tmp_path / "x.npz", **arrays)
        return cli("run", tmp_path / "p.pir", "--inputs", tmp_path / "x.npz", *options, status=status)

    return invoke


def test_outputs_are_shown_and_saved_under_any_name(run, tmp_path):
    listing = f"{X}\n%1 = abs(%0)\n{export('%1', 'file')}\n{export('%0', 'a/b:0')}"
    reply = run(listing, "-o", tmp_path / "y.npz", x=floats(-1, 2, -3, 4))
    assert reply.out.splitlines()[1].split() == ["file", "float32", "[4]", "1", "2", "3", "4"]
    saved = np.load(tmp_path / "y.npz")
    assert (list(saved), saved["file"].tolist()) == (["file", "a/b:0"], [1, 2, 3, 4])


def test_saved_inputs_carry_a_training_run_on(run, tmp_path):
    reply = run(f"{X}\n%1 = relu_(%0)", "--save-inputs", tmp_path / "next.npz", x=floats(-1, 2, -3, 4))
    assert "changed 1 input: x" in reply.err
    assert "there are no outputs" in reply.err
    assert np.load(tmp_path / "next.npz")["x"].tolist() == [0, 2, 0, 4]


def test_vector_is_read_and_written_item_by_item(run, tmp_path):
    listing = f"|^kw:\n|    %kwarg_v {{}}\n%kwarg_v: vec[tensor<1xf32>,tensor<2xf32>]\n{export('%kwarg_v')}"
    run(listing, "-o", tmp_path / "y.npz", **{"v[0]": floats(1), "v[1]": floats(2, 3)})
    assert {name: array.tolist() for name, array in np.load(tmp_path / "y.npz").items()} == {
        "out[0]": [1],
        "out[1]": [2, 3],
    }


def test_json_is_valid_even_for_nan(run):
    report = json.loads(run(f"{X}\n%1 = sqrt(%0)", "--json", x=floats(-1, 1, 4, 9)).out, parse_constant=pytest.fail)
    expected = {"name": "output_0", "dtype": "float32", "shape": [4], "min": 1, "mean": 2, "max": 3, "not_finite": 1}
    assert report.pop("first_not_finite")["line"] == 3
    assert report == {"outputs": [expected], "changed_inputs": [], "undefined": []}


def test_saved_model_runs_on_its_weights(cli):
    model = CORPUS / "models" / "mlp_33"
    assert "float32" in cli("run", model / "model.json", "--random-inputs").out
    assert cli("check", model / "model.json", model / "model.pir").out.startswith("equal")


def test_all_ops_without_a_kernel_are_named_before_anything_runs(run):
    unknown = "\n".join(f"%{number} = custom_op.unheard_of_{number}(%0)" for number in range(1, 60))
    error = run(f"{X}\n{unknown}", status=2).err
    assert "p.pir:3:5: error: there is no kernel for custom_op.unheard_of_1, " in error
    assert all(f"unheard_of_{number}" in error for number in range(1, 60))


def test_missing_and_misshapen_inputs_are_reported_together(run):
    names = ["image", "y", "z"]
    listing = "\n".join(f"{data(f'%{name}', name, '4xi32')}\n{export(f'%{name}', name)}" for name in names)
    listing = listing.replace("%image", "%0").replace("%y", "%1").replace("%z", "%2")
    error = run(listing, status=2, imgae=np.arange(4), y=np.arange(5), z=np.ones(4)).err
    assert "no value is given for 'image' (tensor<4xi32>)" in error
    assert "did you mean 'image'?" in error
    assert "input 'y' is int64[5], but is declared tensor<4xi32>" in error
    assert "input 'z' is float64[4]" in error


def test_integers_that_do_not_fit_are_refused(run):
    listing = f"{data('%0', 'x', '1xi32')}\n{export('%0')}"
    assert "do not fit int32" in run(listing, status=2, x=np.array([2**40])).err


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("%1 = sin(%0) -> 5xf32", "p.pir:3:5: error: pd_op.sin makes float32[4], but %1 is declared tensor<5xf32>"),
        ("%1 = softmax(%0)", "without the attribute axis for pd_op.softmax"),
        ("%1 = softmax(%0) {axis:3}", "pd_op.softmax cannot run on (float32[4]): axis 3 is out of bounds"),
        ("%1 = sin(%0, %0)", "no kernel with 2 operands and 1 result for pd_op.sin"),
        ("%1 = sin(_) -> 4xf32", "pd_op.sin"),
        ("%1 = cast(%0) -> 4xf8e5m2", "no kernel with such an element type"),
        (f"{full('%1', -1, '1xi64')}\n%2 = embedding(%1, %0) {{padding_idx:-1}}", "id -1 is outside the range 0 to 3"),
        ("%1 = as_strided(%0) {dims:[4],offset:0,stride:[9]}", "pd_op.as_strided cannot run"),
        (f"{full('%1', 0, '1xi64')}\n%2 = remainder(%1, %1)", "integer division by zero"),
        (f"{full('%1', 0, '1xb')}\n%2 = builtin.combine() -> vec[]\nassert(%1, %2)", "its condition is false"),
    ],
)
def test_op_that_cannot_run_is_an_error_and_no_file_is_written(run, tmp_path, op, words):
    assert words in run(f"{X}\n{op}", "-o", tmp_path / "y.npz", status=2, x=np.ones(4)).err
    assert not (tmp_path / "y.npz").exists()


def test_loop_may_take_exactly_the_limit_of_iterations(run):
    assert run(COUNTING, "--max-iterations", 7, n=np.array([7])).out.split()[-1] == "7"
    assert "has not ended after 7 iterations" in run(COUNTING, "--max-iterations", 7, status=2, n=np.array([8])).err


@pytest.mark.parametrize(
    "listing",
    [
        full("%0", 1, "1000000x1000000xf32"),
        f"{data('%0', 'x', '1000000x1000000xf32')}\n%1 = sin(%0)",
        f"{full('%0', 10**6, '2xi64')}\n{full('%1', 1)}\n%2 = expand(%1, %0) -> -1x-1xf32",
        f"{full('%0', 10**6, '2xi64')}\n{full('%1', 1)}\n%2 = tile(%1, %0) -> -1x-1xf32",
        f"{full('%0', 10**6, '2xi64')}\n%2 = gaussian(%0) {{mean:0,seed:0,std:1}} -> -1x-1xf32",
        f"{full('%0', 10**12, '1xi64')}\n{full('%1', 1, '1xi64')}\n%2 = arange(%1, %0, %1) -> -1xi64",
    ],
)
def test_tensor_past_the_limit_is_refused_before_it_is_allocated(run, listing):
    error = run(listing, "--random-inputs", status=2).err
    assert "past the limit of 2,147,483,648" in error
    assert "--max-tensor-bytes" in error


def test_size_limit_has_a_flag(run):
    assert "past the limit of 15" in run(SINE, "--random-inputs", "--max-tensor-bytes", 15, status=2).err


def archive_claiming(header):
    member, whole = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(member, {"fortran_order": False, **header})
    with zipfile.ZipFile(whole, "w") as archive:
        archive.writestr("x.npy", member.getvalue())
    return whole.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"x = [1, 2]", "not an .npz file"),
        (archive_claiming({"descr": "|O", "shape": (4,)}), "holds object, not numbers"),
        (archive_claiming({"descr": "<f4", "shape": (10**12,)}), "past the limit"),
        (archive_claiming({"descr": "<f4", "shape": (4,)}), "cannot read the array 'x'"),
        (archive_claiming({"descr": (), "shape": (4,)}), "cannot read the array 'x'"),
        (archive_claiming({"descr": "<f4", "shape": (0, 10**22)}), "cannot read the array 'x'"),
    ],
    ids=["text", "pickle", "huge", "cut", "no dtype", "huge and empty"],
)
def test_bad_archive_is_refused(cli, content, words):
    assert words in cli("run", DETACH[0], "--inputs", "-", stdin=content, status=2).err


def test_undefined_result_is_a_finding_of_run(cli):
    error = cli("run", CORPUS / "inplace_unsound/addmm_same_value_33/after.pir", "--random-inputs", status=1).err
    assert "pd_op.addmm_ overwrites %2 while it reads the same buffer" in error


def test_printed_text_stays_text(run):
    error = run(f'{X}\n%1 = print(%0) {{message:"\x1b[2Jseen"}}', x=floats(1, 2, 3, 4)).err
    assert "\\x1b[2Jseen: 1 2 3 4" in error


def test_check_names_the_output_the_error_and_the_op(cli):
    report = cli("check", *DETACH, status=1).out
    assert "output 'output_0' differs in 2 of 4 elements" in report
    assert "reads %3 after pd_op.relu_ at line 6 overwrote its buffer" in report
    (difference,) = json.loads(cli("check", *DETACH, "--json", status=1).out)["differences"]
    assert (difference["kind"], difference["name"], difference["cause"]["line"]) == ("output", "output_0", 7)


def test_check_takes_tolerances_inputs_and_a_count_of_trials(cli, tmp_path):
    assert "in 5 trials" in cli("check", *DETACH, "--atol", 1e6, "--trials", 5).out
    cli("check", *DETACH, "--rtol", 1)
    cli("check", *DETACH, "--rtol", "nan", status=2)
    np.savez(tmp_path / "x.npz", **{"_jst.0.x.0": np.ones((2, 2))})
    assert "in 1 trial;" in cli("check", *DETACH, "--inputs", tmp_path / "x.npz").out


def test_check_takes_stale_types_as_a_difference(cli):
    folder = CORPUS / "passes_unsound" / "flpga_matrix_bias"
    cli("check", folder / "before.pir", folder / "after.pir", status=1)


def test_check_picks_two_programs_of_a_log(cli, tmp_path):
    log = tmp_path / "train.log"
    log.write_text("".join(f"IR {title} = {path.read_text()}" for title, path in zip("ab", DETACH, strict=True)))
    cli("check", log, log, "--program", 1)
    cli("check", log, log, "--program", 1, "--program", 2, status=1)


def test_check_cannot_make_up_a_stack(cli, tmp_path):
    listing = "|^kw:\n|    %kwarg_saved {}\n%kwarg_saved: cf.outlet\n%0 = cf.tuple_pop(%kwarg_saved) -> 4xf32"
    (tmp_path / "p.pir").write_text(text_of(listing))
    assert "cannot generate a value for 'saved'" in cli("check", *[tmp_path / "p.pir"] * 2, status=2).err


def test_slow_run_shows_progress_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_PROGRESS", 0)
    context = AnalysisContext(program(SINE, "[b]p.pir"))
    with progress.progress(context) as observer:
        Interpreter(context).run({"x": np.ones(4)}, observer=observer)
    assert "[b]p.pir:2 pd_op.data" in terminal.getvalue()
