"""The conditions that a program puts on the sizes of its inputs, and a search for sizes that meet them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pirc.analysis.interface import find_values, program_inputs
from pirc.analysis.types.inference import Types
from pirc.errors import PirError, suggestion
from pirc.ir import Program, ShapedType, Value
from pirc.ops.checks import Condition
from pirc.ops.registry import op_names
from pirc.ops.table import OpTable
from pirc.ops.traits import BROADCASTING

Shape = tuple[int, ...]
SCANNED_SIZES = 1200  # how many sizes of one axis are tried
_MOST_TRIES = 20_000
_CHECK_EMPTY_OPERANDS = op_names("slice reshape concat stack expand matmul")


def named_shapes(program: Program, shapes: Mapping[str, Shape]) -> dict[Value, Shape]:
    """Find the values that `--shape` names. An input goes by its name, and any other value by one such as `%7`."""
    inputs: dict[str, list[Value]] = {}
    for port in program_inputs(program) if shapes else ():
        inputs.setdefault(port.name, []).append(port.value)
    given = {}
    for name, shape in shapes.items():
        if name not in inputs and not name.startswith("%"):
            raise PirError(program.location, f"no input or value is named '{name}'", remedy=suggestion(name, inputs))
        for value in inputs.get(name) or find_values(program, [name]):
            if not isinstance(value.type, ShapedType) or value.type.rank != len(shape):
                message = f"'{name}' is a {value.type}, so it cannot have the shape {spell_shape(shape)}"
                raise PirError(program.locate(value), message)
            given[value] = shape
    return given


def types_with_empty_inputs(program: Program, table: OpTable) -> Types:
    """Infer types that also hold for empty inputs.

    An open size is taken to be at least 1 only if some op fails when it is 0.
    """
    types = Types(program, table, may_be_empty=lambda _: True)
    enforced = [each for each in input_conditions(types) if _is_enforced_on_empty(types.conditions[each].name)]
    alone = [(min(each.symbols), each) for each in enforced if len(each.symbols) == 1]
    needed = {types.input_symbols[key] for key, condition in alone if not condition.holds({key: 0})}
    return Types(program, table, may_be_empty=lambda axis: axis not in needed) if needed else types


def _is_enforced_on_empty(name: str) -> bool:
    """Whether an op checks its operands' sizes even if one is empty. Many, such as `topk`, just return."""
    return name in BROADCASTING or name in _CHECK_EMPTY_OPERANDS


def spell_shape(shape: Sequence[int]) -> str:
    """Format a shape as `--shape` takes it, such as `1x3x48x320`."""
    return "x".join(map(str, shape))


def input_conditions(types: Types) -> list[Condition]:
    """List the conditions that depend on nothing but the sizes of the inputs."""
    return [condition for condition in types.conditions if condition.symbols <= types.input_symbols.keys()]


def accepted_shapes(
    types: Types, wanted: Mapping[tuple[str, int], int], fixed: Mapping[tuple[str, int], int] = {}
) -> dict[tuple[str, int], int]:
    """Choose a size for each -1 of the inputs, by input name and axis, that the program accepts.

    The sizes in `fixed` are kept. The search for each other size starts at its entry in `wanted`. If it finds nothing,
    the wanted sizes are returned, and a run will report the op that refuses them.
    """
    places = types.input_symbols
    sizes = {key: fixed[place] for key, place in places.items() if place in fixed}
    order = [key for key in places if key not in sizes]
    due: dict[str, list[Condition]] = {key: [] for key in order}
    for condition in input_conditions(types):
        if last := max(condition.symbols & due.keys(), key=order.index, default=None):
            due[last].append(condition)
    tries = 0

    def search(index: int) -> bool:
        nonlocal tries
        if index == len(order):
            return True
        key = order[index]
        start = wanted.get(places[key], 1)
        # Another input's size comes early, since that is what a condition between two inputs mostly asks for.
        others = sizes.values() if any(len(condition.symbols) > 1 for condition in due[key]) else ()
        for size in dict.fromkeys([start, *others, *range(start, start + SCANNED_SIZES), *range(start - 1, 0, -1)]):
            sizes[key], tries = size, tries + 1
            if tries > _MOST_TRIES:
                break
            if all(condition.holds(sizes) for condition in due[key]) and search(index + 1):
                return True
        del sizes[key]
        return False

    if len(order) > 200 or not search(0):
        return {place: fixed.get(place) or wanted.get(place, 1) for place in places.values()}
    return {place: sizes[key] for key, place in places.items()}
