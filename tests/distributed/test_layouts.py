"""Local shapes, the verifier's rules for layouts, and what `pirc stats` says of them."""

import json
import re

import pytest

from pirc.ir import DistAttr, Mesh, Placement
from tests.distributed.support import before, replaced
from tests.support import SAMPLES, read

MESH = Mesh((2, 3), tuple(range(6)))
GOOD = "mesh_shape:[2,2],process_ids:[0,1,2,3],dims_mappings:[0,-1]"


@pytest.mark.parametrize(
    ("layout", "shape", "local"),
    [
        (DistAttr(MESH, (0, 1)), (4, 7), (2, 3)),
        (DistAttr(MESH, (1, -1)), (-1, 5), (-1, 5)),
        (DistAttr(MESH, (-1, -1), ((0, "SUM"),)), (4, 6), (4, 6)),
        (DistAttr(MESH, (1, -1), (), (Placement("Shard", "dim=0"),) * 2), (12, 6), (2, 6)),
    ],
)
def test_local_shape(layout, shape, local):
    assert layout.local_shape(shape) == local


def one_op(in_type=GOOD, in_attribute=GOOD):
    attribute = f"{{mesh:{{shape:[2,2],process_ids:[0,1,2,3]}},result(0):{{{in_attribute}}},chunk_id:-1}}"
    op = f'(%0) = "pd_op.data" () {{name:"x",op_dist_attr:{attribute}}} : () -> pd_dist.tensor<4x6xf32, {in_type}>'
    return f"{{\n    {op}\n}}\n".encode()


@pytest.mark.parametrize("where", ["in_type", "in_attribute"])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[0,-1]", "[0]", "maps 1 dimension, but the tensor has 2"),
        ("[0,-1]", "[1,1]", "names mesh axis 1 more than once"),
        ("[0,-1]", "[0,-1], partial(0,SUM)", "names mesh axis 0 more than once"),
        ("[0,-1]", "[2,-1]", "names mesh axis 2, but the mesh has only 2"),
        ("[0,-1]", "[-2,-1]", "names mesh axis -2"),
        ("[0,1,2,3]", "[0,1,2]", "has a mesh of shape [2, 2] with the processes [0, 1, 2]"),
        ("[0,1,2,3]", "[0,1,2,2]", "has process 2 more than once"),
        ("[0,-1]", "[0,-1], placements:[Shard(dim=1), Replicate()]", "where its mapping says Shard(dim=0)"),
        ("[0,-1]", "[0,-1], placements:[Shard(dim=0), Shard(dim=5)]", "the tensor has 2 dimensions"),
    ],
)
def test_bad_layout_is_a_violation(cli, where, old, new, expected):
    text = one_op(**{where: replaced(GOOD, old, new)})
    reply = cli("verify", "-", stdin=text, status=1)
    assert expected in reply.out + reply.err
    assert "<stdin>:2:" in reply.out + reply.err
    assert expected in cli("opt", "-", "-p", "dist2dense", "--no-verify", stdin=text, status=2).err
    assert expected in cli("stats", "-", stdin=text).err


def test_good_layout_is_valid(cli):
    cli("verify", "-", stdin=one_op())


def stats_of(cli, text):
    return json.loads(cli("stats", "-", "--json", stdin=text.encode()).out)


def test_annotated_parameters_count_as_their_pieces(cli):
    report = stats_of(cli, read(SAMPLES / "mlp_parallel.pir"))
    assert report["meshes"] == [{"shape": [2, 2], "process_ids": [0, 1, 2, 3]}]
    assert [rank["parameter_bytes"] for rank in report["ranks"]] == [2 * 64 * 128 * 4] * 4


def test_each_pipeline_stage_holds_its_own_parameters(cli):
    text = before("dist2dense", "pipeline_33")
    assert [rank["parameter_bytes"] for rank in stats_of(cli, text)["ranks"]] == [6 * 6 * 4] * 2 + [6 * 4 * 4] * 2
    assert re.search(r"\n0-1 +144 B .*\n2-3 +96 B ", cli("stats", "-", stdin=text.encode()).out)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("after_partition", [("dist_op.reshard", ["all_reduce"], 96)]),
        ("reshard_remains", [("dist_op.reshard", ["reduce_scatter"], 96)]),
        ("uneven", [("pd_op.relu", ["all_gather"], 16), ("pd_op.exp", ["all_gather"], None)]),
        ("other_producers", [("pd_op.add", [], 0)]),
        ("pipeline_33", [("dist_op.reshard", ["send_recv"], 48), ("pd_op.matmul", ["all_gather"], 48)]),
        ("mesh_2d", []),
        (
            "reshards_33",
            [
                ("dist_op.reshard", ["all_gather"], 16),
                ("dist_op.reshard", ["all_gather", "all_to_all"], 16),
                ("dist_op.reshard", ["reduce_scatter", "all_reduce"], 96),
            ],
        ),
    ],
)
def test_reshards_name_their_collectives(cli, case, expected):
    reshards = stats_of(cli, before("dist2dense", case))["reshards"]
    assert [(entry["op"], entry["collectives"], entry["bytes"]) for entry in reshards] == expected


def test_dense_program_has_no_distributed_part(cli):
    assert "meshes" not in stats_of(cli, read(SAMPLES / "mlp.pir"))
