"""States and results on disk."""

import os
import warnings
from typing import Any

import jax
import jax.numpy as jnp

from evojax_core.core import checks
from evojax_core.core.algorithm import Algorithm
from evojax_core.running.checkpoint import SAVED, SNAPSHOT, read_latest
from evojax_core.running.result import Result
from evojax_core.storage import archive
from evojax_core.storage.configuration import Configuration, describe, describe_code
from evojax_core.storage.shelf import Shelf, as_folder


def save(
    path: str | os.PathLike[str],
    value: Any,
    algorithm: Algorithm[Any] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Store a state, a result, a study or any pytree of arrays, keys, numbers and strings.

    Args:
        path: A folder.
        algorithm: The one that a state belongs to, so that `load` can check it. A result knows
            its own configuration.
        overwrite: Whether to replace an earlier value. It goes only once the new one is whole.
    """
    folder = as_folder("save", "path", path)
    shelf = Shelf(folder, SAVED)
    numbers = shelf.numbers()
    if Shelf(folder, SNAPSHOT).numbers():
        raise FileExistsError(f"save: {folder} is the checkpoint of a study. Choose another path.")
    if numbers and not overwrite:
        raise FileExistsError(f"save: {folder} holds a value. Pass overwrite=True to replace it.")
    configuration = (value.configuration if isinstance(value, Result) else None) or {}
    if algorithm is not None:
        configuration = configuration | _describe("save", algorithm)
    shelf.write(max(numbers, default=-1) + 1, value, configuration, keep=1)


def load(
    path: str | os.PathLike[str], algorithm: Algorithm[Any] | None = None, *, like: Any = None
) -> Any:
    """What `save` stored, or the result so far in the checkpoint of a run or study.

    Args:
        algorithm: Refuse the value unless it came from an algorithm with these settings.
        like: A pytree of the same form, to supply containers of other libraries. Without it they
            come back as dicts or named tuples.
    """
    folder = as_folder("load", "path", path)
    expected = None if algorithm is None else _describe("load", algorithm)
    shelf = Shelf(folder, SAVED)
    if numbers := shelf.numbers():
        value, configuration = archive.read(shelf.path(numbers[-1]), expected, like)
        if isinstance(value, Result):
            value._set(configuration=configuration or None)
    elif Shelf(folder, SNAPSHOT).numbers():
        snapshot, configuration = read_latest(Shelf(folder, SNAPSHOT), expected)
        value = snapshot.outcome(configuration, on_device=False)
    else:
        raise FileNotFoundError(f"load: {folder} holds nothing from `save` or a checkpoint.")
    if expected is not None and "algorithm" not in configuration:
        warnings.warn(f"load: {folder} was saved without an algorithm to compare.", stacklevel=2)
    return value


def _describe(owner: str, algorithm: Any) -> Configuration:
    checks.instance(owner, "algorithm", algorithm, Algorithm, "an algorithm, or None")
    code = describe_code("the algorithm", _one_step, algorithm, jax.random.key(0))
    return describe(algorithm=algorithm) | code


def _one_step(algorithm: Algorithm[Any], key: jax.Array) -> Any:
    state = algorithm.init(key)
    return algorithm.tell(key, state, algorithm.ask(key, state), jnp.zeros(algorithm.batch_size))
