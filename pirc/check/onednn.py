"""Replace the oneDNN ops in a predictor's dump with the plain ops that they stand for, so that it can be run.

    fused_conv2d(x, w, b, r) {fuse_activation:"relu"}    →    relu(conv2d(x, w) + b + r)

An op is read as its kernel reads it, so a pass that sets an attribute wrongly changes the result. This tells whether
Paddle's passes are right. It says nothing about the kernels themselves.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier import require_analysable
from pirc.errors import PirError
from pirc.ir import Program, TensorType, Value, VectorType
from pirc.ops.attributes import ROUTINE_ATTRIBUTES
from pirc.ops.builder import IllTyped
from pirc.ops.structure import COMBINE
from pirc.rewrite.replacement import Operand, Replacement
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal

_DIALECT, _TO_PLAIN_LAYOUT = "onednn_op.", "pd_op.onednn_to_paddle_layout"
# These choose a kernel or a layout, and leave the numbers alone.
_HINTS = ROUTINE_ATTRIBUTES | {
    "data_format", "data_format_tensors", "dst_layout", "dynamic_fallback", "extra_args", "force_fp32_output",
    "is_onednn_only", "is_test", "skip_transform_inputs", "use_quantizer",
}  # fmt: skip
_RESHAPING = ("fused_reshape2_shape", "fused_squeeze2_axes", "fused_unsqueeze2_axes")
# With any other value, the op is quantised or does something that is not modelled here.
_NEUTRAL: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(["mkldnn_data_type", "onednn_data_type", "output_data_type"], ("", "float32", "fp32")),
    **dict.fromkeys(["scale", "scale_in", "scale_out", "scale_x", "scale_y"], (1,)),
    **dict.fromkeys(["fuse_relu", "fuse_with_relu"], (False,)),
    "scale_in_eltwise": (0, 1),
    "scale_weights": ((1,),),
    "shift": (0,),
    "axis": (-1,),
}


def expand_onednn_ops(program: Program, paddle_version: str | None) -> None:
    """Replace the oneDNN ops in place. Raises PirError at an op whose meaning is not known."""
    ops = program.select(lambda op: op.name.startswith(_DIALECT) or op.name == _TO_PLAIN_LAYOUT)
    if not ops:
        return
    require_analysable(program)
    rewriter = Rewriter(AnalysisContext(program, paddle_version), Report(program))
    for op in ops:
        try:
            _Expansion(op, rewriter).expand()
        except (Refusal, IllTyped) as reason:
            raise PirError(program.locate(op), f"{op.name} cannot be run: {reason}") from None


class _Expansion(Replacement):
    def expand(self) -> None:
        self.unread = dict(self.op.attrs)
        name = self.op.name.partition(".")[2]
        if not self.op.results:
            raise Refusal("it has no result")
        first, *others = [_FUSED[name](self)] if name in _FUSED else self._unfused(name)
        first = self._finished(first)
        for key, value in self.unread.items():
            if key not in _HINTS and value not in _NEUTRAL.get(key, ()):
                raise Refusal(f"pirc does not model its {key}:{self.op.attrs.entries[key].text}")
        if any(map(self.op.attrs.get, _RESHAPING)):
            self._declare_shape(self.tensor(first).shape)
        self.replace(first, *others)

    def _declare_shape(self, shape: tuple[int, ...]) -> None:
        """Paddle declares the result's shape as if no reshape had been fused into the op."""
        result = self.op.result
        if isinstance(result.type, TensorType):
            result.type = result.type.like(shape)
        for user in result.users:
            if user.name == COMBINE:
                user.result.type = VectorType.of([value.type for value in user.inputs])

    def take(self, key: str, default: Any = None) -> Any:
        return self.unread.pop(key, default)

    def operands(self, count: int) -> list[Value | None]:
        if len(self.op.operands) != count:
            raise Refusal(f"it has {len(self.op.operands)} operands, not {count}")
        return list(self.op.operands)

    def own_attributes(self, name: str) -> dict[str, Any]:
        """Take the attributes that the plain op of this name has too."""
        if (facts := self.rewriter.table.lookup(f"pd_op.{name}")) is None:
            raise Refusal("no plain op is known to do the same")
        return {key: self.take(key) for key in facts.attributes if key in self.unread}

    def plain(self, name: str, *operands: Operand) -> Value:
        return self.make(name, *operands, **self.own_attributes(name))

    def scaled(self, x: Value, factor: float, bias: float = 0.0) -> Value:
        return x if (factor, bias) == (1, 0) else self.make("scale", x, float(factor), bias=float(bias))

    def optional(self, name: str, x: Value | None, key: str) -> Value:
        """`x` after a reshape, squeeze, unsqueeze or transpose whose list is in that attribute, unless it is empty."""
        if x is None:
            raise Refusal("an operand is absent")
        if not (numbers := self.take(key)):
            return x
        return self.make(name, x, perm=numbers) if name == "transpose" else self.make(name, x, numbers)

    def _unfused(self, name: str) -> list[Value]:
        types = None if self.unread.get("fused_reshape2_shape") else [result.type for result in self.op.results]
        return self.build(f"pd_op.{name}", self.op.operands, types, self.own_attributes(name)).results

    def _finished(self, x: Value) -> Value:
        """Add the steps that oneDNN appends to a kernel, in its order."""
        name, alpha, beta = self.take("fuse_activation"), self.take("fuse_alpha", 0), self.take("fuse_beta", 0)
        x = self._activated(x, name, float(alpha), float(beta)) if name else x
        x = self.scaled(x, self.take("fused_output_scale", 1))
        x = self.optional("reshape", self.optional("transpose", x, "fused_transpose_out"), "fused_reshape_out")
        return self.optional("reshape", self.optional("unsqueeze", x, "fused_unsqueeze2_axes"), "fused_reshape2_shape")

    def _activated(self, x: Value, name: str, alpha: float, beta: float) -> Value:
        match name:
            case "abs" | "sigmoid" | "sqrt" | "tanh":
                return self.make(name, x)
            case "relu" | "leaky_relu":
                return self.make("leaky_relu", x, negative_slope=alpha) if alpha else self.make("relu", x)
            case "clip" | "relu6":
                return self.make("clip", x, alpha, beta)
            case "gelu" | "gelu_erf" | "gelu_tanh":
                return self.make("gelu", x, approximate=name == "gelu_tanh")
            case "hard_sigmoid" | "hard_swish":
                gate = self.make("hardsigmoid", x, slope=alpha, offset=beta)
                return gate if name == "hard_sigmoid" else self.make("multiply", x, gate)
            case "swish":
                return self.make("multiply", x, self.make("sigmoid", self.scaled(x, alpha)))
            case "mish":
                return self.make("mish", x, **{"lambda": 20.0})
        raise Refusal(f"pirc does not model the activation '{name}'")


