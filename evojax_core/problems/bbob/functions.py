"""Each function less its optimal value, from x, d = x - x_opt and the instance.

They are written so that nothing cancels near the optimum, and so hold their digits in float32.
"""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core.control import materialize_on_cpu
from evojax_core.problems.bbob.instances import (
    LUNACEK_CENTER,
    SCHWEFEL_OPTIMUM,
    InstanceData,
    rosenbrock_zoom,
)

Function = Callable[[Array, Array, InstanceData], Array]


def _ramp(z: Array) -> Any:
    """From 0 in the first coordinate to 1 in the last."""
    return np.linspace(0, 1, len(z))


def _stretch(condition: float, z: Array) -> Array:
    return (condition ** (_ramp(z) / 2)).astype(z.dtype) * z


def _turn(rotation: Array, z: Array) -> Array:
    return jnp.dot(rotation, z, precision="highest")


def _skew(condition: float, data: InstanceData, z: Array) -> Array:
    return _turn(data.outer, _stretch(condition, _turn(data.inner, z)))


def _log_size(z: Array) -> Array:
    return jnp.log(jnp.where(z == 0, 1, jnp.abs(z)))


def _oscillate(z: Array) -> Array:
    size = _log_size(z)
    fast, slow = jnp.where(z > 0, 10, 5.5) * size, jnp.where(z > 0, 7.9, 3.1) * size
    return materialize_on_cpu(z * jnp.exp(0.049 * (jnp.sin(fast) + jnp.sin(slow))))


def _lean(beta: float, z: Array) -> Array:
    growth = (beta * _ramp(z)).astype(z.dtype) * jnp.sqrt(jnp.maximum(z, 0))
    return materialize_on_cpu(z * jnp.exp(growth * _log_size(z)))


def _outside(x: Array, bound: float = 5) -> Array:
    return _squares(jnp.maximum(jnp.abs(x) - bound, 0))


def _squares(z: Array) -> Array:
    return jnp.square(z).sum()


def _ripples(z: Array) -> Array:
    """10 sum (1 - cos(2 pi z))."""
    return 20 * _squares(jnp.sin(jnp.pi * z))


def _rastrigin(z: Array) -> Array:
    return _squares(z) + _ripples(z)


def _valleys(u: Array) -> Array:
    """The terms of Rosenbrock's function at 1 + `u`, zoomed."""
    u = rosenbrock_zoom(len(u)) * u
    return 100 * jnp.square(u[:-1] * (u[:-1] + 2) - u[1:]) + jnp.square(u[:-1])


def _bueche_rastrigin(x: Array, d: Array, data: InstanceData) -> Array:
    z = _stretch(10, _oscillate(d))
    return _rastrigin(
        jnp.where((z > 0) & (np.arange(len(z)) % 2 == 0), 10 * z, z)
    ) + 100 * _outside(x)


def _slope(x: Array, d: Array, data: InstanceData) -> Array:
    return _stretch(100, jnp.maximum(-jnp.sign(data.best) * d, 0)).sum()


def _sector(x: Array, d: Array, data: InstanceData) -> Array:
    z = _skew(10, data, d)
    return _oscillate(_squares(jnp.where(z * data.best > 0, 100 * z, z))) ** 0.9


def _steps(x: Array, d: Array, data: InstanceData) -> Array:
    z = _stretch(10, _turn(data.inner, d))
    rounded = jnp.where(jnp.abs(z) > 0.5, jnp.floor(z + 0.5), jnp.floor(10 * z + 0.5) / 10)
    bowl = _squares(_stretch(100, _turn(data.outer, rounded)))
    return 0.1 * jnp.maximum(jnp.abs(z[0]) / 1e4, bowl) + _outside(x)


def _discus(x: Array, d: Array, data: InstanceData) -> Array:
    z = _oscillate(_turn(data.outer, d))
    return 1e6 * z[0] ** 2 + _squares(z[1:])


def _bent_cigar(x: Array, d: Array, data: InstanceData) -> Array:
    z = _turn(data.outer, _lean(0.5, _turn(data.outer, d)))
    return z[0] ** 2 + 1e6 * _squares(z[1:])


def _sharp_ridge(x: Array, d: Array, data: InstanceData) -> Array:
    z = _skew(10, data, d)
    return z[0] ** 2 + 100 * jnp.sqrt(_squares(z[1:]))


def _powers(x: Array, d: Array, data: InstanceData) -> Array:
    z = _turn(data.outer, d)
    return jnp.sqrt(jnp.sum(z**2 * jnp.exp((4 * _ramp(z)).astype(z.dtype) * _log_size(z))))


def _rotated_rastrigin(x: Array, d: Array, data: InstanceData) -> Array:
    return _rastrigin(_skew(10, data, _lean(0.2, _oscillate(_turn(data.outer, d)))))


