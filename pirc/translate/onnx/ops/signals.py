"""Fourier transforms, and ops on the complex numbers that they make. Those may not leave the model, or enter it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pirc.ir import DType
from pirc.ops.dims import UNKNOWN
from pirc.ops.registry import base_name, op_names
from pirc.translate.onnx.graph import Graph
from pirc.translate.onnx.ops.patches import window_places
from pirc.translate.onnx.registry import COMPLEX_MAPPINGS, MAPPINGS, Ints, Mapping, find_mapping, maps
from pirc.translate.onnx.standard import Unmappable
from pirc.translate.onnx.wires import PARTS, Complex, Wire

# These do the same to the real part and to the imaginary one.
_PART_BY_PART = op_names(
    "assign concat expand flatten flip gather index_select mean reshape roll set_value_with_tensor slice squeeze stack "
    "strided_slice sum tile transpose unsqueeze"
)


def complex_mapping(name: str) -> Mapping:
    """Return the mapping for an op that has a complex operand, or raise Unmappable."""
    if found := find_mapping(name, COMPLEX_MAPPINGS):
        return found
    if base_name(name) not in _PART_BY_PART:
        raise Unmappable("ONNX has no complex numbers")

    def mapping(g: Graph, *operands: Any, **attrs: Any) -> Complex:
        whole, g.results = g.results, [g.result.like(dtype=PARTS[g.result.dtype])]
        parts = [MAPPINGS[base_name(name)](g, *_part(list(operands), part), **attrs) for part in ("real", "imag")]
        g.results = whole
        return Complex(*parts)

    return mapping


def _part(held: Any, part: str) -> Any:
    if isinstance(held, list):
        return [_part(each, part) for each in held]
    is_number = isinstance(held, Complex) or (isinstance(held, Wire) and held.dtype.is_float)
    return getattr(_complex(held), part) if is_number else held


def _complex(x: Wire | Complex) -> Complex:
    return x if isinstance(x, Complex) else Complex(x, x.graph.full(x.shape(), 0, x.dtype))


def _for_both(names: str, mapping: Mapping) -> None:
    maps(names)(maps(names, COMPLEX_MAPPINGS)(mapping))


_for_both("real", lambda g, x: _complex(x).real)
_for_both("imag", lambda g, x: _complex(x).imag)
_for_both("conj", lambda g, x: Complex(x.real, -x.imag) if isinstance(x, Complex) else x)
_for_both("as_real", lambda g, x: g.stack([x.real, x.imag], -1))
maps("as_complex")(lambda g, x: Complex(x[..., 0], x[..., 1]))
maps("complex")(lambda g, real, imag: Complex(real.expand(imag.shape()), imag.expand(real.shape())))
maps("abs", COMPLEX_MAPPINGS)(lambda g, x: (x.real * x.real + x.imag * x.imag).apply("Sqrt"))
maps("shape shape64", COMPLEX_MAPPINGS)(lambda g, x: x.real.shape())


@maps("cast", COMPLEX_MAPPINGS)
def _cast(g: Graph, x: Complex) -> Wire | Complex:
    if g.result.dtype is DType.BOOL:
        return x.real.cast(DType.BOOL) | x.imag.cast(DType.BOOL)
    return x if "complex" in g.result.dtype else x.real


@maps("add subtract multiply divide", COMPLEX_MAPPINGS)
def _arithmetic(g: Graph, *operands: Wire | Complex) -> Complex:
    (x, y), name = map(_complex, operands), base_name(g.source.short_name)
    if name in ("add", "subtract"):
        kind = name[:3].title()
        return Complex(x.real.apply(kind, y.real), x.imag.apply(kind, y.imag))
    if name == "divide":
        square = y.real * y.real + y.imag * y.imag
        y = Complex(y.real / square, -y.imag / square)
    return _product(Wire.__mul__, x, y)


def _product(times: Callable[[Wire, Wire], Wire], x: Complex, y: Complex) -> Complex:
    return Complex(times(x.real, y.real) - times(x.imag, y.imag), times(x.real, y.imag) + times(x.imag, y.real))


@maps("matmul", COMPLEX_MAPPINGS)
def _matmul(g: Graph, x: Complex, y: Complex, **attrs: Any) -> Complex:
    return _product(lambda a, b: MAPPINGS["pd_op.matmul"](g, a, b, **attrs), _complex(x), _complex(y))


@maps("einsum", COMPLEX_MAPPINGS)
def _einsum(g: Graph, x: list[Complex], **attrs: Any) -> Complex:
    if len(x) != 2:
        raise Unmappable("ONNX has no complex numbers, and it has not just two operands")
    return _product(lambda a, b: MAPPINGS["pd_op.einsum"](g, [a, b], **attrs), _complex(x[0]), _complex(x[1]))


def _transformed(
    g: Graph, x: Wire | Complex, axis: int, normalization: str, forward: bool, halves: bool = False
) -> Complex:
    """Transform along one axis. With `halves`, only half of a real operand's symmetric spectrum is kept."""
    parts = [part.moveaxis(axis, -1) for part in ([x.real, x.imag] if isinstance(x, Complex) else [x])]
    first, size = parts[0], parts[0].dims[-1]
    # For any other length, ONNX Runtime's method loses half the digits.
    dtype = first.dtype if isinstance(size, int) and size.bit_count() == 1 else DType.FLOAT64
    signal = g.stack(parts, -1).reshape(-1, first.size(-1), len(parts)).cast(dtype)
    spectrum = g.op("DFT", signal, dims=(signal.dims[0], UNKNOWN, 2), onesided=int(halves)).cast(first.dtype)
    length = first.size(-1).cast(first.dtype)
    if normalization != ("backward" if forward else "forward"):
        spectrum = spectrum / (length.apply("Sqrt") if normalization == "ortho" else length)
    spectrum = spectrum.reshape(*first.sizes(0, -1), first.size(-1) / 2 + 1 if halves else first.size(-1), 2)
    return Complex(*(spectrum[..., part].moveaxis(-1, axis) for part in (0, 1)))


