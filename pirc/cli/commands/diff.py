"""`pirc diff`: compare two programs, or two trees of them, by structure."""

from __future__ import annotations

import filecmp
import gc
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from pirc.cli import common, console
from pirc.cli.reports.diff import CONTEXT, DiffReport
from pirc.diff import Comparison, compare
from pirc.errors import Diagnostic, Location, PirError, Source
from pirc.files import blaming
from pirc.ir import Program

Comparer = Callable[[Program, Program], Comparison]

# In a tree, a file with such a name must be readable. Any other is compared if it turns out to be a program.
_PROGRAM_NAME = re.compile(r"(\.pir|(^|/)model\.json)(\.gz|\.xz)?$")


@common.command(
    "pirc diff before.pir after.pir",
    "pirc diff train.log --program 2 --program 3 --stat",
    "pirc diff golden/ out/ --ignore-attr struct_name",
    "git config diff.pir.command 'pirc diff --git --'",
)
@click.argument("files", metavar="A [B]", nargs=-1, required=True, type=common.FILE)
@click.option("--stat", is_flag=True, help="Count the differences by op, or by file for directories.")
@common.json_option
@click.option("--ignore-attr", "ignored", metavar="NAME", multiple=True, help="Leave it out. May be repeated.")
@click.option("--ordered", is_flag=True, help="Report every op that moved, even where that changes nothing.")
@click.option(
    "-U", "--context", metavar="N", type=click.IntRange(0), default=CONTEXT, help="Unchanged ops around a change."
)
@click.option("--color", type=click.Choice(["auto", "always", "never"]), default="auto", help="Auto: on a terminal.")
@common.programs_option
@click.option("--git", is_flag=True, help="Take the arguments that git gives an external diff driver.")
def diff(files: tuple[str, ...], choices: common.Choices, as_json: bool, **options: Any) -> int:
    """Compare two programs or directories by structure.

    Value numbers, op ids and the order of attributes and of independent ops make no difference. With one file,
    two --program options pick its dumps. Exits 1 if they differ.
    """
    if as_json and options["stat"]:
        raise click.UsageError("give --json or --stat, not both")
    form: Any = "json" if as_json else "stat" if options["stat"] else "unified"
    report = DiffReport(form, options["context"], _has_colour(options["color"], options["git"]))
    ignored = [name.strip() for names in options["ignored"] for name in names.split(",") if name.strip()]
    comparer = partial(
        compare, ignore_attrs=ignored, ordered=options["ordered"], paddle_version=options["paddle_version"]
    )
    if options["git"]:
        return _diff_for_git(files, choices, comparer, report)
    if len(files) > 2:
        raise click.UsageError(f"give two files or directories, not {len(files):,}")
    first, second = common.two_sides(files[0], files[1] if files[1:] else None, choices)
    if os.path.isdir(first) and os.path.isdir(second):
        return _diff_trees(first, second, choices, comparer, report)
    first, second = _namesake(first, second), _namesake(second, first)
    before, after = _read(first, choices[0]), _read(second, choices[1])
    report.add(comparer(before, after), (_title(before, choices[0]), _title(after, choices[1])))
    return report.finish()


def _has_colour(when: str, is_for_git: bool) -> bool:
    if when != "auto":
        return when == "always"
    # Git sets this when its output goes to a terminal through a pager.
    is_paged = is_for_git and "GIT_PAGER_IN_USE" in os.environ and not os.environ.get("NO_COLOR")
    return is_paged or console.has_colour(sys.stdout)


def _namesake(path: str, other: str) -> str:
    """A directory that is compared with a file stands for its file of that name."""
    inside = os.path.join(path, os.path.basename(other))
    return inside if os.path.isdir(path) and os.path.isfile(inside) else path


def _read(path: str, choice: str | None) -> Program:
    """Git names the null device for the missing side of a new or deleted file."""
    return Program(Source(path)) if path in (os.devnull, "/dev/null") else common.read_program(path, choice)


def _title(program: Program, choice: str | None) -> str:
    return program.source.path + (f" (program {choice})" if choice else "")


def _diff_for_git(arguments: tuple[str, ...], choices: common.Choices, comparer: Comparer, report: DiffReport) -> int:
    """Git gives up on the remaining files at any status but 0, so neither a difference nor a bad file has one."""
    if len(arguments) == 1:
        console.result(console.one_line(f"* Unmerged path {arguments[0]}"))
        return 0
    if len(arguments) not in (7, 9):
        raise click.UsageError("--git takes the 7 or 9 arguments that git passes")
    old_name, old_path, _, _, new_path, _, _, *renaming = arguments
    new_name = renaming[0] if renaming else old_name
    try:
        comparison = comparer(_read(old_path, choices[0]), _read(new_path, choices[1]))
    except PirError as error:
        console.fail([Diagnostic("error", Location(new_name), "cannot be compared"), *error.diagnostics])
        return 0
    if report.form == "stat" or not comparison.differs:
        console.result(console.one_line(f"{new_name}:" + ("" if comparison.differs else " the same structure")))
    if comparison.differs:
        report.add(comparison, (f"a/{old_name}", f"b/{new_name}"))
        report.finish()
    return 0


def _diff_trees(first: str, second: str, choices: common.Choices, comparer: Comparer, report: DiffReport) -> int:
    report.is_of_trees = True
    olds, news = _files_under(first), _files_under(second)
    for name in sorted(olds | news):
        paths = os.path.join(first, name), os.path.join(second, name)
        present = [(paths[side], choices[side]) for side, tree in enumerate((olds, news)) if name in tree]
        if len(present) == 2 and choices[0] == choices[1] and _are_identical(*paths):
            continue
        programs, errors = _read_all(present)
        if errors and (programs or _PROGRAM_NAME.search(name)):
            console.fail(errors[0].diagnostics)
            report.entries["unreadable"].append(name)
        elif errors:
            console.warn([Diagnostic("note", Location(present[0][0]), f"not compared: {errors[0].message}")])
        elif len(programs) == 2:
            report.add(comparer(*programs), paths, name)
        elif name in olds:
            report.add_lone_file(first, name, "files_removed")
        else:
            report.add_lone_file(second, name, "files_added")
        del programs, errors
        gc.collect()
    status = report.finish()
    return console.BAD_INPUT if report.entries["unreadable"] else status


def _read_all(files: list[tuple[str, str | None]]) -> tuple[list[Program], list[PirError]]:
    programs, errors = [], []
    for path, choice in files:
        try:
            programs.append(common.read_program(path, choice))
        except PirError as error:
            errors.append(error)
    return programs, errors


def _are_identical(first: str, second: str) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False  # reading it as a program says why


def _files_under(root: str) -> set[str]:
    """The relative paths of the files that are not hidden. A saved model is its JSON file, without the weights."""

    def refuse(error: OSError) -> None:
        with blaming(error.filename, "read"):
            raise error

    names = set()
    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            path = os.path.join(folder, name)
            if not name.startswith(".") and not name.endswith(".pdiparams") and os.path.isfile(path):
                names.add(os.path.relpath(path, root).replace(os.sep, "/"))
    return names
