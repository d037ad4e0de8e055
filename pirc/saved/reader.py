"""Reads a `model.json`. Each op keeps its JSON record, so that the writer can restore what the graph does not hold."""

from __future__ import annotations

import json
import re
from functools import partial
from typing import Any

from pirc.errors import Location, PirError
from pirc.ir import (
    KWARG_PREFIX,
    NO_ATTRIBUTES,
    Attribute,
    Attributes,
    Block,
    BlockArgument,
    Form,
    Operation,
    Program,
    Region,
    SavedModel,
    Type,
    Value,
)
from pirc.limits import MAX_REGION_DEPTH
from pirc.ops.structure import IF, PARAMETER, WHILE
from pirc.ops.versions import NEWEST_FORMAT, table_version
from pirc.saved import schema
from pirc.saved.attributes import decode_attribute
from pirc.saved.lines import PrintedSource, number_lines
from pirc.saved.records import Record, read_document
from pirc.saved.schema import Malformed, Node, expect, field
from pirc.saved.types import decode_type
from pirc.saved.weights import expected_weights, find_weights
from pirc.text.decoding import read_text

_FLAGS = {False: Attribute((False,), "[false]"), True: Attribute((True,), "[true]")}
_OP_NAME = re.compile(r"[\w.-]+")


def load_model(path: str) -> Program:
    """Read a saved model and the weights beside it. If those are missing, the program has none, and a warning."""
    program = parse_model(read_text(path), path)
    program.weights, warnings = find_weights(path, expected_weights(program))
    program.warnings += warnings
    return program


def parse_model(text: str, path: str) -> Program:
    """Parse the text of a `model.json`, without looking for its weights."""
    reader = _Reader(Program(PrintedSource(path, partial(parse_model, text, path))))
    try:
        reader.read_document(read_document(text))
    except json.JSONDecodeError as fault:
        is_cut = fault.pos >= len(text.rstrip()) or fault.msg.startswith("Unterminated") or "}" not in text[fault.pos :]
        message = "the model is cut off" if is_cut else f"this is not valid JSON: {fault.msg.lower()}"
        raise PirError(Location(path, fault.lineno, fault.colno), message) from None
    except RecursionError:
        raise PirError(Location(path), "the model's JSON is nested too deeply") from None
    except ValueError:
        raise PirError(Location(path), "the model holds a number with thousands of digits") from None
    except Malformed as fault:
        raise PirError(Location(path), f"{reader.place()}: {fault}") from None
    number_lines(reader.program)
    return reader.program


