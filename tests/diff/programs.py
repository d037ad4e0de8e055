"""Small programs written briefly: `a = relu x {axis:1}` is one op on 2x2 tensors, and `x = data` an input."""

import pirc
from tests.writer import Writer

TYPE = "tensor<2x2xf32>"


def text_of(*lines):
    new, values = Writer(), {}
    for line in lines:
        line, _, attrs = line.partition(" {")
        result, _, call = line.rpartition(" = ")
        name, *operands = call.split()
        attrs = f'name:"{result}"' if name == "data" else attrs[:-1]
        values[result] = new.many(name, [values[each][0] for each in operands], [TYPE] * bool(result), attrs)
    return new.text


def program(*lines):
    return pirc.parse(text_of(*lines))


def identical_layers(count):
    """No op has a name or an attribute that sets its layer apart."""
    lines = ["x0 = data"]
    for i in range(count):
        lines += [
            f"c{i} = full {{value:2}}",
            f"d{i} = full {{value:2}}",
            f"a{i} = multiply x{i} c{i}",
            f"b{i} = multiply x{i} d{i}",
            f"r{i} = relu a{i}",
            f"m{i} = matmul r{i} b{i}",
            f"x{i + 1} = add x{i} m{i}",
        ]
    return program(*lines)


def tangle(count, random):
    """Few kinds of op, wired at random, so that many have duplicates."""
    lines = []
    for i in range(count):
        name, arity = random.choice([("full", 0), ("relu", 1), ("exp", 1), ("add", 2)] if i else [("full", 0)])
        lines.append(" ".join([f"v{i} = {name}", *(f"v{random.randrange(max(0, i - 8), i)}" for _ in range(arity))]))
    return program(*lines)
