"""Finds the differences that come only from the release of Paddle that saved each model."""

from __future__ import annotations

import re
from array import array

from pirc.diff.differences import Change, OpDifference
from pirc.ir import Attribute, Operation, Program
from pirc.ops.attributes import default_value
from pirc.ops.table import registered
from pirc.ops.versions import table_version


def without_release_differences(changes: list[Change], before: Program, after: Program) -> list[Change]:
    """Drop the floats that only changed width, and the attributes that one release lacks and the other leaves unset."""
    if before.saved is None or after.saved is None or before.saved.version == after.saved.version:
        return changes
    releases = table_version(before.saved.version), table_version(after.saved.version)
    remaining = (
        change._replace(differences=[each for each in change.differences if not _is_of_release(change, each, releases)])
        for change in changes
    )
    return [change for change in remaining if change.differences]


def stored_width(entry: Attribute) -> str | None:
    """Return the width, such as `f32`, at which a saved model stores a number or a list of numbers."""
    found = re.search(r'"0\.a_([ifc]\d+)"', entry.stored) if isinstance(entry.stored, str) else None
    return found[1] if found else None


def _is_of_release(change: Change, difference: OpDifference, releases: tuple[str, str]) -> bool:
    if difference.kind != "attribute":
        return False
    key = str(difference.key)
    old, new = change.before.attrs.entries.get(key), change.after.attrs.entries.get(key)
    if old and new:
        return {stored_width(old), stored_width(new)} == {"f32", "f64"} and _narrowed(old.value) == _narrowed(new.value)
    if new:
        return _is_unset_and_lacking(change.after, key, releases[1], releases[0])
    return old is not None and _is_unset_and_lacking(change.before, key, *releases)


def _narrowed(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_narrowed, value))
    return array("f", [value]).tobytes() if isinstance(value, float) else value


def _is_unset_and_lacking(op: Operation, key: str, own_release: str, other_release: str) -> bool:
    own, other = registered(op.name, own_release), registered(op.name, other_release)
    if own is None or other is None or key in other.attributes or key not in own.attributes:
        return False
    return bool(op.attrs[key] == default_value(own, key))
