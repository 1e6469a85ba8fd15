"""linen and NNX models on supervised tasks."""

import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from flax import linen, nnx
from helpers import assert_frequencies, assert_identical, key, keys, rows
from scipy import special, stats

import evojax_core as ec
from evojax_core import neuro, problems
from evojax_core.neuro.examples import minibatch

INPUTS = np.random.default_rng(0).normal(3, 2, (60, 4))
LABELS = (INPUTS[:, 0] > INPUTS[:, 1]).astype(int)
MLP = linen.Sequential([linen.Dense(3), linen.tanh, linen.Dense(2)])


class Linen(linen.Module):
    dtype: type = jnp.float32

    @linen.compact
    def __call__(self, x, train):
        x = linen.BatchNorm(use_running_average=not train, momentum=0.999, name="norm")(x)
        x = linen.Dense(8, dtype=self.dtype, param_dtype=self.dtype, name="hidden")(x)
        x = linen.Dropout(0.2, deterministic=not train)(linen.relu(x))
        return linen.Dense(2, name="head")(x)


class NNX(nnx.Module):
    def __init__(self, dtype=jnp.float32):
        rngs = nnx.Rngs(0)
        self.norm = nnx.BatchNorm(4, momentum=0.999, rngs=rngs)
        self.hidden = nnx.Linear(4, 8, dtype=dtype, param_dtype=dtype, rngs=rngs)
        self.dropout, self.head = nnx.Dropout(0.2, rngs=rngs), nnx.Linear(8, 2, rngs=rngs)

    def __call__(self, x):
        return self.head(self.dropout(nnx.relu(self.hidden(self.norm(x)))))


def network_of(kind, **options):
    if kind is NNX:
        return neuro.Network(NNX(), **options)
    return neuro.Network(Linen(), jax.jit(lambda: Linen().init(key(), INPUTS, False))(), **options)


def start(task):
    return task.space.decode(task.space.start)


def names(network):
    return {"/".join(re.findall(r"\w+", name)) for name in network.space.layout.names}


each_kind = pytest.mark.parametrize("kind", [Linen, NNX])


@each_kind
def test_a_model_with_dropout_and_batch_norm_comes_out_trained(kind):
    model = kind(jnp.bfloat16)
    task = neuro.Supervised(model, INPUTS, LABELS, batch_size=None, held_out=(INPUTS, LABELS))
    es = ec.OpenAIES(task.space, population=32, learning_rate=0.03)
    x = task.solution(es, ec.run(es, task, 0, budget=3200))
    assert names(task) == {"norm/scale", "norm/bias"} | {
        f"{layer}/{leaf}" for layer in ("hidden", "head") for leaf in ("kernel", "bias")
    }
    assert (x["hidden"]["kernel"].dtype, x["head"]["kernel"].dtype) == (jnp.bfloat16, jnp.float32)
    assert task(0, x) == task(0, x) != task(1, x), "only dropout is random here"

    trained = task.model(x)
    if kind is NNX:
        averages, logits = {"mean": trained.norm.mean, "var": trained.norm.var}, trained(INPUTS)
        assert_identical(nnx.state(model), nnx.state(NNX(jnp.bfloat16)))
        assert not model.dropout.deterministic
    else:
        averages, logits = trained.variables["batch_stats"]["norm"], trained(INPUTS, train=False)
    np.testing.assert_allclose(averages["mean"][...], INPUTS.mean(0), 1e-3)
    np.testing.assert_allclose(averages["var"][...], INPUTS.var(0), 1e-3)
    assert task.test(x) == pytest.approx(np.mean(logits.argmax(1) == LABELS))
    assert task.test(x, key=1) == task.test(x) > 0.9


def test_an_nnx_model_in_evaluation_mode_keeps_its_averages():
    model = NNX()
    model.norm.mean[...] += 5
    model.eval()
    task = neuro.Supervised(model, INPUTS, LABELS, batch_size=None)
    np.testing.assert_array_equal(task.model(start(task)).norm.mean[...], 5)
    assert task(0, start(task)) == task(1, start(task))


@each_kind
def test_filters_freeze_parameters(kind):
    whole = network_of(kind)
    for freeze, left in [
        (["norm", "hidden"], {"head/kernel", "head/bias"}),
        (["bias", "hidden/kernel"], {"norm/scale", "head/kernel"}),
        (lambda path, value: value.ndim == 1, {"hidden/kernel", "head/kernel"}),
        (nnx.PathContains("bias"), {"norm/scale", "hidden/kernel", "head/kernel"}),
    ]:
        network = network_of(kind, freeze=freeze)
        assert names(network) == left
    changed = jax.tree.map(jnp.negative, start(network))
    merged = {layer: start(whole)[layer] | changed[layer] for layer in changed}
    np.testing.assert_array_equal(network(changed, INPUTS), whole(merged, INPUTS))
    with pytest.raises(ValueError, match=r"freeze='hid'.*hidden/kernel"):
        network_of(kind, freeze="hid")
    with pytest.raises(ValueError, match="nothing is left"):
        network_of(kind, freeze=["norm", "hidden", "head"])


