"""The predictor's oneDNN fusion passes, run in their order on groups of the program's ops.

Like Paddle's, they look at declared types and hardly at dtypes, and fuse only through a value that has one use.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pirc.ir import DType, Operation, Value
from pirc.ops.constants import FULL, FULL_INT_ARRAY, constant_ints
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, PARAMETER
from pirc.ops.table import OpTable
from pirc.ops.tensors import declared_shape
from pirc.saved.constants import stays_shared

_COPYING_ACTIVATIONS = "abs clip gelu hardsigmoid hardswish leaky_relu mish relu relu6 sigmoid sqrt swish tanh"
_ACTIVATIONS = f"{_COPYING_ACTIVATIONS} abs_ clip_ leaky_relu_ relu_ sigmoid_ sqrt_ tanh_"
_FUSED_ARITHMETIC = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div"}
_MOST_CONCATENATED = 6


@dataclass(eq=False)
class Node:
    """One op of the predictor's program, and the ops of ours that it computes."""

    kind: str  # Paddle's name for it, without the dialect
    core: Operation  # the op that took the others in
    operands: list[Value | None]  # those of the core, or what came before the ops that it took in there
    result: Value | None
    ops: list[Operation]
    steps: list[str] = field(default_factory=list)  # of the fusions that made it


class Site(NamedTuple):
    """Nodes that a fusion joins. Each reads the one before it, and the last does so in this slot."""

    nodes: Sequence[Node]
    slot: int
    weights: set[Value]  # what the passes take for constant
    shared: Container[Value]  # the constants that have several uses once saved, which no pattern matches

    def ints(self, value: Value | None) -> tuple[int, ...] | None:
        """Return the integers of a constant operand, or None if Paddle's pattern would not see them."""
        return constant_ints(value) if value and value not in self.shared else None

    def number(self, value: Value | None) -> float | None:
        """Return the number of a `full`, or None if Paddle's pattern would not see it."""
        op = value.op if value and value not in self.shared else None
        return op.attrs.get("value") if op and op.name == FULL else None

    @property
    def op(self) -> Operation:
        """The op of the last node."""
        return self.nodes[-1].core

    @property
    def value(self) -> Value:
        """The value that the last node reads from the one before it. A second consumer of it prevents the fusion."""
        assert self.nodes[-2].result is not None
        return self.nodes[-2].result

    @property
    def other(self) -> Value:
        """The operand of a binary op that does not come from the fused chain."""
        return self.op.operand(1 - self.slot)


class Pattern(NamedTuple):
    """One of Paddle's fusions. `chain` lists the kinds of op at each position, and `core` picks the main op."""

    pass_name: str
    step: str
    chain: Sequence[str]
    becomes: Mapping[str, str] | str
    applies: Callable[[Site], object] = lambda _: True
    slots: Sequence[int] = (0,)
    core: int = 0


class Fusion(NamedTuple):
    """One match of one of the predictor's patterns."""

    pattern: Pattern
    site: Site  # its nodes are as they were before
    result: Node | None  # None where the op could have been fused in either of two ways, and this is the other


def _is_foldable_norm(site: Site) -> bool:
    return site.op.attrs["epsilon"] <= 1.0000001e-3 and not any(result.uses for result in site.op.results[1:])


def _is_bias(bias: Value, output: Value | None, weights: set[Value]) -> bool:
    shape = declared_shape(bias)
    is_by_channel = shape[1:2] == declared_shape(output)[1:2] and {*shape[:1], *shape[2:]} <= {1}
    return bias in weights and (len(shape) <= 1 or is_by_channel)


def _takes_bias(site: Site) -> bool:
    return _is_bias(site.other, site.value, site.weights)


def _takes_bias_and_norm(site: Site) -> bool:
    convolution, add, norm = (node.core for node in site.nodes)
    shape, axis = declared_shape(add.operands[1]), -1 if convolution.attrs.get("data_format") == "NHWC" else 1
    is_by_channel = len(shape) > 1 and shape[axis] == declared_shape(norm.operands[1])[0]
    fits = (
        len(shape) < 2
        if not is_by_channel
        else all(size == 1 for at, size in enumerate(shape) if at != axis % len(shape))
    )
    return add.operands[1] in site.weights and fits and (len(shape) != 1 or shape == (1,)) and _is_foldable_norm(site)


