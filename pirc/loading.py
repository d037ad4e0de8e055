"""From whatever the user has, a printed program or a saved model, to a graph."""

from __future__ import annotations

import os

from pirc.errors import Source
from pirc.ir import Program
from pirc.saved import find_saved_model
from pirc.text.decoding import display_name, normalise_line_ends, read_text
from pirc.text.parser import parse_program


def parse(text: str, *, path: str = "<string>", program: int | str | None = None) -> Program:
    """Read a program from text. `path` names it in errors; `program` picks one of several by number or title."""
    return parse_program(Source(path, normalise_line_ends(text.removeprefix("\ufeff"))))


def load(path: str | os.PathLike[str], *, program: int | str | None = None) -> Program:
    """Read a printed program, a log or paste that holds some, or a saved model. `-` is standard input."""
    path = os.fspath(path)
    if (model_path := find_saved_model(path)) is not None:
        from pirc.saved.reader import load_model

        return load_model(model_path)
    return parse(read_text(path), path=display_name(path), program=program)
