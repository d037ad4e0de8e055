"""All the cases. Their inputs come from one stream of numbers, so new modules go last."""

from importlib import import_module

from tools.kernel_cases.case import CASES

__all__ = ["CASES"]

for name in [
    "buffers",
    "elementwise",
    "layers",
    "models",
    "structure",
    "training",
    "detection",
    "tensor_methods",
    "functional",
    "runtime",
    "higher_order",
    "optimizers",
    "gradients",
    "graphs",
    "engine_differences",
]:
    import_module(f"tools.kernel_cases.{name}")
