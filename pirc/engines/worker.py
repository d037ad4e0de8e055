"""Runs saved models in Paddle: `PYTHON worker.py FOLDER`, for any Python that has Paddle 3.

Paddle is imported once. Each run is a forked child, since Paddle crashes, hangs and keeps state between models.
A request is a line of JSON on stdin. Its answer is a line on stdout that starts with MARK, since a wrapper script or a
`sitecustomize` may print there too.
The child's files are in FOLDER:

    model.json, model.pdiparams, feed_N.npz   →   outputs_N.npz, error.txt, log.txt
    and to be measured, perhaps rival.json    →   measured.json

When stdin closes, however the client ended, the child is killed and FOLDER is removed.
"""

from __future__ import annotations

import json
import os
import select
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    Model = Callable[[dict[str, Any]], list[Any]]

MARK = b"pirc-worker: "
_MEASURING_SECONDS = 1.0  # for each model
_LEAST_ROUNDS = {"profile": 3, "race": 6}
_MOST_ROUNDS = {"profile": 10, "race": 500}


def load_model(paddle: Any, prefix: str, engine: str, without_passes: Iterable[str] = (), threads: int = 1) -> Model:
    """Load a saved model in one engine, and return a function that runs it."""
    if engine != "executor":
        return _predictor(paddle, prefix, engine, without_passes, threads)
    if threads > 1:
        paddle.set_flags({"FLAGS_enable_pir_in_executor_trace_run": True})  # the number holds for the calling thread
        paddle.base.core.set_num_threads(threads)
    return _executor(paddle, prefix)


def _executor(paddle: Any, prefix: str) -> Model:
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, names, outputs = paddle.static.load_inference_model(prefix, executor)
    return lambda feed: executor.run(program, feed={name: feed[name] for name in names}, fetch_list=outputs)


def _predictor(paddle: Any, prefix: str, engine: str, without_passes: Iterable[str], threads: int) -> Model:
    weights = prefix + ".pdiparams" if os.path.exists(prefix + ".pdiparams") else ""
    config = paddle.inference.Config(prefix + ".json", weights)
    config.set_cpu_math_library_num_threads(threads)
    if engine == "onednn":
        config.enable_mkldnn()
    else:
        config.disable_mkldnn()
    for name in without_passes:
        config.delete_pass(name)
    predictor = paddle.inference.create_predictor(config)

    def run(feed: dict[str, Any]) -> list[Any]:
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).reshape(feed[name].shape)
            predictor.get_input_handle(name).copy_from_cpu(feed[name])
        predictor.run()
        return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]

    return run


def _has_onednn(paddle: Any) -> bool:
    """Whether this build has oneDNN. One without it accepts `enable_mkldnn`, and only logs an error."""
    config = paddle.inference.Config()
    config.enable_mkldnn()
    return bool(config.mkldnn_enabled())


def _run(paddle: Any, request: dict[str, Any]) -> None:
    import numpy as np

    if request["flags"]:
        paddle.set_flags(request["flags"])
    paddle.seed(0)
    settings = request["engine"], request["without_passes"], request["threads"]
    model = load_model(paddle, os.path.abspath("model"), *settings)
    for index in range(request["runs"]):
        with np.load(f"feed_{index}.npz") as feed:
            arrays = {name: feed[f"arr_{place}"] for place, name in enumerate(request["inputs"])}
        outputs = [np.array(output) for output in model(arrays)]
        if any(output.dtype == object for output in outputs):
            raise ValueError("an output holds no tensor")
        np.savez(f"outputs_{index}.npz", *outputs)
    if request["measure"] == "profile":
        Path("measured.json").write_text(json.dumps(_profile(paddle, partial(model, arrays))))
    elif request["measure"] == "race":
        # Executors share a scope, in which the two models' weights may have the same names.
        within = partial(paddle.static.scope_guard, paddle.static.Scope())
        with within():
            rival = load_model(paddle, os.path.abspath("rival"), *settings)

        def run_rival() -> None:
            with within():
                rival(arrays)

        def run_model() -> None:
            with paddle.static.scope_guard(paddle.static.global_scope()):
                model(arrays)

        # With one thread, CPU time leaves out what other processes take.
        clock = time.process_time if request["threads"] == 1 else time.perf_counter
        Path("measured.json").write_text(json.dumps(_race([run_model, run_rival], clock)))


