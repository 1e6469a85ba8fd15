"""Shared helpers. Each statistical assertion allows five standard errors, or that probability."""

import collections

import jax
import numpy as np
from scipy import stats

from evojax_core.core.keys import unwrap_keys

FIVE_SIGMA = 2 * stats.norm.sf(5)


def key(number=0):
    return jax.random.key(number)


def keys(count, seed=0):
    return jax.random.split(key(seed), count)


def assert_mean(samples, mean, sd=None):
    samples = np.asarray(samples, float).ravel()
    sd = samples.std() if sd is None else sd
    assert abs(samples.mean() - mean) <= 5 * sd / np.sqrt(len(samples))


def assert_frequencies(samples, probabilities):
    """`samples` are indices into `probabilities`."""
    samples, probabilities = np.asarray(samples).ravel(), np.asarray(probabilities, float)
    counts = np.bincount(samples, minlength=len(probabilities))
    assert len(counts) == len(probabilities)
    low, high = stats.binom.interval(1 - FIVE_SIGMA, len(samples), probabilities)
    assert ((low <= counts) & (counts <= high)).all(), (counts, len(samples) * probabilities)


def assert_distribution(samples, cdf):
    assert stats.kstest(np.asarray(samples, float).ravel(), cdf).pvalue > FIVE_SIGMA


def loop(algorithm, cost, generations, state=None):
    """A hand-written loop, with `cost` applied to the whole batch as a NumPy array."""
    state = algorithm.init(key()) if state is None else state
    for ask_key, tell_key in keys(2 * generations, 1).reshape(-1, 2):
        batch = algorithm.ask(ask_key, state)
        state = algorithm.tell(tell_key, state, batch, cost(np.asarray(batch.x)))
    return state


Step = collections.namedtuple("Step", "before parent x costs after")


def replay(algorithm, cost, batches):
    """Each step of a hand-written loop, with its active rows and the solution before it."""
    state, steps = algorithm.init(0), []
    for number in range(batches):
        batch = algorithm.ask(number, state)
        x, active = np.asarray(batch.x), np.asarray(batch.active)
        costs = cost(x)
        after = algorithm.tell(number, state, batch, costs)
        parent = np.asarray(algorithm.solution(state))
        steps.append(Step(state, parent, x[active], costs[active], after))
        state = after
    return steps


def assert_identical(a, b):
    """The same arrays bit for bit, in the same dtypes."""
    a, b = (jax.tree.leaves_with_path(unwrap_keys(tree)) for tree in (a, b))
    assert [path for path, _ in a] == [path for path, _ in b]
    for (path, left), (_, right) in zip(a, b, strict=True):
        left, right = np.asarray(left), np.asarray(right)
        same = (left.dtype, left.shape, left.tobytes()) == (
            right.dtype,
            right.shape,
            right.tobytes(),
        )
        assert same, jax.tree_util.keystr(path)


def rows(study, index):
    return jax.tree.map(lambda leaf: leaf[index], study)
