"""Policies in environments, against episodes played by hand."""

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen, nnx
from gymnax.wrappers import FlattenObservationWrapper
from helpers import assert_frequencies, assert_identical, assert_mean, key, keys

import evojax_core as ec
from evojax_core import neuro, problems, stopping

LINEAR = linen.Dense(1, kernel_init=linen.initializers.ones)


def start(task):
    x = task.space.decode(task.space.start)
    return task.weights(x, task.statistics)


def mlp(width, outputs):
    return linen.Sequential([linen.Dense(width), linen.tanh, linen.Dense(outputs)])


def counter(ends=np.inf, cut=np.inf, steps=25, offset=0.0):
    """Shows and pays the time, counted from 0. After the end, all is NaN."""

    def step(key, time, action):
        value = jnp.where(time < min(ends, cut), time, jnp.nan)
        shown = jnp.array([offset + value + 1, 7.0])
        return shown, time + 1, value, time + 1 == ends, time + 1 == cut

    return neuro.Environment(lambda key: (jnp.array([offset, 7]), 0), step, steps=steps)


def lottery(actions=None):
    """Pays the action, or without `actions` a uniform number that the reset drew."""
    return neuro.Environment(
        lambda key: (jnp.ones(1), jax.random.uniform(key)),
        lambda key, luck, action: (jnp.ones(1), luck, luck if actions is None else action, True),
        steps=9,
        actions=actions,
    )


@pytest.mark.parametrize(
    ("environment", "length"),
    [(counter(ends=13), 13), (counter(cut=10), 10), (counter(), 25), (counter(steps=1), 1)],
)
def test_nothing_counts_after_termination_truncation_or_the_limit(environment, length):
    task = neuro.Control(LINEAR, environment)
    assert task(0, start(task)) == length * (length - 1) / 2
    trajectory = task.rollout(start(task))
    np.testing.assert_array_equal(trajectory.alive, np.arange(environment.steps) < length)
    assert trajectory.rewards.sum() == length * (length - 1) / 2


@pytest.mark.parametrize(
    ("name", "outputs", "wrap"),
    [("CartPole-v1", 2, False), ("CartPole-v1", 2, True), ("Pendulum-v1", 1, False)],
)
def test_an_episode_is_the_one_that_gymnax_plays(name, outputs, wrap):
    simulation, params = gymnax.make(name)
    params = params.replace(max_steps_in_episode=33)
    model = linen.Sequential([linen.Dense(outputs), lambda x: 9 * x])
    task = neuro.Control(
        model, (FlattenObservationWrapper(simulation) if wrap else simulation, params)
    )
    x = start(task)
    trajectory, total, done = task.rollout(x, 3), 0, False
    state, observation = jax.tree.map(lambda a: a[0], (trajectory.states, trajectory.observations))
    while not done:
        output = model.apply({"params": x}, observation)
        action = output.argmax() if outputs > 1 else jnp.clip(output, -2, 2)
        np.testing.assert_allclose(task.policy(x)(np.asarray(observation, float)), action, 2e-3)
        observation, state, reward, *flags, _ = simulation.step(key(), state, action, params)
        total, done = total + reward, any(flags)
    assert trajectory.rewards.sum() == pytest.approx(float(total), 1e-3)
    assert (trajectory.alive.sum() == 33) == (name == "Pendulum-v1")


def test_episodes_are_independent_and_common_to_a_generation():
    def costs(**options):
        task = neuro.Control(LINEAR, lottery(), episodes=3, **options)
        es = ec.OpenAIES(task.space, population=4000, chunk=1000)
        state = es.init(0)
        return [-task.costs(seed, es, state, es.ask(0, state))[0].value for seed in (0, 1)]

    first, second = costs()
    assert np.ptp(first) == np.ptp(second) == 0 != first[0] - second[0]
    own, _ = costs(common=False)
    assert_mean(own, 1 / 2)
    assert_mean((own - 1 / 2) ** 2, 1 / 12 / 3)


def test_actions_are_clipped_picked_or_sampled():
    def constant(*values):
        return linen.Dense(len(values), False, kernel_init=lambda *_: jnp.array([values]))

    for model, actions, expected in [(constant(5.0), (-1, 2), 2), (constant(0, 3.0, 1), 3, 1)]:
        task = neuro.Control(model, lottery(actions))
        assert task(0, start(task)) == expected
    task = neuro.Control(constant(0, np.log(3)), lottery(2), action=jax.random.categorical)
    assert_frequencies(jax.vmap(task, (0, None))(keys(4000), start(task)).astype(int), [0.25, 0.75])
    task = neuro.Control(linen.Sequential([constant(1.0, -1), jnp.log]), lottery(2))
    assert jnp.isnan(task(0, start(task))), "a NaN among the logits is a failure"


