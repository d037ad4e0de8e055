"""`pirc split` against the two programs that Paddle makes."""

import json
import re

import pytest

import pirc
from tests.support import CORPUS, SAMPLES, case_id, cases, read

each_case = pytest.mark.parametrize("folder", cases("split/*"), ids=case_id)


def settled(path):
    """Without op ids, and with the keyword arguments sorted, since Paddle's order is arbitrary."""
    lines = re.sub(r" \[id:\d+\]", "", read(path)).split("\n")
    kwargs = sorted(line for line in lines if line.lstrip().startswith("%kwarg_"))
    return kwargs + [line for line in lines if line not in kwargs]


def report_of(cli, path, out, *options):
    return json.loads(cli("split", path, "-o", out, "--json", *options).out)


@each_case
@pytest.mark.parametrize("has_spec", [True, False], ids=["spec", "names"])
def test_programs_are_paddles(cli, tmp_path, folder, has_spec):
    reply = cli("split", folder / "whole.pir", "-o", tmp_path, *["--spec", folder / "case.json"] * has_spec)
    assert reply.err == ""
    for part in ("forward.pir", "backward.pir"):
        assert settled(tmp_path / part) == settled(folder / part)
    cli("verify", tmp_path / "forward.pir", tmp_path / "backward.pir")


@each_case
def test_set_is_paddles_less_what_is_needed(cli, tmp_path, folder):
    case, report = json.loads(read(folder / "case.json")), report_of(cli, folder / "whole.pir", tmp_path)
    needed = {*case.get("must_keep", []), *report["outputs"]}
    assert set(case["no_need_buffers"]) - needed <= set(report["no_need_buffers"])
    assert needed.isdisjoint(report["no_need_buffers"])
    assert report["middles"] == case["middles"]
    assert report == json.loads(read(tmp_path / "split.json"))


@each_case
def test_split_json_and_backward_give_one_result(cli, tmp_path, folder):
    cli("split", folder / "whole.pir", "-o", tmp_path)
    command = "opt", tmp_path / "forward.pir", "-p", "inplace{mode=max}"
    by_json = cli(*command, "--no-need-buffer", f"@{tmp_path / 'split.json'}")
    has_arguments = "^kw:" in read(tmp_path / "backward.pir")
    assert by_json.out == cli(*command, *["--backward", tmp_path / "backward.pir"] * has_arguments).out
    assert "warning" not in by_json.err


def test_output_that_is_an_input_is_never_in_the_set(cli, tmp_path):
    whole = tmp_path / "whole.pir"
    text = read(CORPUS / "split/output_is_input_33/whole.pir")
    whole.write_text(re.sub(r'multiply_grad"(.*?) \(%2, %1,', r'add_grad"\1 (%0, %1,', text))
    assert report_of(cli, whole, tmp_path)["no_need_buffers"] == ["_jst.1.y.0"]


def test_summary_counts_the_bytes_kept_and_freed(cli, tmp_path):
    report = report_of(cli, SAMPLES / "mlp_to_static.log", tmp_path)
    given, hidden, logits = 128 * 64 + 65 * 256 + 257 * 10, 128 * 256, 128 * 10
    assert report["kept_bytes"] == 4 * (given + 2 * hidden + logits)
    assert report["freed_bytes"] == 4 * (hidden + logits)  # and not the biases, which are in the set too
    assert "frees 133.00 KiB" in cli("split", SAMPLES / "mlp_to_static.log", "-o", tmp_path).out


def test_middle_that_an_output_views_frees_nothing(cli, tmp_path):
    report = report_of(cli, CORPUS / "split/view_of_output_33/whole.pir", tmp_path)
    assert "middle_1" in report["no_need_buffers"]
    assert report["freed_bytes"] == 0


def test_summary_says_what_it_cannot_count(cli, tmp_path):
    whole = tmp_path / "whole.pir"
    whole.write_text(read(CORPUS / "split/while_33/whole.pir").replace("<2x4", "<-1x4"))
    summary = cli("split", whole, "-o", tmp_path).out
    assert "-1 is counted as 1" in summary
    assert "not counted: 1 stack" in summary


def test_gradients_of_unknown_owner_keep_their_names(cli, tmp_path):
    whole = tmp_path / "whole.pir"
    whole.write_text(re.sub(r".*grad_output_0.*\n", "", read(CORPUS / "split/output_is_input_33/whole.pir")))
    reply = cli("split", whole, "-o", tmp_path, "--json")
    assert json.loads(reply.out)["gradients"] == [{"name": "grad_output_1", "of": None}]
    assert "cannot tell which input or parameter" in reply.err


def test_optimiser_outside_both_ranges_is_warned_of(cli, tmp_path):
    reply = cli("split", SAMPLES / "mlp_train.pir", "--spec", SAMPLES / "mlp_train_spec.json", "-o", tmp_path)
    assert "mlp_train.pir:29:5: warning: neither program holds this pd_op.sgd_" in reply.err


def test_ops_keep_their_ids_and_exports_get_unused_ones(cli, tmp_path):
    path = CORPUS / "split/mlp_33/whole.pir"
    cli("split", path, "-o", tmp_path)
    whole = {op.id: op.name for op in pirc.load(path).walk()}
    ops = [op for part in ("forward", "backward") for op in pirc.load(tmp_path / f"{part}.pir").walk()]
    assert len({op.id for op in ops}) == len(ops)
    assert all(whole.get(op.id, "builtin.shadow_output") == op.name for op in ops)
