"""The `recompute` pass: the same numbers, a lower peak, and nothing that another pass undoes."""

import json
import os
import re
from contextlib import suppress
from random import Random

import pytest

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.check.equivalence import CheckOptions, compare
from pirc.check.results import Inconclusive
from pirc.check.tolerance import Tolerance
from pirc.memory.buffers import Demand, peak_bytes
from pirc.memory.early import early_peak
from pirc.memory.layers import rolled_up
from pirc.memory.recomputation import graph as graph_module
from pirc.memory.recomputation.graph import Graph
from pirc.memory.recomputation.simulation import simulate
from pirc.passes.memory.copies import insert_copies
from pirc.rewrite.report import Report
from pirc.rewrite.rewriter import Rewriter
from tests.passes.test_random_programs import with_weights
from tests.random_programs import random_program
from tests.support import CORPUS, braced, case_id, cases, data, full, parameter, program_of

EXACT = CheckOptions(tolerance=Tolerance(0, 0), trials=2)
LAYERS, ACTIVATION_BYTES = 16, 512 * 16 * 4


def chain(extra=lambda layer: "", layers=LAYERS):
    """A step of an MLP. `extra` gives ops to follow a layer's matmul, `%pN`, and its tanh, `%hN`."""
    lines = [data("h0", "512x16xf32"), parameter("rate", "f32")]
    lines += [parameter(f"w{n}", "16x16xf32") for n in range(1, layers + 1)]
    for n in range(1, layers + 1):
        name = f'{{struct_name:"/Net/Block_{n}/"}}'
        lines += [f"(%p{n}) = matmul (%h{n - 1}, %w{n}) {name}", f"(%h{n}) = tanh (%p{n}) {name}", extra(n)]
    lines += [full("one", 1), f"(%g{layers}) = full_like (%h{layers}, %one) {{dtype:float32}}"]
    for n in reversed(range(1, layers + 1)):
        lines += [f"(%d{n}) = tanh_grad (%h{n}, %g{n})", f"(%g{n - 1}, %u{n}) = matmul_grad (%h{n - 1}, %w{n}, %d{n})"]
    lines += [f"(%n{n}, %m{n}) = sgd_ (%w{n}, %rate, %u{n}, _) -> tensor<16x16xf32>, _" for n in range(1, layers + 1)]
    return "\n".join(filter(None, lines)).replace(", _)", ", <<NULL VALUE>>)").replace(">, _", ">, <<NULL TYPE>>")


def recomputed(listing, pipeline="recompute"):
    program = program_of(listing)
    statistics = pirc.run_passes(program, pipeline, remarks=True)
    return program, [str(remark) for entry in statistics for remark in entry.remarks]


def peak(program):
    return peak_bytes(AnalysisContext(program))


def test_chain_keeps_about_twice_the_root_of_its_layers():
    before, (after, _) = program_of(chain()), recomputed(chain())
    assert peak(before) > LAYERS * ACTIVATION_BYTES
    assert peak(after) < 8.5 * ACTIVATION_BYTES
    assert len(after.find("pd_op.matmul")) < 2 * LAYERS
    assert compare(before, after, EXACT).is_equal


def test_copies_wait_for_the_gradient_and_survive_other_passes():
    program, _ = recomputed(chain())
    least = peak(program)
    pirc.run_passes(program, "simplify,fuse,schedule,simplify")
    assert early_peak(Demand(AnalysisContext(program))).peak_bytes <= 1.1 * least


def test_mem_says_when_ops_may_run_early(cli, tmp_path):
    program, _ = recomputed(chain())
    assert "printed order" not in cli("mem", "-", stdin=pirc.print_program(program).encode()).out
    for op in program.find("pd_op.numel"):
        op.set_operand(0, program.block.first.result)
    text = pirc.print_program(program).encode()
    report = json.loads(cli("mem", "-", "--json", stdin=text).out)
    assert report["executor_peak_bytes"] > 1.5 * report["peak_bytes"]
    assert re.search(r"KiB only in the printed order\. .* needs about [\d.]+ KiB", cli("mem", "-", stdin=text).out)
    assert "only in the printed order" in cli("mem", "-", "--max-bytes", "300KiB", stdin=text, status=1).err
    reply = cli("opt", "-", "-p", "recompute{budget=300KiB}", stdin=text, status=1)
    assert "runs some ops earlier than they are printed" in reply.err


