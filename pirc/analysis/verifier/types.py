"""Checks that each op accepts its operands' types, and gives the types that it declares."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.analysis.types import Types
from pirc.analysis.types.declared import Agreement, merge_declared, without_values
from pirc.errors import Diagnostic
from pirc.ir import DType, Operation, Value
from pirc.ops.constants import constant_type
from pirc.ops.distributed import DIALECT, dist_tensors
from pirc.ops.layers import layer_of
from pirc.ops.registry import definition
from pirc.ops.rules import UNTYPED, RuleResult, apply_rule
from pirc.ops.structure import FETCH, FULL, WHILE, YIELD
from pirc.ops.tensors import Inferred, Tensor, Vector, declared


def check_types(types: Types, results: bool = True) -> Iterator[Diagnostic]:
    """Report type errors, and leave out those that only follow from an earlier one.

    Without `results`, the declared types of results are not checked.
    """
    suspects = {value.op: None for value in types.doubted if value.op is not None} | dict.fromkeys(types.faults)
    explained: set[Value] = set()
    unreached: set[Operation] = set()  # Paddle stops before these
    for op in sorted(suspects, key=Operation.position):
        if not explained.isdisjoint(op.operands):
            explained.update(result for result in op.results if result in types.doubted)
            continue
        is_distributed = any(dist_tensors(value.type for value in (*op.inputs, *op.results)))
        if is_distributed or (op in unreached and op in types.faults and _as_declared(op, types).fault is None):
            continue
        found = _fault(op, types) if op in types.faults else _wrong_result(op, types) if results else None
        if found is not None:
            yield found
            if found.severity == "error":
                explained.update(result for result in op.results if result in types.doubted)
                _add_dependents(op, unreached)


def _add_dependents(start: Operation, found: set[Operation]) -> None:
    pending = [start]
    while pending:
        users = {user for result in pending.pop().results for user in result.users} - found
        found |= users
        pending += users


def _fault(op: Operation, types: Types) -> Diagnostic | None:
    message, reach = types.faults[op]
    text = f"{op.name}: {message}{_operands_note(op, types)}"
    if reach == "always" or _as_declared(op, types).fault is not None:
        return Diagnostic("error", types.program.locate(op), text, _layer_note(op))
    if reach == "perhaps":
        return Diagnostic("warning", types.program.locate(op), f"if it is reached, {text}", _layer_note(op))
    return None


def _wrong_result(op: Operation, types: Types) -> Diagnostic | None:
    if not types.doubted.keys().isdisjoint(op.operands) or _is_placeholder(op) or op.name.startswith(DIALECT):
        return None
    scratch = definition(op.name).scratch
    for result in (result for result in op.results if result in types.doubted and result.index not in scratch):
        inferred = _describe(without_values(types.of(result)), types)
        gives = f"{result} is declared {result.type}, but {op.name} gives {inferred}"
        is_contradicted = types.doubted[result] is Agreement.CONTRADICTED
        if is_contradicted and _would_paddle_know(result, op, types) and not _is_translated(types):
            return Diagnostic(
                "error",
                types.program.locate(result),
                gives + _operands_note(op, types),
                "`pirc opt -p infer-types` declares what the ops give",
            )
        if is_contradicted or 0 in getattr(result.type, "shape", ()) or (op.name == WHILE and result.uses):
            return Diagnostic("warning", types.program.locate(result), f"{gives}; Paddle declares such types wrongly")
    return None


def _is_translated(types: Types) -> bool:
    """Whether Paddle made this model from a .pdmodel. Only those have feeds, and they keep the old types."""
    return types.program.saved is not None and bool(types.program.find("pd_op.feed"))


def _is_placeholder(op: Operation) -> bool:
    return op.name == FULL and all(user.name in (WHILE, YIELD) for user in op.result.users) and bool(op.result.uses)


def _as_declared(op: Operation, types: Types) -> RuleResult:
    """Apply the op's rule to what Paddle saw when it built the op: declared types, and constant operands."""
    facts = types.table.fitting(op.name, len(op.operands), len(op.results))
    operands = [None if value is None else constant_type(value) or UNTYPED for value in op.operands]
    stated = tuple(declared(result.type) for result in op.results)
    return RuleResult() if facts is None or op.regions else apply_rule(facts, operands, op.attrs, stated)


def _would_paddle_know(result: Value, op: Operation, types: Types) -> bool:
    misdeclared = definition(op.name).misdeclared
    given = _as_declared(op, types).results[result.index :]
    if not given or merge_declared(given[0], declared(result.type))[1] is not Agreement.CONTRADICTED:
        return False
    # In a program that Paddle translated from an older model, a single number may be declared with one axis.
    if {getattr(given[0], "shape", None), getattr(result.type, "shape", None)} == {(), (1,)}:
        return getattr(given[0], "dtype", None) is not getattr(result.type, "dtype", None)
    # A fusion of Paddle's that widens a float leaves the fetch as it was.
    dtypes = {getattr(value.type, "dtype", DType.UNDEFINED) for value in (result, *op.inputs[:1])}
    if op.name == FETCH and len(dtypes) == 2 and all(dtype.is_float for dtype in dtypes):
        return False
    return misdeclared is None or not misdeclared(*(value and declared(value.type) for value in op.operands))


def _operands_note(op: Operation, types: Types) -> str:
    parts = [f"{value} is {_describe(types.of(value), types)}" for value in op.inputs[:4]]
    return f" ({', '.join(parts)})" if parts else ""


def _layer_note(op: Operation) -> str | None:
    layer = layer_of(op)
    return f"it is in the layer {layer}" if layer else None


def _describe(inferred: Inferred, types: Types) -> str:
    if isinstance(inferred, Vector):
        return f"[{', '.join(_describe(item, types) for item in inferred[:4])}{', …' * bool(inferred[4:])}]"
    if not isinstance(inferred, Tensor):
        return "of unknown type" if inferred is None else "a tensor array"
    if inferred.values and inferred.dtype.is_integer and inferred.rank < 2 and len(inferred.values) < 10:
        return f"[{','.join(types.spell(value) for value in inferred.values)}]"  # type: ignore[arg-type]
    return "x".join([*map(str, inferred.shape), inferred.dtype.short])
