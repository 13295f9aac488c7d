"""Run one scenario with commit 6135dbb and leave its files in WORK_DIRECTORY/SCENARIO.

Usage, in a checkout of that commit: python -m generate WORK_DIRECTORY SCENARIO
The imports name that commit's modules, so they must not follow later renames. See README.md.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.lab import Lab

from tests.support import hosts, web
from tests.support.agents import GUIDED, Rig
from tests.support.mattermost import TOKEN, FakeMattermost
from tests.support.team import TOPIC, Cast
from tests.support.waiting import eventually
from tests.testbed import fixtures as testbed_fixtures

FIRST_JOB_ID = 7700001  # long enough to be replaced as text, and unused on a new test bed
CALIBRATION_DATA = hosts.CHECKOUT / "tests/data/calibration"
EVALUATOR = "def evaluate(optimize, seed):\n    return abs(optimize(seed) - seed - 10)\n"
RUN_DESCRIPTION = """metric: distance
direction: minimize
seeds: [1, 2, 3]
held_out_seeds: 3
time_per_evaluation: 60s
budget: {experiments: 6, time: 1h}
min_gain: 0.5
memory: 400m
"""


def edit_plan(lab, name, sed_script):
    lab.secdev("plan", "edit", name, env={"EDITOR": f"sed -i '{sed_script}'"})


def record_outputs(lab, *commands):
    """Save what each `--json` command prints, for later versions to be compared with."""
    path = lab.folder / "outputs.json"
    outputs = json.loads(path.read_text()) if path.exists() else {}
    outputs |= {command: json.loads(lab.run(*shlex.split(command)).stdout) for command in commands}
    path.write_text(json.dumps(outputs))


def generate_research(lab):
    lab.outside("git init -qb main; echo Notes > README.md; git add .; git commit -qm Start")
    datasets = lab.mkdir(lab.folder / "datasets")
    lab.write(datasets / "couplings.csv", "J,1\n")
    lab.env["ISING_SEED"] = "7"
    lab.inside(
        "research-init --contract fully-autonomous-researcher --label ising --yes "
        "--goal 'Find the critical field'",
        *("--cpus", "1", "--memory", "3g", "--mount", f"{datasets}:ro", "--env", "ISING_SEED"),
        *("--allow", "data.example.org", "--sign-in", "project"),
    )
    edit_plan(lab, "plan", "$a Use chains of up to 12 sites.")
    lab.write("code/ising/gap.py", "print('L,gap')\nprint('12,0.131')\n")
    lab.write("source.txt", "The gap of the chain closes at the critical field as one over L.\n")
    lab.inside(
        """git add -A; git commit -qm 'Add the scaffold'
        mkdir -p data/ising
        research-run 'Gap at L=12' --estimate 2m --timeout 10m -- \
            sh -c 'python code/ising/gap.py | tee data/ising/gap.csv'
        research-run 'Gap at L=40' -- sh -c 'echo too large; exit 3' || true
        research-log 'Gap scaling' --goal 'Does it close?' --method 'fit to data/ising/gap.csv' \
            --outcome 'It falls as 1/L' --claim 'The gap closes at h=1' \
            --grade partially-verified --evidence data/ising/gap.csv
        research-log 'Larger chains' --goal 'Reach L=14' --method Lanczos --done plan --todo run
        research-deadend 'Dense matrices' --tried 'L=40' --why 'No memory' --reopen 'A new node'
        research-paper source.txt --title 'A Note on Gaps' --author 'Example Group' --year 2020 \
            --key note --note 'States the scaling'
        research-cite add note --source source.txt --kind theorem --scope 'open chains' \
            --quote 'The gap of the chain closes at the critical field as one over L.'
        git add -A; git commit -qm 'Measure the gap'
        research-report 'The gap closes as 1/L.' --attach data/ising/gap.csv"""
    )
    lab.secdev("inbox")
    lab.secdev("inbox", "--reply", "Try L=14 next.")
    lab.inside("research-report --read; research-report 'L=14 is running.'")
    lab.inside(
        "setsid -f research-report --ask 'Spend two days on L=16?' --default 'No, extrapolate' "
        "--timeout 24h >/dev/null 2>&1"
    )
    eventually(lambda: "L=16" in lab.secdev("inbox", "--json").stdout, timeout=60)
    lab.secdev("inbox", "--to", "2", "--reply", "Plot it too.")

    with web.site(datasets, address="127.0.0.2") as unlisted_server:
        lab.inside(f"curl -s http://127.0.0.2:{unlisted_server.port}/")
    lab.inside("(cat PLAN.md; echo 'Also try L=16.') > new; mv new PLAN.md")
    eventually((lab.root / "PLAN.md").is_symlink, timeout=60)
    lab.secdev("sync")
    lab.outside("echo 'Edited on the host' >> README.md; git commit -qam 'Extend the notes'")
    lab.secdev("sync")
    lab.inside("git branch side HEAD~1; git tag measured HEAD~1")
    lab.secdev("sync")
    lab.inside("mkdir .vscode; echo '{}' > .vscode/tasks.json")
    record_outputs(
        lab,
        "secdev newton -- research-status --json",
        "secdev newton -- research-cite verify --json",
    )
    copy_run_record(lab)
    lab.secdev("stop")
    record_outputs(lab, "secdev inbox --all --json", "secdev allow --json", "secdev status --json")


def copy_run_record(lab):
    shutil.copy(lab.project.run / "sandbox.json", lab.mkdir(lab.folder / "running"))


def generate_calibration(lab):
    lab.outside("git init -qb main; echo Notes > README.md; git add .; git commit -qm Start")
    lab.inside("true", "--network", "none")
    for trial, pair, flaw in (
        ("finished", "phases", "leakage"),
        ("interrupted", "gap", "overclaimed-scope"),
        ("sealed", "films", "citation-misuse"),
    ):
        corpus = lab.folder / f"corpus-{trial}"
        for kind in ("sound", "flawed"):
            case = CALIBRATION_DATA / f"corpus/{pair}-{kind}.md"
            lab.write(corpus / f"{kind}.md", case.read_text())
        pairs = f"{pair}: {{sound: sound.md, flawed: flawed.md, flaw: {flaw}}}"
        lab.write(corpus / "corpus.yaml", f"version: 1\npairs:\n  {pairs}\n")
        lab.secdev("calibrate", trial, str(corpus))
        # The arm `rules` fails until ~/reviewer-ready exists, which interrupts the second trial.
        design = (CALIBRATION_DATA / "design.yaml").read_text()
        design = design.replace("python3 -S", "test -e ~/reviewer-ready && python3 -S")
        lab.write(f"calibration/{trial}/design.yaml", design)
        lab.write(
            f"calibration/{trial}/by_rules.py", (CALIBRATION_DATA / "by_rules.py").read_text()
        )
        if trial != "sealed":
            lab.inside(f"research-calibrate freeze {trial} --no-rehearsal")
    lab.inside("touch ~/reviewer-ready; research-calibrate run finished; rm ~/reviewer-ready")
    lab.inside("research-calibrate run interrupted", status=1)
    record_outputs(
        lab,
        "secdev newton -- research-calibrate status --json",
        "secdev newton -- research-calibrate report finished --json",
    )


def generate_team(lab):
    def call_helper(agent, helper, *arguments, status=0):
        command = ("env", f"SECDEV_AGENT={agent}", f"research-{helper}", *arguments)
        return lab.secdev("newton", "--", *command, status=status)

    team = Cast(lab.root, call_helper)
    lab.inside(
        "research-init --multi-agent --yes --contract fully-autonomous-researcher "
        f"--label series --channel ising --goal '{TOPIC}'",
        *("--network", "none"),
    )
    sign_off = "survey, formulation, key-sentences, introduction"
    edit_plan(lab, "roles", rf"s/^sign_off: \[]/sign_off: [{sign_off}]/")
    team("lead", "assign", "survey", "Read up on geometric sums")
    team("survey-1", "claim", "T1")
    team.write("survey")
    team.submit("survey")
    team.score("survey", "--request", "uniqueness=Say how that differs.", uniqueness=2)
    team.edit("docs/plans/survey.md", "exact error", "exact error, which the note lacks")
    team.submit("survey")
    team.score("survey", "--close", "R1")
    team.sign("survey")
    team("survey-1", "done", "--output", "Found one note")
    for name in ("survey", "formulation", "theory", "experiments", "key-sentences", "introduction"):
        if name != "survey":
            team.deliver(name)
        if name in sign_off:
            approval = ("approve", name, "--hash", team.show(name)["hash"])
            lab.secdev(*approval, env={"USER": "researcher"})
    team.write("related-work")
    team.submit("related-work")
    team.score("related-work")
    team("lead", "assign", "appendix", "Write the proofs")
    team("lead", "wait")
    with FakeMattermost() as chat:
        lab.configure(f"mattermost:\n  server: {chat.url}\n  token: {TOKEN}\n")
        lab.secdev("inbox", "--confirm")
        record_outputs(lab, "secdev approve --json", "secdev newton -- research-team status --json")
        lab.secdev("stop")
        return {"MATTERMOST_URL": chat.url}


def generate_optimizer(lab):
    lab.inside(
        "research-init --contract automatic-optimizer --label offset --goal 'Add ten'",
        *("--network", "none"),
    )
    shutil.rmtree(lab.root / "evaluator/data")
    lab.write("evaluator/evaluate.py", EVALUATOR)
    lab.write("evaluator/run.yaml", RUN_DESCRIPTION)
    lab.write("optimizer/optimizer.py", "def optimize(seed):\n    return seed + 2\n")
    lab.write(lab.folder / "held-out/seeds.txt", "101\n102\n103\n")
    lab.secdev("optimize", "start", "--held-out", str(lab.folder / "held-out"))
    for idea, expression in (("Add six", "+ 6"), ("Add one", "+ 1"), ("Divide by zero", "/ 0")):
        lab.write("optimizer/optimizer.py", f"def optimize(seed):\n    return seed {expression}\n")
        lab.inside(f"research-optimize try '{idea}'")
    lab.secdev("optimize", "verify")
    lab.secdev("stop")
    record_outputs(lab, "secdev optimize status --all --json")


def generate_agent(lab):
    rig = Rig(lab, GUIDED)
    rig.script({"say": "The critical field is 1."})
    flags = ("--name", "solver", "--model", "model-7", "--max-turns", "9")
    rig.start("claude", "Find the critical field.", *flags)
    rig.asked("Find the critical field.", timeout=180)
    rig.reaches("solver", "idle", timeout=180)
    lab.secdev("stop")
    record_outputs(lab, "secdev status --json")


def generate_jobs(lab):
    lab.host.provide("mounter")
    testbed = testbed_fixtures._shared("testbed")
    try:
        testbed.as_root(
            f"echo FirstJobId={FIRST_JOB_ID} >> /etc/slurm/slurm.conf; scontrol reconfigure"
        )
        account = testbed_fixtures.new_account(testbed)
        with account.open_connections:
            return submit_jobs(lab, account)
    finally:
        lab.secdev("stop", status=None)
        testbed_fixtures.remove_testbeds()


def submit_jobs(lab, account):
    def submit_job(arguments):
        return lab.inside(f"cluster submit --time 5m {arguments}").stdout.split()[0]

    testbed_fixtures.set_site_up(lab, account)
    lab.write(".plan/PLAN.md", testbed_fixtures.plan_text("formats"))
    lab.write("LOG.md", "# Log\n")
    submit_job("--name fetched --wait -- 'echo 41 > data/fetched.txt'")
    submit_job("--name unfetched -- 'echo 42 > data/unfetched.txt'")
    unfetched_array_id = submit_job("--name failed --array 0-1 -- 'exit $SLURM_ARRAY_TASK_ID'")
    eventually(
        lambda: (
            "FAILED" in lab.inside(f"cluster status {unfetched_array_id} --json").stdout.upper()
        ),
        timeout=120,
    )
    submit_job(
        "--name unreported -- 'until [ -e go ]; do sleep 0.1; done; rm go; "
        "echo 43 > data/unreported.txt; exit 3'"
    )
    queued_id = submit_job("--name queued --begin now+2days -- 'echo 44 > data/queued.txt'")
    eventually(lambda: "RUNNING" in lab.inside("cluster status --json").stdout.upper(), timeout=120)
    copy_run_record(lab)
    lab.secdev("stop")
    record_outputs(lab, "secdev status --json")
    # The job `unreported` ends now, so only its status files on the cluster record the end.
    account.run("for path in secdev/formats/jobs/*/; do touch $path/go; done")
    eventually(lambda: not account.run("squeue --me -h -t RUNNING,COMPLETING").strip(), timeout=120)
    account.run("rm -f secdev/formats/jobs/*/go")
    archive = account.run("tar -c secdev | base64")
    remote_directory = lab.mkdir(lab.folder / "remote")
    subprocess.run("base64 -d | tar -x", shell=True, input=archive.encode(), cwd=remote_directory)
    return {
        "REMOTE_USER": account.address.user,
        "REMOTE_PORT": str(account.address.port),
        "QUEUED_JOB_ID": queued_id,
    }


SCENARIOS = {
    "research": ("newton", generate_research),
    "calibration": ("newton", generate_calibration),
    "team": ("newton", generate_team),
    "optimizer": ("newton", generate_optimizer),
    "agent": ("base", generate_agent),
    "jobs": ("einstein", generate_jobs),
}


def main():
    work_directory, scenario = Path(sys.argv[1]).resolve(), sys.argv[2]
    image, generate_scenario = SCENARIOS[scenario]
    (work_directory / scenario).mkdir(parents=True)
    os.environ[hosts.RUN_VARIABLE] = str(work_directory)
    host = hosts.main_host()
    host.provide(image)
    lab = Lab(host, image, work_directory / scenario)
    try:
        placeholders = generate_scenario(lab) or {}
    finally:
        lab.secdev("stop", status=None)
    placeholders |= {"CONTAINER": lab.project.container, "STATE_NAME": lab.project.state.name}
    (lab.folder / "placeholders.json").write_text(json.dumps(placeholders))


if __name__ == "__main__":
    main()
