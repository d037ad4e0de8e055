"""Runs saved models in Paddle, each in a child process, since some crash it. Started by `client.Paddle`.

A request is a line of JSON on stdin, and its answer a line on stdout: null, or the reason for a failure.
"""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

_SECONDS_ALLOWED = 60
Feed = dict[str, Any]
Model = Callable[[Feed], list[Any]]


def executor(prefix: str) -> Model:
    paddle.enable_static()
    runner = paddle.static.Executor(paddle.CPUPlace())
    program, _, outputs = paddle.static.load_inference_model(prefix, runner)
    return lambda feed: runner.run(program, feed=feed, fetch_list=outputs)


def predictor(prefix: str) -> Model:
    config = paddle.inference.Config(prefix + ".json", prefix + ".pdiparams")
    config.disable_gpu()
    config.disable_glog_info()
    runner = paddle.inference.create_predictor(config)

    def run(feed: Feed) -> list[Any]:
        for name in runner.get_input_names():
            runner.get_input_handle(name).copy_from_cpu(feed[name])
        runner.run()
        return [runner.get_output_handle(name).copy_to_cpu() for name in runner.get_output_names()]

    return run


def jit(prefix: str) -> Model:
    layer = paddle.jit.load(prefix)
    layer.eval()

    def run(feed: Feed) -> list[Any]:
        outputs = layer(*map(paddle.to_tensor, feed.values()))
        return [output.numpy() for output in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]

    return run


ENGINES = {engine.__name__: engine for engine in (executor, predictor, jit)}


def serve(request: dict[str, Any]) -> None:
    paddle.set_flags({"FLAGS_pir_apply_inplace_pass": request["own_inplace"]})
    paddle.seed(0)
    model, feed = ENGINES[request["engine"]](request["prefix"]), dict(np.load(request["feed"]))
    # Twice, since a run that overwrites a constant spoils only the next one.
    runs = [[np.array(output) for output in model({name: feed[name].copy() for name in feed})] for _ in range(2)]
    if any(output.dtype == object for output in runs[0] + runs[1]):
        raise ValueError("an output holds nothing")
    np.savez(request["out"], *runs[0], *runs[1])


def failure_of(request: dict[str, Any]) -> str | None:
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        signal.alarm(_SECONDS_ALLOWED)
        try:
            serve(request)
        except Exception as error:
            os.write(writing, " ".join(str(error).split())[-300:].encode() or b"it throws")
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        message = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return f"it crashes with status {status}" if status else message or None


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Paddle prints too
    for line in sys.stdin:
        print(json.dumps(failure_of(json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
