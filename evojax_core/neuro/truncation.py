"""The genetic algorithm for networks of Such et al. (2017)."""

from evojax_core import operators as ops
from evojax_core.algorithms.ga import GA
from evojax_core.core import checks
from evojax_core.spaces.real import Continuous, check_continuous
from evojax_core.wrappers.reevaluated import Reevaluated

_ELITE_CANDIDATES = 10


def truncation_ga(
    space: Continuous, *, population: int = 256, parents: int | None = None, sigma: float = 0.02
) -> Reevaluated:
    """A `GA` whose children are Gaussian mutants of the best `parents`, with one elite.

    The ten best are evaluated again with each generation, or one lucky score would stay the
    elite for good. By default the parents are a tenth of the population.
    """
    check_continuous("truncation_ga", space)
    population = checks.as_count("truncation_ga", "population", population, 2)
    parents = max(population // 10, 1) if parents is None else parents
    parents = checks.as_count("truncation_ga", "parents", parents, 1, population)
    ga = GA(
        space,
        population=population,
        selection=ops.Truncation(parents / population),
        crossover=ops.NoCrossover(),
        mutation=ops.Gaussian(sigma),
        sigma=sigma,
    )
    return Reevaluated(ga, best=min(parents, _ELITE_CANDIDATES))
