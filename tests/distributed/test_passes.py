"""`mix2dist` and `dist2dense` against Paddle's output, and where they must do better."""

import re

import numpy as np
import pytest

import pirc
from pirc.interp.interpreter import run
from pirc.ops.constants import constant_ints
from tests.distributed.support import DATA, before, replaced
from tests.support import CORPUS, SAMPLES, case_id, cases, read

PIPELINES = {"mix2dist": "mix2dist", "dist2dense": "dist2dense{mode=paddle}"}
FOLDERS = [*cases("passes/mix2dist/*"), *cases("passes/dist2dense/*")]


def lowered(text, pipeline="dist2dense", **options):
    program = pirc.parse(text)
    warnings = [warning for entry in pirc.run_passes(program, pipeline, **options) for warning in entry.warnings]
    return program, [warning.message for warning in warnings]


def refusal(text, pipeline):
    """Also holds the pass to leaving the program as it was."""
    program = pirc.parse(text)
    with pytest.raises(pirc.PirError) as caught:
        pirc.run_passes(program, pipeline)
    assert pirc.print_program(program) == text
    return f"{caught.value.location.line}: {caught.value.message}"


def shapes_told(program, name="pd_op.reshape"):
    return [constant_ints(op.operands[1]) for op in program.find(name)]


@pytest.mark.parametrize("folder", [folder for folder in FOLDERS if (folder / "after.pir").exists()], ids=case_id)
def test_output_is_paddles(cli, folder):
    reply = cli("opt", folder / "before.pir", "-p", PIPELINES[folder.parent.name], "--renumber")
    assert reply.out == read(folder / "after.pir")


@pytest.mark.parametrize(
    ("pass_name", "case", "expected"),
    [
        ("mix2dist", "error_second_use", "3: .* %0 is also used by pd_op.exp at line 4"),
        ("mix2dist", "error_sharded_intermediate", "4: .* computed by pd_op.exp, so it can only be replicated"),
        ("mix2dist", "uniform_sharded_33", "6: .* computed by pd_op.uniform"),
        ("mix2dist", "twice_33", "4: .* annotated already, on line 3"),
        ("dist2dense", "error_computed_shape", "5: .*pd_op.reshape .* comes from pd_op.data"),
        ("dist2dense", "gaussian_computed_33", "15: .*pd_op.gaussian .* comes from pd_op.stack"),
    ],
)
def test_what_paddle_refuses_is_refused(pass_name, case, expected):
    assert re.match(expected, refusal(before(pass_name, case), PIPELINES[pass_name]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (before("dist2dense", "reshard_remains"), "5: dist_op.reshard turns %2 .* lack the reduce_scatter"),
        (before("dist2dense", "uneven"), r"9: pd_op.relu wants %0 as \[Replicate\], but it is \[Shard\(1\)\]"),
        (before("dist2dense", "dist_reshape_33"), "3: dist_op.dist_reshape has no meaning"),
        (before("mix2dist", "replicated"), r"\d: dist_op.shard_tensor has no meaning"),
        (read(DATA / "loop_changes_layout.pir"), "10: pd_op.tanh wants %arg_1"),
        (
            replaced(before("dist2dense", "local_views"), "operand(0):{<#AttrNull>}", "operand(0):{new}"),
            "4: pirc cannot",
        ),
    ],
    ids=["reshard", "implied", "dist_reshape", "annotation", "loop", "unreadable"],
)
def test_missing_communication_is_refused_by_default_and_warned_of_in_paddles_mode(text, expected):
    message = refusal(text, "dist2dense")
    assert re.match(expected, message)
    assert message.partition(": ")[2] in lowered(text, "dist2dense{mode=paddle}")[1]


def test_paddles_mode_prints_a_loop_that_no_longer_verifies(cli):
    reply = cli("opt", DATA / "loop_changes_layout.pir", "-p", "dist2dense{mode=paddle}")
    assert reply.out == read(DATA / "loop_changes_layout_after_paddle.pir")
    assert "the dense program does not verify" in reply.err


def test_reshard_that_paddle_left_on_dense_tensors_is_refused():
    text = read(CORPUS / "passes/dist2dense/reshard_remains/after.pir")
    assert refusal(text, "dist2dense") == "5: dist_op.reshard has no meaning on dense tensors"


def test_vector_whose_pieces_disagree_is_refused():
    text = before("dist2dense", "vectors_33")
    combine = next(line for line in text.split("\n") if "builtin.combine" in line)
    whole = combine.partition(" -> ")[0] + " -> vec[tensor<4x3xf32>,tensor<4x3xf32>]"
    text = "\n".join([text[: text.index(combine)] + whole, "}", ""])
    assert "with local shapes, builtin.combine" in refusal(text, "dist2dense")


