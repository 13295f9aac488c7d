"""The `reports` table and its attachments: reports, questions, alerts and timeout notes."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev.common.units import format_size
from secdev.sandbox.project import Project
from secdev_newton.supervision import limits
from secdev_newton.supervision.host.database import Connection, Row, query_integer
from secdev_newton.supervision.host.route import Route, get_channel_directory

# Reports that Mattermost lacks in whole or in part, and that `secdev inbox` has not shown.
UNSEEN_CONDITION = "state != 'sent' AND NOT seen"


class NewReport(NamedTuple):
    agent: str
    text: str
    kind: str = "report"
    files: Sequence[tuple[str, bytes | memoryview]] = ()
    parent: int | None = None

    def compute_digest(self) -> str:
        files = [(name, hashlib.sha256(content).hexdigest()) for name, content in self.files]
        return hashlib.sha256(json.dumps([*self[:3], files]).encode()).hexdigest()


def get_report(database: Connection, number: int) -> Row | None:
    row: Row | None = database.execute(
        "SELECT * FROM reports WHERE number = ?", [number]
    ).fetchone()
    return row


def count_queued(database: Connection) -> int:
    return query_integer(database, "SELECT count(*) FROM reports WHERE state = 'queued'")


def list_file_paths(project: Project, report: Row) -> list[Path]:
    directory = _get_files_directory(project, report["key"])
    return [directory / name for name in json.loads(report["files"])]


def _get_files_directory(project: Project, key: str) -> Path:
    return get_channel_directory(project) / "files" / key


def find_unacknowledged(database: Connection, report: NewReport) -> int:
    """Return the number of an identical report whose sender was interrupted, or 0."""
    return query_integer(
        database, "SELECT number FROM reports WHERE unreceipted = ?", report.compute_digest()
    )


def mark_acknowledged(database: Connection, number: int) -> None:
    database.execute("UPDATE reports SET unreceipted = NULL WHERE number = ?", [number])


def check_limits(database: Connection) -> None:
    recent_query = "SELECT count(*) FROM reports WHERE time BETWEEN ? AND ? AND kind != 'call'"
    recent_count = query_integer(database, recent_query, time.time() - 3600, time.time())
    if recent_count >= limits.REPORTS_PER_HOUR:
        raise SecdevError(
            f"This project has sent {limits.REPORTS_PER_HOUR} reports within an hour.",
            "Combine your findings into fewer reports, and send the next one later.",
        )
    if count_queued(database) >= limits.MAX_QUEUED_REPORTS:
        raise SecdevError(
            f"{limits.MAX_QUEUED_REPORTS} reports are already queued for Mattermost.",
            "Keep your findings in LOG.md until it is back.",
        )


def is_alert_allowed(database: Connection, report: NewReport) -> bool:
    recent_query = "SELECT agent, text FROM reports WHERE time BETWEEN ? AND ? AND kind = 'call'"
    alerts = list(map(tuple, database.execute(recent_query, [time.time() - 3600, time.time()])))
    return len(alerts) < limits.ALERTS_PER_HOUR and (report.agent, report.text) not in alerts


def add_report(database: Connection, project: Project, route: Route, report: NewReport) -> int:
    key = os.urandom(13).hex()
    names = _sanitize_file_names([name for name, _ in report.files])
    total_bytes = sum(len(content) for _, content in report.files)
    if names:
        _evict_files(database, project, total_bytes)
        create_directory(_get_files_directory(project, key))
        for name, (_, content) in zip(names, report.files, strict=True):
            write_atomically(_get_files_directory(project, key) / name, bytes(content), mode=0o600)
    cursor = database.execute(
        "INSERT INTO reports (key, time, agent, kind, parent, state, unreceipted, bytes, files,"
        " text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(key, time.time(), report.agent, report.kind, report.parent),
            "queued" if route.binding else "local",
            report.compute_digest() if report.kind == "report" else None,
            *(total_bytes, json.dumps(names), report.text),
        ],
    )
    assert cursor.lastrowid
    return cursor.lastrowid


def _sanitize_file_names(raw_names: list[str]) -> list[str]:
    """Return unique names that cannot be read as a path, hidden file, option or markup."""
    names: list[str] = []
    for name in raw_names:
        name = re.sub(r"[^\w.-]", "_", name)[-60:].lstrip(".-") or "file"
        while name in names:
            name = f"{len(names) + 1}-{name[-60:]}"
        names.append(name)
    return names


def _evict_files(database: Connection, project: Project, total_bytes: int) -> None:
    stored_bytes = query_integer(database, "SELECT sum(bytes) FROM reports WHERE bytes > 0")
    excess_bytes = stored_bytes + total_bytes - limits.MAX_STORED_BYTES
    if excess_bytes <= 0:
        return
    evictable_rows = database.execute(
        "SELECT key, bytes FROM reports WHERE bytes > 0"
        f" AND state != 'queued' AND NOT ({UNSEEN_CONDITION}) ORDER BY number"
    ).fetchall()
    if sum(row["bytes"] for row in evictable_rows) < excess_bytes:
        raise SecdevError(
            f"{format_size(limits.MAX_STORED_BYTES)} of attachments have not reached the user yet.",
            "Send the report without files, and name their paths in it.",
        )
    for key, freed_bytes in evictable_rows:
        if excess_bytes > 0:
            shutil.rmtree(_get_files_directory(project, key), ignore_errors=True)
            database.execute("UPDATE reports SET bytes = 0 WHERE key = ?", [key])
            excess_bytes -= freed_bytes
