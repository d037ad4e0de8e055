"""Distributed programs, written with each op's layouts, by hand or at random."""

import random
from math import prod

from pirc.ir import DistAttr, Mesh, OpDistAttr, Placement, dist_tensor_type
from pirc.ir.dtypes import named_dtype
from tests import writer

PLACEMENTS = {
    "R": Placement("Replicate"),
    **{f"S{dim}": Placement("Shard", f"dim={dim}") for dim in range(3)},
    **{name: Placement("Partial", f"reduce_type={name}") for name in ("SUM", "AVG", "MAX")},
}


def mesh(*shape, first=0):
    return Mesh(shape, tuple(range(first, first + prod(shape))))


def laid(on, axes, rank=2):
    """`axes` reads like "S0 R"."""
    return DistAttr(on, (-1,) * rank, (), ()).with_axes(PLACEMENTS[axis] for axis in axes.split())


class Writer(writer.Writer):
    """Every tensor is a square, so that any op takes any."""

    def __init__(self, size=8):
        super().__init__()
        self.shape = (size, size)

    def value(self, layout, shape=None, dtype="f32"):
        return self.name(dist_tensor_type(self.shape if shape is None else shape, named_dtype(dtype), layout))

    def op(self, name, wanted, made, attrs="", declared=None, shape=None, dtype="f32"):
        """`wanted` pairs each operand with the layout that the op wants of it."""
        result = self.value(declared or made, shape, dtype)
        layouts = OpDistAttr(made.mesh, tuple(layout for _, layout in wanted), (made,))
        self.write([result], name, [value for value, _ in wanted], f"{attrs}{',' * bool(attrs)}op_dist_attr:{layouts}")
        return result

    def data(self, name, layout, shape=None):
        sizes = ",".join(map(str, self.shape if shape is None else shape))
        return self.op("data", [], layout, f'dtype:float32,name:"{name}",place:Place(cpu),shape:[{sizes}]', shape=shape)

    def reshard(self, value, layout):
        self.write([result := self.value(layout, self.types[value].shape)], "dist_op.reshard", [value])
        return result

    def combine(self, *items):
        return self.many("builtin.combine", items, [f"vec[{','.join(map(self.spelt_type, items))}]"])[0]

    def number(self, on, number, shape=(1,), dtype="float32"):
        whole = laid(on, "R " * len(on.shape), len(shape))
        attrs = f"dtype:{dtype},place:Place(cpu),shape:[{','.join(map(str, shape))}],value:{number}"
        return self.op("full", [], whole, attrs, shape=shape, dtype=dtype), whole

    def less(self, first, second):
        return self.op("less_than", [first, second], first[1], shape=self.types[first[0]].shape, dtype="bool")

    def loop(self, on, start, layout, body):
        """Two iterations of `body`, which is given the carried value."""
        count, bound, one = (self.number(on, number) for number in (0, 2, 1))
        condition, counter, carried = self.less(count, bound), self.value(count[1], (1,)), self.value(layout)
        results = self.value(count[1], (1,)), self.value(layout)
        self.lines.append(f'({", ".join(results)}) = "pd_op.while" (cond={condition}, inputs={count[0]}, {start}) {{ ')
        arguments = {counter: f"%arg_{counter[1:]}", carried: f"%arg_{carried[1:]}"}
        self.types |= {new: self.types[old] for old, new in arguments.items()}
        self.lines.append("^" + ", ".join(f"{name} {{}}" for name in arguments.values()))
        counted = self.op("add", [(arguments[counter], one[1]), one], one[1], shape=(1,))
        self.write([], "cf.yield", [self.less((counted, one[1]), bound), counted, body(arguments[carried])])
        self.lines.append("}")
        return results[1]

    def export(self, value, name="y"):
        self.write([], "builtin.shadow_output", [value], f'output_name:"{name}"')
        return self

    def __str__(self):
        return self.text


MESHES = [
    [mesh(2)], [mesh(4)], [mesh(2, 2)], [mesh(2, 2, 2)], [mesh(2, 1)], [mesh(2), mesh(2, first=2)],
    [mesh(2, 2), mesh(2, 2, first=4)], [mesh(2, 2), mesh(2), mesh(1, first=4)], [mesh(2), Mesh((2,), (1, 0))],
]  # fmt: skip
# For one mesh axis: the placements of each operand, and that of the result.
_RULES = {
    "tanh": ["R R", "S0 S0", "S1 S1"],
    "add": ["R R R", "S0 S0 S0", "S1 S1 S1", "SUM SUM SUM"],
    "matmul": ["R R R", "S0 R S0", "R S1 S1", "SUM R SUM"],
    "tanh_grad": ["R R R", "S0 S0 S0", "R SUM SUM"],
    "assign": ["SUM SUM", "AVG AVG", "S1 S1"],
    "add_": ["R R R", "S0 S0 S0", "S1 S1 S1"],
}


def random_program(seed):
    dice, new = random.Random(seed), Writer()
    meshes = dice.choice(MESHES)

    def any_layout():
        on = dice.choice(meshes)
        return laid(on, " ".join(dice.choices(["R", "S0", "S1", "SUM", "AVG"], [3, 3, 3, 1, 1], k=len(on.shape))))

    def step(values, depth):
        kind, on = dice.choice([*_RULES, "reshard", "add_n", *["if", "while"] * (depth < 2)]), dice.choice(meshes)
        if kind == "reshard":
            return new.op("assign", [(new.reshard(dice.choice(values), layout := any_layout()), layout)], layout)
        if kind == "add_n":
            layout, items = any_layout(), dice.choices(values, k=3)
            return new.op("add_n", [(new.combine(*items), (layout,) * 3)], layout)
        if kind == "if":
            condition = new.less(new.number(on, dice.choice([0, 2])), new.number(on, 1))
            return new.branch(
                condition, *[lambda: step(values, depth + 1)] * 2, dist_tensor_type(new.shape, "f32", any_layout())
            )
        if kind == "while":
            start = new.op("assign", [(dice.choice(values), layout := any_layout())], layout)
            return new.loop(on, start, layout, lambda carried: step([carried, *values], depth + 1))
        choices = [dice.choice(_RULES[kind]).split() for _ in on.shape]
        if kind == "matmul" and dice.random() < 0.5:
            choices[0] = (
                ["S1", "S0", "SUM"] if not any("S1" in each or "S0" in each for each in choices[1:]) else choices[0]
            )
        *wanted, made = (laid(on, " ".join(axes)) for axes in zip(*choices, strict=True))
        operands = dice.choices(values, k=len(wanted))
        if kind == "add_":  # into an input, and from a value that cannot be its alias
            operands = dice.choice(inputs), new.op("tanh", [(operands[1], wanted[1])], wanted[1])
            written = new.op(
                kind, list(zip(operands, wanted, strict=True)), made, declared=new.types[operands[0]].layout
            )
            return new.op("assign", [(written, made)], made)
        attrs = "transpose_x:false,transpose_y:false" * (kind == "matmul")
        declared = any_layout() if dice.random() < 0.3 else None
        return new.op(kind, list(zip(operands, wanted, strict=True)), made, attrs, declared)

    inputs = [new.data(name, any_layout()) for name in "abc"]
    values = list(inputs)
    for _ in range(dice.randint(2, 8)):
        values.append(step(values, 0))
    for index, value in enumerate(values[3:][-3:]):
        new.export(value, f"y{index}")
    return str(new)
