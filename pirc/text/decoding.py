"""From a file's bytes to its text, a piece at a time."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Any

from pirc import limits
from pirc.errors import Location, PirError
from pirc.files import blaming

STDIN = "-"
CHUNK_BYTES = 1 << 16

_PACKERS = {
    b"\x1f\x8b": "gzip", b"\xfd7zXZ\0": "xz", b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bzip2",
    b"7z\xbc\xaf": "7z",
}  # fmt: skip
_CONTROLS = "\x01\x02\x03\x04\x05\x06\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19"


def display_name(path: str) -> str:
    """A path as messages show it."""
    return "<stdin>" if path == STDIN else path


def read_chunks(path: str) -> Iterator[str]:
    """The text of a file, in pieces that may end anywhere. Compression and encoding are recognised by its content."""
    name = display_name(path)
    file: Any
    with blaming(name, "read"), nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as file:
        packer = next((packer for magic, packer in _PACKERS.items() if file.peek(6).startswith(magic)), None)
        if packer is None:
            yield from _decoded(file, name)
        else:
            yield from _unpacked(file, packer, 0 if path == STDIN else os.path.getsize(path), name)


def read_text(path: str) -> str:
    """Read the text of one program from a file or from stdin."""
    return join_chunks(read_chunks(path), display_name(path))


def join_chunks(chunks: Iterable[str], name: str) -> str:
    """Join decoded text, or raise PirError if it is past the limit for a program."""
    held, is_all = take_chunks(iter(chunks), limits.MAX_PROGRAM_BYTES)
    if not is_all:
        raise PirError(Location(name), f"a program may have at most {limits.MAX_PROGRAM_BYTES >> 20} MiB of text")
    return "".join(held)


def take_chunks(chunks: Iterator[str], size: int) -> tuple[list[str], bool]:
    """Chunks until they exceed `size`, and whether those are all."""
    held = []
    for chunk in chunks:
        held.append(chunk)
        if (size := size - len(chunk)) < 0:
            break
    return held, size >= 0


def _unpacked(packed: Any, packer: str, packed_bytes: int, name: str) -> Iterator[str]:
    import gzip
    import lzma
    import zlib

    place, room = Location(name), max(limits.FREE_EXPANSION_BYTES, limits.MAX_EXPANSION * packed_bytes)
    if packer not in ("gzip", "xz"):
        raise PirError(place, f"this is a {packer} file", remedy="unpack it first; only gzip and xz open directly")
    try:
        for chunk in _decoded(gzip.open(packed) if packer == "gzip" else lzma.open(packed), name):  # noqa: SIM115
            if (room := room - len(chunk)) < 0:
                size = f"{limits.FREE_EXPANSION_BYTES >> 20:,} MiB, and to over {limits.MAX_EXPANSION} times its size"
                remedy = "if you trust it, unpack it into a pipe to `-`"
                raise PirError(place, f"this {packer} file expands to over {size}", remedy=remedy)
            yield chunk
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        fault = "is cut off" if isinstance(error, EOFError) else f"is damaged ({error})"
        remedy = f"`{packer} -dc` gives what is left of it, and `-` reads that from a pipe"
        raise PirError(place, f"this {packer} file {fault}", remedy=remedy) from None


def _decoded(file: Any, name: str) -> Iterator[str]:
    # A log that was rotated while open starts with zeros, which tell nothing of its encoding.
    encoding = json.detect_encoding(magic if any(magic := file.peek(4)[:4]) else b"")
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with io.TextIOWrapper(file, encoding, errors, newline="") as text:
        head = text.read(max(CHUNK_BYTES, 4096))
        if "\0" in head[:4096] and sum(map(head[:4096].count, _CONTROLS)) > len(head[:4096]) // 200:
            remedy = "a .pdmodel is read only from a file that is not packed" if head.startswith("\n") else None
            raise PirError(Location(name), "this is a binary file, not a printed program", remedy=remedy)
        yield from normalise_line_ends(head, iter(partial(text.read, CHUNK_BYTES), ""))


def normalise_line_ends(head: str, rest: Iterable[str] = ()) -> Iterator[str]:
    """Make each line end in LF, but only where the first does not: a string in a program may hold a raw CRLF."""
    chunks = chain([head], rest)
    first_line = head[: head.find("\n") + 1]
    if first_line.endswith("\r\n"):
        held = ""
        for chunk in chunks:
            text = (held + chunk).replace("\r\n", "\n")
            held = "\r" if text.endswith("\r") else ""
            yield text.removesuffix(held)
    elif not first_line and "{\r" in head:
        yield from map(io.IncrementalNewlineDecoder(None, translate=True).decode, chain(chunks, ["\n"]))
    else:
        yield from chunks
