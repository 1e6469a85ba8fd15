"""What a search space provides."""

import abc
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core import packed
from evojax_core.core.struct import Struct

PyTree = Any


class Space(Struct, abc.ABC):
    """A set of candidates. Algorithms see a *genome*, one flat array; users see a *view*."""

    @property
    @abc.abstractmethod
    def size(self) -> int:
        """The number of genes."""

    @abc.abstractmethod
    def sample(self, key: Array, count: int, sigma: Any = None) -> Array:
        """Genomes of a first population. `sigma` is their spread, where the space has a start."""

    @abc.abstractmethod
    def placeholder(self) -> Array:
        """Some genome, to stand where nothing has been evaluated yet."""

    @abc.abstractmethod
    def decode(self, genomes: Array) -> PyTree:
        """The user's view of genomes with any leading axes."""

    @abc.abstractmethod
    def encode(self, x: PyTree) -> Array:
        """The genome of one candidate."""

    @abc.abstractmethod
    def contains(self, genomes: Array) -> Array:
        """Whether each genome belongs to the space."""

    def splice(self, mask: Array, a: Array, b: Array) -> Array:
        """Genes of `b` where the packed `mask` is set, and of `a` elsewhere."""
        return jnp.where(packed.unpack(mask, self.size), b, a)

    @abc.abstractmethod
    def diversity(self, genomes: Array, active: Array) -> Array:
        """How far apart the active genomes are; 0 if they are all equal."""

    def include_start(self, genomes: Array, wanted: Array) -> Array:
        """If `wanted`, make the first genome the space's starting point, where it has one."""
        return genomes
