"""The options of the commands that run programs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from pirc.byte_sizes import format_bytes
from pirc.cli.options import bundled, byte_size
from pirc.cli.paths import FILE
from pirc.engines import DEFAULT_TIMEOUT_SECONDS, ENGINES
from pirc.interp.limits import Limits
from pirc.jobs.options import PaddleOptions, RunOptions

_POSITIVE = click.IntRange(min=1)
RUN_FLAGS = ("--seed", "--dynamic-size", "--max-iterations", "--max-tensor-bytes")


def run_options_as(name: str, inputs_help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The options for running a program, passed to the command as one `RunOptions` of this name."""
    return bundled(
        name,
        RunOptions,
        click.option("--inputs", metavar="X.npz", type=FILE, help=inputs_help),
        click.option(
            "--seed",
            metavar="N",
            type=click.IntRange(min=0),
            default=0,
            help="Seed for generated inputs and random ops.",
        ),
        click.option(
            "--dynamic-size",
            metavar="N",
            type=_POSITIVE,
            help="The size of each -1 in a generated input. By default, small ones that the program takes.",
        ),
        click.option(
            "--max-iterations",
            metavar="N",
            type=_POSITIVE,
            default=Limits.max_iterations,
            show_default=True,
            help="Stop a loop after this many iterations.",
        ),
        click.option(
            "--max-tensor-bytes",
            metavar="SIZE",
            type=byte_size,
            default=format_bytes(Limits.max_tensor_bytes),
            show_default=True,
            help="Refuse a tensor that is larger than this.",
        ),
    )


run_options = run_options_as("options", "Inputs and parameters, by name.")


def _with_paddle(context: click.Context, parameter: click.Parameter, given: object) -> object:
    is_given = context.get_parameter_source(str(parameter.name)) is ParameterSource.COMMANDLINE
    if is_given and not context.params.get("python") and not context.resilient_parsing:
        raise click.UsageError(f"{parameter.opts[0]} goes with --paddle PYTHON")
    return given


paddle_options = bundled(
    "paddle",
    PaddleOptions,
    click.option(
        "--paddle", "python", metavar="PYTHON", is_eager=True, help="Run in real Paddle, which this Python must have."
    ),
    click.option(
        "--engine",
        type=click.Choice(ENGINES),
        callback=_with_paddle,
        help="Paddle's executor, or its predictor without or with oneDNN. By default the executor, or for two saved "
        "models each engine in which the first is right.",
    ),
    click.option(
        "--threads",
        metavar="N",
        type=click.IntRange(1, 1024),
        default=1,
        show_default=True,
        callback=_with_paddle,
        help="How many threads Paddle's kernels may use.",
    ),
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=click.IntRange(1, 10**6),
        default=DEFAULT_TIMEOUT_SECONDS,
        show_default=True,
        help="The longest that another process may take to start (but at least 10), or for one run.",
    ),
)
