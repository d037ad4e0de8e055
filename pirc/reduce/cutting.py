"""Takes ops out of a case.

(%1) = relu(%0)                      (%1) = relu(%0)                        (%1) = relu(%0)
(%2) = exp(%1)    → cut the exp →    (%2) = data {name:"value_2"}           (%3) = sin(%1)     if it is bypassed
(%3) = sin(%2)                       (%3) = sin(%2)                         fetch(%3)
fetch(%3)                            fetch(%3), fetch(%1)
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pirc.analysis.interface import named_outputs, program_inputs
from pirc.interp.storage import has_shape
from pirc.ir import DType, Operation, TensorType, Value
from pirc.ops.kernel import is_kernel
from pirc.ops.ports import data_op, fetch_op, number_fetches, unused_name
from pirc.ops.structure import DATA, FETCH, INPUTS, OUTPUTS, SHADOW_OUTPUT, port_name
from pirc.reduce.case import SUPPLIERS, UNPACKERS, Case, Judge

_MOST_SETTING_ELEMENTS = 16


class Edit:
    """A copy of a case that is being edited. `finish` clears away what the edits left unused."""

    def __init__(self, original: Case, ops: Sequence[Operation] = ()) -> None:
        self.case, self.ops = original.copy(ops)
        self.program = self.case.program
        self._loosened: list[Value] = []
        outputs = named_outputs(self.program)
        self._names_outputs = bool(outputs)
        self._fetches = any(output.op and output.op.name == FETCH and not is_kernel(output.op) for output in outputs)
        self._taken = {port.name for port in program_inputs(self.program)} | {output.name for output in outputs}

    def erase(self, op: Operation) -> None:
        """Erase an op, and note that its operands have lost a use."""
        self.loosen(value for inner in op.walk() for value in inner.inputs)
        op.erase()

    def loosen(self, values: Iterable[Value]) -> None:
        """Note that these values have lost a use."""
        self._loosened += values

    def make_input(self, value: Value) -> Operation:
        """Make a new `data` op define this value in place of its producer, and return that op."""
        assert isinstance(value.type, TensorType)
        op = data_op(self.case.build, self._port_name("value", value), value.type)
        op.line = self.program.locate(value).line
        op.adopt_result(0, value)
        self.program.block.insert_before(self.program.block.first, op)
        return op

    def make_output(self, value: Value) -> None:
        """Add an output for this value, of the kind that the program already uses."""
        name, build = self._port_name("output", value), self.case.build
        if self._fetches:
            self.program.block.append(fetch_op(build, name, value))
        else:
            self.program.block.append(build.op(SHADOW_OUTPUT, [value], [], {"output_name": name}))

    def _port_name(self, stem: str, value: Value) -> str:
        name = unused_name(f"{stem}_{value.name[1:]}", self._taken)
        self._taken.add(name)
        return name

    def finish(self) -> Case:
        """Return the edited case.

        The result of an op that lost all its users becomes an output, so that it still runs.
        """
        ends: dict[Value, None] = {}
        while self._loosened:
            op = (value := self._loosened.pop()).op
            if op is None or op.block is None or any(result.uses for result in op.results):
                continue
            if op.name in SUPPLIERS:
                self.erase(op)
            elif op.block is self.program.block and isinstance(value.type, TensorType):
                ends[value] = None
        for value in sorted(ends if self._names_outputs else (), key=lambda end: self.program.locate(end).line):
            self.make_output(value)
        for op in self.program.find(*SUPPLIERS)[::-1]:
            if not any(result.uses for result in op.results):
                op.erase()
        self._drop_unused_arguments()
        if self._fetches:
            number_fetches(self.program, self.case.build)
        names = {port.name for port in program_inputs(self.program)}
        self.case.inputs = {name: array for name, array in self.case.inputs.items() if name in names}
        return self.case

    def _drop_unused_arguments(self) -> None:
        block = self.program.block
        used, block.kwargs = [argument for argument in block.kwargs if argument.uses], []
        for argument in used:
            block.add_argument(argument)
        self.program.free_values = [value for value in self.program.free_values if value.uses]


def _is_plain_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.type.dtype is not DType.UNDEFINED


def cut(original: Case, ops: Sequence[Operation], judge: Judge) -> Case:
    """Replace these ops with inputs. An op stays if a result is a vector, an array or a stack that is still used."""
    edit = Edit(original, ops)
    doomed = set(edit.ops)
    for op in edit.program.walk():
        if op.name in (*UNPACKERS, *OUTPUTS) and any(value.op in doomed for value in op.inputs):
            doomed.add(op)
    inputs: list[Operation] = []
    for op in reversed(edit.program.walk()):
        if op not in doomed or op.block is None:
            continue
        # A `combine` that nothing uses any more must not hold on to this op's results.
        for user in [user for result in op.results for user in result.users if user.name in SUPPLIERS]:
            if user.block is not None and not user.result.uses:
                edit.erase(user)
        used = [result for result in op.results if result.uses]
        if all(map(_is_plain_tensor, used)):
            inputs += map(edit.make_input, used)
            edit.erase(op)
    case = edit.finish()
    inputs = [op for op in inputs if op.block is not None]
    contents = judge.contents(original, {op.result.name for op in inputs}) if inputs else {}
    for op in inputs:
        if (array := contents.get(op.result.name)) is not None:
            case.inputs[port_name(op)] = array
            # Paddle declares some types wrongly.
            if isinstance(declared := op.result.type, TensorType) and not has_shape(array.shape, declared.shape):
                op.result.type = declared.like(array.shape)
                op.attrs = op.attrs.updated({"shape": case.build.attribute(DATA, "shape", array.shape)})
    return case


def bypass(original: Case, ops: Sequence[Operation]) -> Case:
    """Erase each op that has an operand of its result's type, and give its users that operand."""
    edit = Edit(original, ops)
    for op in edit.ops:
        used = [result for result in op.results if result.uses]
        alike = [value for value in op.inputs if len(used) == 1 and value.type is used[0].type]
        # What is computed is likelier to matter than a parameter or a constant is.
        source = next((value for value in alike if value.op and value.op.name not in SUPPLIERS), None)
        is_output = any(user.name in OUTPUTS for result in used for user in result.users)
        if op.block is not None and alike and not is_output:
            used[0].replace_uses_with(source or alike[0])
            edit.erase(op)
    return edit.finish()


