"""`pirc verify`: report each violation."""

from __future__ import annotations

import gc
import sys

import click

from pirc.analysis import verifier
from pirc.cli import common, console
from pirc.cli.terminal import Terminal
from pirc.errors import Diagnostic, PirError, counted
from pirc.jobs.reading import Premises
from pirc.ops.table import table_for
from pirc.text.decoding import display_name


@common.command(
    "pirc verify model.pir",
    "pirc verify det.json --shape x=1x3x70x102",
    "pirc verify model.json --target 3.0",
    "pirc verify dumps/*.pir --paddle-version 3.3",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=common.FILE)
@common.shapes_option
@common.target_option
@common.program_option
@common.json_option
def verify(
    files: tuple[str, ...],
    shapes: common.Shapes,
    target: str | None,
    choice: str | None,
    as_json: bool,
    paddle_version: str | None,
) -> int:
    """Check that programs are well formed and well typed, and that a --target would run them right.

    Exits 1 if any has a violation, and 2 if any cannot be read. Every file is looked at either way.
    """
    common.require_one_stdin(*files)
    status = 0
    violations: list[dict[str, object]] = []
    unreadable: list[dict[str, object]] = []
    for index, path in enumerate(files):
        if index:
            gc.collect(0)  # only what the last file made, so that many small files stay quick
        try:
            found = _violations(path, shapes, target, choice, paddle_version)
        except PirError as error:
            console.fail(error.diagnostics)
            unreadable.append(console.diagnostic_json(error.diagnostics[0]))
            status = console.BAD_INPUT
            continue
        status = max(status, console.FINDING if found else 0)
        if as_json:
            violations += map(console.diagnostic_json, found)
        else:
            console.write("".join([console.render(violation, sys.stdout) for violation in found]), sys.stdout)
            console.note(f"{display_name(path)}: {counted(len(found), 'violation') if found else 'valid'}")
    if as_json:
        console.json_result({"valid": status == 0, "violations": violations, "unreadable": unreadable})
    return status


def _violations(
    path: str, shapes: common.Shapes, target: str | None, choice: str | None, paddle_version: str | None
) -> list[Diagnostic]:
    program = common.read_program(path, choice)
    found = verifier.verify_fully(program, table_for(program, paddle_version), shapes)
    console.warn(diagnostic for diagnostic in found if diagnostic.severity != "error")
    violations = [diagnostic for diagnostic in found if diagnostic.severity == "error"]
    if violations or target is None:
        return violations
    from pirc.passes.targets.retarget import target_violations

    return target_violations(Premises(paddle_version, shapes=shapes).assume(program, Terminal()), target)