def test_tied_parameters_are_frozen_under_any_of_their_names():
    rngs = nnx.Rngs(0)
    model = nnx.Dict(decoder=nnx.Linear(2, 2, rngs=rngs), encoder=nnx.Linear(2, 2, rngs=rngs))
    model.decoder.kernel, model.twin = model.encoder.kernel, model.encoder
    for freeze in ("encoder", "twin", nnx.PathContains("twin")):
        assert names(neuro.Network(model, freeze=freeze)) == {"decoder/bias"}


@pytest.mark.parametrize("mode", [None, False])
def test_the_mode_reaches_layers_that_the_model_does_not_tell(mode):
    model = linen.Sequential([linen.BatchNorm(mode), linen.Dropout(0.5, deterministic=mode)])
    task = neuro.Supervised(model, INPUTS, INPUTS, batch_size=None)
    assert task(0, start(task)) != task(1, start(task))
    expected = stats.zscore(INPUTS)[:1]
    np.testing.assert_allclose(task.predict(start(task), INPUTS[:1]), expected, 1e-3)


def test_nnx_layers_get_random_keys_at_the_call():
    model = nnx.Sequential(nnx.Linear(4, 2, rngs=nnx.Rngs(0)), nnx.Dropout(0.5))
    task = neuro.Supervised(model, INPUTS, LABELS)
    assert task(0, start(task)) != task(1, start(task))


def test_running_averages_in_bfloat16():
    model = linen.BatchNorm(momentum=0.999)
    variables = jax.tree.map(jnp.bfloat16, model.init(key(), INPUTS, False))
    task = neuro.Supervised(neuro.Network(model, variables), INPUTS, INPUTS)
    variance = task.model(start(task)).variables["batch_stats"]["var"]
    assert variance.dtype == jnp.bfloat16
    np.testing.assert_allclose(np.float32(variance), INPUTS.var(0), 0.01)


def test_held_out_data_is_brought_into_the_form_of_the_training_data():
    frame, model = pd.DataFrame(INPUTS, columns=list("abcd")), linen.Dense(1)
    held_out = frame[list("dcba")], frame["a"]
    task = neuro.Supervised(model, frame, frame[["a"]], loss=jnp.subtract, held_out=held_out)
    assert task.test(start(task)) == pytest.approx(float(task(0, start(task))))
    assert_identical(task.predict(start(task), held_out[0]), task.predict(start(task), INPUTS))


def test_linen_variables_in_every_form_give_the_same_network():
    variables = MLP.init(key(), INPUTS)
    for network in (
        neuro.Network(MLP, variables),
        neuro.Network(MLP, variables["params"]),
        neuro.Network(MLP.bind(variables)),
    ):
        assert_identical(start(network), variables["params"])
        expected = MLP.apply(variables, INPUTS)
        np.testing.assert_array_equal(network.model(start(network))(INPUTS), expected)


@pytest.mark.parametrize(
    "make",
    [
        ec.CMAES,
        neuro.truncation_ga,
        *(
            pytest.param(make, marks=pytest.mark.long)
            for make in (ec.DE, ec.ES, ec.GA, ec.PGPE, ec.ARS, ec.SNES)
        ),
    ],
)
def test_every_algorithm_on_reals_trains_a_network(make):
    task = neuro.Supervised(MLP, INPUTS - 3, LABELS, held_out=(INPUTS - 3, LABELS))
    algorithm = make(task.space)
    study = ec.study(algorithm, task, 0, runs=2, budget=20_000)
    assert (task.test(task.solution(algorithm, study)) > 0.9).all()


def test_default_losses_equal_their_formulas():
    many = np.tile(INPUTS, (20, 1))[:1100]  # two whole test batches and a rest
    task = neuro.Supervised(MLP, INPUTS, LABELS)
    logits = np.asarray(task.network(start(task), many), float)
    expected = -special.log_softmax(logits[:60], 1)[np.arange(60), LABELS].mean()
    assert task(0, start(task)) == pytest.approx(expected, 1e-5)
    task = neuro.Supervised(task.network, INPUTS, INPUTS[:, :2], held_out=(many, many[:, 2:]))
    assert task(0, start(task)) == pytest.approx(np.square(logits - many[:, :2])[:60].mean(), 1e-5)
    assert task.test(start(task)) == pytest.approx(np.square(logits - many[:, 2:]).mean(), 1e-5)


def test_data_as_users_hold_it_gives_the_same_loss():
    def loss(inputs, targets, model=MLP):
        task = neuro.Supervised(model, inputs, targets, batch_size=16)
        return task(0, start(task))

    expected = loss(jnp.asarray(INPUTS), jnp.asarray(LABELS))
    assert loss(INPUTS.tolist(), LABELS.astype(bool)) == expected
    frame = pd.DataFrame(INPUTS, index=range(60, 0, -1)).astype({0: "Float64"})
    assert loss(frame, pd.Series(LABELS, dtype="category")) == expected
    assert loss(INPUTS, LABELS[:, None].astype(np.uint8)) == expected
    assert loss(INPUTS, INPUTS[:, 0], linen.Dense(1)) == loss(INPUTS, INPUTS[:, :1], linen.Dense(1))


