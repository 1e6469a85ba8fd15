"""A population moving over a function of two variables."""

from typing import Any

import jax
import numpy as np

from evojax_core.core import checks
from evojax_core.core.algorithm import Algorithm
from evojax_core.monitors import Trace
from evojax_core.plots.canvas import axes_or_new
from evojax_core.running import stopping
from evojax_core.running.evaluation import fitness_of
from evojax_core.running.host import Host
from evojax_core.running.objective import as_problem
from evojax_core.running.run import run
from evojax_core.spaces import Box, Continuous


def animate(
    algorithm: Algorithm[Any],
    problem: Any,
    key: Any = 0,
    *,
    generations: int = 40,
    resolution: int = 150,
    ax: Any = None,
) -> Any:
    """Run `algorithm`, and show each batch over the contours of `problem`.

    The view is the box, or else all that the run visited. Its contours take `resolution`^2 more
    evaluations.

    Returns:
        A matplotlib animation: call its `save("run.gif")`, or show its `to_jshtml()`.
    """
    from matplotlib.animation import FuncAnimation
    from matplotlib.colors import BoundaryNorm

    space: Any = getattr(algorithm, "space", None)
    if not isinstance(space, Continuous) or space.size != 2:
        fix = "Pass an algorithm on a Real or Box of two dimensions"
        raise ValueError(checks.complaint("animate", "algorithm", type(algorithm).__name__, fix))
    resolution = checks.as_count("animate", "resolution", resolution, 2, 2000)
    generations = checks.as_count("animate", "generations", generations)
    monitors = {"trace": Trace("candidates", "best", length=2 * generations)}
    result = run(algorithm, problem, key, stop=stopping.Generations(generations), monitors=monitors)
    trace = jax.device_get(result.logs["trace"])
    batches, best = (trace.records[name][: trace.size] for name in ("candidates", "best"))

    lower, upper = np.nanmin(batches, (0, 1)), np.nanmax(batches, (0, 1))
    margin = np.where(upper > lower, (upper - lower) / 10, 1)
    lower, upper = space.clip(lower - margin), space.clip(upper + margin)
    if isinstance(space, Box) and space.bounded:
        lower, upper = space.bounds
    grid = np.stack(np.meshgrid(*np.linspace(lower, upper, resolution).T), -1)
    heights = _evaluate(
        as_problem("animate", problem), space, grid.reshape(-1, 2).astype(space.dtype)
    )
    heights = np.ma.masked_invalid(heights.reshape(resolution, resolution))

    ax = axes_or_new(ax)
    # Bands of equal area show the valleys of any function, however steep its walls.
    levels: Any = (
        np.unique(np.quantile(heights.compressed(), np.linspace(0, 1, 21) ** 2))
        if heights.count()
        else []
    )
    if len(levels) > 1:
        bands = ax.contourf(
            *grid.transpose(2, 0, 1), heights, levels, norm=BoundaryNorm(levels, 256)
        )
        ax.figure.colorbar(bands, ax=ax, label="fitness", format="{x:.3g}")
    earlier = ax.scatter([], [], s=6, color="white", alpha=0.4, linewidths=0)
    current = ax.scatter([], [], s=28, color="tab:red", edgecolors="white", linewidths=0.7)
    ax.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]), xlabel="$x_0$", ylabel="$x_1$")

    def draw(frame: int) -> Any:
        earlier.set_offsets(batches[:frame].reshape(-1, 2))
        current.set_offsets(batches[frame])
        return earlier, current, ax.set_title(f"generation {frame + 1}, best {best[frame]:.4g}")

    return FuncAnimation(ax.figure, draw, len(batches), interval=200)


def _evaluate(problem: Any, space: Continuous, genomes: Any) -> Any:
    if not isinstance(problem, Host):
        keys = jax.random.split(jax.random.key(0), len(genomes))
        return np.asarray(
            jax.vmap(lambda *row: fitness_of(problem, space, *row))(keys, genomes), float
        )
    return problem.fitness(jax.device_get(space.decode(genomes)), np.arange(len(genomes)))
