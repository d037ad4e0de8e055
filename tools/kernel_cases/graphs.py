"""Cases for graphs, for decoding, and for boxes that are polygons."""

from functools import partial

import numpy as np
import paddle
from paddle import _C_ops as ops
from paddle import geometric

from tools.kernel_cases.case import Array, between, forward, listed, positive, real, whole
from tools.kernel_cases.detection import scores

SOURCES, TARGETS = listed(0, 1, 2, 0, 3, 3), listed(1, 2, 1, 0, 1, 0)
for pool in ("sum", "mean", "min", "max"):
    forward("segment_pool", getattr(geometric, f"segment_{pool}"), real(5, 2), listed(0, 0, 2, 3, 3))
    for size in (None, 6):
        send = partial(geometric.send_u_recv, reduce_op=pool, out_size=size)
        forward("send_u_recv", send, real(4, 3), SOURCES, TARGETS)
    for message in ("add", "div"):
        send = partial(geometric.send_ue_recv, message_op=message, reduce_op=pool)
        forward("send_ue_recv", send, real(4, 2, 3), positive(6, 2, 1), SOURCES, TARGETS)
forward("send_u_recv", partial(geometric.send_u_recv, reduce_op="mean"), whole(-9, 9, 4, 3), SOURCES, TARGETS)
forward("send_ue_recv", geometric.send_ue_recv, real(4, 3), real(6, 1), SOURCES, TARGETS)
for message in ("sub", "mul"):
    forward("send_uv", partial(geometric.send_uv, message_op=message), real(4, 2, 3), real(4, 1, 3), SOURCES, TARGETS)
forward(
    "reindex_graph", geometric.reindex_graph, listed(5, 1, 2), listed(8, 9, 5, 4, 7, 8), listed(2, 3, 1).astype("i")
)
ROWS, COLUMNS, NODES = listed(3, 1, 0, 2, 3, 1), listed(0, 2, 2, 5, 6), listed(2, 1, 0)
forward(
    "sample_neighbors",
    lambda row, colptr, x, eids: geometric.sample_neighbors(row, colptr, x, 3, eids, True),
    *(ROWS, COLUMNS, NODES, listed(10, 11, 12, 13, 14, 15)),
)
forward(
    "sample_neighbors",
    lambda *operands: geometric.weighted_sample_neighbors(*operands[:4], 3, operands[4], True),
    ROWS,
    COLUMNS,
    positive(6),
    NODES,
    listed(10, 11, 12, 13, 14, 15),
)

for has_ends in (False, True):
    for lengths in (listed(5, 1, 3), listed(1, 1, 1), listed(2, 0, 4)):
        decode = partial(paddle.text.viterbi_decode, include_bos_eos_tag=has_ends)
        forward("viterbi_decode", decode, real(3, 5, 4), real(4, 4), lengths)


def polygons(count: int, corners: int) -> Array:
    """Not all are convex, and some run clockwise."""
    angles = (np.arange(corners) + between(0, 0.9, count, corners)) * 2 * np.pi / corners
    angles *= np.resize([1, -1], (count, 1))
    points = between(0, 3, count, 1, 2) + between(1, 3, count, corners, 1) * np.stack(
        [np.cos(angles), np.sin(angles)], -1
    )
    return np.asarray(points.reshape(1, count, -1).round(2), np.float32)


for corners, threshold in ((4, 0.1), (4, 0.3), (8, 0.4)):
    forward(
        "multiclass_nms3",
        lambda x, s, most=threshold: ops.multiclass_nms3(x, s, None, 0.1, -1, -1, most, False, 1.0, -1),
        *(polygons(12, corners), scores(1, 2, 12)),
    )
