"""Draws a program in Graphviz's DOT language: ops are nodes, values are edges, regions are clusters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pirc.ir import UNKNOWN_TYPE, Block, Operation, Program, ShapedType, Type, Value, VectorType
from pirc.ops.structure import FULL, FULL_INT_ARRAY, IF, INPUTS, OUTPUTS, PARAMETERS, port_name, terminator
from pirc.ops.table import OpTable
from pirc.text.printer import print_op

_PREAMBLE = (
    'graph [fontname="Helvetica", fontsize=10, labeljust=l, nodesep=0.3, ranksep=0.3, newrank=true]',
    'node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white, height=0.3]',
    'edge [fontname="Helvetica", fontsize=9, color="#555555", arrowsize=0.7]',
)
INPUT = 'fillcolor="#dbeafe"'
_PARAMETER = 'fillcolor="#e5e7eb"'
OUTPUT = 'fillcolor="#dcfce7"'
_CONSTANT = 'shape=plain, style="", fontsize=9'
_CONTROL = 'fillcolor="#fef3c7"'
_INPLACE = 'fillcolor="#fee2e2", color="#dc2626", penwidth=2'
_OVERWRITTEN = 'color="#dc2626", fontcolor="#dc2626", penwidth=2'
_CONSTANTS = (FULL, FULL_INT_ARRAY)
_REFERENCE = 'shape=cds, style=filled, fillcolor="#f3f4f6", color="#999999", fontsize=9, height=0.25'
_LESS_EFFORT = "graph [nslimit=4, mclimit=0.5]"
_LONGEST_LABEL, _LONGEST_TOOLTIP = 48, 1000
_MOST_LABELLED_OPS = 100
_LONGEST_EDGE = 24  # in ranks: more than a residual connection usually spans
_MOST_RESULTS = 6


class Edge(NamedTuple):
    """An arrow between two nodes. If it is too long to draw, a small node that shows `name` stands for its source."""

    source: str
    target: str
    label: Sequence[str] = ()
    name: str = ""
    style: str = ""


class Picture:
    """Nodes and edges, and their DOT text.

    Graphviz adds a hidden node for each rank that an edge crosses, and labels on edges double the ranks. The edges from
    a forward op to its gradient cross most of a training step, so a large picture cuts those and labels nodes instead.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.edges: list[Edge] = []
        self._nodes: dict[str, int] = {}  # the line of each

    def node(self, depth: int, label: Sequence[str], style: str) -> str:
        """Add a node, and return its name."""
        name = f"n{len(self.lines)}"
        self._nodes[name] = len(self.lines)
        self.lines.append(f"{'  ' * depth}{name} [label={quoted(label)}{f', {style}' * bool(style)}]")
        return name

    def text(self, is_large: bool | None = None) -> str:
        """Return the DOT text of the whole graph. By default, it counts as large if it has many nodes."""
        if is_large is None:
            is_large = len(self._nodes) > _MOST_LABELLED_OPS
        edges = self._short_edges() if is_large else self.edges
        # Edges come last: one that is written inside a cluster pulls both its ends into it.
        arrows = [_arrow(edge, is_labelled=not is_large) for edge in edges]
        preamble = [*_PREAMBLE, *[_LESS_EFFORT] * is_large]
        return "\n".join(["digraph program {", *(f"  {line}" for line in preamble), *self.lines, *arrows, "}", ""])

    def _short_edges(self) -> list[Edge]:
        ranks, edges = self._ranks(), []
        for edge in self.edges:
            if edge.name and abs(ranks[edge.target] - ranks[edge.source]) > _LONGEST_EDGE:
                edge = edge._replace(source=self.node(1, [edge.name], _REFERENCE))
            edges.append(edge)
        return edges

    def _ranks(self) -> Counter[str]:
        """Estimate Graphviz's rank for each node: below its sources, and as near to its first user as possible."""
        place = self._nodes.__getitem__
        forward = [edge for edge in self.edges if place(edge.source) < place(edge.target)]
        ranks = Counter[str]()
        for edge in sorted(forward, key=lambda edge: place(edge.target)):
            ranks[edge.target] = max(ranks[edge.target], ranks[edge.source] + 1)
        lowered: set[str] = set()
        for edge in sorted(forward, key=lambda edge: -place(edge.source)):
            above = ranks[edge.target] - 1
            ranks[edge.source] = min(above, ranks[edge.source]) if edge.source in lowered else above
            lowered.add(edge.source)
        return ranks


def _arrow(edge: Edge, is_labelled: bool) -> str:
    label = f"label={quoted([f' {word}' for word in edge.label])}" if is_labelled and edge.label else ""
    return f"  {edge.source} -> {edge.target} [{', '.join(filter(None, (label, edge.style)))}]"


def print_dot(program: Program, table: OpTable) -> str:
    """Return DOT text that has a node for each op of the program."""
    drawing = _Drawing(table, is_large=program.block.op_count > _MOST_LABELLED_OPS)
    for value in program.free_values:
        drawing.argument(value, 1)
    drawing.block(program.block, 1)
    drawing.add_value_edges()
    return drawing.text(drawing.is_large)


