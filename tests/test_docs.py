"""Every `console` block of the README and the docs is run, in order, and must print what the page shows.

A line `...` stands for any lines, and `…` within a line for any text. A last line `[1]` is an exit status other than 0.
A `python` block that starts with a file name in a comment is written to that file first; any other is run.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pirc.cli.main import COMMANDS
from pirc.passes.registry import all_passes
from tests.support import ROOT, SAMPLES, read

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOP_FOLDERS = {"pirc", "grammar", "tests", "samples", "docs", "benchmarks", "tools", ".ci"}
PROJECT_PATHS = [path for name in TOP_FOLDERS for path in [ROOT / name, *(ROOT / name).rglob("*")]]
STATUS = re.compile(r"^\[\d+\]\n\Z", re.MULTILINE)
SECONDS = re.compile(r" +\d+\.\d{3}$", re.MULTILINE)


def pattern_of(shown):
    lines = SECONDS.sub("", shown).splitlines()
    parts = [
        "(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.rstrip().split("…"))) + " *\n"
        for line in lines
    ]
    return "".join(parts)


def shell(command, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, check=False, **options)
    return done.stdout + f"[{done.returncode}]\n" * bool(done.returncode)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_print_what_the_page_shows_and_links_lead_somewhere(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    for language, block in re.findall(r"^```(console|python)\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL):
        if language == "python" and (name := re.match(r"# (\w+\.py)\n", block)):
            (tmp_path / name[1]).write_text(block)
        elif language == "python":
            subprocess.run([sys.executable, "-c", block], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            printed = SECONDS.sub("", shell(command, tmp_path))
            assert re.fullmatch(pattern_of(shown), printed), f"$ {command}\n{printed}"
            assert STATUS.findall(shown) == STATUS.findall(printed), f"$ {command}\n{printed}"
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", read(path), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor


def test_the_readme_indexes_every_page():
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read(PAGES[0])]


def test_every_command_and_pass_is_documented():
    assert not [name for name in COMMANDS if f"`pirc {name}" not in read(ROOT / "docs/commands.md")]
    names = [name for entry in all_passes() for name in (entry.name, *entry.aliases)]
    assert not [name for name in names if f"`{name}`" not in read(ROOT / "docs/passes.md")]


def is_in_project(name):
    """A page may name a file from the root, or from a package that it has just named."""
    return any(path.as_posix().endswith("/" + name.rstrip("/")) for path in PROJECT_PATHS)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_paths_and_modules_that_a_page_names_exist(page):
    text = read(page)
    folders = "|".join(map(re.escape, {path.name for path in ROOT.glob("pirc/*") if path.is_dir()} | TOP_FOLDERS))
    names = re.findall(rf"(?<![\w./-])(?:{folders})/[\w./-]*[\w/]", text)
    if page.name == "architecture.md":
        names += re.findall(r"(?<![\w./-])\w+(?:\.py\b|\.lark\b|/(?=[ `,]))", text)
    missing = [name for name in names if "PASS" not in name and not is_in_project(name)]
    modules = [module.replace(".", "/") for module in re.findall(r"python -m ((?:tools|benchmarks)[\w.]*)", text)]
    assert not missing + [name for name in modules if not (is_in_project(name) or is_in_project(f"{name}.py"))]


def test_the_architecture_lists_every_package_once():
    listed = re.findall(r"^  (\w+)/ ", read(ROOT / "docs/architecture.md"), re.MULTILINE)
    assert sorted(listed) == sorted(path.parent.name for path in ROOT.glob("pirc/*/__init__.py"))
