"""Works around bugs in Paddle that no rule knows, by trying general cures on the ops that go wrong in a real run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier import verify
from pirc.check.equivalence import CheckOptions
from pirc.check.results import Inconclusive
from pirc.decompose import decompose
from pirc.engines.client import Engine
from pirc.errors import Diagnostic, PirError, counted, listed
from pirc.ir import Operation, Program, TensorType
from pirc.ir.baseline import Baseline
from pirc.ops.structure import FETCH, WHILE, YIELD
from pirc.reduce.case import Case
from pirc.reduce.in_paddle import Diagnosis, PaddleJudge, cut_down
from pirc.reduce.search import Progress
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.targets import Target, retarget
from pirc.targets.cure import Cure
from pirc.targets.guards import PaddleGuards
from pirc.targets.predictor import Predictor, dtype_of, items_of

MOST_FAULTS = 20
_ORIGIN_KEYS = ("struct_name", "stop_gradient", "chunk_id", "op_role", "name", "col")


@dataclass
class Cured:
    """The result of curing a program in real Paddle, with a note for each cure that was applied."""

    judge: str = ""  # the engines that gave the right numbers, in words
    has_numbers: bool = True  # else every output was empty, random or not finite
    findings: list[Diagnostic] = field(default_factory=list)
    incurable: Diagnosis | None = None  # if so, the program is still wrong


class _Attempt(NamedTuple):
    words: str
    cure: Callable[[Cure], object]
    ops: Sequence[Operation]  # of the smallest failing case
    spreads: bool = True  # it is also applied to similar ops

    @property
    def key(self) -> tuple[object, ...]:
        return self.words, self.spreads, *((op.name, op.line) for op in self.ops)


def cure_in_paddle(
    subject: AnalysisContext,
    target: Target,
    engine: Engine,
    options: CheckOptions,
    watch: Callable[[], AbstractContextManager[Progress | None]],
) -> Cured:
    """Edit the program until the target's predictors, or the engine that the user named, give the right numbers."""
    paddle, result = engine.paddle, Cured()
    names = ["onednn"] * target.has_onednn + ["predictor"] if engine.is_default else [engine.name]
    if not paddle.version.startswith(f"{target.version}."):
        message = f"Paddle {paddle.version} is the judge, and may lack faults that {target.title} has"
        result.findings.append(Diagnostic("warning", subject.program.location, message))
    engines = [engine._replace(name=name, is_warmed_up=True) for name in names]
    tried: set[tuple[object, ...]] = set()  # a cure that was right on the few ops may not be on the whole
    while True:
        judges = [PaddleJudge(each, options) for each in engines]
        failing = next(((judge, case) for judge in judges if (case := _failing_case(judge, subject))), None)
        if failing is None:
            result.judge = paddle.title(names)
            result.has_numbers = any(judge.comparison.compared for judge in judges)
            result.findings += dict.fromkeys(each for judge in judges for each in judge.comparison.warnings)
            return result
        judge, case = failing
        with watch() as progress:
            small = cut_down(case, judge, progress)
            attempts = _attempts(small, judge.trusts_executor or _throws(judge)) if len(tried) < MOST_FAULTS else ()
            new = (each for each in attempts if each.key not in tried)
            attempt = next((each for each in new if _is_cured_by(each, small, judge, target)), None)
        if not (attempt and (count := _apply(attempt, small, subject, target))):
            result.incurable = judge.diagnosis(subject.program, case, small)
            return result
        tried.add(attempt.key)
        subject.program.baseline = Baseline(subject.program.walk())
        result.findings.append(_finding(attempt, small, judge, count))


def _failing_case(judge: PaddleJudge, subject: AnalysisContext) -> Case | None:
    """Return the failing case, if any. A detector may find nothing in noise, and then it passes if it runs."""
    try:
        return judge.failing_case(subject)
    except Inconclusive as error:
        judge.comparison.warnings += [each._replace(severity="warning") for each in error.diagnostics]
        return None


def _throws(judge: PaddleJudge) -> bool:
    return judge.failure is not None and judge.failure.kind != "diverges"


