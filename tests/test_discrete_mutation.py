"""Mutation of bits and integers against exact laws."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_frequencies, assert_mean, key, keys
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core.core import packed, random
from evojax_core.operators import flips, ranking

MANY = 100_000
SIZES = np.array([subset.bit_count() for subset in range(2**6)])


def independent(rate):
    return rate**SIZES * (1 - rate) ** (6 - SIZES)


def normalised(weights):
    return weights / np.sum(weights)


@pytest.mark.parametrize(
    ("mutation", "law"),
    [
        (ops.BitFlip(0.8), independent(0.8)),
        (ops.Resampling(), normalised(independent(1 / 6) * (SIZES > 0))),
        (ops.Resampling(0), normalised(SIZES == 1)),
        (ops.Shift(0.1), independent(0.1) * (SIZES > 0) + 0.9**6 / 6 * (SIZES == 1)),
        (ops.KBit(2), normalised(SIZES == 2)),
        (ops.KBit(5), normalised(SIZES == 5)),
        (ops.HeavyTailed(), normalised(sum(a**-1.5 * independent(a / 6) for a in (1, 2, 3)))),
    ],
)
def test_every_subset_of_six_bits(mutation, law):
    assert_frequencies(jax.jit(lambda: mutation.positions(key(), ec.Bits(6), MANY))(), law)


@pytest.mark.parametrize("rate", [0.03, 0.6])
def test_a_crossover_that_equals_neither_parent(rate):
    space, places = ec.Bits(70), [0, 31, 32, 40, 41, 69]
    among = space.encode(np.isin(np.arange(70), places))
    masks = jax.jit(lambda: flips.some_but_not_all(key(), space, among, jnp.float32(rate), MANY))()
    assert not (masks & ~among).any()
    subsets = np.asarray(space.decode(masks))[:, places] @ 2 ** np.arange(6)
    assert_frequencies(subsets, normalised(independent(rate) * (SIZES % 6 > 0)))


def test_many_distinct_bits_and_rows_that_do_not_affect_each_other():
    space, counts = ec.Bits(1100), np.resize([0, 1, 33, 400, 550, 1000, 1100], 7000)
    draw = jax.jit(jax.vmap(lambda k, count: flips.exactly(k, space, count, 1)[0]))
    masks = draw(keys(7000), counts)
    chosen = np.asarray(space.decode(masks))
    assert (chosen.sum(1) == counts).all()
    assert_frequencies(np.nonzero(chosen[counts == 33])[1], np.full(1100, 1 / 1100))
    assert_mean(chosen[counts == 400, :550].sum(1), 200)
    np.testing.assert_array_equal(draw(keys(7000), np.ones_like(counts))[1::7], masks[1::7])


def test_the_one_plus_one_ea_flips_exactly_at_a_million_bits():
    n, count = 10**6, 20_000
    ea = ec.OnePlusOne(ec.Bits(n))
    state = ea.init(0).replace(generation=jnp.int32(1))  # the parent is all zeros

    def flipped(k):
        words = ea.ask(k, state).genomes[0]
        return packed.count_ones(words), packed.nth_one(words, jnp.zeros(1, jnp.int32))[0]

    counts, firsts = map(np.asarray, jax.lax.map(flipped, keys(count)))
    assert_frequencies(counts, stats.binom.pmf(np.arange(20), n, 1 / n))
    alone = firsts[counts == 1]
    assert_frequencies(alone // 50_000, np.full(20, 1 / 20))
    assert_frequencies(alone % 32, np.full(32, 1 / 32))


def test_the_first_flip_resolves_a_billion_places():
    firsts = np.asarray(flips.first_success(key(), 1e-9, 10**9, MANY))
    assert_frequencies(firsts // 10**8, normalised(np.exp(-np.arange(10) / 10)))
    assert_frequencies(firsts % 16, np.full(16, 1 / 16))


@pytest.mark.parametrize(("beta", "most"), [(1.5, 1), (1.01, 7), (1.5, 500_000), (6.0, 50)])
def test_power_law(beta, most):
    values = np.arange(1, most + 1)
    octave = np.where(values < 16, values, 12 + np.log2(values).astype(int))
    draws = np.asarray(jax.jit(random.power_law, static_argnums=1)(key(), (10**6,), beta, most))
    assert_frequencies(
        octave[draws.astype(int) - 1], normalised(np.bincount(octave, values**-beta))
    )


@pytest.mark.parametrize(
    ("mutation", "laws"),
    [
        (ops.UniformStep(ops.BitFlip(0.6)), [[0.4, 0.2, 0.2, 0.2], [0.2, 0.2, 0.4, 0.2]]),
        (ops.UnitStep(ops.BitFlip(0.6)), [[0.7, 0.3, 0, 0], [0, 0.3, 0.4, 0.3]]),
        (ops.UnitStep(ops.KBit(3), wrap=True), [[0, 0.5, 0, 0.5], [0, 0.5, 0, 0.5]]),
    ],
)
def test_integer_steps(mutation, laws):
    space = ec.Integers([-1, -1, 7], [2, 2, 7])
    children = jax.jit(lambda x: mutation(key(), space, x))(
        np.tile(np.int32([-1, 1, 7]), (MANY, 1))
    )
    assert (children[:, 2] == 7).all()
    for gene, law in enumerate(laws):
        assert_frequencies(children[:, gene] + 1, law)


def test_integers_round_inwards_and_measure_their_diversity():
    assert_frequencies(ec.Integers(-0.5, 1.5, 3).sample(key(), 1000), [0.5, 0.5])
    space = ec.Integers(-2, 1, (2, 3))
    genomes, active = space.sample(key(), 9), np.arange(9) % 4 > 0
    assert space.decode(genomes).shape == (9, 2, 3)
    expected = 6 * pdist(genomes[active], "hamming").mean()
    assert space.diversity(genomes, active) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [1, 255, 700])
def test_counting_by_position(rows):
    flags = np.random.default_rng(0).random((rows, 64)) < np.linspace(0, 1, 64)
    counts = jax.jit(packed.count_by_position)(packed.pack(flags))
    np.testing.assert_array_equal(counts.ravel(), flags.sum(0))


LEXICOGRAPHIC = jax.jit(ranking.lexicographic)


@given(st.sampled_from([5, 40]), st.integers(0, 1000))
def test_lexicographic_ranks_equal_those_of_tuples(rows, seed):
    digits = np.random.default_rng(seed).choice(np.uint32([0, 1, 2**32 - 1]), (rows, 3))
    tuples = list(map(tuple, digits))
    assert LEXICOGRAPHIC(digits).tolist() == [sum(b < a for b in tuples) for a in tuples]
