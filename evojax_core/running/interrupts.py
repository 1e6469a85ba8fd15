"""Ctrl-C as a request to stop at the next safe moment."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


class Interrupts(contextlib.AbstractContextManager["Interrupts"]):
    """Counts presses. The second always raises `KeyboardInterrupt`, for those who cannot wait."""

    def __init__(self) -> None:
        self.count, self._is_immediate = 0, False
        is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        self._listens = is_default and threading.current_thread() is threading.main_thread()

    def __enter__(self) -> "Interrupts":
        if self._listens:
            signal.signal(signal.SIGINT, self._press)
        return self

    def __exit__(self, *error: object) -> None:
        if self._listens:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextlib.contextmanager
    def immediately(self) -> Iterator[None]:
        """Within this, the first press raises too: a user's function may take hours."""
        self._is_immediate = True
        try:
            yield
        finally:
            self._is_immediate = False

    def _press(self, *details: Any) -> None:
        self.count += 1
        if self._is_immediate or self.count > 1:
            raise KeyboardInterrupt
