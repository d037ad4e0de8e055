"""Runs a function on many items in other processes. One that is killed costs only the item that it held."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_GRACE_SECONDS = 5  # for a worker to remove its drafts


class Died(NamedTuple):
    """Stands in for the result of an item whose process ended early."""

    status: int  # the number of a signal, negated, or an exit status

    def __str__(self) -> str:
        return f"was killed by {signal.Signals(-self.status).name}" if self.status < 0 else f"exited with {self.status}"


def each_in_a_worker(
    work: Callable[[_Item], _Result], items: Sequence[_Item], count: int
) -> Generator[_Result | Died, None, None]:
    """Yield `work(item)` for each item in order, using `count` processes. No worker outlives the iterator."""
    processes: dict[Any, multiprocessing.Process] = {}  # by the connection to each
    held: dict[Any, int] = {}  # the index of the item that each busy worker has
    results: dict[int, Any] = {}
    waiting = iter(range(len(items)))

    def feed(connection: Connection | None) -> None:
        if (index := next(waiting, None)) is None:
            return
        if connection is None:
            connection, theirs = multiprocessing.Pipe()
            process = multiprocessing.Process(target=_serve, args=(work, theirs, [connection, *processes]))
            process.start()
            processes[connection] = process
            theirs.close()
        held[connection] = index
        with suppress(OSError):  # if it has just been killed, waiting for it will show that
            connection.send(items[index])

    try:
        for _ in range(min(count, len(items))):
            feed(None)
        for index in range(len(items)):
            while index not in results:
                ready: Any = wait(list(held))[0]
                at = held.pop(ready)
                try:
                    results[at] = ready.recv()
                except (EOFError, OSError):
                    (dead := processes.pop(ready)).join()
                    results[at] = Died(dead.exitcode or 0)
                feed(ready if ready in processes else None)
            if isinstance(result := results.pop(index), Exception):
                raise result
            yield result
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            process.join(_GRACE_SECONDS)
            process.kill()


def _stop(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


def _serve(work: Callable[[Any], Any], connection: Connection, parents_ends: list[Connection]) -> None:
    # Only with these closed does a worker see that its parent is gone.
    for end in parents_ends:
        end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends its workers
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and (
            name == "SIGTERM" or signal.getsignal(number) != signal.SIG_IGN
        ):
            signal.signal(number, _stop)
    with suppress(EOFError, ConnectionError):
        while True:
            item = connection.recv()
            try:
                result = work(item)
            except Exception as error:
                result = error
            connection.send(result)
