"""From a `.pdmodel` to PIR, as Paddle 3.3 has it. An op that cannot be translated stays, as `pd_old.NAME`."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pirc.errors import Diagnostic, Location, PirError
from pirc.files import blaming
from pirc.ir import (
    NO_ATTRIBUTES,
    Attributes,
    Block,
    DType,
    Operation,
    Program,
    SavedModel,
    TensorType,
    Value,
    tensor_type,
)
from pirc.limits import MAX_PDMODEL_BYTES
from pirc.ops.builder import Builder
from pirc.ops.ports import data_op, fetch_op, number_fetches, parameter_op, unused_name
from pirc.ops.structure import COMBINE, FULL, FULL_INT_ARRAY, OLD_DIALECT, PARAMETER, PINNED_KEY, port_name
from pirc.ops.table import OpTable
from pirc.ops.tensors import Tensor, TensorArray
from pirc.ops.tensors import declared as inferred_from
from pirc.ops.versions import FORMATS
from pirc.saved import is_pdmodel
from pirc.saved.lines import PrintedSource, number_lines
from pirc.saved.weights import Expected, Weights, find_weights
from pirc.saved.writer import other_lines
from pirc.text.numbering import renumber
from pirc.translate.pdmodel.descs import Damaged, OldOp, OldVar, UntranslatedOp, VariableNames, decode
from pirc.translate.pdmodel.emitter import Emitter, Untranslatable
from pirc.translate.pdmodel.op_reader import OpReader
from pirc.translate.pdmodel.read_ops import READERS, SYNONYMS
from pirc.translate.pdmodel.regions import Regions
from pirc.translate.pdmodel.schema import AttrType, VarKind
from pirc.translate.pdmodel.scopes import CONDITIONALS, Binding, Deferred, Scope, Variables, declared, forced
from pirc.translate.pdmodel.table import RELEASE

_CONTROL = ("while", *CONDITIONALS)
# Made for an operand that turned out to be constant, or for a condition or a variable that control flow has no need of.
_SCAFFOLDING = frozenset(
    {FULL, FULL_INT_ARRAY, COMBINE, "pd_op.assign", "pd_op.assign_value", "pd_op.cast", "pd_op.logical_not"}
)


def load_pdmodel(path: str) -> Program:
    """Read a model with the weights that lie beside it. Without them it can still be inspected."""
    with blaming(path, "read"), open(path, "rb") as file:
        head = file.read(256)
        if not is_pdmodel(head):
            raise PirError(Location(path), f"this is no .pdmodel: {_what_it_is(head)}")
        if os.fstat(file.fileno()).st_size > MAX_PDMODEL_BYTES:
            raise PirError(Location(path), f"a .pdmodel may have at most {MAX_PDMODEL_BYTES >> 20} MB")
        data = head + file.read()
    return parse_pdmodel(data, path, has_files=True)


def _what_it_is(head: bytes) -> str:
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not the file that it stands for"
    return "it does not start as Paddle's programs do" if head else "it is empty"


def parse_pdmodel(data: bytes, path: str, has_files: bool = False) -> Program:
    """Translate the bytes of a model. With `has_files`, also read the weights beside `path`."""
    try:
        blocks = decode(data, Location(path))
        if not blocks:
            raise Damaged("it has no block")
        variables = Variables(blocks)
        stored = [var for _, var in sorted(variables.stored.items()) if var.kind == VarKind.TENSOR]
        types = {var.name: tensor_type(var.dims, var.dtype) for var in stored}
        expected = {name: Expected(type, is_approximate=True) for name, type in types.items()}
        weights, warnings = find_weights(path, expected) if has_files else (None, [])
        types = {name: weights.type_of(name) for name in types} if weights else types
        program = Reader(variables, types, path).read()
    except Damaged as fault:
        raise PirError(Location(path), f"this .pdmodel is damaged: {fault}") from None
    except RecursionError:
        raise PirError(
            Location(path), "a variable passes unread through hundreds of branches, which is too many"
        ) from None
    program.source = PrintedSource(path, lambda: Reader(variables, types, path).read())
    if weights is not None:
        used = {port_name(op) for op in program.find(PARAMETER)}
        program.weights = Weights(
            {name: entry for name, entry in weights.entries.items() if name in used}, weights.files
        )
    program.warnings += [*warnings, *_untranslated(program)]
    return program


def _untranslated(program: Program) -> list[Diagnostic]:
    """Make one warning for each kind of op that was not translated."""
    kinds: dict[tuple[str, str], list[Operation]] = defaultdict(list)
    for op in program.select(lambda op: op.name.startswith(OLD_DIALECT)):
        assert isinstance(op.stored, UntranslatedOp)
        kinds[op.stored.old.type, op.stored.reason].append(op)
    warnings = []
    for (name, reason), ops in kinds.items():
        message = f"the old op {name} is not translated: {reason}{other_lines(ops)}"
        warnings.append(Diagnostic("warning", Location(program.source.path, ops[0].line), message))
    return warnings


class Reader:
    """Translates the blocks of one file, once. `stored` has the type of each weight."""

    def __init__(self, variables: Variables, stored: dict[str, TensorType], path: str) -> None:
        self.variables, self.stored, self.path = variables, stored, path
        self.program = Program()
        self.program.saved, self.program.paddle_version = SavedModel("pdmodel", FORMATS[RELEASE]), RELEASE
        self.emit = Emitter(self.program.block)
        self.scope = Scope(variables.blocks[0], self.program.block)
        self.regions = Regions(self)
        self.plans: dict[Any, Any] = {}  # for `OpReader`, which works out once what a kind of op becomes
        self._build = Builder(self.program, OpTable(RELEASE), names_results=False)
        self._parameter_entries = parameter_op(self._build, "", tensor_type((), DType.FLOAT32)).attrs.entries
        self._inferred = cache(inferred_from)
        self._initial: dict[tuple[Scope, OldVar], Deferred] = {}
        self._openings: dict[Block, Block] = defaultdict(Block)  # the ops that go first in each block
        self._fetches: list[tuple[int, str, Value]] = []
        self._has_lod = any(var.has_lod for block in variables.blocks for var in block.vars.values())

    def read(self) -> Program:
        """Translate the whole model. Raises Damaged."""
        top, program = self.scope, self.program
        feeds = [op for op in top.old.ops if op.type in ("feed", "data")]
        for feed in sorted(feeds, key=_column):
            for var in (self.find(name) for names in feed.outputs.values() for name in names):
                value = top.bindings[var] = self._port(var, is_fed=True)
                if value.op and feed.attr_types.get(PINNED_KEY) is AttrType.BOOLEANS:
                    value.op.attrs = value.op.attrs.updated({PINNED_KEY: feed.attrs[PINNED_KEY]})
        self.read_block(top)
        names: set[str] = set()
        for _, name, value in sorted(self._fetches, key=lambda fetch: fetch[0]):
            names.add(name := unused_name(name, names))  # Paddle 3 fills only one of two outputs that share a name
            program.block.append(fetch_op(self._build, name, value))
        self._keep_state()
        for block, opening in self._openings.items():
            anchor = block.first
            for op in opening.ops:
                opening.remove(op)
                block.insert_before(anchor, op)
        for op in reversed(program.walk()):
            if op.name in _SCAFFOLDING and not op.results[0].uses:
                op.erase()
            elif op.regions:
                self.regions.finish(op)
        number_fetches(program, self._build)
        renumber(program)
        number_lines(program)
        return program

    def _keep_state(self) -> None:
        """Write back each weight that the model assigns to, so that the next run reads the new value."""
        for (scope, var), initial in list(self._initial.items()):
            if var.is_persistable and var in scope.bindings and initial.made:
                try:
                    last = forced(scope.bindings[var])
                except Untranslatable as reason:
                    raise PirError(Location(self.path), f"{var.name!r} cannot be translated: {reason}") from None
                self.emit.make("assign_out_", last, initial.made)

    def read_block(self, scope: Scope) -> None:
        """Translate the old ops of a scope, and append the new ops to its block."""
        outer, self.scope = self.scope, scope
        try:
            with self.emit.inside(scope.block):
                for op in scope.old.ops:
                    self._read_op(op)
        finally:
            self.scope = outer

    def _read_op(self, old: OldOp) -> None:
        last = self.emit.block.last
        try:
            if old.type == "while":
                self.regions.loop(old)
            elif old.type in CONDITIONALS:
                self.regions.conditional(old)
            elif old.type == "select_input":
                self.regions.select(old)
            elif old.type in ("fetch", "fetch_v2"):
                (name,) = old.inputs["X"]
                if self.scope.parent is not None:
                    raise Damaged("a fetch is inside a block")
                self._fetches.append((_column(old), name, self.value(name)))
            elif old.type not in ("feed", "data"):
                self._read_plain(old)
            return
        except Untranslatable as error:
            reason = str(error)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            reason = "its slots or attributes are not those of Paddle 2.6"
        if old.type.startswith("fetch"):
            raise PirError(Location(self.path), f"an output cannot be translated: {reason}")
        self.emit.erase_after(last if last is None or last.block is self.emit.block else self.emit.block.last)
        self._keep(old, reason)

    def _read_plain(self, old: OldOp) -> None:
        if old.type in SYNONYMS:
            old = replace(old, type=SYNONYMS[old.type])
        read, last, faults = READERS.get(old.type, OpReader.by_table), self.emit.block.last, self.emit.fault_count
        call = OpReader(self, old)
        read(call)
        if self.emit.fault_count > faults:
            # Before Paddle 2.5 a single number had one axis, and a file that counts on that declares it so.
            self.emit.erase_after(last)
            read(call := OpReader(self, old, keeps_single_axes=True))
        self.scope.bindings.update(call.assigned)

    def _keep(self, old: OldOp, reason: str) -> None:
        if not all(isinstance(slot, str) for slot in (*old.inputs, *old.outputs)):
            raise Damaged("the name of a slot is not UTF-8")
        used = [name for names in old.inputs.values() for name in names]
        made = [self.find(name) for names in old.outputs.values() for name in names]
        operands = [self._value_or_none(self.find(name)) for name in used]
        typed = [(var, declared(var)) for var in made]
        attrs = {key: tuple(value) if type(value) is VariableNames else value for key, value in old.attrs.items()}
        types = [like or Tensor((), DType.UNDEFINED) for _, like in typed]
        name = OLD_DIALECT + old.type.replace("@", "_")
        op = self.emit.add(name, operands, self.emit.attributes(name, attrs, 0) if attrs else NO_ATTRIBUTES, types)
        is_whole = (
            "sub_block" not in old.attrs
            and old.type not in _CONTROL
            and not self._has_lod
            and None not in operands
            and all(like for _, like in typed)
        )
        op.stored = UntranslatedOp(old, reason, is_whole and VariableNames not in map(type, old.attrs.values()))
        self.scope.bindings.update(zip(made, op.results, strict=True))

    def _value_or_none(self, var: OldVar) -> Value | None:
        try:
            return forced(self.binding(var))
        except Untranslatable:
            return None

    def find(self, name: str) -> OldVar:
        """The variable of that name, as the current block sees it."""
        return self.scope.old.vars.get(name) or self.variables.find(name, self.scope.old)

    def binding(self, var: OldVar, scope: Scope | None = None) -> Binding:
        """Return what a variable holds at this point of the model. The value may not have been made yet."""
        holder = (scope or self.scope).holder(var)
        if var in holder.bindings:
            return holder.bindings[var]
        if (holder, var) not in self._initial:
            self._initial[holder, var] = Deferred(partial(self._initial_value, holder, var))
        return self._initial[holder, var]

    def value(self, name: str) -> Value:
        """Return the value of a variable, or raise Untranslatable if it has none."""
        var = self.find(name)
        value = forced(self.scope.bindings.get(var) or self.binding(var))
        if value is None:
            raise Untranslatable(f"it reads {name!r}, which no op has written")
        return value

    def _initial_value(self, scope: Scope, var: OldVar) -> Value | None:
        """Return the value of a variable that no op has written: a weight, an empty array or an input."""
        if var.kind == VarKind.ARRAY and isinstance(like := declared(var), TensorArray):
            with self.emit.inside(self._openings[scope.block]):
                return self.new_array(like)
        is_stored = var.is_persistable and var.name in self.stored
        return self._port(var, not is_stored) if is_stored or (var.is_fed and scope.parent is None) else None

    def _port(self, var: OldVar, is_fed: bool) -> Value:
        if is_fed:
            op = data_op(self._build, var.name, tensor_type(var.dims, var.dtype))
        else:
            op = Operation(PARAMETER, (), Attributes({**self._parameter_entries, "parameter_name": var.name}))
            op.add_result("", self.stored[var.name])
        self._openings[self.program.block].append(op)
        self.emit.known[op.result] = self._inferred(op.result.type)
        return op.result

    def new_array(self, like: TensorArray) -> Value:
        """Make an empty tensor array. No size of its items is relied on, since any op may write another."""
        attrs = self.emit.attributes("pd_op.create_array", {"dtype": like.dtype})
        return self.emit.add("pd_op.create_array", (), attrs, [like]).result


def _column(op: OldOp) -> int:
    column = op.attrs.get("col")
    return column if isinstance(column, int) else 0
