"""Saved models in the forms that other parts of Paddle write."""

import shutil

import numpy as np
import pytest

import pirc
from pirc.saved.weights import weights_writer
from tests.support import CORPUS, braced, data, fetch, ints, model_of, parameter

MLP = CORPUS / "models" / "mlp_33"


@pytest.fixture
def separate(tmp_path):
    """As `separate_parameters=True` saves: each file is the record of one tensor."""
    folder = tmp_path / "separate"
    folder.mkdir()
    shutil.copyfile(MLP / "model.json", folder / "__model__.json")
    for name, entry in pirc.load(MLP).weights.entries.items():
        with (folder / name).open("wb") as file:
            entry.copy_to(file)
    return folder


def test_weights_in_separate_files_are_read_and_saved_as_one(cli, separate, tmp_path):
    cli("check", MLP, separate)
    cli("opt", separate, "-o", tmp_path / "new/model.json")
    assert (tmp_path / "new/model.pdiparams").read_bytes() == (MLP / "model.pdiparams").read_bytes()


def test_separate_weights_must_all_be_there_and_are_never_overwritten(cli, separate):
    name = next(iter(pirc.load(MLP).weights))
    assert "would replace" in cli("graph", separate, "-o", separate / name, status=2).err
    (separate / name).unlink()
    assert f"there is none for '{name}'" in cli("stats", separate, status=2).err


def test_name_of_a_weight_does_not_lead_out_of_the_folder(tmp_path):
    program = model_of(parameter("w", "2xf32").replace('"w"', '"../w"') + "\n" + fetch("w"), **{"../w": np.ones(2)})
    pirc.save(program, tmp_path / "in/model.json")
    with (tmp_path / "w").open("wb") as file:
        weights_writer(program, program.weights)(file)
    (tmp_path / "in/model.pdiparams").unlink()
    assert pirc.load(tmp_path / "in").weights is None


def test_op_of_the_predictors_own_dialect_comes_back_byte_for_byte(cli, tmp_path):
    text = (MLP / "model.json").read_text().replace('"#":"1.matmul"', '"#":"onednn_op.matmul"')
    (tmp_path / "_optimized.json").write_text(text)
    cli("opt", tmp_path / "_optimized.json", "-o", tmp_path / "new/model.json")
    assert (tmp_path / "new/model.json").read_text() == text != (MLP / "model.json").read_text()


def test_folder_that_the_predictor_saved_to_still_means_its_model(cli, tmp_path):
    for name in ("model.json", "_optimized.json"):
        shutil.copyfile(MLP / "model.json", tmp_path / name)
    assert "model.json: warning: this file was read, and not _optimized.json" in cli("stats", tmp_path).err


def sliced_size(declared):
    lines = [data("x", "7x5xf32"), "(%s) = shape (%x)", ints("a", 0), ints("b", 1)]
    return [*lines, f"(%y) = slice (%s, %a, %b) {{axes:[0],decrease_axis:[0],infer_flags:[1]}} -> tensor<{declared}>"]


@pytest.mark.parametrize(("declared", "status"), [("1xi32", 0), ("2xi32", 1)])
def test_single_number_may_be_declared_with_an_axis(cli, declared, status):
    reply = cli("verify", "-", stdin=braced("\n".join(sliced_size(declared))).encode(), status=status)
    assert "pd_op.slice gives i32" in reply.err + reply.out


def test_wrong_type_in_a_model_that_paddle_translated_is_a_warning(cli, tmp_path):
    lines = ['(%x) = feed () {col:0,name:"x"} -> tensor<7x5xf32>', *sliced_size("2xi32")[1:], fetch("y")]
    pirc.save(model_of("\n".join(lines)), tmp_path / "model.json")
    reply = cli("verify", tmp_path / "model.json")
    assert "warning: %" in reply.err + reply.out
