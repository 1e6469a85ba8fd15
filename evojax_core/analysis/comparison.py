"""Whether one algorithm or setting beats another."""

import itertools
from typing import Any

import numpy as np

from evojax_core.analysis.sample import Sample, label_text, samples
from evojax_core.core import checks
from evojax_core.core.status import Status
from evojax_core.running.table import Table


def compare(studies: Any, target: float | None = None, *, alpha: float = 0.05) -> Table:
    """Test each pair of points that share a problem, with Mann and Whitney's rank test.

    Both are judged at `budget`, the least at which a run of either was censored. Runs that hit
    the target by then rank by their hitting time, and the others follow by their best fitness.

    Args:
        studies: A study, or a dict of studies by name.
        target: By default the studies' own; without any, only the fitness counts.
        alpha: The chance of naming a wrong winner anywhere in the table.

    Returns:
        For each pair: "A12", the probability that a run of the first beats one of the second,
        with ties as halves; the two-sided "p"; "p (Holm)", corrected for all the table's pairs;
        and the "better" one, if that is below `alpha`.
    """
    from scipy.stats import mannwhitneyu  # slow to import

    alpha = checks.as_number("compare", "alpha", alpha, 0, 1, exclusive=True)
    groups: dict[Any, list[Sample]] = {}
    for sample in samples("compare", studies):
        if sample.started.any():
            groups.setdefault(tuple(_split(sample)[0].items()), []).append(sample)
    rows: list[dict[str, Any]] = []
    for a, b in (pair for group in groups.values() for pair in itertools.combinations(group, 2)):
        budget, first, second = _ranks(a, b, target)
        test = mannwhitneyu(second, first)
        names = [label_text(_split(sample)[1]) for sample in (a, b)]
        all_tied = np.ptp(np.append(first, second)) == 0
        rows.append(
            _split(a)[0]
            | {"first": names[0], "second": names[1], "budget": budget}
            | {"A12": float(test.statistic) / (len(first) * len(second))}
            | {"p": 1.0 if all_tied else float(test.pvalue)}
        )
    if not rows:
        raise ValueError(
            "compare: no two points share a problem. Pass a study of several algorithms or "
            "settings, or a dict of studies."
        )
    for row, corrected in zip(rows, holm([row["p"] for row in rows]), strict=True):
        better = row["first" if row["A12"] > 0.5 else "second"] if corrected < alpha else ""
        row |= {"p (Holm)": float(corrected), "better": better}
    return Table.of(rows)


def holm(p_values: Any) -> Any:
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def _split(sample: Sample) -> tuple[dict[str, Any], dict[str, Any]]:
    """The labels that set the task, and those that set the solver."""
    task = ("problem", "target", "budget")
    posed = {k: v for k, v in sample.labels.items() if k.partition(".")[0] in task}
    return posed, {k: v for k, v in sample.labels.items() if k not in posed}


def _ranks(a: Sample, b: Sample, target: Any) -> tuple[int, Any, Any]:
    """The common budget, and each side's ranks there, with 0 for the best."""
    if a.case.maximize != b.case.maximize or (target is None and a.case.target != b.case.target):
        raise ValueError(
            f"compare: {a.name} and {b.name} differ in their direction or target. Compare studies "
            "of one problem, and pass a `target` that both tried to reach."
        )
    has_target = target is not None or a.case.target is not None
    sides: list[Any] = [
        (s, *(s.hitting(target) if has_target else (s.lengths, np.zeros_like(s.cut))))
        for s in (a, b)
    ]
    budget = int(max(a.lengths.max(), b.lengths.max()))
    for sample, times, hit in sides:
        censored = (sample.cut | (sample.runs.status == Status.BUDGET)) & sample.started & ~hit
        budget = int(times[censored].min(initial=budget))
    # Without the fitness at that budget, runs that missed the target tie.
    by_fitness = not has_target or (a.can_rewind(budget) and b.can_rewind(budget))
    keys = []
    for sample, times, hit in sides:
        in_time = hit & (times <= budget)
        costs: Any = sample.best_by([budget])[:, 0] if by_fitness else 0.0
        keys.append(np.stack([~in_time, np.where(in_time, times, costs)], 1)[sample.started])
    ranks = np.unique(np.concatenate(keys), axis=0, return_inverse=True)[1].ravel()
    return budget, ranks[: len(keys[0])], ranks[len(keys[0]) :]
