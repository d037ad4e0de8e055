"""A folder of rank programs: `rank0.pir`, `rank1.pir`… and `rings.json`."""

from __future__ import annotations

import os
import re

from pirc.distributed.communication import Ranks, Rings
from pirc.errors import Location, PirError
from pirc.files import blaming
from pirc.jobs.reading import Listener, Origin, read_json

RINGS_FILE = "rings.json"
_RANK_FILE = re.compile(r"rank(0|[1-9][0-9]{0,8})\.pir")


def rank_files(folder: str) -> dict[int, str]:
    """Return the path of each rank's program. The result is empty unless `folder` is a folder of ranks."""
    with blaming(folder, "read"):
        names = filter(None, map(_RANK_FILE.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ()))
    return dict(sorted((int(name[1]), os.path.join(folder, name[0])) for name in names))


def read_ranks(folder: str, paddle_version: str | None, listener: Listener) -> Ranks:
    """Read the program of each rank in a folder, and its rings."""
    programs = {rank: Origin(path).read_valid(paddle_version, listener) for rank, path in rank_files(folder).items()}
    path = os.path.join(folder, RINGS_FILE)
    return Ranks(programs, _read_rings(path) if os.path.exists(path) else None)


def _read_rings(path: str) -> Rings:
    form = 'it reads like {"0": {"12": [0, 1]}, "1": {"12": [0, 1]}}: for each rank, the ranks of each ring id'
    try:
        listed = read_json(path, form).items()
        rings = {int(rank): {int(key): tuple(ring) for key, ring in own.items()} for rank, own in listed}
    except (AttributeError, TypeError, ValueError):
        raise PirError(Location(path), "these are not rings", remedy=form) from None
    for rank, own in rings.items():
        for ring_id, ring in own.items():
            if any(type(member) is not int for member in ring) or len(set(ring)) < len(ring):
                raise PirError(Location(path), f"ring {ring_id} of rank {rank} must list different ranks", remedy=form)
    return rings
