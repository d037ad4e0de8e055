"""Read, optimise and print PaddlePaddle's PIR programs.

>>> program = pirc.load("model.pir")
>>> pirc.run_passes(program, "inplace")
>>> print(pirc.print_program(program))

The names in `__all__` are the public API. Every other module may change between releases.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pirc.errors import PirError
    from pirc.interp.custom_ops import register_op
    from pirc.ir import Block, DType, Operation, Program, Region, TensorType, Type, Value, VectorType
    from pirc.jobs.optimizing import run_passes
    from pirc.jobs.outputs import save
    from pirc.loading import load, parse
    from pirc.passes.options import option
    from pirc.passes.registry import register_pass
    from pirc.rewrite.rewriter import Rewriter
    from pirc.surgery.extraction import extract
    from pirc.surgery.ports import add_outputs, rename_ports
    from pirc.surgery.shapes import set_input_shapes
    from pirc.text.printer import print_program

__all__ = [
    "Block", "DType", "Operation", "PirError", "Program", "Region", "Rewriter", "TensorType", "Type", "Value",
    "VectorType", "add_outputs", "extract", "load", "option", "parse", "print_program", "register_op",
    "register_pass", "rename_ports", "run_passes", "save", "set_input_shapes",
]  # fmt: skip

# Each name is imported on first use, so that the command line pays only for what it runs.
_HOMES = {
    "PirError": "errors",
    "add_outputs": "surgery.ports",
    "rename_ports": "surgery.ports",
    "extract": "surgery.extraction",
    "set_input_shapes": "surgery.shapes",
    "save": "jobs.outputs",
    "load": "loading",
    "parse": "loading",
    "print_program": "text.printer",
    "run_passes": "jobs.optimizing",
    "option": "passes.options",
    "register_op": "interp.custom_ops",
    "register_pass": "passes.registry",
    "Rewriter": "rewrite.rewriter",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pirc' has no attribute '{name}'")
    return getattr(import_module(f"pirc.{_HOMES.get(name, 'ir')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
