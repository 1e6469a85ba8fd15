"""A study as a plain-text table."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evojax_core.core.status import Status


def summary_row(
    has_target: bool,
    fitness: Any,
    evaluations: Any,
    failures: Any,
    status: Any,
    hit: Any,
    hitting_time: Any,
) -> dict[str, str]:
    """The statistics of the runs at one point."""
    row = {"runs": str(len(status))}
    if has_target:
        # Censored runs add their evaluations, but no success.
        expected = hitting_time.sum(dtype=np.int64) / hit.sum() if hit.any() else np.inf
        row |= {"hits": str(hit.sum()), "ERT": f"{expected:.1f}"}
    found = np.sort(fitness[status != Status.ALL_FAILED].astype(np.float64))
    quartiles = (
        np.quantile(found, [0.25, 0.5, 0.75], method="nearest") if len(found) else [np.nan] * 3
    )
    endings = collections.Counter(Status(code).name.lower() for code in status).most_common()
    return row | {
        "median best": f"{quartiles[1]:.6g}",
        "quartiles": f"{quartiles[0]:.4g} to {quartiles[2]:.4g}",
        "mean evaluations": f"{evaluations.mean(dtype=np.float64):.1f}",
        "failures": str(failures.sum(dtype=np.int64)),
        "ended by": ", ".join(f"{name} {count}" for name, count in endings),
    }


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """Rows with the same keys, under those keys as headings."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
