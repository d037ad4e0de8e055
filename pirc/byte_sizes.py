"""Numbers of bytes, as users write and read them."""

from __future__ import annotations

import re

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


class Bytes(int):
    """A number of bytes, which may be given as text. `2GiB` and `2G` count in 1,024s, and `2GB` in 1,000s."""

    def __new__(cls, given: int | str) -> Bytes:
        if isinstance(given, int):
            return super().__new__(cls, given)
        found = re.fullmatch(r"([0-9]{1,30})(?:\.([0-9]{1,30}))? ?(?:([kmgt])(ib?|b)?|b)?", given.strip().lower())
        if found is None:
            raise ValueError(f"expected a size such as 1048576, 500MB or 1.5GiB, not '{given}'")
        whole, fraction, prefix, suffix = found.groups("")
        unit = (1000 if suffix == "b" else 1024) ** _POWERS[prefix]
        return super().__new__(cls, int(whole + fraction) * unit // 10 ** len(fraction))


def format_bytes(byte_count: int) -> str:
    """Format a size, as in `512 B` or `1.50 MiB`."""
    if byte_count >> 64 > 0:
        return "over 16 EiB"
    size = float(abs(byte_count))
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if size < 1024 or unit == "TiB":
            break
        size /= 1024
    return f"{'-' if byte_count < 0 else ''}{size:,.{0 if unit == 'B' else 2}f} {unit}"
