"""How many ops, bytes of weights and FLOPs each layer of a program holds."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from pirc.analysis.costs import Size
from pirc.ir import Operation
from pirc.ops.layers import NO_LAYER, layer_path
from pirc.ops.structure import PARAMETERS, port_name

Path = tuple[str, ...]


def layer_sizes(
    ops: Iterable[Operation], layers: Mapping[Operation, str], flops: Mapping[Operation, int]
) -> dict[Path, Size]:
    """Return the size of each layer, including its inner layers.

    The layers come in the order in which they run, and each comes before its inner layers.
    """
    own: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    counted_weights: set[str] = set()
    # Paddle lists parameters first and in reverse, so they must not decide the order.
    for op in sorted(ops, key=lambda op: not op.operands):
        size = own[layers.get(op, NO_LAYER)]
        size[0] += 1
        size[2] += flops.get(op, 0)
        if op.name in PARAMETERS and op.results and (name := port_name(op)) not in counted_weights:
            counted_weights.add(name)
            size[1] += getattr(op.result.type, "byte_count", 0) or 0
    totals: dict[Path, Size] = {}
    for layer, size in own.items():
        path = layer_path(layer) or (NO_LAYER,)
        for outer in (path[:depth] for depth in range(1, len(path) + 1)):
            totals[outer] = Size(*map(sum, zip(totals.get(outer, (0, 0, 0)), size, strict=True)))
    places = {path: len(totals) if path == (NO_LAYER,) else place for place, path in enumerate(totals)}
    order = sorted(totals, key=lambda path: [places[path[:depth]] for depth in range(1, len(path) + 1)])
    return {path: totals[path] for path in order}


def fitting_depth(paths: Collection[Path], most: int) -> int:
    """Return the deepest level that shows at most `most` layers. A layer that holds all others is always opened."""
    counts, depth = Counter(map(len, paths)), 1
    while counts[depth + 1] and sum(counts[level] for level in range(depth + 2)) <= most:
        depth += 1
    while counts[depth + 1] and sum(len(path) == depth and path[0][0] != "(" for path in paths) == 1:
        depth += 1
    return depth
