"""Export each recorded kernel case to ONNX, and hold what ONNX Runtime computes against Paddle's record.

python -m tools.onnx_cases [--opset N] [--open] [NAME…]
python -m tools.onnx_cases --list     # rewrites the manual's list of the ops that cannot be exported
"""

import argparse
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

import pirc
import pirc.translate.onnx.ops
from pirc.analysis.context import AnalysisContext
from pirc.decompose import DECOMPOSITIONS
from pirc.engines.onnxruntime import OnnxFile, RuntimeFailure
from pirc.interp.kernels.registry import KERNELS
from pirc.ir import vector_type
from pirc.jobs.outputs import finished
from pirc.ops.builder import Builder
from pirc.ops.registry import base_name
from pirc.ops.structure import DATA, FETCH
from pirc.ops.table import table_for
from pirc.translate.onnx.registry import find_mapping
from pirc.translate.onnx.saving import Model
from tools.pdmodel_cases import Forward, forward_cases

PAGE = Path(__file__).parents[1] / "docs" / "onnx.md"
_HEAD = "## Ops that cannot be exported\n"
NEEDS_ITS_GRADIENTS = "tensor_array-3@"  # they write to an array that a forward op reads
_TRAINING = ("collectives", "loss_scaling", "optimizer")  # modules of kernels


def unsupported_ops() -> list[str]:
    """The forward ops that have a kernel, and neither a mapping nor a decomposition."""
    names = [name for name, kernel in KERNELS.items() if not kernel.function.__module__.endswith(_TRAINING)]
    forward = [name for name in names if name.startswith("pd_op.") and "_grad" not in name]
    lacking = [name for name in forward if not find_mapping(name) and base_name(name) not in DECOMPOSITIONS]
    return sorted(name.removeprefix("pd_op.") for name in lacking)


def with_current_list(page: str) -> str:
    """Return the manual's page with the list of unsupported ops, which ends it, brought up to date."""
    opening = (
        "Gradients, optimisers and collectives are never exported. These other ops have a kernel, and no ONNX form:"
    )
    names = textwrap.fill(", ".join(f"`{name}`" for name in unsupported_ops()), 120)
    return f"{page[: page.index(_HEAD)]}{_HEAD}\n{opening}\n\n{names}\n"


def cases() -> list[Forward]:
    """List the recorded cases of every release, without their gradients."""
    return [case for case in forward_cases() if not case.name.startswith(NEEDS_ITS_GRADIENTS)]


def with_real_outputs(case: Forward) -> Forward:
    """A complex output, which ONNX Runtime cannot give, is fetched as pairs of real numbers."""
    program, outputs = case.program.clone(), list(case.outputs)
    build = Builder(program, table_for(program))
    for index, fetch in enumerate(program.find(FETCH)):
        if outputs[index].dtype.kind == "c":
            program.block.insert_before(fetch, pairs := build.op("pd_op.as_real", [fetch.operand(0)]))
            fetch.set_operand(0, pairs.result)
            fetch.result.type, fetch.stated_types = pairs.result.type, None
            outputs[index] = np.stack([outputs[index].real, outputs[index].imag], -1)
    return case._replace(program=program, outputs=outputs)


def with_open_sizes(case: Forward) -> Forward:
    """The sizes of the float inputs become -1, and so do all that follow, so that no mapping can lean on them."""
    program = case.program.clone()
    for op in program.walk():
        op.stated_types = None
        for value in op.results:
            type = value.type
            if op.name == DATA and isinstance(type, pirc.TensorType) and type.dtype.is_float:
                value.type = type.like([1 if size == 1 else -1 for size in type.shape])
            elif op.operands and op.name != "pd_op.assign_value_":
                value.type = _opened(type)
    return case._replace(program=program)


def _opened(type: pirc.Type) -> pirc.Type:
    if isinstance(type, pirc.VectorType):
        return vector_type(map(_opened, type.items))
    return type.like([-1] * type.rank) if isinstance(type, pirc.TensorType) else type


def verdict(case: Forward, folder: Path, opset: int | None = None) -> tuple[str, str]:
    """Export a case and run it. Returns `right`, `refused`, `failed` or `wrong`, and the reason."""
    case, path = with_real_outputs(case), str(folder / "model.onnx")
    try:
        Model(finished(case.program, AnalysisContext(case.program).table, "onnx"), opset).save(path)
    except pirc.PirError as error:
        return "failed" if "onnx.checker" in error.message else "refused", error.message
    onnx.checker.check_model(path, full_check=True)
    try:
        fault = case.fault(OnnxFile(path).run(case.inputs))
    except RuntimeFailure as failure:
        return "failed", str(failure)
    return "wrong" if fault else "right", fault or ""


def main() -> None:
    """Exit with 1 if a file that pirc wrote gives other numbers, or if ONNX Runtime cannot run it."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--opset", type=int)
    parser.add_argument("--open", action="store_true", help="declare the sizes of the float inputs as -1")
    parser.add_argument("--list", action="store_true")
    options, counts = parser.parse_args(), Counter[str]()
    if options.list:
        PAGE.write_text(with_current_list(PAGE.read_text("utf-8")), "utf-8")
        return
    with tempfile.TemporaryDirectory() as folder:
        for case in cases():
            if not options.names or case.name.startswith(tuple(options.names)):
                found, words = verdict(with_open_sizes(case) if options.open else case, Path(folder), options.opset)
                counts[found] += 1
                if words:
                    print(f"{case.name}: {found}: {words}")
    print(", ".join(f"{count} {found}" for found, count in counts.most_common()))
    sys.exit(bool(counts["wrong"] or counts["failed"]))


if __name__ == "__main__":
    main()
