"""Structs, costs, ranking and shaping."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_frequencies, key, keys
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evojax_core as ec
from evojax_core.core.control import when
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct
from evojax_core.operators import ranking, shaping


def test_classes_with_equal_fields_never_share_a_compilation():
    def make(number):
        class Same(Struct):
            value: float

            def answer(self):
                return self.value + number

        return Same(0.0)

    answer = jax.jit(lambda struct: struct.answer())
    assert [answer(make(number)) for number in range(100)] == list(range(100))


def test_changing_a_number_does_not_retrace():
    traces = []
    ask = jax.jit(lambda algorithm: traces.append(algorithm.init(key())))
    for sigma, start in [(1, 0.0), (1.0, 1.0), (np.float32(2), 2.0), (jnp.array(0.5), 3.0)]:
        ask(ec.CMAES(ec.Real(np.full(3, start)), sigma=sigma))
    assert len(traces) == 1


def test_when_changes_only_the_flagged_runs_under_nested_vmap():
    flags = jnp.array([[True, False], [False, False]])
    doubled = jax.vmap(jax.vmap(lambda flag, x: when(flag, lambda x: 2 * x, x)))(
        flags, jnp.ones((2, 2))
    )
    assert doubled.tolist() == [[2, 1], [1, 1]]


@given(st.lists(st.integers(-(2**31) + 1, 2**31 - 1), min_size=2, max_size=2), st.booleans())
def test_int32_order_is_exact(pair, maximize):
    values = [pair[0], pair[0] - 1, pair[1]]
    costs = Cost.of(jnp.array(values, jnp.int32), maximize)
    signed = np.array(values) * (-1 if maximize else 1)
    np.testing.assert_array_equal(costs[:, None] < costs[None], signed[:, None] < signed)


def test_host_values_keep_their_order_without_x64():
    for values in ([2**24 + 1, 2**24], [2**40 + 1, 2**40], [1000 + 2e-11, 1000 + 1e-11]):
        assert Cost.of(np.array(values)).best()[1] == 1
    with pytest.raises(ValueError, match="jax_enable_x64"):
        Cost.of([2**60 + 1, 2**60])


VALUES = st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 1.0, 1 + 1e-12, 3e38, np.inf, np.nan])
rank_all = jax.jit(
    lambda k, costs: (ranking.ranks(k, costs), ranking.order(k, costs), ranking.mean_ranks(costs))
)


@pytest.mark.parametrize("size", [1, 7, 200])
@given(data=st.data())
def test_ranks_agree_with_scipy(size, data):
    values = np.array(data.draw(st.lists(VALUES, min_size=size, max_size=size)))
    comparable = np.nan_to_num(values, nan=2e300, posinf=1e300, neginf=-1e300)
    ranks, order, mean_ranks = rank_all(key(), Cost.of(values))
    np.testing.assert_array_equal(mean_ranks, stats.rankdata(comparable) - 1)
    np.testing.assert_array_equal(comparable[order], np.sort(comparable))
    np.testing.assert_array_equal(np.asarray(ranks)[order], np.arange(size))


@pytest.mark.parametrize("size", [5, 130])
def test_ties_favour_no_index(size):
    costs, uniform = Cost.of(jnp.zeros(size)), np.full(size, 1 / size)
    assert_frequencies(jax.vmap(lambda k: ranking.order(k, costs)[0])(keys(20_000)), uniform)
    assert_frequencies(jax.vmap(lambda k: ranking.best(k, costs))(keys(20_000)), uniform)


def test_shaping():
    active = jnp.ones(4, bool)
    offset = Cost.of(10_000 + jnp.arange(4.0))
    expected = np.array([-3, -1, 1, 3]) / np.sqrt(5)
    np.testing.assert_allclose(shaping.standardized(offset, active), expected, rtol=1e-6)
    extreme = Cost.of(jnp.array([-3e38, -1e38, 1e38, 3e38]))
    np.testing.assert_allclose(shaping.standardized(extreme, active), expected, rtol=1e-6)
    mixed = Cost.of(jnp.array([1, np.inf, np.nan, 0]))
    np.testing.assert_allclose(
        shaping.centered_ranks(mixed, active), np.array([-1, 1, 3, -3]) / 6, 1e-6
    )
    for shape in (shaping.centered_ranks, shaping.standardized):
        assert not shape(Cost.of(jnp.full(4, 0.1)), active).any()
