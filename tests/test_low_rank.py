"""The forward pass on factors equals the one on explicit weights, and forms none."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen
from helpers import key
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax

import evojax_core as ec
from evojax_core.running.footprint import largest_array

WIDTH, POPULATION = 64, 32
MATRIX = jax.random.normal(key(), (WIDTH, WIDTH)) / 8
ROWS = jax.random.normal(key(1), (2, WIDTH))


@jax.default_matmul_precision("highest")  # which is not the default on accelerators
def outputs(fn, x0, rank=2):
    """On factors and on explicit weights, and whether each candidate's matrix was formed."""
    es = ec.OpenAIES(ec.Real(x0), population=POPULATION, sigma=0.3, rank=rank)
    state = es.init(0)
    batch = es.ask(0, state)

    @jax.jit
    def on_factors(state, batch):
        def of_row(_, genome):
            return fn(es.space.decode(genome))

        return es.map_rows(of_row, state, batch, jnp.int32(0), POPULATION)

    largest = largest_array(on_factors.trace(state, batch).jaxpr)
    formed = largest >= 4 * POPULATION * WIDTH**2
    return on_factors(state, batch), jax.jit(jax.vmap(fn))(batch.x), formed


def layer(w, x):
    return jnp.tanh(x @ w)


SHARED = {
    "vector": lambda w: ROWS[0] @ w,
    "on the left": lambda w: w @ ROWS.T,
    "transposed": lambda w: ROWS @ w.T,
    "einsum": lambda w: jnp.einsum("ab,xyb->ayx", w, ROWS[None]),
    "jit and remat": lambda w: jax.jit(jax.checkpoint(layer))(w, ROWS),
    "scan": lambda w: lax.scan(lambda x, r: (layer(w, x + r), x), ROWS[0], ROWS, reverse=True),
    "while": lambda w: lax.while_loop(
        lambda c: c[0] < 3, lambda c: (c[0] + 1, layer(w, c[1])), (0, ROWS)
    ),
    "vmapped while": lambda w: jax.vmap(
        lambda x, n: lax.while_loop(
            lambda c: c[0] < n, lambda c: (c[0] + 1, layer(w, c[1])), (0, x)
        )
    )(ROWS, jnp.array([1, 3])),
    "joined": lambda w: (ROWS @ jnp.concatenate([w, w.T], 1)) @ jnp.concatenate([w, w]),
    "rows": lambda w: jnp.take(w, jnp.array([[3, 1, WIDTH]]), 0, fill_value=7),
    "gradient": lambda w: jax.grad(lambda x: layer(w, x).sum())(ROWS),
}
FORMED = {
    "cond": lambda w: lax.cond(layer(w, ROWS)[0, 0] > 0, layer, lambda w, x: -x @ w, w, ROWS),
    "penalty": lambda w: layer(w, ROWS).sum() + jnp.square(w).sum(),
    "square": lambda w: w @ w,
    "reshaped": lambda w: ROWS[:, :16] @ w.reshape(16, -1),
    "columns": lambda w: w[:, jnp.array([3, 1])],
    "quantised": lambda w: ROWS @ w.astype(jnp.float8_e4m3fn).astype(float),
    "whole numbers": lambda w: ROWS @ (w.astype(int)),
}


@pytest.mark.parametrize("name", SHARED | FORMED)
def test_any_use_of_a_matrix(name):
    factored, explicit, formed = outputs((SHARED | FORMED)[name], MATRIX)
    for a, b in zip(jax.tree.leaves(factored), jax.tree.leaves(explicit), strict=True):
        np.testing.assert_allclose(a, b, 1e-4, 1e-4)
    assert formed == (name in FORMED)


@settings(max_examples=3)
@given(st.integers(4, 9), st.integers(4, 9), st.integers(1, 3))
def test_any_shape_and_rank(rows, columns, rank):
    def fn(x):
        return (ROWS[:, :rows] @ x["w"] + x["b"]) @ x["w"].T @ x["thin"]

    x0 = {"w": MATRIX[:rows, :columns], "b": ROWS[0, :columns], "thin": MATRIX[:rows, :1]}
    np.testing.assert_allclose(*outputs(fn, x0, rank)[:2], 1e-4, 1e-4)


class LanguageModel(linen.Module):
    dtype: type

    @linen.compact
    def __call__(self, tokens):
        dtypes = {"dtype": self.dtype, "param_dtype": self.dtype}
        embed = linen.Embed(WIDTH, WIDTH, **dtypes)
        normal = linen.initializers.lecun_normal()
        cell = linen.OptimizedLSTMCell(WIDTH, recurrent_kernel_init=normal, **dtypes)
        hidden = linen.RNN(cell)(embed(tokens))
        return embed.attend(linen.LayerNorm(**dtypes)(linen.Dense(WIDTH, **dtypes)(hidden)))


@pytest.mark.parametrize(("dtype", "tolerance"), [(jnp.float32, 1e-4), (jnp.bfloat16, 0.15)])
def test_a_recurrent_flax_model_with_tied_embeddings(dtype, tolerance):
    model, tokens = LanguageModel(dtype), jnp.array([[1, 5, 2]])
    variables = jax.jit(model.init)(key(), tokens)
    factored, explicit, formed = outputs(lambda v: model.apply(v, tokens), variables, 1)
    assert (factored.dtype, formed) == (dtype, False)
    np.testing.assert_allclose(np.float32(factored), np.float32(explicit), tolerance, tolerance)


def test_the_best_candidate_has_the_reported_fitness():
    def cost(w):
        return jnp.square(layer(w, ROWS) - 0.5).sum()

    result = ec.run(ec.OpenAIES(ec.Real(MATRIX), rank=1, chunk=6), cost, 0, budget=1000)
    assert cost(result.best_x) == pytest.approx(float(result.best_fitness), rel=1e-4)
    assert result.best_fitness < 0.8 * cost(MATRIX)