class Summing(linen.Module):
    @linen.compact
    def __call__(self, carry, x):
        carry = carry + LINEAR.clone(parent=self)(x)
        return carry, carry


class SummingVariable(linen.Module):
    @linen.compact
    def __call__(self, x):
        total, step = self.variable("memory", "total", jnp.zeros, 1), LINEAR.clone(parent=self)(x)
        if not self.is_initializing():
            total.value += step
        return total.value


class SummingNNX(nnx.Module):
    def __init__(self):
        self.weight, self.total = nnx.Param(jnp.ones(1)), nnx.Variable(jnp.zeros(1))

    def __call__(self, x):
        self.total[...] += self.weight * x
        return self.total[...]


@pytest.mark.parametrize(
    ("model", "options"),
    [(Summing(), {"carry": jnp.zeros(1)}), (SummingVariable(), {}), (SummingNNX(), {})],
)
def test_memory_lasts_for_one_episode(model, options):
    environment = neuro.Environment(
        lambda key: (jnp.ones(1), ()), lambda key, s, a: (jnp.ones(1), s, a, False), steps=4
    )
    task = neuro.Control(model, environment, episodes=2, **options)
    assert task(0, start(task)) == task.test(start(task)) == 1 + 2 + 3 + 4
    policy = task.policy(start(task))
    _, memory = policy.step(policy.reset(), [1.0])
    assert policy.step(memory, [1.0])[0] == 2
    with pytest.raises(TypeError, match=r"policy\.reset"):
        policy([1.0])


@pytest.mark.parametrize(
    "cell", [linen.OptimizedLSTMCell(2), nnx.GRUCell(1, 2, rngs=nnx.Rngs(0))], ids=["linen", "NNX"]
)
@pytest.mark.long
def test_a_recurrent_cell_learns_to_remember(cell):
    def reset(key):
        sign = jax.random.rademacher(key, (1,), float)
        return sign, (sign[0], 0)

    def step(key, state, action):
        sign, time = state
        return jnp.zeros(1), (sign, time + 1), (time == 3) & (action == (sign > 0)), False

    task = neuro.Control(cell, neuro.Environment(reset, step, steps=4, actions=2), episodes=8)
    es = ec.OpenAIES(task.space, population=32, sigma=0.5, learning_rate=0.1)
    assert task.test(task.solution(es, ec.run(es, task, 0, budget=640))) == 1


def test_statistics_are_those_of_the_observations_that_counted():
    task = neuro.Control(LINEAR, counter(ends=13, offset=1e5), normalize=True, episodes=2)
    result = ec.run(ec.OpenAIES(task.space, population=10, chunk=4), task, 0, budget=27)
    assert result.statistics.count == 27 * 2 * 13
    np.testing.assert_allclose(result.statistics.mean, [1e5 + 6, 7])
    np.testing.assert_allclose(result.statistics.variance, [np.arange(13).var(), 0], 1e-5)
    policy = task.policy(neuro.WithStatistics(start(task).x, result.statistics))
    np.testing.assert_allclose(policy([1e5 + 13, 7]), 7 / np.arange(13).std(), 1e-3)


def test_masks_and_indices_are_not_normalised():
    seen = {"x": jnp.ones(1), "mask": jnp.array([False, True]), "index": jnp.int32(2)}
    environment = neuro.Environment(
        lambda key: (seen, ()), lambda key, s, a: (seen, s, a, False), steps=3
    )
    model = linen.Sequential(
        [lambda o: jnp.array([o["x"][0], o["mask"][1], o["index"]], float), LINEAR]
    )
    task = neuro.Control(model, environment, normalize=True)
    assert task(0, start(task)) == 3 * (0 + 1 + 2)


def test_a_cell_with_a_head():
    class Agent(linen.Module):
        def setup(self):
            self.cell, self.head = linen.GRUCell(3), linen.Dense(2)

        def __call__(self, carry, x):
            carry, hidden = self.cell(carry, x)
            return carry, self.head(hidden)

        def initialize_carry(self, key, shape):
            return self.cell.initialize_carry(key, shape)

    task = neuro.Control(linen.LSTMCell(2), lottery(2)).replace(network=Agent())
    assert task.policy(start(task)).reset()[0].shape == (3,)


