"""Writes a program as a `model.json` and its weights. Whatever no pass has edited is written as it was read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from itertools import count, islice, repeat
from typing import Any, cast

from pirc.errors import Diagnostic, Location, PirError, listed
from pirc.files import is_stream, write_files
from pirc.ir import Attribute, Block, BlockArgument, Operation, Program, Value
from pirc.ir.attributes import attribute
from pirc.ops.attributes import missing_defaults
from pirc.ops.kernel import is_kernel
from pirc.ops.registry import base_name
from pirc.ops.structure import ITEM_AT, OLD_DIALECT, PARAMETER, PUSH, STACK_CREATE, port_name, result_flag
from pirc.ops.table import OpTable, registered
from pirc.ops.versions import FORMATS, attribute_kinds, format_obstacle, format_version, table_version
from pirc.saved import WEIGHTS_SUFFIX, schema
from pirc.saved.attributes import encode_attribute, evident_kind
from pirc.saved.constants import with_unshared_constants
from pirc.saved.records import PLACEHOLDER, Record, node_of
from pirc.saved.schema import Node, Unwritable, compact
from pirc.saved.types import encode_type
from pirc.saved.weights import has_stored_values, save_with_weights

# Numbers that Paddle sets on ops although the registry lists them for none.
_COMMON_KINDS = {"chunk_id": "i32", "op_role": "i32", "origin_id": "i64", **dict.fromkeys(schema.RESULT_KEYS, "bool[]")}
_COMMON_KINDS |= dict.fromkeys(("memory_offsets", "memory_sizes"), "i64[]")  # written by memory-optimize
_UNREGISTERED_KINDS = {ITEM_AT: {"index": "i32"}, "pd_op.pylayer": {"backward_function_id": "i32"}}
_UNDEFINED = -(1 << 63)  # the number of no value


def model_json(program: Program, table: OpTable) -> tuple[str, list[Diagnostic]]:
    """Return the program's JSON without its weights, and the warnings about it."""
    text, warnings = _encode(program, table)
    if program.weights and has_stored_values(program):
        warnings.append(_warning(program, "the weights are not written", "-o DIR/model.json writes both files"))
    return text, warnings


def save_model(program: Program, table: OpTable, out: str) -> list[Diagnostic]:
    """Write the JSON to `out` and the weights beside it. Either both files are written, or neither is."""
    if is_stream(out):
        text, warnings = model_json(program, table)
        write_files({out: text})
        return warnings
    if out.endswith(WEIGHTS_SUFFIX):
        raise PirError(Location(out), "name the model's .json file; its weights go beside it")
    text, warnings = _encode(program, table)
    return [*warnings, *save_with_weights(program, out, text)]


def _warning(program: Program, message: str, remedy: str | None = None) -> Diagnostic:
    return Diagnostic("warning", program.location, message, remedy)


def _encode(program: Program, table: OpTable) -> tuple[str, list[Diagnostic]]:
    place = program.location
    if program.is_fragment or program.free_values:
        raise PirError(place, "a fragment of a program cannot be saved as a model")
    if untranslated := untranslated_ops(program):
        raise PirError.of(untranslated)
    version = format_version(program)
    if version is None and table.version not in FORMATS:
        raise PirError(place, f"Paddle {table.version} has no model.json; only programs of Paddle 3 can be saved")
    writer = _Writer(with_unshared_constants(program, table), FORMATS[table.version] if version is None else version)
    if version is None:
        message = "printed floats have six digits, so this model's may differ from those of the original"
        writer.warnings.append(_warning(program, message, "where there is a model.json, start from that"))
    return writer.document(), writer.warnings


def untranslated_ops(program: Program) -> list[Diagnostic]:
    """Return an error for each kind of op, read from a `.pdmodel`, that PIR has no equivalent for."""
    kinds: dict[str, list[Operation]] = {}
    for op in program.select(lambda op: op.name.startswith(OLD_DIALECT)):
        kinds.setdefault(op.name, []).append(op)
    return [
        Diagnostic("error", program.locate(ops[0]), f"Paddle 3 has no {name}{other_lines(ops)}")
        for name, ops in kinds.items()
    ]


def other_lines(ops: Sequence[Operation]) -> str:
    """Format the lines of all but the first of these ops, as in ` (also on lines 7, 9)`."""
    lines = list(dict.fromkeys(str(op.line) for op in ops))[1:]
    return f" (also on line{'s' * (len(lines) > 1)} {listed(lines, 20)})" if lines else ""


