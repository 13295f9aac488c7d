"""Notifying agents, through their monitor, of unread replies and expired questions."""

from collections.abc import Collection

from secdev.features.agents.extension import load_roster
from secdev.features.agents.notices import notify_agent
from secdev.sandbox.project import Project
from secdev_newton.supervision.host import replies
from secdev_newton.supervision.host.database import Connection, query_integer

# These become prompts, so they contain no text from a supervisor or an agent.
REPLY_NOTICE = "A supervisor wrote; run `research-report --read`."
TIMEOUT_NOTICE = "A question of yours has timed out; run `research-report --read`."
_ROSTER_READER = ""  # a pseudo-reader that records when the roster's agents were last registered


def notify_readers(
    database: Connection, project: Project, connected_agents: Collection[str]
) -> None:
    """Notify each agent once per new event, except `connected_agents`, which get a response."""
    last_number = replies.get_last_number(database)
    query = "SELECT woken FROM readers WHERE agent = ?"
    if query_integer(database, query, _ROSTER_READER) < last_number:
        for name in (_ROSTER_READER, *(agent.name for agent in load_roster(project))):
            replies.mark_read(database, name, 0)
    query = "SELECT agent, max(read, woken) AS cursor FROM readers WHERE cursor < ?"
    for agent, cursor in database.execute(query, [last_number]).fetchall():
        if agent in connected_agents:
            continue
        if agent != _ROSTER_READER and replies.list_unread(database, agent, cursor=cursor).replies:
            notify_agent(project, REPLY_NOTICE, agent)
        database.execute("UPDATE readers SET woken = ? WHERE agent = ?", [last_number, agent])

    query = "SELECT report, agent FROM questions WHERE state = 'default' AND NOT (woken OR told)"
    for report_number, agent in database.execute(query).fetchall():
        if agent not in connected_agents:
            notify_agent(project, TIMEOUT_NOTICE, agent)
            database.execute("UPDATE questions SET woken = 1 WHERE report = ?", [report_number])
