"""Record small models with the Paddle that is installed: python -m tools.old_models

Paddle 2.6 writes tests/corpus/old_models/2.6.jsonl.gz, which the reader is tested on. Paddle 3.3 exports the same
functions to 3.3.jsonl.gz, for the writer. A line holds a model's files, and what Paddle computes from three inputs.
"""

import gzip
import json
import sys
import tempfile
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from tools.kernel_cases.recorder import encoded
from tools.old_models.functions import FUNCTIONS
from tools.old_models.single_ops import CASES

TARGET = Path(__file__).parents[2] / "tests" / "corpus" / "old_models" / f"{paddle.__version__[:3]}.jsonl.gz"
_RANDOM = np.random.default_rng(0)
INPUTS = [(_RANDOM.uniform(-2, 2, (rows, 4)).round(2) + shift).astype("f") for rows, shift in ((2, 1), (3, -1), (5, 0))]


def _export_function(function: Callable[[Any], Any], prefix: str) -> None:
    paddle.disable_static()
    specs = [paddle.static.InputSpec([-1, 4], "float32", "x")]
    paddle.jit.save(paddle.jit.to_static(function, specs, full_graph=True), prefix)


def _export_ops(build: Callable[[Any], Any], prefix: str) -> None:
    paddle.enable_static()
    main, startup, executor = (
        paddle.static.Program(),
        paddle.static.Program(),
        paddle.static.Executor(paddle.CPUPlace()),
    )
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        x = paddle.static.data("x", [-1, 4])
        outputs = paddle.utils.flatten(build(x))
        executor.run(startup)
        # Paddle's own export would drop the assignments whose results no output needs.
        paddle.static.io.prepend_feed_ops(main, ["x"])
        paddle.static.io.append_fetch_ops(main, [output.name for output in outputs])
        Path(f"{prefix}.pdmodel").write_bytes(main.desc.serialize_to_string())
        if weights := paddle.static.io._serialize_persistables(main, executor):
            Path(f"{prefix}.pdiparams").write_bytes(weights)


def _run(prefix: str, x: Any) -> list[dict[str, Any]]:
    paddle.enable_static()
    with paddle.static.scope_guard(paddle.static.Scope()):
        executor = paddle.static.Executor(paddle.CPUPlace())
        program, _, outputs = paddle.static.load_inference_model(prefix, executor)
        return [encoded(np.array(each)) for each in executor.run(program, {"x": x.copy()}, outputs, return_numpy=False)]


def _without_paths(path: Path) -> bytes:
    """Call stacks hold the paths of this machine."""
    if path.suffix != ".pdmodel":
        return path.read_bytes()
    program = paddle.base.core.ProgramDesc(path.read_bytes())
    for block in map(program.block, range(program.num_blocks())):
        for op in map(block.op, range(block.op_size())):
            op._set_attr("op_callstack", ["somewhere"])
    return bytes(program.serialize_to_string())


def main() -> None:
    """A model that Paddle cannot export or run is left out."""
    paddle.seed(0)
    exports = {function.__name__: partial(_export_function, function) for function in FUNCTIONS}
    if TARGET.name.startswith("2"):
        exports |= {name: partial(_export_ops, build) for name, build in CASES.items()}
    lines = []
    for name, export in exports.items():
        with tempfile.TemporaryDirectory() as folder:
            try:
                export(prefix := f"{folder}/model")
                runs = [{"x": encoded(x), "outputs": _run(prefix, x)} for x in INPUTS]
            except Exception as error:
                print(f"{name}: not recorded: {' '.join(str(error).split())[-200:]}", file=sys.stderr)
                continue
            paths = [path for path in sorted(Path(folder).iterdir()) if path.suffix != ".info"]
            files = {path.name: b64encode(_without_paths(path)).decode() for path in paths}
            lines.append(json.dumps({"name": name, "files": files, "runs": runs}))
    TARGET.parent.mkdir(exist_ok=True)
    TARGET.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
    print(f"{TARGET.name}: {len(lines)} of {len(exports)} models")


main()
