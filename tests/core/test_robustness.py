"""Awkward surroundings: full disks, odd targets, interruptions, locales and caches."""

import os
import pty
import subprocess
import sys

import pytest

from pirc.files import write_files
from tests.support import ROOT, SAMPLES, read

MLP = SAMPLES / "mlp.pir"
WITH_GRAMMAR = SAMPLES / "residual_kernel.pir"  # the fast path cannot guess its types
PIRC = [sys.executable, "-m", "pirc"]
HOSTILE = "[bold red]\x1b[31m<script>'x'"


def process(*arguments, environment=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([*PIRC, *map(str, arguments)], env=os.environ | (environment or {}), cwd=ROOT, **options)


def finish(child):
    out, err = child.communicate(timeout=120)
    return child.returncode, (out or b"").decode(), (err or b"").decode()


def test_a_full_disk_is_an_error(cli):
    assert "/dev/full: error: cannot write it: No space left" in cli("opt", MLP, "-o", "/dev/full", status=2).err
    with open("/dev/full", "wb") as full:
        assert finish(process("opt", MLP, stdout=full))[::2] == (
            2,
            "<stdout>: error: cannot write it: No space left on device\n",
        )


def test_a_write_that_fails_half_way_leaves_the_old_file(tmp_path):
    import resource

    (out := tmp_path / "out.pir").write_text("kept")
    child = process("opt", MLP, "-o", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert (finish(child)[0], out.read_text(), os.listdir(tmp_path)) == (2, "kept", ["out.pir"])


def test_ctrl_c_in_the_middle_of_writing_leaves_every_file(tmp_path):
    def interrupted(file):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "a").write_text("kept")
    with pytest.raises(KeyboardInterrupt):
        write_files({str(tmp_path / "a"): "new", str(tmp_path / "b"): interrupted})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "kept")]


def test_unusable_paths_are_errors(cli, tmp_path):
    assert "No such file" in cli("opt", MLP, "-o", tmp_path / "missing/out.pir", status=2).err
    assert "Is a directory" in cli("opt", MLP, "-o", tmp_path, status=2).err
    assert "cannot write" in cli("opt", MLP, "-o", "/sys/out.pir", status=2).err
    assert str(tmp_path) in cli("opt", tmp_path, status=2).err


def test_out_may_be_the_input_or_a_link_and_keeps_its_mode(cli, tmp_path):
    (real := tmp_path / "real.pir").write_text(read(MLP))
    real.chmod(0o640)
    (link := tmp_path / "link.pir").symlink_to(real)
    cli("opt", link, "-p", "inplace", "-o", link)
    assert (link.is_symlink(), "relu_" in real.read_text(), real.stat().st_mode & 0o777) == (True, True, 0o640)


def test_dev_stdout_is_written_not_replaced(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("ab") as stream:
        assert finish(process("opt", MLP, "-o", "/dev/stdout", stdout=stream))[0] == 0
    assert log.read_text() == "earlier\n" + read(MLP)


def test_a_closed_pipe_ends_the_run_silently():
    reading, writing = os.pipe()
    os.close(reading)
    child = process("opt", MLP, "-p", "inplace", stdout=writing)
    os.close(writing)
    assert finish(child) == (0, "", "")


def test_output_is_utf8_in_the_c_locale_with_no_usable_home():
    path = ROOT / "tests/corpus/programs/3.3/kwarg_names.pir"
    environment = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "HOME": "/sys", "XDG_CACHE_HOME": ""}
    assert finish(process("opt", path, environment=environment)) == (0, read(path), "")


def test_twenty_runs_share_a_cold_cache_and_a_damaged_one_is_rebuilt(tmp_path):
    environment = {"XDG_CACHE_HOME": str(tmp_path)}
    children = [process("opt", WITH_GRAMMAR, environment=environment) for _ in range(20)]
    assert {finish(child) for child in children} == {(0, read(WITH_GRAMMAR), "")}
    (cache,) = (tmp_path / "pirc").iterdir()
    cache.write_bytes(b"damaged")
    assert finish(process("opt", WITH_GRAMMAR, environment=environment)) == (0, read(WITH_GRAMMAR), "")
    assert cache.stat().st_size > 1000


def test_a_cache_folder_that_others_can_write_is_not_used(tmp_path):
    (folder := tmp_path / "pirc").mkdir()
    folder.chmod(0o777)
    assert finish(process("opt", WITH_GRAMMAR, environment={"XDG_CACHE_HOME": str(tmp_path)}))[0] == 0
    assert not list(folder.iterdir())


@pytest.mark.parametrize("command", ["opt", "stats", "verify", "mem", "log", "graph"])
def test_names_stay_text_on_a_terminal(tmp_path, command):
    (path := tmp_path / "x.pir").write_text(
        read(MLP).replace("pd_op.relu", HOSTILE).replace('name:"x"', f'name:"{HOSTILE}"')
    )
    controller, terminal = pty.openpty()
    child = process(command, path, stdout=terminal, stderr=terminal, environment={"NO_COLOR": "1", "COLUMNS": "200"})
    os.close(terminal)
    shown = b""
    with open(controller, "rb", buffering=0) as screen, pytest.raises(OSError):
        while True:
            shown += screen.read(4096)
    assert (child.wait(), b"\x1b" in shown) == (0, False), shown
    assert command == "log" or b"[bold red]" in shown


def test_a_bug_is_exit_3_with_no_traceback(monkeypatch, capfd):
    from pirc.cli import main

    monkeypatch.delenv("PIRC_TRACEBACK", raising=False)
    monkeypatch.setattr("pirc.jobs.reading.find_programs", lambda *_, **__: 1 / 0)
    assert main.run(["stats", str(MLP)]) == 3
    message = capfd.readouterr().err
    assert "PIRC_TRACEBACK=1" in message and "Traceback" not in message


@pytest.mark.parametrize(("words", "completed"), [("pirc ver", "verify"), ("pirc opt x -p dce,inp", "dce,inplace")])
def test_the_shell_completes_commands_and_passes(words, completed):
    environment = {"_PIRC_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert f"plain,{completed}\n" in finish(process(environment=environment))[1]


def test_the_main_job_on_a_plain_program_imports_only_click():
    imports = finish(process("opt", MLP, "-p", "inplace", environment={"PYTHONPROFILEIMPORTTIME": "1"}))[2]
    assert [name for name in ("click", "lark", "numpy", "rich") if f" {name}\n" in imports] == ["click"]
