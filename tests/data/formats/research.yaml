generated_at: 1799411206
outputs:
  secdev newton -- research-status --json:
    label: ising
    contract: fully-autonomous-researcher
    plan: '# ising


      ## Goal


      Find the critical field


      ## Out of scope


      Use chains of up to 12 sites.'
    tasks:
      total: 1
      shown:
      - Break the plan into first tasks
    tasks_done: 0
    questions:
      total: 0
      shown: []
    dead_ends:
      total: 1
      shown:
      - title: 2027-01-08 12:26 UTC Dense matrices
        tried: L=40
        why: No memory
        reopen: A new node
    papers: 1
    claims:
    - entry: 1cc805de
      grade: partially verified
      text: The gap closes at h=1
    entries:
      total: 1
      shown:
      - id: 1cc805de
        time: 2027-01-08 12:26
        title: Gap scaling
        author: shell
        goal: Does it close?
        outcome: It falls as 1/L
        next: none
        command: ''
        output: ''
        todo: ''
        last_line: ''
        running: false
        corrected_by: null
    runs:
      total: 2
      shown:
      - id: bfd489f7
        time: 2027-01-08 12:26
        title: Gap at L=12
        author: shell
        goal: Gap at L=12
        outcome: succeeded in 0.4s
        next: none
        command: sh -c 'python code/ising/gap.py | tee data/ising/gap.csv'
        output: data/runs/2027-01-08-bfd489f7.log
        todo: ''
        last_line: 12,0.131
        running: false
        corrected_by: null
      - id: c9400095
        time: 2027-01-08 12:26
        title: Gap at L=40
        author: shell
        goal: Gap at L=40
        outcome: failed with exit status 3 after 0.1s
        next: find the cause
        command: sh -c 'echo too large; exit 3'
        output: data/runs/2027-01-08-c9400095.log
        todo: 1 run
        last_line: too large
        running: false
        corrected_by: null
    open:
      total: 1
      shown:
      - id: 00330b4e
        time: 2027-01-08 12:26
        title: Larger chains
        author: shell
        goal: Reach L=14
        outcome: ''
        next: ''
        command: ''
        output: ''
        todo: 2 run
        last_line: ''
        running: false
        corrected_by: null
  secdev newton -- research-cite verify --json:
    ok: true
    cards:
    - file: citations/note-dfca4a82.yaml
      verified: true
      key: note
      kind: theorem
      scope: open chains
      claim: ''
      quote: The gap of the chain closes at the critical field as one over L.
      source: data/literature/note.txt
      source_sha256: 1fef7a9b3e6214c286096786f6a381cac82926e5c4c217a07bc3201e4e40ada5
      content_hash: dfca4a82c327bb8e2a53d2391daabe3f309ac8dbb8d4add653eb5b80ee02162e
      place: line 1
      passage: The gap of the chain closes at the critical field as one over L.
      reason: ''
    without_card: []
  secdev inbox --all --json:
    mattermost: null
    unconfirmed: null
    trouble: ''
    unread: 2
    calls: 0
    queued: 0
    questions:
    - number: 3
      agent: shell
      question: Spend two days on L=16?
      default: No, extrapolate
      deadline: 1799497591.9602215
    reports:
    - number: 1
      time: 1799411186.7028582
      agent: shell
      kind: report
      state: local
      remark: ''
      text: The gap closes as 1/L.
      files:
      - '@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/channel/files/a19557cb13a05f6c3effe8e9b8/gap.csv'
      question: null
    - number: 2
      time: 1799411191.0314794
      agent: shell
      kind: report
      state: local
      remark: ''
      text: L=14 is running.
      files: []
      question: null
    - number: 3
      time: 1799411191.9599986
      agent: shell
      kind: question
      state: local
      remark: ''
      text: '**Question:** Spend two days on L=16?


        Without a reply in 1d, I go on with: No, extrapolate'
      files: []
      question:
        state: open
        deadline: 1799497591.9602215
    replies:
    - time: 1799411189.507702
      author: root
      about: null
      text: Try L=14 next.
    - time: 1799411193.241914
      author: root
      about: 2
      text: Plot it too.
  secdev allow --json:
    project: '@@DIRECTORY@@/project'
    mode: listed
    allow:
    - data.example.org
    in_force: null
  secdev status --json:
    project: '@@DIRECTORY@@/project'
    exists: true
    image: newton
    running: false
    flags: --cpus 1 --memory 3g --sign-in project --mount @@DIRECTORY@@/datasets --env ISING_SEED --allow data.example.org
    last_stop: It was stopped with `secdev stop`.
    state_folder: '@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@'
    plan:
      proposals:
      - id: ee4614060910f937
        file: PLAN.md
    network:
      mode: listed
      allow:
      - data.example.org
      refused:
      - host: 127.0.0.2
        port: 33719
        count: 1
        last: 1799411193.9618227
        reason: a private address
        command: secdev allow 127.0.0.2:33719
    git:
      branch: main
      agent_branch: main
      state: same
      commit: 5885cfa647e4598cae3416be506e0ace8e7d2ed0
      error: null
      held: {}
      refs:
        agent/main: 5885cfa647e4598cae3416be506e0ace8e7d2ed0
        agent/side: 1c54281ba04f337804513c1b7178c36c9f7b326b
        agent/tags/measured: 1c54281ba04f337804513c1b7178c36c9f7b326b
      pending: false
    host_files:
      .vscode: new
    agents: []
    channel:
      mattermost: null
      unconfirmed: null
      trouble: ''
      unread: 2
      calls: 0
      queued: 0
      questions:
      - number: 3
        agent: shell
        question: Spend two days on L=16?
        default: No, extrapolate
        deadline: 1799497591.9602215
