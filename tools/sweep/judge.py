"""Runs graphs in Paddle. Making a predictor costs far more than running one, so many graphs go into one model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pirc.engines.client import Outcome, Paddle
from pirc.ir import Program
from pirc.ir.program import clone_ops
from pirc.ops.builder import Builder
from pirc.ops.ports import number_fetches
from pirc.ops.structure import DATA, FETCH, PARAMETER
from pirc.ops.table import table_for
from pirc.ops.versions import format_version
from pirc.saved.weights import Weights
from tools.differential.judge import difference
from tools.sweep.graph import Graph


class Trial(NamedTuple):
    name: str
    graph: Graph
    model: Program  # the graph's program, or what a pipeline made of it


def merged(trials: Sequence[Trial]) -> tuple[Program, list[dict[str, Any]]]:
    """One model of them all, and its feeds: one size, the other, and the first again."""
    whole, weights, feeds = Program(), Weights(), [dict[str, Any]() for _ in range(3)]
    # For an older target, a model keeps its format if none of its ops needs converting.
    oldest = min((trial.model for trial in trials), key=lambda model: format_version(model) or 0)
    whole.saved, whole.paddle_version, whole.weights = oldest.saved, oldest.paddle_version, weights
    for index, (_, graph, model) in enumerate(trials):
        part = model.clone()
        for op in part.find(DATA, FETCH, PARAMETER):
            key = "parameter_name" if op.name == PARAMETER else "name"
            old, new = op.attrs[key], f"g{index}_{op.attrs[key]}"
            op.attrs = op.attrs.updated({key: new})
            if op.name == PARAMETER:
                weights[new] = (part.weights or {})[old]
            for run, feed in enumerate(feeds) if op.name == DATA else ():
                feed[new] = graph.feeds[run % 2][old]
        clone_ops(part.block, whole.block, {})
    number_fetches(whole, Builder(whole, table_for(whole)))
    return whole, feeds


def run(paddle: Paddle, trials: Sequence[Trial], engine: str, **options: Any) -> Outcome:
    return paddle.run(*merged(trials), engine, **options)


def failures(paddle: Paddle, trials: Sequence[Trial], engine: str) -> Iterator[tuple[Trial, str]]:
    """Those on which the engine is wrong, each with what it did."""
    if not trials:
        return
    outcome = run(paddle, trials, engine)
    if outcome.failure and len(trials) == 1:
        yield trials[0], str(outcome.failure)
    elif outcome.failure:
        half = len(trials) // 2
        found = [each for part in (trials[:half], trials[half:]) for each in failures(paddle, part, engine)]
        yield from found or [(trials[0], f"only with {' '.join(each.name for each in trials)}: {outcome.failure}")]
    else:
        start = 0
        for trial in trials:
            end = start + len(trial.graph.expected[0])
            want = [trial.graph.expected[number % 2] for number in range(3)]
            if fault := difference(want, [outputs[start:end] for outputs in outcome.runs]):
                yield trial, fault
            start = end
