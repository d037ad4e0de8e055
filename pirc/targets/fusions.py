"""Which ops the predictor's oneDNN passes fuse. They look at the declared types, and at no dtype."""

from __future__ import annotations

from pirc.ir import Operation, TensorType, Value
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, is_persistable
from pirc.targets.lowering import NEVER_FOLDED, names, only_for

ADD, BATCH_NORM, MATMUL, SCALE = "pd_op.add", "pd_op.batch_norm", "pd_op.matmul", "pd_op.scale"
RESHAPE, SQUEEZE, TRANSPOSE, UNSQUEEZE = "pd_op.reshape", "pd_op.squeeze", "pd_op.transpose", "pd_op.unsqueeze"
CONV2D, DECONVOLUTION = names("conv2d depthwise_conv2d"), "pd_op.conv2d_transpose"
ACTIVATIONS = names("abs clip gelu hardsigmoid hardswish leaky_relu mish relu relu6 sigmoid sqrt swish tanh")
_ARITHMETIC = names("add subtract multiply divide")
_MOST_CONCATENATED = 6


def shape_of(value: Value) -> tuple[int, ...]:
    return value.type.shape if isinstance(value.type, TensorType) else ()


def fused_operands(op: Operation) -> list[Value]:
    """Those whose ops would become one with this one."""
    name, x = base_name(op.name), op.operands[0] if op.operands else None
    if op.name == MATMUL:
        return [value for value in op.inputs if _is_scaled(value) or fused_reshape(value)]
    if op.name == ADD:
        return [value for value in op.inputs if only_for(value, MATMUL) or _joins_convolution(op, value)]
    if name in ACTIVATIONS:
        is_fused = bool(only_for(x, MATMUL, "pd_op.softplus", *_ARITHMETIC)) or convolution_steps(x) is not None
    elif name == BATCH_NORM:
        is_fused = bool(only_for(x, DECONVOLUTION)) or convolution_steps(x) is not None
    elif op.name == SCALE:
        is_fused = _only_multiplies(op) and bool(only_for(x, MATMUL, *_ARITHMETIC))
    elif op.name in (RESHAPE, UNSQUEEZE):
        is_fused = fuses_into_transpose(op) or (op.name == RESHAPE and _ends_attention(op))
    elif op.name == TRANSPOSE:
        squeeze = only_for(x, SQUEEZE)
        is_fused = squeeze is not None and constant_ints(squeeze.operands[1]) is not None
    else:
        is_fused = False
    return [x] if x and is_fused else []


def is_rebuilt(op: Operation) -> bool:
    """Whether a fusion makes it anew, and so infers its type again."""
    return bool(fused_operands(op)) or any(op.result in fused_operands(user) for user in op.result.users)


def _only_multiplies(scale: Operation) -> bool:
    return not scale.attrs.get("bias") and constant_scalar(scale.operands[1]) is not None


def _is_scaled(value: Value) -> bool:
    return (scale := only_for(value, SCALE)) is not None and _only_multiplies(scale)


def fused_reshape(operand: Value) -> Operation | None:
    """The reshape that a matmul takes in, with the transpose that lies between them."""
    transpose = only_for(operand, TRANSPOSE)
    reshape = only_for(transpose.operands[0], RESHAPE) if transpose else None
    sizes = constant_ints(reshape.operands[1]) if reshape else None
    return reshape if sizes is not None and 2 <= len(sizes) <= 4 else None


def fuses_into_transpose(op: Operation) -> bool:
    """Of a reshape or an unsqueeze."""
    numbers = constant_ints(op.operands[1]) if only_for(op.operands[0], TRANSPOSE) else None
    return numbers is not None and not (op.name == RESHAPE and 0 in numbers) and not _ends_attention(op)


def _ends_attention(reshape: Operation) -> bool:
    """A matmul takes in the transpose and the reshape that join its heads again."""
    transpose = only_for(reshape.operands[0], TRANSPOSE)
    if transpose is None or transpose.attrs.get("perm") != (0, 2, 1, 3) or reshape.name != RESHAPE:
        return False
    return bool(only_for(transpose.operands[0], MATMUL)) and len(constant_ints(reshape.operands[1]) or ()) == 3


