"""Make one layer of several that read the same operand.

conv3x3(x) + conv1x1(x) + batch_norm(x) + x    →   conv3x3(x)
x·Wq, x·Wk, x·Wv                               →   split(x·[Wq Wk Wv])       where that is faster
"""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.ir import Block, Operation, Program, Value
from pirc.ops.structure import SPLIT
from pirc.passes.registry import register_pass
from pirc.passes.simplify.affines import Affine, affine_of
from pirc.passes.simplify.layers import (
    ADD,
    MATMUL,
    TRANSPOSED,
    Layer,
    layer_of,
    padding_attributes,
    paddings_of,
)
from pirc.passes.simplify.regrouping import absorb_private
from pirc.passes.simplify.sensitivity import require_free_rounding
from pirc.patterns import Match, Refusal, apply_rules, rule
from pirc.rewrite.rewriter import Rewriter

# Beyond these, the split costs oneDNN more than the calls that are saved.
_WIDEST_OPERAND = 128
_MOST_ROWS = 8


class _Branch(NamedTuple):
    weight: Any  # as a Layer has it
    bias: Any
    paddings: list[tuple[int, int]]


def _branch_of(layer: Layer) -> _Branch:
    return _Branch(layer.weight, layer.bias, paddings_of(layer.op, layer.weight.shape[3:]))


def _diagonal(layer: Layer, affine: Affine | None) -> _Branch:
    """Express an identity branch, or a scale and shift of the operand, as a layer with a window of 1."""
    import numpy as np

    groups, outputs, inputs, *window = layer.weight.shape
    if outputs != inputs or set(layer.op.attrs.get("strides", ())) - {1}:
        raise Refusal(f"{layer.op.citation} does not keep the shape of its operand")
    weight = np.zeros((groups, inputs, inputs), layer.weight.dtype)
    factors = 1 if affine is None else affine.factor.reshape(groups if affine.factor.size > 1 else 1, -1)
    with np.errstate(all="ignore"):
        weight[:, range(inputs), range(inputs)] = factors
    weight = weight.reshape(*weight.shape, *[1] * len(window))
    return _Branch(weight, 0 if affine is None else affine.shift, [(0, 0)] * len(window))


def _sum(first: _Branch, second: _Branch, dilations: tuple[int, ...]) -> _Branch:
    import numpy as np

    paddings = [(max(a[0], b[0]), max(a[1], b[1])) for a, b in zip(first.paddings, second.paddings, strict=True)]
    weights = []
    for branch in (first, second):
        # A branch that pads less has as many more zeros around its window.
        margins = np.array(paddings, int).reshape(-1, 2) - np.array(branch.paddings, int).reshape(-1, 2)
        steps, rest = np.divmod(margins, np.array(dilations, int).reshape(-1, 1))
        weights.append(np.pad(branch.weight, [(0, 0)] * 3 + steps.tolist()) if steps.any() else branch.weight)
        if rest.any() or weights[0].shape != weights[-1].shape:
            raise Refusal("the two windows are not centred alike")
    if 2 * weights[0].size > 3 * (first.weight.size + second.weight.size):
        raise Refusal("a window that covers both would take more work than the two")
    with np.errstate(all="ignore"):
        total = np.add(weights[0], weights[1], out=np.empty_like(weights[0]))
    return _Branch(total, first.bias + second.bias, paddings)


def _dilations(layer: Layer, other: Layer) -> tuple[int, ...]:
    """Return the dilations of the merged layer. An axis whose window is 1 fits any dilation."""
    sides = [zip(each.op.attrs.get("dilations", ()), each.weight.shape[3:], strict=True) for each in (layer, other)]
    choices = [{dilation for dilation, extent in pair if extent > 1} or {1} for pair in zip(*sides, strict=True)]
    if any(len(choice) > 1 for choice in choices):
        raise Refusal("the two have different dilations")
    return tuple(map(min, choices))


@rule("merge-branches", ADD)
def _merge_branches(match: Match, op: Operation) -> Value | None:
    for value, beside in (op.inputs, op.inputs[::-1]):
        layer = layer_of(match, value)
        if layer is None or layer.op.name in TRANSPOSED or value is beside:
            continue
        other = None if beside is layer.x else layer_of(match, beside)
        affine = None if beside is layer.x or beside.index else affine_of(match, beside.op)
        if other and other.x is layer.x and other.op.name not in TRANSPOSED:
            return _merge_pair(layer, other)
        if beside is layer.x or (affine and affine.x is layer.x and affine.axis in (None, layer.axis)):
            layer.absorb()
            if affine is not None:
                absorb_private(match, affine.op)
            return _rebuilt(layer, _diagonal(layer, affine), _dilations(layer, layer))
    return None


