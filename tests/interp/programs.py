"""Writing small programs without spelling out every operand type."""

import re

import numpy as np

import pirc

_LINE = re.compile(r"(?:(.*?) = )?([\w.]+)\((.*?)\)(?: (\{.*\}))?(?: -> (.*))?")


def text_of(listing):
    """`%1 = relu(%0) {…} -> 2xf32` for each op. The result type defaults to the first operand's; `_` is null.

    Lines that start with `|` are taken as they are, and `%arg_0: 2xf32` declares a type.
    """
    types, lines = {"_": "<<NULL TYPE>>"}, []
    for line in map(str.strip, listing.strip().splitlines()):
        if line.startswith("|"):
            lines.append(line[1:])
        elif declared := re.fullmatch(r"(%\w+): (\S+)", line):
            types[declared[1]] = _type(declared[2])
        elif line:
            results, name, operands, attributes, made = _LINE.fullmatch(line).groups("")
            operands, results = (re.findall(r"[%\w]+", names) for names in (operands, results))
            made = [_type(each) for each in made.split(", ")] if made else [types[operands[0]] for _ in results]
            types.update(zip(results, made, strict=True))
            spelt = ", ".join("<<NULL VALUE>>" if operand == "_" else operand for operand in operands)
            signature = f"({', '.join(types[operand] for operand in operands)}) -> {', '.join(made)}"
            name = name if "." in name else f"pd_op.{name}"
            lines.append(f'({", ".join(results)}) = "{name}" ({spelt}) {attributes or "{}"} : {signature}')
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def _type(text):
    return text if text.startswith(("cf.", "vec[", "<<")) else f"tensor<{text}>"


def program(listing, path="p.pir"):
    return pirc.parse(text_of(listing), path=path)


def data(value, name, declared):
    return f'{value} = data() {{name:"{name}"}} -> {declared}'


def parameter(value, name, declared):
    return f'{value} = builtin.parameter() {{parameter_name:"{name}"}} -> {declared}'


def full(value, number, declared="1xf32"):
    return f"{value} = full() {{shape:[{','.join(declared.split('x')[:-1])}],value:{number}}} -> {declared}"


def ints(value, *numbers):
    return f"{value} = full_int_array() {{value:[{','.join(map(str, numbers))}]}} -> {len(numbers)}xi64"


def export(value, name="out"):
    return f'builtin.shadow_output({value}) {{output_name:"{name}"}}'


def floats(*numbers):
    return np.array(numbers, np.float32)


X = data("%0", "x", "4xf32")
DROPOUT = '{fix_seed:false,is_test:false,mode:"upscale_in_train",seed:0}'
COUNTING = f"""
    {data("%0", "n", "1xi64")}
    {full("%1", 0, "1xi64")}
    %2 = less_than(%1, %0) -> 1xb
    |(%3) = "pd_op.while" (cond=%2, inputs=%1) {{
    |^%arg_0 {{}}
    %arg_0: 1xi64
    %4 = increment(%arg_0) {{value:1}}
    %5 = less_than(%4, %0) -> 1xb
    cf.yield(%5, %4)
    |}}
    %3: 1xi64
    {export("%3")}
"""
