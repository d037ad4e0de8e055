"""Compare every kernel with Paddle on edge values and other dtypes.

    python -m tools.kernel_cases.sweep [--verbose] [NAME…]    # in a Python that has paddlepaddle and pirc

Each case is run again in each variation. A variation that differs and is not implementation-defined is printed and
joins tests/interp/recorded/edges.jsonl.gz, so the tests fail until it is mended. Exits 1 if there is one.
"""

import argparse
import gzip
import json
import sys
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pirc import PirError
from tools.kernel_cases.case import Array, Case
from tools.kernel_cases.catalogue import CASES
from tools.kernel_cases.recorder import recordings
from tools.kernel_cases.replay import FOLDER, read_cases, replay

Variation = Callable[[Array, np.random.Generator], Array]


def drawn_from(*numbers: float) -> Variation:
    return lambda array, random: np.asarray(random.choice(numbers, array.shape), array.dtype)


def sprinkled_with(*numbers: float) -> Variation:
    return lambda array, random: np.where(random.random(array.shape) < 0.25, drawn_from(*numbers)(array, random), array)


def as_dtype(dtype: str, factor: int = 1) -> Variation:
    return lambda array, _: np.asarray(array * factor).astype("int64" if factor > 1 else dtype).astype(dtype)


VARIATIONS: dict[str, Variation] = {
    "kinks": drawn_from(0, -0.0, 0.5, -0.5, 1, -1, 2, 2.5, 3, -3, 6),
    "shares": drawn_from(0, 0.25, 0.5, 1),
    "large": sprinkled_with(20, -20, 70, -70, 100, -100),
    "huge": sprinkled_with(3e9, 1e19),
    "tiny": lambda array, _: np.asarray(array * 1e-6, array.dtype),
    "infinite": sprinkled_with(np.inf, -np.inf),
    "nan": sprinkled_with(np.nan),
    "empty": lambda array, _: array[:0] if array.ndim > 1 else array,
    "scalar": lambda array, _: np.asarray(array.flat[0]) if array.size else array,
    "long": lambda array, random: sprinkled_with(2**24 + 1, 2**53 + 1, -(2**40) - 1)(
        as_dtype("int64", 3)(array, random), random
    ),
    "signed": lambda array, random: sprinkled_with(-1, -7, 0, 70)(as_dtype("int32", 3)(array, random), random),
    **{dtype: as_dtype(dtype) for dtype in ("float64", "float16", "complex64")},
    **{dtype: as_dtype(dtype, 3) for dtype in ("int64", "int32", "int8", "uint8", "bool")},
}


def varied(case: Case, name: str) -> Case:
    random = np.random.default_rng(zlib.crc32(case.name.encode()))
    # Beside floats, integers are indices and sizes.
    kinds = "f" if any(array.dtype.kind == "f" for array in case.inputs) else "i" if name in ("long", "signed") else ""
    inputs = tuple(VARIATIONS[name](array, random) if array.dtype.kind in kinds else array for array in case.inputs)
    return replace(
        case,
        name=f"{case.name}-{name}",
        inputs=inputs,
        has_gradients=case.has_gradients and name in ("kinks", "float64"),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only the variations whose names hold one of these")
    parser.add_argument("--verbose", action="store_true", help="also print what is excused or refused")
    arguments = parser.parse_args()
    sources = [case for case in CASES if not case.is_random and case.inputs]
    cases = [varied(case, name) for case in sources for name in VARIATIONS]
    cases = [case for case in cases if any(name in case.name for name in arguments.names or [""])]
    target, counts = FOLDER / "edges.jsonl.gz", Counter[str]()
    kept: dict[str, Any] = {case["name"]: case for case in read_cases(target)} if target.exists() else {}
    for _, recorded in recordings(cases):
        if isinstance(recorded, Exception):
            counts["refused by Paddle"] += 1
            continue
        if recorded["updated"]:
            continue  # a whole training step, which magnifies rounding
        try:
            difference, excuse = replay(recorded)
        except PirError as error:
            # Nothing is folded then. Paddle checks less, and often reads outside a tensor where pirc refuses.
            counts["refused by pirc"] += 1
            if arguments.verbose:
                print(f"{recorded['name']}: refused: {error.message}")
            continue
        counts["equal" if not difference else "implementation-defined" if excuse else "different"] += 1
        if difference and (arguments.verbose or not excuse):
            print(
                f"{recorded['name']}: {difference}" + (f" (implementation-defined: {excuse})" if excuse else ""),
                flush=True,
            )
        if difference and not excuse:
            kept[recorded["name"]] = recorded
    lines = (json.dumps(kept[name], separators=(",", ":")) for name in sorted(kept))
    target.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
    return int(counts["different"] > 0)


if __name__ == "__main__":
    sys.exit(main())
