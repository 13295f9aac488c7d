"""P9: one job for each submission, and a wait that survives cluster and connection failures.

Most cases were reported against other Slurm clients; the tests name those reports.
"""

import itertools
import os
import signal

import pytest

from tests.support.jobs import DELAYED_START, FAST_TIMING, WAIT_FOR_RELEASE
from tests.support.waiting import wait_until

COUNTED_COMMAND = "echo ran >> ~/runs"
TIMEOUT_FAULT = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"
EMPTY_QUEUE_FAULT = "exit 0"  # squeue lists nothing


def count_runs(jobs):
    return jobs.account.run(f"cat {jobs.directory}/runs").count("ran")


def wait_for_calls(jobs, program, count=3):
    """Wait until the daemon has called `program` another `count` times."""
    initial_count = len(jobs.get_call_times(program))
    wait_until(lambda: len(jobs.get_call_times(program)) >= initial_count + count, timeout=60)


@pytest.mark.parametrize(
    ("fault", "calls"),
    [
        pytest.param(f'$real "$@" >/dev/null; {TIMEOUT_FAULT}', 1, id="reply lost (sisyphus 281)"),
        pytest.param(f'rm "$0.fault"; {TIMEOUT_FAULT}', 2, id="request lost"),
        pytest.param(
            "echo 'sbatch: error: Slurm temporarily unable to accept job, sleeping' >&2",
            1,
            id="error beside an id (sisyphus 156)",
        ),
        pytest.param("echo Budget left:; echo 99999", 1, id="a wrapper prints a number"),
    ],
)
def test_an_ambiguous_response_gives_one_job(jobs, fault, calls):
    jobs.inject_fault("sbatch", fault)
    job_id = jobs.submit(COUNTED_COMMAND)
    jobs.run(f"cluster wait {job_id}")
    assert (jobs.list_slurm_ids(), count_runs(jobs), len(jobs.get_call_times("sbatch"))) == (
        [job_id],
        1,
        calls,
    )


def test_a_request_that_is_accepted_after_its_repeat_does_not_run(jobs):
    jobs.inject_fault("sbatch", f'rm "$0.fault"; echo "$@" > "$0.late"; {TIMEOUT_FAULT}')
    job_id = jobs.submit(COUNTED_COMMAND)
    jobs.run(f"cluster wait {job_id}")
    jobs.account.run(f"sbatch --wait $(cat {jobs.wrapper_directory}/sbatch.late)")
    assert (len(jobs.list_slurm_ids()), count_runs(jobs)) == (2, 1)


@pytest.mark.parametrize("victim", ["client", "daemon", "link"])
def test_a_kill_between_submitting_and_recording_gives_one_job(jobs, victim):
    """aiida-core 3188."""
    stall = 'id=$($real "$@"); until [ -e "$0.go" ]; do sleep 0.1; done; echo $id; exit'
    jobs.inject_fault("sbatch", stall)
    command = f"exec cluster submit {DELAYED_START} -- true"
    client = jobs.start(command)
    [job_id] = wait_until(jobs.list_slurm_ids, timeout=60)
    if victim == "link":
        jobs.account.set_connection_state("up")
    else:
        os.kill(client.pid, signal.SIGKILL)
        jobs.finish(client, -signal.SIGKILL)
        if victim == "daemon":
            jobs.kill_daemon()
            jobs.start_daemon()
        client = jobs.start(command)
    jobs.account.run(f"touch {jobs.wrapper_directory}/sbatch.go")
    assert jobs.finish(client).stdout == f"{job_id}\n"
    assert (jobs.list_slurm_ids(), len(jobs.read_log_entries())) == ([job_id], 1)
    assert jobs.run(command).stdout != f"{job_id}\n"  # this repeat is intentional


