"""Neuroevolution: time to a solution, what is learned, memory, and each interface."""

import concurrent.futures
import multiprocessing
import resource

import jax
import numpy as np
import psutil
from flax import linen

import evojax_core as ec
from benchmarks import workloads
from benchmarks.measure import report_cases, timed
from benchmarks.workloads import Size, mlp


def cartpole(quick):
    """Seconds until 100 held-out episodes have a mean of 475: medians over 20 seeds."""
    size = Size(8, 4, 1, 5) if quick else Size(128, 16, 1, 500)
    ours, (peer,) = workloads.control(size, "CartPole-v1", 2, solved=475)
    contenders = [ours]
    try:
        contenders += peer()[: 1 if quick else None]
    except ModuleNotFoundError as error:
        print(f"cartpole: skipping {error.name}, which is not installed")

    def attempt(contender, seed):
        seconds, (evaluations, *_) = timed(lambda: contender.call(seed))
        return seconds, int(evaluations) / size.population

    firsts = [attempt(contender, 0)[0] for contender in contenders]
    attempts = np.array(
        [[attempt(c, seed) for c in contenders] for seed in range(1 if quick else 20)]
    )
    return [
        {"contender": contender.name, "first s": first, "s": np.median(seconds)}
        | {"generations": np.median(steps), "solved": np.mean(steps < size.generations)}
        for contender, first, (seconds, steps) in zip(
            contenders, firsts, attempts.transpose(1, 2, 0), strict=True
        )
    ]


def _learn(task, algorithm, budget, runs):
    options = {"runs": runs, "budget": budget, "progress": False}
    seconds, study = timed(lambda: ec.study(algorithm, task, 0, **options))
    scores = np.asarray(task.test(task.solution(algorithm, study)), float)
    return {"s": seconds, "median": np.median(scores), "worst": scores.min(), "best": scores.max()}


def control(quick):
    """The held-out return of PGPE over 10 seeds. Seconds are for all, with compilation."""
    tasks = {"CartPole-v1": (2, 1, 6400), "Acrobot-v1": (3, 1, 6400), "Pendulum-v1": (1, 4, 25_600)}
    rows = []
    for name, (outputs, episodes, budget) in list(tasks.items())[: 1 if quick else None]:
        model = mlp(32, outputs, activation=linen.tanh)
        task = ec.neuro.Control(model, name, episodes=episodes, normalize=True)
        pgpe = ec.PGPE(task.space, population=64, sigma=0.3)
        rows.append({"task": name} | _learn(task, pgpe, *((64, 2) if quick else (budget, 10))))
    return rows


def digits(quick):
    """Test accuracy on scikit-learn's digits over 10 seeds, after 256,000 evaluations."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    images, labels = load_digits(return_X_y=True)
    inputs, test_inputs, labels, test_labels = train_test_split(images / 16, labels, random_state=0)
    task = ec.neuro.Supervised(mlp(64, 10), inputs, labels, held_out=(test_inputs, test_labels))
    return [
        {"rank": rank}
        | _learn(
            task,
            ec.OpenAIES(task.space, population=256, sigma=0.02, rank=rank),
            *((256, 2) if quick else (256_000, 10)),
        )
        for rank in [1, None][: 1 if quick else None]
    ]


def _random_task(*widths, batch_size):
    random = np.random.default_rng(0)
    inputs, labels = random.normal(size=(1000, widths[0])), random.integers(widths[-1], size=1000)
    return ec.neuro.Supervised(mlp(*widths[1:]), inputs, labels, batch_size=batch_size)


def _million_in_this_process(width, rank):
    jax.block_until_ready(jax.numpy.zeros(1))
    idle = psutil.Process().memory_info().rss
    task = _random_task(64, width, width, 10, batch_size=16)
    es = ec.OpenAIES(task.space, population=1024, sigma=0.02, rank=rank)
    for _ in range(2):
        seconds, _ = timed(lambda: ec.run(es, task, 0, budget=3 * 1024, progress=False))
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row = {"rank": rank, "parameters": task.space.size, "s/generation": seconds / 3}
    return row | {"MB above idle": (peak - idle) / 1e6}


def million(quick):
    """Population 1024, each in a new process. Memory is the host's, with flax and compilation."""
    # A process forked from the server does not inherit this one's peak memory.
    context, rows = multiprocessing.get_context("forkserver"), []
    for rank in [1, None][: 1 if quick else None]:
        with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
            rows.append(pool.submit(_million_in_this_process, 8 if quick else 1000, rank).result())
    return rows


ALGORITHMS = {
    "OpenAIES": ec.OpenAIES,
    "OpenAIES, rank 1": lambda space: ec.OpenAIES(space, rank=1),
    "ARS": ec.ARS,
    "PGPE": ec.PGPE,
    "SNES": ec.SNES,
    "truncation GA": ec.neuro.truncation_ga,
}


def _microseconds(task, algorithm, generations):
    @jax.jit
    def generation(seed, state):
        batch = algorithm.ask(seed, state)
        return algorithm.tell(seed, state, batch, task.costs(seed, algorithm, state, batch)[0])

    def by_hand():
        state = algorithm.init(0)
        for seed in range(generations):
            state = generation(seed, state)
        return state.generation

    options = {"budget": generations * algorithm.batch_size, "progress": False}
    calls = {
        "ask/tell": by_hand,
        "run": lambda: ec.run(algorithm, task, 0, **options).state.generation,
        "study": lambda: ec.study(algorithm, task, 0, runs=5, **options).state.generation.sum(),
    }
    cells = {}
    for name, call in calls.items():
        call()
        seconds, done = timed(call)
        cells[name] = 1e6 * seconds / (int(done) * algorithm.batch_size)
    return cells


def interfaces(quick):
    """Microseconds per evaluation with default settings, on minibatches of 23."""
    sizes = {(7, 13, 3): 300, (201, 311, 157, 11): 10}
    rows = []
    for widths, generations in list(sizes.items())[: 1 if quick else None]:
        task = _random_task(*widths, batch_size=23)
        for name, make in list(ALGORITHMS.items())[: 1 if quick else None]:
            cells = _microseconds(task, make(task.space), 2 if quick else generations)
            rows.append({"algorithm": name, "parameters": task.space.size} | cells)
    return rows


CASES = {case.__name__: case for case in (cartpole, control, digits, million, interfaces)}


def main(names, quick):
    return report_cases(CASES, names, quick)
