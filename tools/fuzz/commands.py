"""Sends mutants of valid programs through every command: `python -m tools.fuzz.commands --count 1000`.

A mutant depends only on its seed and on the corpus. Exits 1 if there is a finding.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import resource
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest import mock
from xml.etree import ElementTree

from pirc.cli import console
from pirc.cli.main import run
from pirc.errors import Source
from pirc.files import encode
from pirc.loading import parse
from pirc.passes.registry import Preset, all_passes
from pirc.text.parser import parse_program
from tools.fuzz.findings import Findings, Flaw, kind_of
from tools.fuzz.mutants import mutate
from tools.fuzz.originals import Original, draw_original

MOST_CPU_SECONDS, MOST_ADDRESS_BYTES = 10, 3 << 30
_MODES = ["inplace{mode=max}", "inplace{mode=paddle}", "dist2dense{mode=paddle}", "memory-optimize{strategy=clusters}"]
_RUN_LIMITS = ["--max-iterations", "50", "--max-tensor-bytes", "4000000"]
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f]")
_DOT_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


class Hang(BaseException):
    """Not an Exception, which pirc would catch."""


class Failure(NamedTuple):
    kind: str
    account: str


def make_mutant(seed: int) -> tuple[Original, str]:
    rng = Random(seed)
    original = draw_original(rng)
    return original, mutate(parse(original.text), rng)


def _command_lines(folder: str, text: str, is_valid: bool, rng: Random) -> Iterator[list[str]]:
    """Later commands read what earlier ones wrote into the folder."""

    def maybe(*flags: str) -> list[str]:
        return [flag for flag in flags if rng.random() < 0.3]

    original, mutant, rewritten, model = (
        f"{folder}/{name}" for name in ("original.pir", "mutant.pir", "rewritten.pir", "model.json")
    )
    opt = ["opt", mutant, *(maybe("--no-verify") if is_valid else ["--no-verify"])]
    pipelines = [entry.name for entry in all_passes()] + _MODES
    # A preset runs its passes for the price of one command, so they run alone only now and then.
    members = {name for entry in all_passes() if isinstance(entry, Preset) for name in entry.passes}
    for pipeline in [name for name in pipelines if name not in members or rng.random() < 0.1]:
        yield [*opt, "-p", pipeline, "--remarks", *(maybe("--partial") if rng.random() < 0.3 else [])]
    # --check takes no limit on size, and a program of a real model's size does take long.
    check = [] if re.search(r"[<x]\d{4}x", text) else ["--check"]
    yield [*opt, "-p", "simplify,fuse,inplace{mode=max},schedule", "--peak", *check]
    yield [*opt, "-p", ",".join(rng.sample(pipelines, 4)), *maybe("--partial", "--renumber", "--print-after-all")]
    yield [*opt, "--emit", "json"]
    yield [*opt, "-o", model]
    if os.path.exists(model):
        yield ["opt", model, "-p", "simplify,fuse,inplace", "-o", f"{folder}/again.json", *check]
    yield ["opt", original, "--expect", mutant]
    yield ["opt", original, "-p", "inplace", "--backward", mutant]
    for command in ("verify", "stats", "log"):
        yield [command, mutant, *maybe("--json", "--paddle-version=3.3")]
    pair = rng.sample([original, mutant], 2)
    yield ["diff", *pair, *maybe("--ordered"), *maybe(rng.choice(["--stat", "--json"]))]
    yield ["audit", *pair, *maybe("--json")]
    yield ["check", *pair, "--trials", "1", *_RUN_LIMITS, *maybe("--json")]
    yield [*opt, "-p", "inplace{mode=paddle}", "-o", rewritten]
    yield ["audit", mutant, rewritten]
    yield ["run", mutant, "--random-inputs", *_RUN_LIMITS, *maybe("--json", f"-o{folder}/y.npz")]
    yield ["run", mutant, "--random-inputs", *_RUN_LIMITS, "--plan"]
    yield ["mem", mutant, "--plot", f"{folder}/plan.svg", *maybe("--json", "--strategy=clusters", "--passes=inplace")]
    yield ["split", mutant, "-o", f"{folder}/split", *maybe("--json")]
    value = rng.choice(re.findall(r'%[^\s,()"{}]+', text) or ["%0"])
    yield ["slice", mutant, "--value", value, *maybe("--forward", "--depth=2")]
    yield ["graph", mutant]


def _hang(*_: object) -> None:
    raise Hang


def _run_command(arguments: list[str]) -> int:
    """The exit status of a command that behaved. Otherwise raises what pirc raised, or a Hang or a Flaw."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    handler = signal.signal(signal.SIGPROF, _hang)
    bugs: list[BaseException] = []
    with (
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
        mock.patch("sys.excepthook", lambda *caught: bugs.append(caught[1])),
    ):
        signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
        try:
            status = run(arguments)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, handler)
    if status == 128 + signal.SIGINT:  # pirc took the Ctrl-C that was meant for the whole run
        raise KeyboardInterrupt
    if status == console.BUG:
        raise bugs[0]
    out, err = (stream.buffer.getvalue().decode(errors="surrogateescape") for stream in streams)
    _judge(arguments, status, out, err)
    return status


