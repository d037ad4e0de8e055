"""The protobuf messages of a `.pdmodel`. Only the fields that pirc uses are declared; the library skips the others."""

from __future__ import annotations

from enum import IntEnum
from functools import cache
from types import SimpleNamespace
from typing import Any

from pirc.errors import Location, PirError

# Each field is `name:number:type`. A `*` marks a repeated one. Enumerations are read as the integers that they are.
# Blocks, variables, ops and attributes are held as bytes, which protobuf encodes as it does a message. They are parsed
# one by one, so that a damaged file cannot fill the memory with empty messages, and call stacks are never decoded.
_MESSAGES = {
    "Program": "blocks:1:*bytes version:4:Version",
    "Version": "version:1:int64",
    "Block": "idx:1:int32 parent_idx:2:int32 vars:3:*bytes ops:4:*bytes",
    "Op": "inputs:1:*Slot outputs:2:*Slot type:3:string attrs:4:*bytes",
    "Slot": "name:1:string variables:2:*string",
    "Attr": "name:1:string type:2:int32 INT:3:int32 FLOAT:4:float STRING:5:string INTS:6:*int32 FLOATS:7:*float "
    "STRINGS:8:*string BOOLEAN:10:bool BOOLEANS:11:*bool BLOCK:12:int32 LONG:13:int64 BLOCKS:14:*int32 LONGS:15:*int64 "
    "FLOAT64S:16:*double VAR:17:string VARS:18:*string FLOAT64:19:double SCALAR:20:Scalar SCALARS:21:*Scalar",
    "Scalar": "type:1:int32 boolean:2:bool integer:3:int64 real:4:double complex:5:Complex",
    "Complex": "real:1:double imag:2:double",
    "Var": "name:1:string type:2:bytes persistable:3:bool need_check_feed:4:bool is_parameter:5:bool",
    "VarType": "kind:1:int32 tensor:3:LodTensor array:4:LodTensor",
    "LodTensor": "tensor:1:Tensor lod_level:2:int32",
    "Tensor": "dtype:1:int32 dims:2:*int64",
}


class AttrType(IntEnum):
    """The type of an attribute. Its value is in the protobuf field of the same name."""

    INT, FLOAT, STRING, INTS, FLOATS, STRINGS, BOOLEAN, BOOLEANS, BLOCK = range(9)
    LONG, BLOCKS, LONGS, FLOAT64S, VAR, VARS, FLOAT64, SCALAR, SCALARS = range(9, 18)


class VarKind(IntEnum):
    """What a variable holds."""

    TENSOR = 7
    FEED = 9
    FETCH = 10
    SCOPES = 11
    ARRAY = 13


def messages(place: Location) -> Any:
    """Return the message classes as attributes. If protobuf is not installed, the error is reported at `place`."""
    try:
        return _classes()
    except ImportError:
        remedy = "install it with: pip install 'pirc[pdmodel]'"
        raise PirError(place, "the .pdmodel format needs the protobuf package", remedy=remedy) from None


@cache
def _classes() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="pdmodel.proto", package="pdmodel", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, type in (field.split(":") for field in fields.split()):
            label = Field.LABEL_REPEATED if type.startswith("*") else Field.LABEL_OPTIONAL
            field, type = message.field.add(name=name, number=int(number), label=label), type.lstrip("*")
            if type in _MESSAGES:
                field.type, field.type_name = Field.TYPE_MESSAGE, f".pdmodel.{type}"
            else:
                field.type = getattr(Field, f"TYPE_{type.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    found = {name: pool.FindMessageTypeByName(f"pdmodel.{name}") for name in _MESSAGES}
    return SimpleNamespace(**{name: message_factory.GetMessageClass(each) for name, each in found.items()})
