"""Patterns on which the predictor's own passes go wrong."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from pirc.ir import DType, Operation, Value
from pirc.ops.constants import constant_type
from pirc.ops.rules import UNTYPED, apply_rule
from pirc.ops.structure import COMBINE, IF, WHILE, YIELD
from pirc.ops.tensors import Inferred, Tensor, declared
from pirc.targets import TARGETS, fusions
from pirc.targets.cure import KEPT, Cure
from pirc.targets.fault import WITH_ONEDNN, Fault
from pirc.targets.fusions import (
    ACTIVATIONS,
    ADD,
    BATCH_NORM,
    DECONVOLUTION,
    MATMUL,
    RESHAPE,
    TRANSPOSE,
    UNSQUEEZE,
    concatenated,
    convolution_steps,
    fused_operands,
    shape_of,
)
from pirc.targets.lowering import Lowering, dtype_of, only_for

_FC = "pd_op.fc"
_FUSED_DTYPES = (DType.FLOAT32, DType.BFLOAT16, DType.INT8, DType.UINT8)


def _fused_leaky_relus(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.find("pd_op.leaky_relu"):
        x = op.operands[0]
        is_of_convolutions = {convolution_steps(item) for item in concatenated(x)} == {0}
        if convolution_steps(x) is not None or is_of_convolutions or fusions.is_fused_matmul(x):
            yield op


def _is_fused_convolution(value: Value) -> bool:
    activation = only_for(value, *ACTIVATIONS)
    return convolution_steps(activation.operands[0]) is not None if activation else bool(convolution_steps(value))


def _activated_concats(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.find(*ACTIVATIONS):
        if (items := concatenated(op.operands[0])) and all(map(_is_fused_convolution, items)):
            yield op


def _fused_in_other_dtypes(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.ops:
        if any(dtype_of(value) not in _FUSED_DTYPES for value in fused_operands(op)):
            yield op


def _misfused_adds(lowering: Lowering) -> Iterator[Operation]:
    """A list of numbers is taken for one bias a channel, and a residual is taken to have the shape of the sum."""
    for op in lowering.find(ADD):
        for value in fused_operands(op):
            other = op.operand(1) if value is op.operands[0] else op.operand(0)
            own, added = lowering.tensor(value), lowering.tensor(other)
            if own is None or added is None:
                continue
            pairs = list(zip_longest(own.dims[::-1], added.dims[::-1], fillvalue=1))
            if only_for(value, MATMUL):
                is_wrong = any(size == 1 and wanted != 1 for size, wanted in pairs) or added.rank > own.rank
            elif shape_of(value) == shape_of(other):
                is_wrong = any((size == 1) != (wanted == 1) for size, wanted in pairs)
            else:
                is_wrong = added.rank == 1 and not own.dims[1] == added.dims[0] == 1
            if is_wrong:
                yield op


def _computed_biases(lowering: Lowering) -> Iterator[Operation]:
    """oneDNN's fc holds on to the buffer that its bias had in the first run."""
    for op in lowering.in_onednn(ADD):
        matmul = only_for(op.operands[0], MATMUL)
        if matmul and fusions.becomes_fc(matmul) and op.operands[1] not in lowering.constants:
            yield op
    for op in lowering.in_onednn(_FC):
        if op.operands[2] is not None and op.operands[2] not in lowering.constants:
            yield op


def _add_bias_apart(new: Cure) -> None:
    if new.op.name != _FC:
        _keep_apart(new)
        return
    x, weight, bias = new.op.inputs
    total = new.make("add", new.again(x, weight, None, activation_type=""), bias)
    activation = new.op.attrs.get("activation_type")
    new.replace(new.make(activation, total) if activation else total)


