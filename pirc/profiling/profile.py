"""Where the time of a warm run goes, from Paddle's own profiler and oneDNN's log."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pirc.engines.client import Engine, Outcome
from pirc.engines.packing import feed_of
from pirc.errors import PirError
from pirc.ir import Operation, Program
from pirc.ops.layers import layer_of
from pirc.profiling.origins import LAYOUT_CHANGE, kind_of, origins, tagged
from pirc.text.logs import find_dumps

# The executor then runs the ops in their order, on the calling thread, as the predictor does.
_FLAGS = {"FLAGS_print_ir": True, "FLAGS_enable_pir_in_executor_trace_run": True}
_LAST_DUMP = re.compile(r"(?s:.*)(IR [aA]fter (?:lowering|inplace))")
_KERNEL = re.compile(r"^onednn_verbose,(?:v\d+,)?([\d.]+),(?:primitive,)?exec,cpu,(\w+),([^,]*),.*,([\d.e+-]+)$", re.M)
# This kernel only picks another: a convolution's, or a reorder's.
_DELEGATES = ("concat", "sum")


class Entry(NamedTuple):
    """One op that Paddle ran. For an op in a loop, the time covers all iterations."""

    op: str  # Paddle's name for it
    source: Operation | None  # the model's op; of several that were fused, the one that took the others in
    fused: list[Operation]
    seconds: float
    calls: int
    layout_seconds: float  # the part that went on changing layouts
    kernels: list[str]  # those of oneDNN, such as `convolution brg_conv_fwd:avx2`
    is_scalar: bool  # whether oneDNN fell back to its reference kernel

    @property
    def layer(self) -> str:
        """The layer of the model's op, or an empty string if that is unknown."""
        return layer_of(self.source) if self.source else ""


class Profile(NamedTuple):
    """The time of one warm run in one engine, in total and for each op."""

    engine: str
    title: str
    threads: int
    seconds: float
    runs: int
    entries: list[Entry]  # the slowest first


class _Span(NamedTuple):
    op: Operation | str  # only its name, if the compiled program has no such op
    start_ms: float
    end_ms: float
    seconds: float  # without the ops inside it


class _Kernel(NamedTuple):
    primitive: str
    implementation: str
    seconds: float


def run_profiled(model: Program, inputs: Mapping[str, Any], engine: Engine) -> tuple[Outcome, Profile | None]:
    """Run the model under Paddle's profiler. The profile is None if Paddle failed.

    Each op gets its least time over several runs, since noise can only add time.
    """
    feeds = [feed_of(model, inputs)] * (1 if engine.name == "executor" else 2)
    outcome = engine.paddle.run(tagged(model), feeds, engine.name, flags=_FLAGS, profiles=True)
    return outcome, None if outcome.failure else profile_of(model, outcome, engine)


def profile_of(model: Program, outcome: Outcome, engine: Engine) -> Profile:
    """Build the profile from the outcome of a profiled run of the tagged model."""
    compiled = _compiled(outcome.log, model)
    ops, runs = compiled.block.ops, outcome.measured["runs"]
    least: dict[Operation | str, float] = {}
    for run in runs:
        totals: dict[Operation | str, float] = defaultdict(float)
        for span in _spans(run["events"], ops):
            totals[span.op] += span.seconds
        least |= {op: min(seconds, least.get(op, seconds)) for op, seconds in totals.items()}
    logged = list(_spans(outcome.measured["logged"]["events"], ops))
    kernels, calls = _kernels_by_op(outcome.log, logged), Counter(span.op for span in logged)
    nodes, entries = origins(model, compiled, engine.name == "onednn"), []
    for op, seconds in least.items():
        name, node = (op, None) if isinstance(op, str) else (op.name, nodes.get(op))
        is_layout = kind_of(name) == LAYOUT_CHANGE
        layout = seconds if is_layout else seconds * _share_of_reorders(name, kernels[op])
        names = list(dict.fromkeys(f"{each.primitive} {each.implementation}" for each in kernels[op]))
        is_scalar = any(
            each.implementation.startswith("ref") and each.primitive not in _DELEGATES for each in kernels[op]
        )
        fused = node.ops if node and len(node.ops) > 1 and not is_layout else []
        entries.append(Entry(name, node.core if node else None, fused, seconds, calls[op], layout, names, is_scalar))
    entries.sort(key=lambda entry: -entry.seconds)
    seconds = min(run["seconds"] for run in runs)
    return Profile(engine.name, engine.title, engine.paddle.threads, seconds, len(runs), entries)


def _compiled(log: str, model: Program) -> Program:
    """Parse the last program that Paddle lowered. Those before it only load weights and fold constants."""
    last = _LAST_DUMP.match(log)
    dump = next(find_dumps([log[last.start(1) :]], "Paddle's log"), None) if last else None
    if dump is None:
        raise PirError(model.location, "cannot profile it: Paddle did not print the program that it ran")
    return dump.parse()


def _spans(events: Sequence[Any], ops: Sequence[Operation]) -> Iterator[_Span]:
    """Match the profiler's events with ops.

    An event has only a name, so the nth event of a name is the nth such op. In a loop, the count wraps around.
    """
    by_kind: dict[str, list[Operation]] = defaultdict(list)
    for op in ops:
        by_kind[kind_of(op.name)].append(op)
    counts = Counter[str]()
    for name, start, end, children in events:
        alike = by_kind[kind := kind_of(name.removesuffix("_instruction").replace("builtin_", "builtin."))]
        own = alike[counts[kind] % len(alike)] if alike else None
        counts[kind] += 1
        inner = children if own and own.regions else []
        inner_ns = sum(child[2] - child[1] for child in inner)
        yield _Span(own or name, start / 1e6, end / 1e6, (end - start - inner_ns) / 1e9)
        if own and inner:
            ran = Counter(kind_of(child[0]) for child in inner)
            block = min(own.blocks, key=lambda block: _distance(ran, Counter(kind_of(op.name) for op in block)))
            yield from _spans(inner, block.ops)


def _distance(ran: Counter[str], held: Counter[str]) -> tuple[int, int]:
    """Score a branch against the ops that ran. The branch that was taken has all of those, and the fewest others."""
    return (ran - held).total(), (held - ran).total()


def _kernels_by_op(log: str, spans: list[_Span]) -> dict[Operation | str, list[_Kernel]]:
    """Assign each oneDNN kernel to the op during which it ran, by the time of day in both records.

    Of the ops that had begun by the middle of the kernel, the last is the innermost.
    """
    starts, found = [span.start_ms for span in spans], defaultdict(list)
    for start, primitive, implementation, milliseconds in _KERNEL.findall(log):
        middle = float(start) + float(milliseconds) / 2
        if (index := bisect_left(starts, middle)) and middle <= spans[index - 1].end_ms:
            found[spans[index - 1].op].append(_Kernel(primitive, implementation, float(milliseconds) / 1e3))
    return found


def _share_of_reorders(name: str, kernels: list[_Kernel]) -> float:
    """Return the share of an op's kernel time that went on changing layouts.

    oneDNN implements a cast, a slice or a split as a reorder, so for those a reorder is the op's own work.
    """
    total = sum(kernel.seconds for kernel in kernels)
    if not total or kind_of(name) in ("cast", "slice", "split", "split_with_num"):
        return 0.0
    return sum(kernel.seconds for kernel in kernels if kernel.primitive == "reorder") / total
