"""MIMIC (De Bonet, Isbell and Viola 1997), as Doerr and Krejca (2020) state it."""

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.algorithms.discrete.frequency_model import Selecting
from evojax_core.core import checks, packed, random
from evojax_core.core.algorithm import Batch, State
from evojax_core.core.control import materialize
from evojax_core.core.cost import Cost

_MOST_BITS = 2**16


class MIMICState(State):
    """A chain of positions, each of which depends on the one before it.

    Attributes:
        order: The positions along the chain.
        rare: [link, value before]: the probability of the less likely value.
        common: The more likely value.
    """

    order: Array
    rare: Array
    common: Array

    @property
    def table(self) -> Array:
        """[link, value before]: the probability of a 1."""
        return jnp.where(self.common, 1 - self.rare, self.rare)


class MIMIC(Selecting[MIMICState]):
    """Fit a chain to the best samples, and sample along it.

    The chain starts at a position of least entropy, and goes on to one of least entropy given the
    last. Ties are broken at random. A condition that never occurred gives 1/2. A generation takes
    time n^2 mu, so n is at most 65,536.

    Args:
        space: `Bits(n)`.
        population: lambda, the number of samples; by default twice mu.
        parents: mu, the number selected; by default half of lambda, or else about sqrt(n) ln n.
            These defaults are our choice.
        margins: Whether probabilities stay within [1/n, 1 - 1/n].
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.as_count(self, "n", self.space.n, high=_MOST_BITS)

    def _init(self, key: Array) -> MIMICState:
        n = self.space.n
        half = jnp.full((n, 2), 0.5, jnp.float32)
        return MIMICState(jnp.arange(n, dtype=jnp.int32), half, jnp.zeros((n, 2), bool))

    def _ask(self, key: Array, state: MIMICState) -> Batch:
        words = random.bits(key, (self.space.n, 1, self.batch_size))
        values = (words < random.threshold(state.rare)[..., None]) ^ state.common[..., None]
        return self._batch(_follow(state.order, values))

    def _solution(self, state: MIMICState) -> Array:
        """The string that takes the more likely value at each link."""
        return _follow(state.order, state.common[..., None])[0]

    def _fit(self, key: Array, state: MIMICState, genomes: Array, counts: Array) -> MIMICState:
        # [words of strings, position], so that a population count counts strings.
        columns = materialize(packed.pack(self.space.decode(genomes).T & counts).T)
        strings, ones = counts.sum(dtype=jnp.int32), packed.count_ones(columns.T)

        def link(carry: tuple[Array, Array], step: Array) -> tuple[tuple[Array, Array], Array]:
            last, unused = carry
            given = packed.count_ones(last)
            both = packed.count_ones((columns & last[:, None]).T)
            sizes, hits = (strings - given, given), (ones - both, both)
            # The entropy given the last position, up to a factor and a term that all share.
            entropy = -(_pair(hits[0], sizes[0]) + _pair(hits[1], sizes[1]))
            candidates = Cost(entropy, jnp.zeros_like(entropy)).only(unused)
            chosen = candidates.best(random.bits(key, unused.shape, step))[1]
            found = jnp.stack([chosen, hits[0][chosen], hits[1][chosen], *sizes])
            return (columns[:, chosen], unused.at[chosen].set(False)), found

        # Before the first link stands a column of zeros.
        start = jnp.zeros_like(columns[:, 0]), jnp.ones(self.space.n, bool)
        _, found = lax.scan(link, start, jnp.arange(self.space.n, dtype=jnp.int32))
        hits, sizes = found[:, 1:3], found[:, 3:]
        rare = jnp.where(sizes > 0, jnp.float32(jnp.minimum(hits, sizes - hits)) / sizes, 0.5)
        rare = jnp.maximum(rare, self.margin)
        return state.replace(order=found[:, 0], rare=rare, common=2 * hits > sizes)


def _pair(hits: Array, size: Array) -> Array:
    """c ln c, summed over the two counts. Exchanging them gives exactly the same float."""
    low, high = (jnp.float32(pick(hits, size - hits)) for pick in (jnp.minimum, jnp.maximum))
    return low * jnp.log(jnp.maximum(low, 1)) + high * jnp.log(jnp.maximum(high, 1))


def _follow(order: Array, values: Array) -> Array:
    """Genomes, from `values[link, value before, row]`."""

    def link(before: Array, options: Array) -> tuple[Array, Array]:
        value = jnp.where(before, options[1], options[0])
        return value, value

    _, chain = lax.scan(link, jnp.zeros(values.shape[-1], bool), values)
    return packed.pack(jnp.zeros_like(chain).at[order].set(chain, unique_indices=True).T)
