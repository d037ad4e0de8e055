"""What a pass is given: the facts about its program, a builder, and a report to fill in."""

from __future__ import annotations

from pirc.analysis.assumptions import Assumptions
from pirc.dialects.builder import Builder
from pirc.rewrite.report import Report


class Rewriter:
    def __init__(self, assumptions: Assumptions, report: Report) -> None:
        self.program = assumptions.program
        self.assumptions = assumptions
        self.table = assumptions.table
        self.report = report
        self.build = Builder(self.program, self.table)
