"""Looking at a program by layer."""

from __future__ import annotations

from pirc.analysis.context import AnalysisContext
from pirc.analysis.costs import Gauge, Size
from pirc.analysis.layer_sizes import Path, fitting_depth, layer_sizes
from pirc.analysis.verifier import require_analysable
from pirc.errors import PirError
from pirc.ir import Operation, Program
from pirc.ops.layers import GRADIENTS, assign_layers
from pirc.text.dot_layers import print_layers_dot

_MOST_ROWS = 50  # of a table, or boxes of a graph, where the user gives no depth


def measure_layers(context: AnalysisContext, depth: int | None) -> tuple[dict[Path, Size], bool]:
    """Measure the layers down to that depth. Also return whether the FLOPs depend on assumed input sizes."""
    program, gauge = context.program, Gauge(context)
    layers = _required_layers(program)
    require_analysable(program)
    gauge.measure()
    sizes = layer_sizes(program.walk(), layers, gauge.flops)
    depth = depth or fitting_depth(sizes, _MOST_ROWS)
    return {path: size for path, size in sizes.items() if len(path) <= depth}, bool(gauge.input_sizes)


def layer_graph(program: Program, depth: int | None) -> str:
    """DOT text with a box for each layer down to that depth."""
    layers = _required_layers(program)
    forward = [path for path in layer_sizes(program.walk(), layers, {}) if path[0] != GRADIENTS]
    return print_layers_dot(program, layers, depth or fitting_depth(forward, _MOST_ROWS))


def _required_layers(program: Program) -> dict[Operation, str]:
    if layers := assign_layers(program):
        return layers
    remedy = "Paddle 3 records layers, in `struct_name`, when it converts a model with to_static or jit.save"
    raise PirError(program.location, "no op of this program names its layer", remedy=remedy)
