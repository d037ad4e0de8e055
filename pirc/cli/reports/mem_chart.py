"""Live bytes over time, in block characters."""

from __future__ import annotations

import sys
from itertools import pairwise

from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.reports.mem_wording import Steps
from pirc.memory.buffers import Demand

_BLOCKS = " ▁▂▃▄▅▆▇█"
_ROWS = 6
_MAX_COLUMNS_A_STEP = 4


def show_chart(demand: Demand) -> None:
    """Print the chart. Each column shows the highest of its ops, so no spike is lost. The peak must not be zero."""
    steps, top = Steps(demand), format_bytes(demand.peak_bytes)
    count, margin = len(steps.ops), len(top)
    room = min(console.terminal_width(sys.stdout), 120) if sys.stdout.isatty() else 80
    width = max(room - margin - 2, 20)
    if count <= width:
        width = min(width // count, _MAX_COLUMNS_A_STEP) * count
    firsts = [column * count // width for column in range(width + 1)]
    heights = [max(steps.live_bytes[a : max(b, a + 1)]) for a, b in pairwise(firsts)]
    eighths = [-(-height * 8 * _ROWS // demand.peak_bytes) for height in heights]
    peak = heights.index(demand.peak_bytes)
    lines = []
    for row in reversed(range(_ROWS)):
        bars = "".join(_BLOCKS[min(max(level - 8 * row, 0), 8)] for level in eighths)
        painted = [
            console.styled(part, sys.stdout, colour)
            for part, colour in ((bars[:peak], "cyan"), (bars[peak], "red"), (bars[peak + 1 :].rstrip(), "cyan"))
        ]
        lines.append((f"{top} ┤" if row == _ROWS - 1 else f"{'':{margin}} │") + "".join(painted))
    lines.append(f"{'0':>{margin}} └{'─' * peak}▲{'─' * (width - peak - 1)}")
    first, last = f"line {steps.ops[0].line}", f"line {steps.ops[-1].line}"
    lines.append(f"{'':{margin}}  {first} {last:>{max(width - len(first) - 1, 0)}}")
    console.write("\n".join(lines) + "\n", sys.stdout)
