"""What a predictor makes of a model: which ops it folds, which it fuses, and which it gives to oneDNN.

All of it was read off the programs that Paddle prints with FLAGS_print_ir=1.
"""

from __future__ import annotations

from collections import defaultdict
from enum import IntEnum
from functools import cached_property

from pirc.analysis.constants import repeated_ops
from pirc.analysis.context import AnalysisContext
from pirc.ir import NULL_TYPE, DType, Operation, TensorType, Value, VectorType
from pirc.ops import traits
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, FED_INPUTS, ITEM_AT, OUTPUTS, PARAMETERS, SPLIT, WHILE
from pirc.ops.tensors import Tensor
from pirc.targets import Target


def names(text: str) -> frozenset[str]:
    return frozenset(f"pd_op.{name}" for name in text.split())


CONVOLUTIONS = names("conv2d depthwise_conv2d conv3d conv2d_transpose")
KEEP_LAYOUT = names(
    "abs add add_n batch_norm cast clip concat elu exp gelu hardswish layer_norm leaky_relu log_softmax lrn mish "
    "multiply pool2d prelu relu relu6 round scale sigmoid softmax softplus split split_with_num sqrt subtract swish "
    "tanh bilinear_interp nearest_interp"
)
_ONEDNN_OPS = (
    CONVOLUTIONS
    | KEEP_LAYOUT
    | names("fc flatten matmul max mean min pad pad3d prior_box reshape slice squeeze stack sum transpose")
)
_TAKE_ACTIVATIONS = names("add batch_norm conv2d depthwise_conv2d matmul multiply softplus subtract")
ONEDNN_DTYPES = (DType.FLOAT32, DType.BFLOAT16)
NEVER_FOLDED = {*FED_INPUTS, *OUTPUTS, COMBINE, "pd_op.assign_value"}


class Layout(IntEnum):
    """How a tensor lies in memory. Of two, oneDNN gives a result the later."""

    PADDLE = 0  # it does not come from oneDNN
    PLAIN = 1  # as Paddle would have it
    CHANNELS_LAST = 2
    BLOCKED = 3  # such as nChw8c


def dtype_of(value: Value | None) -> DType | None:
    """Of a list, that of its first item."""
    type = value.type if value else None
    type = type.items[0] if isinstance(type, VectorType) and type.items else type
    return type.dtype if isinstance(type, TensorType) else None


def only_for(value: Value | None, *op_names: str) -> Operation | None:
    """The op that makes the value, if it is one of these and the value has one use: what a fusion may swallow."""
    if value is None or value.op is None or len(value.uses) != 1 or value.users[0].block is not value.block:
        return None
    return value.op if base_name(value.op.name) in op_names else None


class Lowering:
    """Holds of the program as it was when this was made."""

    def __init__(self, context: AnalysisContext, target: Target) -> None:
        self.context = context
        self.target = target
        self.ops = context.program.walk()
        self._by_name: dict[str, list[Operation]] = defaultdict(list)
        for op in self.ops:
            self._by_name[base_name(op.name)].append(op)

    def find(self, *op_names: str) -> list[Operation]:
        """With their inplace variants."""
        return [op for name in op_names for op in self._by_name[base_name(name)]]

    def in_onednn(self, *op_names: str) -> list[Operation]:
        return [op for op in self.find(*op_names) if self.runs_in_onednn(op)]

    def tensor(self, value: Value | None) -> Tensor | None:
        return self.context.types.tensor(value)

    def runs_in_onednn(self, op: Operation) -> bool:
        is_candidate = self.target.has_onednn and base_name(op.name) in _ONEDNN_OPS and bool(op.operands)
        return is_candidate and dtype_of(op.operands[0]) in ONEDNN_DTYPES

    @cached_property
    def constants(self) -> set[Value]:
        """The weights, and what the predictor folds into more of them."""
        constants: set[Value] = set()
        for op in self.ops:
            if op.name in PARAMETERS or (self.would_fold(op, constants) and not op.regions):
                constants.update(op.results)
        return constants

    def would_fold(self, op: Operation, constants: set[Value]) -> bool:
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
        """It, and the results that the predictor finds to be the same and makes one with it."""
        return [op.results[value.index] for op in self._merged[value.op]] if value.op in self._merged else [value]

    def layout(self, value: Value | None) -> Layout:
        return self._layouts.get(value, Layout.PADDLE)

    @cached_property
    def _layouts(self) -> dict[Value | None, Layout]:
        layouts: dict[Value | None, Layout] = {}
        for op in self.ops if self.target.has_onednn else ():
            inherited = max((layouts.get(operand, Layout.PADDLE) for operand in op.operands), default=Layout.PADDLE)
            if op.name in (COMBINE, SPLIT, ITEM_AT):
                layouts.update(dict.fromkeys(op.results, inherited))
            elif self.runs_in_onednn(op) and op.result not in self.constants:
                layouts[op.result] = self._result_layout(op, inherited)
            elif base_name(op.name) == "pd_op.hardsigmoid" and only_for(op.operands[0], *_TAKE_ACTIVATIONS):
                layouts[op.result] = inherited  # oneDNN has it only as part of another op
        return layouts

    def _result_layout(self, op: Operation, inherited: Layout) -> Layout:
        if op.name in CONVOLUTIONS:
            return self._convolution_layout(op)
        return max(inherited, Layout.PLAIN) if base_name(op.name) in KEEP_LAYOUT else Layout.PLAIN

    def _convolution_layout(self, op: Operation) -> Layout:
        """Blocked if oneDNN 3.6 chooses that with either AVX-512 or AVX2."""
        weight, groups = self.tensor(op.operands[1]), op.attrs.get("groups", 1)
        if groups <= 1 and op.name == "pd_op.conv2d_transpose":
            return Layout.BLOCKED
        if groups <= 1 or weight is None or weight.rank < 2:
            return Layout.CHANNELS_LAST
        sizes = (weight.shape[0] // groups, weight.shape[1])  # the channels of one group, on either side
        is_dilated = max(op.attrs.get("dilations") or [1]) > 1
        if (all(size % 4 == 0 for size in sizes) and min(sizes) <= 16) or (sizes == (1, 1) and is_dilated):
            return Layout.BLOCKED
        if op.name != "pd_op.conv2d_transpose" or min(sizes) > 16:
            return Layout.CHANNELS_LAST
        return Layout.BLOCKED if sizes == (1, 1) else Layout.PLAIN

    @cached_property
    def _led_by_plain(self) -> set[Value]:
        """Of two layouts, oneDNN may also give a result that of its first operand, or of any item of a list."""
        found: set[Value] = set()
        for op in self.ops:
            is_kept = base_name(op.name) in KEEP_LAYOUT and self.layout(op.result) > Layout.PLAIN
            leaders = op.operands if op.name == COMBINE else op.operands[:1] if is_kept else ()
            if any(leader in found or self.layout(leader) <= Layout.PLAIN for leader in leaders):
                found.add(op.result)
        return found

    def lies_plainly(self, value: Value) -> bool:
        """Whether it comes from oneDNN, and yet may lie as Paddle would have it."""
        if value in self._led_by_plain:
            return True
        # What is blocked on one processor may have its channels last on another.
        if self.layout(value) >= Layout.CHANNELS_LAST and (tensor := self.tensor(value)):
            return tensor.dims[1:2] == (1,) or set(tensor.dims[2:]) <= {1}
        return self.layout(value) is Layout.PLAIN
