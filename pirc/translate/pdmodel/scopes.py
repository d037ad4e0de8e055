"""Which value each variable of an old model holds, at the op that is being read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from pirc.ir import Block, Value
from pirc.limits import MAX_REGION_DEPTH
from pirc.ops.dims import UNKNOWN
from pirc.ops.tensors import Inferred, Tensor, TensorArray
from pirc.translate.pdmodel.descs import Damaged, OldBlock, OldOp, OldVar, named_in_attributes
from pirc.translate.pdmodel.schema import AttrType, VarKind

CONDITIONALS = ("conditional_block", "conditional_block_infer")
# The other slots of these ops only list what their blocks use, and are not always right.
_CONDITION_SLOTS = {"while": "Condition", **dict.fromkeys(CONDITIONALS, "Cond")}


class Deferred:
    """A value that is made only if some op reads it. Old control flow hands on every variable, dead or not."""

    def __init__(self, make: Callable[[], Value | None]) -> None:
        self._make: Callable[[], Value | None] | None = make
        self.made: Value | None = None

    def force(self) -> Value | None:
        """Make the value if that has not been done, and return it. It is None if the variable is not set."""
        if self._make is not None:
            self.made, self._make = self._make(), None
        return self.made


Binding = Value | Deferred | None


def forced(binding: Binding) -> Value | None:
    """Return the value of a binding, and make it now if it was deferred."""
    return binding.force() if isinstance(binding, Deferred) else binding


def declared(var: OldVar) -> Inferred:
    """Return the type that the file declares for a variable, or None if it holds no tensors."""
    if var.kind == VarKind.ARRAY:
        return TensorArray(var.dtype, None, Tensor([UNKNOWN] * len(var.dims), var.dtype))
    return (
        Tensor([UNKNOWN if size < 0 else size for size in var.dims], var.dtype) if var.kind == VarKind.TENSOR else None
    )


class Variables:
    """The variable that a name means in each block, and which blocks read and write it."""

    def __init__(self, blocks: Sequence[OldBlock]) -> None:
        self.blocks = blocks
        self.stored: dict[str, OldVar] = {}  # a persistable name is one variable, whichever blocks declare it
        for block in blocks:
            for name, var in block.vars.items():
                if var.is_persistable:
                    block.vars[name] = self.stored.setdefault(name, var)
        self._parents: dict[OldBlock, OldBlock | None] = {blocks[0]: None}
        # For each block with those inside it. Only control flow asks, so a model that has none is spared the count.
        self.reads: dict[OldBlock, Counter[OldVar]] = {}
        self.writes: dict[OldBlock, dict[OldVar, None]] = {}  # of the variables that are declared outside it
        if len(blocks) > 1:
            self._count(blocks[0], 0)

    def find(self, name: str, block: OldBlock) -> OldVar:
        """Return the nearest declaration of a name. Raises Damaged if there is none."""
        holder: OldBlock | None = block
        while holder is not None:
            if var := holder.vars.get(name):
                return var
            holder = self._parents[holder]
        raise Damaged(f"an op uses the variable {name!r}, which no block declares")

    def body(self, op: OldOp) -> OldBlock | None:
        """The block that an op runs, if it has one."""
        if op.attr_types.get("sub_block") is not AttrType.BLOCK:
            return None
        if not 0 < op.attrs["sub_block"] < len(self.blocks):
            raise Damaged(f"{op.type} runs block {op.attrs['sub_block']}, which is not there")
        return self.blocks[int(op.attrs["sub_block"])]

    def is_read_outside(self, var: OldVar, block: OldBlock) -> bool:
        """Whether an op outside the block, or the next run, reads the variable."""
        return var.is_persistable or self.reads[self.blocks[0]][var] > self.reads[block][var]

    def is_dead(self, var: OldVar) -> bool:
        """Whether it is known that no op reads the variable."""
        return bool(self.reads) and not var.is_persistable and not self.reads[self.blocks[0]][var]

    def _count(self, block: OldBlock, depth: int) -> None:
        if depth > MAX_REGION_DEPTH:
            raise Damaged(f"its blocks are nested more than {MAX_REGION_DEPTH} deep")
        reads = self.reads[block] = Counter()
        written: list[OldVar] = []
        for op in block.ops:
            read = [name for names in (*op.inputs.values(), *named_in_attributes(op)) for name in names]
            made = [name for names in op.outputs.values() for name in names]
            if op.type in _CONDITION_SLOTS:
                read, made = list(op.inputs.get(_CONDITION_SLOTS[op.type], ())), []
            elif op.type == "write_to_array":  # it changes the array that the variable holds, and does not replace it
                read, made = read + made, []
            reads.update(self.find(name, block) for name in read)
            written += [self.find(name, block) for name in made]
            if (body := self.body(op)) is not None:
                if body in self._parents:
                    raise Damaged(f"two ops run block {body.index}")
                self._parents[body] = block
                self._count(body, depth + 1)
                reads.update(self.reads[body])
                written += self.writes[body]
        self.writes[block] = {var: None for var in written if var.block != block.index or var.is_persistable}


class Scope:
    """An old block that is being read. A variable that it has not assigned has its value from the scope around it."""

    def __init__(self, old: OldBlock, block: Block, parent: Scope | None = None) -> None:
        self.old, self.block, self.parent = old, block, parent
        self.bindings: dict[OldVar, Binding] = {}

    def holder(self, var: OldVar) -> Scope:
        """The nearest scope that has assigned the variable, or else the one that it belongs to."""
        scope = self
        while var not in scope.bindings and scope.parent and (var.is_persistable or var.block != scope.old.index):
            scope = scope.parent
        return scope
