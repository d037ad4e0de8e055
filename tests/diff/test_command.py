import json
import os
import re
import shutil

import pytest

from tests.diff.programs import text_of
from tests.support import SAMPLES, read

MLP, LOG = SAMPLES / "mlp.pir", SAMPLES / "detach.log"
BEFORE = ["x = data", "a = exp x", "b = softmax a {axis:1}", "c = abs b", "d = relu c", "e = sin d"]
AFTER = ["x = data", "a = exp x", "t = tanh a", "b = softmax t {axis:0}", "c = abs b", "d = relu c"]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text if isinstance(text, str) else text_of(*text), "utf-8")
        return name

    return write


@pytest.fixture
def pair(write):
    return write("a.pir", BEFORE), write("b.pir", AFTER)


def test_equal_programs_print_nothing(cli):
    reply = cli("diff", MLP, "-", stdin=MLP.read_bytes().replace(b"%1", b"%71").replace(b"\n", b"\r\n"))
    assert (reply.out, reply.err) == ("", "")


def test_the_diff_shows_context_and_says_what_changed(cli, pair):
    reply = cli("diff", *pair, "-U", 1, status=1)
    assert re.sub(" : .*", "", reply.out).splitlines() == [
        "--- a.pir",
        "+++ b.pir",
        "@@ -3 +3 @@",
        '     (%1) = "pd_op.exp" (%0) {}',
        '+    (%2) = "pd_op.tanh" (%1) {}',
        '-    (%2) = "pd_op.softmax" (%1) {axis:1}',
        '+    (%3) = "pd_op.softmax" (%2) {axis:0}',
        "?    axis: 1 → 0; operand 0: %1 (pd_op.exp, line 3) → %2 (pd_op.tanh, line 4)",
        '     (%4) = "pd_op.abs" (%3) {}',
        '     (%5) = "pd_op.relu" (%4) {}',
        '-    (%5) = "pd_op.sin" (%4) {}',
    ]
    assert reply.err == "1 added, 1 removed, 1 changed\n"
    assert cli("diff", *pair, "-U", 0, status=1).out.count("\n@@") == 2


def test_colour_highlights_exactly_the_changed_parts(cli, write):
    edited = text_of("x = data", "a = exp x", "b = softmax_ x {axis:0}", "c = abs b", "d = relu c", "e = sin d")
    edited = edited.replace("2x2xf32>\n    (%3)", "4xf32>\n    (%3)")
    edited = edited.replace("(%2) {} : (tensor<2x2xf32>", "(%2) {} : (tensor<4xf32>")
    out = cli("diff", write("a.pir", BEFORE), write("b.pir", edited), "--color", "always", status=1).out
    assert re.findall("\x1b\\[7m(.*?)\x1b", out) == [
        *('"pd_op.softmax"', "%1", "axis:1", "tensor<2x2xf32>"),
        *('"pd_op.softmax_"', "%0", "axis:0", "tensor<4xf32>"),
    ]


@pytest.mark.parametrize("options", [[], ["--stat"], ["--color=always"]])
def test_a_program_cannot_send_escapes_or_forge_lines(cli, write, options):
    evil = text_of("x = full {note:1}").replace("1}", '"\x1b]0;title\x07\n+forged"}')
    out = cli("diff", write("a.pir", ["x = full {note:1}"]), write("b.pir", evil), *options, status=1).out
    assert "note" in out and "\x1b]" not in out and "\n+forged" not in out


def test_json_has_an_entry_for_each_op(cli, pair):
    report = json.loads(cli("diff", *pair, "--json", status=1).out)
    assert [(entry["op"], entry["line"], entry["results"]) for entry in report["added"]] == [("pd_op.tanh", 4, ["%2"])]
    assert [entry["op"] for entry in report["removed"]] == ["pd_op.sin"]
    (change,) = report["changed"]
    assert (change["before"]["line"], change["after"]["line"]) == (4, 5)
    assert change["differences"][0] == {"kind": "attribute", "key": "axis", "before": "1", "after": "0"}
    assert json.loads(cli("diff", MLP, MLP, "--json").out) == {"added": [], "removed": [], "changed": []}


def test_stat_counts_by_op(cli, pair):
    lines = [
        line.split() for line in cli("diff", *pair, "--stat", "--ignore-attr", "a,axis", status=1).out.splitlines()
    ]
    assert lines[1:4] == [["pd_op.sin", *"010"], ["pd_op.softmax", *"001", "operand"], ["pd_op.tanh", *"100"]]


