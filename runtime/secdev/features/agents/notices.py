"""Notices and wait reasons, which daemon services publish for the agents' monitors."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from secdev.common.storage import create_directory, hold_file_lock, load_struct, save_struct
from secdev.protocol.agents.paths import NOTICES_FILE
from secdev.sandbox.project import Project
lazy from secdev.protocol.agents.notices import Notice, NoticeFile

MAX_NOTICES = 500  # the oldest are dropped


def get_notice_directory(project: Project) -> Path:
    """Mounted read-only. Unlike the daemon's runtime directory, it outlasts the sandbox."""
    return project.state / "notices"


def notify_agent(project: Project, text: str, agent: str | None = None) -> None:
    """Have the monitor deliver `text` once to `agent`, or to all, as soon as it is idle.

    `text` becomes a prompt, so it must never contain a chat message or a job's output.
    """
    with _edit_notices(project) as record:
        notices = record.notices
        # A monitor stores the last delivered serial, so serials must rise even if the clock falls.
        serial = max(time.time_ns(), notices[-1].serial + 1 if notices else 0)
        record.notices = [*notices, Notice(serial, text, agent)][-MAX_NOTICES:]


def set_wait_reasons(project: Project, source: str, reasons: Mapping[str, str]) -> None:
    """Set which agents have unfinished work at `source`, as in {"claude": "job 12"}.

    The key "*" means every agent. An agent does not count as stalled until a later call omits it.
    Call `notify_agent` before that call.
    """
    with _edit_notices(project) as record:
        record.wait_reasons[source] = dict(reasons)


@contextmanager
def _edit_notices(project: Project) -> Iterator[NoticeFile]:
    path = get_notice_directory(project) / NOTICES_FILE
    create_directory(path.parent)
    # The lock file is outside the mount, so that an agent cannot hold it.
    with hold_file_lock(project.state / "notices.lock"):
        record = load_struct(path, NoticeFile) or NoticeFile()
        yield record
        save_struct(path, record)
