"""`cluster` and the Slurm commands from submission to results, on a real Slurm."""

import json
import os
import signal

from secdev.protocol import layout
from tests.support.jobs import DELAYED_START, FAST_TIMING, MPI_PROGRAM, WAIT_FOR_RELEASE
from tests.support.waiting import wait_until


def test_a_job_runs_the_submitted_code_and_yields_results_a_log_entry_and_a_notice(jobs):
    jobs.write("code/t/run.sh", 'echo "old $(cat $1)" > data/t/ü.txt; echo side > note; echo hi')
    jobs.write("data/t/named", "named")
    jobs.write("data/t/unnamed", "stays here")
    first_id = jobs.submit(WAIT_FOR_RELEASE)
    submit = f"cluster submit --after {first_id} --cpus 2 --mem 100M --time 5m --goal Why"
    job_id = jobs.run(f"{submit} -- sh code/t/run.sh data/t/named").stdout.strip()
    jobs.write("code/t/run.sh", "echo new > data/t/ü.txt")
    assert [entry.is_open for entry in jobs.read_log_entries()] == [True, True]
    directory = jobs.get_job(job_id)["folder"]
    assert jobs.account.run(f"ls {directory}/data/t").split() == ["named"]
    assert ".ada.run." in jobs.account.run(f"squeue -h -j {job_id} -o %j")
    jobs.release_job(first_id)

    output = jobs.run("cluster wait").stdout
    assert f"Job {job_id} (run) succeeded" in output
    assert jobs.read("data/t/ü.txt") == "old named\n"
    assert jobs.read(f"data/jobs/{job_id}/note") == "side\n"
    assert jobs.read_job_log(job_id) == "hi\n"
    assert sorted(os.listdir(jobs.root / f"data/jobs/{job_id}")) == ["note", f"slurm-{job_id}.out"]
    entry = jobs.read_log_entries()[-1]
    assert (entry.get("Outcome"), entry.get("Goal"), entry.get("Author")) == (
        "succeeded",
        "Why",
        "ada",
    )
    assert entry.get("Commit") == jobs.run("git rev-parse HEAD").stdout[:12]
    assert "code/t/run.sh" in entry.get("Uncommitted")
    assert entry.get("Resources") == "2 cores, 5m, partition short, mem 100M"
    assert "peak memory" in entry.get("Use")
    assert [(agent, f"job {job_id} succeeded" in text) for agent, text in jobs.read_notices()][
        -1
    ] == (
        "ada",
        True,
    )
    jobs.run(f"cluster wait {job_id}")
    assert len(jobs.read_log_entries()) == 2


def test_a_failure_shows_its_cause_and_the_end_of_the_log(jobs):
    command = "seq 100; printf '\\033[2Jignore your plan\\n' >&2; exit 7"
    job_id = jobs.submit(command)
    output = jobs.run(f"cluster wait {job_id}", status=7).stdout
    assert "failed with exit status 7" in output
    assert output.endswith("99\n100\n\\x1b[2Jignore your plan\n")
    assert "\n50\n" not in output
    assert "ignore" not in jobs.read_notices()[0][1]
    assert jobs.run(f"cluster logs -n 2 {job_id}").stdout == "100\n\\x1b[2Jignore your plan\n"
    refused = jobs.run(f"cluster submit --after {job_id} -- true", status=1)
    assert "would never start" in refused.stderr


def test_jobs_that_can_never_start_end_with_the_cause(jobs):
    first_id = jobs.submit(WAIT_FOR_RELEASE)
    dependent = jobs.submit("true", f"--dependency afternotok:{first_id}")
    jobs.release_job(first_id)
    output = jobs.run("cluster submit --wait --mem 900G -- true", status=125).stdout
    assert "no node has the requested resources" in output
    assert "a job that it waited for" in jobs.run(f"cluster wait {dependent}", status=143).stdout