def _biased(new: _Expansion, y: Value, bias: Value | None) -> Value:
    if bias is None:
        return y
    is_channels_last = str(new.op.attrs.get("data_format")).endswith("C")
    return new.make(
        "add", y, new.make("reshape", bias, [-1] + [1] * (0 if is_channels_last else new.tensor(y).rank - 2))
    )


def _convolution(name: str, new: _Expansion) -> Value:
    x, weight, bias, residual = new.operands(4)
    y = _biased(new, new.plain(name, x, weight), bias)
    return new.make("add", y, residual) if new.take("fuse_residual_connection") else y


def _transposed_convolution(new: _Expansion) -> Value:
    x, weight, bias, output_size = new.operands(4)
    return _biased(new, new.plain("conv2d_transpose", x, weight, output_size), bias)


def _matmul(new: _Expansion) -> Value:
    *factors, residual = new.operands(3)
    x, y = (
        new.optional("transpose", new.optional("reshape", factor, f"fused_reshape_{side}"), f"fused_transpose_{side}")
        for factor, side in zip(factors, "xy", strict=True)
    )
    product = new.make("matmul", x, y, transpose_x=new.take("trans_x"), transpose_y=new.take("trans_y"))
    product = new.scaled(product, new.take("matmul_alpha", 1))
    return product if residual is None else new.make("add", product, residual)


def _transpose(new: _Expansion) -> Value:
    (x,) = new.operands(1)
    return new.optional("transpose", new.optional("squeeze", x, "fused_squeeze2_axes"), "axis")


def _shuffle(new: _Expansion) -> Value:
    return new.make("channel_shuffle", *new.operands(1), groups=new.take("group"), data_format="NCHW")


def _renamed(name: str, new: _Expansion) -> Value:
    return new.plain(name, *new.op.operands)


_FUSED: dict[str, Callable[[_Expansion], Value]] = {
    "fused_conv2d": partial(_convolution, "conv2d"),
    "fused_conv3d": partial(_convolution, "conv3d"),
    "conv2d_transpose_bias": _transposed_convolution,
    "fused_matmul": _matmul,
    "fused_transpose": _transpose,
    "shuffle_channel": _shuffle,
    "fused_softplus": partial(_renamed, "softplus"),
    "fused_elementwise_add": partial(_renamed, "add"),
    "fused_elementwise_sub": partial(_renamed, "subtract"),
    "fused_elementwise_mul": partial(_renamed, "multiply"),
    "fused_elementwise_div": partial(_renamed, "divide"),
    "onednn_to_paddle_layout": partial(_renamed, "assign"),
}
