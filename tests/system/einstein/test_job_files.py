"""Which version of a file a job receives, and which one the project keeps, on a real Slurm."""

import json
import os
import re
import shutil

from secdev_einstein.common.job_models import PAGE_SIZE
from tests.support.jobs import FAST_TIMING, WAIT_FOR_RELEASE
from tests.support.waiting import wait_until

LARGE_SIZE = "101M"  # stays on the cluster


def run_job(jobs, command, flags=""):
    """Return the job's log."""
    job_id = jobs.submit(command, flags)
    jobs.run(f"cluster wait {job_id}")
    return jobs.read_job_log(job_id)


def fetch_job(jobs, job_id):
    return json.loads(jobs.run(f"cluster fetch --json {job_id}").stdout)


def write_large_file(path, text):
    return f"echo {text} > {path}; truncate -s {LARGE_SIZE} {path}"


def test_failed_and_cancelled_jobs_replace_no_file(jobs):
    jobs.write("data/result", "good")
    failed_id = jobs.submit("echo partial | tee data/result data/new; exit 1")
    cancelled_id = jobs.submit(f"echo cut > data/result; echo written; {WAIT_FOR_RELEASE}")
    wait_until(lambda: "written" in jobs.run(f"cluster logs {cancelled_id}").stdout, timeout=60)
    jobs.run(f"cluster cancel {cancelled_id}; cluster wait {failed_id} {cancelled_id}", status=1)
    assert jobs.read("data/result") == "good"
    assert not (jobs.root / "data/new").exists()
    assert jobs.read(f"data/jobs/{failed_id}/data/result") == "partial\n"
    assert jobs.read(f"data/jobs/{cancelled_id}/data/result") == "cut\n"
    assert f"data/result -> data/jobs/{failed_id}/data/result" in jobs.read_log_entries()[0].get(
        "Set aside"
    )


def test_the_later_job_holds_a_path_in_either_fetch_order_and_no_version_is_lost(jobs):
    jobs.write("data/a", "user\n")
    first_id = jobs.submit("echo first > data/a")
    second_id = jobs.submit("echo second | tee data/a data/b")
    third_id = jobs.submit("echo third > data/b")
    jobs.run(" ; ".join(f"cluster wait {job_id}" for job_id in (first_id, third_id, second_id)))
    assert (jobs.read("data/a"), jobs.read("data/b")) == ("second\n", "third\n")
    assert jobs.read(f"data/jobs/{first_id}/replaced/data/a") == "user\n"
    assert jobs.read(f"data/jobs/{second_id}/replaced/data/a") == "first\n"
    assert jobs.read(f"data/jobs/{second_id}/data/b") == "second\n"

    jobs.run(f"rm -r data/a data/jobs/{second_id}; cluster fetch {first_id}")
    assert not (jobs.root / "data/a").exists()
    assert jobs.read(f"data/jobs/{first_id}/data/a") == "first\n"
    fetch_job(jobs, second_id)
    assert (jobs.read("data/a"), jobs.read("data/b")) == ("second\n", "third\n")


def test_a_job_receives_the_newest_version_or_is_refused(jobs):
    read_input = ("head -c 8 data/state", "--input data/state")
    run_job(jobs, "echo version1 > data/state")
    writer_id = jobs.submit(write_large_file("data/state", "version2"))
    assert "which later jobs receive:\n  data/state" in jobs.run("cluster wait").stdout
    jobs.run("touch data/state")
    assert run_job(jobs, *read_input) == "version2"
    jobs.run("cluster submit --wait --input data/state -- 'echo oops > data/state'", status=1)
    assert (
        run_job(jobs, "head -c 8 data/state; echo oops > data/state; rm data/state") == "version2"
    )

    jobs.write("data/state", "version3")
    error = jobs.run("cluster submit --input data -- true", status=1).stderr
    assert "data/state is ambiguous: the local file (8 B)" in error
    assert (
        f"{jobs.get_job(writer_id)['folder']}/data/state (101 MiB, from job {writer_id})" in error
    )
    assert (
        jobs.account.run(f"head -c 8 {jobs.get_job(writer_id)['folder']}/data/state") == "version2"
    )
    jobs.run(re.search(r"ssh cluster .*", error)[0])
    assert run_job(jobs, *read_input) == "version3"


