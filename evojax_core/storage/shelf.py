"""A folder of numbered archives, so that saving again never endangers the last save."""

import os
import pathlib
import re
import shutil
from typing import Any

from evojax_core.core import checks
from evojax_core.storage import archive
from evojax_core.storage.configuration import Configuration


def as_folder(owner: str, name: str, path: Any) -> pathlib.Path:
    checks.instance(owner, name, path, str | os.PathLike, "the path of a folder")
    if "://" in str(path) or not str(path):
        raise ValueError(checks.complaint(owner, name, path, "Pass the path of a local folder"))
    return pathlib.Path(path).expanduser().absolute()


class Shelf:
    """The subfolders `<prefix>-<number>` of `folder`. Nothing else in it is touched."""

    def __init__(self, folder: pathlib.Path, prefix: str) -> None:
        self.folder, self.prefix = folder, prefix

    def path(self, number: int) -> pathlib.Path:
        return self.folder / f"{self.prefix}-{number}"

    def numbers(self) -> list[int]:
        names = (path.name for path in self.folder.glob(f"{self.prefix}-*"))
        matches = (re.fullmatch(rf"{self.prefix}-(0|[1-9][0-9]*)", name) for name in names)
        return sorted(int(match[1]) for match in matches if match)

    def write(self, number: int, tree: Any, configuration: Configuration, *, keep: int) -> None:
        """Add an archive, and then remove all but the latest `keep`."""
        archive.write(self.path(number), tree, configuration)
        for old in self.numbers()[:-keep]:
            self.remove(old)

    def remove(self, number: int) -> None:
        # Renamed first, so that a crash never leaves half an archive under its number.
        doomed = self.folder / f"{self.prefix}-removed"
        shutil.rmtree(doomed, ignore_errors=True)
        shutil.rmtree(self.path(number).rename(doomed))
