"""The cases in which each of the predictor's fusions is right. One that has no envelope here is never let happen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from pirc.analysis.effects import uses_running_statistics
from pirc.ir import DType, Operation, Value
from pirc.ops.constants import constant_type
from pirc.ops.dims import Dim
from pirc.ops.registry import base_name
from pirc.ops.rules import UNTYPED, apply_rule
from pirc.ops.structure import COMBINE, WHILE, YIELD
from pirc.ops.tensors import Inferred, Tensor, declared, declared_shape
from pirc.targets import faults
from pirc.targets.cure import Cure
from pirc.targets.faults import Breach, Fault, unknown_fusion
from pirc.targets.fusions import Fusion, Site, concatenated, is_given_to_onednn, is_packed_attention
from pirc.targets.kernel_envelopes import MOST_RANK, may_be_one
from pirc.targets.predictor import Predictor, dtype_of

Doubt: TypeAlias = tuple[Fault, bool]  # and whether it is certain
Envelope: TypeAlias = Callable[[Site, Predictor], Iterator[Doubt]]
ENVELOPES: dict[str, Envelope] = {}  # by the fusion's step
_MISTYPING_STEPS = ("squeeze", "unsqueeze", "reshape")


def envelope(*steps: str) -> Callable[[Envelope], Envelope]:
    """Return a decorator that declares the envelope of the fusions that add one of these steps."""

    def declare(function: Envelope) -> Envelope:
        ENVELOPES.update(dict.fromkeys(steps, function))
        return function

    return declare


def fusion_breaches(predictor: Predictor) -> Iterator[Breach]:
    """Yield the first breach of each fused op. Its cure may prevent the later fusions anyway."""
    doomed: set[Operation] = set()
    for fusion in predictor.fuser.fusions:
        site = fusion.site
        if doomed.isdisjoint(node.core for node in site.nodes) and (doubt := next(_doubts(fusion, predictor), None)):
            doomed.update(op for node in site.nodes for op in node.ops)
            fault, is_certain = doubt
            yield Breach(site.op, fault, partial(Cure.keep_from_fusing, value=site.value), is_certain)
    for softmax in predictor.find("pd_op.softmax") if predictor.target.has_onednn else ():
        if is_packed_attention(softmax, predictor.fuser):
            keep_apart = partial(Cure.keep_from_fusing, value=softmax.operand(0))
            yield Breach(softmax, faults.ATTENTION_FUSION, keep_apart, softmax.attrs["axis"] not in (-1, 3))


def _unknown(case: str) -> Doubt:
    return unknown_fusion(f"a fusion with {case}"), False


def _doubts(fusion: Fusion, predictor: Predictor) -> Iterator[Doubt]:
    site, step = fusion.site, fusion.pattern.step
    ops = [op for node in site.nodes for op in node.ops]
    values = [*(op.operand(0) for op in ops if op.name != "pd_op.concat"), site.op.result]
    tensors = list(map(predictor.tensor, values))
    if (dtype := dtype_of(site.value)) is not DType.FLOAT32:
        has_own_kernel = step in ("linear", "relu", "weight scale") and fusion.pattern.becomes != "fused_matmul"
        if not (has_own_kernel and dtype is DType.FLOAT64):
            yield faults.DTYPE_FUSION, not has_own_kernel and dtype not in (DType.BFLOAT16, DType.INT8, DType.UINT8)
    if any(tensor is None or tensor.rank > MOST_RANK for tensor in tensors):
        yield _unknown("a tensor of this rank")
    elif any(map(predictor.may_be_empty, values)):
        yield _unknown("a tensor that may be empty")
    elif any(op.name == "pd_op.transpose" and len(op.attrs["perm"]) < 2 for op in ops):
        yield faults.AXES_FUSION, False  # the kernel only copies a vector
    elif step not in ENVELOPES:
        yield _unknown("these ops")
    else:
        yield from ENVELOPES[step](site, predictor)
    if step in _MISTYPING_STEPS and fusion.result and fusion.result.kind != "fused_elementwise_mul":
        yield from _mistyping(fusion, predictor)


def _dims(value: Value | None, predictor: Predictor) -> tuple[Dim, ...]:
    return tensor.dims if (tensor := predictor.tensor(value)) else ()


def _has_vector(matmul: Operation, predictor: Predictor) -> bool:
    return any(len(_dims(value, predictor)) < 2 for value in matmul.operands)


def _is_by_channel(bias: Value, output: Value | None, predictor: Predictor) -> bool:
    dims = _dims(output, predictor)
    return _dims(bias, predictor) in ((1, dims[1], *[1] * (len(dims) - 2)), (1,) if dims[1] == 1 else None)


@envelope("bias")
def _bias(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    """The kernel takes any list of numbers for one a channel."""
    if not _is_by_channel(site.other, site.value, predictor):
        yield faults.ADD_FUSION, len(declared_shape(site.other)) in (1, 2, 3) and declared_shape(site.value)[1] != 1
    if site.other not in predictor.constants:
        yield _unknown("a bias that is not folded")


@envelope("norm")
def _norm(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    convolution, *biases, norm = (node.core for node in site.nodes)
    if not uses_running_statistics(norm.attrs.get):
        yield faults.BATCH_STATISTICS, True
    groups = convolution.attrs["groups"]
    if convolution.name == "pd_op.conv2d_transpose" and groups > 1:
        yield faults.DECONVOLUTION_FUSION, declared_shape(convolution.operands[1])[:2] != (groups, 1)
    if not all(_is_by_channel(add.operand(1), convolution.result, predictor) for add in biases):
        yield _unknown("a bias that is not one a channel")
    if not predictor.constants.issuperset([*norm.inputs[1:], *(add.operand(1) for add in biases)]):
        yield _unknown("statistics that are computed")


@envelope("residual")
def _residual(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    """The kernel gives the sum the shape of the product."""
    first, own, added = site.nodes[0], _dims(site.value, predictor), _dims(site.other, predictor)
    pairs = list(zip(own[::-1], added[::-1], strict=False))
    if first.core.name != "pd_op.matmul":
        if own != added:
            yield faults.ADD_FUSION, any((size == 1) != (other == 1) for size, other in pairs)
        return
    if "joined heads" in first.steps or _has_vector(first.core, predictor):
        yield faults.RESIDUAL_FUSION, "joined heads" in first.steps and added == own
    if len(added) > len(own) or any(size == 1 != other for size, other in pairs):
        yield faults.ADD_FUSION, True
    lacks_axes = len(own) == MOST_RANK > len(added)
    if lacks_axes or any(may_be_one(size) and other not in (1, size) for size, other in pairs):
        yield faults.ADD_FUSION, False


@envelope("linear")
def _linear(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    """The kernel holds on to the buffer that its bias had in the first run."""
    is_constant = predictor.constants.issuperset([site.other, site.nodes[0].core.operand(1)])
    if not is_constant and is_given_to_onednn(site.nodes[0]):
        yield faults.COMPUTED_BIAS, site.other not in predictor.constants


@envelope("activation", "relu")
def _activation(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    first = site.nodes[0]
    if base_name(site.op.name) == "pd_op.leaky_relu" and predictor.target.version == "3.3":
        crashes = first.kind in ("conv2d", "fused_conv2d", "fused_matmul")
        yield (faults.LEAKY_RELU_FUSION, True) if crashes else _unknown("a leaky_relu")
    if {"activation", "relu"} & {*first.steps} or first.core.attrs.get("activation_type"):
        yield faults.DOUBLE_FUSION, True
    yield from _arithmetic(site, predictor)


def _arithmetic(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    """The fused kernel puts the larger operand first, and only the plain one broadcasts both."""
    op = site.nodes[0].core
    if op.short_name not in ("add", "subtract", "multiply", "divide"):
        return
    x, y, result = (_dims(value, predictor) for value in (*op.operands, op.result))
    if x != result and op.short_name in ("subtract", "divide"):
        is_smaller = -1 not in declared_shape(op.result) and declared_shape(op.operands[0]).count(1) > declared_shape(
            op.result
        ).count(1)
        yield faults.SWAPPED_OPERANDS, op.short_name == "divide" and (is_smaller or len(x) < len(result))
    if result not in (x, y) or not result:
        yield _unknown("operands that are both broadcast")


@envelope("concat")
def _concat(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    if any(item.op and predictor.fuser.nodes[item.op].steps for item in concatenated(site.nodes[0].core)):
        yield faults.CONCAT_FUSION, True
    if base_name(site.op.name) == "pd_op.leaky_relu" and predictor.target.version == "3.3":
        yield faults.LEAKY_RELU_FUSION, True
    yield _unknown("a concat")


@envelope("weight scale")
def _weight_scale(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    if site.op.attrs["bias"]:
        yield _unknown("a tiny bias, which it drops")


@envelope("operand scale")
def _operand_scale(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    if _has_vector(site.op, predictor):
        yield _unknown("a vector")


@envelope("scale")
def _scale(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    if "scale" in site.nodes[0].steps:
        yield faults.DOUBLE_FUSION, True
    if site.nodes[0].core.name == "pd_op.matmul" and _has_vector(site.nodes[0].core, predictor):
        yield _unknown("a vector")
    yield from _arithmetic(site, predictor)


@envelope("heads")
def _heads(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    """The kernel reads the operand where it lies, by strides."""
    matmul, perm = site.op, site.nodes[1].core.attrs["perm"]
    x, y = (_dims(value, predictor) for value in matmul.operands)
    if len(x) != len(y):
        yield _unknown("operands of two ranks")
    is_flipped = bool(matmul.attrs["transpose_y"])
    inner, columns = y[-2:][:: -1 if is_flipped else 1]
    if site.slot == 1 and may_be_one(inner) and columns != 1 and (perm[-2 if is_flipped else -1] != len(perm) - 1):
        yield faults.THIN_MATMUL, inner == 1
    if len(perm) - 1 not in perm[-2:]:
        yield _unknown("a matrix whose rows and columns are both strided")


@envelope("joined heads")
def _joined_heads(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    if any(len(_dims(value, predictor)) != 4 for value in site.nodes[0].core.operands):
        yield _unknown("operands of two ranks")


@envelope("tensordot")
def _tensordot(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    yield faults.TENSORDOT_FUSION, declared_shape(site.value) != declared_shape(site.nodes[0].result)


@envelope("shuffle")
def _shuffle(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    first, transpose, last = (node.core for node in site.nodes)
    x, split = _dims(first.operands[0], predictor), _dims(first.result, predictor)
    if _dims(last.result, predictor) != x:
        yield faults.FALSE_SHUFFLE, declared_shape(last.result) != declared_shape(first.operands[0])
    if split[:1] + split[3:] != x[:1] + x[2:] or transpose.attrs["perm"] != (0, 2, 1, 3, 4):
        yield faults.FALSE_SHUFFLE, False


@envelope("squeeze")
def _squeeze(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    squeeze = site.nodes[0].core
    dims, axes = _dims(squeeze.operands[0], predictor), site.ints(squeeze.operands[1]) or ()
    if any(dims[axis] != 1 for axis in axes):
        yield faults.AXES_FUSION, all(isinstance(dims[axis], int) for axis in axes)
    if len(squeeze.operand(0).uses) > 1:  # the kernel drops the axes from its operand too
        yield _unknown("an operand that another op reads")
    if len(axes) > 1 or axes[0] < 0:
        yield _unknown("several axes, or a negative one")


@envelope("unsqueeze")
def _unsqueeze(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    axes = site.ints(site.op.operands[1]) or ()
    if len(axes) != 1 or axes[0] < 0:
        yield faults.AXES_FUSION, min(axes, default=0) >= 0 and list(axes) != sorted(axes)
    if not _dims(site.value, predictor):
        yield _unknown("a tensor without axes")
    yield from _arithmetic(site, predictor)


@envelope("reshape")
def _reshape(site: Site, predictor: Predictor) -> Iterator[Doubt]:
    if not _dims(site.op.result, predictor) or not _dims(site.value, predictor):
        yield _unknown("a tensor without axes")


def _mistyping(fusion: Fusion, predictor: Predictor) -> Iterator[Doubt]:
    """The fused op is declared as if it had no such step, which every later fusion and every list trips over."""
    site = fusion.site
    result, is_early = site.op.result, fusion.pattern.step == "squeeze"
    stated = declared(site.value.type)
    if is_early and isinstance(source := declared(site.nodes[0].core.operand(0).type), Tensor):
        perm = site.op.attrs["perm"]
        stated = source.like([*(source.dims[axis] for axis in perm), *source.dims[len(perm) :]])
    if not isinstance(stated, Tensor) or stated.shape == declared_shape(result):
        return
    for user in result.users:
        steps = predictor.fuser.nodes[user].steps
        if user.name in (COMBINE, WHILE, YIELD):
            yield faults.TRANSPOSE_FUSION, not _may_be_alike(stated.shape, declared_shape(result))
        elif steps if is_early else {"unsqueeze", "reshape"} & {*steps}:
            is_linear = site.nodes[0].kind == "fc"
            yield faults.TRANSPOSE_FUSION, not is_linear and _is_refused(user, result, stated, predictor)
        elif is_early and user.name in ("pd_op.add", "pd_op.matmul", "pd_op.reshape"):
            yield faults.TRANSPOSE_FUSION, False  # a fusion that goes by shapes might now match


def _as_declared(operand: Value | None) -> Inferred:
    return None if operand is None else constant_type(operand) or UNTYPED


def _is_refused(user: Operation, value: Value, stated: Tensor, predictor: Predictor) -> bool:
    """Whether Paddle throws as it builds the op anew, with the value declared so."""
    facts = predictor.context.table.facts(user)
    if facts is None or _may_be_alike(stated.shape, declared_shape(value)):
        return False
    operands = [stated if each is value else _as_declared(each) for each in user.operands]
    return apply_rule(facts, operands, user.attrs, (None,) * len(user.results)).fault is not None


def _may_be_alike(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return len(first) == len(second) and all(a == b or -1 in (a, b) for a, b in zip(first, second, strict=True))
