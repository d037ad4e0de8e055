"""Time, counted in ops as they are printed. A loop's body stands once for all its iterations."""

from __future__ import annotations

from pirc.ir import Block, Operation, Program
from pirc.ops.structure import IF, RUN_ONCE


class Timeline:
    """Numbers a program's ops in printed order, including the nested ones."""

    def __init__(self, program: Program) -> None:
        self.ops = program.walk()
        self.time = {op: index for index, op in enumerate(self.ops)}
        self.last = len(self.ops) - 1
        self._loops: dict[Block | None, tuple[Operation, ...]] = {program.block: ()}

    def end_of(self, op: Operation) -> int:
        """Return the time of the last op that is nested in this one, or its own time if there is none."""
        while last := next((block.last for block in reversed(op.blocks) if block.last), None):
            op = last
        return self.time[op]

    def loops_around(self, op: Operation) -> tuple[Operation, ...]:
        """The ops that may run this one more than once, outermost first."""
        loops = self._loops.get(op.block)
        if loops is None:
            parent = op.parent
            assert parent is not None, "only the program's own block has no parent"
            loops = self._loops[op.block] = self.loops_around(parent) + (() if parent.name in RUN_ONCE else (parent,))
        return loops

    def needed_until(self, reader: Operation, born: int) -> int:
        """Return how long a read keeps alive a buffer that was made at the time `born`.

        A loop that starts later reads the buffer in every iteration, so it keeps it until the loop ends.
        """
        for loop in self.loops_around(reader) if reader.block and reader.block.region else ():
            if self.time[loop] >= born:
                return self.end_of(loop)
        return self.time[reader]


def are_alternatives(first: Operation, second: Operation) -> bool:
    """Whether two ops are in different branches of one `if`."""
    blocks = {}
    op = first
    while (parent := op.parent) is not None:
        blocks[parent] = op.block
        op = parent
    op = second
    while (parent := op.parent) is not None and parent not in blocks:
        op = parent
    return parent is not None and parent.name == IF and blocks[parent] is not op.block
