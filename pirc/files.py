"""Writing files whole or not at all, and wording the system's refusals."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import BinaryIO

from pirc.errors import Location, PirError

Writer = Callable[[BinaryIO], object]


@contextmanager
def blaming(path: str, verb: str) -> Iterator[None]:
    """Turn an OSError into an error that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PirError(Location(path), f"cannot {verb} it: {error.strerror or error}") from None


def write_file(path: str, content: str | bytes | Writer) -> None:
    write_files({path: content})


def write_chunks(path: str, chunks: Iterable[str]) -> None:
    write_file(path, lambda file: file.writelines(map(encode, chunks)))


def write_files(contents: Mapping[str, str | bytes | Writer]) -> None:
    """Write drafts beside the targets, and move them into place only once all are complete."""
    drafts: dict[str, tuple[str, str]] = {}
    try:
        for path, content in contents.items():
            with blaming(path, "write"):
                if is_stream(path):
                    with open(path, "ab") as stream:
                        _fill(stream, content)
                    continue
                # A symbolic link stays, and its target is what changes.
                target = os.path.realpath(path)
                draft = os.path.join(os.path.dirname(target), f".pirc-{os.urandom(6).hex()}.tmp")
                drafts[path] = draft, target
                with open(draft, "xb") as file:
                    _fill(file, content)
                with suppress(FileNotFoundError):
                    os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        _move_into_place(drafts)
    finally:
        for draft, _ in drafts.values():
            with suppress(OSError):
                os.remove(draft)


def _move_into_place(drafts: dict[str, tuple[str, str]]) -> None:
    try:
        for path, (draft, target) in drafts.items():
            with blaming(path, "write"):
                os.replace(draft, target)
    except KeyboardInterrupt:
        # Files that belong together must not be left half old and half new.
        for draft, target in drafts.values():
            with suppress(FileNotFoundError):
                os.replace(draft, target)
        raise


def is_stream(path: str) -> bool:
    """Devices and pipes cannot be replaced; nor may the file behind `/dev/stdout`, which a shell has open."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _fill(file: BinaryIO, content: str | bytes | Writer) -> None:
    if callable(content):
        content(file)
    else:
        file.write(encode(content) if isinstance(content, str) else content)


def encode(text: str) -> bytes:
    """UTF-8, with any bytes that were not UTF-8 in the input put back as they were."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")
