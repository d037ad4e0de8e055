"""One pass over a program that gathers what the checks need.

A large program does not fit the processor's cache, so each further pass would cost as much as this one.
"""

from __future__ import annotations

from pirc.ir import Operation, Program, Type, Value


class Census:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.ops = program.walk()
        self.types: set[Type] = set()
        self.far_uses: list[tuple[Operation, Value]] = []  # all but those of an earlier result of the same block
        self.mistyped: list[Operation] = []  # ops that print an operand with another type than its definition
        names: list[str] = []
        add_type, add_name = self.types.add, names.append
        arguments = [*program.free_values, *program.block.args, *program.block.kwargs]
        for op in self.ops:
            for result in op.results:
                add_name(result._name)  # the properties would double this loop's time
                add_type(result._type)
            for operand in op.operands:
                if operand is not None:
                    definer = operand.op
                    if definer is None or definer.block is not op.block or definer.order >= op.order:
                        self.far_uses.append((op, operand))
            if op.stated_types:
                self.mistyped.append(op)
        for op in program.select(lambda op: op.regions):
            arguments += [argument for block in op.blocks for argument in (*block.args, *block.kwargs)]
        names += [argument.name for argument in arguments]
        self.types.update(argument.type for argument in arguments)
        self.has_unique_names = len(set(names)) == len(names)
