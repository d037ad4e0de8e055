"""Sizes: an integer, an expression over symbols, or `UNKNOWN`.

An expression is a polynomial in atoms, which are symbols, floor divisions, minima, maxima and broadcasts. It is kept in
one normal form and interned, so two sizes are equal in every run if they are the same object.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from math import gcd, inf, prod
from typing import Literal, TypeAlias

_MAX_TEXT = 600  # a longer expression is just an unknown size
_MAX_TERMS = 24
_Kind: TypeAlias = Literal["symbol", "floor", "min", "max", "broadcast"]


class Atom:
    """A size that cannot be simplified further: a symbol, or a floor division, minimum, maximum or broadcast."""

    __slots__ = ("args", "key", "kind", "least", "symbols")

    def __init__(self, kind: _Kind, args: tuple[Dim, ...], key: str, least: float) -> None:
        self.kind = kind
        self.args = args
        self.key = key
        self.least = least
        self.symbols = frozenset([key]) if kind == "symbol" else frozenset[str]().union(*map(symbols_of, args))

    def __lt__(self, other: Atom) -> bool:
        return self.key < other.key


_Monomial: TypeAlias = tuple[Atom, ...]
_Terms: TypeAlias = Mapping[_Monomial, int]


class Expr:
    """A size that is known only at run time. It takes `+`, `-`, `*`, `//` and `%` as an integer does."""

    __slots__ = ("key", "least", "symbols", "terms")

    def __init__(self, terms: _Terms, key: str) -> None:
        self.terms = terms
        self.key = key
        self.symbols = frozenset[str]().union(*(atom.symbols for monomial in terms for atom in monomial))
        self.least = sum(map(_least_of_term, terms.items())) if terms else -inf

    def __repr__(self) -> str:
        return spell(self)

    def __add__(self, other: Dim) -> Dim:
        if UNKNOWN in (self, other):
            return UNKNOWN
        terms = Counter(self.terms)
        terms.update(_terms_of(other))
        return _normal(terms)

    def __mul__(self, other: Dim) -> Dim:
        if UNKNOWN in (self, other):
            return 0 if other == 0 else UNKNOWN
        terms: Counter[_Monomial] = Counter()
        for left, a in self.terms.items():
            for right, b in _terms_of(other).items():
                terms[tuple(sorted(left + right))] += a * b
        return _normal(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _floor(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _floor(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self


Dim: TypeAlias = int | Expr
UNKNOWN = Expr({}, "?")  # whatever is computed from it is unknown too, and it equals nothing
_atoms: dict[str, Atom] = {}
_exprs: dict[str, Expr] = {}


def symbol(name: str, least: int = 0) -> Expr:
    """Return the symbol with this name. A name must always be given the same least value."""
    size = _atom("symbol", (), least, name)
    assert isinstance(size, Expr)
    return size


def symbols_of(size: Dim) -> frozenset[str]:
    """The names of the open sizes on which this one depends."""
    return size.symbols if isinstance(size, Expr) else frozenset()


def least(size: Dim) -> float:
    """Return a lower bound on a size. It is minus infinity if none is known."""
    return size.least if isinstance(size, Expr) else size


def may_be_zero(size: Dim) -> bool:
    """Whether the data, or an empty input, may make a symbolic size 0."""
    return least(size) < 1 and any(_atoms[name].least < 1 for name in symbols_of(size))


def is_zero_with(size: Dim, factor: Dim) -> bool:
    """Whether a size is known to be 0 whenever a symbolic factor is, because it is a multiple of that."""
    if not isinstance(factor, Expr) or factor is UNKNOWN:
        return False
    return _exact_quotient(size * gcd(*factor.terms.values()), factor) is not None


def product(sizes: Iterable[Dim]) -> Dim:
    """Multiply sizes."""
    result: Dim = 1
    for size in sizes:
        result = result * size
    return result


def total(sizes: Iterable[Dim]) -> Dim:
    """Add sizes."""
    return sum(sizes, 0)


def ceil_divide(size: Dim, divisor: Dim) -> Dim:
    """Divide a size, rounding up."""
    return (size + divisor - 1) // divisor


def minimum(first: Dim, second: Dim) -> Dim:
    """Return the smaller of two sizes, or a formula for it if that depends on the run."""
    if least(second - first) >= 0 or least(first - second) >= 0:
        return first if least(second - first) >= 0 else second
    if first in _parts(second, "min") or second in _parts(first, "min"):
        return second if first in _parts(second, "min") else first
    return _atom("min", _sorted([first, second]), min(least(first), least(second)))


def maximum(first: Dim, second: Dim) -> Dim:
    """Return the larger of two sizes, or a formula for it if that depends on the run."""
    if least(first - second) >= 0 or least(second - first) >= 0:
        return first if least(first - second) >= 0 else second
    parts = [part for size in (first, second) for part in _parts(size, "max")]
    numbers = [part for part in parts if isinstance(part, int)]
    kept: set[Dim] = {*(part for part in parts if isinstance(part, Expr)), *sorted(numbers)[-1:]}
    return _atom("max", _sorted(kept), max(map(least, kept)))


def broadcast_size(first: Dim, second: Dim) -> Dim:
    """Return the size to which two sizes broadcast, assuming that they do."""
    for size, other in ((first, second), (second, first)):
        if size == other or other == 1 or (isinstance(size, int) and size != 1):
            return size
    for size, other in ((first, second), (second, first)):
        # Broadcasting `table[:n]` with `n` gives `n`, since a shorter table would make the op fail.
        is_cut_to_it = size in (parts := _parts(other, "min")) and all(p is size or least(p) > 1 for p in parts)
        if least(size) > 1 or is_cut_to_it:
            return size
    sizes = {*_parts(first, "broadcast"), *_parts(second, "broadcast")}
    return _atom("broadcast", _sorted(sizes), min(map(least, sizes)))


def evaluate(size: Dim, values: Mapping[str, int]) -> int:
    """Compute a size, given a number for each of its symbols. Raises ZeroDivisionError."""
    if isinstance(size, int):
        return size
    return sum(factor * prod([_evaluate(atom, values) for atom in atoms]) for atoms, factor in size.terms.items())


def spell(size: Dim, label: Callable[[str], str] = str) -> str:
    """Format a size as a Python expression. `label` gives the text for a symbol."""
    if isinstance(size, int) or size is UNKNOWN:
        return str(size) if isinstance(size, int) else "?"
    text = ""
    for atoms, factor in size.terms.items():
        is_bare = len(atoms) == 1 and (abs(factor) == 1 and (factor > 0 or text))
        words = [_spell(atom, label, bool(is_bare)) for atom in atoms]
        term = "*".join(words if abs(factor) == 1 and atoms else [str(abs(factor)), *words])
        text += ("-" if factor < 0 else "+" if text else "") + term
    return text


def _spell(atom: Atom, label: Callable[[str], str], is_bare: bool) -> str:
    if atom.kind == "symbol":
        return label(atom.key)
    parts = [spell(arg, label) for arg in atom.args]
    if atom.kind != "floor":
        return f"{'min' if atom.kind == 'min' else 'max'}({','.join(parts)})"
    is_plain = [isinstance(arg, int) or getattr(_only_atom(arg), "kind", "floor") != "floor" for arg in atom.args]
    text = "//".join(part if plain else f"({part})" for part, plain in zip(parts, is_plain, strict=True))
    return text if is_bare else f"({text})"


def _evaluate(atom: Atom, values: Mapping[str, int]) -> int:
    if atom.kind == "symbol":
        return values[atom.key]
    numbers = [evaluate(arg, values) for arg in atom.args]
    if atom.kind == "floor":
        return numbers[0] // numbers[1]
    if atom.kind == "broadcast":
        return next((number for number in numbers if number != 1), 1)
    return min(numbers) if atom.kind == "min" else max(numbers)


def _key(size: Dim) -> str:
    return size.key if isinstance(size, Expr) else str(size)


def _sorted(sizes: Iterable[Dim]) -> tuple[Dim, ...]:
    return tuple(sorted(sizes, key=_key, reverse=True))


def _terms_of(size: Dim) -> _Terms:
    return size.terms if isinstance(size, Expr) else {(): size}


def _least_of_term(term: tuple[_Monomial, int]) -> float:
    atoms, factor = term
    bounds = [atom.least for atom in atoms]
    is_monotonic = not atoms or (factor > 0 and (len(atoms) == 1 or min(bounds) >= 0))
    return factor * prod(bounds) if is_monotonic else -inf


def _only_atom(size: Dim) -> Atom | None:
    ((atoms, factor), *others) = _terms_of(size).items() or [((), 0)]
    return atoms[0] if len(atoms) == factor == 1 and not others else None


def _parts(size: Dim, kind: _Kind) -> tuple[Dim, ...]:
    atom = _only_atom(size)
    return atom.args if atom is not None and atom.kind == kind else (size,)


def _normal(terms: _Terms) -> Dim:
    """Intern a polynomial. Its terms are sorted by falling degree, which is the order that exact division needs."""
    kept = sorted((term for term in terms.items() if term[1]), key=lambda term: (-len(term[0]), term[0]))
    if not kept or not kept[0][0]:
        return kept[0][1] if kept else 0
    if len(kept) > _MAX_TERMS or any(abs(factor) >> 63 for _, factor in kept):
        return UNKNOWN
    key = "+".join(["*".join([str(factor), *(atom.key for atom in atoms)]) for atoms, factor in kept])
    if len(key) > _MAX_TEXT:
        return UNKNOWN
    if key not in _exprs:
        _exprs[key] = Expr(dict(kept), key)
    return _exprs[key]


def _atom(kind: _Kind, args: tuple[Dim, ...], bound: float, name: str = "") -> Dim:
    if UNKNOWN in args:
        return UNKNOWN
    key = name or f"{kind}({','.join(map(_key, args))})"
    if key not in _atoms:
        _atoms[key] = Atom(kind, args, key, bound)
    return _normal({(_atoms[key],): 1})


def _floor(size: Dim, divisor: Dim) -> Dim:
    if UNKNOWN in (size, divisor) or divisor == 0:
        return UNKNOWN
    if isinstance(divisor, Expr):
        quotient = _exact_quotient(size, divisor)
        bound = 0 if min(least(size), least(divisor)) >= 0 else -inf
        return _atom("floor", (size, divisor), bound) if quotient is None else quotient
    if isinstance(size, int):
        return size // divisor
    if divisor < 0:
        return -size // -divisor
    # Whole multiples of the divisor come out of the division.
    whole = _normal({atoms: n // divisor for atoms, n in size.terms.items() if not atoms or n % divisor == 0})
    return whole + _floor_of_rest(size - whole * divisor, divisor)


def _floor_of_rest(size: Dim, divisor: int) -> Dim:
    if isinstance(size, int) or size is UNKNOWN:
        return size // divisor
    constant = size.terms.get((), 0)
    common = gcd(divisor, *(factor for atoms, factor in size.terms.items() if atoms))
    if common > 1:
        return _normal({atoms: factor // common for atoms, factor in size.terms.items()}) // (divisor // common)
    inner = _only_atom(size - constant)
    if inner is not None and inner.kind == "floor" and isinstance(step := inner.args[1], int):
        return (inner.args[0] + constant * step) // (step * divisor)
    if inner is not None and inner.kind == "max" and len(inner.args) == 2:
        return maximum(*((arg + constant) // divisor for arg in inner.args))
    return _atom("floor", (size, divisor), -inf if size.least == -inf else size.least // divisor)


def _exact_quotient(size: Dim, divisor: Expr) -> Dim | None:
    """Divide one polynomial by another, or return None if that leaves a remainder."""
    lead, lead_factor = next(iter(divisor.terms.items()))
    quotient: Dim = 0
    for _ in range(_MAX_TERMS):
        if size == 0 or size is UNKNOWN:
            break
        atoms, factor = next(iter(_terms_of(size).items()))
        if factor % lead_factor or not Counter(lead) <= Counter(atoms):
            break
        step = _normal({tuple(sorted((Counter(atoms) - Counter(lead)).elements())): factor // lead_factor})
        quotient, size = quotient + step, size - step * divisor
    return quotient if size == 0 else None
