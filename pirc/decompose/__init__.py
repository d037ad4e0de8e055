"""An op in terms of simpler ones, for any consumer that lacks it. Each is written once, in PIR.

registry.py     finds a decomposition, and puts it in the op's place
newer.py        ops that Paddle 3.0 lacks
resizing.py     interpolation by Paddle's formula
rounding.py     the two ways to round a half
terms.py        formulas with Python's operators
The other modules hold, by family, the ops that other formats lack.
"""

from pirc.decompose import elementwise, formulas, fused, layers, layout, losses, newer, norms  # noqa: F401
from pirc.decompose.registry import DECOMPOSITIONS, decompose, decompose_all

__all__ = ["DECOMPOSITIONS", "decompose", "decompose_all"]
