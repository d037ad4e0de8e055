"""One target for each reader. It takes any bytes, and raises only if the reader is at fault."""

from __future__ import annotations

import gzip
import json
import lzma
import tempfile
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier import verify
from pirc.errors import Location, PirError, Source
from pirc.files import encode
from pirc.ir import Program, Value
from pirc.loading import find_programs, load
from pirc.ops.table import table_for
from pirc.passes.options import options_of
from pirc.passes.pipeline import parse_pipeline
from pirc.passes.registry import Pass, all_passes
from pirc.saved.reader import parse_model
from pirc.saved.weights import expected_weights, read_weights, weights_writer
from pirc.saved.writer import model_json
from pirc.surgery.split.programs import split_program
from pirc.surgery.split.spec import parts_from_spec
from pirc.text.parser import parse_program, parse_with_grammar_alone
from pirc.text.printer import print_program
from pirc.translate.pdmodel.descs import decode as decode_blocks
from pirc.translate.pdmodel.descs import encode as encode_blocks
from pirc.translate.pdmodel.reader import parse_pdmodel
from pirc.translate.pdmodel.writer import Writer
from tools.fuzz.findings import ROOT, Flaw

CORPUS, SAMPLES = ROOT / "tests" / "corpus", ROOT / "samples"
MOST_BYTES = 6000  # small inputs run many times faster, and hold the same faults


class Target(NamedTuple):
    read: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]
    is_json: bool = False


@contextmanager
def _may_refuse() -> Iterator[None]:
    try:
        yield
    except PirError as error:
        if error.location is None:
            raise Flaw("an error has no place", error.message) from error


@contextmanager
def _file_of(data: bytes) -> Iterator[str]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        yield file.name


def _text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def graph_of(program: Program) -> list[object]:
    """All that a reader decides, in a form that compares."""

    def value(v: Value | None) -> object:
        return v and (v.name, v.type, v.op and v.op.line, getattr(v, "attrs", None))

    return [
        (op.name, op.form, op.id, op.line, op.shape_note, op.stated_types, repr(dict(op.attrs.entries)),
         op.parent and op.parent.line, [value(v) for v in (*op.operands, *op.results)],
         [[value(v) for v in (*block.args, *block.kwargs)] for block in op.blocks])
        for op in program.walk()
    ]  # fmt: skip


def _parsed(parse: Callable[[Source], Program], text: str) -> Program | None:
    with _may_refuse():
        return parse(Source("fuzz", text))
    return None


def read_text(data: bytes) -> None:
    fast, plain = (_parsed(parse, _text_of(data)) for parse in (parse_program, parse_with_grammar_alone))
    if fast is None or plain is None:
        if fast is not plain:
            raise Flaw(f"only the {'grammar' if fast is None else 'fast path'} accepts")
        return
    if graph_of(fast) != graph_of(plain):
        raise Flaw("the fast path and the grammar give different graphs")
    verify(fast, table_for(fast, None))
    printed = print_program(fast)
    if printed != print_program(plain):
        raise Flaw("an op that keeps its text prints differently")
    if (again := _parsed(parse_program, printed)) is None:
        raise Flaw("what is printed does not parse")
    if print_program(again) != printed:
        raise Flaw("printing is not stable")


def read_log(data: bytes) -> None:
    with _may_refuse(), _file_of(data) as path:
        for dump in find_programs(path):
            with _may_refuse():
                program = dump.parse()
                verify(program, table_for(program, None))
                print_program(program.clone())


def read_model(data: bytes) -> None:
    with _may_refuse():
        program = parse_model(data.decode(errors="surrogateescape"), "fuzz")
        table = table_for(program, None)
        if all(found.severity != "error" for found in verify(program, table)):
            saved = encode(model_json(program, table)[0])
            try:
                parse_model(saved.decode(errors="surrogateescape"), "saved")
            except PirError as error:
                raise Flaw("what is saved does not load") from error


def read_pdmodel(data: bytes) -> None:
    """What reads and verifies must print, and be written or refused."""
    with _may_refuse():
        program = parse_pdmodel(data, "fuzz")
        context = AnalysisContext(program)
        print_program(program)
        if all(found.severity != "error" for found in verify(program, context.table)):
            written = encode_blocks(Writer(context).write(), program.location)
            try:
                parse_pdmodel(written, "saved")
            except PirError as error:
                raise Flaw("what is saved does not load") from error


_load_once = cache(load)


def _small_models() -> list[Path]:
    return [CORPUS / "models" / name for name in ("odd_33", "if_while_33", "mlp_33")]


