"""Lowering a distributed program to its ranks, and checking ranks against it."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.analysis.verifier import verify_fully
from pirc.check.equivalence import CheckOptions
from pirc.check.ranks import compare_ranks
from pirc.distributed.communication import Ranks
from pirc.jobs.ranks import lower_ranks
from pirc.ops.table import table_for
from tests.distributed.programs import Writer, laid, mesh, random_program
from tests.support import CORPUS, SAMPLES, case_id, cases, read

every_case = pytest.mark.parametrize("folder", cases("ranks/*"), ids=case_id)
TWO = mesh(2)
WHOLE, ROWS, COLUMNS, TERMS = (laid(TWO, axis) for axis in ("R", "S0", "S1", "SUM"))


def lowered(text):
    """Each rank's text. Fails the test unless they are well typed and, run together, do what the program does."""
    parts = {
        each.rank: (pirc.print_program(each.program), each.rings)
        for each in lower_ranks(AnalysisContext(pirc.parse(text)))
    }
    programs = {rank: pirc.parse(parts[rank][0], path=f"rank{rank}.pir") for rank in sorted(parts)}
    assert not [fault for program in programs.values() for fault in verify_fully(program, table_for(program))]
    ranks = Ranks(programs, {rank: rings for rank, (_, rings) in parts.items()})
    assert compare_ranks(AnalysisContext(pirc.parse(text)), ranks, CheckOptions(), None).differences == []
    return [parts[rank][0] for rank in programs]


def collectives(writer):
    return re.findall(r'pd_op\.(\w+)".*ring_id', lowered(str(writer))[0])


def total_sent(cli, folder):
    return sum(sum(rank["sent_bytes"].values()) for rank in json.loads(cli("stats", folder, "--json").out)["ranks"])


@every_case
def test_paddles_ranks_do_what_the_program_does(cli, folder):
    assert cli("check", folder / "dist.pir", folder).out.startswith("equal: 1 output, ")
    assert cli("check", folder).out.startswith("no deadlock")


@every_case
def test_our_ranks_do_too_and_send_no_more(cli, folder, tmp_path):
    cli("split", folder / "dist.pir", "--ranks", "-o", tmp_path)
    assert cli("check", folder / "dist.pir", tmp_path).out.startswith("equal: 1 output, ")
    assert 0 < total_sent(cli, tmp_path) <= total_sent(cli, folder)
    for path in tmp_path.glob("rank*.pir"):
        alone = cli("opt", folder / "dist.pir", "-p", f"partition{{rank={path.stem[4:]}}},dist2dense").out
        assert alone == read(path)


@every_case
def test_dist2dense_takes_what_paddle_has_resharded(cli, folder):
    assert cli("opt", folder / "resharded0.pir", "-p", "dist2dense", "--renumber").out == read(folder / "rank0.pir")
    assert json.loads(cli("stats", folder / "resharded0.pir", "--json").out)["reshards"] == []


@every_case
def test_passes_keep_every_collective_in_its_place(cli, folder, tmp_path):
    def order(path):
        return re.findall(r'pd_op\.(\w+?)_?".*(ring_id:\d+)', read(path))

    shutil.copy(folder / "rings.json", tmp_path)
    for path in folder.glob("rank*.pir"):
        cli("opt", path, "-p", "simplify,fuse,schedule,inplace{mode=max}", "-o", tmp_path / path.name)
        assert order(tmp_path / path.name) == order(path)
    cli("check", folder / "dist.pir", tmp_path)
    assert json.loads(cli("mem", tmp_path / "rank0.pir", "--json").out)["peak_bytes"] > 0


@given(st.integers(0, 2**32))
@settings(max_examples=25)
def test_random_placements_are_lowered_rightly(seed):
    assert len(lowered(random_program(seed))) > 1


def test_annotated_program_is_split_too(cli, tmp_path):
    cli("split", SAMPLES / "mlp_parallel.pir", "--ranks", "-o", tmp_path)
    assert json.loads(read(tmp_path / "rings.json"))["2"] == {"1": [2, 3]}
    cli("check", SAMPLES / "mlp_parallel.pir", tmp_path)


