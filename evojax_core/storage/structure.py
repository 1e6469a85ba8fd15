"""The containers of a pytree as JSON, so that it can be rebuilt without running stored code."""

import collections
import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from evojax_core.core.struct import Struct

_SEQUENCES = {"list": list, "tuple": tuple}
_MAPPINGS = {"dict": dict, "other": collections.OrderedDict}


def encode(node: Any) -> Any:
    """Each leaf becomes "leaf", in the order of `jax.tree.leaves`."""
    if node is None:
        return None
    if jax.tree_util.all_leaves([node]):
        return "leaf"
    pairs, _ = jax.tree.flatten_with_path(node, is_leaf=lambda child: child is not node)
    children = [[_constant(_label(path[0])), encode(child)] for path, child in pairs]
    kind = type(node)
    if kind in _SEQUENCES.values():
        return {"kind": kind.__name__, "children": children}
    if isinstance(node, Struct):
        names = [field.name for field in dataclasses.fields(node) if field.metadata.get("static")]
        constants = {name: _constant(getattr(node, name)) for name in names}
        return {"kind": "struct", "class": _class_name(kind), "children": children} | {
            "constants": constants
        }
    if isinstance(node, tuple) and hasattr(node, "_fields"):
        return {"kind": "namedtuple", "class": _class_name(kind), "children": children}
    return {"kind": "dict" if kind is dict else "other", "children": children}


def decode(node: Any, leaves: Iterator[Any]) -> Any:
    """The pytree, with its leaves in their old order.

    Another library's container becomes an `OrderedDict`, and a user's class that this process
    has not defined becomes a named tuple.
    """
    if node is None or node == "leaf":
        return node and next(leaves)
    children = {_tuples(label): decode(child, leaves) for label, child in node["children"]}
    if node["kind"] in _MAPPINGS:
        return _MAPPINGS[node["kind"]](children)
    if node["kind"] in _SEQUENCES:
        return _SEQUENCES[node["kind"]](children.values())
    fields = children | {name: _tuples(value) for name, value in node.get("constants", {}).items()}
    module, _, name = node["class"].rpartition(":")
    if node["kind"] == "struct":
        for kind in _structs(Struct):
            if _class_name(kind) == node["class"] and (struct := _filled(kind, fields)) is not None:
                return struct
        if not module:
            raise ValueError(f"This evojax_core has no {name} with {list(fields)}. Upgrade it.")
    else:
        found: Any = vars(sys.modules[module]).get(name) if module in sys.modules else None
        is_tuple = isinstance(found, type) and issubclass(found, tuple)
        if is_tuple and getattr(found, "_fields", None) == tuple(fields):
            return found._make(fields.values())
    return collections.namedtuple(name, fields, rename=True)(*fields.values())


def _filled(kind: type[Struct], fields: dict[str, Any]) -> Struct | None:
    """An instance, if the fields fit. One that was added since takes its default."""
    declared = dataclasses.fields(kind)
    fields = {f.name: f.default for f in declared if f.default is not dataclasses.MISSING} | fields
    if fields.keys() != {field.name for field in declared}:
        return None
    struct = object.__new__(kind)
    struct._set(**fields)
    return struct


def constants_in(node: Any) -> list[Any]:
    """The static fields of all structs in an encoded pytree."""
    if not isinstance(node, dict):
        return []
    inner = (item for _, child in node["children"] for item in constants_in(child))
    return [*node.get("constants", {}).items(), *inner]


def refilled(form: Any, stored: Any) -> Any:
    """The leaves of a decoded pytree, in the containers of `form`."""
    return jax.tree.unflatten(jax.tree.structure(form), jax.tree.leaves(stored))


def _label(entry: Any) -> Any:
    """The name, key or index in one entry of a path."""
    names = [name for name in ("name", "key", "idx") if hasattr(entry, name)]
    return getattr(entry, names[0]) if names else str(entry)


def _constant(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple):
        return [_constant(item) for item in value]
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(
        f"save: {value!r} cannot be stored. States, results and other pytrees of arrays can; "
        "build algorithms and functions again in code."
    )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _class_name(kind: type) -> str:
    """Our own structs go by name alone, so that they can move between modules."""
    is_ours = issubclass(kind, Struct) and kind.__module__.startswith("evojax_core.")
    return kind.__name__ if is_ours else f"{kind.__module__}:{kind.__name__}"


def _structs(kind: type[Struct]) -> Iterator[type[Struct]]:
    """All subclasses. The latest comes first, because a notebook may define a class again."""
    for subclass in reversed(kind.__subclasses__()):
        yield subclass
        yield from _structs(subclass)
