"""Small edits to a valid program. Most are made on the graph, so that the text still parses and often verifies."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from random import Random

from pirc.ir import Attribute, Operation, Program, Type
from pirc.ir.dtypes import DTYPES_BY_NAME, DTYPES_BY_SHORT_NAME
from pirc.ops.kernel import is_kernel
from pirc.ops.table import VERSIONS, registered, registered_names
from pirc.text.printer import print_program

HOSTILE = [
    "[/bold]",
    "[red]x",
    "\x1b[31m",
    "\x1b]0;x\x07",
    "<script>&'",
    "\\",
    "../x",
    "\udcff",
    "\uffff",
    "%s",
    "日本",
]
_SIZES = [0, 1, 1, 2, 3, -1, -1, -2, -7, 1 << 40, (1 << 63) - 1]
_VALUES = [
    *map(str, _SIZES), "9" * 400, "0.5", "-0", "1e308", "1e999", "nan", "-inf", "true", "false", "real:1 imag:2", '""',
    '"a"', '"NHWC"', '"a\nb"', r'"a\"b"', "[]", "[0]", "[-1]", "[9,9]", "[0,0]", "[1.5]", '["a"]', "[[1]]", "[true]",
    "[1,0,2,3,4]", "float32", "bool", "Place(gpu:0)", "NCHW", "<#AttrNull>", "{a:1}",
]  # fmt: skip
_TYPES = [
    "<<NULL TYPE>>", "<<NULL TYPE>>", "tensor<f32>", "tensor<<<NULL TYPE>>>", "f32", "vec[]", "vec[tensor<2xf32>]",
    "vec[vec[],<<NULL TYPE>>]", "cf.stack", "pd_op.tensor_array<f32>", "pd_op.selectedrows<2x3xf32>", "tensor<2xodd>",
    f"tensor<{'1x' * 32}f32>", f"tensor<{f'{1 << 62}x' * 20}f32>",
    "pd_dist.tensor<4xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[0]>",
]  # fmt: skip
_INTEGER = r"-?(?<![A-Za-z\d])\d+|(?<=x)-?\d+"


def mutate(program: Program, rng: Random) -> str:
    """The program's text after one to three edits. The graph is spoilt."""
    edits = rng.choice([1, 1, 1, 2, 2, 3])
    text_edits = sum(rng.random() < 0.25 for _ in range(edits))
    ops = program.walk()
    for _ in range(edits - text_edits if ops else 0):
        # By name first, or most edits would fall on inputs and constants.
        name = rng.choice(sorted({op.name for op in ops}))
        rng.choice(_GRAPH_EDITS)(rng.choice([op for op in ops if op.name == name]), rng)
    for op in ops:
        op.text = None
    text = print_program(program)
    for _ in range(text_edits):
        text = rng.choice(_TEXT_EDITS)(text, rng)
    return text


def _replace_one(pattern: str, new: str, text: str, rng: Random) -> str:
    spans = [match.span() for match in re.finditer(pattern, text)]
    start, end = rng.choice(spans) if spans else (0, 0)
    return text[:start] + new + text[end:] if spans else text


def _replace_everywhere(pattern: str, change: Callable[[str], str], text: str, rng: Random) -> str:
    old = rng.choice(re.findall(pattern, text) or [""])
    new = change(old)
    return re.sub(pattern, lambda match: new if match[0] == old else match[0], text)


def _other_type(text: str, rng: Random) -> str:
    size = rng.choice(_SIZES)
    return rng.choice(
        [
            rng.choice(_TYPES),
            _replace_one(_INTEGER, str(size), text, rng),
            _replace_one(r"(?<=tensor<)", f"{size}x", text, rng),
            _replace_one(r"-?\d+x", "", text, rng),
            _replace_one(r"(?<=[x<])[a-z]{1,2}\d*(?=[>,])", rng.choice(sorted(DTYPES_BY_SHORT_NAME)), text, rng),
        ]
    )


def _spelt(text: str) -> Type:
    """Only to be printed. An interned type of the wrong class would be handed to the reader too."""
    type = Type()
    type.text = text
    return type


