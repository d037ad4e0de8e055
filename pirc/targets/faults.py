"""A breach is an op that may lie outside an envelope. A fault is a name for breaches that are known to go wrong."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from pirc.ir import Operation
from pirc.targets.cure import Cure


class Fault(NamedTuple):
    """A way in which Paddle is known to go wrong. `samples/faults/NAME.pir` shows it."""

    name: str
    target: str  # in which the sample fails; one without oneDNN stands for the same with it too
    pattern: str  # which ops it strikes
    symptom: str  # what Paddle then does, in its own words where it has any
    remedy: str  # what the cure does


class Breach(NamedTuple):
    """An op that may lie outside an envelope, and the edit that cures it."""

    op: Operation
    fault: Fault
    cure: Callable[[Cure], object]  # raises Refusal
    is_certain: bool = True  # Paddle is known to go wrong here, at every size or at one that the model is meant for


FAULTS: dict[str, Fault] = {}
_ONEDNN, _PLAIN, _OLD = "3.3+onednn", "3.3", "3.0"
_APART, _WIDE, _COPY = "keeps them from being fused", "runs it outside oneDNN", "copies the operand into NCHW"
_THROWS, _WRONG = 'throws "std::exception"', "gives wrong numbers"


def _fault(name: str, target: str, pattern: str, symptom: str, remedy: str) -> Fault:
    return FAULTS.setdefault(name, Fault(name, target, pattern, symptom, remedy))


def unknown(case: str, remedy: str = _WIDE) -> Fault:
    """Describe a case that is outside a kernel's envelope, but has not been seen to go wrong."""
    return Fault("outside-envelope", _ONEDNN, case, "", remedy)


def unknown_fusion(case: str) -> Fault:
    """Describe a case that is outside a fusion's envelope, but has not been seen to go wrong."""
    return unknown(case, _APART)


# fmt: off
MISSING_OP = _fault("missing-op", _OLD, "an op that it lacks",
    'throws "Ctx should have corresponding OpInfo"', "decomposes it into ops that the release has")
ATTRIBUTE_WIDTH = _fault("attribute-width", _OLD, "an attribute of another release's width",
    'throws "Type of attribute: strides is not right"', "converts the model to that release's format")
NO_WEIGHTS = _fault("no-weights", _OLD, "a model without weights",
    'throws "Load operator fail to open file"', "adds a weight that nothing needs")
DEVELOPMENT_FORMAT = _fault("development-format", _PLAIN, "a file of format 0, which development builds write",
    'throws "map::at"', "converts the model to that release's format")
NO_CPU_KERNEL = _fault("no-cpu-kernel", _PLAIN, "an op that has no kernel for a CPU",
    'throws "kernel output args (0) defs should equal op outputs"', "decomposes it, if it can")
QUANTIZATION = _fault("quantization", _PLAIN, "an op of a quantised export",
    'throws "Tensor holds no memory", or leaves the rounding out', "decomposes it into multiply, round and clip")
ADAPTIVE_MAX_POOL = _fault("adaptive-max-pool", _PLAIN, "a pool2d that is both adaptive and max",
    "takes the result's size for the window", "makes it a max_pool2d_with_index")
CONSTANT_IF = _fault("constant-if", _PLAIN, "an if whose condition follows from constants",
    'throws "The size 0 of regions must be equal to 2"', "puts the branch in its place")
SHARED_OUTPUT = _fault("shared-output", _PLAIN, "an output that is another output too",
    'throws "The variable named y is not found in the scope"', "returns a copy")
OUTPUT_NAME = _fault("output-name", _PLAIN, "an output that has the name of an input",
    'throws "More than one shadow output named with x found"', "adds `_out` to the output's name")

INTERPOLATION = _fault("interpolation", _ONEDNN, "nearest or bilinear interpolation",
    'throws "ConvertPirAttribute2RuntimeAttribute not support [pir::ArrayAttribute<pir::DoubleAttribute>]"',
    "makes it a transposed convolution, or runs it in float64")
RANK = _fault("rank", _ONEDNN, "a tensor with more axes than the kernel takes, or with none", _THROWS, _WIDE)
LOWER_RANK = _fault("lower-rank", _ONEDNN, "an image whose height is broadcast to that of an operand with fewer axes",
    _THROWS, "gives both four axes")
