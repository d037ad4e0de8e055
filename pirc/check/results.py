"""What a comparison of two runs found."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pirc.errors import Diagnostic, Location, PirError, listed


class Inconclusive(PirError):
    """The runs show neither that the programs agree nor that they differ."""


@dataclass(frozen=True)
class Difference:
    """One way in which two runs differ.

    For the kinds `undefined` and `failure`, the name is `first` or `second`: the program that holds the op.
    """

    kind: Literal["output", "input", "print", "undefined", "failure", "stall"]
    name: str
    location: Location | None
    message: str
    largest_error: float | None = None
    cause: Diagnostic | None = None

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" + (f"\n{self.cause}" if self.cause else "")


@dataclass
class Comparison:
    """The verdict on two programs. The first trial that has differences ends the comparison."""

    differences: list[Difference] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    trials: int = 0
    compared: set[tuple[str, str]] = field(default_factory=set)  # kind and name of all that had finite numbers
    largest_error: float = 0.0
    has_near_ties: bool = False  # the results agree only if both sides break near ties the same way
    inputs: dict[str, Any] = field(default_factory=dict, repr=False)  # of the last trial
    engines: list[str] = field(default_factory=list)  # those of Paddle that gave the verdict
    judge: str = ""  # those engines, for a message

    @property
    def is_equal(self) -> bool:
        """Whether no trial found a difference. Warnings do not count."""
        return not self.differences


def quoted(names: list[str]) -> str:
    """List names in quotes, for a message."""
    return listed([f"'{name}'" for name in names])
