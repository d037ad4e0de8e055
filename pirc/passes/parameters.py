"""Giving a program a new weight."""

from __future__ import annotations

from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import Any

from pirc.ir import Operation, TensorType
from pirc.ops.structure import INPUTS, OUTPUTS, PARAMETER, port_name
from pirc.rewrite.rewriter import Rewriter

_FLAGS = {"is_distributed": False, "is_parameter": True, "need_clip": True, "persistable": True, "trainable": False}


class NewParameters:
    """Models in one process share a scope, so each parameter is named after its contents."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter

    @cached_property
    def _taken(self) -> set[str]:
        return {port_name(op) for op in self._rewriter.program.find(*INPUTS, *OUTPUTS)}

    def make(self, array: Any, type: TensorType) -> Operation:
        """Store the array among the program's weights, and return the op that reads it, for the caller to insert."""
        weights = self._rewriter.program.weights
        assert weights is not None
        digest = sha256(f"{type.dtype}{type.shape}".encode())
        digest.update(array.ravel())
        stem = f"folded_{digest.hexdigest()[:16]}"
        # Equal weights stay apart, since Paddle's own passes rewrite a weight that they take to have one user.
        names = (f"{stem}_{copy}" if copy else stem for copy in count())
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        weights[name] = array
        attrs = {key: (flag,) for key, flag in _FLAGS.items()}
        return self._rewriter.build.op(PARAMETER, [], [type], {**attrs, "parameter_name": name})
