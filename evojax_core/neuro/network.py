"""A flax model as a function of the parameters that evolve."""

import inspect
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.space import PyTree
from evojax_core.core.struct import Struct, static
from evojax_core.neuro.framework import Arrays, Framework, Path
from evojax_core.neuro.linen_models import Linen, is_linen
from evojax_core.neuro.nnx_models import NNX, import_nnx
from evojax_core.spaces import Real

# A model's arrays that are no parameters, by their position among all its arrays.
ModelState = dict[int, Array]


class Network(Struct):
    """A linen or NNX model, split into the parameters that evolve and everything else.

    A candidate of `space` is a nested dict of those parameters in their own dtypes. For a linen
    model with nothing frozen, it has the form of `variables["params"]`. The model is not changed.

    Args:
        model: A linen module, bound or not, or an NNX module.
        variables: For an unbound linen module, the result of its `init`, or its "params" alone.
        freeze: Which parameters keep their values: a name such as "Dense_0", "bias" or
            "encoder/kernel", a function of a parameter's path and value, any NNX filter for an
            NNX model, or a list of these.
    """

    space: Real
    frozen: ModelState
    state: ModelState
    framework: Framework = static()

    def __init__(self, model: Any, variables: Any = None, *, freeze: Any = ()) -> None:
        framework, arrays = (Linen if is_linen(model) else NNX).read(model, variables)
        left_out = _frozen_paths(framework, arrays, freeze)
        x0: dict[Any, Any] = {}
        frozen, state = {}, {}
        for place, (path, array) in enumerate(arrays.items()):
            if path not in framework.parameters:
                state[place] = array
            elif path in left_out or not jnp.issubdtype(array.dtype, jnp.inexact):
                frozen[place] = array
            else:
                *folders, name = framework.parameters[path]
                _folder(x0, folders)[name] = array
        if not x0:
            raise ValueError(
                f"Network: nothing is left to evolve. The model has {len(frozen)} parameter "
                f"arrays, and freeze={freeze!r}."
            )
        self._set(space=Real(x0), frozen=frozen, state=state, framework=framework)

    def __call__(self, x: PyTree, *inputs: Any, key: Any = 0, training: bool = False) -> Any:
        """The model's output with the parameters `x`. `key` is for Dropout and the like."""
        return self.step(x, self.state, random.as_key("Network", key), training, *inputs)[0]

    def step(
        self, x: PyTree, state: ModelState, key: Array, training: bool, *inputs: Any
    ) -> tuple[Any, ModelState]:
        """The output, and `state` after the call."""
        output, changed = self.framework.apply(self._arrays(x, state), key, training, *inputs)
        paths = self.framework.paths
        return output, {place: changed.get(paths[place], old) for place, old in state.items()}

    def has_written(self, state: ModelState) -> bool:
        """Whether the step that returned `state` set a variable, other than BatchNorm's."""
        paths, averages = self.framework.paths, self.framework.averages
        return any(state[i] is not self.state[i] and paths[i] not in averages for i in state)

    def model(self, x: PyTree) -> Any:
        """A new module with the parameters `x`: an NNX one after `eval`, or a bound linen one.

        If its call takes a mode such as `train`, pass that yourself.
        """
        return self.framework.module(self._arrays(x, self.state))

    def _arrays(self, x: PyTree, state: ModelState) -> Arrays:
        layout = self.space.layout
        shapes = tuple(jnp.shape(leaf) for leaf in jax.tree.leaves(x))
        if (jax.tree.structure(x), shapes) != (layout.structure, layout.shapes):
            raise ValueError(
                f"Network: the parameters have the form {jax.tree.map(jnp.shape, x)}, but the "
                f"model needs {layout.structure.unflatten(layout.shapes)}. Pass one candidate of "
                "its `space`, and build the algorithm on that space."
            )
        x = jax.tree.map(jnp.asarray, x)
        arrays = {self.framework.paths[i]: array for i, array in (self.frozen | state).items()}
        for path, (*folders, name) in self.framework.parameters.items():
            if path not in arrays:
                arrays[path] = _folder(x, folders)[name]
        return arrays

    def calibrated(self, x: PyTree, key: Array, batches: PyTree) -> "Network":
        """With BatchNorm's running averages where training on these input batches would end.

        A training call maps an average a to m a + (1 - m) s. Calls from 0 and from 1 reveal the
        statistic s, whatever the momentum m. An average that the model leaves alone is kept.
        """
        paths, averages = self.framework.paths, self.framework.averages
        old = {place: array for place, array in self.state.items() if paths[place] in averages}
        if not old:
            return self

        def after(start: int, row: Array, inputs: PyTree) -> ModelState:
            state = self.state | {
                place: jnp.full(a.shape, start, float) for place, a in old.items()
            }
            state = self.step(x, state, random.standard_key(key, row), True, inputs)[1]
            return {place: state[place] for place in old}

        count = len(jax.tree.leaves(batches)[0])
        updates = jax.lax.map(lambda pair: after(0, *pair), (jnp.arange(count), batches))
        first = jax.tree.map(lambda leaf: leaf[0], batches)
        from_one = after(1, jnp.int32(0), first)
        momenta = jax.tree.map(lambda one, zero: one - zero[0], from_one, updates)

        def settled(old: Array, update: Array, momentum: Array) -> Array:
            # The entry with the smallest statistic has lost the fewest digits of the momentum.
            rate = 1 - momentum.ravel()[jnp.argmin(jnp.abs(update[0]))]
            return jnp.where(rate > 0, update.mean(0) / rate, old).astype(old.dtype)

        return self.altered(state=self.state | jax.tree.map(settled, old, updates, momenta))


def as_network(model: Any, *example: Any) -> Network:
    """A linen model without variables is initialised on `example`, with the key 0."""
    if isinstance(model, Network):
        return model
    if is_linen(model) and model.scope is None:
        return Network(model, Linen(model).initial_variables(jax.random.key(0), *example))
    return Network(model)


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


def _folder(tree: dict[Any, Any], names: Iterable[Any]) -> dict[Any, Any]:
    for name in names:
        tree = tree.setdefault(name, {})
    return tree


def _name(path: Path) -> str:
    return "/".join(map(str, path))


def _frozen_paths(framework: Framework, arrays: Arrays, freeze: Any) -> set[Path]:
    names = {path: _name(own) for path, own in framework.parameters.items()}
    rules = freeze if isinstance(freeze, list | tuple | set) else [freeze]
    frozen = set()
    for rule in (rule for rule in rules if rule is not None):
        if isinstance(rule, str):
            found = {
                path
                for path in names
                if any(f"/{rule}/" in f"/{_name(own)}/" for own in framework.aliases(path))
            }
        else:
            found = set(filter(framework.matcher(rule, arrays), names))
        if not found:
            fix = f"It matches none of the parameters {', '.join(names.values())}"
            raise ValueError(checks.complaint("Network", "freeze", rule, fix))
        frozen |= found
    return frozen
