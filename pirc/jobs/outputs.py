"""Writing a program to the files that an output's name stands for. A saved model is one output, however it is named."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from pirc.analysis.context import AnalysisContext
from pirc.errors import Diagnostic, Location, PirError
from pirc.files import is_stream
from pirc.formats import FORMATS, format_by_suffix, last_passes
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
    return out, form or format_by_suffix(out).name


def write_program(
    program: Program, table: OpTable, out: str | None, form: str, show: Callable[[Iterable[str]], None]
) -> list[Diagnostic]:
    """Write a program that has had its last passes. With no `out`, its text is given to `show`."""
    if out is not None:
        return FORMATS[form].write(program, table, out)
    if form == "text":
        show(program_chunks(program))
        return []
    from pirc.saved.writer import model_json

    text, warnings = model_json(program, table)
    show([text])
    return warnings


def finished(program: Program, table: OpTable, form: str) -> AnalysisContext:
    """A copy of the program after the format's last passes."""
    from pirc.passes.manager import PassManager
    from pirc.passes.pipeline import with_last_passes

    steps = with_last_passes([], last_passes(program, FORMATS[form]))
    context = AnalysisContext(program.clone() if steps else program, table.version if table.is_exact else None)
    PassManager(context).run(steps)
    return context


def save(program: Program, path: str | os.PathLike[str]) -> None:
    """Write a program as text or, to a path that ends in `.json`, as a saved model with its weights beside it.

    An edited model gets the cures that `pirc opt` would give it. The program that you hold stays as it is.
    """
    out, form = destination(os.fspath(path), None, program.source.path)
    if out is None:
        raise PirError(None, "name a file to save the program in")
    if program.weights:
        release_weights(program, out)
    context = finished(program, table_for(program), form)
    write_program(context.program, context.table, out, form, lambda _: None)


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
