"""Fitness values and bounds that break evolutionary libraries, for every algorithm they reach."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import assert_mean, key, loop

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core.testing.harness import assert_finite, equal

REAL = {
    "CMAES": lambda space: ec.CMAES(space),
    "DE": lambda space: ec.DE(space),
    "ES": lambda space: ec.ES(space, population=20),
    "ES-one-fifth": lambda space: ec.ES(
        space, population=4, replacement=ops.Plus(), adaptation="one-fifth"
    ),
    "GA": lambda space: ec.GA(space, population=20),
    "OpenAIES": lambda space: ec.OpenAIES(space, population=20, learning_rate=0.05),
    "SNES": lambda space: ec.SNES(space),
    "CEM": lambda space: ec.CEM(space),
    "EP": lambda space: ec.EP(space, population=20),
    "LMMAES": lambda space: ec.LMMAES(space),
    "PSO": lambda space: ec.PSO(space),
    "SepCMAES": lambda space: ec.SepCMAES(space),
    "SHADE": lambda space: ec.SHADE(space, population=20),
    "XNES": lambda space: ec.XNES(space),
}
ALL = {name: make(ec.Real(jnp.ones(3))) for name, make in REAL.items()} | {
    "ARS": ec.ARS(ec.Real(jnp.ones(3)), population=20),
    "PGPE": ec.PGPE(ec.Real(jnp.ones(3)), population=20),
    "JADE": ec.JADE(ec.Real(jnp.ones(3)), population=20),
    "LSHADE": ec.LSHADE(ec.Real(jnp.ones(3)), population=20, budget=10_000),
    "GA-bits": ec.GA(ec.Bits(20), population=8),
    "CompactGA": ec.CompactGA(ec.Bits(20)),
    "OnePlusOne": ec.OnePlusOne(ec.Bits(20)),
}
LONG = {"ARS", "CEM", "EP", "JADE", "LMMAES", "LSHADE", "PGPE", "SepCMAES", "SHADE", "SNES", "XNES"}


def each(name, table):
    cases = [
        pytest.param(v, id=k, marks=[pytest.mark.long] * (k in LONG)) for k, v in table.items()
    ]
    return pytest.mark.parametrize(name, cases)


each_algorithm, each_real = each("algorithm", ALL), each("make", REAL)


def sphere(x):
    return (x.astype(float) ** 2).sum(-1)


@each_algorithm
def test_failures_are_counted_and_leave_state_and_logs_finite(algorithm):
    monitored = ec.Monitored(
        algorithm, {"t": ec.Trace("best", "mean", "diversity"), "d": ec.Drift(levels=3)}, target=0
    )
    state, values, failures = monitored.init(key()), np.resize([1, np.inf, np.nan, 0], 400), 0
    for number in range(4):
        batch = monitored.ask(key(number), state)
        costs = values[number:][: algorithm.batch_size]
        state = monitored.tell(key(), state, batch, costs)
        failures += (~np.isfinite(costs) & batch.active).sum()
        assert_finite(state, "after failures")
    assert (state.logs["t"]["best"][-1], state.failures) == (0, failures)


@pytest.mark.parametrize("name", ["DE", "ES", "GA"])
def test_failed_members_get_replaced(name):
    state = loop(ALL[name], lambda x: np.resize([1, np.inf, np.nan, np.nan], len(x)), 1)
    assert state.population.costs.failed.any()
    assert not loop(ALL[name], sphere, 1, state).population.costs.failed.any()


@each_algorithm
def test_the_search_resumes_intact_after_100_generations_of_nan(algorithm):
    state = loop(algorithm, sphere, 5)
    assert equal(loop(algorithm, lambda x: np.full(len(x), np.nan), 100, state), state)


@pytest.mark.parametrize(
    "name",
    [
        "CMAES",
        "ES",
        "ES-one-fifth",
        "OpenAIES",
        "PGPE",
        "SNES",
        "CEM",
        "LMMAES",
        "SepCMAES",
        "XNES",
    ],
)
def test_sigma_does_not_collapse_on_a_plateau(name):
    algorithm = ALL[name]
    assert algorithm.step_size(loop(algorithm, lambda x: np.zeros(len(x)), 100)) > 1e-2


@each_algorithm
def test_unambiguous_fitness_shapes_agree_and_others_are_refused(algorithm):
    state, size = algorithm.init(key()), algorithm.batch_size
    batch = algorithm.ask(key(), state)
    costs = sphere(batch.x)
    expected = algorithm.tell(key(), state, batch, costs)
    for form in (
        costs[:, None],
        costs[None],
        costs.tolist(),
        list(costs),
        np.asarray(costs, float),
    ):
        assert equal(algorithm.tell(key(), state, batch, form), expected)
    for shape in {(1,), (size + 1,), (size, 2)} - {(size,)}:
        with pytest.raises(ValueError, match=rf"shape \({shape[0]},.*\({size},\)"):
            algorithm.tell(key(), state, batch, np.zeros(shape))


@each_algorithm
def test_offsets_beyond_float32_do_not_change_the_search(algorithm):
    def whole(x):
        return (100 * sphere(x)).astype(np.int32)

    expected = algorithm.solution(loop(algorithm, whole, 20))
    for shifted in (lambda x: jnp.asarray(2**30 + whole(x)), lambda x: 1000 + 1e-9 * whole(x)):
        # Those that weigh by the values round them differently.
        tolerance = 1e-6 * isinstance(algorithm, ec.ARS | ec.SHADE)
        found = algorithm.solution(loop(algorithm, shifted, 20))
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", ["CMAES", "DE", "ES"])
def test_numpy_float64_keeps_its_precision_without_x64(name):
    state = loop(ALL[name], lambda x: 1000 + sphere(x), 200)
    assert sphere(np.asarray(ALL[name].solution(state))) < 1e-10


@pytest.mark.parametrize(
    "name", ["CMAES", "DE", "ES", "GA", "OpenAIES", "ARS", "SNES", "CompactGA"]
)
def test_reversed_fitness_changes_every_learned_part(name):
    algorithm = ALL[name]
    state = loop(algorithm, sphere, 1)
    batch = algorithm.ask(key(7), state)
    costs = np.linspace(-9, 9, algorithm.batch_size)
    up, down = (algorithm.tell(key(), state, batch, c) for c in (costs, -costs))
    learned = {
        "CMAES": ("mean", "sigma", "factor", "path_sigma", "path_c"),
        "OpenAIES": ("mean", "optimizer_state"),
        "ARS": ("mean",),
        "SNES": ("mean", "sigma"),
        "CompactGA": ("offsets",),
    }
    for part in learned.get(name, ()):
        assert not equal(getattr(up, part), getattr(down, part)), part
    if name not in learned:
        members = jax.tree.map(np.array_equal, up.population.members, down.population.members)
        assert not any(jax.tree.leaves(members))


@each_real
def test_an_optimum_outside_a_badly_scaled_box(make):
    def cost(x):
        inside = (x[0] >= 0) & (x[0] <= 1) & (x[1] >= 100) & (x[1] <= 200)
        return jnp.where(inside, (x[0] + 1) ** 2 + (x[1] / 100 - 3) ** 2, jnp.nan)

    study = ec.study(make(ec.Box([0, 100], [1, 200])), cost, 0, runs=10, budget=6000)
    assert not study.failures.any()
    np.testing.assert_allclose(
        study.best_x / np.array([1, 100]), np.tile([0, 2], (10, 1)), atol=1e-3
    )


@each_real
def test_half_open_bounds_from_a_start(make):
    space = ec.Box(0, np.inf, start=[1.0, 0.0])
    result = ec.run(make(space), lambda x: jnp.sqrt(x[0]) ** 2 + (x[1] - 3) ** 2, 0, budget=10_000)
    assert result.failures == 0
    np.testing.assert_allclose(result.best_x, [0, 3], atol=0.02)


@pytest.mark.parametrize("name", ["CMAES", "DE", "ES", "ES-one-fifth"])
def test_a_wide_box_costs_no_precision(name):
    algorithm = REAL[name](ec.Box(-1e9, 1e9, 5))
    study = ec.study(algorithm, lambda x: sphere(x - 3.3), 0, runs=20, budget=50_000, target=1e-8)
    assert study.hit.all()


@pytest.mark.parametrize("kind", [ec.CMAES, ec.DE, ec.ES, ec.GA, ec.OpenAIES, ec.PGPE, ec.SNES])
@pytest.mark.parametrize(("start", "upper"), [(1, 1e9), (1e-12, np.inf)])
def test_sigma_keeps_its_meaning_near_a_bound(kind, start, upper):
    options = {"parents": 1000} if kind is ec.ES else {}
    space = ec.Box(0, upper, start=np.full(5, start))
    algorithm = kind(space, population=1000, sigma=start / 4, **options)
    x = algorithm.ask(key(), algorithm.init(key())).x
    assert_mean(((x / start - 1) * 4) ** 2, 1, sd=2)  # sd allows for antithetic pairs


@pytest.mark.parametrize(
    "algorithm",
    [
        ec.CMAES(ec.Real(jnp.ones(10)), population=100),
        ec.OpenAIES(ec.Real(jnp.ones(10)), population=100, optimizer=optax.sgd(0.1)),
    ],
    ids=["CMAES", "OpenAIES"],
)
def test_a_batch_cut_by_the_budget_does_not_spoil_the_answer(algorithm):
    def error(budget):
        state = ec.study(algorithm, sphere, 0, runs=30, budget=budget).state
        return np.median(sphere(jax.vmap(algorithm.solution)(state)))

    assert error(3002) < 2 * error(3000)


def test_de_asks_again_for_first_members_that_were_switched_off():
    de = ec.DE(ec.Box(0, 1, 2), population=5)
    batch = de.ask(key(), de.init(key())).replace(active=np.arange(5) < 3)
    state = de.tell(key(), de.init(key()), batch, np.ones(5))
    assert not de.started(state)
    assert de.ask(key(1), state).active.tolist() == [False] * 3 + [True] * 2
