"""How two saved models differ in what their printed text does not show: format, attribute widths and weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pirc.diff.comparison import ProgramDiff
from pirc.diff.releases import stored_width
from pirc.errors import counted, listed
from pirc.ops.versions import format_version


class StorageDifference(NamedTuple):
    """One difference between two saved models that does not affect the exit status."""

    kind: Literal["format", "width", "weights"]
    message: str


def storage_differences(comparison: ProgramDiff) -> list[StorageDifference]:
    """List how two saved models differ in storage. The list is empty unless both programs are saved models."""
    old, new = format_version(comparison.before), format_version(comparison.after)
    if old is None or new is None:
        return []
    found = [StorageDifference("format", f"the format was version {old}, and is {new}")] if old != new else []
    found += [StorageDifference("width", message) for message in _widths(comparison)]
    return found + [StorageDifference("weights", message) for message in _weights(comparison)]


def _widths(comparison: ProgramDiff) -> Iterator[str]:
    changes: Counter[str] = Counter()
    for old, new in comparison.pairs.items():
        for key, entry in old.attrs.entries.items():
            other = new.attrs.entries.get(key)
            if other and other.stored != entry.stored:
                was, now = stored_width(entry), stored_width(other)
                if was and now and was != now:
                    changes[f"{key} of {new.name} was stored as {was}, and is {now}"] += 1
    return (f"{change}, in {counted(count, 'op')}" for change, count in changes.items())


def _weights(comparison: ProgramDiff) -> Iterator[str]:
    old, new = comparison.before.weights, comparison.after.weights
    if old is None or new is None:
        if old or new:
            yield f"only the {'first' if old else 'second'} model has its weights"
        return
    # A renumbered parameter is compared with the one that it was, and not with the one that had its name.
    renamed = {each.after: each.before for each in comparison.renumbered if each.kind == "parameter"}
    moved = set(renamed.values())
    former = {name: renamed.get(name, name) for name in new if name in renamed or name not in moved}
    shared = [name for name in former if former[name] in old]
    if changed := [f"'{name}'" for name in shared if old[former[name]].tobytes() != new[name].tobytes()]:
        yield f"the weights differ in {len(changed):,} of {counted(len(shared), 'parameter')}: {listed(changed)}"
