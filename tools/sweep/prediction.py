"""The ops of the predictor's final program: as Paddle prints them, and as pirc predicts them."""

from __future__ import annotations

import re

from pirc.analysis.context import AnalysisContext
from pirc.ir import Program
from pirc.ops.structure import INPUTS, OUTPUTS
from pirc.targets import Target
from pirc.targets.predictor import Predictor

PRINTS_PROGRAMS = {"FLAGS_print_ir": True}
_KERNEL = re.compile(r'= "(onednn_kernel)?[^"]*"[^{\n]*\{.*?op_name:"\w+\.(\w+)"')
_PLUMBING = ("data", "full", "full_int_array", "numel", "onednn_to_paddle_layout", "shadow_feed")


def _line(name: str, is_in_onednn: bool) -> str:
    return ("onednn_op." if is_in_onednn else "pd_op.") + name.removesuffix("_")


def final_ops(log: str) -> list[str]:
    """From the log of a predictor that was made under these flags."""
    kernels = _KERNEL.findall(log.rpartition("IR after lowering")[2])
    return sorted(_line(name, bool(dialect)) for dialect, name in kernels if name not in _PLUMBING)


def predicted_ops(model: Program) -> list[str]:
    predictor, lines = Predictor(AnalysisContext(model), Target("3.3", has_onednn=True)), []
    for node in predictor.nodes:
        op = node.core
        if op.name.startswith("pd_op.") and op.name not in (*INPUTS, *OUTPUTS) and node.kind not in _PLUMBING:
            is_repeat = node.result is not None and predictor.merged_with(node.result)[0] is not node.result
            if node.result not in predictor.constants and not is_repeat and not op.regions:
                lines.append(_line(node.kind, predictor.runs_in_onednn(op)))
    return sorted(lines)
