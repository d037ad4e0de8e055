"""Named tensors in `.npz` files. The items of a `vec` named `v` are stored as `v[0]`, `v[1]`, …"""

import math
import re
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from pirc.errors import Location, PirError
from pirc.files import blaming
from pirc.interp.kernels.registry import Array
from pirc.interp.limits import Limits

_ITEM = re.compile(r"(.+)\[0\]", re.DOTALL)


def _read_array(member: IO[bytes], limits: Limits) -> Array:
    major, _ = np.lib.format.read_magic(member)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(member)
    if dtype.kind not in "biufc":
        raise ValueError(f"it holds {dtype}, not numbers")
    # NumPy would allocate what the header claims before it reads anything.
    if math.prod(shape) * dtype.itemsize > limits.max_tensor_bytes:
        raise ValueError(f"it is past the limit of {limits.max_tensor_bytes:,} bytes, which --max-tensor-bytes raises")
    member.seek(0)
    return np.lib.format.read_array(member)


def read_arrays(file: IO[bytes], path: str, limits: Limits) -> dict[str, Any]:
    """Read an `.npz` file, within the limits and without unpickling."""
    arrays: dict[str, Any] = {}
    name = None
    try:
        with blaming(path, "read"), zipfile.ZipFile(file) as archive:
            for entry in archive.namelist():
                name = entry.removesuffix(".npy")
                with archive.open(entry) as member:
                    arrays[name] = _read_array(member, limits)
    except PirError:
        raise
    except Exception as error:  # NumPy evaluates each header as Python, and lets out whatever a damaged one raises
        message = "this is not an .npz file" if name is None else f"cannot read the array '{name}': {error}"
        raise PirError(Location(path), message, remedy="write it with numpy.savez(path, name=array, …)") from None
    for vector in [found[1] for found in map(_ITEM.fullmatch, arrays) if found and found[1] not in arrays]:
        items = arrays[vector] = []
        while (key := f"{vector}[{len(items)}]") in arrays:
            items.append(arrays.pop(key))
    return arrays


def flattened(contents: Mapping[str, Any]) -> dict[str, Array]:
    """Return an entry for each tensor, with a `vec` split into its items. Stacks are left out."""
    flat: dict[str, Array] = {}
    for name, content in contents.items():
        if isinstance(content, list):
            flat |= flattened({f"{name}[{index}]": item for index, item in enumerate(content)})
        elif isinstance(content, np.ndarray):
            flat[name] = content
    return flat


def write_arrays(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    """Write arrays as an `.npz` file, under any names."""
    # numpy.savez takes names as keywords, and so cannot store one called `file`.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            # A zip's names are UTF-8, and a program's may hold any byte.
            entry = zipfile.ZipInfo(f"{name}.npy".encode(errors="backslashreplace").decode())
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
