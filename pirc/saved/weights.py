"""`model.pdiparams`: tensors one after another, without names, in the order of their parameters' sorted names."""

from __future__ import annotations

import mmap
import os
import struct
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from functools import partial
from math import prod
from typing import Any, BinaryIO, NamedTuple

from pirc.errors import Diagnostic, Location, PirError, counted, listed
from pirc.files import Writer, blaming, write_files
from pirc.ir import DType, Operation, Program, TensorType, Type, Value, tensor_type
from pirc.limits import MAX_RANK
from pirc.ops.structure import DATA, PARAMETER, port_name, result_flag
from pirc.saved import UnfetchedWeights, files_to_replace, weights_path

DTYPES_BY_CODE = {
    0: DType.BOOL, 1: DType.INT16, 2: DType.INT32, 3: DType.INT64, 4: DType.FLOAT16, 5: DType.FLOAT32,
    6: DType.FLOAT64, 20: DType.UINT8, 21: DType.INT8, 22: DType.BFLOAT16, 23: DType.COMPLEX64, 24: DType.COMPLEX128,
    32: DType.FLOAT8_E4M3FN, 33: DType.FLOAT8_E5M2,
}  # fmt: skip
DTYPE_CODES = {dtype: code for code, dtype in DTYPES_BY_CODE.items()}
# NumPy has no such types, so these are their bits.
_BITS = {DType.BFLOAT16: "uint16", DType.FLOAT8_E4M3FN: "uint8", DType.FLOAT8_E5M2: "uint8"}
_DTYPE_FIELD, _SIZE_FIELD = 0x08, 0x10  # the two fields of the protobuf that describes a tensor
_MOST_LOD_LEVELS, _MOST_DESCRIPTION_BYTES = 64, 512
_LFS_POINTER = b"version https://git-lfs"
_CHUNK_BYTES = 8 << 20
_LARGE_BYTES = 1 << 20
_SMALL_BYTES = 16 << 20  # a mapped file stays open, and a model may have thousands


