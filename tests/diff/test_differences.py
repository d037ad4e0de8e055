import json
import shutil

import pytest

import pirc
from pirc.diff import compare
from tests.diff.programs import program, text_of
from tests.support import CORPUS, SAMPLES, case_id, cases, read

LOOP = read(SAMPLES / "while_if.pir")
BACKWARD = read(CORPUS / "programs/3.3/dy2st_backward_kw.pir")


def differences(before, after, **options):
    """For each changed op, its name and what changed. Nothing may be added or removed."""
    before, after = (pirc.parse(side) if isinstance(side, str) else side for side in (before, after))
    comparison = compare(before, after, **options)
    assert not comparison.added and not comparison.removed
    return [(change.after.name, *(d[:2] for d in change.differences)) for change in comparison.changed]


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ('"pd_op.cos"', '"pd_op.tan"', [("pd_op.tan", ("name", None))]),
        ("value:5", "value:6", [("pd_op.full", ("attribute", "value"))]),
        ('"pd_op.square" (%6)', '"pd_op.square" (%0)', [("pd_op.square", ("operand", 0))]),
        ('"pd_op.sin" (%arg_1)', '"pd_op.sin" (%0)', [("pd_op.sin", ("operand", 0))]),
        ('"pd_op.add" (%arg_0, %3)', '"pd_op.add" (%3, %arg_0)', [("pd_op.add", ("operand", 0), ("operand", 1))]),
        ("-> tensor<3x7xf32>\n}", "-> tensor<3x7xf64>\n}", [("pd_op.square", ("type", 0))]),
        (
            "^%arg_0 {stop_gradient:true}",
            "^%arg_0 {stop_gradient:false}",
            [("pd_op.while", ("attribute", "stop_gradient of %arg_0"))],
        ),
    ],
)
def test_one_edit_is_one_change(old, new, expected):
    assert differences(LOOP, LOOP.replace(old, new)) == expected


def test_another_result_of_the_same_op_is_a_rewiring():
    text = read(SAMPLES / "mlp.pir").replace("2x16xu8", "2x16xf32")
    assert differences(text, text.replace("(%9, %2)", "(%10, %2)")) == [("pd_op.matmul", ("operand", 0))]


def test_swapped_branches_differ():
    swapped = LOOP.replace("pd_op.sin", "SIN").replace("pd_op.cos", "pd_op.sin").replace("SIN", "pd_op.cos")
    assert compare(pirc.parse(LOOP), pirc.parse(swapped)).differs


def test_an_op_hoisted_out_of_a_region_is_one_change():
    after = pirc.parse(LOOP)
    sin, branch = after.find("pd_op.sin")[0], after.find("pd_op.if")[0]
    sin.block.remove(sin)
    branch.block.insert_before(branch, sin)
    assert differences(LOOP, after) == [("pd_op.sin", ("region", None))]


def test_one_more_item_in_a_long_list_is_one_difference():
    inputs, names = [f"x{i} = data" for i in range(50)], [f"x{i}" for i in range(50)]
    before = program(*inputs, "v = builtin.combine " + " ".join(names[:20] + names[21:]))
    after = program(*inputs, "v = builtin.combine " + " ".join(names))
    assert differences(before, after) == [("builtin.combine", ("operand", 20))]


@pytest.mark.parametrize(
    "old, new",
    [
        ("{perm:[0,1,2,3]}", "{perm:[0,2,1,3]}"),
        ('{note:"a,k:1,j:2,z"}', '{note:"a,j:2,k:1,z"}'),
        ('{note:"a,origin_id:1,b"}', '{note:"a,origin_id:2,b"}'),
        ("{value:0}", "{value:-0}"),
        ("{value:1}", "{value:true}"),
        ("{value:1}", "{}"),
    ],
)
def test_attributes_that_only_look_alike_differ(old, new):
    assert len(differences(program(f"x = full {old}"), program(f"x = full {new}"))) == 1


def test_ignored_attributes_make_no_difference():
    before, after = program("x = full {a:1,b:2}"), program("x = full {b:3}")
    assert differences(before, after, ignore_attrs=["a"]) == [("pd_op.full", ("attribute", "b"))]
    assert differences(before, after, ignore_attrs=["a", "b"]) == []


