"""Reads one program from its first line to its last, and skips other output between its lines."""

from __future__ import annotations

import re

from pirc import limits
from pirc.errors import Location, PirError, counted
from pirc.text.logs import forms, mending, wrapping
from pirc.text.logs.draft import Draft
from pirc.text.logs.lines import Line, Lines
from pirc.text.logs.prefixes import Prefix

# How many lines of other output may stand between two of a program, with and without an opening brace.
_MAX_INTRUSION, _MAX_INTRUSION_UNOPENED = 10_000, 30
_AFTER_BRACE = rf"(?:\s*(?://|#|{forms.GLOG_RECORD.pattern}).*|{forms.CLOSING_QUOTES})?$"
_BRACE = re.compile(r"(\{|\} ?else ?\{|\}(?: \{ [^{}]* \}(?:\s+\(op_\d+\))?)?)" + _AFTER_BRACE)


class Body:
    """Collects the lines of one program into a draft, starting at its first op."""

    def __init__(self, lines: Lines, prefix: Prefix, draft: Draft, op_indent: int) -> None:
        self.lines = lines
        self.prefix = prefix
        self.draft = draft
        self.op_indent = op_indent  # that of the first op
        self.op_count = 0  # outside regions
        self.has_unknown_text = self.has_elision = False
        self._open_regions: list[int] = []  # the line of each one's op
        self._results: set[str] = set()
        self._pending: list[Line] = []  # lines that are inside the program only if more of it follows
        self._pending_depth = 0  # braces that those have opened
        self._others: list[Line] = []  # what other writers wrote meanwhile
        self._size = 0
        self._short_op: int | None = None  # the line of the latest op, if it stops short
        self._split_strings: dict[int, list[str]] = {}
        self._is_wrapped = False

    def read(self, *, only_one_op: bool = False) -> None:
        """Fill the draft, and push back the lines that belong to something else."""
        draft, patience = self.draft, _MAX_INTRUSION if self.draft.has_opening else _MAX_INTRUSION_UNOPENED
        for number, line in self.lines:
            self._size += len(line)
            if self._size > limits.MAX_PROGRAM_BYTES or len(draft.rows) > limits.MAX_PROGRAM_LINES:
                size = f"{limits.MAX_PROGRAM_BYTES >> 20} MiB and {limits.MAX_PROGRAM_LINES:,} lines"
                message = f"a program may have at most {size}"
                raise PirError(Location(draft.path, draft.first_line), message)
            if not self._take(number, line):
                self._pending.append((number, line))
                break
            if draft.has_closing or len(self._pending) > patience or (only_one_op and not self._open_regions):
                break
        self._finish()
        self.lines.give_back(sorted(self._others + self._pending))

    def _take(self, number: int, line: str) -> bool:
        """Handle one line. Returns False if the program ended before it."""
        width = self.prefix.width(line)
        margin = width or 0
        row = line[margin:]
        text = row.lstrip()
        head = forms.OP_HEAD.match(text)
        if not text or (width is None and self.prefix.is_from_another_writer(line)):
            self._pending.append((number, line))
        elif head or (forms.OP_START.match(text) and width is not None):
            return self._take_op(number, row, margin, head and head[1])
        else:
            return self._take_other(number, line, width)
        return True

    def _take_other(self, number: int, line: str, width: int | None) -> bool:
        row = line[width or 0 :].rstrip()
        text = row.lstrip()
        is_own = width is not None and not self._pending_depth
        if forms.FENCE.match(text):
            return False
        if is_own and (brace := _BRACE.match(text)) and self._take_brace(number, row, width or 0, brace[1]):
            return True
        if forms.KEYWORDS.match(text) and self.op_count and not self._open_regions:
            return False
        if width is not None and forms.ARGUMENTS.match(text):
            if not self._pending_depth:
                self._take_arguments(number, row, width)
            return not self._pending_depth
        if not forms.is_record(text) and not forms.is_comment(text) and not self._is_interrupted():
            if head := forms.OP_HEAD.search(line):
                self.draft.intrusions.append((number, "skipped the text before this op"))
                self.has_unknown_text = True
                return self._take_op(number, line[head.start() :], head.start(), head[1])
            if forms.OP_REMNANT.search(text) and not forms.is_elision(text):
                self._accept_op(number, row, width or 0)
                return True
        if self._pending_depth and forms.OP_HEAD.search(line):
            return False
        if forms.opening_brace(text) is not None and not forms.is_comment(text):
            self._pending_depth += not text.startswith("}")
        elif text.startswith("}") and self._pending_depth:
            self._pending_depth -= 1
        self._pending.append((number, line))
        return True

    def _take_brace(self, number: int, row: str, margin: int, brace: str) -> bool:
        """Handle a line that holds a brace. Returns False if the brace is not this program's."""
        draft, indent = self.draft, forms.indent_of(row)
        if brace == "{":
            # An op with no syntax of its own prints each region below it; a new program starts further left.
            if indent == 0 or indent < self.op_indent or not self.op_count:
                return False
            self._open_regions.append(number)
        elif self._closes_other_text():
            return False
        elif self._open_regions:
            draft.braces.setdefault(self._open_regions[-1], []).append(number)
            if "else" not in brace:
                self._open_regions.pop()
        elif "else" in brace or self._closes_unseen_region(indent):
            draft.skip(number, "this brace, whose op is not shown")
            brace = ""
        else:
            draft.has_closing = True
        self._accept(number, row[: len(row) - len(row.lstrip())] + brace, margin)
        return True

    def _closes_other_text(self) -> bool:
        """Whether a closing brace belongs to other output. It must not make a truncated program look whole."""
        if not self.draft.has_opening and not self._open_regions:
            return any(not self._is_quiet(line) for _, line in self._pending)
        own = [line for _, line in self._pending if not self.prefix.is_from_another_writer(line)]
        return sum(line.count("{") - line.count("}") for line in own if not forms.is_comment(line.lstrip())) > 0

    def _is_quiet(self, line: str) -> bool:
        return forms.may_interrupt(self.prefix.strip(line).strip()) or self.prefix.is_from_another_writer(line)

    def _closes_unseen_region(self, indent: int) -> bool:
        following = self.prefix.strip(self.lines.peek()).strip()
        return indent > 0 and (following.startswith("}") or forms.OP_START.match(following) is not None)

    def _take_op(self, number: int, row: str, margin: int, result: str | None) -> bool:
        # After a break, a name that is defined again shows that another program has begun.
        is_unsure = not self.draft.has_opening or self._short_op or (self._pending and self._is_interrupted())
        if self._pending_depth or (is_unsure and result in self._results):
            return False
        if result:
            self._results.add(result)
        row = row.removesuffix("\r")
        # Nearly every line ends in a type and has an op below it, and needs no closer look.
        if row.endswith(">") and forms.OP_HEAD.search(self.lines.peek()):
            self._accept_op(number, row, margin)
        elif (whole := mending.whole_op(row)) and not wrapping.has_note_below(self.lines, self.prefix):
            self._accept_op(number, whole, margin)
        elif rejoined := wrapping.rejoin_op(self.lines, self.prefix, (number, row)):
            self._accept_op(number, rejoined.text, margin)
            self._note_rejoined(number, rejoined)
        else:
            self._accept_op(number, row, margin)
            self._short_op = None if number in self.draft.shortened else number
        return True

    def _take_arguments(self, number: int, row: str, margin: int) -> None:
        rejoined = wrapping.rejoin_arguments(self.lines, self.prefix, (number, row))
        self._accept(number, rejoined.text if rejoined else row, margin)
        if rejoined:
            self._note_rejoined(number, rejoined)

    def _is_interrupted(self) -> bool:
        return any(self.prefix.strip(line).strip() for _, line in reversed(self._pending))

    def _note_rejoined(self, number: int, rejoined: wrapping.Rejoined) -> None:
        if rejoined.is_in_strings:
            self._split_strings[number] = rejoined.pieces
        elif not rejoined.skipped and not self._is_wrapped:
            self._is_wrapped = True
            self.draft.intrusions.append((number, "lines are wrapped from here on, and were joined again"))
        self._pending = rejoined.skipped
        self._skip_pending()
        if rejoined.last_line > number:
            self.draft.put(rejoined.last_line, "")

    def _accept_op(self, number: int, row: str, margin: int) -> None:
        if ("..." in row or not row.isascii()) and (filled := mending.fill_elisions(row)):
            self.draft.shortened[number] = row.strip()
            self.draft.gaps.append((number, "a part of this op is left out"))
            row = filled
        self._accept(number, row, margin)
        self.op_count += not self._open_regions
        if row[-1:] != ">" and row.rstrip().endswith("{"):
            self._open_regions.append(number)

    def _accept(self, number: int, row: str, margin: int) -> None:
        if self._pending:
            self._skip_pending()
        self._short_op = None
        self.draft.put(number, row, margin)

    def _skip_pending(self) -> None:
        """Record the lines that interrupted the program, now that it is known to continue."""
        skipped = []
        for number, line in self._pending:
            text = self.prefix.strip(line).strip()
            if self.prefix.is_from_another_writer(line):
                self._others.append((number, line))
            elif not text or forms.is_comment(text):
                continue
            elif forms.is_elision(text):
                self.has_elision = True
                self.draft.gaps.append((number, "ops are left out here"))
            elif forms.OP_REMNANT.search(text) or forms.OP_HEAD.search(text):
                self.draft.skip(number, "this line, which may hold one of the program's ops")
            else:
                skipped.append(number)
                self.has_unknown_text |= not forms.is_record(text)
        if skipped:
            self.draft.intrusions.append((skipped[0], f"skipped {counted(len(skipped), 'line')} of other output"))
        self._pending = []

    def _finish(self) -> None:
        draft = self.draft
        if self._short_op is not None:
            draft.rows[self._short_op - draft.first_line] = ""
            draft.skip(self._short_op, "this op, which is cut off")
        elif not draft.has_closing and self._pending:
            number, line = self._pending[0]
            if forms.is_elision(self.prefix.strip(line).strip()):
                draft.gaps.append((number, "ops are left out here"))
        if self._open_regions and not draft.has_opening:
            draft.gaps.append((self._open_regions[-1], "the region of this op is cut off"))
        # A break inside a string is the string's own newline, unless other breaks show that lines were wrapped.
        if not self._is_wrapped:
            for number, pieces in self._split_strings.items():
                start = number - draft.first_line
                draft.rows[start : start + len(pieces)] = pieces
