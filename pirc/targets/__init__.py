"""Making a model right in the Paddle that will run it.

Each of the predictor's fusions and each of oneDNN's kernels has an envelope: the cases in which its source and
`tools/sweep` show it to be right. Whatever may lie outside is a breach, and a few general means keep the op from it.

predictor.py         the one model of the predictor: what it folds, fuses and gives to oneDNN, and in which layout
fusions.py           its fusion passes, as a table that is run on the program
kernel_table.py      which dtypes each op has a kernel for
faults.py            what a breach is, and the names and symptoms of those that are known to go wrong
cure.py              the general means; kernel_cures.py, interpolation.py and quantization.py have faster or better ones
retarget.py          finds the breaches for `verify --target`, and cures them for `opt --target`, from:
  releases.py            ops and attributes that a release lacks
  loading.py             what the predictor cannot load or fold
  kernel_envelopes.py    each op that oneDNN is given
  fusion_envelopes.py    each fusion
  layouts.py             kernels that misread the layout that a convolution leaves
  aliasing.py            buffers that Paddle's inplace pass overwrites too soon
tuning.py            what `opt --target` then makes faster or smaller, by slow_kernels.py and wide_convolutions.py
lost_fusions.py      turns back the inplace variants that would keep the predictor from fusing
inplace.py           which ops Paddle's inplace pass rewrites
guards.py            edits that no pass may make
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
        """Parse a name such as `3.3+onednn`."""
        version, _, engine = name.partition("+")
        return Target(version, bool(engine))

    def __str__(self) -> str:
        return self.version + "+onednn" * self.has_onednn

    @property
    def title(self) -> str:
        """The name to show in a message, such as `Paddle 3.3 with oneDNN`."""
        return f"Paddle {self.version}" + " with oneDNN" * self.has_onednn