def _weierstrass(x: Array, d: Array, data: InstanceData) -> Array:
    z, k = _skew(0.01, data, _oscillate(_turn(data.outer, d))), np.arange(12.0, dtype=d.dtype)
    waves = 2 * 0.5**k * jnp.square(jnp.sin(np.pi * 3**k * z[:, None]))
    return 10 * (waves.sum() / len(z)) ** 3 + 10 / len(z) * _outside(x)


def _schaffer(condition: float) -> Function:
    def function(x: Array, d: Array, data: InstanceData) -> Array:
        z = _stretch(condition, _turn(data.inner, _lean(0.5, _turn(data.outer, d))))
        radius = jnp.hypot(z[:-1], z[1:])
        terms = jnp.sqrt(radius) * (1 + jnp.sin(50 * jnp.exp(0.2 * jnp.log(radius))) ** 2)
        return terms.mean() ** 2 + 10 * _outside(x)

    return function


def _griewank_rosenbrock(x: Array, d: Array, data: InstanceData) -> Array:
    s = _valleys(_turn(data.inner, d))
    return 10 * jnp.mean(s / 4000 + 2 * jnp.sin(s / 2) ** 2)


def _schwefel(x: Array, d: Array, data: InstanceData) -> Array:
    u = 2 * jnp.sign(data.best) * d
    shift = 100 * _stretch(10, u + jnp.pad(u[:-1], (1, 0)) / 4)
    z, best_root = SCHWEFEL_OPTIMUM + shift, math.sqrt(SCHWEFEL_OPTIMUM)
    root = jnp.sqrt(jnp.abs(z))
    # z* sin(root*) - z sin(root), with the difference of the sines as a product.
    half = jnp.where(z > 0, shift, -z - SCHWEFEL_OPTIMUM) / (2 * (root + best_root))
    sines = 2 * jnp.cos(best_root % (2 * math.pi) + half) * jnp.sin(half)
    return (jnp.mean(-SCHWEFEL_OPTIMUM * sines - shift * jnp.sin(root)) + _outside(z, 500)) / 100


def _gallagher(x: Array, d: Array, data: InstanceData) -> Array:
    places, curvatures = data.peaks
    heights = np.r_[10, np.linspace(1.1, 9.1, len(places) - 1)].astype(d.dtype)
    distances = jnp.sum(curvatures * jnp.square(_turn(data.inner, d) - places), 1)
    gaps = (10 - heights) - heights * jnp.expm1(-distances / (2 * len(d)))
    return _oscillate(gaps.min()) ** 2 + _outside(x)


def _katsuura(x: Array, d: Array, data: InstanceData) -> Array:
    n, powers = len(d), (2.0 ** np.arange(1, 33)).astype(d.dtype)
    scaled = powers * _skew(100, data, d)[:, None]
    teeth = jnp.sum(jnp.abs(scaled - jnp.round(scaled)) / powers, 1)
    total = jnp.log1p(np.arange(1, n + 1, dtype=d.dtype) * teeth).sum()
    return 10 / n**2 * jnp.expm1(10 / n**1.2 * total) + _outside(x)


def _lunacek(x: Array, d: Array, data: InstanceData) -> Array:
    n, u = len(d), 2 * jnp.sign(data.best) * d
    width = 1 - 1 / (2 * math.sqrt(n + 20) - 8.2)
    apart = LUNACEK_CENTER + math.sqrt((LUNACEK_CENTER**2 - 1) / width)
    funnels = jnp.minimum(_squares(u), n + width * _squares(u + apart))
    return funnels + _ripples(_skew(100, data, u)) + 1e4 * _outside(x)


FUNCTIONS: dict[str, Function] = {
    "sphere": lambda x, d, data: _squares(d),
    "separable ellipsoid": lambda x, d, data: _squares(_stretch(1e6, _oscillate(d))),
    "separable Rastrigin": lambda x, d, data: _rastrigin(_stretch(10, _lean(0.2, _oscillate(d)))),
    "Bueche-Rastrigin": _bueche_rastrigin,
    "linear slope": _slope,
    "attractive sector": _sector,
    "step ellipsoid": _steps,
    "Rosenbrock": lambda x, d, data: _valleys(d).sum(),
    "rotated Rosenbrock": lambda x, d, data: _valleys(_turn(data.inner, d)).sum(),
    "ellipsoid": lambda x, d, data: _squares(_stretch(1e6, _oscillate(_turn(data.outer, d)))),
    "discus": _discus,
    "bent cigar": _bent_cigar,
    "sharp ridge": _sharp_ridge,
    "different powers": _powers,
    "Rastrigin": _rotated_rastrigin,
    "Weierstrass": _weierstrass,
    "Schaffer F7": _schaffer(10),
    "ill-conditioned Schaffer F7": _schaffer(1000),
    "Griewank-Rosenbrock": _griewank_rosenbrock,
    "Schwefel": _schwefel,
    "Gallagher 101": _gallagher,
    "Gallagher 21": _gallagher,
    "Katsuura": _katsuura,
    "Lunacek bi-Rastrigin": _lunacek,
}
