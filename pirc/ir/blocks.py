"""Blocks, which are linked lists of ops, and the regions that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pirc.ir.index import OpIndex
from pirc.ir.operations import Operation
from pirc.ir.values import BlockArgument

ORDER_GAP = 1 << 10


class Block:
    """Ops in order, with positional and keyword arguments. Insertion and removal take constant time."""

    __slots__ = ("_index", "_walked", "args", "first", "kwargs", "last", "region")

    def __init__(self) -> None:
        self.args: list[BlockArgument] = []
        self.kwargs: list[BlockArgument] = []
        self.first: Operation | None = None
        self.last: Operation | None = None
        self.region: Region | None = None
        self._walked: list[Operation] | None = None  # copying a list is far quicker than following the links again
        self._index: OpIndex | None = None

    def __iter__(self) -> Iterator[Operation]:
        return iter(self.ops)

    @property
    def ops(self) -> list[Operation]:
        """A snapshot of the ops, so the block may be edited while you loop over them."""
        ops = []
        op = self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    @property
    def parent(self) -> Operation | None:
        """The op that holds this block, or None at the top level."""
        return None if self.region is None else self.region.op

    def walk(self) -> list[Operation]:
        """A snapshot of the ops at every depth, in printed order."""
        return self._nested_ops().copy()

    @property
    def op_count(self) -> int:
        """The number of ops at every depth."""
        return len(self._nested_ops())

    @property
    def index(self) -> OpIndex:
        """The index of the ops by name, which is built when it is first used."""
        if self._index is None:
            self._index = OpIndex(self._nested_ops())
        return self._index

    def _nested_ops(self) -> list[Operation]:
        if self._walked is None:
            self._walked = []
            self._collect(self._walked)
        return self._walked

    def note_edit(self, keeps_ops: bool = False) -> None:
        """Drop the cached walk and index after an edit. With `keeps_ops`, only an op's signature has changed."""
        block: Block | None = self
        while block is not None:
            block._index = None
            if not keeps_ops:
                block._walked = None
            block = None if block.region is None or block.region.op is None else block.region.op.block

    def _collect(self, ops: list[Operation]) -> None:
        op = self.first
        while op is not None:
            ops.append(op)
            if op.regions:
                for block in op.blocks:
                    block._collect(ops)
            op = op.next

    def add_argument(self, argument: BlockArgument) -> BlockArgument:
        """Add an argument. A name that starts with `%kwarg_` makes it a keyword argument."""
        group = self.args if argument.keyword is None else self.kwargs
        argument.owner, argument.index = self, len(group)
        group.append(argument)
        return argument

    def append(self, op: Operation) -> None:
        """Add an op at the end."""
        last = op.previous = self.last
        if last is None:
            self.first, op.order = op, 0
        else:
            last.next, op.order = op, last.order + ORDER_GAP
        self.last, op.block = op, self
        if self._walked is not None or self.region is not None:
            self.note_edit()

    def insert_before(self, anchor: Operation | None, op: Operation) -> None:
        """Insert an op before the anchor, or at the end if the anchor is None."""
        if anchor is None:
            self.append(op)
            return
        self.note_edit()
        previous = anchor.previous
        op.block, op.previous, op.next, anchor.previous = self, previous, anchor, op
        if previous is None:
            self.first, op.order = op, anchor.order - ORDER_GAP
        else:
            previous.next = op
            _spread_orders(previous.order, op)

    def remove(self, op: Operation) -> None:
        """Unlink an op, keeping its operands, so that it can be inserted elsewhere."""
        if self._walked is not None or self.region is not None:
            self.note_edit()
        if op.previous is None:
            self.first = op.next
        else:
            op.previous.next = op.next
        if op.next is None:
            self.last = op.previous
        else:
            op.next.previous = op.previous
        op.block = op.previous = op.next = None


def _spread_orders(low: int, new: Operation) -> None:
    """Renumber `new` and as few of the following ops as will leave gaps, by the method of Dietz and Sleator."""
    run, limit = [new], new.next
    while limit is not None and limit.order - low <= (len(run) + 1) ** 2:
        run.append(limit)
        limit = limit.next
    step = ORDER_GAP + len(run) if limit is None else (limit.order - low) // (len(run) + 1)
    for count, op in enumerate(run, 1):
        op.order = low + count * step


class Region:
    """One body of an op, such as a branch. Every op that Paddle has gives a region exactly one block."""

    __slots__ = ("blocks", "index", "op")

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = tuple(blocks)
        self.op: Operation | None = None
        self.index = 0
        for block in self.blocks:
            block.region = self
