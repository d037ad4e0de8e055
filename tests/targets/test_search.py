"""`opt --target --paddle`, with the rules switched off."""

import numpy as np
import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions
from pirc.engines.client import Engine
from pirc.jobs.reading import Listener
from pirc.reduce.curing import cure_in_paddle
from pirc.targets import Target, retarget
from pirc.targets.faults import FAULTS
from tests.engines.support import REAL_PADDLE, needs_paddle
from tests.support import data, fetch, full, parameter
from tests.targets.support import feed_for, outputs_of, sample, saved
from tools.differential.judge import difference

pytestmark = needs_paddle
OF_OTHER_RELEASES = {"missing-op", "attribute-width", "no-weights"}
# No general cure reaches these: they are faults of a file or a name, or of an op that has no second way to run.
NEED_THEIR_RULE = {"development-format", "output-name", "constant-if", "quantization", "adaptive-max-pool"}


@pytest.fixture(autouse=True)
def without_rules(monkeypatch):
    monkeypatch.setattr(retarget, "STAGES", [])


@pytest.mark.parametrize("name", [name for name in FAULTS if name not in NEED_THEIR_RULE | OF_OTHER_RELEASES])
def test_search_alone_cures_the_sample(paddle, name, tmp_path):
    model, target = saved(sample(name), tmp_path), Target.named(FAULTS[name].target)
    feeds, want = ([make(model, seed) for seed in (1, 2)] for make in (feed_for, outputs_of))
    engine, options = Engine(paddle, "executor", is_default=True), CheckOptions(feeds[0])
    cured = cure_in_paddle(AnalysisContext(model), target, engine, options, Listener().watch_reduction)
    assert cured.incurable is None
    assert any(found.severity == "note" for found in cured.findings)
    after = paddle.run(model, feeds, "onednn" if target.has_onednn else "predictor")
    assert (after.failure or difference(want, after.runs)) is None


def test_one_finding_cures_every_place_that_is_alike(cli, tmp_path):
    lines = [data("x0", "2x4xf32"), parameter("w", "4xf32")]
    for index in range(3):
        lines += [f"(%q{index}) = divide (%w, %x{index})", full(f"k{index}", 2)]
        lines += [f"(%x{index + 1}) = scale (%q{index}, %k{index}) {{bias:0}}"]
    saved("\n".join([*lines, fetch("x3")]), tmp_path)
    reply = cli("opt", tmp_path, "--target", "3.3+onednn", "--paddle", REAL_PADDLE, "-o", tmp_path / "out.json")
    assert "pd_op.scale is now kept from fusing, in 3 places" in reply.err
    assert "right numbers in Paddle 3.3.1's oneDNN predictor and predictor" in reply.err
    assert len(pirc.load(tmp_path / "out.json").find("pd_op.numel")) == 3


def test_nothing_is_written_where_there_is_no_cure(cli, tmp_path):
    model = saved(sample("adaptive-max-pool"), tmp_path)
    np.savez(tmp_path / "x.npz", **feed_for(model))
    arguments = ["--target", "3.3", "--paddle", REAL_PADDLE, "--inputs", tmp_path / "x.npz"]
    reply = cli("opt", tmp_path, *arguments, "-o", tmp_path / "out.json", status=1)
    assert "at %" in reply.out and "pd_op.pool2d" in reply.out
    assert not (tmp_path / "out.json").exists()
