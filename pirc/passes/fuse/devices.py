"""Support for fused ops that not every CPU runs. A named pass makes them, and the preset `fuse` only with {gpu}."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

from pirc.ir import DType, Value
from pirc.passes.options import option
from pirc.patterns import Match, Refusal, Rule, apply_rules
from pirc.rewrite.rewriter import Rewriter

HALF_PRECISION = (DType.FLOAT16, DType.BFLOAT16)


@dataclass(frozen=True)
class DeviceOptions:
    """The options of a pass whose fused ops may need a GPU."""

    gpu: bool = option(True, help="make ops that need a GPU; the preset `fuse` turns it off")


def apply_on_device(rewriter: Rewriter, rules: Sequence[Rule], options: DeviceOptions, need: str = "a GPU") -> None:
    """Apply the rules if the options allow it. Otherwise report each match as a missed rewrite."""

    def withheld(rule: Rule) -> Rule:
        def refuse(match: Match) -> None:
            if rule.build(match) is not None:
                raise Refusal(f"the fused op needs {need}; `fuse{{gpu}}` allows it")

        other = copy(rule)
        other.build = refuse
        return other

    if options.gpu or rewriter.report.wants_remarks:
        apply_rules(rewriter, rules if options.gpu else list(map(withheld, rules)))


def require_dtype(match: Match, values: list[Value], dtypes: tuple[DType, ...]) -> None:
    """Refuse the match unless the values share one of these dtypes."""
    found = list(dict.fromkeys(match.type(value).dtype for value in values))
    if len(found) > 1 or found[0] not in dtypes:
        raise Refusal(f"the fused kernel takes one of {', '.join(dtypes)}, not {' and '.join(found)}")
