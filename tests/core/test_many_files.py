"""What CI uses: folders, logs and annotations."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.support import ROOT, SAMPLES, braced, data, read

BROKEN = braced(f'{data("x", "2xf32")}\n(%y) = "pd_op.relu" (%x) {{}} : (tensor<2xf32>) -> tensor<3xf32>')


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(SAMPLES / "convnet", tmp_path / "in" / "net")
    shutil.copy(SAMPLES / "mlp.pir", tmp_path / "in")
    (tmp_path / "in" / "notes.json").write_text("{}")
    return tmp_path / "in"


def test_verify_takes_a_folder(cli, tree):
    assert cli("verify", tree).err == f"{tree}/mlp.pir: valid\n{tree}/net/model.json: valid\n"
    (tree / "net" / "bad.pir").write_text(BROKEN)
    assert "net/bad.pir:3:" in cli("verify", tree, status=1).out


def test_verify_of_a_folder_with_no_program_is_no_success(cli, tmp_path):
    cli("verify", tmp_path, status=2)


def test_verify_takes_every_program_of_a_log(cli):
    log = read(SAMPLES / "detach.log") + "IR after my pass = " + cli("opt", "-", stdin=BROKEN.encode()).out
    lines = cli("verify", "-", stdin=log.encode(), status=1).err.splitlines()
    assert lines == [
        *(f"<stdin>, program {number}: valid" for number in range(1, 8)),
        "<stdin>, program 8: 1 violation",
    ]


def test_opt_mirrors_a_tree_as_it_would_write_each_file(cli, tree, tmp_path):
    assert re.search(r"net/model.json +\d+ +29 +20\n", cli("opt", tree, "-p", "simplify", "-o", tmp_path / "out").err)
    cli("opt", tree / "net", "-p", "simplify", "-o", tmp_path / "one" / "model.json")
    for name in ("model.json", "model.pdiparams"):
        assert (tmp_path / "out" / "net" / name).read_bytes() == (tmp_path / "one" / name).read_bytes()
    assert read(tmp_path / "out" / "mlp.pir") == cli("opt", tree / "mlp.pir", "-p", "simplify").out


def test_opt_mirrors_a_folder_whose_programs_all_lie_deeper(cli, tree, tmp_path):
    (tree / "mlp.pir").unlink()
    cli("opt", tree, "-o", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out" / "net").iterdir()) == ["model.json", "model.pdiparams"]


def test_opt_of_a_folder_with_no_program_says_so(cli, tmp_path):
    assert "holds no saved model" in cli("opt", tmp_path, status=2).err


def test_many_files_get_the_warnings_that_one_would(cli, tree, tmp_path):
    assert "does not change that" in cli("opt", tree, "--paddle-version", "3.1", "-o", tmp_path / "out").err
    shutil.rmtree(tree / "net")
    (tree / "mlp.pir").write_text("IR = " + read(SAMPLES / "mlp.pir").replace("-> tensor<2x16", "-> tensor<<2x16", 1))
    assert "the output lacks 1 line" in cli("opt", tree, "--partial", "-q", "-o", tmp_path / "out").err


@pytest.mark.parametrize("flags", ["--peak", "--inputs -", "--only-outputs"])
def test_many_files_refuse_an_option_that_cannot_apply(cli, tree, tmp_path, flags):
    assert f"{flags} goes with" in cli("opt", tree, *flags.split(), "-o", tmp_path / "out", status=2).err


def test_one_bad_file_does_not_stop_the_others(cli, tree, tmp_path):
    (tree / "bad.pir").write_text("{\n")
    assert "bad.pir:1:2: error" in cli("opt", tree, "-j", 2, "-o", tmp_path / "out", status=2).err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["mlp.pir", "net"]


def test_file_whose_result_changed_is_not_written(cli, tmp_path):
    files = SAMPLES / "detach.pir", SAMPLES / "mlp.pir"
    reply = cli("opt", *files, "-p", "inplace{mode=paddle}", "--check", "-o", tmp_path, status=1)
    assert "detach.pir: error: inplace changed the result" in reply.err
    assert [path.name for path in tmp_path.iterdir()] == ["mlp.pir"]


@pytest.mark.parametrize(
    ("more", "error"),
    [([], "need -o FOLDER"), (["--expect", "a"], "--expect goes with one file"), (["-o", "OUT"], "two of the inputs")],
)
def test_many_files_need_a_place_each(cli, tmp_path, more, error):
    arguments = [tmp_path if word == "OUT" else word for word in more]
    assert error in cli("opt", SAMPLES / "mlp.pir", SAMPLES / "mlp.pir", *arguments, status=2).err


def test_check_names_the_first_pass_of_a_log_that_changed_a_result(cli):
    printed = cli("check", SAMPLES / "detach.log", status=1).out
    assert printed.startswith("4 -> 5  IR after lowering: equal\n5 -> 6  IR After inplace: changed the result\n")


def test_pass_that_cannot_be_run_is_neither_right_nor_wrong(cli):
    def log(*passes):
        text = read(SAMPLES / "mlp.pir")
        dumps = [(text.replace("relu", before), text.replace("relu", after)) for before, after in passes]
        return "".join(f"IR before p = {before}IR after p = {after}" for before, after in dumps).encode()

    report = json.loads(cli("check", "-", "--json", stdin=log(("relu", "relu_"), ("relu", "mystery"))).out)
    assert [report["equal"], *(entry["equal"] for entry in report["passes"])] == [None, True, None]
    assert "nothing was compared" in cli("check", "-", stdin=log(("relu", "mystery")), status=2).err


def test_a_log_with_nothing_to_compare_is_not_called_equal(cli):
    assert json.loads(cli("check", SAMPLES / "mlp.pir", "--json", status=2).out) == {"equal": None, "passes": []}


def test_one_log_has_nothing_to_rename(cli):
    assert "--rename is for two programs" in cli("check", "-", "--rename", "a=b", status=2).err


def test_inputs_from_stdin_serve_every_pass_of_a_log(cli):
    np.savez(arrays := io.BytesIO(), misspelt=np.ones(2))
    reply = cli("check", SAMPLES / "detach.log", "--inputs", "-", stdin=arrays.getvalue(), status=1)
    assert "IR After inplace: changed the result" in reply.out
    assert reply.err.count("no input is named 'misspelt'") == 1


def test_missing_inputs_are_not_blamed_on_the_passes_of_a_log(cli, tmp_path):
    reply = cli("check", SAMPLES / "detach.log", "--inputs", tmp_path / "none.npz", status=2)
    assert (reply.out, reply.err.startswith(f"{tmp_path}/none.npz: error: cannot read it")) == ("", True)


def test_log_lists_only_the_passes_that_changed_something(cli):
    report = json.loads(cli("log", SAMPLES / "detach.log", "--changed", "--json").out)
    assert [entry["number"] for entry in report["programs"]] == [5, 6]


def test_annotation_is_one_line_whatever_the_text(cli, tmp_path):
    (path := tmp_path / "a,b:\n::error::%.pir").write_text(BROKEN)
    (line,) = cli("verify", path, "--annotate", status=1).out.splitlines()
    assert line.startswith(f"::error file={tmp_path}/a%2Cb%3A\\n%3A%3Aerror%3A%3A%25.pir,line=3,col=")
    assert cli("opt", tmp_path / "none", "--annotate", status=2).err.startswith("::error file=")


def test_hook_takes_programs_and_models():
    pattern = re.search("files: (.*)", read(ROOT / ".pre-commit-hooks.yaml"))[1]
    names = ["a.pir", "x/model.json", "inference.json", "package.json", "my_model.json"]
    assert [name for name in names if re.search(pattern, name)] == names[:3]


def test_git_driver_does_not_miss_the_weights(cli, tmp_path):
    shutil.copy(SAMPLES / "convnet" / "model.json", old := tmp_path / "old.json")
    reply = cli("diff", "--git", "model.json", old, "0", "0", SAMPLES / "convnet" / "model.json", "0", "0")
    assert (reply.out, reply.err) == ("model.json: the same structure\n", "")


def test_compact_view_has_no_types_defaults_or_constants(cli):
    lines = cli("opt", SAMPLES / "convnet", "--emit", "compact").out.splitlines()
    assert {"%24 = conv2d(%23, %3)", "%26 = reshape(%2, [1,-1,1,1])", "fetch(%32, 'fetch_name_0')"} <= set(lines)


@pytest.mark.parametrize("content", ["", "version https://git-lfs.github.com/spec/v1\n", '{"base_co'])
def test_verify_of_a_folder_names_a_model_that_is_broken(cli, tree, content):
    (tree / "net" / "model.json").write_text(content)
    assert "net/model.json" in cli("verify", tree, status=2).err


def test_verify_follows_a_linked_folder_but_not_in_circles(cli, tree, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "bad.pir").write_text(BROKEN)
    (tree / "linked").symlink_to(tmp_path / "elsewhere")
    (tree / "net" / "up").symlink_to(tree)
    assert cli("verify", tree, status=1).out.count("bad.pir:") == 1


def test_verify_names_two_inputs_with_one_name(cli):
    twice = braced(f"{data('x', '2xf32')}\n{data('x', '3xf32').replace('%x', '%z')}")
    assert "the input 'x' is a tensor<3xf32> here" in cli("verify", "-", stdin=twice.encode(), status=1).out


@pytest.mark.parametrize(
    "arguments",
    ["audit LOG --shape x=1", "opt MLP --seed 1", "run MLP --dynamic-size 2", "check MLP MLP --timeout 9"],
)
def test_an_option_that_would_be_ignored_is_refused(cli, arguments):
    files = {"LOG": SAMPLES / "detach.log", "MLP": SAMPLES / "mlp.pir"}
    assert "goes with" in cli(*(files.get(word, word) for word in arguments.split()), status=2).err


SIGNALLING = """
import os, signal, time, pirc

