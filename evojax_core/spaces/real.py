"""Real vectors and pytrees."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.space import PyTree, Space
from evojax_core.core.struct import Struct, static
from evojax_core.spaces.folding import Folding
from evojax_core.spaces.layout import Layout, array_module, read_tree


class Continuous(Space):
    """What `Real` and `Box` share. A genome is the flat vector of all leaves."""

    layout: Layout = static()
    start: Array | None

    @property
    def size(self) -> int:
        return self.layout.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layout.dtype

    @property
    def huge(self) -> float:
        """The largest coordinate. A few can be added without overflow, and bfloat16 holds it."""
        return 2.0 ** (np.finfo(self.dtype).maxexp - 7)

    @property
    @abc.abstractmethod
    def bounds(self) -> tuple[Any, Any]:
        """Finite lower and upper limits of the genes."""

    @property
    @abc.abstractmethod
    def scale(self) -> Any:
        """The default step size of each coordinate."""

    @property
    def largest_step(self) -> Any:
        """The largest useful step size of each coordinate."""
        return self.huge * 2.0**-32

    def folding(self, sigma: Any) -> Folding:
        """The map onto this space for a search whose first steps are `sigma`."""
        return Folding()

    def clip(self, genomes: Array) -> Array:
        return jnp.clip(genomes, *self.bounds).astype(self.dtype)

    def center(self, key: Array) -> Array:
        """The genome at which a search distribution starts."""
        return self.sample(key, 1)[0] if self.start is None else self.start

    def steps(self, sigma: Any, share: float = 1.0) -> Array:
        """A step size for each coordinate: `sigma`, or by default `share` of the scale."""
        return jnp.broadcast_to(
            self.limit_steps(share * self.scale if sigma is None else sigma), self.size
        )

    def limit_steps(self, sigma: Any) -> Array:
        """Keep per-coordinate step sizes positive and useful."""
        return jnp.clip(sigma, np.finfo(self.dtype).tiny, self.largest_step).astype(self.dtype)

    def sample(self, key: Array, count: int, sigma: Any = None) -> Array:
        noise = random.normal(key, (count, self.size), self.dtype)
        folding = self.folding(sigma)
        return folding.fold(folding.unfold(self.center(key)) + self.steps(sigma) * noise)

    def placeholder(self) -> Array:
        return sum(self.bounds) / 2 if self.start is None else self.start  # type: ignore[return-value]

    def include_start(self, genomes: Array, wanted: Array) -> Array:
        if self.start is None:
            return genomes
        return genomes.at[0].set(jnp.where(wanted, self.start, genomes[0]))

    def decode(self, genomes: Array) -> PyTree:
        return self.layout.unflatten(genomes)

    def encode(self, x: PyTree) -> Array:
        return jnp.asarray(self.layout.flatten(type(self).__name__, "x", x))

    def contains(self, genomes: Array) -> Array:
        return (self.clip(genomes) == genomes).all(-1)

    def diversity(self, genomes: Array, active: Array) -> Array:
        """The root mean square distance from the centroid."""
        rows = active[:, None]
        count = jnp.maximum(active.sum(dtype=self.dtype), 1)
        offsets = jnp.where(rows, genomes - jnp.where(rows, genomes / count, 0).sum(0), 0)
        unit = jnp.maximum(jnp.abs(offsets).max(), np.finfo(self.dtype).tiny)  # squares overflow
        return unit * jnp.sqrt(jnp.square(offsets / unit).sum() / count)


class Real(Continuous):
    """Any pytree of floats. `x0` gives the structure, the dtypes and the starting point."""

    def __init__(self, x0: PyTree) -> None:
        x0 = read_tree(x0)
        layout = Layout.of("Real", "x0", x0)
        start = layout.flatten("Real", "x0", x0)
        finite = array_module(start).isfinite(start)
        layout.require("Real", finite, "x0 is {}. Pass a finite starting point", start)
        self._set(layout=layout, start=jnp.asarray(start))

    @property
    def bounds(self) -> tuple[Any, Any]:
        return -self.huge, self.huge

    @property
    def scale(self) -> Any:
        return 1.0


def check_continuous(owner: object, space: Any) -> None:
    checks.instance(owner, "space", space, Continuous, "Real(x0) or Box(lower, upper)")


def check_sigma(owner: Struct, space: Space) -> None:
    """Normalise `owner.sigma`: None, a positive number, or one for each coordinate."""
    sigma = read_tree(vars(owner)["sigma"])
    if sigma is None:
        return
    if not isinstance(space, Continuous):
        raise ValueError(
            checks.complaint(owner, "sigma", sigma, "Leave it out: genes are not real")
        )
    if jax.tree_util.all_leaves([sigma]) and np.ndim(sigma) == 0:
        checks.positive(owner, "sigma")
        return
    name = type(owner).__name__
    if getattr(sigma, "shape", None) != (space.size,):
        sigma = space.layout.flatten(name, "sigma", sigma)
    sigma = array_module(sigma).asarray(sigma, space.dtype)
    valid = (sigma > 0) & (sigma < np.inf)
    space.layout.require(name, valid, "sigma is {}. Pass positive, finite step sizes", sigma)
    owner._set(sigma=jnp.asarray(sigma))
