"""Loads programs from a printed program, a log or a saved model."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from pirc.errors import Diagnostic, Location, PirError, Source
from pirc.files import is_stream
from pirc.formats import JSON, TEXT, find_model
from pirc.ir import Program
from pirc.ir.baseline import Baseline
from pirc.ops.structure import is_lone_region
from pirc.saved import is_model_json, passed_over
from pirc.text.decoding import CHUNK_BYTES, display_name, join_chunks, normalise_line_ends, read_chunks, take_chunks
from pirc.text.dumps import Dump, choose
from pirc.text.parser import parse_program

# A file up to this size that starts and ends as a program is tried as one before anything is searched for.
_PLAIN_BYTES = 64 << 20
_PLAIN_START = r"(?:\s|//.*\n)*\{(?=[ \t\r]*(?://.*)?\n)"


def parse(text: str, *, path: str = "<string>", program: int | str | None = None) -> Program:
    """Read a program from text. `path` names it in errors; `program` picks one of several by number or title."""
    dumps = _find_in_text(normalise_line_ends(iter([text.removeprefix("\ufeff")])), path)
    return with_baseline(choose(dumps, program, path).parse())


def load(path: str | os.PathLike[str], *, program: int | str | None = None) -> Program:
    """Read a printed program, a log or paste that holds some, or a saved model. `-` is standard input."""
    return with_baseline(choose(find_programs(path), program, display_name(os.fspath(path))).parse())


def with_baseline(program: Program) -> Program:
    """Record the program's ops as they are now, so that saving can tell which of them were edited."""
    # No op of a translated model is known to be right in Paddle 3, so each counts as new.
    is_translated = program.saved is not None and program.saved.format != JSON.name
    program.baseline = Baseline([] if is_translated else program.walk())
    return program


def find_programs(path: str | os.PathLike[str]) -> Iterator[Dump]:
    """Yield each program of a file in order, without holding the file in memory. Raises PirError if there is none."""
    path = os.fspath(path)
    form, file = find_model(path) or (TEXT, path)
    if form.read is None:
        reread = None if path == "-" or is_stream(path) else partial(read_chunks, path)
        return _find_in_text(read_chunks(path), display_name(path), reread)
    return iter([Dump(1, "", 1, 1, partial(_read_model, form.read, file, path))])


def _read_model(read: Callable[[str], Program], file: str, path: str) -> Program:
    program = read(file)
    for other in passed_over(path, file):
        message = f"this file was read, and not {os.path.basename(other)} beside it"
        program.warnings.append(Diagnostic("warning", Location(file), message, "name the file that you mean"))
    return program


def _find_in_text(
    chunks: Iterator[str], path: str, reread: Callable[[], Iterator[str]] | None = None
) -> Iterator[Dump]:
    head = next(chunks, "")
    chunks = chain([head], chunks)
    if _is_binary(head[:4096]):
        remedy = "pirc opens only gzip and xz archives, and only if they hold text; unpack any other first"
        raise PirError(Location(path), "this is a binary file, not a printed program", remedy=remedy)
    if is_model_json(head):
        from pirc.saved.reader import parse_model

        yield Dump(1, "", 1, 1, partial(parse_model, join_chunks(chunks, path), path))
        return
    fault = PirError(Location(path), "there is no program here", remedy=_remedy_for_no_program(head))
    if start := re.match(_PLAIN_START, head):
        held, is_all = take_chunks(chunks, _PLAIN_BYTES)
        if is_all:
            text = "".join(held)
            held.clear()
            try:
                dump = _plain_dump(Source(path, text), start.end())
            except PirError as error:
                dump, fault = None, error.with_traceback(None)
            if dump is not None:
                yield dump
                return
            chunks = (text[offset : offset + CHUNK_BYTES] for offset in range(0, len(text), CHUNK_BYTES))
        chunks = chain(held, chunks)
    from pirc.text.logs import find_dumps

    found = False
    for dump in find_dumps(chunks, path, reread):
        found = True
        yield dump
    if not found:
        raise fault


def _is_binary(head: str) -> bool:
    """A log may hold zeros too, after a crash, but hardly any other control characters."""
    return "\0" in head and len(re.findall("[\x01-\x06\x0e-\x19]", head)) > len(head) // 200


def _plain_dump(source: Source, start: int) -> Dump | None:
    """Parse the text as one program. Returns None if it has colour escapes, or may be only a fragment."""
    if "\x1b" in source.text:
        from pirc.text.logs.lines import is_coloured

        if is_coloured(source.text):
            return None
    program = parse_program(source)
    if program.free_values and ("..." in source.text or "…" in source.text or is_lone_region(program)):
        return None
    # Counting lines on from the last op saves a pass over the text.
    last = program.block.last
    since = (source.text.rfind(last.text), last.line) if last and last.text else None
    first_line, last_line = source.locate(start).line, source.locate(source.text.rfind("}"), since).line
    return Dump(1, "", first_line, last_line, _starting_with(program, partial(parse_program, source)))


def _starting_with(program: Program, parse_again: Callable[[], Program]) -> Callable[[], Program]:
    """Return a `Dump.parse` function that reuses the already parsed program on its first call."""
    unused = [program]
    return lambda: unused.pop() if unused else parse_again()


def _remedy_for_no_program(head: str) -> str:
    if not head.strip():
        return "the file is empty"
    if head.startswith("version https://git-lfs"):
        return "this is a Git LFS pointer; `git lfs pull` fetches the file"
    if '"base_code"' in head[:1000]:
        return "if this is a model.json, remove the text before its first `{`"
    return "Paddle prints programs on stdout under FLAGS_print_ir=1, and with `print(program)`"
