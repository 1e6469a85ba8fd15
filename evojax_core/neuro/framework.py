"""linen and NNX behind one interface: a model is a dict of arrays by path, and functions of it."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import random

Path = tuple[Any, ...]
Arrays = dict[Path, Any]

# The names under which models take their mode, and the value that means training.
_MODES = {
    "train": True,
    "training": True,
    "is_training": True,
    "deterministic": False,
    "use_running_average": False,
}


def by_path(tree: Any) -> Arrays:
    """The leaves, without the name of the attribute by which a variable holds its array."""
    arrays = {}
    for keys, leaf in jax.tree.leaves_with_path(tree):
        is_boxed = getattr(keys[-1], "name", None) in ("value", "raw_value")
        labels = (getattr(k, "key", getattr(k, "idx", getattr(k, "name", k))) for k in keys)
        arrays[tuple(labels)[: len(keys) - is_boxed]] = jnp.asarray(leaf)
    return arrays


def modes(names: Any, training: bool) -> dict[str, bool]:
    return {name: value == training for name, value in _MODES.items() if name in names}


class Framework(abc.ABC):
    """Everything about a model but its arrays. `jit` tells instances apart by identity.

    Attributes:
        parameters: For each path of a parameter, its path in a candidate.
        averages: The paths of BatchNorm's running means and variances.
        shared: Each group of paths that lead to the same layer or variable.
    """

    parameters: dict[Path, Path]
    averages: set[Path]
    shared: Sequence[Sequence[Path]] = ()

    def _adopt(self, variables: Any) -> Arrays:
        arrays = by_path(variables)
        self.paths = tuple(arrays)
        self._structure: Any = jax.tree.structure(variables)
        return arrays

    def aliases(self, path: Path) -> set[Path]:
        """Every path under which the model has the parameter, for it may be tied."""
        found = {self.parameters[path]}
        # A variable's aliases may lie in layers that have aliases, and those are nearer the root.
        for group in sorted(self.shared, key=lambda group: -max(map(len, group))):
            ends = {own[len(s) :] for own in found for s in group if own[: len(s)] == tuple(s)}
            found |= {(*start, *end) for start in group for end in ends}
        return found

    def _variables(self, arrays: Arrays) -> Any:
        return self._structure.unflatten(arrays[path] for path in self.paths)

    @abc.abstractmethod
    def apply(self, arrays: Arrays, key: Array, training: bool, *inputs: Any) -> tuple[Any, Arrays]:
        """The model's output, and the arrays that it may have changed."""

    @abc.abstractmethod
    def module(self, arrays: Arrays) -> Any:
        """A callable module that holds `arrays`."""

    @abc.abstractmethod
    def matcher(self, rule: Any, arrays: Arrays) -> Callable[[Path], bool]:
        """Whether a filter, which is not a name, holds for the parameter at a path."""


def standard_keys(key: Array, count: int) -> list[Array]:
    return [random.standard_key(key, jnp.int32(row)) for row in range(count)]
