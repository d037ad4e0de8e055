"""Draws a plan as one SVG file with no scripts or links: time across, address up, a box for each buffer."""

from __future__ import annotations

import os
from collections import Counter
from html import escape

from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.reports.mem_wording import Steps, keeper, place
from pirc.errors import counted
from pirc.memory.buffers import Buffer
from pirc.memory.plan import Plan
from pirc.memory.sizes import item_type
from pirc.ops.layers import layer_of

MAX_TOOLTIPS = 20_000  # past this a browser crawls, so the smallest boxes become one path

_WIDTH, _HEIGHT = 1200, 700
_LEFT, _RIGHT, _TOP, _BOTTOM = 90, 1170, 84, 610
_COLOURS = ("#6f9fd0", "#f28e2b", "#6db562", "#b98bb0", "#8fd0c8", "#edc948", "#ff9da7", "#b08a70")
_OTHER, _MARK = "#bab0ac", "#c1121f"
_STYLE = (
    "text{font:13px sans-serif;fill:#222}.title{font-size:17px;font-weight:bold}.end{text-anchor:end}"
    f".middle{{text-anchor:middle}}.mark{{fill:{_MARK}}}.name{{font-size:10px;pointer-events:none}}"
    ".box{stroke:#fff;stroke-width:.6}g rect:hover{stroke:#000;stroke-width:1.5}line,polyline{pointer-events:none}"
)


def draw_plan(plan: Plan, strategy: str) -> str:
    """Draw a memory plan as SVG."""
    demand = plan.demand
    name = os.path.basename(demand.context.program.source.path)
    summary = (
        f"{counted(len(demand.buffers), 'buffer')} in an arena of {format_bytes(plan.arena_bytes)} ({strategy}); "
        f"{format_bytes(demand.total_bytes)} with no reuse"
    )
    if demand.unplanned:
        summary += f"; {len(demand.unplanned):,} more could not be planned"
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f'width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}">',
        f"<style>{_STYLE}</style>",
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#fff"/>',
        _text(_LEFT, 28, name[:100], "title"),
        _text(_LEFT, 48, summary),
        *(_Drawing(plan).parts() if demand.peak_bytes else ()),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _safe(text: str) -> str:
    """Escape text for XML, which cannot hold control characters, U+FFFE or U+FFFF."""
    return escape(console.printable(text).replace("\ufffe", "?").replace("\uffff", "?"), quote=False)


def _text(x: float, y: float, text: str, style: str = "") -> str:
    styling = f' class="{style}"' if style else ""
    return f'<text x="{x:.1f}" y="{y:.1f}"{styling}>{_safe(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, dashes: str = "none") -> str:
    return (
        f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="{colour}" stroke-dasharray="{dashes}"/>'
    )