def test_a_job_that_slurm_refuses_is_not_retried_and_leaves_nothing(jobs):
    """aiida-core 5870."""
    for _ in range(2):
        output = jobs.run("cluster submit --constraint absent -- true", status=1).stderr
        assert "Slurm refused the job" in output
        assert "Invalid feature specification" in output
    assert (len(jobs.get_call_times("sbatch")), jobs.read_log_entries()) == (2, [])
    assert "no jobs" in jobs.run("cluster status").stdout
    assert jobs.account.run(f"ls {jobs.directory}/jobs") == ""


def test_a_failed_or_malformed_query_ends_no_job(make_jobs):
    jobs = make_jobs(
        FAST_TIMING
        | {
            "min_query_interval": 0.1,
            "routine_query_interval": 0,
            "absence_timeout": 0,
            "accounting_timeout": 0,
        }
    )
    job_id = jobs.submit(WAIT_FOR_RELEASE)
    name = jobs.account.run(f"squeue -h -j {job_id} -o %j").strip()
    jobs.wait_for_state(job_id, "RUNNING")
    waiter = jobs.start(f"cluster wait {job_id}")
    reused_id_row = f"{job_id}|N/A|COMPLETED|1:00|short|node1|None|{name[:-1]}x"
    for fault, state in (
        ("exit 1", "RUNNING"),  # aiida-core 4326
        ("echo 'squeue: error: Unable to contact slurm controller' >&2; exit 0", "RUNNING"),
        (f"$real \"$@\"; echo '{reused_id_row}'; exit", "RUNNING"),  # a recycled id; submitit 1660
        ('$real "$@" | sed s/RUNNING/RD/; exit', "RD"),  # qtoolkit 37
    ):
        jobs.inject_fault("squeue", fault)
        wait_for_calls(jobs, "squeue")
        assert (jobs.get_job(job_id)["state"], waiter.poll()) == (state, None), fault
    jobs.release_job(job_id)
    assert "The Slurm command failed" in jobs.finish(waiter).stderr


def test_a_wait_survives_the_loss_of_the_connection_and_the_daemon(jobs):
    """python-sscha 78."""
    job_id = jobs.submit(f"{WAIT_FOR_RELEASE}; {COUNTED_COMMAND}; echo 42 > data/answer")
    jobs.wait_for_state(job_id, "RUNNING")
    waiter = jobs.start(f"cluster wait {job_id}")
    jobs.account.set_connection_state("down")
    try:
        assert "cluster" in waiter.stderr.readline()
        jobs.release_job(job_id)
        jobs.wait_for_slurm_state(job_id, "COMPLETED")
        jobs.kill_daemon()
        jobs.start_daemon()
        assert jobs.get_job(job_id)["state"] == "RUNNING"
    finally:
        jobs.account.set_connection_state("up")
    jobs.finish(waiter)
    assert (jobs.read("data/answer"), count_runs(jobs), jobs.list_slurm_ids()) == (
        "42\n",
        1,
        [job_id],
    )


def test_a_job_that_was_purged_unseen_still_has_its_outcome(jobs):
    """fractal-server 1681, psij-python 401."""
    job_id = jobs.submit(f"{WAIT_FOR_RELEASE}; exit 3")
    directory = jobs.get_job(job_id)["folder"]
    jobs.kill_daemon()
    jobs.account.run(f"touch {directory}/go")
    jobs.wait_for_slurm_state(job_id, "FAILED")
    jobs.inject_fault("squeue", EMPTY_QUEUE_FAULT)
    jobs.start_daemon()
    assert "exit status 3" in jobs.run("cluster wait", status=3).stdout
    assert len(jobs.read_notices()) == 1


def test_without_accounting_a_job_that_vanishes_is_lost_and_no_success(jobs):
    """snakemake-executor-plugin-slurm 38."""
    job_id = jobs.submit("true", DELAYED_START)
    jobs.inject_fault("squeue", EMPTY_QUEUE_FAULT)
    jobs.account.run(f"scancel {job_id}")
    assert "is lost" in jobs.run("cluster wait", status=125).stdout
    assert len(jobs.get_call_times("sacct")) == 1


