"""List the forward ops that Paddle's Python API can reach on a CPU, and that have no kernel here.

python -m tools.kernel_cases.left_out    # in a Python that has paddlepaddle and pirc
"""

import re
from collections import defaultdict
from pathlib import Path

import paddle

from pirc.interp.kernels.registry import find_kernel
from pirc.ops.registry import base_name
from pirc.ops.table import VERSIONS, registered

SOURCES = ("nn/functional/*.py", "nn/layer/*.py", "vision/ops.py", "tensor/*.py", "fft.py", "signal.py")


def reachable() -> dict[str, str]:
    """Each op that the API names, and where. Some tensor methods are written in C++, and have their op's name."""
    root = Path(paddle.__file__).parent
    places = dict.fromkeys(paddle.tensor.tensor_method_func, "tensor methods")
    for path in sorted(path for pattern in SOURCES for path in root.glob(pattern)):
        called = re.findall(r"\b_(?:C|pir)_ops\.(\w+)", path.read_text(encoding="utf-8"))
        places |= dict.fromkeys(called, path.relative_to(root).as_posix())
    return places


def main() -> None:
    kernels = paddle.base.core._get_all_register_op_kernels("phi")
    # The kernels are listed under the names of the older ops.
    on_cpu = {
        paddle.base.core._get_phi_kernel_name(name)
        for name, keys in kernels.items()
        if any("cpu" in key.lower() for key in keys)
    }
    left_out, covered = defaultdict[str, set[str]](set), set[str]()
    for name, place in reachable().items():
        plain = base_name(name)
        if registered(f"pd_op.{name}", VERSIONS[0]) and plain in on_cpu:
            (covered if find_kernel(f"pd_op.{name}", ()) else left_out[place]).add(plain)
    for place, names in sorted(left_out.items()):
        print(f"{place}: {' '.join(sorted(names))}")
    print(f"{len(covered)} ops have a kernel, and {len(set().union(*left_out.values()))} have none")


if __name__ == "__main__":
    main()
