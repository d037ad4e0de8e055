"""Cutting the part that computes or uses some values out of a file's program."""

from __future__ import annotations

from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import find_values, is_model
from pirc.errors import Diagnostic
from pirc.formats import TEXT
from pirc.jobs.outputs import finished
from pirc.jobs.reading import Listener, Origin
from pirc.loading import with_baseline
from pirc.ops.table import table_for
from pirc.surgery.extraction import extract_part


class SliceOptions(NamedTuple):
    """The values that the slice ends at and starts from, and how far and in which direction it reaches."""

    ends: tuple[str, ...]
    starts: tuple[str, ...]
    depth: int | None
    forward: bool


class Slice(NamedTuple):
    """A slice that is ready to be written, with its size before the format's last passes and that of the whole."""

    context: AnalysisContext
    op_count: int
    whole_op_count: int


def slice_file(
    origin: Origin, options: SliceOptions, form: str, paddle_version: str | None, listener: Listener
) -> Slice:
    """Read a program, cut the slice out of it, and run the last passes of the format that it will be written in."""
    program = with_baseline(origin.read_valid(paddle_version, listener))
    table, is_text = table_for(program, paddle_version), form == TEXT.name
    as_model = not is_text or (bool(options.starts) and is_model(program))
    part = extract_part(program, table, options.starts, options.ends, options.depth, options.forward, as_model)
    for value in find_values(program, options.ends):
        if not options.forward and value.block and (owner := value.block.parent):
            message = f"{value.name} is inside {owner.name}, so the slice shows one run of that region"
            listener.warn([Diagnostic("note", program.locate(value), message)])
    context = AnalysisContext(part, paddle_version) if is_text else finished(part, table, form)
    return Slice(context, len(part.walk()), len(program.walk()))
