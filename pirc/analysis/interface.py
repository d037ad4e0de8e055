"""What a program takes from its caller and gives back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pirc.analysis.effects import written_operands
from pirc.errors import PirError
from pirc.ir import NULL_TYPE, Operation, Program, Value
from pirc.ops.kernel import is_kernel
from pirc.ops.structure import FED_INPUTS, FETCH, INPUTS, OUTPUTS, PARAMETERS, port_name
from pirc.ops.table import OpTable


class Input(NamedTuple):
    """A value that the caller supplies."""

    name: str
    value: Value
    kind: Literal["data", "parameter", "keyword", "free"]


class Output(NamedTuple):
    """A value that the caller receives."""

    name: str
    value: Value
    op: Operation | None  # the op that exports it; None for an implied output, or one that the user named


def column(output: Output) -> int:
    """Return the sort key that puts outputs in the order in which Paddle returns them."""
    stated = output.op.attrs.get("col") if output.op else None
    return stated if isinstance(stated, int) else 1 << 30


def program_inputs(program: Program) -> list[Input]:
    """List the inputs and parameters in printed order. A name may come twice, and then stands for one tensor."""
    inputs = [Input(kwarg.keyword or kwarg.name, kwarg, "keyword") for kwarg in program.block.kwargs]
    inputs += [Input(free.keyword or free.name, free, "free") for free in program.free_values]
    for op in program.find(*FED_INPUTS, *PARAMETERS):
        if op.results:
            inputs.append(Input(port_name(op), op.result, "data" if op.name in FED_INPUTS else "parameter"))
    return inputs


def is_model(program: Program) -> bool:
    """Whether Paddle will load it as a saved model, and so compile it again and take its ports by position.

    A printed program counts if it has fetches and is not lowered yet, since it may be saved later.
    """
    return program.saved is not None or any(not is_kernel(op) for op in program.find(FETCH))


def named_outputs(program: Program) -> list[Output]:
    """List the outputs that `fetch`, `shadow_output` and `set_parameter` ops name."""
    return [Output(port_name(op), op.inputs[0], op) for op in program.find(*OUTPUTS) if op.inputs]


def program_outputs(program: Program, table: OpTable, extra: Iterable[str] = (), implies: bool = True) -> list[Output]:
    """List the named outputs, or the implied ones if none is named. Values in `extra`, such as `%7`, follow."""
    outputs = named_outputs(program)
    if implies and not outputs:
        outputs = [Output(f"output_{n}", value, None) for n, value in enumerate(_implied_outputs(program, table))]
    for value in find_values(program, list(extra)):
        if value.block not in (program.block, None):
            raise PirError(program.locate(value), f"{value.name} is defined inside a region, so it cannot be an output")
        outputs.append(Output(value.name, value, None))
    return outputs


def _implied_outputs(program: Program, table: OpTable) -> list[Value]:
    """List the first result of each top-level op that has no effect and whose results are all unused."""
    outputs = []
    ownership: dict[Value, bool] = {}
    producers = program.select(lambda op: op.name not in INPUTS and op.results)
    for op in [op for op in producers if not op.results[0].uses]:
        facts = table.facts(op)
        if op.block is not program.block or (facts is not None and facts.has_side_effect):
            continue
        # Overwriting a temporary is no effect: `relu_` must be an output wherever `relu` was one.
        written = [] if facts is None or op.regions else written_operands(op, facts)
        if any(_is_callers(value, table, ownership) for value in written):
            continue
        if not any(result.uses for result in op.results):
            outputs += [result for result in op.results if result.type is not NULL_TYPE][:1]
    return outputs


def _is_callers(start: Value, table: OpTable, known: dict[Value, bool]) -> bool:
    """Whether a value is an input, or comes from one through views and inplace ops."""
    chain: dict[Value, None] = {}
    value: Value | None = start
    answer = False
    while value is not None and value not in chain:
        if value in known or value.op is None or value.op.name in INPUTS:
            answer = known.get(value, True)
            break
        chain[value] = None
        facts = table.facts(value.op)
        value = value.op.operands[facts.shares[value.index]] if facts and value.index in facts.shares else None
    known.update(dict.fromkeys(chain, answer))
    return answer


def find_values(program: Program, names: Sequence[str]) -> list[Value]:
    """Look up values by name, with or without the `%`. Raises PirError if one is missing."""
    by_name = {value.name: value for value in reversed(program.values())} if names else {}
    wanted = dict.fromkeys("%" + name.removeprefix("%") for name in names)
    if missing := next((name for name in wanted if name not in by_name), None):
        raise PirError(program.location, f"the program has no value {missing}")
    return [by_name[name] for name in wanted]
