"""A loss on minibatches of a data set."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.space import PyTree
from evojax_core.core.struct import internal, static
from evojax_core.neuro.examples import (
    columns_of,
    count_of,
    in_columns,
    minibatch,
    read_data,
    read_examples,
    rows_of,
)
from evojax_core.neuro.network import Network, as_network
from evojax_core.neuro.task import NetworkTask
from evojax_core.running.footprint import largest_array
from evojax_core.storage.configuration import name_of

Score = Callable[[Any, Any], Array]

_TEST_ROWS = 512
_CALIBRATION_BATCHES = 32


class Supervised(NetworkTask):
    """Minimise a model's mean loss. Each generation shares one minibatch, and its dropout masks.

    Args:
        network: A linen or NNX model that maps a batch of inputs to a batch of outputs, or a
            `Network`.
        inputs: An array with a row for each example, or a dict of such arrays.
        targets: Likewise.
        loss: `loss(outputs, targets)` for a batch, whose mean is taken. By default the softmax
            cross-entropy for integer labels, and otherwise the squared error.
        batch_size: The examples in a minibatch. With None, or at least their number, it is all.
        held_out: The pair (inputs, targets) that `test` scores.
        metric: What `test` averages over the examples, in the form of `loss`. By default the
            accuracy with the default loss for labels, and otherwise the loss.
    """

    inputs: PyTree
    targets: PyTree
    _: KW_ONLY
    loss: Score | None = static(default=None)
    batch_size: int | None = static(default=128)
    held_out: Any = None
    metric: Score | None = static(default=None)
    columns: Any = internal((), is_static=True)

    def __post_init__(self) -> None:
        given = self.inputs, self.targets
        inputs, targets = read_examples("", given)
        self._set(inputs=inputs, targets=targets, columns=columns_of(self.inputs))
        if self.held_out is not None:
            if not isinstance(self.held_out, tuple | list) or len(self.held_out) != 2:
                raise TypeError("Supervised: pass `held_out` as a pair (inputs, targets).")
            held_out = list(map(in_columns, self.held_out, map(columns_of, given)))
            self._set(held_out=read_examples("held-out ", held_out, like=(inputs, targets)))
        if self.batch_size is not None:
            checks.count(self, "batch_size")
        for name in ("loss", "metric"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                fix = "Pass a function of the outputs and the targets"
                raise TypeError(checks.complaint(self, name, getattr(self, name), fix))
        example = rows_of(inputs, slice(self._rows))
        self._set(network=as_network(self.network, example))
        network = self.network
        x = jax.eval_shape(network.space.decode, network.space.start)
        outputs = jax.eval_shape(lambda x, rows: network(x, rows, training=True), x, example)
        if self.loss is None:
            self._check_default_loss(outputs)
        for score in filter(None, (self.loss, self.metric)):
            _refuse_broadcasting(score, outputs, targets)

    def predict(self, weights: PyTree, inputs: PyTree) -> Any:
        """The model's outputs for a batch, in evaluation mode."""
        x = self._unpacked(weights)[1]
        return self._trained(x)(x, read_data("inputs", in_columns(inputs, self.columns)))

    def model(self, weights: PyTree) -> Any:
        """`Network.model`, with BatchNorm's averages measured on the training inputs."""
        x = self._unpacked(weights)[1]
        return self._trained(x).model(x)

    def _trained(self, x: PyTree) -> Network:
        return self.network.altered(state=_calibrated_state(self, x))

    @property
    def _rows(self) -> int:
        return min(self.batch_size or checks.MAX_COUNT, count_of(self.inputs))

    @property
    def _classifies(self) -> bool:
        return self.loss is None and not jnp.issubdtype(self.targets.dtype, jnp.inexact)

    def _check_default_loss(self, outputs: Any) -> None:
        if not jax.tree_util.all_leaves([outputs, self.targets]):
            raise TypeError("Supervised: outputs or targets are no single array. Pass a `loss`.")
        shape, wanted = outputs.shape, (self._rows, *self.targets.shape[1:])
        own = shape[:-1] if self._classifies else shape
        if _squeezed(own) != _squeezed(wanted) or (self._classifies and shape[-1] < 2):
            needs = "integer labels need a logit for each of two or more classes"
            needs = needs if self._classifies else "the squared error needs the same shape"
            raise ValueError(
                f"Supervised: outputs have shape {shape} and targets {wanted}, but {needs}. "
                "Pass a `loss`, or targets as integers to classify and as floats to regress."
            )
        if self._classifies and not checks.is_traced((self.targets, self.held_out)):
            self._check_labels(shape[-1])

    def _check_labels(self, classes: int) -> None:
        for _, labels in filter(None, [(None, self.targets), self.held_out]):
            if not 0 <= labels.min() <= labels.max() < classes:
                raise ValueError(
                    f"Supervised: labels run from {labels.min()} to {labels.max()}, but the model "
                    f"has the classes 0 to {classes - 1}."
                )

    def _mean(self, score: Score, outputs: Any, targets: PyTree) -> Array:
        # In bfloat16, the losses of nearby candidates would tie.
        return jnp.mean(score(jax.tree.map(_widened, outputs), targets), dtype=self.space.dtype)

    @property
    def _loss(self) -> Score:
        return self.loss or (_cross_entropy if self._classifies else _squared_error)

    def _trial(self, key: Array, x: PyTree) -> tuple[Array, None]:
        rows_key, model_key = random.streams(key, 2)
        inputs, targets = minibatch(rows_key, (self.inputs, self.targets), self._rows)
        outputs = self.network(x, inputs, key=model_key, training=True)
        return self._mean(self._loss, outputs, targets), None

    def _calibrated(self, x: PyTree) -> Network:
        rows_key, model_key = random.streams(random.as_key("Supervised", 0), 2)
        total = count_of(self.inputs)
        count = min(total // self._rows, _CALIBRATION_BATCHES)
        rows = jax.random.permutation(rows_key, total)[: count * self._rows].reshape(count, -1)
        return self.network.calibrated(x, model_key, rows_of(self.inputs, rows))

    def _test(self, key: Array, x: PyTree) -> Array:
        if self.held_out is None:
            raise ValueError("Supervised.test: pass held_out=(inputs, targets) to the task.")
        network = self._calibrated(x)
        metric = self.metric or (_is_right if self._classifies else self._loss)

        def total(examples: PyTree) -> Array:
            inputs, targets = examples
            return self._mean(metric, network(x, inputs, key=key), targets) * count_of(inputs)

        count = count_of(self.held_out)
        whole = np.arange(count - count % _TEST_ROWS).reshape(-1, _TEST_ROWS)
        parts = []
        if whole.size:
            parts.append(jax.lax.map(lambda rows: total(rows_of(self.held_out, rows)), whole).sum())
        if whole.size < count:
            parts.append(total(rows_of(self.held_out, slice(whole.size, None))))
        return jnp.stack(parts).sum() / count


@jax.jit
def _calibrated_state(task: Supervised, x: PyTree) -> Any:
    return task._calibrated(x).state


def _refuse_broadcasting(score: Score, outputs: Any, targets: PyTree) -> None:
    """A column against a vector compares every output with every target, and learns nothing."""
    if not jax.tree_util.all_leaves([outputs, targets]) or outputs.ndim == targets.ndim:
        return
    if _squeezed(outputs.shape[1:]) == _squeezed(targets.shape[1:]) == []:
        rows = 2**13
        forms = [jax.ShapeDtypeStruct((rows, *a.shape[1:]), a.dtype) for a in (outputs, targets)]
        if largest_array(jax.make_jaxpr(score)(*forms)) >= rows**2:
            raise ValueError(
                f"Supervised: {name_of(score)} broadcasts outputs of shape {outputs.shape} against "
                f"targets of shape {targets.shape}. Reshape the targets to match."
            )


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _widened(array: Array) -> Array:
    is_float = jnp.issubdtype(array.dtype, jnp.floating)
    return array.astype(jnp.promote_types(array.dtype, jnp.float32)) if is_float else array


def _cross_entropy(logits: Array, labels: Array) -> Array:
    labels = labels.reshape(logits.shape[:-1]).astype(jnp.int32)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels)


def _is_right(logits: Array, labels: Array) -> Array:
    is_right = logits.argmax(-1) == labels.reshape(logits.shape[:-1])
    return is_right & ~jnp.isnan(logits).any(-1)


def _squared_error(outputs: Array, targets: Array) -> Array:
    return jnp.square(outputs - targets.reshape(outputs.shape))