def _change_attribute(op: Operation, rng: Random) -> None:
    # Nearly every op has stop_gradient, so it would crowd out those that say what an op does.
    keys = [key for key in op.attrs if key != "stop_gradient" or rng.random() < 0.2]
    key = rng.choice(keys or ["persistable"])
    old = op.attrs.entries[key].text if keys else "[true]"
    if old in DTYPES_BY_NAME:
        near = rng.choice(sorted(DTYPES_BY_NAME))
    elif old.startswith('"'):
        near = f'"{rng.choice(HOSTILE)}"'
    else:
        near = _replace_one(_INTEGER + "|true|false", str(rng.choice(_SIZES)), old, rng)
    text = rng.choice([near, near, rng.choice(_VALUES), rng.choice(_VALUES), None])
    op.attrs = op.attrs.without(key) if text is None else op.attrs.updated({key: Attribute(None, text)})


def _change_result(op: Operation, rng: Random) -> None:
    if op.results:
        result = rng.choice(op.results)
        result.type = _spelt(_other_type(result.type.text, rng))


def _change_operand(op: Operation, rng: Random) -> None:
    if op.operands:
        earlier = (
            [result for other in op.block.ops if other.order < op.order for result in other.results] if op.block else []
        )
        new = rng.choice([None, rng.choice(op.operands), rng.choice(earlier or [None])])
        op.set_operand(rng.randrange(len(op.operands)), new)


def _swap_operands(op: Operation, rng: Random) -> None:
    op.set_operands(rng.sample(op.operands, len(op.operands)))


def _change_counts(op: Operation, rng: Random) -> None:
    roll = rng.randrange(4)
    if roll == 0 and op.form.syntax != "loop":
        op.set_operands(op.operands[:-1])
    elif roll == 1:
        op.set_operands([*op.operands, rng.choice([None, *op.operands])])
    elif roll == 2 and op.results:
        op.results.pop().replace_uses_with(rng.choice([None, *op.operands]))  # type: ignore[arg-type]
    else:
        op.add_result(f"%{rng.randrange(1000, 9999)}", _spelt(rng.choice(_TYPES)))


@cache
def _names_that_fit(operand_count: int, result_count: int) -> list[str]:
    candidates = (registered(name, VERSIONS[0]) for name in registered_names(VERSIONS[0]))
    return [facts.name for facts in candidates if facts and facts.fits(operand_count, result_count)]


def _rename(op: Operation, rng: Random) -> None:
    fitting = _names_that_fit(len(op.operands), len(op.results))
    neighbour = rng.choice(op.block.walk() if op.block else [op])
    name = rng.choice([op.name + "_", neighbour.name, rng.choice(fitting), rng.choice(fitting), rng.choice(HOSTILE)])
    if is_kernel(op):
        op.attrs = op.attrs.updated({"op_name": name})
    else:
        op.rename(name)


def _change_type_everywhere(text: str, rng: Random) -> str:
    return _replace_everywhere(r"[\w.]*tensor<[^<>]*>", lambda old: _other_type(old, rng), text, rng)


def _change_size_everywhere(text: str, rng: Random) -> str:
    return _replace_everywhere(r"(?<=[<x\[,])\d+(?=[x,\]])", lambda _: str(rng.choice(_SIZES)), text, rng)


def _change_dtype_everywhere(text: str, rng: Random) -> str:
    short = rng.choice(sorted(DTYPES_BY_SHORT_NAME))
    return text.replace("f32", short).replace("float32", str(DTYPES_BY_SHORT_NAME[short]))


def _make_name_hostile(text: str, rng: Random) -> str:
    pattern = rng.choice([r"%\w+", r'(?<=name:")[^"]*', r"(?<=[{,])\w+(?=:)"])
    return _replace_everywhere(pattern, lambda old: old + rng.choice(HOSTILE), text, rng)


def _remove_or_double_line(text: str, rng: Random) -> str:
    lines = text.split("\n")
    at = rng.randrange(1, max(2, len(lines) - 2))
    repeat = re.sub(r"%\d+(?=[^=]*\) = )", lambda match: match[0] + "000", lines[at])
    lines[at : at + 1] = rng.choice([[], [], [lines[at]] * 2, [lines[at], repeat]])
    return "\n".join(lines)


_GRAPH_EDITS = [
    *[_change_attribute] * 5,
    *[_change_result, _change_operand, _rename] * 2,
    _swap_operands,
    _change_counts,
]
_TEXT_EDITS = [
    _change_type_everywhere,
    _change_size_everywhere,
    _change_dtype_everywhere,
    _make_name_hostile,
    _remove_or_double_line,
]