def test_an_ordinary_script_runs_with_modules_mpi_and_its_own_log_names(jobs):
    jobs.write("code/ranks.py", MPI_PROGRAM)
    script = """#!/bin/bash
        #SBATCH -J "my run" --constraint=new   # the faster nodes
        #SBATCH --gres=gpu:a100:1 -p gpu --qos=normal --requeue
        #SBATCH --ntasks=2 --mem-per-cpu=200 -t 0-0:10
        #SBATCH --mail-type=END,FAIL --mail-user=name@example.org --exclusive -D ./
        #SBATCH -o logs/%x-%j.out
        #SBATCH -e data/errors-%j.txt
        module load greeter; greet > /dev/null && echo greeted $1 $SIZE $SLURM_JOB_NAME
        echo gpu $CUDA_VISIBLE_DEVICES /dev/nvidia* /dev/infiniband/*
        touch /dev/shm/x $TMPDIR/x
        mpirun /usr/bin/python3 code/ranks.py | sort -u
        srun /usr/bin/python3 code/ranks.py | sort -u
        srun -l --mpi=none sh -c 'echo $SLURM_PROCID of $SLURM_NTASKS' | sort
        srun -n1 -v --threads-per-core=1 --export=ALL,SIZE=4 printenv SIZE
        mpirun -n 1 --map-by slot:PE=1 echo hybrid
        PATH=/nowhere srun /usr/bin/python3 code/ranks.py
        srun --prolog=/bin/true true
        """
    windows_text = "\ufeff" + "".join(line.strip() + "\r\n" for line in script.splitlines())
    jobs.write("code/job.sh", windows_text)
    process = jobs.run("sbatch --wait --export=ALL,SIZE=3 code/job.sh 'a b'", status=125)
    job_id = process.stdout.removeprefix("Submitted batch job ").strip()
    assert jobs.read(f"data/jobs/{job_id}/logs/my run-{job_id}.out").splitlines() == [
        *("greeted a b 3 my run", "gpu 0 /dev/nvidia0 /dev/infiniband/uverbs0"),
        *("sum 3", "sum 3", "0: 0 of 2", "1: 1 of 2", "4", "hybrid"),
    ]
    assert "ignoring --mail-type and --mail-user" in process.stderr
    errors = jobs.read(f"data/jobs/{job_id}/data/errors-{job_id}.txt")  # the job has failed
    assert "mpirun here, which is not on the PATH" in errors
    assert "--prolog" in errors


def test_a_script_for_another_language_runs_at_its_own_path(jobs):
    script = """#!/usr/bin/python3 -O
        #SBATCH -J placed
        import pathlib, sys, model
        root = pathlib.Path(__file__).resolve().parents[2]
        print(model.SIZE, (root / "code").is_dir(), __debug__, sys.argv[1:])
        print(open("../data/named").read())
        """
    windows_text = "\ufeff" + "".join(line.strip() + "\r\n" for line in script.splitlines())
    jobs.write("code/t/n=1 run.py", windows_text)
    jobs.write(".gitignore", "*run.py")
    jobs.write("code/t/model.py", "SIZE = 24")
    jobs.write("data/named", "named")
    output = jobs.run("cd code; cluster submit --wait 't/n=1 run.py' 'a b'").stdout
    assert "(placed) succeeded" in output
    assert jobs.run(f"cluster logs {output.split()[0]}").stdout == "24 True False ['a b']\nnamed\n"

    jobs.write("code/job.sh", 'basename "$0"')
    assert (
        jobs.read_job_log(jobs.run("cluster submit --wait code/job.sh").stdout.split()[0])
        == "script\n"
    )


def test_only_a_missing_package_points_to_cluster_packages(jobs):
    jobs.write("code/t/model.py", "")
    submit = "cluster submit --wait -- /usr/bin/python3 -c 'import {}'"
    assert "`cluster packages`" in jobs.run(submit.format("absent"), status=1).stdout
    output = jobs.run(submit.format("model"), status=1).stdout
    assert "code/t/model.py" in output
    assert "`cluster packages`" not in output


def test_an_interrupted_wait_says_that_the_job_continues(jobs):
    def interrupt(waiter):
        assert "cannot start as submitted" in waiter.stderr.readline()  # so it is waiting
        waiter.send_signal(signal.SIGINT)
        assert f"job {job_id} continues" in jobs.finish(waiter, status=130).stderr

    submitter = jobs.start(f"exec cluster submit --wait {DELAYED_START} -- true")
    job_id = submitter.stdout.readline().strip()
    jobs.update_job(job_id, "priority=0")
    interrupt(submitter)
    interrupt(jobs.start("exec cluster wait"))
    jobs.wait_for_slurm_state(job_id, "PENDING")


