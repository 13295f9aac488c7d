"""P6 for jobs: what they can reach on their nodes, whose jobs an agent sees, and the caps."""

import json

import pytest

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.protocol import layout
from tests.support.jobs import DELAYED_START, MPI_PROGRAM, WAIT_FOR_RELEASE
from tests.support.waiting import wait_until

# The test bed's nodes share one host name and one loopback, which misleads Open MPI's defaults.
OVER_LOOPBACK = "OMPI_MCA_pml=ob1,OMPI_MCA_btl=^sm,OMPI_MCA_btl_tcp_if_exclude=none"


def build_probe_script(jobs, sibling):
    """A script that prints which of its actions succeed."""
    control = jobs.workspace.get_host("cluster").paths.control
    jobs.account.run(f"echo theirs > {sibling.directory}/result")
    actions = {
        "own": "touch ~/mine $TMPDIR/x /dev/shm/x",
        "sibling": f"cat {sibling.directory}/result",
        "keys": f"cat {jobs.account.home}/.ssh/authorized_keys",
        "header": f"cat {control}/jobs/*/batch",
        "logs": f"ls {control}/jobs/*/logs",
        "marks": f"touch {control}/marks/.forged",
        "script": f"touch {control}/jobs/*/given/script",
        "scheduler": "/usr/bin/squeue --version && munge -n",
    }
    lines = (f"if ({code}) >/dev/null 2>&1; then echo {name}; fi" for name, code in actions.items())
    return "\n".join(lines), set(actions)


def test_jobs_array_tasks_and_steps_on_other_nodes_are_confined(make_jobs):
    jobs, sibling = make_jobs(), make_jobs()
    script, actions = build_probe_script(jobs, sibling)
    jobs.write("probe.sh", script)
    array = jobs.submit("sh probe.sh", "--array 0-1")
    step = "srun -l sh -c 'echo $SLURMD_NODENAME $(sh probe.sh)' | sort"
    multi_node_id = jobs.submit(f"sh probe.sh; {step}; srun -N1 -n1 sh -c 'exit 9'", "--nodes 2")
    jobs.run(f"cluster wait {multi_node_id} {array}", status=9)
    assert set(jobs.account.run(f"TMPDIR=~; {script}").split()) == actions
    for task in "01":
        assert jobs.read(f"data/jobs/{array}/slurm-{array}_{task}.out") == "own\n"
    assert jobs.read_job_log(multi_node_id).splitlines()[:3] == [
        "own",
        "0: node1 own",
        "1: node2 own",
    ]


def test_a_node_that_cannot_confine_runs_nothing(make_jobs):
    jobs = make_jobs()
    no_namespaces_fault = "sed -i 's|^exec [^ ]*|exec /opt/testbed/no-namespaces|' \"${@: -1}\""
    jobs.run("cluster submit --wait -- 'touch ~/first'")
    jobs.inject_fault("sbatch", no_namespaces_fault)
    output = jobs.run("cluster submit --wait -- 'touch ~/second'", status=125).stdout
    assert "cannot confine commands" in output
    assert jobs.account.run(f"ls {jobs.directory}").split() == ["first", "jobs"]


def test_mpi_between_nodes_needs_the_site_to_accept_a_weaker_level(make_jobs):
    strict, lenient = make_jobs(), make_jobs(confinement="files")
    command = "echo $SECDEV_CONFINEMENT; srun --mpi=pmix /usr/bin/python3 ranks.py"
    for jobs in (strict, lenient):
        jobs.write("ranks.py", MPI_PROGRAM)
    job_id = lenient.submit(command, f"--nodes 2 --tasks 4 --export {OVER_LOOPBACK}")
    output = strict.run(f"cluster submit --nodes 2 -- '{command}'", status=1).stderr
    assert "confinement: files" in output
    assert strict.list_slurm_ids() == []
    hidden = "cluster submit --nodes 2 --wait -- srun /usr/bin/python3 ranks.py"
    assert "MPI between nodes" in strict.run(hidden, status=125).stdout
    strict.write("inner.sh", "PATH=/usr/bin; mpirun true")
    strict.run("cluster submit --wait -- bash inner.sh")
    output = strict.run("cluster submit --nodes 2 --wait -- bash inner.sh", status=125).stdout
    assert "MPI between nodes" in output
    lenient.run("cluster wait")
    assert lenient.read_job_log(job_id).splitlines()[0] == "files (Landlock)"
    assert lenient.read_job_log(job_id).count("sum 10") == 4


