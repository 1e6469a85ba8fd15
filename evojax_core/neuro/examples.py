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
    examples = read_data(f"{kind}inputs", pair[0]), read_data(f"{kind}targets", pair[1])
    shapes = jax.tree.map(jnp.shape, examples)
    counts = {leaf.shape[:1] for leaf in jax.tree.leaves(examples)}
    if len(counts) != 1 or counts.pop() in ((), (0,)):
        raise ValueError(
            f"Supervised: the {kind}inputs and targets have the shapes {shapes}. Pass one or more "
            "examples, with a row for each in every array."
        )
    if like is None:
        return examples
    if _form(examples) != _form(like):
        raise ValueError(
            f"Supervised: the {kind}inputs and targets have the shapes {shapes}, which do not fit "
            f"those for training, {jax.tree.map(jnp.shape, like)}."
        )
    return jax.tree.map(lambda leaf, other: leaf.reshape(-1, *other.shape[1:]), examples, like)


def columns_of(data: Any) -> tuple[tuple[Any, tuple[Any, ...]], ...]:
    """The column names of each table in `data`, by its key. A lone table has the key None."""
    parts = data.items() if isinstance(data, Mapping) else [(None, data)]
    return tuple((key, tuple(part.columns)) for key, part in parts if hasattr(part, "columns"))


def in_columns(data: Any, columns: Any, key: Any = None) -> Any:
    """`data` with its tables in the order that `columns_of` found for the training data."""
    if isinstance(data, Mapping):
        return {name: in_columns(part, columns, name) for name, part in data.items()}
    names = dict(columns).get(key)
    if names is None or not hasattr(data, "columns") or tuple(data.columns) == names:
        return data
    if differing := set(data.columns) ^ set(names):
        raise ValueError(f"Supervised: a table and the training data differ in {differing}.")
    return data[list(names)]


def _form(examples: PyTree) -> Any:
    return jax.tree.map(lambda leaf: [n for n in leaf.shape[1:] if n != 1], examples)


def read_data(name: str, data: Any) -> PyTree:
    if isinstance(data, Mapping):
        return {key: read_data(f"{name}[{key!r}]", value) for key, value in data.items()}
    if checks.is_traced(data):
        return data
    try:
        array = np.asarray(
            np.ma.filled(data.astype(float), np.nan) if np.ma.is_masked(data) else data
        )
        # A table whose columns have several dtypes comes as objects, which a list sorts out.
        array = np.array(array.tolist()) if array.dtype == object else array
    except ValueError as error:
        raise ValueError(
            f"Supervised: the {name} are no one array. Pad examples to one shape, and pass "
            "several arrays as a dict."
        ) from error
    if not (array.dtype == bool or jnp.issubdtype(array.dtype, jnp.number)):
        raise TypeError(
            f"Supervised: the {name} have dtype {array.dtype}. Pass numbers with none missing; "
            "np.unique(labels, return_inverse=True) numbers classes."
        )
    examples = jnp.asarray(data if isinstance(data, jax.Array) else array)
    if array.dtype.kind in "iu" and not np.array_equal(examples, array):
        raise ValueError(f"Supervised: the {name} do not fit in {examples.dtype}. Rescale them.")
    if not (finite := jnp.isfinite(examples)).all():
        place = np.unravel_index(np.argmin(finite), array.shape)
        raise ValueError(
            f"Supervised: the {name} have {array[place]} at {list(map(int, place))}. Fill it in, "
            "or drop that example."
        )
    return examples
