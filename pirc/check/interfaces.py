"""Compares the inputs and outputs of two programs, to see whether a caller could use one in place of the other."""

from collections.abc import Collection, Iterator

from pirc.analysis.interface import named_outputs, program_inputs
from pirc.check.results import Difference, Inconclusive, quoted
from pirc.errors import Diagnostic
from pirc.interp.inputs import input_ports
from pirc.interp.interpreter import Interpreter
from pirc.interp.storage import has_shape
from pirc.ir import Operation, Program, ShapedType
from pirc.ops.structure import FED_INPUTS, FETCH, port_name

_PAIRING = "; `pirc check --rename OLD=NEW` pairs two names"


def require_own_weights(first: Program, second: Program, given: Collection[str]) -> None:
    """Raise Inconclusive if only one of two saved models has its weights. Only printed text may borrow weights."""
    for has, lacks in ((first, second), (second, first)):
        if has.weights and lacks.saved is not None and lacks.weights is None:
            names = [port.name for port in input_ports(lacks) if port.kind == "parameter" and port.name not in given]
            if names:
                message = f"cannot compare: this model has no weights for {quoted(names)}, and the other has its own"
                raise Inconclusive(lacks.location, message, remedy="put its .pdiparams file beside it")


def interface_differences(first: Interpreter, second: Interpreter, generated: Collection[str]) -> Iterator[Difference]:
    """Report the inputs and outputs in which two programs differ."""
    names = [{output.name for output in side.outputs} for side in (first, second)]
    hint = _PAIRING if names[0] - names[1] and names[1] - names[0] else ""
    for has, others, which in ((first, names[1], "second"), (second, names[0], "first")):
        for output in has.outputs:
            if output.name not in others:
                message = f"the {which} program has no output '{output.name}'{hint}"
                yield Difference("output", output.name, has.program.locate(output.op or output.value), message)
    declared = {port.name: port.value.type for port in first.ports if port.name in generated}
    for port in second.ports:
        old, new = declared.get(port.name), port.value.type
        if isinstance(old, ShapedType) and isinstance(new, ShapedType) and not _may_be_same(old, new):
            message = f"input '{port.name}' is declared {new}, and {old} in the first program"
            yield Difference("input", port.name, second.program.locate(port.value), message)
    yield from order_differences(first.program, second.program)


def order_differences(first: Program, second: Program) -> Iterator[Difference]:
    """Report inputs or outputs that changed places.

    Paddle returns results by their `col`, and takes a saved model's inputs and results in the order of the ops.
    """
    orders = [("output", _by_column)]
    if first.saved is not None and second.saved is not None:
        orders = [("input", _inputs), *orders, ("output", _fetches)]
    for kind, ports_of in orders:
        old, new = ({port_name(op): op for op in ports_of(side)} for side in (first, second))
        for was, name in zip(filter(new.get, old), filter(old.get, new), strict=True):
            if was != name:
                message = f"{kind} '{name}' stands in the place of '{was}', and callers take {kind}s by position"
                yield Difference("input" if kind == "input" else "output", name, second.locate(new[name]), message)
                return


def interface_notes(first: Program, second: Program) -> Iterator[Diagnostic]:
    """Warn of changes to the inputs that narrow the comparison, or that may explain a difference."""
    old, new = ({port.name: port for port in program_inputs(side) if port.kind == "data"} for side in (first, second))
    if (lost := sorted(old.keys() - new.keys())) and (added := sorted(new.keys() - old.keys())):
        message = f"the first program takes {quoted(lost)}, and the second {quoted(added)}{_PAIRING}"
        yield Diagnostic("warning", second.location, message)
    for name in filter(new.get, old):
        was, now = old[name].value.type, new[name].value.type
        if isinstance(was, ShapedType) and isinstance(now, ShapedType) and was.shape.count(-1) > now.shape.count(-1):
            message = f"input '{name}' was a {was}, and is compared only as the {now} that it is now"
            yield Diagnostic("warning", second.locate(new[name].value), message)


def _inputs(program: Program) -> list[Operation]:
    return program.find(*FED_INPUTS)


def _fetches(program: Program) -> list[Operation]:
    return [output.op for output in named_outputs(program) if output.op and output.op.name == FETCH]


def _by_column(program: Program) -> list[Operation]:
    return sorted(_fetches(program), key=lambda op: column if type(column := op.attrs.get("col")) is int else 0)


def _may_be_same(a: ShapedType, b: ShapedType) -> bool:
    return a.dtype is b.dtype and (has_shape(a.shape, b.shape) or has_shape(b.shape, a.shape))
