"""Running ranks together. Each has a thread, but only one runs at a time, so the order is the same in every run."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from queue import SimpleQueue
from threading import Thread

from pirc.distributed.communication import Call, Participant, Ranks
from pirc.interp.call import Communicator, OpFailure, quietly
from pirc.interp.interpreter import Run
from pirc.interp.kernels.registry import Array, Exchange
from pirc.ir import Operation
from pirc.ops.collectives import collective_of


class _Abandoned(BaseException):
    """Ends the thread of a rank whose collective will never complete."""


def run_together(ranks: Ranks, starters: Mapping[int, Callable[[Communicator], Run]]) -> dict[int, Run]:
    """Run all ranks to their ends, and return their runs. Raises Stall, or what a rank raised."""
    runs: dict[int, Run] = {}
    participants = {
        rank: _in_thread(ranks, rank, start, partial(runs.__setitem__, rank)) for rank, start in starters.items()
    }
    with quietly():  # around them all, since the threads leave their own in any order
        try:
            ranks.meet(participants)
        finally:
            for participant in participants.values():
                participant.close()
    return runs


def _in_thread(
    ranks: Ranks, rank: int, start: Callable[[Communicator], Run], keep: Callable[[Run], None]
) -> Participant:
    events: SimpleQueue[Call | BaseException | None] = SimpleQueue()
    answers: SimpleQueue[Sequence[Call] | None] = SimpleQueue()

    def communicate(op: Operation, piece: Array | None) -> Exchange:
        if (collective := collective_of(op)) is None:
            raise OpFailure("has no ring")
        # A copy, since this rank may overwrite its own before the others have read it.
        events.put(call := ranks.call(rank, op, collective)._replace(content=deepcopy(piece)))
        if (met := answers.get()) is None:
            raise _Abandoned
        return Exchange([each.content for each in met], call.parties.index(rank))

    def work() -> None:
        try:
            keep(start(communicate))
            events.put(None)
        except BaseException as error:
            events.put(error)

    thread = Thread(target=work, daemon=True)
    thread.start()
    while isinstance(event := events.get(), Call):
        try:
            answers.put((yield event))
        except GeneratorExit:
            answers.put(None)
            thread.join()
            raise
    if event is not None:
        raise event
