"""How the collectives of several ranks meet, and what each rank sends. No arithmetic is needed for either.

A send waits for its receive, as it may on a GPU. Rings are known by their ranks: each process numbers its own.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pirc.errors import Diagnostic, PirError, spans
from pirc.ir import Operation, Program, ShapedType
from pirc.ir.types import may_be_same_shape
from pirc.ops.collectives import RECEIVE, SEND, Collective, collective_of

Ring: TypeAlias = tuple[int, ...]
Rings: TypeAlias = Mapping[int, Mapping[int, Ring]]  # for each rank, the ranks of each of its ring ids


class Call(NamedTuple):
    """One rank's arrival at a collective."""

    rank: int
    op: Operation
    collective: Collective
    parties: Ring  # of a transfer, the sender and then the receiver
    content: Any = None  # in a run, the operand

    @property
    def is_transfer(self) -> bool:
        """Whether it is a send or a receive, which involves only two ranks."""
        return self.collective.kind in (SEND, RECEIVE)

    @property
    def tensor(self) -> ShapedType | None:
        """The declared type of what is exchanged, or None if that is not a single tensor."""
        values = self.op.inputs or self.op.results
        return values[0].type if values and isinstance(values[0].type, ShapedType) else None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of what is exchanged: the actual one during a run, and otherwise the declared one."""
        return getattr(self.content, "shape", getattr(self.tensor, "shape", ()))

    def __str__(self) -> str:
        kind, _, place, reduction = self.collective
        details = [reduction, None if place is None or self.is_transfer else f"root {place}"]
        payload = "x".join([*map(str, self.shape), self.tensor.dtype.short]) if self.tensor else "a list"
        return f"{kind}({', '.join([payload, *filter(None, details)])})"


# Yields each call of one rank, and is sent the calls of all who met there.
Participant: TypeAlias = Generator[Call, Sequence[Call] | None, None]


class Ranks(NamedTuple):
    """The programs of all ranks, and the rings over which they communicate."""

    programs: Mapping[int, Program]
    rings: Rings | None  # None if every ring holds all ranks

    def call(self, rank: int, op: Operation, collective: Collective) -> Call:
        """Describe a rank's call of a collective. Raises Stall if its ring does not fit it."""
        kind, ring_id, place, _ = collective
        ring = tuple(self.programs) if self.rings is None else self.rings.get(rank, {}).get(ring_id, ())
        if rank not in ring:
            fault = f"uses ring {ring_id}, which " + ("does not hold it" if ring else "rings.json does not list for it")
        elif place is not None and place not in range(len(ring)):
            fault = f"names place {place} of ring {ring_id}, which has {len(ring)} ranks"
        elif op.attrs.get("nranks", len(ring)) != len(ring):
            fault = f"has nranks:{op.attrs['nranks']}, but ring {ring_id} has {len(ring)} ranks"
        elif kind in (SEND, RECEIVE):
            peer = ring[place if isinstance(place, int) else 0]
            return Call(rank, op, collective, (rank, peer) if kind == SEND else (peer, rank))
        else:
            return Call(rank, op, collective, ring)
        raise Stall(self.programs[rank].locate(op), f"rank {rank} {fault}")

    def calls(self, rank: int) -> Participant:
        """Yield a rank's calls in printed order. A branch or a loop's body counts once."""
        for op in self.programs[rank].walk():
            if collective := collective_of(op):
                yield self.call(rank, op, collective)

    def meet(self, participants: Mapping[int, Participant] | None = None) -> None:
        """Run each rank until it must wait, and resume a group once all of it has arrived. Raises Stall."""
        participants = participants or {rank: self.calls(rank) for rank in self.programs}
        ready: deque[tuple[int, Sequence[Call] | None]] = deque((rank, None) for rank in participants)
        waiting: dict[tuple[bool, Ring], dict[int, Call]] = defaultdict(dict)
        while ready:
            rank, met = ready.popleft()
            try:
                call = participants[rank].send(met)
            except StopIteration:
                continue
            come = waiting[key := (call.is_transfer, call.parties)]
            come[rank] = call
            if len(come) == len(call.parties):
                met = [come[party] for party in call.parties]
                self._require_agreement(met)
                del waiting[key]
                ready.extend((party, met) for party in call.parties)
        if waiting:
            first, *more = self._deadlock(sorted(waiting.values(), key=min))
            raise Stall(first.location, first.message, more=more)

    def _require_agreement(self, calls: Sequence[Call]) -> None:
        first = calls[0]
        for other in calls[1:]:
            if not _agree(first, other):
                places = [self.programs[call.rank].locate(call.op) for call in (other, first)]
                message = f"rank {other.rank} comes to {other}, but rank {first.rank} to {first}"
                raise Stall(places[0], message, more=[Diagnostic("note", places[1], f"rank {first.rank} waits here")])

    def _deadlock(self, groups: list[dict[int, Call]]) -> list[Diagnostic]:
        lines = {rank: call.op.line for group in groups for rank, call in group.items()}

        def whereabouts(rank: int) -> str:
            state = "has ended" if rank in self.programs else "has no program"
            return f"rank {rank}, which " + (f"waits at its line {lines[rank]}" if rank in lines else state)

        found = []
        for group in groups:
            call = group[min(group)]
            absent = [party for party in call.parties if party not in group] or [call.rank]
            who = f"rank {call.rank} waits" if len(group) == 1 else f"rank {spans(sorted(group))} wait"
            more = f", and for {len(absent) - 1} more" if absent[1:] else ""
            message = f"deadlock: {who} at {call} for {whereabouts(absent[0])}{more}"
            found.append((absent[0] in lines, Diagnostic("error", self.programs[call.rank].locate(call.op), message)))
        # A rank that has ended is a cause, and one that waits may be only an effect.
        return [diagnostic for _, diagnostic in sorted(found, key=lambda pair: pair[0])]


class Stall(PirError):
    """The ranks would hang, or meet at collectives that disagree."""


def _agree(first: Call, second: Call) -> bool:
    if not first.is_transfer and first.collective._replace(ring_id=0) != second.collective._replace(ring_id=0):
        return False
    if first.collective.kind == "barrier" or first.tensor is None or second.tensor is None:
        return True
    return may_be_same_shape(first.shape, second.shape) and first.tensor.dtype is second.tensor.dtype


def sent_share(kind: str, count: int) -> float:
    """How many times its operand a rank sends, on average, when the collective goes round a ring of that many."""
    shares = {"all_reduce": 2 * (count - 1) / count, "all_gather": count - 1, SEND: 1, RECEIVE: 0, "barrier": 0}
    return shares.get(kind, (count - 1) / count)


def sent_bytes(calls: Iterator[Call]) -> dict[str, int]:
    """Add up the bytes sent, by kind of collective. A size of -1 counts as 1."""
    sent: Counter[str] = Counter()
    for call in calls:
        if (tensor := call.tensor) and (share := sent_share(call.collective.kind, len(call.parties))):
            sent[call.collective.kind] += round(share * tensor.least_byte_count)
    return dict(sorted(sent.items()))
