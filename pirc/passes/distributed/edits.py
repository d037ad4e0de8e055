"""The edits that the distributed passes share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pirc.errors import PirError
from pirc.ir import (
    Attributes,
    DistAttr,
    DistTensorType,
    DType,
    OpDistAttr,
    Operation,
    Place,
    ShapedType,
    Type,
    Value,
    dist_tensor_type,
)
from pirc.ops.builder import Builder, IllTyped
from pirc.ops.distributed import FROM_LOCAL, LAYOUTS_KEY, RESHARD, TO_LOCAL
from pirc.ops.structure import FULL
from pirc.rewrite.rewriter import Rewriter


class AttributeEditor:
    """Edits attributes and caches each distinct edit, since these passes touch every op and most are alike."""

    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        self._edited: dict[tuple[object, ...], Attributes] = {}

    def update(self, op: Operation, changes: Mapping[str, object], without: tuple[str, ...] = ()) -> None:
        """Set some attributes of an op, and remove those in `without`."""
        key = op.name, op.attrs.text, without, *changes.items()
        if key not in self._edited:
            spelt = {name: self.rewriter.build.attribute(op.name, name, value) for name, value in changes.items()}
            self._edited[key] = op.attrs.without(*without).updated(spelt)
        if self._edited[key].text != op.attrs.text:
            self.rewriter.set_attrs(op, self._edited[key])


def laid_out(type: Type, layout: DistAttr) -> DistTensorType:
    """Return the distributed type that has this type's shape and dtype, and this layout."""
    assert isinstance(type, ShapedType)
    return dist_tensor_type(type.shape, type.element, layout)


class Inserter:
    """Inserts new ops next to one op, in the order in which they are made. It trusts the declared types."""

    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        self.build = Builder(rewriter.program, rewriter.table)
        self._neighbour: Operation
        self._anchor: Operation | None

    def before(self, op: Operation) -> None:
        """Put the ops that are made from now on before this op."""
        self._neighbour = self._anchor = op

    def after(self, op: Operation) -> None:
        """Put the ops that are made from now on after this op."""
        self._neighbour, self._anchor = op, op.next

    def add(self, op: Operation) -> Operation:
        """Insert an op that is already built."""
        assert self._neighbour.block is not None
        op.line = self._neighbour.line
        self.rewriter.insert_replacements(self._neighbour.block, {op: self._anchor}, {})
        return op

    def op(
        self,
        name: str,
        operands: Sequence[Value | None],
        types: Sequence[Type] | None = None,
        attrs: Mapping[str, object] | None = None,
    ) -> Operation:
        """Build and insert an op, with the `op_role` of its neighbour. Raises PirError if it is ill-typed."""
        role = {key: self._neighbour.attrs.entries[key] for key in ("op_role",) if key in self._neighbour.attrs}
        try:
            return self.add(self.build.op(name, operands, types, {**role, **(attrs or {})}))
        except IllTyped as error:
            raise PirError(self.rewriter.program.locate(self._neighbour), f"cannot reshard here: {error}") from None

    def number(self, number: float, dtype: DType = DType.FLOAT32) -> Value:
        """Insert a one-element constant."""
        return self.add(self.build.full(number, dtype)).result

    def reshard(self, value: Value, layout: DistAttr) -> Value:
        """Insert a reshard of the value to this layout."""
        return self.op(RESHARD, [value], [laid_out(value.type, layout)]).result

    def to_local(self, value: Value) -> Value:
        """Return this rank's piece of a distributed tensor. A dense tensor is returned as it is."""
        if not isinstance(value.type, DistTensorType):
            return value
        return self.op(TO_LOCAL, [value], [self.build.tensor(value.type.local_shape, value.type.dtype)]).result

    def from_local(self, piece: Value, type: DistTensorType) -> Value:
        """Return the distributed tensor of which this rank holds this piece."""
        return self.op(FROM_LOCAL, [piece], [type]).result

    def stand_in(self, type: DistTensorType) -> Value:
        """Insert a tensor of zeros, for a consumer that needs only its type."""
        attrs = {"dtype": type.dtype, "place": Place("cpu"), "shape": type.shape, "value": 0}
        return self.op(
            FULL, [], [type], {**attrs, LAYOUTS_KEY: OpDistAttr(type.layout.mesh, (), (type.layout,))}
        ).result

    def displace(self, result: Value, type: Type) -> Value:
        """Give an op a new result in place of this one, and return it.

        The old value has no producer until `hand_over` gives it one.
        """
        assert result.op is not None
        own = result.op.results[result.index] = Value(self.rewriter.program.fresh_name(), type, result.op, result.index)
        result.op.text = None
        return own

    def hand_over(self, new: Value, displaced: Value) -> None:
        """Make the displaced value, with its name and its users, the result of the op that made `new`."""
        assert new.op is not None
        new.op.results[new.index], displaced.op, displaced.index = displaced, new.op, new.index


def bypass(op: Operation, rewriter: Rewriter) -> None:
    """Erase an op whose result is only another view of its operand, and let its users read the operand."""
    value, outputs = op.operand(0), rewriter.context.unnamed_outputs
    if op.result in outputs:
        outputs[value] = outputs.pop(op.result)._replace(value=value)
    rewriter.replace_uses(op.result, value)
    rewriter.erase(op, with_operands=False)
