"""Saved models: `model.json` and `model.pdiparams`, in and out.

This module only recognises them. Every input passes through it, so it imports little.
"""

from __future__ import annotations

import os
from contextlib import suppress

from pirc.errors import Location, PirError, listed

WEIGHTS_SUFFIX = ".pdiparams"

_HEAD_BYTES = 256
_BLANKS = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"  # with byte order marks, and the zero halves of UTF-16
# The protobuf of Paddle 2 opens with block 0, whose parent is -1.
_FIRST_PROTOBUF_BLOCK = b"\x08\x00\x10\xff\xff"


def is_model_json(data: bytes) -> bool:
    """Whether a file that starts with these bytes is the JSON of a saved model."""
    return data[:_HEAD_BYTES].translate(None, _BLANKS).startswith((b'{"base_code"', b'{"program":{'))


def is_model_file(path: str) -> bool:
    return path.lower().endswith(".json") and is_model_json(_head(path))


def weights_path(model_path: str) -> str:
    stem, suffix = os.path.splitext(model_path)
    return (stem if suffix.lower() == ".json" else model_path) + WEIGHTS_SUFFIX


def find_saved_model(path: str) -> str | None:
    """The path of the JSON file, if `path` is that file, its weights, their common prefix or their folder."""
    if path == "-":
        return None
    if os.path.isdir(path):
        return _only_model_in(path)
    head = _head(path)
    # A link to one file of a model stands for the model, unless the other file lies beside the link.
    other = weights_path(path) if is_model_json(head) else path.removesuffix(WEIGHTS_SUFFIX) + ".json"
    if os.path.islink(path) and not os.path.exists(other) and (model := find_saved_model(os.path.realpath(path))):
        return model if os.path.exists(weights_path(model)) else path
    if is_model_json(head):
        return path
    _refuse_old_format(path, head)
    is_weights = path.endswith(WEIGHTS_SUFFIX) and head.startswith(bytes(4))
    if is_weights or not os.path.exists(path):
        beside = (path.removesuffix(WEIGHTS_SUFFIX) if is_weights else path) + ".json"
        if is_model_json(_head(beside)):
            return beside
    if is_weights:
        raise PirError(Location(path), "these are a model's weights, and its .json file is not beside them")
    return None


def model_named_by(path: str) -> str | None:
    """As `find_saved_model`, for a name that is to be written: weights name a model even before there is one."""
    with suppress(PirError):
        if model := find_saved_model(path):
            return model
    return path.removesuffix(WEIGHTS_SUFFIX) + ".json" if path.endswith(WEIGHTS_SUFFIX) else None


def files_to_replace(model_path: str) -> tuple[str, str]:
    """The JSON and the weights. Links are followed only to a whole model: half of one belongs to another."""
    named = model_path, weights_path(model_path)
    real = os.path.realpath(model_path)
    is_whole = not os.path.lexists(named[1]) or os.path.realpath(named[1]) == weights_path(real)
    return (real, weights_path(real)) if os.path.islink(model_path) and is_whole else named


def _head(path: str) -> bytes:
    """Nothing for a pipe, which reading would use up, or for a file whose fault the text reader will word."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError:
        return b""


def _refuse_old_format(path: str, head: bytes) -> None:
    if head.startswith(b"\n") and _FIRST_PROTOBUF_BLOCK in head[:12]:
        remedy = "export it again with Paddle 3, whose paddle.jit.save writes a .json file"
        raise PirError(Location(path), "this is a .pdmodel, the protobuf format from before PIR", remedy=remedy)


def _only_model_in(folder: str) -> str | None:
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return None
    models = list(filter(is_model_file, paths))
    if len(models) > 1:
        remedy = "name one: " + listed([os.path.basename(path) for path in models], 8)
        raise PirError(Location(folder), f"this folder holds {len(models)} saved models", remedy=remedy)
    if models:
        return models[0]
    for path in paths:
        if path.endswith((".pdmodel", "__model__")):
            _refuse_old_format(path, _head(path))
    raise PirError(Location(folder), "this is a directory, and holds no saved model")
