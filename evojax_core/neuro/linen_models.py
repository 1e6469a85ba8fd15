"""Models of flax.linen."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import jax
from jax import Array

from evojax_core.core import checks
from evojax_core.neuro.framework import Arrays, Framework, Path, by_path, modes, standard_keys


def is_linen(model: Any) -> bool:
    from flax import linen

    return isinstance(model, linen.Module)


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
        fields = modes(names, training)
        keywords = modes(inspect.signature(self._model.__call__).parameters, training)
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
        streams = dict(zip(("params", "dropout"), standard_keys(key, 2), strict=True))
        mutable = [name for name in variables if name != "params"]
        with _reaching_every_layer(training):
            output, changed = model.apply(
                variables, *inputs, rngs=streams, mutable=mutable, **keywords
            )
        return output, by_path(changed)

    def module(self, arrays: Arrays) -> Any:
        return self._in_mode(False)[0].bind(self._variables(arrays))

    def matcher(self, rule: Any, arrays: Arrays) -> Callable[[Path], bool]:
        examples = "names such as 'Dense_0', or a function of a parameter's path and array"
        if not callable(rule) or isinstance(rule, type):
            raise TypeError(checks.complaint("Network", "freeze", rule, f"Pass {examples}"))
        return lambda path: rule(self.parameters[path], arrays[path])
