"""From a file's bytes to its text, a piece at a time."""

from __future__ import annotations

import codecs
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import BinaryIO

from pirc.errors import Location, PirError
from pirc.files import blaming
from pirc.limits import MAX_PROGRAM_BYTES

STDIN = "-"
CHUNK_BYTES = 1 << 16

_GZIP, _XZ = b"\x1f\x8b", b"\xfd7zXZ\0"
_CONTROLS = "\x01\x02\x03\x04\x05\x06\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19"
_UNSUPPORTED = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bzip2", b"7z\xbc\xaf": "7z"}


def display_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def read_chunks(path: str) -> Iterator[str]:
    """The text of a file, in pieces that may end anywhere. Compression and encoding are told from its content."""
    name = display_name(path)
    with blaming(name, "read"), nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as file:
        yield from _decode(_plain_bytes(file, name), name)


def read_text(path: str) -> str:
    return join_chunks(read_chunks(path), display_name(path))


def join_chunks(chunks: Iterable[str], name: str) -> str:
    held, is_all = take_chunks(iter(chunks), MAX_PROGRAM_BYTES)
    if not is_all:
        raise PirError(Location(name), f"a program may have at most {MAX_PROGRAM_BYTES >> 20} MiB of text")
    return "".join(held)


def take_chunks(chunks: Iterator[str], size: int) -> tuple[list[str], bool]:
    """Chunks until they exceed `size`, and whether those are all."""
    held = []
    for chunk in chunks:
        held.append(chunk)
        if (size := size - len(chunk)) < 0:
            break
    return held, size >= 0


def decode(data: bytes, name: str) -> str:
    return "".join(_decode(iter([data]), name))


def _plain_bytes(file: BinaryIO, name: str) -> Iterator[bytes]:
    head = file.read(CHUNK_BYTES)
    blocks = chain([head], iter(partial(file.read, CHUNK_BYTES), b""))
    if kind := _UNSUPPORTED.get(head[:4]):
        raise PirError(
            Location(name), f"this is a {kind} file", remedy="unpack it first; only gzip and xz open directly"
        )
    if not head.startswith((_GZIP, _XZ)):
        return blocks
    from pirc.text.compression import expand

    return expand(blocks, "gzip" if head.startswith(_GZIP) else "xz", name)


def _decode(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    head = b""
    while len(head) < CHUNK_BYTES and (block := next(blocks, b"")):
        head += block
    encoding = _encoding(head)
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape" if encoding == "utf-8-sig" else "replace")
    text = decoder.decode(head)
    # Zeros alone prove nothing: a log that was rotated while open starts with them.
    if "\0" in text[:4096] and sum(map(text[:4096].count, _CONTROLS)) > len(text[:4096]) // 200:
        raise PirError(Location(name), "this is a binary file, not a printed program")

    def rest() -> Iterator[str]:
        yield from map(decoder.decode, blocks)
        yield decoder.decode(b"", final=True)

    yield from normalise_line_ends(text, rest())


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


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, UTF-16 shows in the zero halves of its ASCII characters.
    even, odd = data[:512:2].count(0), data[1:512:2].count(0)
    if max(even, odd) > max(len(data[:512]) // 8, 8 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"
