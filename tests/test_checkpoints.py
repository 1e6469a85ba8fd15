"""A study survives being killed, and a checkpoint survives mistakes."""

import functools
import multiprocessing
import shutil
import time

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import assert_identical

import evojax_core as ec
from evojax_core import problems, stopping
from evojax_core.running import checkpoint, compiled_worker, worker
from evojax_core.storage import archive

SPHERE = problems.Sphere(3)


def long_study(folder=None):
    """Floats, refills and two compiled parts, so that any change of schedule would show."""
    rosenbrock = problems.Rosenbrock(4)
    options = {"runs": 100, "chunk": 16, "budget": 3000, "target": 1e-6, "checkpoint": folder}
    algorithms = [ec.CMAES(rosenbrock.space), ec.DE(rosenbrock.space)]
    return ec.study(algorithms, rosenbrock, 0, monitors={"i": ec.Improvements(50)}, **options)


def victim(folder, cache):
    import jax

    jax.config.update("jax_compilation_cache_dir", str(cache))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # Short slices and a save after each, so that most kills land inside a save.
    compiled_worker.SLICE_SECONDS, checkpoint.Checkpoint.due = 0.01, True
    save = checkpoint.Checkpoint.save

    def announced(self, snapshot, *rest):
        folder.with_suffix(f".save{self._number + 1}").touch()
        save(self, snapshot, *rest)

    checkpoint.Checkpoint.save = announced
    long_study(folder)


@pytest.mark.long
def test_sigkill_at_random_moments(tmp_path, request):
    whole, generator = long_study(), np.random.default_rng(0)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["evojax_core", "orbax.checkpoint"])
    for trial in range(request.config.getoption("kills")):
        folder, save = tmp_path / str(trial), generator.integers(12)
        process = context.Process(target=victim, args=(folder, tmp_path / "cache"))
        process.start()
        while process.is_alive() and not folder.with_suffix(f".save{save}").exists():
            time.sleep(0.002)
        time.sleep(generator.uniform(0, 0.08))
        process.kill()
        process.join()
        assert process.exitcode == -9
        assert_identical(long_study(folder), whole)
        assert len(list(folder.iterdir())) <= 2


def test_every_snapshot_resumes_to_the_same_floats(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled_worker, "patience", lambda *_: 1)
    widths, narrow, write = [], worker.Worker.narrow, archive.write
    monkeypatch.setattr(worker.Worker, "narrow", lambda w, n: widths.append(n) or narrow(w, n))

    def study(folder=None):
        options = {"runs": 20, "chunk": 8, "budget": 2000, "target": 1e-3, "checkpoint": folder}
        return ec.study(ec.DE(SPHERE.space, population=7), SPHERE, 0, **options)

    def write_and_copy(path, *rest):
        write(path, *rest)
        shutil.copytree(path, tmp_path / "copies" / path.name / path.name)

    whole = study()
    assert widths
    with monkeypatch.context() as patch:
        patch.setattr(archive, "write", write_and_copy)
        patch.setattr(checkpoint.Checkpoint, "due", True)
        patch.setattr(
            compiled_worker.CompiledWorker, "_steps", property(lambda _: 90, lambda *_: 0)
        )
        assert_identical(study(tmp_path / "first"), whole)
    copies = list((tmp_path / "copies").iterdir())
    assert len(copies) > 8
    for folder in copies:
        assert_identical(study(folder), whole)


