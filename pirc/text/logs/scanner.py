"""Searches the text between programs for the start of the next one."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator

from pirc.text.logs import forms
from pirc.text.logs.body import Body
from pirc.text.logs.draft import Draft
from pirc.text.logs.lines import LOOKBACK, Line, Lines
from pirc.text.logs.opening import Opening, find_opening, title_of
from pirc.text.logs.prefixes import Prefix

Found = tuple[str, str, Draft]  # a program's title, its writer and its text

_MAX_QUOTED_OPS = 100
# Builds of mid-2023 print the op that holds a program on a line of its own, above the opening brace.
_MODULE_LINE = '() = "builtin.module" () '
_LONE_CLOSING = re.compile(rf"\}}(?:{forms.CLOSING_QUOTES})?\s*$")


class Scanner:
    """Iterates over the programs of a text, and gives the title, the writer and the draft of each."""

    def __init__(self, chunks: Iterable[str], path: str) -> None:
        self.path = path
        self.lines = Lines(chunks, path)
        self.above: deque[Line] = deque(maxlen=LOOKBACK)  # since the last program
        # A message that quotes an op is not a program, unless the file holds nothing better.
        self.quoted_ops: list[Found] = []
        self.has_found = False

    def __iter__(self) -> Iterator[Found]:
        above = self.above
        for line in self.lines:
            text, found = line[1], None
            if _MODULE_LINE in text and text.rstrip().endswith("->"):
                continue
            if start := (") =" in text and forms.OP_HEAD.search(text)) or (
                "^kw" in text and forms.KEYWORDS.search(text)
            ):
                self.lines.is_skimming = False
                found = self._read_program(line, start.start())
                self.lines.is_skimming = True
            elif "}" in text and "{" not in text and (closing := _LONE_CLOSING.search(text)):
                found = self._empty_program(line, closing.start())
            else:
                above.append(line)
            if found:
                self.has_found = True
                yield found
        if not self.has_found:
            yield from self.quoted_ops

    def _read_program(self, line: Line, column: int) -> Found | None:
        number, text = line
        above = list(self.above)
        opening = find_opening(above, text[:column], self.lines.peek())
        if opening is None:
            self.above.append(line)
            return None
        prefix, brace = opening.prefix, opening.brace
        draft = Draft(self.path, brace[0] if brace else number)
        indent = forms.indent_of(prefix.strip(text))
        record = None if brace else forms.GLOG_RECORD.search(text, 0, column)
        is_logged_alone = record is not None and not text[record.end() : column].startswith("  ")
        if is_logged_alone or opening.is_in_sentence:
            prefix, line, indent = Prefix(), (number, " " * column + text[column:]), 0
        self.lines.give_back([line])
        self._open(draft, opening, prefix, above)
        body = Body(self.lines, prefix, draft, indent)
        body.read(only_one_op=is_logged_alone)
        if not draft.rows:
            self.above.append(next(iter(self.lines)))
            return None
        if not self.has_found and brace:
            self._check_whole_file(body, above)
        is_below_record = bool(above) and above[-1][0] == number - 1 and forms.GLOG_RECORD.search(above[-1][1])
        is_quoted = is_logged_alone or (opening.is_in_sentence and body.op_count == 1) or is_below_record
        if draft.has_opening or draft.has_closing or not is_quoted:
            return opening.title, prefix.writer, draft
        if len(self.quoted_ops) < _MAX_QUOTED_OPS:
            self.quoted_ops.append((opening.title, prefix.writer, draft))
        return None

    def _open(self, draft: Draft, opening: Opening, prefix: Prefix, above: list[Line]) -> None:
        """Start the draft. Of the lines above, only those of other writers can still open a program."""
        start = draft.first_line
        self.above.clear()
        self.above += [line for line in above if line[0] < start and prefix.is_from_another_writer(line[1])]
        if opening.brace:
            draft.has_opening = True
            draft.put(start, "{", forms.opening_brace(opening.brace[1]) or 0)
            self.lines.give_back([line for line in above if line[0] > start])
        elif above and not forms.is_record(text := prefix.strip(above[-1][1]).strip()):
            if forms.is_elision(text):
                draft.gaps.append((above[-1][0], "ops are left out here"))
            elif forms.OP_REMNANT.search(text) or forms.ARGUMENTS.match(text):
                draft.skip(above[-1][0], "this line, whose program starts further up")

    def _check_whole_file(self, body: Body, above: list[Line]) -> None:
        """Mark the draft if the file holds nothing else. It is then parsed strictly."""
        draft = body.draft
        before = "".join(text.strip() for number, text in above if number <= draft.first_line)
        if before != "{" or len(above) == LOOKBACK or draft.shortened or body.has_elision:
            return
        for line in self.lines:
            if line[1].strip():
                self.lines.give_back([line])
                return
        draft.is_whole_file = True
        if body.has_unknown_text:
            draft.gaps, draft.intrusions = draft.gaps + draft.intrusions, []

    def _empty_program(self, line: Line, column: int) -> Found | None:
        """Recognise a program with no ops by its closing brace. Backward programs are often empty."""
        number, text = line
        earlier = [*self.above]
        self.above.append(line)
        lead = text[:column]
        for has_fixed_numbers in (True, False):
            prefix = Prefix(lead, 1 if lead.strip() else 0, has_fixed_numbers=has_fixed_numbers)
            above = [each for each in earlier if not prefix.is_from_another_writer(each[1])]
            if any(prefix.width(each[1]) is not None for each in above):
                break
        while above and _is_blank_or_record(prefix.strip(above[-1][1]).strip()):
            above.pop()
        brace = forms.opening_brace(above[-1][1]) if above else None
        if brace is None:
            return None
        first_line, before = above[-1][0], above[-1][1][:brace]
        # `f() {` opens a function, and `} else {` a branch.
        if prefix.width(before) is None or before.rstrip().endswith((")", "else")):
            return None
        draft = Draft(self.path, first_line)
        draft.put(first_line, "{", brace)
        draft.put(number, "}", column)
        draft.has_opening = draft.has_closing = True
        self.above.clear()
        self.above += [each for each in earlier if prefix.is_from_another_writer(each[1])]
        return title_of(above, prefix), prefix.writer, draft


def _is_blank_or_record(text: str) -> bool:
    return not text or (forms.GLOG_RECORD.match(text) is not None and forms.opening_brace(text) is None)
