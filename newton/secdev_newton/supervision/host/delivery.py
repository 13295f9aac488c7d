"""Ordered, exactly-once delivery of queued reports to Mattermost."""

import time
from itertools import batched, zip_longest
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock
from secdev.sandbox.project import Project
from secdev_newton.supervision.host import markup, reports
from secdev_newton.supervision.host.database import Connection, Row, open_transaction, query_integer
from secdev_newton.supervision.host.fetching import MARKER_PROPERTY, fetch_posts, record_own_post
from secdev_newton.supervision.host.mattermost import (
    FILES_PER_POST,
    MattermostClient,
    MattermostError,
    Post,
)
from secdev_newton.supervision.host.route import Route, find_route, get_channel_directory

_DELAY_NOTE_THRESHOLD_SECONDS = 120
_TITLES = {"report": "report {}", "question": "question {}", "call": "**needs a human**"}


def sync_channel(project: Project, route: Route) -> SecdevError | None:
    """Fetch new posts, then send the queued reports. Store and return the error, if any.

    Fetching comes first, because it finds the posts whose responses were lost.
    """
    assert route.binding
    failure = None
    with hold_file_lock(get_channel_directory(project) / "exchange.lock"):
        try:
            if not route.settings:
                raise SecdevError(route.blocker)
            client = MattermostClient(route.settings)
            fetch_posts(project, route, client)
            # Check the route each time: the user may change the channel during a long queue.
            while (report := _get_next_queued_report(project)) and find_route(project) == route:
                _ReportDelivery(project, route, client, report).send_posts()
        except SecdevError as error:
            failure = error
        except (LookupError, TypeError) as error:
            failure = SecdevError(
                f"{route.binding.server_url} sent a malformed response ({error!r})."
            )
        with open_transaction(project) as database:
            database.execute(
                "UPDATE channels SET trouble = :error WHERE id = :id AND trouble != :error",
                {"error": str(failure or "").replace("\n", " "), "id": route.binding.channel_id},
            )
    return failure


def _get_next_queued_report(project: Project) -> Row | None:
    with open_transaction(project) as database:
        query = "SELECT min(number) FROM reports WHERE state = 'queued'"
        return reports.get_report(database, query_integer(database, query))


class _ReportDelivery:
    """The delivery of one report. Its first post starts a thread, which the others continue."""

    def __init__(
        self, project: Project, route: Route, client: MattermostClient, report: Row
    ) -> None:
        assert route.binding
        self._project, self._route, self._client, self._report = project, route, client, report
        self._channel_id = route.binding.channel_id
        self._remarks: list[str] = []

    def send_posts(self) -> None:
        report, files = self._report, reports.list_file_paths(self._project, self._report)
        batches = batched(files, FILES_PER_POST, strict=False)
        parts = list(zip_longest(markup.split_text(report["text"]), batches))
        try:
            for part_index, (text, batch) in enumerate(parts):
                if not self._find_post_id(report["number"], part_index):
                    heading = self._format_heading(part_index, len(parts))
                    self._create_post(
                        part_index, f"{heading}\n\n{text or ''}".rstrip(), batch or ()
                    )
        except MattermostError as error:
            if not _is_permanent_rejection(error):
                raise
            self._remarks.append(f"Mattermost refused the report. {error.message}")
        with open_transaction(self._project) as database:
            self._save_remarks(database)
            database.execute(
                "UPDATE reports SET state = iif(remark = '', 'sent', 'refused') WHERE number = ?",
                [report["number"]],
            )

    def _save_remarks(self, database: Connection) -> None:
        while self._remarks:
            database.execute(
                "UPDATE reports SET remark = trim(remark || ' ' || ?) WHERE number = ?",
                [self._remarks.pop(0), self._report["number"]],
            )

    def _find_post_id(self, report_number: int, part_index: int) -> str:
        with open_transaction(self._project) as database:
            query = "SELECT id FROM posts WHERE (report, part, channel) = (?, ?, ?)"
            row = database.execute(query, [report_number, part_index, self._channel_id]).fetchone()
        return row["id"] if row else ""

    def _format_heading(self, part_index: int, part_count: int) -> str:
        report, settings = self._report, self._route.settings
        items = [f"`{name.replace('`', '')}`" for name in (self._route.label, report["agent"])]
        items.append(_TITLES.get(report["kind"], "").format(report["number"]))
        items.append(f"{part_index + 1}/{part_count}" if part_count > 1 else "")
        if time.time() - report["time"] > _DELAY_NOTE_THRESHOLD_SECONDS:
            items.append(time.strftime("written %Y-%m-%d %H:%M UTC", time.gmtime(report["time"])))
        if settings and not part_index and report["kind"] in ("question", "call"):
            mentions = " ".join(f"@{name}" for name in sorted(settings.supervisors or ()))
            items.append(mentions if len(mentions) < 200 else "")
        return markup.escape_mentions(" · ".join(filter(None, items)))

    def _create_post(self, part_index: int, message: str, files: tuple[Path, ...]) -> None:
        report = self._report
        file_ids = list(filter(None, map(self._upload_file, files)))
        if len(file_ids) < len(files):
            message += "\n\n*The server refused a file. `secdev inbox` has it.*"
        post: Post = {
            "channel_id": self._channel_id,
            "message": message,
            "file_ids": file_ids,
            "root_id": self._find_post_id(report["parent"] or report["number"], 0),
            # The server deduplicates by this ID for 30 s, which covers an earlier attempt that it
            # has not committed yet.
            "pending_post_id": f"{report['key']}:{self._channel_id}:{part_index}",
            "props": {
                MARKER_PROPERTY: {
                    "project": self._route.label,
                    "report": report["key"],
                    "part": part_index,
                },
                # Otherwise the server fetches the agent's links and images, bypassing the proxy.
                "unsafe_links": "true",
            },
        }
        try:
            created_post = self._client.create_post(post)
        except MattermostError as error:
            if error.status_code != 400 or not post["root_id"]:
                raise
            # The thread was deleted.
            created_post = self._client.create_post(post | {"root_id": ""})
        if len(created_post.get("file_ids") or ()) < len(file_ids):
            self._remarks.append("Mattermost dropped a file from the post.")
        with open_transaction(self._project) as database:
            record_own_post(database, self._channel_id, created_post | {"props": post["props"]})
            self._save_remarks(database)

    def _upload_file(self, path: Path) -> str | None:
        try:
            return self._client.upload_file(self._channel_id, path.name, path.read_bytes())
        except FileNotFoundError:
            self._remarks.append(f"{path.name} was deleted from the queue.")
        except MattermostError as error:
            is_upload_forbidden = error.error_id and error.status_code in (403, 501)
            if not (is_upload_forbidden or _is_permanent_rejection(error)):
                raise
            self._remarks.append(f"{path.name} was refused. {error.message}")
        return None


def _is_permanent_rejection(error: MattermostError) -> bool:
    """Return whether a retry can never succeed, and so would block the queue."""
    return error.status_code == 413 or (error.status_code == 400 and bool(error.error_id))
