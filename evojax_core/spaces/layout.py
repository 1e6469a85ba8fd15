"""Pytrees of floats as flat vectors."""

import dataclasses
import itertools
import math
import numbers
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks
from evojax_core.core.space import PyTree


def _is_numbers(node: Any) -> bool:
    """Whether `node` is an array written as nested lists or tuples."""
    return (
        type(node) in (list, tuple)
        and len(node) > 0
        and all(isinstance(item, numbers.Real) or _is_numbers(item) for item in node)
        and len({np.shape(item) for item in node}) == 1
    )


def read_tree(tree: PyTree) -> PyTree:
    """Read each list of numbers in `tree` as one array of floats."""
    return jax.tree.map(
        lambda node: np.array(node, float) if _is_numbers(node) else node, tree, is_leaf=_is_numbers
    )


def array_module(*values: Any) -> Any:
    """NumPy for concrete values, which can then be checked; jax.numpy for tracers."""
    return jnp if checks.is_traced(values) else np


def cut(flat: Array, lengths: list[int]) -> list[Array]:
    """Consecutive pieces of the last axis."""
    return jnp.split(flat, list(itertools.accumulate(lengths))[:-1], axis=-1)


@dataclasses.dataclass(frozen=True)
class Layout:
    """The structure, shapes and dtypes of a pytree of floats."""

    structure: Any
    names: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[np.dtype[Any], ...]

    @staticmethod
    def of(owner: str, name: str, tree: PyTree) -> "Layout":
        leaves, structure = jax.tree.flatten_with_path(tree)
        names = tuple(jax.tree_util.keystr(path) for path, _ in leaves)
        arrays = [array_module(leaf).asarray(leaf) for _, leaf in leaves]
        for path, array in zip(names, arrays, strict=True):
            if not jnp.issubdtype(array.dtype, jnp.floating):
                raise TypeError(
                    f"{owner}: {name}{path} has dtype {array.dtype}, but this space holds floats. "
                    "Cast it to float or leave it out; integer fields need a Product space."
                )
        dtypes = tuple(jax.dtypes.canonicalize_dtype(array.dtype) for array in arrays)
        layout = Layout(structure, names, tuple(array.shape for array in arrays), dtypes)
        if layout.size == 0:
            raise ValueError(checks.complaint(owner, name, tree, "Pass at least one number"))
        return layout

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self.shapes]

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The flat vector's dtype: at least float32, so that small steps are not rounded away."""
        return np.dtype(np.float64 if np.float64 in self.dtypes else np.float32)

    def split(self, flat: Array) -> PyTree:
        """The pytree, with every leaf still in the dtype of `flat`."""
        return self.structure.unflatten(
            piece.reshape(flat.shape[:-1] + shape)
            for piece, shape in zip(cut(flat, self.sizes), self.shapes, strict=True)
        )

    def unflatten(self, flat: Array) -> PyTree:
        dtypes = self.structure.unflatten(self.dtypes)
        return jax.tree.map(lambda leaf, dtype: leaf.astype(dtype), self.split(flat), dtypes)

    def flatten(self, owner: str, name: str, tree: PyTree) -> Any:
        """One number for each coordinate, from a scalar or a pytree whose leaves broadcast."""
        tree = read_tree(tree)
        xp = array_module(tree)
        leaves = self._matching_leaves(owner, name, tree)
        pieces = []
        for path, shape, leaf in zip(self.names, self.shapes, leaves, strict=True):
            try:
                pieces.append(xp.broadcast_to(xp.asarray(leaf, self.dtype), shape).ravel())
            except (TypeError, ValueError) as error:
                fix = f"Pass numbers that fit the shape {shape}"
                raise ValueError(checks.complaint(owner, name + path, leaf, fix)) from error
        return xp.concatenate(pieces)

    def _matching_leaves(self, owner: str, name: str, tree: PyTree) -> list[Any]:
        leaves, structure = jax.tree.flatten_with_path(tree)
        found = {jax.tree_util.keystr(path): leaf for path, leaf in leaves}
        if list(found) == [""]:
            return [found[""]] * len(self.names)
        if mismatch := set(found) ^ set(self.names):
            raise ValueError(
                f"{owner}: {name} does not match the space at {', '.join(sorted(mismatch))}. "
                f"Pass one number, or a pytree like {self.structure}, not {structure}."
            )
        return [found[path] for path in self.names]

    def require(self, owner: str, holds: Any, problem: str, *values: Any) -> None:
        """Raise at the first coordinate where `holds` fails; `problem` formats `values` there."""
        if checks.is_traced(holds) or np.all(holds):
            return
        index = offset = int(np.argmin(holds))
        for path, shape in zip(self.names, self.shapes, strict=True):
            if offset < math.prod(shape):
                place = "".join(f"[{i}]" for i in np.unravel_index(offset, shape))
                details = problem.format(*(value[index] for value in values))
                raise ValueError(f"{owner}: at x{path}{place}, {details}.")
            offset -= math.prod(shape)
