"""The blocks, variables and ops of a `.pdmodel` as plain objects, from and to its bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pirc.errors import Location
from pirc.ir import DType
from pirc.limits import MAX_RANK
from pirc.saved.weights import DTYPE_CODES, DTYPES_BY_CODE
from pirc.translate.pdmodel.schema import AttrType, VarKind, messages

_PADDLE_2_6_2 = 2006002
# The encoded starts of the attributes that say only where an op came from. OpReader stacks are most of a file.
_PROVENANCE = tuple(
    bytes([0x0A, len(name)]) + name
    for name in (b"op_callstack", b"op_namescope", b"op_role", b"op_role_var", b"op_device", b"with_quant_attr")
)
_SCALAR_FIELDS = {1: "boolean", 2: "integer", 3: "real"}
_COMPLEX = 4
_NAME = re.compile(r"[\w@]+", re.ASCII)


class Damaged(Exception):
    """The file is not as Paddle writes it."""


class VariableNames(tuple[str, ...]):
    """The variables that an attribute names in place of a value."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class OldVar:
    """A variable. Its dtype and sizes are those that the exporter last inferred, and may be wrong."""

    name: str
    kind: int = VarKind.TENSOR
    dtype: DType = DType.UNDEFINED
    dims: tuple[int, ...] = ()
    is_persistable: bool = False
    is_fed: bool = False
    has_lod: bool = False
    block: int = 0  # the index of the block that declares it


@dataclass(eq=False, slots=True)
class OldOp:
    """An op. Empty slots are left out, and lists in attributes are tuples."""

    type: str
    inputs: dict[str, Sequence[str]]
    outputs: dict[str, Sequence[str]]
    attrs: Mapping[str, Any]
    attr_types: Mapping[str, AttrType]


@dataclass(eq=False)
class OldBlock:
    """A block. It has no arguments: its ops read and write the variables of the blocks around it."""

    index: int
    parent: int
    vars: dict[str, OldVar] = field(default_factory=dict)
    ops: list[OldOp] = field(default_factory=list)


class UntranslatedOp(NamedTuple):
    """An op that was not translated, with what is needed to write it again."""

    old: OldOp
    reason: str
    is_whole: bool  # its operands and results are all that it takes and gives


def named_in_attributes(op: OldOp) -> list[VariableNames]:
    """The variables that an op reads through its attributes."""
    return [value for value in op.attrs.values() if type(value) is VariableNames]


def decode(data: bytes, place: Location) -> list[OldBlock]:
    """Decode the blocks of a file. Raises Damaged."""
    decoder = _Decoder(messages(place))
    from google.protobuf.message import DecodeError

    try:
        blocks = decoder.classes.Program.FromString(data).blocks
        return [decoder.block(index, block) for index, block in enumerate(blocks)]
    except (DecodeError, UnicodeDecodeError):
        raise Damaged("it is cut off, or its bytes were changed") from None


def _text(value: object) -> str:
    """Require a string. Protobuf returns bytes for one that is not UTF-8."""
    if not isinstance(value, str):
        raise Damaged("a name in it is not UTF-8")
    return value


def _word(value: object) -> str:
    if not _NAME.fullmatch(_text(value)):
        raise Damaged("the name of an op or an attribute is not a word")
    return str(value)


