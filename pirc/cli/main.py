"""The entry point: finds the command, and turns whatever ends it into an exit status."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from pirc import __version__
from pirc.cli import console
from pirc.errors import Diagnostic, OverBudget, PirError, UserCodeError, suggestion

# Each is a module of this package, imported only when it is wanted.
_GROUPS = {
    "Transform": ("opt", "slice", "split"),
    "Check": ("verify", "check", "diff", "audit"),
    "Run": ("run", "reduce"),
    "Inspect": ("stats", "log", "mem", "graph"),
    "Look up": ("passes", "op"),
}
COMMANDS = tuple(name for names in _GROUPS.values() for name in names)
_INTERRUPTED = 130
_EXAMPLES = """\b
Examples:
  pirc opt model.pir --passes=inplace
  pirc opt model.json -p simplify,inplace -o out/model.json
  pirc audit train.log
  pirc diff before.pir after.pir

Exit status: 0 fine, 1 a finding, 2 bad input or usage, 3 a bug in pirc."""


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in _GROUPS.items():
            commands = filter(None, (self.get_command(context, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:{width}}", each.short_help or "") for each in commands])

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name in COMMANDS:
            module = importlib.import_module(f"pirc.cli.commands.{name}")
            return next(value for value in vars(module).values() if isinstance(value, click.Command))
        if not context.resilient_parsing:
            remedy = suggestion(name, COMMANDS) or "`pirc --help` lists them"
            raise PirError(None, f"there is no command named '{name}'", remedy=remedy)
        return None


@click.group(cls=_Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pirc", message="%(prog)s %(version)s")
def pirc() -> None:
    """Read, optimise, check and compare the programs that PaddlePaddle prints and saves."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    console.flags.clear()
    try:
        return _dispatch(list(arguments))
    except BrokenPipeError:  # from click's own help
        return 0
    except (KeyboardInterrupt, click.Abort):
        return _INTERRUPTED
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        if isinstance(error, click.exceptions.NoArgsIsHelpError):
            console.write(error.format_message() + "\n", sys.stderr)
            return console.BAD_INPUT
        remedy = context and f"see `{context.command_path} --help`"
        return _fail([Diagnostic("error", None, error.format_message(), remedy)], console.BAD_INPUT)
    except PirError as error:
        if isinstance(error, UserCodeError) and error.__cause__:
            _trace(error.__cause__)
        return _fail(error.diagnostics, console.FINDING if isinstance(error, OverBudget) else console.BAD_INPUT)
    except MemoryError:
        return _fail([Diagnostic("error", None, "out of memory")], console.BAD_INPUT)
    except Exception as error:
        _trace(error)
        remedy = "please report it; PIRC_TRACEBACK=1 in the environment shows where it happened"
        return _fail(
            [Diagnostic("error", None, f"a bug in pirc: {type(error).__name__}: {error}", remedy)], console.BUG
        )


def _dispatch(arguments: list[str]) -> int:
    if "_PIRC_COMPLETE" in os.environ:
        pirc.main(arguments, "pirc")
    # Not through click's own `main`, which gives a closed pipe the status of a finding.
    try:
        with pirc.make_context("pirc", arguments) as context:
            return int(pirc.invoke(context) or 0)
    except click.exceptions.Exit as request:
        return request.exit_code


def _trace(error: BaseException) -> None:
    if os.environ.get("PIRC_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)


def _fail(diagnostics: Sequence[Diagnostic], status: int) -> int:
    with suppress(OSError, PirError):
        console.fail(diagnostics)
    return status


class _Terminated(BaseException):
    """Unwinds the stack for a signal, which removes drafts and ends child processes."""


def _terminate(number: int, _frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)
    raise _Terminated(number)


def main() -> NoReturn:
    """Run the command line, and exit with its status."""
    # A graph is a million objects that all live to the end. Collecting them as it grows, and taking them apart on
    # the way out, would double the time. Commands that drop many graphs collect by hand.
    gc.disable()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for name in ("SIGTERM", "SIGHUP"):
        # Under nohup the signal is ignored, and stays so.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _terminate)
    try:
        status = run(sys.argv[1:])
    except _Terminated as ending:
        signal.signal(ending.args[0], signal.SIG_DFL)
        signal.raise_signal(ending.args[0])
        raise
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status)
