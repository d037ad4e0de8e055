"""Watching a run."""

from collections.abc import Sequence
from typing import Any

from pirc.ir import Operation


class Observer:
    """Sees each op as it runs, for progress and for tracing."""

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        """Called with an op's operands before it runs."""

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        """Called with an op's results after it has run."""
