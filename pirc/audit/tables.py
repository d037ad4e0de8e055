"""Op tables for judging Paddle's dumps, which hold ops that no pass of ours may touch."""

from __future__ import annotations

from pirc.ir import Operation
from pirc.ops import traits
from pirc.ops.table import OpFacts, OpTable

_ONEDNN = "onednn_op."
# Those that have no `pd_op` of their name, with their operands. Each makes one new tensor.
_ONLY_ONEDNN = {
    **dict.fromkeys(["fused_conv2d", "fused_conv3d"], ("input", "filter", "bias", "residual_param")),
    "fused_matmul": ("x", "y", "residual_data"),
    **dict.fromkeys(["fused_softplus", "fused_transpose", "quantize", "dequantize", "requantize"], ("x",)),
}
_RESIDUALS = ("residual_param", "residual_data")


class AuditTable(OpTable):
    """An op table in which a oneDNN op treats its buffers as the `pd_op` of the same name does.

    With `is_optimistic`, an op that is in no table is assumed only to read its operands. A rewrite that is unsafe even
    then is certainly unsafe.
    """

    def __init__(self, table: OpTable, is_optimistic: bool = False) -> None:
        super().__init__(lambda _: table.version, table.is_exact)
        self.is_optimistic = is_optimistic

    def admits(self, name: str, operand_count: int, result_count: int) -> bool:
        """Whether some definition has these counts of operands and results."""
        return self.fitting(name, operand_count, result_count) is not None

    def fitting(self, name: str, operand_count: int, result_count: int) -> OpFacts | None:
        """Find the definition that has these counts. A oneDNN op takes that of its `pd_op`, if it has one."""
        if not name.startswith(_ONEDNN):
            return super().fitting(name, operand_count, result_count)
        stem = name.removeprefix(_ONEDNN)
        if len(_ONLY_ONEDNN.get(stem, ())) == operand_count > 0 and result_count == 1:
            return OpFacts(name, self.version, {"operands": list(_ONLY_ONEDNN[stem]), "results": ["out"]})
        return super().fitting(f"pd_op.{stem}", operand_count, result_count)

    def facts(self, op: Operation) -> OpFacts | None:
        """Return what is assumed of the op, or None if it may do anything to its operands."""
        facts = super().facts(op)
        if not self.is_optimistic:
            return None if facts and _sums_into_operand(op, facts) else facts
        is_unknown = facts is None and not op.regions and op.name not in traits.OPAQUE
        return OpFacts(op.name, self.version, {}) if is_unknown else facts


def _sums_into_operand(op: Operation, facts: OpFacts) -> bool:
    """oneDNN may give a fused residual connection the residual's own buffer."""
    operands = zip(facts.operands, op.operands, strict=False)
    return op.name.startswith(_ONEDNN) and any(value and name in _RESIDUALS for name, value in operands)