def _open_residuals(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.find(ADD):
        if fused_operands(op) and shape_of(op.operand(0)) == shape_of(op.operand(1)):
            x, y = map(lowering.tensor, op.operands)
            if x and y and x.dims != y.dims:
                yield op


def _grouped_deconvolutions(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.find(BATCH_NORM):
        if deconvolution := only_for(op.operands[0], DECONVOLUTION):
            groups = deconvolution.attrs.get("groups", 1)
            if groups > 1 and shape_of(deconvolution.operand(1))[:2] != (groups, 1):
                yield op


def _mistyped_transposes(lowering: Lowering) -> Iterator[Operation]:
    """A `fused_transpose` is declared as if it only transposed, which later fusions and every list trip over."""
    for op in lowering.find(RESHAPE, UNSQUEEZE):
        if fusions.fuses_into_transpose(op):
            stated = declared(op.operand(0).type)
            if isinstance(stated, Tensor) and _trips(op.result, stated, lowering, is_late=True):
                yield op
    for op in lowering.find(TRANSPOSE):
        for squeezed in fused_operands(op):
            source, perm = declared(squeezed.op.operand(0).type if squeezed.op else squeezed.type), op.attrs["perm"]
            if isinstance(source, Tensor):
                stated = source.like([*(source.dims[axis] for axis in perm), *source.dims[len(perm) :]])
                if _trips(op.result, stated, lowering, is_late=False):
                    yield op


def _trips(start: Value, stated: Tensor, lowering: Lowering, is_late: bool) -> bool:
    """Whether Paddle throws if the value is declared so. After a late fusion, only those of reshapes follow."""
    pending = [(start, stated)]
    while pending:
        value, stated = pending.pop()
        for user in [] if _may_be_alike(stated.shape, shape_of(value)) else value.users:
            if user.name in (COMBINE, WHILE, YIELD):
                return True
            facts = lowering.context.table.facts(user)
            if facts and user.results and (_is_rebuilt_late(user) if is_late else fusions.is_rebuilt(user)):
                operands = [stated if each is value else _as_declared(each) for each in user.operands]
                outcome = apply_rule(facts, operands, user.attrs, (None,) * len(user.results))
                # With another rank, an fc's check of its rows fails even where a size is open.
                is_misread = is_late and user.name == MATMUL and stated.rank != len(shape_of(value))
                if outcome.fault is not None or is_misread:
                    return True
                pending += [(user.result, each) for each in outcome.results[:1] if isinstance(each, Tensor)]
    return False


def _as_declared(operand: Value | None) -> Inferred:
    return None if operand is None else constant_type(operand) or UNTYPED


def _is_rebuilt_late(op: Operation) -> bool:
    last = op.result.users[0] if op.name == MATMUL and fusions.becomes_fc(op) else op
    if len(last.result.uses) != 1 or (last is op and op.name != TRANSPOSE):
        return False
    return last.result.users[0].name in (RESHAPE, UNSQUEEZE)


def _may_be_alike(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return len(first) == len(second) and all(a == b or -1 in (a, b) for a, b in zip(first, second, strict=True))


def _keep_apart(new: Cure) -> None:
    for value in fused_operands(new.op) or new.op.inputs[:1]:
        new.keep_from_fusing(value)


def _inline(new: Cure) -> None:
    """Where the weights are missing, the condition is tied to an op that Paddle never folds."""
    true = new.make("assign_value", shape=(), dtype=DType.BOOL, values=(True,), **KEPT)
    new.feed(0, new.make("logical_and", new.op.operand(0), true, **KEPT))


FAULTS = [
    Fault(
        "constant-if",
        TARGETS,
        pattern="an if whose condition follows from constants",
        symptom='throws "The size 0 of regions must be equal to 2"',
        remedy="puts the branch in its place",
        find=lambda lowering: [op for op in lowering.find(IF) if lowering.would_fold(op, lowering.constants)],
        cure=_inline,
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
        "double-fusion",
        WITH_ONEDNN,
        pattern="two activations or two scales in a row after a linear layer",
        symptom="drops the first, and gives wrong numbers",
        remedy="keeps them from being fused",
        find=lambda lowering: filter(fusions.displaces_fused, lowering.in_onednn(*ACTIVATIONS, fusions.SCALE)),
        cure=_keep_apart,
    ),
    Fault(
        "dtype-fusion",
        WITH_ONEDNN,
        pattern="ops that it fuses, in a dtype that oneDNN lacks",
        symptom='gives garbage, or throws "Ctx should have corresponding OpInfo pd_op.fused_transpose"',
        remedy="keeps them from being fused",
        find=_fused_in_other_dtypes,
        cure=_keep_apart,
    ),
    Fault(
        "add-fusion",
        WITH_ONEDNN,
        pattern="an add that broadcasts, after a convolution or a matmul",
        symptom='gives wrong numbers, or throws "std::exception"',
        remedy="keeps them from being fused",
        find=_misfused_adds,
        cure=_keep_apart,
    ),
    Fault(
        "computed-bias",
        WITH_ONEDNN,
        pattern="a linear layer whose bias is no weight",
        symptom="gives garbage from the second run on",
        remedy="keeps them from being fused",
        find=_computed_biases,
        cure=_add_bias_apart,
    ),
    Fault(
        "deconvolution-fusion",
        WITH_ONEDNN,
        pattern="a batch norm after a grouped transposed convolution",
        symptom='gives wrong numbers, or throws "Broadcast dimension mismatch"',
        remedy="keeps them from being fused",
        find=_grouped_deconvolutions,
        cure=_keep_apart,
    ),
    Fault(
        "transpose-fusion",
        WITH_ONEDNN,
        pattern="a transpose beside a reshape, before a concat or another fusion",
        symptom='throws "The type … of outputs[0][0] must be equal to type … of inputs[0]", or on a size',
        remedy="keeps them from being fused",
        find=_mistyped_transposes,
        cure=_keep_apart,
    ),
]

# Most such adds never broadcast, so no model is blamed for one. But an edit must not bring one in.
OPEN_RESIDUAL = Fault(
    "open-residual",
    WITH_ONEDNN,
    pattern="a fused add that may broadcast at run time",
    symptom='gives wrong numbers, or throws "std::exception"',
    remedy="keeps them from being fused",
    find=_open_residuals,
    cure=_keep_apart,
)
