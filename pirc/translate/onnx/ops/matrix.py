"""Systems of equations, of which ONNX has only the determinant. Each is a loop over the columns, in float64."""

from __future__ import annotations

from pirc.ir import DType
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.registry import maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import Wire, are_same

_WIDE = DType.FLOAT64


def _eliminated(g: Graph, matrices: Wire) -> tuple[Wire, Wire]:
    """Run Gauss-Jordan elimination until the first columns are the identity.

    Also returns the pivot of each step, which is negated if the step swapped two rows.
    """
    rows = g.arange(matrices.size(-2))

    def step(k: Wire, carried: list[Wire]) -> tuple[None, list[Wire]]:
        best = (rows < k).choose(-1, abs(carried[0].take(k, -1))).argmax(-1)
        order = rows.equals(k).choose(best, rows.equals(best).choose(k, rows))
        swapped = carried[0].take_along(order[..., None].expand(matrices.shape()), -2)
        column, row = swapped.take(k, -1), swapped.take(k, -2)
        pivot = column.take(k, -1)[..., None]
        unit = (row / pivot.equals(0).choose(1, pivot))[..., None, :]
        reduced = rows.equals(k)[:, None].choose(unit, swapped - column[..., None] * unit)
        return None, [reduced, best.equals(k).choose(pivot, -pivot).squeeze(-1)]

    reduced, pivots = g.loop(matrices.size(-2), None, [matrices.cast(_WIDE)], step)
    return reduced, pivots


def _solved(g: Graph, matrices: Wire, columns: Wire) -> Wire:
    left = matrices.cast(_WIDE).expand([*columns.sizes(0, -2), 1, 1])
    right = columns.cast(_WIDE).expand([*matrices.sizes(0, -2), 1, 1])
    return _eliminated(g, g.concat([left, right], -1))[0].cut(-1, matrices.size(-1))


def _offsets(g: Graph, x: Wire) -> Wire:
    """How far each element of a matrix is to the right of the diagonal."""
    return g.arange(x.size(-1)) - g.arange(x.size(-2))[:, None]


maps("inverse")(lambda g, x: _solved(g, x, _offsets(g, x).equals(0)))


@maps("det")
def _determinant(g: Graph, x: Wire) -> Wire:
    return _eliminated(g, x)[1].reduce("Prod", [0]) if x.dtype is _WIDE else g.op("Det", x, dims=x.dims[:-2])


@maps("slogdet")
def _log_determinant(g: Graph, x: Wire) -> Wire:
    pivots = _eliminated(g, x)[1]
    return g.stack([pivots.apply("Sign").reduce("Prod", [0]), abs(pivots).apply("Log").sum(0)], 0)


@maps("solve")
def _solve(g: Graph, x: Wire, y: Wire) -> Wire:
    is_vector = y.rank == 1 or are_same(y.dims, x.dims[:-1])
    if not is_vector and y.rank == x.rank - 1 and not all(isinstance(n, int) for n in (*x.dims, *y.dims)):
        raise Unmappable("whether its right side holds vectors is known only at run time")
    return _solved(g, x, y[..., None])[..., 0] if is_vector else _solved(g, x, y)


@maps("triangular_solve")
def _triangular_solve(g: Graph, x: Wire, y: Wire, *, upper: bool, transpose: bool, unitriangular: bool) -> Wire:
    offsets = _offsets(g, x)
    triangle = (offsets >= 0 if upper else offsets <= 0).choose(x, 0)
    triangle = offsets.equals(0).choose(1, triangle) if unitriangular else triangle
    return _solved(g, triangle.moveaxis(-1, -2) if transpose else triangle, y)


@maps("cholesky_solve")
def _cholesky_solve(g: Graph, x: Wire, factor: Wire, *, upper: bool) -> Wire:
    for transpose in (upper, not upper):
        x = _triangular_solve(g, factor, x, upper=upper, transpose=transpose, unitriangular=False)
    return x


@maps("cholesky")
def _cholesky(g: Graph, x: Wire, *, upper: bool) -> Wire:
    rows = g.arange(x.size(-2))

    def step(k: Wire, carried: list[Wire]) -> tuple[None, list[Wire]]:
        column = carried[0].take(k, -1)
        column = (rows < k).choose(0, column / column.take(k, -1).apply("Sqrt")[..., None])
        return None, [carried[0] - column[..., None] * column[..., None, :], column]

    lower = (x.moveaxis(-1, -2) if upper else x).cast(_WIDE)
    return g.loop(x.size(-2), None, [lower], step)[1].moveaxis(0, -2 if upper else -1)
