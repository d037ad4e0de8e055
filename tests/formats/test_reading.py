"""Reading a .pdmodel: what Paddle 2.6 exported and computed, and files that are older, damaged or foreign."""

import sys

import numpy as np
import pytest

import pirc
from pirc.ir import DType
from pirc.translate.pdmodel import schema
from pirc.translate.pdmodel.descs import OldOp, OldVar
from pirc.translate.pdmodel.schema import AttrType, VarKind
from tests.formats.support import assert_as_recorded, each_model, edit, outputs_of, unpack

X = np.arange(8, dtype=np.float32).reshape(2, 4)


def replace_ops(path, *ops, **dims):
    """The model becomes these ops, from x to y. An op is (type, inputs, outputs, attrs), and `dims` declares names."""
    types = {
        int: AttrType.INT,
        float: AttrType.FLOAT,
        str: AttrType.STRING,
        tuple: AttrType.INTS,
        bool: AttrType.BOOLEAN,
    }

    def change(blocks):
        del blocks[1:]
        listed = [("feed", {"X": "feed"}, {"Out": "x"}, {}), *ops, ("fetch", {"X": "y"}, {"Out": "fetch"}, {})]
        blocks[0].ops = [
            OldOp(
                name,
                *({slot: names.split() for slot, names in side.items()} for side in sides),
                attrs,
                {key: types[type(value)] for key, value in attrs.items()},
            )
            for name, *sides, attrs in listed
        ]
        blocks[0].vars = {name: var for name, var in blocks[0].vars.items() if name in ("x", "feed", "fetch")}
        blocks[0].vars |= {name: OldVar(name, VarKind.TENSOR, DType.FLOAT32, shape) for name, shape in dims.items()}

    edit(path, change)
    return path


@pytest.fixture
def model(tmp_path):
    """One without weights."""
    return unpack("early_return", tmp_path / "old")


@each_model("2.6", but=["untranslated"])
def test_old_model_verifies_and_gives_paddles_numbers(cli, tmp_path, name):
    path = unpack(name, tmp_path)
    assert "warning" not in cli("verify", path).err
    assert_as_recorded(path, name)
    cli("opt", path, "-p", "simplify", "-o", tmp_path / "new/model.json")
    assert_as_recorded(tmp_path / "new", name)


@pytest.mark.parametrize(
    ("name", "ifs", "loops"), [("branches", 1, 0), ("branch_without_else", 1, 0), ("nested_loops", 0, 2)]
)
def test_control_flow_becomes_as_many_ops_as_the_source_had(tmp_path, name, ifs, loops):
    program = pirc.load(unpack(name, tmp_path))
    assert (len(program.find("pd_op.if")), len(program.find("pd_op.while"))) == (ifs, loops)


def test_loop_carries_only_variables_that_are_read_again(tmp_path):
    (loop,) = pirc.load(unpack("growing_loop", tmp_path)).find("pd_op.while")
    assert len(loop.results) == 1


def test_size_that_grows_in_a_loop_is_not_taken_from_the_file(tmp_path):
    assert pirc.load(unpack("growing_loop", tmp_path)).find("pd_op.fetch")[0].result.type.shape == (-1, 4)


def test_weight_that_a_run_assigns_is_kept_for_the_next(tmp_path):
    (write,) = pirc.load(unpack("counts_its_runs", tmp_path)).find("pd_op.assign_out_")
    assert write.operands[1].op.name == "builtin.parameter"


@pytest.mark.parametrize("name", ["model.pdmodel", "model", "model.pdiparams", "."])
def test_model_is_found_by_any_of_its_names(cli, tmp_path, name):
    unpack("matmul", tmp_path)
    assert cli("opt", tmp_path / name).out.count("pd_op.matmul") == 1


def test_model_and_weights_may_have_the_names_of_paddle_1(tmp_path):
    unpack("matmul", tmp_path).rename(tmp_path / "__model__")
    (tmp_path / "model.pdiparams").rename(tmp_path / "__params__")
    assert_as_recorded(tmp_path, "matmul")


def test_folder_with_both_formats_says_which_was_read(cli, tmp_path):
    for version in ("2.6", "3.3"):
        unpack("branches", tmp_path, version)
    for name in (tmp_path, tmp_path / "model"):
        assert "model.json: warning: this file was read, and not model.pdmodel" in cli("stats", name).err
    assert not cli("stats", tmp_path / "model.pdmodel").err


def test_other_commands_take_it_as_they_take_a_new_model(cli, tmp_path):
    old = unpack("matmul", tmp_path / "old").parent
    cli("opt", old, "-o", tmp_path / "new/model.json")
    assert "Only in" not in cli("diff", old, tmp_path / "new", status=None).out
    assert "saved by" not in cli("stats", old).out
    cli("reduce", old, "-o", tmp_path / "small", "--test", "grep -q matmul")
    assert pirc.load(tmp_path / "small/model.json").find("pd_op.matmul")


def test_names_of_inputs_and_outputs_stay(cli, model):
    replace_ops(model, ("relu", {"X": "x"}, {"Out": "y"}, {}), y=(-1, 4))
    text = cli("opt", model).out
    assert 'name:"x"' in text and 'name:"y"' in text


