import json
import sys

import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.passes import registry
from pirc.passes.manager import PassManager
from pirc.passes.pipeline import parse_pipeline
from tests.support import SAMPLES

MLP = SAMPLES / "mlp.pir"
HEADER = "import pirc\nfrom pirc.patterns import *\nx = Var('x')\n"


@pytest.fixture
def with_pass(cli, tmp_path, monkeypatch):
    registry.all_passes()
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))

    def run(body, *options, status=0):
        source = f"{HEADER}@pirc.register_pass('mine')\ndef mine(program, rewriter):\n    {body}\n"
        (tmp_path / "mine.py").write_text(source)
        return cli("opt", MLP, "--load", tmp_path / "mine.py", "-p", "mine", *options, status=status)

    return run


def renaming(old, new):
    build = f"lambda m: m.make('pd_op.{new}', [x], [m.type(x)]).result"
    return f"Rule('{old}-to-{new}', match=Op('pd_op.{old}', x), build={build})"


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        ("inpalce", "did you mean 'inplace'?"),
        ("inplace{mod=max}", "did you mean 'mode'?"),
        ("inplace{mode=most}", "inplace takes mode=safe|paddle|max, not 'most'"),
        ("dce{mode=max}", "it takes none"),
        ("fold-constants{max-bytes=lots}", "max-bytes=INT"),
        ("fuse{mode=max}", "no pass of fuse has the option 'mode'"),
        ("dce,inplace{mode=max", "--passes:1:21: error: cannot read this pipeline"),
    ],
)
def test_a_bad_pipeline_is_explained(cli, pipeline, words):
    assert words in cli("opt", MLP, "-p", pipeline, status=2).err


def test_statistics_follow_the_pipeline_and_count_by_pattern(cli, tmp_path):
    cli("opt", MLP, "-p", "matmul_add_act_fuse_pass, dce", "-p", "dce", "--peak", "--stats-json", tmp_path / "s.json")
    report = json.loads((tmp_path / "s.json").read_text())
    rows = [(entry["name"], entry["rewrites"], entry["ops_before"], entry["ops_after"]) for entry in report["passes"]]
    assert rows == [("fuse-fc", 3, 13, 10), ("dce", 0, 10, 10), ("dce", 0, 10, 10)]
    assert report["passes"][0]["patterns"] == {"fc-relu": 1, "matmul-add": 2}
    assert report["peak_bytes_before"] == report["peak_bytes_after"] > 0


def test_a_preset_hands_options_to_its_passes(cli):
    case = SAMPLES.parent / "tests/golden/fuse-linear-grad/swapped_needs_the_option.pir"
    assert "fused_linear" in cli("opt", case, "-p", "fuse{gpu,overwrite-inputs=true}").out


def test_print_after_all_makes_a_log_that_pirc_reads(cli):
    log = cli("opt", MLP, "-p", "fuse-fc,inplace", "--print-after-all", "-q").err
    programs = json.loads(cli("log", "-", "--json", stdin=log.encode()).out)["programs"]
    assert [program["title"] for program in programs] == ["IR after fuse-fc =", "IR after inplace ="]


def test_check_names_the_pass_that_changes_a_result_and_writes_nothing(with_pass, tmp_path):
    reply = with_pass(f"apply_rules(rewriter, [{renaming('relu', 'tanh')}])", "--check", "-o", tmp_path / "o", status=1)
    assert reply.out.startswith("mine changed the result")
    assert not (tmp_path / "o").exists()


def test_patterns_that_cycle_are_named(with_pass):
    body = f"apply_rules(rewriter, [{renaming('relu', 'tanh')}, {renaming('tanh', 'relu')}])"
    assert "keep applying: relu-to-tanh, tanh-to-relu" in with_pass(body, status=2).err


def test_a_users_pass_is_blamed_for_its_own_faults(with_pass):
    assert "mine.py:6: error: ZeroDivisionError" in with_pass("1 / 0", status=2).err
    assert "mine.py:6: error: SyntaxError" in with_pass("1 +", status=2).err
    broken = "op = program.block.first; program.block.remove(op); program.block.append(op)"
    assert "mine made an invalid program" in with_pass(broken, status=2).err


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("Op('rleu', x)", "did you mean 'pd_op.relu'?"), ("Op('pd_op.scale', x)", "takes the operands (x, scale), not 1")],
)
def test_a_pattern_that_can_never_match_is_refused(with_pass, pattern, words):
    assert words in with_pass(f"Rule('r', match={pattern}, build=print)", status=2).err


