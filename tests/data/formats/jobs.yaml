generated_at: 1799411813
outputs:
  secdev status --json:
    project: '@@DIRECTORY@@/project'
    exists: true
    image: einstein
    running: false
    flags: ''
    last_stop: It was stopped with `secdev stop`.
    state_folder: '@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@'
    plan:
      proposals: []
    network:
      mode: listed
      allow: []
      refused: []
    git:
      branch: main
      agent_branch: main
      state: empty
      error: null
      held: {}
      refs: {}
      pending: false
    host_files: {}
    agents: []
    channel:
      mattermost: null
      unconfirmed: null
      trouble: ''
      unread: 0
      calls: 0
      queued: 0
      questions: []
    site:
      name: testbed
      manifest: '@@DIRECTORY@@/config/secdev/site.yaml'
      label: formats
      connected: []
      mounted: null
      troubles: []
      needs_human: false
    jobs:
    - id: '7700002'
      name: unfetched
      state: COMPLETED
      ended: 1799411809.550894
    - id: '7700003'
      name: failed
      state: FAILED
      ended: 1799411810.4625545
    - id: '7700005'
      name: unreported
      state: RUNNING
      ended: null
    - id: '@@QUEUED_JOB_ID@@'
      name: queued
      state: PENDING
      ended: null
