"""Old control flow, whose blocks assign to outer variables, as `if` and `while`, whose blocks yield values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pirc.ir import NO_ATTRIBUTES, Block, BlockArgument, DType, Form, Operation, Region, Value
from pirc.ops.structure import FULL, IF, WHILE, YIELD
from pirc.ops.tensors import Inferred, Tensor, TensorArray, joined
from pirc.translate.pdmodel.descs import OldBlock, OldOp, OldVar
from pirc.translate.pdmodel.emitter import Untranslatable, type_of
from pirc.translate.pdmodel.schema import VarKind
from pirc.translate.pdmodel.scopes import Binding, Deferred, Scope, declared, forced

if TYPE_CHECKING:
    from pirc.translate.pdmodel.reader import Reader

_UNDEFINED_MARK = 1.77113e27  # what an exporter gives a variable that a loop or a branch has yet to assign
_LITERALS = (FULL, "pd_op.assign_value", "pd_op.assign_value_")
_MOST_ROUNDS = 100


class _Choice(Deferred):
    """The value of a variable after an `if`, which is what either branch left in it."""

    def __init__(self, regions: Regions, op: Operation, var: OldVar, sides: list[Binding]) -> None:
        super().__init__(lambda: regions.add_result(op, var, list(map(forced, self.sides))))
        self.op, self.sides = op, sides


class Regions:
    """Reads the ops that have blocks, and `select_input`."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.emit = reader, reader.emit
        self._ifs: dict[Value, Operation] = {}  # the latest on each condition
        self._unset: set[Value] = set()  # results and arguments that can only be a placeholder
        self._carried: dict[tuple[OldBlock, OldVar], Inferred] = {}  # what holds in every iteration, so far

    def conditional(self, old: OldOp) -> None:
        """Read a `conditional_block`. One on `not c` that follows one on `c` becomes its `else`."""
        reader, condition, body = self.reader, self._condition(old, "Cond"), self._body(old)
        if not old.attrs.get("is_scalar_condition"):
            raise Untranslatable("its condition is whether tensors are empty")
        negation, side = condition.op, 0
        if negation and negation.name == "pd_op.logical_not" and self._is_boolean(negation.operand(0)):
            condition, side = negation.operand(0), 1
        op = self._ifs.get(condition)
        is_next = op is not None and op.next is negation and negation is self.emit.block.last
        if side and op and negation and is_next and not op.results and op.blocks[1].first is None:
            self.emit.block.remove(negation)
            self.emit.block.insert_before(op, negation)
        else:
            op = self._ifs[condition] = self._new_if(condition)
        scope = Scope(body, op.blocks[side], reader.scope)
        # On this side, what the other one assigned is as it was before.
        for var in (*reader.variables.reads[body], *reader.variables.writes[body]):
            if isinstance(choice := reader.scope.bindings.get(var), _Choice) and choice.op is op:
                scope.bindings[var] = choice.sides[side]
        reader.read_block(scope)
        for var in reader.variables.writes[body]:
            sides = [self._on_side(reader.binding(var), op, index) for index in range(2)]
            sides[side] = scope.bindings.get(var, sides[side])
            reader.scope.bindings[var] = _Choice(self, op, var, sides)

    def select(self, old: OldOp) -> None:
        """Read a `select_input`. It becomes a result of the `if` that made its operands, if there is one."""
        reader, mask = self.reader, self.reader.value(old.inputs["Mask"][0])
        if len(old.inputs["X"]) != 2:
            raise Untranslatable("it chooses among more than two values")
        bindings = [reader.binding(reader.find(name)) for name in reversed(old.inputs["X"])]
        is_cast = mask.op and mask.op.name == "pd_op.cast" and self._is_boolean(mask.op.operand(0))
        condition = mask.op.operand(0) if is_cast and mask.op else self.emit.cast(mask, DType.BOOL)
        op = self._ifs.get(condition)
        if op is None or op.block is not self.emit.block or not all(self._precedes(each, op) for each in bindings):
            op = self._new_if(condition)
        var = reader.find(old.outputs["Out"][0])
        sides = [self._on_side(binding, op, index) for index, binding in enumerate(bindings)]
        if var.kind == VarKind.ARRAY:  # a later write to one of the two must not show in the other
            sides = [Deferred(partial(self._copy_of_array, *pair)) for pair in zip(sides, op.blocks, strict=True)]
        reader.scope.bindings[var] = _Choice(self, op, var, sides)

    def choose(self, condition: Value, var: OldVar, if_true: Value, if_false: Value) -> Value | None:
        """Append an `if` that gives a variable one of two values, and return its result."""
        return self.add_result(self._new_if(condition), var, [if_true, if_false])

    def _copy_of_array(self, binding: Binding, block: Block) -> Value | None:
        array = forced(binding)
        if array is None or array.block is block or not isinstance(self.emit.known[array], TensorArray):
            return array
        with self.emit.inside(block):
            return self.emit.make("assign_array", array)

    def _is_boolean(self, value: Value) -> bool:
        return self.emit.tensor(value).dtype is DType.BOOL

    def _new_if(self, condition: Value) -> Operation:
        op = self.emit.add(IF, [condition], NO_ATTRIBUTES, ())
        op.form = Form(op.form.label, "header")
        for _ in range(2):
            op.add_region(Region([Block()]))
        return op

    @staticmethod
    def _on_side(binding: Binding, op: Operation, side: int) -> Binding:
        return binding.sides[side] if isinstance(binding, _Choice) and binding.op is op else binding

    @staticmethod
    def _precedes(binding: Binding, op: Operation) -> bool:
        """Whether a value is defined before an `if`, so that its branches can yield it. A constant is moved there."""
        producer = binding.op if isinstance(binding, (Value, _Choice)) else None
        if producer is None or producer.block is not op.block or not op.is_before(producer):
            return True
        if producer.operands or producer.name not in _LITERALS or op.block is None:
            return False
        op.block.remove(producer)
        op.block.insert_before(op, producer)
        return True

    def add_result(self, op: Operation, var: OldVar, values: Sequence[Value | None]) -> Value | None:
        """Give an `if` one more result, which its two branches yield these values for."""
        if not any(values):
            return None
        real = [value for value in values if value and not self._is_placeholder(value, values)]
        like = self._common(real or list(filter(None, values))[:1], len(var.dims))
        yielded = []
        for block, value in zip(op.blocks, values, strict=True):
            with self.emit.inside(block):
                yielded.append(self._conformed(value if value in real else None, like))
        result = op.add_result("", type_of(like := _joined([self.emit.known[value] for value in yielded])))
        self.emit.known[result] = like
        if not real:
            self._unset.add(result)
        for block, value in zip(op.blocks, yielded, strict=True):
            self._yield(block, value)
        op.attrs = self.emit.attributes(IF, {}, len(op.results))
        return result

    @staticmethod
    def _yield(block: Block, *values: Value) -> None:
        """Add values to a block's yield, and move the yield back to the end, since ops may have been appended."""
        end = next((op for op in reversed(block.ops) if op.name == YIELD), None)
        if end is not None:
            block.remove(end)
        end = end or Operation(YIELD)
        end.set_operands([*end.operands, *values])
        block.append(end)

    def finish(self, op: Operation) -> None:
        """End each of the op's blocks with a yield, even one of nothing."""
        for block in op.blocks:
            if block.last is None or block.last.name != YIELD:
                self._yield(block)

    def loop(self, old: OldOp) -> None:
        """Read a `while`. The body is read again until the types that it starts from cover those that it yields."""
        body, start = self._body(old), self._condition(old, "Condition")
        for _ in range(_MOST_ROUNDS):
            last = self.emit.block.last
            if self._read_loop(old, body, start):
                return
            self.emit.erase_after(last)
        raise Untranslatable("the types of its variables do not settle")

    def _read_loop(self, old: OldOp, body: OldBlock, start: Value) -> bool:
        reader, emit, block = self.reader, self.emit, Block()
        scope, outer = Scope(body, block, reader.scope), reader.scope
        carried: dict[OldVar, tuple[Value | None, BlockArgument]] = {}

        def argument(var: OldVar) -> Value:
            first, value = (
                forced(reader.binding(var, outer)),
                block.add_argument(BlockArgument("", attrs=NO_ATTRIBUTES)),
            )
            known = self._carried.get((body, var))
            if known is None and (first is None or self._is_placeholder(first)):
                self._unset.add(value)
            emit.known[value] = like = known or _joined([emit.known[first] or declared(var)])
            value.type, carried[var] = type_of(like), (first, value)
            return value

        arguments = {var: Deferred(partial(argument, var)) for var in reader.variables.writes[body]}
        scope.bindings.update(arguments)
        op = emit.add(WHILE, (), NO_ATTRIBUTES, ())
        op.form = Form(op.form.label, "loop", shows_attrs=False)
        op.add_region(Region([block]))
        reader.read_block(scope)
        going_on = forced(reader.binding(reader.find(old.inputs["Condition"][0]), scope))
        for var, deferred in arguments.items():
            # The loop's own reading of its condition does not count.
            reads = reader.variables.reads[reader.variables.blocks[0]][var] - reader.variables.reads[body][var]
            if reader.variables.is_read_outside(var, body) and (var.name != old.inputs["Condition"][0] or reads > 1):
                forced(deferred)
        ends: dict[OldVar, Value | None] = {}
        while pending := [var for var in carried if var not in ends]:  # making one value may read another variable
            ends.update({var: forced(scope.bindings[var]) for var in pending})
        unsettled = [var for var in carried if not self._settle(body, var, *carried[var], ends[var])]
        if unsettled:
            return False
        emit.block.remove(op)
        firsts = [self._start(first, emit.known[value], ends[var]) for var, (first, value) in carried.items()]
        op.set_operands([emit.make("assign", start) if start in firsts else start, *firsts])
        emit.block.append(op)
        with emit.inside(block):
            lasts = [self._conformed(ends[var], emit.known[value]) for var, (_, value) in carried.items()]
        self._yield(block, going_on or start, *lasts)
        for var, (_, value) in carried.items():
            outer.bindings[var] = result = op.add_result("", value.type)
            emit.known[result] = emit.known[value]
        return True

    def _start(self, first: Value | None, like: Inferred, end: Value | None) -> Value:
        return self._conformed(None if first is None or self._is_placeholder(first, [end]) else first, like)

    def _settle(self, body: OldBlock, var: OldVar, first: Value | None, argument: Value, end: Value | None) -> bool:
        """Widen the type of a carried variable to cover this reading of the body. Returns True if it did not change."""
        now = self.emit.known[argument]
        if end is None or self._is_placeholder(end):
            return True
        is_real = first is not None and not self._is_placeholder(first, [end])
        before = self._carried.get((body, var))
        rank = getattr(before or self.emit.known[end], "rank", 0)
        like = self._common([first, end] if is_real and first else [end], rank)
        like = _joined(
            [like, before if _is_alike(before, like) else like, *self._after_conforming(first, is_real, like)]
        )
        self._carried[body, var] = like
        return like == now and argument not in self._unset

    def _after_conforming(self, first: Value | None, is_real: bool, like: Inferred) -> list[Inferred]:
        """The type that `_conformed` will give the value that a loop starts from."""
        if not isinstance(like, Tensor) or (is_real and _is_alike(self.emit.known[first], like)):
            return []
        return [like.like([1] * like.rank if is_real else _placeholder_shape(like))]

    def _common(self, values: Sequence[Value], likely_rank: int) -> Inferred:
        """Choose one type for all these values. A single number can take any rank, and a literal any dtype."""
        types = [self.emit.known[value] for value in values]
        if all(isinstance(each, TensorArray) for each in types):
            return types[-1]
        tensors = [self.emit.tensor(value) for value in values]
        ranks = {each.rank for each in tensors if each.count != 1}
        dtypes = {each.dtype for each, value in zip(tensors, values, strict=True) if not _literal_of(value)}
        if len(ranks) > 1 or len(dtypes) > 1:
            raise Untranslatable(f"one variable may be a {' or a '.join(str(type_of(each)) for each in tensors)}")
        own = [each.rank for each in tensors]
        rank = ranks.pop() if ranks else likely_rank if likely_rank in own else max(own)
        dtype = dtypes.pop() if dtypes else tensors[-1].dtype
        return _joined([Tensor(each.dims if each.rank == rank else [1] * rank, dtype) for each in tensors])

    def _conformed(self, value: Value | None, like: Inferred) -> Value:
        """Convert a value to the rank and dtype of `like`. For None, make a placeholder."""
        if isinstance(like, TensorArray):
            return value or self.reader.new_array(like)
        assert isinstance(like, Tensor)
        if value is None:
            return self.emit.full(0, like.dtype, _placeholder_shape(like))
        value = self.emit.cast(value, like.dtype)
        return value if self.emit.tensor(value).rank == like.rank else self.emit.make("reshape", value, [1] * like.rank)

    def _is_placeholder(self, value: Value, others: Sequence[Value | None] = ()) -> bool:
        """Whether the value only stands for an unassigned variable. Exporters mark most with a special number."""
        source = _source_of(value)
        if source in self._unset:
            return True
        if (producer := _literal_of(source)) is None:
            return False
        number = producer.attrs.get("value") or (*producer.attrs.get("values", ()), 0)[0]
        is_marked = isinstance(number, float) and abs(number / _UNDEFINED_MARK - 1) < 1e-6
        return is_marked or any(isinstance(self.emit.known[other], TensorArray) for other in others)

    def _condition(self, old: OldOp, slot: str) -> Value:
        (name,) = old.inputs[slot]
        return self.emit.cast(self.reader.value(name), DType.BOOL)

    def _body(self, old: OldOp) -> OldBlock:
        if (body := self.reader.variables.body(old)) is None:
            raise Untranslatable("it has no block")
        return body


def _source_of(value: Value) -> Value:
    while value.op is not None and value.op.name == "pd_op.assign":
        value = value.op.operand(0)
    return value


def _literal_of(value: Value) -> Operation | None:
    producer = _source_of(value).op
    return producer if producer is not None and producer.name in _LITERALS else None


def _placeholder_shape(like: Tensor) -> list[int]:
    return [1 if size < 0 else size for size in like.shape]


def _is_alike(first: Inferred, second: Inferred) -> bool:
    both = isinstance(first, Tensor) and isinstance(second, Tensor)
    return both and (first.rank, first.dtype) == (second.rank, second.dtype)  # type: ignore[union-attr]


def _joined(types: Sequence[Inferred]) -> Inferred:
    """Return the most specific type that covers all of these, without any known elements."""
    result = types[0]
    if not isinstance(result, Tensor):
        return result
    result = result.like()
    for other in types[1:]:
        result = joined(result, other)
    return result
