"""Writing a program to the files that an output's name stands for. A saved model is one output, however it is named."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from pirc.errors import Diagnostic, Location, PirError
from pirc.files import is_stream, write_chunks
from pirc.ir import Program
from pirc.ops.table import OpTable, table_for
from pirc.saved import model_named_by, weights_path
from pirc.text.printer import program_chunks


def destination(out: str | None, form: str | None, source: str) -> tuple[str | None, str]:
    """The path to write a program to, or None for stdout; and whether as `text` or as a model's `json`."""
    if out is None or out == "-":
        return None, form or "text"
    if form in ("text", "compact"):
        require_no_model(out)
        return out, form
    if model := model_named_by(out):
        return model, "json"
    if (os.path.isdir(out) or out.endswith(("/", os.sep))) and (form == "json" or model_named_by(source)):
        return os.path.join(out, "model.json"), "json"
    return out, form or ("json" if out.lower().endswith(".json") else "text")


def write_program(
    program: Program, table: OpTable, out: str | None, form: str, show: Callable[[Iterable[str]], None]
) -> list[Diagnostic]:
    """As `text` or `json`. With no `out`, the text is given to `show`."""
    if form == "text":
        if out is None:
            show(program_chunks(program))
            return []
        write_chunks(out, program_chunks(program))
        return _dropped_weights(program, out) if program.weights else []
    from pirc.saved.writer import model_json, save_model

    if out is not None:
        return save_model(program, table, out)
    text, warnings = model_json(program, table)
    show([text])
    return warnings


def _dropped_weights(program: Program, out: str) -> list[Diagnostic]:
    from pirc.saved.weights import Weights

    if not (isinstance(program.weights, Weights) and program.weights.are_edited):
        return []
    message = "this is text, which does not hold the weights that the passes worked out"
    return [Diagnostic("warning", Location(out), message, "a name that ends in .json saves a whole model")]


def save(program: Program, path: str | os.PathLike[str]) -> None:
    """Write a program as text or, to a path that ends in `.json`, as a saved model with its weights beside it."""
    out, form = destination(os.fspath(path), None, program.source.path)
    if out is None:
        raise PirError(None, "name a file to save the program in")
    if program.weights:
        release_weights(program, out)
    write_program(program, table_for(program), out, form, lambda _: None)


def release_weights(program: Program, out: str) -> None:
    """Let go of the file of weights, if saving a model as `out` would replace it."""
    from pirc.saved.weights import Weights

    read, written = (os.path.realpath(weights_path(path)) for path in (program.source.path, model_named_by(out) or out))
    if read == written and isinstance(program.weights, Weights):
        program.weights.unmap()


def require_no_model(path: str) -> None:
    if not os.path.isdir(path) and model_named_by(path):
        message = "this names a saved model, which writing anything else here would destroy or hide"
        raise PirError(Location(path), message, remedy="choose another name")


def require_apart(program: str | None, *others: str | None) -> None:
    """Refuse outputs that would overwrite one another or a saved model, or the file of a program."""
    taken = set()
    if program is not None:
        model = model_named_by(program) or program
        taken = {os.path.realpath(model), os.path.realpath(weights_path(model))}
    for path in others:
        if path is None or path == "-" or is_stream(path):
            continue
        require_no_model(path)
        if os.path.realpath(path) in taken:
            raise PirError(Location(path), "the command uses this file for two things", remedy="choose another name")
        taken.add(os.path.realpath(path))
