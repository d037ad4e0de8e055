import ast
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from pirc.cli.main import COMMANDS
from tests.support import ROOT, SAMPLES

# A module may import from its own layer and from those above it.
LAYERS = [
    "byte_sizes errors limits files resources",
    "ir", "ops", "text", "saved", "analysis", "distributed", "rewrite", "patterns",
    "interp", "engines", "check", "memory", "decompose", "targets", "translate", "passes", "formats", "loading",
    "surgery", "diff", "audit", "page", "reduce", "profiling", "jobs", "cli", "testing", "__init__ __main__",
]  # fmt: skip
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names.split()}
MODULES = sorted((ROOT / "pirc").rglob("*.py"))


def layer_of(path):
    return path.relative_to(ROOT / "pirc").parts[0].removesuffix(".py")


def test_imports_point_one_way():
    wrong = []
    for path in MODULES:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "pirc":
                targets = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                wrong += [(path, name) for name in targets if RANKS.get(name, 0) > RANKS[layer_of(path)]]
    assert not wrong


def test_only_the_command_line_prints_or_exits():
    calls = [
        (path, ast.unparse(node.func))
        for path in MODULES
        if layer_of(path) != "cli"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
    ]
    assert not [call for call in calls if call[1] in ("print", "sys.exit", "exit", "click.echo")]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples_and_the_common_options(cli, command):
    text = cli(command, "--help").out
    assert all(words in text for words in ("Examples:", f"pirc {command}", "--paddle-version", "--quiet"))


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert "pirc/py.typed" in zipfile.ZipFile(wheel).namelist()
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", "--no-index", wheel]
    subprocess.run(install, check=True)
    # The dependencies are borrowed, so that the test needs no network. A path in a .pth file comes after the wheel.
    (site,) = (tmp_path / "venv/lib").glob("*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    command = [tmp_path / "venv/bin/pirc", "opt", SAMPLES / "mlp.pir", "--passes=inplace"]
    assert '"pd_op.relu_"' in subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)


def test_built_in_passes_edit_only_through_the_rewriter():
    calls = {"erase", "set_operand", "set_operands", "replace_uses_with", "rename", "insert_before", "set_inplace"}
    edits = []
    for path in (ROOT / "pirc/passes").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and (name := ast.unparse(node.func)).rpartition(".")[2] in calls:
                edits += [] if "rewriter." in name else [(path.name, name)]
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr in ("type", "attrs"):
                edits.append((path.name, ast.unparse(node)))
    assert not edits
