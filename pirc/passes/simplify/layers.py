"""Recognises convolutions and matmuls with constant weights, and gives them all one form."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from pirc.ir import Operation, Value
from pirc.passes.simplify.affines import FOLDED_DTYPES, Affine, affine_of
from pirc.passes.simplify.regrouping import absorb_private, producer
from pirc.passes.simplify.weight_range import largest_magnitude, require_in_range
from pirc.patterns import Match, Refusal

ADD, MATMUL = "pd_op.add", "pd_op.matmul"
CONVOLUTIONS = ("pd_op.conv2d", "pd_op.depthwise_conv2d", "pd_op.conv3d")
TRANSPOSED = ("pd_op.conv2d_transpose", "pd_op.depthwise_conv2d_transpose", "pd_op.conv3d_transpose")
LAYERS = (*CONVOLUTIONS, *TRANSPOSED, MATMUL)
_MOST_COPIED_BYTES = 1 << 18


class Layer:
    """A convolution or a matmul with constant weights, and the bias after it if there is one."""

    def __init__(self, match: Match, op: Operation, stored: Any, biasing: Affine | None = None) -> None:
        self.match, self.op, self.x = match, op, op.operand(0)
        self._stored = stored
        self.biasing = biasing
        self.bias = 0.0 if biasing is None else biasing.shift
        self.groups: int = op.attrs.get("groups", 1)
        self.rank = match.type(op.result).rank
        is_last = op.name == MATMUL or op.attrs.get("data_format", "NCHW").endswith("C")
        self.axis = self.rank - 1 if is_last else 1  # of the channels, in the operand and in the result
        # Whether the stored weight has the input channels first.
        self._is_swapped = op.name in TRANSPOSED or (op.name == MATMUL and not op.attrs.get("transpose_y"))

    @cached_property
    def weight(self) -> Any:
        """A view of the stored weight, as [groups, outputs of a group, inputs of a group, *window]."""
        grouped = self._stored.reshape(self.groups, -1, *self._stored.shape[1:])
        return grouped.swapaxes(1, 2) if self._is_swapped else grouped

    def spread(self, numbers: Any, axis: int) -> Any:
        """Reshape numbers to broadcast with `weight`.

        There is one, or one for each output (axis 1) or input (axis 2).
        """
        shape = [self.groups if numbers.size > 1 else 1, *[1] * (self.weight.ndim - 1)]
        shape[axis] = -1
        return numbers.reshape(shape)

    def scaled(self, factors: Any, axis: int) -> Any:
        """Multiply the weight by these factors, rounding only once and without a float64 copy of it."""
        import numpy as np

        if (factors == 1).all():
            return self.weight
        spread = self.spread(factors, axis)
        largest = largest_magnitude(self.weight, tuple(at for at, size in enumerate(spread.shape) if size == 1))
        with np.errstate(all="ignore"):
            self._require_in_range(float(largest.max()), float((largest * abs(spread)).max()))
            return np.multiply(self.weight, spread, np.empty_like(self.weight), casting="unsafe", dtype="float64")

    def shifted(self, shifts: Any) -> tuple[Any, float]:
        """Return what a shift of the inputs adds to each output, and the mean size of the terms that add up to it."""
        import numpy as np

        spread, summed = self.spread(shifts, 2), tuple(range(2, self.weight.ndim))
        count = min(self.weight.shape[1], 1 + self.weight.nbytes // _MOST_COPIED_BYTES)
        parts = (part * spread for part in np.array_split(self.weight, count, 1))
        sums, magnitudes = np.concatenate([(terms.sum(summed), abs(terms).sum(summed)) for terms in parts], 2)
        return sums.ravel(), float(magnitudes.mean())

    def _require_in_range(self, before: float, after: float) -> None:
        require_in_range(self.op.operand(1), self.match.type(self.op.operand(1)).dtype, before, after)

    def absorb(self) -> None:
        """Count the layer's ops as matched. Refuse if other ops use its result, or share a large weight with it."""
        weight = self.op.operand(1)
        if len(weight.uses) > 1 and self._stored.nbytes > _MOST_COPIED_BYTES:
            raise Refusal(f"other ops use {weight} too, so it would be stored twice")
        for op in (self.biasing and self.biasing.op, self.op):
            if op is not None and op is not self.match.root:
                absorb_private(self.match, op)

    def rebuilt(self, x: Value, weight: Any, bias: Any, **attrs: object) -> Value:
        """Build the layer again with another operand, weight and bias, and with these attributes changed."""
        import numpy as np

        match, old = self.match, self.op.operand(1)
        new = old
        if weight is not self.weight:
            self._require_in_range(*(largest_magnitude(each).item() for each in (self.weight, weight)))
            grouped = weight.swapaxes(1, 2) if self._is_swapped else weight
            new = match.make_weight(grouped.reshape(-1, *grouped.shape[2:]), old)
        result = match.remake(self.op, x, new, **attrs).result
        if not np.any(bias):
            return result
        self._require_in_range(0, float(np.abs(bias).max()))
        biases = np.broadcast_to(bias, weight.shape[0] * weight.shape[1])
        shape = [-1 if axis == self.axis else 1 for axis in range(self.rank)]
        biases = biases if self.op.name == MATMUL else biases.reshape(shape)
        return match.make(ADD, [result, match.make_weight(biases, old)], near=self.op).result