def _takes_residual(site: Site) -> bool:
    first = site.nodes[0]
    is_free = "residual" not in first.steps and first.core.attrs.get("data_format") != "NHWC"
    return is_free and declared_shape(site.other) == declared_shape(site.value)


def _takes_activation(site: Site) -> bool:
    op, name = site.op, base_name(site.op.name)
    if name == "pd_op.clip":
        return site.number(op.operands[1]) is not None and site.number(op.operands[2]) is not None
    minds_slope = site.nodes[0].core.short_name not in ("concat", "fc", "matmul", "softplus")
    return not (name == "pd_op.leaky_relu" and minds_slope and op.attrs["negative_slope"] <= 0)


def _takes_one_activation(site: Site) -> bool:
    return "activation" not in site.nodes[0].steps and _takes_activation(site)


def _only_multiplies(site: Site, scale: Operation, most_bias: float = 0) -> bool:
    return site.number(scale.operands[1]) is not None and abs(scale.attrs.get("bias", 0)) <= most_bias


def _scales_weight(site: Site) -> bool:
    return site.nodes[0].operands[1] in site.weights and _only_multiplies(site, site.op, 1.0000001e-6)


def _is_positive(site: Site, scale: Operation) -> bool:
    return (site.number(scale.operands[1]) or 0) > 0


def _splits_heads(site: Site) -> bool:
    sizes = site.ints(site.nodes[0].operands[1])
    return sizes is not None and 2 <= len(sizes) <= 4 and f"heads {site.slot}" not in site.nodes[-1].steps


def _joins_heads(site: Site) -> bool:
    is_swap = site.nodes[1].core.attrs["perm"] == (0, 2, 1, 3)
    return is_swap and len(site.ints(site.op.operands[1]) or ()) == 3


def _is_linear(matmul: Node, bias: Value) -> bool:
    x, weight = map(declared_shape, matmul.operands)
    dtype = getattr(matmul.core.operand(1).type, "dtype", None)
    is_plain = not (matmul.core.attrs.get("transpose_x") or matmul.core.attrs.get("transpose_y"))
    fits = (
        len(weight) == 2 and len(x) >= 2 and x[-1] == weight[0] and declared_shape(bias) in (weight[1:], (1, weight[1]))
    )
    return is_plain and fits and dtype in (DType.FLOAT16, DType.FLOAT32, DType.FLOAT64)


def is_given_to_onednn(fc: Node) -> bool:
    """Whether an fc runs in oneDNN. An operand with four axes must have one column for each sample."""
    shape = declared_shape(fc.operands[0])
    return len(shape) != 4 or shape[2:] == (1, 1)


def _becomes_fc(site: Site) -> bool:
    return _is_linear(site.nodes[0], site.other)


def _is_tensordot(site: Site) -> bool:
    matmul, reshape, _ = site.nodes
    producers = [value.op if value and len(value.uses) == 1 else None for value in matmul.operands]
    reshapes = [op for op in (*producers, reshape.core) if op and op.name == "pd_op.reshape"]
    are_fixed = len(reshapes) == 3 and all(site.ints(op.operands[1]) is not None for op in reshapes)
    return are_fixed and len(declared_shape(reshapes[0].operands[0])) >= 2 and _is_linear(matmul, site.other)


def _takes_relu(site: Site) -> bool:
    attrs = site.nodes[0].core.attrs
    return attrs["epsilon"] < 1e-3 and attrs["is_test"] and not attrs["trainable_statistics"]


def _looks_like_shuffle(site: Site) -> bool:
    first, transpose, last = (node.core for node in site.nodes)
    split, joined, perm = site.ints(first.operands[1]), site.ints(last.operands[1]), transpose.attrs["perm"]
    if (
        split is None
        or joined is None
        or (len(declared_shape(first.operands[0])), len(split), len(joined)) != (4, 5, 4)
    ):
        return False
    if (-1 in split[1:] and -1 in declared_shape(first.operands[0])) or (
        -1 in joined[1:] and -1 in declared_shape(site.value)
    ):
        return False
    _, groups, size, *_ = declared_shape(first.result)
    swaps = perm == (0, 2, 1, 3, 4) or (perm[:1] + perm[3:] == (0, 3, 4) and 1 in (groups, size))
    return swaps and declared_shape(last.result)[1] == groups * size