class _Record(NamedTuple):
    """One tensor in a file. Its header runs from `start` to `data_start`."""

    mapping: mmap.mmap | bytes
    type: TensorType
    start: int
    data_start: int
    end: int

    def array(self) -> Any:
        import numpy as np

        from pirc.saved import bfloat16

        if self.end - self.start > _LARGE_BYTES:
            self.release_pages()
        dtype = self.type.dtype
        data = memoryview(self.mapping)[self.data_start : self.end]
        array = np.frombuffer(data, np.dtype(_BITS.get(dtype, str(dtype))).newbyteorder("<")).reshape(self.type.shape)
        if dtype is DType.BFLOAT16:
            array = bfloat16.from_bits(array)
            array.flags.writeable = False
        return array

    def copy_to(self, file: BinaryIO) -> None:
        for start in range(self.start, self.end, _CHUNK_BYTES):
            file.write(self.mapping[start : min(start + _CHUNK_BYTES, self.end)])
            self.release_pages()

    def release_pages(self) -> None:
        """Drop the mapped pages, which would otherwise count as this process's memory.

        Arrays in use read theirs again.
        """
        if isinstance(self.mapping, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self.mapping.madvise(mmap.MADV_DONTNEED)


class Weights(MutableMapping[str, Any]):
    """Read-only NumPy arrays by parameter name. The file is read only when an array is used; bfloat16 is widened."""

    def __init__(self, entries: Mapping[str, Any] | None = None, files: Sequence[str] = ()) -> None:
        self.entries = dict(entries or {})  # a place in the file, or an array that has been set
        self.files = files  # those that it was read from

    def __getitem__(self, name: str) -> Any:
        entry = self.entries[name]
        return entry.array() if isinstance(entry, _Record) else entry

    def __setitem__(self, name: str, array: Any) -> None:
        import numpy as np

        self.entries[name] = np.asarray(array).view()
        self.entries[name].flags.writeable = False

    def __delitem__(self, name: str) -> None:
        del self.entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __copy__(self) -> Weights:
        return Weights(self.entries, self.files)

    def type_of(self, name: str) -> TensorType:
        """Return the type that the file's header gives a tensor."""
        record: _Record = self.entries[name]
        return record.type

    @property
    def are_edited(self) -> bool:
        """Whether any array has been set since the file was read."""
        return not all(isinstance(entry, _Record) for entry in self.entries.values())

    def release_pages(self, name: str) -> None:
        """Free the memory that reading this tensor took. Its arrays stay valid, and read the file again if used."""
        if isinstance(entry := self.entries.get(name), _Record) and entry.end - entry.start > _LARGE_BYTES:
            entry.release_pages()

    def unmap(self) -> None:
        """Hold the tensors in memory. Windows refuses to replace a file that is mapped."""
        for name, entry in self.entries.items():
            if isinstance(entry, _Record):
                mapping, type, start, data_start, end = entry
                self.entries[name] = _Record(mapping[start:end], type, 0, data_start - start, end - start)


def stored_values(program: Program) -> dict[str, Value]:
    """Return the values that have a tensor in the weights file, by name and in the file's order."""
    return dict(sorted({port_name(op): op.result for op in _stored_ops(program)}.items()))


def has_stored_values(program: Program) -> bool:
    """Whether saving the program needs a weights file."""
    return any(_stored_ops(program))


def _stored_ops(program: Program) -> Iterator[Operation]:
    for op in program.find(PARAMETER, DATA):
        if op.results and ((flag := result_flag(op.result, "persistable")) or (flag is None and op.name == PARAMETER)):
            yield op


def _is_as_declared(found: TensorType, declared: Type) -> bool:
    if not isinstance(declared, TensorType) or (declared.dtype, declared.rank) != (found.dtype, found.rank):
        return False
    return all(want in (-1, size) for want, size in zip(declared.shape, found.shape, strict=True))


class Expected(NamedTuple):
    """What a model declares of one tensor of its weights."""

    type: Type
    locate: Callable[[], Location] | None = None  # the declaration
    is_approximate: bool = False  # an old model may declare no shape, or give a single number another rank

    def admits(self, found: TensorType) -> bool:
        """Whether a tensor of this type fits the declaration."""
        declared = self.type
        is_loose = self.is_approximate and isinstance(declared, TensorType) and declared.element_count == 1
        if is_loose and isinstance(declared, TensorType) and declared.dtype is found.dtype:
            return found.element_count == 1 or not declared.shape
        return _is_as_declared(found, declared)


def expected_weights(program: Program) -> dict[str, Expected]:
    """Return what the model declares of each weight, by name and in the file's order."""
    return {
        name: Expected(value.type, partial(program.locate, value)) for name, value in stored_values(program).items()
    }


def find_weights(model_path: str, expected: Mapping[str, Expected]) -> tuple[Weights | None, list[Diagnostic]]:
    """Read the weights beside a model, from one file or from a file for each tensor.

    If there are none, return None and a warning.
    """
    beside = weights_path(model_path)
    if os.path.exists(beside):
        return read_weights(beside, expected, model_path), []
    # A name from the model must not lead out of its folder.
    inside = [
        name for name in expected if not os.path.isabs(name) and os.pardir not in name.replace("\\", "/").split("/")
    ]
    paths = {name: os.path.join(os.path.dirname(model_path), name) for name in inside}
    missing = [name for name in expected if not os.path.isfile(paths.get(name, ""))]
    if len(missing) == len(expected) > 0:
        message = f"this file is missing, so the model has no weights for its {counted(len(missing), 'parameter')}"
        return None, [Diagnostic("warning", Location(beside), message)]
    if missing:
        message = f"its weights are a file for each parameter, and there is none for {listed(list(map(repr, missing)))}"
        raise PirError(Location(model_path), message)
    parts = [read_weights(path, {name: expected[name]}, model_path, _SMALL_BYTES) for name, path in paths.items()]
    return Weights({name: entry for part in parts for name, entry in part.entries.items()}, list(paths.values())), []


def read_weights(path: str, expected: Mapping[str, Expected], model_path: str, small_bytes: int = 0) -> Weights:
    """Check each tensor's header against its parameter. The file is mapped, unless it is small enough to be read."""
    if not os.path.isfile(path):
        raise PirError(Location(path), "a model's weights must be a regular file")
    records: dict[str, _Record] = {}
    remedy = f"is it from the same export as {os.path.basename(model_path)}?"
    with blaming(path, "read"), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size > small_bytes else file.read()
        if mapping[: len(_LFS_POINTER)] == _LFS_POINTER:
            raise UnfetchedWeights(Location(path), "this is a Git LFS pointer, not the weights that it stands for")
        file.seek(0)
        for name, wanted in expected.items():
            start = file.tell()
            if start == size:
                message = f"it has {counted(len(records), 'tensor')}, but the model has {len(expected):,}"
                raise PirError(Location(path), f"{message}: it is cut off, or is another model's", remedy=remedy)
            try:
                type = _read_header(file, size)
            except (EOFError, ValueError) as fault:
                raise PirError(Location(path), _header_fault(fault, name, mapping[start : start + 32], start)) from None
            if not wanted.admits(type):
                notes = [Diagnostic("note", wanted.locate(), "it is declared here")] if wanted.locate else []
                message = f"the tensor in the place of '{name}' is a {type}, but the model declares a {wanted.type}"
                raise PirError(Location(path), message, remedy=remedy, more=notes)
            end = file.tell() + prod(type.shape) * type.dtype.byte_count
            if end > size:
                raise PirError(Location(path), f"it is cut off: '{name}' lacks {counted(end - size, 'byte')}")
            records[name] = _Record(mapping, type, start, file.tell(), end)
            file.seek(end)
        if extra := size - file.tell():
            message = f"it has {counted(extra, 'byte')} more than the model's {counted(len(expected), 'tensor')} take"
            raise PirError(Location(path), message, remedy=remedy)
    return Weights(records, [path])


def _header_fault(fault: Exception, name: str, head: bytes, start: int) -> str:
    if start == 0 and head.startswith(b"\x80"):
        return "this is a pickle, as paddle.save writes, and pirc never unpickles: export with paddle.jit.save"
    if isinstance(fault, EOFError):
        return f"it is cut off in the header of '{name}'"
    return f"byte {start:,} does not start a tensor, as '{name}' needs: {fault}"


def _read_header(file: BinaryIO, size: int) -> TensorType:
    def take(count: int) -> bytes:
        if file.tell() + count > size:
            raise EOFError
        return file.read(count)

    version, lod_levels = struct.unpack("<IQ", take(12))
    if version != 0 or lod_levels > _MOST_LOD_LEVELS:
        raise ValueError("its header is damaged")
    for _ in range(lod_levels):
        file.seek(min(file.tell() + 8 + struct.unpack("<Q", take(8))[0], size))
    version, length = struct.unpack("<II", take(8))
    if version != 0 or length > _MOST_DESCRIPTION_BYTES:
        raise ValueError("its header is damaged")
    numbers = _varints(take(length))
    keys, contents = numbers[::2], numbers[1::2]
    if len(keys) != len(contents) or keys != [_DTYPE_FIELD, *[_SIZE_FIELD] * (len(keys) - 1)]:
        raise ValueError("its description is damaged")
    # A size of 0 lets the others be anything without the file growing.
    if len(contents) > MAX_RANK + 1 or prod(filter(None, contents[1:])) >> 56:
        raise ValueError("its shape is damaged")
    if contents[0] not in DTYPES_BY_CODE:
        raise ValueError(f"its element type, {contents[0]}, is not known")
    return tensor_type(contents[1:], DTYPES_BY_CODE[contents[0]])


def _varints(data: bytes) -> list[int]:
    numbers, number, shift = [], 0, 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(number)
            number = shift = 0
    return numbers


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def save_with_weights(program: Program, out: str, model: str | bytes) -> list[Diagnostic]:
    """Write a model's own file to `out`, and its weights beside it. Either both files are written, or neither is."""
    out, beside = files_to_replace(out)
    contents: dict[str, str | bytes | Writer] = {out: model}
    has_parameters, warnings = has_stored_values(program), []
    if program.weights is None:
        _require_fitting_weights(program, out, beside)
    if has_parameters and program.weights is not None:
        contents[beside] = weights_writer(program, program.weights)
    elif has_parameters:
        message = "the program came without weights, so none are written"
        remedy = f"{os.path.basename(beside)} must hold exactly the parameters that the program has now"
        warnings.append(Diagnostic("warning", program.location, message, remedy))
    with blaming(out, "write"):
        os.makedirs(os.path.dirname(out) or ".", exist_ok=True)
    write_files(contents, follows_links=False)
    # Paddle refuses a weights file, even an empty one, beside a model that has no parameters.
    if not has_parameters and program.weights is not None and os.path.isfile(beside):
        with blaming(beside, "remove"):
            os.remove(beside)
    return warnings


def _require_fitting_weights(program: Program, out: str, beside: str) -> None:
    """A program without weights takes over those that lie beside `out`, so they must be able to be its own."""
    if not os.path.isfile(beside):
        return
    try:
        read_weights(beside, expected_weights(program), out)
    except UnfetchedWeights:
        pass
    except PirError as error:
        message = f"the program has no weights, and those in {os.path.basename(beside)} do not fit it: {error.message}"
        raise PirError(Location(out), message, remedy="choose another name, or give weights with --inputs") from None


def weights_writer(program: Program, weights: Mapping[str, Any]) -> Writer:
    """Return a function that writes a tensor for each parameter that the program has now.

    Unedited tensors keep their bytes.
    """
    entries = weights.entries if isinstance(weights, Weights) else weights
    writers: list[Writer] = []
    for name, value in stored_values(program).items():
        if name not in entries:
            raise PirError(program.locate(value), f"parameter '{name}' has no weights to save")
        entry, declared = entries[name], value.type
        if isinstance(entry, _Record) and _is_as_declared(entry.type, declared):
            writers.append(entry.copy_to)
            continue
        array = weights[name]
        if not isinstance(declared, TensorType) or not _is_as_declared(declared.like(array.shape), declared):
            message = f"parameter '{name}' is declared {declared}, but its weights have shape {list(array.shape)}"
            raise PirError(program.locate(value), message)
        if declared.dtype not in DTYPE_CODES or (declared.dtype.short.startswith("f8") and array.dtype != "uint8"):
            raise PirError(program.locate(value), f"pirc cannot convert the weights of '{name}' to {declared.dtype}")
        writers.append(partial(_write_array, array, declared.dtype))
    return lambda file: [write(file) for write in writers]


def _write_array(array: Any, dtype: DType, file: BinaryIO) -> None:
    import numpy as np

    from pirc.saved import bfloat16

    fields = [_DTYPE_FIELD, DTYPE_CODES[dtype], *(number for size in array.shape for number in (_SIZE_FIELD, size))]
    description = b"".join(map(_varint, fields))
    file.write(struct.pack("<IQII", 0, 0, 0, len(description)) + description)
    elements = array.reshape(-1)
    if dtype is DType.BFLOAT16:
        elements = bfloat16.to_bits(elements)
    file.write(np.ascontiguousarray(elements, np.dtype(_BITS.get(dtype, str(dtype))).newbyteorder("<")).data)
