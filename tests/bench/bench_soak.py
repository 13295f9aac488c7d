"""Half an hour of steady work, resets and dropped links: `invoke bench --only soak`."""

import itertools
import os
import time

import psutil
import pytest

from secdev.common.text import format_table
from tests.support.agents import MONITORED_CLIS, AgentFixture
from tests.testbed.fixtures import account, open_site_project, testbed

__all__ = ["account", "testbed"]

MINUTES = int(os.environ.get("SOAK_MINUTES", 30))
STEPS_PER_MINUTE = 12
WORK_COMMANDS = [
    "research-log 'Step {n}' --goal g --method m --outcome o --next none",
    "mkdir -p data/soak; research-run 'Run {n}' -- sh -c 'echo {n} > data/soak/{n}.txt'",
    "ssh cluster 'echo {n} > step.txt' && cat ~/remote/*/step.txt",
    "git add -A && git commit -qm 'Step {n}'",
    "research-report 'Step {n} is done'",
    "research-status; usage; host_info",
]
JOB_COMMAND = "cluster submit --time 1m -- sh -c 'echo {n} > job.txt'"


def list_processes_by_role(sandbox):
    """The mounter is found by its container, which is named after the sandbox."""
    name = sandbox.project.container_name
    names = sandbox.run(
        sandbox.host.engine, "ps", "--quiet", f"--filter=name={name}"
    ).stdout.split()
    listing = sandbox.run(
        sandbox.host.engine, "inspect", "--format={{.Name}} {{.State.Pid}}", *names
    )
    processes_by_role = {"daemon": [psutil.Process(sandbox.daemon_pid)]}
    processes_by_role["daemon's children"] = processes_by_role["daemon"][0].children(recursive=True)
    for container, pid in map(str.split, listing.stdout.splitlines()):
        root_process = psutil.Process(int(pid))
        if container.lstrip("/") != name:
            processes_by_role["mounter"] = [root_process, *root_process.children(recursive=True)]
            continue
        processes_by_role["init"] = [root_process]
        for process in root_process.children(recursive=True):
            try:
                command_line = " ".join(process.cmdline())
            except psutil.Error:
                continue
            role = "monitors" if "monitor" in command_line else "others inside"
            processes_by_role.setdefault(role, []).append(process)
    return processes_by_role


def measure_resources(sandbox):
    measurements = {}
    for role, group in list_processes_by_role(sandbox).items():
        rows = [(0, 0, 0, 0)]
        for process in group:
            try:
                rows.append(
                    (process.memory_info().rss >> 20, process.num_fds(), process.num_threads(), 1)
                )
            except psutil.Error:
                continue
        totals = map(sum, zip(*rows, strict=True))
        for unit, total in zip(("MB", "descriptors", "threads", "processes"), totals, strict=True):
            measurements[f"{role}: {unit}"] = total
    state = sandbox.project.state
    directories = [*state.iterdir(), *state.glob("home/.*"), *state.glob("home/.secdev/agents/*/*")]
    sizes = sandbox.run("du", "-skx", "--count-links", *directories, status=None).stdout
    for size, path in (line.split("\t") for line in sizes.splitlines()):
        measurements[f"{os.path.relpath(path, state)}: kB"] = int(size)
    return measurements


def run_work_for_one_minute(agents, user, minute, step_numbers):
    if minute % 5 == 2:
        agents.add_steps({"limit": 15})
    if minute % 5 == 4:
        user.set_connection_state("down" if minute % 10 == 4 else "frozen")
    if minute % 3 == 0:
        agents.add_steps({"run": JOB_COMMAND.format(n=next(step_numbers))})
    for n in itertools.islice(step_numbers, STEPS_PER_MINUTE):
        agents.add_steps(
            {"run": WORK_COMMANDS[n % len(WORK_COMMANDS)].format(n=n)},
            *[{"say": "Done."}] * (n % 7 == 0),
        )
        time.sleep(60 / STEPS_PER_MINUTE)
    if minute % 5 == 4:
        user.set_connection_state("up")
    (agents.home / "mock/requests.jsonl").write_text("")  # each request repeats the conversation


def format_summary(samples):
    """Sizes that never changed are left out."""
    minutes = sorted({1, *range(5, MINUTES, 5), MINUTES})
    rows = [["After minute", *minutes, "most"]]
    for name in sorted(samples[-1]):
        values = [sample.get(name, 0) for sample in samples]
        if len(set(values)) > 1 or not name.endswith("kB"):
            rows.append([name, *(values[minute - 1] for minute in minutes), max(values)])
    return format_table(rows)


def test_soak(request, main_host, capsys):
    if "soak" not in request.config.option.keyword:
        pytest.skip("takes half an hour; ask for it with --only soak")
    user, step_numbers, samples = request.getfixturevalue("account"), itertools.count(), []
    with open_site_project(main_host, user) as sandbox, capsys.disabled():
        agents = AgentFixture(sandbox, contract=None)
        sandbox.run_inside("research-init --yes --contract fully-autonomous-researcher --goal Soak")
        for cli in MONITORED_CLIS:
            agents.start_agent(cli, "Work.")
        for minute in range(MINUTES):
            run_work_for_one_minute(agents, user, minute, step_numbers)
            samples.append(measure_resources(sandbox))
            print(f"minute {minute + 1} of {MINUTES}", flush=True)
        print(format_summary(samples), sandbox.run_secdev("status").stdout, sep="\n")
        assert not {"ended", "needs a human"} & {
            agent["state"] for agent in sandbox.get_status()["agents"]
        }
        assert int(sandbox.run_on_host("git rev-list --count HEAD").stdout) >= MINUTES
