"""The op table: what Paddle's registry says of each op, corrected by the op's definition."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from pirc.ir import Operation, Program
from pirc.ir.index import OpSignature
from pirc.ops import traits
from pirc.ops.registry import definition

VERSIONS = ("3.3", "3.2", "3.1", "3.0", "2.6")  # newest first
Signatures = set[OpSignature]
_declared: dict[str, dict[str, Any]] = {}


class OpFacts:
    """What is known of one op in one version of Paddle.

    A slot is the index of an operand. Each map goes from the index of a result to a slot.
    """

    def __init__(self, name: str, version: str, entry: dict[str, Any]) -> None:
        def slot_map(key: str) -> dict[int, int]:
            return {int(result): operand for result, operand in entry.get(key, {}).items()}

        self.name = name
        self.version = version
        self.is_variadic = "operands" not in entry  # builtin and control-flow ops have no fixed signature
        self.operands: list[str] = entry.get("operands", [])
        self.results: list[str] = entry.get("results", [])
        self.attributes: dict[str, str] = entry.get("attributes", {})  # the kind of each: `i32`, `f32[]`, …
        self.optional_operands = frozenset[int](entry.get("optional_operands", ()))
        self.mutable_attributes = frozenset[int](entry.get("mutable_attributes", ()))
        # These two keep the registry's mistakes. Only the imitation of Paddle's inplace pass uses them.
        self.declared_inplace = slot_map("inplace")
        self.declared_no_need_buffer = frozenset[int](entry.get("no_need_buffer", ()))

        views = definition(name).views
        written = {**slot_map("view"), **self.declared_inplace, **definition(name).writes}
        self.writes = {result: operand for result, operand in written.items() if result not in views}
        self.shares = {**written, **views}  # results that are an operand's buffer, whether written or not
        self.no_need_buffer = self.declared_no_need_buffer - set(self.shares.values())
        self.is_random = name in traits.RANDOM
        # Paddle also gives the trait to ops whose only effect is a write or a draw, which are told apart here.
        is_marked = "SideEffect" in entry.get("traits", ()) and not (self.is_random or self.writes)
        self.has_side_effect = is_marked or "ring_id" in self.attributes or name in traits.SIDE_EFFECT

    def fits(self, operand_count: int, result_count: int) -> bool:
        """Whether an op with these counts of operands and results can be this one."""
        if self.is_variadic:
            return all(result < result_count and slot < operand_count for result, slot in self.shares.items())
        return (operand_count, result_count) == (len(self.operands), len(self.results))


@cache
def _table_text(version: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), "tables", f"{version}.json"), encoding="utf-8") as file:
        return file.read()


def declare(name: str, operands: list[str], results: list[str], attributes: list[str]) -> None:
    """Add a user's op to each version of Paddle that has no op of that name."""
    _declared[name] = {"operands": operands, "results": results, "attributes": dict.fromkeys(attributes, "")}
    registered.cache_clear()


@cache
def registered(name: str, version: str) -> OpFacts | None:
    """Return an op's facts in one version, or None. Only that op's line of the table is decoded."""
    text, key = _table_text(version), f"\n{json.dumps(name)}:"
    start = text.find(key)
    if start < 0:
        return OpFacts(name, version, _declared[name]) if name in _declared else None
    return OpFacts(name, version, json.JSONDecoder().raw_decode(text, start + len(key))[0])


def is_attribute_of_any_op(key: str) -> bool:
    """Whether some op in the op table has an attribute of this name."""
    return f'{json.dumps(key)}:"' in _table_text(VERSIONS[0])


def registered_names(version: str) -> list[str]:
    """The names of all ops in one version of Paddle."""
    return list(json.loads(_table_text(version))["ops"])


def _first_fitting(versions: Iterable[str], name: str, operand_count: int, result_count: int) -> OpFacts | None:
    candidates = (registered(name, version) for version in versions)
    return next((facts for facts in candidates if facts and facts.fits(operand_count, result_count)), None)


class OpTable:
    """The ops of one version of Paddle. Unless `is_exact`, an op that does not fit it may fit another version."""

    def __init__(self, version: str | Callable[[Signatures], str] = VERSIONS[0], is_exact: bool = False) -> None:
        self.signatures: Signatures = set()  # the program's, if somebody has gathered them already
        self.is_exact = is_exact
        self._version = version
        self._known: dict[OpSignature, OpFacts | None] = {}
        self._variants: dict[OpSignature, OpFacts | None] = {}

    @property
    def version(self) -> str:
        """The version of Paddle. It is inferred only on demand, since that takes a pass over the program."""
        if not isinstance(self._version, str):
            self._version = self._version(self.signatures)
        return self._version

    @property
    def stated_version(self) -> str | None:
        """The version that the user asked for, or None if pirc inferred it."""
        return self.version if self.is_exact else None

    def admits(self, name: str, operand_count: int, result_count: int) -> bool:
        """Whether some version that this table accepts has the op with these counts."""
        versions = [self.version] if self.is_exact else VERSIONS
        return _first_fitting(versions, name, operand_count, result_count) is not None

    def facts(self, op: Operation) -> OpFacts | None:
        """Return an op's facts, or None for an opaque op, which may read, write and alias all its operands."""
        key = op.name, len(op.operands), len(op.results)
        try:
            return self._known[key]
        except KeyError:
            facts = self._known[key] = None if op.name in traits.OPAQUE else self.fitting(*key)
            return facts

    def fitting(self, name: str, operand_count: int, result_count: int) -> OpFacts | None:
        """Return the facts of the first version in which the op has these counts, even for an opaque op."""
        versions = [self.version] if self.is_exact else [self.version, *VERSIONS]
        return _first_fitting(versions, name, operand_count, result_count)

    def lookup(self, name: str) -> OpFacts | None:
        """Return an op's facts in exactly this version. A pass may create only such ops."""
        return registered(name, self.version)

    def inplace_variant(self, op: Operation) -> OpFacts | None:
        """The op's inplace variant, if this version has one that takes the same operands."""
        key = op.name, len(op.operands), len(op.results)
        if key not in self._variants:
            variant = registered(op.name + "_", self.version)
            self._variants[key] = variant if variant and variant.fits(*key[1:]) else None
        return self._variants[key]


def table_for(program: Program, paddle_version: str | None = None) -> OpTable:
    """Return the table of the given version. Without one, guess it from the print format and operand counts."""
    if paddle_version is not None:
        if paddle_version not in VERSIONS:
            raise ValueError(f"paddle_version must be one of {', '.join(VERSIONS)}, not {paddle_version!r}")
        return OpTable(paddle_version, is_exact=True)
    return OpTable(program.paddle_version or partial(_guess_version, program))


def _guess_version(program: Program, signatures: Signatures) -> str:
    is_old = program.style.indent != "nested" or program.style.tensor_kind == "pd_op.tensor"
    likeliest_first = VERSIONS[::-1] if is_old else ("3.0", "2.6", "3.3") if program.style.tagged else VERSIONS
    signatures = signatures or program.block.index.signatures

    def misfits(version: str) -> int:
        return sum(_first_fitting([version], *signature) is None for signature in signatures)

    return min(likeliest_first, key=misfits) if misfits(likeliest_first[0]) else likeliest_first[0]