def _nth(nodes: object, index: int) -> Node:
    """Return the JSON object that the file had at this index, or an empty one."""
    return nodes[index] if isinstance(nodes, list) and index < len(nodes) else {}


def is_unread_stack(op: Operation) -> bool:
    """Whether the op creates, or pushes to, a stack that nothing pops. Paddle leaves such ops out when it saves."""
    creator = op.inputs[0].op if op.name == PUSH and op.inputs else op
    if creator is None or creator.name != STACK_CREATE or len(creator.results) != 3:
        return False
    stack, _, outlet = creator.results
    return not (stack.uses or outlet.uses)


class _Writer:
    def __init__(self, program: Program, version: int) -> None:
        self.program = program
        self.version = version
        self.warnings: list[Diagnostic] = []
        self.numbers: dict[Value | None, int] = {None: 0}
        self.result_numbers, self.argument_numbers, self.region_numbers = count(1), count(-1, -1), count()
        self.checked_names: set[str] = set()

    def document(self) -> str:
        header = {"magic": "pir", "trainable": True, "version": self.version}
        saved = self.program.saved
        was = dict(saved.document) if saved and saved.document else {"base_code": header, "program": {}}
        was["base_code"] = {**was["base_code"], "version": self.version}
        region = self.region(self.program.block, _nth(was["program"].get("regions"), 0))
        (block,) = region["blocks"]
        ops, block["ops"] = block["ops"], [PLACEHOLDER]
        document = compact({**was, "program": {**was["program"], "regions": [region]}})
        before, _, after = document.rpartition(f'"ops":[{compact(PLACEHOLDER)}]')
        ops = ops or [""]
        ops[0] = f'{before}"ops":[{ops[0]}'  # so that the whole is copied only once
        ops[-1] += f"]{after}"
        return ",".join(ops)

    def region(self, block: Block, was: Node) -> Node:
        number, old = next(self.region_numbers), _nth(was.get("blocks"), 0)
        node = {**old, "#": f"block_{number}", "args": self.arguments(block.args, old.get("args"))}
        if block.kwargs or "kwargs" in old:
            node["kwargs"] = self.arguments(block.kwargs, old.get("kwargs"))
        write = self.op if block.parent else self.top_level_op
        node["ops"] = [write(op) for op in block if op.stored or not is_unread_stack(op)]
        return {**was, "#": f"region_{number}", "blocks": [node]}

    def arguments(self, arguments: list[BlockArgument], old: object) -> list[Node]:
        nodes = [self.value(argument, _nth(old, argument.index)) for argument in arguments]
        for argument, node in zip(arguments, nodes, strict=True):
            node["#"] = self.numbers[argument] = next(self.argument_numbers)
            if argument.keyword is not None:
                node["key"] = argument.keyword
        return nodes

    def value(self, value: Value, was: Node) -> Node:
        try:
            return {**was, "TT": encode_type(value.type, was.get("TT"))}
        except Unwritable as fault:
            raise PirError(self.program.locate(value), f"{value.name} cannot be saved: {fault}") from None

    def result(self, value: Value, was: Node) -> Node:
        self.numbers[value] = next(self.result_numbers)
        return {**self.value(value, was), "%": self.numbers[value]}

    def top_level_op(self, op: Operation) -> str:
        """Encode the op straight to text, since the JSON objects of all ops would take many times more memory."""
        record, numbers = op.stored, self.numbers
        operands = [*map(numbers.get, op.operands, repeat(_UNDEFINED))]
        if type(record) is not Record or not record.describes(op) or _UNDEFINED in operands:
            return compact(self.op(op))
        results = [*islice(self.result_numbers, len(op.results))]
        for result in op.results:
            numbers[result] = results[result.index]
        return record.text(operands, results)

    def op(self, op: Operation) -> Node:
        was = node_of(op)
        if op.name == PARAMETER and len(op.results) == 1 and was.get("#") in (None, schema.PARAMETER_TAG):
            return self.parameter(op, was)
        # The predictor saves ops of its own dialects under their whole names.
        tag = schema.op_tag(op.name) or (op.name if op.name == was.get("#") else None)
        if is_kernel(op):
            remedy = "start from the program before lowering"
            raise PirError(self.program.locate(op), "a saved model cannot hold the kernel dialect", remedy=remedy)
        if tag is None:
            raise PirError(self.program.locate(op), f"a saved model cannot hold {op.name}")
        if tag != was.get("#"):
            self.check_format(op)
            # Only a variant is sure to take the same attributes.
            was = was if base_name(tag) == base_name(was.get("#", "")) else {}
        node = {**was, "#": tag, "I": [], **self.attribute_lists(op, was)}
        for slot, operand in enumerate(op.operands):
            if operand not in self.numbers:
                raise PirError(self.program.locate(op), f"{operand} is used before it is defined")
            node["I"].append({**_nth(was.get("I"), slot), "%": self.numbers[operand]})
        node["O"] = [self.result(result, _nth(was.get("O"), result.index)) for result in op.results]
        if op.regions:
            node["regions"] = [self.region(body, _nth(was.get("regions"), at)) for at, body in enumerate(op.blocks)]
        return node

    def check_format(self, op: Operation) -> None:
        """Warn if this format version cannot hold the op.

        Passes make no such op, but a printed program may have one.
        """
        if op.name not in self.checked_names and (obstacle := format_obstacle(op.name, self.version)):
            self.warnings.append(Diagnostic("warning", self.program.locate(op), obstacle))
        self.checked_names.add(op.name)

    def parameter(self, op: Operation, was: Node) -> Node:
        def flags(defaults: dict[str, int]) -> list[Any]:
            found = {key: result_flag(op.result, key) for key in defaults}
            return [defaults[key] if flag is None else int(flag) for key, flag in found.items()]

        node = {**(was or {"DA": [], "QA": []}), "#": schema.PARAMETER_TAG}
        node.update(A=[*flags(schema.PARAMETER_FLAGS), port_name(op)], O=self.result(op.result, was.get("O", {})))
        if "OA" in was or not was:
            node["OA"] = flags(schema.PARAMETER_RESULT_FLAGS)
        return node

    def attribute_lists(self, op: Operation, was: Node) -> dict[str, list[Node]]:
        """Encode the op's attributes.

        Those that the record had keep their order, and new ones follow in the registry's order.
        """
        entries = dict(op.attrs.entries)
        kinds = {**attribute_kinds(op.name, self.version), **_UNREGISTERED_KINDS.get(op.name, {})}
        if not was and (facts := registered(op.name, table_version(self.version))):
            entries |= {key: attribute(value) for key, value in missing_defaults(facts, op.attrs).items()}
        if not was and (missing := [key for key in kinds if key not in entries]):
            message = f"{op.name} lacks the attribute {missing[0]}, without which Paddle may not run it"
            self.warnings.append(Diagnostic("warning", self.program.locate(op), message))
        lists = {side: list(self.kept(op, was, side, entries)) for side in ("A", "OA") if side in was or not was}
        for key in [*(key for key in kinds if key in entries), *(key for key in entries if key not in kinds)]:
            node = {"AT": self.attribute(op, key, entries[key], kinds.get(key)), "N": key}
            lists.setdefault("OA" if key in schema.RESULT_KEYS else "A", []).append(node)
        return lists

    def kept(self, op: Operation, was: Node, side: str, entries: dict[str, Attribute]) -> Iterable[Node]:
        """Yield the record's attributes that are unchanged, and remove them from `entries`."""
        is_unchanged_loop = not op.form.shows_attrs and len(op.results) == len(was.get("O", ()))
        for node in was.get(side, ()):
            key = node["N"]
            if key in entries and entries[key].stored == compact(node["AT"]):
                del entries[key]
                yield node
            elif key not in op.attrs and (key in schema.UNPRINTED_KEYS or is_unchanged_loop):
                yield node

    def attribute(self, op: Operation, key: str, entry: Attribute, kind: str | None) -> Node:
        """Encode one attribute.

        The registry's kind comes first, since a value copied from another op may need another width.
        """
        kind = kind if kind and "?" not in kind else _COMMON_KINDS.get(key)
        if isinstance(entry.stored, str) and (kind is None or kind.startswith("scalar[")):
            return cast(Node, json.loads(entry.stored))
        try:
            kind = kind or evident_kind(entry.value)
            if kind is None:
                raise Unwritable("its type is not known, and a wrong one would crash Paddle")
            return encode_attribute(entry.value, kind)
        except Unwritable as fault:
            message = f"attribute {key} of {op.name} cannot be saved: {fault}"
            raise PirError(self.program.locate(op, key), message) from None
