"""What goes wrong in a predictor with or without oneDNN: ops that it cannot run, and its passes on any model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial

from pirc.decompose import decompose
from pirc.ir import DType, Value
from pirc.ops.ports import unused_name
from pirc.ops.structure import FED_INPUTS, FETCH, IF, INPUTS, OUTPUTS, port_name
from pirc.rewrite.rule import Refusal
from pirc.targets import faults, quantization
from pirc.targets.cure import KEPT, Cure
from pirc.targets.faults import Breach, Fault, unknown
from pirc.targets.kernel_table import kernels_of
from pirc.targets.predictor import Predictor, names

NEED_AVX512 = names("fused_bias_residual_layernorm fused_rms_norm_quant self_dp_attention")
_OPTIMIZED = Fault(
    "optimized-model",
    "3.3",
    "an op that only the predictor's own optimised models hold",
    'throws "Unknown id onednn_op"',
    "",
)


def unsupported_ops(predictor: Predictor) -> Iterator[Breach]:
    """Yield the ops that the predictor cannot run, or runs as something else."""
    input_names = set(map(port_name, predictor.find(*FED_INPUTS)))
    for op in predictor.ops:
        kernels = kernels_of(op.name) if predictor.target.version == "3.3" else None
        if op.name == FETCH and port_name(op) in input_names:
            yield Breach(op, faults.OUTPUT_NAME, _rename_output)
        elif op.name.startswith("onednn_op."):
            yield Breach(op, _OPTIMIZED, _use_the_original)
        elif op.name.removesuffix("_") in (quantization.QUANTIZE, quantization.DEQUANTIZE, *quantization.ROUND_TRIPS):
            yield Breach(op, faults.QUANTIZATION, quantization.spell_out)
        elif kernels and not kernels.cpu:
            yield Breach(op, faults.NO_CPU_KERNEL, decompose)
        elif op.name in NEED_AVX512:
            yield Breach(op, unknown("a processor without AVX-512", faults.NO_CPU_KERNEL.remedy), decompose, False)
        elif op.name == "pd_op.pool2d" and op.attrs["adaptive"] and op.attrs["pooling_type"] == "max":
            is_global = op.attrs["global_pooling"]
            yield from [] if is_global else [Breach(op, faults.ADAPTIVE_MAX_POOL, _pool_with_index)]


def _rename_output(new: Cure) -> None:
    old, rewriter = port_name(new.op), new.rewriter
    name = unused_name(f"{old}_out", set(map(port_name, rewriter.program.find(*INPUTS, *OUTPUTS))))
    rewriter.set_attrs(new.op, new.op.attrs.updated({"name": name}))
    rewriter.report.warn(new.op, f"output '{old}' is now '{name}', since the predictor refuses the name of an input")


def _use_the_original(_: Cure) -> None:
    raise Refusal("use the model that the predictor was given")


def _pool_with_index(new: Cure) -> None:
    sizes = new.predictor.numbers(new.op.operands[1])
    if None in sizes or new.op.attrs["data_format"] != "NCHW":
        raise Refusal("max_pool2d_with_index takes only NCHW, and sizes that are known")
    new.replace(new.make("max_pool2d_with_index", new.op.operand(0), kernel_size=tuple(sizes), adaptive=True))


def general_pass_breaches(predictor: Predictor) -> Iterator[Breach]:
    """Yield the ops on which the predictor's constant folding, or its renaming of outputs, goes wrong."""
    for op in predictor.find(IF):
        if predictor.would_fold(op, predictor.constants):
            yield Breach(op, faults.CONSTANT_IF, _hide_condition)
    for op in predictor.find("pd_op.batch_norm"):
        if op.result in predictor.constants:
            yield Breach(op, faults.FOLDED_NORM, _hide_operand, predictor.target.has_onednn)
    fetched = Counter[Value]()
    for op in filter(lambda fetch: fetch.inputs, predictor.find(FETCH)):
        value = predictor.merged_with(op.operand(0))[0]
        if fetched[value]:
            is_renamed = value.op is not None and value.op.name not in INPUTS and not predictor.runs_in_onednn(value.op)
            cure = partial(_return_a_copy, fetched[value])
            yield Breach(op, faults.SHARED_OUTPUT, cure, is_renamed and value not in predictor.constants)
        fetched[value] += 1


def _hide_condition(new: Cure) -> None:
    """Without the weights the branch is not known, so the condition is tied to an op that is never folded."""
    true = new.make("assign_value", shape=(), dtype=DType.BOOL, values=(True,), **KEPT)
    new.feed(0, new.make("logical_and", new.op.operand(0), true, **KEPT))


def _hide_operand(new: Cure) -> None:
    """Folding a batch norm throws in either predictor, so its operand is multiplied by a 1 that is never folded."""
    x = new.op.operand(0)
    one = new.make("assign_value", shape=(), dtype=DType.FLOAT32, values=(1.0,), **KEPT)
    new.feed(0, new.make("multiply", x, new.make("cast", one, dtype=new.tensor(x).dtype, **KEPT), **KEPT))


def _return_a_copy(depth: int, new: Cure) -> None:
    """Two copies of one value would be merged, so the second is a copy of a copy."""
    value = new.op.operand(0)
    for _ in range(depth):
        value = new.make("assign", value, **KEPT)
    new.feed(0, value)
