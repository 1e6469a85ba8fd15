"""Peers outside JAX. They compute in float64, with a compiled Rosenbrock where they can."""

import numpy as np

from benchmarks.measure import Contender

# They do one run at a time, so a few runs give their time per generation.
_MOST_RUNS = 8


def rosenbrock(rows):
    return np.sum(100 * (rows[:, 1:] - rows[:, :-1] ** 2) ** 2 + (1 - rows[:, :-1]) ** 2, axis=1)


def _contender(name, one_run, size):
    def call(seed):
        runs = [one_run(seed * _MOST_RUNS + i + 1) for i in range(min(size.runs, _MOST_RUNS))]
        return tuple(zip(*runs, strict=True))

    return [Contender(name, call, is_jax=False)]


def _pygmo(make_algorithm, size, start=None):
    import pygmo

    def one_run(seed):
        population = pygmo.population(pygmo.rosenbrock(size.dimension), seed=seed)
        for _ in range(size.population):
            population.push_back(population.random_decision_vector() if start is None else start)
        population = pygmo.algorithm(make_algorithm(pygmo, seed)).evolve(population)
        return population.problem.get_fevals(), population.champion_f[0]

    return _contender("pygmo", one_run, size)


def pygmo_cma(size, sigma):
    def make(pygmo, seed):
        width = 15  # pygmo scales sigma by the box of its Rosenbrock, [-5, 10]
        return pygmo.cmaes(size.generations, sigma0=sigma / width, ftol=0, xtol=0, seed=seed)

    return _pygmo(make, size, np.zeros(size.dimension))


def pygmo_de(size):
    def make(pygmo, seed):
        best_1_bin = 6
        return pygmo.de(size.generations - 1, 0.8, 0.9, best_1_bin, ftol=0, xtol=0, seed=seed)

    return _pygmo(make, size)


def pygmo_pso(size):
    def make(pygmo, seed):
        constricted, global_best = 5, 1
        options = {"variant": constricted, "neighb_type": global_best, "max_vel": 1, "seed": seed}
        return pygmo.pso_gen(size.generations - 1, 0.7298, 2.05, 2.05, **options)

    return _pygmo(make, size)


def modcma_cma(size, sigma):
    import ioh
    from modcma import c_maes

    # BBOB's f8 is Rosenbrock moved and scaled: the origin of ours lies one unit from its optimum.
    problem = ioh.get_problem(8, 1, size.dimension)
    unit = 1 / max(1, np.sqrt(size.dimension) / 8)

    def one_run(seed):
        c_maes.utils.set_seed(seed)
        problem.reset()
        modules = c_maes.parameters.Modules()
        modules.active = True
        settings = c_maes.Settings(
            size.dimension,
            modules,
            budget=size.budget,
            sigma0=sigma * unit,
            lambda0=size.population,
            x0=problem.optimum.x - unit,
        )
        c_maes.ModularCMAES(settings).run(problem)
        return problem.state.evaluations, problem.state.current_best.y - problem.optimum.y

    return _contender("modcma", one_run, size)


def pycma(size, sigma):
    import cma

    def one_run(seed):
        options = {"popsize": size.population, "seed": seed, "verbose": -9}
        # From 300 dimensions pycma would switch to another step-size rule than everyone else's.
        options["AdaptSigma"] = cma.sigma_adaptation.CMAAdaptSigmaCSA
        strategy = cma.CMAEvolutionStrategy(np.zeros(size.dimension), sigma, options)
        for _ in range(size.generations):
            candidates = strategy.ask()
            strategy.tell(candidates, rosenbrock(np.array(candidates)).tolist())
        return strategy.countevals, strategy.best.f

    return _contender("pycma", one_run, size._replace(runs=1))
