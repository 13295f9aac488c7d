"""Waiting for changes in directories."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

from secdev.common.logger import log

ENTRY_EVENTS = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
SAVE_EVENTS = flags.CLOSE_WRITE | flags.MOVED_TO


class DirectoryWatcher:
    """Waits until certain names change. Callers must also check at each timeout, since
    inotify can be exhausted and misses what other machines write."""

    def __init__(self, names: Mapping[Path, Collection[str]], events: int) -> None:
        self._names: dict[int, Collection[str]] = {}
        self._inotify: INotify | None = None
        try:
            self._inotify = INotify()
        except OSError as error:
            log.warning("no inotify (%s); polling instead", error)
            return
        for directory, watched_names in names.items():
            with suppress(OSError):
                mask = events | flags.ONLYDIR | flags.DONT_FOLLOW
                self._names[self._inotify.add_watch(directory, mask)] = watched_names

    def wait_for_change(self, timeout: float) -> None:
        if not self._inotify:
            time.sleep(min(timeout, 1))
            return
        deadline = time.monotonic() + timeout
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            for event in self._inotify.read(timeout=int(remaining_seconds * 1000) + 1):
                if event.mask & flags.Q_OVERFLOW or event.name in self._names.get(event.wd, ()):
                    return
            time.sleep(0.02)  # take other files' events in batches
