"""Type rules for ops on sequences of tokens: masks, beams, alignments and their losses."""

from __future__ import annotations

from pirc.ir import DType
from pirc.ops.checks import Ints, has_rank, ints, same_shape
from pirc.ops.dims import UNKNOWN, least
from pirc.ops.registry import always, op
from pirc.ops.tensors import Inferred, Tensor


@op("sequence_mask")
def sequence_mask(lengths: Tensor, max_len: Ints, *, out_dtype: DType) -> Tensor:
    """A negative `max_len` means the longest of the lengths, which is data."""
    (width,) = ints(max_len)
    return Tensor((*lengths.dims, width if least(width) >= 0 else UNKNOWN), out_dtype)


@op("gather_tree")
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    has_rank(ids, "ids", 3)
    return ids.like(same_shape(ids.dims, parents.dims, "ids and parents"))


@op("edit_distance", misdeclared=always)
def edit_distance(
    hyps: Tensor, refs: Tensor, hyp_lengths: Tensor | None, ref_lengths: Inferred
) -> tuple[Tensor, Tensor]:
    return Tensor([1], DType.INT64), Tensor((hyps.dims[0] if hyp_lengths else UNKNOWN, 1), DType.FLOAT32)


@op("warpctc", scratch=(1,))
def warpctc(
    logits: Tensor, label: Tensor, logits_length: Tensor | None, labels_length: Inferred
) -> tuple[Tensor, None]:
    return logits.like((logits.dims[1] if logits_length else UNKNOWN, 1)), None


@op("warprnnt", scratch=(1,))
def warprnnt(x: Tensor, *labels_and_lengths: Inferred) -> tuple[Tensor, None]:
    has_rank(x, "the input", 4)
    return x.like(x.dims[:1]), None


@op("viterbi_decode", misdeclared=always)
def viterbi_decode(potentials: Tensor, transitions: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """The paths are as long as the longest sequence, which is data."""
    has_rank(potentials, "the potentials", 3)
    return potentials.like(potentials.dims[:1]), Tensor((potentials.dims[0], UNKNOWN), DType.INT64)
