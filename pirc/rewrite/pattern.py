"""The source graph of a rule, as data.

    x, w, b = Var("x"), Var("w"), Var("b")
    product = Op("pd_op.matmul", x, w, transpose_x=False, transpose_y=False)
    layer = Op("pd_op.add", product, b)

A node that appears twice matches the same thing in both places.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from types import EllipsisType

from pirc.ops.registry import full_name


class Var:
    """Matches any value. If `optional`, it also matches an absent operand."""

    def __init__(self, name: str, *, optional: bool = False) -> None:
        self.name = name
        self.optional = optional

    def __str__(self) -> str:
        return self.name


class Const(Var):
    """Matches a `full` or `full_int_array` that nothing overwrites. If `equals` is given, it must hold that."""

    def __init__(self, name: str, equals: float | tuple[int, ...] | None = None) -> None:
        super().__init__(name)
        self.equals = equals


class Attr:
    """Captures an attribute's value."""

    def __init__(self, name: str) -> None:
        self.name = name


class Op:
    """An op of this name, or of one of these. As an operand it stands for its first result; `op[1]` is its second.

    An operand of None must be absent. An attribute must equal the value given, or is captured by an Attr. The operands
    of a commutative op match in either order. `...` in place of them all matches any. A list matches a `vec` that is
    made of just those items.
    """

    def __init__(
        self, name: str | tuple[str, ...], /, *operands: Operand | list[Operand] | EllipsisType, **attrs: object
    ) -> None:
        self.names = tuple(map(full_name, (name,) if isinstance(name, str) else name))
        self.takes_any_operands = ... in operands
        self.operands: tuple[Operand, ...] = tuple(
            Op("builtin.combine", *each) if isinstance(each, list) else each for each in operands if each is not ...
        )
        self.vectors = [
            op for op, each in zip(self.operands, operands, strict=False) if isinstance(op, Op) and op is not each
        ]
        self.attrs = attrs
        self.first = Result(self, 0)

    def __getitem__(self, index: int) -> Result:
        return Result(self, index) if index else self.first

    def __str__(self) -> str:
        return self.names[0].removeprefix("pd_op.")

    def graph(self) -> Iterator[Op]:
        """Yield this op and the ops that feed it."""
        yield self
        for operand in self.operands:
            if isinstance(operand, (Op, Result)):
                yield from as_result(operand).op.graph()


@dataclass(frozen=True)
class Result:
    """One result of an op in a pattern, written `op[index]`."""

    op: Op
    index: int

    def __str__(self) -> str:
        return f"{self.op}[{self.index}]"


# What stands for a value.
Node = Var | Op | Result
Operand = Node | None


def as_result(node: Op | Result) -> Result:
    """Return the result that a node stands for. An op stands for its first result."""
    return node.first if isinstance(node, Op) else node
