"""An op in terms of simpler ones, for any consumer that lacks it. Each is written once, in PIR."""

from pirc.decompose.ops import DECOMPOSITIONS, decompose

__all__ = ["DECOMPOSITIONS", "decompose"]
