"""Which directories get a sandbox, how flags are remembered, and ls, stop and clean."""

import json
import os
import subprocess
from pathlib import Path

import secdev
from tests.support.waiting import wait_until


def list_sandboxes(sandbox):
    return json.loads(sandbox.run_secdev("ls", "--json").stdout)


def test_simultaneous_starts_give_one_sandbox(engine_sandbox):
    argv = ("secdev", "base", "--", "readlink", "/proc/self/ns/mnt")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    callers = [engine_sandbox.popen(*argv, **streams) for _ in range(4)]
    namespaces = {caller.communicate()[0] for caller in callers}
    assert [caller.returncode for caller in callers] == [0] * 4
    assert len(namespaces) == len(list_sandboxes(engine_sandbox)) == 1


def test_a_link_to_the_project_leads_to_the_same_sandbox(sandbox):
    (sandbox.directory / "link").symlink_to(sandbox.root)
    sandbox.run_inside("touch /tmp/mark")
    sandbox.run_on_host("cd ../link && secdev base -- test -e /tmp/mark")


def test_dangerous_directories_are_refused(sandbox):
    home = sandbox.mkdir(sandbox.directory / "home")
    sandbox.mkdir(home / ".ssh")
    sandbox.mkdir(home / "study")
    sandbox.run_secdev("base", "--dry-run", cwd=home / "study", env={"HOME": str(home)})
    reasons = {
        "/": "root directory",
        home: "home directory",
        home / ".ssh": "SSH keys",
        sandbox.mkdir(sandbox.directory / "state"): "secdev's state",
        sandbox.mkdir(sandbox.directory / "config/secdev"): "secdev's configuration",
        Path(secdev.__file__).parents[1]: "secdev's installation",
        "/usr/share": "system directory",
    }
    settings = {"status": 125, "env": {"HOME": str(home)}}
    for directory, reason in reasons.items():
        assert reason in sandbox.run_secdev("base", "--", "true", cwd=directory, **settings).stderr
        assert reason in sandbox.run_inside("true", "--mount", f"{directory}:rw", **settings).stderr
    assert "SSH keys" in sandbox.run_inside("true", "--mount", home / ".ssh", **settings).stderr
    assert list_sandboxes(sandbox) == []


def test_running_projects_do_not_overlap(sandbox):
    inner, other = sandbox.mkdir("inner"), sandbox.mkdir(sandbox.directory / "other")
    sandbox.write("inner/PLAN.md", "A project of its own.\n")
    sandbox.run_inside("true")
    assert "overlaps" in sandbox.run_inside("true", cwd=inner, status=125).stderr
    assert (
        "overlaps"
        in sandbox.run_inside("true", "--mount", f"{inner}:rw", cwd=other, status=125).stderr
    )
    sandbox.run_inside("ls ../project/inner", "--mount", inner, cwd=other)
    sandbox.run_secdev("stop", sandbox.root)
    sandbox.run_inside("true", cwd=inner)
    assert "overlaps" in sandbox.run_inside("true", status=125).stderr


def test_a_start_from_a_subdirectory_changes_nothing(sandbox):
    sandbox.write("PLAN.md", "The plan.\n")
    sandbox.run_inside("mkdir paper")
    sandbox.run_secdev("stop")
    before = sandbox.run_on_host("find . -printf '%p %y\n' | sort").stdout
    for directory, reason in {
        "paper": "lies in the project",
        ".git": "yours",
        ".plan": "yours",
    }.items():
        assert reason in sandbox.run_inside("true", cwd=sandbox.root / directory, status=125).stderr
    assert sandbox.run_on_host("find . -printf '%p %y\n' | sort").stdout == before


def test_a_stopped_project_below_keeps_its_plan_and_git_directory(sandbox):
    sandbox.write("inner/PLAN.md", "The plan.\n")
    sandbox.run_on_host("cd inner; secdev base -- true; secdev stop")
    sandbox.run_inside(
        "touch inner/result; for attempt in 'rm -f inner/.plan/PLAN.md' 'mv inner moved'"
        " 'touch inner/.git/commondir'; do if $attempt; then exit 1; fi; done"
    )
    assert (sandbox.root / "inner/PLAN.md").read_text() == "The plan.\n"


def test_a_mistyped_directory_does_not_mean_this_project(sandbox):
    sandbox.run_inside("true")
    assert "no directory typo" in sandbox.run_secdev("stop", "typo", status=1).stderr
    assert sandbox.get_status()["running"]
    sandbox.run_secdev("stop", ".")
    sandbox.run_secdev("clean", "--forget", "--yes", "typo", status=1)
    assert sandbox.project.home.exists()


