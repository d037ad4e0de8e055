"""Random numbers that survive a pass.

A draw is seeded by its kind, its shape and how many such draws came before, so it does not depend on any other op. That
leaves dropouts of one shape that a pass reorders or removes: a second run tells those apart by the tensor they act on.
"""

import zlib
from collections import defaultdict

import numpy as np

from pirc.interp.kernels.registry import Array, Ints

_SAMPLE_SIZE = 32
_SEARCH_WIDTH = 256


class RandomStreams:
    """The random streams of one run. With `like`, each draw repeats the one that stood for it in that earlier run.

    With `overrides_seeds`, an op that has a seed of its own is treated like any other.
    """

    def __init__(self, seed: int = 0, like: "RandomStreams | None" = None, overrides_seeds: bool = False) -> None:
        self.seed = seed
        self._overrides_seeds = overrides_seeds
        self._samples: dict[str, list[Array]] = defaultdict(list)
        self._earlier = like._samples if like else {}
        self._unclaimed = {key: list(range(len(samples)))[::-1] for key, samples in self._earlier.items()}

    @property
    def has_drawn(self) -> bool:
        """Whether the run has drawn any random numbers."""
        return bool(self._samples)

    def stream(self, kind: str, shape: Ints, fixed_seed: int = 0, subject: Array | None = None) -> int:
        """Return the seed for one draw. `subject` is the tensor that the numbers will be applied to."""
        if fixed_seed and not self._overrides_seeds:
            return abs(fixed_seed)
        key = f"{self.seed} {kind} {tuple(shape)}"
        sample = np.zeros(0) if subject is None else subject.flat[:: subject.size // _SAMPLE_SIZE | 1]
        number = self._claim(key, sample) if self._unclaimed.get(key) else len(self._samples[key])
        self._samples[key].append(sample)
        return zlib.crc32(key.encode()) << 30 | number

    def _claim(self, key: str, sample: Array) -> int:
        """Take the earliest unclaimed draw that was made on a similar tensor, or else the earliest of all."""
        unclaimed, earlier = self._unclaimed[key], self._earlier[key]
        nearest = range(-1, -1 - min(len(unclaimed), _SEARCH_WIDTH), -1)
        alike = (at for at in nearest if np.allclose(sample, earlier[unclaimed[at]], 0.02, 1e-3, equal_nan=True))
        return unclaimed.pop(next(alike, -1))
