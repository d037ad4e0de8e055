"""Programs for the memory tests: written in short, made at random, or real."""

import lzma
import random
import re
from functools import cache

import pirc
from pirc.analysis.assumptions import Assumptions
from pirc.memory.buffers import Demand
from pirc.memory.sizes import Sizes
from tests.support import ROOT

F32 = "tensor<16xf32>"  # 64 bytes


class Writer:
    """Each method adds an op and returns its result's name. A result has its first operand's type unless told."""

    def __init__(self):
        self.lines, self.types = [], {None: "<<NULL TYPE>>"}

    def name(self, type, prefix="%"):
        name = f"{prefix}{len(self.types) - 1}"
        self.types[name] = type
        return name

    def many(self, name, operands, types, attrs=""):
        results = [self.name(type) for type in types]
        self.lines.append(
            f'({", ".join(results)}) = "{name if "." in name else "pd_op." + name}" '
            f"({', '.join(each or '<<NULL VALUE>>' for each in operands)}) {{{attrs}}} : "
            f"({', '.join(self.types[each] for each in operands)}) -> {', '.join(types)}"
        )
        return results

    def op(self, name, *operands, type=None, attrs=""):
        return self.many(name, operands, [type or self.types[operands[0]]], attrs)[0]

    def data(self, name="x", type=F32):
        return self.op("data", type=type, attrs=f'name:"{name}"')

    def parameter(self, name, type=F32):
        return self.op("builtin.parameter", type=type, attrs=f'parameter_name:"{name}",persistable:[true]')

    def full(self, value, type="tensor<1xf32>"):
        shape, dtype = re.fullmatch(r"tensor<(.*)x(\w+)>", type).groups()
        dtype = {"f32": "float32", "i64": "int64", "i32": "int32"}[dtype]
        return self.op("full", type=type, attrs=f"dtype:{dtype},shape:[{shape.replace('x', ',')}],value:{value}")

    def ints(self, *numbers):
        attrs = f"dtype:int64,value:[{','.join(map(str, numbers))}]"
        return self.op("full_int_array", type=f"tensor<{len(numbers)}xi64>", attrs=attrs)

    def less(self, a, b):
        return self.op("less_than", a, b, type="tensor<1xb>")

    def combine(self, *values):
        return self.op("builtin.combine", *values, type=f"vec[{','.join(self.types[each] for each in values)}]")

    def stack(self):
        return self.many("cf.stack_create", [], ["cf.stack", "cf.inlet", "cf.outlet"])

    def fetch(self, value, name="out"):
        self.op("fetch", value, attrs=f'col:0,name:"{name}"')

    def export(self, value, name):
        self.many("builtin.shadow_output", [value], [], f'output_name:"{name}"')

    def branch(self, condition, then, otherwise):
        result = self.name(F32)
        self.lines.append(f'({result}) = "pd_op.if" ({condition}) {{}} -> {F32} {{')
        for body, tail in ((then, "} else {"), (otherwise, "}")):
            self.many("cf.yield", [body()], [])
            self.lines.append(tail)
        return result

    def loop(self, iterations, initial, body):
        """`body` takes the iteration's number and the carried values, and returns those of the next iteration."""
        zero, limit, one = self.full(0), self.full(iterations), self.full(1)
        operands, condition = [zero, *initial], self.less(zero, limit)
        results = [self.name(self.types[each]) for each in operands]
        args = [self.name(self.types[each], "%arg_") for each in operands]
        self.lines.append(
            f'({", ".join(results)}) = "pd_op.while" (cond={condition}, inputs={", ".join(operands)}) {{ '
        )
        self.lines.append("^" + ", ".join(f"{arg} {{}}" for arg in args))
        carried, following = body(*args), self.op("add", args[0], one)
        self.many("cf.yield", [self.less(following, limit), following, *carried], [])
        self.lines.append("}")
        return results[1:]

    @property
    def text(self):
        return "{\n" + "".join(f"    {line}\n" for line in self.lines) + "}\n"

    def save(self, folder):
        (folder / "p.pir").write_text(self.text)
        return folder / "p.pir"

    def demand(self, no_need_buffer=(), **sizes):
        program = pirc.parse(self.text)
        return Demand(Assumptions(program, no_need_buffer=no_need_buffer), Sizes(program, **sizes))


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
