"""One old op while it is being read: its operands as values, and its translation by the table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pirc.ir import Attributes, DType, Operation, Value
from pirc.ops.attributes import default_value, misfit
from pirc.ops.structure import FULL
from pirc.ops.tensors import Inferred, Vector
from pirc.saved.weights import DTYPES_BY_CODE
from pirc.translate.pdmodel.descs import OldOp, OldVar, VariableNames
from pirc.translate.pdmodel.emitter import ANYWHERE, Untranslatable
from pirc.translate.pdmodel.schema import AttrType
from pirc.translate.pdmodel.scopes import Binding, declared
from pirc.translate.pdmodel.table import ANY, HINTS, Row, Source, old_facts, rows_of_old, source

if TYPE_CHECKING:
    from pirc.translate.pdmodel.reader import Reader

_LISTS = (AttrType.INTS, AttrType.LONGS)


def dtype_of(code: int) -> DType:
    """Decode a dtype. The code -1, which stands for the operand's dtype, gives UNDEFINED."""
    if code != -1 and code not in DTYPES_BY_CODE:
        raise Untranslatable(f"the dtype {code} is not known")
    return DTYPES_BY_CODE.get(code, DType.UNDEFINED)


class OpReader:
    """An old op that is being translated. Special cases may set `changes` and `given` before calling `by_table`."""

    def __init__(self, reader: Reader, old: OldOp, keeps_single_axes: bool = False) -> None:
        self.reader, self.emit, self.old = reader, reader.emit, old
        self.facts = old_facts(old.type)
        self.keeps_single_axes = keeps_single_axes
        self.changes: dict[str, Any] = {}  # to the attributes
        self.given: dict[str, Value] = {}  # in place of what the slots hold
        self.assigned: dict[OldVar, Binding] = {}

    def attribute(self, key: str, default: Any = None) -> Any:
        """Return an attribute of the op, or else Paddle 2.6's default."""
        for attrs in (self.changes, self.old.attrs, self.facts.defaults if self.facts else {}):
            if key in attrs:
                return attrs[key]
        return default

    def inputs(self, slot: str) -> Sequence[Value]:
        """Return the values in an input slot, which may be empty."""
        return [self._value(name) for name in self.old.inputs.get(slot, ())]

    def input(self, slot: str) -> Value:
        """Return the one value in an input slot, or the value that `given` has in its place."""
        if slot in self.given:
            return self.given[slot]
        (name,) = self.old.inputs[slot]
        return self._value(name)

    def _value(self, name: str) -> Value:
        value = self.reader.value(name)
        if self.keeps_single_axes and self.reader.find(name).dims == (1,) and getattr(value.type, "shape", 0) == ():
            return self.emit.make("reshape", value, [1])
        return value

    def output(self, slot: str) -> OldVar:
        """The one variable in an output slot."""
        (name,) = self.old.outputs[slot]
        return self.reader.find(name)

    def assign(self, slot: str, value: Value) -> None:
        """Make the variable in an output slot hold this value from now on."""
        self.assigned[self.output(slot)] = value

    def operand(self, notation: str) -> Value | None:
        """Return the operand that a notation of the table names, such as `Shape/shape`."""
        assert self.facts is not None
        return self._operand(source(notation, self.facts))

    def _operand(self, where: Source) -> Value | None:
        assert self.facts is not None
        for slot in where.slots:
            if slot in self.old.inputs or slot in self.given:
                if "*" not in self.facts.inputs[slot]:
                    return self.input(slot)
                values = self.inputs(slot)
                return self._sizes(values) if where.attribute else self.emit.combine(values)
        if where.attribute is None:
            return None
        value, is_list = self.attribute(where.attribute), self.facts.types[where.attribute] in _LISTS
        if type(value) is VariableNames:
            values = list(map(self._value, value))
            return self._sizes(values) if self.old.attr_types[where.attribute] is AttrType.VARS else values[0]
        if value is None and not is_list:
            raise Untranslatable(f"it lacks the attribute {where.attribute}")
        if isinstance(value, str):  # a double, for which the format had no type
            return self.emit.full(float(value), DType.FLOAT64, (1,))
        return self.emit.operand(() if value is None else value)

    def _sizes(self, values: Sequence[Value]) -> Value | None:
        """Join a list of one-element tensors into the one tensor that Paddle 3 would have."""
        emit = self.emit
        numbers = [value.op.attrs["value"] if value.op and value.op.name == FULL else None for value in values]
        if None not in numbers:
            return emit.operand(numbers)
        items = []
        for value, number in zip(values, numbers, strict=True):
            item = emit.cast(value, DType.INT64) if number is None else emit.full(int(number), DType.INT64)
            items.append(emit.make("reshape", item, []) if emit.tensor(item).rank else item)
        return emit.make("stack", items, axis=0)

    def by_table(self, operands: Mapping[int, Value | None] = {}, is_inplace: bool = False) -> Operation:
        """Translate the op by the first row of the table that fits. `operands` replace the old op's, by index."""
        key = id(self.old.attrs), repr(self.changes), *self.old.inputs
        if (plan := self.reader.plans.get(key)) is None:
            plan = self.reader.plans[key] = self._plan()
        row, attrs = plan
        values = [operands[at] if at in operands else self._operand(where) for at, where in enumerate(row.operands)]
        op = self.emit.build(
            row.new.name + "_" * is_inplace, values, attrs, lambda: list(map(self._declared, row.results))
        )
        for slot, result in zip(row.results, op.results, strict=True):
            # An op that updates a variable does so in PIR too, where it overwrites its operand.
            if slot and slot not in row.updated and (names := self.old.outputs.get(slot)):
                items = self.emit.items(result) if "*" in row.old.outputs[slot] else (result,)
                self.assigned.update(zip(map(self.reader.find, names), items, strict=False))
        return op

    def _declared(self, slot: str | None) -> Inferred:
        assert self.facts is not None
        types = [declared(self.reader.find(name)) for name in self.old.outputs.get(slot or "", ())]
        return Vector(types) if "*" in self.facts.outputs.get(slot or "", "") else types[0] if types else None

    def _plan(self) -> tuple[Row, Attributes]:
        reasons = []
        for row in rows_of_old(self.old.type):
            try:
                self._require_fit(row)
                return row, self.emit.attributes(row.new.name, self._attributes(row))
            except Untranslatable as reason:
                reasons.append(str(reason))
        raise Untranslatable(reasons[0] if reasons else "pirc has no translation for it")

    def _require_fit(self, row: Row) -> None:
        """Raise Untranslatable if this row would lose an input or an attribute that affects the result."""
        slots = {slot for where in row.operands for slot in where.slots}
        for slot in self.old.inputs:
            if slot not in slots:
                raise Untranslatable(f"PIR has no counterpart of its input {slot}")
        used = {*row.attributes.values(), *[where.attribute for where in row.operands], *HINTS}
        for key in {**row.only_old, **self.old.attrs}.keys() - used:
            value, wanted = self.attribute(key), row.only_old.get(key, row.old.defaults.get(key, ANY))
            # The predictor's passes record their fusions in attributes that the registry does not list.
            is_fused = key.startswith("fuse") and key not in row.old.types and value and not isinstance(value, float)
            if is_fused or (wanted is not ANY and value != wanted):
                raise Untranslatable(f"PIR has no counterpart of its attribute {key}")

    def _attributes(self, row: Row) -> dict[str, Any]:
        entries = {}
        for key, kind in row.new.attributes.items():
            value = self.attribute(row.attributes[key]) if key in row.attributes else row.only_new.get(key)
            if value is ANY:
                value = self.changes.get(key)
            elif kind == "dtype" and value is not None:
                value = dtype_of(value)
            elif kind == "bool" and value in (0, 1):
                value = bool(value)
            if kind == "place":
                value = ANYWHERE
            value = default_value(row.new, key) if value is None else value
            if value is None or type(value) is VariableNames or misfit(value, kind):
                raise Untranslatable(f"its attribute {row.attributes.get(key, key)} is missing, or is of another kind")
            entries[key] = value
        return entries
