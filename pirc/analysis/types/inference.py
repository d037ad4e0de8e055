"""Runs the ops' type rules over a program.

A size of -1 in an input is a symbol, taken to be 1 or more unless `may_be_empty` says otherwise. Whatever a rule leaves
unknown gets a symbol of its own, so that what follows from it can still be compared. Equalities hold in every run that
Paddle would finish.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import zip_longest
from operator import attrgetter
from typing import Literal, NamedTuple, Protocol

from pirc.analysis.types.declared import Agreement, as_type, merge_declared, without_values
from pirc.analysis.types.mutation import Mutation
from pirc.analysis.types.ranks import unranked_values
from pirc.ir import Attributes, Block, DType, Operation, Program, Type, Value
from pirc.ops import dims
from pirc.ops.checks import Condition
from pirc.ops.dims import UNKNOWN, Dim
from pirc.ops.registry import definition
from pirc.ops.rules import UNTYPED, RuleResult, apply_rule, attribute_names
from pirc.ops.structure import FULL, IF, INPUTS, PARAMETERS, POP, RUN_ONCE, WHILE, port_name, push_of, terminator
from pirc.ops.table import OpTable
from pirc.ops.tensors import MAX_VALUES, Element, Inferred, Tensor, TensorArray, Vector, declared, joined

Reach = Literal["always", "perhaps", "never"]  # whether a block runs
_type_of = attrgetter("_type")  # the property would double the cost of a key


class TypeFault(NamedTuple):
    """Why Paddle would refuse an op."""

    message: str
    reach: Reach


class _Step(NamedTuple):
    """The result of inference for one op name, attribute map and list of types. Many ops share each step."""

    results: tuple[Inferred, ...]
    agreements: tuple[Agreement, ...]
    outcome: RuleResult
    is_plain: bool  # there is nothing to record but the results


class Planner(Protocol):
    """Lets inference run on the program as it would be after some edits."""

    def input_axis(self, axis: tuple[str, int]) -> tuple[str, int]:
        """Return the axis whose symbol this axis shares. An axis is an input's name and an index."""

    def amend(self, op: Operation, operands: list[Inferred], types: Types) -> list[Inferred]:
        """Return the operand types that the op would have after the edits. Called before each op is inferred."""


