"""Sequences of tokens: masks, beams, alignments and their losses."""

import numpy as np

from pirc.interp.kernels.registry import Array, Context, Retyped, ints, kernel, scalar


@kernel("pd_op.sequence_mask")
def sequence_mask(lengths: Array, max_len: Array, *, context: Context) -> Array:
    width = int(scalar(max_len) if scalar(max_len) >= 0 else lengths.max(initial=0))
    context.require_room((*lengths.shape, width))
    return np.arange(width) < lengths[..., None]


@kernel("pd_op.gather_tree")
def gather_tree(ids: Array, parents: Array) -> Array:
    out, beams = np.empty_like(ids), np.broadcast_to(np.arange(ids.shape[2]), ids.shape[1:])
    for step in reversed(range(len(ids))):
        out[step], beams = np.take_along_axis(ids[step], beams, 1), np.take_along_axis(parents[step], beams, 1)
    return out


def _edits(a: Array, b: Array) -> int:
    places = costs = np.arange(len(b) + 1)
    for token in a:
        stepped = np.minimum(costs + 1, np.concatenate([costs[:1] + 1, costs[:-1] + (b != token)]))
        costs = np.minimum.accumulate(stepped - places) + places
    return int(costs[-1])


@kernel("pd_op.edit_distance")
def edit_distance(
    hyps: Array, refs: Array, hyp_lengths: Array, ref_lengths: Array, *, normalized: bool
) -> tuple[Array, Array]:
    rows = zip(hyps, refs, ints(hyp_lengths), ints(ref_lengths), strict=True)
    distances = [_edits(hyp[:length], ref[:size]) / (size if normalized else 1) for hyp, ref, length, size in rows]
    return Retyped(np.array([len(distances)])), np.reshape(distances, (-1, 1))


def _ctc_loss(scores: Array, labels: Array, blank: int) -> Array:
    if len(labels) + (labels[1:] == labels[:-1]).sum() > len(scores):
        return 0
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    skips = np.where(states[2:] != states[:-2], 0, -np.inf)
    reach = np.where(np.arange(len(states)) == 0, 0, -np.inf)
    for step in scores - np.logaddexp.reduce(scores, -1, keepdims=True):
        stepped = reach.copy()
        stepped[1:] = np.logaddexp(stepped[1:], reach[:-1])
        stepped[2:] = np.logaddexp(stepped[2:], reach[:-2] + skips)
        reach = stepped + step[states]
    return -np.logaddexp.reduce(reach[-2:])


@kernel("pd_op.warpctc")
def warpctc(
    logits: Array, label: Array, logits_length: Array, labels_length: Array, *, blank: int
) -> tuple[Array, None]:
    rows = zip(logits.swapaxes(0, 1), label, ints(logits_length), ints(labels_length), strict=True)
    losses = [_ctc_loss(scores[:steps], labels[:size], blank) for scores, labels, steps, size in rows]
    return np.reshape(losses, (-1, 1)), None


def _transducer_loss(scores: Array, labels: Array, blank: int) -> Array:
    reach = np.where(np.arange(len(labels) + 1) == 0, 0, -np.inf)
    for step in scores:
        for place, label in enumerate(labels):
            reach[place + 1] = np.logaddexp(reach[place + 1], reach[place] + step[place, label])
        reach += step[: len(reach), blank]
    return -reach[-1]


@kernel("pd_op.warprnnt")
def warprnnt(x: Array, label: Array, input_lengths: Array, label_lengths: Array, *, blank: int) -> tuple[Array, None]:
    rows = zip(x, label, ints(input_lengths), ints(label_lengths), strict=True)
    return np.array(
        [_transducer_loss(scores[:steps], labels[:size], blank) for scores, labels, steps, size in rows]
    ), None


@kernel("pd_op.viterbi_decode")
def viterbi_decode(
    potentials: Array, transitions: Array, lengths: Array, *, include_bos_eos_tag: bool
) -> tuple[Array, Array]:
    scores, paths = np.zeros(len(potentials)), np.zeros((len(potentials), max(ints(lengths))), np.int64)
    for row, length in enumerate(ints(lengths)):
        best, sources = potentials[row, 0] + (transitions[-1] if include_bos_eos_tag else 0), []
        for step in potentials[row, 1:length]:
            moves = best[:, None] + transitions
            best = moves.max(0) + step
            sources.append(moves.argmax(0))
        best = best + (transitions[-2] if include_bos_eos_tag else 0)
        scores[row], paths[row, length - 1] = best.max(), best.argmax()
        for place in reversed(range(length - 1)):
            paths[row, place] = sources[place][paths[row, place + 1]]
    return Retyped(scores.astype(potentials.dtype)), Retyped(paths)
