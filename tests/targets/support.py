import numpy as np

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.interp.interpreter import run
from pirc.interp.storage import NUMPY_DTYPES
from pirc.targets import Target
from pirc.targets.retarget import findings
from tests.support import SAMPLES, model_of, read
from tools.differential.judge import difference

NULL = "<<NULL VALUE>>"


def sample(name):
    """The ops of a fault's small model."""
    return "\n".join(read(SAMPLES / "faults" / f"{name}.pir").splitlines()[1:-1])


def saved(listing, folder):
    """As a model that Paddle 3.3 wrote."""
    pirc.save(model_of(listing), folder / "model.json")
    return pirc.load(folder / "model.json")


def feed_for(model, seed=1):
    """Seeded numbers for each input, with 2 for a dynamic size."""
    random, feed = np.random.default_rng(seed), {}
    for op in model.find("pd_op.data"):
        shape, dtype = [2 if size < 0 else size for size in op.result.type.shape], op.result.type.dtype
        feed[op.attrs["name"]] = (3 * random.standard_normal(shape)).astype(NUMPY_DTYPES[dtype])
    return feed


def outputs_of(model, seed=1):
    return list(run(model, feed_for(model, seed)).outputs.values())


def faults_of(model, target="3.3+onednn"):
    return [finding.fault.name for finding in findings(AnalysisContext(model), Target.named(target))]


def cure(model, target="3.3+onednn"):
    """Fails the test unless the model then has no fault, and computes what it did."""
    before = outputs_of(model)
    pirc.run_passes(model, f"retarget{{to={target}}}")
    assert faults_of(model, target) == []
    assert difference([before], [outputs_of(model)]) is None