def test_late_accounting_on_a_named_cluster_gives_the_outcome(make_jobs, accounting_testbed):
    """snakemake-executor-plugin-slurm 121, blackfish 484."""
    jobs = make_jobs(FAST_TIMING | {"accounting_timeout": 300}, accounting_testbed)
    jobs.inject_fault("sbatch", 'exec $real --clusters=testbed "$@"')
    job_id = jobs.submit("true", DELAYED_START)
    assert [job_id] == jobs.list_slurm_ids()
    jobs.inject_fault("sacct", f"echo '{job_id}|COMPLETED|0:0|00:01:00|node1|from-2017'; exit")
    jobs.inject_fault("squeue", EMPTY_QUEUE_FAULT)
    jobs.account.run(f"scancel {job_id}")
    wait_for_calls(jobs, "sacct", 2)
    assert not jobs.get_job(job_id)["ended"]
    jobs.inject_fault("sacct", 'case "$*" in *--clusters=testbed*) ;; *) exit 1;; esac')
    assert "was cancelled on the cluster" in jobs.run("cluster wait", status=143).stdout


def test_a_noisy_shell_and_its_slurm_variables_change_nothing(make_jobs, testbed):
    """jobflow-remote 208, snakemake 2496."""
    jobs = make_jobs(testbed=testbed)
    noise = "echo 4711; echo -n Tickets >&2; export SBATCH_JOB_NAME=x SQUEUE_PARTITION=gpu"
    jobs.account.run(
        f"""sed -i '1i [[ $BASH_EXECUTION_STRING != *-I*-S* ]] || {{ {noise}; }}' .bashrc"""
    )
    jobs.write("job.sh", "#!/bin/sh\n#SBATCH --job-name=mine\necho done; kill -KILL $$")
    job_id = jobs.run("sbatch --parsable job.sh").stdout.strip()
    # Only the queue can say how this one ended, so the job must be found there.
    assert "(mine) failed with exit status 137" in jobs.run("cluster wait", status=137).stdout
    assert (jobs.list_slurm_ids(), jobs.read_job_log(job_id)) == ([job_id], "done\n")


def test_a_requeued_job_is_followed_to_its_end(jobs):
    """snakemake-executor-plugin-slurm 109."""
    first = "trap 'exit 0' TERM; echo first; touch begun; sleep 300 & wait"
    job_id = jobs.submit(f"if [ -e begun ]; then echo second; else {first}; fi", "--requeue")
    waiter = jobs.start(f"cluster wait {job_id}")
    wait_until(lambda: "first" in jobs.run(f"cluster logs {job_id}").stdout, timeout=60)
    jobs.account.run(f"scontrol requeue {job_id}")
    jobs.wait_for_state(job_id, "PENDING")
    assert waiter.poll() is None
    jobs.update_job(job_id, "StartTime=now")
    assert "requeued 1 time" in jobs.finish(waiter).stdout
    assert [line for line in jobs.read_job_log(job_id).split() if line in ("first", "second")] == [
        *("first", "second")
    ]


def test_a_job_that_is_moved_or_held_is_still_tracked(jobs):
    """nextflow 1151, sirepo 2178."""
    job_id = jobs.submit("true", DELAYED_START)
    jobs.update_job(job_id, "Partition=reserved")
    jobs.update_job(job_id, "Priority=0")
    wait_until(lambda: jobs.get_job(job_id)["stuck"])
    assert jobs.get_job(job_id)["partition"] == "reserved"
    assert "only the user or an administrator can release it" in jobs.run("cluster status").stdout
    assert "is held" in jobs.read_notices()[0][1]
    jobs.update_job(job_id, "StartTime=now")
    jobs.account.cluster.run_as_root(f"scontrol release {job_id}")
    jobs.run("cluster wait")


