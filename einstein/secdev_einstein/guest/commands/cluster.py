"""The `cluster` command."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

lazy import msgspec

from secdev.common.errors import SecdevError
from secdev.common.units import parse_duration, parse_size
from secdev.guest.command import Parser, entry_point, parse_positive_integer
from secdev.guest.waiting import AGENT_VARIABLE
from secdev_einstein.common import job_options
from secdev_einstein.common.errors import UsageError
from secdev_einstein.common.job_options import OPTIONS, Option
from secdev_einstein.guest.jobs import client
lazy from secdev_einstein.common.job_models import JobDetails, JobSummary
lazy from secdev_einstein.guest.jobs import listing, logs, packages
lazy from secdev_einstein.guest.jobs.cancel import cancel_jobs
lazy from secdev_einstein.guest.jobs.report import ReportFormat
lazy from secdev_einstein.guest.jobs.script import JobScript
lazy from secdev_einstein.guest.jobs.submit import submit_script
lazy from secdev_einstein.guest.jobs.wait import finish_job, wait_for_jobs

_RECENT_JOB_COUNT = 10

_DESCRIPTION = """\
Send heavy work to the site's Slurm cluster, and get its results back under data/.
A job's end wakes you, so submit, wait in the background, and do other work meanwhile."""
_EXAMPLE = """\
cluster packages
cluster submit --time 2h --cpus 4 --mem 8G -- python code/ising/gap.py --size 24
cluster wait &"""
_SUBCOMMAND_DETAILS = {
    "wait": """With no ID, all of yours.
Exits with the first failed job's own status; 124 after its time limit, 137 out of memory,
143 if cancelled, 125 if the cluster failed it; and with 75 after --timeout.""",
    "fetch": """With no ID, those of all your jobs that have ended.
Results that were deleted here are fetched again.
Files over 100 MiB, or past 1 GiB in all, stay on the cluster until you ask for them.""",
    "packages": """
They are those that the code imports and those that you installed, in the same versions.
Run it again when they change. Jobs already submitted keep what they had.""",
}

_SUBMIT_HELP = """\
usage: cluster submit [OPTION...] SCRIPT [ARG...]
       cluster submit [OPTION...] -- CMD [ARG...]

Sends the project's code as it is now, submits a job, and prints its id. The job starts in its
own copy of the current directory. A SCRIPT may have #SBATCH lines; options given here win.

  --time T          limit: 90m, 2h, 1:30:00, or plain minutes (default: 1h)
  --cpus N          cores for each task
  --mem SIZE        memory for each node, such as 8G
  --gpus [TYPE:]N   GPUs in all
  --partition NAME  see `cluster info`
  --array LIST      tasks such as 0-99%20; each finds its number in $SLURM_ARRAY_TASK_ID
  --nodes N         nodes; start the tasks with srun
  --tasks N         tasks, for srun or mpirun
  --after ID[,ID]   start once those jobs have succeeded, with their results in place
  --input PATH      a file or directory to send (repeatable), besides those that the job names
  --name NAME       the job's name
  --goal TEXT       the question, for the job's log entry
  --wait            then do as `cluster wait` does
  --json            print the job as JSON

Any option in `sbatch --help` works too. A CMD of one quoted word is run by the shell.

example:
  cluster submit --array 0-9 --input data/mesh -- 'python code/scan.py $SLURM_ARRAY_TASK_ID'"""
_SYNONYMS = {"cpus": "cpus-per-task", "tasks": "ntasks", "name": "job-name", "goal": "comment"}
_SUBMIT_OPTIONS = {
    **{name: OPTIONS[slurm_name]._replace(short="") for name, slurm_name in _SYNONYMS.items()},
    "after": Option(".+", "12"),
    "input": Option(".+", "data/mesh.h5"),
    "wait": Option(""),
    "json": Option(""),
    "help": Option("", short="h"),
}


