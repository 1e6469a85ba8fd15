"""The evolution strategy of Salimans et al. (2017)."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.gradient_descent import OpenAIESState, ScheduledDescent
from evojax_core.core import checks
from evojax_core.core.algorithm import Batch
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators.shaping import SHAPINGS, per_row


class OpenAIES(ScheduledDescent):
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
        shaping: "ranks" for centred ranks, "standardize" for mean 0 and deviation 1, or
            "center" for the costs less their mean, which estimates the gradient itself.
        antithetic: Whether rows 2j and 2j + 1 have opposite noise.
        weight_decay: Adds `weight_decay * mean` to the gradient.
        rank: If given, each matrix has the noise A B^T / sqrt(rank) for normal A and B, and the
            candidates share their products with the mean (arXiv 2511.16652).
        chunk: The most candidates to hold at a time. The default is sized for the device.
    """

    _: KW_ONLY
    shaping: str = static(default="ranks")
    antithetic: bool = static(default=True)
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice(self, "shaping", SHAPINGS)
        checks.number(self, "weight_decay", 0)

    def _tell(self, key: Array, state: OpenAIESState, batch: Batch, costs: Cost) -> OpenAIESState:
        weights = per_row(SHAPINGS[self.shaping](costs, batch.active), batch.active)
        position, sigma = state.mean / self.space.scale, self._sigma(state) / self.space.scale
        gradient = self._weighted_noise(batch, weights) / sigma
        # Once sigma is too small to perturb the mean, as when a schedule ends at 0, all is noise.
        gradient = jnp.where(sigma > jnp.sqrt(jnp.finfo(sigma.dtype).tiny), gradient, 0)
        state = self._descend(state, gradient + self.weight_decay * position)
        return state.replace(cost=costs.min())