def _attempts(small: Case, may_decompose: bool) -> Iterator[_Attempt]:
    """Yield the cures to try, the cheapest first. Only a decomposition relies on pirc's definition of an op."""
    ops = small.working_ops[::-1]
    ends = small.program.find(YIELD, FETCH)
    for words, cure, candidates in [
        ("kept from fusing", _keep_apart, ops),
        ("given a copy of its operand", _copy_operands, ops + ends),
        ("given a buffer of its own", Cure.give_own_buffer, ops),
        ("run in a wider dtype, outside oneDNN", Cure.leave_onednn, ops),
        ("decomposed into other ops", decompose, ops if may_decompose else []),
    ]:
        for op in candidates:
            yield _Attempt(words, cure, [op])
            if len(_alike(small.program, [op], small)) > 1:
                yield _Attempt(words, cure, [op], spreads=False)
    if len(ops) > 1:
        yield _Attempt("run in a wider dtype, outside oneDNN", Cure.leave_onednn, ops)


def _keep_apart(new: Cure) -> None:
    values = [value for value in new.op.inputs if value.op and value.op.operands and isinstance(value.type, TensorType)]
    if not values:
        raise Refusal("it reads no op's result")
    for value in values:
        new.keep_from_fusing(value)


def _copy_operands(new: Cure) -> None:
    items = [item for value in new.op.inputs for item in items_of(value) if item.op and item.op.operands]
    values = [item for item in items if isinstance(item.type, TensorType) and item not in new.predictor.constants]
    if not values:
        raise Refusal("it reads no op's result")
    if new.op.name in (YIELD, WHILE, FETCH):
        new.copy_outside_onednn(*values)
    else:
        new.copy_plainly(*values)


def _apply(attempt: _Attempt, small: Case, subject: AnalysisContext, target: Target) -> int:
    """Apply a cure, and then the target's rules to the new ops. Returns how many ops it cured."""
    rewriter = Rewriter(subject, Report(subject.program), PaddleGuards)
    predictor, count = Predictor(subject, target), 0
    for op in _alike(subject.program, attempt.ops, small if attempt.spreads else None):
        with suppress(Refusal):
            if op.block is not None:
                attempt.cure(Cure(op, rewriter, predictor))
                count += 1
    retarget.cure_for(rewriter, target)
    return count


def _is_cured_by(attempt: _Attempt, small: Case, judge: PaddleJudge, target: Target) -> bool:
    case, _ = small.copy()
    try:
        if not _apply(attempt, small, case.context, target):
            return False
    except PirError:
        return False
    is_valid = all(found.severity != "error" for found in verify(case.program, case.context.table))
    return is_valid and judge.is_right_on(case)


def _alike(program: Program, culprits: Sequence[Operation], small: Case | None) -> list[Operation]:
    """The culprits in this program, and each op that is like one and stands among such ops as it does in `small`.

    Those may be wrong too, even if not on these inputs, and finding each apart would cost a search.
    """
    kept = set(small.working_ops if small else ())
    wanted = [(_kind(op), *_neighbours(op)) for op in culprits if small]
    named = {(op.name, op.line, *(value.name for value in op.results)) for op in culprits}

    def is_alike(op: Operation) -> bool:
        if (op.name, op.line, *(value.name for value in op.results)) in named:
            return True
        producers, users = map(_names, _neighbours(op))
        return any(
            kind == _kind(op) and _names(kept & before) <= producers and _names(kept & after) <= users
            for kind, before, after in wanted
        )

    return list(filter(is_alike, program.find(*{op.name for op in culprits})))


def _kind(op: Operation) -> tuple[object, ...]:
    ranks = [len(getattr(value.type, "shape", ())) for value in op.inputs]
    return op.name, op.attrs.without(*_ORIGIN_KEYS).text, *map(dtype_of, op.operands), *ranks


def _neighbours(op: Operation) -> tuple[set[Operation], set[Operation]]:
    producers = {item.op for value in op.inputs for item in items_of(value) if item.op}
    return producers, {user for result in op.results for user in result.users}


def _names(ops: set[Operation]) -> set[str]:
    return {op.name for op in ops}


def _finding(attempt: _Attempt, small: Case, judge: PaddleJudge, count: int) -> Diagnostic:
    assert judge.failure
    op, ops = attempt.ops[0], listed([each.name for each in small.working_ops or attempt.ops])
    subject = op.name if len(attempt.ops) == 1 else "each"
    message = f"{judge.engine.title} {judge.failure.kind} at {ops}, so {subject} is now {attempt.words}"
    message += f", in {counted(count, 'place')}; the fault was: {judge.failure.message}"
    return Diagnostic("note", small.program.locate(op), message)