def _run_submit(words: list[str]) -> int:
    pairs, remaining_words = job_options.parse_options(words, _SUBMIT_OPTIONS)
    own_values = {name: [value for key, value in pairs if key == name] for name in _SUBMIT_OPTIONS}
    if own_values["help"]:
        print(_SUBMIT_HELP)
        return 0
    if not "".join(remaining_words[remaining_words[:1] == ["--"] :]).strip():
        raise UsageError("Name a script, or a command after `--`.", "See `cluster submit --help`.")
    flags = job_options.collect_options((_SYNONYMS.get(name, name), value) for name, value in pairs)
    if own_values["after"]:
        dependency = "afterok:" + ",".join(own_values["after"]).replace(",", ":")
        flags["dependency"] = ",".join(filter(None, [flags.get("dependency"), dependency]))
    if remaining_words[0] == "--":
        script = JobScript.from_command(remaining_words[1:], flags)
    else:
        for word in remaining_words[1:]:
            if word.partition("=")[0][2:] in {*_SUBMIT_OPTIONS, *OPTIONS}:
                notice = f"{word} goes to the script; options for the job come before it."
                client.print_notice(notice)
                break
        script = JobScript.from_file(remaining_words[0], remaining_words[1:], flags)

    def print_id(job: JobDetails) -> None:
        if not own_values["json"]:
            print(job.id, flush=True)
        elif not own_values["wait"]:
            summary = client.list_jobs([job.token]).jobs[0]
            print(json.dumps(msgspec.to_builtins(summary)), flush=True)

    job = submit_script(script, own_values["input"], print_id)
    if not own_values["wait"]:
        return 0
    return _wait_interruptibly([job], "json" if own_values["json"] else "text")


def _wait_interruptibly(
    jobs: list[JobSummary], report_format: ReportFormat, timeout: float | None = None
) -> int:
    try:
        return wait_for_jobs([job.token for job in jobs], report_format, timeout)
    except KeyboardInterrupt:
        ids = [job.display_id for job in jobs]
        subject = f"job {ids[0]} continues" if len(ids) == 1 else "the jobs continue"
        client.print_notice(
            f"only the wait has ended; {subject}. Use `cluster wait` or `cluster cancel`."
        )
        raise


def _get_report_format(args: argparse.Namespace) -> ReportFormat:
    return "json" if args.json else "text"


def _select_jobs(ids: list[str]) -> list[JobSummary]:
    """Return the jobs `ids`; without any, the unfetched jobs of this agent or of no agent."""
    jobs = client.list_jobs([client.parse_job_id(word)[0] for word in ids]).jobs
    agent = os.environ.get(AGENT_VARIABLE)
    own_jobs = (job for job in jobs if ids or not agent or job.agent in (agent, None))
    return list({job.token: job for job in own_jobs}.values())


def _run_wait(args: argparse.Namespace) -> int:
    if not (jobs := _select_jobs(args.ids)):
        client.print_notice("there is no job to wait for.")
    return _wait_interruptibly(jobs, _get_report_format(args), args.timeout)


def _run_fetch(args: argparse.Namespace) -> int:
    jobs = [job for job in _select_jobs([args.id] if args.id else []) if args.id or job.ended_at]
    if not jobs:
        client.print_notice("no job has ended that is not fetched.")
    for job in jobs:
        if not job.ended_at:
            raise SecdevError(
                f"Job {args.id} has not ended, so its files may be incomplete.",
                f"Wait for it, or look at them in ~/remote/*/jobs/{job.token}.",
            )
        details = client.get_job(job.token)
        finish_job(details, _get_report_format(args), args.paths, args.max_size)
    return 0


def _run_status(args: argparse.Namespace) -> None:
    ids = [client.parse_job_id(word)[0] for word in args.ids]
    listing.print_status(ids, client.ALL_JOBS if args.all else _RECENT_JOB_COUNT, args.json)


