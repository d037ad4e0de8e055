"""Plans and schedules, judged by the interpreter."""

import numpy as np
import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.interp.interpreter import Interpreter
from pirc.memory.arena import Arena, run_in_plan
from pirc.memory.buffers import Demand, peak_bytes
from pirc.memory.checker import check_placement
from pirc.memory.plan import make_plans
from tests.memory.programs import Writer, chain, random_program
from tests.support import CORPUS, case_id, cases

INPUTS = {"x": np.linspace(-1, 1, 16, dtype="float32"), "w": np.linspace(2, 3, 16, dtype="float32")}


def outcome(run):
    return {name: np.asarray(array).tobytes() for name, array in (run.outputs | run.inputs).items()}


def residual():
    w = Writer()
    skip = w.op("sin", w.data())
    w.fetch(w.op("add", w.op("cos", skip), skip))
    return w


@pytest.mark.parametrize("seed", range(50))
def test_random_program_gives_the_same_numbers_in_each_plan_and_after_scheduling(seed):
    program = pirc.parse(random_program(seed).text)
    expected, peak = outcome(Interpreter(program).run(INPUTS)), peak_bytes(AnalysisContext(program))
    for plan in make_plans(Demand(AnalysisContext(program)), "offsets", "clusters", alignment=4):
        arena = Arena(plan)
        assert outcome(Interpreter(program).run(INPUTS, allocate=arena)) == expected
        assert not arena.outgrown
    pirc.run_passes(program, "schedule,memory-optimize")
    context = AnalysisContext(pirc.parse(pirc.print_program(program)))
    assert peak_bytes(context) <= peak
    planned = run_in_plan(context, INPUTS, lambda arena: Interpreter(context).run(INPUTS, allocate=arena))
    assert planned.is_from_ops
    assert outcome(planned.run) == expected


def test_overlapped_plan_is_caught_by_the_checker_and_gives_wrong_numbers():
    demand, inputs = residual().demand(), {"x": INPUTS["x"]}
    interpreter = Interpreter(demand.context)
    (plan,) = make_plans(demand, "offsets")
    broken = plan._replace(offsets=[plan.offsets[0], plan.offsets[0], plan.offsets[2]])
    assert "%2 at offset" in check_placement(demand.buffers, broken.offsets, broken.arena_bytes)[0].message
    right = outcome(interpreter.run(inputs))
    assert outcome(interpreter.run(inputs, allocate=Arena(plan))) == right
    assert outcome(interpreter.run(inputs, allocate=Arena(broken))) != right


@pytest.mark.parametrize("folder", cases("run/*_kernel") + cases("run/while_*") + cases("run/*_train_*"), ids=case_id)
def test_scheduled_and_planned_program_gives_paddles_numbers(cli, tmp_path, folder):
    cli("opt", folder / "program.pir", "-p", "inplace{mode=max},schedule,memory-optimize", "-o", tmp_path / "p.pir")
    reply = cli("run", tmp_path / "p.pir", "--inputs", folder / "inputs.npz", "--plan", "-o", tmp_path / "y.npz")
    assert "by the plan on the ops" in reply.err
    got = np.load(tmp_path / "y.npz")
    for name, expected in np.load(folder / "expected.npz").items():
        np.testing.assert_allclose(got[name], expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("memory_offsets:[64]", "memory_offsets:[32]", "overlaps"),
        ("memory_sizes:[64]", "memory_sizes:[32]", "%1 does not fit its buffer"),
        ("memory_offsets:[64],", "", "has no place in it"),
        ("memory_offsets:[64]", "memory_offsets:[64,0]", "memory_offsets must list"),
        ("memory_offsets:[64]", "memory_offsets:[-64]", "memory_offsets must list"),
        ("memory_sizes:[64]", 'memory_sizes:"64"', "memory_sizes must list"),
        ("memory_offsets:[64]", f"memory_offsets:[{10**30}]", "must list a number of bytes"),
    ],
)
def test_run_refuses_a_damaged_plan(cli, tmp_path, old, new, complaint):
    text = cli("opt", residual().save(tmp_path), "-p", "memory_optimize_pass").out
    cli("run", "-", "--random-inputs", "--plan", stdin=text.encode())
    reply = cli("run", "-", "--random-inputs", "--plan", stdin=text.replace(old, new, 1).encode(), status=2)
    assert complaint in reply.err


def test_run_refuses_a_plan_that_a_later_pass_outdated(cli, tmp_path):
    """The plan puts %3 where %1 was, and `inplace` then makes %2 live on there."""
    w = Writer()
    w.fetch(w.op("mean_all", w.op("cos", w.op("sin", w.data())), type="tensor<f32>"))
    text = cli("opt", w.save(tmp_path), "-p", "memory-optimize{strategy=clusters},inplace").out
    reply = cli("run", "-", "--random-inputs", "--plan", stdin=text.encode(), status=2)
    assert "%3 at offset 0 overlaps %1" in reply.err
    assert "run memory-optimize again" in reply.err


def test_plan_on_the_ops_holds_up_to_its_batch(cli, tmp_path):
    reply = cli("opt", chain(2, "tensor<-1x4xf32>").save(tmp_path), "-p", "memory-optimize{batch=8}")
    assert "'x' is 8x4" in reply.err
    for rows, status in ((3, 0), (8, 0), (9, 2)):
        np.savez(tmp_path / "x.npz", x=np.ones((rows, 4), "float32"))
        cli("run", "-", "--inputs", tmp_path / "x.npz", "--plan", stdin=reply.out.encode(), status=status)


def test_size_that_only_a_run_can_tell_is_planned_after_a_first_run(cli, tmp_path):
    w = Writer()
    w.fetch(
        w.op(
            "arange",
            w.full(0),
            w.op("relu", w.full(100), type="tensor<1xf32>"),
            w.full(1),
            type="tensor<-1xf32>",
            attrs="dtype:float32",
        )
    )
    path = w.save(tmp_path)
    assert cli("run", path, "--plan").out == cli("run", path).out
    assert "in an arena of 580 B" in cli("run", path, "--plan").err
    text = cli("opt", path, "-p", "memory-optimize").out
    assert "needs 400 bytes" in cli("run", "-", "--plan", stdin=text.encode(), status=2).err


def test_bfloat16_runs_in_a_plan_of_two_bytes_an_element(cli, tmp_path):
    path = tmp_path / "p.pir"
    path.write_text(residual().text.replace("16xf32", "32xbf16"))
    assert cli("run", path, "--random-inputs", "--plan").out == cli("run", path, "--random-inputs").out


@pytest.mark.parametrize(
    "options", [["memory-optimize"], ["simplify,memory-optimize"], ["memory-optimize", "--target", "3.3+onednn"]]
)
def test_plan_survives_saving_as_a_model_and_its_cures(cli, tmp_path, options):
    cli("opt", CORPUS / "models/if_while_33/model.json", "-p", *options, "-o", tmp_path / "model.json")
    assert "by the plan on the ops" in cli("run", tmp_path / "model.json", "--random-inputs", "--plan").err
