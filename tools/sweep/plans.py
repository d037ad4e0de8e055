"""Which graphs are swept. Each has a name such as `conv2d,bias,relu/4/float32/7`, from which it can be built again."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from pirc.ir import DType, Value
from pirc.ops.structure import INPUTS
from tools.sweep.graph import Graph, Unfit, require
from tools.sweep.steps import CHANNELS, STEPS

DTYPES = ("float32", "float64", "int32", "int64", "uint8", "int8", "bool")
_TRIES = 40
_ACTIVATIONS = "abs clip gelu hardsigmoid hardswish leaky_relu mish relu relu6 sigmoid sqrt swish tanh"
_MOVES = "reshape transpose squeeze unsqueeze heads"
_CONVOLUTIONS = "conv2d depthwise_conv2d conv3d conv2d_transpose"
# What a pass may fuse, as the steps that may stand first, second, third…
_CHAINS = [
    [_CONVOLUTIONS, "bias add batch_norm", f"bias add batch_norm {_ACTIVATIONS}"],
    ["conv2d depthwise_conv2d", "bias", "batch_norm add", "add relu hardswish leaky_relu clip"],
    [_CONVOLUTIONS, _ACTIVATIONS, "relu tanh add scale"],
    ["inception", _ACTIVATIONS, "relu add"],
    [f"scale {_MOVES}", f"scale {_MOVES}", "matmul linear"],
    [f"scale {_MOVES}", "matmul linear", f"scale add bias relu gelu leaky_relu {_MOVES}"],
    ["matmul linear tensordot", f"scale add bias {_ACTIVATIONS} {_MOVES}", f"scale add bias relu tanh {_MOVES}"],
    ["add subtract multiply divide softplus batch_norm", f"scale unsqueeze {_ACTIVATIONS}", "scale unsqueeze relu"],
    [f"shuffle {_MOVES}", f"shuffle {_MOVES}", f"shuffle join add linear softmax {_MOVES}"],
]


def singles(draws: int) -> Iterator[str]:
    """Each op at each rank and dtype, as it is and on an empty selection."""
    for name, rank, dtype in product(STEPS, range(8), DTYPES):
        yield from (f"{name}/{rank}/{dtype}/{draw}" for draw in range(draws if dtype == "float32" else 1))
        yield from [f"select,{name}/{rank}/{dtype}/0"] * (dtype == "float32")


def pairs(draws: int) -> Iterator[str]:
    """Each op after each other, and so in each layout that an op leaves."""
    return (f"{first},{second}/any/any/{draw}" for draw in range(draws) for first in STEPS for second in STEPS)


def layouts(draws: int) -> Iterator[str]:
    """Each op on a blocked tensor, and then one that misreads such a tensor."""
    for draw, name, last in product(range(draws), STEPS, ("", ",matmul", ",slice", ",reduce")):
        yield f"blocked,{name}{last}/4/float32/{draw}"


def chains(draws: int) -> Iterator[str]:
    for draw, places in product(range(draws), _CHAINS):
        yield from (f"{','.join(names)}/any/any/{draw}" for names in product(*map(str.split, places)))


def broadcasts(draws: int) -> Iterator[str]:
    """Each axis is whole on both sides (=), or 1 on the left (<), on the right (>) or on both (1), or absent there."""
    for draw, rank in product(range(draws), range(1, 6)):
        for absent, way in product(range(rank + 1), "LR"):
            for kinds in product("=<>1", repeat=rank - absent) if absent or way == "L" else ():
                yield f"{way * absent}{''.join(kinds)}/{rank}/float32/b{draw}"


def _broadcast(graph: Graph, kinds: str) -> Value:
    axes = [(kind, graph.pick(2, 2, 3, 4)) for kind in kinds]
    left, right = (
        graph.input([(1, 1) if kind in ones else (size, size) for kind, size in axes if kind != absent], DType.FLOAT32)
        for ones, absent in (("<1", "L"), (">1", "R"))
    )
    if len(kinds) == 4 and graph.chance(0.3):
        left, right = (
            STEPS["inception"](graph, each) if len(graph.sizes(each)) == 4 else each for each in (left, right)
        )
    result = graph.op(graph.pick("add", "subtract", "multiply"), left, right)
    return graph.op("relu", result) if graph.chance(0.3) else result


def windows(draws: int) -> Iterator[str]:
    """Convolutions and pools whose windows are about as large as their images."""
    names = ("conv2d", "conv2d", "conv2d_transpose", "conv3d", "pool2d")
    return (f"{name}/any/float32/w{draw}.{index}" for draw in range(400 * draws) for index, name in enumerate(names))


def _windowed(graph: Graph, name: str) -> Value:
    count, groups = 2 + (name == "conv3d"), graph.pick(1, 1, 1, 2, 8)
    depth, width = graph.pick(1, 1, 1, 2, 3, 4, 16), graph.pick(1, 1, 2, 16)
    window, strides, dilations = (
        tuple(graph.pick(*options) for _ in range(count))
        for options in ((1, 1, 2, 3, 4, 7), (1, 1, 2, 3, 4), (1, 1, 2))
    )
    paddings = tuple(graph.pick(0, graph.pick(*range(length))) for length in window for _ in range(2))
    sizes = [graph.pick(1, 2), depth * groups, *(graph.pick(1, 2, 3, 4, 5, 6, 9, 16) for _ in window)]
    x = graph.input([(size, size) for size in sizes], DType.FLOAT32)
    if name == "pool2d":
        attrs = {key: graph.chance(0.5) for key in ("ceil_mode", "exclusive")}
        attrs |= {"adaptive": False, "global_pooling": False}
        return graph.op(
            name, x, window, pooling_type=graph.pick("max", "avg"), strides=strides, paddings=paddings, **attrs
        )
    is_transposed = name == "conv2d_transpose"
    channels = (depth * groups, width) if is_transposed else (width * groups, depth)
    operands = [x, graph.weight([*channels, *window], DType.FLOAT32), *[[]] * is_transposed]
    return graph.op(name, *operands, groups=groups, strides=strides, dilations=dilations, paddings=paddings)


def randoms(first: int, count: int) -> Iterator[str]:
    """Two to six steps, some of which read an earlier value again."""
    common = f"{_CONVOLUTIONS} {_MOVES} conv2d matmul linear add add multiply scale bias batch_norm join".split()
    for seed in range(first, first + count):
        dice = random.Random(seed)
        yield ",".join(dice.choices([*STEPS, *common * 2], k=dice.randint(2, 6))) + f"/any/any/r{seed}"


def build(name: str) -> Graph | None:
    """None if no choice of attributes makes the steps fit."""
    steps, rank, dtype, draw = name.split("/")
    for attempt in range(_TRIES):
        graph = Graph(f"{name}/{attempt}")
        with suppress(Unfit):
            if draw[0] in "bw":
                graph.finish([(_broadcast if draw[0] == "b" else _windowed)(graph, steps)])
                return graph
            values = [_first_input(graph, rank, dtype)]
            for step in steps.split(","):
                source = graph.pick(*values) if draw[0] == "r" and graph.chance(0.15) else values[-1]
                values.append(STEPS[step](graph, source))
            spare = [value for value in values[:-1] if not value.uses or (draw[0] == "r" and graph.chance(0.1))]
            require(all(value.op and value.op.name not in INPUTS for value in values[1:]))
            graph.finish([values[-1], *spare])
            return graph
    return None


def _first_input(graph: Graph, rank: str, dtype: str) -> Value:
    count = graph.pick(1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 6) if rank == "any" else int(rank)
    kind = graph.pick(*["float32"] * 40, "float64", "float64", *DTYPES) if dtype == "any" else dtype
    share, small = graph.pick(0, 0, 0.4, 1), (1, 2, 3) if count > 5 else (1, 2, 3, 4, 5, 6, 8)
    sizes = []
    for axis in range(count):
        is_channel = axis == (1 if count > 3 else count - 1)
        size = graph.pick(*CHANNELS if is_channel else small[:3] if axis == 0 else small)
        sizes.append((size, graph.pick(*small[:5]) if graph.chance(share / (6 if is_channel else 1)) else size))
    return graph.input(sizes, DType(kind))
