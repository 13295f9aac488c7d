"""How status files and scheduler rows decide a job's state, in any order of arrival."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from secdev_einstein.common.job_models import JobMetadata
from secdev_einstein.host.jobs import resources, summary
from secdev_einstein.host.jobs.job import TERMINAL_STATES, Job, SchedulerRow, StatusFile, Task
from secdev_einstein.host.site import SlurmSettings


def create_job(**options):
    job_resources = resources.resolve_resources(options, SlurmSettings())
    return Job(
        id="7",
        token="t",
        name="n",
        slurm_name="n.t",
        agent=None,
        resources=job_resources,
        directory="",
        control_directory="",
        status_directory="",
        has_error_log=False,
        submitted_at=0,
        metadata=JobMetadata(),
        tasks={index: Task() for index in job_resources.array_indices or ["0"]},
        dependency_tokens=[],
    )


def build_begin_status(attempt=0):
    return StatusFile(
        token="t", job_id="7", task_index="0", attempt=attempt, phase="begin", node="n1"
    )


def build_end_status(state, exit_status, attempt=0):
    usage = {"elapsed_seconds": 36, "cpu_seconds": 1, "peak_memory": 1}
    return replace(
        build_begin_status(attempt), phase="end", state=state, exit_status=exit_status, **usage
    )


def build_row(state, job_id="7", exit_code="0:0"):
    fields = {"name": "n.t", "task_index": "N/A", "elapsed": "0:36", "partition": "p", "node": "n1"}
    return SchedulerRow(job_id=job_id, state=state, exit_code=exit_code, **fields)


@pytest.mark.parametrize("state", ["PREEMPTED", "NODE_FAIL"])
def test_a_state_that_a_requeue_may_follow_is_final_only_if_it_persists(state):
    requeued, ended = create_job(), create_job()
    for job in (requeued, ended):
        job.apply_status_files([build_begin_status()], 1)
        job.apply_queue_rows([build_row(state)], 2)
        assert job.unfinished_tasks
    ended.apply_queue_rows([], 3)
    assert summary.describe_outcome(ended)[1] == 125
    requeued.apply_queue_rows([build_row("PENDING")], 3)
    requeued.apply_status_files([build_begin_status(1), build_end_status("COMPLETED", 0, 1)], 4)
    assert summary.describe_outcome(requeued) == ("succeeded", 0)
    assert requeued.core_hours == pytest.approx(0.02)


def test_an_exit_status_is_kept_while_slurm_still_lists_the_task():
    job = create_job()
    job.apply_status_files([build_begin_status(), build_end_status(None, 137)], 1)
    job.apply_queue_rows([build_row("RUNNING")], 2)
    job.apply_queue_rows([build_row("FAILED")], 3)
    assert summary.describe_outcome(job)[1] == 137


def test_a_queue_row_older_than_a_status_file_is_ignored():
    job = create_job()
    job.apply_status_files([build_begin_status()], 5)
    job.apply_queue_rows([build_row("PENDING")], 4)
    assert job.state == "RUNNING"


@pytest.mark.parametrize(
    ("state", "code", "expected"),
    [
        ("OUT_OF_MEMORY", "0:125", ("ran out of memory", 137)),
        ("CANCELLED by 1000", "0:0", ("was cancelled on the cluster", 143)),
        ("COMPLETED", "0:9", ("failed with exit status 137", 137)),
        ("FAILED", "3:0", ("failed with exit status 3", 3)),
        ("COMPLETED", "0:0", ("succeeded", 0)),
    ],
)
def test_accounting_gives_the_outcome_of_a_job_that_has_left_the_queue(state, code, expected):
    job = create_job()
    job.apply_accounting_rows([build_row(state, exit_code=code)])
    assert job.unfinished_tasks
    job.apply_queue_rows([], 1)
    job.apply_accounting_rows([build_row("RUNNING")])
    assert job.unfinished_tasks
    job.apply_accounting_rows([build_row(state, exit_code=code)])
    text, status = summary.describe_outcome(job)
    assert (text[: len(expected[0])], status) == expected


def test_a_range_in_the_accounting_applies_only_to_its_own_tasks():
    job = create_job(array="0-4")
    job.apply_queue_rows([], 1)
    job.apply_accounting_rows(
        [build_row("CANCELLED", job_id="7_[2-3%1]"), build_row("COMPLETED", job_id="7_0")]
    )
    states = [task.state for task in job.tasks.values()]
    assert states == ["COMPLETED", "PENDING", "CANCELLED", "CANCELLED", "PENDING"]


STATES = st.sampled_from([*TERMINAL_STATES, "PENDING", "RUNNING", "COMPLETING", "REQUEUED", "RD"])
ATTEMPTS = st.integers(0, 2)
EVENTS = st.one_of(
    ATTEMPTS.map(build_begin_status),
    st.builds(
        build_end_status,
        st.sampled_from([None, "FAILED", "TIMEOUT"]),
        st.integers(1, 255),
        ATTEMPTS,
    ),
    st.builds(build_end_status, st.just("COMPLETED"), st.just(0), ATTEMPTS),
    st.lists(STATES.map(build_row), max_size=1),
)


@given(st.lists(EVENTS, max_size=8))
def test_in_any_order_an_end_is_final_and_success_needs_evidence(events):
    job, final_state = create_job(), None
    for now, event in enumerate(events, 1):
        if isinstance(event, list):
            job.apply_queue_rows(event, now)
        else:
            job.apply_status_files([event], now)
        job.mark_lost_tasks(absent_before=now - 2)
        assert final_state in (None, job.state)
        final_state = None if job.unfinished_tasks else job.state
        assert msgspec.json.decode(msgspec.json.encode(job), type=Job) == job
    if final_state and summary.describe_outcome(job)[1] == 0:
        assert b"COMPLETED" in msgspec.json.encode(events)
