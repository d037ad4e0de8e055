"""The `rnn` op, as one LSTM, GRU or RNN node for each layer."""

from __future__ import annotations

from typing import Any

from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Wire

# The operator, and which of Paddle's gates each of ONNX's is.
_CELLS = {
    "LSTM": ("LSTM", (0, 3, 1, 2)),
    "GRU": ("GRU", (1, 0, 2)),
    "RNN_RELU": ("RNN", (0,)),
    "RNN_TANH": ("RNN", (0,)),
}


@maps("rnn")
def _rnn(
    g: Graph, x: Wire, pre_state: list[Wire], weights: list[Wire], lengths: Wire | None, *_: Any, **attrs: Any
) -> tuple[Wire, None, list[Wire]]:
    """The list of weights holds two matrices for each layer and direction, and then two biases for each."""
    if attrs["dropout_prob"] and not attrs["is_test"] and attrs["num_layers"] > 1:
        raise Unmappable("it drops numbers between its layers at random")
    (kind, gates), ways, width = _CELLS[attrs["mode"]], 1 + attrs["is_bidirec"], attrs["hidden_size"]
    rows = [gate * width + place for gate in gates for place in range(width)]
    layout: dict[str, Any] = {"hidden_size": width, "direction": "bidirectional" if ways == 2 else "forward"}
    layout |= {"linear_before_reset": 1} if kind == "GRU" else {}
    layout |= {"activations": [attrs["mode"][4:].title()] * ways} if kind == "RNN" else {}
    finals = []
    for first in range(0, attrs["num_layers"] * ways, ways):
        of_input, of_hidden, *biases = (
            g.stack([weights[half + 2 * sweep + which].take(rows) for sweep in range(first, first + ways)], 0)
            for half in (0, len(weights) // 2)
            for which in (0, 1)
        )
        starts = [state[first : first + ways] for state in pre_state]
        inputs = [x, of_input, of_hidden, g.concat(biases, 1), lengths and lengths.cast(DType.INT32), *starts]
        outputs = [Wire(g, g.computed_in(kind, x.dtype), (x.dims[0], ways, x.dims[1], width))]
        outputs += [Wire(g, x.dtype, (ways, x.dims[1], width)) for _ in starts]
        steps, *lasts = g.add(kind, inputs, outputs, layout)
        if lengths is not None:  # an empty sequence keeps its first state, where ONNX Runtime gives zeros
            lasts = [(lengths > 0)[:, None].choose(*pair) for pair in zip(lasts, starts, strict=True)]
        finals.append(lasts)
        x = steps.squeeze(1) if ways == 1 else steps.transpose(0, 2, 1, 3).reshape(*x.sizes(0, 2), ways * width)
    return x, None, [g.concat(layers, 0) for layers in zip(*finals, strict=True)]


@maps("coalesce_tensor")
def _coalesce(g: Graph, tensors: list[Wire], *, copy_data: bool, constant: float) -> list[Wire]:
    """Recurrent layers pack their weights for cuDNN; on the CPU nothing reads the packed buffer."""
    return tensors if copy_data else [g.full(tensor.shape(), constant, tensor.dtype) for tensor in tensors]
