"""Runs a program with every planned tensor inside one arena, so that a wrong plan gives wrong numbers."""

import weakref
from collections.abc import Callable, Iterator, Mapping
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import program_inputs
from pirc.analysis.types.input_sizes import Shape
from pirc.errors import InternalError, PirError
from pirc.interp.call import Allocator
from pirc.interp.interpreter import Run
from pirc.interp.kernels.registry import Array
from pirc.interp.storage import describe, has_shape
from pirc.ir import NULL_TYPE, DType, TensorType, Value, VectorType
from pirc.memory.attributes import has_plan, read_plan
from pirc.memory.buffers import Demand, tensor_name
from pirc.memory.plan import Plan, make_plans
from pirc.memory.sizes import Sizes, Tensor, item_type


class Arena:
    """An allocator for the interpreter. It follows the plan without checking it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Tensors that were too large for their buffers, and so were left outside: the most that each was.
        self.outgrown: dict[Tensor, tuple[int, str]] = {}
        self._homes: dict[Tensor, list[int]] = {}
        for index, buffer in enumerate(plan.demand.buffers):
            for tensor in buffer.tensors:
                self._homes.setdefault(tensor, []).append(index)
        # The interpreter holds bfloat16 as float32. Doubling every address keeps just the overlaps that there were.
        self._stretch = 2 if any(_dtype(tensor) is DType.BFLOAT16 for tensor in self._homes) else 1
        self._items: dict[Value, Iterator[int]] = {}
        self._occupants: dict[int, weakref.ref[Array]] = {}
        try:
            self._bytes = np.zeros(plan.arena_bytes * self._stretch, np.uint8).data
        except (MemoryError, OverflowError, ValueError):
            place = plan.demand.context.program.location
            raise PirError(place, f"there is no room for an arena of {plan.arena_bytes:,} bytes") from None

    def __call__(self, value: Value, content: Array) -> Array:
        if not isinstance(content, np.ndarray):
            return content
        tensor = value, self._next_item(value)
        if tensor not in self._homes or not content.size:
            return content
        # An ill-typed op may give wider numbers than it declares.
        needed = max(content.size * _dtype(tensor).byte_count, content.nbytes // self._stretch)
        index = self._vacant(tensor)
        if needed > self.plan.demand.buffers[index].size:
            self.outgrown[tensor] = max(self.outgrown.get(tensor, (0, "")), (needed, describe(content)))
            return content
        low = self.plan.offsets[index] * self._stretch
        occupant = np.frombuffer(self._bytes[low : low + content.nbytes], content.dtype)
        self._occupants[index] = weakref.ref(occupant)
        placed = occupant.reshape(content.shape)
        placed[...] = content
        return placed

    def _next_item(self, value: Value) -> int | None:
        """Return which item of a vector is being allocated, since the interpreter asks for them in turn."""
        if not isinstance(value.type, VectorType):
            return None
        if value not in self._items:
            self._items[value] = cycle([item for item, held in enumerate(value.type.items) if held is not NULL_TYPE])
        return next(self._items[value])

    def _vacant(self, tensor: Tensor) -> int:
        """Choose a buffer for the tensor. In a loop, it must not hold a live value from an earlier iteration."""
        homes = self._homes[tensor]
        for index in homes:
            if len(homes) == 1 or index not in self._occupants or self._occupants[index]() is None:
                return index
        raise InternalError(f"a loop carries more copies of {tensor_name(tensor)} than were planned")


def _dtype(tensor: Tensor) -> DType:
    return getattr(item_type(*tensor), "dtype", DType.UNDEFINED)


class PlannedRun(NamedTuple):
    """A run inside an arena. `is_from_ops` says that the plan was read from the ops' attributes."""

    run: Run
    plan: Plan
    is_from_ops: bool


def run_in_plan(context: AnalysisContext, inputs: Mapping[str, Any], run: Callable[[Allocator], Run]) -> PlannedRun:
    """Run a program in the plan that is on its ops, after checking it. If it has none, plan for these inputs."""
    program = context.program
    sizes = Sizes(program, shapes=_dynamic_shapes(context, inputs))
    is_from_ops = has_plan(program)
    demand = Demand(context, sizes)
    arena = Arena(read_plan(demand) if is_from_ops else make_plans(demand, "offsets")[0])
    done = run(arena)
    if arena.outgrown and not is_from_ops:
        # Some sizes, such as that of `nonzero`, only a run can tell. Now they are known.
        demand, outgrown = Demand(context, sizes), arena.outgrown
        needs = [[outgrown[each][0] for each in buffer.tensors if each in outgrown] for buffer in demand.buffers]
        demand.resize([max([buffer.size, *need]) for buffer, need in zip(demand.buffers, needs, strict=True)])
        arena = Arena(make_plans(demand, "offsets")[0])
        done = run(arena)
    for tensor, (needed, description) in arena.outgrown.items():
        message = f"{tensor_name(tensor)} is {description}, and needs {needed:,} bytes: more than the plan gives it"
        remedy = "plan for these inputs, with memory-optimize{batch=N}"
        raise PirError(program.locate(tensor[0]), message, remedy=remedy)
    return PlannedRun(done, arena.plan, is_from_ops)


def _dynamic_shapes(context: AnalysisContext, inputs: Mapping[str, Any]) -> dict[str, Shape]:
    """Return the shapes of the given inputs. One that contradicts its type is left for the interpreter to refuse."""
    shapes = {name: array.shape for name, array in inputs.items() if isinstance(array, np.ndarray)}
    ports = program_inputs(context.program)
    for name, value, _ in ports:
        if name in shapes and not (isinstance(value.type, TensorType) and has_shape(shapes[name], value.type.shape)):
            del shapes[name]
    return {port.name: shapes[port.name] for port in ports if port.name in shapes}
