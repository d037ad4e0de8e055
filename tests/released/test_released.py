"""All that was released keeps working. The files in `stored/` were written by that release."""

import json
import shutil
from pathlib import Path

import pytest

from tests.released.interface import promises
from tests.support import SAMPLES, read

HERE = Path(__file__).parent
STORED = HERE / "stored"


def test_commands_flags_statuses_keys_and_names_are_all_still_there(forget_loaded_passes):
    assert not set(read(HERE / "interface.txt").splitlines()) - promises()


@pytest.mark.parametrize(("name", "source"), [("planned.pir", "mlp.pir"), ("planned_loop.pir", "while_if.pir")])
def test_a_stored_plan_is_printed_back_and_still_fits(cli, name, source):
    assert cli("opt", STORED / name).out == read(STORED / name)
    assert "by the plan on the ops" in cli("run", STORED / name, "--plan", "--random-inputs").err
    cli("verify", STORED / name)
    cli("check", SAMPLES / source, STORED / name)


def test_a_stored_model_is_saved_back_whole_and_computes_the_same(cli, tmp_path):
    cli("opt", STORED / "model", "-o", tmp_path / "model.json")
    for name in ("model.json", "model.pdiparams"):
        assert (tmp_path / name).read_bytes() == (STORED / "model" / name).read_bytes()
    cli("run", STORED / "model", "--plan", "--random-inputs")
    cli("check", SAMPLES / "convnet", STORED / "model")


def test_a_stored_split_still_gives_its_no_need_buffer_set(cli, tmp_path):
    folder = shutil.copytree(STORED / "split", tmp_path / "split")
    forward = "opt", folder / "forward.pir", "-p", "inplace"
    names = ",".join(json.loads(read(folder / "split.json"))["no_need_buffers"])
    from_file = cli(*forward, "--no-need-buffer", f"@{folder / 'split.json'}").out
    assert from_file == cli(*forward, "--no-need-buffer", names).out != cli(*forward).out
    assert from_file == cli(*forward, "--backward", folder / "backward.pir").out
