"""The sizes of the arrays in a traced program."""

import math
from typing import Any, NamedTuple

import jax

from evojax_core.storage.fingerprint import inner_programs

_LOOKUPS = ("gather", "slice", "dynamic_slice")


class Footprint(NamedTuple):
    """One run's step: the bytes that it always computes, those that it may hold, and its length."""

    traffic: int
    memory: int
    equations: int


def size_of(tree: Any) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def _arrays(variables: Any) -> list[Any]:
    return [var.aval for var in variables if hasattr(var.aval, "dtype")]


def _inner(equation: Any) -> list[Any]:
    return [program for value in equation.params.values() for program in inner_programs(value)]


def largest_array(program: Any, *, or_read: bool = False) -> int:
    """The bytes of the largest array that `program` computes, `or_read`s as a whole."""
    sizes = [0]
    for equation in program.eqns:
        inner, arrays = _inner(equation), _arrays(equation.outvars)
        if or_read and not inner and equation.primitive.name not in _LOOKUPS:
            arrays += _arrays(equation.invars)
        sizes += [*map(size_of, arrays), *(largest_array(p, or_read=or_read) for p in inner)]
    return max(sizes)


def footprint(program: Any) -> Footprint:
    traffic = memory = equations = 0
    for equation in program.eqns:
        name, size = equation.primitive.name, size_of(_arrays(equation.outvars))
        inner = list(map(footprint, _inner(equation)))
        memory += max([size, *(part.memory for part in inner)])
        equations += sum(part.equations for part in inner) or 1
        # Loops are mostly for rare work, and a scatter writes a few entries in place.
        if name != "while" and not name.startswith("scatter"):
            once = max(part.traffic for part in inner) if inner else size
            traffic += once * (equation.params["length"] if name == "scan" else 1)
    return Footprint(traffic, memory, equations)
