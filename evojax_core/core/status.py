"""Why a run ended."""

import enum
from collections.abc import Mapping

import jax.numpy as jnp
from jax import Array


class Status(enum.IntEnum):
    """Results hold these as int32, so `result.status == Status.TARGET` works on any shape.

    The numbers are stored in checkpoints, so they never change.
    """

    RUNNING = 0
    TARGET = 1
    BUDGET = 2
    UNBOUNDED = 3
    ALL_FAILED = 4
    FLAT_FITNESS = 5
    SMALL_STEP = 6
    NO_EFFECT = 7
    ILL_CONDITIONED = 8
    DIVERGED = 9
    STAGNATED = 10
    GENERATIONS = 11
    PLATEAU = 12
    LOST_DIVERSITY = 13
    USER_RULE = 14
    WALL_TIME = 15
    INTERRUPTED = 16
    NOT_STARTED = 17
    HISTORY_FULL = 18

    @property
    def reason(self) -> str:
        """What happened, and what to do about it."""
        return _REASONS[self]


_REASONS = {
    Status.RUNNING: "No stopping rule has fired.",
    Status.TARGET: "The target was reached.",
    Status.BUDGET: "The budget was spent.",
    Status.UNBOUNDED: "An evaluation was infinitely good. Check the function's sign and domain.",
    Status.ALL_FAILED: "Every evaluation was NaN or infinitely bad. Check the start and bounds.",
    Status.FLAT_FITNESS: (
        "The best fitness stayed within tol_fun. This is an optimum, a plateau or the limit of "
        "the function's precision; try a larger sigma or population, or float64."
    ),
    Status.SMALL_STEP: "Steps fell below tol_x times their initial size: the search converged.",
    Status.NO_EFFECT: "Steps are too small to change the mean. For more digits, use float64.",
    Status.ILL_CONDITIONED: (
        "The covariance is too ill-conditioned. Rescale the variables, or drop irrelevant ones."
    ),
    Status.DIVERGED: "Steps grew beyond tol_growth. The function may be unbounded below.",
    Status.STAGNATED: "Neither the best nor the median improved. Try a larger population.",
    Status.GENERATIONS: "The limit on generations was reached.",
    Status.PLATEAU: "The best fitness stopped improving.",
    Status.LOST_DIVERSITY: "The population lost its diversity.",
    Status.USER_RULE: "A function in `stop` ended the run.",
    Status.WALL_TIME: "Time ran out during this run. With a checkpoint, the same call goes on.",
    Status.INTERRUPTED: "This run was interrupted. With a checkpoint, the same call goes on.",
    Status.NOT_STARTED: "The study ended before this run's first evaluation.",
    Status.HISTORY_FULL: "The next window is longer than the stored history. Raise `history`.",
}


def first_status(
    rules: Mapping[Status, Array], otherwise: Array | Status = Status.RUNNING
) -> Array:
    """The first status whose condition holds."""
    status = jnp.int32(otherwise)
    for code, fired in reversed(list(rules.items())):
        status = jnp.where(fired, jnp.int32(code), status)
    return status
