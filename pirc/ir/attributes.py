"""Attributes: immutable maps from a key to a Python value that keeps the text it was read from."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from pirc.ir.dtypes import DType


class Place(NamedTuple):
    """A device, such as `Place(gpu:0)`."""

    kind: str
    device: int | None = None

    def __str__(self) -> str:
        return f"Place({self.kind})" if self.device is None else f"Place({self.kind}:{self.device})"


class KernelKey(NamedTuple):
    """The backend, layout and dtype of the kernel that a lowered op runs."""

    backend: str
    layout: str
    dtype: str

    def __str__(self) -> str:
        return f"<backend:{self.backend}|layout:{self.layout}|dtype:{self.dtype}>"


class Opaque(str):
    """An attribute value that pirc keeps as text: a layout name, a pointer, something never seen."""

    __slots__ = ()


class Attribute(NamedTuple):
    """One value and its spelling.

    The value is a bool, int, float, complex, str, DType, Place, KernelKey, DistAttr, OpDistAttr, Opaque, or a tuple
    of these. Text does not tell a whole float from an int, so `value:1` reads as an int.
    """

    value: Any
    text: str
    stored: object = None  # its form in a saved model, which holds what text loses


def spell_float(number: float) -> str:
    """Format a float as Paddle does if that reads back exactly, and otherwise with all its digits."""
    if math.isnan(number):
        return "-nan" if math.copysign(1, number) < 0 else "nan"
    short = f"{number:g}"
    return short if float(short) == number else repr(number)


def spell(value: object) -> str:
    """Format a value as Paddle 3 prints it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return spell_float(value)
    if isinstance(value, complex):
        return f"real:{spell_float(value.real)} imag:{spell_float(value.imag)}"
    if isinstance(value, str) and not isinstance(value, (DType, Opaque)):
        return '"' + value.replace('"', '\\"') + '"'
    if type(value) in (tuple, list):
        return f"[{','.join(map(spell, value))}]"  # type: ignore[call-overload]
    return str(value)


def attribute(value: object) -> Attribute:
    """Pair a value with the text that Paddle 3 prints for it. An Attribute is returned unchanged."""
    if isinstance(value, Attribute):
        return value
    return Attribute(tuple(value) if isinstance(value, list) else value, spell(value))


class Attributes(Mapping[str, Any]):
    """An op's attributes in printed order: `attrs["axis"]` is a Python value. To change one, make a new map."""

    __slots__ = ("_entries", "text")

    def __init__(self, entries: Mapping[str, object] | None = None) -> None:
        typed = {key: attribute(value) for key, value in entries.items()} if entries else {}
        self._entries: dict[str, Attribute] | None = typed
        self.text = "{" + ",".join([f"{key}:{entry.text}" for key, entry in typed.items()]) + "}"

    @property
    def entries(self) -> Mapping[str, Attribute]:
        """Each value with its spelling."""
        if self._entries is None:
            self._entries = self._decode()
        return self._entries

    def _decode(self) -> dict[str, Attribute]:
        """Decode the text. Only the parser's lazy subclass needs this."""
        raise NotImplementedError

    def __getitem__(self, key: str) -> Any:
        return self.entries[key].value

    def get(self, key: str, default: Any = None) -> Any:
        """Return an attribute's value, or `default` if there is none."""
        entry = (self._entries or self.entries).get(key) if self._entries or key in self.text else None
        return default if entry is None else entry.value

    def cache_key(self) -> Hashable:
        """Return a key that two maps share only if they differ in nothing but the layer's name.

        It is valid for as long as the map is alive.
        """
        return id(self)

    def plain_string(self, key: str) -> str | None:
        """Read a string entry from the text, to avoid decoding the map. Returns None if it is decoded, or in doubt."""
        return self._plain(key, '"', '"') if self._entries is None else None

    def plain_flags(self, key: str) -> str | None:
        """Read a list entry from the text as `plain_string` does. Returns its inside, such as `true,false`."""
        return self._plain(key, "[", "]") if self._entries is None else None

    def _plain(self, key: str, opening: str, closing: str) -> str | None:
        # Of two entries with one key, the last counts.
        before, found, after = f",{self.text[1:]}".rpartition(f",{key}:")
        if not found or after[:1] != opening or before.count('"') % 2 or "{" in before or "\\" in self.text:
            return None
        return after[1 : after.index(closing, 1)]

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key in self.text and key in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return self.text

    def updated(self, changes: Mapping[str, object]) -> Attributes:
        """A copy with these entries set. A new key goes where Paddle, which sorts by byte, would print it."""
        items: list[tuple[str, object]] = [(key, changes.get(key, entry)) for key, entry in self.entries.items()]
        for key in changes.keys() - self.entries.keys():
            place = next((index for index, (other, _) in enumerate(items) if other > key), len(items))
            items.insert(place, (key, changes[key]))
        return Attributes(dict(items))

    def without(self, *keys: str) -> Attributes:
        """Return a map without these keys."""
        if not any(key in self for key in keys):
            return self
        return Attributes({key: entry for key, entry in self.entries.items() if key not in keys})


NO_ATTRIBUTES = Attributes()