def _merge_pair(layer: Layer, other: Layer) -> Value:
    def outline(each: Layer) -> object:
        return each.op.name == MATMUL, each.axis, each.op.attrs.get("strides"), each.weight.shape[:3]

    layer.absorb()
    other.absorb()
    if outline(layer) != outline(other):
        raise Refusal("the two differ in their strides, groups or channels")
    return _rebuilt(layer, _branch_of(other), _dilations(layer, other))


def _rebuilt(layer: Layer, beside: _Branch, dilations: tuple[int, ...]) -> Value:
    require_free_rounding(layer.match, layer.weight)
    weight, bias, paddings = _sum(_branch_of(layer), beside, dilations)
    attrs = {} if layer.op.name == MATMUL else {**padding_attributes(paddings), "dilations": dilations}
    return layer.rebuilt(layer.x, weight, bias, **attrs)


def _whole_layer(match: Match, product: Operation) -> Layer | None:
    """Return the layer of a matmul, including its bias if it has one."""
    users = product.result.users
    biased = layer_of(match, users[0].result) if len(users) == 1 and users[0].name == ADD else None
    return biased if biased and biased.op is product else layer_of(match, product.result)


def _first_matmuls(_context: AnalysisContext) -> dict[tuple[Value, Block | None], Operation]:
    """Make the cache of each operand's first matmul, which saves the later ones a search of its users."""
    return {}


@rule("merge-matmuls", MATMUL)
def _merge_matmuls(match: Match, op: Operation) -> dict[Value, Value] | None:
    x = op.operand(0)
    firsts = match.rewriter.context.analysis(_first_matmuls)
    first = firsts.get((x, op.block))
    if len(x.uses) < 3 or (first and first.block and first.operands[0] is x and first.is_before(op)):
        return None
    siblings = [user for user in x.users if user.name == MATMUL and user.block is op.block and user.operands[0] is x]
    siblings.sort(key=Operation.position)
    firsts[x, op.block] = siblings[0]
    if len(siblings) < 3 or op is not siblings[0]:
        return None
    layers = [layer for each in siblings if (layer := _whole_layer(match, each))]
    if len(layers) < 3 or layers[0].op is not op:
        return None
    *rows, width = match.shape(x)
    if not (0 <= width <= _WIDEST_OPERAND or (-1 not in rows and prod(rows) <= _MOST_ROWS)):
        raise Refusal(f"with rows of {width}, the split would cost more than one matmul saves")
    import numpy as np

    for layer in layers:
        if len(layer.op.operand(1).uses) > 1:
            raise Refusal(f"other ops use {layer.op.operand(1)} too, so it would be stored twice")
        for each in filter(None, (layer.op, layer.biasing and layer.biasing.op)):
            match.absorb(each)
    sizes = [layer.weight.shape[1] for layer in layers]
    biases = [np.broadcast_to(layer.bias, size) for layer, size in zip(layers, sizes, strict=True)]
    whole = layers[0].rebuilt(x, _side_by_side(layers), np.concatenate(biases))
    parts = match.make("pd_op.split", [whole, match.make_constant(sizes), match.make_constant(layers[0].axis)])
    results = [(layer.biasing.op if layer.biasing else layer.op).result for layer in layers]
    return dict(zip(results, match.make(SPLIT, [parts]).results, strict=True))


def _side_by_side(layers: list[Layer]) -> Any:
    """Join the outputs of these matmuls' weights. They are copied in turn, so that only one is in memory at a time."""
    import numpy as np

    first, start = layers[0].weight, 0
    joined = np.empty_like(first, shape=(1, sum(layer.weight.shape[1] for layer in layers), first.shape[2]))
    for layer in layers:
        end = start + layer.weight.shape[1]
        joined[:, start:end], start = layer.weight, end
        layer.match.rewriter.parameters.release(layer.op.operand(1))
    return joined


@register_pass("merge-layers")
def merge_layers(program: Program, rewriter: Rewriter) -> None:
    """Merge parallel convolutions that are summed, and small matmuls of one operand, in a model with weights."""
    if program.weights:
        apply_rules(rewriter, [_merge_branches, _merge_matmuls])
