"""A fault of Paddle's is one rule. `verify --target`, `opt --target` and the manual's table all read these."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pirc.ir import Operation
from pirc.targets import TARGETS
from pirc.targets.cure import Cure
from pirc.targets.lowering import Lowering

WITH_ONEDNN = tuple(name for name in TARGETS if name.endswith("+onednn"))


@dataclass(frozen=True)
class Fault:
    """`samples/faults/NAME.pir` shows it."""

    name: str
    targets: Sequence[str]
    pattern: str  # which ops it strikes
    symptom: str  # what Paddle then does, in its own words where it has any
    remedy: str  # what the cure does
    find: Callable[[Lowering], Iterable[Operation]]
    cure: Callable[[Cure], None]  # raises Refusal
    # The pattern and the symptom for one op, where more can be said of it than of all.
    particulars: Callable[[Operation, Lowering], tuple[str, str]] | None = None
