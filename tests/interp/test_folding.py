"""Folding writes the interpreter's answer into a model, so it must be Paddle's answer too."""

import tracemalloc

import numpy as np
import pytest

import pirc
from pirc.interp.interpreter import run
from pirc.saved.weights import Weights
from tests.interp.programs import data, export, floats, ints, parameter, program

POOL = (
    '{adaptive:false,ceil_mode:true,data_format:"NCHW",exclusive:true,global_pooling:false,'
    'padding_algorithm:"EXPLICIT",paddings:[1,1],pooling_type:"max",strides:[2,2]}'
)


def folded(ops, weight):
    """The ops lead from the weight %0 to %9, which is then used with an input."""
    declared = "".join(f"{size}x" for size in weight.shape) + "f32"
    subject = program(
        f"{parameter('%0', 'w', declared)}\n{ops}\n{data('%10', 'x', '1xf32')}\n%11 = add(%9, %10)\n{export('%11')}"
    )
    subject.weights = Weights({"w": weight})
    return subject, pirc.run_passes(subject, "fold-constants", remarks=True)


SORT = "%1, %2 = argsort(%0) {axis:-1,descending:false} -> 3xf32, 3xi64\n%9 = cast(%2) {dtype:float32} -> 3xf32"
ADAPTIVE = POOL.replace("adaptive:false", "adaptive:true")
NARROW = "%1 = cast(%0) {dtype:int32} -> 2xi32\n%9 = cast(%1) {dtype:float32} -> 2xf32"


@pytest.mark.parametrize(
    ("ops", "weight", "name", "words"),
    [
        (SORT, floats(1, 2, 1), "argsort", "equal elements"),
        (NARROW, floats(1, 3e9), "cast", "does not fit"),
        ("%9 = softsign(%0)", floats(1, np.inf), "softsign", "NaN or an infinity"),
        ("%9 = log(%0)", floats(1, -1), "log", "NaN or an infinity"),
        (f"{ints('%1', 2, 2)}\n%9 = pool2d(%0, %1) {POOL}", np.ones((1, 1, 3, 3), "f"), "pool2d", "in the padding"),
        (f"{ints('%1', 2, 2)}\n%9 = pool2d(%0, %1) {ADAPTIVE}", np.ones((1, 1, 2, 2), "f"), "pool2d", "adaptive max"),
    ],
)
def test_an_implementation_defined_result_is_not_folded(ops, weight, name, words):
    subject, reports = folded(ops, weight)
    assert subject.find(f"pd_op.{name}")
    assert any(words in remark.message for report in reports for remark in report.remarks)


@pytest.mark.parametrize(
    ("ops", "weight", "expected"),
    [
        (SORT, floats(3, 1, 2), [1, 2, 0]),
        (NARROW, floats(1.5, -2e9), [1, -2e9]),
        ("%9 = add(%0, %0)", floats(1, -np.inf), [2, -np.inf]),
    ],
)
def test_sure_answer_is_folded(ops, weight, expected):
    subject, _ = folded(ops, weight)
    assert len(subject.block.ops) == 4
    assert run(subject, {"x": floats(0)}).outputs["out"].tolist() == expected


def test_new_parameter_is_named_after_its_contents():
    def name(*weight):
        return folded("%9 = abs(%0)", floats(*weight))[0].find("builtin.parameter")[0].attrs["parameter_name"]

    assert name(1, -2) == name(-1, 2) != name(1, 3)


def test_equal_constants_get_parameters_of_their_own():
    subject, _ = folded(
        f"%1 = abs(%0)\n%2 = abs(%0)\n{data('%3', 'y', '2xf32')}\n%4 = add(%1, %3)\n%9 = add(%2, %4)", floats(1, -2)
    )
    assert len({op.attrs["parameter_name"] for op in subject.find("builtin.parameter")}) == 2


def test_chain_holds_few_tensors_at_a_time():
    links = "\n".join(f"%{100 + step} = abs(%{99 + step if step else 0})" for step in range(100))
    weight = np.arange(250_000, dtype=np.float32)
    folded("%9 = abs(%0)", weight)  # imports what folding needs
    tracemalloc.start()
    subject, _ = folded(f"{links}\n%9 = abs(%199)", weight)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert not subject.find("pd_op.abs")
    assert peak_bytes < 10 * weight.nbytes
