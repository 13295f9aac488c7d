"""A daemon whose supervisor is killed gets a new one."""

import os

from tests.support.daemon import kill_process, list_daemon_processes
from tests.support.waiting import wait_until


def test_a_crash_after_the_supervisor_was_killed_is_followed_by_a_restart(sandbox):
    def wait_for_start_count(expected_count):
        log_path = sandbox.project.state / "warden.log"
        wait_until(lambda: log_path.read_text().count("serving ") == expected_count, timeout=60)

    sandbox.run_inside("touch /tmp/same-sandbox")
    kill_process(os.getsid(sandbox.daemon_pid))
    wait_for_start_count(2)
    kill_process(sandbox.daemon_pid)
    wait_for_start_count(3)
    assert len(list_daemon_processes(sandbox)) == 2
    sandbox.run_inside("test -e /tmp/same-sandbox")
    sandbox.run_secdev("stop")
    assert not list_daemon_processes(sandbox)
