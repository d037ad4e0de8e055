"""Whichever value is asked about first, the lazy analysis answers as the whole one does."""

from random import Random

import pytest

import pirc
from pirc.analysis.aliases import Aliases
from pirc.analysis.lazy_aliases import LazyAliases, linking_ops
from pirc.ops.table import table_for
from tests.random_programs import IDIOMS, random_program
from tests.support import case_id, cases, data, program_of


def summary(buffer):
    own = buffer.values, buffer.writers, buffer.hidden_by, buffer.is_mixed, buffer.is_rearranged
    return own, [part.values for part in buffer.related()]


def assert_alike(program, pushes_copy):
    table, values = table_for(program), program.values()
    whole, lazy = (kind(program, table, pushes_copy) for kind in (Aliases, LazyAliases))
    assert not [value for value in values if whole.shared_buffer(value) and not linking_ops(value, table)]
    Random(0).shuffle(values)
    for value, other in zip(values, values[::-1], strict=True):
        assert lazy.may_alias(value, other) == whole.may_alias(value, other)
        assert summary(lazy.buffer(value)) == summary(whole.buffer(value))


@pytest.mark.parametrize("pushes_copy", [False, True])
def test_on_random_programs(pushes_copy):
    for seed in range(60):
        assert_alike(pirc.parse(random_program(Random(seed), idioms=IDIOMS)), pushes_copy)


@pytest.mark.parametrize("path", cases("inplace*/*/before.pir"), ids=case_id)
def test_on_paddles_programs(path):
    assert_alike(pirc.load(path), pushes_copy=False)


def test_two_inputs_of_one_name_are_one_tensor():
    program = program_of("\n".join([data("x", "2xf32"), data("x", "2xf32").replace("%x", "%again")]))
    first, second = program.values()
    assert LazyAliases(program, table_for(program)).may_alias(second, first)
