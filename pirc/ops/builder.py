"""Makes new ops, spelt as their program's version of Paddle would print them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pirc.ir import Attribute, Attributes, DType, Operation, Place, Program, TensorType, Type, Value, tensor_type
from pirc.ir.attributes import attribute
from pirc.ops.structure import result_flag
from pirc.ops.table import OpTable

_TAGS = {
    "i32": "(Int32)", "i64": "(Int64)", "f32": "(Float)", "f64": "(Double)", "scalar:float": "(Float)",
    "scalar:double": "(Double)", "scalar:int64_t": "(Int64)", "intarray": "(pd_op.IntArray)",
    "dtype": "(pd_op.DataType)", "place": "(pd_op.Place)", "layout": "(pd_op.DataLayout)",
}  # fmt: skip


class Builder:
    """Builds ops that belong to no block yet. Unless `names_results`, whoever inserts them must name them."""

    def __init__(self, program: Program, table: OpTable, names_results: bool = True) -> None:
        self.program = program
        self.table = table
        self.names_results = names_results

    def tensor(self, shape: Sequence[int], dtype: DType) -> TensorType:
        return tensor_type(shape, dtype, self.program.style.tensor_kind)

    def attribute(self, op_name: str, key: str, value: object) -> Attribute:
        """A value spelt for that attribute of that op. An Attribute, taken from another op, stays as it is."""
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
        operands: Sequence[Value | None],
        result_types: Sequence[Type],
        attrs: Mapping[str, object] | None = None,
    ) -> Operation:
        """An op with sorted attributes. Unless given, `stop_gradient` is true where it is true of every operand."""
        entries = dict(attrs or {})
        if result_types and "stop_gradient" not in entries:
            stops = all(result_flag(operand, "stop_gradient") is not False for operand in operands if operand)
            entries["stop_gradient"] = (stops,) * len(result_types)
        spelt = {key: self.attribute(name, key, entries[key]) for key in sorted(entries)}
        op = Operation(name, operands, Attributes(spelt))
        for type in result_types:
            op.add_result(self.program.fresh_name() if self.names_results else "", type)
        return op

    def full(self, value: float, dtype: DType = DType.FLOAT32) -> Operation:
        """A scalar operand, such as the factor of `scale`."""
        attrs = {"dtype": dtype, "place": Place("cpu"), "shape": (1,), "value": value}
        return self.op("pd_op.full", [], [self.tensor([1], dtype)], attrs)

    def full_int_array(self, values: Sequence[int]) -> Operation:
        """A list operand, such as the shape of `reshape`."""
        attrs = {"dtype": DType.INT64, "place": Place("cpu"), "value": tuple(values)}
        return self.op("pd_op.full_int_array", [], [self.tensor([len(values)], DType.INT64)], attrs)
