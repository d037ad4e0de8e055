"""oneDNN keeps the result of a convolution in a layout of its own, which some of Paddle's kernels misread."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.ir import Operation, Value
from pirc.ops import traits
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, WHILE, YIELD
from pirc.passes.targets.fault import WITH_ONEDNN, Fault
from pirc.passes.targets.fusions import MATMUL, becomes_fc, fused_reshape
from pirc.passes.targets.lowering import ONEDNN_DTYPES, Layout, Lowering, dtype_of, names, only_for
from pirc.passes.targets.replacement import KEPT, Replacement

_CHANNELS_FIRST = {"NHWC": "NCHW", "NDHWC": "NCDHW"}
_UNARY = names("relu relu6 gelu hardswish hardsigmoid leaky_relu sigmoid silu swish tanh")


def _channels_last(lowering: Lowering) -> Iterator[Operation]:
    for op in lowering.ops:
        if op.attrs.get("data_format") in _CHANNELS_FIRST and lowering.runs_in_onednn(op):
            yield op


def _put_channels_first(new: Replacement) -> None:
    x = new.op.operand(0)
    rank = new.tensor(x).rank
    to_first, to_last = (0, rank - 1, *range(1, rank - 1)), (0, *range(2, rank), 1)
    result = new.again(_transposed(new, x, to_first), data_format=_CHANNELS_FIRST[new.op.attrs["data_format"]])
    assert result.op is not None
    new.replace(new.make("transpose", result, perm=to_last), *result.op.results[1:])


def _transposed(new: Replacement, x: Value, perm: tuple[int, ...]) -> Value:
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
    """Nothing converts what a region yields, so Paddle's own kernels take it, and leave it with a stale layout."""
    for end in lowering.find(YIELD):
        if _misread_slots(end, lowering):
            yield end


def _misread_slots(end: Operation, lowering: Lowering) -> list[int]:
    owner, slots = end.parent, []
    for slot, value in enumerate(end.operands if owner else ()):
        assert owner is not None and end.block is not None
        index = slot - (owner.name == WHILE)
        takers = [*owner.results[index : index + 1], *end.block.args[index : index + 1]] if index >= 0 else []
        users = [user for taker in takers for user in taker.users]
        layout = lowering.layout(value)
        is_stale = any(_copies_layout(user) and not lowering.runs_in_onednn(user) for user in users)
        is_scrambled = owner.name == WHILE and bool(users)  # a loop forgets how its values lie
        if (is_stale and layout is not Layout.PADDLE) or (is_scrambled and layout > Layout.PLAIN):
            slots.append(slot)
    return slots


def _copies_layout(op: Operation) -> bool:
    return op.name in traits.ELEMENTWISE or op.name in (YIELD, *names("assign full_like where"))


def _yield_copies(new: Replacement) -> None:
    for slot in _misread_slots(new.op, new.lowering):
        new.feed(slot, new.make("assign", new.op.operand(slot), **KEPT))


def _make_plain(new: Replacement) -> None:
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
        pattern="a result of oneDNN's that a while carries, or that an if hands to an elementwise op",
        symptom='gives wrong numbers, or throws "std::exception" or "could not create a primitive descriptor"',
        remedy="yields a copy",
        find=_yields_of_onednn,
        cure=_yield_copies,
    ),
]
