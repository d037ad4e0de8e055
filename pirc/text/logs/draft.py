"""The text of a program that was cut out of a log, with a record of what was missing or skipped."""

from __future__ import annotations

from array import array

from pirc.errors import Diagnostic, Location, PirError, Source, counted
from pirc.ir import UNKNOWN_TYPE, Program
from pirc.ops.structure import OUTPUTS, is_lone_region
from pirc.text.logs.mending import ELIDED_TYPE
from pirc.text.parser import parse_program

_MAX_WARNINGS = 20


class Draft:
    """The rows of one program, aligned with the lines of its file so that errors point to the right place."""

    def __init__(self, path: str, first_line: int) -> None:
        self.path = path
        self.first_line = first_line
        self.rows: list[str] = []  # one for each line of the file; empty where that is no part of the program
        self.margins = array("I")
        self.braces: dict[int, list[int]] = {}  # by the line of an op with regions, the lines of its other braces
        self.shortened: dict[int, str] = {}  # by line, the ops with `...` in them, as they were written
        self.gaps: list[tuple[int, str]] = []  # where something of the program is missing, and how
        self.skipped_lines: list[int] = []  # the gaps that are lines which could not be read
        self.intrusions: list[tuple[int, str]] = []  # where something else was skipped
        self.has_opening = self.has_closing = False
        # A file with nothing but one program is not a paste, so a fault in it is an error.
        self.is_whole_file = False

    @property
    def last_line(self) -> int:
        """The number, in the file, of the last line collected so far."""
        return self.first_line + len(self.rows) - 1

    def put(self, number: int, text: str, margin: int = 0) -> None:
        """Set the row for this line. The rows of any lines that were passed over stay empty."""
        if missing := number - self.first_line - len(self.rows):
            self.rows += [""] * missing
            self.margins.extend([0] * missing)
        self.rows.append(text)
        self.margins.append(margin)

    def skip(self, number: int, what: str) -> None:
        """Record that a line which may belong to the program was left out. That makes the program a fragment."""
        self.gaps.append((number, f"skipped {what}"))
        self.skipped_lines.append(number)

    def parse(self) -> Program:
        """Build a new program from the rows. Unless it is the whole file, an unreadable line is only a warning."""
        faults: list[PirError] = []
        program = self._read(self.rows, faults)
        lines = [fault.location.line for fault in faults if fault.location]
        if orphans := {brace for line in lines for brace in self.braces.get(line, ())}:
            # These would close the block around the op that could not be read.
            rows = ["" if number in orphans else row for number, row in enumerate(self.rows, self.first_line)]
            faults = []
            program = self._read(rows, faults)
        if self.shortened:
            self._mark_shortened_ops(program)
        self._judge(program, faults)
        unparsed = {fault.location.line for fault in faults if fault.location}
        program.skipped_lines = sorted(unparsed.union(self.skipped_lines))
        return program

    def _read(self, rows: list[str], faults: list[PirError]) -> Program:
        def note(fault: PirError) -> None:
            if self.is_whole_file:
                raise fault
            faults.append(fault)

        source = Source(self.path, "\n".join([*rows, ""]), self.first_line, self.margins)
        return parse_program(source, note, takes_short_ops=self.is_whole_file)

    def _mark_shortened_ops(self, program: Program) -> None:
        ops = program.walk()
        for op in ops:
            for slot, stated in list((op.stated_types or {}).items()):
                operand = op.operands[slot]
                if operand is not None and operand.type.text == ELIDED_TYPE:
                    operand.type = stated
                if op.stated_types and (stated.text == ELIDED_TYPE or (operand and operand.type is stated)):
                    op.stated_types.pop(slot, None)  # setting the operand's type may have dropped it
        for value in program.values():
            if value.type.text == ELIDED_TYPE:
                value.type = UNKNOWN_TYPE
        for op in ops:
            if op.line in self.shortened:
                op.text = self.shortened[op.line]
                # What it does is not known, and an op that is in no table is safe from every pass.
                op.name += "" if op.regions else "…"
        program.block.note_edit()

    def _judge(self, program: Program, faults: list[PirError]) -> None:
        """Decide whether the program is a fragment, and add its warnings. For a fragment, the first one says why."""
        gaps = [self._warning(line, message) for line, message in self.gaps]
        gaps += [Diagnostic("warning", fault.location, f"skipped this line: {fault.message}") for fault in faults]
        others = [self._warning(line, message) for line, message in self.intrusions]
        if self.has_opening and not self.has_closing:
            gaps.append(self._warning(self.last_line, "the program is cut off: expected `}`"))
        if not self.has_opening and (doubt := self._doubt_without_opening(program)):
            gaps.append(self._warning(self.first_line, f"these ops have no opening brace, and {doubt}"))
        elif not self.has_opening and not gaps:
            others.append(self._warning(self.first_line, "these ops have no opening brace, but seem a whole program"))
        elif is_lone_region(program):
            gaps.append(self._warning(self.last_line, "this is the body of an `if` or a loop, dumped by itself"))
        gaps.sort(key=lambda warning: warning.location.line if warning.location else 0)
        if gaps:
            program.is_fragment = True
            gaps[0] = gaps[0]._replace(message=f"{gaps[0].message}; so this is a fragment")
        for warnings in (gaps, others):
            program.warnings += warnings[:_MAX_WARNINGS]
            if rest := warnings[_MAX_WARNINGS:]:
                program.warnings.append(rest[0]._replace(message=f"{counted(len(rest), 'more warning')} from here on"))

    def _doubt_without_opening(self, program: Program) -> str | None:
        block = program.block
        if program.free_values:
            return f"{program.free_values[0].name} is defined elsewhere"
        first = next((result.name for op in block for result in op.results if result.name[1:].isdecimal()), "%0")
        if first != "%0":
            return f"start at {first}"
        is_finished = self.has_closing or (block.last is not None and block.last.name in OUTPUTS)
        return None if is_finished else "end in no output"

    def _warning(self, line: int, message: str) -> Diagnostic:
        return Diagnostic("warning", Location(self.path, line), message)