def test_unfetched_results_and_local_edits_are_inputs_in_submission_order(jobs):
    jobs.write("data/rows", "0\n")
    first_id = jobs.submit("echo 1 >> data/rows; echo job > data/edited")
    jobs.wait_for_state(first_id, "COMPLETED")
    second_id = jobs.submit("echo 2 >> data/rows")
    jobs.run("cluster wait")
    assert jobs.read("data/rows") == "0\n1\n2\n"
    jobs.write("data/edited", "user\n")
    assert run_job(jobs, "cat data/rows data/edited", f"--after {first_id}") == "0\n1\n2\nuser\n"
    jobs.write("code/read.sh", "cat data/rows")
    assert run_job(jobs, "sh code/read.sh", f"--after {second_id},{first_id}") == "0\n1\n2\n"


def test_changes_that_keep_size_and_mtime_cross_in_both_directions(jobs):
    for seed in ("seed0001", "seed0002"):
        jobs.run(f"mkdir -p data; echo {seed} > new; truncate -s 65M new; touch -d @9 new")
        jobs.run("mv new data/input")
        assert run_job(jobs, "head -c 8 data/input", "--input data/input") == seed
    jobs.run("echo old > data/small; touch -d @9 data/small; echo same > data/other")
    jobs.account.run(f"rm -r {jobs.directory}/.mirror")
    command = "echo new > data/small; touch -d @9 data/small; chmod +x data/other"
    job_id = jobs.submit(f"{command}; head -c 8 data/input")
    jobs.run("cluster wait")
    assert (jobs.read("data/small"), jobs.read_job_log(job_id)) == ("new\n", "seed0002")
    assert "data/other" not in jobs.read_log_entries()[-1].get("Files")


def test_every_output_is_fetched_or_named(jobs):
    job_id = jobs.submit(
        "mkdir -p data/repo/.git data/.partial; echo 1 | tee data/repo/.git/config data/.partial/a "
        "data/.nfs-notes data/{1..20}; ln -s 1 data/link"
    )
    report = jobs.run("cluster wait").stdout
    assert jobs.read(f"data/jobs/{job_id}/data/repo/dot-git/config") == "1\n"
    assert jobs.read("data/.partial/a") == jobs.read("data/.nfs-notes") == "1\n"
    entry = jobs.read_log_entries()[0]
    list_path = re.search(r"and 12 more, all listed in (\S+)", entry.get("Files"))[1]
    assert len(jobs.read(list_path).splitlines()) == 24
    assert list_path in report
    assert entry.get("Symlinks") == "data/link"


def test_jobs_past_one_page_are_listed(jobs):
    job_id = jobs.submit("true")
    jobs.wait_for_state(job_id, "COMPLETED")
    jobs.kill_daemon()
    [record_path] = jobs.project.state.glob("jobs/*.job")
    record = json.loads(record_path.read_text())
    for job_id in range(PAGE_SIZE + 5):
        clone = record | {"token": f"{job_id:012x}", "id": str(10**6 + job_id)}
        record_path.with_name(f"{clone['token']}.job").write_text(json.dumps(clone))
    jobs.start_daemon()
    for command in ("cluster status --json", "cluster status --all --json"):
        listed_ids = [job["id"] for job in json.loads(jobs.run(command).stdout)["jobs"]]
        assert len(set(listed_ids)) == len(listed_ids) == PAGE_SIZE + 6
    named_jobs = json.loads(jobs.run(f"cluster status --json {' '.join(listed_ids)}").stdout)
    assert [job["id"] for job in named_jobs["jobs"]] == listed_ids


def convert_to_version_1(jobs, fetch_records, remote_files):
    """Rewrite the stored state in the formats from before the version index."""
    jobs.kill_daemon()
    for path in jobs.project.state.glob("jobs/*.job"):
        record = json.loads(path.read_text()) | {"version": 1}
        for task in record["tasks"].values():
            task.pop("begin_mtime", None)
            task.pop("end_mtime", None)
        path.write_text(json.dumps(record))
        listing_path = f"{record['folder']}/.job/sent"
        listing = json.loads(jobs.account.run(f"cat {listing_path}"))["files"]
        old_listing = {"version": 1, "files": {name: row[:2] for name, row in listing.items()}}
        jobs.account.run(f"echo '{json.dumps(old_listing)}' > {listing_path}")
    jobs.account.run(f"rm -r {jobs.directory}/.mirror/.job")
    directory = jobs.root / ".record/local/jobs"
    shutil.rmtree(jobs.project.home / ".secdev/jobs")
    directory.mkdir(parents=True)
    for token, paths in fetch_records.items():
        placed = {path: [path, (jobs.root / path).stat().st_ctime_ns] for path in paths}
        (directory / f"{token}.json").write_text(json.dumps({"version": 1, "placed": placed}))
    (directory / "remote.json").write_text(json.dumps({"version": 1, "files": remote_files}))
    jobs.start_daemon()


