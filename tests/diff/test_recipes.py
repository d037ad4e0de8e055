"""The shell recipes of docs/ci.md, run as they are written."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, SAMPLES, read

pytestmark = pytest.mark.skipif(not (shutil.which("git") and shutil.which("sh")), reason="needs git and sh")
MLP = read(SAMPLES / "mlp.pir")
RENUMBERED = MLP.replace("%1", "%71")
EDITED = RENUMBERED.replace("axis:-1", "axis:0")


def recipe(words):
    return next(block for block in re.findall(r"```sh\n(.*?)```", read(ROOT / "docs/ci.md"), re.S) if words in block)


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work/models").mkdir(parents=True)
    for name in "ab":
        (tmp_path / f"work/models/{name}.pir").write_text(MLP)
    return tmp_path / "work"


@pytest.fixture
def shell(tmp_path, work):
    launcher = tmp_path / "pirc"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m pirc "$@"\n')
    launcher.chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def run(script, status=0):
        done = subprocess.run(["sh", "-ec", script], cwd=work, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done.stdout

    run("git init -q; git config user.name test; git config user.email test@example.com; git add .; git commit -qm a")
    return run


def test_the_diff_driver_takes_edited_new_broken_and_renamed_files(shell, work):
    (work / "models/a.pir").write_text("broken")
    (work / "models/b.pir").write_text(EDITED)
    (work / "-new.pir").write_text(read(SAMPLES / "while_if.pir"))
    out = shell("git add -N -- -new.pir\n" + recipe("diff.pir.command"))
    assert "--- a/models/b.pir\n" in out and "axis: -1 → 0" in out and "+++ b/-new.pir\n" in out
    (work / "models/b.pir").write_text(RENUMBERED)
    out = shell("git mv models/b.pir models/c.pir; git add models/c.pir; git diff --cached -M10%")
    assert out == "models/c.pir: the same structure\n"


def test_difftool_shows_each_file_or_the_tree(shell, work):
    (work / "models/a.pir").write_text(EDITED)
    assert shell(recipe("git difftool")).count("axis: -1 → 0") == 2


def test_textconv_shows_a_saved_model_as_text(shell, work):
    shutil.copytree(SAMPLES / "convnet", work / "net")
    shell("git add net; git commit -qm b")
    (work / "net/model.json").write_text(read(work / "net/model.json").replace('"1.relu"', '"1.tanh"', 1))
    assert re.search(r'^\+ +\(%\d+\) = "pd_op.tanh"', shell(recipe("textconv")), re.M)


@pytest.mark.parametrize("words", ["diff.pir.command", "textconv"])
def test_the_recipes_survive_lfs_pointers_and_a_foreign_model_json(shell, work, words):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
    shutil.copytree(SAMPLES / "convnet", work / "net")
    (work / "net/model.pdiparams").write_text(pointer)
    (work / "model.json").write_text('{"format": "layers-model"}\n')
    (work / "models/model.json").write_text(pointer)
    shell("git add .; git commit -qm b")
    (work / "net/model.json").write_text(read(work / "net/model.json").replace('"1.relu"', '"1.tanh"', 1))
    (work / "model.json").write_text('{"format": "graph-model"}\n')
    (work / "models/model.json").write_text(pointer.replace("size 1", "size 2"))
    out = shell(recipe(words))
    assert re.search(r'^\+ +\(%\d+\) = "pd_op.tanh"', out, re.M)
    assert '\n+{"format": "graph-model"}\n' in out and "\n+size 2\n" in out
