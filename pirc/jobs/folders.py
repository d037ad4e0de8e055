"""Finding the programs under a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from pirc.errors import Location, PirError
from pirc.files import blaming
from pirc.saved import is_model_file, model_named_by

_PRINTED = re.compile(r"\.pir(\.gz|\.xz)?$")


def files_under(root: str) -> set[str]:
    """The relative paths of the files that are not hidden. A saved model is its JSON file, without the weights."""

    def refuse(error: OSError) -> None:
        with blaming(error.filename, "read"):
            raise error

    names = set()
    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            path = os.path.join(folder, name)
            if not name.startswith(".") and not name.endswith(".pdiparams") and os.path.isfile(path):
                names.add(os.path.relpath(path, root).replace(os.sep, "/"))
    return names


def programs_among(paths: Iterable[str]) -> Iterator[str]:
    """Each file, and for each folder its `.pir` files and saved models. One that has none stays, for its error."""
    for path in paths:
        inside = [os.path.join(path, name) for name in sorted(files_under(path))] if os.path.isdir(path) else []
        yield from [each for each in inside if _PRINTED.search(each) or is_model_file(each)] or [path]


def is_tree(path: str) -> bool:
    """Whether it is a folder that stands for the programs under it, rather than for one saved model."""
    return os.path.isdir(path) and not model_named_by(path) and next(programs_among([path])) != path


def mirrored(paths: list[str], given: Iterable[str], folder: str) -> list[str]:
    """For each file, its place in a copy of their tree. The tree's root is no deeper than any folder in `given`."""
    whole = [os.path.abspath(path) for path in paths]
    root = os.path.commonpath([*map(os.path.dirname, whole), *map(os.path.abspath, filter(os.path.isdir, given))])
    places = [os.path.join(folder, re.sub(r"\.(gz|xz)$", "", os.path.relpath(path, root))) for path in whole]
    if len(set(places)) < len(places):
        twice = next(place for place in places if places.count(place) > 1)
        raise PirError(Location(twice), "two of the inputs would be written here")
    return places
