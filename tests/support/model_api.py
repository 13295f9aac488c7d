"""A mock of the Anthropic, OpenAI and Gemini APIs. It runs inside a sandbox, on its loopback.

Each request that offers tools takes the next step from `steps.jsonl`, and stays open until there
is one. Every request is logged to `requests.jsonl`. The steps:

    {"say": TEXT}    end the turn            {"limit": SECONDS}   refuse until a reset that far away
    {"run": SHELL}   call the shell tool     {"status": N, "error": {...}}   fail

A step with a "model" is kept for requests that name it. Its "headers" are added to the response.
"""

import json
import math
import select
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8111
USED_PERCENT = {"short": 42, "long": 7}


class Script:
    def __init__(self, directory):
        self.directory = directory
        self.lock = threading.Lock()
        self.used_indexes = set()
        self.resets_at = 0

    def log_request(self, **fields):
        with self.lock, open(self.directory / "requests.jsonl", "a") as file:
            file.write(json.dumps({"time": time.time(), **fields}) + "\n")

    def wait_for_step(self, connection, model):
        while not select.select([connection], [], [], 0.05)[0]:  # readable means disconnected
            with self.lock:
                if time.time() < self.resets_at:
                    return {"limit": 0}
                lines = (self.directory / "steps.jsonl").read_text().split("\n")[:-1]
                for index, step in enumerate(map(json.loads, lines)):
                    if index in self.used_indexes or step.get("model", model) != model:
                        continue
                    self.used_indexes.add(index)
                    if "limit" in step:
                        self.resets_at = math.ceil(time.time() + step["limit"])
                        (self.directory / "reset").write_text(str(self.resets_at))
                    return step
        return None


def make_anthropic_events(step, body):
    if "run" in step:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": "Bash", "input": {}}
        arguments = {"command": step["run"], **step.get("with", {})}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    message |= {"model": body["model"], "content": [], "stop_reason": None, "usage": usage}
    final_delta = {"stop_reason": "tool_use" if "run" in step else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": final_delta, "usage": usage},
        {"type": "message_stop"},
    ]


def make_openai_events(step, _):
    name = uuid.uuid4().hex
    if "run" in step:
        item = {"type": "function_call", "call_id": f"call_{name}", "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": step["run"], **step.get("with", {})})
    else:
        item = {"type": "message", "role": "assistant", "id": f"msg_{name}"}
        item["content"] = [{"type": "output_text", "text": step["say"]}]
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def make_chat_events(step, _):
    return [{"choices": [{"index": 0, "delta": {"content": step["say"]}, "finish_reason": "stop"}]}]


def make_gemini_events(step, _):
    content = {"role": "model", "parts": [{"text": step["say"]}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


def make_usage_headers(resets_at):
    """Return the headers of both vendors. Each CLI reads only its own."""
    is_limited = time.time() < resets_at
    used = 100 if is_limited else USED_PERCENT["short"]
    short_reset = resets_at if is_limited else STARTED_AT + 3 * 3600
    long_reset = STARTED_AT + 5 * 86400
    anthropic = {
        "status": "rejected" if is_limited else "allowed",
        "representative-claim": "five_hour",
        "reset": short_reset,
        "5h-reset": short_reset,
        "5h-utilization": used / 100,
        "7d-reset": long_reset,
        "7d-utilization": USED_PERCENT["long"] / 100,
    }
    codex = {
        "primary-used-percent": used,
        "primary-window-minutes": 300,
        "primary-reset-at": short_reset,
        "secondary-used-percent": USED_PERCENT["long"],
        "secondary-window-minutes": 10080,
        "secondary-reset-at": long_reset,
    }
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in anthropic.items()} | {
        f"x-codex-{name}": value for name, value in codex.items()
    }


def make_codex_usage():
    """The main limit, as ChatGPT's backend reports it to Codex's app server."""

    def make_window(used_percent, window_seconds, reset_seconds):
        return {
            "used_percent": used_percent,
            "limit_window_seconds": window_seconds,
            "reset_after_seconds": reset_seconds,
            "reset_at": STARTED_AT + reset_seconds,
        }

    limit = {
        "allowed": True,
        "limit_reached": False,
        "primary_window": make_window(USED_PERCENT["short"], 5 * 3600, 3 * 3600),
        "secondary_window": make_window(USED_PERCENT["long"], 7 * 86400, 5 * 86400),
    }
    return {"plan_type": "plus", "rate_limit": limit}


def is_conversation(body):
    """The CLIs also request titles and the like, with no tools or with a response schema."""
    tools = body.get("tools") or any("tools" in item for item in body.get("input", []))
    return bool(tools) and not (body.get("text") or {}).get("format")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.script.log_request(
            path=self.path, main=False, key=self.get_credential(), body={}
        )
        if self.path.endswith("/usage"):
            self.send_body(200, json.dumps(make_codex_usage()))
        else:
            self.send_body(404, "{}")

    def do_CONNECT(self):
        """As a CLI's HTTPS proxy, the mock records the destination and forwards nothing."""
        self.server.script.log_request(path=self.path, main=False, key="", body={})
        self.send_body(403, "{}")

    def get_credential(self):
        names = ("x-api-key", "x-goog-api-key", "authorization")
        return " ".join(self.headers[name] for name in names if self.headers[name])

    def do_POST(self):
        script, path = self.server.script, self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        builder_by_suffix = {"/messages": make_anthropic_events, "/responses": make_openai_events}
        builder_by_suffix |= {
            ":streamGenerateContent": make_gemini_events,
            "/chat/completions": make_chat_events,
        }
        build_events = next(
            (builder for suffix, builder in builder_by_suffix.items() if path.endswith(suffix)),
            None,
        )
        is_main = bool(build_events) and is_conversation(body)
        script.log_request(path=path, main=is_main, key=self.get_credential(), body=body)
        step = (
            script.wait_for_step(self.connection, body.get("model"))
            if is_main
            else {"say": "A title"}
        )
        if not build_events:
            self.send_body(404, "{}")
        elif step and "limit" in step:
            error_type = (
                "rate_limit_error"
                if build_events is make_anthropic_events
                else "usage_limit_reached"
            )
            self.send_api_error(
                429, {"type": error_type, "message": "Rate limited", "resets_at": script.resets_at}
            )
        elif step and "status" in step:
            self.send_api_error(step["status"], step["error"])
        elif step:
            stream = "".join(
                (f"event: {event['type']}\n" if "type" in event else "")
                + f"data: {json.dumps(event)}\n\n"
                for event in step.get("events") or build_events(step, body)
            )
            self.send_body(200, stream, "text/event-stream", step.get("headers"))

    def send_api_error(self, status, error):
        self.send_body(status, json.dumps({"type": "error", "error": error}))

    def send_body(self, status, text, media_type="application/json", extra_headers=None):
        self.send_response(status)
        headers = {
            "content-type": media_type,
            "content-length": len(text),
            "x-should-retry": "false",
        }
        headers |= make_usage_headers(self.server.script.resets_at) | (extra_headers or {})
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


STARTED_AT = int(time.time())

if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.script = Script(Path(sys.argv[1]))
    (server.script.directory / "ready").touch()
    server.serve_forever()