def test_build_may_return_an_op_and_a_dtype_may_be_spelt_as_in_types(with_pass):
    build = "lambda m: m.make('pd_op.abs', [x], [m.type(x)])"
    rule = f"Rule('r', match=Op('pd_op.relu', x), where=[has_dtype(x, 'f32')], build={build})"
    assert '(%7) = "pd_op.abs" (%6)' in with_pass(f"apply_rules(rewriter, [{rule}])").out


def test_a_preset_that_never_settles_stops_with_a_warning(cli, monkeypatch):
    monkeypatch.setattr("pirc.passes.manager.MAX_ROUNDS", 1)
    assert "still changing the program after 1 round" in cli("opt", MLP, "-p", "simplify").err


def test_an_installed_pass_is_found_by_its_entry_point(cli, with_pass, tmp_path, monkeypatch):
    (tmp_path / "their_pass.py").write_text(f"{HEADER}pirc.register_pass('theirs')(lambda program, rewriter: None)\n")
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pirc.passes]\ntheirs = their_pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "their_pass", raising=False)
    assert '"theirs"' in cli("opt", MLP, "-p", "theirs", "--stats-json", "-").out


def test_passes_lists_aliases_options_and_presets(cli):
    listing = cli("passes").out
    assert all(words in listing for words in ("(also inplace_pass)", "{mode=safe|paddle|max}", "simplify"))


WITH_OPTIONS = """\
from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
import pirc

@dataclass(frozen=True)
class Options:
    layout: Literal["NCHW", "NHWC"] = pirc.option("NCHW", help="of images")

@pirc.register_pass("mine", options=Options)
def mine(program, rewriter, options):
    raise pirc.PirError(None, f"given {options.layout}")
"""


@pytest.mark.usefixtures("forget_loaded_passes")
def test_a_choice_may_be_left_out(cli, tmp_path):
    (path := tmp_path / "mine.py").write_text(WITH_OPTIONS.replace('"NHWC"] =', '"NHWC"] | None ='))
    assert "given NHWC" in cli("opt", MLP, "--load", path, "-p", "mine{layout=NHWC}", status=2).err


@pytest.mark.usefixtures("forget_loaded_passes")
def test_options_of_a_loaded_pass_may_have_postponed_annotations(cli, tmp_path):
    (path := tmp_path / "mine.py").write_text(WITH_OPTIONS)
    assert "given NHWC" in cli("opt", MLP, "--load", path, "-p", "mine{layout=NHWC}", status=2).err
    assert "{layout=NCHW|NHWC}  of images (default NCHW)" in cli("passes", "--load", path).out


@pytest.mark.usefixtures("forget_loaded_passes")
@pytest.mark.parametrize(
    ("source", "error"),
    [
        (WITH_OPTIONS.replace("@dataclass(frozen=True)", ""), "mine.py:10: error: TypeError: the options of a pass"),
        ("\nx = (\n", "mine.py:2: error: SyntaxError"),
        ("\nexec('\\n' * 9 + 'x = (')\n", "mine.py:2: error: SyntaxError"),
    ],
    ids=["options that are no dataclass", "its own syntax", "the syntax of other code"],
)
def test_a_fault_in_a_loaded_file_is_shown_at_its_line(cli, tmp_path, source, error):
    (tmp_path / "mine.py").write_text(source)
    assert error in cli("passes", "--load", tmp_path / "mine.py", status=2).err


def test_a_preset_ends_once_every_pass_has_seen_the_last_change():
    program, runs = pirc.load(MLP), []
    steps = parse_pipeline("simplify")
    PassManager(AnalysisContext(program), observers=[lambda *run: runs.append(run)]).run(steps)
    last_change = max(index for index, (_, has_changed) in enumerate(runs) if has_changed)
    assert sorted(name for name, _ in runs[last_change + 1 :]) == sorted(step.pass_.name for step in steps[0].steps)


def test_types_that_a_users_pass_changes_by_hand_are_inferred_again(forget_loaded_passes):
    @pirc.register_pass("widen")
    def widen(program, _rewriter):
        for value in program.values()[:2]:
            value.type = value.type.like((5,))

    program = pirc.parse(
        '{\n(%x) = data () {name:"x"} -> tensor<2xf32>\n(%a) = relu (%x)\n(%s) = shape64 (%a)\n(%y) = abs (%s)\n}\n'
    )
    seen = []
    pirc.register_pass("look")(lambda program, rewriter: seen.append(rewriter.types.elements(program.values()[2])))
    pirc.run_passes(program, "look,widen,look")
    assert seen == [(2,), (5,)]
