"""Sweep small graphs through `--target`, and have real Paddle judge each.

    PADDLE_PYTHON=venv/bin/python python -m tools.sweep singles pairs chains layouts broadcasts windows
    PADDLE_PYTHON=venv/bin/python python -m tools.sweep random --count 3000 -p '' -p simplify
    ONEDNN_MAX_CPU_ISA=AVX PADDLE_PYTHON=venv/bin/python python -m tools.sweep pairs

A graph's name, as a fault shows it, sweeps that graph alone. Exits 1 if there is a fault.
"""

from __future__ import annotations

import argparse
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.engines import ENGINES
from pirc.engines.client import Paddle, started_paddle
from pirc.ir.baseline import Baseline
from pirc.jobs.outputs import finished
from pirc.loading import with_baseline
from pirc.ops.table import table_for
from pirc.targets import Target
from pirc.targets.retarget import findings
from pirc.text.compact import compact_lines
from tools.paddle_checks.running import paddle_python
from tools.sweep import plans
from tools.sweep.judge import Trial, failures, merged, run
from tools.sweep.prediction import PRINTS_PROGRAMS, final_ops, predicted_ops

_BATCH = 24
_HANG_SECONDS = 20


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plans", nargs="+", metavar="singles|pairs|chains|layouts|broadcasts|windows|random|NAME")
    parser.add_argument("--draws", type=int, default=1, help="of the attributes, for each op or chain")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, help="at most this many graphs; by default 1,000 random ones")
    parser.add_argument("-k", metavar="REGEX", default="", help="only the graphs whose names match")
    parser.add_argument("-p", dest="pipelines", action="append", metavar="PIPELINE", help="may be repeated")
    parser.add_argument("--target", default="3.3+onednn", help="or `none`, to judge only what was right before")
    parser.add_argument("--engine", dest="engines", action="append", choices=ENGINES, help="by default onednn")
    parser.add_argument("--alarms", action="store_true", help="list instead the errors of `verify` that are false")
    parser.add_argument("--predictions", action="store_true", help="list instead where the final program is a surprise")
    return parser.parse_args()


def _names(arguments: argparse.Namespace) -> list[str]:
    grids = {
        plan.__name__: plan
        for plan in (plans.singles, plans.pairs, plans.chains, plans.layouts, plans.broadcasts, plans.windows)
    }
    names: list[str] = []
    for plan in arguments.plans:
        if plan in grids:
            names += grids[plan](arguments.draws)
        else:
            names += plans.randoms(arguments.first, arguments.count or 1000) if plan == "random" else [plan]
    names = [name for name in names if re.search(arguments.k, name)]
    random.Random(arguments.first).shuffle(names)
    return names[: arguments.count]


def _edited(original: Trial, pipeline: str, target: str) -> Trial:
    model = with_baseline(original.model.clone())
    pirc.run_passes(model, ",".join(filter(None, [pipeline, f"retarget{{to={target}}}" * (target != "none")])))
    return original._replace(model=finished(model, table_for(model), "json").program)


def faults(
    paddle: Paddle, originals: Sequence[Trial], pipeline: str, target: str, engine: str, counts: Counter[str]
) -> Iterator[tuple[Trial, str]]:
    """The graphs that the engine gets wrong after the pipeline, although Paddle's executor runs them."""
    trials, wrong = [], []
    for original in originals:
        try:
            trials.append(_edited(original, pipeline, target))
        except pirc.PirError as error:
            wrong.append((original, f"refused: {error.diagnostics[0].message}: {error.diagnostics[0].remedy}"))
    if target == "none":  # one that is as it was has no cures, and would spoil the others of its batch
        trials = [each for each in trials if not Baseline(each.graph.program.walk()).describes(each.model.walk())]
    for trial, fault in [*wrong, *failures(paddle, trials, engine)]:
        original = trial._replace(model=trial.graph.program)
        if any(failures(paddle, [original], engine if target == "none" else "executor")):
            counts["are wrong in Paddle anyway"] += 1
        else:
            yield trial, fault


def false_alarms(paddle: Paddle, originals: Sequence[Trial], target: str, engine: str) -> Iterator[tuple[Trial, str]]:
    for trial in originals:
        found = findings(AnalysisContext(trial.model), Target.named(target))
        errors = {finding.fault.name for finding in found if finding.is_certain}
        if errors and not any(failures(paddle, [trial], engine)):
            yield trial, f"false alarm: {' '.join(errors)}"


def surprises(paddle: Paddle, trials: Sequence[Trial]) -> Iterator[tuple[Trial, str]]:
    """The graphs of which the predictor makes other ops than pirc expects, as far as it can be made at all."""
    outcome = run(paddle, trials, "onednn", flags=PRINTS_PROGRAMS)
    real, expected = Counter(final_ops(outcome.log)), Counter(predicted_ops(merged(trials)[0]))
    is_made = "optimization completed" in outcome.log
    if len(trials) > 1 and (real != expected or not is_made):
        yield from (found for part in (trials[::2], trials[1::2]) for found in surprises(paddle, part))
    elif is_made and real != expected:
        yield trials[0], f"has {' '.join(real - expected)}, not {' '.join(expected - real)}"


def _sweep(
    paddle: Paddle, batch: list[Trial], arguments: argparse.Namespace, pipeline: str, engine: str, counts: Counter[str]
) -> Iterator[tuple[Trial, str]]:
    if arguments.alarms:
        return false_alarms(paddle, batch, arguments.target, engine)
    if arguments.predictions:
        return surprises(paddle, [_edited(trial, pipeline, arguments.target) for trial in batch])
    return faults(paddle, batch, pipeline, arguments.target, engine, counts)


def main() -> int:
    arguments, counts = _arguments(), Counter[str]()
    graphs = (Trial(name, graph, graph.program) for name in _names(arguments) if (graph := plans.build(name)))
    with started_paddle(paddle_python(), _HANG_SECONDS) as paddle:
        while batch := list(islice(graphs, _BATCH)):
            counts["graphs"] += len(batch)
            for engine in arguments.engines or ["onednn"]:
                for pipeline in arguments.pipelines or [""]:
                    for trial, fault in _sweep(paddle, batch, arguments, pipeline, engine, counts):
                        counts["faults"] += 1
                        lines = compact_lines(trial.model, table_for(trial.model), None)
                        print(f"{trial.name} -p '{pipeline}' {engine}: {fault}", *lines, sep="\n    ", flush=True)
    print(*(f"{count:6} {what}" for what, count in sorted(counts.items())), sep="\n")
    return int(bool(counts["faults"]) or not counts["graphs"])


if __name__ == "__main__":
    sys.exit(main())
