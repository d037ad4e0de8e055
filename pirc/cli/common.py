"""The options that commands share, and reading a program as every command does."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import click

from pirc.analysis.assumptions import Assumptions
from pirc.analysis.verifier import require_valid
from pirc.cli import console
from pirc.errors import Diagnostic, Location, PirError, listed
from pirc.files import blaming, encode, is_stream, write_file
from pirc.ir import Program
from pirc.loading import find_programs, load
from pirc.ops.table import VERSIONS, table_for

# Existence is checked on reading, so that every failure is worded alike.
FILE = click.Path(allow_dash=True, readable=False)

# The program of a log to take for each side of a comparison.
Choices = tuple[str | None, str | None]

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def _set_quiet(context: click.Context, _: click.Parameter, is_quiet: bool) -> None:
    context.meta["quiet"] = is_quiet


def command(*examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Declares a command, with the options that all have. It takes `paddle_version`, and may return an exit status."""

    def declare(function: Callable[..., Any]) -> click.Command:
        epilog = "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples)
        # Given no summary, click cuts the docstring short rather than wrap it.
        summary = (function.__doc__ or "").partition("\n")[0]
        declared = click.command(function.__module__.rpartition(".")[2], short_help=summary, epilog=epilog)(function)
        declared.params += [
            click.Option(
                ["--paddle-version"],
                type=click.Choice(VERSIONS[::-1]),
                help="Which op table to use. By default it is told from the program.",
            ),
            click.Option(
                ["-q", "--quiet"],
                is_flag=True,
                expose_value=False,
                callback=_set_quiet,
                help="Print only errors on stderr.",
            ),
        ]
        return declared

    return declare


def _split_names(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> frozenset[str]:
    names: set[str] = set()
    for text in given:
        names.update(_names_in_file(text[1:]) if text.startswith("@") else map(str.strip, text.split(",")))
    return frozenset(names - {""})


def _names_in_file(path: str) -> list[str]:
    with blaming(path, "read"), open(path, "rb") as file:
        data = file.read(64 << 20)
    try:
        names = json.loads(data)["no_need_buffers"]
    except (ValueError, TypeError, KeyError, RecursionError):
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        remedy = "give the split.json that `pirc split` wrote"
        raise PirError(Location(path), 'expected JSON with a list of names under "no_need_buffers"', remedy=remedy)
    return names


def _one_for_each_side(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> Choices:
    if len(given) > 2:
        raise click.UsageError("give --program once for both sides, or once for each")
    return (given[0], given[-1]) if given else (None, None)


def byte_size(text: str) -> int:
    """The type of every option that takes a size. `2GiB` and `2G` count in 1,024s, and `2GB` in 1,000s."""
    found = re.fullmatch(r"([0-9]{1,30})(?:\.([0-9]{1,30}))? ?(?:([kmgt])(ib?|b)?|b)?", text.strip().lower())
    if found is None:
        raise click.BadParameter(f"expected a size such as 1048576, 500MB or 1.5GiB, not '{text}'")
    whole, fraction, prefix, suffix = found.groups("")
    unit: int = (1000 if suffix == "b" else 1024) ** _POWERS[prefix]
    return int(int(whole + fraction) * unit // 10 ** len(fraction))


def _load_passes(context: click.Context, _parameter: click.Parameter, paths: tuple[str, ...]) -> None:
    # Completing a command line must not run the user's code.
    if paths and not context.resilient_parsing:
        from pirc.passes.registry import load_pass_file

        for path in paths:
            load_pass_file(path)


def _complete_pipeline(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from pirc.passes.registry import all_passes

    done, comma, last = typed.rpartition(",")
    return [done + comma + entry.name for entry in all_passes() if entry.name.startswith(last)]


passes_option = click.option(
    "-p",
    "--passes",
    "pipeline",
    metavar="PIPELINE",
    multiple=True,
    callback=lambda _context, _parameter, given: ",".join(filter(None, given)),
    shell_complete=_complete_pipeline,
    help="Passes to run, such as 'simplify,inplace{mode=max}'.",
)
load_option = click.option(
    "--load",
    metavar="PASS.py",
    type=FILE,
    multiple=True,
    expose_value=False,
    callback=_load_passes,
    help="Add your own passes.",
)
program_option = click.option("--program", "choice", metavar="N|TITLE", help="Which program of a log, from 1.")
programs_option = click.option(
    "--program",
    "choices",
    metavar="N|TITLE",
    multiple=True,
    callback=_one_for_each_side,
    help="Which program of a log: once for both sides, or once for each.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
outputs_option = click.option(
    "--output", "outputs", metavar="%N", multiple=True, help="Count this value as an output too. May be repeated."
)
no_need_buffer_option = click.option(
    "--no-need-buffer",
    metavar="A,B|@split.json",
    multiple=True,
    callback=_split_names,
    help="Exports whose consumer needs only their shape and dtype.",
)


def read_program(path: str, choice: str | None = None) -> Program:
    """Load a program, and pass on what the reader had to say."""
    program = load(path, program=choice)
    console.warn(program.warnings)
    return program


def two_sides(first: str, second: str | None, choices: Choices) -> tuple[str, str]:
    """The files of a command that compares. Two programs of one log need it named only once."""
    if second is None and choices[0] == choices[1]:
        raise click.UsageError("give two files, or one log and --program twice")
    sides = first, first if second is None else second
    require_one_stdin(*sides)
    return sides


def require_one_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise click.UsageError("standard input can be read only once")


def logged_no_need_buffer(paths: tuple[str, str], program: Program, paddle_version: str | None) -> frozenset[str]:
    """For two dumps of one log, the set that the log's backward program implies."""
    from pirc.audit.logs import backward_of

    if paths[0] != paths[1] or is_stream(paths[0]):
        return frozenset()
    backward = backward_of(program, find_programs(paths[0]), paddle_version)
    if backward is None or not backward.no_need_buffer:
        return frozenset()
    console.warn([Diagnostic("note", program.location, str(backward))])
    return backward.no_need_buffer


def assume(
    program: Program,
    paddle_version: str | None,
    no_need_buffer: Iterable[str] = (),
    outputs: Iterable[str] = (),
) -> Assumptions:
    """The assumptions that the options state, with a warning for each name that the program lacks."""
    assumptions = Assumptions(program, paddle_version, no_need_buffer, outputs)
    console.warn(assumptions.unknown_names())
    return assumptions


def read_valid_program(path: str, choice: str | None, paddle_version: str | None) -> Program:
    """For commands whose answer would mean nothing on a program that does not verify."""
    program = read_program(path, choice)
    console.warn(require_valid(program, table_for(program, paddle_version)))
    return program


def mention_implied_outputs(assumptions: Assumptions) -> None:
    """Say so where an answer depends on outputs that the program does not name."""
    implied = [output for output in assumptions.unnamed_outputs.values() if output.name != output.value.name]
    if implied:
        listing = listed([f"{output.name} is {output.value}" for output in implied])
        message = f"the program names no outputs, so its unused results count: {listing}"
        console.warn([Diagnostic("note", assumptions.program.location, message)])


def write_document(path: str | None, text: str | Iterable[str]) -> None:
    """To the file that `-o` names, or else to stdout."""
    chunks = [text] if isinstance(text, str) else text
    if path is None or path == "-":
        for chunk in chunks:
            console.exact_result(chunk)
    else:
        write_file(path, lambda file: file.writelines(map(encode, chunks)))
