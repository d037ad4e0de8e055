"""Checks that attributes have the names, kinds and ranges that their ops take."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from pirc.errors import Diagnostic
from pirc.ir import Operation, Program
from pirc.ops.attributes import OLDER_NAMES, attribute_value, misfit
from pirc.ops.rules import rule_defaults
from pirc.ops.structure import FED_INPUTS
from pirc.ops.table import VERSIONS, OpFacts, OpTable, registered
from pirc.ops.versions import attribute_kinds, format_version, table_version
from pirc.saved.attributes import has_other_width

_CHOICES = {
    "padding_algorithm": ("EXPLICIT", "SAME", "VALID"),
    "pooling_type": ("max", "avg", "lp"),
    "data_format": ("NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NLC", "NCW", "NWC", "NC", "AnyLayout", "ANYLAYOUT"),
    "interp_method": ("nearest", "linear", "bilinear", "trilinear", "bicubic"),
    "padding_mode": ("zeros", "border", "reflection"),
}
_MODES = {
    "pd_op.dropout": ("upscale_in_train", "downgrade_in_infer", "downscale_in_infer"),
    "pd_op.pad3d": ("constant", "reflect", "replicate", "circular"),
    "pd_op.prelu": ("all", "channel", "element"),
    "pd_op.rnn": ("LSTM", "GRU", "RNN_RELU", "RNN_TANH"),
}
_NOT_NEGATIVE = ("epsilon", "dropout_prob", "groups", "num_layers", "hidden_size")
# What differs between ops that are otherwise alike, and cannot be wrong.
_NAMES, _IDS = re.compile(r'name:"[^"\\]*"'), re.compile(r"origin_id:\d+")
_STRINGS_AND_BRACKETS = re.compile(r'"(?:[^"\\]|\\.)*"|<[^>]*>|(?<!^)\{.*\}(?!$)')

_Finding = tuple[str | None, str, str | None]  # the attribute, the message, a remedy


def check_attributes(program: Program, table: OpTable) -> Iterator[Diagnostic]:
    """Report wrong attributes. Paddle's passes add their own, so an unknown name is wrong only if it looks misspelt."""
    if version := format_version(program):  # text shows no width, and a development build's format 0 fixes none
        yield from _other_widths(program, version)
    valid: set[tuple[str, str]] = set()
    for op in program.walk():
        if (op.name, op.attrs.text) in valid:
            continue
        outline = op.name, _IDS.sub("origin_id:0", _NAMES.sub('name:""', op.attrs.text))
        facts = None if outline in valid else table.fitting(op.name, len(op.operands), len(op.results))
        found = next(_findings(op, facts, program.is_fragment), None) if facts and not facts.is_variadic else None
        if found is None:
            valid.update((outline, (op.name, op.attrs.text)))
        else:
            yield Diagnostic("error", program.locate(op, found[0]), *found[1:])


def _other_widths(program: Program, version: int) -> Iterator[Diagnostic]:
    release = table_version(version)
    for op in program.walk():
        for key, kind in attribute_kinds(op.name, version).items():
            if key in op.attrs and has_other_width(op.attrs.entries[key], kind):
                message = f"{key} of {op.name} must be stored as {kind} in a model of Paddle {release}"
                yield Diagnostic("error", program.locate(op, key), message, f"`pirc opt --target {release}` mends it")


def _findings(op: Operation, facts: OpFacts, may_be_elided: bool) -> Iterator[_Finding]:
    versions = [other.attributes for version in VERSIONS if (other := registered(op.name, version))]
    keys = Counter(re.findall(r"[{,](\w+):", _STRINGS_AND_BRACKETS.sub("", op.attrs.text)))
    for key, count in keys.items():
        if count > 1 and key in facts.attributes:
            yield key, f"{op.name} has {key} {count} times", "keep one"
    missing = [key for key in facts.attributes if key not in op.attrs and OLDER_NAMES.get(key) not in op.attrs]
    for key, value in op.attrs.items():
        kinds = [attributes[key] for attributes in (facts.attributes, *versions) if key in attributes]
        if not kinds and (
            near := get_close_matches(key, missing, 1, 0.7) or get_close_matches(key, facts.attributes, 1, 0.9)
        ):
            yield key, f"{op.name} has no attribute {key}", f"did you mean '{near[0]}'?"
        elif kinds and all(misfit(value, kind) for kind in kinds):
            yield key, f"{key} of {op.name} must be {misfit(value, kinds[0])}, not {op.attrs.entries[key].text}", None
        elif kinds and (wanted := _out_of_range(op, key, value)):
            yield key, f"{key} of {op.name} must be {wanted}, not {op.attrs.entries[key].text}", None
    for key in missing if not may_be_elided and op.form.shows_attrs else ():
        is_always_there = all(key in attributes for attributes in versions) and (
            op.name not in FED_INPUTS or key == "name"
        )
        if is_always_there and attribute_value(facts, op.attrs, key, rule_defaults(op.name)) is None:
            yield None, f"{op.name} lacks {key}, which has no default", None


def _out_of_range(op: Operation, key: str, value: object) -> str | None:
    choices = _MODES.get(op.name) if key == "mode" else _CHOICES.get(key)
    if choices and isinstance(value, str) and value not in choices:
        return f"one of {', '.join(choices)}"
    return "0 or more" if key in _NOT_NEGATIVE and isinstance(value, (int, float)) and value < 0 else None
