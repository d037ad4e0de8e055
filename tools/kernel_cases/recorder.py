"""Building a case as a static program, and running it in Paddle."""

import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import paddle

from tools.kernel_cases.case import Array, Case

# An optimiser's state is `data` that the startup program leaves in the scope.
STATE_OPS = ("builtin.parameter", "pd_op.data")
_MOST_SECONDS = 20
_PENDING: list[Case] = []  # a case cannot be pickled, so a forked process finds it here


def encoded(array: Array) -> dict[str, Any]:
    # The shortest digits that read back as the same element; complex numbers have no JSON form.
    return {"dtype": array.dtype.name, "shape": array.shape, "elements": " ".join(map(str, array.ravel()))}


def _declare(feed: dict[str, Array], array: Array, *, is_differentiable: bool = False) -> Any:
    name = f"x{len(feed)}"
    feed[name] = array
    value = paddle.static.data(name, array.shape, array.dtype.name)
    value.stop_gradient = not is_differentiable
    return value


def _gradients(feed: dict[str, Array], operands: list[Any], results: list[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The gradients, and for finite differences: the seed of each result, by column, and whose each gradient is."""
    columns = [at for at, result in enumerate(results) if "FLOAT" in result.dtype.name and not result.stop_gradient]
    ends = [results[column] for column in columns]
    random = np.random.default_rng(1)
    seeds = [
        paddle.sin(end.detach())
        if -1 in end.shape
        else _declare(feed, np.asarray(random.uniform(-1, 1, end.shape).round(1), end.dtype.name.lower()))
        for end in ends
    ]
    variables = [operand for operand in operands if not operand.stop_gradient]
    gradients = paddle.autograd.ir_backward.grad(ends, variables, seeds, allow_unused=True)
    found = {each.name: grad for each, grad in zip(variables, gradients, strict=True) if grad is not None}
    names = [None if -1 in end.shape else seed.name for end, seed in zip(ends, seeds, strict=True)]
    return list(found.values()), {"seeds": list(zip(columns, names, strict=True)), "variables": list(found)}


def record(case: Case) -> dict[str, Any]:
    paddle.seed(0)
    feed: dict[str, Array] = {}
    eager = [case.build(*map(paddle.to_tensor, case.inputs)).numpy()] if case.is_eager else None
    with paddle.pir_utils.IrGuard():
        main, startup, scope = paddle.static.Program(), paddle.static.Program(), paddle.static.Scope()
        with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
            operands = [
                _declare(feed, array, is_differentiable=case.has_gradients and array.dtype.kind == "f")
                for array in case.inputs
            ]
            results = paddle.utils.flatten(case.build(*operands))
            results = [result for result in results if result is not None]
            gradients, roles = _gradients(feed, operands, results) if case.has_gradients else ([], {})
            results += gradients
        with paddle.static.scope_guard(scope):
            executor = paddle.static.Executor(paddle.CPUPlace())
            executor.run(startup)
            attributes = [op.attrs() for op in main.global_block().ops if op.name() in STATE_OPS]
            names = [name for each in attributes if (name := each.get("parameter_name") or each["name"]) not in feed]
            before = {name: np.array(scope.find_var(name).get_tensor()) for name in names}
            # Paddle may work in the buffers that it is fed, and it appends the fetches to the program.
            copies = {name: array.copy() for name, array in feed.items()}
            fetched = eager or executor.run(main, copies, results, return_numpy=False)
            after = {name: np.array(scope.find_var(name).get_tensor()) for name in names}
        if "pd_op.fetch" not in str(main):
            with paddle.static.program_guard(main, startup):
                for column, result in enumerate(results):
                    paddle._pir_ops.fetch(result, f"fetch{column}", column)
        return {
            "name": case.name,
            **({"is_random": True} if case.is_random else {}),
            **roles,
            "program": str(main),
            "inputs": {name: encoded(array) for name, array in (feed | before).items()},
            "outputs": [encoded(np.array(array)) for array in fetched],
            "updated": {name: encoded(after[name]) for name in names if not np.array_equal(before[name], after[name])},
        }


def _record_pending(index: int) -> dict[str, Any]:
    paddle.disable_signal_handler()  # or each crash prints a page
    signal.alarm(_MOST_SECONDS)
    try:
        return record(_PENDING[index])
    finally:
        signal.alarm(0)


def recordings(cases: list[Case]) -> Iterator[tuple[Case, dict[str, Any] | Exception]]:
    """The cases run in another process, since some crash or hang Paddle."""
    _PENDING[:] = cases
    pool = ProcessPoolExecutor(1, get_context("fork"))
    for index, case in enumerate(cases):
        future = pool.submit(_record_pending, index)
        error = future.exception()
        yield case, error if isinstance(error, Exception) else future.result()
        if isinstance(error, BrokenExecutor):
            pool = ProcessPoolExecutor(1, get_context("fork"))
    pool.shutdown()