def _takes_scale(site: Site) -> bool:
    first = site.nodes[0]
    return _only_multiplies(site, site.op) and (first.kind == "fc" or "scale" not in first.steps)


def _takes_unsqueeze(site: Site) -> bool:
    return site.ints(site.op.operands[1]) is not None and "unsqueeze" not in site.nodes[0].steps


def _takes_reshape(site: Site) -> bool:
    sizes = site.ints(site.op.operands[1])
    return sizes is not None and 0 not in sizes and not {"unsqueeze", "reshape"} & {*site.nodes[0].steps}


_CONVOLUTIONS, _MATMULS, _TRANSPOSES = "conv2d fused_conv2d", "matmul fused_matmul", "transpose fused_transpose"
_DECONVOLUTION, _BIASED = "conv2d_transpose", "conv2d_transpose_bias"
_ARITHMETIC = {
    kind: f"fused_elementwise_{short}"
    for name, short in _FUSED_ARITHMETIC.items()
    for kind in (name, f"fused_elementwise_{short}")
}
_SCALED = {**_ARITHMETIC, "fc": "fc", "matmul": "fused_matmul", "fused_matmul": "fused_matmul"}
_UNSQUEEZED = {
    **dict.fromkeys(_TRANSPOSES.split(), "fused_transpose"),
    **dict.fromkeys(["multiply", "fused_elementwise_mul"], "fused_elementwise_mul"),
}
_RESHAPED = {**dict.fromkeys(_TRANSPOSES.split(), "fused_transpose"), "fc": "fc"}
EITHER = (1, 0)

