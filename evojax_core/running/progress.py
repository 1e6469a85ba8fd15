"""The progress bar."""

import sys
import time

from tqdm import tqdm

_DELAY_SECONDS = 1.0


def _has_viewer() -> bool:
    stream = sys.stderr
    return stream is not None and (stream.isatty() or "ipykernel" in type(stream).__module__)


class Progress:
    """`most` is the sum of all runs' budgets, and `seconds` the limit on wall time, if any."""

    def __init__(self, shown: bool | None, runs: int, most: float, seconds: float | None) -> None:
        self._runs, self._most, self._seconds = runs, most, seconds
        self._start = time.monotonic()
        self._first: tuple[float, float] | None = None
        self._bar = tqdm(
            total=1.0,
            bar_format="{percentage:3.0f}%|{bar}| {desc}",
            disable=not (_has_viewer() if shown is None else shown),
            delay=_DELAY_SECONDS if shown is None else 0,
            miniters=0,
            dynamic_ncols=True,
        )

    def show(self, finished: float, evaluations: float) -> None:
        if self._bar.disable:
            return
        now = time.monotonic()
        # The rate counts from the first report, after compiling and after any earlier sitting.
        self._first = self._first or (now, evaluations)
        rate = (evaluations - self._first[1]) / max(now - self._first[0], 1e-9)
        # Runs in progress count towards the mean length, so quick ones do not mislead.
        expected = min(self._most, self._runs * evaluations / finished) if finished else self._most
        share = evaluations / expected
        left = (expected - evaluations) / rate if rate else None
        if self._seconds and finished < self._runs:
            share = max(share, (now - self._start) / self._seconds)
            left = min(left or self._seconds, self._start + self._seconds - now)
        parts = [f"{finished:.0f}/{self._runs} runs", tqdm.format_interval(now - self._start)]
        if rate and left is not None:
            parts += [f"{tqdm.format_sizeof(rate)} evaluations/s"]
            parts += [f"{tqdm.format_interval(max(left, 0))} left"]
        self._bar.set_description_str(", ".join(parts), refresh=False)
        self._bar.update(min(share, 1.0) - self._bar.n)

    def close(self) -> None:
        self._bar.close()
