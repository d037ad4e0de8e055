"""Logs that several processes wrote, or that lost a part: the audit neither skips in silence nor guesses."""

import json
import re

import pytest

import pirc
from tests.support import CORPUS, SAMPLES, read

WRONG = read(SAMPLES / "detach.log")
RIGHT = WRONG.replace("share_data_", "assign")
RECORD = "I0301 10:00:00.123456  5102 pir_interpreter.cc:1600] New Executor is Running ...\n"


def audited(cli, log, status):
    return json.loads(cli("audit", "-", "--json", stdin=log.encode(), status=status).out)


@pytest.mark.parametrize(
    "prefixes",
    [
        ("[rank0]: ", "[rank1]: "),
        ("[1,0]<stdout>:", "[1,1]<stdout>:"),
        ("node-1-1: ", "node-1-2: "),
        ("10.0.0.1: ", "10.0.0.2: "),
        ("alpha: ", "beta: "),
        ("0: ", "1: "),
    ],
)
def test_each_rank_is_audited_by_itself(cli, prefixes):
    pairs = zip(RIGHT.splitlines(True), WRONG.splitlines(True), strict=True)
    report = audited(cli, "".join(prefixes[0] + a + prefixes[1] + b for a, b in pairs), 1)
    assert (report["rewrites"], report["unaudited"]) == (4, [])
    assert [finding["line"] % 2 for finding in report["unsafe"]] == [0]
    assert all("from program" in note for note in report["notes"])


@pytest.mark.parametrize("between", [RECORD, RECORD * 6, "step 3, loss 0.5\n"])
def test_other_output_may_part_a_title_from_its_dump(cli, between):
    assert len(audited(cli, re.sub("(IR After inplace.*\n)", rf"\1{between}", WRONG), 1)["unsafe"]) == 1


def test_what_a_cut_hides_is_neither_safe_nor_unsafe(cli):
    start = RIGHT.index("IR After inplace")
    late = audited(cli, RIGHT[start:] + RIGHT, 2)
    assert (late["rewrites"], [doubt["rewrites"] for doubt in late["unaudited"]]) == (2, [0])
    cut = audited(cli, RIGHT[: RIGHT.index("\n}", start)], 2)
    assert (cut["unsafe"], [doubt["rewrites"] for doubt in cut["unaudited"]]) == ([], [2])
    assert audited(cli, WRONG[: WRONG.index("\n}", WRONG.index("IR After inplace"))], 1)["unsafe"]


def test_an_unknown_op_makes_a_doubt_and_no_finding(cli):
    report = audited(cli, WRONG.replace("pd_op.share_data_", "custom_op.mine"), 2)
    assert not report["unsafe"] and "custom_op.mine" in report["unaudited"][0]["reason"]


def test_onednn_ops_are_known(cli):
    assert "1 inplace rewrite, none unsafe" in cli("audit", CORPUS / "audit/onednn_silu_once.log.xz").out
    assert "read by onednn_op.add" in cli("audit", CORPUS / "audit/onednn_silu_residual.log.xz", status=1).out


@pytest.mark.parametrize("word", ["relu", "Linear", "7", "tensor"])
def test_greps_colours_change_nothing(word):
    text = read(SAMPLES / "mlp.pir")
    assert pirc.print_program(pirc.parse(text.replace(word, f"\x1b[01;31m\x1b[K{word}\x1b[m\x1b[K"))) == text


@pytest.mark.parametrize("prefix", ["", "[rank0]: "])
def test_an_id_may_follow_the_symbolic_shapes(prefix):
    lines = read(SAMPLES / "while_if.pir").splitlines()
    noted = [
        f"{line} {{ {'' if 'yield' in line else '(shape[S0], data[NULL])'} }}\t(op_{number})"
        if " : (" in line or line.endswith(" }")
        else line
        for number, line in enumerate(lines)
    ]
    program = pirc.parse("".join(f"{prefix}{line}\n" for line in noted))
    assert pirc.print_program(program).splitlines() == noted


def test_a_branch_or_an_op_that_was_dumped_alone_is_a_fragment():
    op = '(%0) = "pd_op.tanh" (%1) {} : (tensor<2xf32>) -> tensor<2xf32>\n'
    assert pirc.parse(f'{{\n{op}() = "cf.yield" (%0) {{}} : (tensor<2xf32>) -> \n}}\n').is_fragment
    assert pirc.parse(RECORD.replace("\n", " ") + op).is_fragment
