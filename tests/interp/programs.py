"""Lines and programs that the tests of the interpreter share."""

import numpy as np

import pirc
from tests.writer import text_of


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
