"""One table of the file formats: each one's suffix, how it is recognised, read and written, and its last passes.

Every input passes through here, so a reader or a writer is imported only when it runs.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from pirc.errors import Diagnostic, Location, PirError
from pirc.files import write_chunks
from pirc.ir import Program
from pirc.ops.table import OpTable
from pirc.saved import find_saved_model, is_old_model_file


class Format(NamedTuple):
    """One file format, with the functions that recognise, read and write it."""

    name: str  # as `--emit` and `Program.saved` have it
    suffix: str  # of an output that is to have this format
    write: Callable[[Program, OpTable, str], list[Diagnostic]]
    find: Callable[[str], str | None] | None = None  # the model file that a path stands for, by its content
    read: Callable[[str], Program] | None = None  # takes what `find` gave
    last_passes: str = ""  # a pipeline that finishes a program for the consumers of this format


def _write_text(program: Program, _table: OpTable, path: str) -> list[Diagnostic]:
    from pirc.text.printer import program_chunks

    write_chunks(path, program_chunks(program))
    if not getattr(program.weights, "are_edited", False):
        return []
    message = "this is text, which does not hold the weights that the passes worked out"
    return [Diagnostic("warning", Location(path), message, "a name that ends in .json saves a whole model")]


def _find_json(path: str) -> str | None:
    return None if (file := find_saved_model(path)) is None or is_old_model_file(file) else file


def _read_json(path: str) -> Program:
    from pirc.saved.reader import load_model

    return load_model(path)


def _write_json(program: Program, table: OpTable, path: str) -> list[Diagnostic]:
    from pirc.saved.writer import save_model

    return save_model(program, table, path)


def _find_pdmodel(path: str) -> str | None:
    return file if (file := find_saved_model(path)) and is_old_model_file(file) else None


def _read_pdmodel(path: str) -> Program:
    from pirc.translate.pdmodel.reader import load_pdmodel

    return load_pdmodel(path)


def _write_pdmodel(program: Program, table: OpTable, path: str) -> list[Diagnostic]:
    from pirc.translate.pdmodel.writer import save_pdmodel

    return save_pdmodel(program, table, path)


def _find_onnx(path: str) -> str | None:
    return path if path.lower().endswith(ONNX.suffix) and os.path.isfile(path) else None


def _read_onnx(path: str) -> Program:
    remedy = "`pirc check MODEL FILE.onnx` compares it with the model that it was made from"
    raise PirError(Location(path), "pirc writes ONNX, and does not read it", remedy=remedy)


def _write_onnx(program: Program, table: OpTable, path: str) -> list[Diagnostic]:
    from pirc.analysis.context import AnalysisContext
    from pirc.translate.onnx.saving import Model

    context = AnalysisContext(program)
    context.table = table
    model = Model(context)
    model.save(path)
    return model.warnings


# Text may hold many programs, or none, so `loading.py` searches whatever no other format recognises.
TEXT = Format("text", ".pir", _write_text)
JSON = Format("json", ".json", _write_json, _find_json, _read_json, last_passes="retarget{to=keep}")
PDMODEL = Format("pdmodel", ".pdmodel", _write_pdmodel, _find_pdmodel, _read_pdmodel, last_passes="lower-to-pdmodel")
ONNX = Format("onnx", ".onnx", _write_onnx, _find_onnx, _read_onnx, last_passes="fold-conv-bn,lower-to-onnx")
FORMATS = {each.name: each for each in (TEXT, JSON, PDMODEL, ONNX)}


def find_model(path: str) -> tuple[Format, str] | None:
    """Return the format and the file of the saved model that a path names, or None if it names no model."""
    return next(((each, file) for each in FORMATS.values() if each.find and (file := each.find(path))), None)


def format_by_suffix(path: str) -> Format:
    """Return the format that an output of this name is written in. Any unknown suffix means text."""
    return next((each for each in FORMATS.values() if path.lower().endswith(each.suffix)), TEXT)


def last_passes(program: Program, form: Format) -> str:
    """Return the pipeline that finishes a program for this format.

    A saved model that is printed as text gets the passes of its own format, so the text shows what saving would write.
    """
    return (FORMATS[program.saved.format] if form is TEXT and program.saved else form).last_passes
