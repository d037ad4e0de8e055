"""`check` on training steps: a wrong gradient or optimiser is caught, and rounding is not blamed."""

import re

import numpy as np
import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.analysis.training import optimizer_ops, updates
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.seeding import Seeder
from pirc.interp.interpreter import Interpreter
from pirc.interp.limits import Limits
from tests.engines.support import REAL_PADDLE, needs_paddle
from tests.support import CORPUS, SAMPLES, case_id, cases

STEPS = CORPUS / "steps"


def edited(name, old, new):
    text, count = re.subn(old, new, (STEPS / f"{name}.pir").read_text(), count=1)
    assert count
    return text


def generated(name):
    return Seeder([Interpreter(pirc.load(STEPS / f"{name}.pir"))], {}, Limits()).inputs(0)


@pytest.mark.parametrize("path", cases("steps/*.pir"), ids=case_id)
def test_sound_passes_leave_a_step_equal(path):
    before, after = pirc.load(path), pirc.load(path)
    pirc.run_passes(after, "simplify,inplace{mode=max},schedule")
    result = compare(before, after, CheckOptions(trials=4))
    assert result.is_equal
    assert any(kind == "input" for kind, _ in result.compared)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("transformer", "gelu_grad", "relu_grad"),
        ("transformer", r'(softmax_grad".*)axis:-1', r"\1axis:0"),
        ("pinn", "tanh_double_grad", "sigmoid_double_grad"),
        ("ctc", "hardswish_grad", "softsign_grad"),
        ("convnet", "mu:0.9", "mu:0.8"),  # shows only in a second step
        ("adadelta", "rho:0.95", "rho:0.94"),
    ],
)
def test_wrong_gradient_or_optimiser_is_caught(name, old, new):
    result = compare(pirc.load(STEPS / f"{name}.pir"), pirc.parse(edited(name, old, new)))
    assert result.differences
    assert all(each.message.startswith("the update of '") for each in result.differences)


def test_update_is_held_to_its_own_scale_however_small():
    right, wrong = pirc.load(STEPS / "mlp.pir"), pirc.parse(edited("mlp", "sigmoid_grad", "tanh_grad"))
    assert not compare(right, wrong, CheckOptions({"learning_rate_0": np.float32(1e-4)})).is_equal


@pytest.mark.parametrize(
    ("name", "starts"),
    [
        ("pinn", {"moment1": 0, "moment2": 0, "beta1_pow": 0.9, "beta2_pow": 0.999}),
        ("nadam", {"moment1": 0, "beta2_pow": 1, "mu_product": 1}),
        ("asgd", {"_d_": 0, "_y_": 0, "_m_": 0}),
    ],
)
def test_state_starts_as_in_training(name, starts):
    arrays = generated(name)
    for part, start in starts.items():
        numbers = np.concatenate([array.ravel() for key, array in arrays.items() if part in key])
        assert (numbers == np.float32(start)).all()


def test_step_updates_its_parameters_its_state_and_its_running_statistics():
    names = updates(AnalysisContext(pirc.load(STEPS / "convnet.pir")))
    assert {"conv2d_0.w_0", "conv2d_0.w_0_velocity_0", "batch_norm2d_0.w_1"} <= names.keys()
    assert not {"x", "learning_rate_0"} & names.keys()
    assert not optimizer_ops(AnalysisContext(pirc.load(SAMPLES / "mlp.pir")))


def test_saved_step_gets_none_of_the_predictors_cures(cli, tmp_path):
    np.savez(tmp_path / "start.npz", **generated("unet"))
    cli("opt", STEPS / "unet.pir", "--inputs", tmp_path / "start.npz", "-o", tmp_path / "step.json")
    reply = cli("opt", tmp_path / "step.json", "-p", "simplify", "-o", tmp_path / "simple.json")
    assert "retarget" not in reply.err


@needs_paddle
def test_paddle_compares_the_updates_of_a_step_with_no_fetch(cli, tmp_path):
    right = edited("convnet", r'.*"pd_op.fetch".*\n', "")
    (tmp_path / "right.pir").write_text(right)
    (tmp_path / "wrong.pir").write_text(right.replace("relu_grad", "tanh_grad", 1))
    assert "equal: 28 changed inputs" in cli("check", tmp_path / "right.pir", "--paddle", REAL_PADDLE).out
    reply = cli("check", tmp_path / "right.pir", tmp_path / "wrong.pir", "--paddle", REAL_PADDLE, status=1)
    assert "the update of 'batch_norm2d_0.b_0' differs" in reply.out + reply.err
    assert "interpreter" not in reply.out + reply.err
