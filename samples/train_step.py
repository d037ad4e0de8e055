"""Train a step that pirc edited, from the state that `paddle.static.save` wrote.

python train_step.py STEP.json PREFIX BATCH.npz STEPS    # PREFIX.pdparams and PREFIX.pdopt hold the state
"""

import sys

import numpy as np
import paddle


def load_step(path):
    """The program, and the values that it fetches. The Executor adds fetches of its own, so these ones go."""
    program = paddle.static.Program()
    paddle.base.core.deserialize_pir_program(path, program)
    block = program.global_block()
    fetches = [op for op in block.ops if op.name() == "pd_op.fetch"]
    outputs = [op.operand_source(0) for op in fetches]
    for op in fetches:
        block.remove_op(op)
    return program, outputs


if __name__ == "__main__":
    step, prefix, batch, count = sys.argv[1:]
    paddle.enable_static()
    paddle.seed(0)
    program, outputs = load_step(step)
    executor = paddle.static.Executor(paddle.CPUPlace())
    for suffix in (".pdparams", ".pdopt"):
        for name, array in paddle.load(prefix + suffix, return_numpy=True).items():
            paddle.static.global_scope().var(name).get_tensor().set(array, paddle.CPUPlace())
    for _ in range(int(count)):
        print(*executor.run(program, dict(np.load(batch)), outputs))
