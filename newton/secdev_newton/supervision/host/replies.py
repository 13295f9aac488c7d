"""The `replies` table. Each agent has its own read cursor, so every agent gets every reply."""

from typing import NamedTuple

from secdev_newton.supervision.host.database import Connection, Row, query_integer
from secdev_newton.supervision.models import UnreadReply

_MAX_BATCH_LENGTH = 20_000  # agent CLIs truncate longer output, which would count as read


class ReplyVersion(NamedTuple):
    """A row of `replies` without its number, in the order of the columns."""

    source: str
    channel_id: str
    edit_at: int
    deleted: bool
    time: float
    author: str
    report_number: int | None
    text: str


class UnreadBatch(NamedTuple):
    replies: list[UnreadReply]
    cursor: int  # the number of the last row that the batch covers


def get_latest_version(database: Connection, source: str) -> Row | None:
    query = "SELECT * FROM replies WHERE source = ? ORDER BY number DESC LIMIT 1"
    row: Row | None = database.execute(query, [source]).fetchone()
    return row


def get_last_number(database: Connection) -> int:
    return query_integer(database, "SELECT max(number) FROM replies")


def add_reply(database: Connection, reply: ReplyVersion) -> None:
    database.execute(
        "INSERT INTO replies (source, channel, edit_at, deleted, time, author, about, text)"
        " VALUES (?,?,?,?,?,?,?,?)",
        reply,
    )


def mark_deleted(database: Connection, source: str) -> None:
    """Record a deletion. An unacknowledged answer is replaced by the next reply in its thread."""
    latest = get_latest_version(database, source)
    if latest and not latest["deleted"]:
        add_reply(database, ReplyVersion(*latest[1:])._replace(deleted=True))
        database.execute(
            "UPDATE questions SET answer = (SELECT source FROM replies WHERE about = report"
            " GROUP BY source HAVING NOT max(deleted) ORDER BY min(number))"
            " WHERE answer = ? AND NOT told",
            [source],
        )
        database.execute(
            "UPDATE questions SET state = 'open'"
            " WHERE state = 'answered' AND answer IS NULL AND NOT told"
        )


def list_unread(database: Connection, agent: str, *, cursor: int | None = None) -> UnreadBatch:
    """Return the replies after `cursor` (by default the agent's), each in its latest version."""
    if cursor is None:
        cursor = query_integer(database, "SELECT read FROM readers WHERE agent = ?", agent)
    # `known` is true if any version of the reply precedes the cursor.
    rows = database.execute(
        """
        SELECT reply.*, reports.agent AS addressee, substr(reports.text, 1, 80) AS subject,
            EXISTS (SELECT 1 FROM replies WHERE source = reply.source AND number <= :after) AS known
        FROM replies AS reply LEFT JOIN reports ON reports.number = reply.about
        WHERE reply.number > :after ORDER BY reply.number
        """,
        {"after": cursor},
    )
    batch: dict[str, UnreadReply] = {}
    batch_length = 0
    for row in rows:
        if batch and batch_length + len(row["text"]) > _MAX_BATCH_LENGTH:
            break
        cursor = row["number"]
        latest = get_latest_version(database, row["source"])
        assert latest
        if row["source"] not in batch and (row["known"] or not latest["deleted"]):
            batch[row["source"]] = UnreadReply(
                time=row["time"],
                author=row["author"],
                report_number=row["about"],
                addressee=row["addressee"],
                subject=row["subject"],
                change="deleted" if latest["deleted"] else "edited" if row["known"] else "new",
                text=latest["text"],
            )
            batch_length += len(latest["text"]) + 200
    return UnreadBatch(list(batch.values()), cursor)


def mark_read(database: Connection, agent: str, cursor: int) -> None:
    database.execute(
        "INSERT INTO readers (agent, read) VALUES (?, ?)"
        " ON CONFLICT (agent) DO UPDATE SET read = excluded.read WHERE excluded.read > read",
        [agent, cursor],
    )
