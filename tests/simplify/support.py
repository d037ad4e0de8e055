"""Each case ends in `%y`. Whether a pass rewrites it or not, the interpreter must find the numbers unchanged."""

import pirc
from pirc.analysis.verifier import verify_fully
from pirc.check.equivalence import compare
from pirc.ops.table import table_for
from tests.support import fetch, model_of

_FREE = ("builtin.parameter", "builtin.combine", "builtin.split", "data", "fetch", "full", "full_int_array")


def _run(pipeline, lines, weights):
    before = model_of("\n".join([*lines, fetch("y")]), **weights)
    after = before.clone()
    statistics = pirc.run_passes(after, pipeline, remarks=True)
    assert not [found for found in verify_fully(after, table_for(after)) if found.severity == "error"]
    assert not compare(before, after).differences
    return after, statistics


def simplified(pipeline, *lines, **weights):
    return _run(f"{pipeline},dce", lines, weights)[0]


def working_ops(program):
    return " ".join(op.short_name for op in program.walk() if op.short_name not in _FREE)


def becomes(pipeline, *lines, **weights):
    """The names of the ops that do work afterwards."""
    return working_ops(simplified(pipeline, *lines, **weights))


def refusal(pipeline, *lines, **weights):
    """The remarks of a pass that must change nothing."""
    _, statistics = _run(pipeline, lines, weights)
    assert not [entry.patterns for entry in statistics if entry.rewrites]
    return "\n".join(remark.message for entry in statistics for remark in entry.remarks)