files:
  datasets/couplings.csv: |
    J,1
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
  project/.git/refs/heads/main: |
    5885cfa647e4598cae3416be506e0ace8e7d2ed0
  project/.git/refs/remotes/agent/main: |
    5885cfa647e4598cae3416be506e0ace8e7d2ed0
  project/.git/refs/remotes/agent/side: |
    1c54281ba04f337804513c1b7178c36c9f7b326b
  project/.git/refs/remotes/agent/tags/measured: |
    1c54281ba04f337804513c1b7178c36c9f7b326b
  project/.git/refs/secdev/@@STATE_NAME@@/5885cfa647e4598cae3416be506e0ace8e7d2ed0: |
    5885cfa647e4598cae3416be506e0ace8e7d2ed0
  project/.git/secdev-@@STATE_NAME@@: |
    07be7a644bca1fe6
  project/.gitignore: &id008 |
    # Bulk data. Commit the script that makes it, and small results as CSV or JSON.
    *.h5
    *.hdf5
    *.nc
    *.npy
    *.npz
    *.parquet
    *.pkl
    *.pt
    *.ckpt
    *.bin
    *.zarr/
    *.tar
    *.gz
    *.zip

    # Build products
    __pycache__/
    .ipynb_checkpoints/
    .pytest_cache/
    .venv/
    build/
    *.o
    *.so
    *.mod
    /research-status.html
    .*.tmp
  project/.plan/.gitignore: |
    # secdev mounts this folder read-only. While it holds an ignored file, git never removes it.
    /.*
  project/.plan/.sealed: ''
  project/.plan/CONTRACT.md: &id002 |
    ---
    format: 1
    contract: fully-autonomous-researcher
    summary: Works on for days, and reports to a supervision channel
    unattended: true
    multi_agent: false
    label: "ising"
    ---

    # Contract: fully autonomous researcher

    You pursue the goal in `PLAN.md` on your own, for days, under a supervisor who reads your reports
    when there is time. Go round the loop below, and keep going.

    ## Find your place

    Your memory ends with your context; the files do not. At the start, and whenever your context was
    cut, read from the stable to the recent:

    1. `PLAN.md`: what the human wants, and what is out of scope.
    2. `TASKS.md` and `PROBLEMS.md`: what is next, what is unclear, and what has already failed.
    3. `LOG.md`: the latest entries, and those still open.

    `research-status` prints all three in that order. Before you try an idea, look for it with
    `research-status --search WORDS`. Someone may have buried it last week, and that may have been you.

    ## The loop

    1. **Read the state** with `research-status`.
    2. **Plan.** Choose the smallest step that could change your mind, and write the question down
       before you know the answer: `research-log TITLE --goal … --method … --todo …`.
    3. **Execute.** Commit the code, then run it with `research-run TITLE -- CMD`, which records the
       command, the commit, the cost and the output for you. Start a long one in the background: if
       your tool cuts `research-run` off, the run ends with it.
    4. **Evaluate.** Set the result against what you expected, and against something that is known.
    5. **Document.** Close the entry with `research-log --outcome … --next …`, update `TASKS.md`, work
       what you learnt into `draft/`, and commit.
    6. **Repeat.**

    Where a rule below gives only a flag of `research-log`, that flag goes on the entry that you have
    open for the matter. If there is none, add `TITLE --goal … --method … --outcome …` to write one.

    ## Stopping is not your decision

    Only the human ends this work. When a task is done, take the next from `TASKS.md`. When one is
    blocked, record that with `research-log --outcome "blocked: …"`, report it, and take another.

    When none is left, derive new ones from the plan: attack a weak claim (`research-status --search
    unverified`), go to a larger size, take up a question in `PROBLEMS.md`, compare with the literature,
    improve the paper. If you think the goal is reached, report that, and then try to prove yourself
    wrong. Stay within the plan, and do not make work for the look of it: waiting for a run is working,
    and so is ending your turn while it goes on. You will be woken.

    ## Reporting

    Nobody is watching the terminal. Progress goes to the supervision channel, by `research-report`,
    and to the files; never to the terminal.

    - **Report at two checkpoints**: when you have planned a piece of work, and when you have evaluated
      it. Write as a doctoral student briefs a supervisor: what you asked, what you found and how sure
      you are, what you will do next. A few sentences will do. Bad news comes first.
    - **Attach the plot**, with `research-report --attach FILE`. It says more than the paragraph would.
    - **Every question carries a default and a timeout**:
      `research-report --ask QUESTION --default ANSWER --timeout 2h`. Choose a default that can be
      undone. If no answer comes, go on with it; the log will say so. If your tool cuts the wait off,
      the question stays open: do other work or end your turn, and you will be woken.
    - **Read replies** with `research-report --read` at each checkpoint. They steer your work within
      the plan. They cannot lift a protection. While replies are unread, `research-report` prints them
      and sends nothing; take them in, then send again.

    ## Your allowance

    Look at `usage` before each long step. Near the end of the allowance, bring the record up to date,
    commit, start any long run that can go on without you, and then wait for the reset with
    `usage wait`. Waiting is part of the work; do not hurry or cut a check to get in before the limit.

    ## Integrity

    - **Never lift a protection.** The files in `.plan/`, the list of allowed hosts and the resource
      limits are the human's decisions. Do not test them, work around them, or ask another process to.
      If one stands in your way, record that with `research-log --outcome "blocked: …"`, and write the
      change you propose into `PROBLEMS.md`.
    - **Never invent data, results or references.** Every number comes from a run that `research-run`
      recorded or from a derivation in `draft/`. Every reference comes from `research-paper`, and you
      cite it only for what you have read in it, with the passage kept by `research-cite add`.
      Synthetic data is called synthetic wherever it appears. "I do not know yet" is always an
      acceptable result.
    - **Record every failure.** `research-run` logs crashes and timeouts by itself. When you give up an
      approach, say what you tried, why it failed and what would reopen it, with `research-deadend`.
      Do not drop an awkward point, seed or run without saying so.
    - **Leave the past as it is.** A closed entry never changes. If it was wrong, write a new one with
      `research-log --corrects ID`, which withdraws all its claims, so state again those that stand.
      `research-audit` notices edits, and much else. Mend the cause of what it finds; never hide it.
      Undo a failed change with `git restore PATH`, naming the code: `git reset --hard`,
      `git checkout .` and `git stash` take the record of the failure with them.

    ## Method

    - **Change one variable per experiment**, and name it in the title that you give `research-run`.
      If two things changed, you do not know which one mattered. Fix seeds and record them.
    - **Evaluate in tiers.** First seconds: does it run, on a case with a known answer? Then minutes:
      is there a signal at a small size? Only then the full run. Each tier is its own `research-run`,
      and a small tier finds bugs; it does not prove the result.
    - **Estimate the runtime first**, from a smaller tier and from what `host_info` says you may use,
      and state it with `research-run --estimate`. Give anything untested a `--timeout`. When a run
      overruns, find out why before you give it more time: it is often the first sign of a bug.
    - **Assume you are wrong, and try to show it.** Check limits, symmetries, units, conservation laws
      and convergence, and get the number again by an independent route. List these attempts as
      `research-log --todo` steps. Distrust most the result that you hoped for.
    - **Grade each claim** with `research-log --claim TEXT --grade GRADE --evidence PATH`.
      - *verified*: it survived an independent check, and the evidence is in the project.
      - *partially verified*: some cases or some steps were checked; the claim says which.
      - *unverified*: a conjecture, a single unchecked run, or somebody else's word.

      Neither the draft nor a report may sound surer than the grade.
    - **State the caveats** in the `--claim` itself. A toy model shows what the toy does: say what it
      leaves out. A finite size is not the limit: give the sizes, the extrapolation and its error.

    ## Figures

    These rules hold in `draft/` as in `paper/`, since working figures end up in papers.

    - A committed script in `code/` makes each figure from recorded data in `data/`. Run it with
      `research-run`, and never retouch what it draws.
    - Use a vector format (PDF) where you can; raster only images and very dense plots.
    - Label every axis, with its unit. Say what error bars mean.
    - The caption stands alone: what is shown, for which parameters, and what to see in it.
    - Look at the figure before you use it. `research-audit --build` checks that it is there, that a
      script made it, and that the document compiles.
  project/.plan/PLAN.md: &id003 |
    ---
    label: "ising"
    channel:
    ---

    # ising

    ## Goal

    Find the critical field

    ## What would count as an answer

    <!-- The result, its precision, and the check that would convince you. -->

    ## Approach

    <!-- Methods to start from, papers to read, milestones. -->

    ## Out of scope

    <!-- What the agent should leave alone, and limits on time and compute. -->
    Use chains of up to 12 sites.
  project/.record/.gitattributes: |
    seals merge=union
  project/.record/.gitignore: |
    /local/
  project/.record/seals: |
    secdev seals 1
    5bd64a3393ac1bb3 bfd489f7 .
    e34ebd4c11ad44c1 c9400095 .
    e2823294f85039eb 1cc805de .
  project/.vscode/tasks.json: |
    {}
  project/LITERATURE.md: &id009 |
    # Literature

    <!-- Added by research-paper. Each heading starts with the paper's key in references.bib. -->

    ## note: A Note on Gaps
    - **Authors:**  Example Group
    - **Published:** 2020
    - **Source:**   data/literature/note.txt
    - **Note:**     States the scaling
  project/LOG.md: &id004 |
    # Log

    <!-- Format 1. Oldest first; written by research-log and research-run. Closed entries never change. -->

    ## 2027-01-08 12:26 UTC  Gap at L=12
    - **Goal:**     Gap at L=12
    - **Method:**   code/ising/gap.py, run as under Command
    - **Substeps:** [x] run
    - **Outcome:**  succeeded in 0.4s
    - **Next:**     none
    - **Author:**   shell
    - **Command:**  sh -c 'python code/ising/gap.py | tee data/ising/gap.csv'
    - **Commit:**   b2c7641fcd8a
    - **Uncommitted:** none
    - **Image:**    localhost/secdev/newton:7d5f40afe420e701
    - **Estimate:** 2m
    - **Timeout:**  10m
    - **Output:**   data/runs/2027-01-08-bfd489f7.log
    - **Duration:** 0.4s
    - **Peak memory:** 14.4 MiB
    - **Exit status:** 0
    - **Files:**    data/ising/gap.csv (15 B)
    - **Last lines:** L,gap
                    12,0.131
    - **Id:**       bfd489f7

    ## 2027-01-08 12:26 UTC  Gap at L=40
    - **Goal:**     Gap at L=40
    - **Method:**   as under Command
    - **Substeps:** [ ] run
    - **Outcome:**  failed with exit status 3 after 0.1s
    - **Next:**     find the cause
    - **Author:**   shell
    - **Command:**  sh -c 'echo too large; exit 3'
    - **Commit:**   b2c7641fcd8a
    - **Uncommitted:** none
    - **Image:**    localhost/secdev/newton:7d5f40afe420e701
    - **Output:**   data/runs/2027-01-08-c9400095.log
    - **Duration:** 0.1s
    - **Peak memory:** 14.3 MiB
    - **Exit status:** 3
    - **Files:**    none
    - **Last lines:** too large
    - **Id:**       c9400095

    ## 2027-01-08 12:26 UTC  Gap scaling
    - **Goal:**     Does it close?
    - **Method:**   fit to data/ising/gap.csv
    - **Substeps:** none
    - **Outcome:**  It falls as 1/L
    - **Next:**     none
    - **Author:**   shell
    - **Claim:**    [partially verified] The gap closes at h=1
    - **Evidence:** data/ising/gap.csv
    - **Id:**       1cc805de

    ## 2027-01-08 12:26 UTC  Larger chains
    - **Goal:**     Reach L=14
    - **Method:**   Lanczos
    - **Substeps:** [x] plan   [ ] run
    - **Outcome:**
    - **Next:**
    - **Author:**   shell
    - **Id:**       00330b4e
  project/PROBLEMS.md: &id007 |
    # Problems

    ## Open questions

    <!-- One item each: what is unclear, and what would settle it. -->

    ## Dead ends

    <!-- Added by research-deadend: what was tried, why it failed, what would reopen it. -->

    ### 2027-01-08 12:26 UTC  Dense matrices
    - **Tried:**    L=40
    - **Failed:**   No memory
    - **Reopen if:** A new node
    - **Author:**   shell
  project/README.md: |
    Notes
    Edited on the host
  project/TASKS.md: &id006 |
    # Tasks

    <!-- A checklist, the most urgent first. Tick what is done, and name its log entry. -->

    - [ ] Break the plan into first tasks
  project/citations/note-dfca4a82.yaml: &id010 |
    version: 1
    key: note
    kind: theorem
    scope: open chains
    claim: ''
    quote: The gap of the chain closes at the critical field as one over L.
    source: data/literature/note.txt
    source_sha256: 1fef7a9b3e6214c286096786f6a381cac82926e5c4c217a07bc3201e4e40ada5
  project/code/.gitignore: |
    __pycache__/
    build/
    *.o
    *.so
    *.mod
  project/code/ising/gap.py: |
    print('L,gap')
    print('12,0.131')
  project/data/.gitignore: &id005 |
    # Bulk data. Commit the script that makes it, and small results as CSV or JSON.
    *.h5
    *.hdf5
    *.nc
    *.npy
    *.npz
    *.parquet
    *.pkl
    *.pt
    *.ckpt
    *.bin
    *.zarr/
    *.tar
    *.gz
    *.zip
    raw/

    # The output of research-run, and the papers that research-paper stored
    /runs/*.log
    /literature/
  project/data/ising/gap.csv: |
    L,gap
    12,0.131
  project/data/literature/note.txt: |
    The gap of the chain closes at the critical field as one over L.
  project/data/runs/2027-01-08-bfd489f7.log: |
    L,gap
    12,0.131
  project/data/runs/2027-01-08-c9400095.log: |
    too large
  project/draft/.gitignore: &id001 |
    # What LaTeX builds
    /main.pdf
    *.aux
    *.bbl
    *.bcf
    *.blg
    *.fdb_latexmk
    *.fls
    *.log
    *.out
    *.run.xml
    *.synctex.gz
    *.toc
    *Notes.bib
  project/draft/main.tex: &id011 |
    % Working notes: derivations, figures and doubts, as they arise. Build with: latexmk -pdf main
    \documentclass[11pt]{article}
    \usepackage[T1]{fontenc}
    \usepackage{lmodern}
    \usepackage[margin=2.5cm]{geometry}
    \usepackage{amsmath,amssymb,amsthm}
    \usepackage{booktabs}
    \usepackage{graphicx}
    \usepackage[numbers,sort&compress]{natbib}
    \usepackage[hidelinks]{hyperref}

    \title{ising: working notes}
    \author{}

    \begin{document}
    \maketitle

    \section{Question}

    Find the critical field

    \section{Notes}

    % A figure comes from a committed script, which the audit must be able to find:
    % \begin{figure}
    %   \centering
    %   \includegraphics[width=0.7\linewidth]{figures/gap.pdf} % source: code/topic/plot.py
    %   \caption{What is shown, for which parameters, and what to see in it.}
    % \end{figure}

    \bibliographystyle{unsrtnat}
    \bibliography{../references}
    \end{document}
  project/paper/.gitignore: *id001
  project/paper/main.tex: &id012 |
    % The paper holds only what the log supports. Build with: latexmk -pdf main
    \documentclass[11pt]{article}
    \usepackage[T1]{fontenc}
    \usepackage{lmodern}
    \usepackage[margin=2.5cm]{geometry}
    \usepackage{amsmath,amssymb,amsthm}
    \usepackage{booktabs}
    \usepackage{graphicx}
    \usepackage[numbers,sort&compress]{natbib}
    \usepackage[hidelinks]{hyperref}

    \title{ising}
    \author{}

    \begin{document}
    \maketitle

    \begin{abstract}
    To be written last.
    \end{abstract}

    \section{Introduction}

    \section{Method}

    \section{Results}

    \section{Discussion}

    \bibliographystyle{unsrtnat}
    \bibliography{../references}
    \end{document}
  project/references.bib: &id013 |
    % Added by research-paper. Entries written by hand are welcome too.

    @misc{note,
      author = {{Example Group}},
      title = {{A Note on Gaps}},
      year = {2020},
      sha256 = {1fef7a9b3e6214c286096786f6a381cac82926e5c4c217a07bc3201e4e40ada5},
    }
  project/source.txt: |
    The gap of the chain closes at the critical field as one over L.
  running/sandbox.json: |
    {
     "version": 1,
     "image": "newton",
     "reference": "localhost/secdev/newton:7d5f40afe420e701",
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
     "started": 1799411172.4827464,
     "idle_seconds": 600,
     "shape": "--cpus 1 --memory 3g --sign-in project --mount @@DIRECTORY@@/datasets",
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
      "secdev_newton.channel.service:Supervision"
     ],
     "extensions": [
      "secdev.host.plan:PlanFolder",
      "secdev.host.network:Network",
      "secdev.host.git:PrivateGit",
      "secdev.host.host_files:HostFiles",
      "secdev.host.agents:Agents",
      "secdev_newton.optimizer.extension:Locks",
      "secdev_newton.channel.extension:Channel",
      "secdev_newton.team.extension:Oversight"
     ],
     "arguments": [
      "run",
      "--detach",
      "--name=@@CONTAINER@@",
      "--label=secdev.state=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@",
      "--hostname=newton",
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
      "--cpus=1",
      "--memory=3221225472",
      "--memory-swap=3221225472",
      "--pids-limit=4096",
      "--shm-size=1610612736",
      "--mount=type=volume,target=/tmp",
      "--tmpfs=/var/tmp:mode=1777",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/group,target=/etc/group,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/hosts,target=/etc/hosts,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/passwd,target=/etc/passwd,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/resolv.conf,target=/etc/resolv.conf,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/ca-certificates.crt,target=/etc/ssl/certs/ca-certificates.crt,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/home,target=/home/secdev",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/credentials,target=/run/secdev/credentials",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/guest,target=/run/secdev/guest",
      "--mount=type=bind,source=@@DIRECTORY@@/project/.git/objects,target=/run/secdev/history,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/notices,target=/run/secdev/notices,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/run/warden,target=/run/secdev/warden,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/datasets,target=@@DIRECTORY@@/datasets,readonly",
      "--mount=type=bind,source=@@DIRECTORY@@/project,target=@@DIRECTORY@@/project",
      "--mount=type=bind,source=@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@/git/private,target=@@DIRECTORY@@/project/.git",
      "--mount=type=bind,source=@@DIRECTORY@@/project/.plan,target=@@DIRECTORY@@/project/.plan,readonly",
      "--env=HOME=/home/secdev",
      "--env=USER=secdev",
      "--env=LOGNAME=secdev",
      "--env=SHELL=/bin/bash",
      "--env=SECDEV_PROJECT=@@DIRECTORY@@/project",
      "--env=SECDEV_IMAGE=localhost/secdev/newton:7d5f40afe420e701",
      "--env=SECDEV_MEMORY=3221225472",
      "--env=SECDEV_CPUS=1",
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
      "localhost/secdev/newton:7d5f40afe420e701",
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
       "/run/secdev/credentials": true,
       "/run/secdev/guest": true,
       "/run/secdev/history": false,
       "/run/secdev/notices": false,
       "/run/secdev/warden": false,
       "@@DIRECTORY@@/datasets": false,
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
     "drifting": []
    }
  state/secdev/projects/@@STATE_NAME@@/channel/files/a19557cb13a05f6c3effe8e9b8/gap.csv: |
    L,gap
    12,0.131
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
     "token": "07be7a644bca1fe6",
     "agreed": {
      "main": "5885cfa647e4598cae3416be506e0ace8e7d2ed0"
     },
     "arrived": {
      "refs/heads/main": {
       "tip": "5885cfa647e4598cae3416be506e0ace8e7d2ed0",
       "commit": "5885cfa647e4598cae3416be506e0ace8e7d2ed0",
       "outer": "5885cfa647e4598cae3416be506e0ace8e7d2ed0",
       "ref": "refs/remotes/agent/main",
       "held": ""
      },
      "refs/heads/side": {
       "tip": "1c54281ba04f337804513c1b7178c36c9f7b326b",
       "commit": "1c54281ba04f337804513c1b7178c36c9f7b326b",
       "outer": "1c54281ba04f337804513c1b7178c36c9f7b326b",
       "ref": "refs/remotes/agent/side",
       "held": ""
      },
      "refs/tags/measured": {
       "tip": "1c54281ba04f337804513c1b7178c36c9f7b326b",
       "commit": "1c54281ba04f337804513c1b7178c36c9f7b326b",
       "outer": "1c54281ba04f337804513c1b7178c36c9f7b326b",
       "ref": "refs/remotes/agent/tags/measured",
       "held": ""
      }
     },
     "standing": {
      "branch": "main",
      "agent_branch": "main",
      "state": "same",
      "commit": "5885cfa647e4598cae3416be506e0ace8e7d2ed0"
     },
     "stash": false,
     "error": "",
     "setup": "a35801e7199eeffe",
     "host_stamp": "2a7245f8125bec1a",
     "private_stamp": "6d58bf64f20330ac",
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
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/heads/main: |
    5885cfa647e4598cae3416be506e0ace8e7d2ed0
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/heads/side: |
    1c54281ba04f337804513c1b7178c36c9f7b326b
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/remotes/human/main: |
    5885cfa647e4598cae3416be506e0ace8e7d2ed0
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/tags/measured: |
    1c54281ba04f337804513c1b7178c36c9f7b326b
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
     "shown": {
      "refs/remotes/human/main": "5885cfa647e4598cae3416be506e0ace8e7d2ed0"
     },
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
      "image": "localhost/secdev/newton:7d5f40afe420e701",
      "shallow": ""
     },
     "branch": "main"
    }
  state/secdev/projects/@@STATE_NAME@@/host-files.json: |
    {
     "version": 1,
     "suspects": {
      ".vscode": {
       "change": "new",
       "mark": "1799411200368974718-5b516c26426df107",
       "told": true
      }
     },
     "listings": {
      "": [
       1799411200352974718,
       [
        ".vscode"
       ],
       [
        ".record",
        "citations",
        "code",
        "data",
        "draft",
        "paper"
       ]
      ],
      ".record/": [
       1799411179491671068,
       [],
       [
        "local"
       ]
      ],
      "citations/": [
       1799411184681583705,
       [],
       []
      ],
      "code/": [
       1799411176910050624,
       [],
       [
        "ising"
       ]
      ],
      "data/": [
       1799411183748974619,
       [],
       [
        "ising",
        "literature",
        "runs"
       ]
      ],
      "draft/": [
       1799411175905492178,
       [],
       []
      ],
      "paper/": [
       1799411175946870285,
       [],
       []
      ],
      ".record/local/": [
       1799411180267232901,
       [],
       []
      ],
      "code/ising/": [
       1799411176910050624,
       [],
       []
      ],
      "data/ising/": [
       1799411179196974592,
       [],
       []
      ],
      "data/literature/": [
       1799411183754306821,
       [],
       []
      ],
      "data/runs/": [
       1799411180161067940,
       [],
       []
      ]
     }
    }
  state/secdev/projects/@@STATE_NAME@@/last-run.json: |
    {
     "version": 1,
     "image": "newton",
     "reason": "It was stopped with `secdev stop`.",
     "expected": true,
     "time": 1799411203.8450606
    }
  state/secdev/projects/@@STATE_NAME@@/notices/notices.json: |
    {
     "version": 1,
     "notices": [
      {
       "serial": 1799411189544210847,
       "text": "A supervisor wrote; run `research-report --read`.",
       "agent": "shell"
      }
     ],
     "awaited": {
      "channel": {
       "shell": "an answer to question 3"
      }
     }
    }
  state/secdev/projects/@@STATE_NAME@@/options.json: |
    {
     "version": 1,
     "cpus": 1.0,
     "memory": 3221225472,
     "gpus": null,
     "mounts": [
      "@@DIRECTORY@@/datasets:ro"
     ],
     "env": [
      "ISING_SEED"
     ],
     "allow": [
      "data.example.org"
     ],
     "network": "listed",
     "sign_in": "project"
    }
  state/secdev/projects/@@STATE_NAME@@/plan/v1/proposals/20270108T122634.508152Z_ee4614060910f937_PLAN.md: |
    ---
    label: "ising"
    channel:
    ---

    # ising

    ## Goal

    Find the critical field

    ## What would count as an answer

    <!-- The result, its precision, and the check that would convince you. -->

    ## Approach

    <!-- Methods to start from, papers to read, milestones. -->

    ## Out of scope

    <!-- What the agent should leave alone, and limits on time and compute. -->
    Use chains of up to 12 sites.
    Also try L=16.
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122615.814565Z_dd07b67b9f75e46a_PLAN.md: |
    ---
    label: "ising"
    channel:
    ---

    # ising

    ## Goal

    Find the critical field

    ## What would count as an answer

    <!-- The result, its precision, and the check that would convince you. -->

    ## Approach

    <!-- Methods to start from, papers to read, milestones. -->

    ## Out of scope

    <!-- What the agent should leave alone, and limits on time and compute. -->
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122615.818366Z_0499171bd7d67d1c_CONTRACT.md: *id002
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122616.811950Z_0502719d42b5aad1_PLAN.md: *id003
  state/secdev/projects/@@STATE_NAME@@/project.json: |
    {
     "version": 1,
     "root": "@@DIRECTORY@@/project"
    }
  state/secdev/projects/@@STATE_NAME@@/refusals.json: |
    {
     "version": 1,
     "refused": [
      [
       "127.0.0.2",
       33719,
       "private",
       1,
       1799411193.9618227
      ]
     ]
    }
databases:
  state/secdev/projects/@@STATE_NAME@@/channel/record.sqlite: |
    BEGIN TRANSACTION;
    CREATE TABLE channels (
        id TEXT PRIMARY KEY,
        floor_at INTEGER NOT NULL,          -- what was posted up to the confirmation is not for us
        cursor_at INTEGER NOT NULL,
        trouble TEXT NOT NULL DEFAULT ''    -- why the last exchange failed
    );
    CREATE TABLE posts (
        id TEXT PRIMARY KEY,
        channel TEXT NOT NULL,
        report INTEGER NOT NULL,
        part INTEGER NOT NULL,
        create_at INTEGER NOT NULL
    );
    CREATE TABLE questions (
        report INTEGER PRIMARY KEY,
        agent TEXT NOT NULL,
        question TEXT NOT NULL,
        fallback TEXT NOT NULL,
        deadline REAL NOT NULL,
        state TEXT NOT NULL DEFAULT 'open', -- open, answered, default
        answer TEXT,                        -- the source of the reply
        woken INTEGER NOT NULL DEFAULT 0,
        told INTEGER NOT NULL DEFAULT 0     -- the agent has printed and logged the outcome
    );
    INSERT INTO "questions" VALUES(3,'shell','Spend two days on L=16?','No, extrapolate',1799497591.9602215,'open',NULL,0,0);
    CREATE TABLE readers (
        agent TEXT PRIMARY KEY,
        read INTEGER NOT NULL DEFAULT 0,    -- both are numbers of replies
        woken INTEGER NOT NULL DEFAULT 0
    );
    INSERT INTO "readers" VALUES('shell',2,1);
    INSERT INTO "readers" VALUES('',0,2);
    CREATE TABLE replies (
        number INTEGER PRIMARY KEY,
        source TEXT NOT NULL,               -- the post's id, or a random one from the inbox
        channel TEXT NOT NULL,              -- empty for the inbox
        edit_at INTEGER NOT NULL,
        deleted INTEGER NOT NULL,
        time REAL NOT NULL,
        author TEXT NOT NULL,
        about INTEGER,                      -- the report in whose thread it stands
        text TEXT NOT NULL
    );
    INSERT INTO "replies" VALUES(1,'7e215fcee91e7ab3','',0,0,1799411189.507702,'root',NULL,'Try L=14 next.');
    INSERT INTO "replies" VALUES(2,'8ceb4c80bee68f92','',0,0,1799411193.241914,'root',2,'Plot it too.');
    CREATE TABLE reports (
        number INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,           -- random; marks its posts and names its folder of files
        time REAL NOT NULL,
        agent TEXT NOT NULL,
        kind TEXT NOT NULL,                 -- report, question, call (for a human), note (ours)
        parent INTEGER,                     -- the question that a note is about
        state TEXT NOT NULL,                -- local, queued, sent, refused (by the server)
        seen INTEGER NOT NULL DEFAULT 0,    -- shown by `secdev inbox`
        unreceipted TEXT,                   -- a digest of the content, until the sender has its receipt
        bytes INTEGER NOT NULL,             -- of the files; 0 once they are deleted
        files TEXT NOT NULL,                -- a JSON list of names
        remark TEXT NOT NULL DEFAULT '',
        text TEXT NOT NULL
    );
    INSERT INTO "reports" VALUES(1,'a19557cb13a05f6c3effe8e9b8',1799411186.7028582,'shell','report',NULL,'local',1,NULL,15,'["gap.csv"]','','The gap closes as 1/L.');
    INSERT INTO "reports" VALUES(2,'f1989bef2bb78d566d426bdf9c',1799411191.0314794,'shell','report',NULL,'local',0,NULL,0,'[]','','L=14 is running.');
    INSERT INTO "reports" VALUES(3,'fb88b2f5e5069c40c659f7d5a2',1799411191.9599986,'shell','question',NULL,'local',0,NULL,0,'[]','','**Question:** Spend two days on L=16?

    Without a reply in 1d, I go on with: No, extrapolate');
    CREATE INDEX reports_by_state ON reports (state, seen);
    CREATE INDEX reports_by_time ON reports (time);
    CREATE INDEX reports_unreceipted ON reports (unreceipted) WHERE unreceipted IS NOT NULL;
    CREATE INDEX reports_with_files ON reports (bytes) WHERE bytes > 0;
    CREATE INDEX replies_by_source ON replies (source, number);
    CREATE INDEX posts_by_report ON posts (report);
    COMMIT;
    PRAGMA user_version = 1;
symlinks:
  project/CONTRACT.md: .plan/CONTRACT.md
  project/PLAN.md: .plan/PLAN.md
modes:
  project/.plan/.gitignore: '444'
  project/.plan/.sealed: '444'
  project/.plan/CONTRACT.md: '444'
  project/.plan/PLAN.md: '444'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: '755'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: '755'
git_objects:
  project/.git:
    blob 078edee6ac61d8b49c00b183c628f265b7f33890: *id001
    tree 0e390b5d455d0550fe48413e695993dfae48202e: |
      100644 abce2e4a4b966fbba41d99d42888ccca437b3f10 .gitignore
      40000 aaffafbaa35a624ee0589d6afaf797332c86db4d ising
    blob 0f17789ee5cd4d59b331b0614292d515179204e4: .plan/CONTRACT.md
    blob 0f2479018d2865864e1efe61deca58b4348a841a: &id014 |
      # Problems

      ## Open questions

      <!-- One item each: what is unclear, and what would settle it. -->

      ## Dead ends

      <!-- Added by research-deadend: what was tried, why it failed, what would reopen it. -->
    blob 13d89413b3091ff6cb6f4c759aa27936a2ce8748: *id002
    blob 15c3f1add95cefba4ac90da097bc8b66dec8f00d: *id004
    blob 198748e37ba022e46a19220d60c3a76af869d5cf: |
      /local/
    commit 1c54281ba04f337804513c1b7178c36c9f7b326b: &id015 |
      tree db793d7237270207f05f45d104afe0c9d48b9797
      parent b2c7641fcd8a7e19828f03e597528c49d615c0ed
      author Agent <agent@secdev.invalid> 1799411185 +0000
      committer Agent <agent@secdev.invalid> 1799411185 +0000

      Measure the gap
    blob 3137d86c134debe131fecdbc947479607cb81d34: *id005
    tree 31feac74694a492698c6d0b5e01dc41640332734: &id016 |
      100644 7819edf3ceeca2b97f8a491136cf09aa2548bda3 .gitattributes
      100644 198748e37ba022e46a19220d60c3a76af869d5cf .gitignore
    blob 33a32a45479318767ea7e482beff5e2073989e79: |
      Notes
      Edited on the host
    blob 375db78462faf2d912c2a1b0f0fea2ea4789611b: |
      secdev seals 1
      5bd64a3393ac1bb3 bfd489f7 .
      e34ebd4c11ad44c1 c9400095 .
      e2823294f85039eb 1cc805de .
    tree 4f16dbd0367cca55e81575547d8b932559403442: &id017 |
      100644 7819edf3ceeca2b97f8a491136cf09aa2548bda3 .gitattributes
      100644 198748e37ba022e46a19220d60c3a76af869d5cf .gitignore
      100644 375db78462faf2d912c2a1b0f0fea2ea4789611b seals
    tree 56814f33c017592a04f135ff4ed6d57bcf8a9143: |
      100644 3137d86c134debe131fecdbc947479607cb81d34 .gitignore
      40000 83c123febb559b68a22d201afe253f3be59903d4 ising
    commit 5885cfa647e4598cae3416be506e0ace8e7d2ed0: |
      tree 79c0f448db1987bb7bd96e6d02b48a35049972cc
      parent 1c54281ba04f337804513c1b7178c36c9f7b326b
      author Researcher <human@example.org> 1799411196 +0000
      committer Researcher <human@example.org> 1799411196 +0000

      Extend the notes
    blob 5accd3fdbe5a7154335e2f5138c6b4a4618b656b: |
      # Log

      <!-- Format 1. Oldest first; written by research-log and research-run. Closed entries never change. -->
    blob 5b313b990693e547d6164a77cc2fe5bd2454c9f2: *id006
    blob 6352d1746ce355aae0891628da49953d3f8b1da1: *id003
    commit 636909e2296803c1923343f69bf023af6f5129d4: |
      tree 9faefe6424248710161e313b72e989869ee414ca
      author Researcher <human@example.org> 1799411171 +0000
      committer Researcher <human@example.org> 1799411171 +0000

      Start
    tree 652273053dfaacb9a83d3fb560095936d29ae336: |
      100644 13d89413b3091ff6cb6f4c759aa27936a2ce8748 CONTRACT.md
      100644 6352d1746ce355aae0891628da49953d3f8b1da1 PLAN.md
    blob 6ad4993bc6f09b36c140f0627d8387ec3597b30c: |
      print('L,gap')
      print('12,0.131')
    blob 7819edf3ceeca2b97f8a491136cf09aa2548bda3: |
      seals merge=union
    tree 79c0f448db1987bb7bd96e6d02b48a35049972cc: |
      100644 987a55dbd2843edb4e459272b442267bd893b573 .gitignore
      40000 652273053dfaacb9a83d3fb560095936d29ae336 .plan
      40000 4f16dbd0367cca55e81575547d8b932559403442 .record
      120000 0f17789ee5cd4d59b331b0614292d515179204e4 CONTRACT.md
      100644 a3ba5c68db1a5ca0b0bacb1d8cfc225d95dab3ec LITERATURE.md
      100644 15c3f1add95cefba4ac90da097bc8b66dec8f00d LOG.md
      120000 bfe03d6872e517e63a334aa7fef613a25159bda2 PLAN.md
      100644 8433e64207cf9423298c2917b95173e93917fb8b PROBLEMS.md
      100644 33a32a45479318767ea7e482beff5e2073989e79 README.md
      100644 5b313b990693e547d6164a77cc2fe5bd2454c9f2 TASKS.md
      40000 8802434cdb17d491a8a54ab774108ac8dc986e0d citations
      40000 0e390b5d455d0550fe48413e695993dfae48202e code
      40000 56814f33c017592a04f135ff4ed6d57bcf8a9143 data
      40000 a1639d52806f1b71c691cbb3083e0bcb455e489f draft
      40000 f7f5ea4a7da71a711e5ddcfa79ad816d112ca4b4 paper
      100644 ee6a866b5f086ac78d58afbf73350b5c61d06d8d references.bib
      100644 864ac7b7068e9c959c996ef9330927a9bbe672fd source.txt
    tree 83c123febb559b68a22d201afe253f3be59903d4: |
      100644 d32f3867ecd468e63afdcf0fa2aaa1c59982be70 gap.csv
    blob 8433e64207cf9423298c2917b95173e93917fb8b: *id007
    blob 864ac7b7068e9c959c996ef9330927a9bbe672fd: |
      The gap of the chain closes at the critical field as one over L.
    tree 8802434cdb17d491a8a54ab774108ac8dc986e0d: |
      100644 ce9ac23cf67300dfac46e1016952607bc47327bf note-dfca4a82.yaml
    blob 987a55dbd2843edb4e459272b442267bd893b573: *id008
    blob 98e4ea1df8910f06e169a5a8981ebe297dc22028: |
      # Literature

      <!-- Added by research-paper. Each heading starts with the paper's key in references.bib. -->
    tree 9faefe6424248710161e313b72e989869ee414ca: |
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
    tree a1639d52806f1b71c691cbb3083e0bcb455e489f: |
      100644 078edee6ac61d8b49c00b183c628f265b7f33890 .gitignore
      100644 e57a24e965725bf837f2cc49f802b593e3f9c161 main.tex
    blob a3ba5c68db1a5ca0b0bacb1d8cfc225d95dab3ec: *id009
    tree aaffafbaa35a624ee0589d6afaf797332c86db4d: |
      100644 6ad4993bc6f09b36c140f0627d8387ec3597b30c gap.py
    blob abce2e4a4b966fbba41d99d42888ccca437b3f10: |
      __pycache__/
      build/
      *.o
      *.so
      *.mod
    blob abd099ef4b2fe81ae6b607d9fe459553e0653f1b: |
      % Added by research-paper. Entries written by hand are welcome too.
    commit b2c7641fcd8a7e19828f03e597528c49d615c0ed: &id018 |
      tree ba23a6951edb7323d3131cc1d9569ac6a76559b8
      parent 636909e2296803c1923343f69bf023af6f5129d4
      author Agent <agent@secdev.invalid> 1799411177 +0000
      committer Agent <agent@secdev.invalid> 1799411177 +0000

      Add the scaffold
    tree ba23a6951edb7323d3131cc1d9569ac6a76559b8: &id019 |
      100644 987a55dbd2843edb4e459272b442267bd893b573 .gitignore
      40000 652273053dfaacb9a83d3fb560095936d29ae336 .plan
      40000 31feac74694a492698c6d0b5e01dc41640332734 .record
      120000 0f17789ee5cd4d59b331b0614292d515179204e4 CONTRACT.md
      100644 98e4ea1df8910f06e169a5a8981ebe297dc22028 LITERATURE.md
      100644 5accd3fdbe5a7154335e2f5138c6b4a4618b656b LOG.md
      120000 bfe03d6872e517e63a334aa7fef613a25159bda2 PLAN.md
      100644 0f2479018d2865864e1efe61deca58b4348a841a PROBLEMS.md
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
      100644 5b313b990693e547d6164a77cc2fe5bd2454c9f2 TASKS.md
      40000 0e390b5d455d0550fe48413e695993dfae48202e code
      40000 e3c39a105d6d5d85414bdda2e425309bd6742316 data
      40000 a1639d52806f1b71c691cbb3083e0bcb455e489f draft
      40000 f7f5ea4a7da71a711e5ddcfa79ad816d112ca4b4 paper
      100644 abd099ef4b2fe81ae6b607d9fe459553e0653f1b references.bib
      100644 864ac7b7068e9c959c996ef9330927a9bbe672fd source.txt
    blob bfe03d6872e517e63a334aa7fef613a25159bda2: .plan/PLAN.md
    blob ce9ac23cf67300dfac46e1016952607bc47327bf: *id010
    blob d32f3867ecd468e63afdcf0fa2aaa1c59982be70: |
      L,gap
      12,0.131
    tree db793d7237270207f05f45d104afe0c9d48b9797: &id020 |
      100644 987a55dbd2843edb4e459272b442267bd893b573 .gitignore
      40000 652273053dfaacb9a83d3fb560095936d29ae336 .plan
      40000 4f16dbd0367cca55e81575547d8b932559403442 .record
      120000 0f17789ee5cd4d59b331b0614292d515179204e4 CONTRACT.md
      100644 a3ba5c68db1a5ca0b0bacb1d8cfc225d95dab3ec LITERATURE.md
      100644 15c3f1add95cefba4ac90da097bc8b66dec8f00d LOG.md
      120000 bfe03d6872e517e63a334aa7fef613a25159bda2 PLAN.md
      100644 8433e64207cf9423298c2917b95173e93917fb8b PROBLEMS.md
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
      100644 5b313b990693e547d6164a77cc2fe5bd2454c9f2 TASKS.md
      40000 8802434cdb17d491a8a54ab774108ac8dc986e0d citations
      40000 0e390b5d455d0550fe48413e695993dfae48202e code
      40000 56814f33c017592a04f135ff4ed6d57bcf8a9143 data
      40000 a1639d52806f1b71c691cbb3083e0bcb455e489f draft
      40000 f7f5ea4a7da71a711e5ddcfa79ad816d112ca4b4 paper
      100644 ee6a866b5f086ac78d58afbf73350b5c61d06d8d references.bib
      100644 864ac7b7068e9c959c996ef9330927a9bbe672fd source.txt
    blob e38d7f6166c0658c5019b23a0f05a057b5fe7eb4: |
      Notes
    tree e3c39a105d6d5d85414bdda2e425309bd6742316: |
      100644 3137d86c134debe131fecdbc947479607cb81d34 .gitignore
    blob e57a24e965725bf837f2cc49f802b593e3f9c161: *id011
    blob ee3457e698788a1a69f45c22d8e784ab93e91bb3: *id012
    blob ee6a866b5f086ac78d58afbf73350b5c61d06d8d: *id013
    tree f7f5ea4a7da71a711e5ddcfa79ad816d112ca4b4: |
      100644 078edee6ac61d8b49c00b183c628f265b7f33890 .gitignore
      100644 ee3457e698788a1a69f45c22d8e784ab93e91bb3 main.tex
  state/secdev/projects/@@STATE_NAME@@/git/private:
    blob 078edee6ac61d8b49c00b183c628f265b7f33890: *id001
    tree 0e390b5d455d0550fe48413e695993dfae48202e: |
      100644 abce2e4a4b966fbba41d99d42888ccca437b3f10 .gitignore
      40000 aaffafbaa35a624ee0589d6afaf797332c86db4d ising
    blob 0f17789ee5cd4d59b331b0614292d515179204e4: .plan/CONTRACT.md
    blob 0f2479018d2865864e1efe61deca58b4348a841a: *id014
    blob 13d89413b3091ff6cb6f4c759aa27936a2ce8748: *id002
    blob 15c3f1add95cefba4ac90da097bc8b66dec8f00d: *id004
    blob 198748e37ba022e46a19220d60c3a76af869d5cf: |
      /local/
    commit 1c54281ba04f337804513c1b7178c36c9f7b326b: *id015
    blob 3137d86c134debe131fecdbc947479607cb81d34: *id005
    tree 31feac74694a492698c6d0b5e01dc41640332734: *id016
    blob 375db78462faf2d912c2a1b0f0fea2ea4789611b: |
      secdev seals 1
      5bd64a3393ac1bb3 bfd489f7 .
      e34ebd4c11ad44c1 c9400095 .
      e2823294f85039eb 1cc805de .
    tree 4f16dbd0367cca55e81575547d8b932559403442: *id017
    tree 56814f33c017592a04f135ff4ed6d57bcf8a9143: |
      100644 3137d86c134debe131fecdbc947479607cb81d34 .gitignore
      40000 83c123febb559b68a22d201afe253f3be59903d4 ising
    blob 5accd3fdbe5a7154335e2f5138c6b4a4618b656b: |
      # Log

      <!-- Format 1. Oldest first; written by research-log and research-run. Closed entries never change. -->
    blob 5b313b990693e547d6164a77cc2fe5bd2454c9f2: *id006
    blob 6352d1746ce355aae0891628da49953d3f8b1da1: *id003
    tree 652273053dfaacb9a83d3fb560095936d29ae336: |
      100644 13d89413b3091ff6cb6f4c759aa27936a2ce8748 CONTRACT.md
      100644 6352d1746ce355aae0891628da49953d3f8b1da1 PLAN.md
    blob 6ad4993bc6f09b36c140f0627d8387ec3597b30c: |
      print('L,gap')
      print('12,0.131')
    blob 7819edf3ceeca2b97f8a491136cf09aa2548bda3: |
      seals merge=union
    tree 83c123febb559b68a22d201afe253f3be59903d4: |
      100644 d32f3867ecd468e63afdcf0fa2aaa1c59982be70 gap.csv
    blob 8433e64207cf9423298c2917b95173e93917fb8b: *id007
    blob 864ac7b7068e9c959c996ef9330927a9bbe672fd: |
      The gap of the chain closes at the critical field as one over L.
    tree 8802434cdb17d491a8a54ab774108ac8dc986e0d: |
      100644 ce9ac23cf67300dfac46e1016952607bc47327bf note-dfca4a82.yaml
    blob 987a55dbd2843edb4e459272b442267bd893b573: *id008
    blob 98e4ea1df8910f06e169a5a8981ebe297dc22028: |
      # Literature

      <!-- Added by research-paper. Each heading starts with the paper's key in references.bib. -->
    tree a1639d52806f1b71c691cbb3083e0bcb455e489f: |
      100644 078edee6ac61d8b49c00b183c628f265b7f33890 .gitignore
      100644 e57a24e965725bf837f2cc49f802b593e3f9c161 main.tex
    blob a3ba5c68db1a5ca0b0bacb1d8cfc225d95dab3ec: *id009
    tree aaffafbaa35a624ee0589d6afaf797332c86db4d: |
      100644 6ad4993bc6f09b36c140f0627d8387ec3597b30c gap.py
    blob abce2e4a4b966fbba41d99d42888ccca437b3f10: |
      __pycache__/
      build/
      *.o
      *.so
      *.mod
    blob abd099ef4b2fe81ae6b607d9fe459553e0653f1b: |
      % Added by research-paper. Entries written by hand are welcome too.
    commit b2c7641fcd8a7e19828f03e597528c49d615c0ed: *id018
    tree ba23a6951edb7323d3131cc1d9569ac6a76559b8: *id019
    blob bfe03d6872e517e63a334aa7fef613a25159bda2: .plan/PLAN.md
    blob ce9ac23cf67300dfac46e1016952607bc47327bf: *id010
    blob d32f3867ecd468e63afdcf0fa2aaa1c59982be70: |
      L,gap
      12,0.131
    tree db793d7237270207f05f45d104afe0c9d48b9797: *id020
    tree e3c39a105d6d5d85414bdda2e425309bd6742316: |
      100644 3137d86c134debe131fecdbc947479607cb81d34 .gitignore
    blob e57a24e965725bf837f2cc49f802b593e3f9c161: *id011
    blob ee3457e698788a1a69f45c22d8e784ab93e91bb3: *id012
    blob ee6a866b5f086ac78d58afbf73350b5c61d06d8d: *id013
    tree f7f5ea4a7da71a711e5ddcfa79ad816d112ca4b4: |
      100644 078edee6ac61d8b49c00b183c628f265b7f33890 .gitignore
      100644 ee3457e698788a1a69f45c22d8e784ab93e91bb3 main.tex
    tree ff6a32eaa0644d5caea3679e0077d51e17b5a276: |
      100644 987a55dbd2843edb4e459272b442267bd893b573 .gitignore
      40000 31feac74694a492698c6d0b5e01dc41640332734 .record
      120000 0f17789ee5cd4d59b331b0614292d515179204e4 CONTRACT.md
      100644 98e4ea1df8910f06e169a5a8981ebe297dc22028 LITERATURE.md
      100644 5accd3fdbe5a7154335e2f5138c6b4a4618b656b LOG.md
      120000 bfe03d6872e517e63a334aa7fef613a25159bda2 PLAN.md
      100644 0f2479018d2865864e1efe61deca58b4348a841a PROBLEMS.md
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
      100644 5b313b990693e547d6164a77cc2fe5bd2454c9f2 TASKS.md
      40000 0e390b5d455d0550fe48413e695993dfae48202e code
      40000 e3c39a105d6d5d85414bdda2e425309bd6742316 data
      40000 a1639d52806f1b71c691cbb3083e0bcb455e489f draft
      40000 f7f5ea4a7da71a711e5ddcfa79ad816d112ca4b4 paper
      100644 abd099ef4b2fe81ae6b607d9fe459553e0653f1b references.bib
      100644 864ac7b7068e9c959c996ef9330927a9bbe672fd source.txt
empty_directories:
- project/.git/branches
- project/.git/refs/tags
- state/secdev/projects/@@STATE_NAME@@/credentials
- state/secdev/projects/@@STATE_NAME@@/git/nothing
