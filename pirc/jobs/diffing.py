"""Comparing the programs in two files, or in two trees of files, by structure."""

from __future__ import annotations

import filecmp
import gc
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, permutations, zip_longest
from typing import Literal

from pirc.diff import ProgramDiff
from pirc.errors import Diagnostic, Location, PirError, Source
from pirc.ir import Program
from pirc.jobs.folders import files_under, is_meant_as_model
from pirc.jobs.reading import Listener, Origin, announce
from pirc.loading import find_programs
from pirc.saved import MODEL_SUFFIXES, model_named_by, weights_path
from pirc.text.decoding import read_text

Comparer = Callable[[Program, Program], ProgramDiff]
Found = ProgramDiff | PirError | Literal["files_added", "files_removed"]

# In a tree, a file with such a name must be readable. Any other is compared if it turns out to be a program.
_PROGRAM_NAME = re.compile(r"(\.pir|\.pdmodel|(^|/)model\.json)(\.gz|\.xz)?$")


def compare_files(
    sides: tuple[Origin, Origin], comparer: Comparer, paddle_version: str | None, listener: Listener
) -> ProgramDiff:
    """Read two programs, and compare them by structure."""
    first, second = sides
    is_plain = all(os.path.isfile(side.path) and not model_named_by(side.path) for side in sides)
    # In CI most files have not changed at all.
    if is_plain and first.choice == second.choice and _are_identical(first.path, second.path):
        ops = (program := first.read(paddle_version, listener)).walk()
        return ProgramDiff(program, program, ops, ops, dict(zip(ops, ops, strict=True)), [], [], [], frozenset())
    return comparer(_read(first, second, paddle_version, listener), _read(second, first, paddle_version, listener))


def _read(side: Origin, other: Origin, paddle_version: str | None, listener: Listener) -> Program:
    # Git names the null device for the missing side of a new or deleted file.
    if side.path in (os.devnull, "/dev/null"):
        return Program(Source(side.path))
    # A directory that is compared with a file stands for its file of that name.
    inside = os.path.join(side.path, os.path.basename(other.path))
    return (side._replace(path=inside) if os.path.isfile(inside) else side).read(paddle_version, listener)


def plain_diff(paths: tuple[str, str], titles: tuple[str, str], context: int) -> str:
    """Return a diff of the lines of two files, for when one of them is not a program."""
    from difflib import unified_diff

    with suppress(PirError):
        old, new = map(read_text, paths)
        if "\0" not in old + new:
            return "\n".join(unified_diff(old.splitlines(), new.splitlines(), *titles, n=context, lineterm=""))
    return f"Files {titles[0]} and {titles[1]} differ"


def compare_trees(
    sides: tuple[Origin, Origin], comparer: Comparer, paddle_version: str | None, listener: Listener
) -> Iterator[tuple[str, tuple[str, str], Found]]:
    """Yield the name, the two paths and the comparison of each program that is not identical in both trees."""
    olds, news = (files_under(side.path) for side in sides)
    for name in sorted(olds | news):
        names = _paired(name, olds, news)
        if name != names[0]:
            continue
        old, new = (side._replace(path=os.path.join(side.path, own)) for side, own in zip(sides, names, strict=True))
        present = [origin for origin, own, tree in zip((old, new), names, (olds, news), strict=True) if own in tree]
        if len(present) == 2 and old.choice == new.choice and _are_identical(old.path, new.path):
            weights = weights_path(old.path), weights_path(new.path)
            if not any(map(os.path.exists, weights)) or _are_identical(*weights):
                continue
        programs, errors = _read_all(present, paddle_version, listener)
        paths = old.path, new.path
        if errors and any(map(_is_unpicked_log, present)):
            for number, found in _compare_logs((old, new), present, comparer, paddle_version, listener):
                yield f"{name}#{number}", paths, found
        elif errors and (
            programs or _PROGRAM_NAME.search(name) or any(is_meant_as_model(each.path) for each in present)
        ):
            yield name, paths, errors[0]
        elif errors:
            listener.warn([Diagnostic("note", Location(present[0].path), f"not compared: {errors[0].message}")])
        elif len(programs) == 2:
            yield name, paths, comparer(*programs)
        else:
            yield name, paths, "files_removed" if name in olds else "files_added"
        del programs, errors
        gc.collect()


def _is_unpicked_log(origin: Origin) -> bool:
    with suppress(PirError):
        return origin.choice is None and len(list(islice(find_programs(origin.path), 2))) == 2
    return False


def _compare_logs(
    sides: tuple[Origin, Origin],
    present: list[Origin],
    comparer: Comparer,
    paddle_version: str | None,
    listener: Listener,
) -> Iterator[tuple[int, Found]]:
    """Compare the programs of two logs in order, and yield the number and the outcome of each."""
    number = 0
    try:
        logs = [find_programs(side.path) if side in present else () for side in sides]
        for number, (old, new) in enumerate(zip_longest(*logs), 1):
            if old is None or new is None:
                yield number, "files_added" if old is None else "files_removed"
            else:
                yield number, comparer(*(announce(dump.parse(), paddle_version, listener) for dump in (old, new)))
                gc.collect()
    except PirError as error:
        yield max(number, 1), error


def tree_files(sides: tuple[Origin, Origin]) -> list[str]:
    """List the files that comparing two trees reads. Pages are left out, so that a new one may replace an old one."""
    return [
        os.path.join(side.path, name) for side in sides for name in files_under(side.path) if not name.endswith(".html")
    ]


def _paired(name: str, olds: set[str], news: set[str]) -> tuple[str, str]:
    """Return a file's name in each tree. A converted model has one suffix in the first and another in the second."""
    stem, suffix = os.path.splitext(name)
    for before, after in permutations([stem + each for each in MODEL_SUFFIXES]) if suffix in MODEL_SUFFIXES else ():
        if before in olds and after in news and before not in news and after not in olds:
            return before, after
    return name, name


def _read_all(
    origins: list[Origin], paddle_version: str | None, listener: Listener
) -> tuple[list[Program], list[PirError]]:
    programs, errors = [], []
    for origin in origins:
        try:
            programs.append(origin.read(paddle_version, listener))
        except PirError as error:
            errors.append(error)
    return programs, errors


def _are_identical(first: str, second: str) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False  # reading it as a program says why