def test_one_reshard_serves_many_readers():
    new = Writer()
    x = new.data("x", ROWS)
    first, second = (new.op(name, [(x, WHOLE)], WHOLE) for name in ("tanh", "sin"))
    new.export(new.op("add", [(first, COLUMNS), (x, COLUMNS)], COLUMNS)).export(second, "z")
    assert collectives(new) == ["all_gather"]


def test_reshard_is_made_again_after_a_write():
    new = Writer()
    x = new.data("x", ROWS)
    new.export(new.op("tanh", [(x, WHOLE)], WHOLE)).op("tanh_", [(x, ROWS)], ROWS)
    assert collectives(new.export(new.op("sin", [(x, WHOLE)], WHOLE), "z")) == ["all_gather"] * 2


@pytest.mark.parametrize("layout", [ROWS, TERMS])
def test_nothing_is_sent_for_a_shape(layout):
    new = Writer()
    x, one = new.data("x", layout), new.number(TWO, 1)
    assert (
        collectives(new.export(new.op("full_like", [(x, WHOLE), one], WHOLE, "dtype:float32,place:Place(cpu)"))) == []
    )


def test_shape_of_a_sharded_tensor_is_the_whole_ones():
    new = Writer()
    assert (
        collectives(
            new.export(new.op("shape64", [(new.data("x", ROWS), ROWS)], laid(TWO, "R", 1), shape=(2,), dtype="i64"))
        )
        == []
    )


def test_update_of_a_shard_reaches_the_whole_parameter():
    new = Writer()
    weight, step = new.data("w", WHOLE), new.data("step", TERMS)
    new.export(new.op("tanh", [(weight, WHOLE)], WHOLE)).op(
        "add_", [(weight, ROWS), (step, ROWS)], ROWS, declared=WHOLE
    )
    assert collectives(new) == ["reduce_scatter", "all_gather"]


def test_open_sizes_are_cut_at_run_time():
    new = Writer()
    new.shape = (-1, 8)
    assert collectives(new.export(new.reshard(new.op("tanh", [(new.data("x", WHOLE), ROWS)], ROWS), COLUMNS))) == [
        "all_to_all"
    ]


def test_vector_result_is_resharded_item_by_item():
    new = Writer()
    x, axis = new.data("x", ROWS), new.number(TWO, 1, dtype="int32")
    halves = [new.value(WHOLE, (8, 4)) for _ in range(2)]
    new.types["%both"] = f"vec[{new.types[halves[0]]},{new.types[halves[1]]}]"
    layouts = (
        f"{{mesh:{{shape:[2],process_ids:[0,1]}},operand(0):{{{ROWS}}},result(0):{{[{ROWS},{ROWS}]}},chunk_id:-1}}"
    )
    new.write(["%both"], "split_with_num", [x, axis[0]], f"num:2,op_dist_attr:{layouts}")
    new.write(halves, "builtin.split", ["%both"])
    assert collectives(new.export(halves[1])) == ["all_gather"] * 2


@pytest.mark.parametrize(
    ("size", "pipeline", "error"),
    [
        (7, "partition", "2:5: error: %0 has a size of 7 that is cut unevenly, over 2 ranks"),
        (8, "partition{rank=2}", "there is no rank 2: the meshes hold 0-1"),
        (8, "partition,partition", "already communicates, on ring 1"),
        (8, "dist2dense", "3:5: error: pd_op.tanh gives %1 as [Shard(0)], but its type says [Replicate]"),
    ],
)
def test_what_cannot_be_lowered_is_refused(cli, size, pipeline, error):
    new = Writer(size)
    new.export(new.op("tanh", [(new.data("x", ROWS), ROWS)], ROWS, declared=WHOLE))
    assert error in cli("opt", "-", "-p", pipeline, stdin=str(new).encode(), status=2).err


