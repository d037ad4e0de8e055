"""What differs between an op and its counterpart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from pirc.diff.canonical import AttributeSpelling, canonical_type
from pirc.diff.graph import KEYWORD, port_of
from pirc.ir import UNKNOWN_TYPE, Attributes, Operation, Region, Value

# What the name of a kernel op already says.
_IMPLIED_BY_NAME = ("op_name", "is_inplace")


class OpDifference(NamedTuple):
    """One way in which an op changed. `key` is an attribute's name or a slot; a side that lacks the part has None."""

    kind: Literal["name", "attribute", "type", "operand", "region", "order"]
    key: str | int | None
    before: str | None
    after: str | None


class Change(NamedTuple):
    """An op, its counterpart, and the ways in which they differ."""

    before: Operation
    after: Operation
    differences: list[OpDifference]


class Differ:
    """Finds the differences between paired ops."""

    def __init__(
        self, spelling: AttributeSpelling, pairs: Mapping[Operation, Operation], stand_ins: Mapping[Value, Operation]
    ) -> None:
        self.spelling = spelling
        self.pairs = pairs
        self.stand_ins = stand_ins
        self._known: dict[tuple[str, str], list[OpDifference]] = {}

    def differences(self, old: Operation, new: Operation) -> list[OpDifference]:
        """List every way in which `new` differs from `old`, apart from its order."""
        found = self._attributes(old, new)
        if old.name != new.name:
            found = [
                OpDifference("name", None, old.name, new.name),
                *(d for d in found if d.key not in _IMPLIED_BY_NAME),
            ]
        elif old.form.label != new.form.label and _label(old) != _label(new):
            found = [OpDifference("name", None, _label(old), _label(new)), *(d for d in found if d.key != "op_name")]
        elif old.name == KEYWORD and old.result.name != new.result.name:
            found = [OpDifference("name", None, old.result.name, new.result.name), *found]
        found = [*found, *self._operands(old, new), *self._types(old, new)]
        if old.regions or new.regions:
            found += self._regions(old, new)
        if not self._are_in_same_region(old, new):
            found.append(OpDifference("region", None, _place(old), _place(new)))
        return found

    def _attributes(self, old: Operation, new: Operation) -> list[OpDifference]:
        if old.form.shows_attrs and new.form.shows_attrs:
            return self._maps(old.attrs, new.attrs)
        if self.spelling.are_both_saved:
            return self._entries(_unprinted_attributes(old), _unprinted_attributes(new))
        return []

    def _maps(self, old: Attributes, new: Attributes) -> list[OpDifference]:
        if old.text == new.text and not self.spelling.are_both_saved:
            return []
        texts = self.spelling.text(old), self.spelling.text(new)
        if texts not in self._known:
            self._known[texts] = [] if texts[0] == texts[1] else self._entries(old, new)
        return self._known[texts]

    def _entries(self, old: Attributes, new: Attributes) -> list[OpDifference]:
        first, second = self.spelling.entries(old), self.spelling.entries(new)
        keys = sorted({key for key, _ in first.items() ^ second.items()})
        return [OpDifference("attribute", key, first.get(key), second.get(key)) for key in keys]

    def _operands(self, old: Operation, new: Operation) -> Iterator[OpDifference]:
        olds, news = old.operands, new.operands
        # One operand put into a long list moves those after it, which have not changed.
        tail = 0
        if len(olds) != len(news):
            while tail < min(len(olds), len(news)) and self._correspond(olds[~tail], news[~tail]):
                tail += 1
        old_count, new_count = len(olds) - tail, len(news) - tail
        for slot in range(max(old_count, new_count)):
            if slot >= min(old_count, new_count) or not self._correspond(olds[slot], news[slot]):
                yield OpDifference("operand", slot, _name(olds, slot, old_count), _name(news, slot, new_count))

    def _correspond(self, old: Value | None, new: Value | None) -> bool:
        if old is None or new is None:
            return old is new
        return self.pairs.get(self._definer(old)) is self._definer(new) and port_of(old) == port_of(new)

    def _definer(self, value: Value) -> Operation:
        return value.op or (value.block and value.block.parent) or self.stand_ins[value]

    def _types(self, old: Operation, new: Operation) -> Iterator[OpDifference]:
        for slot, (first, second) in enumerate(zip_longest(old.results, new.results)):
            if first is None or second is None or self._differ_in_type(first, second):
                yield OpDifference("type", slot, *(value.type.text if value else None for value in (first, second)))
        if old.stated_types or new.stated_types:
            for slot in sorted({*(old.stated_types or ()), *(new.stated_types or ())}):
                stated = [(op.stated_types or {}).get(slot) for op in (old, new)]
                texts = [canonical_type(type) if type else None for type in stated]
                if texts[0] != texts[1]:
                    yield OpDifference("type", f"stated for operand {slot}", *texts)
        # The op's id may follow the shapes.
        old_shapes, new_shapes = (op.shape_note[: op.shape_note.rfind("}") + 1] for op in (old, new))
        if old_shapes and new_shapes and old_shapes != new_shapes:
            yield OpDifference("type", "symbolic shape", old_shapes, new_shapes)

    def _differ_in_type(self, old: Value, new: Value) -> bool:
        if old.type is new.type or canonical_type(old.type) == canonical_type(new.type):
            return False
        return self.spelling.are_both_saved or (_shows_type(old) and _shows_type(new))

    def _regions(self, old: Operation, new: Operation) -> Iterator[OpDifference]:
        if len(old.blocks) != len(new.blocks):
            yield OpDifference("region", "count", str(len(old.blocks)), str(len(new.blocks)))
        for first, second in zip(old.blocks, new.blocks, strict=False):
            olds, news = ([*block.args, *sorted(block.kwargs, key=repr)] for block in (first, second))
            for before, after in zip_longest(olds, news):
                if before is None or after is None or before.keyword != after.keyword:
                    names = [value.name if value else None for value in (before, after)]
                    yield OpDifference("region", "argument", *names)
                    continue
                if self._differ_in_type(before, after):
                    yield OpDifference("type", after.name, before.type.text, after.type.text)
                if before.attrs is not None and after.attrs is not None:
                    for difference in self._maps(before.attrs, after.attrs):
                        yield difference._replace(key=f"{difference.key} of {after.name}")

    def _are_in_same_region(self, old: Operation, new: Operation) -> bool:
        first, second = region_of(old), region_of(new)
        if first is None or second is None or first.op is None:
            return first is second
        return self.pairs.get(first.op) is second.op and first.index == second.index


