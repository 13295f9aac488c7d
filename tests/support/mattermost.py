"""A Mattermost server on loopback: the subset of API v4 that secdev uses, with its quirks.

Tests act as users through `add_post`, `edit_post`, `delete_post` and `add_reaction`, and simulate
failures with `inject_fault` and `is_down`.
"""

import copy
import email
import json
import os
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "madeupbottoken000000000000"
_MENTION = re.compile(r"\B@(channel|all|here)\b", re.IGNORECASE)


def generate_id():
    return os.urandom(13).hex()


class ApiError(Exception):
    def __init__(self, status, name="api.context.app_error", message="Refused.", headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {
            "id": name,
            "message": message,
            "request_id": generate_id(),
            "status_code": status,
        }
        if status == 429:
            self.body = b"limit exceeded\n"


class FakeMattermost:
    def __init__(self, tls=None):
        self.lock = threading.RLock()
        self.users, self.tokens, self.channels = {}, {}, {}
        self.posts, self.files, self._pending = {}, {}, {}
        self.teams = ["lab"]
        self.requests = []  # (method, path, headers)
        self.channel_mention_posts = []
        self.max_message_length, self.max_file_bytes = 16383, 100 * 1024**2
        self.skew_ms = 0
        self.is_down = False
        self.drop_attachments = False
        self._faults = []
        self._last_timestamp = 0
        self.add_user("bot", TOKEN, bot=True)
        for name in ("ada", "emmy", "visitor"):
            self.add_user(name, f"madeuptokenof{name}")
        self.channel = self.add_channel("ising")
        self._http_server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http_server.fake_server = self
        if tls:
            self._http_server.socket = tls.wrap_socket(self._http_server.socket, server_side=True)
        self.port = self._http_server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http_server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http_server.shutdown()
        self._http_server.server_close()

    # Test setup

    def add_user(self, name, token, bot=False):
        self.users[name] = {"id": generate_id(), "username": name, "is_bot": bot}
        self.tokens[token] = self.users[name]

    def add_channel(self, name, team="lab", members=None):
        channel = {
            "id": generate_id(),
            "name": name,
            "team": team,
            "members": members or list(self.users),
        }
        self.channels[channel["id"]] = channel
        return channel["id"]

    def inject_fault(self, method, path, outcome, *, after=False, skip=0):
        """Make one request fail. `outcome` is an ApiError, a function that returns the response, or
        None to close the connection.

        With `after`, the request takes effect first. The first `skip` matching requests succeed.
        """
        self._faults.append(
            {"on": (method, path), "outcome": outcome, "after": after, "skip": skip}
        )

    def next_timestamp(self):
        self._last_timestamp = max(self._last_timestamp + 1, int(time.time() * 1000) + self.skew_ms)
        return self._last_timestamp

    def add_post(self, user, message, root="", *, channel=None, at=None, **options):
        with self.lock:
            at = at or self.next_timestamp()
            post = {
                "id": generate_id(),
                "user_id": self.users[user]["id"],
                "message": message,
                "channel_id": channel or self.channel,
                "root_id": root,
                "original_id": "",
                "create_at": at,
                "update_at": at,
                "edit_at": 0,
                "delete_at": 0,
                "type": "",
                "props": {},
                "file_ids": [],
                "pending_post_id": "",
                **options,
            }
            if self.users[user]["is_bot"]:
                post["props"] = {**post["props"], "from_bot": "true"}
            if root:
                self.posts[root]["update_at"] = max(at, self.posts[root]["update_at"])
            self.posts[post["id"]] = post
            return post["id"]

    def edit_post(self, post_id, message):
        with self.lock:
            post, now = self.posts[post_id], self.next_timestamp()
            history = {
                "id": generate_id(),
                "original_id": post_id,
                "delete_at": now,
                "update_at": now,
            }
            self.posts[history["id"]] = post | history
            post.update(message=message, edit_at=now, update_at=now)

    def delete_post(self, post_id):
        with self.lock:
            now = self.next_timestamp()
            for post in self.posts.values():
                if post_id in (post["id"], post["root_id"]):
                    post.update(delete_at=now, update_at=now, message="")

    def add_reaction(self, post_id):
        with self.lock:
            self.posts[post_id]["update_at"] = self.next_timestamp()

    def expire_pending_ids(self):
        """Expire the deduplication cache, as the server does after 30 s."""
        self._pending.clear()

    @property
    def reports(self):
        """The posts that secdev created, oldest first."""
        with self.lock:
            return [post for post in self.posts.values() if "secdev" in post["props"]]

    # The API

    def handle_request(self, method, target, headers, body):
        url = urlsplit(target)
        path = url.path.removeprefix("/api/v4")
        with self.lock:
            self.requests.append((method, path, headers))
            if self.is_down:
                return None
            fault = self._take_fault(method, path)
            if not fault or fault["after"]:
                result = copy.deepcopy(self._route_request(method, path, url.query, headers, body))
        if not fault:
            return result
        if isinstance(fault["outcome"], ApiError):
            raise fault["outcome"]
        return fault["outcome"] and fault["outcome"]()

    def _take_fault(self, method, path):
        for fault in self._faults:
            if method == fault["on"][0] and path.endswith(fault["on"][1]):
                fault["skip"] -= 1
                if fault["skip"] < 0:
                    self._faults.remove(fault)
                    return fault
        return None

    def _route_request(self, method, path, query, headers, body):
        user = self.tokens.get(headers.get("Authorization", "").removeprefix("Bearer "))
        if not user:
            raise ApiError(
                401, "api.context.session_expired.app_error", "Invalid or expired session."
            )
        query, users, channels = dict(parse_qsl(query)), self.users.values(), self.channels.values()
        match method, *path.strip("/").split("/"):
            case "GET", "users", "me":
                return 200, user
            case "GET", "users", "me", "teams":
                return 200, [{"id": f"id-{name}", "name": name} for name in self.teams]
            case "GET", "users", "username", name:
                return _get_first_or_404(item for item in users if item["username"] == name)
            case "GET", "users", user_id:
                return _get_first_or_404(item for item in users if item["id"] == user_id)
            case "GET", "teams", "name", team, "channels", "name", name:
                return _get_first_or_404(
                    item for item in channels if (item["team"], item["name"]) == (team, name)
                )
            case "GET", "channels", channel, "members", "me":
                members = self.channels[channel]["members"]
                return _get_first_or_404(
                    {"user_id": user["id"]} for name in members if name == user["username"]
                )
            case "GET", "channels", channel, "posts":
                return 200, self._list_posts(channel, query)
            case "POST", "posts":
                return 201, self._create_post(user, json.loads(body))
            case "POST", "files":
                return 201, self._upload_file(user, query, headers, body)
        raise ApiError(404, "api.context.404.app_error", "Sorry, we could not find the page.")

    def _check_member(self, user, channel):
        if user["username"] not in self.channels.get(channel, {}).get("members", ()):
            raise ApiError(403, "api.context.permissions.app_error", "You lack the permissions.")

    def _list_posts(self, channel, query):
        rows = [post for post in self.posts.values() if post["channel_id"] == channel]
        if since := int(query.get("since", 0)):
            # The real query has a limit and no order, so any thousand may come.
            rows = sorted(
                (post for post in rows if post["update_at"] > since), key=lambda post: post["id"]
            )[:1000]
        else:
            rows = [post for post in rows if not post["delete_at"]]
            sign = 1 if "after" in query else -1
            if anchor := query.get("after") or query.get("before"):
                at = self.posts.get(anchor, {}).get("create_at")
                rows = [post for post in rows if at and sign * (post["create_at"] - at) > 0]
            size = min(int(query.get("per_page", 60)), 200)
            rows.sort(key=lambda post: sign * post["create_at"])
            rows = rows[int(query.get("page", 0)) * size :][:size]
        rows.sort(key=lambda post: -post["create_at"])
        roots = [self.posts[post["root_id"]] for post in rows if post["root_id"]]
        return {
            "order": [post["id"] for post in rows],
            "posts": {post["id"]: post for post in (*rows, *roots)},
            "next_post_id": "",
            "prev_post_id": "",
        }

    def _create_post(self, user, request):
        channel, pending = request["channel_id"], request.get("pending_post_id")
        self._check_member(user, channel)
        if pending in self._pending and time.monotonic() - self._pending[pending][1] < 30:
            return self.posts[self._pending[pending][0]]
        if len(request["message"]) > self.max_message_length:
            raise ApiError(400, "model.post.is_valid.message_length.app_error", "Too long.")
        if len(files := request.get("file_ids") or []) > 10:
            raise ApiError(400, "model.post.is_valid.file_ids.app_error", "Invalid file ids.")
        if root := request.get("root_id") or "":
            root_post = self.posts.get(root)
            if not root_post or root_post["delete_at"] or root_post["root_id"]:
                raise ApiError(400, "api.post.create_post.root_id.app_error", "Invalid RootId.")
        files = [item for item in files if item in self.files and not self.drop_attachments]
        options = {"channel": channel, "props": request.get("props") or {}, "file_ids": files}
        post_id = self.add_post(user["username"], request["message"], root, **options)
        if pending:
            self._pending[pending] = post_id, time.monotonic()
        if _MENTION.search(request["message"]):
            self.channel_mention_posts.append(post_id)
        return self.posts[post_id]

    def _upload_file(self, user, query, headers, body):
        name, channel = query.get("filename"), query.get("channel_id")
        if headers["Content-Type"].startswith("multipart/"):
            form = email.message_from_bytes(
                f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body
            )
            for part in form.get_payload():
                if part.get_filename():
                    name, body = part.get_filename(), part.get_payload(decode=True)
                elif part.get_param("name", header="content-disposition") == "channel_id":
                    channel = part.get_payload()
        self._check_member(user, channel)
        if len(body) > self.max_file_bytes:
            raise ApiError(413, "api.file.upload_file.too_large_detailed.app_error", "Too large.")
        info = {"id": generate_id(), "name": name, "size": len(body)}
        self.files[info["id"]] = name, body
        return {"file_infos": [info], "client_ids": []}


def _get_first_or_404(matches):
    for item in matches:
        return 200, item
    raise ApiError(404, "app.missing.app_error", "Not found.")


class _Handler(BaseHTTPRequestHandler):
    def serve_request(self):
        body, headers = self.rfile.read(int(self.headers.get("Content-Length", 0))), {}
        try:
            result = self.server.fake_server.handle_request(
                self.command, self.path, self.headers, body
            )
        except ApiError as refusal:
            result, headers = (refusal.status, refusal.body), refusal.headers
        if not result:
            return
        status, content = result
        is_text = isinstance(content, bytes)
        content = content if is_text else json.dumps(content).encode()
        content_type = "text/plain" if is_text else "application/json"
        self.send_response(status)
        for name, value in {
            "Content-Type": content_type,
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = serve_request

    def log_message(self, *_):
        pass