def test_statistics_travel_with_results_checkpoints_and_saved_weights(tmp_path):
    environment = neuro.Environment(
        lambda key: (1000 + 50 * jnp.ones(1), 0),
        lambda key, t, a: (
            1000 + 50 * jnp.cos(t + jnp.ones(1)),
            t + 1,
            -abs(a - jnp.cos(t)),
            False,
        ),
        steps=12,
    )
    task = neuro.Control(LINEAR, environment, normalize=True, test_episodes=1)
    es = ec.OpenAIES(task.space, population=16, sigma=0.02, learning_rate=0.005)
    options = {"budget": 16 * 101, "monitors": {"test": neuro.HeldOut(50)}}
    result = ec.run(es, task, 0, **options)
    assert task(0, result.best_x) == pytest.approx(float(result.best_fitness), 1e-4)
    early = ec.run(es, task, 0, checkpoint=tmp_path / "run", stop=stopping.WallTime(0), **options)
    assert 0 < early.statistics.count < result.statistics.count
    assert_identical(ec.run(es, task, 0, checkpoint=tmp_path / "run", **options), result)

    ec.save(tmp_path / "weights", task.solution(es, ec.load(tmp_path / "run")))
    weights, log = ec.load(tmp_path / "weights"), result.logs["test"]
    np.testing.assert_array_equal(log.evaluations[: log.size], [16, 16 * 51, 16 * 101])
    assert log["held_out"][-1] == pytest.approx(float(task.test(weights)), 1e-4)
    assert task.test(weights) > -0.5
    with pytest.raises(ValueError, match="need their statistics"):
        task.policy(weights.x)
    with pytest.raises(ValueError, match="need normalize=True"):
        task.replace(normalize=False).test(weights)


@pytest.mark.long
def test_each_run_of_a_study_has_its_own_statistics_and_stops_on_its_held_out_score():
    task = neuro.Control(mlp(8, 2), "CartPole-v1", normalize=True, test_episodes=5)
    es = ec.PGPE(task.space, population=32, sigma=0.3)
    study = ec.study(
        es,
        task,
        0,
        runs=3,
        budget=10_000,
        sweep={"sigma_rate": [0.0, 0.1]},
        chunk=4,
        monitors={"test": neuro.HeldOut(3)},
        stop=lambda result: result.logs["test"]["held_out"][-1] >= 100,
    )
    assert len(np.unique(study.statistics.mean[0, :, 0])) == 3
    assert (study.evaluations < 10_000).all()
    scores = task.test(task.solution(es, study))
    assert (scores.shape, (scores >= 100).all()) == ((2, 3), True)


def test_a_model_that_needs_a_batch_axis():
    model = linen.Sequential([lambda x: x.reshape(len(x), -1), linen.Dense(2)])
    with pytest.raises(ValueError, match=r"\(4, 2\).*\(2,\).*batch_axis=True"):
        (task := neuro.Control(model, "CartPole-v1"))(0, start(task))
    task = neuro.Control(model, "CartPole-v1", batch_axis=True)
    assert task.policy(start(task))(jnp.zeros(4)) == 0


def with_step(step):
    task = neuro.Control(LINEAR, neuro.Environment(lambda key: (jnp.ones(1), 0), step, steps=2))
    return task(0, start(task))


REFUSALS = {
    "must return .observation, state, reward, done": lambda: with_step(lambda k, s, a: (a, s, 0)),
    "one number": lambda: with_step(lambda k, s, a: (a, s, 0, False, {"discount": 1})),
    "more booleans": lambda: with_step(lambda k, s, a: (a, s, 0, False, 0.99)),
    "neuro.Environment": lambda: neuro.Control(LINEAR, object()),
    "lower <= upper": lambda: lottery((1, 0)),
    "episodes=0": lambda: neuro.Control(LINEAR, lottery(), episodes=0),
    "cannot be wrapped": lambda: problems.PosteriorNoise(
        neuro.Control(LINEAR, lottery(), normalize=True)
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises((TypeError, ValueError), match=message):
        REFUSALS[message]()


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "outputs", "episodes", "budget", "least"),
    [
        ("CartPole-v1", 2, 1, 6400, 475),
        ("Acrobot-v1", 3, 1, 6400, -100),
        ("Pendulum-v1", 1, 4, 25_600, -200),
    ],
)
def test_classic_control_is_solved_over_ten_seeds(name, outputs, episodes, budget, least):
    task = neuro.Control(mlp(32, outputs), name, episodes=episodes, normalize=True)
    pgpe = ec.PGPE(task.space, population=64, sigma=0.3)
    study = ec.study(pgpe, task, 0, runs=10, budget=budget)
    assert np.median(task.test(task.solution(pgpe, study))) >= least
