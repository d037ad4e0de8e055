"""From PIR to a `.pdmodel`. Each value gets a variable, which only loops, branches and inplace ops assign again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pirc.analysis.aliases import Aliases
from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import written_operands
from pirc.analysis.interface import column, program_inputs, program_outputs
from pirc.errors import Diagnostic, Location, PirError
from pirc.files import is_stream, write_file
from pirc.ir import Block, DType, Operation, Program, TensorType, Value
from pirc.ops import structure
from pirc.ops.constants import constant_scalar
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import COMBINE, FULL, INPUTS, OUTPUTS, PARAMETERS, PINNED_KEY, WHILE, YIELD, terminator
from pirc.ops.table import OpTable
from pirc.ops.tensors import Inferred, Tensor, TensorArray, Vector, declared
from pirc.saved.weights import save_with_weights, stored_values
from pirc.saved.writer import is_unread_stack, other_lines
from pirc.translate.later_readers import later_readers
from pirc.translate.pdmodel import write_slices  # noqa: F401  (it registers its writers)
from pirc.translate.pdmodel.descs import OldBlock, OldVar, UntranslatedOp, encode
from pirc.translate.pdmodel.draft import Draft
from pirc.translate.pdmodel.emitter import Untranslatable
from pirc.translate.pdmodel.op_writer import NO_SUCH_OP, Member, OpWriter
from pirc.translate.pdmodel.schema import VarKind, messages
from pirc.translate.pdmodel.write_ops import WRITERS

Held = OldVar | list[OldVar]
_HOLDERS = (VarKind.FEED, VarKind.FETCH)
_LITERALS = op_names("full_int_array assign_value assign_value_") | PARAMETERS.keys()


def save_pdmodel(program: Program, table: OpTable, out: str) -> list[Diagnostic]:
    """Write the model to `out` and the weights beside it: both or neither."""
    messages(Location(out))
    if program.is_fragment or program.free_values:
        raise PirError(program.location, "a fragment of a program cannot be saved as a model")
    context = AnalysisContext(program)
    context.table = table
    data = encode(Writer(context).write(), Location(out))
    if not is_stream(out):
        return save_with_weights(program, out, data)
    write_file(out, data)
    remedy = "-o DIR/model.pdmodel writes both files"
    return [Diagnostic("warning", program.location, "the weights are not written", remedy)] if program.weights else []


class Writer:
    """Translates a program. It goes on past an op that it cannot write, so that one error names all of them."""

    def __init__(self, context: AnalysisContext) -> None:
        self.program, self.table, self.types = context.program, context.table, context.sound_types
        self.is_from_pdmodel = self.program.saved is not None and self.program.saved.format == "pdmodel"
        self.held: dict[Value, Held] = {}
        self._aliases = Aliases(self.program, self.table)
        self._stored = stored_values(self.program)
        self._inputs = program_inputs(self.program)
        self._outputs = sorted(program_outputs(self.program, self.table), key=column)
        self.draft = Draft(name for name, _, _ in (*self._inputs, *self._outputs))
        self._output_names = self._choose_output_names()
        self._refusals: dict[tuple[str, str], list[Operation]] = {}

    def _choose_output_names(self) -> dict[Value, str]:
        """Choose the variable for each output. An output has its variable's name, so names must be unique."""
        owners = {port.name: port.value for port in reversed(self._inputs)}
        for name, value, op in self._outputs:
            is_input = value.op is not None and value.op.name in INPUTS and structure.port_name(value.op) == name
            if (owners.setdefault(name, value) is not value and not is_input) or name in ("feed", "fetch"):
                message = f"in a .pdmodel one name is one variable, and '{name}' is used for two"
                raise PirError(self.program.locate(op or value), message, remedy="--rename gives one another name")
        if clash := next((port for port in self._inputs if port.name in ("feed", "fetch")), None):
            raise PirError(self.program.locate(clash.value), f"no input of a .pdmodel can be named '{clash.name}'")
        return {value: name for name, value, _ in reversed(self._outputs) if not self.is_written(value)}

    def write(self) -> list[OldBlock]:
        """Return the blocks of the old model, or raise PirError."""
        draft = self.draft
        feed, fetch = (draft.named(OldVar(kind.name.lower(), kind, is_persistable=True)) for kind in _HOLDERS)
        for name, value, _ in self._inputs:
            if not isinstance(value.type, TensorType):
                raise PirError(self.program.locate(value), f"a .pdmodel cannot take a {value.type}")
            is_new, is_stored = name not in draft.block.vars, name in self._stored
            var = OldVar(name, VarKind.TENSOR, value.type.dtype, value.type.shape, is_stored, not is_stored)
            try:
                self.held[value] = var = draft.named(var)
            except Untranslatable as reason:
                raise PirError(self.program.locate(value), f"'{name}' cannot be written: {reason}") from None
            # Paddle 3 passes in the state of a recurrent layer's dropout, which nobody feeds.
            is_state = bool(value.uses) and all((user.name, slot) == ("pd_op.rnn", 4) for user, slot in value.uses)
            if is_new and not is_stored and not is_state:
                pins = {PINNED_KEY: list(flags)} if value.op and (flags := value.op.attrs.get(PINNED_KEY)) else {}
                draft.emit("feed", {"X": feed}, {"Out": var}, {"col": len(draft.block.ops), **pins})
        self._write_block(self.program.block)
        for output in self._outputs:
            if output.op is None and not self._refusals:
                self._export(output.name, output.value)
        if self._refusals:
            raise PirError.of([self._refusal(*key, ops) for key, ops in self._refusals.items()])
        for place, output in enumerate(self._outputs):
            draft.emit("fetch", {"X": draft.block.vars[output.name]}, {"Out": fetch}, {"col": place})
        return draft.finish()

    def _refusal(self, name: str, reason: str, ops: list[Operation]) -> Diagnostic:
        message = f"{name} cannot be written to a .pdmodel: {reason}{other_lines(ops)}"
        return Diagnostic("error", self.program.locate(ops[0]), message)

    def _export(self, name: str, value: Value) -> None:
        var = self._variable(value)
        self.draft.assign(var, self.draft.named(OldVar(name, var.kind, var.dtype, var.dims)))

    def _write_block(self, block: Block) -> None:
        for op in block:
            if (op.name in INPUTS and op.results and op.result in self.held) or op.name == YIELD or is_unread_stack(op):
                continue
            try:
                self._write_op(op)
            except Untranslatable as reason:
                self._refuse(op, str(reason))
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                self._refuse(op, "its operands or attributes are not those of its kind")

    def _refuse(self, op: Operation, reason: str) -> None:
        self._refusals.setdefault((op.name, reason), []).append(op)
        for result in op.results:
            try:
                self.place(result)
            except Untranslatable:
                self.held[result] = OldVar("")

    def _write_op(self, op: Operation) -> None:
        facts = self.table.facts(op)
        if op.name in OUTPUTS:
            self._export(structure.port_name(op), op.operand(0))
        elif op.name == COMBINE:
            self.held[op.result] = list(map(self._variable, op.inputs))
        elif op.name in (structure.SPLIT, structure.ITEM_AT) and isinstance(items := self.held[op.operand(0)], list):
            self.held.update(
                zip(op.results, items if op.name == structure.SPLIT else [items[op.attrs["index"]]], strict=True)
            )
        elif op.name == WHILE:
            self._write_loop(op)
        elif op.name == structure.IF:
            self._write_if(op)
        elif op.name in structure.RUN_ONCE:
            self._write_block(op.blocks[0])
            self.held.update(zip(op.results, self._yielded(op.blocks[0]), strict=True))
        elif op.name == "pd_op.coalesce_tensor" and op.attrs["copy_data"] and not op.results[1].uses:
            self.held[op.result] = self.held[op.operand(0)]  # a recurrent layer packs its weights, for cuDNN alone
        elif isinstance(op.stored, UntranslatedOp) and op.name.startswith(structure.OLD_DIALECT):
            self._write_kept(op, op.stored)
        elif facts is None or facts.is_variadic:
            raise Untranslatable(NO_SUCH_OP)
        else:
            (WRITERS.get(op.name) or WRITERS.get(base_name(op.name), OpWriter.by_table))(OpWriter(self, op, facts))
            for result, slot in facts.writes.items() if written_operands(op, facts) else ():
                if (target := op.operands[slot]) is not None and op.results[result] in self.held:
                    self._write_back(op, target, op.results[result])

    def _write_kept(self, op: Operation, kept: UntranslatedOp) -> None:
        if not kept.is_whole:
            raise Untranslatable("pirc has not kept all that it uses")
        operands, results = iter(op.inputs), iter(op.results)
        again = replace(kept.old, inputs={}, outputs={})
        for slot, names in kept.old.inputs.items():
            again.inputs[slot] = [self._variable(next(operands)).name for _ in names]
        for slot, names in kept.old.outputs.items():
            again.outputs[slot] = [self._fresh(next(results)).name for _ in names]
        self.draft.block.ops.append(again)

    def _variable(self, value: Value | None) -> OldVar:
        held = self.held[value] if value else None
        if not isinstance(held, OldVar):
            raise Untranslatable("a variable cannot hold a vector")
        return held

    def _fresh(self, value: Value) -> OldVar:
        self.place(value)
        return self._variable(value)

    def place(self, value: Value, is_list: bool = False) -> Held:
        """Return the variable that a result goes to, or those of its items. The first call declares it."""
        if value not in self.held:
            inferred = self.types.of(value) or declared(value.type)
            if value.op is not None and value.op.regions and isinstance(declared(value.type), Tensor):
                inferred = inferred if isinstance(inferred, TensorArray) else declared(self.types.exact_type(value))
            stem = value.op.short_name.rpartition(".")[2].rstrip("_") if value.op else "carried"
            if isinstance(inferred, Vector) or is_list:
                items = inferred if isinstance(inferred, Vector) else ()
                self.held[value] = [self._declare(stem, item) for item in items]
            else:
                self.held[value] = self._declare(stem, inferred, self._output_names.get(value))
        return self.held[value]

    def _declare(self, stem: str, inferred: Inferred, name: str | None = None) -> OldVar:
        """Declare a variable. A result without a type is scratch space, and is declared as float32."""
        tensor = inferred.item if isinstance(inferred, TensorArray) else inferred
        kind = VarKind.ARRAY if isinstance(inferred, TensorArray) else VarKind.TENSOR
        dtype, dims = getattr(inferred, "dtype", DType.UNDEFINED), tensor.shape if isinstance(tensor, Tensor) else (-1,)
        dtype = DType.FLOAT32 if dtype is DType.UNDEFINED else dtype
        return (
            self.draft.named(OldVar(name, kind, dtype, dims)) if name else self.draft.variable(stem, dtype, dims, kind)
        )

    def is_written(self, value: Value) -> bool:
        """Whether some op may overwrite the value's buffer."""
        return self._aliases.shared_buffer(value) is not None and bool(self._aliases.writers(value))

    def is_placeholder(self, value: Value) -> bool:
        """Whether a `full` is declared as something else, and only stands for a variable that is not yet assigned."""
        is_misdeclared = self.types.tensor(value) is not None and value in self.types.doubted
        return is_misdeclared and all(user.name in (WHILE, YIELD) for user in value.users)

    def members(self, value: Value) -> Sequence[Member] | None:
        """Return the numbers of a constant or the items of a list of sizes, and None for any other tensor."""
        producer, held = value.op, self.held[value]
        if producer is None or (self.is_written(value) and self._aliases.writers(value) != [producer]):
            return held if isinstance(held, list) else None
        if producer.name == FULL and (number := constant_scalar(value)) is not None:
            return [number]
        if producer.name in _LITERALS and (elements := self.types.elements(value)) is not None:
            numbers = [each for each in elements if isinstance(each, (int, float))]
            return numbers if len(numbers) == len(elements) else None
        listing = producer.operand(0).op if producer.name == "pd_op.stack" else producer
        if listing and listing.name == COMBINE and not any(map(self.is_written, listing.inputs)):
            items = [self._variable(item) for item in listing.inputs]
            if all(var.dims in ((), (1,)) for var in items):
                return [(self.members(item) or [var])[0] for item, var in zip(listing.inputs, items, strict=True)]
        return held if isinstance(held, list) else None

    def _write_back(self, op: Operation, target: Value, result: Value) -> None:
        """Copy an inplace op's result to its operand's variable, if a later op reads the old buffer."""
        var, readers = self.held[target], later_readers(op, target, self._aliases)
        for value in readers:
            held = self.held.get(value, var)
            if held is not var and not (isinstance(held, list) and var in held):
                raise Untranslatable(f"it writes {value} through an alias, and old variables have none")
        if readers:
            self.held[result] = self.draft.assign(self._variable(result), self._variable(target))

    def _yielded(self, block: Block) -> list[OldVar]:
        end = terminator(block)
        return list(map(self._variable, end.operands)) if end else []

    def _write_if(self, op: Operation) -> None:
        """Each branch assigns to variables of its own, of which `select_input` takes one."""
        draft, condition = self.draft, self._variable(op.operands[0])
        if self.is_written(op.operand(0)):
            condition = draft.assign(condition, draft.like("condition", condition))
        bodies, sides = [], []
        for index, block in enumerate(op.blocks):
            guard = draft.apply("logical_not", {"X": condition}, DType.BOOL, condition.dims) if index else condition
            with draft.inner_block() as body:
                self._write_block(block)
            attrs = {"sub_block": body.index, "is_scalar_condition": True}
            draft.emit("conditional_block", {"Cond": guard}, {"Scope": self._scopes()}, attrs)
            bodies.append(body)
            sides.append(self._yielded(block))
        mask = draft.cast(condition, DType.INT32)
        for result, *yielded in zip(op.results, *sides, strict=True):
            if yielded[0] is yielded[1]:
                self.held[result] = yielded[0]
            elif result.uses or result in self._output_names:
                choices = [draft.like("branch", self._fresh(result)) for _ in bodies]
                for body, var, choice in zip(bodies, yielded, choices, strict=True):
                    with draft.inner_block(body):
                        draft.assign(var, choice)
                draft.emit("select_input", {"X": choices[::-1], "Mask": mask}, {"Out": self._variable(result)})

    def _scopes(self) -> OldVar:
        return self.draft.variable("scopes", DType.UNDEFINED, (), VarKind.SCOPES)

    def _write_loop(self, op: Operation) -> None:
        """The body ends by assigning to the variables that it starts from."""
        draft, (block,), start = self.draft, op.blocks, self._variable(op.operands[0])
        condition = draft.assign(start, draft.like("condition", start))
        carried: dict[int, OldVar] = {}
        for argument, result, first in zip(block.args, op.results, op.operands[1:], strict=True):
            if argument.uses or result.uses or result in self._output_names:
                var = self.held[argument] = carried[result.index] = self._fresh(result)
                draft.assign(self._variable(first), var)
        with draft.inner_block() as body:
            self._write_block(block)
            going_on, *yielded = self._yielded(block)
            moves = [*((yielded[index], var) for index, var in carried.items()), (going_on, condition)]
            # They are assigned at once, so one that takes the value of another needs a copy made first.
            targets = {target for source, target in moves if source is not target}
            copies = {
                source: draft.assign(source, draft.like("copy", source)) for source, _ in moves if source in targets
            }
            for source, target in moves:
                draft.assign(copies.get(source, source), target)
        attrs = {"sub_block": body.index, "is_test": True}
        draft.emit("while", {"Condition": condition}, {"StepScopes": self._scopes()}, attrs)