EMPTY_TENSOR = _fault("empty-tensor", _ONEDNN, "a tensor with no elements, as after a nonzero",
    f"{_THROWS}, or crashes", "adds a row and drops it again, or runs it outside oneDNN")
BYTE_KERNEL = _fault("byte-kernel", _ONEDNN, "int8 or uint8 arithmetic", "saturates rather than wraps", _WIDE)
SUM_DTYPE = _fault("sum-dtype", _ONEDNN, "a sum with a dtype", "ignores the dtype", _WIDE)
PAD = _fault("pad", _ONEDNN, "a pad", "corrupts the heap or hangs", "makes it a pad3d, or runs it in float64")
NEGATIVE_PADDING = _fault("negative-padding", _ONEDNN, "a pad3d that crops", _THROWS, _WIDE)
SOFTPLUS_THRESHOLD = _fault("softplus-threshold", _ONEDNN, "a softplus with a threshold under 12",
    "ignores the threshold", "applies it with a where")
THIN_MATMUL = _fault("thin-matmul", _ONEDNN, "a matmul that transposes a vector, or a y whose inner size is 1",
    f"gives garbage, or {_THROWS}", "transposes y beforehand")
NEGATIVE_AXIS = _fault("negative-axis", _ONEDNN,
    "a transpose, slice or split with a negative axis, or a section of -1 before the last",
    f"{_WRONG}, or corrupts the heap", "counts from the front")
SLICE_BOUNDS = _fault("slice-bounds", _ONEDNN, "a slice that is empty, or starts before its axis does", _THROWS, _WIDE)
SLICE_TO_NUMBER = _fault("slice-to-number", _ONEDNN, "a slice that drops every axis",
    "gives the shape [1], on which a later op throws", "drops the axes with a reshape")
LAYER_NORM_AXES = _fault("layer-norm-axes", _ONEDNN, "a layer norm over several axes",
    'throws "Layer Norm supports only last logical axis"', "flattens them")
NORM_WITHOUT_AFFINE = _fault("norm-without-affine", _ONEDNN, "a layer or batch norm that lacks a scale or a bias",
    "ignores the other, or crashes", "gives it ones or zeros")
FOLDED_NORM = _fault("folded-norm", _ONEDNN, "a layer or batch norm of a weight",
    'throws "Tensor holds no memory"', "runs it outside oneDNN, or keeps it from being folded")
AVERAGE_POOL_CEIL = _fault("average-pool-ceil", _ONEDNN,
    "an average pool that is not exclusive, with ceil_mode or with uneven padding", _WRONG, _WIDE)
POOL_PAST_THE_EDGE = _fault("pool-past-the-edge", _ONEDNN, "a pool whose last window starts in the padding",
    'throws "could not create a primitive descriptor"', _WIDE)
CONVOLUTION_OF_PADDING = _fault("convolution-of-padding", _ONEDNN, "a convolution with windows that hold only padding",
    'may crash with "Segmentation fault"', "pads beforehand, or runs it outside oneDNN")
CONVOLUTION_TO_COLUMN = _fault("convolution-to-column", _ONEDNN,
    "a convolution of one channel that strides only across, and gives a width of 1", _WRONG, _WIDE)
COMPUTED_FILTER = _fault("computed-filter", _ONEDNN, "a convolution whose filter differs from run to run",
    "keeps the filter of the first run", "makes it a matmul, or runs it outside oneDNN")
CHANNELS_LAST = _fault("channels-last", _ONEDNN, "an NHWC op, as in a conv1d with NLC",
    f"takes later tensors for NHWC too, and {_THROWS} or on a size", "runs it in NCHW")

LEAKY_RELU_FUSION = _fault("leaky-relu-fusion", _ONEDNN, "a leaky_relu after a convolution or a fused matmul",
    'crashes with "Segmentation fault"', _APART)
CONCAT_FUSION = _fault("concat-fusion", _ONEDNN, "an activation after a concat of convolutions with biases",
    'throws "The drr attr [fuse_activation] is not found in the map"', _APART)
