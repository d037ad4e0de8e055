"""`pirc op`: an op's definition in each version of Paddle, and what pirc can do with it."""

from __future__ import annotations

from typing import Any

import click

from pirc.cli import console
from pirc.cli.options import command, json_option, load_option
from pirc.errors import PirError, suggestion
from pirc.ir.attributes import spell
from pirc.ops.attributes import default_value
from pirc.ops.registry import definition, full_name
from pirc.ops.table import VERSIONS, OpFacts, registered, registered_names


@command("pirc op layer_norm", "pirc op leaky_relu --paddle-version 3.0 --json")
@click.argument("name")
@load_option
@json_option
def op(name: str, as_json: bool, paddle_version: str | None) -> None:
    """Show an op's operands, attributes and inplace facts in each version."""
    from pirc.interp.kernels.registry import find_kernel

    name, versions = full_name(name), [paddle_version] if paddle_version else VERSIONS[::-1]
    known = {version: facts for version in versions if (facts := registered(name, version))}
    if not known:
        remedy = suggestion(name, {each for version in versions for each in registered_names(version)})
        raise PirError(None, f"Paddle {paddle_version + ' ' if paddle_version else ''}has no {name}", remedy=remedy)
    entries = {version: _entry(facts) for version, facts in known.items()}
    has_kernel = any(find_kernel(name, facts.operands) for facts in known.values())
    has_rule = definition(name).infer is not None
    if as_json:
        console.json_result({"name": name, "kernel": has_kernel, "type_rule": has_rule, "versions": entries})
        return
    alike: dict[str, list[str]] = {}
    for version in versions:
        alike.setdefault(_describe(name, entries[version]) if version in entries else "  not there", []).append(version)
    for text, those in alike.items():
        console.result(f"{', '.join(those)}\n{text}")
    console.result(f"pirc has {'a' if has_rule else 'no'} type rule and {'a' if has_kernel else 'no'} kernel")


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


def _describe(name: str, entry: dict[str, Any]) -> str:
    operands = [each + "?" * (each in entry["optional"]) for each in entry["operands"] or ()]
    lines = [
        f"{name}(…)" if entry["operands"] is None else f"{name}({', '.join(operands)}) -> {', '.join(entry['results'])}"
    ]
    for key, kind in entry["attributes"].items():
        lines.append(f"  {key}: {kind or 'any'}" + (f" = {entry['defaults'][key]}" if key in entry["defaults"] else ""))
    lines += [f"{result} overwrites {operand}" for result, operand in entry["writes"].items()]
    lines += [f"{result} is a view of {operand}" for result, operand in entry["views"].items()]
    lines += [f"reads only the shape of {operand}" for operand in entry["no_need_buffer"]]
    lines += [f"its inplace variant is {entry['inplace_variant']}"] * bool(entry["inplace_variant"])
    lines += ["draws random numbers"] * entry["random"] + ["has a side effect"] * entry["side_effect"]
    return "\n".join(f"  {line}" for line in lines)
