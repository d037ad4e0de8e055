"""The `rnn` op: stacked and bidirectional LSTM, GRU and plain recurrent layers.

Each level returns its results with a pullback, a function from their gradients to those of its arguments. The gradient
op runs the layers again, so it needs nothing of Paddle's `reserve`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from pirc.interp.kernels.activation import relu, sigmoid
from pirc.interp.kernels.linear import as_rows
from pirc.interp.kernels.registry import Array, kernel

# A state is an array whose first axis holds the hidden vector, and for an LSTM the cell vector too. A cell takes the
# projections of the input and of the hidden vector, and the state.
Pullback: TypeAlias = Callable[..., tuple[Array, ...]]
Cell: TypeAlias = Callable[[Array, Array, Array], tuple[Array, Pullback]]


def _lstm(from_input: Array, from_hidden: Array, state: Array) -> tuple[Array, Pullback]:
    gates = np.split(from_input + from_hidden, 4, -1)
    input_gate, forget_gate, output_gate = (sigmoid(gates[index]) for index in (0, 1, 3))
    candidate = np.tanh(gates[2])
    cell = forget_gate * state[1] + input_gate * candidate
    squashed = np.tanh(cell)

    def pullback(grad: Array) -> tuple[Array, ...]:
        cell_grad = grad[1] + grad[0] * output_gate * (1 - squashed**2)
        gate_grads = [
            cell_grad * candidate * input_gate * (1 - input_gate),
            cell_grad * state[1] * forget_gate * (1 - forget_gate),
            cell_grad * input_gate * (1 - candidate**2),
            grad[0] * squashed * output_gate * (1 - output_gate),
        ]
        joined = np.concatenate(gate_grads, -1)
        return joined, joined, np.stack([np.zeros_like(cell), cell_grad * forget_gate])

    return np.stack([output_gate * squashed, cell]), pullback


def _gru(from_input: Array, from_hidden: Array, state: Array) -> tuple[Array, Pullback]:
    of_input, of_hidden = np.split(from_input, 3, -1), np.split(from_hidden, 3, -1)
    reset, update = sigmoid(of_input[0] + of_hidden[0]), sigmoid(of_input[1] + of_hidden[1])
    candidate = np.tanh(of_input[2] + reset * of_hidden[2])

    def pullback(grad: Array) -> tuple[Array, ...]:
        inner = grad[0] * (1 - update) * (1 - candidate**2)
        gates = inner * of_hidden[2] * reset * (1 - reset), grad[0] * (state[0] - candidate) * update * (1 - update)
        return np.concatenate([*gates, inner], -1), np.concatenate([*gates, inner * reset], -1), grad * update

    return update * state + (1 - update) * candidate, pullback


def _plain(from_input: Array, from_hidden: Array, state: Array, *, is_relu: bool) -> tuple[Array, Pullback]:
    hidden = (relu if is_relu else np.tanh)(from_input + from_hidden)
    slope = hidden > 0 if is_relu else 1 - hidden**2
    return hidden[None], lambda grad: (grad[0] * slope, grad[0] * slope, np.zeros_like(grad))


_CELLS: dict[str, Cell] = {
    "LSTM": _lstm,
    "GRU": _gru,
    "RNN_RELU": partial(_plain, is_relu=True),
    "RNN_TANH": partial(_plain, is_relu=False),
}


def _sweep(cell: Cell, x: Array, state: Array, weights: list[Array], live: Array) -> tuple[Array, Array, Pullback]:
    """One layer in one direction. Where a sequence is not `live`, its state stays and its output is zero."""
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    hiddens, pullbacks = [state[0]], []
    for from_input, is_live in zip(x @ input_weight.T + input_bias, live, strict=True):
        stepped, step_pullback = cell(from_input, state[0] @ hidden_weight.T + hidden_bias, state)
        state = np.where(is_live, stepped, state)
        hiddens.append(state[0])
        pullbacks.append(step_pullback)

    def pullback(out_grad: Array, state_grad: Array) -> tuple[Array, ...]:
        input_grads, hidden_grads = np.empty((2, *x.shape[:2], len(input_bias)), x.dtype)
        for step in reversed(range(len(x))):
            grad = state_grad * live[step]
            grad[0] += out_grad[step] * live[step]
            input_grads[step], hidden_grads[step], carried = pullbacks[step](grad)
            carried[0] += hidden_grads[step] @ hidden_weight
            state_grad = np.where(live[step], carried, state_grad)
        matrices = as_rows(input_grads).T @ as_rows(x), as_rows(hidden_grads).T @ as_rows(np.stack(hiddens[:-1]))
        return input_grads @ input_weight, state_grad, *matrices, input_grads.sum((0, 1)), hidden_grads.sum((0, 1))

    return np.stack(hiddens[1:]) * live, state, pullback


def _weight_positions(sweep: int, weight_count: int) -> list[int]:
    """The list holds two matrices for each layer and direction, and then two biases for each."""
    return [half + 2 * sweep + which for half in (0, weight_count // 2) for which in (0, 1)]


def _layers(
    x: Array, pre_state: list[Array], weights: list[Array], lengths: Array | None, attributes: dict[str, Any]
) -> tuple[Array, Array, list[Pullback]]:
    if attributes["dropout_prob"] and not attributes["is_test"] and attributes["num_layers"] > 1:
        raise ValueError("dropout between recurrent layers is not implemented")
    live = (np.arange(len(x))[:, None] < (len(x) if lengths is None else lengths))[..., None]
    states, pullbacks = np.stack(pre_state), list[Pullback]()
    for _ in range(attributes["num_layers"]):
        outs = []
        for order in (1, -1)[: 1 + attributes["is_bidirec"]]:
            sweep = len(pullbacks)
            own = [weights[position] for position in _weight_positions(sweep, len(weights))]
            out, last, pullback = _sweep(
                _CELLS[attributes["mode"]], x[::order], states[:, sweep].copy(), own, live[::order]
            )
            states[:, sweep] = last
            outs.append(out[::order])
            pullbacks.append(pullback)
        x = np.concatenate(outs, -1)
    return x, states, pullbacks


@kernel("pd_op.rnn", resizes_target=True)
def rnn(
    x: Array, pre_state: list[Array], weights: list[Array], lengths: Array, dropout_state: Array, **attributes: Any
) -> tuple[Array, None, list[Array], None]:
    out, states, _ = _layers(x, pre_state, weights, lengths, attributes)
    return out, None, list(states), None


@kernel("pd_op.rnn_grad")
def rnn_grad(
    x: Array, pre_state: list[Array], weights: list[Array], lengths: Array, *saved: Array, **attributes: Any
) -> tuple[Array, list[Array], list[Array]]:
    grad, state_grads, weight_grads = saved[-2], np.stack(list(saved[-1])), list(weights)
    pullbacks, orders = _layers(x, pre_state, weights, lengths, attributes)[2], (1, -1)[: 1 + attributes["is_bidirec"]]
    for first in reversed(range(0, len(pullbacks), len(orders))):
        parts, grad = np.split(grad, len(orders), -1), 0
        for sweep, (order, part) in enumerate(zip(orders, parts, strict=True), first):
            x_grad, state_grads[:, sweep], *own = pullbacks[sweep](part[::order], state_grads[:, sweep])
            grad = grad + x_grad[::order]
            for position, weight_grad in zip(_weight_positions(sweep, len(weights)), own, strict=True):
                weight_grads[position] = weight_grad
    return grad, list(state_grads), weight_grads


@kernel("pd_op.coalesce_tensor")
def coalesce_tensor(tensors: list[Array], *, copy_data: bool, constant: float) -> tuple[list[Array], None]:
    """Recurrent layers pack their weights for cuDNN; on the CPU nothing reads the packed buffer."""
    return tensors if copy_data else [np.full_like(tensor, constant) for tensor in tensors], None
