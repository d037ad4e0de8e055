"""Attributes, from and to their JSON. `Attribute.stored` is that JSON as text, so attributes stay hashable."""

from __future__ import annotations

import math
import struct
from typing import Any

from pirc.ir import Attribute, DType, Opaque, Place
from pirc.ir.attributes import spell
from pirc.ir.dtypes import DTYPES_BY_NAME
from pirc.saved.schema import Malformed, Node, Unwritable, compact, deeper, field, integers, stand_in
from pirc.saved.types import decode_type

_WIDTHS = ("i32", "i64", "f32", "f64")
_INTEGER_BITS = {"i32": 32, "i64": 64}
# Paddle writes "NaN", and can read only "NAN".
_NOT_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan, "NAN": math.nan}
_UNDEFINED_DTYPE = "Undefined(ALL_DTYPE)"
_PLACES = {0: "undefined", 1: "cpu", 2: "gpu", 3: "gpu_pinned", 4: "xpu", 5: "xpu_pinned", 7: "ipu"}
_PLACE_CODES = {kind: code for code, kind in _PLACES.items()}
_CUSTOM_PLACE = 9
_PLACES_WITHOUT_DEVICE = ("cpu", "gpu_pinned", "xpu_pinned")
_SCALAR_WIDTHS = {"scalar:float": "f32", "scalar:double": "f64", "scalar:int64_t": "i64"}


def decode_attribute(node: Node) -> Attribute:
    """Read an attribute from its JSON.

    A float's value keeps all its digits, and its text has the six that Paddle prints.
    """
    return Attribute(*_decode(node, 0), compact(node))


def _decode(node: Any, depth: int) -> tuple[object, str]:
    value: object
    match field(node, "#", str):
        case "0.a_array":
            items = [_decode(item, deeper(depth)) for item in field(node, "D", list)]
            return tuple(item for item, _ in items), f"[{','.join(text for _, text in items)}]"
        case "0.a_f32" | "0.a_f64":
            number = _NOT_FINITE.get(field(node, "VD", str)) if "VD" in node else node.get("D", "")
            return _float(number), f"{_float(number):g}"
        case "0.a_c64" | "0.a_c128" if len(parts := field(node, "D", list)) == 2:
            real, imaginary = map(_float, parts)
            return complex(real, imaginary), f"real:{real:g} imag:{imaginary:g}"
        case "0.a_bool":
            value = field(node, "D", bool)
        case "0.a_i32" | "0.a_i64" | "0.a_index":
            (value,) = integers([field(node, "D", int)], '"D"')
        case "0.a_str":
            value = field(node, "D", str)
        case "1.a_intarray":
            value = integers(node.get("D"), '"D"')
        case "1.a_dtype" if (name := field(node, "D", str)) in DTYPES_BY_NAME or name == _UNDEFINED_DTYPE:
            value = DTYPES_BY_NAME.get(name, DType.UNDEFINED)
        case "1.a_place" if place := _decode_place(field(node, "D", list)):
            value = place
        case "1.a_layout" | "0.a_tensorname":
            value = Opaque(field(node, "D", str))
        case "0.a_type":
            value = Opaque(decode_type(node.get("D"), depth).text)
        case _:
            value = Opaque(stand_in(node))
    return value, spell(value)


def _float(number: object) -> float:
    if number is None:  # how the JSON library of older builds writes whatever is not finite
        return math.nan
    if type(number) is float or (type(number) is int and number.bit_length() < 1000):
        return float(number)
    raise Malformed("a float attribute must hold a number")


def _decode_place(parts: list[Any]) -> Place | None:
    if list(map(type, parts)) != [int, int, str]:
        return None
    code, device, custom = parts
    kind = custom if code == _CUSTOM_PLACE and custom.isidentifier() else _PLACES.get(code)
    return None if kind is None else Place(kind, None if kind in _PLACES_WITHOUT_DEVICE else device)


