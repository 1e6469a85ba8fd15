"""Progress over evaluations."""

from typing import Any

import numpy as np

from evojax_core.analysis.fixed_budget import bands
from evojax_core.analysis.fixed_target import steps_of
from evojax_core.analysis.sample import Sample, as_vector, samples
from evojax_core.core import checks
from evojax_core.monitors import TraceLog
from evojax_core.plots.canvas import add_legend, axes_or_new, literal, scale_for, styles

_POINTS = 300


def convergence(
    studies: Any, quantity: str = "best", *, band: Any = (0.25, 0.75), ax: Any = None
) -> Any:
    """The median over the runs at each point, with a band between two quantiles.

    Args:
        studies: A study, or a dict of studies by name. A run that has ended keeps its last value.
        quantity: "best", from `Improvements` or `Trace`, or any number that `Trace` recorded.
    """
    if np.shape(band) != (2,):
        raise ValueError(checks.complaint("convergence", "band", band, "Pass two quantile levels"))
    low, high = as_vector("convergence", "band", band, 0, 1)
    points = [sample for sample in samples("convergence", studies) if sample.started.any()]
    curves = [_curve(sample, quantity, [low, 0.5, high]) for sample in points]
    ax, lines = axes_or_new(ax), []
    for sample, (budgets, (bottom, median, top)), style in zip(
        points, curves, styles([sample.labels for sample in points], ax), strict=True
    ):
        lines += ax.plot(budgets, median, label=literal(sample.name), **style)
        ax.fill_between(budgets, bottom, top, color=style["color"], alpha=0.2, linewidth=0)
    ax.set_yscale(**scale_for([levels for _, levels in curves]))
    ax.set_xscale(**scale_for([sample.lengths.max() for sample in points]))
    ax.set_xlabel("evaluations")
    ax.set_ylabel("best fitness" if quantity == "best" else literal(quantity))
    add_legend(ax, lines)
    return ax


def _curve(sample: Sample, quantity: str, levels: list[float]) -> tuple[Any, Any]:
    # Dense on a linear axis and on a logarithmic one.
    spacings = [space(1, sample.lengths.max(), _POINTS) for space in (np.linspace, np.geomspace)]
    budgets = np.sort(np.concatenate(spacings).round())
    if quantity == "best":
        return budgets, bands(sample, budgets, levels)
    traces = [log for log in sample.runs.logs.values() if isinstance(log, TraceLog)]
    for trace in traces:
        if quantity in trace.records and trace.records[quantity].ndim == 2:
            return budgets, sample.quantiles(
                sample.traced(trace, quantity, budgets), budgets, levels
            )
    fix = "Record it with a Trace, as one number for each batch"
    raise ValueError(checks.complaint("convergence", "quantity", quantity, fix))


def ecdf(studies: Any, targets: Any = None, *, ax: Any = None) -> Any:
    """The share of (run, target) pairs reached, against evaluations.

    Args:
        studies: A study, or a dict of studies by name. A curve ends with its longest run.
        targets: By default the study's own; others need `Improvements`.
    """
    points = [sample for sample in samples("ecdf", studies) if sample.started.any()]
    curves = [steps_of(sample, targets) for sample in points]
    start = max(min((times[0] for times, _ in curves if len(times)), default=1) / 1.5, 1)
    ax, lines = axes_or_new(ax), []
    for sample, (times, shares), style in zip(
        points, curves, styles([sample.labels for sample in points], ax), strict=True
    ):
        shares = np.pad(shares, (1, 0))
        x, y = [start, *times, max(sample.lengths.max(), start)], [*shares, shares[-1]]
        lines += ax.step(x, y, where="post", label=literal(sample.name), **style)
    what = "runs" if np.size(targets) == 1 else "(run, target) pairs"
    ax.set(xscale="log", xlabel="evaluations", ylim=(-0.02, 1.02), ylabel=f"share of {what} solved")
    add_legend(ax, lines)
    return ax
