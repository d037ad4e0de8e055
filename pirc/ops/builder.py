"""Makes new ops, printed as their program's version of Paddle would print them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from pirc.ir import (
    Attribute,
    Attributes,
    DType,
    Operation,
    Place,
    Program,
    TensorType,
    Type,
    Value,
    tensor_type,
    vector_type,
)
from pirc.ir.attributes import attribute
from pirc.ir.dtypes import named_dtype
from pirc.ops.attributes import attribute_value
from pirc.ops.constants import constant_type
from pirc.ops.structure import COMBINE, OUTPUTS, SPLIT, result_flag
from pirc.ops.table import OpTable

if TYPE_CHECKING:
    from pirc.ops.tensors import Inferred

_TAGS = {
    "i32": "(Int32)", "i64": "(Int64)", "f32": "(Float)", "f64": "(Double)", "scalar:float": "(Float)",
    "scalar:double": "(Double)", "scalar:int64_t": "(Int64)", "intarray": "(pd_op.IntArray)",
    "dtype": "(pd_op.DataType)", "place": "(pd_op.Place)", "layout": "(pd_op.DataLayout)",
}  # fmt: skip


class IllTyped(ValueError):
    """Raised when the op to build cannot take the operands or attributes that it is given."""


class Builder:
    """Builds ops that are not in a block yet.

    If `names_results` is false, the results have no names, and whoever inserts the ops must name them.
    """

    def __init__(
        self,
        program: Program,
        table: OpTable,
        names_results: bool = True,
        type_of: Callable[[Value], Inferred] = constant_type,
    ) -> None:
        self.program = program
        self.table = table
        self.names_results = names_results
        self.type_of = type_of

    def tensor(self, shape: Sequence[int], dtype: DType | str) -> TensorType:
        """Return a tensor type in the program's style."""
        return tensor_type(shape, named_dtype(dtype), self.program.style.tensor_kind)

    def attribute(self, op_name: str, key: str, value: object) -> Attribute:
        """Make an op's attribute in the program's print format. An existing Attribute is returned unchanged."""
        if isinstance(value, Attribute) or not self.program.style.tagged:
            return attribute(value)
        facts = self.table.lookup(op_name)
        kind, plain = facts.attributes.get(key, "") if facts else "", attribute(value)
        if kind.endswith("[]"):
            items = [_TAGS.get(kind[:-2], "") + attribute(item).text for item in plain.value]
            return plain._replace(text=f"[{','.join(items)}]")
        return plain._replace(text=_TAGS.get(kind, "") + plain.text)

    def op(
        self,
        name: str,
        operands: Sequence[Value | Operation | None],
        result_types: Sequence[Type] | None = None,
        attrs: Mapping[str, object] | None = None,
    ) -> Operation:
        """Build an op. Result types that are not given are inferred, and missing attributes get their defaults.

        An op among the operands stands for its first result. `stop_gradient` is true if it is true of every operand.
        """
        values = [operand.result if isinstance(operand, Operation) else operand for operand in operands]
        entries = self._completed(name, attrs or {})
        if result_types is None:
            result_types = self._inferred(name, values, entries)
        if result_types and "stop_gradient" not in entries:
            stops = all(result_flag(operand, "stop_gradient") is not False for operand in values if operand)
            entries["stop_gradient"] = (stops,) * len(result_types)
        typed = {key: self.attribute(name, key, entries[key]) for key in sorted(entries)}
        op = Operation(name, values, Attributes(typed))
        for type in result_types:
            op.add_result(self.program.fresh_name() if self.names_results else "", type)
        return op

    def _completed(self, name: str, attrs: Mapping[str, object]) -> dict[str, object]:
        from pirc.ops.rules import rule_defaults

        entries, facts = dict(attrs), self.table.lookup(name)
        for key, kind in facts.attributes.items() if facts else ():
            given = entries.get(key)
            if kind == "dtype" and type(given) is str:
                entries[key] = named_dtype(given)
            elif facts and given is None:
                default = attribute_value(facts, {}, key, rule_defaults(name))
                entries |= {} if default is None else {key: default}
        return entries

    def _inferred(self, name: str, operands: Sequence[Value | None], attrs: Mapping[str, object]) -> list[Type]:
        from pirc.ops.rules import UNTYPED, apply_rule

        facts = self.table.lookup(name)
        if facts is None:
            raise IllTyped(f"Paddle {self.table.version} has no {name}")
        if not facts.is_variadic and len(operands) != len(facts.operands):
            raise IllTyped(f"{name} takes the operands ({', '.join(facts.operands)}), not {len(operands)}")
        types = [None if operand is None else self.type_of(operand) or UNTYPED for operand in operands]
        count = len(facts.results) if not facts.is_variadic else 0 if name in OUTPUTS else 1
        if name == SPLIT and types and isinstance(types[0], tuple):
            count = len(types[0])
        outcome = apply_rule(facts, types, Attributes(attrs), (None,) * count)
        if outcome.fault is not None:
            raise IllTyped(f"{name}: {outcome.fault}")
        if name == COMBINE:
            return [vector_type(operand.type for operand in operands if operand)]
        results = list(map(self._type, outcome.results))
        if len(results) < count or None in results:
            shown = ", ".join(str(operand and operand.type) for operand in operands)
            raise IllTyped(f"the result types of {name}({shown}) cannot be inferred; check its dtypes and attributes")
        return list(filter(None, results))

    def _type(self, inferred: Inferred) -> Type | None:
        from pirc.ops.tensors import Tensor, Vector

        if isinstance(inferred, Vector):
            items = list(map(self._type, inferred))
            return None if None in items else vector_type(filter(None, items))
        is_known = isinstance(inferred, Tensor) and inferred.dtype is not DType.UNDEFINED
        return self.tensor(inferred.shape, inferred.dtype) if is_known else None  # type: ignore[union-attr]

    def full(self, value: float, dtype: DType | str = DType.FLOAT32, shape: Sequence[int] = (1,)) -> Operation:
        """Build a `full`. By default it has one element, as a scalar operand such as the factor of `scale` does."""
        attrs = {"dtype": dtype, "place": Place("cpu"), "shape": tuple(shape), "value": value}
        return self.op("pd_op.full", [], [self.tensor(shape, dtype)], attrs)

    def full_int_array(self, values: Sequence[int]) -> Operation:
        """Build a constant list of integers, such as the shape operand of `reshape`."""
        attrs = {"dtype": DType.INT64, "place": Place("cpu"), "value": tuple(values)}
        return self.op("pd_op.full_int_array", [], [self.tensor([len(values)], DType.INT64)], attrs)
