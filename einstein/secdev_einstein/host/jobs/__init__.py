"""The daemon's side of cluster jobs. See also guest/jobs and remote/job_*.py."""
