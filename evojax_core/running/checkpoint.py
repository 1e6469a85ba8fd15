"""Snapshots of a study in progress."""

import dataclasses
import pathlib
import time
from typing import Any

import jax
import numpy as np

from evojax_core.core.struct import Struct, static
from evojax_core.running.ledger import Ledger
from evojax_core.running.result import Result
from evojax_core.running.team import Team
from evojax_core.storage import archive
from evojax_core.storage.configuration import Configuration
from evojax_core.storage.shelf import Shelf
from evojax_core.storage.structure import refilled

SAVED, SNAPSHOT = "saved", "snapshot"

_SHORTEST_GAP, _LONGEST_GAP = 1.0, 60.0
_MOST_TIME_SHARE = 0.05


class Snapshot(Struct):
    """The ledger, and each process's lanes in the part in progress. `single` marks a `run`."""

    ledger: Ledger
    part: int
    workers: list[Any]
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


def read_latest(shelf: Shelf, configuration: Configuration | None) -> tuple[Any, Configuration]:
    *older, latest = shelf.numbers()
    try:
        return archive.read(shelf.path(latest), configuration)
    except archive.DamagedError as error:
        if older:
            error.add_note(f"Move it away to go on from {shelf.path(older[-1]).name}.")
        raise


class Checkpoint:
    """Every process reads the folder, and the first one writes it."""

    def __init__(self, folder: pathlib.Path, configuration: Configuration, team: Team) -> None:
        self._shelf, self._configuration, self._team = Shelf(folder, SNAPSHOT), configuration, team
        self._number = -1
        self._start = self._due = time.monotonic()

    def restore(self, snapshot: Snapshot) -> Snapshot:
        """The latest snapshot, or else this one. It saves at once, to prove that it can."""
        folder = self._shelf.folder
        with self._team.together():
            if Shelf(folder, SAVED).numbers():
                raise ValueError(f"{folder} holds a value from `save`. Choose another checkpoint.")
            if numbers := self._shelf.numbers():
                self._number = numbers[-1]
                stored, _ = read_latest(self._shelf, self._configuration)
                snapshot = stored.replace(ledger=refilled(snapshot.ledger, stored.ledger))
        if np.ptp(self._team.share(self._number)):
            raise ValueError(
                f"The processes see different files in {folder}. Pass a shared folder."
            )
        with self._team.together():
            if snapshot.part < len(snapshot.ledger.sheets):
                self.save(snapshot)
        return snapshot

    @property
    def due(self) -> bool:
        return self._team.rank == 0 and time.monotonic() >= self._due

    def save(self, snapshot: Snapshot, start: float | None = None) -> None:
        """`start` is when making the snapshot began."""
        start = start or time.monotonic()
        if self._team.rank == 0:
            self._shelf.write(self._number + 1, snapshot, self._configuration, keep=2)
        self._number += 1
        now = time.monotonic()
        gap = min(max((now - self._start) / 10, _SHORTEST_GAP), _LONGEST_GAP)
        self._due = now + max(gap, (now - start) / _MOST_TIME_SHARE)
