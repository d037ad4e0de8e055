"""The files beside a saved model that its consumers need, such as PaddleOCR's `inference.yml`."""

from __future__ import annotations

import filecmp
import os
import re
import shutil
from functools import partial
from typing import BinaryIO

from pirc.errors import Diagnostic, Location
from pirc.files import blaming, write_files
from pirc.saved import is_model_file

# What Paddle's toolkits put beside a model: settings, a tokenizer, and lists of labels or characters.
_COMPANION = re.compile(
    r"[^.].*\.ya?ml|(\w*config|tokenizer\w*|\w*tokens\w*|vocab|label\w*)\.json|\w*piece[\w.]*\.model|tokenizer\.model"
    r"|[\w.-]*(label|dict|keys|vocab|merges|class)[\w.-]*\.txt",
    re.IGNORECASE,
)


def copy_companions(model: str, out: str) -> list[Diagnostic]:
    """Copy the companion files from one model's folder to another's. A file that is there already is kept."""
    source, target = (os.path.dirname(path) or "." for path in (model, out))
    if not os.path.isfile(model) or not os.path.isfile(out) or os.path.samefile(source, target):
        return []
    warnings, copies = [], {}
    for old in companion_files(model):
        new = os.path.join(target, os.path.basename(old))
        if not os.path.lexists(new):
            copies[new] = partial(_copy, old)
        elif not (os.path.isfile(new) and filecmp.cmp(old, new, shallow=False)):
            message = f"this file was kept, though it differs from {old}"
            warnings.append(Diagnostic("warning", Location(new), message, "remove it to have it copied"))
    write_files(copies)
    return warnings


def companion_files(model: str) -> list[str]:
    """List a model's companion files. In a folder of several models, those are the files that have its name."""
    folder = os.path.dirname(model) or "."
    with blaming(folder, "read"):
        names = [name for name in sorted(os.listdir(folder)) if os.path.isfile(os.path.join(folder, name))]
    models = {_stem(name) for name in names if is_model_file(os.path.join(folder, name))}
    own = _stem(os.path.basename(model))
    return [
        os.path.join(folder, name)
        for name in names
        if _COMPANION.fullmatch(name) and (models <= {own} or _stem(name) == own)
        if not is_model_file(os.path.join(folder, name))
    ]


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _copy(path: str, into: BinaryIO) -> None:
    with blaming(path, "read"):
        file = open(path, "rb")  # noqa: SIM115  (an error in writing is not this file's)
    with file:
        shutil.copyfileobj(file, into)