class _Decoder:
    """A model has few distinct types and attributes, so each is decoded once."""

    def __init__(self, classes: Any) -> None:
        self.classes = classes
        self.types: dict[bytes, tuple[int, DType, tuple[int, ...], bool]] = {}
        self.attributes: dict[bytes, tuple[str, AttrType, Any]] = {}
        self.outlines: dict[tuple[object, ...], tuple[str, dict[str, Any], dict[str, AttrType]]] = {}

    def block(self, index: int, data: bytes) -> OldBlock:
        message = self.classes.Block.FromString(data)
        if message.idx != index or not message.HasField("parent_idx"):
            raise Damaged(f"block {index} has another number")
        block = OldBlock(index, message.parent_idx)
        for each in map(self.classes.Var.FromString, message.vars):
            kind, dtype, dims, has_lod = self.types.get(each.type) or self.type(each.type)
            name = _text(each.name)
            block.vars[name] = OldVar(name, kind, dtype, dims, each.persistable, each.need_check_feed, has_lod, index)
        block.ops = [self.op(each) for each in map(self.classes.Op.FromString, message.ops)]
        return block

    def type(self, data: bytes) -> tuple[int, DType, tuple[int, ...], bool]:
        message = self.classes.VarType.FromString(data)
        holder = message.array if message.kind == VarKind.ARRAY else message.tensor
        if not message.HasField("kind") or len(holder.tensor.dims) > MAX_RANK:
            raise Damaged("a variable has no type, or too many axes")
        dtype = DTYPES_BY_CODE.get(holder.tensor.dtype, DType.UNDEFINED)
        dims = tuple([max(size, -1) for size in holder.tensor.dims])
        known = self.types[data] = message.kind, dtype, dims, holder.lod_level > 0
        return known

    def op(self, message: Any) -> OldOp:
        key = message.type, *[each for each in message.attrs if not each.startswith(_PROVENANCE)]
        if (outline := self.outlines.get(key)) is None:
            entries = [self.attributes.get(each) or self.attribute(each) for each in key[1:]]
            values, types = {name: value for name, _, value in entries}, {name: type for name, type, _ in entries}
            outline = self.outlines[key] = _word(key[0]), values, types
        inputs = {slot.name: names for slot in message.inputs if (names := slot.variables[:])}
        outputs = {slot.name: names for slot in message.outputs if (names := slot.variables[:])}
        return OldOp(outline[0], inputs, outputs, outline[1], outline[2])

    def attribute(self, data: bytes) -> tuple[str, AttrType, Any]:
        message = self.classes.Attr.FromString(data)
        if not 0 <= message.type < len(AttrType):
            raise Damaged(f"an attribute has the unknown type {message.type}")
        type = AttrType(message.type)
        value = getattr(message, type.name)
        items = list(value) if type.name.endswith("S") else [value]
        if type.name.startswith(("STRING", "VAR")):
            items = list(map(_text, items))
        elif type.name.startswith("SCALAR"):
            items = list(map(_number, items))
        value = (
            VariableNames(items)
            if type.name.startswith("VAR")
            else tuple(items)
            if type.name.endswith("S")
            else items[0]
        )
        known = self.attributes[data] = _word(message.name), type, value
        return known


def _number(scalar: Any) -> Any:
    if scalar.type == _COMPLEX:
        return complex(scalar.complex.real, scalar.complex.imag)
    return getattr(scalar, _SCALAR_FIELDS.get(scalar.type, "real"))


def encode(blocks: Iterable[OldBlock], place: Location) -> bytes:
    """The bytes of a file that says it is from Paddle 2.6.2."""
    classes = messages(place)
    encoded = [
        classes.Block(
            idx=block.index,
            parent_idx=block.parent,
            vars=[_encode_var(var, classes) for var in block.vars.values()],
            ops=[_encode_op(op, classes) for op in block.ops],
        ).SerializeToString()
        for block in blocks
    ]
    return bytes(classes.Program(blocks=encoded, version={"version": _PADDLE_2_6_2}).SerializeToString())


def _encode_var(var: OldVar, classes: Any) -> Any:
    holder = {VarKind.TENSOR: "tensor", VarKind.ARRAY: "array"}.get(VarKind(var.kind))
    fields = {holder: {"tensor": {"dtype": DTYPE_CODES[var.dtype], "dims": var.dims}, "lod_level": 0}} if holder else {}
    return classes.Var(
        name=var.name,
        type=classes.VarType(kind=var.kind, **fields).SerializeToString(),
        persistable=var.is_persistable,
        need_check_feed=var.is_fed,
        is_parameter=var.is_persistable and holder is not None,
    ).SerializeToString()


def _encode_op(op: OldOp, classes: Any) -> Any:
    inputs, outputs = (
        [{"name": slot, "variables": names} for slot, names in sorted(side.items())] for side in (op.inputs, op.outputs)
    )
    attrs = [_encode_attribute(key, op.attr_types[key], op.attrs[key], classes) for key in sorted(op.attrs)]
    return classes.Op(type=op.type, inputs=inputs, outputs=outputs, attrs=attrs).SerializeToString()


def _encode_attribute(name: str, type: AttrType, value: Any, classes: Any) -> Any:
    if type is AttrType.VAR:
        (value,) = value
    elif type is AttrType.SCALAR:
        value = _scalar(value)
    elif type is AttrType.SCALARS:
        value = list(map(_scalar, value))
    return classes.Attr(name=name, type=type, **{type.name: value}).SerializeToString()


def _scalar(number: complex) -> dict[str, Any]:
    if isinstance(number, complex):
        return {"type": _COMPLEX, "complex": {"real": number.real, "imag": number.imag}}
    code = {bool: 1, int: 2}.get(type(number), 3)
    return {"type": code, _SCALAR_FIELDS[code]: number}
