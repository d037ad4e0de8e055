"""`pirc log` on a log of 500 MB that is mostly other output. Its memory must follow the largest program."""

from __future__ import annotations

import gzip
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import PIRC, measure, print_table, unpack

LOG_BYTES = 500_000_000
BUDGET_MEGABYTES = 300
_DUMP_COUNT = 12
_RECORDS = (
    "I1225 06:18:12.{0:06}  4186 allocator_facade.cc:382] [GetAllocator] place = Place(cpu) size = {0}\n"
    "I1225 06:18:12.{0:06}  4186 dygraph_functions.cc:79301] {{ Input: [],  \n Output: [( out , [{{Name: x}}])] }}\n"
    "{{'step': {0}, 'loss': 0.{0}}}\n"
)
# Under GLOG_v the executor quotes each op, and text with such lines cannot be skimmed.
_QUOTED_OP = (
    'I1225 06:18:12.770957  4186 interpreter_util.cc:1351] (%0) = "pd_op.relu" (%1) {} : (tensor<f32>) -> tensor<f32>\n'
)
_READ_LINES = "import sys\nfor line in open(sys.argv[1], encoding='utf-8'): pass"


def _write_log(path: Path, program: str, filler: str) -> None:
    with path.open("w", encoding="utf-8") as log:
        for index in range(_DUMP_COUNT):
            # Dumps with equal text would not be compared.
            dump = program.replace('"pd_op.add"', '"pd_op.add_"', 10 * index)
            log.write(f"IR {'after' if index % 4 else 'before'} pass_{index} = {dump}\n")
            log.writelines([filler] * ((LOG_BYTES // _DUMP_COUNT - len(program)) // len(filler) + 1))


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        log, packed = Path(folder, "train.log"), Path(folder, "train.log.gz")
        program = unpack("train_10k", Path(folder)).read_text(encoding="utf-8")
        filler = "".join(map(_RECORDS.format, range(100)))
        _write_log(log, program, filler)
        peer = measure([sys.executable, "-c", _READ_LINES, log]).seconds
        rows.append(("plain", measure([*PIRC, "log", log], [0])))
        with log.open("rb") as source, gzip.open(packed, "wb", compresslevel=1) as target:
            shutil.copyfileobj(source, target)
        rows.append(("gzip", measure([*PIRC, "log", packed], [0])))
        _write_log(log, program, filler + _QUOTED_OP)
        rows.append(("with quoted ops throughout", measure([*PIRC, "log", log], [0])))
    print_table(
        f"pirc log on {LOG_BYTES // 10**6} MB that hold {_DUMP_COUNT} dumps of 10,000 ops",
        ["log", "seconds", "against reading its lines in Python", "peak MB", f"under {BUDGET_MEGABYTES} MB"],
        [
            (name, seconds, seconds / peer, round(peak), "yes" if peak < BUDGET_MEGABYTES else "NO")
            for name, (seconds, peak) in rows
        ],
    )


if __name__ == "__main__":
    main()
