"""One match of a rule: the values that its pattern matched, and the new ops that will replace them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pirc.ir import Attribute, DType, Operation, TensorType, Type, Value
from pirc.ir.attributes import attribute
from pirc.ops.attributes import default_value, misfit
from pirc.ops.builder import IllTyped
from pirc.ops.constants import constant_ints, constant_scalar
from pirc.ops.dims import Dim
from pirc.ops.registry import full_name
from pirc.ops.structure import COMBINE
from pirc.rewrite.matcher import Bindings, bound_value
from pirc.rewrite.pattern import Attr, Const, Node, Op, Var
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.rule import Refusal, Rule

if TYPE_CHECKING:
    from pirc.rewrite.rewriter import Rewriter

_INTEGER_OPERANDS = ("axis", "k", "num_classes", "num_columns", "num_rows", "num_samples")
Operand = Node | Value | Operation | None


class Match:
    """`match[x]` is the value that a node matched. Constraints and `build` are given one of these."""

    def __init__(self, rule: Rule, bindings: Bindings, rewriter: Rewriter) -> None:
        self._rule = rule
        self._bindings = bindings
        self._types: dict[Node | Value, TensorType] = {}
        self._captured: dict[Attr, Attribute] = {}
        self._numbers: dict[Value, float] = {}  # constants that take their dtype from the op that they are given to
        self.rewriter = rewriter
        self.root: Operation = bindings[rule.root]
        self.absorbed: dict[Operation, bool] = {}  # ops beyond the pattern's, and whether each may stay

    @cached_property
    def new(self) -> Replacement:
        """The builder of the new ops."""
        return Replacement(self.root, self.rewriter)

    @property
    def new_ops(self) -> dict[Operation, Operation]:
        """The new ops, each with the matched op that it should stand near."""
        return self.new.new_ops if "new" in vars(self) else {}

    def absorb(self, op: Operation, keep: bool = False) -> None:
        """Count one more op as matched. With `keep`, it stays for as long as something else uses it."""
        if op.block is not self.root.block:
            raise Refusal(f"{op.citation} is in another block")
        self.absorbed[op] = keep

    def __getitem__(self, node: Node | Value) -> Value:
        value = node if isinstance(node, Value) else self._bindings.get(node) if type(node) is Var else self.get(node)
        if value is None:
            raise Refusal(f"{node} is absent")
        return value

    def get(self, node: Node) -> Value | None:
        """Return the value that a node matched, or None for an absent operand."""
        return bound_value(node, self._bindings)

    def op(self, node: Op) -> Operation:
        """The op that a node of the pattern matched."""
        op: Operation = self._bindings[node]
        return op

    def type(self, node: Node | Value) -> TensorType:
        """Return the type of a node's value, corrected if Paddle declares it wrongly.

        The match is refused unless the value is a dense tensor that has the same rank in every run.
        """
        if node not in self._types:
            type = self.rewriter.types.trusted_type(self[node])
            if not isinstance(type, TensorType):
                raise Refusal(f"{self[node]} is {type}, not a dense tensor")
            if self[node] in self.rewriter.types.unranked:
                raise Refusal(f"the rank of {self[node]} is known only at run time")
            self._types[node] = type
        return self._types[node]

    def shape(self, node: Node | Value) -> tuple[int, ...]:
        """The shape of the tensor that a node matched."""
        return (self._types.get(node) or self.type(node)).shape

    def dims(self, node: Node | Value) -> tuple[Dim, ...]:
        """Return the shape, with an expression for each -1. Two sizes that are `==` are equal in every run."""
        self.type(node)
        dims = self.rewriter.types.shape(self[node])
        if dims is None:
            raise Refusal(f"the shape of {self[node]} may change at run time")
        return dims

    def attr(self, capture: Attr) -> Any:
        """The value of an attribute that the pattern captured."""
        return self._captured[capture].value

    def constant(self, node: Const) -> Any:
        """Return the contents of a matched constant: a number, or a tuple of integers."""
        number = constant_scalar(self[node])
        return constant_ints(self[node]) if number is None else number

    def make(
        self,
        name: str,
        operands: Sequence[Operand | Sequence[Operand]],
        result_types: Sequence[Type] | None = None,
        attrs: Mapping[str, object] | None = None,
        *,
        near: Op | Operation | None = None,
        inherits: bool = True,
    ) -> Operation:
        """Make a new op. It goes as close to the matched op `near`, by default the root, as is legal.

        Result types are inferred and attributes default, unless given. A list as an operand becomes a `vec`.
        If it `inherits`, it takes that op's `struct_name`, `op_role` and `chunk_id`.
        """
        name = full_name(name)
        model = self.op(near) if isinstance(near, Op) else near or self.root
        entries = {key: self.attr(given) if isinstance(given, Attr) else given for key, given in (attrs or {}).items()}
        values = [self._operand(given, near) for given in operands]
        if self._numbers:
            values = [self._typed(value, name, slot, values) for slot, value in enumerate(values)]
        try:
            return self.new.build(name, values, result_types, entries, model, inherits)
        except IllTyped as error:
            # The author of a rule wants to hear of it. For the user of a built-in one, it is a reason to refuse.
            if getattr(self._rule.build, "func", self._rule.build).__module__.startswith("pirc."):
                raise Refusal(str(error)) from None
            raise

    def _operand(self, given: Operand | Sequence[Operand], near: Op | Operation | None) -> Value | None:
        if isinstance(given, Sequence):
            return self.make(COMBINE, given, near=near).result
        if isinstance(given, Operation):
            return given.result
        return given if given is None or isinstance(given, Value) else self.get(given)

    def _typed(self, value: Value | None, name: str, slot: int, operands: Sequence[Value | None]) -> Value | None:
        """Give a number the dtype of the tensor beside it, or make it an integer if it is an axis or a count."""
        facts = self.rewriter.table.lookup(name)
        if value not in self._numbers or facts is None or slot >= len(facts.operands):
            return value
        number = self._numbers[value]
        if slot in facts.mutable_attributes:
            is_integer = facts.operands[slot] in _INTEGER_OPERANDS
            return self.make_constant(number, DType.INT32) if is_integer else value
        others = [other.type for other in operands if other and other not in self._numbers]
        dtypes = [type.dtype for type in others if isinstance(type, TensorType)]
        dtype = next((dtype for dtype in dtypes if dtype is not DType.BOOL), DType.FLOAT32)
        if not dtype.is_float and number != int(number):
            raise Refusal(f"{number} is no {dtype}")
        return self.new.full(number, dtype)

    def make_constant(self, content: float | Sequence[int], dtype: DType | str | None = None) -> Value:
        """Make a `full_int_array` of a list, or a `full` of a number.

        Unless a dtype is given, a number gets the one that its consumer needs.
        """
        if isinstance(content, Sequence):
            return self.new.add(self.new.builder.full_int_array(content)).result
        op = self.new.builder.full(content, dtype or DType.FLOAT32)
        if dtype is None:
            self._numbers[op.result] = content
        return self.new.add(op).result

    def weight(self, node: Node | Value | None) -> Any:
        """Return the read-only array of a saved model's parameter.

        The result is None for any other value, and for a parameter that some op overwrites.
        """
        return self.rewriter.parameters.array(node if node is None or isinstance(node, Value) else self.get(node))

    def make_weight(self, array: Any, like: Node | Value) -> Value:
        """Make a new parameter that holds this array, converted to the dtype of `like`."""
        from pirc.saved import bfloat16

        if self.rewriter.program.weights is None:
            raise Refusal("the program has no weights, so it cannot get a new one")
        type = self.type(like).like(array.shape)
        if type.dtype in (DType.FLOAT8_E4M3FN, DType.FLOAT8_E5M2, DType.UNDEFINED):
            raise Refusal(f"pirc cannot compute a weight of {type.element}")
        is_bfloat16 = type.dtype is DType.BFLOAT16  # NumPy lacks it, so it is held as a rounded float32
        array = array.astype("float32" if is_bfloat16 else str(type.dtype), "C", copy=False)
        held = bfloat16.from_bits(bfloat16.to_bits(array)) if is_bfloat16 else array
        return self.new.add(self.rewriter.parameters.make(held, type)).result

    def remake(self, op: Operation, *operands: Operand, **attrs: object) -> Operation:
        """Make an op like `op`, with these operands in place of its first ones, and these attributes changed."""
        entries = {key: entry for key, entry in op.attrs.entries.items() if key != "persistable"} | attrs
        return self.make(op.name, [*operands, *op.operands[len(operands) :]], None, entries, near=op)

    def check_attributes(self) -> None:
        """Capture the attributes, and refuse the match if an attribute or a constant differs from the pattern."""
        for pattern in self._rule.ops:
            op = self.op(pattern)
            for key, wanted in pattern.attrs.items():
                entry = op.attrs.entries.get(key) or self._default(op, key)
                if entry is None or (isinstance(wanted, Attr) and not self._is_well_typed(op, key, entry.value)):
                    raise Refusal(f"{op.citation} has no usable {key}")
                if isinstance(wanted, Attr):
                    wanted = self._captured.setdefault(wanted, entry).value
                if entry.value != (tuple(wanted) if isinstance(wanted, list) else wanted):
                    raise Refusal(f"{op.citation} has {key}:{entry.text}")
        for node in self._bindings:
            if isinstance(node, Const):
                self._check_constant(node)

    def _default(self, op: Operation, key: str) -> Attribute | None:
        facts = self.rewriter.table.facts(op)
        value = facts and default_value(facts, key)
        return None if value is None else attribute(value)

    def _is_well_typed(self, op: Operation, key: str, value: object) -> bool:
        facts = self.rewriter.table.facts(op)
        kind = facts.attributes.get(key, "") if facts else ""
        return not misfit(value, kind) and not (kind.startswith(("f", "scalar")) and isinstance(value, (str, complex)))

    def _check_constant(self, node: Const) -> None:
        content = self.constant(node)
        if content is None:
            raise Refusal(f"{node} ({self[node]}) is not a constant")
        if node.equals is not None and content != node.equals:
            raise Refusal(f"{node} ({self[node]}) is {content}, not {node.equals}")

    def check_constants_stay(self) -> None:
        """Refuse the match if some op overwrites a constant that it reads."""
        for node in self._bindings:
            if isinstance(node, Const) and (writers := self.rewriter.ordering.writes(self[node]).ops):
                raise Refusal(f"{node} ({self[node]}) is overwritten by {writers[0].citation}")

    def check_constraints(self) -> None:
        """Refuse the match at the first constraint that fails."""
        for constraint in self._rule.where:
            if not constraint.test(self):
                values = [(node, self.get(node)) for node in constraint.subjects]
                shown = [f"{f'{node} = ' * isinstance(node, Var)}{v} is {v.type}" for node, v in values if v]
                raise Refusal(f"{constraint.name} fails{': ' if shown else ''}{', '.join(shown)}")
