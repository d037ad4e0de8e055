"""One op of PIR while it is being written: its operands as variables or constants, and its translation by the table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pirc.ir import DType, Operation, Value
from pirc.ops.attributes import NEWER_NAMES, attribute_value
from pirc.ops.registry import base_name
from pirc.ops.table import OpFacts
from pirc.translate.pdmodel.descs import OldVar, VariableNames
from pirc.translate.pdmodel.draft import dtype_code
from pirc.translate.pdmodel.emitter import Untranslatable, float32
from pirc.translate.pdmodel.schema import AttrType
from pirc.translate.pdmodel.table import ANY, HINTS, Row, Source, rows_of_new

if TYPE_CHECKING:
    from pirc.translate.pdmodel.writer import Writer

Member = OldVar | int | float  # of a list of sizes
Operand = Value | OldVar | Sequence[Member] | None
NO_SUCH_OP = "Paddle 2 has no such op, and pirc cannot decompose it"
_NARROW = (DType.BOOL, DType.UINT8, DType.INT8, DType.INT16)


class OpWriter:
    """One op that is being written. Operands and attributes have their names from Paddle 3.3, in every release.

    Code that writes an op in its own way may change `operands`, `attrs` and `old_attrs` before it calls `by_table`.
    """

    def __init__(self, writer: Writer, op: Operation, facts: OpFacts) -> None:
        self.writer, self.draft, self.op = writer, writer.draft, op
        self.operands: dict[str, Operand] = dict(zip(facts.operands, op.operands, strict=True))
        self.attrs = {NEWER_NAMES.get(key, key): attribute_value(facts, op.attrs, key) for key in facts.attributes}
        self.paddle_version = facts.version
        self.old_attrs: dict[str, Any] = {}

    def var(self, name: str) -> OldVar:
        """The variable of an operand that is a tensor or an array."""
        operand = self.operands.get(name)
        held = self.writer.held[operand] if isinstance(operand, Value) else operand
        if not isinstance(held, OldVar):
            raise Untranslatable(f"its operand {name} is missing, or is no tensor")
        return held

    def result(self, index: int = 0) -> OldVar:
        """The variable that a result goes to."""
        held = self.writer.place(self.op.results[index])
        assert isinstance(held, OldVar)
        return held

    def attribute(self, key: str) -> Any:
        """Return an attribute, under either of its names."""
        return self.attrs.get(NEWER_NAMES.get(key, key))

    def members(self, name: str) -> Sequence[Member] | None:
        """Return the items of an operand that holds sizes or a scalar, or None if it is one computed tensor."""
        operand = self.operands[name] if name in self.operands else self.attribute(name)
        if isinstance(operand, Value):
            return self.writer.members(operand)
        return [operand] if isinstance(operand, (int, float)) else None if isinstance(operand, OldVar) else operand

    def numbers(self, name: str) -> list[Any] | None:
        """Return the members of an operand if all are constant, and otherwise None."""
        members = self.members(name)
        return None if members is None or any(isinstance(each, OldVar) for each in members) else list(members)

    def each_member(self, name: str) -> Sequence[Member]:
        """Return the members of an operand. A tensor is cut into its elements."""
        if (members := self.members(name)) is not None:
            return members
        whole = self.var(name)
        if -1 in whole.dims:
            raise Untranslatable(f"the length of its {name} is not known")
        return [whole] if whole.dims in ((), (1,)) else [self.draft.item(whole, at) for at in range(whole.dims[0])]

    def by_table(self, name: str | None = None) -> None:
        """Write the op by the first row of the table that fits. `name` takes the rows of another op."""
        rows = rows_of_new(name or self.op.name) or rows_of_new(base_name(self.op.name))
        obstacles = [self._obstacle(row) for row in rows]
        if all(obstacles):
            raise Untranslatable(obstacles[0] if obstacles else NO_SUCH_OP)
        row = rows[obstacles.index(None)]
        attrs = {key: value for key, value in row.only_old.items() if value is not ANY}
        for key, old_key in row.attributes.items():
            if (value := self.attribute(key)) is not None:
                attrs[old_key] = dtype_code(value) if isinstance(value, DType) else value
                self._require_exact(value, row.old.types.get(old_key), key)
        inputs: dict[str, Sequence[OldVar]] = {}
        for operand, where in zip(row.new.operands, row.operands, strict=True):
            if where.attribute is not None:
                self._place_sizes(operand, where, row, inputs, attrs)
            elif where.slots and self.operands.get(operand) is not None:
                inputs[where.slots[0]] = [self._narrowed(var, where) for var in self._variables(operand)]
        self._emit(row, inputs, {**attrs, **self.old_attrs})

    def into(self, var: OldVar, name: str | None = None) -> OldVar:
        """Write the op by the table, with its first result going to this variable, for a further op to finish."""
        result = self.result()
        self.writer.held[self.op.result] = var
        self.by_table(name)
        self.writer.held[self.op.result] = result
        return var

    def _obstacle(self, row: Row) -> str | None:
        for name, where in zip(row.new.operands, row.operands, strict=True):
            is_given = self.operands.get(name) is not None or where.attribute is not None
            if not where.slots and where.attribute is None and is_given:
                return f"the old op has no {name}"
            if where.slots and not is_given and "?" not in row.old.inputs[where.slots[0]]:
                return f"the old op needs its {name}"
        known = {NEWER_NAMES.get(name, name) for name in (*row.new.operands, *row.new.attributes)} | HINTS
        for name, given in (*self.operands.items(), *self.attrs.items()):
            if name not in known and name not in row.new.operands and given is not None:
                return f"the old op has no {name}"
        for key, wanted in row.only_new.items():
            if wanted is not ANY and self.attribute(key) not in (None, wanted):
                return f"the old op has no {key}"
        slots = (*row.results, *[None] * len(self.op.results))
        lost = [result for result, slot in zip(self.op.results, slots, strict=False) if slot is None and result.uses]
        return f"the old op does not give {lost[0]}" if lost else None

    def _require_exact(self, value: Any, type: AttrType | None, key: str) -> None:
        if not self._is_exact(value, type):
            raise Untranslatable(f"the old op's {key} is a float32, which cannot hold {value}")

    def _is_exact(self, value: Any, type: AttrType | None) -> bool:
        """Whether a number can be an attribute of this type. Rounding it to float32 harms only an op on integers."""
        if type is not AttrType.FLOAT or not isinstance(value, (int, float)) or abs(value) < 2**24:
            return True
        return float32(value) == value or not getattr(self.op.result.type, "dtype", DType.FLOAT32).is_integer

    def _variables(self, name: str) -> Sequence[OldVar]:
        operand = self.operands[name]
        held = self.writer.held[operand] if isinstance(operand, Value) else operand
        return held if isinstance(held, list) else [self.var(name)]

    def _narrowed(self, var: OldVar, where: Source) -> OldVar:
        return self.draft.reshaped(self.draft.cast(var, DType.INT32), var.dims or [1]) if where.is_int32 else var

    def _place_sizes(
        self, name: str, where: Source, row: Row, inputs: dict[str, Sequence[OldVar]], attrs: dict[str, Any]
    ) -> None:
        """Write an operand that the old op takes as an attribute if it is constant, and otherwise as tensors."""
        key, numbers = str(where.attribute), self.numbers(name)
        type, is_list = row.old.types[key], row.old.types[key].name.endswith("S")
        if name not in self.operands and numbers is None:
            return
        if numbers is not None and (is_list or self._is_exact(numbers[0], type)):
            attrs[key] = numbers if is_list else numbers[0]
            return
        lists = [slot for slot in where.slots if "*" in row.old.inputs[slot]]
        singles = [slot for slot in where.slots if slot not in lists]
        members = self.members(name) if is_list else None
        attrs[key] = row.old.defaults.get(key) or (() if is_list else 0)
        if lists and (members is not None or not singles):
            members = self.each_member(name)
            inputs[lists[0]] = [self._narrowed(var, where) for var in self._as_variables(members)]
            attrs[key] = [-1 if isinstance(each, OldVar) else each for each in members]
        elif singles:
            whole = self._whole(name)
            inputs[singles[0]] = [
                self._narrowed(self.draft.reshaped(whole, whole.dims or [1]) if is_list else whole, where)
            ]
        elif key in row.old.may_be_variable:
            attrs[key] = VariableNames([self._whole(name).name])
        else:
            raise Untranslatable(f"the old op's {key} must be a constant")

    def _as_variables(self, members: Sequence[Member]) -> list[OldVar]:
        """Make a variable of each member. All get one rank and dtype, since OpenVINO concatenates them."""
        draft = self.draft
        is_wide = any(each.dtype is DType.INT64 for each in members if isinstance(each, OldVar))
        dtype = DType.INT64 if is_wide else DType.INT32
        return [
            draft.reshaped(draft.cast(each, dtype), [1]) if isinstance(each, OldVar) else draft.filled(each, dtype, [1])
            for each in members
        ]

    def _whole(self, name: str) -> OldVar:
        operand = self.operands[name]
        if isinstance(self.writer.held[operand] if isinstance(operand, Value) else operand, OldVar):
            return self.var(name)
        items = self._as_variables(self.each_member(name))
        return self.draft.apply("concat", {"X": items}, items[0].dtype, [len(items)])

    def _emit(self, row: Row, inputs: dict[str, Sequence[OldVar]], attrs: dict[str, Any]) -> None:
        draft = self.draft
        outputs: dict[str, Sequence[OldVar]] = {}
        for slot, result in zip(row.results, self.op.results, strict=False):
            if slot is None:
                continue
            if slot not in row.updated:
                held = self.writer.place(result, "*" in row.old.outputs[slot])
                outputs[slot] = held if isinstance(held, list) else [held]
            elif updated := inputs.get(row.updated[slot]):
                outputs[slot], self.writer.held[result] = updated, updated[0]
        first = next(iter(inputs.values()), None)
        if "XShape" not in outputs and row.old.name == "reshape2" and first:  # as Paddle 2.6 writes it
            outputs["XShape"] = [draft.variable("reshape2", first[0].dtype, [0, *first[0].dims])]
        # Paddle 2 has fewer kernels for bool and for narrow integers. An int32 holds them, and wraps as they do.
        data = inputs.get("X") or first
        dtype = data[0].dtype if data else DType.UNDEFINED
        gives_floats = any(var.dtype.is_float for held in outputs.values() for var in held)
        if not row.old.dtypes or dtype in row.old.dtypes or gives_floats or not (dtype.is_integer or dtype in _NARROW):
            draft.emit(row.old.name, inputs, outputs, attrs)
        elif dtype in _NARROW and DType.INT32 in row.old.dtypes:
            self._emit_widened(row, inputs, outputs, attrs, dtype)
        else:
            raise Untranslatable(f"Paddle 2 has no kernel for it on {dtype}")

    def _emit_widened(
        self,
        row: Row,
        inputs: Mapping[str, Sequence[OldVar]],
        outputs: Mapping[str, Sequence[OldVar]],
        attrs: dict[str, Any],
        dtype: DType,
    ) -> None:
        draft = self.draft
        masks = ("Condition", "Mask", "indices")
        wide_inputs = {
            slot: [draft.cast(var, DType.INT32) if var.dtype is dtype and slot not in masks else var for var in held]
            for slot, held in inputs.items()
        }
        gives_flags = row.new.name.endswith(("equal", "_than"))
        narrow = [var for held in outputs.values() for var in held if var.dtype is dtype and not gives_flags]
        wide = {var: draft.variable(row.old.name, DType.INT32, var.dims) for var in narrow}
        wide_outputs = {slot: [wide.get(var, var) for var in held] for slot, held in outputs.items()}
        codes = {key: dtype_code(DType.INT32) for key in attrs if "dtype" in key and attrs[key] == dtype_code(dtype)}
        draft.emit(row.old.name, wide_inputs, wide_outputs, {**attrs, **codes})
        for var, held_wide in wide.items():
            draft.cast(held_wide, dtype, var)