def test_split_does_not_leave_a_stale_rank_in_the_folder(cli, tmp_path):
    (tmp_path / "rank7.pir").touch()
    assert "holds rank7.pir" in cli("split", SAMPLES / "mlp_parallel.pir", "--ranks", "-o", tmp_path, status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["rank7.pir"]


def damaged(folder, case, names, old, new):
    shutil.copytree(CORPUS / "ranks" / case, folder, dirs_exist_ok=True)
    for path in folder.glob(names):
        text, count = re.subn(old, new, read(path), count=1)
        assert count
        path.write_text(text)
    return folder


@pytest.mark.parametrize(
    ("case", "names", "old", "new", "report"),
    [
        (
            "pipeline",
            "rank0.pir",
            r".*send_v2.*\n",
            "",
            r"rank2.pir:\d+:5: error: deadlock: rank 2 waits at recv\(2x16xf32\) for rank 0",
        ),
        (
            "tensor_parallel",
            "rank1.pir",
            "reduce_type:0",
            "reduce_type:1",
            r"rank 1 comes to all_reduce\(2x8xf32, MAX\), but rank 0",
        ),
        (
            "tensor_parallel",
            "rank1.pir",
            "ring_id:14",
            "ring_id:13",
            "rank 3 comes to all_gather.* but rank 1 to all_reduce",
        ),
        (
            "tensor_parallel",
            "rank1.pir",
            "ring_id:14",
            "ring_id:5",
            "rank 1 uses ring 5, which rings.json does not list",
        ),
        ("tensor_parallel", "rings.json", r'"14": \[0, 1\]', '"14": [1, 0]', "deadlock: rank 0 waits"),
        ("sharded_parameters", "rank0.pir", "nranks:2", "nranks:4", "rank 0 has nranks:4, but ring 12 has 2 ranks"),
        (
            "pipeline",
            "rank2.pir",
            r"(?s).*",
            lambda text: text[0].replace("f32", "f64"),
            r"rank 2 comes to recv\(2x16xf64\), but rank 0 to send",
        ),
    ],
)
def test_stall_is_found_without_arithmetic(cli, tmp_path, monkeypatch, case, names, old, new, report):
    monkeypatch.setattr("pirc.check.ranks.Interpreter", None)
    damaged(tmp_path, case, names, old, new)
    for arguments in ([tmp_path], [tmp_path / "dist.pir", tmp_path]):
        assert re.search(report, cli("check", *arguments, status=1).out)


@pytest.mark.parametrize(
    ("names", "old", "new", "cause"),
    [
        (
            "rank?.pir",
            "reduce_type:0",
            "reduce_type:1",
            "rank0.pir:9:5: note: on rank 0, %7 = pd_op.all_reduce is the first",
        ),
        (
            "rank3.pir",
            r"gelu(. .%4.) .approximate:false,",
            r"relu\1 {",
            "rank3.pir:7:5: note: on rank 3, %5 = pd_op.relu is the first",
        ),
        (
            "rank?.pir",
            r"(sgd_\" \(%\d+, %\d+, )%26",
            r"\1%22",
            "%22 = pd_op.matmul_grad is the first divergence: as pd_op.sgd_",
        ),
    ],
)
def test_first_op_that_diverges_is_named_with_its_rank(cli, tmp_path, names, old, new, cause):
    damaged(tmp_path, "tensor_parallel", names, old, new)
    assert cause in cli("check", tmp_path / "dist.pir", tmp_path, status=1).out


@pytest.mark.parametrize("rings", ["[", "[]", '{"0": {"1": 3}}', '{"0": {"1": [0, 0]}}', '{"x": {}}'])
def test_bad_rings_are_refused(cli, tmp_path, rings):
    damaged(tmp_path, "pipeline", "rings.json", "(?s).*", rings)
    assert "rings.json" in cli("check", tmp_path, status=2).err


def test_output_that_is_a_reshard_which_moves_nothing_is_kept(cli, tmp_path):
    source = Path(__file__).parent / "data" / "output_is_idle_reshard.pir"
    cli("split", source, "--ranks", "-o", tmp_path)
    assert "equal: 2 outputs" in cli("check", source, tmp_path).out
