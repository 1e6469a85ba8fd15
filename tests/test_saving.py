"""`save` and `load`."""

import collections
import json
import pathlib
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax.core import FrozenDict
from helpers import assert_identical, key
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import evojax_core as ec
from evojax_core.storage.archive import _header_checksum
from evojax_core.testing.harness import history, step
from evojax_core.testing.registry import RANK_BASED, VALUE_BASED

ALGORITHMS = RANK_BASED | VALUE_BASED


def assert_same(a, b):
    assert jax.tree.structure(a) == jax.tree.structure(b)
    assert_identical(a, b)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_state(name, tmp_path):
    state = ALGORITHMS[name]().init(key())
    ec.save(tmp_path, state)
    assert_same(ec.load(tmp_path), state)


DTYPES = st.sampled_from(["bool", "uint8", "int64", "float16", "float32", "float64"])
LEAVES = arrays(DTYPES, array_shapes(min_dims=0, min_side=0, max_side=3))
LEAVES |= st.none() | st.integers() | st.floats() | st.text() | st.booleans()
TREES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text(), inner)
        | st.dictionaries(st.integers(), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=25)
@given(tree=TREES)
def test_any_plain_pytree(tree, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    ec.save(folder, tree)
    loaded = ec.load(folder)
    assert jax.tree.structure(loaded) == jax.tree.structure(tree)
    assert repr(jax.tree.leaves(loaded)) == repr(jax.tree.leaves(tree))


def test_keys_bfloat16_and_foreign_containers(tmp_path):
    params = FrozenDict({"w": jnp.ones((2, 3), jnp.bfloat16), "b": {"c": jnp.zeros(1)}})
    value = {"params": params, "keys": jax.random.split(jax.random.key(1, impl="rbg"))}
    ec.save(tmp_path, value)
    assert_same(ec.load(tmp_path, like=value), value)
    ordered = collections.OrderedDict(sorted(params.unfreeze().items()))
    assert_same(ec.load(tmp_path), value | {"params": ordered})
    with pytest.raises(ValueError, match=r"at value\['params'\]\['w'\].*\(2, 3\).*\(3,\)"):
        ec.load(tmp_path, like=value | {"params": params.copy({"w": jnp.ones(3)})})


def adam(rate=0.1, **options):
    return ec.OpenAIES(ec.Real({"w": jnp.ones(3)}), optimizer=optax.adam(rate), **options)


def go_on(folder):
    state = ec.load(folder, adam())
    for number in range(6, 11):
        state, _ = step(adam(), key(number), state)
    ec.save(folder, state, adam(), overwrite=True)


def test_five_steps_a_new_process_and_five_more(tmp_path):
    states = history(adam(), 10)
    ec.save(tmp_path, states[5], adam())
    command = f"import test_saving; test_saving.go_on({str(tmp_path)!r})"
    subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", command],
        check=True,
        cwd=pathlib.Path(__file__).parent,
    )
    assert_same(ec.load(tmp_path), states[10])
    with pytest.raises(ValueError, match="population was 128 and is now 64"):
        ec.load(tmp_path, adam(population=64))
    with pytest.raises(ValueError, match="code or data of the algorithm has changed"):
        ec.load(tmp_path, adam(0.2))


def test_nothing_is_replaced_by_accident(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    ec.save(tmp_path, [1])
    with pytest.raises(FileExistsError, match="overwrite=True"):
        ec.save(tmp_path, [2])
    for value in ([2, object()], ec.Trace(x=jnp.sum)):
        with pytest.raises(TypeError, match="save: "):
            ec.save(tmp_path, value, overwrite=True)
    with pytest.raises(ValueError, match="holds a value from `save`"):
        ec.run(ec.OnePlusOne(ec.Bits(3)), jnp.sum, 0, budget=1, checkpoint=tmp_path)
    assert ec.load(tmp_path) == [1]
    ec.save(tmp_path, [3], overwrite=True)
    assert ec.load(tmp_path) == [3]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "saved-1"]
    with pytest.raises(FileNotFoundError, match="holds nothing"):
        ec.load(tmp_path / "elsewhere")


def test_the_header_cannot_import_anything_and_a_later_format_is_refused(tmp_path):
    ec.save(tmp_path, optax.ScaleByScheduleState(np.array(3)))
    path = tmp_path / "saved-0" / "_CHECKPOINT_METADATA"
    metadata = json.loads(path.read_text())
    metadata["custom_metadata"]["structure"]["class"] = "this:Unknown"
    metadata["custom_metadata"]["crc32"] = _header_checksum(metadata["custom_metadata"])
    path.write_text(json.dumps(metadata))
    assert (ec.load(tmp_path).count, "this" in sys.modules) == (3, False)
    metadata["custom_metadata"]["evojax_core"] = 99
    path.write_text(json.dumps(metadata))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        ec.load(tmp_path)


def test_awkward_leaves_and_keys(tmp_path):
    value = {np.int64(1): np.arange(3, dtype=">f4"), np.int64(2): np.str_("text")}
    ec.save(tmp_path / "a", value)
    loaded = ec.load(tmp_path / "a")
    assert (loaded[1].tolist(), loaded[2]) == ([0, 1, 2], "text")
    with pytest.raises(TypeError, match="masked"):
        ec.save(tmp_path / "b", np.ma.masked_less([1, 2], 2))


def test_a_changed_header_is_noticed(tmp_path):
    ec.save(tmp_path, {"rate": 0.125})
    (header,) = tmp_path.glob("*/_CHECKPOINT_METADATA")
    header.write_text(header.read_text().replace("0.125", "0.126"))
    with pytest.raises(ValueError, match="wrong checksum"):
        ec.load(tmp_path)


def test_like_cannot_relabel_a_study(tmp_path):
    def study(sigmas):
        cma = ec.CMAES(ec.Real([1.0]))
        return ec.study(cma, lambda x: x[0], 0, runs=1, budget=4, sweep={"sigma": sigmas})

    ec.save(tmp_path, study(jnp.array([0.1, 0.5])))
    assert ec.load(tmp_path).at(sigma=0.1).configuration["call"] == "study"
    with pytest.raises(ValueError, match="has grid="):
        ec.load(tmp_path, like=study([1, 2]))
