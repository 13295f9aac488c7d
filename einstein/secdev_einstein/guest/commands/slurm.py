"""sbatch, squeue, scancel and sinfo with Slurm's common flags, on the same code as `cluster`."""

import argparse
import json
import os
import re
import sys
import textwrap
import time
from collections.abc import Iterator

from secdev.common.text import escape_controls, escape_line
from secdev.guest.command import Parser, entry_point
from secdev_einstein.common import job_options
from secdev_einstein.common.errors import UsageError
from secdev_einstein.common.job_options import OPTIONS, Option
from secdev_einstein.guest.jobs import client
lazy from secdev_einstein.common.job_models import JobDetails, JobSummary, format_ranges
lazy from secdev_einstein.guest.jobs.cancel import cancel_jobs
lazy from secdev_einstein.guest.jobs.script import JobScript
lazy from secdev_einstein.guest.jobs.submit import submit_script
lazy from secdev_einstein.guest.jobs.wait import wait_for_jobs

_SBATCH_HELP = """\
usage: sbatch [OPTION...] [SCRIPT [ARG...]]

Submits a script, or stdin, as `cluster submit` does. `cluster wait ID` fetches its results
and its log. Beside --wrap CMD, --parsable, -W/--wait and -Q/--quiet, a job can have these
options, here or in #SBATCH lines:

{}

example:
  sbatch --time=2:00:00 --gres=gpu:1 code/train.sh"""
_SBATCH_OPTIONS = {
    "wrap": Option(".+", "'python run.py'"),
    "parsable": Option(""),
    "wait": Option("", short="W"),
    "quiet": Option("", short="Q"),
    "help": Option("", short="h"),
}
_SHORT_STATES = {
    "PENDING": "PD",
    "RUNNING": "R",
    "SUSPENDED": "S",
    "COMPLETING": "CG",
    "COMPLETED": "CD",
    "CANCELLED": "CA",
    "FAILED": "F",
    "TIMEOUT": "TO",
    "NODE_FAIL": "NF",
    "PREEMPTED": "PR",
    "OUT_OF_MEMORY": "OOM",
    "CONFIGURING": "CF",
    "SUBMITTING": "PD",
}
_HEADINGS = {
    "i": "JOBID",
    "A": "JOBID",
    "F": "ARRAY_JOB_ID",
    "K": "ARRAY_TASK_ID",
    "P": "PARTITION",
    "j": "NAME",
    "u": "USER",
    "t": "ST",
    "T": "STATE",
    "M": "TIME",
    "l": "TIME_LIMIT",
    "L": "TIME_LEFT",
    "D": "NODES",
    "C": "CPUS",
    "R": "NODELIST(REASON)",
    "r": "REASON",
    "N": "NODELIST",
    "V": "SUBMIT_TIME",
    "Z": "WORK_DIR",
}
_DEFAULT_FORMAT = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
_LONG_FORMAT = "%.18i %.9P %.8j %.8u %.8T %.10M %.10l %.6D %R"


@entry_point
def sbatch() -> int:
    pairs, remaining_words = job_options.parse_options(sys.argv[1:], _SBATCH_OPTIONS)
    values, flags = dict(pairs), job_options.collect_options(pairs)
    remaining_words = remaining_words[remaining_words[:1] == ["--"] :]
    if "help" in values or not (remaining_words or "wrap" in values or not os.isatty(0)):
        names = (
            f"-{option.short}/" * bool(option.short) + f"--{name}"
            for name, option in OPTIONS.items()
        )
        option_list = textwrap.fill(", ".join(names), 96, break_on_hyphens=False)
        print(_SBATCH_HELP.format(textwrap.indent(option_list, "  ")))
        return 0 if "help" in values else 2
    if "wrap" in values:
        script = f"#!/usr/bin/env bash\n{values['wrap']}\n"
        job_script = JobScript(script, [], {"job-name": "wrap"} | flags, values["wrap"])
    else:
        script_name, *arguments = remaining_words or ["-"]
        job_script = JobScript.from_file(script_name, arguments, flags)

    def print_id(job: JobDetails) -> None:
        if "quiet" not in values:
            print("Submitted batch job " * ("parsable" not in values) + job.id, flush=True)

    job = submit_script(job_script, [], print_id)
    return wait_for_jobs([job.token], "quiet") if "wait" in values else 0