def _rounds(kind: str, seconds: float) -> Iterable[int]:
    stop = time.monotonic() + seconds
    for index in range(_MOST_ROUNDS[kind]):
        if index >= _LEAST_ROUNDS[kind] and time.monotonic() > stop:
            return
        yield index


def _seconds(run: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    run()
    return clock() - start


def _race(runs: list[Callable[[], None]], clock: Callable[[], float]) -> list[list[float]]:
    """Time each model in each round. The models take turns to go first."""
    for run in runs * 2:
        run()
    steps = (-1 if index % 2 else 1 for index in _rounds("race", _MEASURING_SECONDS * len(runs)))
    return [[_seconds(run, clock) for run in runs[::step]][::step] for step in steps]


def _profile(paddle: Any, run: Callable[[], object]) -> dict[str, Any]:
    """Trace the ops of several warm runs, and of one more run in which oneDNN logs its kernels."""
    import ctypes

    runs = [_traced(paddle, run) for _ in _rounds("profile", _MEASURING_SECONDS)]
    for library in Path(paddle.__file__).parent.glob("libs/libdnnl.*"):
        with suppress(OSError, AttributeError):
            ctypes.CDLL(str(library)).dnnl_set_verbose(1)
    logged = _traced(paddle, run)
    ctypes.CDLL(None).fflush(None)
    return {"runs": runs, "logged": logged}


def _traced(paddle: Any, run: Callable[[], object]) -> dict[str, Any]:
    def events(node: Any) -> list[Any]:
        found: list[Any] = []
        for child in sorted(node.children_node, key=lambda child: child.start_ns):
            is_op = child.type == paddle.base.core.TracerEventType.Operator
            found += [[child.name, child.start_ns, child.end_ns, events(child)]] if is_op else events(child)
        return found

    options = paddle.base.core.ProfilerOptions()
    options.trace_switch = 1  # the CPU alone
    profiler = paddle.base.core._Profiler.create(options, [])
    profiler.prepare()
    profiler.start()
    seconds = _seconds(run, time.perf_counter)
    threads = (recorded := profiler.stop()).get_data().values()
    found = sorted((event for thread in threads for event in events(thread)), key=lambda event: event[1])
    del recorded  # which owns the nodes
    return {"seconds": seconds, "events": found}


def _be_child(paddle: Any, request: dict[str, Any]) -> NoReturn:
    try:
        log = os.open("log.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1)
        os.dup2(log, 2)
        _run(paddle, request)
    except Exception as error:
        with open("error.txt", "w", encoding="utf-8", errors="replace") as file:
            file.write(str(error) or type(error).__name__)
    finally:
        os._exit(0)


def _exit_status(paddle: Any, request: dict[str, Any]) -> int | None:
    """Serve the request in a child process, and return its exit status.

    The status is negative for a signal, and None if the child had to be killed.
    """
    has_ended, held_by_child = os.pipe()
    if (child := os.fork()) == 0:
        _be_child(paddle, request)
    os.close(held_by_child)
    # The client sends nothing while it waits, so stdin is ready only if the client has gone.
    ready, _, _ = select.select([has_ended, sys.stdin.fileno()], [], [], request["seconds"])
    os.close(has_ended)
    if has_ended not in ready:
        os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    if has_ended not in ready:
        return None
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def main() -> None:
    """Import Paddle, and then serve requests from stdin until it closes."""
    import resource  # Windows lacks it, and the client imports this module

    answers, folder = os.dup(1), sys.argv[1]
    os.dup2(2, 1)  # Paddle prints too

    def answer(**fields: object) -> None:
        os.write(answers, b"\n" + MARK + json.dumps(fields).encode() + b"\n")

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        try:
            import paddle
        except Exception as error:
            answer(error=f"{type(error).__name__}: {error}")
            return
        paddle.disable_signal_handler()  # its stack trace takes a second, and can deadlock in a damaged heap
        os.chdir(folder)
        answer(version=paddle.__version__, has_onednn=_has_onednn(paddle))
        for line in sys.stdin:
            answer(status=_exit_status(paddle, json.loads(line)))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
