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


def _ctc_reach(scores: Array, states: Array) -> Array:
    """For each step and state, the logarithm of the weight of the alignments that are in that state by then."""
    skips = np.where(states[2:] != states[:-2], 0, -np.inf)
    reach = np.full((len(scores) + 1, len(states)), -np.inf)
    reach[0, 0] = 0
    for step, before, after in zip(scores, reach, reach[1:], strict=False):
        after[:] = before
        after[1:] = np.logaddexp(after[1:], before[:-1])
        after[2:] = np.logaddexp(after[2:], before[:-2] + skips)
        after += step[states]
    return reach[1:]


def _ctc_loss(logits: Array, labels: Array, blank: int) -> tuple[Array, Array]:
    """The loss of one sequence, and its gradient."""
    if not len(logits) or len(labels) + (labels[1:] == labels[:-1]).sum() > len(logits):
        return 0, 0
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    scores = logits - np.logaddexp.reduce(logits, -1, keepdims=True)
    reach, rest = _ctc_reach(scores, states), _ctc_reach(scores[::-1], states[::-1])[::-1, ::-1]
    total, grad = np.logaddexp.reduce(reach[-1, -2:]), np.exp(scores)
    np.subtract.at(grad.T, states, np.exp(reach + rest - scores[:, states] - total).T)
    return -total, grad


@kernel("pd_op.warpctc")
def warpctc(
    logits: Array, label: Array, logits_length: Array, labels_length: Array, *, blank: int
) -> tuple[Array, Array]:
    losses, grads = np.zeros((logits.shape[1], 1)), np.zeros_like(logits)
    for row, (labels, steps, size) in enumerate(zip(label, ints(logits_length), ints(labels_length), strict=True)):
        losses[row], grads[:steps, row] = _ctc_loss(logits[:steps, row], labels[:size], blank)
    return losses, grads


@kernel("pd_op.warpctc_grad")
def warpctc_grad(logits: Array, logits_length: Array, grads: Array, loss_grad: Array, *, norm_by_times: bool) -> Array:
    return grads * (loss_grad.reshape(-1, 1) / (logits_length.reshape(-1, 1) if norm_by_times else 1))


def _transducer_reach(waits: Array, emits: Array) -> Array:
    """The logarithm of the weight of the paths to each cell of a grid, given those of its steps down and across."""
    reach = np.full((len(waits) + 1, emits.shape[1] + 1), -np.inf)
    reach[0, 0] = 0
    for step, row in enumerate(reach):
        if step:
            row[:] = reach[step - 1] + waits[step - 1]
        for place, weight in enumerate(emits[step]):
            row[place + 1] = np.logaddexp(row[place + 1], row[place] + weight)
    return reach


def _transducer_loss(scores: Array, labels: Array, blank: int, fastemit_lambda: float) -> tuple[Array, Array]:
    """The loss of one sequence, and its gradient, in which FastEmit gives the labels more weight."""
    places = np.arange(len(labels))
    waits, emits = scores[:-1, :, blank], scores[:, places, labels]
    reach = _transducer_reach(waits, emits)
    rest = _transducer_reach(waits[::-1, ::-1], emits[::-1, ::-1])[::-1, ::-1] - reach[-1, -1]
    grad = np.zeros_like(scores)
    grad[:-1, :, blank], grad[-1, -1, blank] = -np.exp(reach[:-1] + waits + rest[1:]), -1
    grad[:, places, labels] = -(1 + fastemit_lambda) * np.exp(reach[:, :-1] + emits + rest[:, 1:])
    return -reach[-1, -1] - scores[-1, -1, blank], grad


@kernel("pd_op.warprnnt")
def warprnnt(
    x: Array, label: Array, input_lengths: Array, label_lengths: Array, *, blank: int, fastemit_lambda: float
) -> tuple[Array, Array]:
    losses, grads = np.zeros(len(x)), np.zeros_like(x)
    for row, (labels, steps, size) in enumerate(zip(label, ints(input_lengths), ints(label_lengths), strict=True)):
        used = row, slice(steps), slice(size + 1)
        losses[row], grads[used] = _transducer_loss(x[used], labels[:size], blank, fastemit_lambda)
    return losses, grads


@kernel("pd_op.warprnnt_grad")
def warprnnt_grad(x: Array, input_lengths: Array, grads: Array, loss_grad: Array) -> Array:
    return grads * loss_grad.reshape(-1, 1, 1, 1)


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
        best = best + (transitions[-2] if include_bos_eos_tag and length else 0)
        scores[row], paths[row, :length] = best.max(), best.argmax()
        for place in reversed(range(length - 1)):
            paths[row, place] = sources[place][paths[row, place + 1]]
    return Retyped(scores.astype(potentials.dtype)), Retyped(paths)
