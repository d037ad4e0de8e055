"""How much memory the forward program holds until the backward program has run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pirc.analysis.aliases import Buffer
from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import named_outputs, program_inputs
from pirc.analysis.liveness import Liveness
from pirc.ir import OUTLET_TYPE, ShapedType, Type, VectorType
from pirc.surgery.split.programs import SplitPrograms


class Footprint(NamedTuple):
    """The bytes that the backward program takes from the forward one.

    A buffer counts once, however many names it has. A size of -1 counts as 1.
    """

    kept_bytes: int  # of all that the backward program takes from the forward one
    given_bytes: int  # of those, inputs and parameters, which stay whatever the backward program needs
    freed_bytes: int  # of those, what the no-need-buffer set lets go
    has_dynamic_sizes: bool
    stacks: int  # not counted: what they hold depends on the branches and iterations taken


def footprint(programs: SplitPrograms, paddle_version: str | None = None) -> Footprint:
    """How many bytes the forward program keeps for the backward one, and how many the no-need-buffer set frees."""
    forward = programs.forward
    liveness = Liveness(AnalysisContext(forward, paddle_version, programs.no_need_buffers))
    by_name = {port.name: port.value for port in program_inputs(forward)}
    by_name |= {output.name: output.value for output in named_outputs(forward)}
    taken = [by_name[name] for kwarg in programs.backward.block.kwargs if (name := kwarg.keyword or "") in by_name]
    tensors: dict[tuple[Buffer, int], ShapedType] = {}
    for value in taken:
        for key, tensor in _tensors(liveness.aliases.buffer(value), value.type):
            tensors[key] = max(tensors.get(key, tensor), tensor, key=lambda each: each.least_byte_count)
    totals: Counter[str] = Counter()
    for (buffer, _), tensor in tensors.items():
        lifetime = liveness.lifetime(buffer)
        totals["given" if lifetime.foreign else "needed" if lifetime.exported else "freed"] += tensor.least_byte_count
    has_dynamic_sizes = any(tensor.element_count is None for tensor in tensors.values())
    stacks = sum(value.type is OUTLET_TYPE for value in taken)
    return Footprint(totals.total(), totals["given"], totals["freed"], has_dynamic_sizes, stacks)


def _tensors(buffer: Buffer, type: Type, index: int = 0) -> Iterator[tuple[tuple[Buffer, int], ShapedType]]:
    """Each tensor of a value, keyed by its memory. An item that no op takes out of its vector has no buffer."""
    if isinstance(type, ShapedType):
        yield (buffer, index), type
    elif isinstance(type, VectorType):
        for slot, item in enumerate(type.items):
            is_held = slot < len(buffer.elements)
            yield from _tensors(buffer.elements[slot].current(), item) if is_held else _tensors(buffer, item, slot)
