"""What the author of a pass uses: rules that cannot silently miss, ops of one's own, and golden tests."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.passes.registry import Pass, all_passes
from pirc.patterns import Op, Rule, Var, apply_rules, rule
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter
from tests.simplify.support import working_ops
from tests.support import ROOT, braced, data, fetch, full, parameter, program_of

x, y = Var("x"), Var("y")
OWN_OP = """
import numpy as np
import pirc
from pirc.patterns import Op, Rule, Var, apply_rules

def same(x, y, *, gain):
    if x.shape != y.shape:
        raise ValueError("the shapes differ")
    return x

@pirc.register_op("custom_op.add_tanh", infer=same)
def add_tanh(x, y, *, gain=1.0):
    return gain * np.tanh(x + y)

x, y = Var("x"), Var("y")
RULE = Rule("add-tanh", match=Op("pd_op.tanh", Op("pd_op.add", x, y)),
            build=lambda match: match.make("custom_op.add_tanh", [x, y]))

@pirc.register_pass("mine")
def mine(program, rewriter):
    apply_rules(rewriter, [RULE])
"""
ADD_TANH = braced(f"{data('x', '-1x3xf32')}\n(%s) = add (%x, %x)\n(%y) = tanh (%s)\n{fetch('y')}")


def in_new_process(folder, *arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("pattern", "error"),
    [
        (lambda: Op("pd_op.sofmax", x), "did you mean 'pd_op.softmax'"),
        (lambda: Op("pd_op.matmul", x, y, transpose_z=False), "has no attribute 'transpose_z'; did you mean"),
        (lambda: Op("pd_op.softmax", x, dim=-1), "has no attribute 'dim'; it has axis"),
        (lambda: Op("pd_op.relu", x, y), r"takes the operands \(x\), not 2"),
    ],
)
def test_rule_that_could_never_match_is_an_error(pattern, error):
    with pytest.raises(ValueError, match=error):
        Rule("mine", match=pattern(), build=lambda match: match[x])


def test_attribute_that_a_pass_may_have_left_is_no_error():
    assert Rule("mine", match=Op("pd_op.relu", x, my_mark=1, struct_name="a"), build=lambda match: match[x]).ops


@pytest.mark.usefixtures("forget_loaded_passes")
@pytest.mark.parametrize(("items", "ops"), [("%x, %z", "add concat"), ("%x, %z, %x", "add_n concat")])
def test_list_matches_a_vector_of_just_those_items(items, ops):
    rule = Rule("pair", match=Op("pd_op.add_n", [x, y]), build=lambda match: match.make("pd_op.add", [x, y]))
    pirc.register_pass("pair")(lambda program, rewriter: apply_rules(rewriter, [rule]))
    lines = [data("x", "2xf32"), data("z", "2xf32"), full("axis", 0, "1xi32"), f"(%v) = builtin.combine ({items})"]
    program = program_of("\n".join([*lines, "(%y) = add_n (%v)", "(%c) = concat (%v, %axis)", fetch("y"), fetch("c")]))
    pirc.run_passes(program, "pair")
    assert working_ops(program) == ops


@pytest.mark.parametrize(
    ("old", "new", "status", "printed"),
    [
        ("", "", 0, '"custom_op.add_tanh" (%x, %x) {gain:1,stop_gradient:[true]}'),
        ("gain=1.0", "gain=2.0", 1, "mine changed the result"),
        ("np.tanh", "np.nope", 2, "mine.py:13: error: AttributeError"),
        ("!=", "==", 2, "the shapes differ"),
    ],
)
def test_check_covers_an_op_of_ones_own(tmp_path, old, new, status, printed):
    (tmp_path / "mine.py").write_text(OWN_OP.replace(old, new))
    (tmp_path / "a.pir").write_text(ADD_TANH)
    reply = in_new_process(tmp_path, "pirc", "opt", "a.pir", "--load", "mine.py", "-p", "mine", "--check")
    assert (reply[0], printed in reply[1]) == (status, True), reply[1]


def test_golden_file_holds_several_cases(tmp_path):
    second = ADD_TANH.replace("tanh", "relu")
    third = f"// RUN: pirc verify %s\n{ADD_TANH.replace('tanh (%s)', 'tanh (%s) -> tensor<2xf32>')}"
    first = f"// RUN: pirc opt %s -p inplace --remarks --emit compact\n{ADD_TANH}"
    (tmp_path / "a.pir").write_text("// -----\n".join([first, second, third]))
    command = ["pytest", "-p", "pirc.testing", "-q"]
    assert "`--bless` records it" in in_new_process(tmp_path, *command)[1]
    assert in_new_process(tmp_path, *command, "--bless")[0] == 0
    cases = (tmp_path / "a.out").read_text().split("// -----\n")
    assert ["tanh_(%s)" in cases[0], "\na.pir:12:5: applied" in cases[1], cases[2].endswith("[exit 1]\n")] == [True] * 3
    (tmp_path / "a.pir").write_text("// -----\n".join([first, second.replace("relu", "exp"), third]))
    assert "+%y = exp_(%s)" in in_new_process(tmp_path, *command)[1]


def test_op_is_shown_for_each_version_that_differs(cli):
    shown = cli("op", "leaky_relu").out
    assert "2.6, 3.0, 3.1, 3.2\n  pd_op.leaky_relu(x) -> out\n    negative_slope: f32" in shown
    assert "3.3\n  pd_op.leaky_relu(x) -> out\n    negative_slope: f64" in shown
    assert json.loads(cli("op", "add_", "--json").out)["versions"]["3.3"]["writes"] == {"out": "x"}
    assert "did you mean 'pd_op.softmax'" in cli("op", "sofmax", status=2).err


def test_run_and_check_load_own_op(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_OP)
    (tmp_path / "a.pir").write_text(ADD_TANH)
    assert in_new_process(tmp_path, "pirc", "opt", "a.pir", "--load", "mine.py", "-p", "mine", "-o", "b.pir")[0] == 0
    for command in (["run", "b.pir", "--random-inputs"], ["check", "a.pir", "b.pir"]):
        assert in_new_process(tmp_path, "pirc", *command)[0] == 2
        assert in_new_process(tmp_path, "pirc", *command, "--load", "mine.py")[0] == 0


def test_own_op_without_operands_or_attributes_runs(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np, pirc\n"
        "from pirc.interp.interpreter import run\n"
        "pirc.register_op('custom_op.primes', infer=lambda: None)(lambda: np.array([2, 3, 5]))\n"
        "print(run(pirc.load('p.pir'), {}).outputs['y'])\n"
    )
    (tmp_path / "p.pir").write_text(braced(f'(%y) = "custom_op.primes" () {{}} : () -> tensor<3xi64>\n{fetch("y")}'))
    assert in_new_process(tmp_path, "mine") == (0, "[2 3 5]\n")


def test_every_built_in_pass_has_golden_tests():
    names = [entry.name for entry in all_passes() if isinstance(entry, Pass)]
    assert not [name for name in names if not any((ROOT / "tests/golden" / name).glob("*.out"))]


@pytest.mark.parametrize(
    ("line", "program", "message"),
    [
        ("pirc opt %s", ADD_TANH.replace("tanh", "tahn"), "the command failed"),
        ("pirc opt %s -p no-such-pass", ADD_TANH, "the command failed"),
        ("not pirc opt %s", ADD_TANH, "the command succeeded"),
    ],
)
def test_an_unexpected_failure_is_not_blessed(tmp_path, line, program, message):
    (tmp_path / "a.pir").write_text(f"// RUN: {line}\n{program}")
    status, printed = in_new_process(tmp_path, "pytest", "-p", "pirc.testing", "-q", "--bless")
    assert status == 1 and message in printed and not (tmp_path / "a.out").exists()


def applied(program, made_rule):
    context = AnalysisContext(program)
    report = Report(program, wants_remarks=True)
    apply_rules(Rewriter(context, report), [made_rule])
    return [op.short_name for op in program.walk()], [remark.message for remark in report.remarks]


def test_an_op_stands_for_its_first_result_in_a_dict():
    x = Var("x")
    root = Op("multiply", x, x)
    square = Rule("square", match=root, build=lambda match: {root: match.make("square", [x])})
    assert applied(program_of(f"{data('x', '4xf32')}\n(%y) = multiply (%x, %x)"), square)[0] == ["data", "square"]
    with pytest.raises(TypeError, match="must give a value, an op or a dict"):
        wrong = Rule("wrong", match=root, build=lambda match: [match[x]])
        applied(program_of(f"{data('x', '4xf32')}\n(%y) = multiply (%x, %x)"), wrong)


def test_a_new_weight_needs_a_saved_model():
    @rule("doubled", "matmul")
    def doubled(match, op):
        return match.remake(op, op.operands[0], match.make_weight(np.ones((4, 4)), like=op.operands[1]))

    program = program_of(f"{data('x', '4x4xf32')}\n(%y) = matmul (%x, %x)")
    assert applied(program, doubled) == (["data", "matmul"], ["the program has no weights, so it cannot get a new one"])


def test_a_new_weight_may_be_bfloat16():
    @rule("thirds", "matmul")
    def thirds(match, op):
        if match.weight(op.operands[1]) is None:
            return match.remake(op, op.operands[0], match.make_weight(np.full((4, 4), 1 / 3), like=op.operands[1]))
        return None

    program = program_of(f"{data('x', '4x4xbf16')}\n(%y) = matmul (%x, %x)")
    program.weights = {}
    applied(program, thirds)
    assert [array[0, 0] for array in program.weights.values()] == [0.333984375]


def test_a_golden_case_may_have_bfloat16_weights(tmp_path):
    listing = f"{data('x', '4xbf16')}\n{parameter('w', '4xbf16')}\n(%y) = add (%x, %w)\n{fetch('y')}"
    (tmp_path / "a.pir").write_text(f"// RUN: pirc stats %model\n{braced(listing)}")
    assert in_new_process(tmp_path, "pytest", "-p", "pirc.testing", "-q", "--bless")[0] == 0
    assert "1 parameter (8 B)" in (tmp_path / "a.out").read_text()


def test_built_in_rules_import_only_what_users_are_given():
    private = re.compile(r"from pirc\.rewrite\.(?:constraints|driver|match|rule) import (?!Refusal$)", re.MULTILINE)
    assert not [path.name for path in (ROOT / "pirc/passes").rglob("*.py") if private.search(path.read_text())]


def test_the_guides_function_rule_passes_the_guides_golden_test(tmp_path):
    guide = (ROOT / "docs/writing-passes.md").read_text("utf-8")
    for name, start in (("merge_chain.py", "# merge_chain.py"), ("chain.pir", "// RUN: ")):
        (tmp_path / name).write_text(re.search(rf"^{start}.*?(?=^```)", guide, re.DOTALL | re.MULTILINE)[0])
    assert in_new_process(tmp_path, "pytest", "-p", "pirc.testing", "chain.pir", "--bless")[0] == 0
    printed = (tmp_path / "chain.out").read_text()
    assert printed.count("= matmul(") == 1 and "every result is equal" in printed


def test_verify_knows_a_loaded_op(tmp_path):
    (tmp_path / "op.py").write_text("import pirc\npirc.register_op('custom_op.same', infer=lambda x: x)(lambda x: x)\n")
    (tmp_path / "a.pir").write_text(braced(f"{data('x', '2xf32')}\n(%y) = custom_op.same (%x) -> tensor<3xf32>"))
    status, printed = in_new_process(tmp_path, "pirc", "verify", "a.pir", "--load", "op.py")
    assert status == 1 and "a.pir:3" in printed