files:
  project/.git/HEAD: |
    ref: refs/heads/main
  project/.git/config: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n"
  project/.git/info/exclude: |
    # git ls-files --others --exclude-from=.git/info/exclude
    # Lines that start with '#' are comments.
    # For a project mostly in C, the following would be a good set of
    # exclude patterns (uncomment them if you want to use them):
    # *.[oa]
    # *~
  project/.git/secdev-@@STATE_NAME@@: |
    acc18772c888639b
  project/.plan/.gitignore: |
    # secdev mounts this folder read-only. While it holds an ignored file, git never removes it.
    /.*
  project/.plan/PLAN.md: |
    ---
    label: formats
    ---
    # A plan
  project/.record/local/jobs/72baca9e2e7f.json: |
    {
     "version": 1,
     "placed": {
      "slurm-7700001.out": [
       "data/jobs/7700001/slurm-7700001.out",
       1799411807744978327
      ],
      "data/fetched.txt": [
       "data/fetched.txt",
       1799411807744978327
      ]
     }
    }
  project/.record/seals: |
    secdev seals 1
    1dd2561c27886936 72baca9e .
  project/LOG.md: |
    # Log

    ## 2027-01-08 12:36 UTC  Cluster job 7700001: fetched
    - **Goal:**     fetched
    - **Method:**   as under Command, on the cluster
    - **Substeps:** [x] run
    - **Outcome:**  succeeded
    - **Next:**     none
    - **Author:**   shell
    - **Command:**  echo 41 > data/fetched.txt
    - **Commit:**   none yet
    - **Uncommitted:** saved in data/runs/2027-01-08-72baca9e.patch:
                    PLAN.md
    - **Job:**      7700001, in /home/@@REMOTE_USER@@/secdev/formats/jobs/72baca9e2e7f
    - **Resources:** 1 core, 5m, partition short
    - **Use:**      0.2s of 5m, CPU time 0.1s, peak memory 9.5 MiB, 0 core-hours
    - **Files:**    data/fetched.txt (3 B)
                    data/jobs/7700001/slurm-7700001.out (0 B)
    - **Id:**       72baca9e

    ## 2027-01-08 12:36 UTC  Cluster job 7700002: unfetched
    - **Goal:**     unfetched
    - **Method:**   as under Command, on the cluster
    - **Substeps:** [ ] run
    - **Outcome:**
    - **Next:**
    - **Author:**   shell
    - **Command:**  echo 42 > data/unfetched.txt
    - **Commit:**   none yet
    - **Uncommitted:** saved in data/runs/2027-01-08-96baa7fa.patch:
                    PLAN.md
    - **Job:**      7700002, in /home/@@REMOTE_USER@@/secdev/formats/jobs/96baa7fa15e5
    - **Resources:** 1 core, 5m, partition short
    - **Id:**       96baa7fa

    ## 2027-01-08 12:36 UTC  Cluster job 7700003: failed
    - **Goal:**     failed
    - **Method:**   as under Command, on the cluster
    - **Substeps:** [ ] run
    - **Outcome:**
    - **Next:**
    - **Author:**   shell
    - **Command:**  exit $SLURM_ARRAY_TASK_ID
    - **Commit:**   none yet
    - **Uncommitted:** saved in data/runs/2027-01-08-13c76785.patch:
                    PLAN.md
    - **Job:**      7700003, in /home/@@REMOTE_USER@@/secdev/formats/jobs/13c7678536f0
    - **Resources:** 1 core, 5m, partition short, array 0-1
    - **Id:**       13c76785

    ## 2027-01-08 12:36 UTC  Cluster job 7700005: unreported
    - **Goal:**     unreported
    - **Method:**   as under Command, on the cluster
    - **Substeps:** [ ] run
    - **Outcome:**
    - **Next:**
    - **Author:**   shell
    - **Command:**  until [ -e go ]; do sleep 0.1; done; rm go; echo 43 > data/unreported.txt; exit 3
    - **Commit:**   none yet
    - **Uncommitted:** saved in data/runs/2027-01-08-84ba3578.patch:
                    PLAN.md
    - **Job:**      7700005, in /home/@@REMOTE_USER@@/secdev/formats/jobs/84ba357858e3
    - **Resources:** 1 core, 5m, partition short
    - **Id:**       84ba3578

    ## 2027-01-08 12:36 UTC  Cluster job @@QUEUED_JOB_ID@@: queued
    - **Goal:**     queued
    - **Method:**   as under Command, on the cluster
    - **Substeps:** [ ] run
    - **Outcome:**
    - **Next:**
    - **Author:**   shell
    - **Command:**  echo 44 > data/queued.txt
    - **Commit:**   none yet
    - **Uncommitted:** saved in data/runs/2027-01-08-2dfdeeac.patch:
                    PLAN.md
    - **Job:**      @@QUEUED_JOB_ID@@, in /home/@@REMOTE_USER@@/secdev/formats/jobs/2dfdeeac989b
    - **Resources:** 1 core, 5m, partition short, begin now+2days
    - **Id:**       2dfdeeac
  project/data/fetched.txt: |
    41
  project/data/jobs/7700001/slurm-7700001.out: ''
  project/data/runs/2027-01-08-13c76785.patch: &id001 |
    diff --git a/PLAN.md b/PLAN.md
    new file mode 120000
    index 0000000..bfe03d6
    --- /dev/null
    +++ b/PLAN.md
    @@ -0,0 +1 @@
    +.plan/PLAN.md
    \ No newline at end of file
  project/data/runs/2027-01-08-2dfdeeac.patch: *id001
  project/data/runs/2027-01-08-72baca9e.patch: *id001
  project/data/runs/2027-01-08-84ba3578.patch: *id001
  project/data/runs/2027-01-08-96baa7fa.patch: *id001
  remote/secdev/.secdev/projects/formats/holder.json: '{"token": "4c64737fe23dbab05584605b889f1382", "machine": "@@MACHINE@@", "root": "@@DIRECTORY@@/project", "version": 1}'
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/batch: |
    #!/bin/sh
    #SBATCH --job-name="formats.shell.failed.13c7678536f0"
    #SBATCH --time="5"
    #SBATCH --nodes="1"
    #SBATCH --ntasks="1"
    #SBATCH --cpus-per-task="1"
    #SBATCH --partition="short"
    #SBATCH --array="0-1"
    #SBATCH --open-mode="append"
    #SBATCH --chdir="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/13c7678536f0"
    #SBATCH --output="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/13c7678536f0/logs/%a.out"
    exec /opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_run eyJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvLnNlY2Rldi9wcm9qZWN0cy9mb3JtYXRzL2pvYnMvMTNjNzY3ODUzNmYwIn0=
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/given/bin/srun: &id002 |
    #!/bin/sh
    exec /opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_srun eyJub2RlcyI6IDEsICJ0YXNrcyI6IDEsICJjcHVzIjogMSwgIm1waSI6IGZhbHNlLCAiZ3B1c19wZXJfdGFzayI6ICIifQ== "$@"
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/given/script: |
    #!/usr/bin/env bash
    exit $SLURM_ARRAY_TASK_ID
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/job.json: '{"nodes": 1, "tasks": 1, "cpus": 1, "mpi": false, "token": "13c7678536f0", "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
    "count": 2, "cores": 1, "limit": 300, "step_signal": null, "orders": {"time_limit": null, "when_late": "The command ran out of time.", "folder": null, "setup": ["module use /software/modules"], "devices":
    true, "environment": {"SECDEV_JOB": "/home/@@REMOTE_USER@@/secdev/formats/jobs/13c7678536f0", "SECDEV_GIVEN": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/13c7678536f0/given", "SECDEV_MPI":
    "here", "SLURM_SUBMIT_DIR": "/home/@@REMOTE_USER@@/secdev/formats/jobs/13c7678536f0", "SLURM_JOB_NAME": "failed"}, "inherit": ["SLURM_", "SLURMD_NODENAME", "PMI_", "PMIX_", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", false], ["/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/13c7678536f0/given",
    "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/13c7678536f0/given", false]], "forwards": [], "network": false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control":
    "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats", "scratch": "/scratch/@@REMOTE_USER@@/formats", "token": null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only":
    ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@", "command": "set -- && . /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10/secdev_remote/job_start.sh", "framed": false}, "seal":
    {"time_limit": 300, "when_late": "The command ran out of time.", "folder": null, "setup": null, "devices": false, "environment": {}, "inherit": [], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", false]], "forwards": [], "network": false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats",
    "scratch": "/scratch/@@REMOTE_USER@@/formats", "token": null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@",
    "command": "/opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_folder eyJhY3Rpb24iOiAic2VhbCIsICJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvZm9ybWF0cy9qb2JzLzEzYzc2Nzg1MzZmMCJ9",
    "framed": false}}'
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/logs/0.out: ''
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/logs/1.out: ''
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/owner: '{"id": "7700003", "cluster": "", "version": 1}'
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/tried: ''
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/batch: |
    #!/bin/sh
    #SBATCH --job-name="formats.shell.queued.2dfdeeac989b"
    #SBATCH --time="5"
    #SBATCH --nodes="1"
    #SBATCH --ntasks="1"
    #SBATCH --cpus-per-task="1"
    #SBATCH --partition="short"
    #SBATCH --begin="now+2days"
    #SBATCH --open-mode="append"
    #SBATCH --chdir="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/2dfdeeac989b"
    #SBATCH --output="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/logs/0.out"
    exec /opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_run eyJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvLnNlY2Rldi9wcm9qZWN0cy9mb3JtYXRzL2pvYnMvMmRmZGVlYWM5ODliIn0=
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/given/bin/srun: *id002
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/given/script: |
    #!/usr/bin/env bash
    echo 44 > data/queued.txt
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/job.json: '{"nodes": 1, "tasks": 1, "cpus": 1, "mpi": false, "token": "2dfdeeac989b", "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
    "count": 1, "cores": 1, "limit": 300, "step_signal": null, "orders": {"time_limit": null, "when_late": "The command ran out of time.", "folder": null, "setup": ["module use /software/modules"], "devices":
    true, "environment": {"SECDEV_JOB": "/home/@@REMOTE_USER@@/secdev/formats/jobs/2dfdeeac989b", "SECDEV_GIVEN": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/given", "SECDEV_MPI":
    "here", "SLURM_SUBMIT_DIR": "/home/@@REMOTE_USER@@/secdev/formats/jobs/2dfdeeac989b", "SLURM_JOB_NAME": "queued"}, "inherit": ["SLURM_", "SLURMD_NODENAME", "PMI_", "PMIX_", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", false], ["/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/given",
    "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/given", false]], "forwards": [], "network": false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control":
    "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats", "scratch": "/scratch/@@REMOTE_USER@@/formats", "token": null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only":
    ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@", "command": "set -- && . /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10/secdev_remote/job_start.sh", "framed": false}, "seal":
    {"time_limit": 300, "when_late": "The command ran out of time.", "folder": null, "setup": null, "devices": false, "environment": {}, "inherit": [], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", false]], "forwards": [], "network": false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats",
    "scratch": "/scratch/@@REMOTE_USER@@/formats", "token": null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@",
    "command": "/opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_folder eyJhY3Rpb24iOiAic2VhbCIsICJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvZm9ybWF0cy9qb2JzLzJkZmRlZWFjOTg5YiJ9",
    "framed": false}}'
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/owner: '{"id": "@@QUEUED_JOB_ID@@", "cluster": "", "version": 1}'
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/tried: ''
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/batch: |
    #!/bin/sh
    #SBATCH --job-name="formats.shell.fetched.72baca9e2e7f"
    #SBATCH --time="5"
    #SBATCH --nodes="1"
    #SBATCH --ntasks="1"
    #SBATCH --cpus-per-task="1"
    #SBATCH --partition="short"
    #SBATCH --open-mode="append"
    #SBATCH --chdir="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/72baca9e2e7f"
    #SBATCH --output="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/logs/0.out"
    exec /opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_run eyJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvLnNlY2Rldi9wcm9qZWN0cy9mb3JtYXRzL2pvYnMvNzJiYWNhOWUyZTdmIn0=
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/given/bin/srun: *id002
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/given/script: |
    #!/usr/bin/env bash
    echo 41 > data/fetched.txt
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/job.json: '{"nodes": 1, "tasks": 1, "cpus": 1, "mpi": false, "token": "72baca9e2e7f", "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
    "count": 1, "cores": 1, "limit": 300, "step_signal": null, "orders": {"time_limit": null, "when_late": "The command ran out of time.", "folder": null, "setup": ["module use /software/modules"], "devices":
    true, "environment": {"SECDEV_JOB": "/home/@@REMOTE_USER@@/secdev/formats/jobs/72baca9e2e7f", "SECDEV_GIVEN": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/given", "SECDEV_MPI":
    "here", "SLURM_SUBMIT_DIR": "/home/@@REMOTE_USER@@/secdev/formats/jobs/72baca9e2e7f", "SLURM_JOB_NAME": "fetched"}, "inherit": ["SLURM_", "SLURMD_NODENAME", "PMI_", "PMIX_", "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    false], ["/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/given", "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/given", false]], "forwards": [], "network":
    false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats", "scratch": "/scratch/@@REMOTE_USER@@/formats", "token":
    null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@", "command": "set -- && . /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10/secdev_remote/job_start.sh",
    "framed": false}, "seal": {"time_limit": 300, "when_late": "The command ran out of time.", "folder": null, "setup": null, "devices": false, "environment": {}, "inherit": [], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", false]], "forwards": [], "network": false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats",
    "scratch": "/scratch/@@REMOTE_USER@@/formats", "token": null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@",
    "command": "/opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_folder eyJhY3Rpb24iOiAic2VhbCIsICJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvZm9ybWF0cy9qb2JzLzcyYmFjYTllMmU3ZiJ9",
    "framed": false}}'
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/logs/0.out: ''
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/owner: '{"id": "7700001", "cluster": "", "version": 1}'
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/tried: ''
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/batch: |
    #!/bin/sh
    #SBATCH --job-name="formats.shell.unreported.84ba357858e3"
    #SBATCH --time="5"
    #SBATCH --nodes="1"
    #SBATCH --ntasks="1"
    #SBATCH --cpus-per-task="1"
    #SBATCH --partition="short"
    #SBATCH --open-mode="append"
    #SBATCH --chdir="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/84ba357858e3"
    #SBATCH --output="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/84ba357858e3/logs/0.out"
    exec /opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_run eyJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvLnNlY2Rldi9wcm9qZWN0cy9mb3JtYXRzL2pvYnMvODRiYTM1Nzg1OGUzIn0=
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/given/bin/srun: *id002
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/given/script: |
    #!/usr/bin/env bash
    until [ -e go ]; do sleep 0.1; done; rm go; echo 43 > data/unreported.txt; exit 3
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/job.json: '{"nodes": 1, "tasks": 1, "cpus": 1, "mpi": false, "token": "84ba357858e3", "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
    "count": 1, "cores": 1, "limit": 300, "step_signal": null, "orders": {"time_limit": null, "when_late": "The command ran out of time.", "folder": null, "setup": ["module use /software/modules"], "devices":
    true, "environment": {"SECDEV_JOB": "/home/@@REMOTE_USER@@/secdev/formats/jobs/84ba357858e3", "SECDEV_GIVEN": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/84ba357858e3/given", "SECDEV_MPI":
    "here", "SLURM_SUBMIT_DIR": "/home/@@REMOTE_USER@@/secdev/formats/jobs/84ba357858e3", "SLURM_JOB_NAME": "unreported"}, "inherit": ["SLURM_", "SLURMD_NODENAME", "PMI_", "PMIX_", "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    false], ["/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/84ba357858e3/given", "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/84ba357858e3/given", false]], "forwards": [], "network":
    false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats", "scratch": "/scratch/@@REMOTE_USER@@/formats", "token":
    null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@", "command": "set -- && . /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10/secdev_remote/job_start.sh",
    "framed": false}, "seal": {"time_limit": 300, "when_late": "The command ran out of time.", "folder": null, "setup": null, "devices": false, "environment": {}, "inherit": [], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", false]], "forwards": [], "network": false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats",
    "scratch": "/scratch/@@REMOTE_USER@@/formats", "token": null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@",
    "command": "/opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_folder eyJhY3Rpb24iOiAic2VhbCIsICJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvZm9ybWF0cy9qb2JzLzg0YmEzNTc4NThlMyJ9",
    "framed": false}}'
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/logs/0.out: ''
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/owner: '{"id": "7700005", "cluster": "", "version": 1}'
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/tried: ''
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/batch: |
    #!/bin/sh
    #SBATCH --job-name="formats.shell.unfetched.96baa7fa15e5"
    #SBATCH --time="5"
    #SBATCH --nodes="1"
    #SBATCH --ntasks="1"
    #SBATCH --cpus-per-task="1"
    #SBATCH --partition="short"
    #SBATCH --open-mode="append"
    #SBATCH --chdir="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/96baa7fa15e5"
    #SBATCH --output="/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/logs/0.out"
    exec /opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_run eyJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvLnNlY2Rldi9wcm9qZWN0cy9mb3JtYXRzL2pvYnMvOTZiYWE3ZmExNWU1In0=
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/given/bin/srun: *id002
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/given/script: |
    #!/usr/bin/env bash
    echo 42 > data/unfetched.txt
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/job.json: '{"nodes": 1, "tasks": 1, "cpus": 1, "mpi": false, "token": "96baa7fa15e5", "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
    "count": 1, "cores": 1, "limit": 300, "step_signal": null, "orders": {"time_limit": null, "when_late": "The command ran out of time.", "folder": null, "setup": ["module use /software/modules"], "devices":
    true, "environment": {"SECDEV_JOB": "/home/@@REMOTE_USER@@/secdev/formats/jobs/96baa7fa15e5", "SECDEV_GIVEN": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/given", "SECDEV_MPI":
    "here", "SLURM_SUBMIT_DIR": "/home/@@REMOTE_USER@@/secdev/formats/jobs/96baa7fa15e5", "SLURM_JOB_NAME": "unfetched"}, "inherit": ["SLURM_", "SLURMD_NODENAME", "PMI_", "PMIX_", "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    false], ["/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/given", "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/given", false]], "forwards": [], "network":
    false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats", "scratch": "/scratch/@@REMOTE_USER@@/formats", "token":
    null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@", "command": "set -- && . /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10/secdev_remote/job_start.sh",
    "framed": false}, "seal": {"time_limit": 300, "when_late": "The command ran out of time.", "folder": null, "setup": null, "devices": false, "environment": {}, "inherit": [], "binds": [["/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10",
    "/home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10", false]], "forwards": [], "network": false, "levels": ["full"], "directory": "/home/@@REMOTE_USER@@/secdev/formats", "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats",
    "scratch": "/scratch/@@REMOTE_USER@@/formats", "token": null, "home": "/home/@@REMOTE_USER@@", "projects": "/home/@@REMOTE_USER@@/secdev", "read_only": ["/software"], "scratch_area": "/scratch/@@REMOTE_USER@@",
    "command": "/opt/conda/bin/python3.6 -I -S /home/@@REMOTE_USER@@/secdev/.secdev/programs/c53c29c5d0236a10 job_folder eyJhY3Rpb24iOiAic2VhbCIsICJmb2xkZXIiOiAiL2hvbWUvdXNlcmEwNDFjZS9zZWNkZXYvZm9ybWF0cy9qb2JzLzk2YmFhN2ZhMTVlNSJ9",
    "framed": false}}'
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/logs/0.out: ''
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/owner: '{"id": "7700002", "cluster": "", "version": 1}'
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/tried: ''
  remote/secdev/.secdev/projects/formats/marks/84ba357858e3.0.0.begin: '{"token": "84ba357858e3", "id": "7700005", "task": "0", "attempt": 0, "node": "node1", "phase": "begin", "version": 1}'
  remote/secdev/.secdev/projects/formats/marks/84ba357858e3.0.0.end: '{"token": "84ba357858e3", "id": "7700005", "task": "0", "attempt": 0, "node": "node1", "exit": 3, "verdict": "FAILED", "seconds": 0.9928138256072998,
    "cpu": 0.15079, "memory": 9760768, "sealed": true, "logs": {"/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/84ba357858e3/logs/0.out": 0}, "phase": "end", "at": 1799411812.1774592, "version":
    1}'
  remote/secdev/.secdev/projects/formats/scratch%scratch%@@REMOTE_USER@@: ''
  remote/secdev/.secdev/trial/holder.json: '"2f08f858465397c5"'
  remote/secdev/formats/jobs/13c7678536f0/.job/outputs.0: '{"version": 1, "files": {}}'
  remote/secdev/formats/jobs/13c7678536f0/.job/outputs.1: '{"version": 1, "files": {}}'
  remote/secdev/formats/jobs/13c7678536f0/.job/sent: '{"version": 1, "files": {}}'
  remote/secdev/formats/jobs/2dfdeeac989b/.job/sent: '{"version": 1, "files": {}}'
  remote/secdev/formats/jobs/72baca9e2e7f/.job/logs: '{"version": 1, "files": {"slurm-7700001.out": [0]}}'
  remote/secdev/formats/jobs/72baca9e2e7f/.job/outputs.0: '{"version": 1, "files": {"data/fetched.txt": [3, 1799411807309168360]}}'
  remote/secdev/formats/jobs/72baca9e2e7f/.job/sent: '{"version": 1, "files": {}}'
  remote/secdev/formats/jobs/72baca9e2e7f/data/fetched.txt: |
    41
  remote/secdev/formats/jobs/72baca9e2e7f/slurm-7700001.out: ''
  remote/secdev/formats/jobs/84ba357858e3/.job/outputs.0: '{"version": 1, "files": {"data/unreported.txt": [3, 1799411812026573571]}}'
  remote/secdev/formats/jobs/84ba357858e3/.job/sent: '{"version": 1, "files": {}}'
  remote/secdev/formats/jobs/84ba357858e3/data/unreported.txt: |
    43
  remote/secdev/formats/jobs/96baa7fa15e5/.job/outputs.0: '{"version": 1, "files": {"data/unfetched.txt": [3, 1799411809399263445]}}'
  remote/secdev/formats/jobs/96baa7fa15e5/.job/sent: '{"version": 1, "files": {}}'
  remote/secdev/formats/jobs/96baa7fa15e5/data/unfetched.txt: |
    42
  running/sandbox.json: |
    {
     "version": 1,
     "image": "einstein",
     "reference": "localhost/secdev/einstein:88fd01e1e4d4cf17",
     "engine": {
      "name": "@@ENGINE@@",
      "command": [
       "@@ENGINE_PATH@@"
      ],
      "rootless": false,
      "controllers": [
       "cpu",
       "memory",
       "pids"
      ]
     },
     "machine": "@@MACHINE@@",
     "started": 1799411804.4942257,
     "idle_seconds": 600,
     "shape": "",
     "writable": [
      "@@DIRECTORY@@/project"
     ],
     "placeholders": [],
     "services": [
      "secdev.warden.plan:PlanKeeper",
      "secdev.warden.egress.service:Egress",
      "secdev.warden.git.service:GitSync",
      "secdev.warden.host_files:HostFileWatch",
      "secdev.warden.agents:AgentWatch",
      "secdev_newton.calibration.service:Seals",
      "secdev_newton.optimizer.service:Experiments",
      "secdev_newton.channel.service:Supervision",
      "secdev_einstein.aliases:Aliases",
      "secdev_einstein.algebra.service:Algebra",
      "secdev_einstein.home.service:RemoteHome",
      "secdev_einstein.jobs.service:Jobs"
     ],
     "extensions": [
      "secdev.host.plan:PlanFolder",
      "secdev.host.network:Network",
      "secdev.host.git:PrivateGit",
      "secdev.host.host_files:HostFiles",
      "secdev.host.agents:Agents",
      "secdev_newton.optimizer.extension:Locks",
      "secdev_newton.channel.extension:Channel",
      "secdev_newton.team.extension:Oversight",
      "secdev_einstein.extension:SiteAccess",
      "secdev_einstein.jobs.extension:ClusterJobs"
     ],
     "arguments": [
      "run",
      "--detach",
      "--name=@@CONTAINER@@",
      "--label=secdev.state=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@",
      "--hostname=einstein",
      "--network=none",
      "--read-only",
      "--cap-drop=ALL",
      "--security-opt=no-new-privileges",
      "--security-opt=seccomp=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/seccomp.json",
      "--security-opt=label=disable",
      "--ulimit=core=0",
      "--pull=never",
      "--userns=host",
      "--user=0:0",
      "--memory=18954059776",
      "--memory-swap=18954059776",
      "--pids-limit=4096",
      "--shm-size=9477029888",
      "--mount=type=volume,target=/tmp",
      "--tmpfs=/var/tmp:mode=1777",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/group,target=/etc/group,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/hosts,target=/etc/hosts,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/passwd,target=/etc/passwd,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/resolv.conf,target=/etc/resolv.conf,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/ca-certificates.crt,target=/etc/ssl/certs/ca-certificates.crt,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/home,target=/home/secdev",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/remote,target=/home/secdev/remote,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/credentials,target=/run/secdev/credentials",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/guest,target=/run/secdev/guest",
      "--mount=type=bind,source=@@DIRECTORY@@/project/.git/objects,target=/run/secdev/history,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/notices,target=/run/secdev/notices,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/warden,target=/run/secdev/warden,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/project,target=@@DIRECTORY@@/project",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/git/private,target=@@DIRECTORY@@/project/.git",
      "--mount=type=bind,source=@@DIRECTORY@@/project/.plan,target=@@DIRECTORY@@/project/.plan,readonly",
      "--env=HOME=/home/secdev",
      "--env=USER=secdev",
      "--env=LOGNAME=secdev",
      "--env=SHELL=/bin/bash",
      "--env=SECDEV_PROJECT=@@DIRECTORY@@/project",
      "--env=SECDEV_IMAGE=localhost/secdev/einstein:88fd01e1e4d4cf17",
      "--env=SECDEV_MEMORY=18954059776",
      "--env=http_proxy=http://127.0.0.1:3128",
      "--env=HTTP_PROXY=http://127.0.0.1:3128",
      "--env=https_proxy=http://127.0.0.1:3128",
      "--env=HTTPS_PROXY=http://127.0.0.1:3128",
      "--env=ftp_proxy=http://127.0.0.1:3128",
      "--env=FTP_PROXY=http://127.0.0.1:3128",
      "--env=all_proxy=http://127.0.0.1:3128",
      "--env=ALL_PROXY=http://127.0.0.1:3128",
      "--env=no_proxy=localhost,127.0.0.1,::1,0.0.0.0",
      "--env=NO_PROXY=localhost,127.0.0.1,::1,0.0.0.0",
      "--env=NODE_USE_ENV_PROXY=1",
      "--env=CLAUDE_SECURESTORAGE_CONFIG_DIR=/run/secdev/credentials",
      "--env=IS_SANDBOX=1",
      "--workdir=/",
      "--log-driver=json-file",
      "--stop-signal=SIGPWR",
      "--entrypoint=/opt/secdev/bin/python",
      "localhost/secdev/einstein:88fd01e1e4d4cf17",
      "-I",
      "-m",
      "secdev.guest.init"
     ],
     "orders": {
      "mounts": {
       "/etc/group": false,
       "/etc/hosts": false,
       "/etc/passwd": false,
       "/etc/resolv.conf": false,
       "/etc/ssl/certs/ca-certificates.crt": false,
       "/home/secdev": true,
       "/home/secdev/remote": false,
       "/run/secdev/credentials": true,
       "/run/secdev/guest": true,
       "/run/secdev/history": false,
       "/run/secdev/notices": false,
       "/run/secdev/warden": false,
       "@@DIRECTORY@@/project": true,
       "@@DIRECTORY@@/project/.git": true,
       "@@DIRECTORY@@/project/.plan": false
      },
      "vital": [
       "@@DIRECTORY@@/project",
       "@@DIRECTORY@@/project/.git",
       "@@DIRECTORY@@/project/.plan"
      ],
      "uncontrolled": {}
     },
     "drifting": [
      "secdev_einstein.extension:SiteAccess"
     ]
    }
  state/secdev/projects/@@STATE_NAME@@/git/gitfile: |
    gitdir: /run/secdev/git
  state/secdev/projects/@@STATE_NAME@@/git/ledger.json: |
    {
     "version": 1,
     "place": [
      "@@DIRECTORY@@/project",
      "@@DIRECTORY@@/project/.git",
      "@@DIRECTORY@@/project/.git",
      "",
      "sha1"
     ],
     "token": "acc18772c888639b",
     "agreed": {},
     "arrived": {},
     "standing": {
      "branch": "main",
      "agent_branch": "main",
      "state": "empty"
     },
     "stash": false,
     "error": "",
     "setup": "339c31119c5a6bf3",
     "host_stamp": "c542cd94f8c679c4",
     "private_stamp": "24f5470a951db22f",
     "told": [],
     "warned": []
    }
  state/secdev/projects/@@STATE_NAME@@/git/private/HEAD: |
    ref: refs/heads/main
  state/secdev/projects/@@STATE_NAME@@/git/private/config: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n[include]\n\tpath = secdev/config\n[branch\
    \ \"main\"]\n\tremote = .\n\tmerge = refs/remotes/human/main\n"
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: |
    #!/bin/sh
    # Tells the agent when its commits do not reach the human. secdev rewrites this hook.
    git diff-tree -r --root --no-commit-id HEAD | sed -n 's/^:[0-7]* 160000 [^\t]*\t//p' |
        while read -r path; do
            echo "secdev: $path is a nested repository, so this commit and all later ones are held back."
            echo "Take it out: git rm --cached $path; add it to .gitignore; git commit --amend"
        done >&2
    cat /run/secdev/warden/git-notice.txt >&2 2>/dev/null
    exit 0
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: |
    #!/bin/sh
    # Git ignores the read-only .plan/ here. When a link to one of its files is first committed, the
    # file goes with it; later versions are the human's to commit. secdev rewrites this hook.
    case $GIT_INDEX_FILE in *next-index*) exit 0 ;; esac # `git commit PATH` takes only what it names
    for file in .plan/*.md; do
        [ -f "$file" ] || continue
        case $(git ls-files -t -- "$file" "${file#.plan/}") in
        "S $file"* | "") continue ;;
        "H $file"*) ;;
        *) git update-index --add -- "$file" ;;
        esac
        git update-index --skip-worktree -- "$file"
    done
    exit 0
  state/secdev/projects/@@STATE_NAME@@/git/private/info/exclude: |2

    # git ls-files --others --exclude-from=.git/info/exclude
    # Lines that start with '#' are comments.
    # For a project mostly in C, the following would be a good set of
    # exclude patterns (uncomment them if you want to use them):
    # *.[oa]
    # *~

    /.plan
  state/secdev/projects/@@STATE_NAME@@/git/private/info/sparse-checkout: |
    /*
    !/.plan
  state/secdev/projects/@@STATE_NAME@@/git/private/secdev/config: "# secdev rewrites this file. To override a setting, use `git config`.\n[user]\n\tname = Agent\n\temail = agent@secdev.invalid\n[core]\n\
    \tlogAllRefUpdates = true\n\tfsync = committed\n\tfsyncMethod = batch\n\t# The read-only paths lie outside a sparse checkout, so that git never tries to write them.\n\tsparseCheckout = true\n\tsparseCheckoutCone\
    \ = false\n[sparse]\n\texpectFilesOutsideOfPatterns = true\n[gc]\n\t# Each commit holds a whole LOG.md. At git's 6700, one commit would pause for a minute.\n\tauto = 1000\n\t# Background work would\
    \ keep the sandbox busy.\n\tautoDetach = false\n[maintenance]\n\tautoDetach = false\n[alias]\n\tjoin = \"!sh \\\"$(git rev-parse --git-common-dir)/secdev/join\\\"\"\n\n"
  state/secdev/projects/@@STATE_NAME@@/git/private/secdev/join: |+
    #!/bin/sh
    # `git join`: merge the human's branch without touching the working files. They are shared, so they
    # hold the human's changes already, and for that reason `git merge` would refuse.
    set -e
    theirs=human/$(git symbolic-ref --short HEAD)
    if git merge-base --is-ancestor "$theirs" HEAD; then
        echo "Already up to date."
        exit 0
    fi
    if ! git diff --cached --quiet; then
        echo "Changes are staged. Commit them first." >&2
        exit 1
    fi
    # Where both changed the same lines, a difference from the file remains as an uncommitted change.
    if ! tree=$(git merge-tree --write-tree --allow-unrelated-histories -X ours HEAD "$theirs"); then
        echo "The branches conflict. Commit all changes, then: git merge $theirs" >&2
        exit 1
    fi
    git reset --quiet "$(git commit-tree -p HEAD -p "$theirs" -m "Merge $theirs" "$tree")" --
    echo "Merged $theirs."

  state/secdev/projects/@@STATE_NAME@@/git/private/secdev/memory.json: |
    {
     "version": 1,
     "shown": {},
     "setup": {
      "format": "sha1",
      "settings": {
       "core.filemode": "true"
      },
      "ignored": "\n# git ls-files --others --exclude-from=.git/info/exclude\n# Lines that start with '#' are comments.\n# For a project mostly in C, the following would be a good set of\n# exclude patterns (uncomment them if you want to use them):\n# *.[oa]\n# *~\n",
      "sparse": "/*",
      "read_only": [
       ".plan"
      ],
      "image": "localhost/secdev/einstein:88fd01e1e4d4cf17",
      "shallow": ""
     },
     "branch": "main"
    }
  state/secdev/projects/@@STATE_NAME@@/host-files.json: |
    {
     "version": 1,
     "suspects": {},
     "listings": {
      "": [
       1799411810903775002,
       [],
       [
        ".record",
        "data"
       ]
      ],
      ".record/": [
       1799411807755796362,
       [],
       [
        "local"
       ]
      ],
      "data/": [
       1799411807744978327,
       [],
       [
        "jobs",
        "runs"
       ]
      ],
      ".record/local/": [
       1799411806780978321,
       [],
       [
        "jobs"
       ]
      ],
      "data/jobs/": [
       1799411807749370208,
       [],
       [
        "7700001"
       ]
      ],
      "data/runs/": [
       1799411810623518698,
       [],
       []
      ],
      ".record/local/jobs/": [
       1799411810904374645,
       [],
       []
      ],
      "data/jobs/7700001/": [
       1799411807744978327,
       [],
       []
      ]
     }
    }
  state/secdev/projects/@@STATE_NAME@@/jobs/13c7678536f0.job: |
    {
     "version": 1,
     "token": "13c7678536f0",
     "name": "failed",
     "slurm_name": "formats.shell.failed.13c7678536f0",
     "agent": null,
     "resources": {
      "header": {
       "time": "5",
       "nodes": "1",
       "ntasks": "1",
       "cpus-per-task": "1",
       "partition": "short",
       "array": "0-1"
      },
      "seconds": 300,
      "nodes": 1,
      "tasks": 1,
      "cpus": 1,
      "gpus": 0,
      "indices": [
       "0",
       "1"
      ],
      "at_once": 2,
      "step_signal": null
     },
     "folder": "/home/@@REMOTE_USER@@/secdev/formats/jobs/13c7678536f0",
     "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/13c7678536f0",
     "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
     "split_logs": false,
     "submitted": 1799411808.8838625,
     "note": {
      "command": "exit $SLURM_ARRAY_TASK_ID",
      "code": [
       [
        "Commit",
        "none yet"
       ],
       [
        "Uncommitted",
        "saved in data/runs/2027-01-08-13c76785.patch:\nPLAN.md"
       ]
      ],
      "comment": null,
      "output": null,
      "error": null,
      "start": "",
      "at": 1799411808750007630,
      "user": "secdev"
     },
     "tasks": {
      "0": {
       "state": "COMPLETED",
       "final": true,
       "node": "node1",
       "exit": 0,
       "attempt": 0,
       "runs": {
        "0": 0.20141077041625977
       },
       "cpu": 0.13631300000000002,
       "memory": 9617408,
       "began": 1799411810.1613312,
       "heard": 1799411810.4625206,
       "sealed": 1799411810.3808668
      },
      "1": {
       "state": "FAILED",
       "final": true,
       "node": "node1",
       "exit": 1,
       "attempt": 0,
       "runs": {
        "0": 0.23672866821289062
       },
       "cpu": 0.142351,
       "memory": 9957376,
       "began": 1799411810.1613312,
       "heard": 1799411810.4625206,
       "sealed": 1799411810.4139779
      }
     },
     "after": [],
     "order": null,
     "tried": 0,
     "id": "7700003",
     "recycled": false,
     "cluster": null,
     "partition": "short",
     "trouble": "",
     "ended": 1799411810.4625545,
     "announced": "ended",
     "fetched": false,
     "expires": null,
     "swept": ""
    }
  state/secdev/projects/@@STATE_NAME@@/jobs/2dfdeeac989b.job: |
    {
     "version": 1,
     "token": "2dfdeeac989b",
     "name": "queued",
     "slurm_name": "formats.shell.queued.2dfdeeac989b",
     "agent": null,
     "resources": {
      "header": {
       "time": "5",
       "nodes": "1",
       "ntasks": "1",
       "cpus-per-task": "1",
       "partition": "short",
       "begin": "now+2days"
      },
      "seconds": 300,
      "nodes": 1,
      "tasks": 1,
      "cpus": 1,
      "gpus": 0,
      "indices": [],
      "at_once": 1,
      "step_signal": null
     },
     "folder": "/home/@@REMOTE_USER@@/secdev/formats/jobs/2dfdeeac989b",
     "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/2dfdeeac989b",
     "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
     "split_logs": false,
     "submitted": 1799411810.7163699,
     "note": {
      "command": "echo 44 > data/queued.txt",
      "code": [
       [
        "Commit",
        "none yet"
       ],
       [
        "Uncommitted",
        "saved in data/runs/2027-01-08-2dfdeeac.patch:\nPLAN.md"
       ]
      ],
      "comment": null,
      "output": null,
      "error": null,
      "start": "",
      "at": 1799411810602447509,
      "user": "secdev"
     },
     "tasks": {
      "0": {}
     },
     "after": [],
     "order": null,
     "tried": 0,
     "id": "@@QUEUED_JOB_ID@@",
     "recycled": false,
     "cluster": null,
     "partition": "",
     "trouble": "",
     "ended": null,
     "announced": "",
     "fetched": false,
     "expires": null,
     "swept": ""
    }
  state/secdev/projects/@@STATE_NAME@@/jobs/72baca9e2e7f.job: |
    {
     "version": 1,
     "token": "72baca9e2e7f",
     "name": "fetched",
     "slurm_name": "formats.shell.fetched.72baca9e2e7f",
     "agent": null,
     "resources": {
      "header": {
       "time": "5",
       "nodes": "1",
       "ntasks": "1",
       "cpus-per-task": "1",
       "partition": "short"
      },
      "seconds": 300,
      "nodes": 1,
      "tasks": 1,
      "cpus": 1,
      "gpus": 0,
      "indices": [],
      "at_once": 1,
      "step_signal": null
     },
     "folder": "/home/@@REMOTE_USER@@/secdev/formats/jobs/72baca9e2e7f",
     "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/72baca9e2e7f",
     "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
     "split_logs": false,
     "submitted": 1799411806.5290473,
     "note": {
      "command": "echo 41 > data/fetched.txt",
      "code": [
       [
        "Commit",
        "none yet"
       ],
       [
        "Uncommitted",
        "saved in data/runs/2027-01-08-72baca9e.patch:\nPLAN.md"
       ]
      ],
      "comment": null,
      "output": null,
      "error": null,
      "start": "",
      "at": 1799411806287526363,
      "user": "secdev"
     },
     "tasks": {
      "0": {
       "state": "COMPLETED",
       "final": true,
       "node": "node1",
       "exit": 0,
       "attempt": 0,
       "runs": {
        "0": 0.17274117469787598
       },
       "cpu": 0.133087,
       "memory": 9981952,
       "began": 1799411807.2087824,
       "heard": 1799411807.4065082,
       "sealed": 1799411807.3901725
      }
     },
     "after": [],
     "order": null,
     "tried": 0,
     "id": "7700001",
     "recycled": false,
     "cluster": null,
     "partition": "",
     "trouble": "",
     "ended": 1799411807.4065359,
     "announced": "ended",
     "fetched": true,
     "expires": 1800016607.7594545,
     "swept": ""
    }
  state/secdev/projects/@@STATE_NAME@@/jobs/84ba357858e3.job: |
    {
     "version": 1,
     "token": "84ba357858e3",
     "name": "unreported",
     "slurm_name": "formats.shell.unreported.84ba357858e3",
     "agent": null,
     "resources": {
      "header": {
       "time": "5",
       "nodes": "1",
       "ntasks": "1",
       "cpus-per-task": "1",
       "partition": "short"
      },
      "seconds": 300,
      "nodes": 1,
      "tasks": 1,
      "cpus": 1,
      "gpus": 0,
      "indices": [],
      "at_once": 1,
      "step_signal": null
     },
     "folder": "/home/@@REMOTE_USER@@/secdev/formats/jobs/84ba357858e3",
     "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/84ba357858e3",
     "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
     "split_logs": false,
     "submitted": 1799411810.1009,
     "note": {
      "command": "until [ -e go ]; do sleep 0.1; done; rm go; echo 43 > data/unreported.txt; exit 3",
      "code": [
       [
        "Commit",
        "none yet"
       ],
       [
        "Uncommitted",
        "saved in data/runs/2027-01-08-84ba3578.patch:\nPLAN.md"
       ]
      ],
      "comment": null,
      "output": null,
      "error": null,
      "start": "",
      "at": 1799411809939725226,
      "user": "secdev"
     },
     "tasks": {
      "0": {
       "state": "RUNNING",
       "node": "node1",
       "attempt": 0,
       "began": 1799411811.079131,
       "heard": 1799411811.079131
      }
     },
     "after": [],
     "order": null,
     "tried": 0,
     "id": "7700005",
     "recycled": false,
     "cluster": null,
     "partition": "",
     "trouble": "",
     "ended": null,
     "announced": "",
     "fetched": false,
     "expires": null,
     "swept": ""
    }
  state/secdev/projects/@@STATE_NAME@@/jobs/96baa7fa15e5.job: |
    {
     "version": 1,
     "token": "96baa7fa15e5",
     "name": "unfetched",
     "slurm_name": "formats.shell.unfetched.96baa7fa15e5",
     "agent": null,
     "resources": {
      "header": {
       "time": "5",
       "nodes": "1",
       "ntasks": "1",
       "cpus-per-task": "1",
       "partition": "short"
      },
      "seconds": 300,
      "nodes": 1,
      "tasks": 1,
      "cpus": 1,
      "gpus": 0,
      "indices": [],
      "at_once": 1,
      "step_signal": null
     },
     "folder": "/home/@@REMOTE_USER@@/secdev/formats/jobs/96baa7fa15e5",
     "control": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/jobs/96baa7fa15e5",
     "marks": "/home/@@REMOTE_USER@@/secdev/.secdev/projects/formats/marks",
     "split_logs": false,
     "submitted": 1799411808.255786,
     "note": {
      "command": "echo 42 > data/unfetched.txt",
      "code": [
       [
        "Commit",
        "none yet"
       ],
       [
        "Uncommitted",
        "saved in data/runs/2027-01-08-96baa7fa.patch:\nPLAN.md"
       ]
      ],
      "comment": null,
      "output": null,
      "error": null,
      "start": "",
      "at": 1799411808070301994,
      "user": "secdev"
     },
     "tasks": {
      "0": {
       "state": "COMPLETED",
       "final": true,
       "node": "node1",
       "exit": 0,
       "attempt": 0,
       "runs": {
        "0": 0.27455568313598633
       },
       "cpu": 0.14770699999999998,
       "memory": 9662464,
       "began": 1799411809.149826,
       "heard": 1799411809.5508618,
       "sealed": 1799411809.491256
      }
     },
     "after": [],
     "order": null,
     "tried": 0,
     "id": "7700002",
     "recycled": false,
     "cluster": null,
     "partition": "",
     "trouble": "",
     "ended": 1799411809.550894,
     "announced": "ended",
     "fetched": false,
     "expires": null,
     "swept": ""
    }
  state/secdev/projects/@@STATE_NAME@@/jobs/queries.json: |
    {
     "version": 1,
     "asked": 1799411809.5221145
    }
  state/secdev/projects/@@STATE_NAME@@/last-run.json: |
    {
     "version": 1,
     "image": "einstein",
     "reason": "It was stopped with `secdev stop`.",
     "expected": true,
     "time": 1799411811.486641
    }
  state/secdev/projects/@@STATE_NAME@@/notices/notices.json: |
    {
     "version": 1,
     "notices": [
      {
       "serial": 1799411807412679681,
       "text": "Cluster job 7700001 succeeded. `cluster fetch` brings the results, unless a `cluster wait` has.",
       "agent": null
      },
      {
       "serial": 1799411809552060933,
       "text": "Cluster job 7700002 succeeded. `cluster fetch` brings the results, unless a `cluster wait` has.",
       "agent": null
      },
      {
       "serial": 1799411810464281010,
       "text": "Cluster job 7700003 failed in 1 of 2 tasks: task 1 failed with exit status 1. `cluster fetch` brings the results, unless a `cluster wait` has.",
       "agent": null
      }
     ],
     "awaited": {
      "cluster": {}
     }
    }
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T123644.211411Z_176257d863f416ba_PLAN.md: |
    ---
    label: formats
    ---
    # A plan
  state/secdev/projects/@@STATE_NAME@@/project.json: |
    {
     "version": 1,
     "root": "@@DIRECTORY@@/project"
    }
  state/secdev/projects/@@STATE_NAME@@/remote/cluster-655cde93.config: |
    Host cluster
      HostName 127.0.0.1
      Port @@REMOTE_PORT@@
      User @@REMOTE_USER@@
      ProxyJump none
    Host *
      IdentityFile "@@DIRECTORY@@/state/secdev/sites/testbed/key"
      UserKnownHostsFile "@@DIRECTORY@@/state/secdev/sites/testbed/known_hosts"
      IdentitiesOnly yes
      IdentityAgent none
      StrictHostKeyChecking yes
      GlobalKnownHostsFile /dev/null
      UpdateHostKeys no
      CheckHostIP no
      ConnectTimeout 10
      ServerAliveInterval 5
      ServerAliveCountMax 3
      LogLevel ERROR
      PreferredAuthentications publickey
      BatchMode yes
  state/secdev/projects/@@STATE_NAME@@/remote/identity.json: |
    {
     "version": 1,
     "token": "4c64737fe23dbab05584605b889f1382"
    }
  state/secdev/projects/@@STATE_NAME@@/remote/label.json: |
    {
     "version": 1,
     "label": "formats"
    }
  state/secdev/projects/@@STATE_NAME@@/remote/mounter.json: |
    {
     "version": 1,
     "reference": "localhost/secdev/mounter:ff294506d355d4e4",
     "engine": "@@ENGINE@@"
    }
  state/secdev/projects/@@STATE_NAME@@/remote/site.json: |
    {
     "version": 1,
     "source": "@@DIRECTORY@@/config/secdev/site.yaml",
     "content": {
      "version": 1,
      "name": "testbed",
      "hosts": {
       "cluster": {
        "host": "127.0.0.1",
        "python": "/opt/conda/bin/python3.6"
       },
       "gpu": {
        "host": "127.0.0.1"
       },
       "math": {
        "host": "127.0.0.1"
       }
      },
      "scratch": "/scratch/$USER",
      "setup": [
       "module use /software/modules"
      ],
      "read_only": [
       "/software"
      ],
      "slurm": {
       "partitions": [
        "short",
        "gpu"
       ],
       "caps": {
        "jobs": 2000,
        "time": "4h",
        "gpus": 1,
        "core_hours": 1000
       }
      },
      "user": "@@REMOTE_USER@@",
      "port": @@REMOTE_PORT@@
     }
    }
databases: {}
symlinks:
  project/PLAN.md: .plan/PLAN.md
modes:
  project/.plan/.gitignore: '444'
  project/.plan/PLAN.md: '444'
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/batch: '700'
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/given/bin/srun: '700'
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/given/script: '700'
  remote/secdev/.secdev/projects/formats/jobs/13c7678536f0/job.json: '700'
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/batch: '700'
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/given/bin/srun: '700'
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/given/script: '700'
  remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/job.json: '700'
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/batch: '700'
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/given/bin/srun: '700'
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/given/script: '700'
  remote/secdev/.secdev/projects/formats/jobs/72baca9e2e7f/job.json: '700'
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/batch: '700'
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/given/bin/srun: '700'
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/given/script: '700'
  remote/secdev/.secdev/projects/formats/jobs/84ba357858e3/job.json: '700'
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/batch: '700'
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/given/bin/srun: '700'
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/given/script: '700'
  remote/secdev/.secdev/projects/formats/jobs/96baa7fa15e5/job.json: '700'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: '755'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: '755'
git_objects:
  project/.git: {}
  state/secdev/projects/@@STATE_NAME@@/git/private:
    tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904: ''
    blob bfe03d6872e517e63a334aa7fef613a25159bda2: .plan/PLAN.md
empty_directories:
- project/.git/branches
- project/.git/refs/heads
- project/.git/refs/tags
- remote/secdev/.secdev/projects/formats/jobs/2dfdeeac989b/logs
- remote/secdev/.secdev/trial/directory
- remote/secdev/formats/jobs/13c7678536f0/data
- remote/secdev/formats/jobs/2dfdeeac989b/data
- state/secdev/credentials
- state/secdev/projects/@@STATE_NAME@@/git/nothing
- state/secdev/projects/@@STATE_NAME@@/git/private/refs/heads
- state/secdev/projects/@@STATE_NAME@@/git/private/refs/tags
