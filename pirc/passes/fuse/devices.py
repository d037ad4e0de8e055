"""Fused ops that have no CPU kernel. A half-precision program needs a GPU anyway; a float32 one may not have one."""

from __future__ import annotations

from dataclasses import dataclass

from pirc.ir import DType, Value
from pirc.passes.options import option
from pirc.patterns import Match, Refusal

HALF_PRECISION = (DType.FLOAT16, DType.BFLOAT16)


@dataclass(frozen=True)
class DeviceOptions:
    gpu: bool = option(True, help="fuse float32 too, which then needs a GPU; the preset `fuse` turns it off")


def require_dtype(match: Match, values: list[Value], dtypes: tuple[DType, ...], options: DeviceOptions) -> None:
    found = list(dict.fromkeys(match.type(value).dtype for value in values))
    if len(found) > 1 or found[0] not in dtypes:
        raise Refusal(f"the fused kernel takes one of {', '.join(dtypes)}, not {' and '.join(found)}")
    if found[0] not in HALF_PRECISION and not options.gpu:
        raise Refusal("the fused op has no CPU kernel; `fuse{gpu}` allows it")
