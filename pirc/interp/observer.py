"""Watching a run."""

from collections.abc import Sequence
from typing import Any

from pirc.ir import Operation


class Observer:
    """Is shown each op as it runs, for progress and for tracing."""

    def before(self, op: Operation, operands: Sequence[Any]) -> None:
        pass

    def after(self, op: Operation, results: Sequence[Any]) -> None:
        pass
