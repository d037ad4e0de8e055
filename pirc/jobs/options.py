"""How programs are to be run. The command line reads this without importing NumPy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from pirc.engines import DEFAULT_TIMEOUT_SECONDS, ENGINES
from pirc.interp.limits import Limits

if TYPE_CHECKING:
    from pirc.check.equivalence import CheckOptions
    from pirc.engines.client import Engine


class RunOptions(NamedTuple):
    """The inputs, the seed and the limits with which programs are run."""

    inputs: str | None = None  # the path of an .npz file
    seed: int = 0
    dynamic_size: int | None = None
    max_iterations: int = Limits.max_iterations
    max_tensor_bytes: int = Limits.max_tensor_bytes

    @property
    def limits(self) -> Limits:
        """The limits of one run."""
        return Limits(self.max_iterations, self.max_tensor_bytes)

    def for_checking(self, inputs: Mapping[str, Any]) -> CheckOptions:
        """Return the settings for comparing programs on these arrays."""
        from pirc.check.equivalence import CheckOptions

        return CheckOptions(inputs, limits=self.limits, seed=self.seed, dynamic_size=self.dynamic_size)


class PaddleOptions(NamedTuple):
    """Which real Paddle is to run the programs, if any, and how."""

    python: str | None = None  # the path of a Python that has Paddle
    engine: str | None = None
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    threads: int = 1

    @contextmanager
    def started(self) -> Iterator[Engine | None]:
        """Start Paddle, if the user named one. Do so before reading the program, so that the two overlap."""
        if self.python is None:
            yield None
            return
        from pirc.engines.client import Engine, started_paddle

        with started_paddle(self.python, self.timeout, self.threads) as paddle:
            yield Engine(paddle, self.engine or ENGINES[0], is_default=self.engine is None)
