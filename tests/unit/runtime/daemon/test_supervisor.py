"""The supervisor's backoff."""

from secdev.common.retry import Backoff
from secdev.daemon.supervisor import MAX_BACKOFF_SECONDS, MIN_BACKOFF_SECONDS, get_restart_delay


def test_the_backoff_doubles_up_to_its_limit_and_a_stable_run_resets_it():
    backoff = Backoff(MIN_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS)
    delays = [get_restart_delay(backoff, uptime) for uptime in [1] * 8 + [60, 1]]
    assert delays == [0.5, 1, 2, 4, 8, 16, 30, 30, 0.5, 1]
