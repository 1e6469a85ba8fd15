"""What a stored value came from, as text that can be compared with a later call."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import pathlib
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from evojax_core.core.keys import is_key
from evojax_core.core.struct import Struct
from evojax_core.storage.fingerprint import digest, fingerprint

Configuration = dict[str, str]

_LIBRARIES = ("jax", "optax", "flax")
_BUILD, _CODE = "build", "the code or data of "


def describe(**settings: Any) -> Configuration:
    """One entry for each number, mode and array, under a name such as "algorithm.sigma"."""
    entries: Configuration = {}
    for name, value in settings.items():
        _describe(entries, name, value)
    return entries


def _describe(entries: Configuration, name: str, value: Any) -> None:
    children: Mapping[Any, Any] = {}
    if isinstance(value, Struct) or (dataclasses.is_dataclass(value) and not callable(value)):
        entries[name] = type(value).__name__
        fields = [f.name for f in dataclasses.fields(value) if f.metadata.get("described", True)]
        children = {f".{field}": getattr(value, field) for field in fields}
    elif isinstance(value, Mapping):
        entries[name] = str(sorted(map(str, value)))
        children = {f"[{key!r}]": child for key, child in value.items()}
    elif isinstance(value, list | tuple) and not _is_plain(value):
        entries[name] = f"{len(value)} items"
        children = {f"[{index}]": child for index, child in enumerate(value)}
    elif isinstance(value, jax.Array | np.ndarray | np.generic):
        is_small = not is_key(value) and value.size <= 16
        entries[name] = f"{value.dtype} {value.tolist()}" if is_small else digest(value)
    elif _is_plain(value):
        entries[name] = str(value)
    else:
        # The names of a library's inner functions change with its version.
        library = str(getattr(value, "__module__", "")).partition(".")[0]
        is_inner = library in _LIBRARIES and "<" in getattr(value, "__qualname__", "")
        entries[name] = "a function" if is_inner else name_of(value)
        if isinstance(value, functools.partial):
            children = {".args": value.args, ".keywords": value.keywords}
    for suffix, child in children.items():
        _describe(entries, name + suffix, child)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str | np.dtype)


def name_of(value: Any) -> str:
    """A short name for an algorithm, a problem or a function."""
    if isinstance(value, functools.partial):
        return name_of(value.func)
    if isinstance(value, Struct) and callable(getattr(value, "fn", None)):
        return name_of(value.fn)  # type: ignore[attr-defined]
    return str(getattr(value, "__name__", type(value).__name__))


def describe_code(name: str, function: Callable[..., Any], *arguments: Any) -> Configuration:
    """What `function` computes, which covers the closures that `describe` cannot see into."""
    program = jax.make_jaxpr(function)(*arguments)
    data = " ".join(map(digest, [*program.consts, *jax.tree.leaves(arguments)]))
    data = hashlib.blake2b(data.encode(), digest_size=8).hexdigest()
    return {_BUILD: _build(), _CODE + name: f"{fingerprint(program, portable=True)} {data}"}


@functools.cache
def _build() -> str:
    """Everything besides the user's code that a traced program depends on."""
    sources = sorted(pathlib.Path(__file__).parent.parent.rglob("*.py"))
    ours = hashlib.blake2b(b"".join(path.read_bytes() for path in sources), digest_size=4)
    versions = [f"{name} {importlib.metadata.version(name)}" for name in _LIBRARIES]
    return ", ".join([f"evojax_core {ours.hexdigest()}", *versions, jax.default_backend()])


def require_same(path: object, stored: Configuration, given: Configuration) -> None:
    """Raise a `ValueError` that names the differences.

    A setting that only one side has is none: its owner differs, or a later release added it.
    """
    differing = [name for name in given if stored.get(name, given[name]) != given[name]]
    settings = [name for name in differing if name != _BUILD and not name.startswith(_CODE)]
    if settings:
        details = [f"{name} was {stored[name]} and is now {given[name]}" for name in settings]
    elif _BUILD in differing:
        warnings.warn(
            f"{path} was written by {stored[_BUILD]}, and this is {given[_BUILD]}. The settings "
            "agree, but the code of functions cannot be compared across versions.",
            stacklevel=2,
        )
        return
    else:
        details = [f"{name} has changed" for name in differing[:1]]
    if details:
        raise ValueError(
            f"{path} comes from another configuration: {'; '.join(details[:5])}. "
            "Restore the settings, or choose another path. Nothing was changed."
        )
