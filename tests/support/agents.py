"""Real agent CLIs in a sandbox without a network, talking to the mock in model_api.py."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.support import model_api
from tests.support.project import open_project
from tests.support.waiting import wait_until

MOCK_URL = f"http://127.0.0.1:{model_api.PORT}"
MONITORED_CLIS = ["claude", "codex"]
UNATTENDED_CONTRACT = "---\ncontract: fully-autonomous-researcher\nunattended: true\n---\nWork.\n"
GUIDED_CONTRACT = "---\ncontract: guided-researcher\nunattended: false\n---\nWork.\n"
AGENT_STATUS = dict.fromkeys(
    ("model", "resets_at", "next_step_at", "max_turns", "until", "allowance")
)
AGENT_STATUS |= {"cli": "claude", "state": "working", "reason": "", "turns": 3}
CLAUDE_LOGIN = {
    "claudeAiOauth": {
        "accessToken": "made-up-subscription",
        "refreshToken": "made-up",
        "expiresAt": 4_000_000_000_000,
        "scopes": ["user:inference", "user:profile"],
        "subscriptionType": "max",
    }
}
CODEX_SETTINGS = f"""model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "{MOCK_URL}/v1"
wire_api = "responses"
"""
OPENCODE_SETTINGS = {
    "model": "anthropic/claude-sonnet-4-6",
    "provider": {"anthropic": {"options": {"baseURL": f"{MOCK_URL}/v1", "apiKey": "made-up"}}},
}


def make_codex_login(plan="plus"):
    claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": plan}}
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    tokens = {"id_token": f"e30.{payload}.made-up", "access_token": "made-up-subscription"}
    tokens |= {"refresh_token": "made-up", "account_id": "made-up"}
    return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}


class AgentFixture:
    """A project whose agents all talk to one mock, which poses as a subscription proxy."""

    def __init__(self, sandbox, contract):
        self.sandbox = sandbox
        if contract:
            self.set_contract(contract)
        variables = ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "SUBSCRIPTION_PROXY_URL")
        sandbox.env |= dict.fromkeys(variables, MOCK_URL)
        env_flags = [word for name in variables for word in ("--env", name)]
        sandbox.run_inside("true", "--network", "none", *env_flags)
        self.home = sandbox.project.home
        self.credentials = sandbox.project.state / "credentials"
        sandbox.write(self.credentials / ".credentials.json", json.dumps(CLAUDE_LOGIN))
        sandbox.write(self.home / ".codex/config.toml", CODEX_SETTINGS)
        sandbox.write(self.home / ".config/opencode/opencode.json", json.dumps(OPENCODE_SETTINGS))
        sandbox.write(self.home / "mock/api.py", Path(model_api.__file__).read_text())
        sandbox.write(self.home / "mock/requests.jsonl", "")
        sandbox.write(self.home / "mock/reset", "0")
        self.start_mock()

    def start_mock(self):
        """Start the mock with no steps. Call it again after the sandbox has stopped."""
        self.sandbox.write(self.home / "mock/steps.jsonl", "")
        (self.home / "mock/ready").unlink(missing_ok=True)
        self.sandbox.run_inside("setsid -f python3 ~/mock/api.py ~/mock >~/mock/log 2>&1")
        wait_until((self.home / "mock/ready").exists, timeout=60)

    def set_contract(self, text):
        (self.sandbox.root / ".plan/CONTRACT.md").unlink(missing_ok=True)
        self.sandbox.write(".plan/CONTRACT.md", text)

    def add_steps(self, *steps):
        with open(self.home / "mock/steps.jsonl", "a") as file:
            file.writelines(json.dumps(step) + "\n" for step in steps)

    def start_agent(self, cli, prompt, *flags, **options):
        agent_flags = ("--agent", cli, "--detach", "--prompt", prompt)
        return self.sandbox.run_secdev(self.sandbox.image, *agent_flags, *flags, **options)

    def list_requests(self):
        lines = (self.home / "mock/requests.jsonl").read_text().split("\n")[:-1]
        return [request for request in map(json.loads, lines) if request["main"]]

    def wait_for_request(self, text, timeout=60):
        """Wait for the first request that contains `text`."""

        def find_request():
            return next(
                (
                    request
                    for request in self.list_requests()
                    if text in json.dumps(request["body"])
                ),
                None,
            )

        with self.attach_diagnostics():
            return wait_until(find_request, timeout=timeout, what=f"a request with {text!r}")

    def get_reset_time(self):
        return int((self.home / "mock/reset").read_text() or 0)

    def get_agent_status(self, name):
        return next(agent for agent in self.sandbox.get_status()["agents"] if agent["name"] == name)

    def wait_for_state(self, name, state, reason="", timeout=60):
        """Poll the status file, which is cheap, then return the entry in `secdev status`."""
        path = self.home / f".secdev/agents/{name}/status.json"

        def has_state():
            status = json.loads(path.read_text()) if path.exists() else {}
            return status.get("state") == state and reason in status["reason"]

        with self.attach_diagnostics():
            wait_until(has_state, timeout=timeout, what=f"{name} is {state}: {reason}")
        return self.get_agent_status(name)

    def assert_no_requests(self, seconds):
        """Assert that no request arrives within `seconds`."""
        request_count = len(self.list_requests())
        time.sleep(seconds)
        with self.attach_diagnostics():
            assert len(self.list_requests()) == request_count

    def run_tmux(self, name, arguments):
        return self.sandbox.run_inside(
            f"tmux -S /run/secdev/guest/agents/{name}.tmux {arguments}"
        ).stdout

    def kill_cli(self, name):
        pane = self.run_tmux(name, "display -p '#{pane_pid}'")
        self.sandbox.run_inside(f"pkill -KILL -P {pane}")

    @contextmanager
    def attach_diagnostics(self):
        try:
            yield
        except AssertionError as error:
            for directory in self.home.glob(".secdev/agents/*"):
                screen = f"tmux -S /run/secdev/guest/agents/{directory.name}.tmux capture-pane -p"
                error.add_note(self.sandbox.run_inside(screen, status=None).stdout)
                for name in ("journal.log", "monitor.err"):
                    error.add_note(
                        (directory / name).read_text() if (directory / name).exists() else ""
                    )
            raise


def iter_user_prompts(request):
    """Yield each text with the role "user" in `request`."""
    body = request["body"]
    messages = (
        message
        for message in body.get("messages") or body["input"]
        if message.get("role") == "user"
    )
    for content in (message["content"] for message in messages):
        blocks = [{"text": content}] if isinstance(content, str) else content
        yield from (block["text"].strip() for block in blocks if "text" in block)


def run_with_both_clis(scenario, host, contract=UNATTENDED_CONTRACT, image="base"):
    """Run `scenario` concurrently for each monitored CLI, in separate sandboxes.

    Return a future for each CLI, whose `result()` raises the scenario's exception.
    """

    def run_scenario(cli):
        with open_agent_fixture(host, contract, image) as agents:
            scenario(agents, cli)

    host.ensure_image(image)
    with ThreadPoolExecutor() as pool:
        return {cli: pool.submit(run_scenario, cli) for cli in MONITORED_CLIS}


@contextmanager
def open_agent_fixture(host, contract=UNATTENDED_CONTRACT, image="base"):
    with open_project(host, image) as sandbox:
        yield AgentFixture(sandbox, contract)