class _Drawing:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.demand, self.steps = plan, plan.demand, Steps(plan.demand)
        areas: Counter[str] = Counter()
        for buffer in self.demand.buffers:
            areas[buffer.producer.short_name] += self._area(buffer)
        self.colours = {name: colour for (name, _), colour in zip(areas.most_common(), _COLOURS, strict=False)}
        self.has_others = len(areas) > len(_COLOURS)

    def parts(self) -> list[str]:
        return [*self._axes(), *self._boxes(), *self._live_line(), *self._peak(), *self._legend()]

    def _x(self, step: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * step / len(self.steps.ops)

    def _y(self, address: int) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (address / self.plan.arena_bytes)

    def _area(self, buffer: Buffer) -> int:
        return buffer.size * (self.steps.at(buffer.end) - self.steps.at(buffer.start) + 1)

    def _axes(self) -> list[str]:
        parts, ops = [], self.steps.ops
        for address in range(0, self.plan.arena_bytes + 1, 1 << max(self.plan.arena_bytes.bit_length() - 3, 0)):
            y = self._y(address)
            label = format_bytes(address).replace(".00", "")
            parts += [_line(_LEFT - 4, y, _RIGHT, y, "#ddd"), _text(_LEFT - 8, y + 4, label, "end")]
        for step in range(0, len(ops), -(-len(ops) // 10)):
            x = self._x(step + 0.5)
            parts += [
                _line(x, _BOTTOM, x, _BOTTOM + 5, "#222"),
                _text(x, _BOTTOM + 20, f"line {ops[step].line}", "middle"),
            ]
        return [*parts, _line(_LEFT, _BOTTOM, _RIGHT, _BOTTOM, "#222")]

    def _boxes(self) -> list[str]:
        placed = sorted(zip(self.demand.buffers, self.plan.offsets, strict=True), key=lambda pair: -self._area(pair[0]))
        boxes: list[str] = []
        names, dust = [], []
        for buffer, offset in placed:
            x, y = self._x(self.steps.at(buffer.start)), self._y(offset + buffer.size)
            width, height = self._x(self.steps.at(buffer.end) + 1) - x, self._y(offset) - y
            if len(boxes) == MAX_TOOLTIPS:
                dust.append(f"M{x:.2f} {y:.2f}h{width:.2g}v{height:.2g}H{x:.2f}z")
                continue
            # An outline would swallow a thin box.
            outline = ' class="box"' if min(width, height) >= 2.5 else ""
            boxes.append(
                f'<rect x="{x:.2f}" y="{y:.2f}" width="{max(width, 0.25):.2f}" height="{max(height, 0.25):.2f}" '
                f'fill="{self.colours.get(buffer.producer.short_name, _OTHER)}"{outline}>'
                f"<title>{_safe(_tooltip(buffer, offset))}</title></rect>"
            )
            if height >= 12 and width >= 7 * len(buffer.name) + 4:
                names.append(_text(x + width / 2, y + height / 2 + 3.5, buffer.name, "name middle"))
        # The smallest go underneath, since they are drawn larger than they are.
        underneath = [f'<path fill="{_OTHER}" d="{"".join(dust)}"/>'] if dust else []
        return [*underneath, "<g>", *boxes[::-1], "</g>", *names]

    def _live_line(self) -> list[str]:
        live = self.steps.live_bytes
        stride = -(-len(live) // (_RIGHT - _LEFT))
        points = []
        for step in range(0, len(live), stride):
            y = self._y(max(live[step : step + stride]))
            points.append(f"{self._x(step):.1f},{y:.1f} {self._x(min(step + stride, len(live))):.1f},{y:.1f}")
        return [f'<polyline fill="none" stroke="#222" stroke-opacity=".6" points="{" ".join(points)}"/>']

    def _peak(self) -> list[str]:
        demand = self.demand
        x, y = self._x(self.steps.at(demand.peak_time) + 0.5), self._y(demand.peak_bytes)
        label = f"peak: {format_bytes(demand.peak_bytes)} at {place(demand.timeline.ops[demand.peak_time])[-60:]}"
        is_left = x < (_LEFT + _RIGHT) / 2
        return [
            _line(_LEFT, y, _RIGHT, y, _MARK, "2 3"),
            _line(x, _TOP - 20, x, _BOTTOM, _MARK, "6 3"),
            _text(x + 6 if is_left else x - 6, _TOP - 9, label, "mark" if is_left else "mark end"),
        ]

    def _legend(self) -> list[str]:
        parts, x, y = [_text(_LEFT, _BOTTOM + 52, "made by")], _LEFT + 70, _BOTTOM + 52
        others = {"other ops": _OTHER} if self.has_others else {}
        for name, colour in (self.colours | others).items():
            label = name if len(name) <= 28 else name[:27] + "…"
            if x + 8 * len(label) > _RIGHT:
                x, y = _LEFT + 70, y + 22
            parts += [f'<rect x="{x}" y="{y - 11}" width="12" height="12" fill="{colour}"/>', _text(x + 17, y, label)]
            x += 36 + 7 * len(label)
        return [*parts, _line(_RIGHT - 100, 44, _RIGHT - 72, 44, "#666"), _text(_RIGHT, 48, "live bytes", "end")]


def _tooltip(buffer: Buffer, offset: int) -> str:
    lines = [
        f"{buffer.name}: {item_type(*buffer.tensors[0])}",
        f"{format_bytes(buffer.size)} at offset {offset:,}",
        f"made by {place(buffer.producer)}",
        layer_of(buffer.producer),
        f"kept for {keeper(buffer)}",
    ]
    return "\n".join(line[:200] for line in lines if line)
