"""`run` and `study`: counts, targets, statuses, keys and sweeps."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_distribution, key, keys
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems
from evojax_core.core.cost import Cost
from evojax_core.testing.harness import assert_close, equal

ONEMAX = problems.OneMax(40)
EA = ec.OnePlusOne(ONEMAX.space)


class Scripted(ec.Algorithm):
    """Batch g proposes the numbers 4g..4g+3, and switches off its second row."""

    space: ec.Real
    batch_size = 4

    def _init(self, key):
        return ec.State()

    def _ask(self, key, state):
        numbers = 4.0 * state.generation + jnp.arange(4)
        return self._batch(numbers[:, None], jnp.array([True, False, True, True]))

    def _tell(self, key, state, batch, costs):
        return state.replace(cost=costs.min())

    def _solution(self, state):
        return self.space.start


class Table:
    def __call__(self, x):
        return self.values[x.astype(int)]


TABLE = Table()


def scripted(values, maximize=False, **options):
    TABLE.values = jnp.asarray(values)
    return ec.run(Scripted(ec.Real(0.0)), ec.Objective(TABLE, maximize=maximize), 0, **options)


@given(
    st.lists(st.integers(0, 9), min_size=16, max_size=16),
    st.integers(1, 12),
    st.integers(0, 9),
    st.booleans(),
)
def test_counts_equal_a_plain_replay(values, budget, target, maximize):
    result = scripted(np.array(values) + 2**24, maximize, budget=budget, target=target + 2**24)
    sign, rows = -1 if maximize else 1, [row for row in range(16) if row % 4 != 1][:budget]
    hits = [number for number, row in enumerate(rows, 1) if sign * values[row] <= sign * target]
    rows = rows[: -(-hits[0] // 3) * 3] if hits else rows
    best = min(rows, key=lambda row: sign * values[row])
    assert (result.best_x, int(result.best_fitness) - 2**24) == (best, values[best])
    assert (result.evaluations, result.hit) == (len(rows), bool(hits))
    assert result.hitting_time == (hits[0] if hits else budget)
    assert result.status == (ec.Status.TARGET if hits else ec.Status.BUDGET)


def test_the_best_is_raw_and_failures_are_counted():
    result = scripted([np.nan, -9, 1, np.inf, 3, np.nan, 3, 3, 2, 2, np.nan, 2], budget=9)
    assert (result.best_x, result.best_fitness, result.failures) == (2, 1, 3)


@pytest.mark.parametrize(("value", "maximize"), [(-np.inf, False), (np.inf, True)])
def test_an_infinitely_good_value_stops_the_run(value, maximize):
    result = scripted([1, 1, 1, 1, 1, 1, value, 1], maximize, budget=100, target=np.sign(value) * 9)
    assert (result.hit, result.hitting_time) == (False, 6)
    assert (result.status, result.evaluations, result.best_fitness) == (
        ec.Status.UNBOUNDED,
        6,
        value,
    )


def test_a_run_in_which_everything_fails_says_so():
    result = scripted([np.nan] * 4, budget=10, target=0)
    assert (result.status, result.failures, result.hit) == (ec.Status.ALL_FAILED, 10, False)
    assert np.isnan(result.best_fitness)


def test_a_target_is_rounded_like_the_fitness():
    assert scripted([0.95] * 4, True, budget=3, target=0.95).hit
    assert not scripted(jnp.full(4, 101, jnp.bfloat16), budget=3, target=100.8).hit
    assert not scripted([3] * 4, True, budget=3, target=3.0000001).hit


@pytest.mark.parametrize("inner", [lambda fn: fn, jax.jit], ids=["plain", "inner-jit"])
def test_a_changed_global_is_not_served_from_an_old_compilation(inner):
    settings = {"shift": 0.0, "data": np.zeros(2, np.float32)}

    def cost(x):
        return inner(lambda y: jnp.sum(0 * y + settings["data"]))(x) + settings["shift"]

    def best():
        return ec.run(Scripted(ec.Real(0.0)), cost, 0, budget=1).best_fitness

    assert best() == 0
    settings["shift"] = 1.0
    assert best() == 1
    settings["shift"] = 1 + 2.0**-23
    assert best() == 1 + 2.0**-23
    settings["shift"] = 0.0
    settings["data"] += 2
    assert best() == 4


def test_every_kind_of_key():
    def outcome(k):
        return ec.run(EA, ONEMAX, k, budget=30).best_x.tolist()

    same = [5, np.int64(5), jnp.int32(5), key(5), jax.random.PRNGKey(5)]
    assert all(outcome(k) == outcome(5) for k in same)
    assert outcome(2**32 + 5) != outcome(5) != outcome(6)
    for kind in ("philox2x32", "philox4x32", "threefry4x32", "rbg"):
        assert outcome(jax.random.key(1, impl=kind)) != outcome(jax.random.key(2, impl=kind))


def test_each_evaluation_gets_a_fresh_standard_key():
    noise = ec.Objective(
        lambda k, x: jax.random.uniform(k) + 0 * jax.random.poisson(k, 1.0), stochastic=True
    )
    study = ec.study(Scripted(ec.Real(0.0)), noise, 0, runs=5000, budget=9)
    assert_distribution(study.best_fitness, stats.beta(1, 9).cdf)


def test_run_i_depends_on_the_seed_and_i_alone():
    options = {
        "budget": 300,
        "target": 40,
        "monitors": {"d": ec.Drift(levels=41), "t": ec.Trace(length=16)},
    }
    few, many = (ec.study(EA, ONEMAX, 3, runs=runs, **options) for runs in (5, 200))
    assert 0 < many.hit.sum() < 200
    assert equal(few, jax.tree.map(lambda leaf: leaf[:5], many))
    for index in (0, int(many.hitting_time.argmin())):
        alone = ec.run(EA, ONEMAX, 3, index=index, **options)
        assert equal(jax.tree.leaves(alone), [leaf[index] for leaf in jax.tree.leaves(many)])


def test_run_under_jit_and_vmap_over_keys_data_and_hyperparameters():
    def solve(k, shift, sigma):
        cma = ec.CMAES(ec.Real(jnp.zeros(2) - shift), sigma=sigma)
        return ec.run(cma, lambda x: jnp.sum((x - shift) ** 2), k, budget=2000, target=1e-9)

    result = jax.jit(jax.vmap(solve))(keys(3), jnp.array([1.0, 2, 3]), jnp.array([0.1, 1, 2]))
    assert result.hit.all()
    np.testing.assert_allclose(result.best_x, [[1, 1], [2, 2], [3, 3]], atol=1e-4)


def test_each_point_of_a_sweep_equals_its_own_study():
    ga = ec.GA(ONEMAX.space, population=6)
    sweep = {"crossover_rate": [0, 0.9], "mutation.rate": np.array([0.01, 0.05, 0.2])}
    swept = ec.study(ga, ONEMAX, 0, runs=4, budget=100, sweep=sweep)
    assert swept.best_x.shape == (2, 3, 4, 40)
    alone = ec.study(ga.replace(mutation=ops.BitFlip(0.05)), ONEMAX, 0, runs=4, budget=100)
    assert equal(jax.tree.leaves(alone), [leaf[1, 1] for leaf in jax.tree.leaves(swept)])


def test_sweeping_the_learning_rate_with_float32_leaves_under_x64(x64):
    es, sphere = ec.OpenAIES(ec.Real(jnp.ones(3, jnp.float32)), population=8), problems.Sphere(3)
    swept = ec.study(
        es, sphere, 0, runs=2, budget=40, sweep={"learning_rate": [0.5], "sigma": [0.1, 0.2]}
    )
    alone = ec.study(es.replace(learning_rate=0.5, sigma=0.2), sphere, 0, runs=2, budget=40)
    assert swept.best_x.dtype == jnp.float32
    assert_close(alone.state, jax.tree.map(lambda leaf: leaf[0, 1], swept.state), "swept and alone")


def test_summary_never_averages_a_censored_run_in_as_a_hit():
    study = ec.study(
        EA, ONEMAX, 0, runs=50, budget=300, target=40, sweep={"mutation.rate": [0.025, 0.5]}
    )
    some, none = study.summary().rows
    hits = int(study.hit[0].sum())
    assert 0 < hits < 50
    assert some["ERT"] == pytest.approx(study.evaluations[0].sum() / hits)
    cells = [none[name] for name in ("mutation.rate", "hits", "ERT", "ended by")]
    assert cells == [0.5, 0, np.inf, "budget 50"]
    assert len(study.summary().splitlines()) == 3


def test_an_integer_seed_gives_each_call_its_own_key():
    class Recorder(Scripted):
        def _ask(self, key, state):
            return self._batch(jax.random.uniform(key, (4, 1)))

        def _tell(self, key, state, batch, costs):
            return state.replace(cost=Cost.of(jax.random.uniform(key, (4, 1))[0, 0]))

    recorder = Recorder(ec.Real(0.0))
    state = recorder.init(0)

    def draws(seed):
        batch = recorder.ask(seed, state)
        return batch.x[0], recorder.tell(seed, state, batch, jnp.zeros(4)).cost.value

    asked, told = jax.vmap(draws)(jnp.arange(5000))
    assert draws(7) == (asked[7], told[7])
    assert_distribution(asked, stats.uniform.cdf)
    assert_distribution(asked + told, stats.triang(0.5, 0, 2).cdf)
    with pytest.raises(ValueError, match="key=-1"):
        recorder.init(-1)
