"""Evolve flax models as they are. flax and gymnax are imported only when they are used."""

from typing import Any

from evojax_core.core.problem import WithStatistics
from evojax_core.neuro.control import Control
from evojax_core.neuro.environment import Environment
from evojax_core.neuro.held_out import HeldOut
from evojax_core.neuro.network import Network
from evojax_core.neuro.nnx_models import import_nnx
from evojax_core.neuro.policy import Policy
from evojax_core.neuro.supervised import Supervised
from evojax_core.neuro.truncation import truncation_ga

__all__ = [
    "Control",
    "Environment",
    "HeldOut",
    "Network",
    "Policy",
    "Supervised",
    "WithStatistics",
    "truncation_ga",
]


def __getattr__(name: str) -> Any:
    """`neuro.nnx` is `flax.nnx`, or an error that says how to get it."""
    if name == "nnx":
        return import_nnx()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