def test_a_stop_names_what_an_unattended_run_left(sandbox):
    sandbox.run_inside("(until [ -e go ]; do sleep 0.05; done; touch .envrc) >/dev/null 2>&1 &")
    sandbox.write("go", "")
    wait_until((sandbox.root / ".envrc").exists)
    assert ".envrc (new)" in sandbox.run_secdev("stop").stdout


def test_a_damaged_or_remote_sandbox_does_not_keep_the_others_running(sandbox):
    sandbox.run_inside("true")
    remote, damaged = (sandbox.project.state.with_name(f"{name}-0123456789ab") for name in "ab")
    for state, run_record in ((remote, '{"machine": "node-7"}'), (damaged, "")):
        root = f"{sandbox.directory}/{state.name}"
        sandbox.write(state / "project.json", json.dumps({"version": 1, "root": root}))
        sandbox.write(state / "run/sandbox.json", run_record)
    stderr_text = sandbox.run_secdev("stop", "--all", status=1).stderr
    assert "is damaged" in stderr_text
    assert "runs on node-7" in stderr_text
    assert not sandbox.project.run_directory.exists()
    assert not (damaged / "run").exists()
    sandbox.run_on_host(f"rm -r {remote}")


def test_a_slip_in_a_manifest_refuses_starts_but_not_a_stop(sandbox):
    sandbox.run_inside("true")
    sandbox.write(
        sandbox.directory / "config/secdev/images/extra.yaml", "extends: base\npip: [astropy]\n"
    )
    assert "pip is an unknown key" in sandbox.run_inside("true", status=1).stderr
    assert sandbox.run_secdev("doctor", status=1).stdout.count("pip is an unknown key") == 1
    assert sandbox.get_status()["running"]
    sandbox.run_secdev("stop")
    assert not list_sandboxes(sandbox)


def test_directories_on_the_hosts_path_are_read_only(sandbox):
    sandbox.write("tools/bin/helper", "#!/bin/sh\n")
    sandbox.run_inside("touch tools/bin/writable-so-far")
    path = {"PATH": f"{sandbox.root}/tools/bin:later/bin:{sandbox.env['PATH']}"}
    sandbox.run_inside("touch tools/other", env=path)
    for attempt in ("touch tools/bin/git", "mv tools moved", "touch later/bin/git", "mv later x"):
        sandbox.run_inside(attempt, env=path, status=1)
    sandbox.run_secdev("stop")
    assert sorted(os.listdir(sandbox.root / "tools/bin")) == ["helper", "writable-so-far"]
    assert not (sandbox.root / "later").exists()
    refused = sandbox.run_inside("true", env={"PATH": f".:{sandbox.env['PATH']}"}, status=125)
    assert "would run on the host" in refused.stderr


def test_starting_runs_no_module_or_program_of_the_agents(sandbox):
    mark = sandbox.directory / "ran"
    for module in ("secdev/__init__", "yaml", "json", "sitecustomize"):
        sandbox.write(f"{module}.py", f"open({str(mark)!r}, 'w')")
    for program in ("git", "docker", "podman", "rm"):
        sandbox.write(program, f"#!/bin/sh\ntouch {mark}\n").chmod(0o755)
    path = {"PATH": f"{sandbox.env['PATH']}:."}
    sandbox.run_inside("host_info", env=path)
    sandbox.run_secdev("stop", env=path)
    assert not mark.exists()
    sandbox.run_on_host("python -c 'import yaml'")
    assert mark.exists()


def test_flags_that_differ_are_never_ignored(sandbox):
    def memory(*flags):
        return (
            int(sandbox.run_inside("host_info --json | jq .memory_bytes", *flags).stdout) // 1024**2
        )

    assert memory("--memory", "300m") == memory() == 300
    assert memory("--memory", "400m") == 400  # it was idle, so it restarted
    sandbox.run_inside("sleep 900 >/dev/null 2>&1 &")
    refused = sandbox.run_inside("true", "--memory", "500m", status=125).stderr
    assert "--memory 400m, not --memory 500m" in refused
    assert "secdev stop" in refused
    sandbox.run_inside("pkill -x sleep")
    sandbox.run_secdev("stop")
    assert memory() == 400
    assert memory("--reset") > 500


