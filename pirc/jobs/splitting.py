"""Splitting a training program into its forward and backward programs."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from pirc.audit.logs import whole_programs
from pirc.errors import Location, PirError, Source, listed
from pirc.files import is_stream, make_folder, write_files
from pirc.jobs.reading import Listener, Origin
from pirc.loading import find_programs
from pirc.ops.table import table_for
from pirc.surgery.split.footprint import Footprint, footprint
from pirc.surgery.split.naming import parts_from_names
from pirc.surgery.split.programs import SplitPrograms, split_program
from pirc.surgery.split.spec import parts_from_spec
from pirc.text.decoding import display_name, read_text
from pirc.text.printer import print_program

SPLIT_FILES = ("forward.pir", "backward.pir", "split.json")


class Split(NamedTuple):
    """The forward and backward programs, with the memory that passes between them."""

    programs: SplitPrograms
    memory: Footprint
    report: dict[str, object]  # as in split.json


def split_file(origin: Origin, spec: str | None, folder: str, paddle_version: str | None, listener: Listener) -> Split:
    """Write forward.pir, backward.pir and split.json into the folder."""
    program = _with_whole_chosen(origin).read_valid(paddle_version, listener)
    if spec is None:
        parts = parts_from_names(program)
    else:
        parts = parts_from_spec(program, Source(display_name(spec), read_text(spec)))
    programs = split_program(program, parts, table_for(program, paddle_version))
    listener.warn(programs.warnings)
    memory = footprint(programs, paddle_version)
    report: dict[str, object] = {
        "no_need_buffers": programs.no_need_buffers,
        "middles": programs.middles,
        "outputs": programs.outputs,
        "output_grads": programs.output_grads,
        "gradients": [{"name": name, "of": source} for name, source in programs.gradients],
        "kept_bytes": memory.kept_bytes,
        "freed_bytes": memory.freed_bytes,
    }
    texts = print_program(programs.forward), print_program(programs.backward), json.dumps(report, indent=2) + "\n"
    contents = dict(zip(SPLIT_FILES, texts, strict=True))
    make_folder(folder)
    write_files({os.path.join(folder, name): text for name, text in contents.items()})
    return Split(programs, memory, report)


def _with_whole_chosen(origin: Origin) -> Origin:
    """Choose the program that `to_static` split in a log. If it split several, raise an error that lists them."""
    if origin.choice is not None or is_stream(origin.path):
        return origin
    found = {dump.number: dump.first_line for dump in whole_programs(find_programs(origin.path))}
    if len(found) > 1:
        choices = listed([f"{number} (line {line})" for number, line in found.items()], 10)
        message = f"to_static split {len(found):,} programs in this log: {choices}"
        raise PirError(Location(display_name(origin.path)), message, remedy="pick one with --program N")
    return origin._replace(choice=str(*found)) if found else origin
