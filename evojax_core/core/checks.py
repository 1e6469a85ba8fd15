"""Constructor checks. Each validates one field of a struct and stores it in one normal form."""

import inspect
import math
from collections.abc import Collection
from typing import Any

import jax
import numpy as np

from evojax_core.core.struct import Struct

MAX_COUNT = 2**31 - 1


def is_traced(value: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def is_under_jit() -> bool:
    """There, even an operation on a constant gives a tracer."""
    return is_traced(jax.device_put(0))


def complaint(owner: object, name: str, value: Any, fix: str) -> str:
    """The one form of an error message: class, argument, value and fix."""
    who = owner if isinstance(owner, str) else type(owner).__name__
    return f"{who}: {name}={value!r} is not allowed. {fix}."


def _scalar(owner: object, name: str, value: Any, fix: str) -> Any:
    array = np.asarray(value)
    if array.ndim or not (
        array.dtype.kind in "iu" or jax.numpy.issubdtype(array.dtype, np.floating)
    ):
        raise TypeError(complaint(owner, name, value, fix))
    return array.item()


def as_count(owner: object, name: str, value: Any, low: int = 1, high: int = MAX_COUNT) -> int:
    """A whole number in `low..high`; 1e5 is read as 100000."""
    fix = f"Pass a whole number from {low} to {high}"
    if is_traced(value):
        raise TypeError(complaint(owner, name, value, f"It cannot be traced. {fix}"))
    scalar = _scalar(owner, name, value, fix)
    if not low <= scalar <= high or scalar != int(scalar):
        raise ValueError(complaint(owner, name, value, fix))
    return int(scalar)


def count(owner: Struct, name: str, low: int = 1, high: int = MAX_COUNT) -> None:
    owner._set(**{name: as_count(owner, name, getattr(owner, name), low, high)})


def as_number(
    owner: object,
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    exclusive: bool = False,
) -> float:
    """A finite number from `low` (above it, if `exclusive`) to `high`."""
    opening, closing = (
        "(" if exclusive or low == -math.inf else "[",
        "]" if high < math.inf else ")",
    )
    fix = f"Pass a finite number in {opening}{low:g}, {high:g}{closing}"
    # One Python type for 1, 1.0 and np.float32(1), so that none of them recompiles.
    scalar = float(_scalar(owner, name, value, fix))
    if not (math.isfinite(scalar) and low <= scalar <= high) or (exclusive and scalar == low):
        raise ValueError(complaint(owner, name, value, fix))
    return scalar


def number(
    owner: Struct,
    name: str,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    exclusive: bool = False,
    optional: bool = False,
) -> None:
    """`as_number` for a field. Tracers pass, so that fields can be vmapped."""
    value = getattr(owner, name)
    if not (is_traced(value) or (optional and value is None)):
        owner._set(**{name: as_number(owner, name, value, low, high, exclusive)})


def positive(owner: Struct, name: str, *, optional: bool = False) -> None:
    number(owner, name, 0, exclusive=True, optional=optional)


def probability(owner: Struct, name: str, *, optional: bool = False) -> None:
    number(owner, name, 0, 1, optional=optional)


def schedule(owner: Struct, name: str) -> bool:
    """Whether the field is a function of the generation, which is then stored as a pytree."""
    value = getattr(owner, name)
    if callable(value) and not isinstance(value, jax.tree_util.Partial):
        owner._set(**{name: jax.tree_util.Partial(value)})
    return callable(value)


def choice(owner: Struct, name: str, options: Collection[Any]) -> None:
    value = getattr(owner, name)
    if value not in tuple(options):
        fix = f"Pass one of {', '.join(map(repr, options))}"
        raise ValueError(complaint(owner, name, value, fix))


def instance(owner: object, name: str, value: Any, kind: Any, examples: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(complaint(owner, name, value, f"Pass {examples}"))


def operator(owner: object, name: str, value: Any, *kinds: type) -> None:
    """An instance of one of `kinds`; the error lists the operators there are."""
    found = list(kinds)
    for general in found:  # grows as it goes
        found += general.__subclasses__()
    names = [cls.__name__ for cls in found[len(kinds) :] if not inspect.isabstract(cls)]
    examples = " or ".join(f"operators.{name}()" for name in names if not name.startswith("_"))
    instance(owner, name, value, kinds, examples)
