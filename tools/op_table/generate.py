"""Write the op table of the Paddle wheel that this interpreter has. Needs g++ and nm.

usage: PADDLE_PYTHON tools/op_table/generate.py

The table goes to pirc/ops/tables/MAJOR.MINOR.json. It holds only what Paddle's registry says;
pirc/ops/defs holds what pirc knows better.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import paddle

HERE = Path(__file__).resolve().parent
TABLES = HERE.parent.parent / "pirc" / "ops" / "tables"
WHEEL = Path(paddle.__file__).parent

API_SYMBOLS = (
    "_ZN3pir9IrContext8InstanceEv",
    "_ZN3pir9IrContext22registered_op_info_mapB5cxx11Ev",
    "_ZNK3pir6OpInfo8HasTraitENS_6TypeIdE",
    "_ZNK3pir6OpInfo16GetInterfaceImplENS_6TypeIdE",
)
TYPE_ID = re.compile(r"_ZN3pir6detail14TypeIdResolverI.*?\d+([A-Za-z]+(?:Trait|Interface))EE3id_E")
KEPT_TRAITS = ("SideEffect",)
ATTRIBUTE_KINDS = {
    "Bool": "bool", "Int32": "i32", "Int64": "i64", "Float": "f32", "Double": "f64", "Str": "str",
    "IntArray": "intarray", "DataType": "dtype", "Place": "place", "DataLayout": "layout", "Scalar": "scalar",
}  # fmt: skip


def registry_rows() -> list[list[str]]:
    """Compile the dumper against the wheel, and run it inside this process."""
    path = WHEEL / "base" / "libpaddle.so"
    library = ctypes.CDLL(str(path), mode=ctypes.RTLD_GLOBAL)
    paddle.base.libpaddle.pir.register_paddle_dialect()
    exported = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True).split()[2::3]
    type_ids = {match[1]: symbol for symbol in exported if (match := TYPE_ID.fullmatch(symbol))}

    def addresses(*symbols: str) -> Any:
        found = [ctypes.addressof(ctypes.c_char.in_dll(library, symbol)) for symbol in symbols]
        return (ctypes.c_void_p * len(found))(*found)

    headers = WHEEL / "include"
    flags = ["-I", str(headers)] if (headers / "paddle" / "pir").is_dir() else ["-DNO_HEADERS"]
    with tempfile.TemporaryDirectory() as scratch:
        dumper, rows = f"{scratch}/dumper.so", Path(scratch, "rows.tsv")
        source = str(HERE / "dump_registry.cc")
        subprocess.run(["g++", "-std=c++17", "-w", "-shared", "-fPIC", *flags, source, "-o", dumper], check=True)
        ctypes.CDLL(dumper, mode=os.RTLD_LAZY).dump(
            addresses(*API_SYMBOLS, type_ids["OpYamlInfoInterface"]),
            len(KEPT_TRAITS),
            (ctypes.c_char_p * len(KEPT_TRAITS))(*[trait.encode() for trait in KEPT_TRAITS]),
            addresses(*[type_ids[trait + "Trait"] for trait in KEPT_TRAITS]),
            bytes(rows),
        )
        return [line.split("\t") for line in rows.read_text().splitlines()]


def attribute_kind(type_name: str, data_type: str) -> str:
    """`i32`, `f32[]`, `scalar:double`, …; `?` for a C++ class that is not known here."""
    *outer, inner = re.findall(r"(\w+)Attribute", type_name) or ["?"]
    kind = ATTRIBUTE_KINDS.get(inner, "?")
    if kind == "scalar" and data_type and not outer:
        kind += f":{data_type}"
    return kind + "[]" * len(outer)


def add_slot(op: dict[str, Any], side: str, name: str, flags: dict[str, bool]) -> None:
    for key, is_set in flags.items():
        if is_set:
            op.setdefault(key, []).append(len(op[side]))
    op[side].append(name)


def collect(rows: list[list[str]]) -> dict[str, dict[str, Any]]:
    ops: dict[str, dict[str, Any]] = {}
    op: dict[str, Any] = {}
    for kind, name, *rest in rows:
        if kind == "op":
            op = ops[name] = {}
        elif kind == "trait":
            op.setdefault("traits", []).append(name)
        elif kind == "kernel":
            op.update(operands=[], results=[])
        elif kind == "attr":
            op.setdefault("attributes", {})[name] = attribute_kind(*rest)
        elif kind == "in":
            keys = ("optional_operands", "no_need_buffer", "mutable_attributes")
            add_slot(op, "operands", name, {key: flag == "1" for key, flag in zip(keys, rest[1:], strict=True)})
        elif kind == "out":
            add_slot(op, "results", name, {"optional_results": rest[1] == "1"})
        else:
            op.setdefault(kind, {})[op["results"].index(name)] = op["operands"].index(rest[0])
    return ops


def main() -> None:
    ops = collect(registry_rows())
    # One op a line, which lets pirc decode only the ops that a program uses.
    lines = [f"{json.dumps(name)}:{json.dumps(ops[name], separators=(',', ':'))}" for name in sorted(ops)]
    target = TABLES / f"{paddle.__version__.rpartition('.')[0]}.json"
    target.write_text(f'{{"paddle":"{paddle.__version__}","ops":{{\n' + ",\n".join(lines) + "\n}}\n")
    print(f"{target}: {len(ops)} ops")


if __name__ == "__main__":
    main()
