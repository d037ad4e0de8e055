"""What real Paddle showed of ops that its registry describes wrongly."""

import pytest

import pirc
from tests.support import CORPUS

T = "tensor<4x4xf32>"


def rewritten(*lines):
    """The ops that become variants, in a program where %1 is a temporary and %9 the output."""
    ops = [
        f'(%0) = "pd_op.data" () {{dtype:float32,name:"x",place:Place(cpu),shape:[4,4]}} : () -> {T}',
        f'(%1) = "pd_op.exp" (%0) {{}} : ({T}) -> {T}',
        *lines,
        f'() = "builtin.shadow_output" (%9) {{output_name:"y"}} : ({T}) -> ',
    ]
    program = pirc.parse("{\n" + "\n".join(ops) + "\n}\n")
    pirc.run_passes(program, "inplace{mode=max}")
    return [op.name.removeprefix("pd_op.") for op in program.walk() if op.name.endswith("_")]


@pytest.mark.parametrize(("exclusive", "variants"), [("true", []), ("false", ["cumsum_"])])
def test_an_exclusive_cumsum_stays(exclusive, variants):
    axis = '(%2) = "pd_op.full" () {dtype:int32,place:Place(cpu),shape:[1],value:1} : () -> tensor<1xi32>'
    attrs = f"{{exclusive:{exclusive},flatten:false,reverse:false}}"
    assert rewritten(axis, f'(%9) = "pd_op.cumsum" (%1, %2) {attrs} : ({T}, tensor<1xi32>) -> {T}') == variants


def test_masked_fill_grad_stays():
    mask = f'(%2) = "pd_op.isnan" (%0) {{}} : ({T}) -> tensor<4x4xb>'
    grad = f'(%9, %3) = "pd_op.masked_fill_grad" (%0, %2, %0, %1) {{}} : ({T}, tensor<4x4xb>, {T}, {T}) -> {T}, {T}'
    assert rewritten(mask, grad) == []


def einsum(equation, count):
    items = f"vec[{','.join([T] * count)}]"
    return [
        f'(%2) = "builtin.combine" ({", ".join(["%1"] * count)}) {{}} : ({", ".join([T] * count)}) -> {items}',
        f'(%5, %3, %4) = "pd_op.einsum" (%2) {{equation:"{equation}"}} : ({items}) -> {T}, {items}, {items}',
    ]


@pytest.mark.parametrize(
    ("lines", "may_share"),
    [
        (einsum("ij->ij", 1), True),
        (einsum("ij,jk->ik", 2), False),
        ([f'(%5) = "pd_op.npu_identity" (%1) {{format:-1}} : ({T}) -> {T}'], True),
        ([f'(%5) = "pd_op.onednn_to_paddle_layout" (%1) {{dst_layout:0}} : ({T}) -> {T}'], True),
    ],
)
def test_a_result_that_may_be_its_operand_is_not_overwritten(lines, may_share):
    reads_both = f'(%9) = "pd_op.maximum" (%6, %1) {{}} : ({T}, {T}) -> {T}'
    variants = rewritten(*lines, f'(%6) = "pd_op.relu" (%5) {{}} : ({T}) -> {T}', reads_both)
    assert variants == ([] if may_share else ["relu_"])


def test_two_loops_never_share_an_operand():
    """Paddle leaves a loop's condition false and frees its other operands, so the second loop would go wrong."""
    program = pirc.load(CORPUS / "models" / "two_loops_33")
    pirc.run_passes(program, "simplify")
    first, second = (loop.operands for loop in program.find("pd_op.while"))
    assert set(first).isdisjoint(second)
    assert first[0].op.name == second[0].op.name == "pd_op.less_than"