def spare_outputs(case: Case) -> list[Operation]:
    """List the outputs that can be removed without leaving any op unused."""

    def is_spare(output: Operation, producer: Operation | None) -> bool:
        users = [user for result in (producer.results if producer else ()) for user in result.users]
        return producer is None or producer.name in INPUTS or any(user is not output for user in users)

    return [op for _, value, op in named_outputs(case.program) if op and is_spare(op, value.op)]


def setting_inputs(case: Case) -> list[Operation]:
    """The inputs that stand for an attribute, such as a shape that was computed."""
    table = case.context.table

    def is_setting(value: Value) -> bool:
        facts = [(table.facts(user), slot) for user, slot in value.uses]
        return all(known and slot in known.mutable_attributes for known, slot in facts)

    given = [op for op in case.program.find(DATA) if port_name(op) in case.inputs and not is_kernel(op)]
    return [op for op in given if case.inputs[port_name(op)].size <= _MOST_SETTING_ELEMENTS and is_setting(op.result)]


def make_constant(original: Case, ops: Sequence[Operation]) -> Case:
    """Replace these inputs with constants that hold their numbers."""
    edit = Edit(original, ops)
    for op in edit.ops:
        array, build = edit.case.inputs[port_name(op)], edit.case.build
        if array.ndim == 1 and array.dtype.kind == "i":
            constant = build.full_int_array(array.tolist())
        elif array.size == 1 and array.dtype.kind in "if":
            constant = build.full(array.item(), DType(array.dtype.name))
        else:
            continue
        constant.line = op.line
        edit.program.block.insert_before(op, constant)
        op.result.replace_uses_with(constant.result)
        edit.erase(op)
    return edit.finish()