def test_outputs_that_appear_after_the_status_file_are_awaited(jobs):
    """mcmicro 169."""
    job_id = jobs.submit("echo whole > data/late; echo whole > data/short")
    jobs.wait_for_state(job_id, "COMPLETED")
    directory = jobs.get_job(job_id)["folder"]
    jobs.account.run(f"cd {directory}; mv data/late ../late; : > data/short; rm -f .job/logs")
    waiter = jobs.start("cluster wait")
    check_listed = f"cd {directory}; test ! -e .job/logs || {{ rm .job/logs; echo looked; }}"
    for step in ("true", "mv ../late data/late", "true"):
        wait_until(lambda: jobs.account.run(check_listed), timeout=60)
        jobs.account.run(f"cd {directory}; {step}")
    assert waiter.poll() is None
    jobs.account.run(f"echo whole > {directory}/data/short")
    jobs.finish(waiter)
    assert jobs.read("data/late") == jobs.read("data/short") == "whole\n"


def test_an_interrupted_fetch_leaves_no_partial_file_and_resumes(jobs):
    job_id = jobs.submit("head -c 20M /dev/urandom | tee data/large | sha256sum > data/sum")
    jobs.wait_for_state(job_id, "COMPLETED")
    slow_rsync = jobs.project.run_directory / "bin/rsync"
    slow_rsync.write_text('#!/bin/sh\nrm "$0"; exec /usr/bin/rsync --bwlimit=500 "$@"\n')
    slow_rsync.chmod(0o755)
    waiter = jobs.start("cluster wait")
    temporary_pattern = "data/jobs/.*.tmp/data/.large.*"
    wait_until(
        lambda: any(path.stat().st_size for path in jobs.root.glob(temporary_pattern)), timeout=60
    )
    assert not (jobs.root / "data/large").exists()
    jobs.account.set_connection_state("up")
    jobs.finish(waiter)
    jobs.run("sha256sum < data/large | cmp - data/sum")
    assert os.listdir(jobs.root / "data/jobs") == [job_id]


@pytest.mark.parametrize(
    ("state", "cause", "status"),
    [("TIMEOUT", "reached the time limit of 1h", 124), ("NODE_FAIL", "failure of its node", 125)],
)
def test_a_termination_by_slurm_is_reported_with_its_cause(jobs, state, cause, status):
    job_id = jobs.submit(f"echo last words; {WAIT_FOR_RELEASE}")
    wait_until(lambda: "last" in jobs.run(f"cluster logs {job_id}").stdout, timeout=60)
    jobs.inject_fault("squeue", f'$real "$@" | sed s/CANCELLED/{state}/; exit')
    jobs.account.run(f"scancel {job_id}")
    output = jobs.run("cluster wait", status=status).stdout
    assert cause in output
    assert "last words" in output


def test_many_waiters_share_the_rate_limited_queries(make_jobs):
    jobs = make_jobs(FAST_TIMING | {"min_query_interval": 1, "routine_query_interval": 0})
    job_ids = [jobs.submit(WAIT_FOR_RELEASE) for _ in range(2)]
    waiters = [jobs.start(f"cluster wait {job_id}") for job_id in job_ids * 3]
    for _ in range(3):
        jobs.run("squeue; cluster status")
    wait_for_calls(jobs, "squeue", 2)
    for job_id in job_ids:
        jobs.release_job(job_id)
    for waiter in waiters:
        jobs.finish(waiter)
    times = jobs.get_call_times("squeue", "sacct")
    assert min(later - earlier for earlier, later in itertools.pairwise(times)) >= 1
    assert len(jobs.read_log_entries()) == 2


def test_an_end_is_noticed_without_any_query(jobs):
    jobs.inject_fault("squeue", "exit 1")
    jobs.inject_fault("sacct", "exit 1")
    assert "succeeded" in jobs.run("cluster submit --wait -- true").stdout
