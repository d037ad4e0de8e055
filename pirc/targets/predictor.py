"""What a predictor makes of a model: which ops it folds, which it fuses, and which it gives to oneDNN.

`tests/targets/test_predictor.py` compares this with the final programs that Paddle itself printed.
"""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property

from pirc.analysis.constants import repeated_ops
from pirc.analysis.context import AnalysisContext
from pirc.analysis.types.input_sizes import accepted_shapes, input_conditions
from pirc.ir import NULL_TYPE, DType, Operation, TensorType, Value, VectorType
from pirc.ops import traits
from pirc.ops.dims import Dim, evaluate, least
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, FED_INPUTS, OUTPUTS, PARAMETERS, WHILE, YIELD
from pirc.ops.tensors import Tensor, Vector
from pirc.targets import Target
from pirc.targets.fusions import PATTERNS, Fuser, Node, is_given_to_onednn
from pirc.targets.kernel_table import kernels_of


def names(text: str) -> frozenset[str]:
    """Return the full names of these `pd_op`s, which are separated by spaces."""
    return frozenset(f"pd_op.{name}" for name in text.split())


# These go to oneDNN if it has a kernel for the dtype of their first operand.
PLACED = names(
    "abs abs_ add add_ add_n batch_norm batch_norm_ bilinear_interp cast cast_ clip clip_ concat conv2d "
    "conv2d_transpose conv3d depthwise_conv2d elu elu_ exp exp_ fc flatten flatten_ gelu hardswish layer_norm "
    "leaky_relu leaky_relu_ log_softmax lrn matmul matmul_with_flatten max mean min mish multiply multiply_ "
    "nearest_interp pad pad3d pool2d prelu relu relu6 relu_ reshape reshape_ round round_ scale scale_ shape sigmoid "
    "sigmoid_ slice softmax softmax_ softplus split split_with_num sqrt sqrt_ squeeze squeeze_ stack subtract "
    "subtract_ sum swish tanh tanh_ transpose"
)
PLACED_BEFORE_3_3 = names("divide divide_")
PLACED_ONLY_AS_FLOATS = names("scale scale_")
NEVER_FOLDED = {*FED_INPUTS, *OUTPUTS, COMBINE, "pd_op.assign_value"}
# How many elements these give depends on the data, and may be none.
SELECTING = names("distribute_fpn_proposals generate_proposals masked_select matrix_nms multiclass_nms3 nms nonzero")
_SCANNED_SIZES = 1024  # so the rest after whole windows is seen to be empty, for windows up to this size


def dtype_of(value: Value | None) -> DType | None:
    """Return a value's declared dtype. For a list, return that of its first item."""
    type = value.type if value else None
    type = type.items[0] if isinstance(type, VectorType) and type.items else type
    return type.dtype if isinstance(type, TensorType) else None


def only_for(value: Value | None, *op_names: str) -> Operation | None:
    """The op that makes the value, if it is one of these and nothing else uses the value."""
    if value is None or value.op is None or len(value.uses) != 1 or value.users[0].block is not value.block:
        return None
    return value.op if base_name(value.op.name) in op_names else None


def items_of(value: Value | None) -> list[Value]:
    """The tensors that a list was made of, or the tensor itself."""
    if value is None:
        return []
    return value.op.inputs if value.op is not None and value.op.name == COMBINE else [value]


