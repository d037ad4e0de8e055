"""Passes and presets by name."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from types import ModuleType
from typing import NamedTuple, TypeVar

from pirc.errors import PirError, suggestion, user_code_error
from pirc.files import blaming

ENTRY_POINT_GROUP = "pirc.passes"
_PRESETS = "pirc.passes.presets"
_Run = TypeVar("_Run", bound=Callable[..., None])


class Pass(NamedTuple):
    """A registered pass."""

    name: str
    aliases: tuple[str, ...]
    summary: str
    run: Callable[..., None]  # takes the program, a Rewriter, and its options if it has any
    options: type | None
    describes_ops: bool = False  # it writes onto the ops what any new op would outdate


class Preset(NamedTuple):
    """A registered list of passes."""

    name: str
    aliases: tuple[str, ...]
    summary: str
    passes: tuple[str, ...]
    repeats: bool  # until none of them changes anything
    defaults: Mapping[str, str]  # options that it gives its passes unless the user gives others


_registered: dict[str, Pass | Preset] = {}
loaded_files: list[str] = []  # the user's


def register_pass(
    name: str, *, aliases: Sequence[str] = (), options: type | None = None, describes_ops: bool = False
) -> Callable[[_Run], _Run]:
    """Decorates `run(program, rewriter)`, or `run(program, rewriter, options)`. Its docstring is its summary."""
    if callable(name):
        raise TypeError('register_pass takes a name first, as in @register_pass("my-pass")')
    if options is not None and not is_dataclass(options):
        raise TypeError("the options of a pass must be a dataclass")

    def register(run: _Run) -> _Run:
        _add(Pass(name, tuple(aliases), (run.__doc__ or "").strip().partition("\n")[0], run, options, describes_ops))
        return run

    return register


def register_preset(
    name: str, summary: str, passes: Sequence[str], *, repeats: bool = False, defaults: Mapping[str, str] | None = None
) -> None:
    """Give a list of passes a name."""
    _add(Preset(name, (), summary, tuple(passes), repeats, defaults or {}))


def _add(entry: Pass | Preset) -> None:
    _registered.update(dict.fromkeys((entry.name, *entry.aliases), entry))


def find_pass(name: str) -> Pass | Preset:
    """Look up a pass or preset by name. If a module is named after the pass, only that module is imported."""
    module = name.removesuffix("_pass").replace("-", "_")
    if name not in _registered:
        importlib.import_module(_builtin_modules().get(module, _PRESETS))
    if name not in _registered:
        _import_builtin()
    if name not in _registered:
        _import_installed()
    if name not in _registered:
        from pirc.passes.lacking import is_lacking

        if is_lacking(name):
            raise PirError(None, f"pirc does not have Paddle's {name}", remedy="`pirc passes` lists those that it has")
        remedy = suggestion(name, _registered) or "`pirc passes` lists them"
        raise PirError(None, f"there is no pass named '{name}'", remedy=remedy)
    return _registered[name]


def all_passes() -> list[Pass | Preset]:
    """Every pass and preset, sorted by name."""
    _import_builtin()
    _import_installed()
    return sorted({entry.name: entry for entry in _registered.values()}.values(), key=lambda entry: entry.name)


def load_pass_file(path: str) -> None:
    """Run a user's Python file, so that it can register passes."""
    with blaming(path, "read"), open(path, "rb") as file:
        source = file.read()
    _import_builtin()  # first, so that the user's pass of the same name wins
    # The module stays in sys.modules, where the annotations of its options are looked up when they are first needed.
    module = ModuleType(f"pirc_pass_file_{len(loaded_files)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise user_code_error(error, path) from error
    loaded_files.append(path)


@cache
def _builtin_modules() -> dict[str, str]:
    """Map each module of the pass families to its full name, without importing any."""
    modules = {"presets": _PRESETS}
    for family in sorted(entry.name for entry in os.scandir(os.path.dirname(__file__)) if entry.is_dir()):
        for file in sorted(os.listdir(os.path.join(os.path.dirname(__file__), family))):
            if file.endswith(".py") and file[0].isalpha():
                modules[file[:-3]] = f"pirc.passes.{family}.{file[:-3]}"
    return modules


def _import_builtin() -> None:
    for module in _builtin_modules().values():
        importlib.import_module(module)


def _import_installed() -> None:
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry_point.load()
        except Exception as error:
            raise PirError(None, f"the installed pass '{entry_point.value}' failed to load: {error!r}") from None
