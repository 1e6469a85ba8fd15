"""The genetic algorithm for networks of Such et al. (2017)."""

from evojax_core import operators as ops
from evojax_core.algorithms.ga import GA
from evojax_core.core import checks
from evojax_core.spaces.real import Continuous, check_continuous
from evojax_core.wrappers.reevaluated import Reevaluated


def truncation_ga(
    space: Continuous, *, population: int = 256, parents: int | None = None, sigma: float = 0.02
) -> Reevaluated:
    """A `GA` whose children are Gaussian mutants of the `parents` best, by default a tenth.

    The paper keeps one elite, which it picks by playing more episodes. Here the parents are
    evaluated again beside their `population` of children and compete with them, so no lucky score
    outlives its generation.
    """
    check_continuous("truncation_ga", space)
    population = checks.as_count("truncation_ga", "population", population)
    parents = max(population // 10, 1) if parents is None else parents
    ga = GA(
        space,
        population=checks.as_count("truncation_ga", "parents", parents),
        offspring=population,
        selection=ops.Truncation(1.0),
        crossover=ops.NoCrossover(),
        mutation=ops.Gaussian(sigma),
        replacement=ops.Plus(),
        sigma=sigma,
    )
    return Reevaluated(ga)
