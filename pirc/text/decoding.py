"""From a file's bytes to its text."""

from __future__ import annotations

import codecs
import sys
from contextlib import nullcontext

from pirc.errors import Location, PirError
from pirc.files import blaming
from pirc.limits import MAX_PROGRAM_BYTES

STDIN = "-"


def display_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def read_text(path: str) -> str:
    name = display_name(path)
    with blaming(name, "read"), nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as file:
        data = file.read(MAX_PROGRAM_BYTES + 1)
    if len(data) > MAX_PROGRAM_BYTES:
        raise PirError(Location(name), f"a program may have at most {MAX_PROGRAM_BYTES >> 20} MiB of text")
    return decode(data, name)


def decode(data: bytes, name: str) -> str:
    text = data.decode(_encoding(data), "replace" if b"\0" in data[:4] else "surrogateescape")
    if "\0" in text[:4096]:
        raise PirError(Location(name), "this is a binary file, not a printed program")
    return normalise_line_ends(text)


def normalise_line_ends(text: str) -> str:
    # Only where the file's own lines end so: a string in a program may hold a raw CRLF.
    return text.replace("\r\n", "\n") if text[: text.find("\n") + 1].endswith("\r\n") else text


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    head = data[:64]
    if head and not any(head[1::2]) and all(head[::2]):
        return "utf-16-le"
    return "utf-16-be" if head and not any(head[::2]) and all(head[1::2]) else "utf-8-sig"
