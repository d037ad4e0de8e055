"""How `split`, `mix2dist` and `dist2dense` grow from 10,000 to 100,000 ops, on a deep MLP."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.generated import Text
from benchmarks.measure import PIRC, Command, best_of, print_table
from pirc.ir import DistAttr, DistTensorType, Mesh, OpDistAttr, Placement, dist_tensor_type, tensor_type

SIZES = (10_000, 100_000)
MESH = Mesh((2,), (0, 1))
ROWS = DistAttr(MESH, (0, -1), (), (Placement("Shard", "dim=0"),))
BATCH, WEIGHT = tensor_type((8, 16), "f32"), tensor_type((16, 16), "f32")


def _distributed(text: Text, name: str, operands: Sequence[str], type: DistTensorType) -> str:
    types = [text.types[operand] for operand in operands]
    wanted = tuple(given.layout for given in types if isinstance(given, DistTensorType))
    return text.apply(name, *operands, type=type, attrs=f"op_dist_attr:{OpDistAttr(MESH, wanted, (type.layout,))}")


def whole_program(op_count: int) -> str:
    """A training program with Paddle's names. A layer has 8 ops: 4 forward, 3 backward and its gradient's export."""
    text, layers, gradients = Text(), [], []
    (hidden,) = text.op("pd_op.data", [], [BATCH], 'name:"x",stop_gradient:[true]')
    for _ in range(op_count // 8):
        weight = text.parameter(WEIGHT)
        (product,) = text.op("pd_op.matmul", [hidden, weight], [BATCH])
        (output,) = text.op("pd_op.relu", text.op("pd_op.add", [product, hidden], [BATCH]), [BATCH])
        layers.append((hidden, weight, product, output))
        hidden = output
    text.export(hidden, "output_0")
    (one,) = text.op("pd_op.full", [], [tensor_type((1,), "f32")], "value:1")
    (gradient,) = text.op("pd_op.full_like", [hidden, one], [BATCH])
    text.export(gradient, "grad_input_0")
    for hidden, weight, product, output in reversed(layers):
        (gradient,) = text.op("pd_op.relu_grad", [output, gradient], [BATCH])
        gradient, _ = text.op("pd_op.add_grad", [product, hidden, gradient], [BATCH, BATCH])
        gradient, weight_gradient = text.op("pd_op.matmul_grad", [hidden, weight, gradient], [BATCH, WEIGHT])
        gradients.append(weight_gradient)
    for index, weight_gradient in enumerate(reversed(gradients)):
        text.export(weight_gradient, f"grad_output_{index}")
    return str(text)


def parallel_program(op_count: int, is_annotated: bool) -> str:
    """A data-parallel forward pass, as `mix2dist` takes it or as `dist2dense` does."""
    text = Text()
    batch, weight = dist_tensor_type((8, 16), "f32", ROWS), dist_tensor_type((16, 16), "f32", ROWS.replicated(2))
    (hidden,) = text.op("pd_op.data", [], [batch], 'name:"x",shape:[8,16]')
    while len(text.lines) < op_count:
        parameter = text.parameter(WEIGHT if is_annotated else weight)
        if is_annotated:
            parameter = _distributed(text, "dist_op.shard_tensor", [parameter], weight)
        hidden = _distributed(
            text, "pd_op.relu", [_distributed(text, "pd_op.matmul", [hidden, parameter], batch)], batch
        )
    text.export(hidden, "y")
    return str(text)


def _rows(scratch: Path) -> Iterator[Sequence[object]]:
    steps: dict[str, tuple[Callable[[int], str], Command]] = {
        "split": (whole_program, ["split", "-o", scratch / "split"]),
        "mix2dist": (lambda size: parallel_program(size, is_annotated=True), ["opt", "-p", "mix2dist"]),
        "dist2dense": (lambda size: parallel_program(size, is_annotated=False), ["opt", "-p", "dist2dense"]),
    }
    for name, (make, arguments) in steps.items():
        paths = [scratch / f"{size}.pir" for size in SIZES]
        for path, size in zip(paths, SIZES, strict=True):
            path.write_text(make(size))
        small, large, plain = best_of(*([*PIRC, *arguments, path] for path in paths), [*PIRC, "opt", paths[-1]])
        growth, overhead = large.seconds / small.seconds, large.seconds / plain.seconds
        yield f"`{name}`", small.seconds, large.seconds, growth, overhead, round(large.peak_megabytes)


def main() -> None:
    headers = ["Step", "10,000 ops (s)", "100,000 ops (s)", "Growth (10 is linear)", "× `opt` with no passes", "MB"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table("Training and distributed programs", headers, _rows(Path(scratch)))


if __name__ == "__main__":
    main()
