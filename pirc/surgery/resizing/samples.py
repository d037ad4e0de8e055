"""Runs a program before and after its batch changes, to see that each sample gets what the export gives it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from pirc.check.evidence import dtype_of
from pirc.check.rounding import MOST_AMPLIFICATION
from pirc.check.seeding import Seeder
from pirc.check.tolerance import Tolerance
from pirc.errors import PirError
from pirc.interp.interpreter import Interpreter
from pirc.interp.limits import Limits
from pirc.interp.random_streams import RandomStreams
from pirc.interp.storage import sized, tensor_types
from pirc.ir import Program

_MOST_ELEMENTS = 200_000_000  # in all the values of one run, which then takes some seconds
_MOST_TIPPED = 0.01  # the part of an output that rounding may change by tipping a comparison


class BatchAxis(NamedTuple):
    """Where an output has the batch: on this axis, between two other factors."""

    axis: int
    outer: int = 1
    inner: int = 1


def sample_picks(count: int, is_coupled: bool) -> list[int]:
    """The batch to try, as positions among the export's `count` samples. Of a batch of 1 there are two runs.

    If the program takes an extreme over its batch, the batch keeps the samples that it has, and so that extreme.
    """
    if is_coupled:
        return [count - 1, *range(count)]
    return [1, 0] if count == 1 else [count - 1, 0, 0] if count == 2 else [count - 1, 0]


def mixed_output(
    exported: Program,
    resized: Program,
    count: int,
    picks: list[int],
    inputs: Mapping[str, int],
    outputs: Mapping[str, BatchAxis],
) -> str | None:
    """Name an output in which a sample gets wrong numbers. Returns None if none does, or the export cannot be run.

    `inputs` gives the batch axis of each input that has one. Raises RunError if only the resized program fails.
    """
    elements = sum(prod(sized(tensor, 8)) for value in exported.values() for tensor in tensor_types(value.type))
    if elements > _MOST_ELEMENTS:
        return None
    streams = RandomStreams()
    try:
        before, after = Interpreter(exported), Interpreter(resized)
        seeder = Seeder([before], {}, Limits())
        feeds = [seeder.inputs(0)]
        if len(set(picks)) > count:
            other = Seeder([before], {}, Limits(), seed=1).inputs(0)
            feeds.append(feeds[0] | {name: other[name] for name in inputs if name in other})
        runs = [before.run(feed, streams=streams, tolerates_types=True) for feed in feeds]
    except PirError:
        return None
    batch = {
        name: _picked([feed[name] for feed in feeds], BatchAxis(axis), picks)
        for name, axis in inputs.items()
        if name in feeds[0]
    }
    got = after.run(feeds[0] | batch, tolerates_types=True)
    for output in before.outputs if not streams.has_drawn else ():
        if output.name in outputs:
            expected = _picked([run.outputs[output.name] for run in runs], outputs[output.name], picks)
            actual = got.outputs[output.name]
            if expected.shape != actual.shape:
                return output.name
            gap = Tolerance().gap(expected, actual, dtype_of(output.value, actual), slack=MOST_AMPLIFICATION)
            if gap.differing_count > _MOST_TIPPED * actual.size:
                return output.name
    return None


def _picked(arrays: Sequence[Any], where: BatchAxis, picks: list[int]) -> Any:
    before, after = arrays[0].shape[: where.axis], arrays[0].shape[where.axis + 1 :]
    split = [array.reshape(*before, where.outer, -1, where.inner, *after) for array in arrays]
    return np.concatenate(split, where.axis + 1).take(picks, where.axis + 1).reshape(*before, -1, *after)
