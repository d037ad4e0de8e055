"""Lark parsers for the grammars that ship with pirc, and the cache of their tables."""

from __future__ import annotations

import os
import sys
import zlib
from typing import Any

import lark

_PACKAGE = os.path.dirname(__file__)


def grammar_text(name: str) -> str:
    """Read a grammar, from an installed package or from a checkout."""
    # A wheel holds the grammars inside the package; an editable install leaves them at the top level.
    inside = os.path.join(_PACKAGE, "grammar", name)
    with open(inside if os.path.exists(inside) else os.path.join(_PACKAGE, "..", "grammar", name), "rb") as file:
        return file.read().decode()


def lalr_parser(name: str, starts: list[str], transformer: Any) -> lark.Lark:
    """Build a parser that applies the transformer as it parses.

    Building its tables is slow, so they are cached where that is safe.
    """
    grammar = grammar_text(name)
    key = zlib.crc32(f"{grammar}{starts}{lark.__version__}{sys.version_info[:2]}".encode())
    folder = _cache_folder()
    cache = os.path.join(folder, f"{name}-{key:08x}.lark") if folder else False
    return lark.Lark(grammar, parser="lalr", start=starts, transformer=transformer, cache=cache)


def _cache_folder() -> str | None:
    """Return a folder that only this user can write, since a pickle from any other could run a stranger's code."""
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    folder = os.path.join(base, "pirc")
    if not os.path.isabs(folder):
        return None
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.stat(folder)
    except OSError:
        return None
    is_private = not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
    return folder if is_private else None
