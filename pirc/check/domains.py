"""Which numbers an input may hold, judged by the ops that it reaches."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import Shape
from pirc.interp.storage import sized
from pirc.ir import Operation, ShapedType, Value
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.registry import base_name
from pirc.ops.structure import COMBINE, ITEM_AT, SPLIT, WHILE, YIELD


class Domain(NamedTuple):
    """The numbers from `low` to `high`. For integers, `high` itself is left out."""

    low: float
    high: float
    # If not, the domain only avoids NaNs, and some trials go outside it to see what else the input does.
    is_required: bool = True
    # An axis along which the numbers must rise, or with -1 fall, since a difference of two of them is an index.
    order: tuple[int, int] | None = None

    def narrowed(self, other: "Domain | None") -> "Domain":
        """Return the intersection with another domain, or the lower of the two if they do not overlap."""
        if other is None:
            return self
        low, high = max(self.low, other.low), min(self.high, other.high)
        if low >= high:
            return min(self, other, key=lambda domain: domain[:3])
        return Domain(low, high, self.is_required or other.is_required, self.order or other.order)


_POSITIVE = Domain(0.5, 1.5)
_FRACTION = Domain(0.1, 0.9)
_DIVISOR = Domain(1, 5)
# For floats that become sizes, as a detector's `im_shape` does. A quotient of two still rounds to 1.
_SIZE = Domain(8, 12)
_BY_OPERAND_NAME = {
    **dict.fromkeys(["out_size", "size_tensor", "ends", "shape"], _SIZE),
    **dict.fromkeys(["variance", "variance_out", "saved_variance"], _POSITIVE),
    **dict.fromkeys(["inv_var", "invvar", "total_weight", "prev_loss_scaling"], _POSITIVE),
    **dict.fromkeys(["beta1", "beta2", "p"], _FRACTION),
    "epsilon": Domain(1e-6, 1e-5),
    "skip_update": Domain(0, 1),
    "sequence_length": Domain(1, 3),
    "segment_ids": Domain(0, 2, order=(0, 1)),
}
_BY_OP = {
    **{(name, "x"): Domain(0.5, 1.5, False) for name in ("sqrt", "rsqrt", "log", "log2", "log10", "elementwise_pow")},
    **{(name, "scale"): _POSITIVE for name in ("batch_norm", "layer_norm", "group_norm", "instance_norm", "rms_norm")},
    ("acosh", "x"): Domain(1.5, 2.5, False),
    ("bce_loss", "input"): _FRACTION,
    ("bce_loss", "label"): _FRACTION,
    ("dropout", "mask"): Domain(0, 2),
    ("embedding", "weight"): Domain(-1, 1),
}
# For each op and its gradient: the operands that hold indices, and those whose size bounds them, best first.
_INDEX_NAMES = ("index", "indices", "label")
_INDEXED_NAMES = ("x", "arr", "input", "softmax", "out_grad")
_INDEXES_EVERY_AXIS = frozenset({"gather_nd", "scatter_nd_add", "index_put"})
# Their results hold the numbers of their first operand, or numbers that lie about where those of all operands do.
_KEEP_NUMBERS = frozenset({
    "assign", "cast", "concat", "expand", "flatten", "gather", "memcpy", "memcpy_d2h", "memcpy_h2d", "reshape", "scale",
    "shadow_feed", "share_data", "slice", "split", "split_with_num", "squeeze", "stack", "strided_slice", "tile",
    "transpose", "unbind", "unsqueeze", "view_shape",
})  # fmt: skip
_MIX_NUMBERS = frozenset({"add", "where", "maximum", "minimum", COMBINE, ITEM_AT, SPLIT})
_COUNTING = frozenset({"arange", "bincount", "linspace", "repeat_interleave_with_tensor_index", "sequence_mask"})
_KEEP_SIZES = frozenset({"ceil", "divide", "floor", "multiply", "round"})


def _stem(op: Operation) -> str:
    return base_name(op.short_name)


def _shape(value: Value | None, dynamic_size: int) -> Shape:
    return sized(value.type, dynamic_size) if value and isinstance(value.type, ShapedType) else ()


def _index_count(op: Operation, name: str, operands: dict[str, Value | None], dynamic_size: int) -> float | None:
    """How many positions the operand of this name chooses among, if it holds indices."""
    family = _stem(op).removesuffix("_grad").removesuffix("_sparse")
    if (family, name) == ("one_hot", "x"):
        return constant_scalar(operands["num_classes"])
    if (family, name) == ("embedding", "x"):
        return min(_shape(operands["weight"], dynamic_size)[:1], default=None)
    if name in ("src_index", "dst_index"):  # the ends of a graph's edges
        return min(_shape(operands["x"], dynamic_size)[:1], default=None)
    if name not in _INDEX_NAMES or op.attrs.get("soft_label"):
        return None
    shape = next((_shape(operands[each], dynamic_size) for each in _INDEXED_NAMES if each in operands), ())
    default_axis = 1 if family == "nll_loss" else 0
    axis = constant_scalar(operands["axis"]) if "axis" in operands else op.attrs.get("axis", default_axis)
    if family in _INDEXES_EVERY_AXIS or not isinstance(axis, (int, float)) or not -len(shape) <= axis < len(shape):
        return min(shape, default=None)
    return shape[int(axis)]


def _demands(op: Operation, operand_names: list[str], dynamic_size: int) -> list[tuple[Value | None, Domain | None]]:
    operands, family = dict(zip(operand_names, op.operands, strict=False)), _stem(op).removesuffix("_grad")
    demands = []
    for name, value in operands.items():
        domain = _BY_OP.get((family, name)) or _BY_OPERAND_NAME.get(name)
        if value is not None and not (isinstance(value.type, ShapedType) and value.type.dtype.is_float):
            if (count := _index_count(op, name, operands, dynamic_size)) and 0 < count < math.inf:
                domain = Domain(0, count)
            elif name == "y" and family in ("divide", "floor_divide", "remainder"):
                domain = _DIVISOR
        demands.append((value, domain))
    return demands


def _integer_demands(op: Operation, result: Domain) -> list[tuple[Value | None, Domain | None]] | None:
    """Return the domains that an integer op's operands need for its result to lie in `result`.

    Returns None for any op but integer arithmetic.
    """
    (low, high), stem = result[:2], _stem(op)
    if not getattr(getattr(op.result.type, "dtype", None), "is_integer", False) or result == _SIZE:
        return None
    if stem == "scale" and (factor := constant_scalar(op.operands[-1])):
        bias = op.attrs.get("bias", 0) * (1 if op.attrs.get("bias_after_scale", True) else factor)
        first, last = sorted((end - bias) / factor for end in (low, high - 1))
        return [(op.operands[0], Domain(math.ceil(first), math.floor(last) + 1))]
    middle = (low + high + 1) // 2
    if stem == "add":
        return [(operand, Domain(low, middle)) for operand in op.operands]
    if stem != "subtract":
        return None
    # The width of a box is the difference of two columns of one tensor.
    first, second = (_column(operand) for operand in op.inputs)
    if first and second and first[:2] == second[:2]:
        return [(first[0], Domain(0, high, order=(first[1], 1 if first[2] > second[2] else -1)))]
    if (taken := constant_scalar(op.operands[1])) is not None:
        return [(op.operands[0], Domain(low + taken, high + taken))]
    return [(op.operands[0], Domain(middle - 1, high)), (op.operands[1], Domain(0, middle - low))]


def _column(value: Value) -> tuple[Value, int, int] | None:
    """The tensor, the axis and the start of a slice along one axis."""
    op = value.op
    starts = constant_ints(op.operands[1]) if op and op.name == "pd_op.slice" and op.operands[1:] else None
    if op is None or not starts or len(starts) > 1:
        return None
    axis = op.attrs["axes"][0]
    return op.operand(0), axis, starts[0] if starts[0] >= 0 else starts[0] + _shape(op.operands[0], 1 << 30)[axis]


def count_inputs(interpreters: list[Interpreter]) -> set[str]:
    """The integer inputs that become a size or end a loop, and so must stay small."""
    names = set()
    for interpreter in interpreters:
        counts: set[Value | None] = set()
        for op in reversed(interpreter.program.walk()):
            call = interpreter.calls.get(op)
            slots = call.facts.mutable_attributes if call else ()
            is_counted = op.name == WHILE or _stem(op) in _COUNTING or (op.name == YIELD and op.parent is not None)
            is_counted |= not counts.isdisjoint(op.results) and not _stem(op).startswith(("shape", "numel"))
            counts.update(op.operands if is_counted else (op.operands[slot] for slot in slots))
        names |= {port.name for port in interpreter.ports if port.value in counts}
    return names


def _sources(op: Operation) -> Sequence[Value | None]:
    """The operands whose numbers come out in the results."""
    if _stem(op) in _MIX_NUMBERS:
        return op.operands
    return op.operands[:1] if _stem(op) in _KEEP_NUMBERS else ()


def input_domains(interpreters: list[Interpreter], dynamic_size: int) -> dict[str, Domain]:
    """Return the domain of each input that some op of these programs restricts, by name."""
    by_name: dict[str, Domain] = {}
    for interpreter in interpreters:
        domains: dict[Value | None, Domain] = {}
        for op in reversed(interpreter.program.walk()):
            call = interpreter.calls.get(op)
            demands = _demands(op, call.facts.operands, dynamic_size) if call else []
            wanted = domains.get(op.result) if op.results else None
            demands += (wanted and _integer_demands(op, wanted)) or [
                (
                    source,
                    (domain := domains.get(result))
                    and domain._replace(order=domain.order if _stem(op) == "cast" else None),
                )
                for result in op.results
                for source in _sources(op)
            ]
            if _stem(op) in _KEEP_SIZES and domains.get(op.result) == _SIZE:
                demands += [(operand, _SIZE) for operand in op.operands]
            for value, domain in demands:
                if domain:
                    domains[value] = domain.narrowed(domains.get(value))
            if op.name == WHILE:
                for operand, argument in zip(op.operands[1:], op.blocks[0].args, strict=False):
                    if argument in domains:
                        domains[operand] = domains[argument].narrowed(domains.get(operand))
        for port in interpreter.ports:
            is_float = isinstance(port.value.type, ShapedType) and port.value.type.dtype.is_float
            if port.value in domains and (is_float or domains[port.value] != _SIZE):
                by_name[port.name] = domains[port.value].narrowed(by_name.get(port.name))
    return by_name
