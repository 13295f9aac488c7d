"""Parsing the options of sbatch and srun, and building the #SBATCH directives from them."""

import re
import shlex
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev_einstein.common import job_options
from secdev_einstein.common.job_models import format_ranges
from secdev_einstein.guest.jobs.client import parse_job_id
from secdev_einstein.host.jobs import resources
from secdev_einstein.host.site import SlurmSettings
from secdev_einstein.remote import job_srun
from secdev_einstein.remote.protocol import RefusalError

VALID_OPTIONS = st.sampled_from(sorted(job_options.OPTIONS)).flatmap(
    lambda name: st.fixed_dictionaries(
        {
            name: st.from_regex(
                re.compile(job_options.OPTIONS[name].pattern, re.ASCII), fullmatch=True
            )
        }
    )
)
WORDS = st.lists(
    st.one_of(st.text(max_size=8), st.sampled_from(["-n", "-t", "--mem", "--", "-K", "=", "2"]))
)


def resolve_flags(flags):
    return resources.resolve_resources(
        job_options.collect_options(job_options.parse_options(shlex.split(flags))[0]),
        SlurmSettings(),
    )


@given(VALID_OPTIONS, st.sampled_from(["=", " "]), st.sampled_from(["", "  # why", "\t"]))
def test_a_directive_reads_back_as_written(options, separator, suffix):
    [(name, value)] = options.items()
    if "\n" not in value:
        written = f"--{name}" + (separator + shlex.quote(value) if value else "")
        assert (
            job_options.parse_directives(f"#!/bin/sh\n\n# a note\n#SBATCH {written}{suffix}\nrun")
            == options
        )


@given(
    VALID_OPTIONS
    | st.dictionaries(st.sampled_from(sorted(job_options.OPTIONS)), st.text(), max_size=2)
)
def test_any_options_give_an_error_or_plain_directives(options):
    with suppress(SecdevError):
        directives = resources.resolve_resources(options, SlurmSettings()).directives
        lines = resources.build_batch_script(directives, "run").split("\n")
        assert lines[-2:] == ["exec run", ""]
        for line in lines[1:-2]:
            assert re.fullmatch(r'#SBATCH --[a-z-]+(="[\w.,:%&|()\[\]+-]+")?', line, re.ASCII)
        assert not directives.keys() & {"output", "error", "job-name", "comment", "export"}
        assert not directives.keys() & {"chdir", "exclusive", "mail-type", "mail-user"}


@given(WORDS)
def test_any_words_are_parsed_or_refused(words):
    with suppress(SecdevError):
        assert isinstance(job_options.parse_directives("#SBATCH " + " ".join(words)), dict)
    with suppress(SecdevError):
        remaining_words = job_options.parse_options(words)[1]
        assert words[len(words) - len(remaining_words) :] == remaining_words
    with suppress(RefusalError):
        argv = job_srun.parse_arguments(words)[1]
        assert words[-len(argv) :] == argv


@given(st.sets(st.integers(0, 3000), min_size=1))
def test_task_lists_survive_being_written_as_ranges(numbers):
    indices = [str(number) for number in sorted(numbers)]
    assert resolve_flags(f"--array {format_ranges(indices)}").array_indices == indices
    assert parse_job_id(f"12_[{format_ranges(indices)}]") == ("12", format_ranges(indices))


@given(st.integers(0, 99), st.integers(0, 23), st.integers(0, 59), st.integers(0, 59))
def test_each_form_of_a_time_means_what_it_does_to_slurm(d, h, m, s):
    forms = {
        f"{m}": 60 * m,
        f"{m}:{s:02}": 60 * m + s,
        f"{h}:{m:02}:{s:02}": 3600 * h + 60 * m + s,
        f"{d}-{h}": 86400 * d + 3600 * h,
        f"{d}-{h}:{m}": 86400 * d + 3600 * h + 60 * m,
        f"{d}-{h}:{m}:{s}": 86400 * d + 3600 * h + 60 * m + s,
    }
    assert {text: resources.parse_slurm_time(text) for text in forms} == forms


@pytest.mark.parametrize(
    ("flags", "seconds", "cores", "gpus"),
    [
        ("", 3600, 1, 0),
        ("-t 1:30 -c4", 120, 4, 0),
        ("-t 1h30m -N2 --ntasks-per-node=3 -c 2 --gres gpu:a100:2", 5400, 12, 4),
        ("-n 4 --gpus-per-task 1", 3600, 4, 4),
        ("-N 3 --gres=gpu", 3600, 3, 3),
        ("-G a100:2", 3600, 1, 2),
        ("-n 2 --gres gpu:2 --cpus-per-gpu 6 --gpu-bind closest", 3600, 12, 2),
        ("-N 2-4 --ntasks-per-node 8 --ntasks-per-core 1 -m block:cyclic", 3600, 16, 0),
        ("-c 8 --exclusive -D ./ -L scratch", 3600, 8, 0),
    ],
)
def test_options_resolve_to_time_cores_and_gpus(flags, seconds, cores, gpus):
    job_resources = resolve_flags(flags)
    assert (job_resources.time_limit, job_resources.core_count, job_resources.gpu_count) == (
        seconds,
        cores,
        gpus,
    )


@pytest.mark.parametrize(
    ("line", "expected_error"),
    [
        ("--chdir=/tmp", "--chdir is refused: Slurm would use that path"),
        ("-i /etc/passwd", "-i is refused"),
        ("--get-user-env", "--get-user-env is refused: it would run code"),
        ("--frobnicate", "--frobnicate is refused: it is unknown"),
        ("hetjob", "hetjob is refused"),
        ("--mem=lots", "--mem cannot be 'lots'"),
        ("--time", "--time needs a value"),
        ("-J 'open", "No closing quotation"),
    ],
)
def test_a_bad_directive_is_refused_by_name_and_line(line, expected_error):
    with pytest.raises(SecdevError, match=f"Line 2 of the script: {expected_error}"):
        job_options.parse_directives(f"#!/bin/sh\n#SBATCH {line}\n")


@pytest.mark.parametrize(
    ("flags", "expected_error"),
    [
        ("--time 0", "needs a time limit"),
        ("--time UNLIMITED", "needs a time limit"),
        ("--array 5-1", "runs backwards"),
        ("--array 0-9999999", "at most 10,000 tasks"),
        ("--gres gpu:1k", "not a plain number"),
        ("-N 2 -n 1", "cannot fill 2 nodes"),
        ("-N 1 --exclusive", "request them by number"),
        ("--cpus-per-gpu 4", "needs GPUs"),
        ("--signal KILL", "cannot be sent"),
    ],
)
def test_resources_that_cannot_be_counted_or_given_are_refused(flags, expected_error):
    with pytest.raises(SecdevError, match=expected_error):
        resolve_flags(flags)


def test_a_directive_that_slurm_would_skip_is_an_error():
    assert job_options.parse_directives("##SBATCH -t 5\ncat <<END\n#SBATCH -t 6\nEND") == {}
    with pytest.raises(SecdevError, match="comes after the first command"):
        job_options.parse_directives("set -e\n#SBATCH -t 5")


def test_a_flag_overrides_an_exclusive_option_of_the_script():
    merged = job_options.merge_options({"mem-per-cpu": "1G", "time": "5"}, {"mem": "8G"})
    assert merged == {"mem": "8G", "time": "5"}


def test_srun_does_not_parse_the_programs_flags():
    parsed = job_srun.parse_arguments(["-K", "-n2", "solver", "-K", "-n", "3"])
    assert parsed == ({"kill-on-bad-exit": "1", "ntasks": "2"}, ["solver", "-K", "-n", "3"])
