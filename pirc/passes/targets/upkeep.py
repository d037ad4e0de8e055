"""Editing a saved model must not make it meet more of Paddle's faults than it did.

Any rewrite can complete a fault's pattern: merging two ops gives a value a second reader, and dropping a copy lets two
ops fuse. So no pass looks out for the patterns. Those that a pipeline brought in are cured once, after it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container

from pirc.analysis.assumptions import Assumptions
from pirc.errors import PirError
from pirc.ir import Program
from pirc.ops.versions import FORMATS, format_version, table_version
from pirc.passes.targets import Target
from pirc.passes.targets.fusion_faults import OPEN_RESIDUAL
from pirc.passes.targets.retarget import FAULTS, cure_faults, findings
from pirc.rewrite.rewriter import Rewriter

# A model may have these and be right by luck, until any edit. So they are cured even where it had them before.
_LATENT = ("hidden-alias", "onednn-alias", "thin-matmul")
_GUARDED = (*FAULTS, OPEN_RESIDUAL)


class Upkeep:
    """Made before the edits. It serves the predictors of the release that wrote the model, and of the newest."""

    def __init__(self, assumptions: Assumptions) -> None:
        versions = dict.fromkeys([table_version(format_version(assumptions.program) or 0), max(FORMATS)])
        targets = [*(Target(version, has_onednn=True) for version in versions), Target(max(FORMATS), has_onednn=False)]
        self._tolerated = {target: _counts(assumptions, target, without=_LATENT) for target in targets}

    def is_due(self, assumptions: Assumptions) -> bool:
        return any(_counts(assumptions, target) - before for target, before in self._tolerated.items())

    def cure(self, program: Program, rewriter: Rewriter) -> None:
        """Cure the faults that the pipeline brought in."""
        for target, before in self._tolerated.items():
            try:
                cure_faults(rewriter, target, before, _GUARDED)
            except PirError as error:
                # Nobody asked for this target, and the model is right in any other.
                rewriter.report.warnings += [found._replace(severity="warning") for found in error.diagnostics]


def _counts(assumptions: Assumptions, target: Target, without: Container[str] = ()) -> Counter[str]:
    try:
        names = (each.fault.name for each in findings(assumptions, target, _GUARDED))
        return Counter(name for name in names if name not in without)
    except PirError:  # Paddle would refuse the model anyway
        return Counter()