def layer_of(match: Match, value: Value | None) -> Layer | None:
    """Return the layer that computes this value, including its bias if the value is the add's, or None."""
    biasing = producer(value, ADD)
    inner = next((op for each in (biasing.operands if biasing else [value]) if (op := producer(each, *LAYERS))), None)
    stored = inner and match.weight(inner.operands[1])
    if inner is None or stored is None or not _is_plain(match, inner, stored):
        return None
    bias = affine_of(match, biasing)
    layer = Layer(match, inner, stored, bias)
    return layer if biasing is None or (bias is not None and bias.axis in (None, layer.axis)) else None


def _is_plain(match: Match, op: Operation, stored: Any) -> bool:
    x, dtype = match.type(op.operand(0)), match.type(op.operand(1)).dtype
    if dtype not in FOLDED_DTYPES or x.dtype is not dtype or not stored.size:
        return False
    if op.name == MATMUL:
        return bool(stored.ndim == 2 and x.rank > 0 and not op.attrs.get("transpose_x"))
    # Paddle's layout pass may have put the filter's channels last too.
    channels = x.shape[-1 if op.attrs.get("data_format", "NCHW").endswith("C") else 1]
    return channels in (-1, stored.shape[0] if op.name in TRANSPOSED else stored.shape[1] * op.attrs.get("groups", 1))


def paddings_of(op: Operation, window: tuple[int, ...]) -> list[tuple[int, int]]:
    """A convolution's padding before and after each axis."""
    algorithm, given = op.attrs.get("padding_algorithm", "EXPLICIT"), list(op.attrs.get("paddings", ()))
    if algorithm == "SAME":
        if {*op.attrs["strides"], *op.attrs["dilations"]} != {1}:
            raise Refusal(f"the padding of {op.citation} depends on the size of its operand")
        return [((size - 1) // 2, size // 2) for size in window]
    if algorithm == "VALID" or op.name == MATMUL:
        return [(0, 0)] * len(window)
    return list(
        zip(given, given, strict=True) if len(given) == len(window) else zip(given[::2], given[1::2], strict=True)
    )


def padding_attributes(paddings: list[tuple[int, int]]) -> dict[str, object]:
    """The attributes of a convolution that pads by these amounts."""
    is_even = all(before == after for before, after in paddings)
    widths = [width for pair in paddings for width in pair[: 1 if is_even else 2]]
    return {"padding_algorithm": "EXPLICIT", "paddings": widths}
