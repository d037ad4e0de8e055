"""The names that Paddle numbers: `linear_3.w_0` for a parameter, and `/Block_1/Linear_3/` for a layer."""

from __future__ import annotations

import re
from typing import Literal

Kind = Literal["parameter", "layer"]

_LAYER_NUMBER = re.compile(r"_\d+(?=/)")
# The 0 of `.w_0` tells a layer's parameters apart, so it is a part of the name.
_PARAMETER_NUMBER = re.compile(r"(?<!\.[wb])_\d{1,9}(?![^\W_])")
# An input or output that is named after a parameter: its gradient, or its optimizer state.
_AFTER_PARAMETER = re.compile(r"_\d+\.[wb]_\d")


def kind_of_name(key: object, text: str) -> Kind | None:
    """What the attribute with this key and value names, if Paddle numbers such names."""
    if key == "struct_name":
        return "layer"
    is_derived = key in ("name", "output_name") and _AFTER_PARAMETER.search(text)
    return "parameter" if key == "parameter_name" or is_derived else None


def without_numbers(kind: Kind, text: str) -> str:
    """The part of a name that stays when Paddle renumbers it."""
    return _LAYER_NUMBER.sub("", text) if kind == "layer" else _PARAMETER_NUMBER.sub("_#", text)


def parameter_numbers(name: str) -> list[int]:
    """The numbers that `without_numbers` takes out of a parameter's name."""
    return [int(number[1:]) for number in _PARAMETER_NUMBER.findall(name)]
