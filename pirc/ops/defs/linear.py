"""Type rules for matrix products, plain and fused."""

from __future__ import annotations

from collections.abc import Sequence

from pirc.ir import DType
from pirc.ops.checks import Undecided, broadcast, equal, has_min_rank, has_rank, promoted, require, same_shape
from pirc.ops.dims import Dim, product
from pirc.ops.registry import op
from pirc.ops.tensors import Inferred, Tensor
from pirc.ops.traits import MAY_RETURN_ONLY_ITEM

_INNER = "the inner sizes differ: {} and {}"


def _swapped(x: Tensor, is_swapped: bool) -> tuple[Dim, ...]:
    return (*x.dims[:-2], x.dims[-1], x.dims[-2]) if is_swapped and x.rank > 1 else x.dims


def _broadcasts_batches(x: Tensor, y: Tensor) -> bool:
    """Whether the batch axes broadcast. Paddle then wrongly declares those of the operand of higher rank."""
    return min(x.rank, y.rank) > 2 and x.dims[:-2] != y.dims[:-2]


@op("matmul", misdeclared=_broadcasts_batches)
def matmul(x: Tensor, y: Tensor, *, transpose_x: bool = False, transpose_y: bool = False) -> Tensor:
    """A vector counts as a matrix with one row or column, and that axis is dropped from the result."""
    has_min_rank(x, "x", 1)
    has_min_rank(y, "y", 1)
    left, right = _swapped(x, transpose_x), _swapped(y, transpose_y)
    equal(left[-1], right[-2 if y.rank > 1 else 0], _INNER)
    shape = (*broadcast(left[:-2], right[:-2]), *left[-2:-1], *right[1:][-1:])
    return Tensor(shape, DType.INT32 if x.dtype is DType.INT8 else promoted([x, y]))


@op("bmm")
def bmm(x: Tensor, y: Tensor) -> Tensor:
    has_rank(x, "x", 3)
    has_rank(y, "y", 3)
    return matmul(x, y).resized(0, equal(x.dims[0], y.dims[0], "the batch sizes differ: {} and {}"))


@op("mv")
def mv(x: Tensor, vec: Tensor) -> Tensor:
    has_rank(x, "x", 2)
    has_rank(vec, "vec", 1)
    return matmul(x, vec)


@op("dot")
def dot(x: Tensor, y: Tensor) -> Tensor:
    has_rank(x, "x", 1, 2)
    return x.like(same_shape(x.dims, y.dims, "x and y")[:-1])


def _with_bias(result: Tensor, bias: Tensor | None) -> Tensor:
    return result.like(broadcast(result.dims, bias.dims if bias else ()))


@op("addmm")
def addmm(input: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return _with_bias(matmul(x, y), input)


@op("linear_v2")
def linear(x: Tensor, weight: Tensor, bias: Tensor | None, *, transpose_weight: bool = False) -> Tensor:
    return _with_bias(matmul(x, weight, transpose_y=transpose_weight), bias)


@op("fc")
def fc(x: Tensor, w: Tensor, bias: Tensor | None, *, in_num_col_dims: int, padding_weights: bool) -> Tensor:
    """The first `in_num_col_dims` axes of `x` are the rows. The others are flattened into the inner size."""
    has_rank(w, "w", 2)
    require(0 < in_num_col_dims < x.rank, f"in_num_col_dims {in_num_col_dims} is out of range for rank {x.rank}")
    rows, columns = (size - 4 * padding_weights for size in w.dims)
    equal(product(x.dims[in_num_col_dims:]), rows, _INNER)
    if bias is not None:
        equal(bias.count, columns, "there are {} biases for {} columns")
    return x.like((*x.dims[:in_num_col_dims], columns))


@op("fused_gemm_epilogue", scratch=(1,))
def gemm_epilogue(
    x: Tensor, y: Tensor, bias: Tensor, *, trans_x: bool = False, trans_y: bool = False
) -> tuple[Tensor, Tensor]:
    """The second result is the reserve space, which the gradient of the activation reads."""
    out = _with_bias(matmul(x, y, transpose_x=trans_x, transpose_y=trans_y), bias)
    return out, out


@op("fused_gemm_epilogue_grad")
def gemm_epilogue_grad(x: Tensor, y: Tensor, reserve_space: Inferred, out_grad: Tensor) -> tuple[Tensor, ...]:
    return x.like(), y.like(), out_grad.like(out_grad.dims[-1:])


# It adds to the two accumulators in place, with no `inplace` map to say so.
@op("fused_linear_param_grad_add", writes={0: 2, 1: 3}, scratch=(1,))
def linear_param_grad_add(
    x: Tensor, dout: Tensor, dweight: Tensor | None, dbias: Tensor | None, *, multi_precision: bool, has_bias: bool
) -> tuple[Tensor, Tensor]:
    """The results are the accumulated gradients of the weight and of the bias."""
    equal(product(x.dims[:-1]), product(dout.dims[:-1]), "x has {} rows, and dout {}")
    dtype = DType.FLOAT32 if multi_precision and dout.dtype.byte_count < 4 else dout.dtype
    weight, bias = Tensor((x.dims[-1], dout.dims[-1]), dtype), Tensor(dout.dims[-1:], dtype)
    if not has_bias:
        bias = Tensor([0], DType.FLOAT32)
    return dweight.like() if dweight else weight, dbias.like() if dbias else bias


# Its cache holds each input transposed, or the input itself where that needs no transpose.
@op("einsum", views={1: 0}, scratch=(1, 2), traits=MAY_RETURN_ONLY_ITEM)
def einsum(x: list[Tensor], *, equation: str) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """An equation without `->` is not inferred. The last two results are caches for the gradient."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    if not arrow:
        raise Undecided
    terms = left.split(",")
    require(len(terms) == len(x), f"the equation has {len(terms)} operands, not {len(x)}")
    by_label: dict[str, Sequence[Dim]] = {".": ()}
    for term, tensor in zip(terms, x, strict=True):
        before, dots, after = term.partition("...")
        spare = tensor.rank - len(before + after)
        require(spare == 0 or (dots and spare > 0), f"'{term}' does not fit a tensor of rank {tensor.rank}")
        by_label["."] = broadcast(by_label["."], tensor.dims[len(before) : len(before) + spare])
        for label, size in zip(
            before + after, (*tensor.dims[: len(before)], *tensor.dims[len(before) + spare :]), strict=True
        ):
            by_label[label] = broadcast(by_label.get(label, ()), [size])
    labels = right.replace("...", ".")
    require(set(labels) <= by_label.keys(), "the result has a label that no operand has")
    copies = [tensor.like() for tensor in x]
    return x[0].like([size for label in labels for size in by_label[label]]), copies, copies


@op("einsum_grad", scratch=(0,))
def einsum_grad(x: list[Tensor], inner_cache: Inferred, out_grad: Tensor) -> list[Tensor]:
    return [tensor.like() for tensor in x]