def test_two_dumps_of_one_log_compare(cli):
    for files in ([LOG], [LOG, LOG]):
        reply = cli("diff", *files, "--program", 5, "--program", "IR After inplace", status=1)
        assert reply.err == "0 added, 0 removed, 2 changed\n"
    cli("diff", LOG, SAMPLES / "detach_after_paddle.pir", "--program", 6, "--program", 1)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([MLP], "give two files"),
        ([MLP, MLP, MLP], "give two files"),
        (["-", "-"], "standard input"),
        ([MLP, MLP, "--json", "--stat"], "not both"),
        ([LOG, LOG], "--program"),
        ([MLP, "missing.pir"], "missing.pir"),
        (["--git", MLP, MLP], "7 or 9"),
    ],
)
def test_bad_usage_exits_2(cli, arguments, message):
    assert message in cli("diff", *arguments, status=2).err


def test_trees_compare_file_by_file(cli, write):
    for tree, lines in (("old", BEFORE), ("new", AFTER)):
        write(f"{tree}/deep/changed.txt", lines)
        write(f"{tree}/same.pir", read(MLP).replace("%1", "%71" if tree == "new" else "%1"))
        write(f"{tree}/only_{tree}.pir", lines)
        write(f"{tree}/README.md", f"About {tree}.")
        write(f"{tree}/.hidden/x.pir", lines)
    reply = cli("diff", "old", "new", status=1)
    assert f"--- {os.path.join('old', 'deep/changed.txt')}\n" in reply.out
    assert reply.out.endswith("Only in new: only_new.pir\nOnly in old: only_old.pir\n")
    assert "README.md: note: not compared" in reply.err and "3 files differ" in reply.err
    report = json.loads(cli("diff", "old", "new", "--json", status=1).out)
    assert (report["files_added"], report["files_removed"]) == (["only_new.pir"], ["only_old.pir"])
    assert [entry["file"] for entry in report["changed"]] == ["deep/changed.txt"]
    assert re.search(r"deep/changed.txt +1 +1 +1", cli("diff", "old", "new", "--stat", status=1).out)
    cli("diff", "old", "old")
    cli("diff", "old", "new/same.pir")


@pytest.mark.parametrize(("last", "status"), [("cut", 1), ("edited", 1), ("same", 0)])
def test_logs_in_trees_compare_program_by_program(last, status, cli, tmp_path):
    log = (SAMPLES / "detach.log").read_text()
    head, tail = "".join(log.splitlines(True)[:63]), "".join(log.splitlines(True)[63:])
    texts = {"cut": head, "edited": head + tail.replace("relu", "tanh"), "same": log + "done\n"}
    for folder, text in (("old", log), ("new", texts[last])):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "train.log").write_text(text)
    reply = cli("diff", tmp_path / "old", tmp_path / "new", "--stat", status=status)
    assert ("train.log#7" in reply.out) == bool(status) and "train.log#6" not in reply.out


def test_a_broken_file_in_a_tree_exits_2_after_the_rest_are_compared(cli, write):
    write("old/a.pir", BEFORE), write("new/a.pir", "garbage"), write("old/b.pir", BEFORE), write("new/b.pir", AFTER)
    reply = cli("diff", "old", "new", status=2)
    assert "a.pir" in reply.err and "pd_op.tanh" in reply.out
    os.remove("old/b.pir"), os.remove("new/b.pir")
    assert "1 file could not be read" in cli("diff", "old", "new", "--stat", status=2).out


def test_expect_exits_1_with_the_diff(cli, write):
    golden = write("golden.pir", cli("opt", MLP, "-p", "inplace", "--renumber").out)
    assert cli("opt", MLP, "-p", "inplace", "--expect", golden).out == ""
    assert "name: pd_op.relu_ → pd_op.relu\n" in cli("opt", MLP, "--expect", golden, status=1).out


@pytest.mark.parametrize("golden", ["out/model.json", "out/model.pir"])
def test_a_saved_model_meets_what_the_same_passes_wrote(cli, write, golden):
    shutil.copytree(SAMPLES / "convnet", "out")
    command = ["opt", SAMPLES / "convnet/model.json", "-p", "simplify,fuse,inplace"]
    cli(*command, "-o", golden)
    cli(*command, "--expect", golden)
    cli(*command[:2], "--expect", golden, status=1)
