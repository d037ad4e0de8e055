"""What `compare` calls equal, what it calls different, and when it will say neither."""

import json

import numpy as np
import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.results import Inconclusive
from pirc.check.seeding import Seeder
from pirc.check.tolerance import Tolerance
from pirc.interp.interpreter import Interpreter
from pirc.interp.limits import Limits
from pirc.ir import DType
from tests.interp.programs import COUNTING, DROPOUT, X, data, export, floats, full, ints, parameter, program
from tests.support import CORPUS, case_id, cases, read


def compared(first, second, **options):
    return compare(program(first, "a.pir"), program(second, "b.pir"), CheckOptions(**options))


def messages(comparison):
    return " ".join(warning.message for warning in comparison.warnings)


def paddles_pair(folder):
    names = json.loads(read(folder / "case.json")).get("no_need_buffer", ())
    return [AnalysisContext(pirc.load(folder / f"{name}.pir"), no_need_buffer=names) for name in ("before", "after")]


@pytest.mark.parametrize("folder", cases("inplace_unsound/*"), ids=case_id)
def test_miscompile_of_paddle_is_caught_and_traced_to_its_op(folder):
    before, after = paddles_pair(folder)
    difference = compare(before, after).differences[0]
    names = [op["result"] for op in json.loads(read(folder / "case.json"))["must_not_inplace"]]
    culprits = [value.op for value in after.program.values() if value.name in names]
    assert any(f"after.pir:{op.line}:" in str(difference) or f"line {op.line} " in str(difference) for op in culprits)
    assert compare(before, before).is_equal


@pytest.mark.parametrize(
    "folder", [*cases("inplace/convnet_bwd_*"), CORPUS / "inplace/while_gradient_exe_33"], ids=case_id
)
def test_sound_rewrite_of_paddle_raises_no_alarm(folder):
    assert compare(*paddles_pair(folder)).is_equal


def test_stale_types_do_not_hide_a_changed_shape():
    comparison = compare(*paddles_pair(CORPUS / "passes_unsound/flpga_matrix_bias"))
    assert comparison.differences[0].message == "output 'db' is float32[5], not float32[6,5]"


def test_dropping_a_cast_through_bfloat16_is_a_difference():
    assert not compare(*paddles_pair(CORPUS / "passes_unsound/identity_cast_through_bf16")).is_equal


def test_first_wrong_op_is_named_rather_than_the_last():
    listing = f"{X}\n%1 = exp(%0)\n%2 = OP(%1)\n%3 = tanh(%2)\n%4 = add(%3, %1)"
    (difference,) = compared(listing.replace("OP", "sin"), listing.replace("OP", "cos")).differences
    assert difference.cause.message == "%2 = pd_op.cos is the first divergence"


def test_write_that_the_second_program_lost_is_a_difference():
    (difference,) = compared(f"{X}\n%1 = relu_(%0)\n{export('%1')}", f"{X}\n%1 = relu(%0)\n{export('%1')}").differences
    assert (difference.kind, difference.name, difference.cause.location.path) == ("input", "x", "a.pir")


def test_export_that_needs_no_buffer_is_not_compared():
    listing = f"{X}\n%1 = sin(%0)\n%2 = OP(%1)\n{export('%1', 'middle')}\n{export('%2')}"
    pair = [program(listing.replace("OP", name)) for name in ("exp", "exp_")]
    assert not compare(*pair).is_equal
    assert compare(*(AnalysisContext(each, no_need_buffer=["middle"]) for each in pair)).is_equal


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (f"{X}\n{export('%0', 'other')}", "the second program has no output 'out'"),
        (f"{data('%0', 'x', '5xf32')}\n{export('%0')}", "input 'x' is declared tensor<5xf32>"),
        (f"{X}\n%1 = cast(%0) -> 4xf64\n{export('%1')}", "is float64[4], not float32[4]"),
        (f"{X}\n%1 = transpose(%0) {{perm:[1,0]}}\n{export('%1')}", "only the second program fails"),
        (f"{X}\n%1 = print(%0)\n{export('%0')}", "prints 1 time, and the first program 0"),
        (f"{X}\n%1 = log(%0)\n%2 = exp(%1)\n{export('%2')}", "it is nan"),
    ],
)
def test_difference_is_worded(second, words):
    assert words in compared(f"{X}\n{export('%0')}", second).differences[0].message


def branching(threshold, then, otherwise):
    return f"""
        {X}
        %1 = mean_all(%0) -> f32
        {full("%2", threshold)}
        %3 = greater_than(%1, %2) -> 1xb
        |(%4) = "pd_op.if" (%3) {{}} -> tensor<4xf32> {{
        %5 = {then}(%0)
        cf.yield(%5)
        |}} else {{
        %6 = {otherwise}(%0)
        cf.yield(%6)
        |}}
    """


@pytest.mark.parametrize("threshold", [0, 1.5, -1.5, 20, -20])
def test_both_sides_of_a_branch_are_met(threshold):
    for wrong in (("cos", "tanh"), ("sin", "cos")):
        assert not compared(branching(threshold, "sin", "tanh"), branching(threshold, *wrong)).is_equal


def test_branch_that_never_ran_is_reported():
    (warning,) = compared(branching(1e9, "sin", "tanh"), branching(1e9, "cos", "tanh")).warnings
    assert (warning.location.line, warning.message) == (7, "this block never ran, so it was not compared")


def test_loop_that_only_the_second_program_never_leaves_is_a_difference():
    comparison = compared(COUNTING, COUNTING.replace("{value:1}", "{value:0}"), limits=Limits(max_iterations=100))
    assert "has not ended after 100 iterations" in comparison.differences[0].message


