"""The versions of the saved format, and which ops may be added to a model of an older one.

A newer Paddle upgrades an old file with patches that are keyed on op names. An op that has changed since and has no
patch, as `leaky_relu_` has none where `leaky_relu` has, is read with attributes of the wrong width and crashes it.
"""

from __future__ import annotations

from functools import cache

from pirc.errors import Diagnostic
from pirc.ir import Program
from pirc.ops.table import OpFacts, registered

FORMATS = {"3.0": 1, "3.1": 2, "3.2": 3, "3.3": 4}  # the format version that each Paddle writes
*_, _NEW = FORMATS
NEWEST_FORMAT = FORMATS[_NEW]

# The ops in each of Paddle's patch files, by the format version that the file upgrades to.
_PATCHES = {
    2: "expand_as lp_pool2d pool2d pool3d",
    3: "kthvalue repeat_interleave repeat_interleave_with_tensor_index",
    4: "add_group_norm_silu bicubic_interp bilinear_interp group_norm group_norm_silu_xpu leaky_relu linear_interp "
    "logit moe_permute moe_unpermute nearest_interp pad3d softplus top_p_sampling trilinear_interp",
}
PATCHED_IN = {f"pd_op.{name}": version for version, names in _PATCHES.items() for name in names.split()}


def format_version(program: Program) -> int | None:
    """Return a saved model's format version, or None for a program that was read from text."""
    return None if program.saved is None else program.saved.version


def table_version(version: int) -> str:
    """Return the release that writes a format version. Format 0 comes from a development build."""
    return next((release for release, written in FORMATS.items() if written == version), _NEW)


def set_release(program: Program, release: str) -> None:
    """Mark the program as being for this release. Its attributes must have been converted already."""
    program.paddle_version = release
    if program.saved is not None:
        program.saved = program.saved._replace(version=FORMATS[release])


def release_conflict(program: Program, stated: str | None) -> list[Diagnostic]:
    """Warn if `--paddle-version` names another release than the one that the model is for."""
    if not format_version(program) or stated in (None, program.paddle_version):
        return []
    verb = "wrote" if program.saved and program.saved.document else "has the ops of"
    message = f"Paddle {program.paddle_version} {verb} this model, and --paddle-version {stated} does not change that"
    remedy = f"--target {stated} checks or converts it for that release" if stated in FORMATS else None
    return [Diagnostic("warning", program.location, message, remedy)]


def attribute_kinds(op_name: str, version: int) -> dict[str, str]:
    """The kind of each attribute of an op in a file of that version."""
    facts = registered(op_name, table_version(version))
    return facts.attributes if facts else {}


def creation_obstacle(program: Program, op_name: str) -> str | None:
    """Why a new op of this name would keep the saved program from loading in a newer Paddle; None if it would not."""
    version = format_version(program)
    return None if version is None else format_obstacle(op_name, version)


@cache
def format_obstacle(op_name: str, version: int) -> str | None:
    """Why a newer Paddle could not load this op from a file of that format, or None."""
    old, new = registered(op_name, table_version(version)), registered(op_name, _NEW)
    if table_version(version) == _NEW or old is None or op_name in PATCHED_IN:
        return None
    if new is None:
        return f"Paddle {_NEW} no longer has {op_name}, so it could not load this older model"
    if _signature(old) == _signature(new):
        return None
    return f"{op_name} has changed since this model's format, and Paddle {_NEW} has no patch to upgrade it"


def _signature(facts: OpFacts) -> object:
    return len(facts.operands), len(facts.results), facts.attributes
