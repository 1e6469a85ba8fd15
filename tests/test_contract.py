"""Every exported algorithm keeps the contract, and the contract catches those that do not."""

import jax
import jax.numpy as jnp
import pytest

import evojax_core as ec
from evojax_core.core.struct import static
from evojax_core.testing import check_algorithm
from evojax_core.testing.registry import RANK_BASED, VALUE_BASED

REGISTRY = RANK_BASED | VALUE_BASED
# One of each family. CI checks them all, on each supported jax.
QUICK = {"CMAES", "CompactGA", "DE", "GA", "OnePlusOne", "OpenAIES"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.long] * (name not in QUICK)) for name in REGISTRY],
)
def test_contract(name):
    check_algorithm(REGISTRY[name](), rank_based=name in RANK_BASED)


@pytest.mark.long
def test_contract_in_float64():
    with jax.enable_x64(True):
        check_algorithm(REGISTRY["CMAES-box"]())


def test_every_exported_algorithm_is_registered():
    exported = [getattr(ec, name) for name in ec.__all__]
    algorithms = {
        cls for cls in exported if isinstance(cls, type) and issubclass(cls, ec.Algorithm)
    }
    assert algorithms - {ec.Algorithm} == {type(make()) for make in REGISTRY.values()}


class FirstWinsTies(ec.CompactGA):
    def _tell(self, key, state, batch, costs):
        return super()._tell(key, state, batch, costs.replace(residual=jnp.array([0.0, 1e-9])))


class DeadHyperparameter(ec.OnePlusOne):
    unused: float = 0.5

    def __post_init__(self):
        if not self.unused > 0:
            raise ValueError("unused")


class StaticRate(ec.OnePlusOne):
    rate: float = static(default=0.5)


@pytest.mark.parametrize(
    ("broken", "message"),
    [(FirstWinsTies, "by index"), (DeadHyperparameter, "no effect"), (StaticRate, "be a leaf")],
)
def test_broken_algorithms_are_caught(broken, message):
    with pytest.raises(AssertionError, match=message):
        check_algorithm(broken(ec.Bits(37)))
