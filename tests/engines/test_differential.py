"""What the differential fuzzer found, and the fuzzer itself."""

import sys

import numpy as np
import pytest

import pirc
from tests.engines.support import needs_paddle
from tests.support import data, fetch, program_of
from tools.differential.__main__ import main
from tools.differential.judge import difference

# Once the sums are merged, oneDNN lends the one that is left to `sin`, which overwrites it.
SUMMED_TWICE = f"""
    {data("x", "2x3xf32")}
    {data("y", "2x3xf32")}
    (%a) = add (%x, %y) {{}}
    (%b) = add (%y, %x) {{}}
    (%c) = sin (%a) {{}}
    (%d) = multiply (%c, %b) {{}}
    {fetch("d")}
"""


@pytest.fixture
def summed_twice(tmp_path):
    pirc.save(program_of(SUMMED_TWICE), tmp_path / "model.json")
    return tmp_path / "model.json"


def test_fault_that_a_pass_brings_in_is_cured(cli, summed_twice, tmp_path):
    cli("verify", summed_twice, "--target", "3.3+onednn")
    assert "onednn-alias" in cli("opt", summed_twice, "-p", "cse", "-o", tmp_path / "out" / "model.json").err
    assert len(pirc.load(tmp_path / "out" / "model.json").find("pd_op.add")) == 1
    cli("verify", tmp_path / "out" / "model.json", "--target", "3.3+onednn")


def test_fault_of_a_target_that_was_not_asked_for_is_left(cli, summed_twice, tmp_path):
    cli("opt", summed_twice, "-p", "cse", "--target", "3.3", "-o", tmp_path / "out" / "model.json")
    cli("verify", tmp_path / "out" / "model.json", "--target", "3.3+onednn", status=1)


def test_cast_stays_where_it_corrects_a_declared_dtype():
    program = program_of(f"""
        {data("x", "3xf32")}
        {data("n", "3xi64")}
        (%a) = log (%n) {{}} -> tensor<3xi64>
        (%b) = cast (%a) {{dtype:float32}} -> tensor<3xf32>
        (%c) = multiply (%x, %b) {{}}
        {fetch("c")}
    """)
    pirc.run_passes(program, "drop-identity")
    assert program.find("pd_op.cast")


@pytest.mark.parametrize(
    ("second_run", "words"),
    [
        (np.float32([1, 2.00001]), None),
        (np.float32([1, 2.01]), "output 0 of run 2 has 2.01, not 2"),
        (np.float32([1, np.nan]), "output 0 of run 2 has nan, not 2"),
        (np.float32([[1, 2]]), "output 0 of run 2 is float32[1,2], not float32[2]"),
    ],
)
def test_runs_differ_by_more_than_rounding(second_run, words):
    right = [np.float32([1, 2])]
    assert difference([right, right], [right, [second_run]]) == words


@needs_paddle
@pytest.mark.usefixtures("forget_loaded_passes")
def test_fuzzer_catches_a_wrong_pass(monkeypatch, tmp_path, capsys):
    @pirc.register_pass("fetch-the-input")
    def fetch_the_input(program, rewriter):
        program.find("pd_op.fetch")[0].set_operand(0, program.find("pd_op.data")[0].result)

    monkeypatch.setattr(sys, "argv", ["", str(tmp_path), "--count=2", "-p", "simplify"])
    assert main() == 0
    monkeypatch.setattr(sys, "argv", [*sys.argv[:-1], "fetch-the-input"])
    assert main() == 1
    assert "executor: output 0 of run 1" in capsys.readouterr().out