def _build_filter_parser(prog: str, description: str, example: str) -> Parser:
    """As in Slurm, -h drops the heading, so only --help gives help."""
    parser = Parser(prog, description, example, add_help=False)
    parser.add_argument("--help", action="help", help="show this help")
    parser.add_argument("-p", "--partition", default="", metavar="LIST")
    parser.add_argument("-t", "--states", "--state", default="", metavar="LIST")
    if prog != "sinfo":
        parser.add_argument("-n", "--name", "--jobname", default="", metavar="LIST")
        parser.add_argument("-u", "--user", help="all of this project's jobs, whoever is named")
        parser.add_argument("--me", action="store_true", help="the same")
    if prog != "scancel":
        parser.add_argument("-h", "--noheader", action="store_true")
        parser.add_argument("-l", "--long", action="store_true")
        parser.add_argument("-o", "--format", metavar="FORMAT")
        parser.add_argument("-a", "--all", action="store_true", help="changes nothing")
    return parser


def _matches_filter(filter_text: str, *values: str) -> bool:
    return not filter_text or bool(set(filter_text.split(",")) & set(values))


def _matches_job(args: argparse.Namespace, job: JobSummary) -> bool:
    return _matches_filter(args.name, job.name) and _matches_filter(args.partition, job.partition)


def _matches_state(states: str, state: str) -> bool:
    return _matches_filter(states.upper(), "ALL", state, _SHORT_STATES.get(state, ""))


def _format_slurm_time(seconds: float) -> str:
    minutes, remainder = divmod(max(0, int(seconds)), 60)
    days, hours, minutes = minutes // 1440, minutes // 60 % 24, minutes % 60
    if days:
        return f"{days}-{hours:02}:{minutes:02}:{remainder:02}"
    return f"{hours}:{minutes:02}:{remainder:02}" if hours else f"{minutes}:{remainder:02}"


def _build_rows(
    job: JobDetails, states: str, selected_indices: list[str], expand: bool
) -> Iterator[dict[str, str]]:
    """Yield rows keyed by Slurm's format letters. Without `expand`, pending tasks share a row."""
    groups: dict[str, list[str]] = {}
    for index, task in job.tasks.items():
        state = task.state
        is_selected = _matches_state(states, state) if states else not task.is_final
        if is_selected and ("" in selected_indices or index in selected_indices):
            groups.setdefault("" if state == "PENDING" and not expand else index, []).append(index)
    for key, indices in groups.items():
        task = job.tasks[indices[0]]
        state, seconds, node = task.state, task.elapsed_seconds, task.node
        task_label = key or f"[{format_ranges(indices)}]"
        job_id, reason = job.display_id, task.reason or "None"
        yield {
            "i": f"{job_id}_{task_label}" if job.is_array else job_id,
            "A": job_id,
            "F": job_id,
            "K": task_label.strip("[]") if job.is_array else "N/A",
            "P": job.partition,
            "j": job.name,
            "u": job.agent or "shell",
            "Z": job.directory,
            "t": _SHORT_STATES.get(state, state),
            "T": state,
            "M": _format_slurm_time(seconds),
            "l": _format_slurm_time(job.time_limit),
            "L": _format_slurm_time(job.time_limit - seconds),
            "D": str(job.node_count),
            "C": str(job.core_count),
            "N": node,
            "r": reason,
            "R": f"({reason})" if state == "PENDING" or not node else node,
            "V": time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(job.submitted_at)),
        }


