"""Random programs with aliases, views, containers, control flow, inplace ops and all that the passes look for.

Each idiom is a generator that pauses between its ops, and other statements are put in those pauses. So a pattern
often has a write or an extra use in its middle.
"""

from collections import defaultdict

from tests.writer import Writer

M, V, SCALAR, FLAG = "2x2xf32", "2xf32", "f32", "b"
DTYPES = {"f32": "float32", "f64": "float64", "f16": "float16", "bf16": "bfloat16", "i64": "int64", "i32": "int32"}
STRUCTURAL = ("builtin.", "cf.")


def spell(value):
    if isinstance(value, bool):
        return str(value).lower()
    return f"[{','.join(map(spell, value))}]" if isinstance(value, list) else str(value)


class Generator(Writer):
    def __init__(self, random, lowered=False, idioms=()):
        self.random, self.lowered, self.idioms = random, lowered, idioms
        self.lines, self.types, self.counts, self.pool, self.depth = [], {None: None}, defaultdict(int), [], 1

    def program(self):
        for _ in range(2):
            self.data(M)
        self.parameter(M)
        self.block(self.random.randint(3, 12))
        unused = [value for value in self.pool[3:] if sum(f"{value}," in x or f"{value})" in x for x in self.lines) < 2]
        for value in [value for value in unused if self.chance(0.85)] + [self.pick()]:
            self.export(value)
        return self.text

    def fresh(self, prefix="%"):
        self.counts[prefix] += 1
        return f"{prefix}{self.counts[prefix] - 1}"

    def chance(self, probability):
        return self.random.random() < probability

    def define(self, type, prefix="%"):
        name = self.fresh(prefix)
        self.types[name] = type
        return name

    def spell_type(self, type):
        if type is None or isinstance(type, tuple):
            return f"vec[{','.join(map(self.spell_type, type))}]" if type else "<<NULL TYPE>>"
        return type if type.startswith("cf.") else f"{'cpu_' * self.lowered}tensor<{type}>"

    def spelt_type(self, value):
        return self.spell_type(self.types[value])

    def op(self, name, operands, /, *types, pooled=True, results=None, **attrs):
        name = name if name.startswith(STRUCTURAL) else f"pd_op.{name}"
        results, label = results or [self.define(type) for type in types], name
        if self.lowered and not name.startswith(STRUCTURAL):
            label = f"{name[6:]}(phi_kernel)"
            key = "<backend:CPU|layout:NCHW|dtype:float32>"
            attrs |= {"op_name": f'"{name}"', "kernel_name": f'"{name[6:].rstrip("_")}"', "kernel_key": key}
            attrs |= {"is_inplace": True} if name.endswith("_") else {}
        self.write(results, label, operands, ",".join(f"{key}:{spell(value)}" for key, value in sorted(attrs.items())))
        self.pool += [result for result in results if pooled and self.types[result] in (M, V)]
        return results[0] if len(results) == 1 else results

    def pick(self, type=M):
        """Recent values are likelier, which makes chains."""
        values = [value for value in self.pool if self.types[value] == type]
        if not values:
            return self.parameter(type)
        return self.random.choice(values[-3:] if self.chance(0.6) else values)

    def data(self, type):
        shape = list(map(int, type.split("x")[:-1]))
        return self.op("data", [], type, dtype="float32", name=f'"{self.fresh("x")}"', place="Place(cpu)", shape=shape)

    def parameter(self, type, pooled=True):
        name = f'"{self.fresh("w")}"'
        return self.op("builtin.parameter", [], type, pooled=pooled, parameter_name=name, persistable=[True])

    def full(self, value, type="1xf32", pooled=False):
        *sizes, element = type.split("x")
        attrs = {"dtype": DTYPES[element], "place": "Place(cpu)", "shape": list(map(int, sizes)), "value": value}
        return self.op("full", [], type, pooled=pooled, **attrs)

    def ints(self, *values):
        return self.op(
            "full_int_array", [], f"{len(values)}xi64", dtype="int64", place="Place(cpu)", value=list(values)
        )

    def scale(self, x, factor, bias=0, after=True, name="scale"):
        return self.op(name, [x, self.full(factor)], self.types[x], bias=bias, bias_after_scale=after)

    def reshape(self, x, *shape):
        return self.op("reshape", [x, self.ints(*shape)], "".join(f"{size}x" for size in shape) + "f32")

    def cast(self, x, element):
        return self.op("cast", [x], self.types[x].rpartition("x")[0] + "x" + element, dtype=DTYPES[element])

    def matmul(self, x, y, tx=False, ty=False):
        return self.op("matmul", [x, y], self.types[x], transpose_x=tx, transpose_y=ty)

    def export(self, value):
        name = f'"{self.fresh("out")}"'
        if self.chance(0.5):
            self.op("builtin.shadow_output", [value], output_name=name)
        else:
            self.op("fetch", [value], self.types[value], pooled=False, col=0, name=name)

    def block(self, length):
        started = []
        for _ in range(length):
            idioms = self.idioms if self.idioms and self.chance(0.5) else STATEMENTS
            started.append(self.random.choice(idioms)(self))
            while started and self.chance(0.8):
                idiom = self.random.choice(started)
                if next(idiom, "done") == "done":
                    started.remove(idiom)
        for idiom in started:
            list(idiom)

    def region(self, arguments, finish):
        outer = list(self.pool)
        self.depth += 1
        self.pool += arguments
        self.block(self.random.randint(0, 3))
        self.op("cf.yield", finish())
        self.depth -= 1
        self.pool = outer

    def condition(self):
        total = self.op("sum", [self.pick(), self.ints()], SCALAR, dtype="Undefined", keepdim=False)
        return self.op("greater_than", [total, self.full(0.137, SCALAR)], FLAG)


