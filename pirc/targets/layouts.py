"""oneDNN keeps the result of a convolution in a layout of its own, which some of Paddle's kernels misread."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from functools import partial
from itertools import accumulate

from pirc.ir import DType, Operation, Value
from pirc.ops import traits
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.dims import Dim, least
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, ITEM_AT, SPLIT, WHILE, YIELD
from pirc.targets import faults
from pirc.targets.cure import KEPT, Cure
from pirc.targets.faults import Breach, unknown
from pirc.targets.fusions import Node
from pirc.targets.kernel_cures import select_by_sign
from pirc.targets.predictor import Predictor, dtype_of, items_of, names

CONVOLUTIONS = names("conv2d depthwise_conv2d conv3d conv2d_transpose")
# These copy their operand into the plain layout, or make a new tensor in it. Any other may keep the layout.
MAKE_PLAIN = names("fc flatten matmul matmul_with_flatten reshape squeeze transpose")
# These are right whatever the layout of their operands.
TAKE_ANY_LAYOUT = CONVOLUTIONS | names(
    "abs add add_n batch_norm bilinear_interp clip concat elu exp flatten gelu hardswish layer_norm leaky_relu "
    "log_softmax lrn max mean min mish multiply nearest_interp pad3d pool2d prelu relu relu6 reshape scale shape "
    "sigmoid softmax softplus sqrt squeeze subtract sum swish tanh transpose divide"
)
_COPY_LAYOUT = names(
    "assign full_like index_select instance_norm logsumexp prod set_value set_value_with_tensor unbind where"
)
_READ_NO_LAYOUT = {COMBINE, *names("fetch shape shape64")}
_PASS_POOL_ON = names("assign silu swish")
_REDUCTIONS = names("max mean min sum")
_KEEP_AXES = names("batch_norm prelu")
_DROP_AXES = names("flatten reshape slice squeeze")


class Layout(IntEnum):
    """How a tensor may lie in memory, at worst."""

    PADDLE = 0  # it does not come from oneDNN
    PLAIN = 1  # as Paddle would have it
    CHANNELS_LAST = 2  # with AVX2 or AVX-512; without them, in blocks of 8 channels
    BLOCKED = 3  # in blocks of up to 16 channels


class Layouts:
    """The layout of each value in the predictor."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._layouts: dict[Value | None, Layout] = {}
        self._led_by_plain: set[Value | None] = set()
        for node in predictor.nodes if predictor.target.has_onednn else ():
            inherited = max(map(self.of, read_by(node)), default=Layout.PADDLE)
            if node.core.name in (COMBINE, SPLIT, ITEM_AT):
                self._layouts.update(dict.fromkeys(node.core.results, inherited))
            elif predictor.runs_in_onednn(node.core) and node.result not in predictor.constants:
                self._layouts[node.result] = self._result_layout(node, inherited)
            leaders = node.operands if node.core.name == COMBINE else node.operands[:1]
            if node.core.name not in CONVOLUTIONS and any(map(self._is_led_by_plain, leaders)):
                self._led_by_plain.add(node.result)

    def of(self, value: Value | None) -> Layout:
        """Return the worst layout that the value may have."""
        return self._layouts.get(value, Layout.PADDLE)

    def _is_led_by_plain(self, value: Value | None) -> bool:
        """Of two layouts, oneDNN may also give a result that of its first operand, or of any item of a list."""
        return value in self._led_by_plain or self.of(value) <= Layout.PLAIN

    def lies_plainly(self, value: Value) -> bool:
        """Whether it comes from oneDNN, and yet is known to lie as Paddle would have it on some processor."""
        tensor = self._predictor.tensor(value)
        is_flat = tensor is not None and (tensor.dims[1:2] == (1,) or set(tensor.dims[2:]) <= {1})
        return self.of(value) is not Layout.PADDLE and (is_flat or self._is_led_by_plain(value))

    def _result_layout(self, node: Node, inherited: Layout) -> Layout:
        op, name = node.core, base_name(node.core.name)
        if name == "pd_op.cast" and dtype_of(op.result) not in (DType.FLOAT32, DType.BFLOAT16):
            return Layout.PLAIN
        if name in CONVOLUTIONS:
            return self._convolution_layout(op)
        is_plain = name in MAKE_PLAIN and node.kind != "shuffle_channel"
        return Layout.PLAIN if is_plain else max(inherited, Layout.PLAIN)

    def _convolution_layout(self, op: Operation) -> Layout:
        """Blocked if oneDNN 3.6 chooses that with either AVX-512 or AVX2."""
        weight, groups = self._predictor.tensor(op.operands[1]), op.attrs.get("groups", 1)
        if op.name == "pd_op.conv2d_transpose":
            return Layout.BLOCKED
        if groups <= 1 or weight is None or weight.rank < 2:
            return Layout.CHANNELS_LAST
        sizes = (weight.shape[0] // groups, weight.shape[1])  # the channels of one group, on either side
        is_dilated = max(op.attrs.get("dilations") or [1]) > 1
        is_blocked = (all(size % 4 == 0 for size in sizes) and min(sizes) <= 16) or (sizes == (1, 1) and is_dilated)
        return Layout.BLOCKED if is_blocked else Layout.CHANNELS_LAST


def read_by(node: Node) -> list[Value]:
    """Return the values that a node reads from outside itself."""
    return [value for op in node.ops for value in op.inputs if value.op not in node.ops]


def layout_breaches(predictor: Predictor) -> Iterator[Breach]:
    """Yield the ops that may be given a layout which they cannot read."""
    if not predictor.target.has_onednn:
        yield from _concats_of_one_pool(predictor)
        return
    layouts = Layouts(predictor)
    for node in predictor.nodes:
        if node.core.name in (YIELD, WHILE):
            yield from _carried(node.core, layouts, predictor)
        elif predictor.runs_in_onednn(node.core) and node.result not in predictor.constants:
            yield from _misreads(node, layouts, predictor)
            if node.core.name == "pd_op.prelu" and node.core.attrs["mode"] == "all":
                yield from _stale_sizes(node.core, layouts, predictor)


def _misreads(node: Node, layouts: Layouts, predictor: Predictor) -> Iterator[Breach]:
    name = base_name(node.core.name)
    is_special = _takes_short_cut(node.core, layouts, predictor) or any(
        case(node.core, predictor) for case in (_drops_channels, _widens_one_channel)
    )
    if name in TAKE_ANY_LAYOUT and "squeeze" not in node.steps and not is_special:
        return
    for op in node.ops:
        read = [item for value in op.inputs if value.op not in node.ops for item in items_of(value)]
        odd = [value for value in read if layouts.of(value) > Layout.PLAIN]
        worst, copy = max(map(layouts.of, odd), default=None), partial(_copy_plainly, odd)
        if worst is None or _takes_whole_blocks(op, worst, predictor):
            continue
        if name in names("fc matmul matmul_with_flatten"):
            is_read_wrongly = worst is Layout.BLOCKED or (node.kind != "fc" and not all(map(layouts.lies_plainly, odd)))
            yield Breach(op, faults.MATMUL_LAYOUT, copy, is_read_wrongly and op.name != "pd_op.add")
        elif name in names("split split_with_num slice stack cast round"):
            yield Breach(op, faults.BLOCKED_LAYOUT, copy, worst is Layout.BLOCKED and name != "pd_op.round")
        else:
            yield Breach(op, unknown("a convolution's result", faults.BLOCKED_LAYOUT.remedy), copy, False)


def _takes_short_cut(op: Operation, layouts: Layouts, predictor: Predictor) -> bool:
    """Arithmetic that broadcasts the third axis alone goes by the strides of a plain tensor."""
    x, y = (
        map(predictor.tensor, op.operands) if op.name in traits.BROADCASTING and len(op.operands) == 2 else (None, None)
    )
    if x is None or y is None or not 4 <= x.rank == y.rank <= 5:
        return False
    others = [pair for axis, pair in enumerate(zip(x.dims, y.dims, strict=True)) if axis != 2]
    is_gate = (1,) * (x.rank - 2) in (x.dims[2:], y.dims[2:]) and x.dims[3:] != y.dims[3:]
    # A squeeze-and-excitation gate takes it only at a width of 1, and then fails only on blocks.
    is_gate &= Layout.BLOCKED not in map(layouts.of, op.operands)
    is_broadcast = x.dims[2] != y.dims[2] and 1 in (x.dims[2], y.dims[2])
    return is_broadcast and all(_may_be_equal(*pair) for pair in others) and not is_gate


def _may_be_equal(first: Dim, second: Dim) -> bool:
    """A size is known to differ from a number if it is larger, or if it is even and the number is odd."""
    gap = first - second
    return least(gap) < 1 and least(-gap) < 1 and gap % 2 != 1


def _drops_channels(op: Operation, predictor: Predictor) -> bool:
    """A reduction's result is described as its operand was, and a blocked axis cannot be dropped from that."""
    if op.name not in _REDUCTIONS or op.attrs["keepdim"] or not (x := predictor.tensor(op.operands[0])):
        return False
    axes = predictor.numbers(op.operands[1]) if op.operands[1:] else op.attrs["axis"]
    return not axes or any(axis in (None, 1, 1 - x.rank) for axis in axes)


def _widens_one_channel(op: Operation, predictor: Predictor) -> bool:
    """From its second run on, a transposed convolution may copy such an operand into the first run's buffer."""
    x = predictor.tensor(op.operands[0]) if op.name == "pd_op.conv2d_transpose" else None
    return x is not None and x.dims[1:2] == (1,)


def _copy_plainly(values: list[Value], new: Cure) -> None:
    new.copy_plainly(*values)


def _takes_whole_blocks(op: Operation, layout: Layout, predictor: Predictor) -> bool:
    """A part of a blocked tensor can be described only if it starts and ends between two blocks of channels."""
    name, x = base_name(op.name), predictor.tensor(op.operands[0])
    if name == "pd_op.cast":
        return dtype_of(op.result) not in (DType.FLOAT32, DType.BFLOAT16)
    if x is None or x.rank < 2 or name not in names("slice split split_with_num") or op.attrs.get("decrease_axis"):
        return False
    if layout is Layout.BLOCKED and name != "pd_op.slice":
        return False
    channels, block = x.shape[1], 16 if layout is Layout.BLOCKED else 8
    bounds: list[int | None]
    if name == "pd_op.slice":
        starts, ends = (predictor.numbers(each) for each in op.operands[1:])
        triples = zip(op.attrs["axes"], starts, ends, strict=False)
        bounds = [bound and min(bound, channels) for axis, *pair in triples if axis == 1 for bound in pair]
        if 1 not in op.attrs["axes"]:
            return True
    elif predictor.numbers(op.operands[-1]) != [1]:
        return True
    elif name == "pd_op.split":
        sections = predictor.numbers(op.operands[1])[:-1]
        bounds = [None] if None in sections else list(accumulate(filter(None, sections)))
    else:
        bounds = [channels // op.attrs["num"]]
    return channels > 0 and all(bound is not None and bound % block == 0 for bound in [*bounds, channels])


def _carried(op: Operation, layouts: Layouts, predictor: Predictor) -> Iterator[Breach]:
    """Nothing converts what a region yields or a loop is given, so the ops after it take it as it is."""
    owner, certainties = op if op.name == WHILE else op.parent, {}
    for slot, value in enumerate(op.operands if owner else ()):
        assert owner is not None
        index = slot - (owner.name == WHILE)
        takers = [*owner.results[index : index + 1], *owner.blocks[0].args[index : index + 1]] if index >= 0 else []
        users = [user for taker in takers for user in taker.users]
        if users and layouts.of(value) is not Layout.PADDLE:
            is_stale = any(_minds_layout(user, owner) and not predictor.runs_in_onednn(user) for user in users)
            certainties[slot] = is_stale or (owner.name == WHILE and layouts.of(value) > Layout.PLAIN)
    if certainties:
        yield Breach(op, faults.YIELD_LAYOUT, partial(_hand_on_copies, list(certainties)), any(certainties.values()))


def _minds_layout(user: Operation, owner: Operation) -> bool:
    """In a loop any op may, since Paddle's inplace pass misses the aliases of what keeps oneDNN's type there."""
    if owner.name == WHILE:
        return user.name not in _READ_NO_LAYOUT
    return user.name in traits.ELEMENTWISE or user.name in (YIELD, WHILE) or base_name(user.name) in _COPY_LAYOUT


def _hand_on_copies(slots: list[int], new: Cure) -> None:
    for slot in slots:
        new.feed(slot, new.make("assign", new.op.operand(slot), **KEPT))


def _stale_sizes(prelu: Operation, layouts: Layouts, predictor: Predictor) -> Iterator[Breach]:
    """A tensor's description keeps the sizes beyond its rank, and the kernel for one slope counts them."""
    value = prelu.operand(0)
    while value.op is not None and layouts.of(value) is not Layout.PADDLE:
        source = predictor.fuser.nodes[value.op].core
        if source.name in CONVOLUTIONS:
            return
        if source.name not in traits.UNARY and base_name(source.name) not in _KEEP_AXES:
            before, after = predictor.tensor(source.operands[0]), predictor.tensor(value)
            drops_sizes = bool(before and after and set(before.dims[after.rank :]) - {1})
            yield Breach(prelu, faults.PRELU_RANK, select_by_sign, base_name(source.name) in _DROP_AXES and drops_sizes)
            return
        value = source.operand(0)


def _concats_of_one_pool(predictor: Predictor) -> Iterator[Breach]:
    """Without oneDNN a pool of some sizes is given NHWC, and so is a concat that reads nothing else."""
    for op in predictor.find("pd_op.concat") if predictor.target.version == "3.3" else ():
        pools = set(map(_wide_pool_behind, items_of(op.operands[0])))
        if len(pools) == 1 and None not in pools and constant_scalar(op.operands[1]) != 1:
            yield Breach(op, faults.POOLED_CONCAT, partial(_copy_plainly, items_of(op.operands[0])))


def _wide_pool_behind(value: Value) -> Operation | None:
    op = value.op
    while op is not None and op.name in _PASS_POOL_ON:
        op = op.operand(0).op
    window = constant_ints(op.operands[1]) if op and op.name == "pd_op.pool2d" else None
    return op if window and min(window) == max(window) > 2 else None
