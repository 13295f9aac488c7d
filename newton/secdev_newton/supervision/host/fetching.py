"""Updating the database from the channel: supervisors' replies, and secdev's own posts."""

from functools import cache
from typing import Any

from secdev.common.text import escape_controls
from secdev.sandbox.project import Project
from secdev_newton.supervision.host import questions, replies
from secdev_newton.supervision.host.database import Connection, open_transaction, query_integer
from secdev_newton.supervision.host.mattermost import MAX_SINCE_POSTS, MattermostClient, Post
from secdev_newton.supervision.host.route import Route

MARKER_PROPERTY = "secdev"  # set on each of secdev's posts: {project, report, part}
# A post is timestamped before it is committed, so it can appear behind the cursor.
_OVERLAP_MS = 60_000


def fetch_posts(project: Project, route: Route, client: MattermostClient) -> None:
    assert route.binding
    channel_id = route.binding.channel_id
    with open_transaction(project) as database:
        query = "SELECT floor_at, cursor_at FROM channels WHERE id = ?"
        floor_at, cursor_at = database.execute(query, [channel_id]).fetchone() or (0, 0)
    since = max(cursor_at - _OVERLAP_MS, floor_at, 1)
    changed_posts, posts_by_id = client.list_posts(channel_id, since=since)
    update_times = [cursor_at, *(post["update_at"] for post in changed_posts)]
    all_posts: dict[str, Post] | None = None  # every undeleted post, if `since` was truncated
    if len(changed_posts) >= MAX_SINCE_POSTS:
        all_posts = {}
        for page in client.iter_pages(channel_id, floor_at):
            # Only the first page advances the cursor: it can change while later pages load.
            update_times += () if all_posts else (post["update_at"] for post in page.posts)
            all_posts |= {post["id"]: post for post in page.posts}
            posts_by_id |= page.posts_by_id
    posts = list(({post["id"]: post for post in changed_posts} | (all_posts or {})).values())
    # An edit leaves the old text behind, as a deleted post with an `original_id`.
    posts = [post for post in posts if post["create_at"] > floor_at and not post.get("original_id")]
    posts.sort(key=lambda post: post["create_at"])
    user_posts = [post for post in posts if _is_user_post(post)]
    with open_transaction(project) as database:
        undeleted_posts = (post for post in user_posts if not post["delete_at"])
        new_posts = [post for post in undeleted_posts if _is_new_or_edited(database, post)]
    get_username = cache(lambda user_id: str(client.get_json("users", user_id)["username"]))
    authors = {post["id"]: get_username(post["user_id"]) for post in new_posts}
    with open_transaction(project) as database:
        for post in posts:
            record_own_post(database, channel_id, post)
        if all_posts is None:
            deleted_ids = [post["id"] for post in user_posts if post["delete_at"]]
        else:
            rows = database.execute("SELECT source FROM replies WHERE channel = ?", [channel_id])
            deleted_ids = list({source for (source,) in rows}.difference(all_posts))
        for post_id in deleted_ids:
            replies.mark_deleted(database, post_id)
        for post in new_posts:
            root_post = posts_by_id.get(post["root_id"], {})
            _store_reply(database, route, post, authors[post["id"]], root_post)
        database.execute(
            "UPDATE channels SET cursor_at = :at WHERE id = :id AND cursor_at < :at",
            {"at": max(update_times), "id": channel_id},
        )


def _get_properties(post: Post) -> dict[str, Any]:
    return post.get("props") or {}


def _get_marker(post: Post) -> dict[str, Any]:
    marker = _get_properties(post).get(MARKER_PROPERTY)
    return marker if isinstance(marker, dict) else {}


def _is_user_post(post: Post) -> bool:
    """Decide by the post's properties, since agents may use a supervisor's own token.

    Webhook posts are excluded: they use the creator's account, but anyone with the URL can send
    them.
    """
    is_automated = any(
        _get_properties(post).get(name) for name in (MARKER_PROPERTY, "from_bot", "from_webhook")
    )
    return not is_automated and not post["type"].startswith("system_")


def _is_new_or_edited(database: Connection, post: Post) -> bool:
    """A reaction or a reply also changes a post's `update_at`, so compare `edit_at`."""
    stored_version = replies.get_latest_version(database, post["id"])
    return not stored_version or stored_version["edit_at"] < post["edit_at"]


def record_own_post(database: Connection, channel_id: str, post: Post) -> None:
    """Record `post` if secdev sent it. This prevents a duplicate after a lost response."""
    marker = _get_marker(post)
    if isinstance(marker.get("report"), str) and isinstance(marker.get("part"), int):
        database.execute(
            "INSERT OR IGNORE INTO posts SELECT ?, ?, number, ?, ? FROM reports WHERE key = ?",
            [post["id"], channel_id, str(marker["part"]), post["create_at"], marker["report"]],
        )


def _store_reply(
    database: Connection, route: Route, post: Post, author: str, root_post: Post
) -> None:
    assert route.binding
    assert route.settings
    report_number = query_integer(
        database, "SELECT report FROM posts WHERE id = ?", post["root_id"]
    )
    is_other_project = (
        not report_number and _get_marker(root_post).get("project", route.label) != route.label
    )
    if is_other_project or author not in (route.settings.supervisors or [author]):
        return
    stored_version = replies.get_latest_version(database, post["id"])
    timestamp = (post["edit_at"] or post["create_at"]) / 1000
    reply = replies.ReplyVersion(
        post["id"],
        route.binding.channel_id,
        post["edit_at"],
        False,
        timestamp,
        author,
        report_number or None,
        _extract_text(post),
    )
    replies.add_reply(database, reply)
    if not stored_version:
        posted_before_query = "SELECT 1 FROM posts WHERE report = ? AND create_at <= ?"
        candidates = [
            row["report"]
            for row in questions.list_open(database)
            if not post["root_id"]
            and query_integer(database, posted_before_query, row["report"], post["create_at"])
        ]
        questions.answer_question(database, reply, candidates)


def _extract_text(post: Post) -> str:
    lines = [post["message"]]
    attachments = _get_properties(post).get("attachments")
    for attachment in attachments if isinstance(attachments, list) else ():
        if isinstance(attachment, dict):
            lines.append(str(attachment.get("text") or attachment.get("fallback") or ""))
    if file_count := len(post.get("file_ids") or ()):
        lines.append(f"[Attached files: {file_count}. They stay in Mattermost.]")
    return escape_controls("\n".join(filter(None, lines)))