def read_tensors(data: bytes) -> None:
    with _file_of(data) as path:
        for program in map(_load_once, _small_models()):
            with _may_refuse(), tempfile.SpooledTemporaryFile() as copy:
                weights = read_weights(path, expected_weights(program), program.source.path)
                dict(weights)
                weights_writer(program, weights)(copy)  # type: ignore[arg-type]
                copy.seek(0)
                if copy.read() != data:
                    raise Flaw("weights change on their way through")


def read_pipeline(data: bytes) -> None:
    with suppress(PirError):  # an argument is no file, so its errors need no place
        parse_pipeline(_text_of(data))


def _split_cases() -> list[Path]:
    return [CORPUS / "split" / name for name in ("if_33", "while_33", "concat_33", "param_out_33", "pylayer_33")]


def read_spec(data: bytes) -> None:
    for case in _split_cases():
        program = _load_once(case / "whole.pir")
        with _may_refuse():
            parts = parts_from_spec(program, Source("fuzz", _text_of(data)))
            table = table_for(program, None)
            programs = split_program(program, parts, table)
            for part in (programs.forward, programs.backward):
                if errors := [found for found in verify(part, table) if found.severity == "error"]:
                    raise Flaw("a part does not verify", case.name, *map(str, errors))


def _files(*patterns: str) -> list[bytes]:
    paths = [path for folder in (SAMPLES, CORPUS) for pattern in patterns for path in sorted(folder.rglob(pattern))]
    return [path.read_bytes() for path in paths]


def _text_seeds() -> list[bytes]:
    """Small programs, and a line for each op name as a program of its own."""
    programs = _files("*.pir")
    lines = {line.split(b'"')[1]: line for text in programs for line in text.split(b"\n") if b'" (' in line}
    return [text for text in programs if len(text) < 2500] + [b"{\n%s\n}\n" % line for line in lines.values()]


def _log_seeds() -> list[bytes]:
    pastes = _files("pastes/*.pir", "*.md")
    pieces = [log[at : at + 3000] for log in _files("*.log") for at in range(0, min(len(log), 20_000), 2500)]
    first = pastes[0][:800]
    dressed = [
        gzip.compress(first),
        lzma.compress(first),
        first.decode().encode("utf-16"),
        first.replace(b"\n", b"\r\n"),
    ]
    return pastes + pieces + dressed


def _model_seeds() -> list[bytes]:
    """Each op with the ops that it needs, as a model of its own."""
    seeds = []
    for data in _files("models/*_33/model.json"):
        document = json.loads(data)
        block = document["program"]["regions"][0]["blocks"][0]
        ops = block["ops"]
        for last in range(len(ops)):
            block["ops"], wanted = [], set[int]()
            for op in reversed(ops[: last + 1]):
                if not block["ops"] or wanted & set(_value_numbers(op["O"])):
                    block["ops"].insert(0, op)
                    wanted.update(_value_numbers(op))
            seeds.append(json.dumps(document, separators=(",", ":")).encode())
    return [seed for seed in seeds if len(seed) < MOST_BYTES]


def _pdmodel_seeds() -> list[bytes]:
    lines = gzip.decompress((CORPUS / "old_models" / "2.6.jsonl.gz").read_bytes()).splitlines()
    place = Location("seed")
    models = [b64decode(json.loads(line)["files"]["model.pdmodel"]) for line in lines]
    return [encode_blocks(decode_blocks(model, place), place) for model in models]  # without their call stacks


def _value_numbers(node: object) -> list[int]:
    if isinstance(node, dict):
        return [node["%"]] if "%" in node else _value_numbers(list(node.values()))
    return [number for item in node for number in _value_numbers(item)] if isinstance(node, list) else []


def _pipeline_seeds() -> list[bytes]:
    texts = ["simplify,inplace{mode=max}", *(entry.name for entry in all_passes())]
    for entry in all_passes():
        if isinstance(entry, Pass):
            texts += [
                f"{entry.name}{{{option.name}={option.default}}},dce".lower() for option in options_of(entry.options)
            ]
    return [text.encode() for text in texts]


def _spec_seeds() -> list[bytes]:
    cases = [json.loads((case / "case.json").read_text()) for case in _split_cases()]
    by_number = [case | case.get("values", {}) for case in cases]
    specs = [{key: spec[key] for key in spec if key not in ("result", "values")} for spec in cases + by_number]
    return [json.dumps(spec).encode() for spec in specs] + _files("*spec.json")


TARGETS = {
    "text": Target(read_text, _text_seeds),
    "logs": Target(read_log, _log_seeds),
    "model": Target(read_model, _model_seeds, is_json=True),
    "pdmodel": Target(read_pdmodel, _pdmodel_seeds),
    "weights": Target(read_tensors, lambda: _files("*.pdiparams")),
    "pipelines": Target(read_pipeline, _pipeline_seeds),
    "specs": Target(read_spec, _spec_seeds, is_json=True),
}
