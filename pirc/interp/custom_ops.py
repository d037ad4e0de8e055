"""An op of the user's own, or one of Paddle's that pirc cannot run: its kernel and its type rule."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from pirc.errors import user_code_error
from pirc.interp.kernels.registry import KERNELS, Kernel
from pirc.ir import TensorType, tensor_type
from pirc.ops.checks import Mismatch
from pirc.ops.registry import definition, redefine
from pirc.ops.table import declare
from pirc.ops.tensors import Inferred, Tensor, declared

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


def register_op(name: str, *, infer: Callable[..., Any], results: int = 1) -> Callable[[_Kernel], _Kernel]:
    """Decorates the op's kernel: a pure function of NumPy arrays, with its attributes as keyword-only parameters.

    `infer` takes the operands' types and the same attributes. It returns the result's type, or a tuple of types, and
    raises ValueError for operands that the op cannot take.
    """

    def register(function: _Kernel) -> _Kernel:
        parameters = inspect.signature(function).parameters.values()
        operands = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        attributes = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
        declare(name, operands, [f"out{index or ''}" for index in range(results)], list(attributes))
        redefine(name, definition(name)._replace(infer=_type_rule(infer, attributes)))
        KERNELS[name] = Kernel(_blaming_its_author(function))
        return function

    return register


def _blaming_its_author(function: Callable[..., Any], *expected: type[Exception]) -> Callable[..., Any]:
    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except expected:
            raise
        except Exception as error:
            raise user_code_error(error, inspect.getsourcefile(function) or function.__name__) from error

    return call


def _type_rule(infer: Callable[..., Any], attributes: dict[str, Any]) -> Callable[..., Any]:
    """Users work on types, in which every open size is -1. A type that comes back unchanged keeps its symbols."""
    checked = _blaming_its_author(infer, ValueError)

    def rule(*operands: Inferred, **attrs: Any) -> tuple[Inferred, ...]:
        types = list(map(_as_type, operands))
        try:
            made = checked(*types, **attrs)
        except ValueError as error:
            raise Mismatch(str(error)) from None
        results = []
        for type in made if isinstance(made, tuple) else (made,):
            alike = {
                each.like()
                for each, own in zip(operands, types, strict=True)
                if own is type and isinstance(each, Tensor)
            }
            results.append(alike.pop() if len(alike) == 1 else type and declared(type))
        return tuple(results)

    rule.attributes = attributes  # type: ignore[attr-defined]
    return rule


def _as_type(operand: Any) -> TensorType | list[Any] | None:
    if isinstance(operand, list):
        return list(map(_as_type, operand))
    return tensor_type(operand.shape, operand.dtype) if isinstance(operand, Tensor) else None
