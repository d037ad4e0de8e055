"""One match of a rule: what its nodes stand for, and the ops that its result graph is made of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pirc.ir import Attribute, DType, Operation, TensorType, Type, Value
from pirc.ops.builder import Builder
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.rewrite.matcher import Bindings, bound_value
from pirc.rewrite.pattern import Attr, Const, Node, Op, Var
from pirc.rewrite.rule import Refusal, Rule

if TYPE_CHECKING:
    from pirc.rewrite.rewriter import Rewriter

# Where an op came from, which stays true of the ops that replace it.
_INHERITED = ("chunk_id", "op_role", "struct_name")
_PYTHON_TYPES: dict[str, Any] = {"bool": int, "i32": int, "i64": int, "str": str, "dtype": DType}


class Match:
    """`match[x]` is the value that a node matched. Constraints and `build` are given one of these."""

    def __init__(self, rule: Rule, bindings: Bindings, rewriter: Rewriter) -> None:
        self._rule = rule
        self._bindings = bindings
        self._builder = Builder(rewriter.program, rewriter.table, names_results=False)
        self._types: dict[Node, TensorType] = {}
        self._captured: dict[Attr, Attribute] = {}
        self.rewriter = rewriter
        self.new_ops: dict[Operation, Operation] = {}  # each with the matched op that it should stand near

    def __getitem__(self, node: Node) -> Value:
        value = self._bindings.get(node) if type(node) is Var else self.get(node)
        if value is None:
            raise Refusal(f"{node} is absent")
        return value

    def get(self, node: Node) -> Value | None:
        """None for an absent operand."""
        return bound_value(node, self._bindings)

    def op(self, node: Op) -> Operation:
        op: Operation = self._bindings[node]
        return op

    def type(self, node: Node) -> TensorType:
        """The match is refused unless it is a dense tensor."""
        if node not in self._types:
            type = self[node].type
            if not isinstance(type, TensorType):
                raise Refusal(f"{self[node]} is {type}, not a dense tensor")
            self._types[node] = type
        return self._types[node]

    def shape(self, node: Node) -> tuple[int, ...]:
        return (self._types.get(node) or self.type(node)).shape

    def attr(self, capture: Attr) -> Any:
        return self._captured[capture].value

    def constant(self, node: Const) -> Any:
        """A number, or a tuple of integers."""
        number = constant_scalar(self[node])
        return constant_ints(self[node]) if number is None else number

    def make(
        self,
        name: str,
        operands: Sequence[Node | Value | None],
        result_types: Sequence[Type],
        attrs: Mapping[str, object] | None = None,
        *,
        near: Op | None = None,
        inherits: bool = True,
    ) -> Operation:
        """A new op. It goes as close to the matched op `near`, by default the root, as is legal.

        If it `inherits`, it takes that op's `struct_name`, `op_role` and `chunk_id`.
        """
        model = self.op(near or self._rule.root)
        inherited = [key for key in _INHERITED if inherits and key in model.attrs]
        entries: dict[str, object] = {key: model.attrs.entries[key] for key in inherited}
        entries |= {key: self.attr(given) if isinstance(given, Attr) else given for key, given in (attrs or {}).items()}
        values = [given if given is None or isinstance(given, Value) else self.get(given) for given in operands]
        return self._record(self._builder.op(name, values, result_types, entries), model)

    def make_constant(self, content: float | Sequence[int]) -> Value:
        """A `full` for a number, or a `full_int_array` for a list, to pass as an operand."""
        op = self._builder.full_int_array(content) if isinstance(content, Sequence) else self._builder.full(content)
        return self._record(op, self.op(self._rule.root)).result

    def _record(self, op: Operation, model: Operation) -> Operation:
        op.line = model.line
        self.new_ops[op] = model
        return op

    def check_attributes(self) -> None:
        """Capture attributes, and refuse the match if one, or a constant, is not as the pattern has it."""
        for pattern in self._rule.ops:
            op = self.op(pattern)
            for key, wanted in pattern.attrs.items():
                entry = op.attrs.entries.get(key)
                if entry is None or (isinstance(wanted, Attr) and not self._is_well_typed(op, key, entry.value)):
                    raise Refusal(f"{op.citation} has no usable {key}")
                if isinstance(wanted, Attr):
                    wanted = self._captured.setdefault(wanted, entry).value
                if entry.value != (tuple(wanted) if isinstance(wanted, list) else wanted):
                    raise Refusal(f"{op.citation} has {key}:{entry.text}")
        for node in self._bindings:
            if isinstance(node, Const):
                self._check_constant(node)

    def _is_well_typed(self, op: Operation, key: str, value: object) -> bool:
        facts = self.rewriter.table.facts(op)
        kind = facts.attributes.get(key, "") if facts else ""
        if kind in ("i32[]", "i64[]", "intarray"):
            return type(value) is tuple and all(isinstance(item, int) for item in value)
        is_number = kind in ("f32", "f64") or kind.startswith("scalar:")
        return isinstance(value, (int, float) if is_number else _PYTHON_TYPES.get(kind, object))

    def _check_constant(self, node: Const) -> None:
        content = self.constant(node)
        if content is None:
            raise Refusal(f"{node} ({self[node]}) is not a constant")
        if node.equals is not None and content != node.equals:
            raise Refusal(f"{node} ({self[node]}) is {content}, not {node.equals}")

    def check_constants_stay(self) -> None:
        for node in self._bindings:
            if isinstance(node, Const) and (writers := self.rewriter.ordering.writes(self[node]).ops):
                raise Refusal(f"{node} ({self[node]}) is overwritten by {writers[0].citation}")

    def check_constraints(self) -> None:
        for constraint in self._rule.where:
            if not constraint.test(self):
                values = [(node, self.get(node)) for node in constraint.subjects]
                shown = [f"{f'{node} = ' * isinstance(node, Var)}{v} is {v.type}" for node, v in values if v]
                raise Refusal(f"{constraint.name} fails{': ' if shown else ''}{', '.join(shown)}")
