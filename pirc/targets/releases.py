"""What one release makes of another's model, and conversion between them. The op tables say what differs.

A newer Paddle patches an older file as it loads it. An older one ignores the format number, and fails on an op that it
lacks or on the width of an attribute.
"""

from __future__ import annotations

from collections.abc import Iterator

from pirc.analysis.context import AnalysisContext
from pirc.decompose import decompose
from pirc.errors import Diagnostic, PirError
from pirc.ir import Attribute, DType, Operation, Program
from pirc.ops.attributes import default_value, misfit
from pirc.ops.builder import Builder
from pirc.ops.structure import FETCH, PARAMETERS
from pirc.ops.table import OpFacts, OpTable, registered
from pirc.ops.versions import FORMATS, PATCHED_IN, format_version, set_release
from pirc.rewrite.rewriter import Rewriter
from pirc.rewrite.rule import Refusal
from pirc.saved.attributes import has_other_width
from pirc.saved.weights import Weights
from pirc.targets import faults
from pirc.targets.cure import Cure
from pirc.targets.faults import Breach, Fault
from pirc.targets.predictor import Predictor

# Older kernels work these out for themselves.
_HINTS = ("output_size",)
_NEED_WEIGHTS = ("3.0",)


def _in_version(op: Operation, version: str) -> OpFacts | None:
    facts = registered(op.name, version)
    return facts if facts and facts.fits(len(op.operands), len(op.results)) else None


def _is_patched(op: Operation, program: Program, version: str) -> bool:
    written = format_version(program)
    return written is not None and written < PATCHED_IN.get(op.name, 0) <= FORMATS[version]


def missing_ops(predictor: Predictor) -> Iterator[Operation]:
    """Yield the ops that the target lacks and another release has. An op that none has may be the user's own."""
    version, table = predictor.target.version, predictor.context.table
    for op in predictor.ops:
        is_known = table.fitting(op.name, len(op.operands), len(op.results))
        if is_known and not _in_version(op, version) and not _is_patched(op, predictor.context.program, version):
            yield op


def release_breaches(predictor: Predictor) -> Iterator[Breach]:
    """Yield the ops that keep the release from loading the model."""
    version = predictor.target.version
    missing = list(missing_ops(predictor))
    yield from (Breach(op, _missing_op_fault(op, version), decompose) for op in missing)
    for op in predictor.ops:
        if key := _refused_attribute(op, predictor.context, version):
            yield Breach(op, _attribute_fault(op, key), _convert)
    if version in _NEED_WEIGHTS and predictor.context.program.saved and not predictor.find(*PARAMETERS):
        yield from (Breach(op, faults.NO_WEIGHTS, _add_a_weight) for op in predictor.find(FETCH)[:1])
    if format_version(predictor.context.program) == 0 and predictor.ops:
        yield Breach(predictor.ops[0], faults.DEVELOPMENT_FORMAT, lambda new: convert(new.rewriter, version))


def _add_a_weight(new: Cure) -> None:
    import numpy as np

    program = new.rewriter.program
    program.weights = program.weights or Weights()
    weight = new.rewriter.parameters.make(np.zeros(1, np.float32), new.builder.tensor([1], DType.FLOAT32))
    new.keep_from_fusing(new.add(weight).result)


def _missing_op_fault(op: Operation, version: str) -> Fault:
    if registered(op.name, version):
        pattern, symptom = "an op whose operands have changed", 'throws "The size of inputs must be equal to"'
        return faults.MISSING_OP._replace(pattern=pattern, symptom=symptom)
    return faults.MISSING_OP._replace(symptom=f'throws "Ctx should have corresponding OpInfo {op.name}"')


def _refused_attribute(op: Operation, context: AnalysisContext, version: str) -> str | None:
    facts = _in_version(op, version)
    if facts is None or _is_patched(op, context.program, version):
        return None
    own = context.table.facts(op)
    for key, kind in facts.attributes.items():
        own_kind, entry = own.attributes.get(key) if own else kind, op.attrs.entries.get(key)
        if own_kind is None if entry is None else has_other_width(entry, kind, own_kind):
            return key
    return None


def _attribute_fault(op: Operation, key: str) -> Fault:
    if key in op.attrs:
        return faults.ATTRIBUTE_WIDTH._replace(symptom=f'throws "Type of attribute: {key} is not right"')
    pattern = "an op from before it had this attribute"
    return faults.ATTRIBUTE_WIDTH._replace(pattern=pattern, symptom=f'throws "{key} does not exist"')


def _convert(new: Cure) -> None:
    """The first call converts the whole model, since a file has one format."""
    if _refused_attribute(new.op, new.rewriter.context, new.predictor.target.version) is not None:
        convert(new.rewriter, new.predictor.target.version)


def convert(rewriter: Rewriter, version: str) -> None:
    """Give each op the attributes that it has in that release. Ops that the release lacks must be gone."""
    program, old_table = rewriter.program, rewriter.table
    build = Builder(program, OpTable(version))
    refusals = []
    for op in program.walk():
        own, facts = old_table.facts(op), _in_version(op, version)
        try:
            if own and facts:
                _convert_attributes(op, own, facts, build, rewriter)
        except Refusal as refusal:
            message = f"{op.name} cannot be converted for Paddle {version}: {refusal}"
            refusals.append(Diagnostic("error", program.locate(op), message))
    if refusals:
        raise PirError.of(refusals)
    set_release(program, version)
    rewriter.use_table(OpTable(version, old_table.is_exact))


def _convert_attributes(op: Operation, own: OpFacts, facts: OpFacts, build: Builder, rewriter: Rewriter) -> None:
    dropped = [key for key in own.attributes if key not in facts.attributes and key in op.attrs]
    for key in dropped:
        if key not in _HINTS and op.attrs[key] != default_value(own, key):
            raise Refusal(f"there it has no {key}")
    changes: dict[str, Attribute] = {}
    for key, kind in facts.attributes.items():
        entry = op.attrs.entries.get(key)
        if entry is None and key not in own.attributes:
            if (default := default_value(facts, key)) is None:
                raise Refusal(f"there it needs {key}")
            changes[key] = build.attribute(op.name, key, default)
        elif entry is not None and has_other_width(entry, kind, own.attributes.get(key)):
            if wanted := misfit(entry.value, kind):
                raise Refusal(f"there its {key} must be {wanted}")
            changes[key] = build.attribute(op.name, key, entry.value)
    if dropped or changes:
        rewriter.set_attrs(op, op.attrs.without(*dropped).updated(changes))