class _Drawing(Picture):
    def __init__(self, table: OpTable, is_large: bool) -> None:
        super().__init__()
        self.table = table
        self.is_large = is_large
        self.nodes: dict[Operation, str] = {}
        self.definers: dict[Value, str] = {}

    def block(self, block: Block, depth: int) -> None:
        for argument in (*block.args, *block.kwargs):
            self.argument(argument, depth)
        for op in block:
            if op.regions:
                self._op_with_regions(op, depth)
            else:
                self.definers.update(dict.fromkeys(op.results, self._op(op, depth)))

    def argument(self, value: Value, depth: int) -> None:
        self.definers[value] = self.node(depth, [value.name], INPUT)

    def add_value_edges(self) -> None:
        for op, node in self.nodes.items():
            written = self._written_slots(op)
            for slot, value in enumerate(op.operands):
                if value is not None:
                    words = [value.name] if value.type is UNKNOWN_TYPE else [value.name, short_type(value.type)]
                    style = _OVERWRITTEN if slot in written else ""
                    self.edges.append(Edge(self.definers[value], node, words, value.name, style))

    def _op(self, op: Operation, depth: int) -> str:
        label, style = [op.short_name], ""
        if op.name in INPUTS or op.name in OUTPUTS:
            label = [op.name.rpartition(".")[2], port_name(op)]
            style = OUTPUT if op.name in OUTPUTS else _PARAMETER if op.name in PARAMETERS else INPUT
        elif op.name in _CONSTANTS and "value" in op.attrs:
            label, style = [f"{label[0]} {op.attrs.entries['value'].text}"], _CONSTANT
        elif op.regions or op.name.startswith("cf."):
            style = _CONTROL
        elif op.name.endswith("_"):
            style = _INPLACE
        # Edges are drawn where they are used, so a value that nothing uses would go unseen.
        if op.results and not op.regions and not any(result.uses for result in op.results):
            label.append(f"{op.result.name} {short_type(op.result.type)}")
        elif self.is_large and not op.regions:
            label += [f"{result.name} {short_type(result.type)}" for result in op.results if result.uses][
                :_MOST_RESULTS
            ]
        tooltip = quoted([(f"line {op.line}: " if op.line else "") + print_op(op)], _LONGEST_TOOLTIP)
        self.nodes[op] = self.node(depth, label, f"{style}, tooltip={tooltip}".removeprefix(", "))
        return self.nodes[op]

    def _op_with_regions(self, op: Operation, depth: int) -> None:
        """Operands enter at one node and results leave from another, so that the flow runs through the regions."""
        self._open_cluster(depth, "", 'style=rounded; color="#d97706"')
        entry = self._op(op, depth + 1)
        ends = []
        for index, block in enumerate(op.blocks):
            title = ("then", "else")[index] if op.name == IF and index < 2 else "body"
            self._open_cluster(depth + 1, title, 'style="rounded,dashed"; color="#999999"')
            self.block(block, depth + 2)
            self.lines.append("  " * (depth + 1) + "}")
            starts = [self.definers[argument] for argument in block.args] or [self.nodes[op] for op in block.ops[:1]]
            self.edges += [Edge(entry, start, style="style=dashed") for start in starts]
            if end := terminator(block):
                ends.append(self.nodes[end])
        if op.results:
            label = [f"end {op.name.rpartition('.')[2]}"]
            exit = self.node(depth + 1, label, _CONTROL)
            self.edges += [Edge(end, exit, style="style=dashed") for end in ends or [entry]]
            self.definers.update(dict.fromkeys(op.results, exit))
        self.lines.append("  " * depth + "}")

    def _written_slots(self, op: Operation) -> set[int]:
        facts = self.table.facts(op) if op.name.endswith("_") else None
        return set(facts.writes.values()) if facts else set()

    def _open_cluster(self, depth: int, title: str, style: str) -> None:
        self.lines.append(f'{"  " * depth}subgraph cluster_{len(self.lines)} {{ label="{title}"; {style}')


def short_type(type: Type) -> str:
    """Format a type briefly, as in `2x16xf32`."""
    if isinstance(type, ShapedType):
        return "x".join([*map(str, type.shape), type.element])
    return f"vec of {len(type.items)}" if isinstance(type, VectorType) else type.text


def quoted(lines: Sequence[str], longest: int = _LONGEST_LABEL) -> str:
    """Quote these lines as one DOT string.

    Backslashes and ampersands are escaped, since Graphviz would interpret them.
    """
    escaped = []
    for line in lines:
        if len(line) > longest:
            line = line[: longest - 1] + "…"
        if not line.isprintable():
            line = "".join([char if char.isprintable() else ascii(char)[1:-1] for char in line])
        escaped.append(line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))
    return '"' + "\\n".join(escaped) + '"'
