"""What a comparison of two runs found."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pirc.errors import Diagnostic, Location, PirError, listed


class Inconclusive(PirError):
    """The runs show neither that the programs agree nor that they differ."""


@dataclass(frozen=True)
class Difference:
    """`undefined` and `failure` are named `first` or `second`, for the program that holds the op."""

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
    """The differences are those of the last trial, since the first trial with any ends the comparison."""

    differences: list[Difference] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    trials: int = 0
    compared: set[tuple[str, str]] = field(default_factory=set)  # kind and name of all that had finite numbers
    largest_error: float = 0.0
    has_near_ties: bool = False  # that rounding tipped, so that the results agree only with those broken alike
    inputs: dict[str, Any] = field(default_factory=dict, repr=False)  # of the last trial
    engines: list[str] = field(default_factory=list)  # those of Paddle that gave the verdict
    judge: str = ""  # the same in words

    @property
    def is_equal(self) -> bool:
        return not self.differences


def quoted(names: list[str]) -> str:
    """List names in quotes, for a message."""
    return listed([f"'{name}'" for name in names])