class Predictor:
    """A snapshot of how one target would run a program. An edit outdates it."""

    def __init__(self, context: AnalysisContext, target: Target) -> None:
        self.context = context
        self.target = target
        self.ops = context.program.walk()
        self._by_name: dict[str, list[Operation]] = defaultdict(list)
        for op in self.ops:
            self._by_name[base_name(op.name)].append(op)

    def find(self, *op_names: str) -> list[Operation]:
        """Return the ops with these names, and their inplace variants."""
        return [op for name in op_names for op in self._by_name[base_name(name)]]

    def tensor(self, value: Value | None) -> Tensor | None:
        """Return a value's inferred type, or None unless it is a dense tensor."""
        return self.context.types.tensor(value)

    def numbers(self, value: Value | None) -> list[int | None]:
        """The integers of a small tensor or a list of them, with None for each that is not known before the run."""
        inferred = self.context.types.of(value)
        items = inferred if isinstance(inferred, Vector) else [inferred]
        known = [item.values if isinstance(item, Tensor) else None for item in items]
        elements = [each for values in known for each in ([None] if values is None else values)]
        return [each if isinstance(each, int) else None for each in elements]

    @cached_property
    def fuser(self) -> Fuser:
        """The result of running the target's fusion passes."""
        return Fuser(self.ops, PATTERNS if self.target.has_onednn else (), self.context.table)

    @cached_property
    def nodes(self) -> list[Node]:
        """The ops of the predictor's program, before it folds constants. A fused one stands where its last op did."""
        return [node for op, node in self.fuser.nodes.items() if node.result is None or node.result.op is op]

    def is_placed(self, op: Operation) -> bool:
        """Whether oneDNN would be given the op on its own."""
        kernels, dtype = kernels_of(op.name), dtype_of(op.operands[0]) if op.operands else None
        is_listed = op.name in PLACED or (op.name in PLACED_BEFORE_3_3 and self.target.version != "3.3")
        if not self.target.has_onednn or not is_listed or kernels is None or dtype not in kernels.onednn:
            return False
        return dtype is not None and (dtype.is_float or op.name not in PLACED_ONLY_AS_FLOATS)

    def runs_in_onednn(self, op: Operation) -> bool:
        """Whether the op runs in oneDNN, either on its own or as part of a fused op."""
        node = self.fuser.nodes[op]
        if node.kind == "fc" and not is_given_to_onednn(node):
            return False
        return (bool(node.steps) and dtype_of(node.core.operands[0]) is DType.FLOAT32) or self.is_placed(node.core)

    @cached_property
    def constants(self) -> set[Value]:
        """The weights, and what the predictor folds into more of them."""
        constants: set[Value] = set()
        for op in self.ops:
            if op.name in PARAMETERS or (self.would_fold(op, constants) and not op.regions):
                constants.update(op.results)
        return constants

    def would_fold(self, op: Operation, constants: set[Value]) -> bool:
        """Whether the predictor would fold the op into a weight, given the values that are constant."""
        facts = self.context.table.facts(op)
        if op.name in NEVER_FOLDED or facts is None or facts.has_side_effect or op.name in traits.RANDOM:
            return False
        for value in op.inputs:
            combine = only_for(value, COMBINE)
            if not constants.issuperset(combine.inputs if combine else [value]):
                return False
        is_dense = all(isinstance(result.type, TensorType) or result.type is NULL_TYPE for result in op.results)
        return is_dense and all(user.name != WHILE for result in op.results for user in result.users)

    @cached_property
    def _merged(self) -> dict[Operation, list[Operation]]:
        groups: dict[Operation, list[Operation]] = {}
        for op, other in repeated_ops(self.context).items():
            if other.is_before(op):
                groups[op] = groups.setdefault(other, [other])
                groups[op].append(op)
        return groups

    def merged_with(self, value: Value) -> list[Value]:
        """Return the value and its duplicates, which the predictor merges with it."""
        return [op.results[value.index] for op in self._merged[value.op]] if value.op in self._merged else [value]

    def may_be_empty(self, value: Value | None) -> bool:
        """Whether it may have no elements, given inputs that have some and that every window fits into."""
        types, sizes = self.context.types, self._sizes(value)
        if value in self._after_emptying_slice and any(map(self._may_be_zero, sizes)):
            return True
        if value in self._after_crop:
            return any(least(size) < 1 for size in sizes)
        if value not in self._after_selection:
            return 0 in sizes
        return any(least(size) < 1 and (size == 0 or not types.follows_from_inputs(size)) for size in sizes)

    def _sizes(self, value: Value | None) -> list[Dim]:
        inferred = self.context.types.of(value)
        items = inferred if isinstance(inferred, Vector) else [inferred]
        return [size for item in items if isinstance(item, Tensor) for size in item.dims]

    def _may_be_zero(self, size: Dim) -> bool:
        """Whether a size that follows from the inputs' sizes comes to 0 as one of those grows from its least."""
        if isinstance(size, int) or least(size) >= 1 or not self.context.types.follows_from_inputs(size):
            return False
        conditions = input_conditions(self.context.types)
        zeros = _zeros_of(size, tuple((key, self._least_sizes[key]) for key in sorted(size.symbols)))
        return any(all(each.holds({key: at}) for each in conditions if each.symbols == {key}) for key, at in zeros)

    @cached_property
    def _least_sizes(self) -> dict[str, int]:
        types = self.context.types
        accepted = accepted_shapes(types, {})
        return {key: accepted[place] for key, place in types.input_symbols.items()}

    @cached_property
    def _after_emptying_slice(self) -> set[Value]:
        cuts = self.find("pd_op.slice", "pd_op.strided_slice", "pd_op.split", "pd_op.diagonal", "pd_op.arange")
        return _downstream_of([op for op in cuts if any(map(self._may_be_zero, self._sizes(op.result)))])

    @cached_property
    def _after_selection(self) -> set[Value]:
        return _downstream_of(self.find(*SELECTING))

    @cached_property
    def _after_crop(self) -> set[Value]:
        pads = self.find("pd_op.pad3d")
        return _downstream_of([op for op in pads if any((size or 0) < 0 for size in self.numbers(op.operands[1]))])


@cache
def _zeros_of(size: Dim, start: tuple[tuple[str, int], ...]) -> list[tuple[str, int]]:
    """List each symbol and value at which the size is 0, with the other symbols left at `start`."""
    zeros = []
    for key, first in start:
        for at in range(first, first + _SCANNED_SIZES):
            with suppress(ZeroDivisionError):
                zeros += [(key, at)] if evaluate(size, {**dict(start), key: at}) <= 0 else []
    return zeros


def _downstream_of(ops: list[Operation]) -> set[Value]:
    found: set[Value] = set()
    pending = [result for op in ops for result in op.results]
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            for user in value.users:
                owner = user.parent if user.name == YIELD and user.parent else user
                pending += [*owner.results, *(argument for block in owner.blocks for argument in block.args)]
    return found