def _judge(arguments: list[str], status: int, out: str, err: str) -> None:
    command = arguments[0]
    # A program is printed byte for byte, unless to a terminal.
    is_program = command in ("opt", "slice") and "--expect" not in arguments
    if _CONTROL.search(err if is_program else err + out):
        raise Flaw(f"{command} prints a control character", err + out)
    if "Warning: " in err:
        raise Flaw(f"{command} lets a Python warning through", err)
    if unplaced := re.search("^pirc: error: (.*)", err, re.MULTILINE):
        raise Flaw(f"{command} gives no place for '{unplaced[1][:20]}'", err)
    if status == console.BAD_INPUT:
        return
    if "--json" in arguments or "json" in arguments:
        json.loads(out, parse_constant=_refuse_constant)
    elif is_program and out and status == 0:
        parse_program(Source("what was printed", out))
    if "--plot" in arguments:
        svg = ElementTree.parse(arguments[arguments.index("--plot") + 1])
        if any(element.tag.endswith("script") for element in svg.iter()):
            raise Flaw("a name becomes an element of the SVG")
    if command == "graph":
        bare = _DOT_STRING.sub("", out)
        if re.search(r"[^\w\s{}\[\]=,;.>-]", bare, re.ASCII) or any(
            bare.count(a) != bare.count(b) for a, b in ("{}", "[]")
        ):
            raise Flaw("a name escapes its string in DOT", out)


def _refuse_constant(word: str) -> None:
    raise Flaw(f"{word} is not JSON")


def try_mutant(seed: int, original: Original, text: str, tally: Counter[str]) -> Iterator[Failure]:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, PIRC_TRACEBACK="1"):
        Path(folder, "original.pir").write_bytes(encode(original.text))
        Path(folder, "mutant.pir").write_bytes(encode(text))
        if original.weights:
            Path(folder, "model.pdiparams").write_bytes(original.weights)

        def attempt(arguments: list[str]) -> int | Failure:
            tally["commands"] += 1
            try:
                return _run_command(arguments)
            except (Exception, Hang) as error:
                heading = f"seed {seed}, from {original.name}\npirc {' '.join(arguments)}\n"
                return Failure(kind_of(error), heading + traceback.format_exc())

        verdict = attempt(["verify", f"{folder}/mutant.pir"])
        tally.update({"mutants": 1, "parse": verdict != console.BAD_INPUT, "verify": verdict == 0})
        lines = _command_lines(folder, text, verdict == 0, Random(seed))
        outcomes = [verdict, *map(attempt, lines if verdict != console.BAD_INPUT else ())]
        yield from (outcome for outcome in outcomes if isinstance(outcome, Failure))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first mutant")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "pirc-fuzz"))
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MOST_ADDRESS_BYTES, MOST_ADDRESS_BYTES))
    findings, tally = Findings(arguments.folder / "commands" / "findings"), Counter[str]()
    try:
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            original, text = make_mutant(seed)
            for failure in try_mutant(seed, original, text, tally):
                findings.add(failure.kind, encode(text), failure.account)
    finally:
        tally["findings"] = len(findings.sizes)
        print(", ".join(f"{name} {count:,}" for name, count in tally.items()))
    sys.exit(bool(findings.sizes))


if __name__ == "__main__":
    main()