def test_the_spelling_of_an_era_is_no_difference():
    old = (
        '{\n (%0) = "pd_op.full" () {dtype:(pd_op.DataType)float32,is_persisable:[false],'
        "place:(pd_op.Place)Place(cpu),shape:(pd_op.IntArray)[1],value:(Float)0.5} : () -> pd_op.tensor<1xf32>\n}\n"
    )
    new = (
        '{\n    (%0) = "pd_op.full" () {dtype:float32,persistable:[false],place:Place(cpu),shape:[1],value:0.5}'
        " : () -> tensor<1xf32>\n}\n"
    )
    assert differences(old, new) == []
    assert differences(old, new.replace("0.5", "0.25")) == [("pd_op.full", ("attribute", "value"))]


def test_a_renamed_keyword_argument_is_one_change():
    name = next(kwarg.name for kwarg in pirc.parse(BACKWARD).block.kwargs if kwarg.uses and "middle" in kwarg.name)
    after = pirc.parse(BACKWARD)
    next(kwarg for kwarg in after.block.kwargs if kwarg.name == name).name = "%kwarg_other"
    assert differences(BACKWARD, after) == [("^kw", ("name", None))]


def test_an_unused_keyword_argument_counts():
    comparison = compare(pirc.parse(BACKWARD), pirc.parse(BACKWARD.replace("^kw:\n", "^kw:\n %kwarg_extra {}\n")))
    assert [op.result.name for op in comparison.added] == ["%kwarg_extra"]


@pytest.mark.parametrize("folder", cases("inplace/*"), ids=case_id)
def test_an_inplace_variant_is_one_change(folder):
    found = differences(pirc.load(folder / "before.pir"), pirc.load(folder / "after.pir"))
    assert [change[1:] for change in found] == [(("name", None),)] * json.loads(read(folder / "case.json"))["inplaced"]


@pytest.mark.parametrize(
    "first, second, is_difference",
    [
        ("a = exp x", "b = relu x", False),
        ("a = exp y", "b = relu_ x", False),
        ("a = shape x", "b = relu_ x", False),
        ("a = exp x", "b = relu_ x", True),
        ("a = exp view", "b = relu_ x", True),
        ("a = exp_ view", "b = relu_ x", True),
        ("a = exp x", "b = custom_op.unknown x", True),
        ("a = bernoulli x", "b = bernoulli y", True),
        ("a = print x", "b = print y", True),
        ('builtin.shadow_output x {output_name:"a"}', 'builtin.shadow_output y {output_name:"b"}', False),
    ],
)
def test_a_move_counts_only_across_what_it_depends_on(first, second, is_difference):
    start = ["x = data", "y = data", "view = share_data_ x"]
    before, after = program(*start, first, second), program(*start, second, first)
    for sides in ((before, after), (after, before)):
        assert [change[1:] for change in differences(*sides)] == [(("order", None),)] * is_difference
        assert len(differences(*sides, ordered=True)) == 1


def test_a_move_across_a_write_inside_a_region_counts():
    text = LOOP.replace('"pd_op.sin" (%arg_1)', '"pd_op.sin_" (%0)').replace('square" (%6)', 'square" (%0)')
    after = pirc.parse(text)
    square = after.block.last
    after.block.remove(square)
    after.block.insert_before(after.block.last, square)
    assert differences(text, after) == [("pd_op.square", ("order", None))]


def test_the_free_values_of_fragments_pair_whatever_their_numbers():
    lines = text_of("x = data", "y = data", "a = add x y", "b = exp x").splitlines(keepends=True)[3:-1]
    before = "".join(lines)
    assert differences(before, before.replace("%0", "%70").replace("%1", "%0")) == []
    assert len(differences(before, before.replace('exp" (%0)', 'exp" (%1)'))) == 1


@pytest.mark.parametrize("folder", cases("models/*"), ids=case_id)
def test_a_saved_model_equals_its_printed_text(folder):
    assert differences(pirc.load(folder / "model.json"), pirc.load(folder / "model.pir")) == []


@pytest.mark.parametrize(
    "name, old, new, op",
    [
        ("convnet_33", "0.8999999761581421", "0.9000000357627869", "pd_op.batch_norm_"),
        ("if_while_33", 'true},{"#":"0.a_bool","D":false}]', 'true},{"#":"0.a_bool","D":true}]', "pd_op.while"),
    ],
)
def test_two_saved_models_differ_in_what_text_does_not_show(tmp_path, name, old, new, op):
    folder = CORPUS / "models" / name
    shutil.copy(folder / "model.pdiparams", tmp_path)
    (tmp_path / "model.json").write_text(read(folder / "model.json").replace(old, new, 1))
    edited = pirc.load(tmp_path / "model.json")
    assert [change[0] for change in differences(pirc.load(folder / "model.json"), edited)] == [op]
    assert differences(pirc.load(folder / "model.pir"), edited) == []
