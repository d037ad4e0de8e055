"""Two programs as one graph of integers, which is all that the matcher sees."""

from __future__ import annotations

from pirc.diff.canonical import AttributeSpelling, canonical_type
from pirc.ir import NO_ATTRIBUTES, BlockArgument, Operation, Program, Value
from pirc.ops.registry import base_name

# The names of the ops that stand in for a program's keyword arguments, and for a fragment's undefined values.
KEYWORD, FREE = "^kw", "^free"
ABSENT = 0  # the node of every absent operand


class Graph:
    """A node for each op of both programs, in printed order.

    A node's `sources` define its operands; in a region, the op that owns the region is one more. Two nodes have one
    `label` when they are alike in all but their sources, and one `family` when they are one op, inplace or not.
    """

    def __init__(self, before: Program, after: Program, spelling: AttributeSpelling) -> None:
        self.programs = before, after
        self.ops = [Operation("")]
        self.sources: list[list[int]] = [[]]
        self.users: list[list[int]] = [[]]
        self.labels = [0]
        self.hides_numbers = bool(spelling.unnumbered)  # so two ops of one label may still differ
        self._spelling = spelling
        self._spells_types_alike = before.style.tensor_kind == after.style.tensor_kind
        self._label_numbers: dict[object, int] = {}
        self.before = self._add(before)
        self.after = self._add(after)
        names = [op.name for op in self.ops]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        families = {name: numbers.get(base_name(name), number) for name, number in numbers.items()}
        self.families = [*map(families.__getitem__, names)]

    def _add(self, program: Program) -> range:
        """Most of a comparison's time is spent here, so one loop does it all."""
        stand_ins = [*map(_stand_in, (*program.free_values, *program.block.kwargs))]
        ops = stand_ins + program.walk()
        nodes = range(len(self.ops), len(self.ops) + len(ops))
        node_of: dict[object, int] = dict(zip(ops, nodes, strict=True))
        node_of.update({op.result: node_of[op] for op in stand_ins})
        self.ops += ops
        self.users += [[] for _ in ops]
        users, add_sources, add_label = self.users, self.sources.append, self.labels.append
        numbers, attribute_text, top = self._label_numbers, self._spelling.text, program.block
        spells_types_alike = self._spells_types_alike
        for op, node in zip(ops, nodes, strict=True):
            form, block = op.form, op.block
            key: list[object] = [form.label, form.shows_attrs and attribute_text(op.attrs)]
            sources = []
            for operand in op.operands:
                if operand is None:
                    sources.append(ABSENT)
                    continue
                if operand.op is not None:
                    source = node_of[operand.op]
                    if operand.index:
                        key += len(sources), operand.index
                else:
                    source = node_of[(operand.block and operand.block.parent) or operand]
                    if port := port_of(operand):
                        key += len(sources), port
                sources.append(source)
                users[source].append(node)
            if block is None:
                key.append(op.name == KEYWORD and self._spelling.name("name", op.result.name))
            else:
                for result in op.results:
                    key.append(result.type if spells_types_alike else canonical_type(result.type))
                if block is not top and block.region is not None:
                    key.append(("region", block.region.index))
                    sources.append(node_of[block.region.op])
                    users[sources[-1]].append(node)
            add_sources(sources)
            add_label(numbers.setdefault(tuple(key), len(numbers) + 1))
        return nodes


def port_of(value: Value) -> object:
    """Return a key that tells this value from the other results and block arguments of its node."""
    if not isinstance(value, BlockArgument):
        return value.index
    region = value.owner and value.owner.region
    return (region.index, value.keyword or value.index) if region else 0


def _stand_in(argument: BlockArgument) -> Operation:
    op = Operation(KEYWORD if argument.keyword else FREE, (), argument.attrs or NO_ATTRIBUTES, line=argument.line)
    op.form = op.form._replace(shows_attrs=argument.attrs is not None)
    op.results = [argument]
    op.text = f"{argument.name} {argument.attrs.text}" if op.form.shows_attrs and argument.attrs else argument.name
    return op
