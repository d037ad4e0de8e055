"""Each file of tests/golden carries its command line, and has the exact output beside it. `--bless` rewrites those."""

import re
import shlex

import pytest

from tests.support import ROOT, read

GOLDEN = ROOT / "tests" / "golden"
FILES = sorted(GOLDEN.glob("*/*.pir"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_output_is_as_recorded_and_computes_the_same(cli, monkeypatch, request, path):
    monkeypatch.chdir(path.parent)
    source = read(path)
    arguments = shlex.split(source.partition("\n")[0].removeprefix("// RUN: pirc ").replace("%s", path.name))
    reply = cli(*arguments)
    got = reply.out + re.sub(r" +(seconds|\d+\.\d{3})$", "", reply.err, flags=re.MULTILINE)
    if request.config.getoption("--bless"):
        path.with_suffix(".out").write_bytes(got.encode())
    assert got == read(path.with_suffix(".out"))
    if '"my.op"' not in source:
        cli(*arguments, "--check")
