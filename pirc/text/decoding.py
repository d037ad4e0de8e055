"""Turns a file's bytes into text, a chunk at a time. Programs, logs, models and specs are all read through here."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any

from pirc import limits
from pirc.errors import Location, PirError
from pirc.files import blaming

STDIN = "-"
CHUNK_BYTES = 1 << 16
_GZIP_MAGIC, _XZ_MAGIC = b"\x1f\x8b", b"\xfd7zXZ\0"


def display_name(path: str) -> str:
    """Return the name by which messages refer to a path, which is `<stdin>` for `-`."""
    return "<stdin>" if path == STDIN else path


def read_chunks(path: str) -> Iterator[str]:
    """Yield the text of a file, which may be compressed with gzip or xz. A chunk may end inside a long line."""
    name = display_name(path)
    file: Any
    with blaming(name, "read"), nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as file:
        if file.peek(len(_XZ_MAGIC)).startswith((_GZIP_MAGIC, _XZ_MAGIC)):
            yield from normalise_line_ends(_decompressed(file, name))
        else:
            yield from normalise_line_ends(_decoded(file))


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
    """Take chunks until they exceed `size` characters. Also return whether the text ended before that."""
    held = []
    for chunk in chunks:
        held.append(chunk)
        if (size := size - len(chunk)) < 0:
            break
    return held, size >= 0


def encoding_of(head: bytes) -> str:
    """Return the Unicode encoding of a file that starts with these bytes."""
    # A log that was rotated while it was open starts with zeros, which would pass for UTF-32.
    return json.detect_encoding(head[:4] if any(head[:4]) else b"")


def normalise_line_ends(chunks: Iterator[str]) -> Iterator[str]:
    """Replace the file's line end, which is that of its first line, with LF.

    Python's universal newlines would also replace the CR of a progress bar, which would shift a log's line numbers,
    and a CR inside a string attribute, which would change the program.
    """
    head = next(chunks, "")
    line_end = "\r\n" if head.partition("\n")[0].endswith("\r") else "\n"
    if "\n" not in head and "{\r" in head:
        line_end = "\r"
    return (chunk.replace(line_end, "\n") for chunk in chain([head], chunks))


def _decoded(file: Any) -> Iterator[str]:
    encoding = encoding_of(file.peek(4))
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with io.TextIOWrapper(file, encoding, errors, newline="") as text:
        # Reading on to the end of the line keeps a CRLF in one chunk.
        yield from iter(lambda: text.read(CHUNK_BYTES) + text.readline(CHUNK_BYTES), "")


def _decompressed(file: Any, name: str) -> Iterator[str]:
    import gzip
    import lzma
    import zlib

    tool, opener = ("gzip", gzip.open) if file.peek(2).startswith(_GZIP_MAGIC) else ("xz", lzma.open)
    compressed_bytes = os.path.getsize(name) if os.path.isfile(name) else 0
    place, room = Location(name), max(limits.FREE_EXPANSION_BYTES, limits.MAX_EXPANSION * compressed_bytes)
    try:
        for chunk in _decoded(opener(file)):
            if (room := room - len(chunk)) < 0:
                size = f"{limits.FREE_EXPANSION_BYTES >> 20:,} MiB, and to over {limits.MAX_EXPANSION} times its size"
                remedy = "if you trust it, unpack it into a pipe to `-`"
                raise PirError(place, f"this {tool} file expands to over {size}", remedy=remedy)
            yield chunk
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        fault = "is cut off" if isinstance(error, EOFError) else f"is damaged ({error})"
        remedy = f"`{tool} -dc` gives what is left of it, and `-` reads that from a pipe"
        raise PirError(place, f"this {tool} file {fault}", remedy=remedy) from None