def unary(g):
    yield g.op(g.random.choice(["relu", "tanh", "sigmoid", "abs", "sin", "assign"]), [g.pick()], M)


def binary(g):
    yield g.op(g.random.choice(["add", "subtract", "multiply"]), [g.pick(), g.pick()], M)


def not_elementwise(g):
    yield g.op("addmm", [g.pick(), g.pick(), g.pick()], M, alpha=0.5, beta=1)


def write(g):
    if g.chance(0.3):
        yield g.scale(g.pick(), 0.5, 1, name="scale_")
    elif g.chance(0.5):
        type = g.random.choice([M, M, V])
        yield g.op(g.random.choice(["relu_", "tanh_"]), [g.pick(type)], type)
    else:
        yield g.op(g.random.choice(["add_", "subtract_"]), [g.pick(), g.pick()], M)


def view(g):
    yield g.op("share_data_", [g.pick()], M) if g.chance(0.5) else g.op("view_shape", [g.pick()], M, dims=[2, 2])


def copy(g):
    yield g.reshape(g.pick(), 2, 2)


def container(g):
    vector = g.op("builtin.combine", [g.pick(), g.pick()], (M, M))
    for _ in range(g.random.randint(1, 2)):
        yield
        if g.chance(0.4):
            g.op("add_n", [vector], M)
        elif g.chance(0.5):
            g.op("builtin.split", [vector], M, M)
        else:
            g.op("builtin.slice", [vector], M, index=g.random.randint(0, 1))


def stack(g):
    ends = [g.define(f"cf.{end}", f"%{end}_") for end in ("stack", "inlet", "outlet")]
    g.op("cf.stack_create", [], "cf.stack", "cf.inlet", "cf.outlet", results=ends)
    if g.depth < 3 and g.chance(0.5):
        iterations = g.random.randint(0, 2)
        run_loop(g, iterations, last=lambda: g.op("cf.tuple_push", [ends[1], g.pick(), g.pick()]))
        yield
        run_loop(g, iterations, first=lambda: g.op("cf.tuple_pop", [ends[2]], M, M))
    else:
        yield g.op("cf.tuple_push", [ends[1], g.pick(), g.pick()])
        g.op("cf.tuple_pop", [ends[2]], M, M)


def branch(g):
    if g.depth < 4:
        condition, results = g.condition(), [g.define(M) for _ in range(g.random.randint(1, 2))]
        types = ", ".join([g.spell_type(M)] * len(results))
        g.lines.append(f'({", ".join(results)}) = "pd_op.if" ({condition}) {{}} -> {types} {{')
        g.region([], lambda: [g.pick() for _ in results])
        g.lines.append("} else {")
        g.region([], lambda: [g.pick() for _ in results])
        g.lines.append("}")
        g.pool += results
    yield


