"""Each operator against its exact law."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_distribution, assert_frequencies, assert_mean, key
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core.core.cost import Cost
from evojax_core.operators.replacement import Population

MANY = 100_000


@pytest.mark.parametrize(
    ("selection", "costs", "law"),
    [
        (ops.Tournament(3), [0, 1, 2, 3], np.array([37, 19, 7, 1]) / 64),
        (ops.Tournament(2), [0, 1, 1, 1], np.array([7, 3, 3, 3]) / 16),
        (ops.Truncation(0.4), [0, 1, 2, 3, 4], [0.5, 0.5, 0, 0, 0]),
        (ops.Truncation(0.01), [0, 1], [1, 0]),
        (ops.Roulette(), [-5, 0, 5], [2 / 3, 1 / 3, 0]),
        (ops.Roulette(), [2, 2, np.inf, np.nan], [0.5, 0.5, 0, 0]),
        (ops.Roulette(baseline=0), [-3, -1, 2], [0.75, 0.25, 0]),
    ],
)
def test_selection(selection, costs, law):
    assert_frequencies(selection(key(), Cost.of(jnp.array(costs, float)), MANY), law)


def flips(mutation, n, count):
    space = ec.Bits(n)
    parents = space.sample(key(1), count)
    children = jax.jit(lambda parents: mutation(key(), space, parents))(parents)
    assert space.contains(children).all()
    return np.asarray(space.decode(children ^ parents))


@pytest.mark.parametrize(
    ("n", "rate"), [(1, 1.0), (5, 0.0), (20, 0.05), (70, 0.5), (70, 1.0), (2500, 0.004)]
)
def test_bit_flips_are_independent_with_no_cap(n, rate):
    flipped = flips(ops.BitFlip(rate), n, 20_000)
    assert_frequencies(flipped.sum(1), stats.binom.pmf(np.arange(n + 1), n, rate))
    assert_frequencies(np.nonzero(flipped)[1], np.full(n, 1 / n))
    assert_frequencies(flipped[:, 1::2] & flipped[:, :-1:2], [1 - rate**2, rate**2])


def test_one_bit():
    flipped = flips(ops.OneBit(), 70, MANY)
    assert (flipped.sum(1) == 1).all()
    assert_frequencies(flipped.argmax(1), np.full(70, 1 / 70))


def inherited(crossover, space, count=MANY):
    """Which genes of each child come from the second parent."""
    a, b = (jnp.tile(space.encode(np.full(space.size, gene)), (count, 1)) for gene in (0, 1))
    return np.asarray(space.decode(crossover(key(), space, a, b)), bool)


@pytest.mark.parametrize("space", [ec.Bits(40), ec.Real(jnp.zeros(40))])
def test_one_point_and_uniform_crossover(space):
    taken = inherited(ops.OnePoint(), space)
    assert (np.sort(taken, 1) == taken).all()
    assert_frequencies(taken.sum(1), [0, *[1 / 39] * 39])
    assert_frequencies(
        inherited(ops.Uniform(), space).sum(1), stats.binom.pmf(np.arange(41), 40, 0.5)
    )


def spread_cdf(beta, eta):
    return np.where(beta <= 1, beta ** (eta + 1) / 2, 1 - beta ** -(eta + 1) / 2)


def test_sbx_spread_is_cut_off_at_each_bound():
    a, b = jnp.full((MANY, 1), -1.0), jnp.full((MANY, 1), 1.0)
    child = np.asarray(ops.SBX(eta=2, rate=0.7)(key(), ec.Box(-1.5, 4, 1), a, b), float)
    assert_frequencies(
        np.digitize(child, [-1, np.nextafter(-1, 0), 0]) % 2 + (child > 0), [0.35, 0.3, 0.35]
    )
    assert_distribution(child[child > 0], lambda x: spread_cdf(x, 2) / spread_cdf(4.0, 2))
    assert_distribution(
        -child[(child < 0) & (child != -1)], lambda x: spread_cdf(x, 2) / spread_cdf(1.5, 2)
    )


def test_polynomial_mutation():
    child = np.asarray(
        ops.Polynomial(eta=3, rate=0.5)(key(), ec.Box(0, 10, 1), jnp.full((MANY, 1), 2.0))
    )
    assert_frequencies(np.sign(child - 2).astype(int) + 1, [0.25, 0.5, 0.25])
    for steps, room in ((2 - child[child < 2], 0.2), (child[child > 2] - 2, 0.8)):
        assert_distribution(
            steps / 10, lambda d, room=room: (1 - (1 - d) ** 4) / (1 - (1 - room) ** 4)
        )


def test_gaussian_mutation():
    child = ops.Gaussian(0.3, 0.25)(key(), ec.Real(jnp.zeros(2)), jnp.zeros((MANY, 2)))
    assert_mean(child != 0, 0.25)
    assert_distribution(child[child != 0], stats.norm(0, 0.3).cdf)


GENE = st.sampled_from([0.0, 1e-30, 0.5, 1 - 6e-8, 1.0])


@given(GENE, GENE)
def test_equal_parents_and_parents_on_a_bound_give_children_inside(first, second):
    space = ec.Box([0, 1], [1, 1])
    a, b = (jnp.tile(jnp.array([gene, 1.0]), (500, 1)) for gene in (first, second))
    children = ops.SBX(rate=1)(key(), space, a, b)
    assert space.contains(children).all()
    assert first != second or (children == a).all()
    assert space.contains(ops.Polynomial(rate=1)(key(), space, a)).all()


@pytest.mark.parametrize("rule", [ops.Plus(), ops.Comma()])
@given(
    st.lists(st.integers(0, 4), min_size=3, max_size=3).map(sorted),
    st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=5, max_size=5),
)
def test_replacement_equals_brute_force(rule, old, new):
    values, active = map(np.array, zip(*new, strict=True))
    # A member is (cost, 1 if a parent), so sorting puts children first on ties.
    parents, children = [(cost, 1) for cost in old], [(cost, 0) for cost in values.tolist()]
    born = [child for child, alive in zip(children, active, strict=True) if alive]
    pool = born + (parents if isinstance(rule, ops.Plus) else parents[: max(3 - len(born), 0)])
    population = Population(jnp.array(parents), Cost.of(jnp.array(old)), jnp.int32(3))
    survivors = rule(key(), population, jnp.array(children), Cost.of(jnp.array(values)), active)
    assert sorted(map(tuple, survivors.members.tolist())) == sorted(pool)[:3]
    assert (
        survivors.costs.value.tolist()
        == survivors.members[:, 0].tolist()
        == sorted(survivors.costs.value)
    )
