"""Times two models in turn, and tells a difference from noise."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb
from statistics import median
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.check.in_paddle import trial_inputs, with_borrowed_weights
from pirc.check.results import Comparison
from pirc.engines.client import Engine
from pirc.engines.packing import feed_of, packed
from pirc.errors import Diagnostic

_CHANCE = 0.05  # that the true ratio lies outside the interval
# Two loads of one model lie differently in memory, which more rounds do not average out.
_LEAST_DIFFERENCE = 1.03


class Race(NamedTuple):
    """The timings of two models that ran alternately in one engine."""

    engine: str
    first_seconds: float  # medians
    second_seconds: float
    speedup: float  # the median, over the rounds, of the first's time divided by the second's
    low: float  # its 95% interval
    high: float
    rounds: int

    @classmethod
    def of(cls, engine: str, rounds: Sequence[Sequence[float]]) -> Race:
        """Summarise the times of each round.

        The interval is that of the sign test, which assumes nothing about the noise.
        """
        ratios, count = sorted(max(first, 1e-9) / max(second, 1e-9) for first, second in rounds), len(rounds)
        outside, ways = 0, 1
        while (ways := ways + comb(count, outside + 1)) * 2 / 2**count <= _CHANCE:
            outside += 1
        first, second = map(median, zip(*rounds, strict=True))
        return cls(engine, first, second, median(ratios), ratios[outside], ratios[-1 - outside], count)

    @property
    def is_above_noise(self) -> bool:
        """Whether the difference is both large enough to matter and statistically significant."""
        is_large = max(self.speedup, 1 / self.speedup) >= _LEAST_DIFFERENCE
        return is_large and not self.low <= 1 <= self.high


def races(
    first: AnalysisContext, second: AnalysisContext, engine: Engine, comparison: Comparison, options: CheckOptions
) -> list[Race]:
    """Time the two programs in each engine that found them equal.

    An engine that fails meanwhile adds a warning to the comparison.
    """
    inputs, found = next(trial_inputs([first, second], options)), []
    before = packed(first, with_borrowed_weights(first, second, inputs))
    after = packed(second, with_borrowed_weights(second, first, inputs))
    feed = feed_of(after, inputs) | feed_of(before, inputs)
    for name in comparison.engines:
        outcome = engine.paddle.run(before, [feed], name, rival=after)
        if outcome.failure:
            message = f"they were not timed in {engine.paddle.title([name])}, which {outcome.failure}"
            comparison.warnings.append(Diagnostic("warning", before.location, message))
        else:
            found.append(Race.of(name, outcome.measured))
    return found