def test_the_daemons_of_mpirun_would_be_confined_too(make_jobs):
    """With the calls that Open MPI makes. It cannot span the test bed's nodes itself."""
    jobs = make_jobs(confinement="files")
    flags = "--external-launcher --ntasks-per-node=1 --kill-on-bad-exit --mpi=none --cpu-bind=none"
    launch = f"env srun {flags} --nodes=1 --nodelist=node2 --ntasks=1"
    daemon = "sh -c 'echo $SLURMD_NODENAME; ls ~/../../.ssh 2>&1 | cut -d: -f3'"
    job_id = jobs.submit(f"which mpirun; env srun --version; {launch} {daemon}", "--nodes 2")
    jobs.run("cluster wait")
    _, version, *output = jobs.read_job_log(job_id).splitlines()
    assert (version[:5], output) == ("slurm", ["node2", " Permission denied"])


def test_a_log_name_or_link_cannot_make_slurm_write_elsewhere(jobs):
    victim = f"{jobs.account.home}/precious"
    jobs.account.run(f"echo safe > {victim}")
    named = jobs.submit("echo out", f"-o {victim} -J '\"; touch ~/run #'")
    linked = jobs.submit(f"ln -s {victim} job.log; echo out", "-o job.log")
    jobs.run("cluster wait")
    assert jobs.read(f"data/jobs/{named}/precious") == "out\n"
    assert jobs.read(f"data/jobs/{linked}/job.log") == "out\n"
    assert jobs.account.run(f"cat {victim}; test ! -e ~/run") == "safe\n"


def test_the_daemon_checks_what_the_command_would_have_refused(jobs):
    def check_options(**options):
        with rpc.connect(jobs.project.daemon_directory / layout.DAEMON_SOCKET) as channel:
            request = {"token": "0" * 12, "script": "#!/bin/sh", "options": options}
            channel.send({"op": "jobs.check", **request})
            return channel.receive_response(60)

    assert check_options(qos="normal")["job"] is None
    for options, expected_error in (
        ({"chdir": "/"}, "--chdir is refused"),
        ({"qos": "normal\n#SBATCH --chdir=/"}, "--qos cannot be"),
        ({"partition": "short,reserved"}, "does not open the partition reserved"),
        ({"account": "other"}, "--account is refused"),
    ):
        with pytest.raises(SecdevError, match=expected_error):
            check_options(**options)


def test_an_agent_sees_and_cancels_only_its_projects_jobs(make_jobs):
    jobs, sibling = make_jobs(), make_jobs()
    own_id, reused_id, sibling_id = (
        fixture.submit("true", DELAYED_START) for fixture in (jobs, jobs, sibling)
    )
    user_job_id = jobs.account.run(f"sbatch --parsable {DELAYED_START} --wrap true").strip()
    assert jobs.run("squeue -h -u $(id -un) -o %i").stdout.split() == [own_id, reused_id]
    for job_id in (sibling_id, user_job_id):
        for command in ("scancel", "cluster logs", "squeue -j", "cluster submit --after"):
            output = jobs.run(f"{command} {job_id}" + " -- true" * ("after" in command), status=1)
            assert "This project has no job" in output.stderr
    jobs.inject_fault("squeue", "exit 1")
    jobs.update_job(reused_id, "Name=somebody-elses")  # as if its id were reused
    jobs.run("scancel --me")
    assert set(jobs.account.run("squeue --me -h -o %i").split()) == {
        reused_id,
        sibling_id,
        user_job_id,
    }


def test_the_caps_count_all_of_a_projects_jobs_and_survive_a_daemon_restart(make_jobs):
    caps = {"jobs": 4, "time": "2h", "gpus": 1, "core_hours": 10}
    jobs = make_jobs(slurm={"partitions": ["short"], "caps": caps})
    job_id = jobs.submit(WAIT_FOR_RELEASE, "--time 2h --cpus 2 --gpus 1 --array 0-1%1")
    jobs.kill_daemon()
    jobs.start_daemon()
    errors_by_flags = {
        "--array 0-2 --time 1": "4 queued or running jobs",
        "--time 2:00:01": "caps a job's time at 2h",
        "--gres gpu:a100:1 --time 1": "1 GPUs at once",
        "--time 1h --tasks 3": "10 core-hours",
    }
    for flags, expected_error in errors_by_flags.items():
        assert expected_error in jobs.run(f"cluster submit {flags} -- true", status=1).stderr
    assert jobs.list_slurm_ids() == [job_id]
    submitters = [
        jobs.start(f"cluster submit {DELAYED_START} --time 1 -- echo {n}") for n in range(4)
    ]
    assert sorted(submitter.wait(200) for submitter in submitters) == [0, 0, 1, 1]

    jobs.run("cluster cancel --all")
    use = json.loads(jobs.run("cluster info --json").stdout)["use"]
    assert (use["jobs"], use["gpus"]) == (0, 0)
    assert use["core_hours"] < 1
    jobs.submit("true", f"{DELAYED_START} --time 1h --tasks 3 --gpus 1")
    wait_until(lambda: len(jobs.list_slurm_ids()) == 4)
