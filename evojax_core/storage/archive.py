"""One pytree in one orbax checkpoint. docs/storage.md describes the format."""

import json
import logging
import pathlib
import zlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from evojax_core.core.keys import unwrap_keys, wrap_keys
from evojax_core.storage import structure
from evojax_core.storage.configuration import Configuration, require_same

FORMAT = 1


class DamagedError(ValueError):
    pass


def _checkpointer() -> Any:
    import orbax.checkpoint as ocp  # slow to import

    # A process reads or writes by itself, and waits for no other.
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})
    # With OCDBT, a path that holds `[` gives a checkpoint that cannot be read back.
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone, use_ocdbt=False)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _checksum(array: Any) -> int:
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def _header_checksum(header: dict[str, Any]) -> int:
    content = {name: value for name, value in header.items() if name != "crc32"}
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def write(path: pathlib.Path, tree: Any, configuration: Configuration) -> None:
    """Write a new folder, which appears only once it is whole."""
    if jax.process_index():
        raise RuntimeError(
            f"{path} was not written: with `jax.distributed`, orbax writes only from process 0. "
            "Save there, or checkpoint one study that all processes share."
        )
    tree = unwrap_keys(tree)
    entries: list[dict[str, Any]] = []
    arrays = {"format": np.array(FORMAT)}  # orbax refuses a checkpoint without arrays
    for number, (keys, leaf) in enumerate(jax.tree.leaves_with_path(tree)):
        place = jax.tree_util.keystr(keys)
        if type(leaf) in (bool, int, float) or isinstance(leaf, str):
            entries.append({"path": place, "value": leaf})
            continue
        array = np.asarray(leaf)
        if np.ma.is_masked(leaf):
            raise TypeError(f"save: value{place} is masked. Pass its data and its mask apart.")
        if not (array.dtype == bool or jnp.issubdtype(array.dtype, jnp.number)):
            raise TypeError(f"save: value{place} is {leaf!r}. Pass arrays, numbers or strings.")
        array = array.astype(jnp.dtype(array.dtype.name), copy=False)  # the native byte order
        entries.append(
            {"path": place, "shape": list(array.shape), "dtype": array.dtype.name}
            | {"jax": isinstance(leaf, jax.Array), "crc32": _checksum(array)}
        )
        if array.size:
            arrays[str(number)] = array
    header = {"evojax_core": FORMAT, "configuration": configuration, "leaves": entries}
    header["structure"] = structure.encode(tree)
    header["crc32"] = _header_checksum(header)
    logging.getLogger("absl").addFilter(_is_news)
    try:
        _checkpointer().save(path, arrays, custom_metadata=header)
    except (OSError, ValueError) as error:
        raise OSError(f"{path} cannot be written: {error}. Nothing was removed.") from error
    finally:
        logging.getLogger("absl").removeFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """orbax warns at each save that OCDBT is off."""
    return "Skipping merge of OCDBT" not in str(record.msg)


def read(
    path: pathlib.Path, configuration: Configuration | None = None, like: Any = None
) -> tuple[Any, Configuration]:
    """The pytree and its configuration, which must agree with `configuration` if that is given."""
    damaged = f"{path} is damaged, or evojax_core did not write it"
    try:
        header = _checkpointer().metadata(path).custom_metadata
        version = header["evojax_core"]
    except Exception as error:  # orbax has no common class for these
        raise DamagedError(f"{damaged}: its header cannot be read. Nothing was changed.") from error
    if version > FORMAT:
        raise ValueError(f"{path} has format {version}, not {FORMAT}. Upgrade evojax_core.")
    if header.get("crc32") != _header_checksum(header):
        raise DamagedError(f"{damaged}: its header has a wrong checksum. Nothing was changed.")
    if configuration is not None:
        require_same(path, header["configuration"], configuration)
    try:
        arrays = _checkpointer().restore(path)
        leaves = [_leaf(entry, arrays.get(str(i))) for i, entry in enumerate(header["leaves"])]
    except Exception as error:
        raise DamagedError(f"{damaged}: its arrays cannot be read. Nothing was changed.") from error
    if like is None:
        tree = structure.decode(header["structure"], iter(leaves))
    else:
        tree = _in_containers_of(like, path, header, leaves)
    return wrap_keys(tree), header["configuration"]


def _leaf(entry: dict[str, Any], stored: Any) -> Any:
    if "value" in entry:
        return entry["value"]
    dtype = jnp.dtype(entry["dtype"])
    array = np.zeros(entry["shape"], dtype) if 0 in entry["shape"] else np.asarray(stored)
    if _checksum(array) != entry["crc32"]:
        raise ValueError(f"The checksum of value{entry['path']} is wrong.")
    # Without x64, JAX would round a float64 array.
    fits = jax.dtypes.canonicalize_dtype(dtype) == dtype
    return jnp.asarray(array) if entry["jax"] and fits else array


def _in_containers_of(like: Any, path: pathlib.Path, header: Any, leaves: list[Any]) -> Any:
    containers: Any
    pairs, containers = jax.tree.flatten_with_path(unwrap_keys(like))
    wanted = {jax.tree_util.keystr(keys): np.shape(leaf) for keys, leaf in pairs}
    found = {entry["path"]: leaf for entry, leaf in zip(header["leaves"], leaves, strict=True)}
    for place in wanted | found:
        shape = np.shape(found[place]) if place in found else "nothing"
        if wanted.get(place, "nothing") != shape:
            raise ValueError(
                f"load: at value{place}, {path} has {shape} and `like` has "
                f"{wanted.get(place, 'nothing')}. Pass a pytree of the same form."
            )
    given = structure.constants_in(structure.encode(unwrap_keys(like)))
    for (name, stored), (_, own) in zip(
        structure.constants_in(header["structure"]), given, strict=False
    ):
        if repr(stored) != repr(own):
            raise ValueError(
                f"load: {path} has {name}={stored}, and `like` has {own}. Drop `like`."
            )
    return containers.unflatten(found[place] for place in wanted)
