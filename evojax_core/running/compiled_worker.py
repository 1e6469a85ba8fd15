"""Lanes whose objective is compiled with them."""

import functools
import time
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from evojax_core.running import lanes as on_device
from evojax_core.running.footprint import size_of
from evojax_core.running.interrupts import Interrupts
from evojax_core.running.width import patience
from evojax_core.running.worker import SLICE_SECONDS, Worker

_RETURNED_BYTES = 2**22
_MOST_GROWTH = 1024


@functools.partial(jax.jit, static_argnames=("mesh", "layout", "period", "keep"))
def _work(*arguments: Any, mesh: Mesh | None, layout: PartitionSpec, **settings: Any) -> Any:
    work: Any = functools.partial(on_device.work, **settings)
    if mesh is not None:
        layouts = PartitionSpec(), layout, layout, layout, PartitionSpec(), PartitionSpec()
        work = jax.shard_map(work, mesh=mesh, in_specs=layouts, out_specs=layout, check_vma=False)
    return work(*arguments)


class CompiledWorker(Worker):
    _steps = 1

    def work(self, interrupts: Interrupts) -> None:
        limit = patience(self.assignment.shapes.footprint, self.platform)
        counters = jax.device_get(self.lanes.replace(run=None))
        is_sparse = counters.sparse(limit) | (counters.running == 0)
        if is_sparse.all() and not any(map(len, self.waiting)):
            self.narrow(self.width // on_device.NARROWING)
        length = self.width
        if self.keep is not None:
            length = max(
                length, min(self.load, _RETURNED_BYTES // size_of(self.assignment.shapes.result))
            )
        start = time.perf_counter()
        lanes, displaced, taken, left = _work(
            self.plan,
            self.lanes,
            *self._queue(length),
            np.int32(self._steps),
            np.int32(limit),
            mesh=self.mesh,
            layout=self.layout,
            period=self.period,
            keep=self.keep,
        )
        done = self._steps - np.asarray(left).min()
        pace = done / (time.perf_counter() - start)
        self._account(displaced, np.asarray(taken))
        self.lanes = lanes
        steps = int(np.clip(pace * SLICE_SECONDS, 1, min(_MOST_GROWTH * self._steps, 2**30)))
        # Devices that exchange fitness must take the same number of steps.
        self._steps = int(self.team.share(steps).min()) if self.team.by_population else steps
