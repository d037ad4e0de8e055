"""Forward, inplace under the no-need-buffer set, then backward: the same numbers as the whole program."""

import json

import numpy as np
import pytest

import pirc
from pirc.analysis.interface import program_inputs
from pirc.errors import Source
from pirc.interp.interpreter import run
from pirc.ops.table import table_for
from pirc.surgery.split.programs import split_program
from pirc.surgery.split.spec import parts_from_spec
from tests.support import CORPUS, case_id, cases, read

# Shifted both ways, so that each side of a branch runs.
MEANS = (-1.0, 0.2, 1.5)


def random_inputs(program, mean):
    generator, inputs = np.random.default_rng(0), {}
    for name, value, kind in program_inputs(program):
        shape, dtype = [2 if size < 0 else size for size in value.type.shape], str(value.type.dtype)
        if not value.type.dtype.is_float:
            inputs[name] = generator.integers(0, 2, shape).astype(dtype)
        elif kind == "parameter":
            inputs[name] = generator.uniform(0.1, 0.6, shape).astype(dtype)  # some are variances
        else:
            inputs[name] = generator.normal(mean, 1, shape).astype(dtype)
    return inputs


def poisoned(content):
    """As a freed buffer is: its shape and dtype are all that is left."""
    if isinstance(content, list):
        return list(map(poisoned, content))
    return np.full_like(content, np.nan if content.dtype.kind == "f" else 99)


def mismatches(folder, mode, no_need_buffers=None):
    """The outputs and gradients that differ from the whole program's."""
    whole, spec = pirc.load(folder / "whole.pir"), read(folder / "case.json")
    case = json.loads(spec)
    programs = split_program(whole, parts_from_spec(whole, Source("case.json", spec)), table_for(whole))
    shape_only = programs.no_need_buffers if no_need_buffers is None else no_need_buffers
    pirc.run_passes(programs.forward, f"inplace{{mode={mode}}}", no_need_buffer=shape_only)
    pirc.run_passes(programs.backward, f"inplace{{mode={mode}}}")
    gradients = filter(None, case["input_grads"] + case["param_grads"])
    pairs = [
        *zip(programs.outputs, case["outputs"], strict=True),
        *zip([name for name, _ in programs.gradients], gradients, strict=True),
    ]
    wrong = set()
    for mean in MEANS:
        inputs = random_inputs(whole, mean)
        expected, forward = run(whole, inputs).outputs, run(programs.forward, inputs)
        fed = forward.inputs | forward.outputs
        fed |= {name: poisoned(fed[name]) for name in shape_only}
        fed |= {
            ours: expected[seed] for ours, seed in zip(programs.output_grads, case["output_grads"], strict=True) if ours
        }
        got = forward.outputs | run(programs.backward, fed).outputs
        wrong |= {ours for ours, name in pairs if not np.allclose(got[ours], expected[name], rtol=1e-5, atol=1e-6)}
    return wrong


@pytest.mark.parametrize("folder", cases("split/*"), ids=case_id)
@pytest.mark.parametrize("mode", ["safe", "max"])
def test_programs_compute_what_the_whole_does(folder, mode):
    assert mismatches(folder, mode) == set()


@pytest.mark.parametrize(("name", "victim"), [("nested_read_33", "input_grad_0"), ("returned_output_33", "output_0")])
def test_paddles_own_set_gives_wrong_numbers(name, victim):
    folder = CORPUS / "split" / name
    assert victim in mismatches(folder, "safe", json.loads(read(folder / "case.json"))["no_need_buffers"])