def _fourier(g: Graph, x: Wire | Complex, *, axes: Ints, normalization: str, forward: bool, **attrs: Any) -> Complex:
    """An inverse transform is the conjugate of the forward transform of the conjugate."""
    x = x if forward or isinstance(x, Wire) else Complex(x.real, -x.imag)
    for axis in reversed(axes):
        x = _transformed(g, x, axis, normalization, forward, isinstance(x, Wire) and attrs["onesided"])
    assert isinstance(x, Complex)
    return x if forward else Complex(x.real, -x.imag)


_for_both("fft_r2c fft_c2c", _fourier)


def _to_real(g: Graph, x: Complex, *, axes: Ints, normalization: str, forward: bool, last_dim_size: int) -> Wire:
    """The half of the spectrum that is not given mirrors the half that is."""
    if axes[:-1]:
        x = _fourier(g, x, axes=axes[:-1], normalization=normalization, forward=forward)
    axis = axes[-1]
    size = g.vector([last_dim_size or (x.real.size(axis) - 1) * 2])
    places = g.arange(size)
    sources, signs = places.at_most(size - places), (places * 2 > size).choose(g.constant(-1, x.real.dtype), 1)
    whole = Complex(x.real.take(sources, axis), x.imag.take(sources, axis) * signs.along(axis, x.real.rank))
    return _fourier(g, whole, axes=[axis], normalization=normalization, forward=forward).real


_for_both("fft_c2r", _to_real)


@maps("stft")
def _stft(g: Graph, x: Wire, window: Wire, *, n_fft: int, hop_length: int, normalized: bool, onesided: bool) -> Complex:
    frames = x.take(window_places(g, x.size(-1), n_fft, hop_length), -1) * window[:, None]
    return _transformed(g, frames, -2, "ortho" if normalized else "backward", True, onesided)
