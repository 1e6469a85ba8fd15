"""What `run` and `study` return."""

from typing import Any

import numpy as np
from jax import Array

from evojax_core.core.space import PyTree
from evojax_core.core.status import Status
from evojax_core.core.struct import Struct


class Result(Struct):
    """The outcome of a run, as a pytree.

    Attributes:
        best_x: The best candidate evaluated, in the user's form.
        best_fitness: Its fitness, as the problem returned it.
        evaluations: How many were charged, the first population included.
        failures: How many of them were NaN or infinitely bad.
        status: Why the run ended; compare it with `Status`.
        hit: Whether the target was reached.
        hitting_time: The 1-based number of the evaluation that first reached it. Where not `hit`
            the run is censored, and this is its length.
        state: The algorithm's last state.
        logs: Each monitor's log, by name.
    """

    best_x: PyTree
    best_fitness: Array
    evaluations: Array
    failures: Array
    status: Array
    hit: Array
    hitting_time: Array
    state: Any
    logs: dict[str, Any]

    @property
    def reason(self) -> Any:
        """`status` in words, with advice."""
        return np.array([status.reason for status in Status], object)[np.asarray(self.status)]
