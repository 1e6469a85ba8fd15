"""Data sets: pytrees of arrays with a row for each example."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.space import PyTree


def count_of(examples: PyTree) -> int:
    return len(jax.tree.leaves(examples)[0])


def rows_of(examples: PyTree, rows: Any) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[rows], examples)


def minibatch(key: Array, examples: PyTree, size: int) -> PyTree:
    """Distinct examples, all equally likely, in time that does not depend on their number.

    The examples stand in a ring that is cut into `size` arcs at a random offset, and each arc
    gives one.
    """
    total = count_of(examples)
    if size == total:
        return examples
    offset_key, arc_key = random.streams(key, 2)
    edges = np.arange(size + 1, dtype=np.int64) * total // size
    rows = edges[:-1] + random.integers(arc_key, (size,), np.diff(edges))
    return rows_of(examples, (rows - random.integers(offset_key, (), total)) % total)


def read_examples(kind: str, pair: Any, like: Any = None) -> tuple[Any, Any]:
    """Inputs and targets as JAX arrays. `like` is a data set whose examples have the same form."""
    examples = _read(f"{kind}inputs", pair[0]), _read(f"{kind}targets", pair[1])
    shapes = jax.tree.map(jnp.shape, examples)
    counts = {leaf.shape[:1] for leaf in jax.tree.leaves(examples)}
    if len(counts) != 1 or counts.pop() in ((), (0,)):
        raise ValueError(
            f"Supervised: the {kind}inputs and targets have the shapes {shapes}. Pass one or more "
            "examples, with a row for each in every array."
        )
    if like is not None and _form(examples) != _form(like):
        raise ValueError(
            f"Supervised: the {kind}inputs and targets have the shapes {shapes}, which do not fit "
            f"those for training, {jax.tree.map(jnp.shape, like)}."
        )
    return examples


def _form(examples: PyTree) -> Any:
    return jax.tree.map(lambda leaf: [n for n in leaf.shape[1:] if n != 1], examples)


def _read(name: str, data: Any) -> PyTree:
    if isinstance(data, Mapping):
        return {key: _read(f"{name}[{key!r}]", value) for key, value in data.items()}
    if checks.is_traced(data):
        return data
    # A table whose columns have several dtypes comes as objects, which a list sorts out.
    array = np.asarray(np.ma.filled(data.astype(float), np.nan) if np.ma.is_masked(data) else data)
    array = np.array(array.tolist()) if array.dtype == object else array
    if not (array.dtype == bool or jnp.issubdtype(array.dtype, jnp.number)):
        raise TypeError(
            f"Supervised: the {name} have dtype {array.dtype}. Pass numbers with none missing; "
            "np.unique(labels, return_inverse=True) numbers classes."
        )
    examples = jnp.asarray(data if isinstance(data, jax.Array) else array)
    if not (finite := jnp.isfinite(examples)).all():
        place = np.unravel_index(np.argmin(finite), array.shape)
        raise ValueError(
            f"Supervised: the {name} have {array[place]} at {list(map(int, place))}. Fill it in, "
            "or drop that example."
        )
    return examples
