"""Infers from a program's first ops which version of Paddle printed it."""

from __future__ import annotations

import re

from pirc.ir import Program, Style

_SAMPLE_CHARACTERS = 1 << 16


def detect_style(program: Program) -> Style:
    """Work out the program's print format from its first op."""
    text, first = program.source.text, program.block.first
    start = max(0, text.find(") = "))
    sample = text[start : start + _SAMPLE_CHARACTERS]
    tensor_kind = next((kind for kind in ("pd_op.tensor", "builtin.tensor") if kind + "<" in sample), "tensor")
    tagged = tensor_kind != "tensor" or any(tag in sample for tag in (":(pd_op.", "(Int32)", "(Int64)", "(Float)"))
    if tensor_kind == "builtin.tensor" and not re.search(r":\[?\((pd_op\.|Int|Float|Double)", sample):
        tagged = re.search(r"[{,](dtype:\w|\w+:\[?-?\d)", sample) is None
    style = program.style._replace(tensor_kind=tensor_kind, tagged=tagged)
    if first is None:
        return style
    line = text[text.rfind("\n", 0, start) + 1 : start]
    indent = line[: len(line) - len(line.lstrip())]
    if not indent and '= "pd.' in sample:
        return style._replace(indent="none")
    # Where an editor has changed the indent, the spelling of types decides.
    is_old = indent == " " or (indent not in ("    ", "\t") and tensor_kind == "pd_op.tensor")
    is_modern = not tagged and (" tensor<" in sample or "origin_id:" in sample)
    return style._replace(indent="2.6") if is_old and not is_modern else style
