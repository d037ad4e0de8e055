"""Comparing two programs by structure."""

from pirc.diff.comparison import Change, Comparison, compare
from pirc.diff.differences import Difference

__all__ = ["Change", "Comparison", "Difference", "compare"]