def test_jobs_and_fetch_records_of_format_version_1_still_fetch_correctly(jobs):
    jobs.write("code/unchanged", "code")
    earlier_id = jobs.submit(f"echo earlier > data/b; {WAIT_FOR_RELEASE}")
    fetched_id = jobs.submit(
        f"echo fetched | tee data/a data/b data/c; {write_large_file('data/large', 'remote')}"
    )
    later_id = jobs.submit(f"{WAIT_FOR_RELEASE}; echo later > data/$(echo a)")
    jobs.run(f"cluster wait {fetched_id}")
    job = jobs.get_job(fetched_id)
    convert_to_version_1(
        jobs,
        {job["token"]: ["data/a", "data/b", "data/c"]},
        {"data/large": f"{job['folder']}/data/large"},
    )
    jobs.release_job(earlier_id)
    jobs.release_job(later_id)
    jobs.run("cluster wait")
    assert (jobs.read("data/a"), jobs.read("data/b")) == ("later\n", "fetched\n")
    assert jobs.read(f"data/jobs/{earlier_id}/data/b") == "earlier\n"
    assert sorted(os.listdir(jobs.root / f"data/jobs/{later_id}")) == [
        *("replaced", f"slurm-{later_id}.out")
    ]
    assert run_job(jobs, "head -c 6 data/large", "--input data/large") == "remote"
    jobs.run(f"rm data/c; cluster fetch {fetched_id}")
    assert jobs.read("data/c") == "fetched\n"
    assert not (jobs.root / ".record/local/jobs").exists()
    assert not list(jobs.project.home.glob(".secdev/jobs/*.json"))


def test_a_file_that_a_dependency_inherited_replaces_no_earlier_local_edit(jobs):
    writer_id = jobs.submit("echo job > data/x")
    jobs.run(f"cluster wait {writer_id}")
    relay_id = jobs.submit("true", f"--after {writer_id}")
    assert run_job(jobs, "cat data/x", f"--after {relay_id}") == "job\n"
    jobs.write("data/x", "user\n")
    relay_id = jobs.submit("true", f"--after {writer_id}")
    assert run_job(jobs, "cat data/x", f"--after {relay_id}") == "user\n"


def test_a_failed_tasks_numbered_files_replace_no_local_file(jobs):
    jobs.write("data/step-0", "good")
    jobs.write(
        "code/task.sh",
        """touch started-$SLURM_ARRAY_TASK_ID
        if [ $SLURM_ARRAY_TASK_ID = 0 ]; then
            until [ -e started-1 ]; do sleep 0.1; done
            echo partial | tee data/step-0 data/step-1 data/new-0 data/new-1
            touch written; exit 1
        fi
        until [ -e written ]; do sleep 0.1; done""",
    )
    jobs.write("data/step-1", "good")
    job_id = jobs.submit("sh code/task.sh", "--array 0-1 --mem 100M")
    jobs.run(f"cluster wait {job_id}", status=1)
    assert jobs.read("data/step-0") == jobs.read("data/step-1") == "good"
    assert not list(jobs.root.glob("data/new-*"))
    assert jobs.read(f"data/jobs/{job_id}/data/step-1") == "partial\n"


def test_git_clean_between_jobs_changes_no_decision(make_jobs):
    """The cluster keeps no directory of a completely fetched job, so only the index knows it."""
    jobs = make_jobs(FAST_TIMING | {"output_retention": 0})
    jobs.write(".gitignore", "/.record/local/\n/data/cache\n")
    earlier_id = jobs.submit(f"echo earlier > data/x; {write_large_file('data/state', 'version1')}")
    later_id = jobs.submit("echo version2 | tee data/state data/x data/cache")
    jobs.run(f"cluster wait {later_id}; git clean -fdX; test ! -e data/cache")
    jobs.run(f"cluster wait {earlier_id}; git clean -fdX")
    assert jobs.read("data/x") == "version2\n"
    assert run_job(jobs, "head -c 8 data/state", "--input data/state") == "version2"
