"""Running a program, with real memory: a `_` op overwrites its operand, and a view shares it.

Which results share a buffer comes from the op facts alone. The alias analysis is never asked, so the two can test each
other. A value is dropped after its last use, and its buffer goes with its last view.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import Output, named_outputs
from pirc.errors import Diagnostic, PirError, counted
from pirc.interp.call import Allocator, Call, Communicator, Machine, OpFailure, quietly
from pirc.interp.inputs import accept_inputs, input_ports, listing
from pirc.interp.kernels.registry import Array
from pirc.interp.limits import Limits
from pirc.interp.observer import Observer
from pirc.interp.random_streams import RandomStreams
from pirc.interp.storage import Stack, arrays_in, is_held, is_unchanged, sized, tensor_types
from pirc.ir import Block, Operation, Program, Type, Value
from pirc.ops import structure
from pirc.ops.table import OpTable


class RunError(PirError):
    """An op failed on the values that it was given."""


@dataclass
class Run:
    """What a program did. A `vec` is a list of arrays, and a stack is a `Stack`."""

    outputs: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)  # as the run left them
    starts: dict[str, Any] = field(default_factory=dict)  # the same as they were given
    overwritten: set[str] = field(default_factory=set)  # the inputs that it changed
    printed: list[tuple[Operation, Array]] = field(default_factory=list)
    undefined: list[Diagnostic] = field(default_factory=list)  # ops whose result in Paddle is implementation-defined
    mistyped: list[Diagnostic] = field(default_factory=list)
    blocks: set[Block] = field(default_factory=set)  # the branches and loop bodies that ran


class _Step(NamedTuple):
    op: Operation
    call: Call | None  # None for the ops that give a program its structure
    dropped: list[Value]


def has_kernel(op: Operation, table: OpTable) -> bool:
    """Whether the interpreter knows how to run the op itself."""
    try:
        return op.name in _STRUCTURAL or bool(Call(op, table))
    except OpFailure:
        return False


class Interpreter:
    """A program made ready to run. Raises PirError, naming them all, if some of its ops cannot be run."""

    def __init__(self, subject: Program | AnalysisContext) -> None:
        self.context = subject if isinstance(subject, AnalysisContext) else AnalysisContext(subject)
        self.program = self.context.program
        self.ports = input_ports(self.program)
        self.outputs = [*_with_unique_names(named_outputs(self.program)), *self.context.unnamed_outputs.values()]
        self.output_names = {output.op: output.name for output in self.outputs}
        self.calls: dict[Operation, Call] = {}
        self._bind_kernels()
        self.steps: dict[Block, list[_Step]] = {}
        self._schedule(self.program.block)
        self._first_of_type: dict[Type, Value] = {}
        for value in self.program.values():
            self._first_of_type.setdefault(value.type, value)

    def _bind_kernels(self) -> None:
        unable: dict[str, dict[str, Operation]] = defaultdict(dict)
        unheld = {value for value in self.program.values() if not is_held(value.type)}
        for op in self.program.walk():
            try:
                if unheld and not unheld.isdisjoint([*op.results, *op.inputs]):
                    raise OpFailure("no kernel with such an element type")
                if op.name not in _STRUCTURAL:
                    self.calls[op] = Call(op, self.context.table)
                elif op.name in structure.RUN_ONCE and not op.regions:
                    raise OpFailure("no body")
                elif op.name in ("pd_op.print", "pd_op.assert") and not op.operands:
                    raise OpFailure("no operand")
            except OpFailure as failure:
                unable[str(failure)].setdefault(op.name, op)
        faults = [
            fault
            for why, ops in unable.items()
            for fault in listing(f"there is {why} for", list(ops), self.program.locate(next(iter(ops.values()))))
        ]
        if faults:
            raise PirError.of(faults)

    def _schedule(self, block: Block) -> dict[Value, None]:
        """Work out after which op each of the block's values is dropped. Returns the outer values that it uses."""
        steps = self.steps[block] = []
        needed_later = dict.fromkeys(self.context.unnamed_outputs if block is self.program.block else ())
        for op in reversed(block.ops):
            used = [*op.inputs, *(value for inner in op.blocks for value in self._schedule(inner))]
            last = [value for value in dict.fromkeys([*used, *op.results]) if value not in needed_later]
            needed_later.update(dict.fromkeys(last))
            steps.append(_Step(op, self.calls.get(op), [value for value in last if value.block is block]))
        steps.reverse()
        return {value: None for value in needed_later if value.block is not block}

    def require_room(self, limits: Limits, values: Iterable[Value] | None = None, dynamic_size: int = 1) -> None:
        """Refuse values, by default all, whose declared types are past the size limit."""
        machine = Machine(limits)
        for value in self._first_of_type.values() if values is None else values:
            for tensor in tensor_types(value.type):
                try:
                    machine.require_room(sized(tensor, dynamic_size), tensor.dtype.byte_count)
                except OpFailure as failure:
                    message = f"{value.name} {failure}"
                    raise PirError(self.program.locate(value), message, remedy=failure.remedy) from None

    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        limits: Limits | None = None,
        streams: RandomStreams | None = None,
        allocate: Allocator | None = None,
        observer: Observer | None = None,
        tolerates_types: bool = False,
        communicate: Communicator | None = None,
    ) -> Run:
        """Run on copies of the inputs; parameters that are not among them come from the model's weights.

        A result that contradicts its declared type is an entry of `Run.mistyped`. Without `tolerates_types`, it is an
        error where Paddle cannot have declared it so.
        """
        machine = Machine(limits or Limits(), streams or RandomStreams(), allocate, tolerates_types, communicate)
        self.require_room(machine.limits)
        execution = _Execution(self, machine, observer)
        with quietly():
            accepted = accept_inputs(self.context, self.ports, inputs)
            execution.feed(accepted)
            execution.block(self.program.block, ())
        run = execution.run
        run.outputs.update({output.name: execution.values[output.value] for output in self.outputs if not output.op})
        run.starts = accepted
        run.overwritten = {name for name, given in accepted.items() if not is_unchanged(given, run.inputs[name])}
        run.undefined = self._diagnostics("error", machine.undefined, ", so its result is undefined")
        run.mistyped = self._diagnostics("warning", machine.mistyped)
        return run

    def _diagnostics(self, severity: Any, faults: dict[Operation, str], tail: str = "") -> list[Diagnostic]:
        return [Diagnostic(severity, self.program.locate(op), f"{op.name} {why}{tail}") for op, why in faults.items()]

    def may_be_written(self, value: Value) -> bool:
        """Whether some user may write or alias the value. If none does, an input needs no copy."""
        calls = ((self.calls.get(user), slot) for user, slot in value.uses)
        return any(call is None or slot in call.shared_slots for call, slot in calls)


