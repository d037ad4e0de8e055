"""Write what Paddle 2.6's registry says of the old ops that pirc translates.

python tools/op_table/old_ops.py    # in a Python that has paddlepaddle 2.6.2
"""

import json
import re
from pathlib import Path
from typing import Any

from paddle.base import core, framework

FOLDER = Path(__file__).parents[2] / "pirc" / "translate" / "pdmodel"
PROVENANCE = ("op_", "with_quant")
DTYPE_NAMES = {
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


def slots(entries: Any) -> list[str]:
    """`*` marks a list, and `?` a slot that may be empty."""
    return [each.name + "*" * each.duplicable + "?" * each.dispensable for each in entries]


def plain(value: Any) -> Any:
    """A value that JSON can hold."""
    if isinstance(value, list):
        return list(map(plain, value))
    return value if isinstance(value, (bool, int, float, str)) else None


def cpu_dtypes(keys: list[str]) -> list[str]:
    """From the keys of an op's kernels. Those of oneDNN do not count."""
    found = [re.search(r"data_type\[(.*?)\]", key) for key in keys if "cpu" in key and "PLAIN" in key]
    names = [match[1].removesuffix("_t").rpartition("::")[2] for match in found if match]
    return sorted({DTYPE_NAMES.get(name, name) for name in names})


def main() -> None:
    """Every op whose name is a word in the translator is written."""
    sources = [FOLDER / "ops.txt", *FOLDER.glob("*_ops.py"), FOLDER / "writer.py", FOLDER / "draft.py"]
    words = {word for path in sources for word in re.findall(r"\w+", path.read_text(encoding="utf-8"))}
    kernels = core._get_all_register_op_kernels("all")
    lines = []
    for name, op in sorted(framework.OpProtoHolder.instance().op_proto_map.items()):
        if name in words:
            defaults = sorted(core.get_op_attrs_default_value(name.encode()).items())
            facts = {
                "inputs": slots(op.inputs),
                "outputs": slots(op.outputs),
                "attributes": {each.name: each.type for each in op.attrs if not each.name.startswith(PROVENANCE)},
                "defaults": {key: plain(value) for key, value in defaults if not key.startswith(PROVENANCE)},
                "may_be_variable": [each.name for each in op.attrs if each.support_tensor],
                "dtypes": cpu_dtypes(kernels.get(name, [])),
            }
            lines.append(f"{json.dumps(name)}:{json.dumps(facts, separators=(',', ':'))}")
    (FOLDER / "old_ops.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


main()
