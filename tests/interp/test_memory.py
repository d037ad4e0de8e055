"""Which values share a buffer, and when a buffer goes."""

import tracemalloc

import numpy as np
import pytest

import pirc
from pirc.interp.interpreter import Interpreter, evaluate, run
from pirc.ops.table import OpTable
from tests.interp.programs import X, data, export, floats, full, ints, program
from tests.support import CORPUS

GIVEN = {"x": floats(-1, 2, -3, 4)}


def source_after_relu_through(derivation):
    listing = f"{X}\n{ints('%8', 2, 2)}\n%1 = assign(%0)\n{derivation}\n%3 = relu_(%2)\n{export('%1')}"
    return run(program(listing), GIVEN).outputs["out"].tolist()


@pytest.mark.parametrize(
    ("derivation", "expected"),
    [
        ("%2 = share_data_(%1)", [0, 2, 0, 4]),
        ("%2 = shadow_feed(%1)", [0, 2, 0, 4]),
        ("%2 = reshape_(%1, %8) -> 2x2xf32", [0, 2, 0, 4]),
        ("%2 = view_shape(%1) {dims:[2,-1]} -> 2x2xf32", [0, 2, 0, 4]),
        ("%2 = view_dtype(%1) {dtype:int32} -> 4xi32", [0, 2, 0, 4]),
        ("%2 = view_slice(%1) {begin_idx:2,end_idx:4} -> 2xf32", [-1, 2, 0, 4]),
        ("%2 = index_select_strided(%1) {axis:0,index:0} -> f32", [0, 2, -3, 4]),
        ("%2 = as_strided(%1) {dims:[2],offset:4,stride:[1]} -> 2xf32", [-1, 2, 0, 4]),
        ("%2 = tensor_unfold(%1) {axis:0,size:1,step:3} -> 2x1xf32", [0, 2, -3, 4]),
        ("%9 = builtin.combine(%1) -> vec[tensor<4xf32>]\n%2 = builtin.split(%9) -> 4xf32", [0, 2, 0, 4]),
    ],
)
def test_write_shows_through_a_view(derivation, expected):
    assert source_after_relu_through(derivation) == expected


@pytest.mark.parametrize(
    "derivation",
    [
        "%2 = assign(%1)",
        "%2 = cast(%1)",
        "%2 = memcpy_d2h(%1)",
        "%2 = reshape(%1, %8) -> 2x2xf32",
        "%2 = transpose(%1) {perm:[0]}",
        "%9 = builtin.combine(%1) -> vec[tensor<4xf32>]\n%2 = add_n_(%9) -> 4xf32",
        "%9 = unbind(%1) {axis:0} -> vec["
        + ",".join(["tensor<f32>"] * 4)
        + "]\n%2 = builtin.slice(%9) {index:0} -> f32",
        "%2, %9 = add_grad(%1, %1, %1)",
    ],
)
def test_write_to_a_copy_does_not_show(derivation):
    assert source_after_relu_through(derivation) == [-1, 2, -3, 4]


def test_two_results_of_one_op_are_two_buffers():
    listing = f"{X}\n%1, %2 = add_grad(%0, %0, %0)\n%3 = relu_(%1)\n{export('%2')}"
    assert run(program(listing), GIVEN).outputs["out"].tolist() == [-1, 2, -3, 4]


def test_fetch_copies_when_it_runs_and_an_export_is_read_at_the_end():
    listing = f'{X}\n%1 = fetch(%0) {{name:"fetched"}}\n{export("%0")}\n%2 = relu_(%0)'
    done = run(program(listing), GIVEN)
    assert done.outputs["fetched"].tolist() == [-1, 2, -3, 4]
    assert done.outputs["out"].tolist() == done.inputs["x"].tolist() == [0, 2, 0, 4]
    assert done.overwritten == {"x"}
    assert GIVEN["x"].tolist() == [-1, 2, -3, 4]


def test_assign_out_may_change_the_shape_of_its_target():
    listing = f"{X}\n{full('%1', 0)}\n%2 = assign_out_(%0, %1) -> 4xf32\n{export('%1')}"
    done = run(program(listing), GIVEN)
    assert (done.outputs["out"].tolist(), done.undefined) == ([-1, 2, -3, 4], [])


