"""Snapshots of a study in progress. Each process keeps its own in one shared or separate folder."""

import dataclasses
import pathlib
import time
from typing import Any

import jax

from evojax_core.core.struct import Struct, static
from evojax_core.running.ledger import Ledger
from evojax_core.running.result import Result
from evojax_core.running.team import Team
from evojax_core.storage import archive
from evojax_core.storage.configuration import Configuration
from evojax_core.storage.shelf import Shelf

SAVED = "saved"

_SHORTEST_GAP, _LONGEST_GAP = 1.0, 60.0
_MOST_TIME_SHARE = 0.05


class Snapshot(Struct):
    """The ledger, and the lanes of the part in progress. `single` marks a call of `run`."""

    ledger: Ledger
    part: int
    worker: Any
    single: bool = static()

    def outcome(self, configuration: Configuration, on_device: bool) -> Result:
        result: Result = self.ledger.study()
        if self.single:
            fields = {
                field.name: getattr(result, field.name) for field in dataclasses.fields(Result)
            }
            result = jax.tree.map(lambda leaf: leaf[0], Result(**fields))
            result = jax.device_put(result) if on_device else result
        result._set(configuration=configuration)
        return result


def snapshots(folder: pathlib.Path, rank: int) -> Shelf:
    return Shelf(folder, f"process-{rank}-snapshot")


def read_snapshot(shelf: Shelf, number: int, configuration: Configuration | None) -> Any:
    try:
        return archive.read(shelf.path(number), configuration)
    except archive.DamagedError as error:
        for older in [other for other in shelf.numbers() if other < number][-1:]:
            error.add_note(f"Move it away to go on from {shelf.path(older).name}.")
        raise


class Checkpoint:
    def __init__(self, folder: pathlib.Path, configuration: Configuration, team: Team) -> None:
        if Shelf(folder, SAVED).numbers():
            raise ValueError(f"{folder} holds a value from `save`. Choose another checkpoint.")
        self._shelf, self._configuration = snapshots(folder, team.rank), configuration
        self._team, self._number = team, -1
        self._start = self._due = time.monotonic()

    def restore(self, blank: Snapshot) -> Snapshot:
        """The latest snapshot, or `blank`. Unless all is done it saves, to prove that it can."""
        snapshot, numbers = blank, self._shelf.numbers()
        if numbers:
            self._number = numbers[-1]
            snapshot, _ = read_snapshot(self._shelf, self._number, self._configuration)
        # A kill may fall between the saves of two processes, so they go back to a common one.
        latest = self._team.share(self._number)
        common = int(latest.min())
        if latest.max() > common + 1:
            raise ValueError(
                f"The processes' latest snapshots in {self._shelf.folder} have the numbers "
                f"{latest.tolist()} (-1 for none). Give each process the folder that it had."
            )
        if self._number > common:
            snapshot = blank
            if common >= 0:
                snapshot, _ = read_snapshot(self._shelf, common, self._configuration)
            self._shelf.remove(self._number)
            self._number = common
        if snapshot.part < len(snapshot.ledger.sheets):
            self.save(snapshot)
        return snapshot

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, snapshot: Snapshot) -> None:
        start = time.monotonic()
        self._shelf.write(self._number + 1, snapshot, self._configuration, keep=2)
        self._number += 1
        now = time.monotonic()
        gap = min(max((now - self._start) / 10, _SHORTEST_GAP), _LONGEST_GAP)
        self._due = now + max(gap, (now - start) / _MOST_TIME_SHARE)
