"""`pirc verify`: report each violation."""

from __future__ import annotations

import sys

import click

from pirc.cli import console
from pirc.cli.options import Shapes, command, json_option, load_option, program_option, shapes_option, target_option
from pirc.cli.paths import FILE
from pirc.cli.terminal import Terminal
from pirc.errors import PirError, counted
from pirc.jobs.reading import LoadOptions
from pirc.jobs.verifying import verify_files


@command(
    "pirc verify model.pir",
    "pirc verify det.json --shape x=1x3x70x102",
    "pirc verify model.json --target 3.0",
    "pirc verify dumps/ train.log --paddle-version 3.3",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@shapes_option
@target_option
@load_option
@program_option
@json_option
def verify(
    files: tuple[str, ...],
    shapes: Shapes,
    target: str | None,
    choice: str | None,
    as_json: bool,
    paddle_version: str | None,
) -> int:
    """Check that programs are well formed and well typed.

    With --target, also check that this Paddle would run them correctly. A folder stands for its .pir files and saved
    models, and a log stands for all its programs. Every program is checked. The exit status is 1 if any of them has a
    violation, and 2 if any cannot be read.
    """
    status = 0
    violations: list[dict[str, object]] = []
    unreadable: list[dict[str, object]] = []
    for name, found in verify_files(files, choice, LoadOptions(paddle_version, shapes=shapes), target, Terminal()):
        if isinstance(found, PirError):
            console.fail(found.diagnostics)
            unreadable.append(console.diagnostic_json(found.diagnostics[0]))
            status = console.BAD_INPUT
            continue
        status = max(status, console.FINDING if found else 0)
        if as_json:
            violations += map(console.diagnostic_json, found)
        else:
            console.write("".join([console.render(violation, sys.stdout) for violation in found]), sys.stdout)
            console.note(f"{console.one_line(name)}: {counted(len(found), 'violation') if found else 'valid'}")
    if as_json:
        console.json_result({"valid": status == 0, "violations": violations, "unreadable": unreadable})
    return status
