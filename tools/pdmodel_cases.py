"""Write each recorded kernel case as a .pdmodel, and hold what an old engine computes against Paddle 3's record.

python -m tools.pdmodel_cases PYTHON [NAME…]               # a Python that has paddlepaddle 2.6.2
python -m tools.pdmodel_cases --openvino PYTHON [NAME…]    # or OpenVINO, where an op that it lacks is no fault
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pirc
from pirc.interp.interpreter import Interpreter
from pirc.interp.kernels.registry import KERNELS
from pirc.ops.structure import FETCH, PARAMETER, port_name
from tools.kernel_cases.case import Array
from tools.kernel_cases.replay import FOLDER, decoded, difference, read_cases

# On a CPU, Paddle 2 cuts a float32 off to make a bfloat16. It fetches an empty tensor without its type.
NOT_COMPARABLE = ("cast-2@", "reshape-2@")
WORKER = Path(__file__).with_name("pdmodel_worker.py")
_OPERANDS = """(%x) = data () {name:"x"} -> tensor<2x3x2x4xf32>
(%zero) = full () {value:0} -> tensor<f32>
(%half) = full () {value:0.5} -> tensor<4xf32>
(%flags) = greater_than (%x, %half)
(%signs) = greater_than (%x, %zero)
(%whole) = cast (%x) {dtype:int32}
(%one) = full () {value:1} -> tensor<i32>
"""
_THREE = ", ".join(["tensor<2x3x2x4xf32>"] * 3)
_BY_HAND = {
    "assert": "(%c) = any (%flags); (%v) = builtin.combine (%x); () = assert (%c, %v) {summarize:-1}; (%y) = relu (%x)",
    "add_group_norm_silu": "(%y, %a, %b, %c) = add_group_norm_silu (%x, %x, <<NULL VALUE>>, <<NULL VALUE>>) "
    '{activation:"silu",data_format:"NCHW",epsilon:0.01,groups:3}',
    "fused_conv2d_add_act": "(%w) = full () {value:0.25} -> tensor<3x3x1x1xf32>; (%b) = full () {value:1} -> "
    'tensor<3xf32>; (%y, %a) = fused_conv2d_add_act (%x, %w, %b, %x) {activation:"relu",data_format:"NCHW",'
    'dilations:[1,1],groups:1,padding_algorithm:"EXPLICIT",paddings:[0,0],split_channels:[],strides:[1,1]} -> '
    "tensor<2x3x2x4xf32>, vec[]",
    "fused_dropout_add": "(%y, %a) = fused_dropout_add (%x, %x, <<NULL VALUE>>) {fix_seed:false,is_test:true,"
    'mode:"downgrade_in_infer",p:0.25,seed:0}',
    "fused_rotary": "(%s) = full_int_array () {value:[1,12,1,4]}; (%t) = reshape (%x, %s); (%c) = cos (%t); "
    f"(%a, %b, %d) = fused_rotary_position_embedding (%x, %x, %x, %t, %c, <<NULL VALUE>>) -> {_THREE}; "
    "(%i) = full () {value:7} -> tensor<2x3xi64>; (%y, %e, %f) = fused_rotary_position_embedding "
    f"(%b, %a, %d, %t, %c, %i) {{use_neox_rotary_style:false}} -> {_THREE}",
    "multihead_matmul": "(%s) = full_int_array () {value:[2,6,4]}; (%t) = reshape (%x, %s); "
    "(%u) = full_int_array () {value:[4,3,4]}; (%w) = reshape (%x, %u); (%b) = full () {value:1} -> tensor<3x4xf32>; "
    "(%y) = multihead_matmul (%t, %w, %b, <<NULL VALUE>>) {alpha:0.5,head_number:2} -> tensor<2x6x4xf32>",
    "bernoulli": "(%y) = bernoulli (%half)",
    "bitwise": "(%a) = bitwise_and (%flags, %signs); (%b) = bitwise_or (%a, %signs); (%y) = bitwise_xor (%b, %flags)",
    "clip_by_norm": "(%y) = clip_by_norm (%x) {max_norm:1}",
    "dequantize_linear": "(%s) = full () {value:2} -> tensor<1xf32>; (%z) = full () {value:0} -> tensor<1xf32>; "
    "(%y, %a, %b, %c) = dequantize_linear (%x, %s, %z, <<NULL VALUE>>, <<NULL VALUE>>) {bit_length:8,is_test:true,"
    "only_observer:false,qmax:127,qmin:-128,quant_axis:-1,round_type:0} -> tensor<2x3x2x4xf32>, tensor<1xf32>, "
    "tensor<1xf32>, tensor<1xf32>",
    "flash_attn": "(%y, %a, %b, %c) = flash_attn (%x, %x, %x, <<NULL VALUE>>, <<NULL VALUE>>) {causal:true}",
    "fused_gemm_epilogue": "(%w) = full () {value:0.25} -> tensor<4x4xf32>; "
    '(%y, %a) = fused_gemm_epilogue (%x, %w, %half) {activation:"relu",trans_x:false,trans_y:true}',
    "histogram": "(%y) = histogram (%x, <<NULL VALUE>>) {bins:3,min:-1,max:2}",
    "matrix_rank": "(%y) = matrix_rank (%x) {tol:0}",
    "nanmedian": '(%y, %a) = nanmedian (%x) {axis:[3],keepdim:false,mode:"avg"}',
    "negative_index": "(%i) = full () {value:-1} -> tensor<2x3x2x1xi64>; (%y) = take_along_axis (%x, %i) {axis:3}",
    "print": '(%y) = print (%x) {first_n:1,is_forward:true,message:"x",print_phase:"BOTH",print_tensor_layout:true,'
    "print_tensor_lod:true,print_tensor_name:true,print_tensor_shape:true,print_tensor_type:true,summarize:1}",
    "rms_norm": "(%y, %a) = rms_norm (%x, %half) {epsilon:1e-05,normalized_shape:[4]}",
    "shift": "(%a) = bitwise_right_shift (%whole, %one); (%y) = bitwise_left_shift (%a, %one)",
}


class Forward(NamedTuple):
    """A recorded case without its gradients."""

    name: str
    program: pirc.Program
    inputs: dict[str, Array]
    outputs: list[Array]
    is_random: bool

    def fault(self, got: list[Array]) -> str | None:
        """How these outputs differ from the recorded ones."""
        found = (difference(each, wanted, self.is_random) for each, wanted in zip(got, self.outputs, strict=True))
        return next((f"output {index} {text}" for index, text in enumerate(found) if text), None)


def _is_optimiser(op: pirc.Operation) -> bool:
    kernel = KERNELS.get(op.name)
    return kernel is not None and kernel.function.__module__.endswith(("optimizer", "loss_scaling"))


def forward(case: dict[str, Any]) -> Forward | None:
    """Cut a recorded case down to its forward ops. Returns None if no output is left, or if the case trains."""
    program, backward = pirc.parse(case["program"]), set[pirc.Value]()
    for op in program.block:
        if any("_grad" in inner.name or not backward.isdisjoint(inner.inputs) for inner in op.walk()):
            backward.update(op.results)
    fetches = [(op, decoded(output)) for op, output in zip(program.find(FETCH), case["outputs"], strict=True)]
    outputs = [output for op, output in fetches if op.result not in backward]
    if not outputs or any(map(_is_optimiser, program.walk())):
        return None
    for op in reversed(program.block.ops):
        if not backward.isdisjoint(op.results):
            op.erase()
    arrays = {name: decoded(entry) for name, entry in case["inputs"].items()}
    program.weights = {name: arrays.pop(name) for name in map(port_name, program.find(PARAMETER))}
    return Forward(case["name"], program, arrays, outputs, "is_random" in case)


def _written_by_hand(name: str, listing: str) -> Forward:
    """Make a case from a listing. Its output is `%y`, and the interpreter gives the expected value."""
    program = pirc.parse("{\n" + _OPERANDS + listing.replace("; ", "\n") + '\n(%out) = fetch (%y) {name:"y"}\n}\n')
    numbers = np.random.default_rng(0).uniform(-2, 2, (2, 3, 2, 4)).astype(np.float32)
    outputs = Interpreter(program).run({"x": numbers}).outputs
    return Forward(f"{name}@hand", program, {"x": numbers}, list(outputs.values()), name == "bernoulli")


def forward_cases() -> Iterator[Forward]:
    """Yield the recorded cases of every release, and written ones for the ops that none of those covers."""
    yield from (_written_by_hand(name, listing) for name, listing in _BY_HAND.items())
    for path in sorted(FOLDER.glob("?.?.jsonl.gz"), reverse=True):
        for case in read_cases(path):
            if found := forward({**case, "name": f"{case['name']}@{path.name[:3]}"}):
                yield found


def results_in(python: str, engine: str, folders: list[Path]) -> Iterator[list[Array] | str]:
    """Run the model in each folder in another Python, and yield its outputs or its error.

    The worker is started again after a case that kills it.
    """
    pending = list(folders)
    while pending:
        done = subprocess.run(
            [python, WORKER, engine], input=json.dumps(list(map(str, pending))), capture_output=True, text=True
        )
        if not (pending[0] / "started").exists():
            sys.exit(done.stderr)
        while pending and (pending[0] / "started").exists():
            folder = pending.pop(0)
            if (folder / "got.npz").exists():
                yield list(np.load(folder / "got.npz").values())
            else:
                yield (folder / "started").read_text(encoding="utf-8") or "crashed"


def main() -> None:
    """Exit with 1 if a file that pirc wrote gives other numbers, or if Paddle cannot run it."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--openvino", action="store_true")
    options, counts = parser.parse_args(), Counter[str]()
    with tempfile.TemporaryDirectory() as root:
        written = {}
        for case in forward_cases():
            if options.names and not case.name.startswith(tuple(options.names)):
                continue
            folder = Path(root, case.name)
            try:
                pirc.save(case.program, folder / "model.pdmodel")
            except pirc.PirError as error:
                print(f"{case.name}: refused: {error.message}")
                counts["refused"] += 1
                continue
            np.savez(folder / "inputs.npz", **dict[str, Any](case.inputs))
            written[folder] = case
        results = results_in(options.python, "openvino" if options.openvino else "paddle", list(written))
        for case, got in zip(written.values(), results, strict=True):
            if case.name.startswith(NOT_COMPARABLE):
                continue
            verdict, words = ("failed", got) if isinstance(got, str) else ("wrong", case.fault(got))
            counts[verdict if words else "right"] += 1
            if words:
                print(f"{case.name}: {verdict}: {words}")
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    sys.exit(bool(counts["wrong"] or (counts["failed"] and not options.openvino)))


if __name__ == "__main__":
    main()
