"""Programs are found where they are, whatever surrounds them."""

import csv
import json
import re
import subprocess
import sys

import pytest

import pirc
from pirc.loading import find_programs
from pirc.text import decoding
from tests.logs.dress import FORMS, RECORD
from tests.support import CORPUS, SAMPLES, case_id, cases, read

PASTES = list(csv.DictReader(read(CORPUS / "pastes/expected.tsv").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
WHOLE = [path for path in cases("pastes/0*") if "odd_literals" not in path.name]
MLP = read(SAMPLES / "mlp.pir")
WHILE_IF = read(CORPUS / "pastes/01_v33_while_if.pir")
STRINGS = read(CORPUS / "pastes/07_v33_odd_literals.pir")
OP = '(%0) = "pd_op.relu" (%1) {} : (tensor<f32>) -> tensor<f32>'


@pytest.fixture
def find(tmp_path):
    def in_text(text):
        (tmp_path / "in.log").write_bytes(text.encode())
        return list(find_programs(tmp_path / "in.log"))

    return in_text


def printed(dumps):
    return [pirc.print_program(dump.parse()) for dump in dumps]


@pytest.mark.parametrize("chunk_bytes", [1 << 16, 9000, 601])
@pytest.mark.parametrize("log", cases("logs/*.log"), ids=case_id)
def test_real_logs_give_their_programs_byte_for_byte(log, chunk_bytes, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", chunk_bytes)
    expected, lines = json.loads(read(log.with_suffix(".json")))["programs"], read(log).split("\n")
    dumps = list(find_programs(log))
    assert [dump[1:4] for dump in dumps] == [(e["title"], e["first_line"], e["last_line"]) for e in expected]
    assert printed(dumps) == ["\n".join(["{", *lines[dump.first_line : dump.last_line], ""]) for dump in dumps]
    assert not any(dump.parse().warnings for dump in dumps)


@pytest.mark.parametrize("paste", PASTES, ids=lambda paste: paste["file"])
def test_pastes_give_their_ops(paste):
    programs = [dump.parse() for dump in find_programs(CORPUS / "pastes" / paste["file"])]
    assert sum(len(program.walk()) for program in programs) == int(paste["ops"])
    assert {program.is_fragment for program in programs} == {paste["kind"] == "fragment"}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_program(form):
    for path in WHOLE:
        program = pirc.parse(FORMS[form](read(path)))
        assert (pirc.print_program(program), program.is_fragment) == (read(path), False), path.name


@pytest.mark.parametrize("form", ["test number", "fence", "string literal"])
def test_newlines_in_strings_survive(form):
    assert pirc.print_program(pirc.parse(FORMS[form](STRINGS))) == STRINGS


@pytest.mark.parametrize("message", ["a\n}\nb", "no\xa0break \u200d “quoted”", "wait... // for it"])
def test_strings_in_a_log_are_taken_at_their_word(message):
    text = f'{{\n    () = "x.say" () {{message:"{message}"}} : () -> \n}}\n'
    program = pirc.parse("title = " + text)
    assert (pirc.print_program(program), program.warnings) == (text, [])


def test_interleaved_writers_are_told_apart(find):
    writers = [
        [f"[rank{n}]: {line}\n" for line in f"IR {n} = {text}".splitlines()] for n, text in enumerate([MLP, WHILE_IF])
    ]
    lines = [writer[index] for index in range(99) for writer in writers if index < len(writer)]
    dumps = find("".join(lines))
    assert [dump.title for dump in dumps] == ["IR 0 =", "IR 1 ="]
    assert printed(dumps) == [MLP, WHILE_IF]


def test_a_message_that_quotes_an_op_is_no_program(find):
    branch = WHILE_IF[WHILE_IF.index('"pd_op.if"') : WHILE_IF.index("\n        }\n") + 11]
    quotes = f"{RECORD} {OP}\n{RECORD} {OP}\n{RECORD}\n{OP}\nValueError: cannot run {OP}\n{RECORD} (%9) = {branch}"
    assert printed(find(quotes + MLP + quotes)) == [MLP]


def test_an_op_in_a_sentence_counts_where_there_is_nothing_else(find):
    (dump,) = find(f"It fails at `{OP}`\n")
    assert [op.name for op in dump.parse().walk()] == ["pd_op.relu"]


def test_empty_programs_count_and_empty_functions_do_not(find):
    dumps = find("void f() {\n}\n7: BackwardProgram is:\n7: {\n7: }\n")
    assert [dump[1:4] for dump in dumps] == [("BackwardProgram is:", 4, 5)]


def test_an_op_with_regions_below_it_is_one_program():
    text = '{\n    () = "x.scope" () {} : () -> \n    {\n        () = "cf.yield" () {} : () -> \n    }\n\n}\n'
    assert pirc.print_program(pirc.parse("IR = " + text)) == text


def test_thousands_of_keyword_arguments_are_not_skimmed(find, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 4096)
    text = "{\n    ^kw:\n" + "".join(f"        %kwarg_a{n} {{}}\n" for n in range(900)) + "}\n"
    assert printed(find("." * (4095 - len("{\n    ^kw:\n")) + "\n" + text)) == [text]


def test_locations_are_those_of_the_users_file(cli, tmp_path):
    text = FORMS["timestamp"](re.sub(r'" \(%\d+', '" (%77', MLP, count=1))
    (tmp_path / "a.log").write_text("one\ntwo\n" + text)
    line, row = next((n, row) for n, row in enumerate(text.split("\n"), 3) if "%77" in row)
    assert (
        f"a.log:{line}:{row.index('%77') + 1}: error: %77 is never defined"
        in cli("verify", tmp_path / "a.log", status=1).out
    )


def test_a_clean_file_is_one_program_from_brace_to_brace(find):
    for text in (MLP, WHILE_IF, "{\n}\n"):
        assert [dump[:4] for dump in find(f"// RUN\n{text}\n")] == [(1, "", 2, text.count("\n") + 1)]


def test_a_clean_file_never_imports_the_finder():
    code = "import sys, pirc; pirc.load(sys.argv[1]); print([m for m in sys.modules if 'finder' in m])"
    assert subprocess.check_output([sys.executable, "-c", code, SAMPLES / "mlp.pir"], text=True) == "[]\n"


def test_the_line_of_the_module_op_is_no_program(cli):
    lines = [
        "IRPrinting on builtin.module before ConstantFoldingPass pass",
        ' () = "builtin.module" () {program:0x7ffc00000010} : () -> ',
        "{",
        ' (%0) = "pd.full" () {dtype:float32,shape:IntArray[4],value:2.5} : () -> tensor<4xf32>',
        "}",
    ]
    (row,) = cli("log", "-", stdin="".join(f"41: {line}\n" for line in lines).encode()).out.splitlines()[1:]
    assert row.split() == ["1", "before", "ConstantFoldingPass", "pass", "3-5", "1"]
