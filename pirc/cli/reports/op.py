"""The report of `pirc op`, as text and as JSON."""

from __future__ import annotations

from typing import Any

from pirc.cli import console
from pirc.jobs.describing import OpDescription


def report_op(description: OpDescription, as_json: bool) -> None:
    """Print an op's definitions. In the text, versions that agree share one entry."""
    name, searched, entries, has_kernel, has_rule = description
    if as_json:
        console.json_result({"name": name, "kernel": has_kernel, "type_rule": has_rule, "versions": entries})
        return
    alike: dict[str, list[str]] = {}
    for version in searched:
        alike.setdefault(_describe(name, entries[version]) if version in entries else "  not there", []).append(version)
    for text, versions in alike.items():
        console.result(f"{', '.join(versions)}\n{text}")
    console.result(f"pirc has {'a' if has_rule else 'no'} type rule and {'a' if has_kernel else 'no'} kernel")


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
