"""Opening a .pdmodel of 5 MB, against the same model as a model.json.

usage: python -m benchmarks.pdmodel
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import pirc
from benchmarks.measure import PIRC, best_of, print_table
from pirc.errors import Location
from pirc.translate.pdmodel.descs import decode, encode
from pirc.translate.pdmodel.schema import AttrType

SIZE = 5_000_000
# As long as the call stack that Paddle's export gives an op.
CALL_STACK = tuple(f'  File "/home/someone/project/models/layer.py", line {line}, in forward' for line in range(30))


def layers(count: int, folder: Path, has_stacks: bool) -> Path:
    """A chain of linear layers, without its weights."""
    lines = ['(%h0) = data () {name:"x"} -> tensor<-1x8xf32>']
    for at in range(count):
        lines += [
            f'(%w{at}) = builtin.parameter () {{parameter_name:"linear_{at}.w_0"}} -> tensor<8x8xf32>',
            f'(%b{at}) = builtin.parameter () {{parameter_name:"linear_{at}.b_0"}} -> tensor<8xf32>',
            f"(%p{at}) = matmul (%h{at}, %w{at})",
            f"(%s{at}) = add (%p{at}, %b{at})",
            f"(%h{at + 1}) = gelu (%s{at})",
        ]
    text = "\n".join(["{", *lines, f'(%y) = fetch (%h{count}) {{name:"y"}}', "}"])
    pirc.save(pirc.parse(text), path := folder / "model.pdmodel")
    blocks = decode(path.read_bytes(), Location(str(path)))
    for op in blocks[0].ops if has_stacks else ():
        op.attrs = {**op.attrs, "op_callstack": CALL_STACK}
        op.attr_types = {**op.attr_types, "op_callstack": AttrType.STRINGS}
    path.write_bytes(encode(blocks, Location(str(path))))
    return path


def row(has_stacks: bool, folder: Path) -> list[object]:
    """The layers are as many as fill the size."""
    count = SIZE * 100 // layers(100, folder, has_stacks).stat().st_size
    path, newer = layers(count, folder, has_stacks), folder / "new" / "model.json"
    pirc.save(pirc.load(path), newer)
    old, new = best_of([*PIRC, "opt", path], [*PIRC, "opt", newer])
    kind = "with call stacks" if has_stacks else "without"
    return [kind, f"{3 * count:,}", old.seconds, round(old.peak_megabytes), old.seconds / new.seconds]


def main() -> None:
    """Print the table."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row(has_stacks, Path(scratch)) for has_stacks in (True, False))
        print_table("Reading and printing a .pdmodel of 5 MB", ("file", "old ops", "s", "MB", "÷ model.json"), rows)


if __name__ == "__main__":
    main()
