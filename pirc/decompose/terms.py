"""Formulas with Python's operators, for the decompositions that are mostly arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from pirc.decompose.registry import decomposes
from pirc.ir import DType, Value
from pirc.ops.attributes import NEWER_NAMES, missing_defaults
from pirc.ops.dims import Dim
from pirc.ops.tensors import Tensor
from pirc.rewrite.replacement import Replacement

Operand: TypeAlias = "Term | float"


class Maker(Protocol):
    """The part of a `Replacement` that the reader of another format has too."""

    def make(self, name: str, /, *operands: Any, **attrs: Any) -> Value:
        """The first result of a new op."""

    def full(self, number: float, dtype: DType, shape: Sequence[int] = ...) -> Value:
        """A tensor that holds one number throughout."""

    def tensor(self, value: Value) -> Tensor:
        """The inferred type."""

    def literal(self, numbers: Sequence[float], dtype: DType, shape: Sequence[int]) -> Value:
        """A small tensor whose numbers stand in the program's text."""


class Term:
    """A tensor with Python's operators, each of which adds an op."""

    def __init__(self, new: Maker, value: Value) -> None:
        self.new, self.value = new, value

    @property
    def dtype(self) -> DType:
        """The inferred dtype."""
        return self.new.tensor(self.value).dtype

    @property
    def dims(self) -> tuple[Dim, ...]:
        """The inferred shape."""
        return self.new.tensor(self.value).dims

    def apply(self, name: str, *operands: Any, **attrs: Any) -> Term:
        """Add an op with this as its first operand, and return its first result."""
        values = [each.value if isinstance(each, Term) else each for each in operands]
        return Term(self.new, self.new.make(name, self.value, *values, **attrs))

    def like(self, operand: Operand) -> Term:
        """Turn a number into a tensor of this one's dtype. A term is returned as it is."""
        return operand if isinstance(operand, Term) else Term(self.new, self.new.full(operand, self.dtype))

    def __add__(self, other: Operand) -> Term:
        return self.apply("add", self.like(other))

    def __sub__(self, other: Operand) -> Term:
        return self.apply("subtract", self.like(other))

    def __mul__(self, other: Operand) -> Term:
        return self.apply("multiply", self.like(other))

    def __truediv__(self, other: Operand) -> Term:
        return self.apply("divide", self.like(other))

    def __rsub__(self, other: float) -> Term:
        return self.like(other) - self

    def __neg__(self) -> Term:
        return self.apply("scale", -1.0)

    def __abs__(self) -> Term:
        return self.apply("abs")

    def __pow__(self, power: float) -> Term:
        return self if power == 1 else self.apply("sqrt") if power == 0.5 else self.apply("pow", y=float(power))

    def __lt__(self, other: Operand) -> Term:
        return self.apply("less_than", self.like(other))

    def __le__(self, other: Operand) -> Term:
        return self.apply("less_equal", self.like(other))

    def __gt__(self, other: Operand) -> Term:
        return self.apply("greater_than", self.like(other))

    def __ge__(self, other: Operand) -> Term:
        return self.apply("greater_equal", self.like(other))

    def __and__(self, other: Term) -> Term:
        return self.apply("logical_and", other)

    def __or__(self, other: Term) -> Term:
        return self.apply("logical_or", other)

    def __invert__(self) -> Term:
        return self.apply("logical_not")

    def equals(self, other: Operand) -> Term:
        """Compare element by element."""
        return self.apply("equal", self.like(other))

    def at_least(self, other: Operand) -> Term:
        """The larger of each pair of elements."""
        return self.apply("maximum", self.like(other))

    def at_most(self, other: Operand) -> Term:
        """The smaller of each pair of elements."""
        return self.apply("minimum", self.like(other))

    def log(self) -> Term:
        """The natural logarithm."""
        return self.apply("log")

    def cast(self, dtype: DType) -> Term:
        """Convert to another dtype."""
        return self if dtype is self.dtype else self.apply("cast", dtype=dtype)

    def sum(self, axes: Sequence[int] = (), keepdim: bool = False) -> Term:
        """Sum over some axes, by default all."""
        return self.apply("sum", list(axes), dtype=self.dtype, keepdim=keepdim)

    def along(self, axis: int, rank: int) -> Term:
        """Reshape a vector so that it broadcasts along one axis of a tensor of this rank."""
        return self.apply("reshape", [-1, *[1] * (rank - 1 - axis % rank)])

    def choose(self, if_true: Operand, if_false: Operand) -> Term:
        """`where`, with this as the condition. The op does not broadcast, so its operands are expanded."""
        model = if_true if isinstance(if_true, Term) else if_false
        assert isinstance(model, Term)
        terms = [self, model.like(if_true), model.like(if_false)]
        whole = self
        for term in terms[1:]:
            whole = whole if term.dims in (whole.dims, ()) else whole | term.cast(DType.BOOL)
        fitted = [term if term.dims == whole.dims else term.apply("expand", whole.apply("shape")) for term in terms]
        return fitted[0].apply("where", *fitted[1:])


def _as_result(new: Replacement, term: Term, result: Value) -> Value:
    """Make a term fit to replace a result. It must be a new value, with the dtype that the op really makes."""
    dtype = new.tensor(result).dtype
    is_ready = term.value.op in new.new_ops and term.dtype is dtype is getattr(result.type, "dtype", None)
    return term.value if is_ready else term.apply("cast", dtype=dtype).value


def formula(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a decomposition that is written with terms.

    The function takes the operands as terms, and by keyword the attributes that it names. It returns terms.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        code = function.__code__
        named = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]

        def decomposition(new: Replacement, *operands: Value | None) -> tuple[Value, ...]:
            facts = new.rewriter.table.facts(new.op)
            stated = [*(missing_defaults(facts, new.op.attrs).items() if facts else ()), *new.op.attrs.items()]
            attrs = {name: value for key, value in stated if (name := NEWER_NAMES.get(key, key)) in named}
            made = function(*(operand and Term(new, operand) for operand in operands), **attrs)
            terms = made if isinstance(made, tuple) else (made,)
            pairs = zip(terms, new.op.results, strict=False)
            return tuple(_as_result(new, term, result) for term, result in pairs)

        decomposes(names)(decomposition)
        return function

    return register
