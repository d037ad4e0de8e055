"""Make each constant once. Paddle makes one for every use, so this leaves later passes far less to go through.

(%1) = full() {value:2}       →    (%1) = full() {value:2}
(%2) = scale(%0, %1)               (%2) = scale(%0, %1)
(%3) = full() {value:2}            (%4) = scale(%2, %1)
(%4) = scale(%2, %3)
"""

from __future__ import annotations

from pirc.ir import Program
from pirc.ops.structure import FULL, FULL_INT_ARRAY
from pirc.passes.registry import register_pass
from pirc.passes.simplify.cse import Merger
from pirc.rewrite.rewriter import Rewriter


@register_pass("share-constants")
def share_constants(program: Program, rewriter: Rewriter) -> None:
    """Merge equal constants, as cse does, and no other ops."""
    constants = program.select(lambda op: op.name in (FULL, FULL_INT_ARRAY) and op.results and not op.regions)
    Merger(rewriter, "share-constants").merge(constants)
