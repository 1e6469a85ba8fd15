"""What all plots share. matplotlib is optional, so it is imported on use."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evojax_core.running.table import text

DASHES = ("-", "--", ":", "-.")


def axes_or_new(ax: Any) -> Any:
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1] if ax is None else ax


def literal(label: Any) -> str:
    """A user's text, with nothing in it read as mathematics."""
    return text(label).replace("$", r"\$")


def styles(labels: Sequence[Mapping[str, Any]], ax: Any) -> list[dict[str, str]]:
    """A colour for each value of the first name and a dash for the rest, if there are enough."""
    values = [tuple(label.values()) for label in labels]
    firsts, rests = (
        list(dict.fromkeys(v[part] for v in values)) for part in (np.s_[:1], np.s_[1:])
    )
    if len(rests) <= len(DASHES) and len(firsts) <= 10:
        pairs = [(firsts.index(v[:1]), rests.index(v[1:])) for v in values]
    else:
        pairs = [(i % 10, i // 10 % len(DASHES)) for i in range(len(values))]
    used = len({str(line.get_color()) for line in ax.get_lines()})
    return [{"color": f"C{used + color}", "linestyle": DASHES[dash]} for color, dash in pairs]


def add_legend(ax: Any, lines: Sequence[Any]) -> None:
    """Lists `lines` even if their labels start with an underscore, after those already listed."""
    listed = [line for line in ax.get_lines() if not line.get_label().startswith("_child")]
    handles = list(dict.fromkeys(itertools.chain(listed, lines)))
    ax.legend(handles, [line.get_label() for line in handles], fontsize="small")


def scale_for(values: Any) -> dict[str, Any]:
    """Arguments for `set_xscale` or `set_yscale`: logarithmic if the values span decades."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if not positive.size or values.min() < 0 or positive.max() < 10 * positive.min():
        return {"value": "linear"}
    if values.min() > 0:
        return {"value": "log"}
    decades = np.log10(positive.max()) - np.log10(positive.min())
    return {"value": "symlog", "linthresh": positive.min(), "linscale": max(decades / 8, 1)}
