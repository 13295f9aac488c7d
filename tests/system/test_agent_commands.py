"""Starting, watching, pausing, ending and resuming agents, with the real CLIs."""

import json

from tests.support.agents import (
    GUIDED_CONTRACT,
    MOCK_URL,
    MONITORED_CLIS,
    iter_user_prompts,
    open_agent_fixture,
    run_with_both_clis,
)
from tests.support.terminal import open_terminal
from tests.support.waiting import wait_until

INSTRUCTIONS = ("You are working in a secdev sandbox", "Tools in this sandbox", "host_info")


def test_named_agents_pause_and_resume_their_conversations_after_a_stop(main_host):
    with open_agent_fixture(main_host) as agents:
        sandbox = agents.sandbox
        for cli in MONITORED_CLIS:
            command = f"usage --json >usage-{cli}.json; echo $SECDEV_AGENT >name-{cli}"
            agents.add_steps({"run": command, "model": f"{cli}-model-7"})
            agents.start_agent(
                cli, f"Task for {cli}", "--name", f"my-{cli}", "--model", f"{cli}-model-7"
            )
            request = agents.wait_for_request(f"name-{cli}")
            assert request["body"]["model"] == f"{cli}-model-7"
            assert all(text in json.dumps(request["body"]) for text in INSTRUCTIONS)
            assert f"Your name in this project is my-{cli}" in json.dumps(request["body"])
            assert (sandbox.root / f"name-{cli}").read_text() == f"my-{cli}\n"
            assert list(json.loads((sandbox.root / f"usage-{cli}.json").read_text())) == [cli]
        assert (
            "is running"
            in agents.start_agent("codex", "Again", "--name", "my-claude", status=125).stderr
        )
        assert "my-claude, my-codex" in sandbox.run_secdev("logs", status=1).stderr

        for cli in MONITORED_CLIS:
            usage = wait_until(lambda cli=cli: agents.get_agent_status(f"my-{cli}")["allowance"])
            percentages = {window["name"]: window["used_percent"] for window in usage["windows"]}
            assert percentages == {"5-hour": 42, "7-day": 7}
        assert "my-codex working (5-hour 42%, 7-day 7%)" in sandbox.run_secdev("ls").stdout
        assert "claude  5-hour window: 42% used, resets" in sandbox.run_inside("usage").stdout

        sandbox.run_secdev("pause")
        agents.add_steps({"run": "touch unpaused-1"}, {"run": "touch unpaused-2"})
        agents.assert_no_requests(2)
        assert not list(sandbox.root.glob("unpaused-*"))
        assert {agent["state"] for agent in sandbox.get_status()["agents"]} == {"paused"}
        sandbox.run_secdev("resume")
        agents.wait_for_request("unpaused-1"), agents.wait_for_request("unpaused-2")

        sandbox.run_secdev("stop")
        assert "my-claude stopped" in sandbox.run_secdev("ls").stdout
        assert "Task for codex" in sandbox.run_secdev("logs", "--name", "my-codex").stdout
        assert (
            "Name one"
            in sandbox.run_secdev("pause", "my-claude", "--name", "my-codex", status=2).stderr
        )
        assert "--name my-codex" in sandbox.run_secdev("stop", "my-codex", status=1).stderr
        sandbox.run_secdev("resume")
        agents.start_mock()

        def find_resumed_tasks():
            conversations = ([*iter_user_prompts(request)] for request in agents.list_requests())
            restarted = (texts for texts in conversations if "process was restarted" in texts[-1])
            return {text for texts in restarted for text in texts if text.startswith("Task for")}

        with agents.attach_diagnostics():
            wait_until(lambda: len(find_resumed_tasks()) == 2, timeout=90)

        for cli in MONITORED_CLIS:
            sandbox.run_secdev("stop", "--name", f"my-{cli}")
            assert agents.get_agent_status(f"my-{cli}")["reason"] == "you stopped it"
        sandbox.run_inside("pkill -f '[m]ock/api.py'")
        wait_until(lambda: sandbox.get_status()["busy"] is None)
        assert "secdev resume my-codex" in sandbox.run_secdev("pause", "my-codex", status=1).stderr


