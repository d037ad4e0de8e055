"""A pass's counts, remarks and warnings, as data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

from pirc.errors import Diagnostic, Location
from pirc.ir import Operation, Program

# A function is called only if somebody wants remarks, since wording costs more than deciding.
Wording = str | Callable[[], str]


class Remark(NamedTuple):
    """A rewrite that was applied or missed, and why."""

    kind: Literal["applied", "missed"]
    location: Location
    pattern: str
    message: str

    def __str__(self) -> str:
        return f"{self.location}: {self.kind}: {self.pattern}: {self.message}"


class Report:
    """Collects what one run of a pass did."""

    def __init__(self, program: Program, wants_remarks: bool = False) -> None:
        self.program = program
        self.wants_remarks = wants_remarks
        self.counts: Counter[str] = Counter()  # rewrites, by pattern
        self.warnings: list[Diagnostic] = []
        self.leaves_violations = False  # it copied a mistake of Paddle's that does not verify, and warned of it
        self._applied: list[Remark] = []
        self._missed: dict[tuple[Operation, str], Remark] = {}

    def applied(self, op: Operation, pattern: str, message: Wording) -> None:
        """Count one rewrite."""
        self.counts[pattern] += 1
        if self.wants_remarks:
            self._missed.pop((op, pattern), None)
            self._applied.append(self._remark("applied", op, pattern, message))

    def missed(self, op: Operation, pattern: str, message: Wording) -> None:
        """Say why an op was left alone. Only the last remark on an op is kept, and none if the op is later erased."""
        if self.wants_remarks:
            self._missed[op, pattern] = self._remark("missed", op, pattern, message)

    def warn(self, op: Operation | None, message: str, remedy: str | None = None) -> None:
        """Add a warning at an op, or for the whole program."""
        place = self.program.locate(op) if op else self.program.location
        self.warnings.append(Diagnostic("warning", place, message, remedy))

    @property
    def remarks(self) -> list[Remark]:
        """The remarks, in the order of their lines."""
        missed = [remark for (op, _), remark in self._missed.items() if op.block is not None]
        return sorted(self._applied + missed, key=lambda remark: remark.location.line)

    def _remark(self, kind: Literal["applied", "missed"], op: Operation, pattern: str, message: Wording) -> Remark:
        return Remark(kind, self.program.locate(op), pattern, message if isinstance(message, str) else message())
