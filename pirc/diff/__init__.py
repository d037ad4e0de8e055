"""Comparing two programs by structure."""

from pirc.diff.comparison import Comparison, compare
from pirc.diff.differences import Change, Difference

__all__ = ["Change", "Comparison", "Difference", "compare"]
