"""Runs saved models in Paddle: `PYTHON worker.py FOLDER`, for any Python that has Paddle 3.

Paddle is imported once. Each run is a forked child, since Paddle crashes, hangs and keeps state between models.
A request is a line of JSON on stdin. Its answer is a line on stdout that starts with MARK, since a wrapper script or a
`sitecustomize` may print there too.
The child's files are in FOLDER:

    model.json, model.pdiparams, feed_N.npz   →   outputs_N.npz, error.txt, log.txt

When stdin closes, however the client ended, the child is killed and FOLDER is removed.
"""

from __future__ import annotations

import json
import os
import select
import shutil
import signal
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    Model = Callable[[dict[str, Any]], list[Any]]

MARK = b"pirc-worker: "


def load_model(paddle: Any, prefix: str, engine: str, without_passes: Iterable[str] = ()) -> Model:
    return _executor(paddle, prefix) if engine == "executor" else _predictor(paddle, prefix, engine, without_passes)


def _executor(paddle: Any, prefix: str) -> Model:
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, names, outputs = paddle.static.load_inference_model(prefix, executor)
    return lambda feed: executor.run(program, feed={name: feed[name] for name in names}, fetch_list=outputs)


def _predictor(paddle: Any, prefix: str, engine: str, without_passes: Iterable[str]) -> Model:
    weights = prefix + ".pdiparams" if os.path.exists(prefix + ".pdiparams") else ""
    config = paddle.inference.Config(prefix + ".json", weights)
    config.set_cpu_math_library_num_threads(1)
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
    """A build without it takes `enable_mkldnn`, and only logs an error."""
    config = paddle.inference.Config()
    config.enable_mkldnn()
    return bool(config.mkldnn_enabled())


def _run(paddle: Any, request: dict[str, Any]) -> None:
    import numpy as np

    if request["flags"]:
        paddle.set_flags(request["flags"])
    paddle.seed(0)
    model = load_model(paddle, os.path.abspath("model"), request["engine"], request["without_passes"])
    for index in range(request["runs"]):
        with np.load(f"feed_{index}.npz") as feed:
            arrays = {name: feed[f"arr_{place}"] for place, name in enumerate(request["inputs"])}
        outputs = [np.array(output) for output in model(arrays)]
        if any(output.dtype == object for output in outputs):
            raise ValueError("an output holds no tensor")
        np.savez(f"outputs_{index}.npz", *outputs)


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
    """That of a child that serves the request, negative for a signal. None if it had to be stopped."""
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