def run_loop(g, iterations, first=None, last=None):
    start, limit, inputs = (
        g.full(0, "1xi64"),
        g.full(iterations, "1xi64"),
        [g.pick() for _ in range(g.random.randint(1, 2))],
    )
    condition = g.op("less_than", [start, limit], "1xb")
    results = [g.define(type) for type in ["1xi64"] + [M] * len(inputs)]
    counter, *arguments = [g.define(g.types[result], "%arg_") for result in results]
    g.lines.append(
        f'({", ".join(results)}) = "pd_op.while" (cond={condition}, inputs={", ".join([start, *inputs])}) {{ '
    )
    g.lines.append("^" + ", ".join(f"{argument} {{}}" for argument in [counter, *arguments]))

    def finish():
        if last:
            last()
        step = g.scale(counter, 1, 1)
        return [g.op("less_than", [step, limit], "1xb"), step, *(g.pick() for _ in inputs)]

    outer = list(g.pool)
    if first:
        g.depth += 1
        first()
        g.depth -= 1
    g.region(arguments, finish)
    g.lines.append("}")
    g.pool = outer + results[1:]


def loop(g):
    yield g.depth < 3 and run_loop(g, g.random.randint(0, 3))


def output(g):
    yield g.depth == 1 and g.export(g.pick())


def scales(g):
    x = g.pick()
    for _ in range(g.random.randint(1, 3)):
        yield (x := g.scale(x, g.random.choice([1, 1, 0.5, -2]), g.random.choice([0, 0, 0.25]), g.chance(0.5)))


def casts(g):
    yield (x := g.cast(g.pick(), g.random.choice(["f32", "f64", "f64"])))
    g.cast(x, "f32")


def transposes(g):
    x = g.pick()
    for _ in range(g.random.randint(1, 3)):
        if g.chance(0.6):
            yield (x := g.op("transpose", [x], M, perm=g.random.choice([[1, 0], [1, 0], [0, 1], [-1, 0]])))
        else:
            yield (x := g.matmul(*g.random.sample([x, g.pick()], 2), g.chance(0.3), g.chance(0.3)))


def constants(g):
    yield (x := g.full(0.5, M, pooled=True) if g.chance(0.5) else g.parameter(M))
    yield (x := g.op("tanh", [x], M))
    g.op("add", [x, g.pick()], M)


def repeats(g):
    name, x = g.random.choice(["tanh", "sin"]), g.pick()
    yield g.op(name, [x], M)
    if g.depth < 3 and g.chance(0.3):
        run_loop(g, 2, first=lambda: g.op(name, [x], M))
    else:
        g.op(name, [x], M)


def linear(g):
    x, is_flat = g.pick(), g.chance(0.3)
    if is_flat:
        yield (x := g.reshape(g.reshape(x, 1, 2, 2), 2, 2))
    yield (y := g.matmul(x, g.parameter(M) if g.chance(0.5) else g.pick(), ty=g.chance(0.15)))
    if g.chance(0.25):
        g.scale(y, 0.5)
        return
    if is_flat and g.chance(0.5):
        y = g.reshape(y, 1, 2, 2)
    yield (y := g.op("add", [y, g.pick(g.random.choice([V, V, V, M]))], g.types[y]))
    yield (y := g.op("relu", [y], g.types[y]) if g.chance(0.5) else y)
    if is_flat:
        g.reshape(g.reshape(y, 1, 2, 2), 2, 2)


def half_linear(g):
    H, HV = "2x2xf16", "2xf16"
    x, w, dy = (g.cast(g.op("tanh", [g.pick()], M), "f16") for _ in range(3))
    b, flags = g.cast(g.parameter(V), "f16"), {"transpose_x": g.chance(0.2), "transpose_y": g.chance(0.2)}
    yield (h := g.op("matmul", [x, w], H, **flags))
    yield (y := g.op("add", [h, b], H))
    outputs = [g.op("gelu", [y], H, approximate=False) if g.chance(0.5) else y]
    if g.chance(0.3):
        g.op("tanh_", [g.random.choice([x, w, h, y])], H)
    if g.chance(0.6):
        dh, db = g.op("add_grad", [h, b, dy], H, HV, axis=-1)
        outputs += [db, *g.op("matmul_grad", [x, w, dh], H, H, **flags)]
    # Exported as they are, since their rounding would be too coarse for the tolerance of float32.
    for value in outputs if g.depth == 1 else ():
        g.export(value)


