"""Each collective, on two ranks whose inputs are known."""

from functools import partial

import numpy as np
import pytest

from pirc.distributed.communication import Ranks, Stall
from pirc.interp.interpreter import Interpreter, RunError, run
from pirc.interp.ranks import run_together
from pirc.ops.collectives import collective_of
from tests.support import data, fetch, program_of

PIECES = np.array([[[1, 2], [3, 4]], [[10, 0], [30, 40]]], np.float32)
TOTAL, JOINED = [[11, 2], [33, 44]], [[1, 2], [3, 4], [10, 0], [30, 40]]


def outputs(*listings, feeds=({"x": PIECES[0]}, {"x": PIECES[1]})):
    programs = {rank: program_of(f"{data('x', '2x2xf32')}\n{ops}\n{fetch('y')}") for rank, ops in enumerate(listings)}

    def start(rank, talk):
        return Interpreter(programs[rank]).run(feeds[rank], communicate=talk)

    runs = run_together(Ranks(programs, None), {rank: partial(start, rank) for rank in programs})
    return [runs[rank].outputs["y"].tolist() for rank in programs]


@pytest.mark.parametrize(
    ("name", "attrs", "expected"),
    [
        ("all_reduce", "reduce_type:0", [TOTAL] * 2),
        ("all_reduce_", "reduce_type:2", [[[1, 0], [3, 4]]] * 2),
        ("all_reduce", "reduce_type:3", [[[10, 0], [90, 160]]] * 2),
        ("c_allreduce_sum_", "use_calc_stream:true,use_model_parallel:false", [TOTAL] * 2),
        ("c_allreduce_max", "use_calc_stream:true,use_model_parallel:false", [[[10, 2], [30, 40]]] * 2),
        ("mp_allreduce_sum", "", [TOTAL] * 2),
        ("reduce", "reduce_type:0,root_id:1", [PIECES[0].tolist(), TOTAL]),
        ("c_reduce_sum", "root_id:0", [TOTAL, PIECES[1].tolist()]),
        ("all_gather", "nranks:2", [JOINED] * 2),
        ("c_allgather", "nranks:2", [JOINED] * 2),
        ("c_concat", "nranks:2,rank:RANK", [[[1, 2, 10, 0], [3, 4, 30, 40]]] * 2),
        ("reduce_scatter", "nranks:2", [TOTAL[:1], TOTAL[1:]]),
        ("c_reducescatter", "nranks:2", [TOTAL[:1], TOTAL[1:]]),
        ("all_to_all", "", [[[1, 2], [10, 0]], [[3, 4], [30, 40]]]),
        ("broadcast", "root:1", [PIECES[1].tolist()] * 2),
        ("c_broadcast", "root:0", [PIECES[0].tolist()] * 2),
        ("c_scatter", "nranks:2,root:1", [[[10, 0]], [[30, 40]]]),
        ("c_split", "nranks:2,rank:RANK", [[[1], [3]], [[0], [40]]]),
        ("c_identity", "", PIECES.tolist()),
        ("barrier", "", PIECES.tolist()),
    ],
)
def test_collective_gives_each_rank_its_result(name, attrs, expected):
    line = f"(%y) = {name} (%x) {{{attrs}{',' * bool(attrs)}ring_id:0}}"
    assert outputs(*(line.replace("RANK", rank) for rank in "01")) == expected


def test_vocabulary_in_pieces_gives_what_the_whole_does():
    ids = np.array([[3], [0]])
    feeds, labels = [{"x": piece / 10, "ids": ids} for piece in PIECES], data("ids", "2x1xi64")
    ring = "ignore_index:-100,nranks:2,rank:RANK,ring_id:0"
    loss = f"{labels}\n(%p, %loss) = c_softmax_with_cross_entropy (%x, %ids) {{{ring}}}\n"
    logits = np.hstack(PIECES / 10)
    shares = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    losses = -np.log(np.take_along_axis(shares, ids, 1))

    def on_both(ops):
        return np.array(
            outputs(*(ops.replace("RANK", rank).replace("START", f"{2 * int(rank)}") for rank in "01"), feeds=feeds)
        )

    assert np.allclose(on_both(f"{loss}(%y) = assign (%loss)"), losses)
    gradients = on_both(f"{loss}(%y) = c_softmax_with_cross_entropy_grad (%p, %ids, %loss) {{{ring}}}")
    assert np.allclose(np.hstack(gradients), (shares - np.eye(4)[ids[:, 0]]) * losses, atol=1e-6)
    rows = f"{labels}\n(%rows) = c_embedding (%x, %ids) {{start_index:START}}\n"
    assert np.allclose(on_both(f"{rows}(%y) = assign (%rows)").sum(0), np.vstack(PIECES / 10)[ids])
    gradients = on_both(f"{rows}(%y) = c_embedding_grad (%x, %ids, %rows) {{start_index:START}}")
    assert np.allclose(np.vstack(gradients), [[0.1, 0.2], [0, 0], [0, 0], [3, 4]])


def transfer(peer, sends_first):
    ops = [
        f"() = send_v2 (%x) {{peer:{peer},ring_id:0}}",
        f"(%y) = recv_v2 () {{dtype:float32,out_shape:[2,2],peer:{peer},ring_id:0}}",
    ]
    return "\n".join(ops if sends_first else ops[::-1])


def test_send_waits_for_its_receive():
    assert outputs(transfer(1, True), transfer(0, False)) == PIECES[::-1].tolist()
    with pytest.raises(Stall, match="deadlock: rank 0 waits at send"):
        outputs(transfer(1, True), transfer(0, True))


def test_one_rank_alone_is_told_how_to_run():
    with pytest.raises(RunError, match="needs the other ranks"):
        run(program_of(f"{data('x', '2x2xf32')}\n(%y) = all_reduce (%x) {{reduce_type:0,ring_id:0}}"), {"x": PIECES[0]})


def test_a_reduce_type_that_is_no_integer_is_an_unknown_reduction():
    (op,) = program_of('() = "pd_op.all_reduce" () {reduce_type:1.0,ring_id:0} : () ->').walk()
    assert collective_of(op).reduction == "1.0"
