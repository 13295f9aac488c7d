"""The poll intervals, timeouts and retention periods of cluster jobs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class JobTiming:
    """All values are in seconds."""

    min_query_interval: float = 30  # the rate limit for scheduler queries
    routine_query_interval: float = 90
    absence_timeout: float = 90  # from leaving the queue without a status file until LOST
    accounting_timeout: float = 600  # the same on a cluster with accounting, which may lag
    reconnect_delay: float = 2
    input_retention: float = 3600  # from a job's end until its unchanged inputs may be deleted
    output_retention: float = 7 * 86400  # from a complete fetch until its directory may be deleted
