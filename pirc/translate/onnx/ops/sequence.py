"""Decoding sequences of tokens."""

from __future__ import annotations

from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import maps
from pirc.translate.onnx.wires import Wire


@maps("gather_tree")
def _gather_tree(g: Graph, ids: Wire, parents: Wire) -> Wire:
    def step(back: Wire, carried: list[Wire]) -> tuple[None, list[Wire]]:
        return None, [each.take(-1 - back).take_along(carried[0], 1) for each in (parents, ids)]

    beams = g.arange(ids.size(2), parents.dtype).expand(ids.sizes(1))
    return g.loop(ids.size(0), None, [beams], step)[1].flip(0)


@maps("viterbi_decode")
def _viterbi(
    g: Graph, potentials: Wire, transitions: Wire, lengths: Wire, *, include_bos_eos_tag: bool
) -> tuple[Wire, Wire]:
    """In the first step, and past the end of a sequence, each tag is its own predecessor."""
    lengths, tags = lengths.cast(DType.INT64)[:, None], g.arange(potentials.size(2))
    longest = lengths.reduce("Max", [0, 1])

    def forwards(time: Wire, carried: list[Wire]) -> tuple[None, list[Wire]]:
        moves, is_live = carried[0][..., None] + transitions, (lengths > time) & (time > 0)
        best = is_live.choose(moves.reduce("Max", [1]) + potentials.take(time, 1), carried[0])
        return None, [best, is_live.choose(moves.argmax(1, False), tags)]

    first = potentials[:, 0] + transitions[-1] if include_bos_eos_tag else potentials[:, 0]
    best, sources = g.loop(longest.at_least(1), None, [first], forwards)
    best = (lengths > 0).choose(best + transitions[-2], best) if include_bos_eos_tag else best

    def backwards(back: Wire, carried: list[Wire]) -> tuple[None, list[Wire]]:
        return None, [sources.take(-1 - back).take_along(carried[0], 1), carried[0].squeeze(1)]

    paths = g.loop(longest.at_least(1), None, [best.argmax(1)], backwards)[1].flip(0).transpose(1, 0)
    return best.reduce("Max", [1]), (g.arange(longest) < lengths).choose(paths.cut(1, 0, longest), 0)
