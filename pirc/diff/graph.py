"""Two programs as one graph of integers, which is all that the matcher sees."""

from __future__ import annotations

from pirc.diff.canonical import AttributeSpelling, canonical_type
from pirc.ir import NO_ATTRIBUTES, BlockArgument, Operation, Program, Value

# The names of the ops that stand in for a program's keyword arguments, and for a fragment's undefined values.
KEYWORD, FREE = "^kw", "^free"
ABSENT = 0  # the node of every absent operand


class Graph:
    """A node for each op of both programs, in printed order.

    A node's `sources` define its operands; in a region, the op that owns the region is one more. Two nodes have one
    `label` when they are alike in all but their sources, and one `family` when they are the same op or inplace twins.
    """

    def __init__(self, before: Program, after: Program, spelling: AttributeSpelling) -> None:
        self.ops = [Operation("")]
        self.sources: list[list[int]] = [[]]
        self.users: list[list[int]] = [[]]
        self.labels = [0]
        self._spelling = spelling
        self._label_numbers: dict[object, int] = {}
        self.before = self._add(before)
        self.after = self._add(after)
        families = {name: hash_text(name.removesuffix("_")) for name in {op.name for op in self.ops}}
        self.families = [families[op.name] for op in self.ops]

    def _add(self, program: Program) -> range:
        arguments = [*program.free_values, *program.block.kwargs]
        ops = [*map(_stand_in, arguments), *program.walk()]
        nodes = range(len(self.ops), len(self.ops) + len(ops))
        definers: dict[Value | None, int] = {
            result: node for node, op in zip(nodes, ops, strict=True) for result in op.results
        }
        definers[None] = ABSENT
        owners = {block: node for node, op in zip(nodes, ops, strict=True) if op.regions for block in op.blocks}
        definers.update({argument: node for block, node in owners.items() for argument in (*block.args, *block.kwargs)})
        sources = [[definers[operand] for operand in op.operands] for op in ops]
        if owners:
            for op, own in zip(ops, sources, strict=True):
                if op.block in owners:
                    own.append(owners[op.block])
        users = self.users
        users += [[] for _ in ops]
        for node, own in zip(nodes, sources, strict=True):
            for source in own:
                users[source].append(node)
        users[ABSENT].clear()
        self.ops += ops
        self.sources += sources
        self._add_labels(ops)
        return nodes

    def _add_labels(self, ops: list[Operation]) -> None:
        numbers, add, attribute_text = self._label_numbers, self.labels.append, self._spelling.text
        for op in ops:
            key: list[object] = [op.form.label, attribute_text(op.attrs) if op.form.shows_attrs else ""]
            if op.block is None:
                key.append(op.result.name if op.name == KEYWORD else "")
            else:
                key.append(op.block.region.index if op.block.region else None)
                for result in op.results:
                    key.append(canonical_type(result.type))
            for operand in op.operands:
                key.append(operand and (operand.index if operand.op else port_of(operand)))
            add(numbers.setdefault(tuple(key), len(numbers) + 1))


def port_of(value: Value) -> object:
    """Which of its node's values this is."""
    if not isinstance(value, BlockArgument):
        return value.index
    region = value.owner and value.owner.region
    return (region.index, value.keyword or value.index) if region else 0


def hash_text(text: str) -> int:
    """The same in every run, as the hash of a string is not."""
    return hash(tuple(map(ord, text)))


def _stand_in(argument: BlockArgument) -> Operation:
    op = Operation(KEYWORD if argument.keyword else FREE, (), argument.attrs or NO_ATTRIBUTES, line=argument.line)
    op.form = op.form._replace(shows_attrs=argument.attrs is not None)
    op.results = [argument]
    op.text = f"{argument.name} {argument.attrs.text}" if op.form.shows_attrs and argument.attrs else argument.name
    return op
