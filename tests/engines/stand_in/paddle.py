"""A stand-in for Paddle, with the calls that pirc's worker and reproduce.py make. It runs pirc's interpreter.

Its oneDNN predictor has one fault of each kind:

    tanh of a matmul   crashes, in tanh_fuse_pass
    exp                throws
    sin                is wrong from the second run on
    cos                hangs
"""

import os
import signal
import sys
import time
from types import SimpleNamespace

from pirc.analysis.interface import named_outputs, program_inputs
from pirc.interp.interpreter import run
from pirc.loading import load

__version__ = "3.3.1"
seed = set_flags = CPUPlace = enable_static = disable_signal_handler = lambda *_: None


def _outputs(program, feed):
    outputs = run(program, feed).outputs
    return [_as_paddle_gives(outputs[output.name], output.value.type) for output in named_outputs(program)]


def _as_paddle_gives(array, type):
    return (array.view("uint32") >> 16).astype("uint16") if type.dtype == "bfloat16" else array


def _input_names(program):
    return [port.name for port in program_inputs(program) if port.kind == "data"]


def _load(prefix, _executor):
    program = load(prefix + ".json")
    return program, _input_names(program), None


class _Config:
    def __init__(self, model=None, _weights=None):
        self.program, self.has_faults, self.passes = (
            model and load(model),
            True,
            ["first_pass", "tanh_fuse_pass", "last_pass"],
        )
        self.delete_pass = self.passes.remove
        self.enable_mkldnn = self.set_cpu_math_library_num_threads = lambda *_: None

    def mkldnn_enabled(self):
        return "STAND_IN_LACKS_ONEDNN" not in os.environ

    def disable_mkldnn(self):
        self.has_faults = False


class _Predictor:
    def __init__(self, config):
        self.program, self.feed, self.run_count = config.program, {}, 0
        self.find = lambda name: config.program.find(name) if config.has_faults else []
        for name in config.passes:
            print(f"--- Running PIR pass [{name}]", file=sys.stderr, flush=True)
            if name == "tanh_fuse_pass" and any(
                op.operand(0).op.name == "pd_op.matmul" for op in self.find("pd_op.tanh")
            ):
                os.kill(os.getpid(), signal.SIGSEGV)

    def get_input_names(self):
        return _input_names(self.program)

    def get_input_handle(self, name):
        return SimpleNamespace(reshape=lambda _: None, copy_from_cpu=lambda array: self.feed.update({name: array}))

    def run(self):
        if self.find("pd_op.exp"):
            raise ValueError(
                'In user code:\n  File "net.py"\n\nUnimplementedError: exp of "x"; \x1b[31m is not supported'
            )
        if self.find("pd_op.cos"):
            time.sleep(60)
        for op in self.find("pd_op.sin") if self.run_count else ():
            op.rename("pd_op.sinh")
        self.outputs, self.run_count = _outputs(self.program, self.feed), self.run_count + 1

    def get_output_names(self):
        return range(len(self.outputs))

    def get_output_handle(self, index):
        return SimpleNamespace(copy_to_cpu=lambda: self.outputs[index])


_executor = SimpleNamespace(run=lambda program, feed, fetch_list: _outputs(program, feed))
static = SimpleNamespace(Executor=lambda _: _executor, load_inference_model=_load)
inference = SimpleNamespace(Config=_Config, create_predictor=_Predictor)
