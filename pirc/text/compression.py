"""Expanding gzip and xz as a stream, with a guard against files that are built to expand without end."""

from __future__ import annotations

import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from typing import Any, Literal

from pirc import limits
from pirc.errors import Location, PirError
from pirc.text.decoding import CHUNK_BYTES


class _CountingReader(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.blocks = blocks
        self.held = memoryview(b"")
        self.byte_count = 0

    def readinto(self, buffer: Any) -> int:
        self.held = self.held or memoryview(next(self.blocks, b""))
        size = min(len(buffer), len(self.held))
        buffer[:size], self.held = self.held[:size], self.held[size:]
        self.byte_count += size
        return size


def expand(blocks: Iterator[bytes], kind: Literal["gzip", "xz"], name: str) -> Iterator[bytes]:
    packed: Any = _CountingReader(blocks)
    expanded_bytes = 0
    try:
        with gzip.GzipFile(fileobj=packed) if kind == "gzip" else lzma.LZMAFile(packed) as file:
            while block := file.read(CHUNK_BYTES):
                expanded_bytes += len(block)
                if expanded_bytes > max(limits.FREE_EXPANSION_BYTES, limits.MAX_EXPANSION * packed.byte_count):
                    message = (
                        f"this {kind} file expands to over {limits.FREE_EXPANSION_BYTES >> 20:,} MiB, "
                        f"and to over {limits.MAX_EXPANSION} times its size"
                    )
                    raise PirError(Location(name), message, remedy="if you trust it, unpack it into a pipe to `-`")
                yield block
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        fault = "is cut off" if isinstance(error, EOFError) else f"is damaged ({error})"
        remedy = f"`{kind} -dc` gives what is left of it, and `-` reads that from a pipe"
        raise PirError(Location(name), f"this {kind} file {fault}", remedy=remedy) from None
