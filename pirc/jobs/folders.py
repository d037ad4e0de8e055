"""Finding the programs under a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from pirc.errors import Location, PirError
from pirc.files import blaming
from pirc.saved import WEIGHTS_SUFFIX, head_text, is_model_file, model_named_by

_PRINTED = re.compile(r"\.pir(\.gz|\.xz)?$")
_USUAL_NAMES = ("model", "inference")


def files_under(root: str) -> set[str]:
    """The relative paths of the files that are not hidden. A saved model is its JSON file, without the weights."""

    def refuse(error: OSError) -> None:
        with blaming(error.filename, "read"):
            raise error

    names = set()
    above = {root: {os.path.realpath(root)}}  # so that a link to a folder further up is not followed for ever
    for folder, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        seen = above.pop(folder)
        real = {name: os.path.realpath(os.path.join(folder, name)) for name in folders if not name.startswith(".")}
        folders[:] = [name for name, path in real.items() if not any(_holds(path, each) for each in seen)]
        above |= {os.path.join(folder, name): seen | {real[name]} for name in folders}
        for name in files:
            path = os.path.join(folder, name)
            is_file = os.path.isfile(path) or not os.path.exists(path)  # a broken link is a file that was meant
            if not name.startswith(".") and not name.endswith(WEIGHTS_SUFFIX) and is_file:
                names.add(os.path.relpath(path, root).replace(os.sep, "/"))
    return names


def _holds(folder: str, path: str) -> bool:
    return os.path.commonpath([folder, path]) == folder


def programs_among(paths: Iterable[str]) -> Iterator[str]:
    """Yield each file, and for each folder its `.pir` files and saved models.

    A folder that has none is yielded itself, so that reading it gives the error.
    """
    for path in paths:
        inside = [os.path.join(path, name) for name in sorted(files_under(path))] if os.path.isdir(path) else []
        yield from [each for each in inside if _PRINTED.search(each) or is_meant_as_model(each)] or [path]


def is_meant_as_model(path: str) -> bool:
    """Whether the file should be a model. An empty or cut-off one counts too, so that its error is reported."""
    stem, suffix = os.path.splitext(path)
    if suffix.lower() != ".json":
        return suffix.lower() == ".pdmodel" or is_model_file(path)
    if is_model_file(path) or os.path.lexists(stem + WEIGHTS_SUFFIX):
        return True
    # A file of this name that starts as JSON, and is not Paddle's, belongs to another framework.
    return os.path.basename(stem) in _USUAL_NAMES and not head_text(path).lstrip().startswith(("{", "["))


def is_tree(path: str) -> bool:
    """Whether it is a folder that stands for the programs under it, rather than for one saved model."""
    return os.path.isdir(path) and not model_named_by(path) and next(programs_among([path])) != path


def mirrored(paths: list[str], given: Iterable[str], folder: str) -> list[str]:
    """Return each file's path in a copy of their tree. The tree's root is no deeper than any folder in `given`."""
    whole = [os.path.abspath(path) for path in paths]
    root = os.path.commonpath([*map(os.path.dirname, whole), *map(os.path.abspath, filter(os.path.isdir, given))])
    places = [os.path.join(folder, re.sub(r"\.(gz|xz)$", "", os.path.relpath(path, root))) for path in whole]
    if len(set(places)) < len(places):
        twice = next(place for place in places if places.count(place) > 1)
        raise PirError(Location(twice), "two of the inputs would be written here")
    return places
