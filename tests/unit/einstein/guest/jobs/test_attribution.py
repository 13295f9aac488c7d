"""Which outputs of a partly failed array count as those of successful tasks."""

from types import SimpleNamespace

import pytest

from secdev_einstein.common.job_models import JobMetadata, TaskSummary
from secdev_einstein.guest.jobs.attribution import find_successful_outputs

CONCURRENT = {"1": [10, 20], "2": [10, 30], "3": [10, 20]}


def create_job(intervals):
    states = {"1": "COMPLETED", "2": "TIMEOUT", "3": "COMPLETED"}
    return SimpleNamespace(
        tasks={
            index: TaskSummary(state, True, 0, 0, "node", "") for index, state in states.items()
        },
        intervals=intervals,
        metadata=JobMetadata(user="ada"),
        id="7",
        name="scan",
        is_array=True,
        has_error_log=False,
    )


@pytest.mark.parametrize(
    ("intervals", "ctimes", "expected"),
    [
        # Task 3 may only have appended to "c", after the failed task 2 had written it.
        ({"1": [1, 2], "2": [3, 4], "3": [5, 6]}, {"a": 1, "b": 3, "c": 6, "d": 7}, {"a"}),
        ({"1": [1, 2], "2": [5, None], "3": [3, 4]}, {"a": 1, "b": 5, "c": 4}, {"a", "c"}),
        ({"1": [1, 2], "3": [5, 6]}, {"a": 1, "c": 6}, {"a", "c"}),  # task 2 never started
        (CONCURRENT, {"shared": 15, "run1": 15}, set()),
        # Task 2 may have written all three, as its steps.
        (CONCURRENT, {"step-1": 15, "step-2": 15, "step-3": 15}, set()),
        ({task: [None, None] for task in "123"}, {"a": 1, "o1": 1, "o3": 1}, set()),
        (CONCURRENT, {"slurm-7_1.out": 40, "slurm-7_2.out": 5}, {"slurm-7_1.out"}),
    ],
)
def test_an_output_that_a_failed_task_may_have_written_is_not_successful(
    intervals, ctimes, expected
):
    assert find_successful_outputs(create_job(intervals), ctimes) == expected
