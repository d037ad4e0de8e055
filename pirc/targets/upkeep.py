"""Editing a saved model must not make it meet more of Paddle's faults than it did.

Any rewrite can complete a fault's pattern: merging two ops gives a value a second reader, and dropping a copy lets two
ops fuse. So no pass looks out for the patterns. Those that a pipeline brought in are cured once, after it.
"""

from __future__ import annotations

from collections.abc import Sequence

from pirc.analysis.context import AnalysisContext
from pirc.errors import PirError
from pirc.ir import Program
from pirc.ops.versions import FORMATS, format_version, table_version
from pirc.rewrite.rewriter import Rewriter
from pirc.targets import Target, interpolation, kernel_faults, releases
from pirc.targets.fault import Fault
from pirc.targets.fusion_faults import OPEN_RESIDUAL
from pirc.targets.retarget import FAULTS, cure_faults, findings

_GUARDED = (*FAULTS, OPEN_RESIDUAL)
# Where an op had one of these before, the edits made nothing worse. Any other fault hangs on the ops around it, so a
# model may have its pattern and be right by luck until any edit: those are cured even where it had them before.
_TOLERABLE = [
    fault
    for fault in (*releases.FAULTS, interpolation.FAULT, *kernel_faults.FAULTS, OPEN_RESIDUAL)
    if fault.name != "thin-matmul"
]


class Upkeep:
    """Made before the edits. It serves the predictors of the release that wrote the model, and of the newest."""

    def __init__(self, context: AnalysisContext) -> None:
        versions = dict.fromkeys([table_version(format_version(context.program) or 0), max(FORMATS)])
        targets = [*(Target(version, has_onednn=True) for version in versions), Target(max(FORMATS), has_onednn=False)]
        self._tolerated = {target: _sites(context, target, _TOLERABLE) for target in targets}

    def is_due(self, context: AnalysisContext) -> bool:
        return any(_sites(context, target, _GUARDED) - before for target, before in self._tolerated.items())

    def cure(self, program: Program, rewriter: Rewriter) -> None:
        """Cure the faults that the pipeline brought in."""
        for target, before in self._tolerated.items():
            try:
                cure_faults(rewriter, target, _GUARDED, before)
            except PirError as error:
                # Nobody asked for this target, and the model is right in any other.
                rewriter.report.warnings += [found._replace(severity="warning") for found in error.diagnostics]


def _sites(context: AnalysisContext, target: Target, faults: Sequence[Fault]) -> set[tuple[str, int]]:
    try:
        return {finding.site for finding in findings(context, target, faults)}
    except PirError:  # Paddle would refuse the model anyway
        return set()
