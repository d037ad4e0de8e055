"""The options that commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from pirc.byte_sizes import Bytes
from pirc.cli import console
from pirc.cli.paths import FILE, REPORT, check_outputs, require_one_stdin
from pirc.jobs.reading import Choices, LoadOptions, no_need_buffer_in
from pirc.ops.table import VERSIONS
from pirc.targets import TARGETS

Shapes = dict[str, tuple[int, ...]]
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _set_flag(context: click.Context, parameter: click.Parameter, is_set: bool) -> None:
    console.flags[str(parameter.name)] = is_set


def _set_colour(_context: click.Context, _parameter: click.Parameter, when: str) -> None:
    if when != "auto":
        console.flags["colour"] = when == "always"


def command(*examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Declare a command, with the options that all commands have.

    The function must take `paddle_version`, and may return an exit status.
    """

    def declare(function: Callable[..., Any]) -> click.Command:
        epilog = "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples)
        # Given no summary, click cuts the docstring short rather than wrap it.
        summary = (function.__doc__ or "").partition("\n")[0]

        @wraps(function)
        def checked(**given: object) -> object:
            require_one_stdin(*click.get_current_context().meta.get(FILE.role, ()))
            check_outputs()
            return function(**given)

        declared = click.command(function.__module__.rpartition(".")[2], short_help=summary, epilog=epilog)(checked)
        declared.params += [
            click.Option(
                ["--paddle-version"],
                type=click.Choice(VERSIONS[::-1]),
                help="Which op table to use. By default pirc infers it from the program.",
            ),
            click.Option(
                ["--annotate"],
                is_flag=True,
                envvar="PIRC_ANNOTATE",
                expose_value=False,
                callback=_set_flag,
                is_eager=True,
                help="Write diagnostics as annotations for GitHub Actions.",
            ),
            click.Option(
                ["-q", "--quiet"],
                is_flag=True,
                expose_value=False,
                callback=_set_flag,
                help="Print only errors on stderr.",
            ),
        ]
        return declared

    return declare


def only_with(is_used: object, condition: str, *flags: str) -> None:
    """Refuse each of these options that was given where it would be ignored. `condition` says what it goes with."""
    context = click.get_current_context()
    for parameter in context.command.params if not is_used else ():
        is_given = context.get_parameter_source(str(parameter.name)) is ParameterSource.COMMANDLINE
        if is_given and (flag := next((each for each in parameter.opts if each in flags), None)):
            raise click.UsageError(f"{flag} goes with {condition}")


def _split_names(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> frozenset[str]:
    names: set[str] = set()
    for text in given:
        listing = FILE.convert(text[1:], parameter, context) if text.startswith("@") else None
        names.update(map(str.strip, text.split(",")) if listing is None else no_need_buffer_in(listing))
    return frozenset(names - {""})


def _one_for_each_side(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> Choices:
    if len(given) > 2:
        raise click.UsageError("give --program once for both sides, or once for each")
    return (given[0], given[-1]) if given else (None, None)


def _not_stdout(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
    if path == "-":
        raise click.BadParameter("name a file, since the command prints its usual output on stdout")
    return path


def byte_size(text: str) -> int:
    """Parse a size such as `2GiB`. This is the type of every option that takes one."""
    try:
        return int(Bytes(text))
    except ValueError as fault:
        raise click.BadParameter(str(fault)) from None


def _parse_shapes(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> Shapes:
    shapes: dict[str, tuple[int, ...]] = {}
    for text in given:
        name, _, sizes = text.rpartition("=")
        if not name or not re.fullmatch(r"(-1|[0-9]{1,18})([x,](-1|[0-9]{1,18}))*", sizes):
            raise click.BadParameter(f"expected a name and a shape, such as x=1x3x48x320, not '{text}'")
        shape = tuple(map(int, re.split("[x,]", sizes)))
        if shapes.setdefault(name, shape) != shape:
            raise click.BadParameter(f"'{name}' is given two shapes")
    return shapes


def _parse_renames(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if not all(old and new for old, _, new in pairs):
        raise click.BadParameter("expected two names, as in x=image")
    renames = {old: new for old, _, new in pairs}
    if twice := next((old for old, _, new in pairs if renames[old] != new), None):
        raise click.BadParameter(f"'{twice}' is given two names")
    return renames


def rename_option(meaning: str) -> _Decorator:
    """The `--rename OLD=NEW` option, with this help text."""
    words = f"{meaning} May be repeated."
    return click.option("--rename", "renames", metavar="OLD=NEW", multiple=True, callback=_parse_renames, help=words)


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
    help="Add your own passes and ops.",
)
program_option = click.option("--program", "choice", metavar="N|TITLE", help="Which program of a log, from 1.")
programs_option = click.option(
    "--program",
    "choices",
    metavar="N|TITLE",
    multiple=True,
    callback=_one_for_each_side,
    help="Which program of a log. Give it once for every side that is a log, or once for each side.",
)
depth_option = click.option(
    "--depth", metavar="N", type=click.IntRange(1), help="How many levels of layers to show. By default, what fits."
)
colour_option = click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    expose_value=False,
    callback=_set_colour,
    help="When to use colour. By default, only on a terminal.",
)
html_option = click.option(
    "--html", metavar="PAGE", type=REPORT, callback=_not_stdout, help="Also write a web page that shows the changes."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
outputs_option = click.option(
    "--output", "outputs", metavar="%N", multiple=True, help="Count this value as an output too. May be repeated."
)
shapes_option = click.option(
    "--shape",
    "shapes",
    metavar="NAME=1x3x48x320",
    multiple=True,
    callback=_parse_shapes,
    help="The shape of an input, and so of all that follows from it; -1 frees an axis. May be repeated.",
)
target_option = click.option(
    "--target",
    type=click.Choice(TARGETS),
    metavar="3.0…3.3[+onednn]",
    help="The Paddle that will run the model. paddle.inference of 3.3 is 3.3+onednn unless told otherwise.",
)
no_need_buffer_option = click.option(
    "--no-need-buffer",
    metavar="A,B|@split.json",
    multiple=True,
    callback=_split_names,
    help="Exports whose consumer needs only their shape and dtype.",
)


def bundled(name: str, bundle: Callable[..., object], *options: _Decorator) -> _Decorator:
    """Add options to a command, and pass those that are fields of the named tuple `bundle` as one parameter."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def with_bundle(**given: object) -> object:
            fields = {key: given.pop(key) for key in vars(bundle)["_fields"] if key in given}
            return function(**given, **{name: bundle(**fields)})

        decorated: Callable[..., Any] = with_bundle
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


loading_options = bundled("loading", LoadOptions, shapes_option, no_need_buffer_option, outputs_option)
