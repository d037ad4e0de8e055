"""Write the default attributes of Paddle's ops, from the C++ headers in a wheel.

usage: python -m tools.op_table.defaults SITE_PACKAGES/paddle
"""

from __future__ import annotations

import ast
import json
import re
import sys
from pathlib import Path

from pirc.ops.registry import base_name
from pirc.ops.table import VERSIONS, registered

TARGET = Path(__file__).resolve().parents[2] / "pirc" / "ops" / "defaults.json"
HEADERS = ("api.h", "fused_api.h")
DECLARATION = re.compile(r"^PADDLE_API .*? (\w+)\((.*)\);$", re.MULTILINE)
DEFAULT = re.compile(r'(\w+) = (\{[^}]*\}|"[^"]*"|[^,]+)')
WORDS = {"true": True, "false": False, "CPUPlace()": ["cpu"], "DataType::UNDEFINED": "Undefined"}


def decoded(text: str, kind: str) -> object:
    """None for what is no literal."""
    if kind == "place" and text == "{}":
        return ["undefined", 0]
    if text in WORDS or text.startswith("DataType::"):
        return WORDS.get(text, text.removeprefix("DataType::").lower())
    try:
        return ast.literal_eval(re.sub(r"(?<=[\d.])[fL]\b", "", text).replace("{", "[").replace("}", "]"))
    except (ValueError, SyntaxError):
        return None


def main() -> None:
    folder = Path(sys.argv[1], "include", "paddle", "phi", "api", "include")
    defaults: dict[str, dict[str, object]] = {}
    for name, parameters in DECLARATION.findall("".join((folder / header).read_text() for header in HEADERS)):
        facts = registered(f"pd_op.{name}", VERSIONS[0])
        for key, text in DEFAULT.findall(parameters) if facts else ():
            if facts and key in facts.attributes and (value := decoded(text, facts.attributes[key])) is not None:
                defaults.setdefault(base_name(facts.name), {})[key] = value
    lines = [f"{json.dumps(name)}:{json.dumps(defaults[name], separators=(',', ':'))}" for name in sorted(defaults)]
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{TARGET}: {len(defaults)} ops")


if __name__ == "__main__":
    main()
