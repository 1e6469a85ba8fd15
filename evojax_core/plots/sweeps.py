"""A statistic across the points of a sweep."""

from typing import Any

import numpy as np

from evojax_core import analysis
from evojax_core.analysis.sample import Sample, along, at_each_point, label_text
from evojax_core.core import checks
from evojax_core.plots.canvas import DASHES, add_legend, axes_or_new, literal, scale_for, styles
from evojax_core.running.censoring import final_quartiles
from evojax_core.running.study_result import Study

_TITLES = {
    "ert": "expected running time (evaluations)",
    "success_rate": "success rate",
    "best_fitness": "median best fitness",
}
_MOST_CELL_LABELS = 150
_MARKERS = "osDv"


def _measure(owner: str, study: Study, metric: str | None, **options: Any) -> tuple[Any, str]:
    checks.instance(owner, "study", study, Study, "a study with a sweep")
    metric = metric or ("best_fitness" if study.case.target is None else "ert")
    if metric not in _TITLES:
        raise ValueError(checks.complaint(owner, "metric", metric, f"Pass one of {list(_TITLES)}"))

    def quartiles(sample: Sample) -> Any:
        low, median, high = final_quartiles(sample.runs, sample.case.maximize)
        return analysis.Estimate(median, low, high)

    if metric == "best_fitness":
        return at_each_point(owner, study, quartiles), _TITLES[metric]
    estimate = analysis.ert(study, **options) if metric == "ert" else analysis.success_rate(study)
    return estimate, _TITLES[metric]


def sweep(
    study: Study, name: str | None = None, metric: str | None = None, *, ax: Any = None
) -> Any:
    """A statistic against one swept name, with a line for each combination of the others.

    Args:
        name: By default the last.
        metric: "ert" or "success_rate", with 95% intervals, or "best_fitness", with quartiles.
            By default "ert" if there is a target. A triangle above the axes marks an infinite
            value, or if it is hollow, an interval with no upper end.
    """
    estimate, title = _measure("sweep", study, metric)
    name, axis, values, labels = along("sweep", study, name)
    is_numeric = all(type(value) in (int, float) for value in values)
    x = np.array(values, float) if is_numeric else np.arange(len(values))
    order = np.argsort(x)
    rows = np.moveaxis(np.stack(estimate, -1), axis, -2).reshape(-1, len(x), 3)[:, order]
    ax, lines, x = axes_or_new(ax), [], x[order]
    if is_numeric:
        ax.set_xscale(**scale_for(x))
    else:
        ax.set_xticks(x, list(map(literal, values)))
    ax.set_yscale(**scale_for(rows if title != _TITLES["success_rate"] else []))
    for number, (label, row, style) in enumerate(
        zip(labels, rows, styles(labels, ax), strict=True)
    ):
        value, low, high = row.T
        at, style = x, style | {"marker": _MARKERS[DASHES.index(style["linestyle"])]}
        if not is_numeric:  # side by side, with no line between categories
            at, style = x + 0.5 * ((number + 0.5) / len(rows) - 0.5), style | {"linestyle": "none"}
        lines += ax.plot(at, value, label=literal(label_text(label)), **style)
        finite, ceiling = np.isfinite(value), np.max(rows, where=np.isfinite(rows), initial=0)
        ends = low[finite], np.minimum(high[finite], 1.1 * ceiling if ceiling > 0 else ceiling)
        ax.vlines(at[finite], *ends, style["color"], alpha=0.6)
        top = {"transform": ax.get_xaxis_transform(), "clip_on": False, "color": style["color"]}
        for infinite, fill in ((value == np.inf, "full"), (finite & (high == np.inf), "none")):
            if infinite.any():
                height = np.full(infinite.sum(), 1 + 0.025 * len(lines))
                ax.plot(at[infinite], height, "^", fillstyle=fill, **top)
    if not np.isfinite(rows).any():
        ax.set_yticks([])
    ax.set(xlabel=literal(name), ylabel=title)
    if labels[0]:
        add_legend(ax, lines)
    return ax


def heatmap(study: Study, metric: str | None = None, *, ax: Any = None) -> Any:
    """`sweep`'s statistic over two swept names: the first runs up, and the second across."""
    from matplotlib import colormaps, colors

    estimate, title = _measure("heatmap", study, metric, resamples=1)
    if len(study.grid) != 2:
        raise ValueError(
            f"heatmap: the study swept {list(study.sweep)}, not two names. Fix the others with "
            "`study.at(name=value)`."
        )
    values, ax = np.ma.masked_invalid(estimate.value), axes_or_new(ax)
    is_rate = title == _TITLES["success_rate"]
    norm = colors.Normalize(0, 1) if is_rate else colors.Normalize()
    if not is_rate and scale_for(estimate.value)["value"] == "log":
        norm = colors.LogNorm()
    palette = colormaps["viridis"].with_extremes(bad="0.85")
    image = ax.imshow(values, palette, norm, aspect="auto", origin="lower")
    ax.figure.colorbar(image, ax=ax, label=title, ticks=None if values.count() else [])
    for axis, (name, labels) in zip((ax.yaxis, ax.xaxis), study.grid, strict=True):
        shown = range(0, len(labels), -(-len(labels) // 10))
        texts = [
            f"{labels[i]:.3g}" if type(labels[i]) is float else literal(labels[i]) for i in shown
        ]
        axis.set_ticks(shown, texts)
        axis.set_label_text(literal(name))
    for cell in np.ndindex(values.shape) if values.size <= _MOST_CELL_LABELS else ():
        value = estimate.value[cell]
        color = "white" if np.isfinite(value) and norm(value) < 0.55 else "black"
        digits = f"{value:.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"
        ax.text(*cell[::-1], digits, ha="center", va="center", color=color, fontsize="small")
    return ax
