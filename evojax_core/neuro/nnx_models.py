"""Models of flax.nnx."""

import importlib.metadata
import inspect
from collections.abc import Callable
from typing import Any

import jax
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.keys import is_key
from evojax_core.neuro.framework import Arrays, Framework, Path, by_path, modes, standard_keys


def import_nnx() -> Any:
    try:
        return importlib.import_module("flax.nnx")
    except (ImportError, AttributeError, TypeError) as error:
        raise ImportError(
            f"flax.nnx of flax {importlib.metadata.version('flax')} does not import with jax "
            f'{jax.__version__}. Run `pip install ".[neuro]"` in the clone of evojax_core, or '
            '`pip install "jax<0.12" flax`, for a pair that matches. linen works as it is.'
        ) from error


class NNX(Framework):
    def __init__(self, graph: Any) -> None:
        self._graph = graph

    @staticmethod
    def read(model: Any, variables: Any) -> tuple["NNX", Arrays]:
        nnx = import_nnx()
        examples = "an instance of a linen or NNX module; for other pytrees, use Real(params)"
        checks.instance("Network", "model", model, nnx.Module, examples)
        if variables is not None:
            raise TypeError("Network: an NNX model holds its variables. Leave `variables` out.")
        graph, state = nnx.split(model)
        framework = NNX(graph)
        arrays = framework._adopt(state)
        framework.parameters = {path: path for path in by_path(nnx.state(model, nnx.Param))}
        averages = by_path(nnx.state(model, nnx.BatchStat))
        framework.averages = {path for path in averages if path[-1] in ("mean", "var")}
        framework.shared = nnx.find_duplicates(model)
        return framework, arrays

    def _merged(self, arrays: Arrays, training: bool) -> Any:
        """For training, the model stays in the mode that it came in."""
        model = import_nnx().merge(self._graph, self._variables(arrays))
        if not training:
            model.eval()
        return model

    def apply(self, arrays: Arrays, key: Array, training: bool, *inputs: Any) -> tuple[Any, Arrays]:
        nnx, streams = import_nnx(), [path for path in arrays if is_key(arrays[path])]
        own, *keys = standard_keys(key, len(streams) + 1)
        fresh = {path: _like(new, arrays[path]) for path, new in zip(streams, keys, strict=True)}
        model = self._merged(arrays | fresh, training)
        names = inspect.signature(model.__call__).parameters
        keywords: dict[str, Any] = modes(names, training)
        if "rngs" in names or isinstance(model, nnx.Sequential):
            keywords["rngs"] = nnx.Rngs(own)
        output = model(*inputs, **keywords)
        return output, by_path(nnx.state(model, nnx.Not(nnx.RngState)))

    def module(self, arrays: Arrays) -> Any:
        return self._merged(arrays, False)

    def matcher(self, rule: Any, arrays: Arrays) -> Callable[[Path], bool]:
        nnx = import_nnx()
        holds = nnx.filterlib.to_predicate(rule)
        variables = dict(nnx.to_flat_state(self._variables(arrays)))

        def matches(path: Path) -> bool:
            variable = next(variables[own] for own in variables if path[: len(own)] == own)
            return any(holds(alias, variable) for alias in self.aliases(path))

        return matches


def _like(key: Array, old: Array) -> Array:
    """Fresh keys of the kind and shape of `old`."""
    words = random.bits(key, jax.random.key_data(old).shape)
    return jax.random.wrap_key_data(words, impl=jax.random.key_impl(old))
