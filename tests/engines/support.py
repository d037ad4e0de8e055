import os

import pytest

REAL_PADDLE = os.environ.get("PADDLE_PYTHON")
needs_paddle = pytest.mark.skipif(not REAL_PADDLE, reason="set PADDLE_PYTHON to a Python that has paddlepaddle 3.3")

T = "tensor<4x4xf32>"


def chain(*names):
    """x times a parameter, then these unary ops. The first of them is %3, on line 5."""
    lines = [
        f'(%0) = "pd_op.data" () {{dtype:float32,name:"x",place:Place(undefined:0),shape:[4,4]}} : () -> {T}',
        f'(%1) = "builtin.parameter" () {{parameter_name:"w",persistable:[true]}} : () -> {T}',
        f'(%2) = "pd_op.matmul" (%0, %1) {{transpose_x:false,transpose_y:false}} : ({T}, {T}) -> {T}',
        *(
            f'(%{number}) = "pd_op.{name}" (%{number - 1}) {{struct_name:"/Net/L{number}/"}} : ({T}) -> {T}'
            for number, name in enumerate(names, 3)
        ),
        f'() = "builtin.shadow_output" (%{len(names) + 2}) {{output_name:"y"}} : ({T}) -> ',
    ]
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"
