"""Reads and writes saved models, which are a `model.json` and a `model.pdiparams`.

This module only recognises their files, and the old `model.pdmodel` too. Every input passes through it, so it imports
little.
"""

from __future__ import annotations

import os
from contextlib import suppress

from pirc.errors import Location, PirError, listed
from pirc.text.decoding import encoding_of

WEIGHTS_SUFFIX = ".pdiparams"
MODEL_SUFFIXES = (".json", ".pdmodel")  # where both are there, Paddle 3 takes the first
_UNSUFFIXED = {"__model__": "__params__", "model": "params"}  # as Paddle 1 named a model and its weights

_HEAD_BYTES = 256
# The protobuf of Paddle 2 opens with block 0, whose parent is -1.
_FIRST_PROTOBUF_BLOCK = b"\x08\x00\x10\xff\xff"


class UnfetchedWeights(PirError):
    """A Git LFS pointer stands in the place of a model's weights."""


def is_model_json(head: str) -> bool:
    """Whether a file that starts with this text is the JSON of a saved model."""
    return "".join(head[:_HEAD_BYTES].split()).startswith(('{"base_code"', '{"program":{'))


def is_pdmodel(data: bytes) -> bool:
    """Whether a file that starts with these bytes is a model in the old format."""
    return data.startswith(b"\n") and _FIRST_PROTOBUF_BLOCK in data[:12]


def is_old_model_file(path: str) -> bool:
    """Whether the file is a `.pdmodel`.

    The suffix counts as well as the content, so that a damaged model is not read as text.
    """
    has_suffix = path.lower().endswith(".pdmodel") and os.path.isfile(path)
    return is_pdmodel(_head(path)) or (has_suffix and not is_model_json(head_text(path)))


def _is_model(path: str) -> bool:
    return is_model_json(head_text(path)) or is_old_model_file(path)


def holds_tensors(path: str) -> bool:
    """Whether the file starts as a file of weights does, with a tensor header of version 0."""
    return _head(path).startswith(bytes(4))


def is_model_file(path: str) -> bool:
    """Whether a file found in a folder has both the name and the content of a saved model."""
    return (path.lower().endswith(MODEL_SUFFIXES) or os.path.basename(path) in _UNSUFFIXED) and _is_model(path)


def weights_path(model_path: str) -> str:
    """Return the path of the file that would hold all the weights of a model. It need not exist."""
    (stem, suffix), (folder, name) = os.path.splitext(model_path), os.path.split(model_path)
    if name in _UNSUFFIXED and os.path.exists(beside := os.path.join(folder, _UNSUFFIXED[name])):
        return beside
    return (stem if suffix.lower() in MODEL_SUFFIXES else model_path) + WEIGHTS_SUFFIX


def find_saved_model(path: str) -> str | None:
    """Return the path of the model's own file, if `path` is that file, its weights, their prefix or their folder."""
    if path == "-":
        return None
    if os.path.isdir(path):
        return _only_model_in(path)
    is_model, beside = _is_model(path), [path.removesuffix(WEIGHTS_SUFFIX) + suffix for suffix in MODEL_SUFFIXES]
    # A link to one file of a model stands for the model, unless the other file lies beside the link.
    is_alone = os.path.islink(path) and not any(map(os.path.exists, [weights_path(path)] if is_model else beside))
    if is_alone and (model := find_saved_model(os.path.realpath(path))):
        return model if os.path.exists(weights_path(model)) else path
    if is_model:
        return path
    is_weights = path.endswith(WEIGHTS_SUFFIX) and holds_tensors(path)
    if (is_weights or not os.path.exists(path)) and (model := next(filter(_is_model, beside), None)):
        return model
    if is_weights:
        raise PirError(Location(path), "these are a model's weights, and its .json or .pdmodel file is not beside them")
    return None


def passed_over(path: str, model: str) -> list[str]:
    """List the other models that `path` could have meant, given that it was resolved to `model`."""
    if os.path.isdir(path):
        others = _models_in(path)
    else:
        others = [] if path == model else list(filter(is_old_model_file, [os.path.splitext(model)[0] + ".pdmodel"]))
    return [other for other in others if other != model]


def model_named_by(path: str) -> str | None:
    """Like `find_saved_model`, but for an output.

    The name of a weights file stands for a model even before that exists.
    """
    with suppress(PirError):
        if model := find_saved_model(path):
            return model
    return path.removesuffix(WEIGHTS_SUFFIX) + ".json" if path.endswith(WEIGHTS_SUFFIX) else None


def files_to_replace(model_path: str) -> tuple[str, str]:
    """Return the paths that saving writes: the model and its weights.

    Links are followed only if both lead to the same model. Otherwise the linked file belongs to another model.
    """
    named = model_path, weights_path(model_path)
    real = os.path.realpath(model_path)
    is_whole = not os.path.lexists(named[1]) or os.path.realpath(named[1]) == weights_path(real)
    return (real, weights_path(real)) if os.path.islink(model_path) and is_whole else named


def head_text(path: str) -> str:
    """Return the first characters of a regular file, or nothing for any other path."""
    head = _head(path)
    return head.decode(encoding_of(head), "replace")


def _head(path: str) -> bytes:
    """Return the first bytes of a file.

    The result is empty for a pipe, which reading would consume, and for an unreadable file, which the text reader
    reports.
    """
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError:
        return b""


def _models_in(folder: str) -> list[str]:
    return list(filter(is_model_file, [os.path.join(folder, name) for name in sorted(os.listdir(folder))]))


def _only_model_in(folder: str) -> str | None:
    try:
        models = _models_in(folder)
    except OSError:
        return None
    # The predictor saves what it has made of a model beside that.
    models = [model for model in models if not os.path.basename(model).startswith("_optimized.")] or models
    models = [model for model in models if not is_old_model_file(model)] or models
    if len(models) > 1:
        remedy = "name one: " + listed([os.path.basename(path) for path in models], 8)
        raise PirError(Location(folder), f"this folder holds {len(models)} saved models", remedy=remedy)
    if not models:
        raise PirError(Location(folder), "this is a directory, and holds no saved model")
    return models[0]
