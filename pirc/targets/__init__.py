"""Making a model right in the Paddle that will run it.

fault.py          what a rule is: a pattern, its symptom and its cure
retarget.py       finds every fault for `verify --target`, and cures them for `opt --target`
upkeep.py         cures the faults that a pipeline brought into a saved model
lowering.py       what the predictor makes of a model: what it folds, what it gives to oneDNN, in which layout
replacement.py    builds the ops of a cure
formats.py        faults of versions, and conversion between them
spellings.py      newer ops, in terms of older ones
fusions.py        which ops the predictor fuses
fusion_faults.py  faults of the predictor's passes
kernel_faults.py  faults of oneDNN's kernels
layout_faults.py  faults of kernels that misread a layout
interpolation.py  the best known of those, with its several cures
alias_faults.py   faults of the inplace pass
"""

from typing import Literal, NamedTuple, get_args

TargetName = Literal["3.0", "3.1", "3.2", "3.3", "3.0+onednn", "3.1+onednn", "3.2+onednn", "3.3+onednn"]
TARGETS: tuple[TargetName, ...] = get_args(TargetName)


class Target(NamedTuple):
    """One release's `paddle.inference` on a CPU."""

    version: str
    has_onednn: bool

    @staticmethod
    def named(name: str) -> "Target":
        version, _, engine = name.partition("+")
        return Target(version, bool(engine))

    def __str__(self) -> str:
        return self.version + "+onednn" * self.has_onednn

    @property
    def title(self) -> str:
        return f"Paddle {self.version}" + " with oneDNN" * self.has_onednn
