"""A whole tensor, and the pieces of it that the ranks hold."""

from collections.abc import Iterator, Mapping

import numpy as np

from pirc.interp.kernels.collectives import reduced
from pirc.interp.kernels.registry import Array
from pirc.ir import DistAttr


def _cut(whole: Array, layout: DistAttr, rank: int) -> Array:
    for axis, placement in enumerate(layout.axes):
        if placement.dim is not None:
            size = -(-whole.shape[placement.dim] // layout.mesh.shape[axis])
            start = layout.mesh.coordinate(rank, axis) * size
            whole = whole[(slice(None),) * placement.dim + (slice(start, start + size),)]
    return whole


def piece_for(whole: Array, layout: DistAttr | None, rank: int) -> Array:
    """Return the piece of a tensor that a rank holds. Partial sums differ by rank, so a missing reduction shows."""
    if layout is None:
        return whole
    piece = _cut(whole, layout, rank)
    for axis, placement in enumerate(layout.axes):
        place, count = layout.mesh.coordinate(rank, axis), layout.mesh.shape[axis]
        if placement.reduction in ("SUM", "AVG") and piece.dtype.kind == "f":
            weight = 2 * (place + 1) / (count + 1)
            piece = (piece * (weight / count if placement.reduction == "SUM" else weight)).astype(piece.dtype)
        elif placement.reduction in ("SUM", "PROD") and place:
            piece = np.full_like(piece, placement.reduction == "PROD")
    return np.array(piece)


def counterparts(
    whole: Array, layout: DistAttr | None, pieces: Mapping[int, Array]
) -> Iterator[tuple[tuple[int, ...], Array, Array | None]]:
    """Yield each group of ranks that shares a pending reduction, with its expected and its actual piece.

    Every replica is yielded by itself. The actual piece is None if the ranks' pieces cannot be reduced.
    """
    groups: dict[int, tuple[tuple[int, ...], Array]] = {rank: ((rank,), piece) for rank, piece in pieces.items()}
    for axis, placement in enumerate(layout.axes if layout else ()):
        if layout and placement.reduction:
            firsts = [rank for rank in groups if layout.mesh.coordinate(rank, axis) == 0]
            lines = {rank: [groups[each] for each in layout.mesh.line(rank, axis) if each in groups] for rank in firsts}
            groups = {rank: _joined(line, placement.reduction) for rank, line in lines.items()}
    for rank, (ranks, piece) in groups.items():
        yield ranks, _cut(whole, layout, rank) if layout else whole, piece


def _joined(line: list[tuple[tuple[int, ...], Array]], reduction: str) -> tuple[tuple[int, ...], Array | None]:
    ranks, pieces = tuple(sorted(rank for group, _ in line for rank in group)), [piece for _, piece in line]
    if any(piece is None or piece.shape != pieces[0].shape for piece in pieces):
        return ranks, None
    return ranks, np.asarray(reduced(pieces, reduction), pieces[0].dtype)
