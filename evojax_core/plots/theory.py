"""Drift, what the theorems make of it, and frequencies over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from evojax_core.analysis.sample import Sample, samples
from evojax_core.core import checks
from evojax_core.monitors import DriftLog, DriftTable, TraceLog
from evojax_core.monitors.drift_theorems import HOW_TO_ARRIVE, NOT_WHOLE, mean_reach
from evojax_core.plots.canvas import add_legend, axes_or_new, literal, scale_for, styles
from evojax_core.running.result import Result

_Z = 1.96
_MOST_LINES = 500


def _drift_log(sample: Sample, name: str | None) -> DriftLog:
    log = sample.log(DriftLog) if name is None else sample.runs.logs.get(name)
    if not isinstance(log, DriftLog):
        fix = "Run the study with a monitor such as {'gap': Drift(levels=101)}, and pass its name"
        raise ValueError(checks.complaint(sample.owner, "monitor", name, fix))
    return log


def drift(source: Any, monitor: str | None = None, *, fewest: int = 10, ax: Any = None) -> Any:
    """The mean drift against the potential, with a band that holds at all levels with 95%.

    Args:
        source: A study or a `DriftTable`, or a dict of them by name.
        monitor: The name of a study's `Drift`; by default the first.
        fewest: Levels with fewer visits are left out.
    """
    curves: list[tuple[dict[str, Any], str, DriftTable]] = []
    for name, item in source.items() if isinstance(source, Mapping) else [(None, source)]:
        if not isinstance(item, DriftTable):
            found = samples("drift", item if name is None else {name: item})
            curves += [(s.labels, s.name, _drift_log(s, monitor).pooled()) for s in found]
        elif item.count.ndim > 1:
            raise ValueError("drift: the table has sweep axes. Pass the study, or index the table.")
        else:
            curves.append(({"name": name}, name or "", item))
    ax, lines, drawn = axes_or_new(ax), [], []
    for (_, name, table), style in zip(curves, styles([c[0] for c in curves], ax), strict=True):
        if not table.fits:
            raise ValueError(f"drift: {NOT_WHOLE}.")
        shown = table.count >= fewest
        x, y, reach = table.potential[shown], table.mean[shown], mean_reach(table, shown, 0.95)
        marker = "." if len(x) <= 100 else None
        lines += ax.plot(x, y, marker=marker, label=literal(name), **style)
        ax.fill_between(x, y - reach, y + reach, color=style["color"], alpha=0.25, linewidth=0)
        drawn.append((x, y, np.diff(table.levels)))
    x, y, widths = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    if widths.size and widths.max() > 10 * widths.min():  # geometric bins
        ax.set_xscale(**scale_for(x))
        ax.set_yscale(**scale_for(y))
    if (y < 0).any():
        ax.axhline(0, color="0.4", linewidth=0.8)
    ax.set(xlabel="potential", ylabel="drift towards 0, per generation")
    if any(name for _, name, _ in curves):
        add_legend(ax, lines)
    return ax


def predictions(
    studies: Any,
    theorems: Sequence[str] = ("additive_lower", "variable", "multiplicative", "additive"),
    monitor: str | None = None,
    *,
    ax: Any = None,
) -> Any:
    """Each theorem's estimated bound against the measured mean time, with 95% intervals.

    Each point of the sweep gives one marker for each theorem that applies. Both times are in
    generations, from the runs' starts to a potential of 0. A dotted interval has no upper end.

    Args:
        studies: A study, or a dict of studies by name. All runs must have reached 0.
        monitor: The name of the `Drift`; by default the first.
    """
    measured, tables = [], []
    for sample in samples("predictions", studies):
        log = _drift_log(sample, monitor)
        times = np.asarray(log.time, float)[log.time > 0]
        if len(times) < 2 or not log.arrived[log.time > 0].all():
            raise ValueError(
                f"predictions: the mean time of {sample.name} is unknown. It takes at least two "
                f"runs, which all reach a potential of 0. {HOW_TO_ARRIVE}."
            )
        measured.append((times.mean(), _Z * times.std(ddof=1) / np.sqrt(len(times))))
        tables.append(log.pooled())
    (x, x_reach), ax, lines = np.transpose(measured), axes_or_new(ax), []
    for theorem in [theorems] if isinstance(theorems, str) else theorems:
        bounds = [table.bound(theorem) for table in tables]
        y, low, high = np.transpose([(bound, bound.low, bound.high) for bound in bounds])
        missing = np.count_nonzero(~np.isfinite(y))
        label = theorem.replace("_", " ") + f" (none at {missing} of {len(y)} points)" * bool(
            missing
        )
        lines += ax.plot(x, y, "v" if theorem != "additive_lower" else "^", label=label)
        style = {"color": lines[-1].get_color(), "alpha": 0.6}
        ax.hlines(y, x - x_reach, x + x_reach, **style)
        ax.vlines(x, low, np.where(high < np.inf, high, y), **style)
        ax.vlines(x, y, np.where(high < np.inf, y, 3 * y), linestyles=":", **style)
    ends = [x.min() / 1.5, x.max() * 1.5]
    lines += ax.plot(ends, ends, color="0.4", linewidth=0.8, label="measured")
    ax.set(xscale="log", yscale="log", xlabel="measured generations")
    ax.tick_params("x", which="minor", labelrotation=45)
    ax.set_ylabel("estimated bound (generations)")
    add_legend(ax, lines)
    return ax


def frequencies(result: Result, positions: Any = None, *, run: int = 0, ax: Any = None) -> Any:
    """One line for each position, from `Trace("frequencies")`. The band is (1/4, 3/4).

    Args:
        result: Of `run`, or one point of a study.
        positions: Which to draw; by default up to 500, evenly spread. Colours run along them.
        run: Which run of a study.
    """
    from matplotlib import colormaps, colors
    from matplotlib.collections import LineCollection

    checks.instance("frequencies", "result", result, Result, "the result of `run` or `study`")
    traces = [log for log in result.logs.values() if isinstance(log, TraceLog)]
    trace = next((trace for trace in traces if "frequencies" in trace.records), None)
    if trace is None or np.ndim(result.status) > 1:
        raise ValueError(
            "frequencies: pass a run, or one point of a study, with the monitor "
            "Trace('frequencies')."
        )
    if np.ndim(result.status):
        run = checks.as_count("frequencies", "run", run, 0, len(result.status) - 1)
        trace = jax.tree.map(lambda leaf: leaf[run], trace)
    x, y = (
        np.asarray(trace.records[name])[: trace.size] for name in ("evaluations", "frequencies")
    )
    every = np.arange(y.shape[1])
    shown = (
        every[:: -(-len(every) // _MOST_LINES)] if positions is None else every[positions].ravel()
    )
    curves = LineCollection(
        [[(0, 0.5), *zip(x, y[:, i], strict=True)] for i in shown],
        array=shown,
        cmap=colormaps["viridis"],
        norm=colors.Normalize(0, max(len(every) - 1, 1)),
        linewidth=0.8,
    )
    ax = axes_or_new(ax)
    ax.axhspan(0.25, 0.75, color="0.92", zorder=0)
    ax.figure.colorbar(ax.add_collection(curves), ax=ax, label="position")
    ax.set(xlim=(0, x[-1]), ylim=(-0.02, 1.02), xlabel="evaluations", ylabel="frequency of 1")
    return ax
