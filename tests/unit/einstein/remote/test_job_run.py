"""The wrapper that runs a job's script on a node."""

import pytest

from secdev_einstein.remote.job_run import count_oom_kills


@pytest.mark.parametrize(
    ("line", "file", "expected_count"),
    [
        ("0::/slurm/job_7/step_batch", "slurm/job_7/step_batch/memory.events", 2),
        ("4:memory:/slurm/job_7", "memory/slurm/job_7/memory.oom_control", 2),
        ("0::/slurmd.service", "slurmd.service/memory.events", 0),
    ],
)
def test_oom_kills_are_read_from_the_jobs_own_cgroup(tmp_path, line, file, expected_count):
    (tmp_path / "cgroup").write_text(line + "\n")
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("oom_kill_disable 0\noom 5\noom_kill 2\n")
    assert count_oom_kills(str(tmp_path / "cgroup"), str(tmp_path)) == expected_count