def test_mem_breaks_the_peak_down_by_layer(cli):
    text = braced(chain()).encode()
    report = json.loads(cli("mem", "-", "--json", stdin=text).out)
    assert sum(report["peak_by_layer"].values()) == report["peak_bytes"]
    assert report["peak_by_layer"]["/Net/Block_3/"] == ACTIVATION_BYTES
    assert re.search(r"^/Net/Block_\d+/ +32.00 KiB +\d%", cli("mem", "-", stdin=text).out, re.MULTILINE)


def test_looser_budget_recomputes_less():
    counts = []
    for share in (9, 12, 15, 30):
        program, _ = recomputed(chain(), f"recompute{{budget={share * 32}KiB}}")
        assert peak(program) <= share * ACTIVATION_BYTES
        counts.append(len(program.find("pd_op.matmul")))
    assert counts == sorted(set(counts), reverse=True)
    assert counts[-1] == LAYERS


def test_budget_is_met_with_the_cheapest_ops_first():
    program = pirc.load(CORPUS / "steps/transformer.pir")
    count, budget = len(program.find("pd_op.matmul")), int(0.9 * peak(program))
    pirc.run_passes(program, f"recompute{{budget={budget}}}")
    assert peak(program) <= budget
    assert len(program.find("pd_op.matmul")) == count


def test_budget_that_cannot_be_met_gives_the_least_that_can(cli, tmp_path):
    (step := tmp_path / "step.pir").write_text(braced(chain()))
    reply = cli("opt", step, "-p", "recompute{budget=64KiB}", "-o", tmp_path / "out.pir", status=1)
    assert not (tmp_path / "out.pir").exists()
    least = int(re.search(r"budget=(\d+)", reply.err)[1])
    cli("opt", step, "-p", f"recompute{{budget={least}}}")
    cli("opt", step, "-p", f"recompute{{budget={least - 1}}}", status=1)
    cli("opt", step, "-p", "recompute{budget=lots}", status=2)
    (other := tmp_path / "other.pir").write_text(step.read_text())
    cli("opt", step, other, "-p", "recompute{budget=64KiB}", "-o", tmp_path / "many", status=1)


def test_open_batch_is_planned_for_at_the_size_given():
    listing = chain().replace("512x16", "-1x16")
    with pytest.raises(pirc.PirError, match="a budget means nothing while 'h0' has a -1"):
        recomputed(listing, "recompute{budget=1MiB}")
    program, _ = recomputed(listing, "recompute{budget=300KiB,batch=512}")
    assert compare(program_of(listing), program, EXACT).is_equal
    pirc.set_input_shapes(program, {"h0": (512, 16)})
    assert peak(program) <= 300 << 10


def test_items_that_only_give_their_shapes_are_not_held_for_a_combine():
    program = pirc.load(CORPUS / "steps/unet.pir")
    pirc.run_passes(program, "recompute")
    (gradient,), first = program.find("pd_op.concat_grad"), program.find("pd_op.mean_grad")[0]
    assert gradient.operands[0].op.is_before(first)


def test_remarks_name_the_layers():
    _, remarks = recomputed(chain())
    assert re.search(r"runs \d+ ops up to line \d+ again, rather than keep .*: /Net/ \(Block_1, Block_2", remarks[0])


def test_op_whose_operand_is_overwritten_later_is_not_copied():
    listing = chain(lambda n: '(%x) = relu_ (%p2)\n() = builtin.shadow_output (%x) {output_name:"x"}' * (n == 2))
    program, remarks = recomputed(listing)
    assert any("pd_op.tanh keeps 32.00 KiB, since pd_op.relu_ at line" in remark for remark in remarks)
    assert compare(program_of(listing), program, EXACT).is_equal


def test_weight_that_is_updated_early_is_not_read_by_a_later_copy():
    lines = chain().splitlines()
    early = "(%early) = scale_ (%w2, %rate)\n"
    listing = "\n".join(lines).replace("(%d15) =", f"{early}(%d15) =")
    assert compare(program_of(listing), recomputed(listing)[0], EXACT).is_equal


