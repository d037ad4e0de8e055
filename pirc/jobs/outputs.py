"""Writing a program to the files that an output's name stands for. A saved model is one output, however it is named."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from pirc.analysis.context import AnalysisContext
from pirc.errors import Diagnostic, Location, PirError
from pirc.formats import FORMATS, JSON, TEXT, find_model, format_by_suffix, last_passes
from pirc.ir import Program
from pirc.jobs.overwriting import Planned, require_harmless
from pirc.ops.table import OpTable, table_for
from pirc.saved import model_named_by, weights_path
from pirc.text.printer import program_chunks

if TYPE_CHECKING:
    from pirc.jobs.reading import Origin

_SUFFIX = re.compile(r"\.[A-Za-z]\w*$")  # the `.2` of `v1.2` is none
# Text under one of these names would pass for a model or an archive.
_BINARY_SUFFIXES = (".pdmodel", ".pdparams", ".nb", ".pb", ".pt", ".pth", ".tflite", ".safetensors")
_ARCHIVE_SUFFIXES = (".gz", ".xz", ".bz2", ".zst", ".zip", ".tar", ".tgz", ".npz")
_KNOWN_SUFFIXES = "it writes " + ", ".join(each.suffix for each in FORMATS.values())


def destination(out: str | None, form: str | None, source: str) -> tuple[str | None, str]:
    """Decide the path and the format of an output. The path is None for stdout, and `form` overrules the suffix."""
    if out is None or out == "-":
        if FORMATS.get(form or "", TEXT) not in (TEXT, JSON):
            raise PirError(None, f"a {form} file is not text, and cannot be printed", remedy="name a file with -o")
        return None, form or TEXT.name
    if form is not None and FORMATS.get(form, TEXT) is TEXT:
        return out, form
    model, existing = model_named_by(source), model_named_by(out)
    is_folder = os.path.isdir(out) or out.endswith(("/", os.sep))
    is_bare = not existing and not os.path.lexists(out) and not _SUFFIX.search(out)
    if model and (is_folder or is_bare):
        form, name = form or _format_of(model), os.path.splitext(os.path.basename(model))[0]
        if existing and os.path.realpath(model) == os.path.realpath(existing) and form == _format_of(model):
            return existing, form
        return os.path.join(out, name + FORMATS[form].suffix), form
    if existing and form in (None, _format_of(existing)):
        return existing, _format_of(existing)
    if form and (is_folder or (existing and existing != out)):
        stem = os.path.splitext(existing)[0] if existing else os.path.join(out, "model")
        return stem + FORMATS[form].suffix, form
    if form is None and format_by_suffix(out) is TEXT and out.lower().endswith(_BINARY_SUFFIXES + _ARCHIVE_SUFFIXES):
        raise PirError(Location(out), "pirc cannot write the format that this name stands for", remedy=_KNOWN_SUFFIXES)
    return out, form or format_by_suffix(out).name


def _format_of(model: str) -> str:
    """Return a model's format, from its content, or from its name if it is yet to be written."""
    found = find_model(model) if os.path.exists(model) else None
    return (found[0] if found else format_by_suffix(model)).name


def planned(path: str | None, form: str, origin: Origin, *, may_replace: bool, gets_weights: bool = False) -> Planned:
    """Describe the output for a program of that origin. One program of a log may never replace the whole log."""
    is_own = may_replace and origin.choice is None
    return Planned(path, form, origin.path if is_own else None, gets_weights or bool(model_named_by(origin.path)))


def write_program(
    program: Program, table: OpTable, out: str | None, form: str, show: Callable[[Iterable[str]], None]
) -> list[Diagnostic]:
    """Write a program that has had its last passes. With no `out`, its text is given to `show`."""
    if out is not None:
        warnings = FORMATS[form].write(program, table, out)
        return warnings if FORMATS[form] is TEXT else warnings + with_companions(program, out)
    if form == "text":
        show(program_chunks(program))
        return []
    from pirc.saved.writer import model_json

    text, warnings = model_json(program, table)
    show([text])
    return warnings


def with_companions(program: Program, out: str) -> list[Diagnostic]:
    """Copy the files that lie beside the source model, such as its settings, to the written model."""
    from pirc.jobs.companions import copy_companions

    return [] if program.saved is None else copy_companions(program.source.path, out)


def finished(program: Program, table: OpTable, form: str) -> AnalysisContext:
    """Run the format's last passes on a copy of the program, and return its context."""
    from pirc.passes.manager import PassManager
    from pirc.passes.pipeline import with_last_passes

    steps = with_last_passes([], last_passes(program, FORMATS[form]))
    context = AnalysisContext(program.clone() if steps else program, table.stated_version)
    PassManager(context).run(steps)
    return context


def save(program: Program, path: str | os.PathLike[str]) -> None:
    """Write a program as `pirc opt -o` would: as a saved model with its weights, or as text, by the path's suffix.

    An edited model gets the workarounds for Paddle's bugs that `pirc opt` would give it. `program` is not changed.
    """
    out, form = destination(os.fspath(path), None, program.source.path)
    if out is None:
        raise PirError(None, "name a file to save the program in")
    require_harmless([Planned(out, form, has_weights=program.weights is not None)])
    if program.weights:
        release_weights(program, out)
    context = finished(program, table_for(program), form)
    write_program(context.program, context.table, out, form, lambda _: None)


def release_weights(program: Program, out: str) -> None:
    """Unmap the file of weights, if saving a model as `out` would replace it."""
    from pirc.saved.weights import Weights

    read, written = (os.path.realpath(weights_path(path)) for path in (program.source.path, model_named_by(out) or out))
    if read == written and isinstance(program.weights, Weights):
        program.weights.unmap()
