"""Every recorded kernel case as an ONNX file, with ONNX Runtime's result held against Paddle's."""

import pytest

from pirc.ops.registry import base_name
from pirc.translate.onnx import LEAST_OPSET
from pirc.translate.onnx.registry import MAPPINGS
from tools.onnx_cases import PAGE, cases, unsupported_ops, verdict, with_current_list, with_open_sizes

OPSETS = range(LEAST_OPSET, 24)  # as far as the ONNX Runtime of Python 3.10 goes
LACKING = set(unsupported_ops())
CASES = {
    case.name: case
    for case in cases()
    if not any({op.short_name, base_name(op.short_name)} & LACKING for op in case.program.walk())
}
# Each holds something that ONNX has no form for, though it has the op.
REFUSED = """cast-2 gelu-1@3.3 lp_pool2d-1 shares_if-1
shares_view_shape-1 svdvals""".split()  # noqa: SIM905
NEEDS_SIZES = """dilated_same avg_pool2d-8 conv2d-4 conv2d_transpose-4 cross deformable_conv flash_attn fused_rotary
multiclass_nms3 reduce_as solve squeeze-1 temporal_shift""".split()  # noqa: SIM905


def is_among(name, prefixes):
    return any(name == prefix or name.startswith((f"{prefix}@", f"{prefix}-")) for prefix in prefixes)


@pytest.mark.parametrize("name", CASES)
def test_onnx_runtime_gives_paddles_numbers(name, tmp_path):
    found, words = verdict(CASES[name], tmp_path)
    assert found == ("refused" if is_among(name, REFUSED) else "right"), words


@pytest.mark.parametrize(
    ("name", "opset"),
    [
        (name, OPSETS[place % len(OPSETS)])
        for place, name in enumerate(CASES)
        if not is_among(name, [*REFUSED, "overhanging_conv"])  # on an open image that is too small, it throws
    ],
)
def test_it_does_so_with_open_sizes_and_in_other_opsets(name, opset, tmp_path):
    found, words = verdict(with_open_sizes(CASES[name]), tmp_path, opset)
    may_refuse = "opset" in words or is_among(name, NEEDS_SIZES)
    assert found == "right" or (found == "refused" and may_refuse), words


def test_every_mapping_is_in_some_case_or_shares_one_that_is():
    seen = {name for case in CASES.values() for op in case.program.walk() for name in (op.name, base_name(op.name))}
    tested = {mapping for name, mapping in MAPPINGS.items() if name in seen}
    elsewhere = {"pd_op.create_array_like", "pd_op.tensor_unfold"}  # in test_onnx_edges.py
    assert {name for name, mapping in MAPPINGS.items() if mapping not in tested} == elsewhere


def test_manual_lists_the_ops_that_cannot_be_exported():
    assert with_current_list(PAGE.read_text("utf-8")) == PAGE.read_text("utf-8"), (
        "run python -m tools.onnx_cases --list"
    )
