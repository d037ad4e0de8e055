"""Prints a program as Paddle does. An op that nothing has touched prints as the line it was read from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from pirc.ir import NULL_TYPE, Block, BlockArgument, Operation, Program, Style, Value

_LINES_IN_A_CHUNK = 400


def print_program(program: Program) -> str:
    """Return the program as text, in the format that Paddle prints."""
    return "".join(program_chunks(program))


def program_chunks(program: Program) -> Iterator[str]:
    """Yield the text a few hundred lines at a time, so that writing it takes almost no memory."""
    lines = program_lines(program)
    while batch := list(islice(lines, _LINES_IN_A_CHUNK)):
        yield "\n".join([*batch, ""])


def program_lines(program: Program) -> Iterator[str]:
    """Yield each line without its line end. An op whose string holds a newline still counts as one line."""
    return chain(["{"], _Printer(program.style, program.free_values).block(program.block, 1), ["}"])


def print_op(op: Operation) -> str:
    """Return an op's own line, without its indent or its regions."""
    return op.text or _Printer(Style(), ()).first_line(op)


class _Printer:
    def __init__(self, style: Style, free_values: Iterable[BlockArgument]) -> None:
        self.style = style
        # A free value's map follows its first use.
        self.unintroduced: dict[Value, BlockArgument] = {free: free for free in free_values if free.attrs is not None}

    def indent(self, depth: int) -> str:
        if self.style.indent == "2.6":
            return " " if depth == 1 else "   "
        return "    " * depth if self.style.indent == "nested" else ""

    def block(self, block: Block, depth: int) -> Iterator[str]:
        indent = self.indent(depth)
        if block.kwargs and self.style.kwargs_on_one_line:
            yield f"{indent}^kw:{', '.join(map(_argument, block.kwargs))}"
        elif block.kwargs:
            yield f"{indent}^kw:"
            yield from [self.indent(depth + 1) + _argument(kwarg) for kwarg in block.kwargs]
        op = block.first
        while op is not None:
            yield indent + (op.text or self.first_line(op))
            if op.regions:
                yield from self.regions(op, depth)
            op = op.next

    def first_line(self, op: Operation) -> str:
        form = op.form
        head = f"({', '.join([result.name for result in op.results])}) = {form.label}"
        if op.id is not None:
            head += f" [id:{op.id}]"
        operands = ["<<NULL VALUE>>" if operand is None else operand.name for operand in op.operands]
        if self.unintroduced:
            for slot, operand in enumerate(op.operands):
                if operand is not None and operand in self.unintroduced:
                    operands[slot] = _argument(self.unintroduced.pop(operand))
        gap = "" if form.tight else " "
        if form.syntax == "loop":
            return f"{head}{gap}(cond={operands[0]}, inputs={', '.join(operands[1:])}) {{ "
        head += f" ({', '.join(operands)}) {op.attrs.text}" if form.shows_attrs else f" ({', '.join(operands)})"
        result_types = ", ".join([result.type.text for result in op.results])
        if form.syntax == "header":
            return f"{head} -> {result_types}{gap}{{"
        types = [NULL_TYPE.text if operand is None else operand.type.text for operand in op.operands]
        if op.stated_types:
            for slot, stated in op.stated_types.items():
                types[slot] = stated.text
        return f"{head} : ({', '.join(types)}) -> {result_types}{'' if op.regions else _note(op)}"

    def regions(self, op: Operation, depth: int) -> Iterator[str]:
        edge = self.indent(1 if self.style.indent == "2.6" else depth)
        for index, block in enumerate(op.blocks):
            if op.form.syntax == "plain":
                yield from [edge + "}", edge + "{"] if index else [edge + "{"]
            elif op.form.syntax == "loop":
                yield f"{edge}^{', '.join(map(_argument, block.args))}"
            elif index:
                yield edge + "} else {"
            yield from self.block(block, depth + 1)
        yield edge + "}" + _note(op)
        if op.form.syntax == "plain":
            yield ""


def _argument(argument: BlockArgument) -> str:
    return argument.name if argument.attrs is None else f"{argument.name} {argument.attrs.text}"


def _note(op: Operation) -> str:
    return " " + op.shape_note if op.shape_note else ""
