"""The evolution strategy of Salimans et al. (2017)."""

from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators import shaping
from evojax_core.spaces.folding import Folding
from evojax_core.spaces.real import Continuous, check_continuous, check_sigma

_SHAPINGS = {"ranks": shaping.centered_ranks, "standardize": shaping.standardized}


class OpenAIESState(State):
    mean: Array
    optimizer_state: Any


class OpenAIES(Algorithm[OpenAIESState]):
    """Estimate the gradient as sum_i w_i e_i / (N sigma), and hand it to an optax optimiser.

    Candidate i is mean + sigma e_i with e_i ~ N(0, I), and w is the shaped fitness. The noise is
    a function of the key and i, so `run` evaluates a large population in chunks and never
    stores it. The optimiser works in units of the space's scale, which is 1 for `Real`.

    Args:
        space: `Real` or `Box`.
        population: N; even if `antithetic`.
        sigma: A number, one for each coordinate, or a schedule of the generation, counted from
            0. By default a tenth of the space's scale.
        optimizer: Any `optax.GradientTransformation`, or a function that makes one from a
            learning rate, such as `optax.adam`. The second form can be swept.
        learning_rate: For the second form; by default 0.01.
        shaping: "ranks" for centred ranks, or "standardize" for mean 0 and deviation 1.
        antithetic: Whether rows 2j and 2j + 1 have opposite noise.
        weight_decay: Adds `weight_decay * mean` to the gradient.
        chunk: The most candidates to hold at a time. The default is sized for the device.
    """

    space: Continuous
    _: KW_ONLY
    population: int = static(default=128)
    sigma: Any = None
    optimizer: Any = static(default=optax.adam)
    learning_rate: float | None = None
    shaping: str = static(default="ranks")
    antithetic: bool = static(default=True)
    weight_decay: float = 0.0
    chunk: int | None = static(default=None)

    def __post_init__(self) -> None:
        check_continuous(self, self.space)
        checks.choice(self, "antithetic", (False, True))
        checks.count(self, "population", 2)
        if self.population % self._group:
            fix = "Pass an even number, or antithetic=False"
            raise ValueError(checks.complaint(self, "population", self.population, fix))
        if not callable(self.sigma):
            check_sigma(self, self.space)
        elif not isinstance(self.sigma, jax.tree_util.Partial):
            self._set(sigma=jax.tree_util.Partial(self.sigma))
        checks.positive(self, "learning_rate", optional=True)
        if self.learning_rate is not None and not callable(self.optimizer):
            fix = "The optimizer has its own; leave it out, or pass optimizer=optax.adam uncalled"
            raise ValueError(checks.complaint(self, "learning_rate", self.learning_rate, fix))
        examples = "optax.adam(0.01), or optax.adam with a learning_rate"
        checks.instance(self, "optimizer", self._optimizer, optax.GradientTransformation, examples)
        checks.choice(self, "shaping", _SHAPINGS)
        checks.number(self, "weight_decay", 0)
        if self.chunk is not None:
            checks.count(self, "chunk", self._group)

    @property
    def batch_size(self) -> int:
        return self.population

    @property
    def chunk_size(self) -> int:
        # A CPU is fastest when a chunk stays in cache; an accelerator needs more work at once.
        floats = 2**19 if jax.default_backend() == "cpu" else 2**26
        most = max((self.chunk or floats // self.space.size) // self._group, 1)
        draws = self.population // self._group
        return self._group * -(-draws // -(-draws // most))

    def step_size(self, state: OpenAIESState) -> Array:
        return jnp.exp(jnp.log(self._sigma(state.generation)).mean())

    def rows(self, state: OpenAIESState, batch: Batch, start: Array, count: int) -> Array:
        if self.chunk_size == self.population:
            return super().rows(state, batch, start, count)
        noise = self._noise(batch.extra[0], start // self._group, -(-count // self._group))
        return lax.dynamic_slice_in_dim(self._perturb(state, noise), start % self._group, count)

    @property
    def _group(self) -> int:
        """How many candidates share one draw of noise."""
        return 2 if self.antithetic else 1

    @property
    def _optimizer(self) -> Any:
        if not callable(self.optimizer):
            return self.optimizer
        return self.optimizer(0.01 if self.learning_rate is None else self.learning_rate)

    def _sigma(self, generation: Array) -> Array:
        sigma = self.sigma(generation) if callable(self.sigma) else self.sigma
        return self.space.steps(sigma, 0.1)

    @property
    def _folding(self) -> Folding:
        return self.space.folding(self._sigma(jnp.int32(0)))

    def _noise(self, key: Array, first: Array | int, draws: int) -> Array:
        shape, dtype = (self.space.size,), self.space.dtype
        return jax.vmap(lambda row: random.normal(key, shape, dtype, row))(
            first + jnp.arange(draws)
        )

    def _perturb(self, state: OpenAIESState, noise: Array) -> Array:
        signs = jnp.array([[1], [-1]], noise.dtype)[: self._group]
        points = state.mean + (self._sigma(state.generation) * noise)[:, None] * signs
        return self._folding.fold(points).reshape(-1, self.space.size)

    def _init(self, key: Array) -> OpenAIESState:
        mean = self._folding.unfold(self.space.center(key))
        return OpenAIESState(
            mean, self._optimizer.init(self.space.layout.split(mean / self.space.scale))
        )

    def _ask(self, key: Array, state: OpenAIESState) -> Batch:
        noise = self._noise(key, 0, self.population // self._group)
        kept = noise if self.chunk_size == self.population else None
        return self._batch(self._perturb(state, noise), extra=(key, kept))

    def _weighted_noise(self, batch: Batch, weights: Array) -> Array:
        """sum_i w_i e_i."""
        key, kept = batch.extra
        if self.antithetic:
            weights = weights[::2] - weights[1::2]
        if kept is not None:
            return jnp.dot(weights, kept, precision="highest")
        draws = self.chunk_size // self._group
        weights = jnp.pad(weights, (0, -len(weights) % draws)).reshape(-1, draws)

        def add_chunk(index: Array, total: Array) -> Array:
            noise = self._noise(key, index * draws, draws)
            return total + jnp.dot(weights[index], noise, precision="highest")

        return lax.fori_loop(0, len(weights), add_chunk, jnp.zeros(self.space.size, weights.dtype))

    def _tell(self, key: Array, state: OpenAIESState, batch: Batch, costs: Cost) -> OpenAIESState:
        dtype, scale = self.space.dtype, self.space.scale
        # Shaping stretches even a few active rows over the full range, so they count for less.
        share = batch.active.sum() / self.population
        weights = _SHAPINGS[self.shaping](costs, batch.active) * share / self.population
        position, sigma = state.mean / scale, self._sigma(state.generation) / scale
        gradient = self._weighted_noise(batch, weights.astype(dtype)) / sigma
        # Once sigma is too small to perturb the mean, as when a schedule ends at 0, all is noise.
        gradient = jnp.where(sigma > jnp.sqrt(jnp.finfo(dtype).tiny), gradient, 0)
        gradient = (gradient + self.weight_decay * position).astype(dtype)
        # Masks and layer-wise optimisers need the user's own structure.
        split = self.space.layout.split
        step, optimizer_state = self._optimizer.update(
            split(gradient), state.optimizer_state, split(position)
        )
        mean = jnp.clip(
            state.mean + scale * self.space.encode(step), -self.space.huge, self.space.huge
        )
        return state.replace(mean=mean, optimizer_state=optimizer_state, cost=costs.min())

    def _solution(self, state: OpenAIESState) -> Array:
        return self._folding.fold(state.mean)
