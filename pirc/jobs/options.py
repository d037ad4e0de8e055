"""How programs are to be run. The command line reads this without importing NumPy."""

from typing import NamedTuple

from pirc.interp.limits import Limits


class RunOptions(NamedTuple):
    inputs: str | None = None  # the path of an .npz file
    seed: int = 0
    dynamic_size: int | None = None
    max_iterations: int = Limits.max_iterations
    max_tensor_bytes: int = Limits.max_tensor_bytes

    @property
    def limits(self) -> Limits:
        return Limits(self.max_iterations, self.max_tensor_bytes)
