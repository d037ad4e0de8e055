import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.memory.attributes import read_plan
from pirc.memory.buffers import Demand, peak_bytes
from tests.memory.programs import F32, Writer, chain, model_text
from tests.support import SAMPLES


def scheduled(writer):
    program = pirc.parse(writer.text)
    (statistics,) = pirc.run_passes(program, "schedule", remarks=True)
    return [op.name.partition(".")[2] for op in program.block], statistics


def training(between=lambda w, weight: None):
    """Two gradients, and then both updates."""
    w = Writer()
    x, rate, first, second = w.data(), w.data("rate", "tensor<1xf32>"), w.parameter("a"), w.parameter("b")
    gradients = [w.op("sin", x), w.op("cos", x)]
    between(w, first)
    for weight, gradient in zip((first, second), gradients, strict=True):
        w.many("sgd_", [weight, rate, gradient, None], [F32, "<<NULL TYPE>>"])
    return w


def test_update_runs_as_soon_as_its_gradient_is_there():
    names, statistics = scheduled(training())
    assert names[4:] == ["sin", "sgd_", "cos", "sgd_"]
    assert statistics.rewrites == 1


@pytest.mark.parametrize("alias", [lambda w, a: w.op("share_data_", a), lambda w, _: w.parameter("a")])
def test_update_waits_for_a_read_of_its_parameter_through_a_view_or_another_op_of_its_name(alias):
    program = pirc.parse(training(lambda w, a: w.op("mean_all", alias(w, a), type="tensor<f32>")).text)
    (reader,), (update, _) = program.find("pd_op.mean_all"), program.find("pd_op.sgd_")
    assert pirc.run_passes(program, "schedule")[0].rewrites
    assert reader.is_before(update)


def test_nothing_crosses_an_unknown_op():
    names, statistics = scheduled(training(lambda w, _: w.many("custom_op.sync", [], [])))
    assert names[4:] == ["sin", "cos", "sync", "sgd_", "sgd_"]
    assert "no op is moved across custom_op.sync" in str(statistics.remarks[-1])
    assert "no order was found that needs less than the 128 bytes" in str(statistics.remarks[0])


@pytest.mark.parametrize(("maker", "is_moved"), [("sin", True), ("bernoulli", False)])
def test_op_waits_until_it_is_needed_unless_it_draws_before_another_draw(maker, is_moved):
    w = Writer()
    x = w.data()
    early = w.op(maker, x)
    big = w.op("poisson", w.data(type="tensor<1024xf32>"), type="tensor<1024xf32>")
    w.fetch(w.op("add", w.op("mean_all", big, type="tensor<f32>"), early, type=F32))
    names, _ = scheduled(w)
    assert (names.index(maker) > names.index("poisson")) == is_moved


def test_implied_outputs_keep_their_numbers():
    w = Writer()
    x = w.data(type="tensor<1024xf32>")
    big = w.op("sin", x)
    w.op("cos", x)
    w.op("mean_all", big, type="tensor<f32>")
    names, _ = scheduled(w)
    assert names.index("cos") < names.index("mean_all")


def test_schedule_lowers_the_peak_of_real_training():
    program = pirc.parse(model_text("resnet18_train"))
    before = peak_bytes(AnalysisContext(program))
    pirc.run_passes(program, "schedule")
    assert peak_bytes(AnalysisContext(program)) < 0.8 * before


def test_schedule_that_gains_nothing_changes_nothing():
    program = pirc.parse(model_text("resnet50"))
    assert pirc.run_passes(program, "schedule")[0].rewrites == 0
    assert pirc.print_program(program) == model_text("resnet50")


@pytest.mark.parametrize("name", ["control_flow_paddle26.pir", "residual_kernel.pir", "while_if.pir"])
@pytest.mark.parametrize("strategy", ["offsets", "clusters"])
def test_plan_reads_back_from_text_and_planning_again_changes_nothing(name, strategy):
    program, pipeline = pirc.load(SAMPLES / name), f"memory-optimize{{strategy={strategy},align=256}}"
    assert pirc.run_passes(program, pipeline)[0].rewrites
    text = pirc.print_program(program)
    assert ("memory_offsets:[(Int64)0]" in text) == program.style.tagged
    again = pirc.parse(text)
    assert {offset % 256 for offset in read_plan(Demand(AnalysisContext(again))).offsets} == {0}
    assert pirc.run_passes(again, pipeline)[0].rewrites == 0


def test_new_plan_takes_the_old_one_off_ops_that_no_longer_allocate():
    program = pirc.parse(chain(2).text)
    pirc.run_passes(program, "memory-optimize,inplace,memory-optimize")
    assert ["memory_offsets" in op.attrs for op in program.block] == [False, True, False, False]
