from functools import cache
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pirc
from pirc.diff import compare
from pirc.diff.sequences import align, out_of_order
from tests.diff.edits import disguise, edit, shuffle
from tests.diff.programs import identical_layers, tangle
from tests.support import CORPUS, case_id, cases

REAL = [
    "programs/2.6/nested_if_while.pir",
    "programs/3.3/dy2st_backward_kw_kernel.pir",
    "programs/3.3/lenet_train_momentum.pir",
    "programs/3.3/nested_if_while_grad.pir",
    "programs/3.3/predictor_encoder.pir",
]


@cache
def real(name):
    return pirc.load(CORPUS / name)


def reprinted(program):
    return pirc.parse(pirc.print_program(program))


def size(comparison):
    return len(comparison.added) + len(comparison.removed) + len(comparison.changed)


def check_edits(before, count, seed):
    after = before.clone()
    touched = edit(after, count, Random(seed))
    disguise(after, Random(seed))
    comparison = compare(before, reprinted(after))
    assert comparison.differs == (count > 0)
    assert size(comparison) <= len(touched)


@settings(max_examples=200)
@given(st.sampled_from(REAL), st.integers(0, 5), st.integers(0, 10**6))
def test_random_edits_give_no_more_than_themselves_and_their_users(name, count, seed):
    check_edits(real(name), count, seed)


@settings(max_examples=30)
@given(st.integers(0, 8), st.integers(0, 10**6))
def test_random_edits_stay_put_among_identical_layers(count, seed):
    check_edits(identical_layers(100), count, seed)


@settings(max_examples=150)
@given(st.integers(2, 60), st.integers(0, 10**6))
def test_order_is_no_difference_even_among_duplicates(count, seed):
    before = tangle(count, Random(seed))
    after = before.clone()
    shuffle(after, Random(seed))
    assert not compare(before, after).differs


@pytest.mark.parametrize("path", cases("programs/*/*.pir"), ids=case_id)
def test_numbers_ids_and_key_order_are_no_difference(path):
    before = pirc.load(path)
    after = before.clone()
    disguise(after, Random(0))
    comparison = compare(before, after)
    assert not comparison.differs
    assert [comparison.pairs[op] for op in before.walk()] == after.walk()


def test_taking_out_a_residual_add_does_not_shift_the_later_layers():
    before = identical_layers(300)
    after = before.clone()
    add = after.find("pd_op.add")[120]
    users = add.result.users
    add.result.replace_uses_with(add.operands[0])
    add.erase()
    comparison = compare(before, after)
    assert (comparison.added, comparison.removed) == ([], [before.find("pd_op.add")[120]])
    assert {change.after for change in comparison.changed} == set(users)


def test_a_whole_layer_more_is_only_additions():
    comparison = compare(identical_layers(200), identical_layers(201))
    assert (len(comparison.added), comparison.removed, comparison.changed) == (7, [], [])


@pytest.mark.parametrize("source", cases("inplace/*/source.pir"), ids=case_id)
def test_lowering_keeps_each_op_paired_with_its_kernel(source):
    comparison = compare(pirc.load(source), pirc.load(source.with_name("before.pir")))
    assert not comparison.removed
    assert all(old.name == new.name for old, new in comparison.pairs.items())
    assert all(difference.kind != "operand" for change in comparison.changed for difference in change.differences)


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for x, a in enumerate(first, 1):
        above, row = row, [x]
        for y, b in enumerate(second, 1):
            row.append(min(above[y] + 1, row[-1] + 1, above[y - 1] + (a != b)))
    return row[-1]


@given(st.lists(st.integers(0, 3), max_size=12), st.lists(st.integers(0, 3), max_size=12))
def test_an_alignment_has_the_fewest_edits(first, second):
    pairs = align(first, second, 10**6)
    assert all(first[x] == second[y] for x, y in pairs)
    marks = [(-1, -1), *pairs, (len(first), len(second))]
    gaps = [(x - a - 1, y - b - 1) for (a, b), (x, y) in pairwise(marks)]
    assert min(map(min, gaps)) >= 0
    assert sum(map(max, gaps)) == edit_distance(first, second)


def test_aligning_gives_up_past_its_steps():
    assert align(range(1000), range(1000, 2000), 5000) is None


def test_the_fewest_items_count_as_moved():
    assert out_of_order([9, 1, 2, 3, 0, 4]) == [0, 4]
