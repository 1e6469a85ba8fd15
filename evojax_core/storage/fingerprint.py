"""Hashes of what a traced function computes."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from jax.extend import core

from evojax_core.core.keys import unwrap_keys


def inner_programs(value: Any) -> Iterator[Any]:
    """The jaxprs in one parameter of an equation."""
    for item in value if isinstance(value, tuple) else (value,):
        if hasattr(item, "eqns"):
            yield item


def fingerprint(program: Any, *, portable: bool = False) -> str:
    """Equal for jaxprs that compute the same from their arguments and their `consts`.

    Args:
        portable: Whether to ignore the addresses of Python objects, such as callbacks, so that
            another process gets the same hash.
    """
    known: dict[int, str] = {}

    def of_program(program: Any) -> str:
        text = " ".join(words(getattr(program, "jaxpr", program)))
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", text) if portable else text
        return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()

    def of_inner(program: Any) -> str:
        if id(program) not in known:
            constants = map(digest, getattr(program, "consts", ()))
            known[id(program)] = " ".join([of_program(program), *constants])
        return known[id(program)]

    def words(jaxpr: Any) -> Iterator[str]:
        numbers: dict[Any, int] = {}

        def name(var: Any) -> str:
            if isinstance(var, core.Literal):
                return digest(var.val)
            return f"{numbers.setdefault(var, len(numbers))}:{var.aval}"

        yield from map(name, (*jaxpr.constvars, *jaxpr.invars))
        for equation in jaxpr.eqns:
            yield equation.primitive.name
            yield from map(name, (*equation.invars, *equation.outvars))
            for key, value in sorted(equation.params.items()):
                inner = " ".join(map(of_inner, inner_programs(value)))
                if key != "name":  # renaming a function changes nothing
                    yield inner or (digest(value) if isinstance(value, np.ndarray) else str(value))
        yield from map(name, jaxpr.outvars)

    return of_program(program)


def digest(value: Any) -> str:
    """The dtype, shape and hash of an array."""
    value = unwrap_keys(value)
    array = np.asarray(getattr(value, "words", value))
    content = hashlib.blake2b(array.tobytes(), digest_size=8).hexdigest()
    return f"{array.dtype}{list(array.shape)} {content}"
