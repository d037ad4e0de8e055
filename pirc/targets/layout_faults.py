"""oneDNN keeps the result of a convolution in a layout of its own, which some of Paddle's kernels misread."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.ir import Operation, Value
from pirc.ops import traits
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, WHILE, YIELD
from pirc.targets.cure import KEPT, Cure
from pirc.targets.fault import WITH_ONEDNN, Fault
from pirc.targets.fusions import MATMUL, becomes_fc, fused_reshape
from pirc.targets.lowering import KEEP_LAYOUT, ONEDNN_DTYPES, Layout, Lowering, dtype_of, names, only_for

_CHANNELS_FIRST = {"NHWC": "NCHW", "NDHWC": "NCDHW"}
_UNARY = names("relu relu6 gelu hardswish hardsigmoid leaky_relu sigmoid silu swish tanh")
_COPY_LAYOUT = names(
    "assign full_like index_select instance_norm logsumexp prod set_value set_value_with_tensor unbind where"
)
_READ_NO_LAYOUT = {COMBINE, *names("fetch shape shape64")}
_TAKE_ANY_LAYOUT = names("assign silu swish")
_DROP_AXES = names("flatten reshape slice squeeze")
_HAND_DESCRIPTION_ON = KEEP_LAYOUT - names("add add_n concat multiply subtract")


def _channels_last(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.ops:
        if op.attrs.get("data_format") in _CHANNELS_FIRST and lowering.runs_in_onednn(op):
            yield op


def _put_channels_first(new: Cure) -> None:
    x = new.op.operand(0)
    rank = new.tensor(x).rank
    to_first, to_last = (0, rank - 1, *range(1, rank - 1)), (0, *range(2, rank), 1)
    result = new.again(_transposed(new, x, to_first), data_format=_CHANNELS_FIRST[new.op.attrs["data_format"]])
    assert result.op is not None
    new.replace(new.make("transpose", result, perm=to_last), *result.op.results[1:])


def _transposed(new: Cure, x: Value, perm: tuple[int, ...]) -> Value:
    """Between two NHWC ops, even with an activation between them, the transposes cancel."""
    step = only_for(x, *_UNARY)
    undone = only_for(step.operands[0] if step else x, "pd_op.transpose")
    is_inverse = undone is not None and [undone.attrs["perm"][axis] for axis in perm] == sorted(perm)
    # Only this op may read the source, or another might overwrite it meanwhile.
    if undone is None or not is_inverse or len(undone.operand(0).uses) > 1:
        return new.make("transpose", x, perm=perm)
    return new.make(base_name(step.name), undone.operand(0), **step.attrs.entries) if step else undone.operand(0)


def _strided_matmuls(lowering: Lowering) -> Iterator[Operation]:
    """A reshape and a transpose that the matmul takes in no longer put the operand in order."""
    for op in lowering.in_onednn(MATMUL):
        least = Layout.BLOCKED if becomes_fc(op) else Layout.CHANNELS_LAST
        for operand in op.inputs:
            reshape = fused_reshape(operand)
            source = reshape.operand(0) if reshape else operand
            tensor = lowering.tensor(source)
            is_flat = tensor is not None and set(tensor.dims[2:]) <= {1} and lowering.lies_plainly(source)
            if lowering.layout(source) is Layout.BLOCKED or (lowering.layout(source) >= least and not is_flat):
                yield reshape or op


def _blocked_reads(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.in_onednn("pd_op.split", "pd_op.split_with_num", "pd_op.slice", "pd_op.stack", "pd_op.cast"):
        if lowering.layout(op.operands[0]) is not Layout.BLOCKED:
            continue
        name = base_name(op.name)
        is_harmless = (name == "pd_op.slice" and 1 not in op.attrs["axes"]) or (
            name == "pd_op.cast" and dtype_of(op.result) not in ONEDNN_DTYPES
        )
        if not is_harmless:
            yield op


def _yields_of_onednn(lowering: Lowering) -> Iterator[Operation]:
    """Nothing converts what a region yields or a loop is given, so Paddle's own kernels take it as it is."""
    for op in lowering.find(YIELD, WHILE):
        if _misread_slots(op, lowering):
            yield op


def _misread_slots(op: Operation, lowering: Lowering) -> list[int]:
    """Of a yield, or of a loop. Every iteration takes a value to lie as it did in the first, so both must be plain."""
    owner, slots = op if op.name == WHILE else op.parent, []
    for slot, value in enumerate(op.operands if owner else ()):
        assert owner is not None
        index = slot - (owner.name == WHILE)
        takers = [*owner.results[index : index + 1], *owner.blocks[0].args[index : index + 1]] if index >= 0 else []
        users = [user for taker in takers for user in taker.users]
        layout = lowering.layout(value)
        is_stale = any(_minds_layout(user, owner) and not lowering.runs_in_onednn(user) for user in users)
        is_scrambled = owner.name == WHILE and bool(users)
        if (is_stale and layout is not Layout.PADDLE) or (is_scrambled and layout > Layout.PLAIN):
            slots.append(slot)
    return slots


