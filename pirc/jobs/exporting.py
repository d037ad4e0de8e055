"""Making an ONNX model, and comparing one with its program."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.check.in_onnxruntime import compare_with_onnx
from pirc.check.results import Comparison
from pirc.check.tolerance import Tolerance
from pirc.engines.onnxruntime import OnnxFile
from pirc.jobs.options import RunOptions
from pirc.jobs.reading import Listener, LoadOptions, Origin, mention_implied_outputs
from pirc.jobs.running import check_options, read_runnable
from pirc.surgery.ports import rename_ports
from pirc.translate.onnx.saving import Model


def check_export(context: AnalysisContext, model: Model, options: CheckOptions) -> Comparison:
    """Compare an ONNX model with its program.

    This uses a temporary file, so that a wrong model never replaces the output.
    """
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := os.path.join(folder, "model.onnx"))
        return compare_with_onnx(context, OnnxFile(path, context.program.location), options)


def check_onnx_file(
    origin: Origin,
    path: str,
    loading: LoadOptions,
    options: RunOptions,
    listener: Listener,
    renames: Mapping[str, str],
    timeout: float,
    *,
    tolerance: Tolerance,
    trials: int | None,
) -> Comparison:
    """Compare a program with an ONNX file. `renames` maps names of the program to those of the file."""
    file, subject = OnnxFile(path, timeout=timeout), read_runnable(origin, loading, listener)
    if renames:
        rename_ports(subject.program, renames)
    mention_implied_outputs(subject, listener)
    checks = replace(check_options(options, listener, subject), tolerance=tolerance, trials=trials)
    return compare_with_onnx(subject, file, checks)
