"""Lowering a transformer of 10,000 ops to 64 ranks, and looking for a deadlock among them."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import PIRC, best_of, print_table, unpack

OP_COUNT, RANK_COUNT = 10_000, 64
_FULL_SIZES = {"4": "64", "6": "2048", "16": "4096", "32": "16384"}
_LISTED_SIZES = re.compile(r"(?<=tensor<)[\dx]+|(?<=value:\[)[\d,]+|(?<=,shape:\[)[\d,]+")


def transformer(block: str, rows: int, columns: int) -> str:
    """The training step of one small block, at full size and many times over, in stages of `rows` by `columns`."""
    block = _LISTED_SIZES.sub(lambda sizes: re.sub(r"\d+", lambda n: _FULL_SIZES.get(n[0], n[0]), sizes[0]), block)
    lines = block.splitlines(keepends=True)[1:-1]
    count, stage_size = OP_COUNT // len(lines) + 1, rows * columns
    layers, activation = [], ""
    for layer in range(count):
        first = layer * (RANK_COUNT // stage_size) // count * stage_size
        ranks = ",".join(map(str, range(first, first + stage_size)))
        text = "".join(lines).replace("[2,2],process_ids:[0,1,2,3]", f"[{rows},{columns}],process_ids:[{ranks}]")
        text = re.sub(r'(name:"\w+)', rf"\1_{layer}", re.sub(r"%(\d+)", rf"%\1_{layer}", text))
        if layer:  # its input is the block's result before it
            take = rf'\1 = "dist_op.reshard" (%39_{layer - 1}) {{}} : ({activation}) -> '
            text = re.sub(rf'(\(%10_{layer}\)) = "pd_op.data".* -> ', take, text)
        activation = re.findall(rf"\(%39_{layer}\) = .* -> (.*)", text)[0]
        layers.append(text)
    return "{\n" + "".join(layers) + "}\n"


def _rows(scratch: Path) -> Iterator[Sequence[object]]:
    block = unpack("block_parallel", scratch).read_text()
    for name, rows, columns in (("8 data × 8 tensor", 8, 8), ("4 stages of 4 × 4", 4, 4)):
        path, folder = scratch / "dist.pir", scratch / str(rows)
        path.write_text(transformer(block, rows, columns))
        commands = ["split", path, "--ranks", "-o", folder], ["check", folder], ["opt", path]
        split, check, plain = best_of(*([*PIRC, *command] for command in commands), rounds=2)
        yield name, split.seconds, split.seconds / plain.seconds, check.seconds, round(check.peak_megabytes)


def main() -> None:
    headers = ["Mesh", "`split --ranks` (s)", "× `opt` with no passes", "`check DIR` (s)", "MB"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table("10,000 ops on 64 ranks", headers, _rows(Path(scratch)))


if __name__ == "__main__":
    main()
