"""How two saved models differ in what their printed text does not show: format, attribute widths and weights."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pirc.diff.comparison import Comparison
from pirc.errors import counted, listed
from pirc.ir import Attribute, Program
from pirc.ops.versions import format_version


class StorageDifference(NamedTuple):
    kind: Literal["format", "width", "weights"]
    message: str


def storage_differences(comparison: Comparison) -> list[StorageDifference]:
    old, new = format_version(comparison.before), format_version(comparison.after)
    if old is None or new is None:
        return []
    found = [StorageDifference("format", f"the format was version {old}, and is {new}")] if old != new else []
    found += [StorageDifference("width", message) for message in _widths(comparison)]
    return found + [StorageDifference("weights", message) for message in _weights(comparison.before, comparison.after)]


def _widths(comparison: Comparison) -> Iterator[str]:
    changes: Counter[str] = Counter()
    for old, new in comparison.pairs.items():
        for key, entry in old.attrs.entries.items():
            other = new.attrs.entries.get(key)
            if other and other.stored != entry.stored:
                was, now = _width(entry), _width(other)
                if was and now and was != now:
                    changes[f"{key} of {new.name} was stored as {was}, and is {now}"] += 1
    return (f"{change}, in {counted(count, 'op')}" for change, count in changes.items())


def _width(entry: Attribute) -> str | None:
    found = re.search(r'"0\.a_([ifc]\d+)"', entry.stored) if isinstance(entry.stored, str) else None
    return found[1] if found else None


def _weights(before: Program, after: Program) -> Iterator[str]:
    old, new = before.weights, after.weights
    if old is None or new is None:
        if old or new:
            yield f"only the {'first' if old else 'second'} model has its weights"
        return
    shared = [name for name in old if name in new]
    if changed := [f"'{name}'" for name in shared if old[name].tobytes() != new[name].tobytes()]:
        yield f"the weights differ in {len(changed):,} of {counted(len(shared), 'parameter')}: {listed(changed)}"
