"""A pass's options are the fields of a frozen dataclass. Parsing, help and errors all come from that class."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from pirc.errors import PirError, suggestion

_T = TypeVar("_T")


def option(default: _T, *, help: str) -> _T:
    """Declare a field of an options class. Its type may be bool, int, float, str, or a Literal of strings."""
    return dataclasses.field(default=default, metadata={"help": help})


class Option(NamedTuple):
    """One option of a pass."""

    name: str  # as in a pipeline: `overwrite-inputs`
    type: Any
    default: Any
    help: str

    @property
    def choices(self) -> tuple[str, ...]:
        """The words that the option accepts. It is empty if the option takes a number or any text."""
        if self.type is bool:
            return ("true", "false")
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def usage(self) -> str:
        """The option as help shows it, such as `mode=safe|paddle|max`."""
        return f"{self.name}={'|'.join(self.choices) or self.type.__name__.upper()}"


def options_of(cls: type | None) -> list[Option]:
    """The options that a pass declares in its dataclass."""
    if cls is None:
        return []
    types = get_type_hints(cls)
    return [
        Option(field.name.replace("_", "-"), _plain(types[field.name]), field.default, field.metadata.get("help", ""))
        for field in dataclasses.fields(cls)
    ]


def _plain(type: Any) -> Any:
    """Strip the `None` from the type of an option that may be left out."""
    if get_origin(type) not in (Union, UnionType):
        return type
    return next(member for member in get_args(type) if member is not NoneType)


def parse_options(pass_name: str, cls: type | None, given: Mapping[str, str]) -> Any:
    """Build a pass's options object from the keys and values between its braces. Raises PirError."""
    known = {option.name: option for option in options_of(cls)} if given else {}
    values = {}
    for key, text in given.items():
        if key not in known:
            listing = f"its options are {', '.join(known)}" if known else "it takes none"
            raise PirError(None, f"{pass_name} has no option '{key}'", remedy=suggestion(key, known) or listing)
        values[key.replace("-", "_")] = _convert(pass_name, known[key], text)
    return None if cls is None else cls(**values)


def _convert(pass_name: str, option: Option, text: str) -> object:
    try:
        if not option.choices:
            return option.type(text)
        if text in option.choices:
            return text == "true" if option.type is bool else text
    except ValueError:
        pass
    message = f"{pass_name} takes {option.usage}, not '{text}'"
    raise PirError(None, message, remedy=suggestion(text, option.choices))
