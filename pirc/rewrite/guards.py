"""How the consumer of a program vetoes an edit that is sound in the IR."""

from __future__ import annotations

from collections.abc import Container

from pirc.analysis.aliases import Aliases
from pirc.analysis.context import AnalysisContext
from pirc.ir import Operation, Value


class Guards:
    """Each method returns the reason against an edit, or None.

    This base class allows every edit. `targets/guards.py` has the guards for Paddle.
    """

    def __init__(self, context: AnalysisContext) -> None:
        self.context = context

    def merge_obstacle(self, old: Value, new: Value, overlooked: Container[Operation]) -> str | None:
        """Why the users of `old` may not read `new`. The overlooked ops are about to be erased."""
        return None

    def export_obstacle(self, old: Value, new: Value) -> str | None:
        """Why an output that is `old` may not become `new`."""
        return None

    def overwrite_obstacle(self, op: Operation, value: Value, aliases: Aliases) -> str | None:
        """Why `op` may not become one that overwrites the value, although nothing reads that afterwards."""
        return None

    def new_op_obstacle(self, op: Operation) -> str | None:
        """Why this op may not be added."""
        return None

    def note_merged(self, old: Value, new: Value) -> None:
        """Called when `new` takes over the users of `old`."""