def _with_unique_names(outputs: list[Output]) -> list[Output]:
    """A second output named `y` is `y#2`. A parameter that is set twice is still one."""
    counts, named = Counter[str](), []
    for output in outputs:
        counts[output.name] += output.op is not None and output.op.name != "builtin.set_parameter"
        named.append(
            output._replace(name=f"{output.name}#{counts[output.name]}") if counts[output.name] > 1 else output
        )
    return named


class _Execution:
    def __init__(self, interpreter: Interpreter, machine: Machine, observer: Observer | None) -> None:
        self.interpreter, self.machine, self.observer = interpreter, machine, observer
        self.values: dict[Value | None, Any] = {None: None}
        self.run = Run()

    def feed(self, accepted: dict[str, Any]) -> None:
        ports = self.interpreter.ports
        written = {port.name for port in ports if self.interpreter.may_be_written(port.value)}
        # One deep copy keeps a stack and its outlet one object.
        self.run.inputs = accepted | deepcopy({name: accepted[name] for name in written & accepted.keys()})
        self.values.update({port.value: self.run.inputs.get(port.name) for port in ports if port.value.op is None})

    def block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        """Run a block, and return what it yields."""
        values, observer, yielded = self.values, self.observer, []
        self.run.blocks.add(block)
        values.update(zip(block.args, arguments, strict=False))
        for op, call, dropped in self.interpreter.steps[block]:
            operands = [values[operand] for operand in op.operands]
            if observer:
                observer.before(op, operands)
            try:
                results = self._kernel(call, operands) if call else self._structural(op, operands)
            except OpFailure as failure:
                place = self.interpreter.program.locate(op)
                raise RunError(place, f"{op.name} {failure}", remedy=failure.remedy) from failure.__cause__
            if observer:
                observer.after(op, results)
            if op.name == structure.YIELD:
                yielded = operands
            values.update(zip(op.results, results, strict=True))
            del results, operands
            for value in dropped:
                del values[value]
        return yielded

    def _kernel(self, call: Call, operands: list[Any]) -> list[Any]:
        results = call(operands, self.machine)
        if call.kernel.resizes_target:
            # In Paddle the result and the operand are one variable, even where it needed a new buffer.
            self.values.update({call.op.operands[slot]: results[index] for index, slot in call.writes.items()})
        return results

    def _structural(self, op: Operation, operands: list[Any]) -> list[Any]:
        results = _STRUCTURAL[op.name](self, op, operands)
        if len(results) != len(op.results):
            raise OpFailure(f"has {counted(len(op.results), 'result')}, but makes {len(results)}")
        for result, content in zip(op.results, results, strict=True):
            # The type of a loop's unused result is a guess, and an unused input may not have been given.
            if content is not None and (result.uses or op.name in structure.OUTPUTS):
                self.machine.check_type(op, result, content)
        return results

    def input(self, op: Operation, operands: list[Any]) -> list[Any]:
        return [self.run.inputs.get(structure.port_name(op))]

    def output(self, op: Operation, operands: list[Any]) -> list[Any]:
        # A fetch takes a copy when it runs; the others hand over the buffer, which is read at the end.
        content = deepcopy(operands[0]) if op.results else operands[0]
        self.run.outputs[self.interpreter.output_names.get(op) or structure.port_name(op)] = content
        return [deepcopy(content) if result.uses else content for result in op.results]

    def once(self, op: Operation, operands: list[Any]) -> list[Any]:
        is_else = op.name == structure.IF and not _is_true(operands[0])
        return self.block(op.blocks[1 if is_else else 0], operands)[: len(op.results)]

    def loop(self, op: Operation, operands: list[Any]) -> list[Any]:
        (condition, *carried), iterations = operands, 0
        while _is_true(condition):
            if iterations == self.machine.limits.max_iterations:
                raise OpFailure(
                    f"has not ended after {counted(iterations, 'iteration')}", "raise the limit with --max-iterations"
                )
            condition, *carried = self.block(op.blocks[0], carried) or [None]
            iterations += 1
        return carried

    def push(self, op: Operation, operands: list[Any]) -> list[Any]:
        # Paddle copies the tensors, since the next iteration reuses their buffers. A nested stack stays itself.
        copies = [each if isinstance(each, Stack) else deepcopy(each) for each in operands[1:]]
        _as_stack(operands[0]).tuples.append(copies)
        return []

    def pop(self, op: Operation, operands: list[Any]) -> list[Any]:
        if not (tuples := _as_stack(operands[0]).tuples):
            raise OpFailure("finds its stack empty")
        return tuples.pop()

    def print_(self, op: Operation, operands: list[Any]) -> list[Any]:
        self.run.printed.append((op, deepcopy(operands[0])))
        return [deepcopy(operands[0])]

    def assert_(self, op: Operation, operands: list[Any]) -> list[Any]:
        if not _is_true(operands[0]):
            raise OpFailure("fails: its condition is false")
        return []


