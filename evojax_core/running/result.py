"""What `run` returns."""

from dataclasses import field
from typing import Any, ClassVar

import numpy as np

from evojax_core.core.space import PyTree
from evojax_core.core.status import Status
from evojax_core.core.struct import Struct


class Result(Struct):
    """The outcome of a run, as a pytree.

    Attributes:
        best_x: The best candidate evaluated, in the user's form. If the problem keeps statistics,
            this is a `WithStatistics` that also holds those it was evaluated with.
        best_fitness: Its fitness, as the problem returned it.
        evaluations: How many were charged, the first population included.
        failures: How many of them were NaN or infinitely bad.
        status: Why the run ended; compare it with `Status`.
        hit: Whether the target was reached.
        hitting_time: The 1-based number of the evaluation that first reached it. Where not `hit`
            the run is censored, and this is its length.
        state: The algorithm's last state.
        logs: Each monitor's log, by name.
        statistics: What the problem has learned from all evaluations, or None.
        configuration: The settings of the call, as text. It is no part of the pytree, so it is
            None after a transformation.
    """

    best_x: PyTree
    best_fitness: Any
    evaluations: Any
    failures: Any
    status: Any
    hit: Any
    hitting_time: Any
    state: Any
    logs: dict[str, Any]
    statistics: Any = field(default=None, kw_only=True)

    configuration: ClassVar[dict[str, str] | None] = None

    @property
    def reason(self) -> Any:
        """`status` in words, with advice."""
        return np.array([status.reason for status in Status], object)[np.asarray(self.status)]
