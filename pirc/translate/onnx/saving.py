"""From the graph to a file: drops what no output needs, names the nodes, and has `onnx` build and check it."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any, BinaryIO

import numpy as np

from pirc import __version__
from pirc.analysis.context import AnalysisContext
from pirc.engines.onnxruntime import import_onnx
from pirc.errors import Location, PirError
from pirc.files import blaming, is_stream, write_file, write_files
from pirc.ir import DType
from pirc.ops.dims import Dim, Expr, spell, symbols_of
from pirc.translate.onnx.graph import Body, Node
from pirc.translate.onnx.wires import Wire
from pirc.translate.onnx.writer import Translation, translate

DATA_SUFFIX = ".data"
MOST_INLINE_BYTES = 2**31 - 2**26  # protobuf holds 2 GB, of which the nodes get some
_LEAST_LARGE = 1024  # elements of a weight, as opposed to a list of sizes that shape inference reads
_PAGE_BYTES = 1 << 16  # a weight that starts on a page can be mapped


class Model:
    """A checked ONNX model, without the contents of its large weights until it is saved."""

    def __init__(self, context: AnalysisContext, opset: int | None = None) -> None:
        self._program = context.program
        self._onnx = onnx = import_onnx(self._program.location)
        if (opset or 0) > onnx.defs.onnx_opset_version():
            raise PirError(None, f"onnx {onnx.__version__} lacks opset {opset}", remedy="pip install --upgrade onnx")
        translation = translate(context, opset)
        self.warnings = translation.warnings
        self._size_names = _size_names(translation)
        taken = set(self._size_names.values())
        self._unnamed_sizes = (name for number in count() if (name := f"count_{number}") not in taken)
        _drop_unused(main := translation.graph.body, set())
        self._names = dict(zip(main.outputs, translation.output_names, strict=True))
        self._names.update((wire, wire.name) for wire in main.inputs)
        self._taken, self._counts = set(self._names.values()), Counter[str]()
        self._nodes: dict[str, Node] = {}
        self._constants: list[Wire] = []
        self.opset = translation.graph.opset
        opsets = [onnx.helper.make_opsetid("", self.opset)]
        self._proto = onnx.helper.make_model(
            self._graph(main, "main", is_main=True),
            opset_imports=opsets,
            ir_version=onnx.helper.find_min_ir_version_for(opsets),
            producer_name="pirc",
            producer_version=__version__,
        )
        self._large = [wire for wire in self._constants if wire.array.size >= _LEAST_LARGE]
        small = (wire for wire in self._constants if wire.array.size < _LEAST_LARGE)
        self._proto.graph.initializer.extend(onnx.numpy_helper.from_array(w.array, self._names[w]) for w in small)
        self._check()

    def _check(self) -> None:
        """Run ONNX's checker. The large weights are declared as inputs for it, so that it does not copy them."""
        onnx, inputs = self._onnx, self._proto.graph.input
        fed = len(inputs)
        inputs.extend(self._declared(wire, True) for wire in self._large)
        try:
            onnx.checker.check_model(self._proto, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            nodes = [self._nodes[name] for name in re.findall(r"name: ([^)\n]*)\)", str(error)) if name in self._nodes]
            op = nodes[0].origin if nodes else None
            words = f"onnx.checker refuses what pirc makes of it: {str(error).strip().splitlines()[0]}"
            message = f"{op.name if op else 'the program'} cannot be exported to ONNX: {words}"
            raise PirError(self._program.locate(op) if op else self._program.location, message) from None
        del inputs[fed:]

    def save(self, path: str) -> None:
        """Write the file. Weights that it cannot hold go to a second file, and either both are written or neither."""
        is_inline = sum(wire.array.nbytes for wire in self._constants) <= MOST_INLINE_BYTES
        if not is_inline and is_stream(path):
            raise PirError(Location(path), "the weights need a second file, so this must be a file too")
        # A link stands for the file that it leads to, and the data must lie beside that.
        data_path = (os.path.realpath(path) if os.path.islink(path) else path) + DATA_SUFFIX
        if not is_inline and os.path.lexists(data_path) and not os.path.lexists(path):
            message = f"writing this would replace {os.path.basename(data_path)}, whose model is not known"
            raise PirError(Location(path), message, remedy="choose another name or folder")
        with blaming(path, "write"):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        if is_inline:
            write_file(path, self._write_inline)
        else:
            self._save_with_external_data(path, data_path)

    def _empty_tensor(self, wire: Wire) -> Any:
        return self._onnx.TensorProto(name=self._names[wire], data_type=self._code(wire.dtype), dims=wire.array.shape)

    def _write_inline(self, file: BinaryIO) -> None:
        """Write the large weights straight from their arrays. Serialising them would hold three more copies."""
        onnx, heads = self._onnx, []
        for wire in self._large:
            byte_count = wire.array.nbytes
            head = self._empty_tensor(wire).SerializeToString()
            head += _field_head(onnx.TensorProto.RAW_DATA_FIELD_NUMBER, byte_count)
            heads.append(_field_head(onnx.GraphProto.INITIALIZER_FIELD_NUMBER, len(head) + byte_count) + head)
        model, graph = onnx.ModelProto(), self._proto.graph.SerializeToString()
        model.CopyFrom(self._proto)
        model.ClearField("graph")
        graph_bytes = len(graph) + sum(map(len, heads)) + sum(wire.array.nbytes for wire in self._large)
        file.write(model.SerializeToString() + _field_head(onnx.ModelProto.GRAPH_FIELD_NUMBER, graph_bytes) + graph)
        for wire, head in zip(self._large, heads, strict=True):
            file.write(head)
            file.write(_little_endian(wire.array).data)

    def _save_with_external_data(self, path: str, data_path: str) -> None:
        proto, offset, offsets = self._onnx.ModelProto(), 0, []
        proto.CopyFrom(self._proto)
        for wire in self._large:
            tensor = self._empty_tensor(wire)
            tensor.data_location = self._onnx.TensorProto.EXTERNAL
            entries = {"location": os.path.basename(data_path), "offset": offset, "length": wire.array.nbytes}
            for key, entry in entries.items():
                tensor.external_data.add(key=key, value=str(entry))
            proto.graph.initializer.append(tensor)
            offsets.append(offset)
            offset += -(-wire.array.nbytes // _PAGE_BYTES) * _PAGE_BYTES

        def write_data(file: BinaryIO) -> None:
            for wire, start in zip(self._large, offsets, strict=True):
                file.write(bytes(start - file.tell()))
                file.write(_little_endian(wire.array).data)

        write_files({data_path: write_data, path: proto.SerializeToString()})

    def _code(self, dtype: DType) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(str(dtype))))

    def _unique(self, stem: str) -> str:
        name = stem = stem.encode(errors="replace").decode()
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def _name(self, wire: Wire | None) -> str:
        if wire is not None and wire not in self._names:
            self._names[wire] = self._unique(wire.name or "constant")
            self._constants.append(wire)
        return "" if wire is None else self._names[wire]

    def _graph(self, body: Body, name: str, is_main: bool = False) -> Any:
        self._names.update((wire, self._unique(f"{name}/input")) for wire in body.inputs if not is_main)
        nodes = list(map(self._node, body.nodes))
        inputs = [self._declared(wire, is_main) for wire in body.inputs]
        outputs = [self._declared(wire, is_main, has_shape=is_main) for wire in body.outputs]
        ends = set(body.outputs)
        values = [wire for node in body.nodes for wire in node.outputs if wire.is_value and wire not in ends]
        shapes = [self._declared(wire, True) for wire in values if is_main and not wire.made_by("If", "Loop")]
        return self._onnx.helper.make_graph(nodes, name, inputs, outputs, value_info=shapes)

    def _node(self, node: Node) -> Any:
        op = node.origin
        layer = str(op.attrs.get("struct_name", "/")) if op else "/"
        name = self._unique(layer + node.kind)
        self._nodes[name] = node
        inputs = list(map(self._name, node.inputs))
        for index, wire in enumerate(node.outputs):
            if wire not in self._names:
                self._names[wire] = self._unique(f"{name}_output_{index}")
        attrs = {key: self._attribute(value, f"{name}/{key}") for key, value in node.attrs.items()}
        outputs = list(map(self._name, node.outputs))
        return self._onnx.helper.make_node(node.kind, inputs, outputs, name, op.citation if op else None, **attrs)

    def _attribute(self, value: Any, name: str) -> Any:
        if isinstance(value, Body):
            return self._graph(value, name)
        return self._code(value) if isinstance(value, DType) else value

    def _declared(self, wire: Wire, names_sizes: bool, has_shape: bool = True) -> Any:
        """Describe a wire's type. Sizes are named only with `names_sizes`, since in a loop they may change."""
        helper, name, code = self._onnx.helper, self._name(wire), self._code(wire.dtype)
        if wire.is_sequence:
            return helper.make_tensor_sequence_value_info(name, code, None)
        if not has_shape or wire.known_dims is None:
            return helper.make_tensor_value_info(name, code, None)
        shape = [
            size if isinstance(size, int) else self._size_name(size) if names_sizes else None for size in wire.dims
        ]
        return helper.make_tensor_value_info(name, code, shape)

    def _size_name(self, size: Dim) -> str | None:
        names = self._size_names
        for key in sorted(symbols_of(size) - names.keys()):
            names[key] = next(self._unnamed_sizes)
        return spell(size, names.__getitem__) if symbols_of(size) else None


