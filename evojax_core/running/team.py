"""The devices and processes that share a study."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh

from evojax_core.core import checks
from evojax_core.core.chunks import POPULATION_AXIS

OTHER_FAILED = "Another process failed; see its output."
_PIECE_BYTES = 2**26


class Team:
    """With `split="runs"` process p does the jobs p, p + processes, ..., on its own devices.

    With "population" every device does every job, and evaluates its share of each batch.
    """

    def __init__(self, owner: str, devices: Any, split: str) -> None:
        if split not in ("runs", "population"):
            raise ValueError(checks.complaint(owner, "split", split, "Pass 'runs' or 'population'"))
        self.is_default = devices is None
        devices = jax.devices() if devices is None else devices
        devices = [devices] if isinstance(devices, jax.Device) else devices
        fix = "Pass a list of different devices, such as jax.devices()[:2]"
        is_list = isinstance(devices, Sequence) and all(isinstance(d, jax.Device) for d in devices)
        if not (is_list and 0 < len(devices) == len(set(devices))):
            raise TypeError(checks.complaint(owner, "devices", devices, fix))
        processes = {device.process_index for device in devices}
        if processes not in ({jax.process_index()}, set(range(jax.process_count()))):
            fix = "Pass devices of this process alone, or some of every process"
            raise ValueError(checks.complaint(owner, "devices", devices, fix))
        self.devices, self.by_population = list(devices), split == "population"
        self.processes = len(processes)
        self.rank = jax.process_index() if self.processes > 1 else 0

    @staticmethod
    def alone() -> "Team":
        """This process's default device."""
        team = Team("run", jax.local_devices()[0], "runs")
        team.is_default = True
        return team

    @property
    def shares(self) -> int:
        """How many devices evaluate each batch."""
        return len(self.devices) if self.by_population else 1

    @property
    def stride(self) -> int:
        """How many processes divide the jobs."""
        return 1 if self.by_population else self.processes

    @property
    def own(self) -> slice:
        """The jobs of this process."""
        return slice(self.rank % self.stride, None, self.stride)

    def mesh(self, most: int) -> Mesh | None:
        """The devices for one program, or None to leave a single device to JAX's defaults."""
        devices = self.devices
        if not self.by_population:
            devices = [d for d in devices if d.process_index == jax.process_index()][:most]
        if self.is_default and len(devices) == 1:
            return None
        axis = POPULATION_AXIS if self.by_population else "runs"
        return Mesh(np.array(devices), (axis,), axis_types=(AxisType.Auto,))

    def share(self, array: Any) -> Any:
        """[processes, *shape]: every process's `array`. All must call this together."""
        array = np.asarray(array)
        if self.processes == 1 or array.size == 0:
            return np.broadcast_to(array, (self.processes, *array.shape))
        # As bytes, since JAX would round 64-bit numbers, and in pieces that fit on a device.
        content = array.ravel().view(np.uint8)
        pieces = np.split(content, range(_PIECE_BYTES, len(content), _PIECE_BYTES))
        content = np.concatenate(list(map(multihost_utils.process_allgather, pieces)), 1)
        return content.view(array.dtype).reshape(self.processes, *array.shape)

    def collect(self, tree: Any) -> list[Any]:
        """The `tree` of each process that has jobs of its own. Leaves may differ in length."""
        if self.stride == 1:
            return [tree]
        structure: Any
        leaves, structure = jax.tree.flatten(jax.tree.map(np.asarray, tree))
        sizes = self.share(np.array([leaf.nbytes for leaf in leaves], np.int64))
        parts = [leaf.ravel().view(np.uint8) for leaf in leaves]
        padding = np.zeros(sizes.sum(1).max() - sizes[self.rank].sum(), np.uint8)
        return [
            structure.unflatten(
                part.view(leaf.dtype).reshape(_free_length(leaf))
                for part, leaf in zip(np.split(content, np.cumsum(own)), leaves, strict=False)
            )
            for content, own in zip(
                self.share(np.concatenate([*parts, padding])), sizes, strict=True
            )
        ]

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """If the block fails on one process it fails on all, so that none is left waiting."""
        try:
            yield
        except Exception:
            self.share(True)
            raise
        if self.share(False).any():
            raise RuntimeError(OTHER_FAILED)


def _free_length(leaf: Any) -> tuple[int, ...]:
    return (-1, *leaf.shape[1:]) if leaf.ndim and math.prod(leaf.shape[1:]) else leaf.shape