class _Reader:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.values: dict[int, Value | None] = {0: None}
        self.op_count = self.result_count = self.argument_count = 0
        self.current: str | None = None  # the name of the op being read; empty until that is known
        # By the `repr` of their JSON: a model has few distinct ones.
        self.types: dict[str, Type] = {}
        self.attribute_maps: dict[str, Attributes] = {}

    def place(self) -> str:
        if self.current is None:
            return "this is no model of Paddle's"
        return f"op {self.op_count:,} ({self.current})" if self.current else f"op {self.op_count:,}"

    def read_document(self, document: Any) -> None:
        header = field(document, "base_code", dict)
        if header.get("magic") != "pir":
            raise Malformed('"magic" must be "pir"')
        version = field(header, "version", int)
        if not 0 <= version <= NEWEST_FORMAT:
            message = f"the model has format version {version}, and pirc reads up to {NEWEST_FORMAT} (Paddle 3.3)"
            remedy = "update pirc, or export the model with an older Paddle"
            raise PirError(self.program.location, message, remedy=remedy)
        self.program.saved = SavedModel("json", version, document)
        self.program.paddle_version = table_version(version)
        regions = field(field(document, "program", dict), "regions", list)
        if len(regions) != 1:
            raise Malformed("a program must have one region")
        self.read_region(regions[0], self.program.block, 0)

    def read_region(self, region: object, block: Block, depth: int) -> None:
        if depth > MAX_REGION_DEPTH:
            raise Malformed(f"regions are nested more than {MAX_REGION_DEPTH} deep")
        blocks = field(region, "blocks", list)
        if len(blocks) != 1:
            raise Malformed("a region must have one block")
        for node in field(blocks[0], "args", list):
            self.add_argument(block, node, f"%arg_{self.argument_count}")
            self.argument_count += 1
        for node in expect(blocks[0].get("kwargs", []), list, '"kwargs"'):
            self.add_argument(block, node, KWARG_PREFIX + field(node, "key", str))
        for record in field(blocks[0], "ops", list):
            if type(record) is Record:
                self.add_op(record, block)
            else:
                self.read_op(record, block, depth)

    def add_op(self, record: Record, block: Block) -> None:
        name, form, attrs, _, _ = record.outline
        self.op_count, self.current = self.op_count + 1, name
        op = Operation(name, [*map(self.use, record.operands)] if record.operands else (), attrs, form)
        op.stored = record
        for index, number in enumerate(record.results):
            result = Value(f"%{self.result_count}", record.types.types[index], op, index)
            op.results.append(result)
            self.result_count += 1
            if number:
                self.define(number, result)
        block.append(op)

    def add_argument(self, block: Block, node: object, name: str) -> None:
        argument = block.add_argument(BlockArgument(name, self.type_of(node), NO_ATTRIBUTES))
        self.define(field(node, "#", int), argument)

    def read_op(self, record: Any, block: Block, depth: int) -> None:
        self.op_count, self.current = self.op_count + 1, ""
        tag = field(record, "#", str)
        if not _OP_NAME.fullmatch(tag):
            raise Malformed("its name is not that of an op")
        name = PARAMETER if tag == schema.PARAMETER_TAG else schema.op_name(tag)
        self.current = name
        if tag == schema.PARAMETER_TAG:
            op, results = Operation(name, (), self.parameter_attributes(record)), [field(record, "O", dict)]
        else:
            op, results = self.ordinary_op(name, record), field(record, "O", list)
        op.stored = record
        for node in results:
            result = op.add_result(f"%{self.result_count}", self.type_of(node))
            self.result_count += 1
            if number := field(node, "%", int):
                self.define(number, result)
        block.append(op)
        for region in _regions(record):
            op.add_region(Region([Block()]))
            self.read_region(region, op.regions[-1].blocks[0], depth + 1)

    def ordinary_op(self, name: str, record: Node) -> Operation:
        operands = [self.use(field(node, "%", int)) for node in field(record, "I", list)]
        form = _form(name, len(operands), len(_regions(record)))
        attrs = self.attributes(field(record, "A", list) + expect(record.get("OA", []), list, '"OA"'))
        # A loop prints none, and must compare equal to its text.
        return Operation(name, operands, attrs if form.shows_attrs else NO_ATTRIBUTES, form)

    def attributes(self, nodes: list[object]) -> Attributes:
        key = repr(nodes)
        if key not in self.attribute_maps:
            self.attribute_maps[key] = Attributes(dict(sorted(_named(nodes).items())))
        return self.attribute_maps[key]

    def parameter_attributes(self, record: Node) -> Attributes:
        own, flags = field(record, "A", list), record.get("OA")
        if len(own) != len(schema.PARAMETER_FLAGS) + 1:
            raise Malformed('"A" must hold three flags and a name')
        numbers = dict(zip(schema.PARAMETER_FLAGS, schema.integers(own[:-1], "its flags"), strict=True))
        if "OA" in record:
            if len(schema.integers(flags, '"OA"')) != len(schema.PARAMETER_RESULT_FLAGS):
                raise Malformed('"OA" must hold three flags')
            numbers.update(zip(schema.PARAMETER_RESULT_FLAGS, record["OA"], strict=True))
        entries: dict[str, object] = {key: _FLAGS[bool(number)] for key, number in numbers.items()}
        for key in ("DA", "QA"):
            entries.update(_named(expect(record.get(key, []), list, f'"{key}"')))
        entries["parameter_name"] = expect(own[-1], str, "its name")
        return Attributes(dict(sorted(entries.items())))

    def type_of(self, node: object) -> Type:
        encoded = field(node, "TT", dict)
        key = repr(encoded)
        if key not in self.types:
            self.types[key] = decode_type(encoded)
        return self.types[key]

    def define(self, number: int, value: Value) -> None:
        if self.values.setdefault(number, value) is not value:
            raise Malformed(f"value {number} is defined twice")

    def use(self, number: int) -> Value | None:
        if number not in self.values:
            raise Malformed(f"it uses value {number}, which nothing before it defines")
        return self.values[number]


def _regions(record: Node) -> list[object]:
    return expect(record.get("regions", []), list, '"regions"')


def _named(nodes: list[object]) -> dict[str, Attribute]:
    entries: dict[str, Attribute] = {}
    for node in nodes:
        name, entry = field(node, "N", str), decode_attribute(field(node, "AT", dict))
        if name not in schema.UNPRINTED_KEYS:
            entries.setdefault(name, entry)
    return entries


def _form(name: str, operand_count: int, region_count: int) -> Form:
    label = f'"{name}"'
    if name == WHILE and operand_count and region_count == 1:
        return Form(label, "loop", shows_attrs=False)
    has_header = (name, region_count) in ((IF, 2), ("pd_op.pylayer", 1))
    return Form(label, "header" if has_header else "plain")
