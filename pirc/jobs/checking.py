"""Deciding what `pirc check` is asked to compare, and comparing it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pirc.formats import ONNX, format_by_suffix
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.rank_files import rank_files
from pirc.jobs.reading import Choices, Listener, LoadOptions, Origin, sides_of

if TYPE_CHECKING:
    from pirc.check.results import Comparison
    from pirc.jobs.logs import CheckedPass
    from pirc.profiling.race import Race
    from pirc.reduce.in_paddle import Diagnosis


class CheckRequest(NamedTuple):
    """The files and the options of one `pirc check`."""

    first: str
    second: str | None
    choices: Choices
    loading: LoadOptions
    run: RunOptions
    paddle: PaddleOptions
    rtol: float | None
    atol: float | None
    trials: int | None
    renames: Mapping[str, str]  # from names of the first side to those of the second
    is_timed: bool

    @property
    def has_two_sides(self) -> bool:
        """Whether it names two files, or two programs of one log."""
        return self.second is not None or self.choices[0] != self.choices[1]

    @property
    def kind(self) -> Literal["ranks", "onnx", "programs", "paddle", "log"]:
        """What is to be compared. `paddle` is one program in Paddle against the interpreter."""
        if rank_files(self.second or self.first):
            return "ranks"
        if self.second is not None and format_by_suffix(self.second) is ONNX:
            return "onnx"
        return "programs" if self.has_two_sides else "paddle" if self.paddle.python else "log"


class CheckedLog(NamedTuple):
    """The passes of a log. Each one is run when the iterator reaches it."""

    path: str
    passes: Iterator[CheckedPass]


class CheckedPair(NamedTuple):
    """The comparison of two sides, with their timings if the request asked for those."""

    comparison: Comparison
    races: list[Race] | None = None


def run_check(request: CheckRequest, listener: Listener) -> CheckedLog | CheckedPair | Diagnosis:
    """Run the comparison that the request stands for. Each kind imports only what it needs."""
    from pirc.check.tolerance import Tolerance
    from pirc.jobs.comparing import check_files, check_paddle

    first, second, choices, loading, run, paddle, rtol, atol, trials, renames, is_timed = request
    origin = Origin(first, choices[0])
    limits: dict[str, Any] = {"tolerance": Tolerance(rtol, atol), "trials": trials}
    match request.kind:
        case "log":
            from pirc.jobs.logs import check_log

            return CheckedLog(first, check_log(first, loading, run, listener, **limits))
        case "paddle":
            return check_paddle(origin, loading, run, paddle, listener, **limits)
        case "ranks":
            from pirc.jobs.ranks import check_ranks

            return CheckedPair(
                check_ranks(origin if second else None, second or first, loading, run, listener, **limits)
            )
        case "onnx":
            from pirc.jobs.exporting import check_onnx_file

            file = str(second)
            return CheckedPair(check_onnx_file(origin, file, loading, run, listener, renames, paddle.timeout, **limits))
        case "programs":
            sides = sides_of(first, second, choices)
            comparison, races = check_files(
                sides, loading, run, paddle, listener, renames=renames, is_timed=is_timed, **limits
            )
            return CheckedPair(comparison, races if is_timed else None)