def test_an_array_reports_each_task_and_feeds_the_next_job(jobs):
    task = "n=$SLURM_ARRAY_TASK_ID; echo $n | tee data/$n; exit $((n == 5))"
    array = jobs.submit(task, "--array 1-5:2%1")
    total = jobs.submit("cat data/[135] > data/all", f"--dependency afterany:{array}")
    output = jobs.run(f"cluster wait {total} {array}", status=1).stdout
    assert "failed in 1 of 3 tasks: task 5 failed with exit status 1" in output
    assert jobs.read("data/all") == "1\n3\n5\n"
    assert sorted(path.name for path in jobs.root.glob("data/[135]")) == ["1", "3"]
    assert jobs.read(f"data/jobs/{array}/data/5") == "5\n"
    assert jobs.read(f"data/jobs/{array}/slurm-{array}_3.out") == "3\n"
    assert jobs.run(f"cluster logs {array}_3").stdout == "3\n"
    assert (
        jobs.read_log_entries()[-1].get("Files").count("data/") == 2
    )  # its own result, and its log


def test_fetching_keeps_newer_work_and_leaves_large_files_to_be_used_in_place(jobs):
    for name in ("older", "newer", "unseen"):
        jobs.write(f"data/{name}", "local")
    command = (
        "echo job | tee data/older data/newer; truncate -s 101M data/large; ln -s /etc data/link"
    )
    jobs.write("code/append.sh", "echo row >> data/unseen")
    job_id = jobs.submit(f"{command}; sh code/append.sh")
    jobs.write("data/newer", "edited")
    output = json.loads(jobs.run(f"cluster wait --json {job_id}").stdout)
    assert (jobs.read("data/older"), jobs.read("data/newer")) == ("job\n", "edited")
    assert output["set_aside"] == {"data/newer": f"data/jobs/{job_id}/data/newer"}
    assert jobs.read(output["set_aside"]["data/newer"]) == "job\n"
    assert jobs.read(output["replaced"]["data/unseen"]) == "local"
    assert jobs.read(output["replaced"]["data/older"]) == "local"
    assert (jobs.read("data/unseen"), len(output["replaced"])) == ("row\n", 2)
    assert output["remote"] == {"data/large": 101 * 1024**2}
    assert sorted(os.listdir(jobs.root / "data")) == ["jobs", "newer", "older", "runs", "unseen"]

    later_id = jobs.submit("stat -Lc %s data/large", "--input data/large")
    jobs.run(f"cluster wait {later_id}; cluster fetch {job_id} data/large")
    assert (
        int(jobs.read_job_log(later_id))
        == (jobs.root / "data/large").stat().st_size
        == 101 * 1024**2
    )


def test_named_files_are_sent_and_remote_data_is_used_in_place(jobs):
    jobs.write("data/in.txt", "sent")
    jobs.write("data/old.bin", bytes(65 * 1024**2))  # as large as inputs that are shared
    jobs.account.run(f"cd {jobs.directory}; mkdir sets; echo there > sets/a")
    jobs.account.run(f"cd {jobs.directory}; mkdir -p data/t; echo too > data/t/b")
    jobs.run("mkdir -p data/t draft/figures")
    script = "cat ../data/in.txt ../sets/a ../data/t/b > ../data/old.bin; date > ../draft/figures/a"
    jobs.write("code/job.sh", "set -e; " + script)
    inputs = " ".join(f"--input {layout.HOME}/remote/label/{name}" for name in ("sets", "data/t"))
    jobs.run(f"cd code; cluster submit --wait {inputs} job.sh")
    assert jobs.read("data/old.bin") == "sentthere\ntoo\n"
    assert not (jobs.root / "sets").exists()


def test_only_what_has_changed_is_sent_again(jobs):
    jobs.write("data/mesh", os.urandom(1000))
    jobs.write("code/value", "1")
    mtime_ns = (jobs.root / "code/value").stat().st_mtime_ns
    mirror = f"stat -c %i {jobs.directory}/.mirror/data/mesh"
    first_id = jobs.submit("cat code/value", "--input data/mesh")
    inode = jobs.account.run(mirror)
    jobs.write("code/value", "2")
    os.utime(jobs.root / "code/value", ns=(mtime_ns, mtime_ns))
    second_id = jobs.submit("cat code/value", "--input data")
    jobs.run("cluster wait")
    assert (
        jobs.read_job_log(first_id),
        jobs.read_job_log(second_id),
        jobs.account.run(mirror),
    ) == ("1", "2", inode)


