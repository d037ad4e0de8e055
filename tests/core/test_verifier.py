import json

import pytest

from pirc.ops.attributes import misfit
from tests.support import CORPUS, SAMPLES, cases, read

LOOP = read(SAMPLES / "while_if.pir")
STACKS = read(CORPUS / "split/while_33/whole.pir")
PUSH, POP = (next(line for line in STACKS.splitlines(True) if name in line) for name in ("tuple_push", "tuple_pop"))
THEN_YIELD = '            () = "cf.yield" (%10) {} : (tensor<3x7xf32>) -> \n'


def verify(cli, text, *options, status=1):
    return cli("verify", "-", *options, stdin=text.encode(), status=status)


def test_all_that_paddle_prints_is_valid(cli):
    assert cli("verify", *cases("programs/*/*.pir"), *cases("split/*/*.pir"), *cases("inplace*/*/*.pir")).out == ""


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ('"pd_op.square" (%6)', '"pd_op.square" (%60)', "21:29: error: %60 is never defined"),
        ('"pd_op.sin" (%arg_1)', '"pd_op.sin" (%13)', "12:34: error: %13 is used before it is defined"),
        ('"pd_op.sin" (%arg_1)', '"pd_op.sin" (%9)', "12:34: error: %9 is used by the op that defines it"),
        ('"pd_op.cos" (%arg_1)', '"pd_op.cos" (%10)', "15:34: error: %10 is defined inside another region, on line 12"),
        ('"pd_op.square" (%6)', '"pd_op.square" (%arg_1)', "21:29: error: %arg_1 is defined inside another region"),
        ("(%13) =", "(%0) =", "21:6: error: %0 is already defined on line 2"),
        (
            '"pd_op.square" (%6)',
            '"pd_op.square" (%1)',
            "21:29: error: %1 is used as tensor<3x7xf32>, but is tensor<1xi64>",
        ),
        (THEN_YIELD, "", "12:13: error: a block of pd_op.if at line 11 does not end in cf.yield"),
        (THEN_YIELD, THEN_YIELD * 2, "13:13: error: cf.yield must be the last op"),
        ("(%10) {} : (tensor<3x7xf32>)", "() {} : ()", "cf.yield yields 0 values, but pd_op.if at line 11 has 1"),
        ("(%10) {} : (tensor<3x7xf32>)", "(%1) {} : (tensor<1xi64>)", "cf.yield yields tensor<1xi64> as value 0"),
        ('"pd_op.if" (%7)', '"pd_op.if" (%8)', "the condition of pd_op.if must be a boolean tensor"),
        ("inputs=%1, %0", "inputs=%1", "pd_op.while takes 1 value, but its `^` line has 2"),
    ],
)
def test_each_violation_is_reported_at_its_place(cli, old, new, report):
    assert old in LOOP
    assert report in verify(cli, LOOP.replace(old, new)).out


def test_each_end_of_a_stack_is_used_once(cli):
    assert "is already used by the cf.tuple_push" in verify(cli, STACKS.replace(PUSH, PUSH * 2)).out
    again = POP.replace("%", "%9", POP.partition(" = ")[0].count("%"))
    assert "is already used by the cf.tuple_pop" in verify(cli, STACKS.replace(POP, POP + again)).out


def test_wrong_counts_are_a_warning_until_a_version_is_named(cli):
    text = LOOP.replace('"pd_op.square"', '"pd_op.add"')
    words = "pd_op.add has 2 operands and 1 result in Paddle 3.3, but here it has 1 operand"
    assert words in verify(cli, text, status=0).err
    assert words in verify(cli, text, "--paddle-version", "3.3").out


def test_all_files_are_looked_at_and_the_worst_status_stands(cli, tmp_path):
    (tmp_path / "bad.pir").write_text(LOOP.replace("(%13) =", "(%0) ="))
    files = tmp_path / "missing.pir", tmp_path / "bad.pir", SAMPLES / "mlp.pir"
    report = json.loads(cli("verify", *files, "--json", status=2).out)
    assert (report["valid"], len(report["unreadable"]), report["violations"][0]["line"]) == (False, 1, 21)


def test_opt_refuses_an_invalid_program_unless_told_not_to(cli):
    text = LOOP.replace('"pd_op.square" (%6)', '"pd_op.square" (%1)').encode()
    assert "--no-verify" in cli("opt", "-", stdin=text, status=2).err
    assert cli("opt", "-", "--no-verify", stdin=text).out == text.decode()


@pytest.mark.parametrize("bits", [32, 64])
def test_an_integer_attribute_fits_exactly_its_width(bits):
    limit = 2 ** (bits - 1)
    fits = [misfit(number, f"i{bits}") is None for number in (-limit - 1, -limit, limit - 1, limit)]
    assert fits == [False, True, True, False]
