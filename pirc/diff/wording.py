"""Says in words how an op, or a whole program, changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from pirc.diff.differences import Change, OpDifference
from pirc.ir import Operation, Value
from pirc.ops.registry import base_name

_MOST_EXPLAINED = 8  # differences of one op
_LONGEST_VALUE = 80
_NAMES_SHOWN = 3


def count_by_name(ops: Iterable[Operation]) -> dict[str, int]:
    """How many of these ops have each name, the commonest first."""
    return dict(Counter(op.name for op in ops).most_common())


def commonest_ops(counts: Sequence[Mapping[str, int]], op_count: int) -> str:
    """Summarise the counts of added, removed and changed ops, as in `+fc×2 -add×2 ~relu`."""
    words = []
    for sign, by_name in zip("+-~", counts, strict=True):
        if sign == "~" and len(by_name) > _NAMES_SHOWN and 2 * sum(by_name.values()) > op_count:
            words.append("~most")
            continue
        for name, count in list(by_name.items())[:_NAMES_SHOWN]:
            words.append(sign + name.rpartition(".")[2] + (f"×{count}" if count > 1 else ""))
        if len(by_name) > _NAMES_SHOWN:
            words.append(sign + "…")
    return " ".join(words)


def explain(change: Change) -> str:
    """Describe a change, as in `axis: -1 → 1; type: tensor<2xf32> → tensor<4xf32>`."""
    differences = change.differences
    if base_name(change.before.name) != base_name(change.after.name):
        differences = differences[:1]  # of course another op has other operands and attributes
    reasons = [_explain(difference, change) for difference in differences[:_MOST_EXPLAINED]]
    if more := len(differences) - len(reasons):
        reasons.append(f"and {more:,} more")
    return "; ".join(reasons)


def _explain(difference: OpDifference, change: Change) -> str:
    """Describe one difference, as in `axis: -1 → 1`."""
    kind, key, before, after = difference
    if kind == "order":
        return f"moved: now {after}" if after else "moved"
    if kind == "operand" and isinstance(key, int):
        before = before and _with_definer(before, change.before.operands[key])
        after = after and _with_definer(after, change.after.operands[key])
    if kind == "attribute":
        subject = str(key)
    elif kind == "type" and isinstance(key, int):
        subject = "type" if len(change.before.results) == len(change.after.results) == 1 else f"type of result {key}"
    else:
        subject = kind if key is None else f"{kind} {key}"
    return f"{subject}: {_brief(before, after)} → {_brief(after, before)}"


def _with_definer(name: str, value: Value | None) -> str:
    """The two programs number their values differently, so a name alone says little."""
    if value is None or value.op is None:
        return name
    return f"{name} ({value.op.name}, line {value.op.line})" if value.op.line else f"{name} ({value.op.name})"


def _brief(text: str | None, other: str | None) -> str:
    """Shorten a long value to the part where it starts to differ from the other."""
    if text is None:
        return "(none)"
    if len(text) <= _LONGEST_VALUE:
        return text
    other = other or ""
    same = next((index for index, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), len(other))
    start = max(0, min(same - 20, len(text) - _LONGEST_VALUE))
    stop = start + _LONGEST_VALUE
    return ("…" if start else "") + text[start:stop] + ("…" if stop < len(text) else "")
