"""linen and NNX behind one interface: a model is a dict of arrays by path, and functions of it."""

import abc
import dataclasses
import importlib.metadata
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.keys import is_key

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


def import_nnx() -> Any:
    try:
        return importlib.import_module("flax.nnx")
    except (ImportError, AttributeError, TypeError) as error:
        raise ImportError(
            f"flax.nnx of flax {importlib.metadata.version('flax')} does not import with jax "
            f'{jax.__version__}. Run `pip install ".[neuro]"` in the clone of evojax_core, or '
            '`pip install "jax<0.12" flax`, for a pair that matches. linen works as it is.'
        ) from error


def is_linen(model: Any) -> bool:
    from flax import linen

    return isinstance(model, linen.Module)


def first_carry(model: Any, shape: tuple[int, ...]) -> Any:
    """Of a model with the `initialize_carry` of flax's cells, for one input; otherwise None."""
    if not hasattr(model, "initialize_carry"):
        return None
    arguments = (jax.random.key(0), shape) if is_linen(model) else (shape, import_nnx().Rngs(0))
    try:
        inspect.signature(model.initialize_carry).bind(*arguments)
    except TypeError as error:
        raise TypeError(
            "Control: the model's `initialize_carry` does not take the arguments of flax's cells. "
            "Call it yourself, and pass its result as `carry`."
        ) from error
    # A linen module has the layers of its `setup` only once it is bound.
    is_unbound = is_linen(model) and model.scope is None
    return (model.bind({}) if is_unbound else model).initialize_carry(*arguments)


def _by_path(tree: Any) -> Arrays:
    """The leaves, without the name of the attribute by which a variable holds its array."""
    arrays = {}
    for keys, leaf in jax.tree.leaves_with_path(tree):
        is_boxed = getattr(keys[-1], "name", None) in ("value", "raw_value")
        labels = (getattr(k, "key", getattr(k, "idx", getattr(k, "name", k))) for k in keys)
        arrays[tuple(labels)[: len(keys) - is_boxed]] = jnp.asarray(leaf)
    return arrays


def _modes(names: Any, training: bool) -> dict[str, bool]:
    return {name: value == training for name, value in _MODES.items() if name in names}


def _reaching_every_layer(training: bool) -> Any:
    """A context that gives linen's Dropout and BatchNorm their mode, as `eval` does in NNX.

    In training, a mode that the model has chosen for a layer stands.
    """
    from flax import linen

    flags = {linen.Dropout: "deterministic", linen.BatchNorm: "use_running_average"}

    def intercept(call: Any, arguments: Any, keywords: Any, context: Any) -> Any:
        layer, flag = context.module, flags.get(type(context.module))
        if flag is None or context.method_name != "__call__":
            return call(*arguments, **keywords)
        given = inspect.signature(type(layer).__call__).bind(layer, *arguments, **keywords)
        choices = (getattr(layer, flag), given.arguments.get(flag), False)
        mode = next(choice for choice in choices if choice is not None) if training else True
        # flax refuses a mode from both the field and the call. A bound layer is a private copy.
        vars(layer)[flag] = None
        given.arguments[flag] = mode
        try:
            return call(*given.args[1:], **given.kwargs)
        finally:
            vars(layer)[flag] = choices[0]

    return linen.intercept_methods(intercept)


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
        arrays = _by_path(variables)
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


class Linen(Framework):
    def __init__(self, model: Any) -> None:
        self._model = model

    @staticmethod
    def read(model: Any, variables: Any) -> tuple["Linen", Arrays]:
        if model.scope is not None:
            model, bound = model.unbind()
            variables = bound if variables is None else variables
        if not isinstance(variables, Mapping):
            fix = "A linen model needs them: pass the result of model.init(key, example)"
            raise TypeError(checks.complaint("Network", "variables", variables, fix))
        linen = Linen(model)
        arrays = linen._adopt(variables if "params" in variables else {"params": variables})
        linen.parameters = {path: path[1:] for path in arrays if path[0] == "params"}
        linen.averages = {p for p in arrays if p[0] == "batch_stats" and p[-1] in ("mean", "var")}
        return linen, arrays

    def _in_mode(self, training: bool) -> tuple[Any, dict[str, bool]]:
        """The model and its keyword arguments. flax refuses a mode that both of them set."""
        names = [field.name for field in dataclasses.fields(self._model)]
        fields = _modes(names, training)
        keywords = _modes(inspect.signature(self._model.__call__).parameters, training)
        model = self._model.clone(**fields) if fields else self._model
        return model, {name: value for name, value in keywords.items() if name not in fields}

    def initial_variables(self, key: Array, *inputs: Any) -> Any:
        # In training mode, so that layers which only it uses get their parameters too.
        model, keywords = self._in_mode(True)
        with _reaching_every_layer(True):
            return jax.jit(lambda key, *inputs: model.init(key, *inputs, **keywords))(key, *inputs)

    def apply(self, arrays: Arrays, key: Array, training: bool, *inputs: Any) -> tuple[Any, Arrays]:
        (model, keywords), variables = self._in_mode(training), self._variables(arrays)
        # A stream that is not given, such as "dropout", falls back on "params".
        streams = dict(zip(("params", "dropout"), _keys(key, 2), strict=True))
        mutable = [name for name in variables if name != "params"]
        with _reaching_every_layer(training):
            output, changed = model.apply(
                variables, *inputs, rngs=streams, mutable=mutable, **keywords
            )
        return output, _by_path(changed)

    def module(self, arrays: Arrays) -> Any:
        return self._in_mode(False)[0].bind(self._variables(arrays))

    def matcher(self, rule: Any, arrays: Arrays) -> Callable[[Path], bool]:
        examples = "names such as 'Dense_0', or a function of a parameter's path and array"
        if not callable(rule) or isinstance(rule, type):
            raise TypeError(checks.complaint("Network", "freeze", rule, f"Pass {examples}"))
        return lambda path: rule(self.parameters[path], arrays[path])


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
        framework.parameters = {path: path for path in _by_path(nnx.state(model, nnx.Param))}
        averages = _by_path(nnx.state(model, nnx.BatchStat))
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
        own, *keys = _keys(key, len(streams) + 1)
        fresh = {path: _like(new, arrays[path]) for path, new in zip(streams, keys, strict=True)}
        model = self._merged(arrays | fresh, training)
        names = inspect.signature(model.__call__).parameters
        keywords: dict[str, Any] = _modes(names, training)
        if "rngs" in names or isinstance(model, nnx.Sequential):
            keywords["rngs"] = nnx.Rngs(own)
        output = model(*inputs, **keywords)
        return output, _by_path(nnx.state(model, nnx.Not(nnx.RngState)))

    def module(self, arrays: Arrays) -> Any:
        return self._merged(arrays, False)

    def matcher(self, rule: Any, arrays: Arrays) -> Callable[[Path], bool]:
        nnx = import_nnx()
        holds, variables = (
            nnx.filterlib.to_predicate(rule),
            dict(nnx.to_flat_state(self._variables(arrays))),
        )

        def matches(path: Path) -> bool:
            variable = next(variables[own] for own in variables if path[: len(own)] == own)
            return any(holds(alias, variable) for alias in self.aliases(path))

        return matches


def _keys(key: Array, count: int) -> list[Array]:
    return [random.standard_key(key, jnp.int32(row)) for row in range(count)]


def _like(key: Array, old: Array) -> Array:
    """Fresh keys of the kind and shape of `old`."""
    words = random.bits(key, jax.random.key_data(old).shape)
    return jax.random.wrap_key_data(words, impl=jax.random.key_impl(old))
