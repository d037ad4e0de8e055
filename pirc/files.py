"""Writing files atomically, and turning the system's errors into diagnostics."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

from pirc.errors import Location, PirError

Writer = Callable[[BinaryIO], object]


class _Draft(NamedTuple):
    path: str  # as the user gave it
    target: str
    new: str
    old: str  # where the target waits until all are in place


@contextmanager
def blaming(path: str, verb: str) -> Iterator[None]:
    """Turn an OSError into an error that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PirError(Location(path), f"cannot {verb} it: {error.strerror or error}") from None


def make_folder(path: str) -> None:
    """Create a folder and its parents, unless it exists."""
    with blaming(path, "create"):
        os.makedirs(path, exist_ok=True)


def write_file(path: str, content: str | bytes | Writer) -> None:
    """Write one file whole or not at all."""
    write_files({path: content})


def write_chunks(path: str, chunks: Iterable[str]) -> None:
    """Write pieces of text to one file, whole or not at all."""
    write_file(path, lambda file: file.writelines(map(encode, chunks)))


def write_files(contents: Mapping[str, str | bytes | Writer], *, follows_links: bool = True) -> None:
    """Write drafts beside the targets, and move them into place only once all are complete."""
    drafts: list[_Draft] = []
    try:
        for path, content in contents.items():
            with blaming(path, "write"):
                if is_stream(path):
                    with suppress(BrokenPipeError), open(path, "ab") as stream:
                        _fill(stream, content)
                    continue
                if not os.path.basename(path):  # resolving it would drop the slash
                    raise PirError(Location(path), "cannot write it: it names a folder", remedy="name a file")
                target = os.path.realpath(path) if follows_links else os.path.abspath(path)
                if any(target == draft.target for draft in drafts):
                    raise PirError(Location(path), "two outputs would be written to this one file")
                mode = stat.S_IMODE(os.stat(target).st_mode) if os.path.exists(target) else None
                # Renaming over a file asks only for its folder's permission.
                if mode is not None and not (mode & 0o222 and os.access(target, os.W_OK)):
                    raise PirError(Location(path), "cannot write it: it is read-only")
                stem = os.path.join(os.path.dirname(target), f".pirc-{os.urandom(6).hex()}")
                drafts.append(_Draft(path, target, f"{stem}.tmp", f"{stem}.old"))
                with open(drafts[-1].new, "xb") as file:
                    _fill(file, content)
                if mode is not None:
                    os.chmod(drafts[-1].new, mode)
        _move_into_place(drafts)
    finally:
        for draft in drafts:
            with suppress(OSError):
                os.remove(draft.new)


def _move_into_place(drafts: list[_Draft]) -> None:
    """Replace the targets. If one fails, restore the others, so that they are never part old and part new."""
    has_several = len(drafts) > 1
    try:
        for draft in drafts:
            with blaming(draft.path, "write"):
                if has_several and os.path.lexists(draft.target):
                    os.rename(draft.target, draft.old)
                os.replace(draft.new, draft.target)
    except BaseException:
        for draft in drafts if has_several else ():
            with suppress(OSError):
                if os.path.lexists(draft.old):
                    os.replace(draft.old, draft.target)
                elif not os.path.exists(draft.new):
                    os.remove(draft.target)
        raise
    for draft in drafts:
        with suppress(OSError):
            os.remove(draft.old)


def is_stream(path: str) -> bool:
    """Whether the path must be written directly, because it cannot be replaced.

    That holds for devices and pipes, and for the file behind `/dev/stdout`, which a shell has open.
    """
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _fill(file: BinaryIO, content: str | bytes | Writer) -> None:
    if callable(content):
        content(file)
    else:
        file.write(encode(content) if isinstance(content, str) else content)


def encode(text: str) -> bytes:
    """Encode text as UTF-8. Bytes that were not UTF-8 in the input are put back as they were."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # a lone surrogate, which a model's JSON can hold as an escape
        return text.encode("utf-8", "backslashreplace")
