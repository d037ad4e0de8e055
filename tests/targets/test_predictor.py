"""pirc's model of the predictor, against final programs of Paddle's. `python -m tools.sweep.record` records them."""

import json

import pytest

from tests.engines.support import needs_paddle
from tests.support import read
from tools.sweep.record import RECORD, entries, expectation, final_program, model, witnesses

RECORDED = json.loads(read(RECORD))


def test_pirc_expects_the_recorded_programs_and_breaches():
    for name, recorded in RECORDED.items():
        expected = expectation(model(name))
        # Paddle has no final program where one of its passes throws.
        assert expected == {**recorded, "ops": recorded["ops"] or expected["ops"]}, name


def test_removing_any_entry_of_a_table_fails_the_test_above():
    assert [str(entry) for entry in entries() if not any(witnesses(entry, RECORDED))] == []


@needs_paddle
@pytest.mark.parametrize("part", range(4))
def test_paddle_still_makes_the_recorded_programs(paddle, part):
    for name in list(RECORDED)[part::4]:
        assert final_program(paddle, model(name)) == RECORDED[name]["ops"], name