# fmt: off
PATTERNS = [
    Pattern("squeeze_transpose_onednn_fuse_pass", "squeeze", ["squeeze", "transpose"], "fused_transpose",
            lambda site: site.ints(site.nodes[0].operands[1]) and site.op.attrs["perm"], core=1),
    Pattern("conv2d_bn_onednn_fuse_pass", "norm", ["conv2d", "batch_norm_"], "fused_conv2d", _is_foldable_norm),
    Pattern("conv2d_bias_bn_onednn_fuse_pass", "norm", ["conv2d", "add", "batch_norm_"], "fused_conv2d",
            _takes_bias_and_norm),
    Pattern("conv2d_bias_fuse_pass", "bias", ["conv2d", "add"], "fused_conv2d", _takes_bias),
    Pattern("conv2d_transpose_bn_fuse_pass", "norm", [_DECONVOLUTION, "batch_norm_"], _BIASED),
    Pattern("conv2d_transpose_bias_bn_fuse_pass", "norm", [_DECONVOLUTION, "add", "batch_norm_"], _BIASED,
            lambda site: (bias := site.nodes[1].operands[1]) in site.weights and declared_shape(bias) == (1,)),
    Pattern("conv2d_transpose_bias_fuse_pass", "bias", [f"{_DECONVOLUTION} {_BIASED}", "add"], _BIASED,
            lambda site: site.other in site.weights and len(declared_shape(site.other)) == 1),
    Pattern("conv3d_bias_fuse_pass", "bias", ["conv3d", "add"], "fused_conv3d", _takes_bias),
    Pattern("conv_elementwise_add_onednn_fuse_pass", "residual", [_CONVOLUTIONS, "add"], "fused_conv2d",
            _takes_residual, (0, 1)),
    Pattern("conv_activation_mkldnn_fuse_pass", "activation", [_CONVOLUTIONS, _ACTIVATIONS], "fused_conv2d",
            _takes_one_activation),
    Pattern("conv_concat_activation_mkldnn_fuse_pass", "concat", ["concat", _ACTIVATIONS], "concat", _takes_activation),
    Pattern("matmul_scale_fuse_pass", "weight scale", ["matmul", "scale"], "fused_matmul",
            lambda site: _scales_weight(site) and _is_positive(site, site.op)),
    Pattern("matmul_scale_fuse_pass", "weight scale", ["matmul", "scale"], "matmul", _scales_weight),
    Pattern("scale_matmul_fuse_pass", "operand scale", ["scale", _MATMULS], "fused_matmul",
            lambda site: _only_multiplies(site, site.nodes[0].core) and _is_positive(site, site.nodes[0].core),
            EITHER, core=1),
    Pattern("reshape_transpose_matmul_fuse_pass", "heads", ["reshape", "transpose", _MATMULS], "fused_matmul",
            _splits_heads, EITHER, core=2),
    Pattern("matmul_transpose_reshape_fuse_pass", "joined heads", [_MATMULS, "transpose", "reshape"], "fused_matmul",
            _joins_heads),
    Pattern("matmul_add_act_fuse_pass", "linear", ["matmul", "add"], "fc", _becomes_fc),
    Pattern("matmul_add_act_fuse_pass", "relu", ["fc", "relu"], "fc",
            lambda site: "relu" not in site.nodes[0].steps and not site.nodes[0].core.attrs.get("activation_type")),
    Pattern("matmul_reshape_add_fuse_pass", "tensordot", ["matmul", "reshape", "add"], "fc", _is_tensordot, EITHER),
    Pattern("matmul_elementwise_add_fuse_pass", "residual", [_MATMULS, "add"], "fused_matmul",
            lambda site: "residual" not in site.nodes[0].steps, (0, 1)),
    Pattern("matmul_activation_fuse_pass", "activation", [_MATMULS, _ACTIVATIONS], "fused_matmul",
            _takes_one_activation),
    Pattern("fc_activation_fuse_pass", "activation", ["fc", _ACTIVATIONS], "fc", _takes_activation),
    Pattern("batch_norm_act_fuse_pass", "activation", ["batch_norm batch_norm_", "relu"], "batch_norm", _takes_relu),
    Pattern("softplus_activation_fuse_pass", "activation", ["softplus", _ACTIVATIONS], "fused_softplus",
            _takes_activation),
    Pattern("shuffle_channel_detect_pass", "shuffle", ["reshape", "transpose", "reshape"], "shuffle_channel",
            _looks_like_shuffle),
    Pattern("elementwise_act_onednn_fuse_pass", "activation", ["add subtract multiply", _COPYING_ACTIVATIONS],
            _ARITHMETIC, _takes_activation),
    Pattern("operator_scale_onednn_fuse_pass", "scale", [" ".join(_SCALED), "scale"], _SCALED, _takes_scale),
    Pattern("operator_unsqueeze_onednn_fuse_pass", "unsqueeze", [" ".join(_UNSQUEEZED), "unsqueeze"], _UNSQUEEZED,
            _takes_unsqueeze),
    Pattern("operator_reshape_onednn_fuse_pass", "reshape", [" ".join(_RESHAPED), "reshape"], _RESHAPED,
            _takes_reshape),
]
# fmt: on


