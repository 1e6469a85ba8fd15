"""The mutation protocol, and mutation of real genes."""

import abc
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import checks, random
from evojax_core.core.chunks import chunk_bytes
from evojax_core.core.space import Space
from evojax_core.operators.variation import Variation, power_of
from evojax_core.spaces import Box, Continuous

_LONG = 2**13  # genes


class Mutation(Variation):
    @abc.abstractmethod
    def __call__(self, key: Array, space: Any, genomes: Array) -> Array:
        """An independent mutant of each row of `genomes`."""


class Gaussian(Mutation):
    """Add normal noise to every gene, or to each with probability `rate`, and clip to the bounds.

    The default `sigma` is a tenth of the space's scale.
    """

    works_on = Continuous

    sigma: float | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        checks.positive(self, "sigma", optional=True)
        checks.probability(self, "rate", optional=True)

    def __call__(self, key: Array, space: Continuous, genomes: Array) -> Array:
        if space.size < _LONG:
            return self._mutants(key, space, genomes)

        def of_row(pair: tuple[Array, Array]) -> Array:
            return self._mutants(random.standard_key(key, pair[0]), space, pair[1])

        # A few rows at a time, so that the random numbers stay in cache.
        rows = max(chunk_bytes() // (space.size * space.dtype.itemsize), 1)
        return lax.map(of_row, (jnp.arange(len(genomes)), genomes), batch_size=rows)

    def _mutants(self, key: Array, space: Continuous, genomes: Array) -> Array:
        noise_key, gene_key = random.streams(key, 2)
        steps = space.steps(self.sigma, 0.1) * random.normal(noise_key, genomes.shape, space.dtype)
        if self.rate is not None:
            steps = jnp.where(random.bernoulli(gene_key, self.rate, genomes.shape), steps, 0)
        return space.clip(genomes + steps)


class Polynomial(Mutation):
    """Polynomial mutation (Deb and Goyal 1996), in its bounded form.

    Each gene moves with probability `rate`, by default 1/n, towards either bound. Steps are
    about 1 / (eta + 2) of the width.
    """

    works_on = Box

    eta: float = 20.0
    rate: float | None = None

    def __post_init__(self) -> None:
        checks.number(self, "eta", 0)
        checks.probability(self, "rate", optional=True)

    def check(self, owner: object, name: str, space: Space) -> None:
        super().check(owner, name, space)
        if isinstance(space, Box) and not space.bounded:
            fix = "It needs finite bounds; pass Gaussian() instead"
            raise ValueError(checks.complaint(owner, name, self, fix))

    def __call__(self, key: Array, space: Box, genomes: Array) -> Array:
        step_key, gene_key = random.streams(key, 2)
        width = space.upper - space.lower
        draw = random.uniform(step_key, genomes.shape, space.dtype)
        down = draw < 0.5
        quantile = 2 * jnp.where(down, draw, 1 - draw)
        behind = jnp.where(down, space.upper - genomes, genomes - space.lower)
        power = jnp.asarray(self.eta + 1, space.dtype)
        cut_off = power_of(behind / jnp.where(width > 0, width, 1), power)
        step = width * (1 - power_of(quantile + (1 - quantile) * cut_off, 1 / power))
        rate = 1 / space.size if self.rate is None else self.rate
        moves = random.bernoulli(gene_key, rate, genomes.shape)
        return jnp.where(moves, space.clip(genomes + jnp.where(down, -step, step)), genomes)
