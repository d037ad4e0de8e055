"""From a log of `to_static` to the two programs and the no-need-buffer set; and the writes that eager mode shares."""

import json

import pytest

from pirc.analysis.context import AnalysisContext
from pirc.audit.views import stale_views
from tests.support import SAMPLES, data, ints, program_of

LOG = SAMPLES / "mlp_to_static.log"


def test_log_splits_into_the_programs_that_paddle_printed(cli, tmp_path):
    report = json.loads(cli("split", LOG, "-o", tmp_path, "--json").out)
    assert report["outputs"] == ["output_0"]
    assert [each["of"] for each in report["gradients"]] == [f"linear_{n}.{kind}_0" for n in "01" for kind in "bw"]
    for part in ("forward", "backward"):
        cli("opt", LOG, "--program", f"{part}program", "-o", tmp_path / "paddle.pir")
        cli("diff", tmp_path / "paddle.pir", tmp_path / f"{part}.pir")


def test_log_with_two_whole_programs_needs_a_choice(cli, tmp_path):
    (log := tmp_path / "two.log").write_text(LOG.read_text() * 2)
    assert "split 2 programs in this log: 1 (line 2), 12 (line" in cli("split", log, "-o", tmp_path, status=2).err
    cli("split", log, "--program", 12, "-o", tmp_path)


def test_backward_program_is_found_in_a_log(cli, tmp_path):
    cli("split", LOG, "-o", tmp_path)
    forward = tmp_path / "forward.pir"
    expected = cli("opt", forward, "-p", "inplace", "--backward", tmp_path / "backward.pir").out
    assert expected.count("pd_op.add_") == 2
    assert cli("opt", forward, "-p", "inplace", "--backward", LOG).out == expected
    assert cli("opt", LOG, "--program", 2, "-p", "inplace", "--backward", LOG).out.count("pd_op.add_") == 2
    assert "no BackwardProgram" in cli("opt", SAMPLES / "mlp.pir", "--backward", LOG, status=2).err


def row(name, index):
    bounds = f"{ints(f'{name}s', index)}\n{ints(f'{name}e', index + 1)}"
    return f"{bounds}\n(%{name}) = slice (%y, %{name}s, %{name}e) {{axes:[0],decrease_axis:[0],infer_flags:[1]}}"


def write(index):
    bounds = f"{ints('s', index)}\n{ints('e', index + 1)}\n{ints('t', 1)}"
    attrs = "{axes:[0],decrease_axes:[0],none_axes:[],shape:[1],values:[7]}"
    return f"{bounds}\n(%w) = set_value_ (%y, %s, %e, %t) {attrs}"


FLAT = "(%v) = flatten (%y) {start_axis:0,stop_axis:1}"


@pytest.mark.parametrize(
    ("ops", "stale"),
    [
        ([FLAT, write(0), "(%r) = exp (%v)"], ["%v"]),
        ([FLAT, "(%w) = relu_ (%v)", "(%r) = exp (%y)"], ["%y"]),
        ([row("v", 2), write(-1), "(%r) = exp (%v)"], ["%v"]),
        ([row("v", 1), row("u", 1), "(%w) = relu_ (%u)", "(%r) = exp (%v)"], ["%v"]),
        ([row("v", 0), write(-1), "(%r) = exp (%v)"], []),
        ([row("v", 0), row("u", 1), "(%w) = relu_ (%u)", "(%r) = exp (%v)"], []),
        ([write(0), FLAT, "(%r) = exp (%v)"], []),
        ([FLAT, "(%r) = exp (%v)", write(0)], []),
        ([FLAT, write(0), "(%r) = shape64 (%v)"], []),
        (["(%v) = assign (%y)", write(0), "(%r) = exp (%v)"], []),
    ],
)
def test_write_is_named_only_if_eager_mode_would_show_it_to_a_later_read(ops, stale):
    program = program_of("\n".join([data("x", "3x4xf32"), "(%y) = exp (%x)", *ops]))
    assert [found.stale for found in stale_views(AnalysisContext(program))] == stale


def test_audit_warns_of_a_stale_view_and_exits_0(cli, tmp_path):
    listing = [data("x", "3x4xf32"), "(%y) = exp (%x)", FLAT, write(0), "(%r) = exp (%v)"]
    (path := tmp_path / "p.pir").write_text("{\n" + "\n".join(listing) + "\n}\n")
    assert "warning: pd_op.set_value_ overwrites %y, and %v is read afterwards" in cli("audit", path, path).out
    assert json.loads(cli("audit", path, path, "--json").out)["stale_views"][0]["view"] == "pd_op.flatten"
