"""Every later release opens what format 1 stored. Never write `format_1.zip` again.

Beside each saved value, the archive has its leaves by path, in NumPy's own format.
"""

import json
import pathlib
import shutil

import jax
import numpy as np
import pytest

import evojax_core as ec
from evojax_core import problems
from evojax_core.core.keys import unwrap_keys

# The code of functions cannot be compared with that of another build.
pytestmark = pytest.mark.filterwarnings("ignore:.*was written by evojax_core")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    shutil.unpack_archive(pathlib.Path(__file__).with_name("format_1.zip"), folder)
    return folder


@pytest.mark.parametrize("name", ["states", "state", "result", "study", "unfinished"])
def test_every_leaf_is_there(folder, name):
    value = unwrap_keys(ec.load(folder / name))
    found = {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(value)}
    expected = np.load(folder / f"{name}.npz")
    assert len(expected) > 3
    for path, leaf in expected.items():
        np.testing.assert_array_equal(np.asarray(found[path], float), leaf, path)


def test_states_have_their_classes_and_one_goes_on(folder):
    states, classes = ec.load(folder / "states"), json.loads((folder / "classes.json").read_text())
    assert {name: type(state).__name__ for name, state in states.items()} == classes
    assert all(isinstance(state, ec.State) for state in states.values())
    cma = ec.CMAES(ec.Real([1.0, 2.0]), sigma=0.5)
    state = ec.load(folder / "state", cma)
    batch = cma.ask(0, state)
    assert cma.tell(0, state, batch, batch.x.sum(1)).generation == 4
    with pytest.raises(ValueError, match=r"sigma was 0\.5"):
        ec.load(folder / "state", cma.replace(sigma=1))


def test_results_can_still_be_analysed(folder):
    result, table = ec.load(folder / "result")
    assert (result.evaluations, result.logs["trace"]["frequencies"].shape) == (20, (8, 5))
    assert table.count.sum() == result.logs["gap"].pooled().count.sum() == 9
    study = ec.load(folder / "study")
    assert (study.sweep, study.best_x[1].shape) == ({"problem.n": (4, 6)}, (3, 6))
    assert study.configuration["algorithm"] == "OnePlusOne"
    np.testing.assert_array_equal(ec.analysis.ert(study).value, study.hitting_time.mean(1))
    assert (ec.analysis.success_rate(study, 3).value == 1).all()


def test_an_unfinished_study_goes_on(folder, tmp_path):
    before = ec.load(folder / "unfinished")
    done = before.status == ec.Status.BUDGET
    assert set(before.status) == {ec.Status.BUDGET, ec.Status.INTERRUPTED, ec.Status.NOT_STARTED}
    problem = problems.OneMax(5)
    checkpoint = shutil.copytree(folder / "unfinished", tmp_path / "checkpoint")
    options = {"runs": 6, "budget": 30, "chunk": 2, "monitors": {"gap": ec.Drift(levels=6)}}
    study = ec.study(ec.OnePlusOne(problem.space), problem, 0, checkpoint=checkpoint, **options)
    assert (study.evaluations == 30).all()
    assert (study.logs["gap"].steps == 29).all()
    assert (study.best_fitness >= before.best_fitness).all()
    np.testing.assert_array_equal(study.logs["gap"].recent[done], before.logs["gap"].recent[done])
