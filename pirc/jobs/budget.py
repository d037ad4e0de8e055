"""Whether a memory plan stays within `mem --max-bytes`, and how far that answer can be trusted."""

from __future__ import annotations

from collections.abc import Iterator

from pirc.analysis.interface import program_inputs
from pirc.byte_sizes import format_bytes
from pirc.errors import Diagnostic, Location, PirError, counted, listed
from pirc.jobs.memory import Figures
from pirc.memory.buffers import Demand
from pirc.memory.plan import Plan


def over_budget(plan: Plan, figures: Figures, max_bytes: int) -> Diagnostic | None:
    """Return an error if the arena is over the budget, or if Paddle would need more than the budget to run it."""
    demand = plan.demand
    program = demand.context.program
    if plan.arena_bytes > max_bytes:
        place = Location(program.source.path, demand.timeline.ops[demand.peak_time].line)
        message = (
            f"the arena is {format_bytes(plan.arena_bytes)} ({plan.arena_bytes:,} bytes), "
            f"which is {format_bytes(plan.arena_bytes - max_bytes)} over --max-bytes"
        )
        return Diagnostic("error", place, message)
    if figures.early.exceeds(figures.peak) and figures.early.peak_bytes > max_bytes:
        needed = format_bytes(figures.early.peak_bytes)
        message = f"the budget is met only in the printed order: Paddle's default Executor needs about {needed}"
        return Diagnostic("error", program.location, message)
    if (workspace := figures.workspace).op and workspace.peak_bytes > max_bytes:
        needed = format_bytes(workspace.peak_bytes)
        message = f"the budget is met only by the tensors: with this op's workspace, Paddle needs {needed}"
        return Diagnostic("error", program.locate(workspace.op), message, "if it runs with oneDNN, add --engine onednn")
    return None


def require_known_sizes(demand: Demand, has_batch: bool) -> None:
    """Raise PirError if pirc chose any size itself. CI keeps only the exit status, so a warning would not do."""
    program = demand.context.program
    shapes = {port.name: getattr(port.value.type, "shape", ()) for port in program_inputs(program)}
    assumed = [name for name, shape in shapes.items() if shape.count(-1) > has_batch and name in demand.sizes.assumed]
    if names := [f"'{name}'" for name in assumed]:
        message = f"cannot tell: the budget is met with the least size for each -1 in {listed(names)}"
        raise PirError(program.location, message, remedy="give the real sizes with --batch or --shape")
    if guessed := [value.name for value, _ in demand.sizes.guessed]:
        message = f"cannot tell: the budget is met with a guess at the size of {listed(guessed)}"
        remedy = f"give the largest that it gets, as in --shape {guessed[0]}=100"
        raise PirError(program.location, message, remedy=remedy)


def budget_warnings(demand: Demand) -> Iterator[Diagnostic]:
    """Yield a warning if the program has values, such as tensor arrays, that the budget does not cover."""
    if demand.unplanned:
        message = f"the budget does not count {counted(len(demand.unplanned), 'value')} that no plan can hold"
        yield Diagnostic("warning", demand.context.program.location, message)
