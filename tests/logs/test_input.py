"""Encodings, compression, limits, and choosing a program."""

import gzip
import lzma
import tracemalloc
from contextlib import nullcontext
from itertools import islice

import pytest

import pirc
from pirc import limits
from pirc.loading import find_programs
from pirc.text import decoding
from pirc.text.logs import find_dumps
from tests.logs.dress import RECORD
from tests.support import CORPUS, SAMPLES, read

LOG = CORPUS / "logs/dy2st_33.log"
DETACH = read(SAMPLES / "detach.log")
SAVED = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "two gzip members": lambda text: gzip.compress(text[:999].encode()) + gzip.compress(text[999:].encode()),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: ("日志" + text).encode("utf-16-be"),
    "UTF-16 in gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "UTF-32": lambda text: text.encode("utf-32"),
    "CR alone": lambda text: text.replace("\n", "\r").encode(),
    "rotated while open": lambda text: bytes(5000) + text.encode(),
    "GBK": lambda text: ("日志" + text).encode("gbk"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_alike_however_it_is_saved(cli, form, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 257)
    expected = cli("opt", SAMPLES / "detach.log", "--program", 6).out
    reply = cli("opt", "-", "--program", 6, stdin=SAVED[form](DETACH))
    assert (reply.out, reply.err) == (expected, "")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_saved_model_may_come_on_stdin(cli, pack):
    path = CORPUS / "models/mlp_33/model.json"
    assert cli("opt", "-", stdin=pack(path.read_bytes())).out == cli("opt", path).out


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (SAVED["gzip"](DETACH)[:-40], "this gzip file is cut off"),
        (SAVED["xz"](DETACH)[:-40], "this xz file is cut off"),
        (b"\x1f\x8b" + b"x" * 40, "this gzip file is damaged"),
        (b"\xfd7zXZ\0" + b"x" * 40, "this xz file is damaged"),
        (b"PK\x03\x04\0\0", "this is a binary file"),
        (b"\x7fELF" + bytes(range(256)), "this is a binary file"),
        (b"", "there is no program here"),
        (b"step 1 {loss: 3}\n", "there is no program here"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_named(cli, data, message):
    assert cli("log", "-", stdin=data, status=2).err.startswith(f"<stdin>: error: {message}")


@pytest.mark.parametrize(
    ("limit", "data", "message"),
    [
        ("FREE_EXPANSION_BYTES", lzma.compress(b"filler\n" * 500_000), "over 200 times its size"),
        ("MAX_LINE_BYTES", b"x" * 200_000, "a line of a log may have at most"),
        ("MAX_PROGRAM_BYTES", DETACH.encode(), "a program may have at most"),
        ("MAX_PROGRAM_LINES", DETACH.encode(), "a program may have at most"),
        ("MAX_PROGRAMS", DETACH.encode(), "a log may hold at most 5 programs"),
    ],
    ids=range(5),
)
def test_input_past_a_limit_is_refused(cli, monkeypatch, limit, data, message):
    monkeypatch.setattr(limits, limit, 5)
    assert message in cli("log", "-", stdin=data, status=2).err


def test_a_file_with_too_many_programs_is_refused_before_they_are_read(tmp_path):
    (path := tmp_path / "many.log").write_text("IR = {\n}\n" * (limits.MAX_PROGRAMS + 999))
    seen = []
    with pytest.raises(pirc.PirError, match="at most 100,000 programs"):
        seen.extend(dump.number for dump in find_programs(path))
    assert len(seen) < 1000


@pytest.mark.parametrize("extra", [0, 1])
def test_a_pipe_is_refused_early_as_soon_as_it_has_one_program_too_many(extra):
    text = "IR = {\n}\n" * (limits.MAX_PROGRAMS + extra)
    dumps = find_dumps((text[start : start + 50_000] for start in range(0, len(text), 50_000)), "-")
    with pytest.raises(pirc.PirError, match="at most 100,000 programs") if extra else nullcontext():
        assert len(list(islice(dumps, 1001))) == 1001


def test_a_pipe_that_was_counted_ahead_loses_no_program():
    chunks = (f"日志\udcff {number} = {{\n}}\n" for number in range(1500))
    assert [dump.title for dump in find_dumps(chunks, "-")] == [f"日志\udcff {number} =" for number in range(1500)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_carriage_return_in_a_progress_bar_or_a_string_is_no_line_end(cli, line_end):
    program = '{\n    (%0) = "my.op" () {text:"a\rb"} : () -> tensor<2xf32>\n}\n'
    log = f"start\n10%\r50%\r100%\n{program}".replace("\n", line_end).encode()
    assert cli("opt", "-", stdin=log).out == program
    assert '"first_line": 3' in cli("log", "-", "--json", stdin=log).out


def test_a_log_is_never_in_memory_at_once(tmp_path):
    (tmp_path / "big.log").write_text(DETACH + f"{RECORD}\n" * 200_000 + DETACH)
    list(find_programs(SAMPLES / "detach.log"))
    tracemalloc.start()
    try:
        last_lines = [dump.last_line for dump in find_programs(tmp_path / "big.log")]
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert last_lines[7:] == [line + 200_000 + DETACH.count("\n") for line in last_lines[:7]]
    assert peak_bytes < (tmp_path / "big.log").stat().st_size / 10


@pytest.mark.parametrize(
    ("choice", "first_line"),
    [(3, 102), ("3", 102), ("BackwardProgram is:", 102), ("backward", 102), ("builtin.module after dead", 451)],
)
def test_a_program_is_picked_by_number_or_title(choice, first_line):
    assert pirc.load(LOG, program=choice).source.first_line == first_line


def test_a_whole_title_beats_a_part_of_one():
    assert pirc.parse("after fc_fuse = {\n}\nafter fc = {\n}\n", program="after fc").source.first_line == 3


@pytest.mark.parametrize(
    ("options", "message", "listed"),
    [
        ([], "this file holds 15 programs", 15),
        (["--program", "16"], "no program has the number 16", 15),
        (["--program", "0"], "no program has the number 0", 15),
        (["--program", "fusion"], "no program has 'fusion' in its title", 15),
        (["--program", "after inplace"], "2 programs have 'after inplace' in their title", 2),
    ],
)
def test_an_unclear_choice_lists_the_programs(cli, options, message, listed):
    error = cli("stats", LOG, *options, status=2).err
    assert (message in error, error.count("  line ")) == (True, listed)
    assert "10  line 352  IR After inplace" in error


def test_a_model_with_text_before_it_is_recognised(cli):
    fenced = b"```json\n" + (SAMPLES / "convnet/model.json").read_bytes()
    assert "remove the text before" in cli("stats", "-", stdin=fenced, status=2).err


def test_blanks_after_a_title_are_no_part_of_it(cli):
    log = (SAMPLES / "detach.log").read_bytes()
    assert cli("log", "-", "--json", stdin=log.replace(b"\n", b" \n")).out == cli("log", "-", "--json", stdin=log).out


@pytest.mark.parametrize("line", [b"{\n", b"x\n"])
def test_a_small_archive_of_short_lines_takes_little_memory(cli, line):
    text = b"{\n" + line * 1_000_000
    packed = gzip.compress(text)
    tracemalloc.start()
    try:
        cli("stats", "-", stdin=packed, status=2)
        assert tracemalloc.get_traced_memory()[1] < 8 * len(text) + (4 << 20)
    finally:
        tracemalloc.stop()
