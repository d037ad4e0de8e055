"""Fuse a linear layer into `fc`.

add(matmul(x, w), b)                      →   fc(x, w, b)
relu(fc(x, w, b))                         →   fc(x, w, b) {activation_type:"relu"}
reshape(fc(reshape(x), w, b))             →   fc(x, w, b)      where the reshapes flatten and restore the rows
add(reshape(matmul(reshape(x), w)), b)    →   fc(x, w, b)      likewise
"""

from __future__ import annotations

from pirc.ir import DType, Program, Value
from pirc.passes.registry import register_pass
from pirc.patterns import (
    Attr,
    Constraint,
    Match,
    Op,
    Rule,
    Var,
    apply_rules,
    flattens,
    has_dtype,
    has_min_rank,
    has_rank,
    holds,
    same_dtype,
)
from pirc.rewrite.rewriter import Rewriter

x, w, b = Var("x"), Var("w"), Var("b")
activation, row_axes = Attr("activation"), Attr("row_axes")
flat_x = Op("pd_op.reshape", x, Var("flat_shape"))


def _matmul(left: Var | Op) -> Op:
    return Op("pd_op.matmul", left, w, transpose_x=False, transpose_y=False)


def _fc(match: Match, replaced: Op, activation_type: object, in_num_col_dims: object = None) -> Value:
    attrs = {
        "activation_type": activation_type,
        "in_num_col_dims": in_num_col_dims or match.type(x).rank - 1,
        "padding_weights": False,
    }
    return match.make("pd_op.fc", [x, w, b], [match.type(replaced)], attrs).result


def _is_row(match: Match) -> bool:
    rows, columns = match.shape(w)
    return rows != 0 and columns > 0 and match.shape(b) in ((columns,), (1, columns))


def _restores_rows(restored: Op) -> Constraint:
    def test(match: Match) -> bool:
        rows, shape = match.shape(x)[:-1], match.shape(restored)
        # The element count fixes one unknown size, but not how it is shared out between two.
        is_determined = rows.count(-1) <= 1 and 0 not in rows
        return shape == (*rows, match.shape(w)[1]) and (is_determined or _rows_are_proved_equal(match, restored))

    return holds("the last reshape gives x's rows back", test, x, restored)


def _rows_are_proved_equal(match: Match, restored: Op) -> bool:
    before, after = (match.rewriter.types.shape(match[node]) or () for node in (x, restored))
    return bool(before) and before[:-1] == after[:-1]


LINEAR = [
    has_dtype(x, DType.FLOAT16, DType.FLOAT32, DType.FLOAT64),
    same_dtype(x, w, b),
    has_min_rank(x, 2),
    has_rank(w, 2),
    holds("b is [N] or [1, N], and w is not empty", _is_row, w, b),
]

layer = Op("pd_op.add", _matmul(x), b)
rectified = Op(
    "pd_op.relu", Op("pd_op.fc", x, w, b, activation_type="", in_num_col_dims=row_axes, padding_weights=False)
)
flat_fc = Op("pd_op.fc", flat_x, w, b, activation_type=activation, in_num_col_dims=1, padding_weights=False)
restored_fc = Op("pd_op.reshape", flat_fc, Var("shape"))
restored_product = Op("pd_op.reshape", _matmul(flat_x), Var("shape"))
restored_layer = Op("pd_op.add", restored_product, b)

RULES = [
    Rule("matmul-add", match=layer, where=LINEAR, build=lambda m: _fc(m, layer, "")),
    Rule("fc-relu", match=rectified, build=lambda m: _fc(m, rectified, "relu", row_axes)),
    Rule(
        "reshape-fc-reshape",
        match=restored_fc,
        keep=[flat_x],
        where=[*LINEAR, flattens(flat_x, x), _restores_rows(restored_fc)],
        build=lambda m: _fc(m, restored_fc, activation),
    ),
    Rule(
        "reshape-matmul-reshape-add",
        match=restored_layer,
        keep=[flat_x],
        where=[*LINEAR, flattens(flat_x, x), _restores_rows(restored_product)],
        build=lambda m: _fc(m, restored_layer, ""),
    ),
]


@register_pass("fuse-fc", aliases=["matmul_add_act_fuse_pass"])
def fuse_fc(program: Program, rewriter: Rewriter) -> None:
    """Fuse matmul, bias add and relu, with any reshapes around them, into fc."""
    apply_rules(rewriter, RULES)
