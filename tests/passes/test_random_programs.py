"""The static analyses and the interpreter share nothing but op facts, so on random programs each tests the other.

PIRC_EXAMPLES=50000 in the environment makes a long run of each test.
"""

import os
from random import Random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import pirc
from pirc.analysis.interface import program_inputs
from pirc.audit.rewrites import audit_rewrites
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.results import Inconclusive
from tests import random_programs
from tests.random_programs import IDIOMS, random_program

examples = settings(max_examples=int(os.environ.get("PIRC_EXAMPLES", "60")))
seeds = st.integers(0, 2**48)

PASSES = [
    "dce", "cse", "drop-identity", "merge-transposes", "fold-matmul-transpose", "fold-matmul-scale", "fold-conv-bn",
    "fold-constants", "fuse-silu", "fuse-fc", "fuse-gemm-epilogue", "fuse-add-norm", "fuse-dropout-add",
    "fuse-linear-grad", "inplace", "inplace{mode=max}", "schedule", "memory-optimize", "simplify", "fuse",
]  # fmt: skip


def with_weights(text):
    program, random = pirc.parse(text), np.random.default_rng(0)
    parameters = [port for port in program_inputs(program) if port.kind == "parameter"]
    program.weights = {port.name: random.uniform(-1, 1, port.value.type.shape).astype("float32") for port in parameters}
    return program


def after(program, pipeline):
    result = program.clone()
    pirc.run_passes(result, pipeline)
    return result


def differences(first, second):
    try:
        return compare(first, second, CheckOptions(trials=3)).differences
    except Inconclusive:
        assume(False)


def assert_equal(before, result):
    found = differences(before, result)
    assert not found, f"{found[0]}\n{pirc.print_program(before)}{pirc.print_program(result)}"


@examples
@given(seeds)
def test_inplace_is_sound_and_the_audit_flags_whatever_paddle_breaks(seed):
    program = pirc.parse(random_program(Random(seed), lowered=True))
    for mode in ("safe", "max"):
        result = after(program, f"inplace{{mode={mode}}}")
        assert_equal(program, result)
        assert not audit_rewrites(program, result).findings
    paddles = after(program, "inplace{mode=paddle}")
    if not audit_rewrites(program, paddles).findings:
        assert_equal(program, paddles)


@examples
@given(seeds)
def test_random_pipelines_keep_the_results(seed):
    random = Random(seed)
    program = with_weights(random_program(random, idioms=IDIOMS))
    assert_equal(program, after(program, ",".join(random.sample(PASSES, random.randint(2, 8)))))


@examples
@given(seeds)
def test_simplify_twice_is_simplify_once(seed):
    program = with_weights(random_program(Random(seed), idioms=IDIOMS))
    once = after(program, "simplify")
    assert pirc.print_program(after(once, "simplify")) == pirc.print_program(once)
    assert_equal(program, once)


@examples
@given(seeds)
def test_perturbed_linear_layers_give_equal_results_fused_or_not(seed):
    idioms = [random_programs.linear, random_programs.half_linear, random_programs.linear_grad]
    program = pirc.parse(random_program(Random(seed), idioms=idioms))
    assert_equal(program, after(program, "fuse-linear-grad,fuse-linear"))
    # With the option, only the caller's accumulators may end up different.
    found = differences(program, after(program, "fuse-linear-grad{overwrite-inputs=true}"))
    assert all(difference.kind == "input" for difference in found), found


@pytest.mark.parametrize("name", PASSES[:16])
def test_the_generator_gives_each_pass_work(name):
    programs = (with_weights(random_program(Random(seed), idioms=IDIOMS)) for seed in range(200))
    assert any(pirc.run_passes(program, name)[0].rewrites for program in programs)


def test_the_generator_makes_programs_that_paddle_miscompiles():
    programs = (pirc.parse(random_program(Random(seed), lowered=True)) for seed in range(200))
    assert any(differences(program, after(program, "inplace{mode=paddle}")) for program in programs)
