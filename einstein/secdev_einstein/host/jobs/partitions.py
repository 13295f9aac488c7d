"""sinfo for the sandbox: validated, limited to the project's partitions, and cached."""

import re
import threading
import time
from collections.abc import Sequence

from secdev.common.errors import SecdevError, ValidationError
from secdev_einstein.common.job_models import SinfoRequest
from secdev_einstein.host.jobs.scheduler import SlurmScheduler
from secdev_einstein.host.jobs.timing import JobTiming

_ARGUMENT_PATTERN = r"--(noheader|long|Node|summarize|(states|format|Format|sort)=[ -~]{1,200})"
_MAX_CACHE_ENTRY_COUNT = 10  # also the rate limit, for each `min_query_interval`
_MAX_TEXT_LENGTH = 1024**2


class PartitionInfo:
    def __init__(
        self, scheduler: SlurmScheduler, allowed_partitions: Sequence[str], timing: JobTiming
    ) -> None:
        self._scheduler = scheduler
        self._allowed_partitions = allowed_partitions
        self._timing = timing
        self._lock = threading.Lock()
        self._cache: dict[tuple[str, ...], tuple[float, str]] = {}  # arguments: time and output

    def get_text(self, request: SinfoRequest) -> str:
        arguments = self._build_arguments(request)
        with self._lock:
            now = time.time()
            cutoff = now - self._timing.min_query_interval
            self._cache = {key: entry for key, entry in self._cache.items() if entry[0] > cutoff}
            if arguments not in self._cache:
                if len(self._cache) >= _MAX_CACHE_ENTRY_COUNT:
                    raise SecdevError("sinfo was called too often.", "Try again in 30 seconds.")
                text = self._scheduler.run_sinfo(arguments)[:_MAX_TEXT_LENGTH]
                self._cache[arguments] = (now, text)
            return self._cache[arguments][1]

    def _build_arguments(self, request: SinfoRequest) -> tuple[str, ...]:
        arguments, allowed = request.arguments[:20], self._allowed_partitions
        for argument in arguments:
            if not re.fullmatch(_ARGUMENT_PATTERN, argument):
                raise ValidationError(f"sinfo {argument[:40]} is refused.")
        requested = re.findall(r"[\w.-]+", request.partitions[:1000], re.ASCII)
        if allowed and (denied := set(requested) - set(allowed)):
            message = f"{min(denied)} is not open to this project."
            raise ValidationError(message, f"Use: {', '.join(allowed)}")
        if partitions := requested or allowed:
            arguments.append(f"--partition={','.join(partitions)}")
        return tuple(arguments)
