"""One definition for each op: its traits, and its type rule. The op table has its operands and attributes.

A rule takes operands by position, as its kernel does, and the attributes that it names as keywords. Its annotations
are checked: `Tensor`, `Tensor | None`, `list[Tensor]` or `TensorArray`. A positional parameter that the op has no
operand for gets the attribute of that name. A keyword named `declared` gets the declared results. It returns a result,
or a tuple with one for each; None leaves a result as it is declared. It complains through `pirc.ops.checks`.

A definition also serves the op's inplace variant. A gradient needs none where each `x_grad` has the type of `x`, or,
for an op that keeps its shape, of the incoming gradient. One that has a definition stands in its op's module.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

Rule = Callable[..., Any]
_Rule = TypeVar("_Rule", bound=Rule)
# Families are loaded only until an op is found, so the commonest come first.
_COMMONEST = ("structure", "elementwise", "linear", "shape", "reduction", "effects", "layers", "images")


class Trait:
    """A property of ops, which you test with `op.name in RANDOM`. Traits combine with `|`."""

    def __init__(self, *parts: Trait, holds_inplace: bool = True) -> None:
        self.holds_inplace = holds_inplace
        self.members: frozenset[Trait] = frozenset([self]).union(*(part.members for part in parts))

    def __or__(self, other: Trait) -> Trait:
        return Trait(self, other)

    def __contains__(self, name: str) -> bool:
        return self in definition(name).traits.members and (self.holds_inplace or base_name(name) == name)


class Definition(NamedTuple):
    """What pirc knows of an op beyond the op table."""

    infer: Rule | None = None
    traits: Trait = Trait()
    # These add what Paddle's registry omits. Each maps a result to the operand whose buffer it is.
    views: Mapping[int, int] = {}  # the op only shares the buffer
    writes: Mapping[int, int] = {}  # the op overwrites it
    scratch: tuple[int, ...] = ()  # results whose sizes differ by version and device, and are never an error
    # Given the declared operands, whether Paddle is known to declare other results than its kernel computes.
    misdeclared: Callable[..., object] | None = None
    # Given the attributes, why the inplace variant would compute something else.
    variant_fault: Callable[[Mapping[str, Any]], str | None] | None = None


_definitions: dict[str, Definition] = {}
_UNDEFINED = Definition()


def full_name(name: str) -> str:
    """Add `pd_op.` to a name that has no dialect."""
    return name if "." in name else f"pd_op.{name}"


def op_names(names: str) -> frozenset[str]:
    """Turn a list of names that are separated by spaces into a set of full op names."""
    return frozenset(map(full_name, names.split()))


def base_name(name: str) -> str:
    """Return an op's name without the underscore that marks an inplace variant."""
    return name.removesuffix("_")


def define(names: str, infer: Rule | None = None, **facts: Any) -> None:
    """Define ops, named without `pd_op.` and separated by spaces. `facts` are the other fields of a Definition."""
    entry = Definition(infer, **facts)
    for name in map(full_name, names.split()):
        assert name not in _definitions, f"{name} is defined twice"
        _definitions[name] = entry


def op(names: str, **facts: Any) -> Callable[[_Rule], _Rule]:
    """Define ops with the function below as their type rule."""

    def register(rule: _Rule) -> _Rule:
        define(names, rule, **facts)
        return rule

    return register


def redefine(name: str, entry: Definition) -> None:
    """Install a user's definition, which replaces pirc's own."""
    all_definitions()[name] = entry
    definition.cache_clear()


@cache
def definition(name: str) -> Definition:
    """Return an op's definition. An op that pirc does not define has no traits and no rule."""
    base = base_name(name)
    for _ in _load_families():
        if found := _definitions.get(name) or _definitions.get(base):
            return found
        if base.endswith("_grad") and (forward := _definitions.get(base.removesuffix("_grad"))):
            return _gradient_of(forward)
    return _UNDEFINED


def _gradient_of(forward: Definition) -> Definition:
    from pirc.ops.traits import KEEPS_SHAPE, UNARY, UNARY_GRADIENT

    kept = forward.traits.members
    traits = UNARY_GRADIENT if UNARY in kept else KEEPS_SHAPE if KEEPS_SHAPE in kept else Trait()
    return Definition(forward.infer and by_operand_names, traits)


def always(*operands: Any) -> bool:
    """Return True. It serves as `misdeclared` for ops that Paddle declares wrongly for any operands."""
    return True


def by_operand_names(*operands: Any) -> None:
    """Mark a gradient whose result `x_grad` has the type of its operand `x`. It is never called."""


def all_definitions() -> dict[str, Definition]:
    """Return every op's definition. This imports all of `defs/`."""
    for _ in _load_families():
        pass
    return _definitions


def _load_families() -> Iterator[object]:
    yield from (importlib.import_module(f"pirc.ops.defs.{family}") for family in _COMMONEST)
    yield from (importlib.import_module(f"pirc.ops.defs.{family}") for family in _families())


@cache
def _families() -> list[str]:
    files = os.listdir(os.path.join(os.path.dirname(__file__), "defs"))
    return sorted(file[:-3] for file in files if file.endswith(".py") and file[0].isalpha())
