"""The optimiser's state for checking a training step: first the initial state, and then the state after a step.

Random moments would be far larger than the gradients, and would hide them.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pirc.analysis.training import optimizer_ops
from pirc.interp.interpreter import Interpreter
from pirc.ir import ShapedType, Value
from pirc.ops.registry import base_name, op_names

# By the name of the operand.
_STARTS = {
    **dict.fromkeys(
        ["moment", "moment1", "moment2", "moment2_max", "velocity", "inf_norm", "prev", "d", "y", "n"], 0.0
    ),
    **dict.fromkeys(["mean_square", "mean_grad", "avg_squared_grad", "avg_squared_update"], 0.0),
    **dict.fromkeys(["momentum_decay_pow", "mu_product", "rho"], 1.0),
    "beta1_pow": 0.9,
    "beta2_pow": 0.999,
}
_RAISE_POWERS_FIRST = ("pd_op.nadam", "pd_op.radam")  # and so start them at 1
# Only one step is taken, so a rate cannot be too large. The second lifts a tiny gradient over a weight's last digit.
_LEARNING_RATES = (0.3, 300.0)
# What may stand between an input and the optimiser: ASGD counts its steps, and a layer may scale the learning rate.
_PLUMBING = op_names("builtin.combine shadow_feed assign cast reshape squeeze slice gather_nd scale add remainder fmin")
_MOST_STEPS_BACK = 6


def _origins(value: Value, steps: int = _MOST_STEPS_BACK) -> Iterator[Value]:
    yield value
    for operand in value.op.inputs if steps and value.op and base_name(value.op.name) in _PLUMBING else ():
        yield from _origins(operand, steps - 1)


class OptimizerState:
    """Knows which inputs are the optimiser's state. A program that is not a training step has none."""

    def __init__(self, interpreters: list[Interpreter]) -> None:
        self._starts: dict[str, float] = {}
        self._rates: set[str] = set()
        self._masters: dict[str, str] = {}  # for each float32 copy, its parameter
        for interpreter in interpreters:
            self._add(interpreter)

    def _add(self, interpreter: Interpreter) -> None:
        names = {port.value: port.name for port in interpreter.ports if isinstance(port.value.type, ShapedType)}

        def inputs_behind(value: Value | None) -> list[str]:
            return [names[origin] for origin in _origins(value) if origin in names] if value else []

        for op in optimizer_ops(interpreter.context):
            operands = dict(zip(interpreter.calls[op].facts.operands, op.operands, strict=True))
            for role in operands.keys() & _STARTS.keys():
                start = 1.0 if role.endswith("_pow") and base_name(op.name) in _RAISE_POWERS_FIRST else _STARTS[role]
                for name in inputs_behind(operands[role]):
                    self._starts.setdefault(name, start)
            self._rates.update(inputs_behind(operands.get("learning_rate")))
            copies = (inputs_behind(operands.get(role)) for role in ("master_param", "param"))
            self._masters.update(zip(*copies, strict=False))

    def start(self, arrays: dict[str, Any], trial: int) -> None:
        """Replace the generated arrays that are optimiser state with the state before a first step."""
        rates = dict.fromkeys(self._rates, _LEARNING_RATES[trial % len(_LEARNING_RATES)])
        for name, number in (rates | self._starts).items():
            if name in arrays:
                arrays[name] = np.full_like(arrays[name], number)
        for master, parameter in self._masters.items():
            if master in arrays and parameter in arrays and arrays[master].shape == arrays[parameter].shape:
                arrays[master] = arrays[parameter].astype(arrays[master].dtype)

    def left_by(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Return the state that a run left in its inputs. Only a second step shows how the old moments are used."""
        return {name: inputs[name] for name in self._starts if name in inputs and np.isfinite(inputs[name]).all()}
