"""The daemon's job and ssh services without a sandbox: `job_daemon.py STATE TIMING_JSON`."""

import functools
import json
import logging
import sys
import threading
from pathlib import Path

from secdev.common import rpc
from secdev.daemon import server
from secdev.plugins import ServiceContext
from secdev.protocol import layout
from secdev.sandbox.project import Project
from secdev_einstein.host.jobs import timing
from secdev_einstein.host.jobs.service import JobService
from secdev_einstein.host.ssh_service import SshService

logging.basicConfig()
timing.JobTiming = functools.partial(timing.JobTiming, **json.loads(sys.argv[2]))
project = Project.from_state(Path(sys.argv[1]))
context = ServiceContext(project, None, "einstein", "", threading.Event(), print)
job_service = JobService(context)
job_service.on_start()
handlers = {**SshService(context).get_guest_handlers(), **job_service.get_guest_handlers()}
server.serve_requests(rpc.listen(project.daemon_directory / layout.DAEMON_SOCKET), handlers)