def with_all_dropped(program):
    """The most that the graph allows, whether or not it pays."""
    context = AnalysisContext(program)
    context.unnamed_outputs  # noqa: B018
    graph = Graph(Demand(context))
    choice = simulate(graph, set(graph.activations.values()))
    insert_copies(graph, choice, Rewriter(context, Report(program)))
    return choice


@pytest.mark.parametrize("path", cases("steps/*.pir") + cases("split/*/whole.pir"), ids=case_id)
def test_every_copy_that_the_graph_allows_gives_the_same_numbers(path):
    """Dropouts, running statistics, vectors, control flow and gradients of gradients are among these."""
    before, after = pirc.load(path), pirc.load(path)
    if with_all_dropped(after).groups:
        assert compare(before, after, EXACT).is_equal


@pytest.mark.parametrize("name", ["mlp", "transformer", "convnet", "pinn", "mixer"])
def test_simulation_agrees_with_mem(name):
    program = pirc.load(CORPUS / f"steps/{name}.pir")
    choice = with_all_dropped(program)
    assert choice.groups
    assert peak(program) == pytest.approx(choice.peak_bytes, abs=32)


@pytest.mark.parametrize("batch", [512, 8])  # at which the gradients of the weights set the peak
def test_whole_program_keeps_less_after_the_split(cli, tmp_path, batch):
    listing = re.sub(r"\(%n(\d+), .*", r'() = builtin.shadow_output (%u\1) {output_name:"grad_output_\1"}', chain())
    listing = listing.replace(
        "(%one) =", f'() = builtin.shadow_output (%h{LAYERS}) {{output_name:"output_0"}}\n(%one) ='
    )
    listing = listing.replace("512x16", f"{batch}x16")
    seed = f'() = builtin.shadow_output (%g{LAYERS}) {{output_name:"grad_input_0"}}'
    (whole := tmp_path / "whole.pir").write_text(braced(listing.replace(f"(%d{LAYERS}) =", f"{seed}\n(%d{LAYERS}) =")))
    cli("opt", whole, "-p", "recompute", "--check", "-o", tmp_path / "less.pir")
    before, after = (
        json.loads(cli("split", each, "-o", tmp_path, "--json").out) for each in (whole, tmp_path / "less.pir")
    )
    kept = [each["kept_bytes"] - each["freed_bytes"] - LAYERS * 16 * 16 * 4 for each in (before, after)]
    assert kept[1] < 0.5 * kept[0]
    assert len(pirc.load(tmp_path / "forward.pir").find("pd_op.matmul")) == LAYERS


def test_model_is_left_alone_with_a_warning(cli):
    text = (CORPUS.parents[1] / "samples/mlp.pir").read_text()
    reply = cli("opt", "-", "-p", "recompute", stdin=text.encode())
    assert reply.out == text
    assert "no backward part" in reply.err


def test_copies_are_sound_among_aliases_writes_and_control_flow(monkeypatch):
    """The second half of a random program stands for its backward part."""
    monkeypatch.setattr(
        graph_module, "backward_start", lambda context, _: (ops := context.program.block.ops)[len(ops) // 2]
    )
    copied = 0
    for seed in range(int(os.environ.get("PIRC_EXAMPLES", "200"))):
        before, after = (with_weights(random_program(Random(seed))) for _ in range(2))
        if with_all_dropped(after).groups:
            copied += 1
            pirc.run_passes(after, "inplace{mode=max}")
            with suppress(Inconclusive):
                assert compare(before, after, CheckOptions(trials=2)).is_equal, seed
    assert copied > 10


def test_empty_program_is_left_alone():
    assert not recomputed("")[0].block.ops


@pytest.mark.parametrize(
    ("sizes", "rows"),
    [
        ({"/N/A/x/": 5, "/N/A/y/": 1, "/N/B/": 4, "(gradients)": 9}, {"(gradients)": 9, "/N/A/": 6, "/N/B/": 4}),
        ({"/N/A/": 99, "/N/A/x/": 1, "/M/": 1}, {"/N/A/": 99, "/N/A/x/": 1, "/M/": 1}),
        ({"/N/": 0, "/M/": 0, "(gradients)": 9}, {"(gradients)": 9}),
    ],
)
def test_layer_that_holds_nearly_everything_gives_way_to_its_parts(sizes, rows):
    assert rolled_up(sizes) == rows
