"""Patterns on which the predictor's own passes go wrong."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.ir import DType, Operation, TensorType, Value
from pirc.ops.constants import constant_ints
from pirc.ops.structure import COMBINE, IF, YIELD, is_persistable
from pirc.passes.targets import TARGETS
from pirc.passes.targets.fault import WITH_ONEDNN, Fault
from pirc.passes.targets.lowering import Lowering, dtype_of, names, only_for
from pirc.passes.targets.replacement import KEPT, Replacement

ADD, MATMUL, RESHAPE, TRANSPOSE = "pd_op.add", "pd_op.matmul", "pd_op.reshape", "pd_op.transpose"
_CONV2D = names("conv2d depthwise_conv2d")
_ACTIVATIONS = names("abs clip gelu hardsigmoid hardswish leaky_relu mish relu relu6 sigmoid sqrt swish tanh")
_ARITHMETIC = names("add subtract multiply divide")
_MOST_CONCATENATED = 6


def _convolution_steps(value: Value | None) -> int | None:
    """How many biases, batch norms and residuals lie between a convolution and the value, if they all fuse into it."""
    if only_for(value, *_CONV2D):
        return 0
    step = only_for(value, ADD, "pd_op.batch_norm")
    counts = map(_convolution_steps, step.operands[:2] if step else ())
    return next((count + 1 for count in counts if count is not None and count < 3), None)


def _is_fused_matmul(value: Value | None) -> bool:
    """As against a bare matmul, or one that became an `fc`."""
    if reshape := only_for(value, RESHAPE):
        transpose = only_for(reshape.operands[0], TRANSPOSE)
        return bool(transpose and only_for(transpose.operands[0], MATMUL))
    if add := only_for(value, ADD):
        for product, other in (add.inputs, add.inputs[::-1]):
            if matmul := only_for(product, MATMUL):
                if _takes_in_operand(matmul) or not _becomes_fc(matmul, other):
                    return True
            elif only_for(product, RESHAPE) and _is_fused_matmul(product):
                return True
    matmul = only_for(value, MATMUL)
    return matmul is not None and _takes_in_operand(matmul)


def _takes_in_operand(matmul: Operation) -> bool:
    for operand in matmul.inputs:
        scale, transpose = only_for(operand, "pd_op.scale"), only_for(operand, TRANSPOSE)
        if (scale and not scale.attrs.get("bias")) or (transpose and only_for(transpose.operands[0], RESHAPE)):
            return True
    return False


def _becomes_fc(matmul: Operation, bias: Value) -> bool:
    weight = matmul.operand(1).type
    if not (isinstance(weight, TensorType) and isinstance(bias.type, TensorType) and weight.rank == 2):
        return False
    is_plain = not (matmul.attrs.get("transpose_x") or matmul.attrs.get("transpose_y"))
    return (
        is_plain and is_persistable(matmul.operand(1)) and bias.type.shape in (weight.shape[1:], (1, weight.shape[1]))
    )


def _concatenated(value: Value | None) -> list[Value]:
    concat = only_for(value, "pd_op.concat")
    combine = only_for(concat.operands[0], COMBINE) if concat else None
    return combine.inputs if combine and len(combine.inputs) <= _MOST_CONCATENATED else []


def _fused_leaky_relus(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.find("pd_op.leaky_relu"):
        x = op.operands[0]
        is_of_convolutions = {_convolution_steps(item) for item in _concatenated(x)} == {0}
        if _convolution_steps(x) is not None or is_of_convolutions or _is_fused_matmul(x):
            yield op


def _is_fused_convolution(value: Value) -> bool:
    activation = only_for(value, *_ACTIVATIONS)
    return _convolution_steps(activation.operands[0]) is not None if activation else bool(_convolution_steps(value))


def _activated_concats(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.find(*_ACTIVATIONS):
        if (items := _concatenated(op.operands[0])) and all(map(_is_fused_convolution, items)):
            yield op


def _fused_in_other_dtypes(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.find(*_ACTIVATIONS):
        if dtype_of(op.operands[0]) is not DType.FLOAT32 and only_for(op.operands[0], *_ARITHMETIC):
            yield op


def _mistyped_transposes(lowering: Lowering) -> Iterator[Operation]:
    """The fused op is declared with the type of its operand, which only a list and a yield check."""
    for op in lowering.find(RESHAPE, "pd_op.unsqueeze", TRANSPOSE):
        first = only_for(op.operands[0], "pd_op.squeeze" if op.name == TRANSPOSE else TRANSPOSE)
        if first is None or not any(user.name in (COMBINE, YIELD) for user in op.result.users):
            continue
        numbers = constant_ints((first if op.name == TRANSPOSE else op).operands[1])
        if numbers is not None and not (op.name == RESHAPE and 0 in numbers):
            declared = first.operand(0) if op.name == TRANSPOSE else first.result
            if not _may_be_alike(declared, op.result):
                yield op


def _may_be_alike(first: Value, second: Value) -> bool:
    a, b = first.type, second.type
    if not (isinstance(a, TensorType) and isinstance(b, TensorType) and a.rank == b.rank):
        return False
    return all(-1 in sizes or sizes[0] == sizes[1] for sizes in zip(a.shape, b.shape, strict=True))


def _keep_apart(new: Replacement) -> None:
    new.keep_from_fusing(new.op.operand(0))


def _hide_condition(new: Replacement) -> None:
    condition = new.op.operand(0)
    true = new.make("assign_value", shape=(), dtype=DType.BOOL, values=(True,), **KEPT)
    new.feed(0, new.make("logical_and", condition, true, **KEPT))


FAULTS = [
    Fault(
        "constant-if",
        TARGETS,
        pattern="an if whose condition follows from constants",
        symptom='throws "The size 0 of regions must be equal to 2"',
        remedy="puts the branch in its place",
        find=lambda lowering: [op for op in lowering.find(IF) if lowering.would_fold(op, lowering.constants)],
        cure=_hide_condition,
    ),
    Fault(
        "leaky-relu-fusion",
        ["3.3+onednn"],
        pattern="a leaky_relu after a convolution or a fused matmul",
        symptom='crashes with "Segmentation fault"',
        remedy="keeps them from being fused",
        find=_fused_leaky_relus,
        cure=_keep_apart,
    ),
    Fault(
        "concat-fusion",
        WITH_ONEDNN,
        pattern="an activation after a concat of convolutions with biases",
        symptom='throws "The drr attr [fuse_activation] is not found in the map"',
        remedy="keeps them from being fused",
        find=_activated_concats,
        cure=_keep_apart,
    ),
    Fault(
        "dtype-fusion",
        WITH_ONEDNN,
        pattern="an activation after arithmetic that is not in float32",
        symptom="fuses them into a float32 kernel, and gives garbage",
        remedy="keeps them from being fused",
        find=_fused_in_other_dtypes,
        cure=_keep_apart,
    ),
    Fault(
        "transpose-fusion",
        WITH_ONEDNN,
        pattern="a transpose and a reshape before a concat",
        symptom='throws "The type … of outputs[0][0] must be equal to type … of inputs[0]"',
        remedy="keeps them from being fused",
        find=_mistyped_transposes,
        cure=_keep_apart,
    ),
]