def test_minibatches_are_distinct_and_uniform():
    drawn = jax.vmap(lambda key: minibatch(key, jnp.arange(11), 4))(keys(20_000))
    assert (np.diff(np.sort(drawn)) > 0).all()
    assert_frequencies(drawn[np.arange(20_000), np.arange(20_000) % 4], np.full(11, 1 / 11))


def test_a_generation_shares_its_minibatch_and_the_next_has_another():
    task = neuro.Supervised(MLP, INPUTS, INPUTS[:, 0], loss=lambda _, y: y, batch_size=5)
    es = ec.OpenAIES(task.space, population=6, chunk=2)
    for problem in (task, problems.PosteriorNoise(task, 0)):
        result = ec.run(es, problem, 0, budget=60, monitors={"trace": ec.Trace(length=20)})
        np.testing.assert_array_equal(result.state.mean, task.space.start)  # all ranks were tied
        assert len(np.unique(result.logs["trace"]["mean"])) == 10


def test_your_own_loop_gets_the_costs_of_explicit_weights():
    task = neuro.Supervised(MLP, INPUTS, LABELS)
    es = ec.OpenAIES(task.space, population=10, rank=1, chunk=4)
    state = es.init(0)
    batch = es.ask(0, state)
    costs, statistics = task.costs(0, es, state, batch)
    np.testing.assert_allclose(costs.value, jax.vmap(task, (None, 0))(key(), batch.x), 2e-3)
    assert statistics is None


REFUSALS = {
    "labels run from 1 to 2.*0 to 1": lambda: neuro.Supervised(MLP, INPUTS, LABELS + 1),
    r"\(60, 2\) and targets \(60,\).*same shape": lambda: neuro.Supervised(
        MLP, INPUTS, 1.0 * LABELS
    ),
    "two or more classes": lambda: neuro.Supervised(linen.Dense(1), INPUTS, LABELS),
    r"\(60, 4\), \(59,\)": lambda: neuro.Supervised(MLP, INPUTS, LABELS[1:]),
    r"inputs have nan at \[0, 1\]": lambda: neuro.Supervised(MLP, [[0, np.nan]], [0]),
    "targets have dtype <U3": lambda: neuro.Supervised(MLP, [[0.0], [1]], ["cat", "dog"]),
    "do not fit those for training": lambda: neuro.Supervised(
        MLP, INPUTS, LABELS, held_out=(INPUTS[:, 1:], LABELS)
    ),
    "held_out=": lambda: (task := neuro.Supervised(MLP, INPUTS, LABELS)).test(start(task)),
    "broadcasts outputs": lambda: neuro.Supervised(
        linen.Dense(1), INPUTS, LABELS, loss=lambda a, b: optax.l2_loss(a - b).mean()
    ),
    "as a dict": lambda: neuro.Supervised(MLP, (INPUTS, INPUTS[:, :2]), LABELS),
    "do not fit in int32": lambda: neuro.Supervised(MLP, [[3 * 10**9]], [0]),
    "model.init": lambda: neuro.Network(MLP),
    "linen or NNX module": lambda: neuro.Supervised(jnp.tanh, INPUTS, LABELS),
    "build the algorithm on that space": lambda: ec.run(
        ec.SNES(ec.Real([0, 0])), neuro.Supervised(MLP, INPUTS, LABELS), 0, budget=9
    ),
    "HeldOut: it needs": lambda: ec.run(
        ec.SNES(ec.Real([0, 0])), jnp.sum, 0, budget=9, monitors={"test": neuro.HeldOut()}
    ),
    "rank=1.*`Real`": lambda: ec.OpenAIES(ec.Box(0, 1, (3, 3)), rank=1),
    "rank=1.*one sigma": lambda: ec.ARS(ec.Real(np.ones((2, 2))), sigma=np.ones(4), rank=1),
    "rank=3.*two axes": lambda: ec.OpenAIES(ec.Real(np.ones((3, 9))), rank=3),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises((TypeError, ValueError), match=message):
        REFUSALS[message]()


def test_flax_is_imported_only_when_needed():
    code = "import sys, evojax_core; assert not {'flax', 'gymnax'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.long
@pytest.mark.parametrize("rank", [None, 1])
def test_digits_reach_95_percent(rank):
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    images, digits = load_digits(return_X_y=True)
    inputs, test_inputs, labels, test_labels = train_test_split(images / 16, digits, random_state=0)
    model = linen.Sequential([linen.Dense(64), linen.relu, linen.Dense(10)])
    task = neuro.Supervised(model, inputs, labels)
    es = ec.OpenAIES(task.space, population=256, sigma=0.02, optimizer=optax.adam(0.01), rank=rank)
    weights = task.solution(es, ec.study(es, task, 0, runs=3, budget=256_000))
    guesses = [task.model(rows(weights, run))(test_inputs).argmax(1) for run in range(3)]
    assert np.median(np.mean(np.array(guesses) == test_labels, 1)) >= 0.95