def test_the_monitor_never_types_over_a_users_input(main_host):
    with open_agent_fixture(main_host) as agents, open_terminal(agents.sandbox) as terminal:
        agents.add_steps({"say": "Ready when you are."})
        terminal.type("secdev base --agent claude --prompt Hello")
        terminal.wait_for_text("Ready when you are.")
        agents.wait_for_state("claude", "idle")
        terminal.tmux("send-keys", "-l", "half a thought")
        terminal.wait_for_text("half a thought")
        terminal.close()  # as a logout does

        agents.wait_for_state("claude", "idle", "its input box holds unsent text")
        assert "❯ half a thought\n" in agents.run_tmux("claude", "capture-pane -p").replace(
            "\xa0", " "
        )
        assert len(agents.list_requests()) == 1

        agents.add_steps({"say": "Going on."})
        agents.run_tmux("claude", "send-keys C-u")
        agents.wait_for_request("[secdev 1] Continue under your contract")
        agents.set_contract(GUIDED_CONTRACT)
        agents.wait_for_state("claude", "idle", "you prompt it")

        with open_terminal(agents.sandbox) as second_terminal:
            second_terminal.type("secdev attach")
            second_terminal.wait_for_text("Going on.")
            second_terminal.tmux("send-keys", "C-b", "d")
            second_terminal.wait_for_text("claude: idle")
            agents.sandbox.run_secdev("stop")
            second_terminal.type("clear; secdev base --agent claude; echo status $?")
            second_terminal.wait_for_text("Going on.")
            second_terminal.tmux("send-keys", "-l", "/exit")
            second_terminal.wait_for_text("Exit")
            second_terminal.press("Enter")
            second_terminal.wait_for_text("claude: ended: you left it")
            second_terminal.wait_for_text("status 0")


def run_metered_agent(agents, cli):
    sandbox, secret = agents.sandbox, "sk-made-up-0123456789abcdefghijklmnop"
    (agents.credentials / ".credentials.json").unlink()
    sandbox.write(agents.home / ".codex/config.toml", f'openai_base_url = "{MOCK_URL}/v1"\n')
    assert "is not signed in" in agents.start_agent(cli, "Work", status=125).stderr

    variable = {"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY"}[cli]
    sandbox.env[variable] = secret
    refused = agents.start_agent(cli, "Work", "--env", variable, status=125)
    assert "--until TIME or --max-turns N" in refused.stderr
    assert not agents.list_requests()

    agents.add_steps({"run": "ps -eww -o args >processes.txt"}, {"say": "One."}, {"say": "Two."})
    agents.start_agent(cli, "Work", "--max-turns", "2")
    assert agents.wait_for_state(cli, "ended", "its 2 turns")["turns"] == 2
    assert [secret in request["key"] for request in agents.list_requests()] == [True] * 3
    search = sandbox.run(
        "grep", "-rlF", secret[-20:], "--exclude-dir=mock", sandbox.directory, status=None
    )
    assert (search.stdout, "keep-monitor" in (sandbox.root / "processes.txt").read_text()) == (
        "",
        True,
    )

    assert "--max-turns" in sandbox.run_secdev("resume", cli, status=1).stderr
    sandbox.run_secdev("resume", cli, "--max-turns", "5")
    sandbox.run_secdev("pause")
    del sandbox.env[variable]  # as in another terminal
    sandbox.run_secdev("resume", "--until", "20s")  # must outlast the command on a loaded host
    agents.wait_for_state(cli, "ended", "--until")
    assert "its time was up" in sandbox.run_secdev("logs", "--follow").stdout


def test_a_metered_run_needs_a_bound_and_its_key_is_in_no_file(main_host):
    for future in run_with_both_clis(run_metered_agent, main_host).values():
        future.result()