def _is_true(condition: Any) -> bool:
    """A `vec` of conditions holds if all do."""
    arrays = list(arrays_in(condition))
    if not arrays or any(array.size != 1 for array in arrays):
        raise OpFailure("needs a condition of one element")
    return all(array.item() for array in arrays)


def _as_vector(content: Any) -> list[Any]:
    if not isinstance(content, list):
        raise OpFailure("needs a vector")
    return content


def _as_stack(content: Any) -> Stack:
    if not isinstance(content, Stack):
        raise OpFailure("needs a stack")
    return content


# The ops that only hand buffers on.
_PLUMBING: dict[str, Callable[[Operation, list[Any]], list[Any]]] = {
    structure.YIELD: lambda op, operands: [],
    structure.COMBINE: lambda op, operands: [operands],
    structure.SPLIT: lambda op, operands: list(_as_vector(operands[0])),
    structure.ITEM_AT: lambda op, operands: _as_vector(operands[0])[op.attrs["index"] :][:1],
    structure.STACK_CREATE: lambda op, operands: [Stack()] * 3,
    structure.HAS_ELEMENTS: lambda op, operands: [np.array([bool(_as_stack(operands[0]).tuples)])],
}
_STRUCTURAL: dict[str, Callable[[_Execution, Operation, list[Any]], list[Any]]] = {
    **dict.fromkeys(structure.INPUTS, _Execution.input),
    **dict.fromkeys(structure.OUTPUTS, _Execution.output),
    **dict.fromkeys(structure.RUN_ONCE, _Execution.once),
    **dict.fromkeys(_PLUMBING, lambda _, op, operands: _PLUMBING[op.name](op, operands)),
    structure.WHILE: _Execution.loop,
    structure.PUSH: _Execution.push,
    structure.POP: _Execution.pop,
    "pd_op.print": _Execution.print_,
    "pd_op.assert": _Execution.assert_,
}


def run(subject: Program | AnalysisContext, inputs: Mapping[str, Any], limits: Limits | None = None) -> Run:
    """Run a program once. `Interpreter` has more options, and can run it again without preparing it again."""
    return Interpreter(subject).run(inputs, limits=limits)


def evaluate(op: Operation, operands: Sequence[Any], table: OpTable, limits: Limits | None = None) -> list[Any]:
    """The results of one op on these operands, which a `_` op overwrites.

    Raises PirError if it cannot be run, or if a result contradicts its declared type.
    """
    try:
        if op.name in _PLUMBING:
            return _PLUMBING[op.name](op, list(operands))
        machine = Machine(limits or Limits())
        with quietly():
            results = Call(op, table)(operands, machine)
        if machine.mistyped:
            raise OpFailure(machine.mistyped[op])
        return results
    except OpFailure as failure:
        raise PirError(None, f"{op.name}: {failure}", remedy=failure.remedy) from None