def _format_row(pattern: str, row: dict[str, str]) -> str:
    def format_cell(match: re.Match[str]) -> str:
        is_right_aligned, width, letter = match.groups()
        if letter not in row:
            placeholders = " ".join(f"%{known_letter}" for known_letter in _HEADINGS)
            raise UsageError(f"The format has no %{letter} here.", f"It has {placeholders}.")
        text = row[letter][: int(width)] if width else row[letter]
        return escape_line((text.rjust if is_right_aligned else text.ljust)(int(width or 0)))

    return re.sub(r"%(\.?)(\d{0,3})([A-Za-z])", format_cell, pattern)


@entry_point
def squeue() -> None:
    parser = _build_filter_parser(
        "squeue", "List this project's jobs.", "squeue -j 12 -o '%i %T %R'"
    )
    parser.add_argument("-j", "--jobs", "--job", default="", metavar="LIST")
    parser.add_argument("-r", "--array", action="store_true", help="a row for each pending task")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    targets = [client.parse_job_id(word) for word in args.jobs.split(",") if word]
    ids = list(dict.fromkeys(job_id for job_id, _ in targets))
    job_list = client.list_jobs(
        ids, refresh=True, recent_count=client.ALL_JOBS if args.states else 0
    )
    rows: list[dict[str, str]] = []
    for job in job_list.jobs:
        has_state = any(_matches_state(args.states, state) for state in job.state_counts)
        if _matches_job(args, job) and (has_state if args.states else not job.ended_at):
            indices = [task for job_id, task in targets if job_id in (job.id, job.token)] or [""]
            rows += _build_rows(client.get_job(job.token), args.states, indices, args.array)
    if job_list.last_error:
        client.print_notice(f"{job_list.last_error} This list may be out of date.")
    if args.json:
        records = [{_HEADINGS[key].lower(): row[key] for key in reversed(row)} for row in rows]
        print(json.dumps(records))
        return
    pattern = args.format or (_LONG_FORMAT if args.long else _DEFAULT_FORMAT)
    for row in [_HEADINGS] * (not args.noheader) + rows:
        print(_format_row(pattern, row))


@entry_point
def scancel() -> None:
    parser = _build_filter_parser(
        "scancel", "Cancel or signal this project's jobs.", "scancel 12 13_4"
    )
    parser.add_argument("ids", nargs="*", metavar="ID")
    parser.add_argument("-s", "--signal", default="", help="send it to the script instead")
    for flags in (("-b", "--batch"), ("-f", "--full"), ("-Q", "--quiet")):
        parser.add_argument(*flags, action="store_true", help="changes nothing")
    args = parser.parse_args()
    if not (args.ids or args.name or args.user or args.me or args.states or args.partition):
        parser.error("Name the jobs, or choose them by a flag")
    words = [part for word in args.ids for part in re.split(r",(?![^\[]*\])", word)]
    selected_ids = []
    for word in words or [job.token for job in client.list_jobs().jobs if not job.ended_at]:
        job_id, task_ranges = client.parse_job_id(word)
        job = client.get_job(job_id)
        if not _matches_job(args, job):
            continue
        rows = _build_rows(job, args.states, [task_ranges], expand=True)
        matching_indices = [row["K"] for row in rows]
        if not args.states or (matching_indices and not job.is_array):
            selected_ids.append(word)
        elif matching_indices:
            selected_ids.append(f"{job_id}_[{format_ranges(matching_indices)}]")
    is_kill = args.signal.upper() in ("KILL", "SIGKILL", "9")
    cancel_jobs(selected_ids, "" if is_kill else args.signal, "quiet")


@entry_point
def sinfo() -> None:
    parser = _build_filter_parser(
        "sinfo", "Show the partitions that are open to this project.", "sinfo -N -l"
    )
    parser.add_argument("-N", "--Node", action="store_true")
    parser.add_argument("-s", "--summarize", action="store_true")
    parser.add_argument("-O", "--Format", metavar="FIELDS")
    parser.add_argument("-S", "--sort", metavar="LIST")
    values = vars(parser.parse_args())
    partitions, _ = values.pop("partition"), values.pop("all")
    flags = [
        f"--{name}" + f"={value}" * (value is not True) for name, value in values.items() if value
    ]
    print(escape_controls(client.run_sinfo(flags, partitions)), end="")
