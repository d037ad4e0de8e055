"""Which layers hold a program's peak."""

from __future__ import annotations

from collections import Counter

from pirc.memory.buffers import Demand
from pirc.ops.layers import GRADIENTS, NO_LAYER, layer_of

_NEARLY_ALL = 0.85


def peak_by_layer(demand: Demand) -> dict[str, int]:
    """Add up the bytes alive at the peak by the layer that made them, largest first.

    Gradient ops name no layer, so they get a row of their own.
    """
    sizes = Counter[str]()
    for buffer in demand.alive_at(demand.peak_time) if demand.buffers else ():
        sizes[layer_of(buffer.producer) or (GRADIENTS if "_grad" in buffer.producer.name else NO_LAYER)] += buffer.size
    return dict(sizes.most_common())


def rolled_up(sizes: dict[str, int]) -> dict[str, int]:
    """Add up the sizes of inner layers by their outer layer.

    An outer layer that holds nearly everything would tell the reader nothing, so its parts are listed instead.
    """
    rows = Counter({name: size for name, size in sizes.items() if not name.startswith("/")})
    total, opened = sum(sizes.values()) - rows.total(), "/"
    while True:
        parts = Counter[str]()
        for name, size in sizes.items():
            if name.startswith(opened):
                inner, slash, _ = name.removeprefix(opened).partition("/")
                parts[opened + inner + slash] += size
        rows += parts
        largest = max(parts, key=parts.__getitem__, default=opened)
        if largest == opened or not largest.endswith("/") or parts[largest] <= _NEARLY_ALL * total:
            return dict(rows.most_common())
        opened = largest
        del rows[opened]
