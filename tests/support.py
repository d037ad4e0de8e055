"""Where the test data lives, and how tests write programs."""

from pathlib import Path

import numpy as np

import pirc

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / "tests" / "corpus"
SAMPLES = ROOT / "samples"


def read(path):
    """A file's text, with its line ends as they are."""
    return path.read_bytes().decode()


def cases(pattern):
    """The corpus paths that match. A pattern that matches nothing would make its test pass by default."""
    found = sorted(CORPUS.glob(pattern))
    assert found, pattern
    return found


def case_id(path):
    return str(path.relative_to(CORPUS))


def braced(listing):
    """Ops, in the short syntax as a rule, as the text of a program. The first stands on line 2."""
    return "{\n" + "".join(f"    {line.strip()}\n" for line in listing.strip().splitlines()) + "}\n"


def program_of(listing):
    return pirc.parse(braced(listing), path="p.pir")


def model_of(listing, **weights):
    """With weights: those given, and for the other parameters seeded numbers between 0.5 and 1.5."""
    program, random = program_of(listing), np.random.default_rng(0)
    program.weights = {}
    for op in program.find("builtin.parameter"):
        name, type = op.attrs["parameter_name"], op.result.type
        program.weights[name] = np.asarray(weights.get(name, random.random(type.shape) + 0.5), str(type.dtype))
    return program


def data(name, type):
    return f'(%{name}) = data () {{name:"{name}"}} -> tensor<{type}>'


def parameter(name, type):
    return f'(%{name}) = builtin.parameter () {{parameter_name:"{name}"}} -> tensor<{type}>'


def ints(name, *numbers):
    return f"(%{name}) = full_int_array () {{value:[{','.join(map(str, numbers))}]}}"


def full(name, number, type="1xf32"):
    return f"(%{name}) = full () {{value:{number}}} -> tensor<{type}>"


def fetch(name):
    return f'(%{name}_out) = fetch (%{name}) {{name:"{name}"}}'
