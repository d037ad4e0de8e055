"""Canonical text for attributes and types, whether they were printed or saved, and by whichever version."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cache

from pirc.diff.names import Kind, kind_of_name, without_numbers
from pirc.ir import Attribute, Attributes, Program, Type
from pirc.ir.attributes import spell

_ORIGIN_ID = "origin_id"
_RENAMED_KEYS = {"is_persisable": "persistable", "is_persistable": "persistable"}
_find_keys = re.compile(r"[{,]([^,:]*):").findall
_ORIGIN_ENTRY = re.compile(r",origin_id:\d+(?=[,}])")


@cache
def canonical_type(type: Type) -> str:
    """The type's text, without the prefixes in which Paddle's releases differ."""
    return re.sub(r"\b(?:pd_op|builtin|pd)\.tensor<", "tensor<", type.text)


class AttributeSpelling:
    """Writes the attributes of two programs as canonical text, at the precision that both have."""

    def __init__(
        self, before: Program, after: Program, ignored: Iterable[str], unnumbered: Collection[Kind] = ()
    ) -> None:
        self.unnumbered = unnumbered  # the kinds of name that are spelt without Paddle's numbers
        saved_count = (before.saved is not None) + (after.saved is not None)
        self.are_both_saved = saved_count == 2
        self._rounds = saved_count == 1
        self._trusts_text = not saved_count and before.style.tagged == after.style.tagged
        self._ignored = {_ORIGIN_ID, *(_RENAMED_KEYS.get(key, key) for key in ignored)}
        self._altered_keys = {*self._ignored, *_RENAMED_KEYS}
        self._canonical_outlines: set[str] = set()
        self._rebuilt: dict[object, str] = {}

    def entries(self, attrs: Attributes) -> dict[str, str]:
        """Return the canonical text of each attribute that is not ignored."""
        spelt = {_RENAMED_KEYS.get(key, key): self._spell(entry) for key, entry in attrs.entries.items()}
        for key in self._ignored:
            spelt.pop(key, None)
        return {key: self.name(key, text) for key, text in spelt.items()} if self.unnumbered else spelt

    def name(self, key: str, text: str) -> str:
        """An attribute's text, without the numbers that this spelling leaves out."""
        kind = kind_of_name(key, text)
        return without_numbers(kind, text) if kind and kind in self.unnumbered else text

    def text(self, attrs: Attributes) -> str:
        """A text that two maps share exactly when their `entries` are equal."""
        text = attrs.text
        if self._trusts_text and "\\" not in text and not self.unnumbered:
            # Nearly every map is canonical as it stands, and its strings have no say in that.
            if _ORIGIN_ID in text:
                text = _without_origin_id(text)
            outline = "".join(text.split('"')[::2])
            if outline in self._canonical_outlines:
                return text
            keys = _find_keys(outline)
            if keys == sorted(keys) and self._altered_keys.isdisjoint(keys):
                self._canonical_outlines.add(outline)
                return text
        # In a saved model, maps that print alike may differ in digits that are not printed.
        key = id(attrs) if self.are_both_saved else text
        if key not in self._rebuilt:
            self._rebuilt[key] = self._rebuild(attrs)
        return self._rebuilt[key]

    def _rebuild(self, attrs: Attributes) -> str:
        return "{" + ",".join([f"{key}:{text}" for key, text in sorted(self.entries(attrs).items())]) + "}"

    def _spell(self, entry: Attribute) -> str:
        if self._trusts_text:
            return entry.text
        return spell(_rounded(entry.value) if self._rounds else entry.value)


def _without_origin_id(text: str) -> str:
    found = _ORIGIN_ENTRY.search(text)
    if found is None or text.count('"', 0, found.start()) % 2:
        return text
    return text[: found.start()] + text[found.end() :]


def _rounded(value: object) -> object:
    """Round floats to the six digits that Paddle prints."""
    if isinstance(value, float):
        return float(f"{value:g}")
    if isinstance(value, complex):
        return complex(float(f"{value.real:g}"), float(f"{value.imag:g}"))
    return tuple(map(_rounded, value)) if type(value) is tuple else value