def test_single_number_keeps_its_axis_where_an_old_file_counts_on_that(model):
    total = ("reduce_sum", {"X": "x"}, {"Out": "total"}, {"reduce_all": True})
    replace_ops(model, total, ("concat", {"X": "total total"}, {"Out": "y"}, {"axis": 0}), total=(1,), y=(2,))
    assert outputs_of(pirc.load(model), x=X)[0].tolist() == [28, 28]
    replace_ops(model, total, ("relu", {"X": "total"}, {"Out": "y"}, {}), total=(1,), y=(1,))
    assert outputs_of(pirc.load(model), x=X)[0].shape == ()


def test_pad2d_of_paddle_2_0(model):
    image = ("reshape", {"X": "x"}, {"Out": "image"}, {"shape": (1, 1, -1, 4)})
    pad = ("pad2d", {"X": "image"}, {"Out": "y"}, {"paddings": (1, 0, 2, 1), "mode": "edge"})
    (got,) = outputs_of(pirc.load(replace_ops(model, image, pad, image=(1, 1, -1, 4), y=())), x=X)
    assert np.array_equal(got[0, 0], np.pad(X, [(1, 0), (2, 1)], "edge"))


def test_op_that_paddle_2_6_no_longer_has_is_read_as_its_successor(model):
    replace_ops(model, ("unsqueeze", {"X": "x"}, {"Out": "y"}, {"axes": (1,)}), y=(-1, 1, 4))
    assert outputs_of(pirc.load(model), x=X)[0].shape == (2, 1, 4)


def test_op_that_goes_by_lod_is_not_translated(cli, model):
    replace_ops(model, ("roi_align", {"X": "x", "ROIs": "x"}, {"Out": "y"}, {}), y=(-1, 4, 1, 1))
    assert "apart by LoD" in cli("stats", model).err


def test_ops_without_a_translation_stay_opaque_or_are_all_named(cli, tmp_path):
    path = unpack("untranslated", tmp_path)
    reply = cli("opt", path, "-p", "simplify")
    assert reply.out.count('"pd_old.lrn"') == 2
    assert "model.pdmodel:7: warning: the old op lrn is not translated" in reply.err
    for arguments in (("run", path, "--random-inputs"), ("opt", path, "-o", tmp_path / "new/model.json")):
        errors = cli(*arguments, "-q", status=2).err
        assert "pd_old.lrn" in errors and "pd_old.soft_relu" in errors
    assert not (tmp_path / "new/model.json").exists()


@pytest.mark.parametrize(
    ("inputs", "attrs", "reason"),
    [
        ({"X": "x"}, {"fuse_activation": "relu"}, "its attribute fuse_activation"),
        ({"X": "x", "Bias": "x"}, {}, "its input Bias"),
        ({"X": "x"}, {"axis": "last"}, "its attribute axis is missing, or is of another kind"),
        ({"X": "y"}, {}, "it reads 'y', which no op has written"),
    ],
)
def test_nothing_that_bears_on_the_result_is_dropped(cli, model, inputs, attrs, reason):
    reply = cli("opt", replace_ops(model, ("softmax", inputs, {"Out": "y"}, attrs), y=(-1, 4)))
    assert "pd_old.softmax" in reply.out and reason in reply.err


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[: len(data) // 2], "it is cut off"),
        (lambda data: b"", "it is empty"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda data: b"\x08\x07\x12\x07pytorch", "this is no .pdmodel"),
        (lambda data: data.replace(b"\x0a\x01x\x12", b"\x0a\x01z\x12", 1), "'x', which no block declares"),
        (lambda data: data.replace(b"\x1a\x05scale", b"\x1a\x05sc\xffle"), "damaged"),
        (lambda data: data.replace(b"sub_block\x10\x08\x60\x02", b"sub_block\x10\x08\x60\x01"), "two ops run block 1"),
        (lambda data: data.replace(b"\x0a\x04Mask", b"\x0a\x04Ma\xffk"), "a slot is not UTF-8"),
        (lambda data: data.replace(b"sub_block\x10\x08\x60\x02", b"sub_block\x10\x08\x60\x63"), "which is not there"),
    ],
)
def test_damaged_file_is_refused(cli, model, damage, words):
    model.write_bytes(damage(model.read_bytes()))
    assert words in cli("stats", model, status=2).err


def test_file_past_the_limit_is_refused_unread(cli, model):
    with model.open("ab") as file:
        file.truncate(1 << 30)
    assert "at most 128 MB" in cli("stats", model, status=2).err


def test_weights_of_another_model_are_refused(cli, tmp_path):
    unpack("mul", tmp_path / "other")
    path = unpack("matmul", tmp_path)
    (tmp_path / "other/model.pdiparams").replace(tmp_path / "model.pdiparams")
    assert "but the model declares a tensor<3x4xf32>" in cli("stats", path, status=2).err


def test_without_protobuf_the_error_says_how_to_install_it(cli, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.protobuf", None)
    monkeypatch.setattr(schema, "_classes", schema._classes.__wrapped__)
    assert "pip install 'pirc[pdmodel]'" in cli("stats", model, status=2).err
