"""How long and how large a run may get."""

from dataclasses import dataclass

DEFAULT_DYNAMIC_SIZE = 4  # of each -1 in a generated input


@dataclass(frozen=True)
class Limits:
    """The limits past which a run stops with an error."""

    max_iterations: int = 10_000  # of one run of one loop
    max_tensor_bytes: int = 2 << 30
