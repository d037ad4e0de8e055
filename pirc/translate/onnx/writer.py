"""From PIR to an ONNX graph, op by op. What follows from constants is worked out by the interpreter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pirc.analysis.context import AnalysisContext
from pirc.analysis.effects import is_random
from pirc.analysis.interface import column, named_outputs
from pirc.analysis.types import Types
from pirc.decompose import DECOMPOSITIONS
from pirc.errors import Diagnostic, PirError
from pirc.interp.call import quietly
from pirc.interp.implementation_defined import why_implementation_defined
from pirc.interp.inputs import accept_inputs, input_ports, is_needed
from pirc.interp.interpreter import evaluate
from pirc.interp.limits import Limits
from pirc.interp.storage import arrays_in
from pirc.ir import Block, DType, Operation, Value
from pirc.ops import structure, traits
from pirc.ops.dims import UNKNOWN, symbols_of
from pirc.ops.registry import base_name, op_names
from pirc.ops.structure import COMBINE, FETCH, INPUTS, OUTPUTS, YIELD
from pirc.ops.table import OpFacts
from pirc.ops.tensors import Inferred, Tensor, TensorArray, Vector, declared
from pirc.saved.writer import is_unread_stack
from pirc.translate.later_readers import ASSIGNMENTS
from pirc.translate.onnx import DEFAULT_OPSET, regions, standard
from pirc.translate.onnx.graph import MOST_FOLDED, MOST_SHARED, Graph
from pirc.translate.onnx.ops.signals import complex_mapping
from pirc.translate.onnx.refusals import Refusals
from pirc.translate.onnx.registry import find_mapping, keywords
from pirc.translate.onnx.standard import NeedsOpset, Unmappable
from pirc.translate.onnx.wires import PARTS, Complex, Wire, are_same
from pirc.translate.onnx.writes import Writes

_NEVER_FOLDED = op_names("create_array create_array_like")
_TAKING_ANY_RANK = op_names("softmax matmul dropout assign")


class Translation(NamedTuple):
    """A finished graph, with what saving it needs. Its inputs already have their names."""

    graph: Graph
    output_names: list[str]
    types: Types
    warnings: list[Diagnostic]


def translate(context: AnalysisContext, opset: int | None = None) -> Translation:
    """Map a program to a graph, or raise PirError.

    Without `opset`, it uses the first opset from the default on that has all the operators that are needed.
    """
    program = context.program
    if program.is_fragment or program.free_values:
        raise PirError(program.location, "a fragment of a program cannot be saved as a model")
    writer = Writer(context, opset or DEFAULT_OPSET)
    with quietly():
        writer.write()
        while opset is None and writer.needed_opset > writer.graph.opset:
            writer = Writer(context, writer.needed_opset)
            writer.write()
    writer.refusals.raise_all()
    return Translation(writer.graph, [output.name for output in writer.outputs], writer.types, writer.warnings)


class Writer:
    """Walks a program and maps its ops. It goes on past an op that it cannot map, so one error names them all."""

    def __init__(self, context: AnalysisContext, opset: int) -> None:
        self.context, self.program, self.table = context, context.program, context.table
        self.types = types = context.sound_types
        self.graph = Graph(opset, types.input_symbols)
        self.outputs = sorted([*named_outputs(self.program), *context.unnamed_outputs.values()], key=column)
        self.writes = Writes(self.program, self.table, self.outputs)
        self.held: dict[Value, Any] = {}  # a Wire, a Complex, or a list of them
        self.refusals = Refusals(context)
        self.warnings: list[Diagnostic] = []
        self.needed_opset = opset
        self._fetched: dict[Operation | None, Wire] = {}
        # A tensor that is resized in place has one symbol for all the sizes that it has in turn.
        self._unsteady = {key for key, (value, _) in types.origins.items() if types.shape(value) is None}

    def write(self) -> None:
        """Map the whole program. Ops that cannot be mapped are collected in `refusals`."""
        self._write_inputs()
        self.write_block(self.program.block)
        if not self.outputs:
            raise PirError(self.program.location, "the program has no output", remedy="name a value with --output")
        if not self.refusals:
            self.graph.origin = None
            self._write_outputs()

    def _write_inputs(self) -> None:
        ports, wires = input_ports(self.program), dict[str, Any]()
        stored = self.program.weights or {}
        weights = [port._replace(kind="parameter") for port in ports if port.kind == "parameter" or port.name in stored]
        try:
            arrays = accept_inputs(self.context, weights, {})
        except PirError as error:
            remedy = "export a saved model, or give the weights in an .npz file with --inputs"
            raise PirError(error.location, error.message, remedy=remedy) from None
        for port in ports:
            # Paddle passes in the state of a recurrent layer's dropout, which nobody feeds.
            is_input = port.kind != "parameter" and (is_needed(port, self.context) or not port.value.uses)
            if port.name not in wires and (port.name in arrays or is_input):
                try:
                    wires[port.name] = self._input(port.name, port.value, arrays.get(port.name))
                except Unmappable as reason:
                    message = f"'{port.name}' cannot be exported to ONNX: {reason}"
                    raise PirError(self.program.locate(port.value), message) from None
            self.held[port.value] = wires.get(port.name)

    def _input(self, name: str, value: Value, array: Any) -> Any:
        if array is not None:
            self._require_dtype(getattr(value.type, "dtype", DType.UNDEFINED))
            held = self._constant(array)
            if isinstance(held, Wire):
                held.name = held.name or name
            return held
        wire = self.blank(value)
        if wire.is_sequence:
            raise Unmappable(f"it is a {value.type}")
        wire.name = name
        self.graph.body.inputs.append(wire)
        self.graph.note_sizes(wire)
        return wire

    def _write_outputs(self) -> None:
        inputs, wires = {wire.name: wire for wire in self.graph.body.inputs}, dict[str, Wire]()
        for name, value, op in self.outputs:
            try:
                wire = self._fetched.get(op) or self._output(value)
            except Unmappable as reason:
                raise PirError(self.program.locate(value), f"'{name}' cannot be exported to ONNX: {reason}") from None
            if name in wires or inputs.get(name, wire) is not wire or not name:
                message = f"in ONNX one name is one tensor, and '{name}' is used for two"
                raise PirError(self.program.locate(op or value), message, remedy="--rename gives one another name")
            wires[name] = wire
        self.graph.finish(list(wires.values()))
        made = zip(wires, self.graph.body.outputs, strict=True)
        self.graph.body.outputs = [inputs.get(name, wire) for name, wire in made]

    def _output(self, value: Value) -> Wire:
        if (wire := self.wire(value)).is_sequence:
            raise Unmappable("it is a tensor array")
        return wire

    def is_needed(self, value: Value) -> bool:
        """Whether a value is an output, or some op reads it."""
        return self.context.is_kept(value) or any(not is_unread_stack(user) for user in value.users)

    def read(self, value: Value | None) -> Any:
        """Return what a value holds now. A `vec` holds references, so it shows later writes to its items."""
        if value is not None and value.op is not None and value.op.name == COMBINE:
            return list(map(self.read, value.op.operands))
        return None if value is None else self.held[value]

    def wire(self, value: Value) -> Wire:
        """Return what a value holds now, which must be one tensor or one tensor array."""
        held = self.read(value)
        if isinstance(held, Complex):
            raise Unmappable(f"{value} is complex, and ONNX Runtime has no such tensors")
        if not isinstance(held, Wire):
            raise Unmappable(f"{value} is a {value.type}")
        return held

    def blank(self, value: Value) -> Wire:
        """Make a wire of the value's type that no node produces yet."""
        inferred = self._inferred(value)
        if isinstance(inferred, TensorArray):
            return Wire(self.graph, inferred.dtype, None, is_sequence=True)
        if not isinstance(inferred, Tensor) or inferred.dtype not in standard.DTYPES:
            raise Unmappable(f"ONNX Runtime has no tensors like {value.type}")
        return Wire(self.graph, inferred.dtype, inferred.dims)

    def _inferred(self, value: Value) -> Inferred:
        inferred = self.types.of(value) or declared(value.type)
        if isinstance(inferred, TensorArray):
            writers = [op for op in self.writes.aliases.writers(value) if op.name == "pd_op.array_write_"]
            items = [item.dtype for op in writers if (item := self.types.tensor(op.operands[1]))]
            dtype = items[0] if items else inferred.dtype
            return TensorArray(DType.FLOAT32 if dtype is DType.UNDEFINED else dtype)
        return self._steady(inferred)

    def _steady(self, inferred: Inferred) -> Inferred:
        if isinstance(inferred, Vector):
            return Vector(map(self._steady, inferred))
        if not isinstance(inferred, Tensor) or not self._unsteady:
            return inferred
        return inferred.like(UNKNOWN if symbols_of(size) & self._unsteady else size for size in inferred.dims)

    def write_block(self, block: Block) -> None:
        """Map the ops of a block into the open body."""
        origin = self.graph.origin
        for op in block:
            if op.name in INPUTS or op.name in (YIELD, COMBINE) or is_unread_stack(op):
                continue
            self.graph.origin = op
            try:
                self._write_op(op)
            except Unmappable as reason:
                self.needed_opset = max(self.needed_opset, reason.opset if isinstance(reason, NeedsOpset) else 0)
                self._refuse(op, str(reason))
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                if not any(value.op in self.refusals for value in op.inputs):
                    self._refuse(op, "its operands or attributes are not those of its kind")
                self._leave_blank(op)
        self.graph.origin = origin

    def _refuse(self, op: Operation, reason: str) -> None:
        self.refusals.add(op, reason)
        self._leave_blank(op)

    def _leave_blank(self, op: Operation) -> None:
        def blank(inferred: Inferred) -> Any:
            if isinstance(inferred, Vector):
                return list(map(blank, inferred))
            dtype, dims = getattr(inferred, "dtype", DType.FLOAT32), getattr(inferred, "dims", None)
            wire = Wire(self.graph, PARTS.get(dtype, dtype), dims, isinstance(inferred, TensorArray))
            return Complex(wire, wire) if dtype in PARTS else wire

        self.held.update((result, blank(self._inferred(result))) for result in op.results)

    def _write_op(self, op: Operation) -> None:
        if op.name in OUTPUTS:
            self.held.update(dict.fromkeys(op.results, self.read(op.operand(0))))
            if op.name == FETCH:
                self._fetched[op] = self._output(op.operand(0))
            if op.block is not self.program.block or op.name == "builtin.set_parameter":
                raise Unmappable("an ONNX model has no state, and its outputs are all at the top")
        elif op.name in (structure.SPLIT, structure.ITEM_AT):
            parts = self.read(op.operand(0))[op.attrs.get("index", 0) :]
            self.held.update(zip(op.results, parts, strict=False))
        elif op.name == structure.WHILE:
            regions.write_loop(self, op)
        elif op.name == structure.IF:
            regions.write_if(self, op)
        elif op.name in structure.RUN_ONCE and op.regions:
            regions.write_inline(self, op, op.blocks[0])
        elif op.name in ("pd_op.print", "pd_op.assert"):
            self.held.update(dict.fromkeys(op.results, self.read(op.operand(0))))
            message = f"ONNX has nothing like {op.name}, so it is left out"
            self.warnings.append(Diagnostic("warning", self.program.locate(op), message))
        else:
            self._write_kernel(op)

    def _write_kernel(self, op: Operation) -> None:
        facts = self.table.fitting(op.name, len(op.operands), len(op.results))
        if facts is None:
            raise Unmappable("pirc does not know it")
        changes, operands = self.writes.of(op), list(map(self.read, op.operands))
        self.graph.results, self.graph.operand_names = list(map(self._inferred, op.results)), facts.operands
        self.graph.paddle_version = facts.version
        needed = [result for result in op.results if self.is_needed(result) or any(result is b for _, b in changes)]
        for result in needed:
            self._require_dtype(getattr(self.graph.results[result.index], "dtype", DType.FLOAT32))
        made = self._folded(op, facts, operands) or self._mapped(op, facts, operands)
        for result in needed:
            if result.index >= len(made) or made[result.index] is None:
                raise Unmappable(f"no ONNX operator gives its result {result}")
            self.hold(result, made[result.index])
        self._follow_open_rank(op, operands, needed)
        for value, result in changes:
            old, new = self.wire(value), self.wire(result)
            is_reshaped = op.name in traits.RESIZES and op.name not in ASSIGNMENTS
            if old.dtype is not new.dtype or (is_reshaped and not are_same(old.dims, new.dims)):
                raise Unmappable(f"it changes the type of {value}, which is read again")
            self.held[value] = new

    def _require_dtype(self, dtype: DType) -> None:
        if dtype not in standard.DTYPES and dtype not in PARTS:
            raise Unmappable(f"ONNX Runtime does not compute with {dtype}")

    def _follow_open_rank(self, op: Operation, operands: list[Any], results: list[Value]) -> None:
        wires = [self.held[result] for result in results if isinstance(self.held[result], Wire)]
        is_open = not self.graph.unranked.isdisjoint(_wires_in(operands))
        is_last_axis = op.attrs.get("axis", -1) == -1 and not op.attrs.get("transpose_x")
        if is_open and not (op.name in traits.ELEMENTWISE or (op.name in _TAKING_ANY_RANK and is_last_axis)):
            raise Unmappable("the rank of its operand depends on which sizes a squeeze finds to be 1")
        for wire in wires:
            if is_open or ((squeeze := wire.made_by("Squeeze")) and not squeeze.inputs[1:]):
                self.graph.unranked.add(wire)
                wire.known_dims, wire.is_value = (UNKNOWN,) * wire.rank, False

    def _folded(self, op: Operation, facts: OpFacts, operands: list[Any]) -> list[Any]:
        """Compute an op's results as constants. Returns an empty list if they are not constant, or are too large."""
        if len(op.results) == 1 and self.types.is_known(op.result) and not (self._unsteady or facts.writes):
            tensor = self.graph.result
            return [self.graph.constant(np.array(tensor.values or ()).reshape(tensor.shape), tensor.dtype)]
        if not all(each.array is not None for each in _wires_in(operands)) or op.name in _NEVER_FOLDED:
            return []
        if op.name == "pd_op.cast" and self._widens_weight(operands[0]):
            return [self.graph.add("Cast", operands, [self.blank(op.result)], {"to": self.graph.result.dtype})[0]]
        if is_random(op, facts) or facts.has_side_effect or any(isinstance(each, Complex) for each in operands):
            return []
        arrays = [_contents(each, slot in facts.writes.values()) for slot, each in enumerate(operands)]
        limits = Limits(max_tensor_bytes=4 * MOST_FOLDED + sum(array.nbytes for array in arrays_in(arrays)))
        try:
            results = evaluate(op, arrays, self.table, limits)
        except PirError:
            return []
        return [] if why_implementation_defined(op, arrays, results) else list(map(self._constant, results))

    def _widens_weight(self, held: Any) -> bool:
        """Whether a cast widens a weight that is stored in fewer bits. It is not folded, so the file stays small."""
        is_weight = isinstance(held, Wire) and bool(held.name) and held.array.size > MOST_SHARED
        return is_weight and self.graph.result.dtype.is_float and held.dtype.byte_count < 4

    def _constant(self, content: Any) -> Any:
        if content is None or isinstance(content, list):
            return content and list(map(self._constant, content))
        if content.dtype.kind == "c":
            return Complex(self.graph.constant(content.real), self.graph.constant(content.imag))
        return self.graph.constant(content)

    def _mapped(self, op: Operation, facts: OpFacts, operands: list[Any]) -> list[Any]:
        if (mapping := find_mapping(op.name)) is None:
            if base_name(op.name) in DECOMPOSITIONS:
                raise Unmappable("ONNX has no such operator, and --remarks says why this one is not decomposed")
            raise Unmappable("ONNX has no such operator")
        attrs = keywords(mapping, op, facts)
        if any(isinstance(item, Complex) for each in operands for item in (each if isinstance(each, list) else [each])):
            mapping = complex_mapping(op.name)
        made = mapping(self.graph, *operands, **attrs)
        return list(made) if isinstance(made, tuple) else [made]

    def hold(self, value: Value, made: Any) -> None:
        """Record the wire for a result, after converting it to the result's inferred type."""
        self.held[value] = held = self._typed(made, self._inferred(value))
        elements = None if self._unsteady else self.types.elements(value)
        if isinstance(held, Wire) and held.array is None and held.dtype.is_integer and elements and held.rank < 2:
            self.held[value] = held = self._from_sizes(held, elements)
            held.elements = elements
        for wire in _wires_in([held]):
            self.graph.note_sizes(wire)

    def _typed(self, made: Any, inferred: Inferred) -> Any:
        if isinstance(made, list) and isinstance(inferred, Vector):
            return [self._typed(*pair) for pair in zip(made, inferred, strict=True)]
        if not isinstance(inferred, Tensor):
            return made
        if isinstance(made, Complex) or inferred.dtype in PARTS:
            part = inferred.like(dtype=PARTS[inferred.dtype])
            pair = made if isinstance(made, Complex) else Complex(made, made * 0)
            return Complex(self._typed(pair.real, part), self._typed(pair.imag, part))
        wire: Wire = made.cast(inferred.dtype)
        if wire.known_dims is not None and wire.rank != inferred.rank:
            if not (wire.is_single and inferred.count == 1):
                raise Unmappable(f"its result would have {wire.rank} axes, and is declared with {inferred.rank}")
            wire = wire.reshape(*[1] * inferred.rank)
        if wire.node is not None and wire.node.origin is self.graph.origin and not wire.is_value:
            own = wire.known_dims or inferred.dims
            pairs = zip(own, inferred.dims, strict=True)
            wire.known_dims = tuple(a if isinstance(a, int) or b is UNKNOWN else b for a, b in pairs)
            wire.is_value = True
        return wire

    def _from_sizes(self, wire: Wire, elements: tuple[Any, ...]) -> Wire:
        """Read a list of sizes straight from the tensors that have them, skipping the program's own arithmetic."""
        if wire.made_by("Shape") or any(isinstance(element, float) for element in elements):
            return wire
        sizes = [size for size in map(self.graph.held_size, elements) if size]
        if len(sizes) < len(elements):
            return wire
        vector = self.graph.vector(sizes)
        vector.elements = None if vector.array is not None else elements
        return (vector if wire.rank else vector.scalar()).cast(wire.dtype)


def _wires_in(held: list[Any]) -> Iterator[Wire]:
    for each in held:
        if isinstance(each, list | Complex):
            yield from _wires_in(each if isinstance(each, list) else [each.real, each.imag])
        elif each is not None:
            yield each


def _contents(held: Any, is_written: bool) -> Any:
    if isinstance(held, list):
        return [_contents(each, is_written) for each in held]
    if isinstance(held, Complex):
        return held.real.array + 1j * held.imag.array
    return None if held is None else held.array.copy() if is_written else held.array
