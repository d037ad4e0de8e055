"""Ways in which a printed program reaches us, as functions of its text."""

import html
import re
import textwrap
from itertools import count

RECORD = "W0305 09:12:44.120345  5120 cf_op.cc:217] TuplePop's outlet is used!"


def each_line(prefix):
    def dress(text):
        numbers = count(98)
        return "".join(prefix.format(n=next(numbers)) + line + "\n" for line in f"IR = {text}".splitlines())

    return dress


def rewrap(wrap):
    return lambda text: "".join(piece + "\n" for line in text.splitlines() for piece in wrap(line))


def at_column(width):
    return rewrap(lambda line: [line[start : start + width] for start in range(0, len(line), width)])


def between_words(width):
    return rewrap(lambda line: textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False))


PREFIXES = {
    "test number": "418: ",
    "quote": "> ",
    "quote twice": "> > ",
    "C++ comment": "  // ",
    "Python comment": "    # ",
    "doc comment": " * ",
    "timestamp": "2025-03-05T09:12:44.{n}Z ",
    "timestamp and test number": "2025-03-05 09:12:{n} 418: ",
    "logger": "[2025-03-05 09:12:44,{n}] [    INFO] - ",
    "glog": "I0305 09:12:44.120{n:03}  5120 pass.cc:38] ",
    "syslog": "Mar  5 09:12:{n} node7 python[5120]: ",
    "rank": "[rank0]: ",
    "mpi": "[1,0]<stdout>:",
    "compose": "trainer_1  | ",
    "ray": "\x1b[36m(Worker pid=5120)\x1b[0m ",
    "cat -n": "{n:6}\t",
    "grep -n": "{n}:",
    "added in a diff": "+",
}

FORMS = {
    **{name: each_line(prefix) for name, prefix in PREFIXES.items()},
    "docstring": lambda text: 'def f():\n    text = """\n' + textwrap.indent(text, " " * 8) + '    """\n',
    "string literal": lambda text: f'text = """{text.rstrip()}"""\n',
    "fence": lambda text: f"Look {{here}}:\n\n```python\nopts = {{\n  'a': 1,\n}}\n```\n```mlir\n{text}```\nWhy?\n",
    "html": lambda text: "<pre>\n" + html.escape(text) + "</pre>\n",
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "zero-width spaces": lambda text: text.replace("%", "%\u200b").replace("->", "-\ufeff>"),
    "colours": lambda text: re.sub(r"%\d+", "\x1b[1;32m\\g<0>\x1b[0m", text),
    "CRLF below LF": lambda text: "a title\n" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "a title\n" + text.replace("\n", "\n\n"),
    "remarks": lambda text: re.sub(r">\n", ">   <-- look here\n", text),
    "records between lines": lambda text: text.replace("\n", f"\n{RECORD}\n"),
    "records within lines": lambda text: text.replace("stop_gr", f"stop_{RECORD}\ngr", 1),
    "prints between lines": lambda text: "a title\n" + text.replace(">\n", ">\n{'step': 0}\nloss 0.25\n"),
    "wrapped at 100": at_column(100),
    "wrapped at 133": at_column(133),
    "reflowed": between_words(80),
    "reflowed narrowly": between_words(50),
    "reflowed in a comment": lambda text: textwrap.indent(between_words(77)(text), "// "),
}
