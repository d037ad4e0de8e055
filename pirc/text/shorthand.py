"""Fills in an op that was written without its signature, as Paddle would have built it.

(%0) = data () {name:"x"} -> tensor<2x3xf32>
(%1) = "pd_op.softmax" (%0)
"""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

from pirc.errors import counted, suggestion
from pirc.ir import UNKNOWN_TYPE, DType, Form, Place, Program, TensorType, Type, Value
from pirc.ops.builder import Builder, IllTyped
from pirc.ops.registry import full_name
from pirc.ops.structure import DATA, FETCH, FULL, FULL_INT_ARRAY, OUTPUTS, YIELD
from pirc.ops.table import OpTable, registered_names
from pirc.text.syntax import Mismatch, OpLine


def expand_short_op(item: OpLine, operands: Sequence[Value | None], program: Program) -> OpLine:
    """Complete an op in the short syntax with its default attributes and inferred types."""
    name, types = full_name(item.form.label.strip('"')), item.result_types
    facts = OpTable().fitting(name, len(operands), len(item.results))
    builder = Builder(program, OpTable(facts.version) if facts else OpTable(), names_results=False)
    if facts is None and name.startswith("pd_op.") and builder.table.lookup(name) is None:
        hint = suggestion(name, registered_names(builder.table.version))
        raise Mismatch(0, f"Paddle has no {name}, so its signature must be given" + (f"; {hint}" if hint else ""))
    if untyped := next((value for value in operands if value and value.type is UNKNOWN_TYPE), None):
        raise Mismatch(0, f"{untyped} is not defined above, so this op's types cannot be inferred")
    if not item.results and (facts is None or facts.is_variadic or name in (*OUTPUTS, YIELD)):
        types = []
    elif name == DATA and types is None:
        types = _type_from_attributes(item, builder)
    unset = [key for key in facts.attributes if key not in item.attrs] if facts else []
    for key in item.attrs.keys() - (facts.attributes if facts else ()):
        # Its default would take the place of a misspelt attribute, and hide the mistake.
        if near := get_close_matches(key, unset, 1, 0.7):
            raise Mismatch(0, f"{name} has no attribute {key}; did you mean '{near[0]}'?")
    attrs = {**_implied_attributes(name, types, program), **item.attrs.entries}
    try:
        op = builder.op(name, operands, types, attrs)
    except (IllTyped, ValueError) as error:  # a ValueError is for a misspelt dtype
        raise Mismatch(0, str(error)) from None
    op.set_operands(())  # only its types and attributes are wanted, so it must not count as a use
    if len(op.results) != len(item.results):
        raise Mismatch(0, f"{name} has {counted(len(op.results), 'result')}, not {len(item.results)}")
    return item._replace(form=Form(f'"{name}"'), attrs=op.attrs, result_types=[result.type for result in op.results])


def _type_from_attributes(item: OpLine, builder: Builder) -> list[Type]:
    shape, dtype = item.attrs.get("shape"), item.attrs.get("dtype")
    if not (isinstance(dtype, DType) and type(shape) is tuple and all(type(size) is int for size in shape)):
        raise Mismatch(0, f"{DATA} needs a shape and a dtype, or a type such as `-> tensor<2x3xf32>`")
    return [builder.tensor(shape, dtype)]


def _implied_attributes(name: str, types: Sequence[Type] | None, program: Program) -> dict[str, object]:
    """Return the attributes that follow from the result's type, or from the op's position in the program."""
    if name == FETCH:
        return {"col": len(program.find(FETCH))}
    if name == FULL_INT_ARRAY:
        return {"dtype": getattr(types[0], "dtype", DType.INT64) if types else DType.INT64}
    implied: dict[str, object] = {DATA: {"place": Place("cpu")}, FULL: {"shape": (1,)}}.get(name, {})  # type: ignore[assignment]
    if name in (DATA, FULL) and types and isinstance(types[0], TensorType):
        implied |= {"dtype": types[0].dtype, "shape": types[0].shape}
    return implied
