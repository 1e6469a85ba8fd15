"""Recombination and cumulative step-size adaptation, as in Hansen's tutorial (arXiv 1604.00772)."""

import math
from typing import Any, TypeVar

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.cma_parameters import CMAParameters
from evojax_core.algorithms.continuous.gaussian_search import GaussianState, Ranked, dot
from evojax_core.core.struct import Struct


class PathState(GaussianState):
    """`path_c`, the covariance's path, is in the coordinates of z like `path_sigma`."""

    path_sigma: Array
    path_c: Array


P = TypeVar("P", bound=PathState)


class CovarianceUpdate(Struct):
    """In the coordinates of z, C becomes `decay` I + sum_i `rates`_i v_i v_i^T for `vectors`."""

    decay: Array
    rates: Array
    vectors: Array


def cumulate(path: Array, step: Array, rate: Any) -> Array:
    return (1 - rate) * path + (rate * (2 - rate)) ** 0.5 * step


def recombine(state: GaussianState, batch: Ranked, good: Array) -> tuple[Array, Array]:
    """The next mean, and sqrt(mu_eff) z_w, which is standard normal if ranks are random."""
    mean = state.mean + batch.share * state.sigma * dot(good, batch.y)  # (41), (42)
    return mean, dot(good, batch.z) / jnp.linalg.norm(good)


def follow_paths(state: P, batch: Ranked, p: CMAParameters) -> tuple[P, CovarianceUpdate]:
    """`state` with the next mean, paths and sigma, and what the covariance is to learn."""
    z, n, (good, bad) = batch.z, len(state.mean), batch.weights(p.weights)
    mean, whitened = recombine(state, batch, good)

    path_sigma = cumulate(state.path_sigma, whitened, p.c_sigma)  # (43)
    length = jnp.linalg.norm(path_sigma) / p.expected_norm
    sigma = state.sigma * jnp.exp(jnp.minimum(p.c_sigma / p.d_sigma * (length - 1), 1))  # (44)

    warm_up = 1 - jnp.exp(2 * (state.generation + 1.0) * math.log1p(-p.c_sigma))
    steady = length < (1.4 + 2 / (n + 1)) * jnp.sqrt(warm_up)  # h_sigma
    path_c = cumulate(state.path_c, steady * whitened, p.c_c)  # (45)
    rescaled = good + bad * n / jnp.maximum(jnp.square(z).sum(1), jnp.finfo(z.dtype).eps)  # (46)
    update = CovarianceUpdate(  # (47)
        decay=1 + p.c_1 * (~steady * p.c_c * (2 - p.c_c) - 1) - p.c_mu * (1 + bad.sum()),
        rates=jnp.concatenate([jnp.full(1, p.c_1, z.dtype), p.c_mu * rescaled]),
        vectors=jnp.concatenate([path_c[None], z]),
    )
    return state.replace(mean=mean, sigma=sigma, path_sigma=path_sigma, path_c=path_c), update
