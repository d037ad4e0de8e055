"""No output destroys a file or hides a finding."""

import copy
import os
import pickle
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import pirc
from pirc.files import write_files
from tests.core.test_robustness import MLP, finish, process
from tests.support import SAMPLES, braced, parameter, read


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A folder `m` whose model gets other weights when it is simplified."""
    shutil.copytree(SAMPLES / "convnet", tmp_path / "m")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "m"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["m", "m/model", "m/model.json", "m/model.pdiparams", "to_json", "to_weights"])
def test_a_model_is_saved_whole_under_any_of_its_names(cli, model, name):
    os.symlink("m/model.json", "to_json")
    os.symlink("m/model.pdiparams", "to_weights")
    cli("opt", "m", "-p", "simplify", "-o", "want/")
    cli("opt", name, "-p", "simplify", "-o", name)
    assert contents(model) == contents(model.parent / "want") != contents(SAMPLES / "convnet")
    assert sorted(os.listdir()) == ["m", "to_json", "to_weights", "want"]


def test_weights_that_another_model_shares_by_a_link_are_left_to_it(cli, model):
    shutil.copy("m/model.json", "other.json")
    os.symlink("m/model.pdiparams", "other.pdiparams")
    cli("opt", "other.json", "-p", "simplify", "-o", "other.json")
    assert contents(model) == contents(SAMPLES / "convnet")
    cli("check", "m", "other.json", "--trials", 1)


@pytest.mark.parametrize(
    "arguments",
    [
        "opt m --emit text -o m/model.pdiparams",
        "opt m --stats-json m/model.json",
        "opt m -o a.json --stats-json a.json",
        "opt m -o a.json --stats-json a.pdiparams",
        "graph m -o m/model",
        "slice m --value %31 -o m",
        "reduce m --test true -o m/model.json",
        "reduce m --paddle python -o m",
        "opt m -p simplify --expect m -o m/model.pdmodel",
        "opt m -o m/model.pdmodel",
        "opt m -o weights.pdparams",
        "run m --random-inputs -o a.npz --save-inputs ./a.npz",
    ],
)
def test_an_output_that_would_destroy_another_file_is_refused(cli, model, arguments):
    cli(*arguments.split(), status=2)
    assert (contents(model), os.listdir()) == (contents(SAMPLES / "convnet"), ["m"])


@pytest.mark.parametrize(
    "arguments",
    [
        "graph a.pir -o a.pir",
        "graph link.pir -o a.pir",
        "slice a.pir --value %7 -o a.pir",
        "reduce a.pir --test true -o a.pir",
        "opt a.pir --expect forward.pir -o forward.pir",
        "opt a.pir --backward forward.pir -o forward.pir",
        "opt a.pir --no-need-buffer @split.json --stats-json split.json",
        "opt a.pir --load mine.py -o mine.py",
        "opt a.log --program 1 -o a.log",
        "opt . -o new",
        "run a.pir --inputs x.npz -o x.npz",
        "mem a.pir --plot link.pir",
        "split forward.pir -o .",
        "split a.pir --spec split.json -o .",
    ],
)
def test_no_output_replaces_a_file_that_the_command_reads(cli, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    os.mkdir("new")
    for name in ("a.pir", "a.log", "forward.pir", "new/a.pir", "x.npz"):
        shutil.copy(MLP, name)
    os.symlink("a.pir", "link.pir")
    (tmp_path / "split.json").write_text('{"no_need_buffers": []}')
    (tmp_path / "mine.py").write_text("")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert "which the command reads" in cli(*arguments.split(), status=2).err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(("beside", "whose"), [("model.pdmodel", "model.pdmodel needs"), ("notes", "is not known")])
def test_the_weights_of_another_model_are_not_replaced(cli, model, beside, whose):
    os.mkdir("out")
    for name in ("model.pdiparams", beside):
        (model.parent / "out" / name).write_text("theirs")
    assert whose in cli("opt", "m", "-o", "out/model.json", status=2).err
    with pytest.raises(pirc.PirError, match=whose):
        pirc.save(pirc.load("m"), "out/model.json")
    assert set(contents(model.parent / "out").values()) == {b"theirs"}


@pytest.mark.parametrize("out", ["fixed", "fixed/", "v1.2", "fixed/inference.json"])
def test_a_model_keeps_its_name_and_its_companions_in_another_folder(cli, model, out):
    for suffix in (".json", ".pdiparams"):
        os.rename(f"m/model{suffix}", f"m/inference{suffix}")
    for name in ("inference.yml", "vocab.txt", "notes.txt", "x.npz"):
        (model / name).write_text(name)
    cli("opt", "m", "-o", out)
    taken = {name: data for name, data in contents(model).items() if name not in ("notes.txt", "x.npz")}
    assert contents(model.parent / out.split("/")[0]) == taken


def test_a_companion_that_is_there_already_stays(cli, model):
    (model / "model.yml").write_text("theirs")
    cli("opt", "m", "-o", "out")
    (mine := model.parent / "out" / "model.yml").write_text("edited")
    assert "was kept" in cli("opt", "m", "-o", "out").err and read(mine) == "edited"


def test_text_that_drops_folded_weights_says_so(cli, model):
    assert "does not hold the weights" in cli("opt", "m", "-p", "simplify", "-o", "folded.pir").err
    assert "does not hold the weights" not in cli("opt", "m", "-p", "inplace", "-o", "plain.pir").err


def test_a_read_only_file_is_not_replaced(cli, model):
    (model / "model.pdiparams").chmod(0o444)
    assert "read-only" in cli("opt", "m", "-p", "simplify", "-o", "m", status=2).err
    assert contents(model) == contents(SAMPLES / "convnet")


def test_a_failed_second_rename_undoes_the_first(tmp_path, monkeypatch):
    def replace(source, target, replace=os.replace):
        if os.path.basename(target) == "c":
            raise PermissionError
        replace(source, target)

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(pirc.PirError):
        write_files({str(tmp_path / name): "new" for name in "abc"})
    assert contents(tmp_path) == {"a": b"old"}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's mappings")
def test_weights_are_not_mapped_when_they_are_replaced(cli, model, monkeypatch):
    def rename(source, target, rename=os.rename):
        with open("/proc/self/maps") as mappings:
            assert str(model) not in mappings.read()
        rename(source, target)

    monkeypatch.setattr(os, "rename", rename)
    cli("opt", "m", "-p", "simplify", "--check", "-o", "m")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft(tmp_path, number):
    code = (
        "import os, pirc.files, pirc.cli.main\n"
        f"pirc.files._fill = lambda *_: os.kill(os.getpid(), {number:d})\n"
        "pirc.cli.main.main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "opt", MLP, "-o", tmp_path / "out.pir"], check=False)
    assert (done.returncode, os.listdir(tmp_path)) == (-number, [])


def test_a_reader_that_leaves_costs_neither_a_finding_nor_a_file(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    assert finish(process("audit", SAMPLES / "detach.log", stdout=writing))[0] == 1
    assert finish(process("opt", MLP, "-p", "inplace", "--remarks", "-o", tmp_path / "a", stderr=writing))[0] == 0
    os.close(writing)
    assert "relu_" in read(tmp_path / "a")
    assert finish(process("audit", SAMPLES / "detach.log", preexec_fn=lambda: os.closerange(0, 3)))[0] == 1


def test_outputs_may_be_one_name_and_may_be_all_there_are(cli):
    program = pirc.load(MLP)
    pirc.run_passes(program, "dce", outputs="%7", only_outputs=True)
    assert program.block.last.result.name == "%7"
    assert cli("opt", MLP, "-p", "dce", "--output", "%7", "--only-outputs").out == pirc.print_program(program)
    assert cli("opt", MLP, "-p", "dce", "--output", "%7").out == read(MLP)
    cli("opt", MLP, "--only-outputs", status=2)


def test_an_error_survives_pickling_and_a_program_a_deep_copy():
    with pytest.raises(pirc.PirError) as caught:
        pirc.parse("{\n  oops\n}\n")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (str(error), error.message, error.location.line) == (str(caught.value), caught.value.message, 2)
    program = pirc.load(SAMPLES / "convnet")
    other = copy.deepcopy(program)
    pirc.run_passes(other, "simplify")
    assert (
        pirc.print_program(program) == pirc.print_program(pirc.load(SAMPLES / "convnet")) != pirc.print_program(other)
    )


def test_a_name_that_ends_in_a_slash_does_not_become_a_file(cli, tmp_path):
    assert "it names a folder" in cli("opt", MLP, "-o", f"{tmp_path}/out/", status=2).err
    assert not (tmp_path / "out").exists()


def test_a_file_name_cannot_start_a_line_of_its_own(cli, tmp_path):
    (tmp_path / "a\n::error::b.pir").write_text("{\n}\n")
    assert cli("verify", tmp_path).err.count("\n") == 1


def test_any_two_options_cannot_both_read_stdin(cli):
    reply = cli("opt", "-", "--no-need-buffer", "@-", stdin=b'{"no_need_buffers": []}', status=2)
    assert "standard input can be read only once" in reply.err


def test_a_page_is_not_mixed_into_stdout(cli):
    reply = cli("log", "-", "--json", "--html", "-", stdin=b"{\n}\n", status=2)
    assert "name a file" in reply.err and not reply.out


@pytest.mark.parametrize("others", [[], ["b.pir"]])
def test_a_log_with_one_program_is_not_replaced_by_that_program(cli, model, others):
    text = f"epoch 1, loss 0.3\n{read(SAMPLES / 'mlp.pir')}accuracy 0.9\n"
    (log := model.parent / "train.log").write_text(text)
    shutil.copy(SAMPLES / "mlp.pir", "b.pir")
    assert "holds other text" in cli("opt", "train.log", *others, "-o", "." if others else "train.log", status=2).err
    assert read(log) == text


@pytest.mark.parametrize("name", ["out.pir.gz", "model.json.xz", "model.zip"])
def test_plain_text_is_not_written_under_the_name_of_an_archive(cli, model, name):
    assert "cannot write the format" in cli("opt", "m", "-o", name, status=2).err
    assert not os.path.exists(name)


def test_saving_with_weights_keeps_the_columns_of_the_outputs(cli, model):
    fetches = '(%a) = fetch (%x) {name:"a",col:1}\n(%b) = fetch (%y) {name:"b",col:0}'
    (model / "two.pir").write_text(braced(f"{parameter('w', '2xf32')}\n(%x) = exp (%w)\n(%y) = sin (%w)\n{fetches}"))
    np.savez("w.npz", w=np.ones(2, np.float32))
    cli("opt", "m/two.pir", "--inputs", "w.npz", "-o", "out/model.json")
    assert {op.attrs["name"]: op.attrs["col"] for op in pirc.load("out").find("pd_op.fetch")} == {"a": 1, "b": 0}


def test_the_json_of_another_framework_is_passed_over_however_it_is_saved(cli, model):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (model / encoding).mkdir()
        (model / encoding / "model.json").write_text('{"format": "layers-model"}', encoding)
    assert cli("verify", "m").err == "m/model.json: valid\n"


def test_a_program_without_weights_takes_the_place_only_of_a_model_whose_weights_fit(cli, model):
    assert "do not fit" in cli("opt", SAMPLES / "mlp.pir", "-o", "m", status=2).err
    assert contents(model) == contents(SAMPLES / "convnet")
    cli("opt", "-", "-o", "m/model.json", stdin=cli("opt", "m").out.encode())
    cli("check", "m", SAMPLES / "convnet", "--trials", 1)


def test_a_page_replaces_neither_a_file_of_a_tree_nor_a_companion(cli, model):
    (model / "inference.yml").write_text("a: 1")
    shutil.copy(SAMPLES / "mlp.pir", "m/net.txt")
    before = contents(model)
    cli("diff", "m", SAMPLES / "convnet", "--html", "m/net.txt", status=2)
    cli("opt", "m", "-o", "out", "--html", "m/inference.yml", status=2)
    assert contents(model) == before
    for _ in range(2):
        cli("diff", "m", "m", "--html", "m/page.html")


def test_two_trees_whose_models_cannot_be_read_are_not_called_equal(cli, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "inference.json").write_text(f"version https://git-lfs.github.com/spec/v1\noid {name}\n")
    assert "Git LFS pointer" in cli("diff", tmp_path / "a", tmp_path / "b", status=2).err


def test_only_tensors_beside_a_model_count_as_its_separate_weights(cli, model):
    (model / "model.pdiparams").rename(model / "linear_0.w_0")
    text = braced(f"{parameter('w', '2xf32')}\n(%x) = exp (%w)")
    cli("opt", "-", "-o", "m/model.json", stdin=text.encode())
    for _ in range(2):
        cli("run", "m", "--random-inputs", "-o", "m/y.npz")
    cli("run", "m", "--random-inputs", "-o", "m/linear_0.w_0", status=2)
