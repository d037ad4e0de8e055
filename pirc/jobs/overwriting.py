"""The one place that decides, before anything is written, whether an output may replace the file in its way.

No output replaces a file that the command reads, another output, or weights that another model needs. The exception is
a program that is written over the very one that it was made from.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from pirc.errors import Location, PirError
from pirc.files import is_stream
from pirc.formats import FORMATS
from pirc.saved import WEIGHTS_SUFFIX, files_to_replace, holds_tensors, model_named_by, weights_path

_REMEDY = "choose another name"
_WEIGHTED_SUFFIXES = (".json", ".pdmodel")  # of the formats that keep their weights in a second file


class Planned(NamedTuple):
    """An output that a command is going to write."""

    path: str | None  # None or `-` for stdout
    form: str | None = None  # the name of its format, if it is a program
    made_from: str | None = None  # the input that it may replace
    has_weights: bool = True  # if its format keeps them in a second file, that is written or removed


def require_harmless(outputs: Iterable[Planned], reads: Iterable[str] = ()) -> None:
    """Raise an error for the first output that would destroy a file. `reads` are named as on the command line."""
    outputs = list(outputs)
    readers: dict[str, list[str]] = {}
    for path in reads if any(output.path for output in outputs) else ():
        for file in _files_of(path):
            readers.setdefault(file, []).append(path)
    written: set[str] = set()
    for output in outputs:
        if output.path is None or output.path == "-" or is_stream(output.path):
            continue
        own = set(_files_of(output.made_from)) if output.made_from else set()
        files = _replaced_files(output.path, output)
        for file in files:
            if file in written:
                raise PirError(Location(output.path), "the command uses this file for two things", remedy=_REMEDY)
            if others := [path for path in readers.get(file, ()) if path != output.made_from or files[0] not in own]:
                message = f"writing this would replace {os.path.basename(file)}, which the command reads as {others[0]}"
                raise PirError(Location(output.path), message, remedy=_REMEDY)
        written.update(files)


def _files_of(path: str) -> Iterator[str]:
    """Yield the real paths of the files that are read for an input."""
    if path == "-":
        return
    model = model_named_by(path)
    yield os.path.realpath(model or path)
    if model is None:
        return
    from pirc.jobs.companions import companion_files

    yield os.path.realpath(weights_path(model))
    yield from map(os.path.realpath, companion_files(model) if os.path.isfile(model) else ())
    # A model may have a file for each weight.
    if not os.path.exists(weights_path(model)):
        yield from map(os.path.realpath, filter(holds_tensors, _listing(os.path.dirname(model))))


def _listing(folder: str) -> list[str]:
    with suppress(OSError):
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder or "."))]
    return []


def _replaced_files(path: str, output: Planned) -> list[str]:
    """Return the real paths that an output replaces, the model's own file first.

    Raises PirError if one of them belongs to another model.
    """
    if output.form not in FORMATS or FORMATS[output.form].suffix not in _WEIGHTED_SUFFIXES:
        if model_named_by(path):
            message = "this names a saved model, which writing anything else here would destroy or hide"
            raise PirError(Location(path), message, remedy=_REMEDY)
        return [os.path.realpath(path)]
    model, weights = map(_unfollowed, files_to_replace(path))
    if output.has_weights and os.path.lexists(weights):
        owners = [each for each in _users_of(weights) if each != model]
        if owners or not os.path.lexists(model):
            whose = f"which {os.path.basename(owners[0])} needs" if owners else "whose model is not known"
            message = f"writing this would replace {os.path.basename(weights)}, {whose}"
            raise PirError(Location(path), message, remedy="choose another name or folder")
    return [model, weights] if output.has_weights else [model]


def _unfollowed(path: str) -> str:
    """Resolve the folder but not the file: saving a model replaces a link, and not the link's target."""
    return os.path.join(os.path.realpath(os.path.dirname(path) or "."), os.path.basename(path))


def _users_of(weights: str) -> Iterator[str]:
    """The models beside a file of weights that would load it, by their name or through a link."""
    for path in _listing(os.path.dirname(weights)):
        if path.lower().endswith(_WEIGHTED_SUFFIXES):
            own = os.path.splitext(path)[0] + WEIGHTS_SUFFIX
            is_linked = os.path.islink(own) and os.path.realpath(own) == weights and not os.path.islink(path)
            if own == weights or is_linked:
                yield path
