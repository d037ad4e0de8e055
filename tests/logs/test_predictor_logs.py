"""`check LOG` on what the predictor of Paddle 3.3.1 printed, with oneDNN, under `switch_ir_debug`."""

import json
import lzma
from pathlib import Path

import pytest

import pirc
from tests.support import braced, data, fetch

DATA = Path(__file__).parent / "data"
ENCODER = lzma.decompress((DATA / "predictor_encoder.log.xz").read_bytes())


def verdicts(cli, log, status=0):
    passes = json.loads(cli("check", "-", "--json", "--trials", 1, stdin=log, status=status).out)["passes"]
    return [entry["not_checked"]["message"] if entry["equal"] is None else entry["equal"] for entry in passes]


@pytest.mark.parametrize(("name", "count"), [("predictor_encoder", 9), ("predictor_activations", 12)])
def test_every_pass_of_a_right_log_is_equal(cli, name, count):
    assert verdicts(cli, (DATA / f"{name}.log.xz").read_bytes()) == [True] * count


@pytest.mark.parametrize(
    ("right", "wrong", "passes_before"),
    [("matmul_alpha:0.353553", "matmul_alpha:0.5", 0), ('fuse_activation:"gelu"', 'fuse_activation:"relu"', 5)],
)
def test_the_pass_that_sets_an_attribute_wrongly_is_named(cli, right, wrong, passes_before):
    assert verdicts(cli, ENCODER.replace(right.encode(), wrong.encode()), 1) == [True] * passes_before + [False]


def test_a_quantised_op_is_not_taken_for_the_plain_one(cli):
    found = verdicts(cli, ENCODER.replace(b"scale_weights:[1]", b"scale_weights:[127]"))
    assert found[:5] == [True] * 4 + ["onednn_op.fc cannot be run: pirc does not model its scale_weights:[127]"]


def test_a_folded_shape_keeps_its_value_and_a_folded_weight_is_unknown(cli):
    def dump(title, shape, weight, last):
        lines = [
            data("x", "2x6xf32"),
            shape,
            f'(%w) = builtin.parameter () {{parameter_name:"{weight}"}} -> tensor<4xf32>',
        ]
        lines += [
            "(%r) = reshape (%x, %s) -> tensor<3x4xf32>",
            f"(%y) = {last} (%r, %w)",
            '(%o) = fetch (%y) {name:"y"}',
        ]
        return f"IR {title} = {pirc.print_program(pirc.parse(braced(chr(10).join(lines))))}"

    literal = "(%s) = full_int_array () {value:[3,4]}"
    folded = '(%s) = builtin.constant () {value:"constant_folding@_1"} -> tensor<2xi64>'
    log = (
        dump("before a", literal, "w", "add")
        + dump("after a", folded, "v", "add")
        + dump("after b", folded, "v", "add_")
    )
    assert verdicts(cli, log.encode()) == ["it computes weights that a log does not hold, such as 'v'", True]


def test_a_channel_shuffle_is_the_reshapes_and_transpose_that_it_replaced(cli, tmp_path):
    plain = """(%s) = full_int_array () {value:[1,2,3,1,1]}
        (%a) = reshape (%x, %s)
        (%b) = transpose (%a) {perm:[0,2,1,3,4]}
        (%t) = full_int_array () {value:[1,6,1,1]}
        (%y) = reshape (%b, %t)"""
    fused = '(%y) = "onednn_op.shuffle_channel" (%x) {group:GROUP} : (tensor<1x6x1x1xf32>) -> tensor<1x6x1x1xf32>'
    for name, ops in (("plain", plain), ("2", fused.replace("GROUP", "2")), ("3", fused.replace("GROUP", "3"))):
        (tmp_path / name).write_text(braced(f"{data('x', '1x6x1x1xf32')}\n{ops}\n{fetch('y')}"))
    cli("check", tmp_path / "plain", tmp_path / "2")
    cli("check", tmp_path / "plain", tmp_path / "3", status=1)