def _unprinted_attributes(op: Operation) -> Attributes:
    """A saved loop keeps its attributes in its record, since it prints none."""
    if op.form.shows_attrs or not isinstance(op.stored, dict):
        return op.attrs
    from pirc.saved.attributes import decode_attribute
    from pirc.saved.schema import UNPRINTED_KEYS

    nodes = [node for side in ("A", "OA") for node in op.stored.get(side, ()) if node["N"] not in UNPRINTED_KEYS]
    return Attributes({node["N"]: decode_attribute(node["AT"]) for node in nodes})


def _label(op: Operation) -> str:
    return op.form.label.strip('"')


def _name(operands: Sequence[Value | None], slot: int, count: int) -> str | None:
    if slot >= count:
        return None
    operand = operands[slot]
    return "<<NULL VALUE>>" if operand is None else operand.name


def _shows_type(value: Value) -> bool:
    """Text shows the type of an argument or of a loop's result only where an ordinary op uses it."""
    if value.op is not None and value.op.form.syntax != "loop":
        return True
    return value.type is not UNKNOWN_TYPE and any(user.form.syntax == "plain" for user, _ in value.uses)


def region_of(op: Operation) -> Region | None:
    """The region that holds the op, or None at the top level."""
    return op.block.region if op.block else None


def _place(op: Operation) -> str:
    region = region_of(op)
    if region is None or region.op is None:
        return "the top level"
    return f"region {region.index} of {describe(region.op)}"


def describe(op: Operation) -> str:
    """Name an op and its first result, as in `pd_op.relu_ (%7)`."""
    return f"{op.name} ({op.result.name})" if op.results else op.name
