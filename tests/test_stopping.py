"""Stopping rules, the clock, Ctrl-C and the progress bar."""

import io
import signal
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_identical, rows

import evojax_core as ec
from evojax_core import problems, stopping
from evojax_core.running import compiled_worker, progress

ONEMAX = problems.OneMax(30)
EA, GA = ec.OnePlusOne(ONEMAX.space), ec.GA(ONEMAX.space, population=6)


def test_generations_count_batches_even_if_all_fail():
    result = ec.run(GA, ONEMAX, 0, stop=stopping.Generations(7))
    assert (result.state.generation, result.status) == (7, ec.Status.GENERATIONS)
    failed = ec.run(EA, lambda x: jnp.nan, 0, stop=stopping.Generations(7))
    assert (failed.evaluations, failed.status) == (7, ec.Status.ALL_FAILED)


@pytest.mark.parametrize("tolerance", [0, 1])
def test_plateau_equals_a_replay_of_the_curve(tolerance):
    rule, monitors = stopping.Plateau(9, tolerance=tolerance), {"t": ec.Trace("best")}
    study = ec.study(EA, ONEMAX, 0, runs=40, chunk=8, stop=rule, monitors=monitors)
    assert (study.status == ec.Status.PLATEAU).all()
    for curve, length in zip(np.asarray(study.logs["t"]["best"]), study.evaluations, strict=True):
        anchor = now = 0
        while now - anchor < 9:
            now += 1
            anchor = now if curve[now] > curve[anchor] + tolerance else anchor
        assert length == now + 1


@pytest.mark.parametrize(
    ("algorithm", "problem", "threshold"),
    [(ec.DE(ec.Box(-1, 1, 2)), problems.Sphere(2), 1e-3), (ec.CompactGA(ONEMAX.space), ONEMAX, 5)],
)
def test_lost_diversity_fires_at_the_first_crossing(algorithm, problem, threshold):
    monitors = {"t": ec.Trace("diversity")}
    result = ec.run(
        algorithm, problem, 0, stop=stopping.LostDiversity(threshold), monitors=monitors
    )
    curve = result.logs["t"]["diversity"][: result.logs["t"].size]
    assert result.status == ec.Status.LOST_DIVERSITY
    assert curve[-1] <= threshold < curve[:-1].min()


def test_a_users_rule_among_others_and_under_vmap():
    rules = [
        stopping.LostDiversity(),  # a single parent has none to lose
        lambda run: run.best_x[:6].all() & (run.evaluations > 20),
        stopping.Generations(60),
    ]
    study = ec.study(EA, ONEMAX, 0, runs=50, stop=rules)
    by_rule = study.status == ec.Status.USER_RULE
    assert 0 < by_rule.sum() < 50
    assert (by_rule == study.best_x[:, :6].all(1)).all()
    assert (study.evaluations[~by_rule] == 60).all()
    mapped = jax.vmap(lambda index: ec.run(EA, ONEMAX, 0, stop=rules, index=index))(jnp.arange(50))
    assert_identical(mapped, study)


def test_wall_time_shares_itself_between_runs_that_nothing_else_ends():
    study = ec.study(EA, ONEMAX, 0, runs=5000, stop=stopping.WallTime(0))
    assert (study.status == ec.Status.WALL_TIME).all()
    assert study.evaluations.min() == study.evaluations.max() > 0


def press_ctrl_c(monkeypatch, at_slice, presses=1):
    work, slices = compiled_worker.CompiledWorker.work, iter(range(10**9))

    def pressed(self, interrupts):
        for _ in range(presses if next(slices) == at_slice else 0):
            signal.raise_signal(signal.SIGINT)
        self._steps = 100
        work(self, interrupts)

    monkeypatch.setattr(compiled_worker.CompiledWorker, "work", pressed)


@pytest.fixture
def _keyboard():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


SWEPT = {
    "runs": 40,
    "chunk": 8,
    "budget": 5000,
    "target": 30,
    "sweep": {"mutation.rate": [0.03, 0.05]},
}


@pytest.mark.usefixtures("_keyboard")
def test_ctrl_c_gives_back_what_has_finished(monkeypatch):
    whole = ec.study(EA, ONEMAX, 0, **SWEPT)
    press_ctrl_c(monkeypatch, 8)
    with pytest.warns(UserWarning, match=r"stopped with \d+ of 80 runs finished"):
        study = ec.study(EA, ONEMAX, 0, **SWEPT)
    assert set(study.status.ravel()) == {
        ec.Status.TARGET,
        ec.Status.INTERRUPTED,
        ec.Status.NOT_STARTED,
    }
    assert_identical(rows(study, study.hit), rows(whole, study.hit))
    first, second = study.summary().rows
    assert abs(first["runs"] - second["runs"]) <= 1
    assert first["runs"] == np.count_nonzero(study.evaluations[0]) < 40
    assert study.to_frame()["best_fitness"].isna().sum() == 80 - first["runs"] - second["runs"]


@pytest.mark.usefixtures("_keyboard")
def test_a_second_ctrl_c_raises(monkeypatch):
    press_ctrl_c(monkeypatch, 2, presses=2)
    with pytest.raises(KeyboardInterrupt):
        ec.study(EA, ONEMAX, 0, **SWEPT)


@pytest.mark.parametrize(
    ("is_terminal", "asked", "shown"), [(1, None, 1), (0, None, 0), (0, True, 1), (1, False, 0)]
)
def test_the_bar_shows_only_to_a_viewer(monkeypatch, is_terminal, asked, shown):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    ec.study(EA, ONEMAX, 0, progress=asked, **SWEPT)
    wanted = ("100%", "80/80 runs", "evaluations/s", "00:00 left")
    assert all(part in screen.getvalue() for part in wanted) if shown else screen.getvalue() == ""


def test_time_left_follows_the_mean_length_of_runs(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    bar = progress.Progress(True, runs=100, most=1e9, seconds=None)
    bar.show(0, 0)
    now[0] = 10.0
    bar.show(20, 5000)
    bar.close()
    assert "20/100 runs, 00:10, 500 evaluations/s, 00:40 left" in capsys.readouterr().err
