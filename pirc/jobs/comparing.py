"""Comparing the runs of two programs, or of one program in Paddle and in the interpreter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from pirc.check.equivalence import compare
from pirc.check.in_paddle import compare_in_paddle
from pirc.check.results import Comparison
from pirc.check.tolerance import Tolerance
from pirc.engines.packing import unfetched_outputs
from pirc.jobs.options import PaddleOptions, RunOptions
from pirc.jobs.reading import Listener, LoadOptions, Origin, logged_no_need_buffer, mention_implied_outputs
from pirc.jobs.running import check_options, read_runnable
from pirc.surgery.ports import rename_ports

if TYPE_CHECKING:
    from pirc.profiling.race import Race
    from pirc.reduce.in_paddle import Diagnosis


def check_files(
    sides: tuple[Origin, Origin],
    loading: LoadOptions,
    options: RunOptions,
    paddle: PaddleOptions,
    listener: Listener,
    *,
    tolerance: Tolerance,
    trials: int | None,
    renames: Mapping[str, str] | None = None,
    is_timed: bool = False,
) -> tuple[Comparison, list[Race]]:
    """Run two programs on the same inputs and compare them. With `is_timed`, time them too if they are equal.

    `renames` maps names of the first program to those of the second.
    """
    with paddle.started() as engine:
        first, second = (read_runnable(side, loading, listener, is_interpreted=not engine) for side in sides)
        if renames:
            rename_ports(first.program, renames)
        if any(side.choice for side in sides) and not loading.no_need_buffer:
            names = logged_no_need_buffer(sides, second.program, loading.paddle_version, listener)
            first.no_need_buffer = second.no_need_buffer = names
        mention_implied_outputs(first, listener)
        checks = replace(check_options(options, listener, first, second), tolerance=tolerance, trials=trials)
        if engine:
            from pirc.profiling.race import races

            listener.warn(unfetched_outputs(first))
            comparison = compare_in_paddle(first, second, engine, checks)
            is_timed &= comparison.is_equal
            return comparison, races(first, second, engine, comparison, checks) if is_timed else []
    with listener.watch(first, second) as observer:
        return compare(first, second, checks, observer), []


def check_paddle(
    origin: Origin,
    loading: LoadOptions,
    options: RunOptions,
    paddle: PaddleOptions,
    listener: Listener,
    *,
    tolerance: Tolerance,
    trials: int | None,
) -> Diagnosis:
    """Compare Paddle with the interpreter on one program, and find the op at which they differ."""
    from pirc.reduce.in_paddle import diagnose

    with paddle.started() as engine:
        assert engine
        subject = read_runnable(origin, loading, listener)
        mention_implied_outputs(subject, listener)
        checks = replace(check_options(options, listener, subject), tolerance=tolerance, trials=trials)
        listener.warn(unfetched_outputs(subject))
        with listener.watch_reduction() as progress:
            return diagnose(subject, engine, checks, progress)