class Fuser:
    """Runs the predictor's patterns on a program. `nodes` has each op's final node, and `fusions` each match."""

    def __init__(self, ops: Sequence[Operation], patterns: Sequence[Pattern], table: OpTable) -> None:
        self.nodes = {
            op: Node(op.short_name, op, list(op.operands), op.results[0] if op.results else None, [op]) for op in ops
        }
        self.fusions: list[Fusion] = []
        self._weights = _weights(ops) if patterns else set()
        constants = [op for op in ops if op.name in (FULL, FULL_INT_ARRAY)] if patterns else []
        self._shared = {op.result for op in constants if stays_shared(op, table)}
        self._by_name: dict[str, list[Operation]] = defaultdict(list)
        for op, node in self.nodes.items() if patterns else ():
            node.kind = "conv2d" if node.kind == "depthwise_conv2d" else node.kind
            self._by_name[node.kind].append(op)
        for pattern in patterns:
            places = [set(kinds.split()) for kinds in pattern.chain]
            for op in sorted((op for name in places[-1] for op in self._by_name[name]), key=Operation.position):
                while sites := [site for site in self._sites(op, pattern, places) if self._applies(pattern, site)]:
                    self._fuse(pattern, sites[0])
                    if pattern.core == 0:
                        self.fusions += [Fusion(pattern, other, None) for other in sites[1:]]

    def producer(self, value: Value | None) -> Node | None:
        """The node that makes the value, if a fusion can reach through that."""
        if value is None or value.op is None or len(value.uses) != 1 or value.users[0].block is not value.block:
            return None
        node = self.nodes[value.op]
        return node if node.result is value else None

    def _sites(self, op: Operation, pattern: Pattern, places: list[set[str]]) -> Iterator[Site]:
        last = self.nodes[op]
        for slot in pattern.slots if last.core is op and last.kind in places[-1] else ():
            nodes = [last]
            for kinds in places[-2::-1]:
                operands, at = nodes[0].operands, slot if nodes[0] is last else 0
                producer = self.producer(operands[at]) if at < len(operands) else None
                if producer is None or producer.kind not in kinds:
                    break
                nodes.insert(0, producer)
            else:
                yield Site(nodes, slot, self._weights, self._shared)

    def _applies(self, pattern: Pattern, site: Site) -> bool:
        if pattern.step == "concat":
            kinds = {node and node.kind for node in map(self.producer, concatenated(site.nodes[0].core))}
            if kinds not in ({"conv2d"}, {"fused_conv2d"}) or site.nodes[0].steps:
                return False
            if site.number(site.nodes[0].operands[1]) is None:
                return False
        if site.nodes[0].kind == "fc" and pattern.step != "relu" and not is_given_to_onednn(site.nodes[0]):
            return False
        return bool(pattern.applies(site))

    def _fuse(self, pattern: Pattern, site: Site) -> None:
        core = site.nodes[pattern.core]
        kind = pattern.becomes if isinstance(pattern.becomes, str) else pattern.becomes[core.kind]
        operands, step = list(core.operands), pattern.step
        if pattern.core:
            operands[site.slot] = site.nodes[0].operands[0]
        ops = [op for node in site.nodes for op in node.ops]
        steps = [*core.steps, f"{step} {site.slot}" if step == "heads" else step]
        fused = Node(kind, core.core, operands, site.nodes[-1].result, ops, steps)
        self.nodes.update(dict.fromkeys(ops, fused))
        self.fusions.append(Fusion(pattern, site, fused))
        for item in filter(None, map(self.producer, concatenated(core.core) if step == "concat" else ())):
            item.kind = "fused_conv2d"


def concatenated(concat: Operation) -> list[Value]:
    """Return a concat's items, if they are few enough for Paddle to move an activation before it."""
    combine = concat.operand(0).op
    is_own = combine is not None and combine.name == COMBINE and len(combine.result.uses) == 1
    return combine.inputs if combine and is_own and len(combine.inputs) <= _MOST_CONCATENATED else []


def is_packed_attention(softmax: Operation, fuser: Fuser) -> bool:
    """Whether `self_attention_fuse_pass` takes it: unscaled attention on three slices of one tensor.

    That pattern is no chain, and its kernel needs AVX-512, so it has no envelope and no node.
    """

    def operand_of(value: Value | None, kind: str, slot: int = 0) -> Value | None:
        node = fuser.producer(value)
        return node.core.operands[slot] if node and node.core.short_name == kind else None

    scores, users = fuser.producer(softmax.operand(0)), softmax.result.users
    if scores is None or scores.kind != "matmul" or [user.name for user in users] != ["pd_op.matmul"]:
        return False
    parts = [scores.operands[0], operand_of(scores.operands[1], "transpose"), users[0].operands[1]]
    packed = {operand_of(part, "slice") for part in parts}
    return len(packed) == 1 and declared_shape(packed.pop())[:1] == (3,) and len(declared_shape(softmax.result)) == 4


def _weights(ops: Sequence[Operation]) -> set[Value]:
    """What follows from parameters and `full`s alone, by ops that have all their operands."""
    weights: set[Value] = set()
    for op in ops:
        if op.name in (PARAMETER, FULL, FULL_INT_ARRAY) or (op.operands and weights.issuperset(op.operands)):
            weights.update(op.results)
    return weights
