"""Reads the JSON in which a user states the parts of a whole program."""

from __future__ import annotations

import json
from typing import Any

from pirc.analysis.interface import named_outputs
from pirc.errors import Location, PirError, Source, counted, suggestion
from pirc.ir import Program, Value
from pirc.surgery.split.parts import Parts, numbered_gradients, own_name

_KEYS = ("forward_range", "backward_range", "inputs", "params", "outputs", "input_grads", "param_grads", "output_grads")


def parts_from_spec(program: Program, source: Source) -> Parts:
    """Read the parts from a spec. Unknown keys are ignored."""
    spec = _Spec(program, source)
    forward, backward = spec.op_range("forward_range"), spec.op_range("backward_range")
    if backward.start < forward.stop:
        message = f"backward_range starts at op {backward.start}, before forward_range ends at op {forward.stop}"
        raise PirError(spec.locate("backward_range"), message)
    inputs, params, outputs = spec.sources("inputs"), spec.sources("params"), spec.values("outputs")
    gradients = [
        *numbered_gradients("input_grad", inputs, spec.gradients("input_grads", "inputs")),
        *numbered_gradients("param_grad", params, spec.gradients("param_grads", "params")),
    ]
    return Parts(forward, backward, inputs + params, outputs, spec.gradients("output_grads", "outputs"), gradients)


class _Spec:
    def __init__(self, program: Program, source: Source) -> None:
        self.source = source
        self.entries = _decode(source)
        self.path = program.source.path
        self.op_count = len(program.block.ops)
        values = program.values()
        self.named = {output.name: output.value for output in named_outputs(program)}
        self.named |= {name: value for value in reversed(values) if (name := own_name(value)) is not None}
        self.numbered = {value.name: value for value in values}

    def locate(self, key: str, item: object = None) -> Location:
        """Where a key stands, or the first such item after it."""
        text = self.source.text
        start = max(0, text.find(f'"{key}"'))
        return self.source.locate(start if item is None else max(start, text.find(json.dumps(item), start)))

    def op_range(self, key: str) -> range:
        bounds = self.entries[key]
        if not isinstance(bounds, list) or [type(bound) for bound in bounds] != [int, int]:
            raise PirError(self.locate(key), f"{key} must be two integers: the first op, and the one after the last")
        if not 0 <= bounds[0] <= bounds[1] <= self.op_count:
            message = f"{key} is {bounds}, which is no range of the {counted(self.op_count, 'top-level op')}"
            raise PirError(self.locate(key), f"{message} of {self.path}")
        return range(*bounds)

    def values(self, key: str) -> list[Value]:
        return [self._value(key, name) for name in self._list(key)]

    def sources(self, key: str) -> list[Value]:
        values = self.values(key)
        for name, value in zip(self.entries[key], values, strict=True):
            if own_name(value) is None:
                raise PirError(self.locate(key, name), f"{key} lists '{name}', which the program computes itself")
        return values

    def gradients(self, key: str, of_key: str) -> list[Value | None]:
        """An empty list stands for all nulls."""
        names, wanted = self._list(key), len(self.entries[of_key])
        if names and len(names) != wanted:
            message = f"{key} has {counted(len(names), 'item')}, but {of_key} has {wanted}"
            raise PirError(self.locate(key), message, remedy="write null for a gradient that does not exist")
        return [None if name is None else self._value(key, name) for name in names or [None] * wanted]

    def _list(self, key: str) -> list[Any]:
        names = self.entries[key]
        if not isinstance(names, list):
            raise PirError(self.locate(key), f"{key} must be a list of names")
        return names

    def _value(self, key: str, name: object) -> Value:
        if not isinstance(name, str):
            raise PirError(self.locate(key), f"{key} must hold names, not {json.dumps(name)}")
        value = self.named.get(name) or self.numbered.get(name)
        if value is None:
            remedy = suggestion(name, self.named) or "name an input, a parameter, an export, or a value such as %7"
            raise PirError(self.locate(key, name), f"{key} lists '{name}', which {self.path} lacks", remedy=remedy)
        return value


def _decode(source: Source) -> dict[str, Any]:
    place = Location(source.path)
    try:
        entries = json.loads(source.text)
    except json.JSONDecodeError as error:
        raise PirError(source.locate(error.pos), f"the spec is not JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise PirError(place, "the spec holds a number too long, or lists nested too deep, to read") from None
    if not isinstance(entries, dict):
        raise PirError(place, f"the spec must be a JSON object with the keys {', '.join(_KEYS)}")
    if missing := [key for key in _KEYS if key not in entries]:
        from difflib import get_close_matches

        near = get_close_matches(missing[0], [key[:50] for key in entries if key not in _KEYS], n=1, cutoff=0.7)
        remedy = f"is '{near[0]}' meant to be '{missing[0]}'?" if near else "a list with nothing in it is []"
        raise PirError(place, f"the spec lacks {', '.join(missing)}", remedy=remedy)
    return entries
