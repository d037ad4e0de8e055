"""Draws a program in Graphviz's DOT language: ops are nodes, values are edges, regions are clusters."""

from __future__ import annotations

from pirc.ir import UNKNOWN_TYPE, Block, Operation, Program, ShapedType, Type, Value, VectorType
from pirc.ops.structure import FULL, FULL_INT_ARRAY, IF, INPUTS, OUTPUTS, PARAMETERS, port_name, terminator
from pirc.ops.table import OpTable
from pirc.text.printer import print_op

_PREAMBLE = (
    'graph [fontname="Helvetica", fontsize=10, labeljust=l, nodesep=0.3, ranksep=0.3, newrank=true]',
    'node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white, height=0.3]',
    'edge [fontname="Helvetica", fontsize=9, color="#555555", arrowsize=0.7]',
)
_INPUT = 'fillcolor="#dbeafe"'
_PARAMETER = 'fillcolor="#e5e7eb"'
_OUTPUT = 'fillcolor="#dcfce7"'
_CONSTANT = 'shape=plain, style="", fontsize=9'
_CONTROL = 'fillcolor="#fef3c7"'
_INPLACE = 'fillcolor="#fee2e2", color="#dc2626", penwidth=2'
_OVERWRITTEN = 'color="#dc2626", fontcolor="#dc2626", penwidth=2'
_CONSTANTS = (FULL, FULL_INT_ARRAY)
_LONGEST_LABEL, _LONGEST_TOOLTIP = 48, 1000


def print_dot(program: Program, table: OpTable) -> str:
    drawing = _Drawing(table)
    for value in program.free_values:
        drawing.argument(value, 1)
    drawing.block(program.block, 1)
    # Edges come last: one that is written inside a cluster pulls both its ends into it.
    edges = [f"  {edge}" for edge in (*drawing.control_edges, *drawing.value_edges())]
    return "\n".join(["digraph program {", *(f"  {line}" for line in _PREAMBLE), *drawing.lines, *edges, "}", ""])


class _Drawing:
    def __init__(self, table: OpTable) -> None:
        self.table = table
        self.lines: list[str] = []
        self.control_edges: list[str] = []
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
        self.definers[value] = self._node(depth, [value.name], _INPUT)

    def value_edges(self) -> list[str]:
        edges = []
        for op, node in self.nodes.items():
            written = self._written_slots(op)
            for slot, value in enumerate(op.operands):
                if value is not None:
                    words = [value.name] if value.type is UNKNOWN_TYPE else [value.name, _short_type(value.type)]
                    label = _quoted([f" {word}" for word in words])
                    style = f", {_OVERWRITTEN}" if slot in written else ""
                    edges.append(f"{self.definers[value]} -> {node} [label={label}{style}]")
        return edges

    def _op(self, op: Operation, depth: int) -> str:
        label, style = [op.short_name], ""
        if op.name in INPUTS or op.name in OUTPUTS:
            label = [op.name.rpartition(".")[2], port_name(op)]
            style = _OUTPUT if op.name in OUTPUTS else _PARAMETER if op.name in PARAMETERS else _INPUT
        elif op.name in _CONSTANTS and "value" in op.attrs:
            label, style = [f"{label[0]} {op.attrs.entries['value'].text}"], _CONSTANT
        elif op.regions or op.name.startswith("cf."):
            style = _CONTROL
        elif op.name.endswith("_"):
            style = _INPLACE
        # Edges are drawn where they are used, so a value that nothing uses would go unseen.
        if op.results and not op.regions and not any(result.uses for result in op.results):
            label.append(f"{op.result.name} {_short_type(op.result.type)}")
        tooltip = _quoted([(f"line {op.line}: " if op.line else "") + print_op(op)], _LONGEST_TOOLTIP)
        self.nodes[op] = self._node(depth, label, f"{style}, tooltip={tooltip}".removeprefix(", "))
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
            self.control_edges += [f"{entry} -> {start} [style=dashed]" for start in starts]
            if end := terminator(block):
                ends.append(self.nodes[end])
        if op.results:
            label = [f"end {op.name.rpartition('.')[2]}"]
            exit = self._node(depth + 1, label, _CONTROL)
            self.control_edges += [f"{end} -> {exit} [style=dashed]" for end in ends or [entry]]
            self.definers.update(dict.fromkeys(op.results, exit))
        self.lines.append("  " * depth + "}")

    def _written_slots(self, op: Operation) -> set[int]:
        facts = self.table.facts(op) if op.name.endswith("_") else None
        return set(facts.writes.values()) if facts else set()

    def _open_cluster(self, depth: int, title: str, style: str) -> None:
        self.lines.append(f'{"  " * depth}subgraph cluster_{len(self.lines)} {{ label="{title}"; {style}')

    def _node(self, depth: int, label: list[str], style: str) -> str:
        name = f"n{len(self.lines)}"
        self.lines.append(f"{'  ' * depth}{name} [label={_quoted(label)}, {style}]")
        return name


def _short_type(type: Type) -> str:
    """`2x16xf32`."""
    if isinstance(type, ShapedType):
        return "x".join([*map(str, type.shape), type.element])
    return f"vec of {len(type.items)}" if isinstance(type, VectorType) else type.text


def _quoted(lines: list[str], longest: int = _LONGEST_LABEL) -> str:
    """A DOT string that shows these lines as they are. Graphviz would act on backslashes and HTML entities."""
    escaped = []
    for line in lines:
        if len(line) > longest:
            line = line[: longest - 1] + "…"
        if not line.isprintable():
            line = "".join([char if char.isprintable() else ascii(char)[1:-1] for char in line])
        escaped.append(line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))
    return '"' + "\\n".join(escaped) + '"'