def _run_logs(args: argparse.Namespace) -> None:
    job_id, task = client.parse_job_id(args.id)
    job = client.get_job(job_id)
    if job.is_expired:
        raise client.JobExpiredError(job.id)
    if task and task not in job.tasks:
        raise SecdevError(f"Job {job_id} has no task {task}.")
    if job.state in ("PENDING", "SUBMITTING") and not job.elapsed_seconds:
        client.print_notice(f"job {job_id} is not running yet.")
    indices = [task] if task else list(job.tasks)
    logs.print_logs(job, indices, follow=args.follow, line_count=args.lines)


def _run_cancel(args: argparse.Namespace) -> None:
    if bool(args.ids) == args.all:
        raise UsageError("Name the jobs, or give --all.")
    cancel_jobs(args.ids or [job.token for job in _select_jobs([]) if not job.ended_at])


def _run_info(args: argparse.Namespace) -> None:
    listing.print_cluster_info(args.json)


def _run_template(_: argparse.Namespace) -> None:
    print(Path(client.__file__).with_name("template.sh").read_text(), end="")


def _run_packages(args: argparse.Namespace) -> None:
    packages.build_environment(args.packages, args.python)


def _build_parser() -> Parser:
    parser = Parser("cluster", _DESCRIPTION, _EXAMPLE)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    subparsers.add_parser("submit", help="send the code, and submit a script or a command")

    def add_command(
        name: str, handler: Callable[[argparse.Namespace], int | None], summary: str, example: str
    ) -> Callable[..., argparse.Action]:
        """Return the subcommand's `add_argument`. `example` has only its arguments."""
        details = f"{summary[0].upper()}{summary[1:]}. {_SUBCOMMAND_DETAILS.get(name, '')}"
        example = f"cluster {name} {example}".strip()
        command = subparsers.add_parser(name, help=summary, description=details, example=example)
        command.set_defaults(handler=handler)
        if name in ("wait", "status", "fetch", "info"):
            command.add_argument("--json", action="store_true", help="print JSON")
        return command.add_argument

    add = add_command("wait", _run_wait, "wait for jobs and fetch their results", "12 &")
    add("ids", nargs="*", metavar="ID")
    add("--timeout", type=parse_duration, metavar="T", help="give up after 90s, 10m, ...")

    add = add_command("status", _run_status, "list this project's jobs", "12")
    add("ids", nargs="*", metavar="ID")
    add("--all", action="store_true", help="older ones too")

    add = add_command("logs", _run_logs, "print a job's log", "-f 12_3")
    add("id", metavar="ID")
    add("-f", "--follow", action="store_true", help="continue until the job ends")
    add("-n", "--lines", type=parse_positive_integer, metavar="N", help="only the last lines")

    add = add_command("cancel", _run_cancel, "end jobs, or tasks of an array", "12 '13_[5-9]'")
    add("ids", nargs="*", metavar="ID")
    add("--all", action="store_true", help="all of yours")

    add = add_command("fetch", _run_fetch, "download a job's results", "12 data/ising/states.h5")
    add("id", nargs="?", metavar="ID")
    add("paths", nargs="*", metavar="PATH", help="only these, whatever their size")
    add("--max-size", type=parse_size, metavar="SIZE", help="all files up to that size")

    add_command("info", _run_info, "show the partitions, the caps, and why jobs are pending", "")
    add_command("template", _run_template, "print a job script to start from", "> code/job.sh")

    add = add_command("packages", _run_packages, "give jobs the project's Python packages", "torch")
    add("packages", nargs="*", metavar="PACKAGE", help="more, for the cluster alone")
    add("--python", help="another version, or a path; then no version is pinned")
    return parser


@entry_point
def main() -> int | None:
    if sys.argv[1:2] == ["submit"]:
        return _run_submit(sys.argv[2:])
    args = _build_parser().parse_args(sys.argv[1:] or ["--help"])
    status: int | None = args.handler(args)
    return status