class Types:
    """The inferred type of every value in a program.

    `shapes` overrides the shapes of some values, usually inputs, and a -1 there is a symbol. A rewrite keeps the shape
    of every value, so the types stay valid through edits. New values are inferred on demand.
    """

    def __init__(
        self,
        program: Program,
        table: OpTable,
        shapes: Mapping[Value, Sequence[int]] | None = None,
        planner: Planner | None = None,
        may_be_empty: Callable[[tuple[str, int]], bool] | None = None,
    ) -> None:
        self.program = program
        self.table = table
        self.faults: dict[Operation, TypeFault] = {}
        self.doubted: dict[Value, Agreement] = {}  # values whose declared types are not to be trusted
        self.conditions: dict[Condition, Operation] = {}  # of the ops that always run, each with the first to need it
        self.input_symbols: dict[str, tuple[str, int]] = {}  # for each, the input's name and the axis
        self.origins: dict[str, tuple[Value, int]] = {}  # for each other symbol, where it first appears
        self._given = shapes or {}
        self._planner = planner
        self._may_be_empty = may_be_empty
        self._known: dict[Value, Inferred] = {}
        self._steps: dict[Hashable, _Step] = {}
        self._steps_by_identity: dict[Hashable, _Step] = {}  # the same, by the identity of the attributes
        self._keyed_attrs: list[Attributes] = []  # kept alive, so that no other map gets their identity
        self._read: dict[Hashable, tuple[object, ...]] = {}  # the attributes that a rule reads, by their map's key
        self._attribute_names = cache(attribute_names)  # cached for this run only, as a user may add rules
        self._declared: dict[Type, Inferred] = {}
        self._symbols: dict[Hashable, Dim] = {}
        self._arrays: dict[object, TensorArray] = {}  # the state of each array after the ops so far
        self._carried: dict[Value, Inferred] = {}  # the type of a loop's argument over all iterations
        self._mutation = Mutation(program, table)
        self._special_values = self._mutation.overwritten | self._mutation.resized.keys() | self._given.keys()
        for value in (*program.free_values, *program.block.args, *program.block.kwargs):
            self._add_input(value, getattr(value, "keyword", None) or value.name)
        self._infer_block(program.block, "always")

    def of(self, value: Value | None) -> Inferred:
        """Return a value's inferred type, or None if nothing is known of it."""
        if value is None:
            return None
        if (known := self._known.get(value)) is not None:
            return known
        pending = [value]
        while pending and value not in self._known:
            op = pending[-1].op
            if op is None or op.regions:
                self._record(pending.pop(), None)
            elif missing := [operand for operand in op.inputs if operand not in self._known and operand not in pending]:
                pending.append(missing[0])
            else:
                pending.pop()
                self._infer_op(op, "perhaps", only_new=True)
        return self._known.get(value)

    def tensor(self, value: Value | None) -> Tensor | None:
        """Return a value's inferred type, or None unless it is a dense tensor."""
        inferred = self.of(value)
        return inferred if isinstance(inferred, Tensor) else None

    def shape(self, value: Value | None) -> tuple[Dim, ...] | None:
        """Return a tensor's symbolic shape, or None if its shape or rank may change at run time."""
        tensor = self.tensor(value)
        return None if tensor is None or value in self._mutation.resized or value in self.unranked else tensor.dims

    @cached_property
    def unranked(self) -> set[Value]:
        """The values whose rank differs from run to run, so that their types are only a guess."""
        return unranked_values(self, (value for value, lasting in self._mutation.resized.items() if lasting is None))

    def note_declared(self, value: Value) -> None:
        """Record that the value is now declared with its `exact_type`."""
        self.doubted.pop(value, None)

    def elements(self, value: Value | None) -> tuple[Element, ...] | None:
        """Return the elements of a small tensor, such as a shape, if they are known."""
        tensor = self.tensor(value)
        return None if tensor is None or tensor.values is None or self.shape(value) is None else tensor.values

    def is_known(self, value: Value) -> bool:
        """Whether a small integer tensor has the same elements in every run."""
        elements = self.elements(value) if getattr(value.type, "dtype", DType.UNDEFINED).is_integer else None
        return elements is not None and all(isinstance(element, int) for element in elements)

    def are_equal(self, first: Value, second: Value) -> bool:
        """Whether two tensors have the same shape in every run, apart from leading sizes of 1."""
        a, b = self.shape(first), self.shape(second)
        return a is not None and b is not None and all(x == y for x, y in zip_longest(a[::-1], b[::-1], fillvalue=1))

    def exact_type(self, value: Value) -> Type:
        """Return the most exact type that the value could be declared with. A placeholder keeps its own."""
        return value.type if self._is_placeholder(value) else as_type(self.of(value), value.type)

    def trusted_type(self, value: Value) -> Type:
        """Return the declared type, or the inferred one if the declared type may be wrong."""
        return self.exact_type(value) if self.of(value) and value in self.doubted else value.type

    def label(self, symbol: str) -> str:
        """Name a symbol: `x[2]` for an input's size, and `?` for one that depends on data."""
        return "{}[{}]".format(*self.input_symbols[symbol]) if symbol in self.input_symbols else "?"

    def follows_from_inputs(self, size: Dim) -> bool:
        """Whether a size depends on nothing but the sizes of the inputs."""
        return size is not UNKNOWN and dims.symbols_of(size) <= self.input_symbols.keys()

    def spell(self, size: Dim) -> str:
        """Format a size in terms of the inputs, such as `x[2]//4`, or as `?`."""
        return dims.spell(size, self.label) if self.follows_from_inputs(size) else "?"

    def _infer_block(self, block: Block, reach: Reach) -> None:
        op = block.first
        while op is not None:
            if op.regions:
                self._infer_regions(op, reach)
            else:
                self._infer_op(op, reach)
            op = op.next

    def _infer_op(self, op: Operation, reach: Reach, only_new: bool = False) -> None:
        name, known, results = op.name, self._known, op.results
        if name in INPUTS:
            for result in results:
                self._add_input(result, op)
            return
        if name == POP:
            self._add_popped(op)
            return
        operands = [*map(known.get, op.operands)]  # type: ignore[arg-type]
        if not all(operands) or self._arrays:
            operands = [self._operand(value, inferred) for value, inferred in zip(op.operands, operands, strict=True)]
        is_trusted = not self.doubted or self.doubted.keys().isdisjoint(op.operands)
        if (resized := self._mutation.resized) and not resized.keys().isdisjoint(op.operands):
            operands = list(map(self._at_any_use, op.operands, operands))
            is_trusted &= all(
                resized[each] in (None, self._declared_type(each)) for each in op.inputs if each in resized
            )
        if self._planner is not None:
            operands = self._planner.amend(op, operands, self)
        identity_key = name, id(op.attrs), is_trusted, *operands, *map(_type_of, results)
        step = self._steps_by_identity.get(identity_key) or self._cache_step(identity_key, op, operands, is_trusted)
        if step.is_plain and reach == "always" and self._special_values.isdisjoint(results):
            for result in results:
                known[result] = step.results[result.index]
            return
        self.faults.pop(op, None)
        if step.outcome.fault is not None:
            self.faults[op] = TypeFault(step.outcome.fault, reach)
        for condition in step.outcome.conditions if reach == "always" else ():
            self.conditions.setdefault(condition, op)
        for result, inferred, agreement in zip(results, step.results, step.agreements, strict=True):
            if not (only_new and result in known):
                self._store(result, inferred, agreement)

    def _cache_step(
        self, identity_key: Hashable, op: Operation, operands: Sequence[Inferred], is_trusted: bool
    ) -> _Step:
        """Find and cache the step for an op. Attributes that its rule does not read, such as ids, are ignored."""
        read = self._read.get(asked := (op.name, len(operands), op.attrs.cache_key()))
        if read is None:
            read = self._read[asked] = tuple(map(op.attrs.get, self._attribute_names(op.name, len(operands))))
        key = op.name, read, is_trusted, *operands, *map(_type_of, op.results)
        if key not in self._steps:
            self._steps[key] = self._step(op, operands, is_trusted)
        self._keyed_attrs.append(op.attrs)
        step = self._steps_by_identity[identity_key] = self._steps[key]
        return step

    def _step(self, op: Operation, operands: Sequence[Inferred], is_trusted: bool) -> _Step:
        stated = tuple(self._declared_type(result) for result in op.results)
        facts = self.table.fitting(op.name, len(op.operands), len(op.results))
        outcome = RuleResult() if facts is None else apply_rule(facts, operands, op.attrs, stated)
        is_dynamic = any(-1 in getattr(value.type, "shape", ()) for value in op.inputs)
        scratch, merged = definition(op.name).scratch, []
        for index, (inferred, like) in enumerate(zip_longest(outcome.results, stated)):
            # Paddle's arithmetic on a -1 often comes to 0.
            is_garbage = is_dynamic and 0 in getattr(like, "dims", ())
            result, agreement = merge_declared(inferred, like, is_trusted and outcome.fault is None and not is_garbage)
            if index in scratch and agreement is Agreement.CONTRADICTED and is_trusted:
                result, agreement = _as_scratch(result, like), Agreement.CONFIRMED
            merged.append((result if like is not None else None, agreement))
        results, agreements = tuple(result for result, _ in merged), tuple(agreement for _, agreement in merged)
        is_plain = not (any(agreements) or outcome.conditions or outcome.fault or any(map(_needs_recording, results)))
        return _Step(results, agreements, outcome, is_plain)

    def _declared_type(self, value: Value) -> Inferred:
        if value.type not in self._declared:
            self._declared[value.type] = declared(value.type)
        return self._declared[value.type]

    def _record(self, value: Value, inferred: Inferred, is_trusted: bool = True) -> None:
        self._store(value, *merge_declared(inferred, self._declared_type(value), is_trusted))

    def _store(self, value: Value, inferred: Inferred, agreement: Agreement) -> None:
        if isinstance(inferred, Tensor) and value in self._special_values:
            if value in self._given:
                inferred, agreement = merge_declared(
                    _shaped(inferred, self._given[value]), self._declared_type(value), False
                )
            elif value in self._mutation.resized:
                inferred = self._declared_type(value)
        if value in self._mutation.overwritten:
            inferred = without_values(inferred)
        if isinstance(inferred, TensorArray):
            self._update_array(value, inferred)
        self._known[value] = self._named(inferred, value)
        self.doubted.pop(value, None)
        if agreement:
            self.doubted[value] = agreement

    def _named(self, inferred: Inferred, value: Value, item: tuple[int, ...] = ()) -> Inferred:
        """Give each unknown size a symbol."""
        if isinstance(inferred, Vector):
            return Vector(self._named(each, value, (*item, index)) for index, each in enumerate(inferred))
        if not isinstance(inferred, Tensor) or UNKNOWN not in inferred.dims:
            return inferred
        sizes = list(inferred.dims)
        for axis in (axis for axis, size in enumerate(sizes) if size is UNKNOWN):
            if (value, item, axis) not in self._symbols:
                key = f"t{len(self.origins)}"
                self.origins[key], self._symbols[value, item, axis] = (value, axis), dims.symbol(key)
            sizes[axis] = self._symbols[value, item, axis]
        return inferred.like(sizes)

    def _add_popped(self, op: Operation) -> None:
        push = push_of(op)
        for index, result in enumerate(op.results):
            if push is not None and len(push.operands) == len(op.results) + 1:
                pushed = push.operands[index + 1]
                self._record(result, self._loop_invariant(self._known.get(pushed)), pushed not in self.doubted)  # type: ignore[arg-type]
            else:
                self._record(result, None)

    def _add_input(self, value: Value, source: Operation | str) -> None:
        if (fixed := _fixed_floats(value.type)) and value not in self._special_values:
            self._known[value] = fixed
            return
        stated = self._declared_type(value)
        if not isinstance(stated, Tensor):
            self._record(value, stated)
            return
        name = source if isinstance(source, str) else port_name(source)
        tensor, agreement = merge_declared(_shaped(stated, self._given.get(value, stated.shape)), stated, False)
        assert isinstance(tensor, Tensor)
        sizes = [self._input_symbol(name, axis) if size is UNKNOWN else size for axis, size in enumerate(tensor.dims)]
        is_weight = not isinstance(source, str) and source.name in PARAMETERS
        self._known[value] = Tensor(sizes, tensor.dtype, self._weights(name, value, tensor) if is_weight else None)
        if agreement:
            self.doubted[value] = agreement

    def _input_symbol(self, name: str, axis: int) -> Dim:
        if self._planner is not None:
            name, axis = self._planner.input_axis((name, axis))
        if (name, axis) not in self._symbols:
            least = 0 if self._may_be_empty and self._may_be_empty((name, axis)) else 1
            key = f"{'s' if least else 'e'}{len(self.input_symbols)}"
            self.input_symbols[key], self._symbols[name, axis] = (name, axis), dims.symbol(key, least)
        return self._symbols[name, axis]

    def _weights(self, name: str, value: Value, tensor: Tensor) -> Iterable[int] | None:
        """Return the elements of a small integer parameter, which may be a shape."""
        weights, count = self.program.weights, tensor.count
        is_small = tensor.dtype.is_integer and isinstance(count, int) and 0 < count <= MAX_VALUES
        if not is_small or not weights or name not in weights or value in self._mutation.overwritten:
            return None
        return list(map(int, weights[name].flat))

    def _loop_invariant(self, inferred: Inferred) -> Inferred:
        """Keep only the sizes that are the same in every iteration of a loop."""
        if not isinstance(inferred, Tensor):
            return None
        return inferred.like(size if self.follows_from_inputs(size) else UNKNOWN for size in inferred.dims)

    def _operand(self, value: Value | None, inferred: Inferred) -> Inferred:
        if value is None:
            return None
        if not isinstance(inferred, TensorArray):
            return inferred or UNTYPED
        return self._arrays.get(self._mutation.aliases.buffer(value), inferred)

    def _at_any_use(self, value: Value | None, inferred: Inferred) -> Inferred:
        """Forget the sizes of a tensor that some op resizes, since two of its uses may see different ones."""
        return (self._mutation.resized.get(value) if value else None) or inferred

    def _passed(self, value: Value | None) -> Inferred:
        """Return the type of a value that enters or leaves a region."""
        return self._at_any_use(value, self.of(value))

    def _update_array(self, value: Value, array: TensorArray) -> None:
        """Record a write to a tensor array. It shows through every alias, and a region may repeat it."""
        op, buffer = value.op, self._mutation.aliases.buffer(value)
        before = self._arrays.get(buffer)
        if before is None or (op is not None and op.name == "pd_op.array_write_" and op.block is self.program.block):
            is_top_level = value.block is self.program.block
            self._arrays[buffer] = array if is_top_level or array.items == () else TensorArray(array.dtype)
        elif op is not None and not op.regions and array != before:
            items = [state.item for state in (before, array) if state.items != ()]
            item = self._loop_invariant(joined(items[0], items[-1]))
            self._arrays[buffer] = TensorArray(array.dtype, None, item if isinstance(item, Tensor) else None)

    def _infer_regions(self, op: Operation, reach: Reach) -> None:
        operands = list(map(self._passed, op.operands))
        if self._planner is not None:
            operands = self._planner.amend(op, operands, self)
        if (
            op.name == WHILE
            and len(op.blocks) == 1
            and len(op.blocks[0].args) == len(op.results) == len(op.operands) - 1
        ):
            self._infer_loop(op, operands[1:], "never" if reach == "never" else "perhaps")
            return
        condition = self.tensor(op.operands[0]) if op.name == IF and op.operands else None
        choice = condition.values[0] if condition and condition.values else UNKNOWN
        outcomes: list[Sequence[Value | None]] = []
        for index, block in enumerate(op.blocks):
            is_certain = op.name in RUN_ONCE and (isinstance(choice, int) or len(op.blocks) == 1)
            is_skipped = is_certain and op.name == IF and index == bool(choice)
            for argument in (*block.args, *block.kwargs):
                self._record(argument, None)
            self._infer_block(block, "never" if is_skipped or reach == "never" else reach if is_certain else "perhaps")
            if not is_skipped and op.name in RUN_ONCE:
                outcomes.append(end.operands if (end := terminator(block)) else ())
        for index, result in enumerate(op.results):
            yielded = [values[index] for values in outcomes if len(values) == len(op.results)]
            real = [value for value in yielded if not self._is_placeholder(value)] or yielded
            merged = (
                joined(self._passed(real[0]), self._passed(real[-1])) if len(yielded) == len(outcomes) > 0 else None
            )
            self._record(result, merged, self.doubted.keys().isdisjoint(real))

    def _is_placeholder(self, value: Value | None) -> bool:
        """Whether this is the `full` that Paddle passes for a variable that has not been assigned yet.

        Such a `full` has no shape, but is declared with the variable's type.
        """
        return (
            value is not None
            and value.op is not None
            and value.op.name == FULL
            and self.doubted.get(value) is Agreement.CONTRADICTED
        )

    def _infer_loop(self, op: Operation, firsts: Sequence[Inferred], reach: Reach) -> None:
        """Infer a loop's types by widening: sizes that the body changes become unknown, until nothing changes."""
        (body,), end = op.blocks, terminator(op.blocks[0])
        starts = op.operands[1:]
        yields = end.operands[1:] if end and len(end.operands) == len(op.operands) else [None] * len(starts)
        carried = [
            None if self._is_placeholder(start) else without_values(first)
            for start, first in zip(starts, firsts, strict=True)
        ]
        # Start from what the last visit of this loop found, or nested loops would take exponential time.
        carried = [
            joined(now, self._carried.get(argument, now)) for argument, now in zip(body.args, carried, strict=True)
        ]
        for _ in range(2 + 8 * len(carried)):
            arrays = dict(self._arrays)
            for argument, inferred in zip(body.args, carried, strict=True):
                self._record(argument, inferred, is_trusted=False)
            self._infer_block(body, reach)
            widened = [
                joined(before, without_values(self._passed(value)))
                for before, value in zip(carried, yields, strict=True)
            ]
            if widened == carried and all(self._arrays[buffer] == state for buffer, state in arrays.items()):
                break
            carried = widened
        self._carried.update(zip(body.args, carried, strict=True))
        for result, start, value, inferred in zip(op.results, starts, yields, carried, strict=True):
            self._record(
                result, self._loop_invariant(self.of(value)) if self._is_placeholder(start) else inferred, False
            )


@cache
def _fixed_floats(type: Type) -> Tensor | None:
    """Return the inferred type of a float input with fixed sizes, as most weights are, or None for any other."""
    stated = declared(type)
    return stated if isinstance(stated, Tensor) and UNKNOWN not in stated.dims and not stated.dtype.is_integer else None


def _as_scratch(inferred: Inferred, stated: Inferred) -> Inferred:
    """Return the declared type of a scratch result, with any sizes that the rule can add to it."""
    if isinstance(inferred, Tensor):
        result, agreement = merge_declared(inferred.like(dtype=DType.UNDEFINED), stated)
        return stated if agreement is Agreement.CONTRADICTED else result
    return stated


def _needs_recording(inferred: Inferred) -> bool:
    if isinstance(inferred, Vector):
        return any(map(_needs_recording, inferred))
    return UNKNOWN in inferred.dims if isinstance(inferred, Tensor) else inferred is not None


def _shaped(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    return tensor.like(UNKNOWN if size < 0 else size for size in shape)
