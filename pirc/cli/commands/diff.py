"""`pirc diff`: compare two programs, or two trees of them, by structure."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import click

from pirc.cli import console
from pirc.cli.options import colour_option, command, html_option, json_option, only_with, programs_option
from pirc.cli.paths import FILE, two_sides, write_document
from pirc.cli.reports.diff import CONTEXT, DiffReport
from pirc.cli.terminal import Terminal
from pirc.diff import ProgramDiff, compare
from pirc.errors import Diagnostic, Location, PirError
from pirc.ir import Program
from pirc.jobs.diffing import Comparer, compare_files, compare_trees, plain_diff, tree_files
from pirc.jobs.overwriting import Planned, require_harmless
from pirc.jobs.reading import Choices, Origin
from pirc.saved import WEIGHTS_SUFFIX

if TYPE_CHECKING:
    from pirc.jobs.pages import DiffPage


@command(
    "pirc diff before.pir after.pir",
    "pirc diff train.log --program 2 --program 3 --stat",
    "pirc diff old/model.json new/model.json --html change.html",
    "pirc diff golden/ out/ --ignore-attr struct_name",
    "git config diff.pir.command 'pirc diff --git --'",
)
@click.argument("files", metavar="A [B]", nargs=-1, required=True, type=FILE)
@click.option("--stat", is_flag=True, help="Count the differences by op, or by file for directories.")
@json_option
@html_option
@click.option(
    "--ignore-attr", "ignored", metavar="NAME", multiple=True, help="Do not compare this attribute. May be repeated."
)
@click.option("--ordered", is_flag=True, help="Report every op that moved, even where that changes nothing.")
@click.option(
    "-U",
    "--context",
    metavar="N",
    type=click.IntRange(0),
    default=CONTEXT,
    help="How many unchanged ops to show around a change.",
)
@colour_option
@programs_option
@click.option("--git", is_flag=True, help="Take the arguments that git gives an external diff driver.")
def diff(
    files: tuple[str, ...],
    choices: Choices,
    stat: bool,
    as_json: bool,
    html: str | None,
    ignored: tuple[str, ...],
    ordered: bool,
    context: int,
    git: bool,
    paddle_version: str | None,
) -> int:
    """Compare two programs or directories by structure.

    Ops are matched by what they compute, so value numbers, op ids and the order of independent ops make no difference.
    To compare two programs of one log, name the log once and give --program twice. The exit status is 1 if the two
    differ.
    """
    if as_json and stat:
        raise click.UsageError("give --json or --stat, not both")
    only_with(not (as_json or stat), "the unified diff, and not with --json or --stat", "--context")
    report = DiffReport("json" if as_json else "stat" if stat else "unified", context, _has_colour(git))
    names = [name.strip() for text in ignored for name in text.split(",") if name.strip()]
    comparer = partial(
        compare, ignore_attrs=names, ordered=ordered, paddle_version=paddle_version, finds_renumbering=True
    )
    only_with(not git, "two files or directories, and not with --git", "--html")
    if git:
        return _diff_for_git(files, choices, comparer, report)
    if len(files) > 2:
        raise click.UsageError(f"give two files or directories, not {len(files):,}")
    first, second = two_sides(files[0], files[1] if files[1:] else None, choices)
    sides = first._replace(needs_weights=False), second._replace(needs_weights=False)
    page = None
    if html:
        from pirc.jobs.pages import DiffPage

        page = DiffPage(sides, paddle_version)
    if all(os.path.isdir(side.path) for side in sides):
        require_harmless([Planned(html)], tree_files(sides) if html else ())
        _diff_trees(sides, comparer, paddle_version, report, page)
    else:
        comparison = compare_files(sides, comparer, paddle_version, Terminal())
        titles = _title(comparison.before, first.choice), _title(comparison.after, second.choice)
        report.add_storage(comparison)
        report.add(comparison, titles)
        if page:
            page.add(" → ".join(titles), comparison)
    if page:
        write_document(html, page.finish().html())
    status = report.finish()
    return console.BAD_INPUT if report.entries["unreadable"] else status


def _has_colour(is_for_git: bool) -> bool:
    # Git sets this when its output goes to a terminal through a pager.
    is_paged = is_for_git and "GIT_PAGER_IN_USE" in os.environ and not os.environ.get("NO_COLOR")
    return console.flags.get("colour", is_paged or console.has_colour(sys.stdout))


def _title(program: Program, choice: str | None) -> str:
    return program.source.path + (f" (program {choice})" if choice else "")


class _ForGit(Terminal):
    """Drops the warning about missing weights. Git passes a copy of one file, so they are never beside it."""

    def warn(self, diagnostics: Iterable[Diagnostic], *, even_if_quiet: bool = False) -> None:
        super().warn(
            each for each in diagnostics if not (each.location and each.location.path.endswith(WEIGHTS_SUFFIX))
        )


def _diff_for_git(arguments: tuple[str, ...], choices: Choices, comparer: Comparer, report: DiffReport) -> int:
    """Compare one file for git. Always returns 0, because git skips the remaining files after any other status."""
    if len(arguments) == 1:
        console.result(console.one_line(f"* Unmerged path {arguments[0]}"))
        return 0
    if len(arguments) not in (7, 9):
        raise click.UsageError("--git takes the 7 or 9 arguments that git passes")
    old_name, old_path, _, _, new_path, _, _, *renaming = arguments
    new_name = renaming[0] if renaming else old_name
    titles = f"a/{old_name}", f"b/{new_name}"
    sides = Origin(old_path, choices[0], needs_weights=False), Origin(new_path, choices[1], needs_weights=False)
    try:
        comparison = compare_files(sides, comparer, None, _ForGit())
    except PirError as error:
        console.warn([Diagnostic("warning", Location(new_name), f"compared as plain text: {error.message}")])
        console.result(plain_diff((old_path, new_path), titles, report.context))
        return 0
    if report.form == "stat" or not comparison.differs:
        console.result(console.one_line(f"{new_name}:" + ("" if comparison.differs else " the same structure")))
    if comparison.differs:
        report.add(comparison, titles, path=new_name)
        report.finish()
    return 0


def _diff_trees(
    sides: tuple[Origin, Origin],
    comparer: Comparer,
    paddle_version: str | None,
    report: DiffReport,
    page: DiffPage | None,
) -> None:
    report.is_of_trees = True
    for name, paths, found in compare_trees(sides, comparer, paddle_version, Terminal()):
        if isinstance(found, PirError):
            console.fail(found.diagnostics)
            report.entries["unreadable"].append(name)
        elif isinstance(found, ProgramDiff):
            report.add_storage(found, name)
            report.add(found, paths, name)
        else:
            report.add_lone_file(sides[found == "files_added"].path, name, found)
        if page:
            page.add(name, found)
        del found  # or its graphs would outlive the next parse