@pirc.register_pass("signal")
def send(program, rewriter):
    if program.source.path.endswith("mlp.pir"):
        open("PLACE", "w").write(str(os.getpid()))
        os.kill(TARGET)
        time.sleep(60)
"""


def signalled(tree, target):
    """The process of `opt` on the tree, once it has ended, where the worker for mlp.pir sends a signal."""
    (script := tree.parent / "send.py").write_text(
        SIGNALLING.replace("TARGET", target).replace("PLACE", str(tree.parent / "pid"))
    )
    arguments = ["opt", tree, "-j", "1", "--load", script, "-p", "signal", "-o", tree.parent / "out"]
    return subprocess.run([sys.executable, "-m", "pirc", *arguments], capture_output=True, text=True, check=False)


def test_a_worker_that_is_killed_costs_only_its_file(tree):
    done = signalled(tree, "os.getpid(), signal.SIGKILL")
    assert done.returncode == 2 and "mlp.pir: error: the process for this file was killed by SIGKILL" in done.stderr
    assert (tree.parent / "out" / "net" / "model.json").exists()


def test_no_worker_outlives_a_batch_that_is_terminated(tree):
    done = signalled(tree, "os.getppid(), signal.SIGTERM")
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, "") and not (tree.parent / "out").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(read(tree.parent / "pid")), 0)
