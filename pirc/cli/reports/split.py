"""The summary that `pirc split` prints for a forward and a backward program."""

from __future__ import annotations

from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.errors import counted
from pirc.surgery.split.footprint import Footprint
from pirc.surgery.split.programs import SplitPrograms


def show_split(programs: SplitPrograms, memory: Footprint) -> None:
    """Print the sizes of the two programs, and the memory that the first keeps for the second."""
    forward_ops, backward_ops = (counted(len(part.walk()), "op") for part in (programs.forward, programs.backward))
    exports = f"{counted(len(programs.outputs), 'output')}, {counted(len(programs.middles), 'middle')}"
    arguments = counted(len(programs.backward.block.kwargs), "argument")
    kept, given, freed = map(format_bytes, (memory.kept_bytes, memory.given_bytes, memory.freed_bytes))
    lines = [
        f"forward:  {forward_ops}, {exports}",
        f"backward: {backward_ops}, {arguments}, {counted(len(programs.gradients), 'gradient')}",
        f"the forward program keeps {kept} for the backward one, {given} of it in inputs and parameters",
        f"the no-need-buffer set has {counted(len(programs.no_need_buffers), 'name')} and frees {freed}",
    ]
    if memory.has_dynamic_sizes:
        lines.append("each size of -1 is counted as 1")
    if memory.stacks:
        lines.append(f"not counted: {counted(memory.stacks, 'stack')}, filled as the control flow runs")
    console.result("\n".join(lines))