@pytest.mark.parametrize(
    ("ops", "fault"),
    [
        ("%2 = addmm_(%0, %0, %1) {alpha:1,beta:1}", "reads the same buffer as another operand"),
        ("%3 = share_data_(%0)\n%2 = addmm_(%0, %1, %3) {alpha:1,beta:1}", "reads the same buffer as %3"),
        ("%3 = view_slice(%0) {begin_idx:0,end_idx:1} -> 1x2xf32\n%2 = add_(%0, %3)", "the same buffer as %3"),
        (f"{full('%3', 1)}\n%2 = add_(%3, %0) -> 2x2xf32", "writes float32[2,2] into %3, which is float32[1]"),
        ("%2 = addmm_(%0, %1, %1) {alpha:1,beta:1}", None),
        ("%3 = share_data_(%0)\n%2 = multiply_(%0, %3)", None),
    ],
)
def test_overwriting_what_is_being_read_is_undefined_unless_elementwise(ops, fault):
    listing = f"{data('%0', 'x', '2x2xf32')}\n%1 = assign(%0)\n{ops}"
    undefined = run(program(listing), {"x": np.ones((2, 2))}).undefined
    assert [fault in each.message for each in undefined] == [True] * bool(fault)


def test_buffer_is_freed_after_its_last_read():
    chain = "\n".join(f"%{number + 1} = sin(%{number})" for number in range(50))
    interpreter = Interpreter(program(f"{full('%0', 1, '250000xf32')}\n{chain}"))
    tracemalloc.start()
    interpreter.run({})
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2.5e6


def test_allocator_places_each_new_buffer_and_no_other():
    arena, placed = np.zeros(4, np.float32), []

    def allocate(value, array):
        placed.append(value.name)
        arena[...] = array
        return arena

    listing = f"{X}\n%1 = abs(%0)\n%2 = share_data_(%1)\n%3 = square_(%2)"
    Interpreter(program(listing)).run(GIVEN, allocate=allocate)
    assert (placed, arena.tolist()) == (["%1"], [1, 4, 9, 16])


def test_one_op_can_be_evaluated_alone():
    op = program(f"{X}\n%1 = cast(%0) -> 4xi32").block.last
    (result,) = evaluate(op, [floats(1.5, -1.5, 2, 3)], OpTable())
    assert (result.dtype, result.tolist()) == (np.int32, [1, -1, 2, 3])


def test_stack_of_a_forward_half_feeds_its_backward_half_and_is_left_full():
    forward = program(f"""
        {X}
        %stack_0, %inlet_0, %outlet_0 = cf.stack_create() -> cf.stack, cf.inlet, cf.outlet
        cf.tuple_push(%inlet_0, %0)
        %1 = relu_(%0)
        {export("%stack_0", "stack")}
        {export("%outlet_0", "outlet")}
    """)
    backward = program(f"""
        |^kw:
        |    %kwarg_stack {{}}
        |    %kwarg_outlet {{}}
        %kwarg_stack: cf.stack
        %kwarg_outlet: cf.outlet
        %0 = cf.tuple_pop(%kwarg_outlet) -> 4xf32
        %1 = cf.has_elements(%kwarg_stack) -> 1xb
        {export("%0")}
        {export("%1", "more")}
    """)
    saved = run(forward, GIVEN).outputs
    for _ in range(2):
        got = run(backward, saved).outputs
        assert (got["out"].tolist(), got["more"].tolist()) == ([-1, 2, -3, 4], [False])


def test_training_step_leaves_the_weights_of_a_model_alone():
    folder = CORPUS / "run" / "mlp_train_sgd"
    inputs = dict(np.load(folder / "inputs.npz"))
    for array in inputs.values():
        array.flags.writeable = False
    assert run(pirc.load(folder / "program.pir"), inputs).overwritten


def test_arithmetic_may_outgrow_an_open_operand_that_nothing_else_reads():
    inputs = [f'(%{name}) = data () {{name:"{name}"}} -> tensor<-1xf32>' for name in "ab"]
    lines = ["{", *inputs, "(%c) = abs (%a)", "(%d) = add_ (%c, %b)", '(%y) = fetch (%d) {name:"y"}', "}"]
    done = Interpreter(pirc.parse("\n".join(lines))).run({"a": np.float32([-1]), "b": np.float32([1, 2])})
    assert (done.outputs["y"].tolist(), done.undefined) == ([2, 3], [])
