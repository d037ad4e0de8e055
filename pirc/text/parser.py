"""Reads the text of one program.

A regular expression cuts an ordinary op line into parts, and `memo` knows what the grammar said of each part.
Any other line goes to the grammar whole.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from pirc.errors import Diagnostic, PirError, Source
from pirc.ir import NO_ATTRIBUTES, NULL_TYPE, Attributes, Form, Operation, Program, Value
from pirc.limits import MAX_REGION_DEPTH
from pirc.ops.kernel import identity_of, is_kernel_label
from pirc.text.assembler import Assembler
from pirc.text.memo import AttributeChecker, LazyAttributes, Signature, parse_rule, read_signature
from pirc.text.print_formats import detect_style
from pirc.text.region_lines import read_region_line
from pirc.text.syntax import BlockLine, Line, Mismatch, OpLine

# A class that excludes one character is by far the quickest to match, so a part that ran over a line is caught later.
# What follows the map never fails after a long scan, or a line with many a `}` would take quadratic time.
# The empty alternative stops a search at the first line that is not ordinary.
_ORDINARY_OP = re.compile(
    r'[ \t]*(\((%[0-9]+|%\w+(?:, %\w+)*|)\) = ("[^"]+")(?: \[id:([1-9][0-9]{0,17})\])?'
    r" \(([^)]*)\) (\{[^}]*\}|\{.*\}) (: \(.*|-> [^{}\n]* \{(?=\n)))\n?|[ \t]*\}( else \{|)\n|"
)
_BRACES: dict[str, Line] = {"{": BlockLine("open"), "}": BlockLine("close"), "} else {": BlockLine("else")}
# A line runs on while a string in it is open.
_LOGICAL_LINE = r'(?:[^"\n/]+|(?<!\S)//[^\n]*|(?<!\\)"[^"]*(?:(?<=\\)"[^"]*)*"(?=[,\]}])|"[^"\n]*"|["/])*'
# Bounded, since the matcher keeps a record for each repeat.
_BLANK_LINES = re.compile(r"(?:[ \t\r\n]*(?://[^\n]*)?\n){1,1000}")
_NULL_VALUE = "<<NULL VALUE>>"


def parse_program(
    source: Source, on_unreadable: Callable[[PirError], None] | None = None, takes_short_ops: bool = True
) -> Program:
    """Parse `source.text`, from the program's opening brace to its closing one.

    If `on_unreadable` is given, it is called for each bad line, which is then skipped, and braces may be missing.
    `takes_short_ops` is false for a log, where an op without its types has been cut off.
    """
    return _Parser(source, on_unreadable, takes_short_ops).parse()


def parse_with_grammar_alone(source: Source) -> Program:
    """Parse without the fast path, which tests compare with this.

    It is many times slower, and only ops get line numbers.
    """
    assembler = Assembler(source)
    try:
        for item in parse_rule(source.text, "program"):
            assembler.add(item, source.first_line + item.line - 1 if isinstance(item, OpLine) else 0)
    except Mismatch as mismatch:
        raise PirError(source.locate(mismatch.offset), mismatch.message) from None
    return _finish(assembler)


def _finish(assembler: Assembler) -> Program:
    program = assembler.finish()
    program.style = detect_style(program)
    return program


class _Parser:
    def __init__(self, source: Source, on_unreadable: Callable[[PirError], None] | None, takes_short_ops: bool) -> None:
        self.takes_short_ops = takes_short_ops
        self.source = source
        self.on_unreadable = on_unreadable
        self.assembler = Assembler(source)
        self.offset = 0
        self.line = source.first_line
        self.checker = AttributeChecker()
        self.attrs: dict[str, Attributes] = {"{}": NO_ATTRIBUTES}
        self.signatures: dict[str, Signature | None] = {}
        self.forms: dict[str, tuple[Form, str | None, Form]] = {}  # by label: plain, the op's name, as a header

    def parse(self) -> Program:
        assembler, end = self.assembler, len(self.source.text)
        while self.offset < end:
            if assembler.block is not None:
                self._read_ordinary_ops()
            if self.offset < end:
                self._read_other_line()
        if not assembler.is_closed and self.on_unreadable is None:
            raise self._unfinished()
        return _finish(assembler)

    def _read_ordinary_ops(self) -> None:
        """Read lines for as long as they are ordinary. Nearly all the time of a large program is spent here."""
        line, assembler, values = self.line, self.assembler, self.assembler.values
        attrs_by_text, signatures, forms = self.attrs, self.signatures, self.forms
        is_valid, find_value = self.checker.is_valid, values.get
        for match in _ORDINARY_OP.finditer(self.source.text, self.offset):
            whole, result_text, label, id_text, operand_text, attrs_text, signature_text, brace = match.groups()
            if whole is None:
                if brace is None or not assembler.leave_region(has_else=bool(brace)):
                    break
                line += 1
                continue
            if "\n" in whole:
                break
            signature = signatures.get(signature_text) or self._learn_signature(signature_text)
            attrs = attrs_by_text.get(attrs_text)
            if attrs is None and is_valid(attrs_text):
                attrs = attrs_by_text[attrs_text] = LazyAttributes(attrs_text)
            if signature is None or attrs is None:
                break
            operand_types, result_types, shape_note, is_as_printed = signature
            result_names = result_text.split(", ") if result_text else ()
            operand_names = operand_text.split(", ") if operand_text else ()
            form, op_name, header_form = forms.get(label) or self._learn_label(label)
            if operand_types is None:
                if assembler.depth >= MAX_REGION_DEPTH:
                    break
                form, operand_types = header_form, [values[name].type for name in operand_names if name in values]
            if len(result_names) != len(result_types) or len(operand_names) != len(operand_types):
                break

            op = Operation(op_name or identity_of(label, attrs), (), attrs, form, line)
            if operand_names:
                operands = op.operands = []
                slot = 0
                for name in operand_names:
                    operand = find_value(name)
                    if operand is not None:
                        operand.uses[op, slot] = None
                        if operand.type is not operand_types[slot]:
                            is_as_printed = False
                    elif name != _NULL_VALUE:
                        break
                    elif operand_types[slot] is not NULL_TYPE:
                        is_as_printed = False
                    operands.append(operand)
                    slot += 1  # enumerate costs more than the rest of this loop
                if slot < len(operand_names):  # one is not defined yet
                    op.set_operands(())
                    break
                if not is_as_printed:
                    self.assembler.state_types(op, operand_types)
            index = 0
            for name in result_names:
                result = Value(name, result_types[index], op, index)
                op.results.append(result)
                if values.setdefault(name, result) is not result:
                    self.assembler.define(result)
                index += 1  # noqa: SIM113
            if id_text:
                op.id = int(id_text)
            op.shape_note = shape_note
            if is_as_printed:
                op.text = whole
            assembler.block.append(op)  # type: ignore[union-attr]  # this loop never leaves the program's own block
            if form is header_form:
                assembler.open_region(op)
            line += 1
        self.offset, self.line = match.start(), line

    def _attributes(self, text: str) -> Attributes | None:
        if text not in self.attrs and self.checker.is_valid(text):
            self.attrs[text] = LazyAttributes(text)
        return self.attrs.get(text)

    def _learn_signature(self, text: str) -> Signature | None:
        signature = self.signatures[text] = read_signature(text)
        return signature

    def _learn_label(self, label: str) -> tuple[Form, str | None, Form]:
        # A kernel's identity is in its attributes, and differs between ops of one label.
        known = self.forms[label] = Form(label), None if is_kernel_label(label) else label[1:-1], Form(label, "header")
        return known

    def _read_other_line(self) -> None:
        text, start = self.source.text, self.offset
        if blank := _BLANK_LINES.match(text, start):
            self.line += text.count("\n", start, blank.end())
            self.offset = blank.end()
            return
        end = text.find("\n", start)
        end = line_end = len(text) if end < 0 else end
        if text.find('"', start, end) >= 0 and (match := re.compile(_LOGICAL_LINE).match(text, start)):
            end = match.end()
        stripped = text[start:end].strip(" \t\r")
        if stripped and not stripped.startswith("//"):
            begin = text.index(stripped[0], start)
            try:
                known = _BRACES.get(stripped) or read_region_line(stripped, self._attributes)
                self._add(known or parse_rule(stripped, "line"))
            except Mismatch as mismatch:
                error = PirError(self.source.locate(begin + mismatch.offset, (start, self.line)), mismatch.message)
                if self.on_unreadable is None:
                    raise error from None
                self.on_unreadable(error)
                # What looked like a string running on may be a cut, with good lines after it.
                end = min(end, line_end)
        self.line += text.count("\n", start, end) + 1
        self.offset = end + 1

    def _add(self, item: Line) -> None:
        if not self.takes_short_ops and isinstance(item, OpLine) and item.is_short:
            raise Mismatch(0, "this op is cut off before its types")
        if self.on_unreadable and self.assembler.block is None and not self.assembler.is_closed:
            self.assembler.add(_BRACES["{"], self.line)
            if item == _BRACES["{"]:
                return
        self.assembler.add(item, self.line)

    def _unfinished(self) -> PirError:
        place = self.source.locate(len(self.source.text.rstrip()))
        block = self.assembler.block
        if block is None:
            return PirError(place, "there is no program here", remedy="a program starts with a line that is just `{`")
        notes = []
        if block.parent is not None:
            notes.append(Diagnostic("note", self.assembler.program.locate(block.parent), "this op is still open"))
        return PirError(place, "the program is cut off: expected `}`", more=notes)