def linear_grad(g):
    x, w, dy, acc = g.pick(), g.pick(), g.pick(), g.parameter(M) if g.chance(0.6) else g.pick()
    if g.chance(0.5):
        bias_type = g.random.choice([V, V, V, M])
        dy, _ = g.op("add_grad", [g.pick(), g.pick(bias_type), dy], M, bias_type, axis=-1)
        yield
    form = g.random.randint(0, 2)
    if form == 0:
        _, dw = g.op("matmul_grad", [x, w, dy], M, M, transpose_x=g.chance(0.1), transpose_y=g.chance(0.1))
    elif form == 1:
        dw = g.matmul(x, dy, g.chance(0.9), g.chance(0.1))
    else:
        shapes = [g.random.choice([(1, 2, 2), (1, 2, 2), (2, 1, 2), (1, 1, 4)]) for _ in range(2)]
        x, dy = (g.reshape(g.reshape(value, *shape), 2, 2) for value, shape in zip((x, dy), shapes, strict=True))
        dw = g.reshape(g.matmul(x, dy, True), 2, 2)
    if g.chance(0.7):
        g.pool.remove(dw)
    yield
    g.op("add_", [dw, acc] if g.chance(0.3) else [acc, dw], M)


def silu(g):
    x = g.pick()
    yield (gate := g.op("sigmoid", [x], M))
    g.op("multiply", [x, gate], M)


def dropout_add(g):
    mode = {"is_test": g.chance(0.6), "mode": g.random.choice(['"upscale_in_train"', '"downgrade_in_infer"'])}
    dropped, mask = g.op("dropout", [g.pick(), None, g.full(0.5)], M, "2x2xu8", fix_seed=False, seed=0, **mode)
    yield
    yield g.op("add", [dropped, y := g.pick()], M)
    if not mode["is_test"] and g.chance(0.5):
        incoming, _ = g.op("add_grad", [dropped, y, g.pick()], M, M, axis=-1)
        g.op("dropout_grad", [mask, incoming, g.full(0.5)], M, **mode)


def add_norm(g):
    yield (total := g.op("add", [g.pick(), g.pick()], M))
    if g.chance(0.5):
        g.op("layer_norm", [total, g.pick(V), g.pick(V)], M, V, V, begin_norm_axis=1, epsilon=0.1)
        return
    square = g.op("pow", [total], M, y=g.random.choice([2, 2, 4]), pooled=False)
    yield (mean := g.op("mean", [square, g.ints(-1)], "2x1xf32", keepdim=True))
    yield (normed := g.op("multiply", [g.op("rsqrt", [g.scale(mean, 1, 0.1)], "2x1xf32"), total], M))
    g.op("multiply", [normed, g.pick(V)], M)


def conv_bn(g):
    image, layout = "1x2x1x2xf32", g.random.choice(['"NCHW"', '"NHWC"'])
    geometry = {
        "dilations": [1, 1],
        "groups": 1,
        "padding_algorithm": '"EXPLICIT"',
        "paddings": [0, 0],
        "strides": [1, 1],
    }
    operands = [g.reshape(g.pick(), 1, 2, 1, 2), g.parameter("2x2x1x1xf32")]
    yield (y := g.op("conv2d", operands, image, data_format=layout, **geometry))
    if g.chance(0.5):
        yield (y := g.op("add", [y, g.reshape(g.pick(V), *g.random.choice([(1, 2, 1, 1), (1, 1, 1, 2)]))], image))
    variance = g.op("sigmoid", [g.parameter(V)], V, pooled=False)
    is_test = g.chance(0.8)
    mode = {"is_test": is_test, "use_global_stats": is_test, "trainable_statistics": False, "momentum": 0.9}
    operands = [y, g.parameter(V, pooled=False), variance, *(g.pick(V) if g.chance(0.8) else None for _ in range(2))]
    y, *_ = g.op(
        "batch_norm_", operands, image, V, V, V, V, None, pooled=False, data_format=layout, epsilon=0.1, **mode
    )
    g.reshape(y, 2, 2)


STATEMENTS = [unary, unary, unary, binary, binary, not_elementwise, write, write, view, view, copy, container, stack]
STATEMENTS += [branch, loop, output]
IDIOMS = [scales, casts, transposes, constants, repeats, linear, half_linear, linear_grad, silu, dropout_add, add_norm]
IDIOMS += [conv_bn]


def random_program(random, lowered=False, idioms=()):
    return Generator(random, lowered, idioms).program()
