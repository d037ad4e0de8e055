"""The fuzzers, for a moment each: they pass on what is right, and notice what is wrong."""

import json
from collections import Counter
from unittest.mock import Mock

import pytest

from tests.fuzz.support import T, data, program
from tests.support import SAMPLES
from tools.fuzz.commands import make_mutant, try_mutant
from tools.fuzz.originals import from_file
from tools.fuzz.targets import TARGETS


def test_mutants_get_a_result_or_a_located_error_from_every_command():
    tally = Counter()
    assert [failure.account for seed in range(40) for failure in try_mutant(seed, *make_mutant(seed), tally)] == []
    assert tally["verify"] > 10


def test_a_seed_gives_one_mutant():
    original, text = make_mutant(3)
    assert make_mutant(3) == (original, text) != (original, original.text)


@pytest.mark.parametrize(
    ("target", "stand_in", "kind"),
    [
        ("pirc.cli.commands.graph.print_dot", lambda *_: 1 / 0, "ZeroDivisionError in graph graph"),
        (
            "pirc.cli.commands.graph.print_dot",
            lambda *_: 'digraph { a [label="""] }',
            "a name escapes its string in DOT",
        ),
        ("pirc.cli.console.printable", str, "stats prints a control character"),
    ],
)
def test_a_planted_fault_is_found(monkeypatch, target, stand_in, kind):
    monkeypatch.setattr(target, stand_in)
    text = program(data(), "%1 = relu(%0)").replace("relu", "re\x01lu")
    assert kind in [failure.kind for failure in try_mutant(0, from_file(SAMPLES / "mlp.pir"), text, Counter())]


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_takes_its_seeds_whole_and_cut(name):
    seeds = TARGETS[name].seeds()
    assert len(seeds) > 5
    for seed in seeds[:: len(seeds) // 5]:
        TARGETS[name].read(seed)
        TARGETS[name].read(seed[: len(seed) // 2])


NESTED_SEED = {
    "forward_range": [0, 21], "backward_range": [22, 34], "inputs": ["%2"], "params": [], "outputs": ["%26"],
    "input_grads": ["%58"], "param_grads": [], "output_grads": ["%58"],
}  # fmt: skip
FOUND = {
    "a repeated key": ("text", program("%0 = my.op() {a:1,a:2}")),
    "a kernel's label without its opening bracket": (
        "text",
        program('%0 = my.op() {op_name:"pd_op.data"}').replace("my.op", "data)"),
    ),
    "a no-break space after the types": ("text", program(data(T + "\xa0"))),
    "two lines that start keywords": ("text", program("^kw:", "^kw:", "%kwarg_x {}")),
    "a loop without its arguments": ("text", program('() = "pd_op.while" (cond=%0, inputs=) {', "}")),
    "a key twice": ("text", program('() = "a(phi_kernel)" () {op_name:"pd_op.a",op_name:"pd_op.b"} : () -> ')),
    "a shape note after the last brace": ("text", program(data()).rstrip() + " { (s) }\n"),
    "a gradient from inside a region": ("specs", json.dumps(NESTED_SEED)),
}


@pytest.mark.parametrize(("name", "text"), FOUND.values(), ids=FOUND)
def test_a_target_passes_what_it_once_found(name, text):
    TARGETS[name].read(text.encode(errors="surrogateescape"))


def test_an_interrupt_ends_the_run(monkeypatch):
    monkeypatch.setattr("pirc.cli.commands.graph.print_dot", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        list(try_mutant(0, from_file(SAMPLES / "mlp.pir"), program(data()), Counter()))