def short_run(folder, key=0, shift=0.0, data=(1.0, 2, 3), rate=0.1, sigma=0.1, **options):
    weights = np.array(data, np.float32)

    def objective(x):
        return jnp.sum(weights * (x - shift) ** 2)

    es = ec.OpenAIES(ec.Real(jnp.ones(3)), population=4, sigma=sigma, optimizer=optax.sgd(rate))
    return ec.run(es, objective, key, checkpoint=folder, **{"budget": 40} | options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def _begun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("begun") / "ü 100% [1] #a?*"
    assert short_run(folder, stop=stopping.WallTime(0)).status == ec.Status.WALL_TIME
    return folder


@pytest.fixture
def begun(_begun, tmp_path):
    return shutil.copytree(_begun, tmp_path / _begun.name)


def test_a_run_goes_on_and_a_finished_one_is_only_read(begun):
    assert ec.load(begun).evaluations == 4
    result = short_run(str(begun))
    assert (result.status, result.evaluations) == (ec.Status.BUDGET, 40)
    before = contents(begun)
    assert_identical(short_run(begun), result)
    assert_identical(ec.load(begun), result)
    assert contents(begun) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sigma": 0.2}, "algorithm.sigma was 0.1 and is now 0.2"),
        ({"budget": 44}, "budget was 40 and is now 44"),
        ({"key": 1}, r"key was uint32 \[0, 0\] and is now uint32 \[0, 1\]"),
        ({"monitors": {"t": ec.Trace()}}, r"monitors was \[\] and is now \['t'\]"),
        ({"shift": 1e-9}, "the objective has changed"),
        ({"data": (1, 2, 4)}, "the objective has changed"),
        ({"rate": 0.2}, "the algorithm, a monitor"),
    ],
)
def test_another_configuration_is_refused(begun, change, message):
    before = contents(begun)
    with pytest.raises(ValueError, match=message):
        short_run(begun, **change)
    assert contents(begun) == before


@pytest.mark.long
def test_a_truncated_file_is_an_error_or_harmless(begun, tmp_path):
    whole, refusals = short_run(None), []
    for number, (path, data) in enumerate(sorted(contents(begun / "snapshot-1").items())[-8:]):
        folder = shutil.copytree(begun, tmp_path / str(number))
        (folder / path.relative_to(begun)).write_bytes(data[: len(data) // 2])
        before = contents(folder)
        try:
            assert_identical(short_run(folder), whole)
        except ValueError as error:
            refusals.append(
                "snapshot-1 is damaged" in str(error) and "snapshot-0" in error.__notes__[0]
            )
            assert contents(folder) == before
            shutil.rmtree(folder / "snapshot-1")
            assert_identical(short_run(folder), whole)
    assert refusals.count(True) == len(refusals) >= 4


def test_an_unwritable_folder_is_refused_before_any_evaluation(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(OSError, match="cannot be written"):
        ec.run(
            ec.DE(SPHERE.space), ec.Host(lambda x: 1 / 0), 0, budget=9, checkpoint=tmp_path / "file"
        )
    assert contents(tmp_path) == {tmp_path / "file": b"mine"}


def test_a_full_disk_keeps_the_last_snapshot_and_the_result(begun, monkeypatch):
    write = archive.write

    def once(path, *rest):
        if path.name != "snapshot-2":
            raise OSError("No space left on device")
        write(path, *rest)

    monkeypatch.setattr(archive, "write", once)
    with pytest.raises(OSError, match="No space") as caught:
        short_run(begun)
    assert_identical(caught.value.partial_result, short_run(None))
    assert ec.load(begun).evaluations == 4


@flax.struct.dataclass
class Layer:
    weight: jax.Array
    bias: jax.Array


def test_resuming_keeps_the_containers_of_other_libraries(tmp_path):
    def call(**options):
        cma = ec.CMAES(ec.Real(Layer(jnp.zeros(2), jnp.zeros(2))))
        return ec.study(cma, distance, 0, runs=2, budget=300, **options)

    def distance(x):
        return jnp.sum((x.weight - 5) ** 2 + (x.bias + 5) ** 2)

    call(checkpoint=tmp_path, stop=ec.stopping.WallTime(0))
    whole = call()
    assert_identical(call(checkpoint=tmp_path), whole)
    assert_identical(call(checkpoint=tmp_path), whole)
    np.testing.assert_array_equal(ec.load(tmp_path).best_x["weight"], whole.best_x.weight)


def test_the_settings_of_later_points_are_compared(tmp_path):
    def shifted(x, shift):
        return float(np.sum(x) + shift)

    def call(weight, shift):
        space = ec.Box(0, 1, 2)
        algorithms = {"a": ec.DE(space), "b": ec.DE(space, weight=weight)}
        hosts = [ec.Host(functools.partial(shifted, shift=value)) for value in (0, shift)]
        return ec.study(algorithms, hosts, 0, runs=1, budget=5, checkpoint=tmp_path)

    call(0.7, 1)
    with pytest.raises(ValueError, match=r"weight=0\.7 and is now algorithm\.weight=0\.9"):
        call(0.9, 1)
    with pytest.raises(ValueError, match=r"shift'\]=1 and is now .*shift'\]=2"):
        call(0.7, 2)
