from itertools import pairwise
from random import Random

import pytest

import pirc
from pirc.ir import Attributes, Block, Operation
from tests.support import SAMPLES, read


def test_order_stays_true_through_many_insertions():
    block, random, model = Block(), Random(0), []
    for _ in range(3000):
        index = random.choice([0, min(5, len(model)), len(model), random.randint(0, len(model))])
        op = Operation("my.op")
        block.insert_before(model[index] if index < len(model) else None, op)
        model.insert(index, op)
        if random.random() < 0.2:
            model.pop(random.randrange(len(model))).erase()
    assert block.ops == model
    assert all(a.is_before(b) and not b.is_before(a) for a, b in pairwise(model))


def test_every_kind_of_edit_shows_in_the_text():
    program = pirc.load(SAMPLES / "while_if.pir")
    square = program.find("pd_op.square")[0]
    square.rename("pd_op.abs")
    square.attrs = square.attrs.updated({"alpha": 0.1 + 0.2, "z": [1, "a"]})
    square.set_operand(0, program.block.first.result)
    program.block.first.result.name = "%state"
    program.block.first.result.type = square.result.type.like(shape=[21])
    lines = pirc.print_program(program).split("\n")
    assert lines[-3] == (
        '    (%13) = "pd_op.abs" (%state) {alpha:0.30000000000000004,stop_gradient:[true],z:[1,"a"]}'
        " : (tensor<21xf32>) -> tensor<3x7xf32>"
    )
    assert "inputs=%1, %state)" in lines[6]


def test_a_clone_shares_no_op_or_value():
    program = pirc.load(SAMPLES / "while_if.pir")
    clone = program.clone()
    for op in reversed(clone.block.ops):
        op.erase()
    assert pirc.print_program(clone) == "{\n}\n"
    assert pirc.print_program(program.clone()) == read(SAMPLES / "while_if.pir")


def test_a_used_op_cannot_be_erased():
    with pytest.raises(ValueError, match="%0 is still used"):
        pirc.load(SAMPLES / "while_if.pir").block.first.erase()


def test_new_keys_go_where_paddle_would_print_them():
    assert Attributes({"b": 1, "d": 2}).updated({"c": True, "a": "x", "d": 3}).text == '{a:"x",b:1,c:true,d:3}'


@pytest.mark.parametrize("value", [True, "plain", 'a "quote"', "back\\", "two\nlines", 2.5])
def test_an_undecoded_map_is_updated_like_a_decoded_one(value):
    for op in pirc.load(SAMPLES / "detach.pir").walk():
        changes = {"a": value, "kernel_name": value, "name_": value, "zz": value}
        spliced, rebuilt = op.attrs.updated(changes), Attributes(op.attrs.entries).updated(changes)
        assert (spliced.text, dict(spliced)) == (rebuilt.text, dict(rebuilt))


def test_new_ops_are_spelt_in_their_programs_era():
    full = "{dtype:(pd_op.DataType)float32,place:(pd_op.Place)Place(cpu),shape:(pd_op.IntArray)[1],stop_gradient:[true]"
    scale = "{bias:(Float)0,bias_after_scale:true,stop_gradient:[true]}"
    one = "pd_op.tensor<1xf32>"
    constant = f'"pd_op.full" () {full},value:(Float)3}} : () -> {one}'
    scaled = f"{scale} : ({one}, {one}) -> {one}"
    scales = f' (%1) = "pd_op.scale" (%0, %0) {scaled}\n (%2) = "pd_op.scale" (%1, %0) {scaled}\n'
    program = pirc.parse(f"{{\n (%0) = {constant}\n{scales}}}\n")
    pirc.run_passes(program, "drop-identity")
    merged = f' (%3) = {constant.replace(")3", ")9")}\n (%2) = "pd_op.scale" (%0, %3) {scaled}\n'
    assert pirc.print_program(program) == f"{{\n (%0) = {constant}\n{merged}}}\n"


def test_the_public_names_all_exist():
    import pirc.patterns

    assert all(getattr(module, name) for module in (pirc, pirc.patterns) for name in module.__all__)
