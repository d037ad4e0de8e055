"""Discrete Fourier transforms."""

from typing import Literal, TypeAlias

import numpy as np

from pirc.interp.kernels.registry import Array, Ints, kernel

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
# A real transform in the unusual direction is the conjugate of the usual one, scaled as its inverse is.
_MIRRORED: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


@kernel("pd_op.fft_c2c")
def fft_c2c(x: Array, *, axes: Ints, normalization: Norm, forward: bool) -> Array:
    return (np.fft.fftn if forward else np.fft.ifftn)(x, axes=axes, norm=normalization)


@kernel("pd_op.fft_r2c")
def fft_r2c(x: Array, *, axes: Ints, normalization: Norm, forward: bool, onesided: bool) -> Array:
    spectrum = (np.fft.rfftn if onesided else np.fft.fftn)(
        x, axes=axes, norm=normalization if forward else _MIRRORED[normalization]
    )
    return spectrum if forward else spectrum.conj()


@kernel("pd_op.fft_c2r")
def fft_c2r(x: Array, *, axes: Ints, normalization: Norm, forward: bool, last_dim_size: int) -> Array:
    sizes = [*(x.shape[axis] for axis in axes[:-1]), last_dim_size or 2 * (x.shape[axes[-1]] - 1)]
    return np.fft.irfftn(
        x.conj() if forward else x, sizes, axes, _MIRRORED[normalization] if forward else normalization
    )
