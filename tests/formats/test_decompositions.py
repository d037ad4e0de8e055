"""Real Paddle runs each recorded case after every op in it has been decomposed."""

import numpy as np

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.decompose import DECOMPOSITIONS, decompose_all
from pirc.ops.registry import base_name
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter
from tests.engines.support import REAL_PADDLE, needs_paddle
from tools.pdmodel_cases import forward_cases, results_in


def is_decomposable(op):
    return base_name(op.name) in DECOMPOSITIONS


def decomposed(program):
    """Decompose all that can be, and return the names of the ops that were replaced."""
    before = program.select(is_decomposable)
    decompose_all(Rewriter(AnalysisContext(program), Report(program)), is_decomposable)
    return {base_name(op.name) for op in before if op.block is None}


@needs_paddle
def test_paddle_gives_the_recorded_results_for_every_decomposition(tmp_path):
    cases, covered = {}, set()
    for case in forward_cases():
        if case.name.endswith(("@3.3", "@hand")) and (names := decomposed(case.program)):
            covered |= names
            pirc.save(case.program, tmp_path / case.name / "model.json")
            np.savez(tmp_path / case.name / "inputs.npz", **case.inputs)
            cases[tmp_path / case.name] = case
    results = zip(cases.values(), results_in(REAL_PADDLE, "paddle", list(cases)), strict=True)
    faults = {case.name: got if isinstance(got, str) else case.fault(got) for case, got in results}
    assert {name: fault for name, fault in faults.items() if fault} == {}
    assert DECOMPOSITIONS.keys() - covered == {"pd_op.depthwise_conv2d_bias"}  # which has no CPU kernel to record
