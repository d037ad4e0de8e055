"""Compute a repeated pure op once.

(%1) = exp(%0)          →    (%1) = exp(%0)
(%2) = exp(%0)               (%3) = add(%1, %1)
(%3) = add(%1, %2)
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterable, MutableMapping
from operator import attrgetter

from pirc.analysis.effects import effect_of
from pirc.analysis.liveness import enclosing_loop
from pirc.ir import NULL_TYPE, Attributes, Block, Operation, Program, TensorType, Value
from pirc.ops.kernel import is_kernel
from pirc.ops.structure import INPUTS
from pirc.ops.traits import COMMUTATIVE
from pirc.ops.versions import creation_obstacle
from pirc.passes.registry import register_pass
from pirc.rewrite.rewriter import Rewriter

ASSIGN = "pd_op.assign"
# These say where an op came from, not what it computes.
_PROVENANCE = ("op_callstack", "origin_id", "struct_name")
_type_of = attrgetter("_type")  # the property would double the cost of a key


@register_pass("cse", aliases=["common_subexpression_elimination_pass"])
def cse(program: Program, rewriter: Rewriter) -> None:
    """Merge pure ops that have equal operands, attributes and types."""
    Merger(rewriter, "cse").merge(program.select(lambda op: op.results and not op.regions and op.name not in INPUTS))


def _share_a_loop(writer: Operation, op: Operation, first: Operation) -> bool:
    """Whether `writer` and `op` are in a loop that `first` is outside of.

    A write that is printed after `op` then runs before the next iteration's `op`.
    """
    loop = enclosing_loop(op)
    while loop is not None and first.ancestor_in(loop.block) is not loop:
        if writer.ancestor_in(loop.block) is loop:
            return True
        loop = enclosing_loop(loop)
    return False


def _attribute_key(attrs: Attributes) -> Hashable:
    """Make a key from both the value and the text of each attribute.

    The value separates floats that print alike. The text separates 0 from -0, and 1 from true.
    """
    entries = attrs.entries.items()
    return frozenset([(key, entry.text, repr(entry.value)) for key, entry in entries if key not in _PROVENANCE])


class Merger:
    """Merges equal pure ops. `pattern` is the name under which it reports its rewrites."""

    def __init__(self, rewriter: Rewriter, pattern: str) -> None:
        self.rewriter, self.pattern = rewriter, pattern
        self._attribute_keys: dict[Hashable, tuple[Attributes, Hashable]] = {}  # by cache_key
        self._purity: dict[Operation, bool] = {}
        self._scopes: dict[Block | None, MutableMapping[Hashable, Operation]] = {rewriter.program.block: {}}

    def merge(self, ops: Iterable[Operation]) -> None:
        """Merge the equal ones among these ops, which must be in printed order."""
        for op in ops:
            if op.block is None:  # erased with its last user
                continue
            available, key = self._scopes.get(op.block) or self._scope(op), self._key(op)
            first = available.get(key)
            if first is None or not (self._is_pure(first) and self._replace(op, first)):
                available[key] = op

    def _scope(self, op: Operation) -> MutableMapping[Hashable, Operation]:
        """Return the earlier ops whose results are in scope at this op, by key."""
        if op.block not in self._scopes:
            assert op.parent is not None
            outer = self._scope(op.parent)
            self._scopes[op.block] = ChainMap({}, *getattr(outer, "maps", [outer]))
        return self._scopes[op.block]

    def _is_pure(self, op: Operation) -> bool:
        if op not in self._purity:
            self._purity[op] = effect_of(op, self.rewriter.table) is None
        return self._purity[op]

    def _key(self, op: Operation) -> Hashable:
        attrs, operands = op.attrs, op.operands
        if (known := self._attribute_keys.get(cache_key := attrs.cache_key())) is None:
            known = self._attribute_keys[cache_key] = attrs, _attribute_key(attrs)
        is_commutative = len(operands) == 2 and op.name in COMMUTATIVE
        return op.name, (frozenset if is_commutative else tuple)(operands), known[1], *map(_type_of, op.results)

    def _replace(self, op: Operation, first: Operation) -> bool:
        rewriter = self.rewriter
        if reason := self._obstacle(op, first):
            rewriter.report.missed(op, self.pattern, f"it repeats the {first.citation}, but {reason}")
            return False
        rewriter.report.applied(op, self.pattern, lambda: f"it repeats the {first.citation}")
        for old in op.results[:]:
            new = first.results[old.index]
            if rewriter.export_obstacle(old, new):
                copy = rewriter.build.op(ASSIGN, [new], [old.type])
                copy.adopt_result(0, old)
                rewriter.insert_before(op, copy)
            else:
                rewriter.replace_uses(old, new)
        rewriter.erase(op)
        return True

    def _obstacle(self, op: Operation, first: Operation) -> str | None:
        rewriter = self.rewriter
        for operand in filter(None, op.operands):
            writer = rewriter.ordering.writes(operand).first_after(first)
            if writer is not None and (writer.is_before(op) or _share_a_loop(writer, op, first)):
                return f"{writer.citation} writes {operand} in between"
        for old in op.results:
            new = first.results[old.index]
            if old.type is NULL_TYPE:
                continue
            if rewriter.may_share(new) and (writer := rewriter.ordering.writes(new).first_after(first)):
                return f"{writer.citation} writes {new}"
            if reason := rewriter.merge_obstacle(old, new):
                return reason
            if (reason := rewriter.export_obstacle(old, new)) and not self._can_copy(op, old):
                return reason
        return None

    def _can_copy(self, op: Operation, result: Value) -> bool:
        is_cheaper = op.name != ASSIGN and isinstance(result.type, TensorType) and not is_kernel(op)
        return is_cheaper and creation_obstacle(self.rewriter.program, ASSIGN) is None
