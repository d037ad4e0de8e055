"""What a release promises, as lines of text. Each line of `interface.txt` must stay true.

At a release, write that file again: `python tests/released/interface.py > tests/released/interface.txt`.
Then take out the members of classes that no page of the manual shows: those are not promised.
"""

import contextlib
import dataclasses
import enum
import inspect
import io
import json
import os
import shlex
import tempfile
from pathlib import Path

import click

import pirc
import pirc.patterns
from pirc.cli import main
from pirc.passes.registry import all_passes

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
# Between them these give each exit status of each command, and an item for each list in its JSON.
COMMAND_LINES = """
opt mlp.pir -p inplace --peak --stats-json - -o OUT/mlp.pir
opt mlp.pir --expect mlp_edited.pir
opt mlp.pir -p nonsense
opt missing.pir
passes --json
verify mlp.pir --json
verify paste.md --json
verify OUT/undefined.pir --json
stats convnet --json
diff mlp.pir mlp.pir --json
diff mlp.pir mlp_edited.pir --json
diff mlp.pir encoder.pir --json
log detach.log --json
audit mlp.pir OUT/mlp.pir --json
audit detach.log --json
audit detach.pir detach_after_paddle.pir --json
check mlp.pir OUT/mlp.pir --json
check detach.pir detach_after_paddle.pir --json
run convnet --random-inputs --json
run mlp.pir
mem encoder.pir --json
mem encoder.pir --strategy clusters --json
mem convnet --json
mem mlp.pir --max-bytes 1
split mlp_train.pir --spec mlp_train_spec.json -o OUT --json
slice mlp.pir --value %8
graph mlp.pir
nonsense
"""
UNDEFINED = '{\n    (%1) = "pd_op.relu" (%0) {} : (tensor<2xf32>) -> tensor<2xf32>\n}\n'


def flags():
    context = click.Context(main.pirc)
    for name in main.COMMANDS:
        parameters = main.pirc.get_command(context, name).params
        for index, argument in enumerate(item for item in parameters if isinstance(item, click.Argument)):
            yield f"pirc {name} takes argument {index}"
            yield from [f"pirc {name} takes argument {index}, or several"] * (argument.nargs < 0)
        for option in (item for item in parameters if isinstance(item, click.Option)):
            for flag in option.opts + option.secondary_opts:
                for value in [""] if option.is_flag else getattr(option.type, "choices", ["VALUE"]):
                    yield f"pirc {name} {flag} {value}".strip()


def passes():
    for entry in all_passes():
        yield from (f"pass {name}" for name in (entry.name, *entry.aliases))
        for option in dataclasses.fields(entry.options) if getattr(entry, "options", None) else ():
            yield f"pass {entry.name} has {option.name}={option.default}"


def answers():
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "undefined.pir").write_text(UNDEFINED)
        for line in COMMAND_LINES.strip().splitlines():
            status, out = _answer(shlex.split(line.replace("OUT", shlex.quote(scratch))))
            yield f"pirc {line}: exits {status}"
            if "json" in line:
                yield from (f"pirc {line.split()[0]} gives {key}" for key in _keys(json.loads(out), ""))


def _answer(arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    folder = os.getcwd()
    os.chdir(SAMPLES)
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            return main.run(arguments), out.buffer.getvalue()
    finally:
        os.chdir(folder)


def _keys(node, path):
    if isinstance(node, list):
        yield f"{path}: list"
        for item in node:
            yield from _keys(item, f"{path}[]") if isinstance(item, dict) else ()
    elif isinstance(node, dict):
        # Other keys are data, such as the names of ops.
        for key in filter(str.isidentifier, node):
            yield from _keys(node[key], f"{path}.{key}")
    elif node is not None:
        yield f"{path}: {'number' if type(node) in (int, float) else type(node).__name__}"


def names():
    for module in (pirc, pirc.patterns):
        for name in module.__all__:
            item, title = getattr(module, name), f"{module.__name__}.{name}"
            yield from _callable(title, item)
            for member in _members(item) if inspect.isclass(item) else ():
                yield from _callable(f"{title}.{member}", getattr(item, member, None))
    program = pirc.load(SAMPLES / "mlp.pir")
    seen = []
    pirc.register_pass("interface")(lambda _program, rewriter: seen.append(rewriter))
    statistics, _ = pirc.run_passes(program, "inplace,interface", remarks=True)
    op = program.walk()[-1]
    instances = {
        "program": program,
        "op.attrs": op.attrs,
        "rewriter": seen[0],
        "rewriter.build": seen[0].build,
        "rewriter.report": seen[0].report,
        "statistics": statistics,
        "remark": statistics.remarks[0],
        "error": pirc.PirError(program.location, "message"),
        "location": program.location,
    }
    for title, instance in instances.items():
        for member in {*_members(type(instance)), *getattr(instance, "__dict__", ())}:
            if not member.startswith("_"):
                yield from _callable(f"{title}.{member}", getattr(type(instance), member, None))


def _members(kind):
    if issubclass(kind, enum.Enum):
        yield from kind.__members__
    for base in kind.__mro__:
        if base.__module__.startswith("pirc"):
            yield from (name for name in (*vars(base), *getattr(base, "__annotations__", ())) if name[0] != "_")


def _callable(title, item):
    yield title
    is_constructor = inspect.isclass(item) and any(map(inspect.isfunction, (item.__init__, item.__new__)))
    if not (inspect.isfunction(item) or is_constructor) or isinstance(item, enum.EnumMeta):
        return
    parameters = [one for one in inspect.signature(item).parameters.values() if one.name != "self"]
    for index, one in enumerate(parameters):
        place = f" at {index}" if one.kind <= one.VAR_POSITIONAL else ""
        yield f"{title} takes {'*' * (one.kind == one.VAR_POSITIONAL)}{one.name}{place}"
    needed = [one for one in parameters if one.default is one.empty and one.kind in (0, 1, 3)]
    yield from (f"{title} needs at most {count} arguments" for count in range(len(needed), 10))


def promises():
    return {*flags(), *passes(), *answers(), *names()}


if __name__ == "__main__":
    # Of the counts of arguments that are true, only the least need be kept.
    least = {}
    for line in sorted(promises()):
        least.setdefault(line.partition(" needs at most")[0] + " needs" * (" needs at most" in line), line)
    print("\n".join(least.values()))