@pytest.mark.parametrize("name", ["ancestors_combine", "ancestors_null", "while_dense_counter"])
def test_mix2dist_takes_what_paddle_crashes_on(name):
    program, _ = lowered(read(DATA / f"{name}.pir"), "mix2dist")
    assert not program.find("dist_op.shard_tensor")
    assert all("pd_dist" in op.result.type.text for op in program.find("pd_op.data"))
    assert not any("op_dist_attr" in op.attrs for op in program.find("builtin.combine"))


def test_annotation_of_another_shape_is_refused():
    text = replaced(before("mix2dist", "unused_33"), "-> pd_dist.tensor<4x4", "-> pd_dist.tensor<8x4")
    assert "the shape and dtype of %2" in refusal(text, "mix2dist")


def test_unused_parameter_stays_if_it_is_an_output():
    program, _ = lowered(before("mix2dist", "unused_33"), "mix2dist", outputs=["%3"])
    assert len(program.find("builtin.parameter")) == 1


def test_mix2dist_twice_changes_nothing():
    program, _ = lowered(before("mix2dist", "mlp_backward"), "mix2dist")
    assert pirc.run_passes(program, "mix2dist")[0].rewrites == 0


def test_long_chain_of_ancestors_is_replicated():
    annotation = next(line for line in read(DATA / "ancestors_combine.pir").split("\n") if "shard_tensor" in line)
    lines = ['(%0) = "pd_op.data" () {name:"x"} : () -> tensor<8x6xf32>']
    lines += [f'(%{n + 1}) = "pd_op.exp" (%{n}) {{}} : (tensor<8x6xf32>) -> tensor<8x6xf32>' for n in range(3000)]
    lines.append(re.sub(r"\(%\d+\)(.*?)\(%\d+\)", r"(%3001)\1(%3000)", annotation, count=1))
    program, _ = lowered("\n".join(["{", *lines, "}"]), "mix2dist")
    assert program.block.first.result.type.layout.is_replicated


@pytest.mark.parametrize(
    ("case", "name", "shape"),
    [("dynamic_reshape2_33", "pd_op.reshape", (0, 0, 2, 3)), ("reshape_inplace_33", "pd_op.reshape_", (2, 2, 3))],
)
def test_shape_that_paddle_gets_wrong_is_right_by_default(case, name, shape):
    assert shapes_told(lowered(before("dist2dense", case))[0], name) == [shape]
    assert "does not give its local shape" in lowered(before("dist2dense", case), "dist2dense{mode=paddle}")[1][0]


def test_shared_shape_constant_keeps_its_value_for_other_users():
    text = before("dist2dense", "data_parallel_v30")
    constant_type = re.search(r"-> (pd_dist.tensor<3xi64.*)", text)[1]
    text = (
        text[: text.rindex("}")]
        + f'    () = "builtin.shadow_output" (%3) {{output_name:"s"}} : ({constant_type}) -> \n}}\n'
    )
    program, _ = lowered(text)
    assert shapes_told(program) == [(4, 2, 3)]
    assert constant_ints(program.block.last.operands[0]) == (8, 2, 3)
    assert "also reads %3" in lowered(text, "dist2dense{mode=paddle}")[1][0]


def test_fetch_and_full_take_local_shapes():
    text = before("dist2dense", "data_parallel_v30")
    rows = re.search(r"-> (pd_dist.tensor<8x4.*)", text)[1]
    full = f'(%0) = "pd_op.full" () {{shape:[8,4],value:1}} : () -> {rows}'
    program, _ = lowered(f'{{\n{full}\n(%1) = "pd_op.fetch" (%0) {{col:0,name:"y"}} : ({rows}) -> tensor<8x4xf32>\n}}')
    assert program.block.first.attrs["shape"] == program.block.last.result.type.shape == (4, 4)


def test_sharded_weight_of_a_saved_model_is_refused():
    program = pirc.parse(before("dist2dense", "partial"))
    program.weights = {"w": np.zeros((8, 6))}
    with pytest.raises(pirc.PirError, match="holds it whole"):
        pirc.run_passes(program, "dist2dense")


def test_ranks_together_compute_the_global_result():
    program, warnings = lowered(read(SAMPLES / "column_parallel.pir"), "mix2dist,dist2dense")
    generator = np.random.default_rng(0)
    x, w = (generator.normal(size=shape).astype("float32") for shape in ((128, 64), (64, 256)))
    pieces = [
        [run(program, {"x": rows, "w1": columns}).outputs["output_0"] for columns in np.split(w, 2, axis=1)]
        for rows in np.split(x, 2)
    ]
    whole = np.concatenate([np.concatenate(row, axis=1) for row in pieces])
    np.testing.assert_allclose(whole, np.maximum(x @ w, 0).reshape(128, 8, 32), atol=1e-4)
    assert warnings == []