def is_weight(value: Value, depth: int = 8) -> bool:
    """As the bias fusions see it, once constants are folded. A longer chain of those is rare."""
    op = value.op
    if is_persistable(value) or op is None or op.regions or op.name in NEVER_FOLDED or not depth:
        return is_persistable(value)
    return all(is_weight(operand, depth - 1) for operand in op.inputs[: 1 if op.name == RESHAPE else None])


def displaces_fused(op: Operation) -> bool:
    """Whether it would be fused into an op that has one of its kind already, and has room for one only."""
    value = op.operands[0]
    if op.name == SCALE:
        return _only_multiplies(op) and (first := only_for(value, SCALE)) is not None and bool(fused_operands(first))
    activation = only_for(value, *ACTIVATIONS)
    add = only_for(activation.operands[0], ADD) if activation else None
    matmul = only_for(add.operands[0], MATMUL) if add else None
    return bool(matmul and becomes_fc(matmul)) or bool(activation and only_for(activation.operands[0], "pd_op.fc"))


def _joins_convolution(add: Operation, value: Value) -> bool:
    """Whether the add's other operand becomes the bias or the residual of the convolution that makes this one."""
    other = add.operand(1) if value is add.operands[0] else add.operand(0)
    shape = shape_of(other)
    is_bias = other is add.operands[1] and is_weight(other) and (len(shape) == 1 or shape == (1, *shape[1:2], 1, 1))
    if is_bias:
        return bool(only_for(value, DECONVOLUTION, *CONV2D))
    return shape == shape_of(value) and convolution_steps(value, may_have_residual=False) is not None


def convolution_steps(value: Value | None, may_have_residual: bool = True) -> int | None:
    """How many biases, batch norms and residuals lie between a convolution and the value, if all fuse into it."""
    if only_for(value, *CONV2D):
        return 0
    step = only_for(value, ADD, BATCH_NORM)
    if step is None:
        return None
    if step.name == ADD and shape_of(step.operand(0)) == shape_of(step.operand(1)) and not is_weight(step.operand(1)):
        counts = [convolution_steps(each, False) for each in step.inputs] if may_have_residual else []
    elif step.name == ADD:
        counts = [0] if only_for(step.operands[0], *CONV2D) and is_weight(step.operand(1)) else []
    else:
        counts = [None if only_for(step.operands[0], BATCH_NORM) else convolution_steps(step.operands[0], False)]
    return next((count + 1 for count in counts if count is not None), None)


def becomes_fc(matmul: Operation) -> bool:
    (x, weight), users = matmul.inputs, matmul.result.users
    if len(matmul.result.uses) != 1 or users[0].name != ADD or fused_operands(matmul):
        return False
    shape, bias = shape_of(weight), users[0].operand(1)
    is_plain = not (matmul.attrs.get("transpose_x") or matmul.attrs.get("transpose_y"))
    has_weight = is_persistable(weight) and len(shape) == 2 and len(shape_of(x)) >= 2 and shape_of(x)[-1] == shape[0]
    return is_plain and has_weight and bias is not matmul.result and shape_of(bias) in (shape[1:], (1, shape[1]))


def is_fused_matmul(value: Value | None) -> bool:
    """Whether an op that is already a `fused_matmul` makes it by the time that activations are fused."""
    if reshape := only_for(value, RESHAPE):
        return _ends_attention(reshape)
    if matmul := only_for(value, MATMUL):
        return bool(fused_operands(matmul))
    add = only_for(value, ADD)
    for product in add.inputs if add else ():
        matmul = only_for(product, MATMUL)
        if (matmul and not becomes_fc(matmul)) or (only_for(product, RESHAPE) and is_fused_matmul(product)):
            return True
    return False


def concatenated(value: Value | None) -> list[Value]:
    """The items of the concat that makes it, if an activation could move through that."""
    concat = only_for(value, "pd_op.concat")
    combine = only_for(concat.operands[0], COMBINE) if concat else None
    return combine.inputs if combine and len(combine.inputs) <= _MOST_CONCATENATED else []
