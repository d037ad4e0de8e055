"""Reading a program as every job does, with what the user states about it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier import require_analysable, require_valid
from pirc.errors import Diagnostic, Location, PirError, listed
from pirc.files import is_stream
from pirc.formats import JSON
from pirc.ir import Program
from pirc.jobs.outputs import release_weights
from pirc.loading import find_programs
from pirc.ops.table import table_for
from pirc.ops.versions import release_conflict
from pirc.saved import UnfetchedWeights
from pirc.text.decoding import STDIN, display_name, read_text
from pirc.text.dumps import choose

if TYPE_CHECKING:
    from pirc.interp.observer import Observer
    from pirc.reduce.search import Progress

Choices = tuple[str | None, str | None]  # the program of a log to take for each side of a comparison


class Listener:
    """Receives a job's warnings and progress. This base class ignores them."""

    def warn(self, diagnostics: Iterable[Diagnostic], *, even_if_quiet: bool = False) -> None:
        """Report diagnostics that do not stop the job."""

    def watch(self, *subjects: AnalysisContext) -> AbstractContextManager[Observer | None]:
        """Return an observer for the runs of these programs."""
        return nullcontext()

    def watch_reduction(self) -> AbstractContextManager[Progress | None]:
        """Return a callback for the progress of a reduction."""
        return nullcontext()

    def after_pass(self, name: str, program: Program) -> None:
        """Called with the program after each pass."""


def announce(program: Program, paddle_version: str | None, listener: Listener) -> Program:
    """Pass the parser's warnings to the listener, and return the program."""
    listener.warn([*program.warnings, *release_conflict(program, paddle_version)])
    return program


class Origin(NamedTuple):
    """A file, and which of its programs."""

    path: str
    choice: str | None = None
    out: str | None = None  # where the job will write a program, which may be over this one
    needs_weights: bool = True  # if not, a model whose weights are a Git LFS pointer is read without them
    may_be_alone: bool = False  # the choice counts only if the file holds several programs

    def read(self, paddle_version: str | None, listener: Listener) -> Program:
        """Parse the chosen program, and pass the reader's warnings on."""
        dumps = find_programs(self.path)
        first = list(islice(dumps, 2)) if self.may_be_alone else []
        dump = first[0] if len(first) == 1 else choose(chain(first, dumps), self.choice, display_name(self.path))
        if self.out and not dump.is_whole_file and _is_same_file(self.path, self.out):
            message = "this file holds other text besides the program, which writing the program here would destroy"
            raise PirError(Location(self.out), message, remedy="choose another name")
        try:
            program = dump.parse()
        except UnfetchedWeights as error:
            if self.needs_weights or (file := JSON.find and JSON.find(self.path)) is None:
                raise
            from pirc.saved.reader import parse_model

            program = parse_model(read_text(file), file)
            program.warnings.append(Diagnostic("warning", error.location, error.message))
        if self.out and program.weights:
            release_weights(program, self.out)
        return announce(program, paddle_version, listener)

    def read_valid(self, paddle_version: str | None, listener: Listener) -> Program:
        """Read the program, and raise PirError unless it verifies."""
        program = self.read(paddle_version, listener)
        listener.warn(require_valid(program, table_for(program, paddle_version)))
        return program


