"""Programs of any size in the shapes that make compilers quadratic."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pirc.limits import MAX_REGION_DEPTH

MATRIX, ROW, FLAG = "tensor<2x2xf32>", "tensor<2xf32>", "tensor<b>"
NO_TRANSPOSE = "transpose_x:false,transpose_y:false"


class Text:
    """A program's text, an op at a time."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.types: dict[str, object] = {}

    def define(self, type: object) -> str:
        name = f"%{len(self.types)}"
        self.types[name] = type
        return name

    def op(self, name: str, operands: Sequence[str], types: Sequence[object], attrs: str = "") -> list[str]:
        results = [self.define(type) for type in types]
        signature = f"({', '.join(str(self.types[operand]) for operand in operands)}) -> {', '.join(map(str, types))}"
        label = name if "." in name else f"pd_op.{name}"
        self.lines.append(f'    ({", ".join(results)}) = "{label}" ({", ".join(operands)}) {{{attrs}}} : {signature}')
        return results

    def apply(self, name: str, *operands: str, attrs: str = "", type: object = MATRIX) -> str:
        return self.op(name, operands, [type], attrs)[0]

    def data(self, type: object = MATRIX) -> str:
        return self.apply("data", attrs=f'name:"x{len(self.lines)}"', type=type)

    def parameter(self, type: object = MATRIX) -> str:
        attrs = f'parameter_name:"w{len(self.lines):06}",persistable:[true]'
        return self.apply("builtin.parameter", attrs=attrs, type=type)

    def scale(self, value: str, factor: float = 0.5, bias: float = 0) -> str:
        attrs = f"dtype:float32,place:Place(cpu),shape:[1],value:{factor}"
        constant = self.apply("full", attrs=attrs, type="tensor<1xf32>")
        return self.apply("scale", value, constant, attrs=f"bias:{bias},bias_after_scale:true", type=self.types[value])

    def export(self, value: str, name: str = "out") -> None:
        self.op("builtin.shadow_output", [value], [], f'output_name:"{name}"')

    def branch(self, condition: str, then: Callable[[], str], otherwise: str) -> str:
        result = self.define(MATRIX)
        self.lines.append(f'    ({result}) = "pd_op.if" ({condition}) {{}} -> {MATRIX} {{')
        self.op("cf.yield", [then()], [])
        self.lines.append("    } else {")
        self.op("cf.yield", [otherwise], [])
        self.lines.append("    }")
        return result

    def __str__(self) -> str:
        return "\n".join(["{", *self.lines, "}", ""])


Step = Callable[[Text, str], str]


def _repeated(step: Step) -> Callable[[int], Text]:
    def build(op_count: int) -> Text:
        text = Text()
        value = text.apply("tanh", text.data())
        while len(text.lines) < op_count:
            value = step(text, value)
        text.export(value)
        return text

    return build


def _many_uses(op_count: int) -> Text:
    text = Text()
    total = shared = text.apply("tanh", text.data())
    for index in range(op_count // 2):
        term = text.apply("sin", shared) if index % 2 else text.apply("matmul", shared, shared, attrs=NO_TRANSPOSE)
        total = text.apply("add", total, term)
    text.export(total)
    return text


def _wide_combine(op_count: int) -> Text:
    text = Text()
    source = text.data()
    items = [text.apply("tanh", source) for _ in range(op_count)]
    vector = text.apply("builtin.combine", *items, type=f"vec[{','.join([MATRIX] * len(items))}]")
    text.export(text.apply("add_n", vector))
    return text


def _small_regions(op_count: int, depth: int = 1) -> Text:
    text = Text()
    condition, value = text.data(FLAG), text.data()

    def nest(levels: int) -> str:
        if levels == 0:
            return text.apply("relu", text.apply("tanh", value))
        return text.apply("tanh", text.branch(condition, lambda: nest(levels - 1), value))

    while len(text.lines) < op_count * 1.4:  # some lines are braces
        value = nest(depth)
    text.export(value)
    return text


def _view_and_write(text: Text, value: str) -> str:
    return text.apply("add_", text.apply("share_data_", value), text.apply("tanh", text.apply("sin", value)))


def _accumulate(text: Text, accumulator: str) -> str:
    x, w, bias = text.data(), text.parameter(), text.parameter(ROW)
    product = text.apply("matmul", x, w, attrs=NO_TRANSPOSE)
    dh, _ = text.op("add_grad", [product, bias, text.apply("add", product, bias)], [MATRIX, ROW], "axis:-1")
    _, dw = text.op("matmul_grad", [x, w, dh], ["<<NULL TYPE>>", MATRIX], NO_TRANSPOSE)
    return text.apply("add_", accumulator, dw)


SHAPES: dict[str, Callable[[int], Text]] = {
    "long chain": _repeated(lambda text, value: text.scale(text.scale(text.apply("tanh", value)))),
    "many uses": _many_uses,
    "wide combine": _wide_combine,
    "alias chain": _repeated(_view_and_write),
    "small regions": _small_regions,
    "deep nesting": lambda op_count: _small_regions(op_count, MAX_REGION_DEPTH),
    "distinct attributes": _repeated(lambda text, v: text.scale(text.apply("tanh", v), *[1 / len(text.lines)] * 2)),
    "one accumulator": _repeated(_accumulate),
}
