"""A rule: a source graph, named constraints, and a function that builds the result graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from pirc.errors import suggestion
from pirc.ir import Operation, Value
from pirc.ops.attributes import ROUTINE_ATTRIBUTES
from pirc.ops.table import VERSIONS, is_attribute_of_any_op, registered, registered_names
from pirc.rewrite.pattern import Node, Op

if TYPE_CHECKING:
    from pirc.rewrite.match import Match

# What replaces each matched result. A lone value replaces the root's first result. An op stands for its first result.
Built = Value | Operation | Mapping[Any, Value | Operation]


class Refusal(Exception):
    """Raised to give up on a match. The message says why, and becomes a remark."""


class Constraint(NamedTuple):
    """A named condition on a match. A remark gives its name, and the types of its `subjects`."""

    name: str
    test: Callable[[Match], object]
    subjects: Sequence[Node] = ()


class Rule:
    """A pattern to match, constraints on the match, and a function that builds the replacement.

    `match` is the root op, or a list of ops in which each shares a value with those before it. Matched ops are erased,
    so their results must be replaced or unused. Those in `keep` stay as long as something else uses them. With
    `overwrites_inputs`, the new ops may write into a tensor of the caller's that nothing reads later.
    """

    def __init__(
        self,
        name: str,
        *,
        match: Op | Sequence[Op],
        build: Callable[[Match], Built | None],
        where: Sequence[Constraint] = (),
        keep: Sequence[Op] = (),
        overwrites_inputs: bool = False,
    ) -> None:
        self.name = name
        self.anchors = [match] if isinstance(match, Op) else list(match)
        self.root = self.anchors[0]
        self.ops = list({op: None for anchor in self.anchors for op in anchor.graph()})
        self.feeder_names = {name for op in self.root.graph() if op is not self.root for name in op.names}
        self.build = build
        self.where = where
        self.keep = [*keep, *(vector for op in self.ops for vector in op.vectors)]
        self.overwrites_inputs = overwrites_inputs
        for op in self.ops:
            for op_name in op.names:
                _check_can_match(op_name, op)


def rule(name: str, *op_names: str) -> Callable[[Callable[[Match, Operation], Built | None]], Rule]:
    """Make a rule of a function, for a pattern that has no fixed form.

    The function is called with a match and each op that has one of these names. It follows the operands itself, and
    calls `match.absorb` for each other op that it replaces. It returns None to leave the op alone without a remark.
    """
    if not op_names:
        raise ValueError(f"give the rule's name and then the ops that it starts from, as in rule('{name}', 'relu')")

    def define(function: Callable[[Match, Operation], Built | None]) -> Rule:
        root = Op(op_names, ...)
        author = wraps(getattr(function, "func", function))
        return Rule(name, match=root, build=author(lambda match: function(match, match.root)))

    return define


def _check_can_match(name: str, pattern: Op) -> None:
    """Raise ValueError for a misspelt pattern, which would silently match nothing. Only `pd_op` is checked."""
    if not name.startswith("pd_op."):
        return
    known = (facts for version in VERSIONS if (facts := registered(name, version)))
    newest = next(known, None)
    if newest is None:
        hint = suggestion(name, registered_names(VERSIONS[0]))
        raise ValueError(f"Paddle has no op named '{name}'" + (f"; {hint}" if hint else ""))
    for key in pattern.attrs.keys() - newest.attributes.keys() - ROUTINE_ATTRIBUTES:
        others = (registered(each, version) for each in pattern.names for version in VERSIONS)
        hint = suggestion(key, [*newest.attributes, *ROUTINE_ATTRIBUTES])
        # A name that is like none of Paddle's may be a mark that some other pass leaves.
        is_paddles = hint or is_attribute_of_any_op(key)
        if is_paddles and not (newest.is_variadic or any(facts and key in facts.attributes for facts in others)):
            hint = hint or f"it has {', '.join(newest.attributes) or 'none'}"
            raise ValueError(f"{name} has no attribute '{key}'; {hint}")
    if pattern.takes_any_operands:
        return
    if not any(facts.is_variadic or len(facts.operands) == len(pattern.operands) for facts in chain([newest], known)):
        raise ValueError(f"{name} takes the operands ({', '.join(newest.operands)}), not {len(pattern.operands)}")