def _is_same_file(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def sides_of(first: str, second: str | None, choices: Choices) -> tuple[Origin, Origin]:
    """Return the two programs that a command compares. Without a second file, both come from the first."""
    second = first if second is None else second
    if first == second == STDIN:
        raise PirError(None, "standard input can be read only once")
    if choices[0] is not None and choices[0] == choices[1]:
        return _sharing_a_choice(first, second, choices[0])
    return Origin(first, choices[0]), Origin(second, choices[1])


def _sharing_a_choice(first: str, second: str, choice: str) -> tuple[Origin, Origin]:
    """Apply one `--program` to both sides. If only one side is a log, it picks from that one."""
    paths = first, second
    counts = [_program_count(path) for path in paths]
    if counts == [1, 1]:
        return Origin(first, choice), Origin(second, choice)
    one, other = (
        Origin(path) if count == 1 else Origin(path, choice, may_be_alone=count is None and opposite != 1)
        for path, count, opposite in zip(paths, counts, counts[::-1], strict=True)
    )
    return one, other


def _program_count(path: str) -> int | None:
    """Count the programs in a file, up to 2.

    Returns None for a file that cannot be read, and for a pipe, which counting would use up.
    """
    if path == "-" or is_stream(path):
        return None
    try:
        return len(list(islice(find_programs(path), 2)))
    except PirError:
        return None


class LoadOptions(NamedTuple):
    """What the user states about a program."""

    paddle_version: str | None = None
    no_need_buffer: frozenset[str] = frozenset()
    outputs: tuple[str, ...] = ()
    shapes: Mapping[str, tuple[int, ...]] = {}  # of inputs, by name
    only_outputs: bool = False  # the values that `outputs` names are the only outputs

    def context_for(self, program: Program, listener: Listener, sizes_only: bool = False) -> AnalysisContext:
        """Make the analysis context, and give the inputs the shapes that the user asked for.

        `sizes_only` is for jobs that measure a program, and never run or write it.
        """
        context = AnalysisContext(program, self.paddle_version, self.no_need_buffer, self.outputs, self.only_outputs)
        listener.warn(context.unknown_names())
        if self.shapes:
            from pirc.surgery.shapes import set_input_shapes

            require_analysable(program)
            set_input_shapes(program, self.shapes, context.table, sizes_only=sizes_only)
        return context


def mention_implied_outputs(context: AnalysisContext, listener: Listener) -> None:
    """Tell the user which unused results count as outputs, if the program names none."""
    implied = [output for output in context.unnamed_outputs.values() if output.name != output.value.name]
    if implied:
        listing = listed([f"{output.name} is {output.value}" for output in implied])
        message = f"the program names no outputs, so its unused results count: {listing}"
        listener.warn([Diagnostic("note", context.program.location, message)])


def logged_no_need_buffer(
    sides: tuple[Origin, Origin], program: Program, paddle_version: str | None, listener: Listener
) -> frozenset[str]:
    """Infer the no-need-buffer set from the log's backward program, if both sides are dumps of one log."""
    from pirc.audit.logs import backward_of

    path = sides[0].path
    if path != sides[1].path or is_stream(path):
        return frozenset()
    backward = backward_of(program, find_programs(path), paddle_version)
    if backward is None or not backward.no_need_buffer:
        return frozenset()
    listener.warn([Diagnostic("note", program.location, str(backward))])
    return backward.no_need_buffer


def backward_names(forward: Program, path: str, paddle_version: str | None, listener: Listener) -> frozenset[str]:
    """The no-need-buffer set that a backward program implies. The file is that program, or a log that holds it."""
    from pirc.analysis.no_need_buffer import no_need_buffer_names
    from pirc.audit.logs import backward_in, backward_of

    dumps = iter(find_programs(path))
    first = list(islice(dumps, 2))
    if len(first) < 2:
        backward = announce(choose(first, None, display_name(path)).parse(), paddle_version, listener)
        if not backward.block.kwargs:
            raise PirError(backward.location, "this is no backward program: it has no `^kw:` arguments")
        return no_need_buffer_names(backward, table_for(backward, paddle_version))
    find = backward_of if forward.source.path == display_name(path) else backward_in
    if (found := find(forward, chain(first, dumps), paddle_version)) is None:
        message = "no BackwardProgram in this log follows a ForwardProgram that has the exports of the given program"
        raise PirError(Location(display_name(path)), message, remedy="`pirc log` lists its programs")
    listener.warn([Diagnostic("note", forward.location, str(found))])
    return found.no_need_buffer


def read_json(path: str, remedy: str) -> Any:
    """Read a JSON file that the user named. `remedy` says what it should hold."""
    name = display_name(path)
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        place = Location(name, error.lineno, error.colno)
        raise PirError(place, f"this is not valid JSON: {error.msg.lower()}", remedy=remedy) from None
    except (ValueError, RecursionError):
        raise PirError(Location(name), "a number here is too long, or lists are nested too deep") from None


def no_need_buffer_in(path: str) -> list[str]:
    """Read the no-need-buffer set from a split.json."""
    remedy = "give the split.json that `pirc split` wrote"
    report = read_json(path, remedy)
    names = report.get("no_need_buffers") if isinstance(report, dict) else None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        message = 'expected JSON with a list of names under "no_need_buffers"'
        raise PirError(Location(display_name(path)), message, remedy=remedy)
    return names
