"""One op bound to its kernel: what goes in, and which buffer each result ends up in."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from pirc.analysis.effects import written_operands
from pirc.errors import counted
from pirc.interp.growth import most_elements, result_sizes
from pirc.interp.kernels.registry import Array, Exchange, Ints, Kernel, Retyped, find_kernel
from pirc.interp.limits import Limits
from pirc.interp.random_streams import RandomStreams
from pirc.interp.storage import NUMPY_DTYPES, arrays_in, buffer_id, converted, describe, has_shape, sized, tensor_types
from pirc.ir import NULL_TYPE, DType, Operation, ShapedType, Type, Value, VectorType
from pirc.ops import structure, traits
from pirc.ops.attributes import NEWER_NAMES, missing_defaults
from pirc.ops.registry import op_names
from pirc.ops.table import OpFacts, OpTable

# Given a result and its contents, the array that is to hold it from now on, filled.
Allocator: TypeAlias = Callable[[Value, Array], Array]

Communicator: TypeAlias = Callable[[Operation, Array | None], Exchange]

_WIDEST_BYTES = DType.COMPLEX128.byte_count
_BROADCASTING = op_names("add_ subtract_ multiply_ divide_")


class OpFailure(Exception):
    """An op cannot be run. The message follows the op's name."""

    def __init__(self, message: str, remedy: str | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy


@contextmanager
def quietly() -> Iterator[None]:
    """Keep NumPy from warning. An overflow, or the mean of nothing, is a result like any other here."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


@dataclass
class Machine:
    """The state that the ops of one run share, and the faults that they record."""

    limits: Limits = field(default_factory=Limits)
    streams: RandomStreams = field(default_factory=RandomStreams)
    allocate: Allocator | None = None
    tolerates_types: bool = True
    communicate: Communicator | None = None
    undefined: dict[Operation, str] = field(default_factory=dict)
    # Paddle declares some types wrongly, so a result that contradicts its type is noted, and the run goes on.
    mistyped: dict[Operation, str] = field(default_factory=dict)

    def require_room(self, shape: Ints, element_bytes: int) -> None:
        """Raise OpFailure if a tensor of this shape would be past the size limit."""
        # NumPy refuses even an empty array whose other sizes are too many to address.
        if 0 in shape and math.prod(filter(None, shape)) * element_bytes >> 62:
            raise OpFailure("makes an empty tensor whose other sizes are larger than any memory")
        if (byte_count := math.prod(shape) * element_bytes) > self.limits.max_tensor_bytes:
            message = f"makes a tensor of {byte_count:,} bytes, past the limit of {self.limits.max_tensor_bytes:,}"
            raise OpFailure(message, "raise the limit with --max-tensor-bytes")

    def check_type(self, op: Operation, result: Value, content: Any) -> None:
        """Record a result that contradicts its declared type, or raise OpFailure if Paddle cannot be the cause."""
        if not _conforms(content, result.type):
            message = f"makes {describe(content)}, but {result.name} is declared {result.type}"
            # Paddle copies the shape of an elementwise op's operand, so the first wrong one is never its doing.
            # In a loop it is: Paddle opens the sizes of a value that grows only after it has built the body.
            is_copied = op.name in traits.UNARY and op.parent is None
            is_damaged = is_copied and not self.mistyped and not _has_shape_of(content, result.type)
            if is_damaged and not self.tolerates_types:
                raise OpFailure(message)
            self.mistyped.setdefault(op, message)


def _has_shape_of(content: Any, declared: Type) -> bool:
    return (
        isinstance(content, np.ndarray)
        and isinstance(declared, ShapedType)
        and has_shape(content.shape, declared.shape)
    )


def _conforms(content: Any, declared: Type) -> bool:
    if isinstance(declared, ShapedType):
        return _has_shape_of(content, declared) and content.dtype == NUMPY_DTYPES.get(declared.dtype)
    if isinstance(declared, VectorType):
        is_as_long = isinstance(content, list) and len(content) == len(declared.items)
        return is_as_long and all(map(_conforms, content, declared.items))
    return True


@dataclass
class _Context:
    op: Operation
    machine: Machine
    paddle_version: str

    def declared_shape(self, index: int) -> Ints | None:
        declared = self.op.results[index].type if index < len(self.op.results) else None
        return declared.shape if isinstance(declared, ShapedType) else None

    def rounded(self, array: Array) -> Array:
        return _widened(converted(array, tensor_types(self.op.operand(0).type)[0].dtype))

    def require_room(self, shape: Ints) -> None:
        element_bytes = [tensor.dtype.byte_count for tensor in tensor_types(self.op.result.type)]
        self.machine.require_room(shape, max(element_bytes, default=1))

    def exchange(self, piece: Array | None) -> Exchange:
        if self.machine.communicate is None:
            raise OpFailure("needs the other ranks", "`pirc check DIST DIR` runs them together")
        return self.machine.communicate(self.op, piece)

    def stream(self, kind: str, shape: Ints, fixed_seed: int = 0, subject: Array | None = None) -> int:
        return self.machine.streams.stream(kind, shape, fixed_seed, subject)


def _is_tensor_array(declared: Type) -> bool:
    return type(declared) is Type and "tensor_array<" in declared.text


def _widened(content: Any) -> Any:
    """Paddle computes on float16 in float32, and NumPy is many times faster there."""
    if isinstance(content, list):
        return [_widened(item) for item in content]
    return content.astype(np.float32) if getattr(content, "dtype", None) == np.float16 else content


class Call:
    """An op bound to its kernel. Raises OpFailure if the op has no kernel, or does not fit it."""

    def __init__(self, op: Operation, table: OpTable) -> None:
        facts = table.fitting(op.name, len(op.operands), len(op.results))
        kernel = find_kernel(op.name, facts.operands if facts else ())
        if kernel is None or op.regions:
            raise OpFailure("no kernel")
        if facts is None:
            raise OpFailure(
                f"no kernel with {counted(len(op.operands), 'operand')} and {counted(len(op.results), 'result')}"
            )
        self.op, self.facts, self.kernel = op, facts, kernel
        self.keywords = _keywords(op, facts, kernel)
        writes = facts.writes if written_operands(op, facts) else {}
        present = {result: slot for result, slot in facts.shares.items() if op.operands[slot] is not None}
        self.writes = {result: slot for result, slot in present.items() if result in writes}
        self.views = present.keys() - self.writes.keys()
        self.shared_slots = frozenset(present.values())
        self._array_slots = {slot for slot, value in enumerate(op.operands) if value and _is_tensor_array(value.type)}
        dtypes = {tensor.dtype for value in op.inputs for tensor in tensor_types(value.type)}
        self._may_grow = not (self._array_slots or self.views or op.name in traits.UNARY)
        self._stated_dtype = _contradicting_dtype(op)
        self._widens = DType.FLOAT16 in dtypes and 0 not in self.views

    def __call__(self, operands: Sequence[Any], machine: Machine) -> list[Any]:
        op, keywords = self.op, self.keywords
        if "context" in keywords:
            keywords = {**keywords, "context": _Context(op, machine, self.facts.version)}
        try:
            if self._may_grow and most_elements(operands) * _WIDEST_BYTES > machine.limits.max_tensor_bytes:
                for shape, element_bytes in result_sizes(op, self.facts, operands):
                    machine.require_room(shape, element_bytes)
            computed = self.kernel.function(*(map(_widened, operands) if self._widens else operands), **keywords)
            computed = computed if type(computed) is tuple else (computed,)
            results = self._results(computed, operands, machine)
            if self.writes:
                self._store(results, computed, operands, machine)
        except (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError) as error:
            given = ", ".join(map(describe, operands[:8]))
            reason = f"{error} is not supported" if isinstance(error, KeyError) else str(error).strip()
            raise OpFailure(f"cannot run on ({given}): {reason or 'out of memory'}") from error
        if machine.allocate:
            for index in range(len(results)):
                if index not in self.writes and index not in self.views:
                    results[index] = _allocated(op.results[index], results[index], machine.allocate)
        return results

    def _results(self, computed: tuple[Any, ...], operands: Sequence[Any], machine: Machine) -> list[Any]:
        """Convert each result to its declared type. Each gets a new buffer, unless it is a view or is stored next."""
        # A tensor array's kernels copy its items, and going through them in each iteration would be quadratic.
        shareable = [each for slot, each in enumerate(operands) if slot not in self._array_slots]
        taken = {buffer_id(array) for array in arrays_in(shareable)}
        results, actual = [], self._actual_dtypes(operands) if machine.mistyped else {}
        for index, result in enumerate(self.op.results):
            content = computed[index]
            if self._stated_dtype and not isinstance(content, Retyped):
                machine.require_room(np.shape(content), self._stated_dtype.byte_count)
                content = Retyped(converted(content, self._stated_dtype))
            if (
                isinstance(result.type, ShapedType)
                and result.type.dtype in actual
                and isinstance(content, np.ndarray | np.generic)
            ):
                content = Retyped(content.astype(actual[result.type.dtype]))
            if index not in self.views or content is None or isinstance(content, Retyped):
                content = _settled(content, result.type, machine, None if index in self.writes else taken)
            machine.check_type(self.op, result, content)
            results.append(content)
        return results

    def _actual_dtypes(self, operands: Sequence[Any]) -> dict[DType, np.dtype[Any]]:
        """A result that was declared like a wrongly declared first operand has that operand's real element type."""
        names_dtype = self.op.attrs.get("dtype", DType.UNDEFINED) is not DType.UNDEFINED
        if names_dtype or not operands or self.op.operands[0] is None:
            return {}
        pairs = zip(tensor_types(self.op.operand(0).type), arrays_in(operands[0]), strict=False)
        return {tensor.dtype: array.dtype for tensor, array in pairs if array.dtype != NUMPY_DTYPES.get(tensor.dtype)}

    def _store(self, results: list[Any], computed: tuple[Any, ...], operands: Sequence[Any], machine: Machine) -> None:
        for index, slot in self.writes.items():
            target, content = operands[slot], results[index]
            if content is None or computed[index] is None:
                continue
            if not self.kernel.resizes_target and (fault := self._fault(slot, content, operands)):
                machine.undefined.setdefault(self.op, fault)
            if isinstance(self.op.results[index].type, VectorType):
                results[index] = [_stored(*pair) for pair in zip(content, target, strict=True)]
            else:
                results[index] = _stored(content, target)

    def _fault(self, slot: int, content: Any, operands: Sequence[Any]) -> str | None:
        """Why the result of overwriting this operand would depend on the order of a real kernel's loops."""
        target, name = operands[slot], self.op.operand(slot).name
        if not isinstance(target, np.ndarray):
            return None
        if content.size > target.size and _may_outgrow(self.op, self.op.operand(slot)):
            return None
        if content.size != target.size:
            return f"writes {describe(content)} into {name}, which is {describe(target)}"
        is_elementwise = self.op.name in traits.ELEMENTWISE
        for other_slot, other in enumerate(operands):
            if other_slot == slot or other_slot in self.facts.no_need_buffer:
                continue
            for array in arrays_in(other):
                if np.shares_memory(target, array) and not (is_elementwise and _is_same_view(target, array)):
                    other_name = self.op.operand(other_slot).name
                    how = "another operand" if other_name == name else other_name
                    return f"overwrites {name} while it reads the same buffer as {how}"
        return None


def _may_outgrow(op: Operation, target: Value) -> bool:
    """Whether an open axis of the target may broadcast. Paddle then gives the result a new buffer, and is right."""
    is_private = len(target.uses) == 1 and target.op is not None and target.op.name not in structure.INPUTS
    return op.name in _BROADCASTING and is_private and -1 in getattr(target.type, "shape", ())


def _contradicting_dtype(op: Operation) -> DType | None:
    """Return the op's `dtype` attribute if its result is declared with another. The kernel follows it."""
    stated = op.attrs.get("dtype") or op.attrs.get("out_dtype")
    if not isinstance(stated, DType) or stated not in NUMPY_DTYPES or op.name == structure.FULL_INT_ARRAY:
        return None
    declared = op.result.type if len(op.results) == 1 else None
    return stated if isinstance(declared, ShapedType) and declared.dtype is not stated else None


def _settled(content: Any, declared: Type, machine: Machine, taken: set[int] | None) -> Any:
    """Convert a kernel's result to its declared type. Copy it if its buffer is in `taken`, and add the buffer there."""
    if isinstance(declared, VectorType):
        items = [None] * len(declared.items) if content is None else content
        if len(items) != len(declared.items):
            raise ValueError(f"it makes {counted(len(items), 'tensor')}, not {len(declared.items)}")
        return [_settled(*pair, machine, taken) for pair in zip(items, declared.items, strict=True)]
    if not isinstance(declared, ShapedType):
        return None if declared is NULL_TYPE else content
    if content is None:
        content = np.broadcast_to(0, sized(declared, 0))
    dtype = declared.dtype
    if isinstance(content, Retyped):
        content, dtype = content.array, DType(content.array.dtype.name)
    machine.require_room(np.shape(content), dtype.byte_count)
    array = converted(content, dtype)
    if taken is not None:
        if buffer_id(array) in taken or not array.flags.writeable:
            array = array.copy()
        taken.add(buffer_id(array))
    return array


def _keywords(op: Operation, facts: OpFacts, kernel: Kernel) -> dict[str, Any]:
    parameters = list(kernel.signature.parameters.values())
    given = {each.name for each in parameters[: len(op.operands)] if each.kind is each.POSITIONAL_OR_KEYWORD}
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
    stated = [*missing_defaults(facts, op.attrs).items(), *op.attrs.items()]
    attributes = {NEWER_NAMES.get(key, key): value for key, value in stated if key != "context"}
    named = kernel.signature.parameters
    keywords = {key: value for key, value in attributes.items() if (takes_all or key in named) and key not in given}
    if "context" in named:
        keywords["context"] = None
    variadic = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    for each in parameters:
        if each.default is each.empty and each.kind not in variadic and each.name not in given | keywords.keys():
            raise OpFailure(f"no kernel that does without the attribute {each.name}")
    return keywords


def _is_same_view(a: Array, b: Array) -> bool:
    is_laid_alike = (a.flags.c_contiguous and b.flags.c_contiguous) or (a.shape, a.strides) == (b.shape, b.strides)
    return bool(is_laid_alike and (a.ctypes.data, a.size, a.itemsize) == (b.ctypes.data, b.size, b.itemsize))


def _stored(content: Any, target: Any) -> Any:
    """Overwrite the target, and return the result: the target's buffer, unless it cannot hold it."""
    if isinstance(target, list):
        target[:] = content
        return target
    if content.size == target.size:
        target[...] = content.reshape(target.shape)
        if content.dtype == target.dtype:
            return target.reshape(content.shape)
    return content.copy()


def _allocated(value: Value, content: Any, allocate: Allocator) -> Any:
    if isinstance(value.type, VectorType):
        return [allocate(value, item) for item in content]
    return allocate(value, content) if isinstance(content, np.ndarray) else content
