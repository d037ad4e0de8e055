"""What a program needs of its inputs' sizes, and sizes that it takes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from pirc.analysis.interface import find_values, program_inputs
from pirc.analysis.types.inference import Types
from pirc.errors import PirError, suggestion
from pirc.ir import Program, ShapedType, Value
from pirc.ops.checks import Condition
from pirc.ops.table import OpTable

Shape = tuple[int, ...]
_SCANNED = 1200  # sizes from 1, among which a rule for one axis is looked for
_MOST_TRIES = 20_000
_RELATIONS = {
    "equal": "must equal {}",
    "broadcast": "must equal {}, unless one is 1",
    "at least": "must be at least {}",
}


def named_shapes(program: Program, shapes: Mapping[str, Shape]) -> dict[Value, Shape]:
    """The values that `--shape` names: inputs by name, and others as `%7`."""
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
    """Types that hold for inputs without elements too: a size is 1 or more only where some op needs that."""
    types = Types(program, table, may_be_empty=lambda _: True)
    alone = [(min(each.symbols), each) for each in input_conditions(types) if len(each.symbols) == 1]
    needed = {types.input_symbols[key] for key, condition in alone if not condition.holds({key: 0})}
    return Types(program, table, may_be_empty=lambda axis: axis not in needed) if needed else types


def spell_shape(shape: Sequence[int]) -> str:
    """Format a shape as `--shape` takes it, such as `1x3x48x320`."""
    return "x".join(map(str, shape))


def input_conditions(types: Types) -> list[Condition]:
    """List the conditions that depend on nothing but the sizes of the inputs."""
    return [condition for condition in types.conditions if condition.symbols <= types.input_symbols.keys()]


def accepted_shapes(
    types: Types, wanted: Mapping[tuple[str, int], int], fixed: Mapping[tuple[str, int], int] = {}
) -> dict[tuple[str, int], int]:
    """A size for each -1, by input name and axis: those `fixed`, and others from `wanted` up that the program takes.

    Where no such sizes are found, those wanted are returned, and the run will say which op refuses them.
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
        for size in dict.fromkeys([start, *others, *range(start, start + _SCANNED), *range(start - 1, 0, -1)]):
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


def describe_conditions(types: Types) -> list[str]:
    """Describe what the inputs' sizes must meet, as in `x[2] must be a multiple of 32`. The list may be incomplete."""
    alone: dict[str, list[Condition]] = {}
    together: dict[frozenset[str], Condition] = {}
    for condition in input_conditions(types):
        if len(condition.symbols) == 1:
            alone.setdefault(min(condition.symbols), []).append(condition)
        elif _can_fail(condition):
            simplest = together.setdefault(condition.symbols, condition)
            together[condition.symbols] = min(simplest, condition, key=lambda each: len(str(each)))
    words = {key: _describe_axis(key, alone[key]) for key in types.input_symbols if key in alone}
    lines = [f"{types.label(key)} must be {text}" for key, text in words.items() if text]
    return lines + [
        f"{types.spell(first)} {_RELATIONS[kind].format(types.spell(second))}"
        for kind, first, second in together.values()
    ]


def _can_fail(condition: Condition) -> bool:
    """Whether some sampled sizes break the condition. Some conditions always hold, though their form hides it."""
    samples = (
        {key: 1 + (step * (3 + 4 * index) + index) % 97 for index, key in enumerate(sorted(condition.symbols))}
        for step in range(200)
    )
    return not all(map(condition.holds, samples))


def _describe_axis(key: str, conditions: list[Condition]) -> str:
    takes = [all(condition.holds({key: size}) for condition in conditions) for size in range(_SCANNED + 1)]
    accepted = [size for size in range(1, _SCANNED + 1) if takes[size]]
    if not accepted:
        return f"over {_SCANNED:,}, if the program takes any"
    if accepted[-1] < _SCANNED * 2 // 3:
        runs = list(islice(_runs(accepted), 4))
        spans = [f"from {low} to {high}" if low < high else str(low) for low, high in runs[:3]]
        return " or ".join(spans) + (", …" if runs[3:] else "")
    half = _SCANNED // 2
    period = next((step for step in range(1, half // 2) if takes[half:-step] == takes[half + step :]), None)
    if period is None:
        return f"one of {', '.join(map(str, accepted[:5]))}, …"
    residues = sorted({size % period for size in range(half, half + period) if takes[size]})
    # Small sizes may be refused, or pass by broadcasting from 1.
    refused = [size for size in range(1, half) if size % period in residues and not takes[size]]
    floor = f"at least {next(size for size in accepted if size > refused[-1])}" if refused else ""
    return ", and ".join(filter(None, [_describe_residues(residues, period), floor]))


def _describe_residues(residues: list[int], period: int) -> str:
    if period == 1:
        return ""
    multiple, below, above = f"a multiple of {period}", 0, 0
    while (-below - 1) % period in residues:
        below += 1
    while above + 1 in residues:
        above += 1
    if 0 not in residues or below + above + 1 != len(residues):
        spans = [f"{low} to {high}" if low < high else str(low) for low, high in _runs(residues)]
        return f"{multiple} plus {' or '.join(spans[:4])}{' …' * bool(spans[4:])}"
    slack = [f"{count} {side}" for count, side in ((below, "less"), (above, "more")) if count]
    return multiple + (f" (or up to {' or '.join(slack)})" if slack else "")


def _runs(numbers: list[int]) -> Iterator[tuple[int, int]]:
    low = numbers[0]
    for number, following in zip(numbers, [*numbers[1:], None], strict=True):
        if following != number + 1:
            yield low, number
            low = following or 0
