"""The significance-based compact genetic algorithm (Doerr and Krejca 2020)."""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.algorithms.discrete.frequency_model import FrequencyModel, first_wins
from evojax_core.core import checks, packed
from evojax_core.core.algorithm import Batch, State
from evojax_core.core.control import increment, materialize
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status, first_status
from evojax_core.core.struct import internal, static

_DEFAULT_BITS, _MOST_BITS = 2**29, 2**35  # of history, for one run


class SigCGAState(State):
    """The winners so far, and what each position has made of them.

    Attributes:
        side: -1, 0 or 1, for a frequency of 1/n, 1/2 or 1 - 1/n.
        since: The generation from which the position's history counts.
        ones: For each window of 1, 2, 4, ... generations, the ones among the latest winners.
        winners: A ring of the latest winners.
    """

    side: Array
    since: Array
    ones: Array
    winners: Array


class SigCGA(FrequencyModel[SigCGAState]):
    """A frequency jumps to a margin once its winners have been significantly one-sided.

    Each generation samples two strings. At each position, the winners since the frequency last
    changed are examined in windows of w = 1, 2, 4, ..., shortest first. If a value that was
    expected m times came at least m + epsilon max(sqrt(m ln n), ln n) times, its frequency
    becomes 1 - 1/n.

    Args:
        space: `Bits(n)`.
        epsilon: The proofs need more than 12, which is very slow. Wang, Zheng and Doerr (2023)
            ran the default.
        history: The longest window, a power of two; it takes n / 8 bytes for each generation. A
            run that needs a longer one ends with `Status.HISTORY_FULL`. The default is at least
            512 n ln n, within 64 MB. The need grows with the square of `epsilon`.
    """

    guards_itself = ("winners",)

    _: KW_ONLY
    epsilon: float = 2.5
    history: int | None = static(default=None)
    margins: bool = internal(True, is_static=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive(self, "epsilon")
        if self.history is not None:
            checks.count(self, "history", high=min(_MOST_BITS // self._stored_bits, 2**29))
            if self.history.bit_count() != 1:
                raise ValueError(
                    checks.complaint(self, "history", self.history, "Pass a power of two")
                )

    @property
    def batch_size(self) -> int:
        return 2

    @property
    def _stored_bits(self) -> int:
        return self.space.words * packed.WORD

    @property
    def _log_n(self) -> float:
        return -math.log(self.margin)

    @property
    def _windows(self) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
        wanted = 2 * 512 * self._log_n / self.margin
        longest = self.history or max(int(min(wanted, _DEFAULT_BITS // self._stored_bits)), 1)
        return np.int32(1) << np.arange(longest.bit_length(), dtype=np.int32)

    def _model(self, state: SigCGAState) -> tuple[Array, Array]:
        return jnp.where(state.side == 0, jnp.float32(0.5), self.margin), state.side > 0

    def _status(self, state: SigCGAState) -> Array:
        longest = state.generation - self._positions(state.since).min()
        return first_status({Status.HISTORY_FULL: longest >= 2 * self._windows[-1] - 1})

    def _init(self, key: Array) -> SigCGAState:
        zeros = jnp.zeros((self.space.words, packed.WORD), jnp.int32)
        ones = jnp.zeros((len(self._windows), *zeros.shape), jnp.int32)
        winners = jnp.zeros((self._windows[-1], self.space.words), jnp.uint32)
        return SigCGAState(zeros, zeros, ones, winners)

    def _tell(self, key: Array, state: SigCGAState, batch: Batch, costs: Cost) -> SigCGAState:
        winner = jnp.where(first_wins(key, costs), batch.genomes[0], batch.genomes[1])
        ring, now = len(state.winners), increment(state.generation)
        # Read in full before the ring is written, or XLA would copy the ring in each step.
        leaving = materialize(state.winners[(state.generation - self._windows) % ring])
        ones = state.ones + packed.spread(winner) - packed.spread(leaving)
        stored = jnp.where(costs.min().failed, leaving[-1], winner)

        windows = self._windows[:, None, None]
        is_due = windows <= now - state.since
        rises = is_due & (ones >= self._threshold(state.side))
        falls = is_due & (windows - ones >= self._threshold(-state.side))
        # The shortest significant window decides, and its lowest bit holds the direction.
        never = checks.MAX_COUNT
        first = jnp.where(rises, 2 * windows, jnp.where(falls, 2 * windows + 1, never)).min(0)
        return state.replace(
            side=jnp.where(first < never, 1 - 2 * (first & 1), state.side),
            since=jnp.where(first < never, now, state.since),
            ones=ones,
            winners=state.winners.at[state.generation % ring].set(stored),
            cost=costs.min(),
        )

    def _threshold(self, side: Array) -> Array:
        """How many ones are significant in each window, at the frequency of `side`."""
        expected = np.multiply.outer([self.margin, 0.5], self._windows)[..., None, None]
        slack = np.maximum(np.sqrt(expected * self._log_n), self._log_n)
        low, middle = jnp.ceil(expected + self.epsilon * slack).astype(jnp.int32)
        return jnp.where(side < 0, low, jnp.where(side == 0, middle, checks.MAX_COUNT))
