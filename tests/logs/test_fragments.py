"""Nothing is dropped in silence, and what is not whole is never taken for whole."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pirc
from pirc.ir import UNKNOWN_TYPE
from tests.logs.dress import FORMS, RECORD
from tests.support import CORPUS, SAMPLES, read

MLP = read(SAMPLES / "mlp.pir")
LINES = MLP.splitlines(keepends=True)
WHILE_IF = read(CORPUS / "pastes/01_v33_while_if.pir")
TYPO = "".join([*LINES[:3], LINES[3].replace("-> tensor<", "-> tensor<<"), *LINES[4:]])
FULL = '    (%{}) = "pd_op.full" () {} : () -> tensor<1xf32>\n'


def warned(program):
    return [(warning.location.line, warning.message) for warning in program.warnings]


@pytest.mark.parametrize("command", ["opt", "stats", "verify", "log"])
@pytest.mark.parametrize("text", [TYPO, "".join([*LINES[:3], LINES[3].lstrip(" ("), *LINES[4:]])], ids=["type", "head"])
def test_a_fault_in_a_file_of_one_program_is_an_error(cli, command, text):
    assert re.match(r"<stdin>:4:\d+: error: expected", cli(command, "-", stdin=text.encode(), status=2).err)


def test_an_unreadable_op_in_a_log_makes_a_fragment_that_opt_refuses(cli):
    log = f"IR = {TYPO}".encode()
    assert re.match(r"<stdin>:4:\d+: warning: skipped this line", cli("stats", "-", stdin=log).err)
    refusal = cli("opt", "-q", "-", stdin=log, status=2)
    assert (refusal.out, refusal.err.startswith("<stdin>:4:")) == ("", True)
    assert "skipped this line" in cli("opt", "-", "--partial", stdin=log).err


def test_an_unreadable_header_does_not_close_the_program():
    program = pirc.parse("IR = " + WHILE_IF.replace('"pd_op.if" (', '"pd_op.if" (( '))
    assert (len(program.walk()), len(program.warnings)) == (15, 1)


def test_a_cut_off_program_is_read_with_a_warning_and_refused_by_opt(cli):
    text = "".join(LINES[:5]).encode()
    assert cli("stats", "-", stdin=text).err.startswith("<stdin>:5: warning: the program is cut off")
    assert cli("opt", "-q", "-", stdin=text, status=2).err.startswith("<stdin>:5: error:")


def test_an_undefined_value_in_a_whole_program_is_a_violation(cli):
    for text in ("{\n" + "".join(LINES[2:]), "IR = {\n" + "".join(LINES[2:])):
        assert "%0 is never defined" in cli("verify", "-", stdin=text.encode(), status=1).out


def test_other_output_is_skipped_with_a_warning():
    program = pirc.parse("".join([*LINES[:3], RECORD + "\n", *LINES[3:]]))
    assert (warned(program), program.is_fragment) == ([(4, "skipped 1 line of other output")], False)


def test_an_op_hidden_in_a_record_is_not_taken_for_other_output():
    program = pirc.parse("IR = " + "".join([*LINES[:-2], RECORD + LINES[-2], LINES[-1]]))
    assert (program.is_fragment, warned(program)[0][0]) == (True, len(LINES) - 1)


def test_stray_text_in_a_file_of_one_program_may_have_been_an_op():
    assert pirc.parse("".join([*LINES[:3], "what is this\n", *LINES[3:]])).is_fragment


@pytest.mark.parametrize(
    "mark", ["...", "……", "....(省略)", "// ...", "# ...", "[... 3 ops ...]", "<snip>", "(2 ops omitted)"]
)
def test_an_elision_makes_a_fragment(mark):
    program = pirc.parse("".join([LINES[0], f"    {mark}\n", *LINES[2:]]))
    assert warned(program) == [(2, "ops are left out here; so this is a fragment")]


@pytest.mark.parametrize("rest", ["{...} : (...) -> ...", "...", "{axis:1,na... : (tensor<...>) -> tensor<...>"])
def test_a_shortened_op_counts_and_prints_as_it_was_written(rest):
    text = "{\n" + FULL.format(0, "{}") + f'    (%1) = "pd_op.exp" (%0) {rest}\n}}\n'
    program = pirc.parse(text)
    assert (pirc.print_program(program), program.is_fragment) == (text, True)
    assert (program.block.last.result.type, program.block.last.stated_types or None) == (UNKNOWN_TYPE, None)


def test_passes_leave_a_shortened_op_alone(cli):
    source = read(SAMPLES / "residual_kernel.pir")
    text = re.sub(r"(phi_kernel\)\" \([^)]*\)) \{.*\} :", r"\1 {...} :", source)
    assert "is_inplace" in cli("opt", "-", "-p", "inplace", stdin=source.encode()).out
    program = pirc.parse(text)
    assert all(op.name.endswith("…") for op in program.walk() if op.attrs.text == "{}" and "kernel" in op.form.label)
    assert cli("opt", "-", "--partial", "-p", "inplace", stdin=text.encode()).out == text


def test_ops_without_braces_are_whole_only_from_the_first_value_to_an_output():
    whole = read(CORPUS / "pastes/13_no_outer_braces.pir").splitlines(keepends=True)
    assert [pirc.parse("".join(part)).is_fragment for part in (whole, whole[1:], whole[:-1])] == [False, True, True]


@pytest.mark.parametrize("after", ["", f"\n{RECORD}\n", "\nconfig = { 'a': 1,\n}\n", "\nvoid f() {\n  g();\n}\n"])
def test_no_cut_at_the_end_goes_unnoticed(after):
    for end in range(WHILE_IF.index("(%1)"), len(WHILE_IF) - 2, 7):
        program = pirc.parse("IR = " + WHILE_IF[:end] + after)
        assert program.is_fragment, end
        assert all(op.text is None or op.text.strip() in WHILE_IF for op in program.walk()), end


@pytest.mark.parametrize("title", ["\nIR = ", "\n", "\nBackwardProgram is:\n"])
def test_a_cut_never_harms_the_next_program(title):
    for end in range(WHILE_IF.index("(%1)"), len(WHILE_IF) - 2, 7):
        following = pirc.parse(WHILE_IF[:end] + title + MLP, program=2)
        assert (pirc.print_program(following), following.warnings) == (MLP, []), end


def test_no_cut_at_the_start_goes_unnoticed_or_loses_more_ops():
    for start in range(WHILE_IF.index("(%0)") + 1, WHILE_IF.rindex("(%"), 7):
        rest = WHILE_IF[start:]
        if ops := len(re.findall(r"(?m)^ *\([^()]*\) = ", rest)):
            program = pirc.parse(rest + "IR = " + MLP, program=1)
            assert (len(program.walk()), program.is_fragment) == (ops, True), start


def test_a_flood_of_faults_is_summed_up():
    program = pirc.parse("IR = {\n" + "".join(FULL.format(n, "{a}") for n in range(50)) + "}\n")
    assert (len(program.warnings), program.warnings[-1].message) == (21, "30 more warnings from here on")


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(FORMS)),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 40), st.sampled_from(["", *'\n"{}()%^', "...", "\n}\n"])), max_size=4
    ),
)
def test_damage_gives_a_program_or_a_clear_error(form, edits):
    text = FORMS[form](WHILE_IF)
    for place, length, new in edits:
        start = int(place * len(text))
        text = text[:start] + new + text[start + length :]
    try:
        program = pirc.parse(text, program=1)
    except pirc.PirError as error:
        assert edits and error.location.path == "<string>"
    else:
        assert bool(program.warnings) >= program.is_fragment
        assert all(0 < op.line <= text.count("\n") + 1 for op in program.walk())
