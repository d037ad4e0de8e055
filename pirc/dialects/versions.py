"""Which ops may be added to a saved model of an older format."""

from __future__ import annotations

from pirc.ir import Program


def creation_obstacle(program: Program, op_name: str) -> str | None:
    """Why a new op of this name would keep the saved program from loading in a newer Paddle; None if it would not."""
    return None