DOUBLE_FUSION = _fault("double-fusion", _ONEDNN, "two activations or two scales in a row after a linear layer",
    f"drops the first, and {_WRONG}", _APART)
DTYPE_FUSION = _fault("dtype-fusion", _ONEDNN, "ops that it fuses, in a dtype that oneDNN lacks",
    'gives garbage, or throws "Ctx should have corresponding OpInfo"', _APART)
ADD_FUSION = _fault("add-fusion", _ONEDNN, "an add that broadcasts, after a convolution or a matmul",
    f"{_WRONG}, or {_THROWS}", _APART)
RESIDUAL_FUSION = _fault("residual-fusion", _ONEDNN, "an add after a matmul by a vector, or one whose heads are joined",
    _WRONG, _APART)
COMPUTED_BIAS = _fault("computed-bias", _ONEDNN, "a linear layer whose bias is no weight",
    "gives garbage from the second run on", _APART)
DECONVOLUTION_FUSION = _fault("deconvolution-fusion", _ONEDNN, "a batch norm after a grouped transposed convolution",
    f'{_WRONG}, or throws "Broadcast dimension mismatch"', _APART)
BATCH_STATISTICS = _fault("batch-statistics", _ONEDNN, "a batch norm by the batch's statistics, after a convolution",
    "uses the running statistics", _APART)
SWAPPED_OPERANDS = _fault("swapped-operands", _ONEDNN, "a scale after a divide whose numerator is broadcast",
    "divides the other way round", _APART)
FALSE_SHUFFLE = _fault("false-shuffle", _ONEDNN, "a reshape, a transpose and a reshape that are no channel shuffle",
    "shuffles the channels, and gives another shape", _APART)
TENSORDOT_FUSION = _fault("tensordot-fusion", _ONEDNN, "a matmul of reshapes, a reshape and a bias, as in tensordot",
    "loses the last reshape", _APART)
AXES_FUSION = _fault("axes-fusion", _ONEDNN, "a transpose beside an idle squeeze, or an unsqueeze of unsorted axes",
    "misplaces the axes, or throws", _APART)
ATTENTION_FUSION = _fault("attention-fusion", _ONEDNN, "unscaled attention on three slices of one tensor",
    f"ignores its axes, and {_WRONG}; without AVX-512 it crashes", _APART)
TRANSPOSE_FUSION = _fault("transpose-fusion", _ONEDNN,
    "a transpose beside a reshape, before a concat or another fusion",
    'throws "The type … of outputs[0][0] must be equal to type … of inputs[0]", or on a size', _APART)

MATMUL_LAYOUT = _fault("matmul-layout", _ONEDNN,
    "a matmul of a convolution's result, even through a reshape and a transpose",
    f"reads it as if it were NCHW, and {_WRONG}", _COPY)
BLOCKED_LAYOUT = _fault("blocked-layout", _ONEDNN,
    "a split, slice, stack, cast or round after a grouped or transposed convolution, or without AVX2 after any",
    f"{_THROWS}, or gives garbage", _COPY)
YIELD_LAYOUT = _fault("yield-layout", _ONEDNN,
    "a result of oneDNN's that a while carries, or that an if hands to an op such as sin",
    f'{_WRONG}, or {_THROWS} or "could not create a primitive descriptor"', "hands on a copy")
PRELU_RANK = _fault("prelu-rank", _ONEDNN, "a prelu with one slope after axes are dropped, as after a conv1d",
    "gives garbage", "gives each channel that slope, or makes it a where")
POOLED_CONCAT = _fault("pooled-concat", _PLAIN, "a concat of one wide pool alone, on an axis other than 1",
    'may throw "Concat\'s axis was expected as 1"', "reshapes the items")

ONEDNN_ALIAS = _fault("onednn-alias", _ONEDNN,
    "an op outside oneDNN whose operand comes from oneDNN and is read again, as in silu(y) + y",
    f"overwrites the operand, and {_WRONG}", "uses an op of oneDNN's, or gives the result a buffer of its own")
HIDDEN_ALIAS = _fault("hidden-alias", _PLAIN,
    "an op whose operand has an alias, by detach(), a list, an if or a while, that another op reads",
    f"overwrites the operand, and {_WRONG}", "gives the result a buffer of its own")
# fmt: on
