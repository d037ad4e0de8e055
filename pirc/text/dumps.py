"""A program that was found in a file, and choosing among several."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pirc.errors import Diagnostic, Location, PirError, counted
from pirc.ir import Program


class Dump(NamedTuple):
    """One program of a log. It holds its own text, so code that streams a log should keep only a few."""

    number: int  # from 1, as `--program` counts
    title: str
    first_line: int
    last_line: int
    parse: Callable[[], Program]  # a new graph each time, with the reader's warnings
    writer: str = ""  # tells apart the ranks that share a log
    is_whole_file: bool = True  # its file holds nothing else

    @property
    def short_title(self) -> str:
        """The title without a logger's prefix, a banner's boilerplate and rules."""
        title = re.sub(r"^.*?\.\w+:\d+\] |IRPrinting on (?:builtin\.module )?", "", self.title)
        return " ".join(title.split()).strip("-=:*/# ")


def choose(dumps: Iterable[Dump], choice: int | str | None, path: str) -> Dump:
    """Return the dump that has this number, or this text in its title. With no choice, return the only dump.

    Raises PirError, listing the candidates, unless exactly one dump fits best.
    """
    words = _words("" if choice is None else str(choice))
    number = int(words) if words.removeprefix("-").isdecimal() and len(words) < 20 else None
    listing: list[str] = []
    best: Dump | None = None
    best_rank = 1
    matches: list[str] = []
    for dump in dumps:
        if dump.number == number:
            return dump
        listing.append(f"{dump.number:>3}  line {dump.first_line}  {dump.short_title[-100:]}".rstrip())
        rank = 0 if number is not None else max(_rank(words, _words(t)) for t in (dump.title, dump.short_title))
        if rank > best_rank or (rank == best_rank and best is None):
            best, best_rank, matches = dump, rank, []
        if rank == best_rank:
            matches.append(listing[-1])
    if best is not None and len(matches) == 1:
        return best
    if choice is None:
        message = f"this file holds {counted(len(listing), 'program')}"
    elif matches:
        message = f"{counted(len(matches), 'program')} have '{choice}' in their title"
    else:
        wanted = f"'{choice}' in its title" if number is None else f"the number {number}"
        message = f"no program has {wanted}; this file holds {len(listing):,}"
    notes = [Diagnostic("note", None, entry) for entry in matches or listing]
    raise PirError(Location(path), message, remedy="pick one with --program N; `pirc log` lists them", more=notes)


def _words(title: str) -> str:
    return " ".join(title.casefold().split()).rstrip("-=:* ").lstrip("=* ")


def _rank(words: str, title: str) -> int:
    """Score a match. A whole title beats whole words of a title, and those beat any other part."""
    if not words:
        return 1
    return (words in title) + (f" {words} " in f" {title} ") + (words == title)