def test_carrying_a_commit_in_is_not_work(sandbox):
    sandbox.run_inside("true")
    for number in range(5):
        sandbox.run_on_host(f"git commit --allow-empty -m {number}; sleep 0.{number}")
        assert not sandbox.get_status()["busy"]


def test_a_flag_that_fails_is_not_remembered(sandbox):
    sandbox.configure("caps: {memory: 1g}")
    assert "config.yaml allows" in sandbox.run_inside("true", "--memory", "2g", status=125).stderr
    assert sandbox.run_inside("host_info --json | jq .memory_bytes").stdout == f"{1024**3}\n"


def test_a_dry_run_changes_nothing_and_needs_no_engine(sandbox):
    no_engine = {"SECDEV_ENGINE": "docker", "DOCKER_HOST": f"unix://{sandbox.directory}/nonesuch"}
    shown = sandbox.run_secdev("base", "--dry-run", "--cpus", "1", env=no_engine)
    assert f"Read-only  {sandbox.root}/.plan" in shown.stdout
    assert os.listdir(sandbox.root) == []
    assert not (sandbox.directory / "state").exists()


def test_an_idle_sandbox_stops_and_a_busy_one_does_not(sandbox):
    sandbox.configure("caps: {idle: 2s}")
    sandbox.run_inside("(sleep 4; touch finished) >/dev/null 2>&1 &")
    wait_until(lambda: not sandbox.project.run_directory.exists())
    assert (sandbox.root / "finished").exists()
    assert sandbox.get_status()["last_stop"] == "It was idle."


def test_clean_never_touches_project_files(sandbox):
    sandbox.run_inside(
        "echo 1 > result; mkdir ~/locked; ln -s $PWD ~/locked/link; chmod 0 ~/locked"
    )
    assert "running" in sandbox.run_secdev("clean", "--home", "--yes", status=1).stderr
    sandbox.run_secdev("stop")
    listing = "find . -name .git -prune -o -printf '%p %s %m\n' | sort"
    before = sandbox.run_on_host(listing).stdout
    sandbox.run_secdev("clean")
    assert "--yes" in sandbox.run_secdev("clean", "--home", status=1).stderr
    assert (sandbox.project.home / "locked").exists()
    sandbox.run_secdev("clean", "--home", "--yes")
    assert not sandbox.project.home.exists()
    sandbox.run_secdev("clean", "--forget", "--yes")
    assert not sandbox.project.state.exists()
    assert sandbox.run_on_host(listing).stdout == before


def test_ten_sandboxes_run_side_by_side(sandbox):
    roots = [str(sandbox.mkdir(sandbox.directory / f"study-{number}")) for number in range(10)]
    argv = ("secdev", "base", "--", "sh", "-c", 'pwd > ~/mine; ls -d "${PWD%/*}"/*')
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    callers = [sandbox.popen(*argv, cwd=root, **streams) for root in roots]
    assert [caller.communicate()[0].strip() for caller in callers] == roots
    assert [sandbox.run_inside("cat ~/mine", cwd=root).stdout.strip() for root in roots] == roots
    assert sorted(item["project"] for item in list_sandboxes(sandbox)) == roots
    sandbox.run_secdev("stop", "--all")
    assert list_sandboxes(sandbox) == []


def test_doctor_probes_for_real(engine_sandbox):
    sandbox = engine_sandbox
    findings = {
        item["name"]: item for item in json.loads(sandbox.run_secdev("doctor", "--json").stdout)
    }
    assert findings["trial sandbox"]["level"] == findings["user namespaces"]["level"] == "ok"
    assert all(item["remedy"] for item in findings.values() if item["level"] != "ok")
    assert list_sandboxes(sandbox) == []
    no_engine = {"SECDEV_ENGINE": "docker", "DOCKER_HOST": f"unix://{sandbox.directory}/nonesuch"}
    assert "fail  engine" in sandbox.run_secdev("doctor", env=no_engine, status=1).stdout


def test_a_key_enters_only_with_its_remembered_base_url(sandbox):
    key = {"OPENAI_API_KEY": "institute-key"}
    both = key | {"OPENAI_BASE_URL": "https://llm.example.org/v1"}
    flags = ("--env", "OPENAI_API_KEY", "--env", "OPENAI_BASE_URL")
    assert sandbox.run_inside("echo $OPENAI_API_KEY", *flags, env=both).stdout == "institute-key\n"
    assert sandbox.run_inside("echo $OPENAI_API_KEY", env=key).stdout == "\n"
