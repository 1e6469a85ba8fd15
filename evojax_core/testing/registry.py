"""The configurations that go through the contract suite. Every exported algorithm has some."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import optax

import evojax_core as ec
from evojax_core import operators as ops


def _tree() -> ec.Real:
    return ec.Real({"bias": jnp.ones(2, jnp.bfloat16), "weights": jnp.zeros((2, 2), jnp.float32)})


def _box() -> ec.Box:
    return ec.Box({"a": [0, -1, 0.1], "b": 100.0}, {"a": [1, 3, 0.7], "b": 200.0})


def _half_open() -> ec.Box:
    return ec.Box(0, jnp.inf, start=jnp.array([0.0, 1.0, 2.0]))


def _bits() -> ec.Bits:
    return ec.Bits(37)


def _integers() -> ec.Integers:
    return ec.Integers([[-3, 0, 2], [0, 0, 0]], [[4, 1, 2], [5, 9, 99]])


RANK_BASED: dict[str, Callable[[], ec.Algorithm[Any]]] = {
    "CEM": lambda: ec.CEM(_box(), population=9, fraction=0.4, learning_rate=0.6),
    "CMAES": lambda: ec.CMAES(_tree(), sigma=0.5),
    "CMAES-box": lambda: ec.CMAES(_box(), population=7, active=False),
    "CompactGA": lambda: ec.CompactGA(_bits(), k=10),
    "CompactGA-no-margins": lambda: ec.CompactGA(_bits(), k=16, margins=False),
    "DE": lambda: ec.DE(_tree(), population=7, strategy="rand/2/exp", dither=0.2, sigma=0.5),
    "DE-box": lambda: ec.DE(_box(), population=5, strategy="current-to-best/1/bin"),
    "EP": lambda: ec.EP(_tree(), population=7, sigma=0.5, adaptation_speed=0.8),
    "EP-box": lambda: ec.EP(_box(), population=3, steps="cauchy"),
    "ES": lambda: ec.ES(_tree(), population=12, parents=3, sigma=0.5, adaptation_speed=0.8),
    "ES-box": lambda: ec.ES(
        _box(),
        population=7,
        parents=3,
        mixing=2,
        recombination="discrete",
        adaptation="self-per-coordinate",
    ),
    "ES-plus": lambda: ec.ES(
        _half_open(),
        population=2,
        parents=5,
        mixing=1,
        replacement=ops.Plus(),
        adaptation="one-fifth",
    ),
    "GA": lambda: ec.GA(_bits(), population=7, mutation=ops.BitFlip(0.05)),
    "GA-box": lambda: ec.GA(
        _box(),
        population=5,
        offspring=9,
        selection=ops.Truncation(0.8),
        crossover=ops.SBX(),
        mutation=ops.Polynomial(rate=0.5),
        replacement=ops.Comma(),
    ),
    "JADE": lambda: ec.JADE(_tree(), population=7, fraction=0.5, archive=0),
    "LMMAES": lambda: ec.LMMAES(_tree(), sigma=0.5),
    "LMMAES-box": lambda: ec.LMMAES(_box(), memory=2),
    "MIMIC": lambda: ec.MIMIC(_bits(), population=9, parents=4),
    "MMAS": lambda: ec.MMAS(_bits(), learning_rate=0.5),
    "MuCommaLambda": lambda: ec.MuCommaLambda(
        _bits(), parents=2, offspring=5, mutation=ops.Shift()
    ),
    "MuPlusLambda": lambda: ec.MuPlusLambda(_integers(), parents=5, offspring=3),
    "OneCommaLambda": lambda: ec.OneCommaLambda(
        _bits(), offspring=5, mutation=ops.SelfAdaptiveRate()
    ),
    "OnePlusLambda": lambda: ec.OnePlusLambda(
        _bits(), mutation=ops.SuccessBasedRate(), control=ops.SuccessBasedOffspring(batch=2)
    ),
    "OnePlusLambdaLambda": lambda: ec.OnePlusLambdaLambda(
        _bits(), control=ops.OneFifthOffspring(batch=2), frugal=True
    ),
    "ParallelRunCGA": lambda: ec.ParallelRunCGA(_bits()),
    "PBIL": lambda: ec.PBIL(_bits(), population=5, margins=False),
    "Reevaluated": lambda: ec.Reevaluated(ec.OnePlusOne(_bits(), mutation=ops.HeavyTailed())),
    "PSO": lambda: ec.PSO(_tree(), population=7, cognitive=2.5, social=2.0),
    "PSO-ring": lambda: ec.PSO(_box(), population=5, topology="ring", inertia=0.6),
    "SepCMAES": lambda: ec.SepCMAES(_tree(), sigma=0.5),
    "SepCMAES-box": lambda: ec.SepCMAES(_box(), active=False),
    "SigCGA": lambda: ec.SigCGA(_bits(), epsilon=0.5, history=8),
    "SmartRestartCGA": lambda: ec.SmartRestartCGA(_bits(), patience=0.5),
    "XNES": lambda: ec.XNES(_tree(), sigma=0.5, sigma_rate=0.2),
    "XNES-box": lambda: ec.XNES(_box()),
    "UMDA": lambda: ec.UMDA(_bits(), population=8),
    "Monitored": lambda: ec.Monitored(
        ec.OnePlusOne(_bits()), {"trace": ec.Trace(length=5), "gap": ec.Drift(levels=200)}, target=1
    ),
    "OnePlusOne": lambda: ec.OnePlusOne(_bits(), mutation=ops.BitFlip(0.1)),
    "OnePlusOne-RLS": lambda: ec.OnePlusOne(_bits(), mutation=ops.OneBit()),
    "OpenAIES": lambda: ec.OpenAIES(
        _tree(), population=8, sigma=0.1, learning_rate=0.05, weight_decay=0.01
    ),
    "OpenAIES-low-rank": lambda: ec.OpenAIES(_tree(), population=10, sigma=0.1, rank=1, chunk=4),
    "PGPE": lambda: ec.PGPE(_tree(), population=8, sigma=0.5, learning_rate=0.1),
    "SNES": lambda: ec.SNES(_tree(), sigma=0.5, sigma_rate=0.3),
    "SNES-box": lambda: ec.SNES(_box(), antithetic=True, chunk=4),
}

VALUE_BASED: dict[str, Callable[[], ec.Algorithm[Any]]] = {
    "ARS": lambda: ec.ARS(_tree(), population=8, sigma=0.1, learning_rate=0.05, rank=1),
    "ARS-box": lambda: ec.ARS(_box(), population=10, chunk=4),
    "GA-roulette": lambda: ec.GA(
        _tree(),
        population=6,
        offspring=3,
        selection=ops.Roulette(),
        crossover=ops.OnePoint(),
        mutation=ops.Gaussian(0.3, 0.5),
        replacement=ops.Plus(),
        sigma=0.5,
    ),
    "LSHADE": lambda: ec.LSHADE(_box(), population=9, budget=300, fraction=0.5),
    "SHADE": lambda: ec.SHADE(_tree(), population=7, memory=3, fraction=0.8),
    "OnePlusOne-learned": lambda: ec.OnePlusOne(
        _bits(), mutation=ops.LearnedStrength(exploration=0.5, forgetting=0.1)
    ),
    "PGPE-box": lambda: ec.PGPE(_box(), population=10, chunk=4, shaping="standardize"),
    "OpenAIES-box": lambda: ec.OpenAIES(
        _box(),
        population=7,
        antithetic=False,
        chunk=3,
        shaping="standardize",
        optimizer=optax.sgd(0.01),
        sigma=optax.linear_schedule(0.2, 0, 100),
    ),
}
