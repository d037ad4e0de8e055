"""New ops get their types from inference, and their attributes from the defaults."""

import pytest

import pirc
from pirc.patterns import Op, Rule, Var, apply_rules
from tests.support import data, fetch, program_of

x = Var("x")


def rewritten(build, dtype="f32"):
    program = program_of(f"{data('x', f'2x3x{dtype}')}\n(%1) = abs (%x)\n{fetch('1')}")
    rule = Rule("rule", match=Op("pd_op.abs", x), build=build)
    pirc.register_pass("mine")(lambda program, rewriter: apply_rules(rewriter, [rule]))
    pirc.run_passes(program, "mine")
    return program


pytestmark = pytest.mark.usefixtures("forget_loaded_passes")


@pytest.mark.parametrize("dtype", ["f16", "f64", "i64"])
def test_a_constant_has_the_dtype_of_the_tensor_that_it_meets(dtype):
    program = rewritten(lambda match: match.make("pd_op.multiply", [x, match.make_constant(2)]), dtype)
    (product,) = program.find("pd_op.multiply")
    assert [operand.type.dtype.short for operand in product.operands] == [dtype, dtype]


def test_an_op_and_a_list_serve_as_operands():
    def build(match):
        joined = match.make("pd_op.concat", [[x, match.make("pd_op.relu", [x])], match.make_constant(1)])
        return match.make("pd_op.slice", [joined, *map(match.make_constant, ([0], [3]))], attrs={"axes": [1]})

    (concat,) = rewritten(build).find("pd_op.concat")
    assert [value.type.text for value in (*concat.operands, concat.result)] == [
        "vec[tensor<2x3xf32>,tensor<2x3xf32>]",
        "tensor<1xi32>",
        "tensor<2x6xf32>",
    ]


def test_an_ill_typed_op_is_refused_at_the_line_that_asked():
    with pytest.raises(pirc.PirError, match="the inner sizes differ") as caught:
        rewritten(lambda match: match.make("pd_op.matmul", [x, x]))
    assert caught.value.location.path == __file__


def test_only_types_that_exist_can_be_made():
    type = program_of(data("x", "2x3xf32")).block.first.result.type
    assert type.like([4], "float16").text == "tensor<4xf16>"
    assert pirc.VectorType.of([type, type]).text == "vec[tensor<2x3xf32>,tensor<2x3xf32>]"
    with pytest.raises(ValueError, match="banana"):
        type.like([4], "banana")
