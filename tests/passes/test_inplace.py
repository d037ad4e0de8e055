import json
import re

import pytest

from tests.support import CORPUS, SAMPLES, case_id, cases, read

SOUND, UNSOUND = cases("inplace/*"), cases("inplace_unsound/*")


def options(folder):
    case = json.loads(read(folder / "case.json"))
    return case, ["--paddle-version", case["paddle"][:3], "--no-need-buffer", ",".join(case["no_need_buffer"])]


def rewritten(cli, folder, mode):
    return cli("opt", folder / "before.pir", "-p", f"inplace{{mode={mode}}}", *options(folder)[1])


def inplace_results(text):
    return set(re.findall(r"^ *\((%\d+).*is_inplace", text, re.MULTILINE))


@pytest.mark.parametrize("folder", SOUND + UNSOUND, ids=case_id)
def test_paddle_mode_prints_what_paddle_does(cli, folder):
    assert rewritten(cli, folder, "paddle").out == read(folder / "after.pir")


@pytest.mark.parametrize("folder", SOUND, ids=case_id)
def test_safe_is_within_paddles_choices_and_max_beyond_safe(cli, folder):
    paddles = read(folder / "after.pir")
    safe, most = (inplace_results(rewritten(cli, folder, mode).out) for mode in ("safe", "max"))
    assert safe <= inplace_results(paddles) if "cf.yield" in paddles else safe == inplace_results(paddles)
    assert len(most) >= max(len(safe), options(folder)[0].get("max_at_least", 0))


@pytest.mark.parametrize("folder", UNSOUND, ids=case_id)
def test_paddles_miscompiles_are_avoided_warned_of_and_audited(cli, folder):
    case, flags = options(folder)
    guilty = {op["result"] for op in case["must_not_inplace"]}
    for mode in ("safe", "max"):
        assert not guilty & inplace_results(rewritten(cli, folder, mode).out)
    assert "is unsafe" in rewritten(cli, folder, "paddle").err
    report = json.loads(cli("audit", folder / "before.pir", folder / "after.pir", *flags, "--json", status=1).out)
    assert {finding["result"] for finding in report["unsafe"]} >= guilty


@pytest.mark.parametrize("folder", SOUND, ids=case_id)
def test_the_audit_raises_no_false_alarm(cli, folder):
    case, flags = options(folder)
    report = json.loads(cli("audit", folder / "before.pir", folder / "after.pir", *flags, "--json").out)
    assert report["rewrites"] == case["inplaced"]


def test_the_audit_gives_the_op_the_chain_and_the_read(cli):
    reply = cli("audit", SAMPLES / "detach.pir", SAMPLES / "detach_after_paddle.pir", "--json", status=1)
    (finding,) = json.loads(reply.out)["unsafe"]
    assert (finding["line"], finding["result"], finding["overwrites"], finding["read_line"]) == (6, "%4", "%2", 7)
    assert finding["chain"] == [{"value": "%2", "alias": "%3", "op": "pd_op.share_data_", "line": 5}]


def test_the_audit_pairs_ops_when_the_programs_differ_in_more_than_variants(cli):
    lines = read(SAMPLES / "detach.pir").splitlines(True)
    longer = "".join([*lines[:3], lines[2].replace("%1", "%99"), *lines[3:]])
    assert (
        "%4 = pd_op.relu_"
        in cli("audit", "-", SAMPLES / "detach_after_paddle.pir", stdin=longer.encode(), status=1).out
    )


def test_the_audit_of_a_log_works_out_the_no_need_buffer_set(cli):
    log = read(CORPUS / "audit/clean_reshape_training.log")
    assert "10 inplace rewrites, none unsafe" in cli("audit", "-", stdin=log.encode()).out
    blind = cli("audit", "-", stdin=log.replace("BackwardProgram", "Other").encode(), status=2)
    assert "9 safe, 0 unsafe; 1 not audited" in blind.out


def test_the_audit_of_a_log_finds_an_overwritten_return_value(cli):
    assert (
        "%2 is exported as 'output_0'" in cli("audit", CORPUS / "audit/miscompiled_returned_output.log", status=1).out
    )


def test_a_file_with_no_inplace_dump_is_not_called_clean(cli):
    assert "no dump follows" in cli("audit", SAMPLES / "mlp.pir", status=2).err
