"""A team in a real newton sandbox: scripted agents with the real gates, and a real agent CLI."""

import json

from tests.support.agents import iter_user_prompts, open_agent_fixture
from tests.support.project import open_project
from tests.support.team import BEFORE_WRITING, SECTIONS, TOPIC, TeamFixture


def create_team_fixture(sandbox):
    def call(agent, helper, *arguments, status=0):
        command = ("env", f"SECDEV_AGENT={agent}", f"research-{helper}", *arguments)
        return sandbox.run_secdev("newton", "--", *command, status=status)

    return TeamFixture(sandbox.root, call)


def edit_plan(sandbox, name, script, status=0):
    return sandbox.run_secdev(
        "plan", "edit", name, env={"EDITOR": f"sed -i '{script}'"}, status=status
    )


def test_from_the_handoff_to_an_accepted_paper(main_host):
    with open_project(main_host, "newton") as sandbox:
        team = create_team_fixture(sandbox)
        sandbox.run_inside("research-init --multi-agent --yes", "--network", "none")
        edit_plan(sandbox, "handoff", f"$a {TOPIC}")
        rejected_edit = edit_plan(sandbox, "roles", r"s/^sign_off: \[]/sign_off: [papr]/", status=1)
        assert "names papr" in rejected_edit.stderr
        edit_plan(sandbox, "roles", r"s/^sign_off: \[]/sign_off: [paper]/")

        # One rejection.
        team.write_deliverable("survey")
        team.submit_deliverable("survey")
        request_flags = ("--request", "uniqueness=Say how that differs from the note.")
        assert "to revise" in team.score_deliverable("survey", *request_flags, uniqueness=2)
        assert "waits for survey" in team("writing-1", "template", status=1)
        team.edit_file("docs/plans/survey.md", "exact error", "exact error, which the note lacks")
        team.submit_deliverable("survey")
        assert "uniqueness: 2 → 5" in team.score_deliverable("survey", "--close", "R1")
        team.sign_deliverable("survey")
        html = " ".join((sandbox.root / "docs/plans/survey.html").read_text().split())
        for text in ("which the note lacks", "<math", "A Note on Geometric Sums"):
            assert text in html

        team.write_and_accept(*BEFORE_WRITING[1:], "key-sentences", *SECTIONS)

        # One reopened section.
        team.edit_file("paper/sections/related-work.tex", "We give one.", "We give an exact one.")
        assert team.get_state("related-work") == "reopened"
        assert "waits for related-work" in team.submit_deliverable("paper", status=1)
        team.resubmit_and_accept("related-work")

        team.write_deliverable("paper")
        team.edit_file("paper/main.tex", "test it.", r"test it in \ref{nowhere}.")
        assert "`nowhere' on page 1 undefined" in team.submit_deliverable("paper", status=1)
        team.edit_file("paper/main.tex", r" in \ref{nowhere}", "")
        team.resubmit_and_accept("paper")
        details = team.get_deliverable("paper")
        assert details["state"] == "to approve"
        assert "Read-only" in sandbox.run_inside("mkdir .plan/approvals", status=1).stderr
        assert "open paper/main.pdf" in sandbox.run_secdev("approve", "paper", status=None).stdout
        assert "secdev approve paper" in sandbox.run_secdev("stop").stdout
        assert "1 deliverable for you" in sandbox.run_secdev("ls").stdout
        sandbox.run_secdev("approve", "paper", "--hash", details["hash"])
        assert sandbox.run_secdev("ls").stdout == ""
        sandbox.run_inside("true")
        assert set(team.get_states().values()) == {"accepted"}

        text = " ".join(sandbox.run_inside("pdftotext paper/main.pdf -").stdout.split())
        for words in ("Figure 1 shows", "We give an exact one.", "Proof of Theorem 2"):
            assert words in text
        sandbox.run_inside("git add -A; git commit -qm 'The paper'")
        sandbox.run_secdev("sync")
        assert sandbox.run_on_host("git status --short").stdout == "?? .plan/approvals/\n"


def test_a_lead_spawns_a_teammate_that_ends_with_its_task(main_host):
    with open_agent_fixture(main_host, contract=None, image="newton") as agents:
        sandbox, team = agents.sandbox, create_team_fixture(agents.sandbox)
        contract = "--contract fully-autonomous-researcher"
        sandbox.run_inside(f"research-init --multi-agent --yes {contract} --goal '{TOPIC}'")
        edit_plan(sandbox, "roles", "s/^max_teammates: 4/max_teammates: 1/")
        team("lead", "assign", "survey", "Read up on $HOME's sums")
        team("lead", "assign", "survey", "Read more")

        agents.add_steps(
            {"run": "research-team spawn T1 && research-team wait # only-the-lead-knows"}
        )
        assert "needs 49 turns" in team("shell", "start", "--max-turns", "10")
        lead, teammate = (
            agents.wait_for_request("You are the team's lead"),
            agents.wait_for_request("You are survey-1"),
        )
        assert "opus" in lead["body"]["model"]
        assert "sonnet" in teammate["body"]["model"]
        assert any("Read up on $HOME's sums" in text for text in iter_user_prompts(teammate))
        assert "only-the-lead-knows" not in json.dumps(teammate["body"])
        assert [agents.get_agent_status(name)["max_turns"] for name in ("lead", "survey-1")] == [
            8,
            2,
        ]
        assert "its cap of 1 teammate" in team("lead", "spawn", "T2", status=1)

        agents.add_steps({"run": "research-team done --output 'Found three papers'"})
        agents.wait_for_state("survey-1", "ended", "T1 is done")
        agents.wait_for_request("T1 is done (survey-1): Found three papers")

        # The name comes back, and the conversation does not.
        assert "survey-1 has the task" in team("lead", "spawn", "T2")
        assert "Read up on" not in json.dumps(
            agents.wait_for_request("Your one task is T2")["body"]
        )
        team("lead", "release", "T2")
        agents.wait_for_state("survey-1", "ended", "T2 is released")
