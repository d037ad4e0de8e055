"""The ops with which ranks talk to one another, under their old and their new names."""

from __future__ import annotations

from typing import NamedTuple

from pirc.ir import Operation
from pirc.ops.registry import base_name

SEND, RECEIVE = "send", "recv"
REDUCTIONS = ("SUM", "MAX", "MIN", "PROD", "AVG", "ANY", "ALL")  # by `reduce_type`
_KINDS = {
    "c_allgather": "all_gather", "c_allreduce_max": "all_reduce", "c_allreduce_sum": "all_reduce",
    "c_broadcast": "broadcast", "c_concat": "all_gather", "c_reduce_sum": "reduce", "c_reducescatter": "reduce_scatter",
    "c_scatter": "scatter", "mp_allreduce_sum": "all_reduce", "partial_recv": RECEIVE, "partial_send": SEND,
    "recv_v2": RECEIVE, "send_v2": SEND,
}  # fmt: skip
_SILENT = ("c_identity", "c_split", "c_sync_comm_stream", "comm_init_all", "sync_comm_stream")


class Collective(NamedTuple):
    """What a communication op does, whichever of its names it has."""

    kind: str
    ring_id: int
    place: object  # the position of the root or the peer in the ring
    reduction: str | None


def collective_of(op: Operation) -> Collective | None:
    """Describe an op's communication, or return None if it has none.

    An unknown op that has a `ring_id` is assumed to wait for every rank of that ring.
    """
    ring_id = op.attrs.get("ring_id") if "ring_id" in op.attrs.text else None
    name = base_name(op.short_name)
    if not isinstance(ring_id, int) or ring_id < 0 or name in _SILENT or name.endswith("_grad"):
        return None
    kind, reduction = _KINDS.get(name, name), None
    if "reduce" in kind:
        number = op.attrs.get("reduce_type", 1 if name.endswith("_max") else 0)
        is_known = isinstance(number, int) and 0 <= number < len(REDUCTIONS)
        reduction = REDUCTIONS[number] if is_known else str(number)
    place = next((op.attrs[key] for key in ("peer", "root", "root_id") if key in op.attrs), None)
    return Collective(kind, ring_id, place, reduction)
