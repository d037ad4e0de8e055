"""The attributes of an op: their defaults, their older names, and the kind of value that each takes."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any

from pirc.ir import DType, Opaque, Place
from pirc.ops.registry import base_name
from pirc.ops.table import OpFacts

# Paddle 2.6 had other names for these.
OLDER_NAMES = {"data_format": "data_layout", "keepdim": "keep_dim"}
NEWER_NAMES = {older: newer for newer, older in OLDER_NAMES.items()}
# Paddle may put these on any op. They say where it came from or where it runs, and not what it computes.
ROUTINE_ATTRIBUTES = frozenset({
    "chunk_id", "execution_stream", "is_distributed", "is_inplace", "is_parameter", "is_persisable", "is_persistable",
    "kernel_key", "kernel_name", "need_clip", "op_dist_attr", "op_name", "op_role", "origin_id", "persistable", "place",
    "stop_gradient", "struct_name", "sym_shape_str", "trainable",
})  # fmt: skip
_KIND_WORDS = {"bool": "true or false", "str": "a string", "dtype": "a dtype", "place": "a place"}


@cache
def _defaults() -> dict[str, dict[str, Any]]:
    with open(os.path.join(os.path.dirname(__file__), "defaults.json"), encoding="utf-8") as file:
        return dict(json.load(file))


def default_value(facts: OpFacts, key: str) -> Any:
    """Return an attribute's default in Paddle's C++ API, or None. A gradient has the defaults of its op."""
    name = base_name(facts.name).removesuffix("_grad")
    value = _defaults().get(name, {}).get(NEWER_NAMES.get(key, key))
    kind = facts.attributes.get(key)
    if value is not None and kind in ("dtype", "place"):
        return DType(value) if kind == "dtype" else Place(*value)
    return tuple(value) if isinstance(value, list) else value


def missing_defaults(facts: OpFacts, attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Return the default of each attribute that an op lacks."""
    absent = [key for key in facts.attributes if key not in attrs and OLDER_NAMES.get(key, key) not in attrs]
    return {key: value for key in absent if (value := default_value(facts, key)) is not None}


def attribute_value(facts: OpFacts, attrs: Mapping[str, Any], key: str, fallbacks: Mapping[str, Any] = {}) -> Any:
    """Return an attribute under its new or its old name. If it is absent, return its default, or None."""
    value = attrs.get(key)
    if value is None and key in OLDER_NAMES:
        value = attrs.get(OLDER_NAMES[key])
    if value is None:
        value = default_value(facts, key)
    return fallbacks.get(key) if value is None else value


def misfit(value: Any, kind: str) -> str | None:
    """If a value is not of this kind, describe what it should be; otherwise return None.

    The width of a float is not checked, since printed text does not show it.
    """
    if kind.endswith("[]") or kind == "intarray":
        item = "i64" if kind == "intarray" else kind[:-2]
        is_list = type(value) is tuple and not any(misfit(each, item) for each in value)
        return None if is_list else f"a list, each item {misfit(object(), item) or 'a value'}"
    if kind in ("i32", "i64"):
        limit = 1 << int(kind[1:]) - 1
        return None if type(value) is int and -limit <= value < limit else f"an integer of {kind[1:]} bits"
    if kind in ("f32", "f64") or kind.startswith("scalar"):
        # A scalar may be given as a string, such as "inf".
        is_spelt_out = isinstance(value, str) and kind.startswith("scalar")
        return None if is_spelt_out or isinstance(value, (int, float, complex)) else "a number"
    if kind == "dtype" and isinstance(value, Opaque):
        return None  # a dtype that pirc does not know
    wanted = {"bool": bool, "str": str, "dtype": DType, "place": Place}.get(kind)
    return _KIND_WORDS[kind] if wanted is not None and type(value) is not wanted else None
