"""Edits of a model's inputs and outputs. Each result is saved, read again and run."""

import numpy as np
import pytest

import pirc
from pirc.analysis.interface import named_outputs
from tests.support import SAMPLES, data, fetch, model_of, parameter

CONVNET = SAMPLES / "convnet"
IMAGE = np.random.default_rng(0).standard_normal((2, 3, 8, 8)).astype("float32")


@pytest.fixture
def run(cli, tmp_path):
    def outputs(model, **inputs):
        np.savez(tmp_path / "in.npz", **inputs)
        cli("run", model, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
        return dict(np.load(tmp_path / "out.npz"))

    return outputs


def first(name):
    return pirc.load(CONVNET).find(name)[0].result.name


def test_head_and_tail_give_what_the_whole_does(cli, run, tmp_path):
    value, head, tail = first("pd_op.relu"), tmp_path / "head/model.json", tmp_path / "tail/model.json"
    cli("slice", CONVNET, "--value", value, "-o", head)
    cli("slice", CONVNET, "--from", value, "-o", tail)
    got, wanted = run(tail, **run(head, image=IMAGE)), run(CONVNET, image=IMAGE)
    assert list(got) == list(wanted) and np.array_equal(*got.values(), *wanted.values())
    parts = [set(pirc.load(model).weights) for model in (head, tail)]
    assert not parts[0] & parts[1] and parts[0] | parts[1] == set(pirc.load(CONVNET).weights)


def test_a_forward_slice_saved_as_a_model_fetches_its_ends(cli, tmp_path):
    cli("slice", CONVNET, "--value", first("pd_op.relu"), "--forward", "--depth", 1, "-o", tmp_path / "m.json")
    assert pirc.load(tmp_path / "m.json").block.last.name == "pd_op.fetch"


def test_renamed_with_one_more_output(cli, run, tmp_path):
    value, out = first("pd_op.conv2d"), tmp_path / "model.json"
    cli(
        "opt",
        CONVNET,
        "--rename",
        "image=x",
        "--rename",
        "fetch_name_0=y",
        "--output",
        value,
        "-p",
        "simplify",
        "-o",
        out,
    )
    assert list(run(out, x=IMAGE)) == ["y", f"value_{value[1:]}"]
    assert [op.attrs["col"] for op in pirc.load(out).find("pd_op.fetch")] == [0, 1]


@pytest.mark.parametrize(
    ("rename", "message"),
    [("imag=x", "did you mean 'image'"), ("image=fetch_name_0", "is taken"), ("image=conv2d_0.w_0", "is taken")],
)
def test_a_bad_name_is_refused(cli, tmp_path, rename, message):
    assert message in cli("opt", CONVNET, "--rename", rename, "-o", tmp_path / "m.json", status=2).err
    assert not list(tmp_path.iterdir())


def test_an_added_output_is_copied_where_it_is_named_or_overwritten(run, tmp_path):
    model = model_of(f"{data('x', '2xf32')}\n(%1) = exp (%x)\n(%2) = sqrt_ (%1)\n{fetch('2')}")
    assert pirc.add_outputs(model, ["%1", "%2", "%x"]) == ["value_1", "value_2", "value_x"]
    assert len({output.value for output in named_outputs(model)}) == 4
    pirc.save(model, tmp_path / "m.json")
    assert np.allclose(run(tmp_path / "m.json", x=np.ones(2, "float32"))["value_1"], np.e)


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        (["%2"], [], "shares a buffer with %1"),
        (["%v"], [], "must be a tensor"),
        (["%4"], ["%1"], "no output of the slice"),
    ],
)
def test_what_cannot_be_cut_is_refused(inputs, outputs, message):
    ops = (
        "(%1) = exp (%x)\n(%2) = share_data_ (%1)\n(%3) = relu_ (%2)\n(%4) = add (%1, %3)\n(%v) = builtin.combine (%4)"
    )
    with pytest.raises(pirc.PirError, match=message):
        pirc.extract(model_of(f"{data('x', '2xf32')}\n{ops}\n{fetch('4')}"), inputs=inputs, outputs=outputs)


def test_weights_are_stored_at_half_the_width(cli, run, tmp_path):
    cli("opt", CONVNET, "-p", "store-weights", "-o", tmp_path / "m.json")
    narrow = {name for name, array in pirc.load(tmp_path / "m.json").weights.items() if array.dtype == np.float16}
    assert len(narrow) == 3
    assert np.allclose(*run(tmp_path / "m.json", image=IMAGE).values(), *run(CONVNET, image=IMAGE).values(), atol=1e-2)


ROWS, IDS = data("x", "3x2xf32"), data("x", "3xi64")
PRODUCT = "(%y) = matmul (%x, %w)"


@pytest.mark.parametrize(
    ("lines", "weight", "reason"),
    [
        ((ROWS, PRODUCT), [[1], [1e6]], "too large"),
        ((ROWS, PRODUCT), [[1], [1e-7]], "too small"),
        ((ROWS, "(%y) = divide (%x, %w)"), [0.1, 0.3], "does not use it as a layer's weight"),
        ((IDS, "(%y) = embedding (%x, %w)"), [[2049, 1], [2, 3]], "whole numbers"),
        ((data("x", "3x1xf32"), PRODUCT), [[0.1, 0.3]], "does not use it as a layer's weight"),
        ((ROWS, "(%p) = matmul (%x, %w)\n(%y) = cos (%p)"), [[0.1, 0.3], [0.2, 0.7]], "large angle"),
        ((IDS, "(%p) = embedding (%x, %w)\n(%y) = cast (%p) {dtype:int64}"), [[0.1, 0.3], [0.2, 0.7]], "edge"),
    ],
)
def test_a_weight_that_float16_would_spoil_stays(lines, weight, reason):
    declared = parameter("w", "x".join([*map(str, np.shape(weight)), "f32"]))
    model = model_of("\n".join([declared, *lines, fetch("y")]), w=weight)
    (statistics,) = pirc.run_passes(model, "store-weights", remarks=True)
    assert not statistics.rewrites and reason in statistics.remarks[0].message


def test_outputs_keep_their_order_where_fetches_are_out_of_order():
    def by_column(program):
        return [op.attrs["name"] for op in sorted(program.find("pd_op.fetch"), key=lambda op: op.attrs["col"])]

    body = "(%r) = relu (%x)\n(%a) = exp (%r)\n(%b) = tanh (%r)"
    program = model_of(f"{data('x', '2xf32')}\n{body}\n{fetch('b')}\n{fetch('a')}")
    for op, column in zip(program.find("pd_op.fetch"), (1, 0), strict=True):
        op.attrs = op.attrs.updated({"col": column})
    relu = program.find("pd_op.relu")[0].result.name
    assert by_column(pirc.extract(program, inputs=[relu])) == ["a", "b"]
    added = pirc.add_outputs(program, [relu])
    assert by_column(program) == ["a", "b", *added]
