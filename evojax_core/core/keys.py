"""JAX keys inside a pytree that has to pass through NumPy."""

from typing import Any

import jax

from evojax_core.core.struct import Struct, static


class KeyData(Struct):
    words: Any
    impl: str = static()


def is_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jax.numpy.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def unwrap_keys(tree: Any) -> Any:
    """`tree` with plain integers in place of each typed key."""

    def unwrap(leaf: Any) -> Any:
        if not is_key(leaf):
            return leaf
        return KeyData(jax.random.key_data(leaf), str(jax.random.key_impl(leaf)))

    return jax.tree.map(unwrap, tree)


def wrap_keys(tree: Any) -> Any:
    def is_data(node: Any) -> bool:
        return isinstance(node, KeyData)

    def wrap(node: Any) -> Any:
        return jax.random.wrap_key_data(node.words, impl=node.impl) if is_data(node) else node

    return jax.tree.map(wrap, tree, is_leaf=is_data)
