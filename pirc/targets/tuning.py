"""Replaces ops that are right but slow in one Paddle. `verify` says nothing of these.

slow_kernels.py        what oneDNN has only a scalar kernel for
wide_convolutions.py   what takes far too much memory without oneDNN
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pirc.analysis.verifier.blame import blaming_bad_ops
from pirc.ir import Operation
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets.cure import Cure
from pirc.targets.predictor import Predictor


class Tuning(NamedTuple):
    """An edit that makes a right op faster or smaller."""

    op: Operation
    name: str
    words: str  # what the edit does, and why
    edit: Callable[[Cure], object]  # raises Refusal


def tune(rewriter: Rewriter, predictor: Predictor, tunings: list[Tuning]) -> bool:
    """Make the edits, and return whether any was made. A refused edit leaves its op as it is, which is still right."""
    before = rewriter.modification_count
    for op, name, words, edit in tunings:
        if op.block is None:
            continue
        with suppress(Refusal), blaming_bad_ops(predictor.context):
            edit(Cure(op, rewriter, predictor))
            rewriter.report.applied(op, name, f"{op.name}: {words}")
    return rewriter.modification_count > before