def _minds_layout(user: Operation, owner: Operation) -> bool:
    """In a loop any op may, since Paddle's inplace pass misses the aliases of what keeps oneDNN's type there."""
    if owner.name == WHILE:
        return user.name not in _READ_NO_LAYOUT
    return user.name in traits.ELEMENTWISE or user.name in (YIELD, WHILE) or base_name(user.name) in _COPY_LAYOUT


def _yield_copies(new: Cure) -> None:
    for slot in _misread_slots(new.op, new.lowering):
        new.feed(slot, new.make("assign", new.op.operand(slot), **KEPT))


def _prelus_of_fewer_axes(lowering: Lowering) -> Iterator[Operation]:
    """A tensor's description keeps the sizes beyond its rank, and the kernel for one slope counts them."""
    for op in lowering.in_onednn("pd_op.prelu"):
        source = op.operand(0).op if op.attrs.get("mode") == "all" else None
        while source is not None and base_name(source.name) in _HAND_DESCRIPTION_ON:
            source = source.operand(0).op
        if source is not None and base_name(source.name) in _DROP_AXES and source.result not in lowering.constants:
            before, after = lowering.tensor(source.operands[0]), lowering.tensor(source.result)
            if before and after and set(before.dims[after.rank :]) - {1}:
                yield op


def _select_by_sign(new: Cure) -> None:
    x, slope = new.op.inputs
    is_positive = new.make("greater_than", x, new.full(0, new.tensor(x).dtype))
    new.replace(new.make("where", is_positive, x, new.make("multiply", x, new.make("reshape", slope, []))))


def _concats_of_one_pool(lowering: Lowering) -> Iterator[Operation]:
    """Without oneDNN a pool of some sizes is given NHWC, and so is a concat that reads nothing else."""
    for op in lowering.find("pd_op.concat"):
        combine = op.operand(0).op
        pools = set(map(_wide_pool_behind, combine.inputs)) if combine and combine.name == COMBINE else set()
        if len(pools) == 1 and None not in pools and constant_scalar(op.operands[1]) != 1:
            yield op


def _wide_pool_behind(value: Value) -> Operation | None:
    op = value.op
    while op is not None and op.name in _TAKE_ANY_LAYOUT:
        op = op.operand(0).op
    window = constant_ints(op.operands[1]) if op and op.name == "pd_op.pool2d" else None
    return op if window and min(window) == max(window) > 2 else None


def _reshape_items(new: Cure) -> None:
    """No layout spreads across a reshape."""
    combine = new.op.operand(0).op
    assert combine is not None
    copies = {item: new.make("reshape", item, [0] * 4, **KEPT) for item in dict.fromkeys(combine.inputs)}
    new.replace_itself([copies[item] for item in combine.inputs])


def _make_plain(new: Cure) -> None:
    """oneDNN's reshape copies into the plain layout."""

    def plain(value: Value) -> Value | list[Value]:
        if value.op is not None and value.op.name == COMBINE:
            return list(map(copied, value.op.inputs))
        return copied(value)

    def copied(value: Value) -> Value:
        if new.lowering.layout(value) <= Layout.PLAIN:
            return value
        return new.make("reshape", value, [0] * new.tensor(value).rank, **KEPT)

    count = 2 if new.op.name == MATMUL else 1
    new.replace_itself(*map(plain, new.op.inputs[:count]))


FAULTS = [
    Fault(
        "channels-last",
        WITH_ONEDNN,
        pattern="an NHWC op, as in a conv1d with NLC",
        symptom='takes later tensors for NHWC too, and throws "std::exception" or on a size',
        remedy="runs it in NCHW",
        find=_channels_last,
        cure=_put_channels_first,
    ),
    Fault(
        "matmul-layout",
        WITH_ONEDNN,
        pattern="a matmul of a convolution's result, even through a reshape and a transpose",
        symptom="reads it as if it were NCHW, and gives wrong numbers",
        remedy="copies the operand into NCHW",
        find=_strided_matmuls,
        cure=_make_plain,
    ),
    Fault(
        "blocked-layout",
        WITH_ONEDNN,
        pattern="a split, slice, stack or cast of a grouped or transposed convolution's result",
        symptom='throws "std::exception"',
        remedy="copies the operand into NCHW",
        find=_blocked_reads,
        cure=_make_plain,
    ),
    Fault(
        "yield-layout",
        WITH_ONEDNN,
        pattern="a result of oneDNN's that a while carries, or that an if hands to an op such as sin",
        symptom='gives wrong numbers, or throws "std::exception" or "could not create a primitive descriptor"',
        remedy="hands on a copy",
        find=_yields_of_onednn,
        cure=_yield_copies,
    ),
    Fault(
        "prelu-rank",
        WITH_ONEDNN,
        pattern="a prelu with one slope after axes are dropped, as after a conv1d",
        symptom="gives garbage",
        remedy="makes it a where",
        find=_prelus_of_fewer_axes,
        cure=_select_by_sign,
    ),
    Fault(
        "pooled-concat",
        ["3.3"],
        pattern="a concat of one wide pool alone, on an axis other than 1",
        symptom='may throw "Concat\'s axis was expected as 1"',
        remedy="reshapes the items",
        find=_concats_of_one_pool,
        cure=_reshape_items,
    ),
]