@pytest.mark.parametrize(
    ("listing", "reason"),
    [(X, "no output with any element"), (f"{full('%0', -1)}\n%1 = log(%0)", "every result is NaN or infinite")],
)
def test_comparing_nothing_is_never_equal(listing, reason):
    with pytest.raises(Inconclusive, match=reason):
        compared(listing, listing)


def test_output_that_is_only_nan_is_reported():
    listing = f"{X}\n%1 = sin(%0)\n{full('%2', -1)}\n%3 = log(%2)"
    assert messages(compared(listing, listing)) == "not compared, being only NaN or infinite: 'output_1'"


def test_results_that_zeros_would_pass_for_are_reported():
    listing = f"{X}\n{full('%1', 1e-12)}\n%2 = multiply(%0, %1)"
    assert "within the tolerance of zero" in messages(compared(listing, listing, tolerance=Tolerance(atol=1e-6)))


def test_function_with_a_narrow_domain_is_compared_on_some_trial():
    listing = f"{data('%0', 'x', '64xf32')}\n%1 = asin(%0)\n%2 = log(%1)\n%3 = mean_all(%2) -> f32"
    assert not compared(listing, listing.replace("asin", "acos")).is_equal


FOLDED = f"{X}\n{parameter('%2', 'folded', '4xf32')}\n%3 = add(%0, %2)"
UNFOLDED = f"{X}\n{parameter('%1', 'w', '4xf32')}\n%2 = square(%1)\n%3 = add(%0, %2)"


def test_new_parameter_without_weights_cannot_be_compared():
    with pytest.raises(Inconclusive, match="only the second program has 'folded'"):
        compared(UNFOLDED, FOLDED)


def test_each_program_runs_on_its_own_weights_or_else_the_others():
    unfolded, folded = program(UNFOLDED), program(FOLDED)
    unfolded.weights, folded.weights = {"w": floats(1, 2, 3, 4)}, {"folded": floats(1, 4, 9, 16)}
    assert compare(unfolded, folded).is_equal
    assert compare(program(UNFOLDED), unfolded).is_equal
    changed = unfolded.clone()
    changed.weights = {"w": floats(1, 2, 3, 5)}
    assert not compare(unfolded, changed).is_equal


def dropouts(*order):
    lines = [data("%0", "x", "64xf32"), data("%1", "y", "64xf32"), full("%2", 0.5)]
    lines += [f"%1{each}, %2{each} = dropout(%{each}, _, %2) {DROPOUT} -> 64xf32, 64xu8" for each in order]
    return "\n".join(lines)


def test_dropouts_keep_their_masks_when_reordered_or_removed():
    assert compared(f"{dropouts(0, 1)}\n%5 = add(%10, %11)", f"{dropouts(1, 0)}\n%5 = add(%10, %11)").is_equal
    assert compared(f"{dropouts(0, 1)}\n{export('%11')}", f"{dropouts(1)}\n{export('%11')}").is_equal


def test_merging_two_draws_is_a_difference():
    draws = "\n".join([ints("%0", 8), *(f"%{n} = gaussian(%0) {{mean:0,seed:0,std:1}} -> 8xf32" for n in (1, 2))])
    twice, once = (f"{draws}\n%3 = subtract(%1, {other})\n{export('%3')}" for other in ("%2", "%1"))
    assert compared(twice, twice).is_equal
    assert not compared(twice, once).is_equal


def test_snapshot_keeps_the_outputs_that_a_pass_would_renumber():
    context = AnalysisContext(program(f"{X}\n%1 = sin(%0)\n%2 = exp(%1)"))
    assert [value.name for value in context.unnamed_outputs] == ["%2"]
    context.program.block.last.set_operand(0, context.program.block.first.result)
    assert compare(context.snapshot(), context).compared == {("output", "output_0")}


@pytest.mark.parametrize("folder", [*cases("run/*train*"), *cases("run/int_bool")], ids=case_id)
def test_generated_inputs_are_valid_in_every_trial(folder):
    interpreter = Interpreter(pirc.load(folder / "program.pir"))
    seeder = Seeder([interpreter], {}, Limits())
    for trial in range(3):
        done = interpreter.run(seeder.inputs(trial))
        assert all(np.isfinite(array).all() for array in [*done.outputs.values(), *done.inputs.values()])


def test_generated_sizes_follow_the_given_inputs():
    listing = f"{data('%0', 'x', '-1xf32')}\n{data('%1', 'y', '-1xf32')}\n%2 = add(%0, %1)"
    assert compared(listing, listing, inputs={"x": np.ones(7)}).is_equal


@pytest.mark.parametrize(
    ("dtype", "expected", "got", "differs"),
    [
        (DType.FLOAT32, [1, 2], [1.00001, 2], False),
        (DType.FLOAT32, [1, 2], [1.001, 2], True),
        (DType.FLOAT64, [1, 2], [1.00001, 2], True),
        (DType.FLOAT16, [1, 2], [1.001, 2], False),
        (DType.FLOAT32, [1e-9, -1e-9], [0, 0], False),
        (DType.FLOAT32, [-1e9, 1], [-1e9, 1.01], True),
        (DType.FLOAT32, [np.nan, np.inf], [np.nan, np.inf], False),
        (DType.FLOAT32, [np.inf, 1], [-np.inf, 1], True),
        (DType.FLOAT32, [np.inf, 1], [5, 1], True),
        (DType.INT64, [2**60, 1], [2**60 + 1, 1], True),
        (DType.BOOL, [1, 0], [1, 1], True),
    ],
)
def test_tolerance_goes_by_dtype(dtype, expected, got, differs):
    gap = Tolerance().gap(np.array(expected, dtype.value), np.array(got, dtype.value), dtype)
    assert bool(gap.differing_count) == differs