def _size_names(translation: Translation) -> dict[str, str]:
    """Name the symbols of the inputs' sizes, such as `x_0`. Sizes that must be equal share the first name."""
    types = translation.types
    names = {key: f"{name}_{axis}" for key, (name, axis) in types.input_symbols.items()}
    order = list(names.values())
    for kind, *sizes in types.conditions:
        pair = [names.get(spell(size)) if isinstance(size, Expr) else None for size in sizes]
        if kind == "equal" and pair[0] and pair[1]:
            first = min(pair[0], pair[1], key=order.index)
            names = {key: first if name in pair else name for key, name in names.items()}
    return names


def _field_head(number: int, byte_count: int) -> bytes:
    """The bytes that go before the contents of a protobuf field: its tag, and its length as a varint."""
    digits = [byte_count >> shift & 0x7F for shift in range(0, byte_count.bit_length(), 7)]
    return bytes([number << 3 | 2, *(digit | 0x80 for digit in digits[:-1]), digits[-1]])


def _little_endian(array: Any) -> Any:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _bodies(node: Node) -> Iterator[Body]:
    return (value for value in node.attrs.values() if isinstance(value, Body))


def _drop_unused(body: Body, used: set[Wire | None]) -> None:
    used.update(body.outputs)
    kept = []
    for node in reversed(body.nodes):
        if not used.isdisjoint(node.outputs):
            kept.append(node)
            used.update(node.inputs)
            for inner in _bodies(node):
                _drop_unused(inner, used)
    body.nodes = kept[::-1]
    # ONNX Runtime may fuse an output away that another node reads too, and then cannot load the file.
    read = {wire for node in kept for wire in node.inputs}
    for place, wire in enumerate(body.outputs):
        if wire in read and wire.node is not None and not wire.is_sequence:
            body.outputs[place] = copy = Wire(wire.graph, wire.dtype, wire.known_dims)
            body.nodes.append(Node("Identity", [wire], [copy], {}, wire.node.origin))
