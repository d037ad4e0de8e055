"""Every line of the table of old ops, by writing a case that Paddle 3 recorded and reading it back."""

from functools import cache

import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.decompose import DECOMPOSITIONS, decompose
from pirc.errors import Location
from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import KERNELS
from pirc.jobs.outputs import finished
from pirc.ops.registry import base_name
from pirc.rewrite.replacement import Replacement
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.translate.pdmodel.descs import decode, encode
from pirc.translate.pdmodel.reader import parse_pdmodel
from pirc.translate.pdmodel.table import HINTS, lines, rows_of_new
from pirc.translate.pdmodel.write_ops import is_writable
from pirc.translate.pdmodel.writer import Writer
from tools.pdmodel_cases import forward_cases

CASES = {case.name: case for case in forward_cases()}
PLACE = Location("case")
# Each holds something that Paddle 2 has no form for, though it has the op.
REFUSED = """shares_share_data-1 shares_view_shape-1 shares_if-1 sigmoid_cross_entropy_with_logits-2
grid_sample-6 grid_sample-12 bitwise_left_shift-1 bitwise_left_shift-2 bitwise_right_shift-1 bitwise_right_shift-2
median-1 nanmedian-1 histogram-1 lp_pool2d-1 prod-1@2.6""".split()  # noqa: SIM905
# These have a kernel, and neither an old op nor a decomposition.
LEFT_OUT = {
    "array_pop", "as_strided", "binomial", "create_array_like", "fractional_max_pool2d",
    "fractional_max_pool3d", "gammaincc", "interp_antialias", "lu_solve", "matrix_rank_atol_rtol", "standard_gamma",
    "truncated_gaussian_random", "view_dtype",
}  # fmt: skip


def run(case, program):
    names = {op.attrs["name"] for op in program.find("pd_op.data")}
    return list(Interpreter(program).run({k: v for k, v in case.inputs.items() if k in names}).outputs.values())


@cache
def written(name, is_lowered):
    """The bytes and the weights; None if the case is refused."""
    program = CASES[name].program
    context = AnalysisContext(program)
    if is_lowered:
        context = finished(program, context.table, "pdmodel")
    try:
        return encode(Writer(context).write(), PLACE), context.program.weights
    except pirc.PirError:
        return None


def has_left_out_op(case):
    return any(base_name(op.short_name) in LEFT_OUT for op in case.program.walk())


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not has_left_out_op(case)])
def test_case_comes_back_with_paddles_numbers(name):
    assert (written(name, True) is None) == (name.partition("@")[0] in REFUSED or name in REFUSED)
    # Lowering hides some old ops, such as prelu, which other files have.
    # A linear interpolation to one pixel is right only after lowering, since the old op samples another pixel.
    forms = [written(name, True), None if name.startswith("to_one_pixel") else written(name, False)]
    for data, weights in {each[0]: each for each in forms if each}.values():
        program = parse_pdmodel(data, name)
        program.weights = weights
        assert not program.warnings
        assert CASES[name].fault(run(CASES[name], program)) is None


def test_every_op_of_the_table_is_in_some_case():
    files = [each[0] for name in CASES if (each := written(name, False))]
    seen = {op.type for data in files for block in decode(data, PLACE) for op in block.ops}
    preferred = {rows_of_new(new)[0].old.name for new, _, _ in lines()}
    assert preferred - seen == set()


def test_every_forward_op_with_a_kernel_can_be_written_or_is_known_not_to():
    names = {base_name(op.name): op.name for case in CASES.values() for op in case.program.walk()}
    kernels = {base_name(name) for name in KERNELS}
    lacking = {name for name, own in names.items() if name in kernels and not is_writable(own)}
    lacking -= {*DECOMPOSITIONS, "pd_op.coalesce_tensor"}
    assert {name.removeprefix("pd_op.") for name in lacking} == LEFT_OUT


def test_every_line_accounts_for_all_operands_results_and_new_attributes():
    for row in (row for new in {new for new, _, _ in lines()} for row in rows_of_new(new)):
        assert (len(row.operands), len(row.results)) == (len(row.new.operands), len(row.new.results)), row.new.name
        assert row.new.attributes.keys() <= {*row.attributes, *row.only_new, "place"}, row.new.name
        assert {where.attribute for where in row.operands} - {None} <= row.old.types.keys(), row.new.name
        assert row.only_old.keys() <= {*row.old.types, *HINTS}, row.new.name


@pytest.mark.parametrize("name", [name for name in sorted(DECOMPOSITIONS) if name in KERNELS])
def test_decomposition_gives_paddles_numbers(name):
    count = 0
    for case in CASES.values():
        if any(base_name(op.name) == name for op in case.program.walk()):
            program = case.program.clone()
            rewriter = Rewriter(AnalysisContext(program), Report(program))
            for op in [op for op in program.walk() if base_name(op.name) == name]:
                try:
                    decompose(Replacement(op, rewriter), may_assign=True)
                    count += 1
                except Refusal:
                    pass
            assert case.fault(run(case, program)) is None, case.name
    assert count
