"""Writes programs as Paddle prints them, for tests whose types cannot be left to inference."""

import re

F32 = "tensor<16xf32>"  # 64 bytes
_LINE = re.compile(r"(?:(.*?) = )?([\w.]+)\((.*?)\)(?: (\{.*\}))?(?: -> (.*))?")


class Writer:
    """Each method adds an op and returns its result's name. A result has its first operand's type unless told."""

    def __init__(self):
        self.lines, self.types = [], {None: "<<NULL TYPE>>"}

    def name(self, type, prefix="%"):
        name = f"{prefix}{len(self.types) - 1}"
        self.types[name] = type
        return name

    def write(self, results, name, operands=(), attrs=""):
        """One op, on values that have their types. An operand of None is absent."""
        label = name if "." in name or "(" in name else f"pd_op.{name}"
        given, made = (", ".join(map(self.spelt_type, side)) for side in (operands, results))
        used = ", ".join(each or "<<NULL VALUE>>" for each in operands)
        self.lines.append(f'({", ".join(results)}) = "{label}" ({used}) {{{attrs}}} : ({given}) -> {made}')

    def spelt_type(self, value):
        return str(self.types[value])

    def many(self, name, operands, types, attrs=""):
        results = [self.name(type) for type in types]
        self.write(results, name, operands, attrs)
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

    def branch(self, condition, then, otherwise, type=F32):
        result = self.name(type)
        self.lines.append(f'({result}) = "pd_op.if" ({condition}) {{}} -> {type} {{')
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


def text_of(listing, default="tensor<2xf32>"):
    """`%1 = relu(%0) {…} -> 2xf32` for each op. The result type defaults to the first operand's; `_` is null.

    `%arg_0: 2xf32` declares a type. Any other line is taken as it is, less a `|` in front.
    """
    new = Writer()
    for line in filter(None, map(str.strip, listing.strip().splitlines())):
        if declared := re.fullmatch(r"(%\w+): (\S+)", line):
            new.types[declared[1]] = _type(declared[2])
        elif call := _LINE.fullmatch(line):
            results, name, operands, attrs, made = call.groups("")
            operands, results = (
                [None if each == "_" else each for each in re.findall(r"[%\w]+", names)]
                for names in (operands, results)
            )
            new.types = dict.fromkeys(operands, default) | new.types
            usual = new.types[operands[0]] if operands and operands[0] else default
            new.types.update(
                zip(results, map(_type, made.split(", ") if made else [usual] * len(results)), strict=True)
            )
            new.write(results, name, operands, attrs[1:-1])
        else:
            new.lines.append(line.removeprefix("|"))
    return new.text


def _type(text):
    return f"tensor<{text}>" if re.fullmatch(r"(-?\d+x)*\w+", text) else text