def evident_kind(value: object) -> str | None:
    """Return the stored kind of a value that can have only one. Returns None for a number or an empty array."""
    if type(value) is tuple:
        kinds = set(map(evident_kind, value))
        return None if len(kinds) != 1 or None in kinds else f"{kinds.pop()}[]"
    return {bool: "bool", str: "str", DType: "dtype", Place: "place"}.get(type(value))


def has_other_width(entry: Attribute, kind: str, own_kind: str | None = None) -> bool:
    """Whether the attribute holds a number whose width is not that of `kind`.

    An attribute that was not read from a model is assumed to have `own_kind`.
    """
    if kind.removesuffix("[]") not in _WIDTHS or entry.value == ():
        return False
    if not isinstance(entry.stored, str):
        return own_kind not in (None, kind)
    return any(f'"0.a_{width}"' in entry.stored for width in _WIDTHS if width != kind.removesuffix("[]"))


def encode_attribute(value: Any, kind: str) -> Node:
    """Return the JSON for a value of this kind, or raise Unwritable if it does not fit.

    `kind` is named as in the op table. Paddle does not check it when it loads a model, and crashes on a wrong one.
    """
    is_number = type(value) is int or isinstance(value, float)
    if kind.endswith("[]") and type(value) is tuple:
        return {"#": "0.a_array", "D": [encode_attribute(item, kind[:-2]) for item in value]}
    if kind.startswith("scalar") and isinstance(value, (int, float, complex)):
        return _encode_scalar(value, _SCALAR_WIDTHS.get(kind, "f64"))
    if kind in ("f32", "f64") and is_number:
        return _encode_float(value, kind)
    if kind in _INTEGER_BITS and is_number and _fits(value, _INTEGER_BITS[kind]):
        return {"#": f"0.a_{kind}", "D": int(value)}
    if kind == "intarray" and type(value) is tuple and all(type(item) is int and _fits(item, 64) for item in value):
        return {"#": "1.a_intarray", "D": list(value)}
    if kind == "layout" and isinstance(value, str):
        return {"#": "1.a_layout", "D": str(value)}
    if kind == evident_kind(value):
        if kind == "dtype":
            return {"#": "1.a_dtype", "D": _UNDEFINED_DTYPE if value is DType.UNDEFINED else str(value)}
        return _encode_place(value) if kind == "place" else {"#": f"0.a_{kind}", "D": value}
    raise Unwritable(f"{spell(value)[:60]} is no {kind}")


def _fits(number: float, bits: int) -> bool:
    return -(1 << bits - 1) <= number < 1 << bits - 1 and number == int(number)


def _encode_scalar(value: complex, width: str) -> Node:
    """Encode a `Scalar`, which takes any kind of number. `width` is the one that Paddle's own builder gives it."""
    if isinstance(value, complex):
        if not (math.isfinite(value.real) and math.isfinite(value.imag)):
            raise Unwritable("JSON cannot hold a complex number that is not finite")
        return {"#": "0.a_c128", "D": [value.real, value.imag]}
    if isinstance(value, bool):
        return encode_attribute(value, "bool")
    if isinstance(value, int) and width != "i64" and _fits(value, 64) and _encode_float(value, width)["D"] != value:
        return encode_attribute(value, "i64")
    return encode_attribute(value, width)


def _encode_float(number: float, kind: str) -> Node:
    try:
        number = struct.unpack("<f", struct.pack("<f", float(number)))[0] if kind == "f32" else float(number)
    except OverflowError:
        number = math.inf if number > 0 else -math.inf
    if math.isfinite(number):
        return {"#": f"0.a_{kind}", "D": number}
    return {"#": f"0.a_{kind}", "VD": "NAN" if math.isnan(number) else "INF" if number > 0 else "-INF"}


def _encode_place(place: Place) -> Node:
    code = _PLACE_CODES.get(place.kind or "undefined", _CUSTOM_PLACE)
    return {"#": "1.a_place", "D": [code, place.device or 0, place.kind if code == _CUSTOM_PLACE else ""]}
