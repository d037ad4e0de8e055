"""Looking up an op's definition in each version of Paddle, and what pirc can do with it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from pirc.errors import PirError, suggestion
from pirc.ir.attributes import spell
from pirc.ops.attributes import default_value
from pirc.ops.registry import definition, full_name
from pirc.ops.table import VERSIONS, OpFacts, registered, registered_names


class OpDescription(NamedTuple):
    """What Paddle's registries say of one op, and whether pirc can type-check and run it."""

    name: str
    searched: Sequence[str]  # the versions that were asked for, the newest first
    versions: dict[str, dict[str, Any]]  # the definition in each version that has the op
    has_kernel: bool
    has_type_rule: bool


def describe_op(name: str, paddle_version: str | None) -> OpDescription:
    """Look an op up in one version of Paddle, or in all. Raises PirError if none of them has it."""
    from pirc.interp.kernels.registry import find_kernel

    name, versions = full_name(name), [paddle_version] if paddle_version else VERSIONS[::-1]
    known = {version: facts for version in versions if (facts := registered(name, version))}
    if not known:
        remedy = suggestion(name, {each for version in versions for each in registered_names(version)})
        raise PirError(None, f"Paddle {paddle_version + ' ' if paddle_version else ''}has no {name}", remedy=remedy)
    entries = {version: _entry(facts) for version, facts in known.items()}
    has_kernel = any(find_kernel(name, facts.operands) for facts in known.values())
    return OpDescription(name, versions, entries, has_kernel, definition(name).infer is not None)


def _entry(facts: OpFacts) -> dict[str, Any]:
    def named(pairs: dict[int, int]) -> dict[str, str]:
        return (
            {} if facts.is_variadic else {facts.results[result]: facts.operands[slot] for result, slot in pairs.items()}
        )

    defaults = {key: default_value(facts, key) for key in facts.attributes}
    variant = registered(facts.name + "_", facts.version)
    return {
        "operands": None if facts.is_variadic else facts.operands,
        "optional": [facts.operands[slot] for slot in sorted(facts.optional_operands)],
        "results": facts.results,
        "attributes": facts.attributes,
        "defaults": {key: spell(value) for key, value in defaults.items() if value is not None},
        "writes": named(facts.writes),
        "views": named({result: slot for result, slot in facts.shares.items() if result not in facts.writes}),
        "no_need_buffer": [facts.operands[slot] for slot in sorted(facts.no_need_buffer)],
        "inplace_variant": variant and variant.name,
        "random": facts.is_random,
        "side_effect": facts.has_side_effect,
    }
