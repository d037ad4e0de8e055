"""Delta debugging: try an edit on half of the ops, then on quarters, and keep each candidate that still fails."""

from __future__ import annotations

import gc
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pirc.analysis.verifier import verify
from pirc.files import encode
from pirc.ir import Operation
from pirc.reduce import cutting, regions
from pirc.reduce.case import Case, Judge
from pirc.text.printer import print_program


@dataclass
class Reduction:
    """The state of a search: the first case, the smallest failing one so far, and the number of tests."""

    original: Case
    best: Case
    tests: int = 1  # the first is that of the original
    is_interrupted: bool = False


Progress = Callable[[Reduction], None]


def reduce_case(case: Case, judge: Judge, progress: Progress | None = None, only_cuts: bool = False) -> Reduction:
    """Shrink a failing case until no edit helps. After Ctrl-C, the result is the smallest case so far.

    With `only_cuts`, each op that is left reads the very numbers that it did in the original.
    """
    search = _Search(Reduction(case, case), judge, progress)
    try:
        size = None
        while search.best.size != size:
            size = search.best.size
            search.cut()
            if not only_cuts:
                search.simplify()
    except KeyboardInterrupt:
        search.state.is_interrupted = True
    return search.state


class _Search:
    def __init__(self, state: Reduction, judge: Judge, progress: Progress | None) -> None:
        self.state = state
        self.judge = judge
        self.progress = progress
        self._tried: set[bytes] = set()

    @property
    def best(self) -> Case:
        return self.state.best

    def cut(self) -> None:
        cut = partial(cutting.cut, judge=self.judge)
        self._in_chunks(lambda case: [op for op in case.working_ops if op.parent is None], cut)
        self._while_any(_inlined)
        self._in_chunks(lambda case: [op for op in case.working_ops if op.parent is not None], cut)
        self._while_any(_with_less_carried)
        self._in_chunks(cutting.spare_outputs, cut)

    def simplify(self) -> None:
        self._in_chunks(lambda case: case.working_ops, cutting.bypass)
        self._in_chunks(cutting.setting_inputs, cutting.make_constant)

    def _in_chunks(
        self, choose: Callable[[Case], list[Operation]], edit: Callable[[Case, Sequence[Operation]], Case]
    ) -> None:
        """Try an edit on ever smaller chunks of ops. Later ops go first, so the earliest of several faults is left."""
        ops = choose(self.best)
        length = len(ops)
        while ops:
            stop = len(ops)
            while stop > 0:
                start = max(stop - length, 0)
                if ops[start:stop] != self.best.working_ops and self._attempt(edit(self.best, ops[start:stop])):
                    ops = choose(self.best)
                stop = min(start, len(ops))
            if length == 1:
                return
            length = (min(length, len(ops)) + 1) // 2

    def _while_any(self, candidates: Callable[[Case], Iterable[Case | None]]) -> None:
        while any(self._attempt(candidate) for candidate in candidates(self.best) if candidate):
            pass

    def _attempt(self, candidate: Case) -> bool:
        if not candidate.working_ops or candidate.size >= self.best.size:
            return False
        key = hashlib.sha256(encode(print_program(candidate.program))).digest()
        if key in self._tried:
            return False
        self._tried.add(key)
        if any(found.severity == "error" for found in verify(candidate.program, candidate.context.table)):
            return False
        still_fails = self.judge.still_fails(candidate)
        self.state.tests += 1
        gc.collect(0)  # the command line runs with the collector off, and each candidate is a whole graph
        if still_fails:
            self.state.best = candidate
        if self.progress:
            self.progress(self.state)
        return still_fails


def _inlined(case: Case) -> Iterator[Case | None]:
    for op in case.program.walk():
        for index in range(len(op.blocks)):
            yield regions.inline(case, op, index)


def _with_less_carried(case: Case) -> Iterator[Case | None]:
    for op in case.program.walk():
        for index in reversed(range(len(op.results) if op.regions else 0)):
            yield regions.drop_carried(case, op, index)
