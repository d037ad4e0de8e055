"""Comparing two programs by structure."""

from pirc.diff.comparison import ProgramDiff, compare
from pirc.diff.differences import Change, OpDifference

__all__ = ["Change", "OpDifference", "ProgramDiff", "compare"]
