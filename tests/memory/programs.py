"""Programs for the memory tests: written in short, made at random, or real."""

import lzma
import random
from functools import cache

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.memory.buffers import Demand
from pirc.memory.sizes import Sizes
from tests import writer
from tests.support import ROOT
from tests.writer import F32


class Writer(writer.Writer):
    def demand(self, no_need_buffer=(), **sizes):
        program = pirc.parse(self.text)
        return Demand(AnalysisContext(program, no_need_buffer=no_need_buffer), Sizes(program, **sizes))


def chain(length=3, type=F32):
    w = Writer()
    value = w.data(type=type)
    for _ in range(length):
        value = w.op("sin", value)
    w.fetch(value)
    return w


def random_program(seed):
    """Views, writes, vectors, streams, stacks, branches and loops, on inputs `x` and `w`."""
    rng, w = random.Random(seed), Writer()

    def step(pool, depth, iteration):
        a, b = rng.choice(pool[-5:]), rng.choice(pool)
        kind = rng.choices(range(12), [5, 5, 3, 2, 2, 2, 1, 1, 1, 1, 2 * (depth < 3), 2 * (depth < 2)])[0]
        match kind:
            case 0:
                return [w.op(rng.choice(["sin", "cos", "tanh"]), a)]
            case 1:
                return [w.op("subtract", a, b)]
            case 2:
                return [w.op("sin_", b) if rng.random() < 0.5 else w.op("add_", a, w.op("cos", b))]
            case 3:
                return [w.op("share_data_", b)]
            case 4:
                vector = w.combine(a, b)
                inner = block(pool, depth + 1, iteration, 1)[-1]
                return [inner, w.op("add_n", vector, type=F32), *w.many("builtin.split", [vector], [F32, F32])[:1]]
            case 5:
                return [w.op("full_like", b, w.full(rng.randrange(9)), attrs="dtype:float32")]
            case 6:
                axis = w.full(0, "tensor<1xi32>")
                both = w.op("concat", w.combine(a, b), axis, type="tensor<32xf32>")
                halves = w.op("split_with_num", both, axis, type=f"vec[{F32},{F32}]", attrs="num:2")
                return w.many("builtin.split", [halves], [F32, F32])
            case 7:
                return [w.op("uniform", w.ints(16), w.full(0), w.full(1), type=F32, attrs="dtype:float32,seed:0")]
            case 8:
                return [w.full(rng.randrange(9), F32)]
            case 9:
                _, inlet, outlet = w.stack()

                def push(number=iteration, *carried):
                    pushed = block([*pool, *carried], depth + 1, number, 1)[-1]
                    w.many("cf.tuple_push", [inlet, w.op("add", pushed, number) if seed % 2 else pushed], [])
                    return [w.op("sin", each) for each in carried]

                def pop(_=None, total=b):
                    return [w.op("subtract", *w.many("cf.tuple_pop", [outlet], [F32]), total)]

                is_looped = rng.random() < 0.5
                w.loop(3, [a], push) if is_looped else push()
                return [block(pool, depth + 1, iteration, 1)[-1], *(w.loop(3, [b], pop) if is_looped else pop())]
            case 10:
                condition = w.less(iteration, w.full(rng.randrange(3)))
                return [
                    w.branch(
                        condition, *[lambda: rng.choice(block(pool, depth + 1, iteration, rng.randrange(3))[-3:])] * 2
                    )
                ]

        def body(number, *carried):
            inner = block([*pool, *carried], depth + 1, number, rng.randrange(1, 5))
            return [rng.choice(inner[-5:]) for _ in carried]

        return w.loop(rng.choice([0, 2, 4]), rng.choices(pool, k=rng.randrange(1, 4)), body)

    def block(pool, depth, iteration, length):
        pool = list(pool)
        for _ in range(length):
            pool += step(pool, depth, iteration)
        return pool

    inputs = [w.data("x"), w.parameter("w"), w.data("x")]
    pool = block(inputs, 0, w.full(1), rng.randrange(5, 25))
    if seed % 3:
        for index, value in enumerate([*rng.sample(pool, 2), pool[-1]]):
            (w.fetch if index % 2 else w.export)(value, f"out{index}")
    return w


@cache
def model_text(name):
    return lzma.decompress((ROOT / "benchmarks" / "programs" / f"{name}.pir.xz").read_bytes()).decode()
