"""Types, from and to their JSON."""

from __future__ import annotations

import re

from pirc import ir
from pirc.ir import NULL_TYPE, UNKNOWN_TYPE, SelectedRowsType, TensorType, Type, VectorType
from pirc.ir.dtypes import DTYPES_BY_SHORT_NAME
from pirc.limits import MAX_RANK
from pirc.saved.schema import Malformed, Node, Unwritable, deeper, field, integers, stand_in

_RESPELT = {"b": "bool", "u8": "ui8"}
_ELEMENT_TAGS = {short: f"0.t_{_RESPELT.get(short, short)}" for short in (*DTYPES_BY_SHORT_NAME, "index")}
_ELEMENTS = {tag: short for short, tag in _ELEMENT_TAGS.items()}

_DENSE, _ROWS, _ARRAY, _VECTOR = "0.t_dtensor", "1.t_selected_rows", "1.t_dense_tensor_array", "0.t_vec"
_SPARSE = "1.t_sparse_coo_tensor"
_DEFAULT_LAYOUT = "NCHW"


def decode_type(node: object, depth: int = 0) -> Type:
    """Read a type from its JSON."""
    tag = field(node, "#", str)
    assert isinstance(node, dict)
    if tag in (_DENSE, _ROWS, _ARRAY, _SPARSE):
        return _decode_shaped(tag, field(node, "D", list))
    if tag == _VECTOR:
        return ir.vector_type([decode_type(item, deeper(depth)) for item in field(node, "D", list)])
    return NULL_TYPE if tag == "NULL" else ir.opaque_type(_ELEMENTS.get(tag) or stand_in(node))


def _decode_shaped(tag: str, parts: list[object]) -> Type:
    if len(parts) < 2:
        raise Malformed("a tensor type must have an element type and a shape")
    element_tag = field(parts[0], "#", str)
    element = _ELEMENTS.get(element_tag) or "unknown_" + re.sub(r"\W", "_", element_tag, flags=re.ASCII)
    if element_tag == "NULL":
        element = NULL_TYPE.text
    shape = integers(parts[1], "a shape")
    if len(shape) > MAX_RANK:
        raise Malformed(f"a tensor may have at most {MAX_RANK} axes")
    if tag == _ARRAY:
        return ir.opaque_type(f"pd_op.tensor_array<{element}>")
    if tag == _SPARSE:
        return ir.opaque_type(f"pd_op.sparsecootensor<{''.join(f'{size}x' for size in shape)}{element}>")
    return ir.tensor_type(shape, element) if tag == _DENSE else ir.selected_rows_type(shape, element)


def encode_type(type: Type, was: Node | None = None) -> Node:
    """Return the JSON for a type, or raise Unwritable.

    `was` is the JSON that the file had in this place. It supplies the layout, LoD and offset, which a Type does not
    hold.
    """
    if was is not None and decode_type(was) is type:
        return was
    if isinstance(type, (TensorType, SelectedRowsType)) and type.element in _ELEMENT_TAGS:
        tag = _DENSE if isinstance(type, TensorType) else _ROWS
        rest = was["D"][2:] if was is not None and was["#"] == tag else [_DEFAULT_LAYOUT, [], 0]
        return {"#": tag, "D": [{"#": _ELEMENT_TAGS[type.element]}, list(type.shape), *rest]}
    if isinstance(type, VectorType):
        return {"#": _VECTOR, "D": [encode_type(item) for item in type.items]}
    if type is NULL_TYPE:
        return {"#": "NULL"}
    if (array := re.fullmatch(r"pd_op\.tensor_array<(\w+)>", type.text)) and array[1] in _ELEMENT_TAGS:
        return {"#": _ARRAY, "D": [{"#": _ELEMENT_TAGS[array[1]]}, [0], _DEFAULT_LAYOUT]}
    raise Unwritable("the text does not show its type" if type is UNKNOWN_TYPE else f"pirc cannot save a {type}")
