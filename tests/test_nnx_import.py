"""With any pair of flax and jax, NNX works or says how to get it, and linen works."""

import importlib
import sys

import numpy as np
import pytest
from flax import linen

import evojax_core as ec

INPUTS = np.linspace(-1, 1, 8)[:, None]


def final_loss(model):
    task = ec.neuro.Supervised(model, INPUTS, 2 * INPUTS + 1)
    return ec.run(ec.SNES(task.space), task, 0, budget=1000).best_fitness


def test_nnx_works_or_names_the_fix():
    try:
        nnx = importlib.import_module("flax.nnx")
    except Exception:
        with pytest.raises(ImportError, match=r"pip install.*jax<0\.12"):
            ec.neuro.nnx  # noqa: B018
    else:
        assert ec.neuro.nnx is nnx
        assert final_loss(nnx.Linear(1, 1, rngs=nnx.Rngs(0))) < 1e-6


def test_linen_works_without_nnx(monkeypatch):
    monkeypatch.setitem(sys.modules, "flax.nnx", None)
    with pytest.raises(ImportError, match=r"flax\.nnx of flax .* with jax .*pip install"):
        from evojax_core.neuro import nnx  # noqa: F401
    assert final_loss(linen.Dense(1)) < 1e-6
