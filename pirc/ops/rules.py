"""Runs an op's type rule: finds its arguments, checks their kinds, and gathers the conditions that it states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from pirc.ops.attributes import OLDER_NAMES, attribute_value, misfit
from pirc.ops.checks import CONDITIONS, Condition, Mismatch, Undecided
from pirc.ops.registry import Rule, by_operand_names, definition
from pirc.ops.table import OpFacts
from pirc.ops.tensors import Inferred, Tensor, TensorArray, Vector
from pirc.ops.traits import KEEPS_SHAPE

# Keywords that are not attributes: the declared results, and two facts from the op table.
_CONTEXT = ("declared", "operand_names", "writes")
_KINDS = {Tensor: "a tensor", Vector: "a vector", TensorArray: "a tensor array"}
UNTYPED = Vector([NotImplemented])  # an operand that is present, but of a type of which nothing is known
_VARARGS = 4  # the flag of a function that takes *args


class RuleResult(NamedTuple):
    """What a type rule gives: the result types and their conditions, or the reason why Paddle refuses the op."""

    results: tuple[Inferred, ...] = ()  # it may be short, or hold None: those results stay as they are declared
    conditions: tuple[Condition, ...] = ()
    fault: str | None = None


class _Signature(NamedTuple):
    positional: tuple[str, ...]
    keywords: tuple[str, ...]
    annotations: tuple[str, ...]  # of each positional parameter, and then of *args if there is one
    defaults: Mapping[str, Any]


@cache
def _signature(rule: Rule) -> _Signature:
    if (
        attributes := getattr(rule, "attributes", None)
    ) is not None:  # a user's rule takes the attributes of its kernel
        from inspect import Parameter

        return _Signature((), tuple(attributes), (), {k: v for k, v in attributes.items() if v is not Parameter.empty})
    code = rule.__code__
    names, count, end = code.co_varnames, code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    annotated = (*names[:count], *names[end : end + bool(code.co_flags & _VARARGS)])
    annotations = tuple(str(rule.__annotations__.get(name, "")) for name in annotated)
    return _Signature(names[:count], names[count:end], annotations, rule.__kwdefaults__ or {})


def attribute_names(name: str, operand_count: int) -> tuple[str, ...]:
    """The attributes on which the op's types depend."""
    rule = definition(name).infer
    if rule is None:
        return ()
    signature = _signature(rule)
    keys = (*signature.positional[operand_count:], *(key for key in signature.keywords if key not in _CONTEXT))
    return (*keys, *(OLDER_NAMES[key] for key in keys if key in OLDER_NAMES))


def rule_defaults(name: str) -> Mapping[str, Any]:
    """The default attributes that an op's type rule declares."""
    rule = definition(name).infer
    return {} if rule is None else _signature(rule).defaults


def apply_rule(
    facts: OpFacts, operands: Sequence[Inferred], attrs: Mapping[str, Any], declared: tuple[Inferred, ...]
) -> RuleResult:
    """Run an op's type rule. An operand of None is absent."""
    rule = definition(facts.name).infer
    if rule is None:
        return RuleResult()
    if rule is by_operand_names:
        return RuleResult(_gradients(facts, operands))
    conditions: list[Condition] = []
    token = CONDITIONS.set(conditions)
    try:
        arguments, keywords = _arguments(facts, _signature(rule), operands, attrs, declared)
        results = rule(*arguments, **keywords)
    except Undecided:
        return RuleResult()
    except Mismatch as mismatch:
        return RuleResult(fault=str(mismatch))
    except (ArithmeticError, LookupError, TypeError, ValueError, AttributeError):
        # A rule checks what Paddle checks. Beyond that, nonsense is no reason to give up on a program.
        return RuleResult()
    finally:
        CONDITIONS.reset(token)
    listed = results if type(results) is tuple else (results,)
    return RuleResult(tuple(map(_frozen, listed[: len(declared)])), tuple(conditions))


def _frozen(result: Any) -> Any:
    return Vector(map(_frozen, result)) if isinstance(result, list) else result


def _arguments(
    facts: OpFacts,
    signature: _Signature,
    operands: Sequence[Inferred],
    attrs: Mapping[str, Any],
    declared: tuple[Inferred, ...],
) -> tuple[list[Any], dict[str, Any]]:
    def attribute(key: str) -> Any:
        value = attribute_value(facts, attrs, key, signature.defaults)
        if value is None or misfit(value, facts.attributes.get(key, "")):
            raise Undecided  # the verifier's check of attributes says why
        return value

    arguments: list[Any] = []
    for slot, operand in enumerate(operands):
        _check_kind(facts, slot, operand, (*signature.annotations[slot:], *signature.annotations[-1:], "")[0])
        arguments.append(None if operand is UNTYPED else list(operand) if isinstance(operand, Vector) else operand)
    arguments += map(attribute, signature.positional[len(operands) :])
    context = dict(zip(_CONTEXT, (declared, tuple(facts.operands), facts.writes), strict=True))
    return arguments, {key: context[key] if key in context else attribute(key) for key in signature.keywords}


def _check_kind(facts: OpFacts, slot: int, operand: Inferred, annotation: str) -> None:
    wanted = {"Tensor": Tensor, "Tensor | None": Tensor, "TensorArray": TensorArray}.get(annotation)
    wanted = Vector if annotation.startswith("list[") else wanted
    name = facts.operands[slot] if slot < len(facts.operands) else str(slot)
    if wanted is None or (operand is None and annotation.endswith("None")):
        return
    if operand is None and slot not in facts.optional_operands and "_grad" not in facts.name:
        raise Mismatch(f"the operand {name} is required, but it is absent")
    # Paddle types an empty array as a tensor, and picks the kernel for an array by the op's operands.
    is_array_mixed_up = TensorArray in (wanted, type(operand)) and type(operand) is not wanted
    if operand is None or operand is UNTYPED or is_array_mixed_up:
        raise Undecided
    if type(operand) is not wanted:
        raise Mismatch(f"the operand {name} must be {_KINDS[wanted]}, not {_KINDS[type(operand)]}")
    if annotation == "list[Tensor]" and not all(isinstance(item, Tensor) for item in operand):  # type: ignore[union-attr]
        raise Undecided


def _gradients(facts: OpFacts, operands: Sequence[Inferred]) -> tuple[Inferred, ...]:
    by_name = dict(zip(facts.operands, operands, strict=False))
    incoming = next((by_name[name] for name in facts.operands if name.endswith("_grad")), None)
    fallback = incoming if facts.name in KEEPS_SHAPE else None
    names = [name.removesuffix("_grad") for name in facts.results]
    return tuple(_blank(by_name.get(name, None if index else fallback)) for index, name in enumerate(names))


def _blank(like: Inferred) -> Inferred:
    if isinstance(like, Vector) and like is not UNTYPED:
        return Vector(map(_blank, like))
    return like.like() if isinstance(like, Tensor) else None
