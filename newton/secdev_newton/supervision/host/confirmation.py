"""`secdev inbox --confirm`: binding a project to the Mattermost channel in its PLAN.md."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from secdev.common.errors import SecdevError
from secdev.sandbox.project import Project
from secdev_newton.supervision.host.database import open_transaction
from secdev_newton.supervision.host.mattermost import MattermostClient, MattermostError
from secdev_newton.supervision.host.route import ChannelBinding, Route, save_binding

# Matches NAME, TEAM/NAME or the channel's URL.
_CHANNEL_NAME = re.compile(
    r"(?:https?://.*/(?=[^/]+/channels/))?(?:([\w-]+)/(?:channels/)?)?[#~]?([\w-]+)/?"
)


def confirm_channel(project: Project, route: Route) -> ChannelBinding:
    if not route.settings:
        raise SecdevError(
            route.blocker or "PLAN.md names no channel.",
            "" if route.blocker else "Add `channel: NAME` to its header: secdev plan edit",
        )
    settings, client = route.settings, MattermostClient(route.settings)
    match = _CHANNEL_NAME.fullmatch(route.requested_channel.lower().replace(" ", "-"))
    if not match:
        raise SecdevError(
            f"The channel in PLAN.md, {route.requested_channel}, is not a channel's name.",
            "Write the end of its address, like `channel: ising` or `channel: my-team/ising`.",
        )
    account = client.get_json("users", "me")["username"]
    team = match[1] or settings.team or _get_only_team(client, account)
    name = f"{team}/{match[2]}"
    hint = f"Use the name in the channel's address, and add @{account} to the channel."
    with _translate_not_found(f"@{account} is in no channel {name} on {settings.server}.", hint):
        channel_id = client.get_json("teams", "name", team, "channels", "name", match[2])["id"]
        client.get_json("channels", channel_id, "members", "me")
    for username in sorted(settings.supervisors or ()):
        hint = "Correct mattermost.supervisors in config.yaml."
        with _translate_not_found(f"{settings.server} has no user @{username}.", hint):
            client.get_json("users", "username", username)
    floor_at = max(
        (post["create_at"] for post in client.list_posts(channel_id, per_page=1).posts), default=0
    )
    with open_transaction(project) as database:
        database.execute(
            "INSERT OR IGNORE INTO channels VALUES (?, ?, ?, '')", [channel_id, floor_at, floor_at]
        )
    binding = ChannelBinding(
        route.requested_channel, settings.server, settings.team, channel_id, name
    )
    save_binding(project, binding)
    return binding


def _get_only_team(client: MattermostClient, account: str) -> str:
    teams = [str(team["name"]) for team in client.get_json("users", "me", "teams")]
    if len(teams) != 1:
        raise SecdevError(
            f"@{account} is in {len(teams)} teams{': ' if teams else ''}{', '.join(teams)}.",
            "Write `channel: TEAM/NAME` in PLAN.md." if teams else "Add it to your team.",
        )
    return teams[0]


@contextmanager
def _translate_not_found(message: str, hint: str) -> Iterator[None]:
    try:
        yield
    except MattermostError as error:
        if error.status_code in (403, 404):
            raise SecdevError(message, hint) from None
        raise
