"""What the page holds, read without a browser."""

import json
import re
import shutil
from random import Random

import pytest

from pirc.diff import compare
from pirc.page.alignment import ABSENT, aligned_runs
from pirc.page.listing import lines_of
from tests.diff.programs import tangle
from tests.support import SAMPLES, read


def versions_in(path):
    return json.loads(re.search(r'id="index">(.*?)</script>', read(path))[1])["versions"]


@pytest.mark.parametrize("seed", range(20))
def test_the_rows_hold_each_line_of_both_sides_once(seed):
    programs = tangle(30, Random(seed)), tangle(25, Random(seed + seed % 2))
    sides = list(map(lines_of, programs))
    runs = aligned_runs(compare(*programs), *sides)
    left, right = ([run[side] + n for run in runs if run[side] != ABSENT for n in range(run[3])] for side in (1, 2))
    assert (sorted(left), right) == tuple(list(range(len(side.texts))) for side in sides)


def test_the_page_changes_nothing_else_that_opt_prints(cli, tmp_path):
    command = "opt", SAMPLES / "mlp.pir", "-p", "simplify,inplace", "-q"
    assert cli(*command, "--html", tmp_path / "a.html") == cli(*command)
    titles = [each["title"] for each in versions_in(tmp_path / "a.html") if each["listed"] and "counts" not in each]
    assert len(titles) == len(set(titles)) > 15  # an idle pass is listed once, however many rounds it ran


def test_a_pass_that_changes_a_result_is_blamed_on_the_page(cli, tmp_path, forget_loaded_passes):
    (tmp_path / "wrong.py").write_text(
        "import pirc\n"
        "@pirc.register_pass('wrong')\n"
        "def wrong(program, rewriter):\n"
        "    program.find('pd_op.relu')[0].rename('pd_op.tanh')\n"
    )
    options = "--load", tmp_path / "wrong.py", "-p", "wrong", "--check", "--html", tmp_path / "a.html"
    cli("opt", SAMPLES / "mlp.pir", *options, status=1)
    assert "this pass changed the result" in versions_in(tmp_path / "a.html")[1]["notes"][0]["message"]


def test_two_trees_give_an_entry_for_each_file_that_differs(cli, tmp_path):
    for path, source in (("a/m.pir", "mlp"), ("b/m.pir", "mlp_edited"), ("b/new.pir", "while_if")):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        shutil.copy(SAMPLES / f"{source}.pir", tmp_path / path)
    cli("diff", tmp_path / "a", tmp_path / "b", "--html", tmp_path / "a.html", status=1)
    found = [(each["title"], each.get("counts")) for each in versions_in(tmp_path / "a.html") if each["listed"]]
    assert found == [("m.pir", [1, 0, 2]), ("new.pir", None)]


@pytest.mark.parametrize("command", ["opt", "log"])
def test_the_page_never_replaces_the_input(cli, tmp_path, command):
    source = shutil.copy(SAMPLES / "mlp.pir", tmp_path)
    cli(command, source, "--html", source, status=2)
    assert read(tmp_path / "mlp.pir") == read(SAMPLES / "mlp.pir")