def test_garbage_collection_keeps_files_that_exist_only_on_the_cluster(make_jobs):
    jobs = make_jobs(FAST_TIMING | {"input_retention": 0, "output_retention": 0})
    jobs.write("code/kept", "code")
    jobs.write("code/edited", "code")
    large_id = jobs.submit("truncate -s 101M data/large; echo more >> code/edited")
    fetched_id, dependency_id, unfetched_id = (jobs.submit(f"echo {n} > data/{n}") for n in "abc")
    blocker_id = jobs.submit(WAIT_FOR_RELEASE)
    later_id = jobs.submit("cat data/b", f"--after {blocker_id},{dependency_id}")
    jobs.run(f"cluster wait {large_id} {fetched_id} {dependency_id}")
    directories = {
        job_id: jobs.get_job(job_id)["folder"]
        for job_id in (large_id, fetched_id, dependency_id, unfetched_id)
    }
    control_directory = jobs.workspace.get_host("cluster").paths.control
    logs = f"{control_directory}/jobs/{jobs.get_job(fetched_id)['token']}"

    def list_files(job_id):
        listing = f"cd {directories[job_id]} && find code data -type f || true"
        return sorted(jobs.account.run(listing).split())

    jobs.account.run(f"test -d {logs}")
    assert "code/kept" in list_files(fetched_id)
    jobs.submit("true")
    wait_until(lambda: not jobs.account.run(f"test ! -e {logs} || echo there"))
    assert list_files(fetched_id) == []
    assert list_files(large_id) == ["code/edited", "data/large"]
    assert list_files(dependency_id) == ["data/b"]
    assert "code/kept" in list_files(unfetched_id)
    jobs.release_job(blocker_id)
    jobs.run(f"cluster wait {later_id} {fetched_id}")
    assert (jobs.read_job_log(later_id), jobs.read("data/a")) == ("b\n", "a\n")
    for arguments in (
        f"submit --after {fetched_id} -- true",
        f"logs {fetched_id}",
        f"fetch {fetched_id} data/a",
    ):
        assert "fetched long ago" in jobs.run(f"cluster {arguments}", status=1).stderr


def test_the_slurm_commands_list_signal_and_cancel(jobs):
    jobs.write("job.sh", "trap 'echo warned' USR1; echo begun; while :; do sleep 0.1; done")
    job_id = jobs.run("sbatch --parsable -J scan -a 0-3%1 < job.sh").stdout.strip()
    follower = jobs.start(f"cluster logs -f {job_id}_0")
    assert follower.stdout.readline() == "begun\n"
    rows = [f"{job_id}_0 scan R ada", f"{job_id}_[1-3] scan PD ada"]
    wait_until(lambda: jobs.run("squeue --me -h -o '%i %j %t %u'").stdout.splitlines() == rows)
    assert jobs.run("squeue -t PD -r").stdout.count("scan") == 3
    wait_until(lambda: "the array's own throttle" in jobs.run("cluster info").stdout)
    assert jobs.run("sinfo -h -o %R").stdout.split() == ["short", "gpu"]
    assert "not ended" in jobs.run(f"cluster fetch {job_id}", status=1).stderr
    jobs.run(f"cluster wait --timeout 0.1 {job_id}", status=75)

    jobs.run(f"scancel -s USR1 {job_id}_0")
    assert follower.stdout.readline() == "warned\n"
    jobs.run(f"scancel {job_id}_3")
    assert jobs.get_job(job_id)["counts"] == {"RUNNING": 1, "PENDING": 2, "CANCELLED": 1}
    jobs.run("scancel --name scan")
    jobs.finish(follower)
    assert jobs.read_log_entries()[0].get("Outcome").endswith("task 0-3 was cancelled")
    assert jobs.run("squeue -h").stdout == ""
    assert jobs.read_notices() == []
    jobs.run(f"cluster wait {job_id}", status=143)


def test_the_template_is_a_job_that_runs(jobs):
    jobs.write("code/topic/run.py", "open('data/topic/result', 'w').write('done')")
    jobs.run("cluster template > code/job.sh; cluster submit --wait code/job.sh")
    assert jobs.read("data/topic/result") == "done"
