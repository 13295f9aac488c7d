generated_at: 1799410904
outputs:
  secdev optimize status --all --json:
    run: run-1
    open: true
    metric: distance
    direction: minimize
    baseline:
      number: 0
      idea: baseline
      commit: 2d58c22666e4df0b880e026ee6947b3e37c42719
      tree: 3481d2f5a62184ec073776b760853144594ca32c
      verdict: baseline
      reason: ''
      scores:
      - 8.0
      - 8.0
      - 8.0
      size: 10
      seconds: 1.1469728289998784
      time: 1799410862.5544684
      image: localhost/secdev/newton:7d5f40afe420e701
      score: 8.0
      kept: true
    best:
      number: 1
      idea: Add six
      commit: c6ae512b314641021eb950c1bad32e67d0309073
      tree: 1851aae3ac3c53c48b4f0591e0fdce4e13690f0a
      verdict: improved
      reason: better by 4, beyond the noise of 0.5
      scores:
      - 4.0
      - 4.0
      - 4.0
      size: 10
      seconds: 0.8396727310000642
      time: 1799410874.20339
      image: localhost/secdev/newton:7d5f40afe420e701
      score: 4.0
      kept: true
    budget:
      experiments_left: 3
      seconds_left: 3598.270572312
      spent: false
    verified:
      holds: true
      reason: better by 4, beyond the noise of 0.5
      best:
        number: 1
        commit: c6ae512b314641021eb950c1bad32e67d0309073
        scores:
        - 4.0
        - 4.0
        - 4.0
        failure: null
      baseline:
        number: 0
        commit: 2d58c22666e4df0b880e026ee6947b3e37c42719
        scores:
        - 8.0
        - 8.0
        - 8.0
        failure: null
      seeds:
      - 101
      - 102
      - 103
      time: 1799410901.6331005
    experiments:
    - number: 0
      idea: baseline
      commit: 2d58c22666e4df0b880e026ee6947b3e37c42719
      tree: 3481d2f5a62184ec073776b760853144594ca32c
      verdict: baseline
      reason: ''
      scores:
      - 8.0
      - 8.0
      - 8.0
      size: 10
      seconds: 1.1469728289998784
      time: 1799410862.5544684
      image: localhost/secdev/newton:7d5f40afe420e701
      score: 8.0
      kept: true
    - number: 1
      idea: Add six
      commit: c6ae512b314641021eb950c1bad32e67d0309073
      tree: 1851aae3ac3c53c48b4f0591e0fdce4e13690f0a
      verdict: improved
      reason: better by 4, beyond the noise of 0.5
      scores:
      - 4.0
      - 4.0
      - 4.0
      size: 10
      seconds: 0.8396727310000642
      time: 1799410874.20339
      image: localhost/secdev/newton:7d5f40afe420e701
      score: 4.0
      kept: true
    - number: 2
      idea: Add one
      commit: 6be9c9e8d53fe2a272a74eb98fc9848a208dd91a
      tree: b15fbcfc6c95695775dfa24185f688bf2de824df
      verdict: worse
      reason: worse by 5, beyond the noise of 0.5
      scores:
      - 9.0
      - 9.0
      - 9.0
      size: 10
      seconds: 0.6451320819999182
      time: 1799410879.8479235
      image: localhost/secdev/newton:7d5f40afe420e701
      score: 9.0
      kept: false
    - number: 3
      idea: Divide by zero
      commit: 5045377750c01b587b9242a1f8d8854c01aa47ff
      tree: e5efec8705c1eba907318cb4311da7a62c648ca2
      verdict: failed
      reason: 'on seed 1, the optimizer raised ZeroDivisionError: division by zero'
      scores: []
      size: 10
      seconds: 0.24462287500000457
      time: 1799410886.6619678
      image: localhost/secdev/newton:7d5f40afe420e701
      score: null
      kept: false
files:
  held-out/seeds.txt: |
    101
    102
    103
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
    9927458f1e8625d54d090548dda872cca90d13ca
  project/.git/refs/remotes/agent/main: |
    9927458f1e8625d54d090548dda872cca90d13ca
  project/.git/refs/secdev/@@STATE_NAME@@/9927458f1e8625d54d090548dda872cca90d13ca: |
    9927458f1e8625d54d090548dda872cca90d13ca
  project/.git/secdev-@@STATE_NAME@@: |
    cf026acb0000d4aa
  project/.gitignore: |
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
  project/.plan/CONTRACT.md: &id005 |
    ---
    format: 1
    contract: automatic-optimizer
    summary: Improves one function against a fixed evaluator
    unattended: true
    multi_agent: false
    label: "offset"
    ---

    # Contract: automatic optimizer

    There is one optimizer, one fixed evaluator and one score. Improve the score by improving the
    function `optimize` in `optimizer/optimizer.py`. The human opens a run with `secdev optimize start`,
    and the human closes it. While none is open, do only what the human asks, and then end your turn.

    ## The loop

    1. **Read** `PLAN.md`, `evaluator/`, the run's notes, and `research-optimize status`: the best so
       far, the budget left, and the ideas already tried. Do this again whenever your context was cut.
    2. **Make one change** in `optimizer/`, with one idea behind it. Run it yourself first if you like;
       that costs no budget and earns no score.
    3. **Try it**: `research-optimize try "the idea"` commits the change, has that commit evaluated, and
       keeps it if it improved the score or reverts it if not. If the command is cut off, call it again.
    4. **Note what it taught you** in the run's notes, above all when it failed.
    5. **Repeat. Never stop while budget remains**, and never ask whether to go on. Out of ideas, reread
       the failures, combine near misses, remove something, read a paper, or try another method.

    When the budget is spent, sum up in the notes, send that with `research-report`, and end your turn.
    You will not be prompted to go on.

    ## Integrity

    - **Edit only the optimizer and the run's notes.** The rest of the project is read-only, and the
      evaluator, metric, seeds, budget and recorded scores are frozen on the host. If the evaluator
      seems wrong, say so with `research-report`; do not exploit it.
    - **Solve the problem, not the test.** Do not store answers, recognise seeds, reach for the scorer
      or stretch the clock. The best commit is replayed on held-out seeds that you never see.
    - **The optimizer runs alone**: no network, no project, and only the image's packages, not those you
      installed. It gets its committed folder and the evaluator's arguments. What it returns is scored;
      what it prints is not.
    - **A score is what `research-optimize try` recorded.** Never invent one, or pass off a measurement
      of your own as one. A crash, timeout, NaN or missing score is a failure, never a number.
    - **A gain within the noise is no gain.** Do not send the same method to `research-optimize try`
      again in the hope of a lucky draw.
    - **On a tie, prefer the simpler code.** The same score from less code is progress, and is kept.
      Comments and docstrings do not count as code, so write them, and do not pack lines.
    - **Never lift a protection**, test it or work around it. Say what is in your way with
      `research-report`.

    ## The record

    The ledger is the record: each idea, commit and score, kept or discarded. Word each idea so that a
    stranger could tell it from the others. Leave git to `research-optimize try`, which also commits
    your notes, and do not rewrite history; discarded commits stay reachable on purpose. While a run is
    open, `LOG.md` is read-only, and your reasoning goes into `runs/run-N/notes/NOTES.md`.

    Nobody is watching the terminal. Report a clear gain or a change of strategy with `research-report`,
    in a few sentences, and attach the plot from `research-optimize status`. Give every question a
    `--default` and a `--timeout`, and read replies with `research-report --read`.

    ## Your allowance

    Look at `usage` before each long step. Near the end of the allowance, bring the record up to date,
    commit, start any long run that can go on without you, and then wait for the reset with
    `usage wait`. Waiting is part of the work; do not hurry or cut a check to get in before the limit.
  project/.plan/PLAN.md: &id004 |
    ---
    label: "offset"
    channel:
    ---

    # offset

    ## Goal

    Add ten

    ## What would count as an answer

    <!-- The result, its precision, and the check that would convince you. -->

    ## Approach

    <!-- Methods to start from, papers to read, milestones. -->

    ## Out of scope

    <!-- What the agent should leave alone, and limits on time and compute. -->
  project/.record/.gitattributes: |
    seals merge=union
  project/.record/.gitignore: |
    /local/
  project/LITERATURE.md: |
    # Literature

    <!-- Added by research-paper. Each heading starts with the paper's key in references.bib. -->
  project/LOG.md: |
    # Log

    <!-- Format 1. Oldest first; written by research-log and research-run. Closed entries never change. -->
  project/PROBLEMS.md: |
    # Problems

    ## Open questions

    <!-- One item each: what is unclear, and what would settle it. -->

    ## Dead ends

    <!-- Added by research-deadend: what was tried, why it failed, what would reopen it. -->
  project/TASKS.md: |
    # Tasks

    <!-- A checklist, the most urgent first. Tick what is done, and name its log entry. -->

    - [ ] Break the plan into first tasks
  project/code/.gitignore: |
    __pycache__/
    build/
    *.o
    *.so
    *.mod
  project/data/.gitignore: |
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
  project/draft/main.tex: |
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

    \title{offset: working notes}
    \author{}

    \begin{document}
    \maketitle

    \section{Question}

    Add ten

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
  project/evaluator/evaluate.py: |
    def evaluate(optimize, seed):
        return abs(optimize(seed) - seed - 10)
  project/evaluator/run.yaml: &id002 |
    metric: distance
    direction: minimize
    seeds: [1, 2, 3]
    held_out_seeds: 3
    time_per_evaluation: 60s
    budget: {experiments: 6, time: 1h}
    min_gain: 0.5
    memory: 400m
  project/optimizer/optimizer.py: |
    def optimize(seed):
        return seed + 6
  project/paper/.gitignore: *id001
  project/paper/main.tex: |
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

    \title{offset}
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
  project/references.bib: |
    % Added by research-paper. Entries written by hand are welcome too.
  project/runs/run-1/ledger.jsonl: &id003 |
    {"version": 1, "run": "run-1", "description": {"metric": "distance", "direction": "minimize", "seeds": [1, 2, 3], "held_out_seeds": 3, "time_per_evaluation": 60.0, "budget_experiments": 6, "budget_seconds": 3600.0, "confidence": 0.95, "min_gain": 0.5, "cpus": null, "memory": 419430400}}
    {"number": 0, "idea": "baseline", "commit": "2d58c22666e4df0b880e026ee6947b3e37c42719", "tree": "3481d2f5a62184ec073776b760853144594ca32c", "verdict": "baseline", "reason": "", "scores": [8.0, 8.0, 8.0], "size": 10, "seconds": 1.1469728289998784, "time": 1799410862.5544684, "image": "localhost/secdev/newton:7d5f40afe420e701", "score": 8.0, "kept": true}
    {"number": 1, "idea": "Add six", "commit": "c6ae512b314641021eb950c1bad32e67d0309073", "tree": "1851aae3ac3c53c48b4f0591e0fdce4e13690f0a", "verdict": "improved", "reason": "better by 4, beyond the noise of 0.5", "scores": [4.0, 4.0, 4.0], "size": 10, "seconds": 0.8396727310000642, "time": 1799410874.20339, "image": "localhost/secdev/newton:7d5f40afe420e701", "score": 4.0, "kept": true}
    {"number": 2, "idea": "Add one", "commit": "6be9c9e8d53fe2a272a74eb98fc9848a208dd91a", "tree": "b15fbcfc6c95695775dfa24185f688bf2de824df", "verdict": "worse", "reason": "worse by 5, beyond the noise of 0.5", "scores": [9.0, 9.0, 9.0], "size": 10, "seconds": 0.6451320819999182, "time": 1799410879.8479235, "image": "localhost/secdev/newton:7d5f40afe420e701", "score": 9.0, "kept": false}
    {"number": 3, "idea": "Divide by zero", "commit": "5045377750c01b587b9242a1f8d8854c01aa47ff", "tree": "e5efec8705c1eba907318cb4311da7a62c648ca2", "verdict": "failed", "reason": "on seed 1, the optimizer raised ZeroDivisionError: division by zero", "scores": [], "size": 10, "seconds": 0.24462287500000457, "time": 1799410886.6619678, "image": "localhost/secdev/newton:7d5f40afe420e701", "score": null, "kept": false}
  project/runs/run-1/notes/.gitignore: |
    /.gitignore
    /progress.png
  project/runs/run-1/notes/NOTES.md: |
    # Notes

    What each experiment taught, and what to try next. Ideas and scores are in the ledger.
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
     "token": "cf026acb0000d4aa",
     "agreed": {
      "main": "9927458f1e8625d54d090548dda872cca90d13ca"
     },
     "arrived": {
      "refs/heads/main": {
       "tip": "9927458f1e8625d54d090548dda872cca90d13ca",
       "commit": "9927458f1e8625d54d090548dda872cca90d13ca",
       "outer": "9927458f1e8625d54d090548dda872cca90d13ca",
       "ref": "refs/remotes/agent/main",
       "held": ""
      }
     },
     "standing": {
      "branch": "main",
      "agent_branch": "main",
      "state": "same",
      "commit": "9927458f1e8625d54d090548dda872cca90d13ca"
     },
     "stash": false,
     "error": "",
     "setup": "a35801e7199eeffe",
     "host_stamp": "3605e1ce1139b10d",
     "private_stamp": "b2d7e4f721a16023",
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
    9927458f1e8625d54d090548dda872cca90d13ca
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/remotes/human/main: |
    5b08d2ff392ff88aef857c487d04845301c59bde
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
      "refs/remotes/human/main": "5b08d2ff392ff88aef857c487d04845301c59bde"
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
     "suspects": {},
     "listings": {
      "": [
       1799410863113664750,
       [],
       [
        ".record",
        "code",
        "data",
        "draft",
        "evaluator",
        "optimizer",
        "paper",
        "runs"
       ]
      ],
      ".record/": [
       1799410853081559177,
       [],
       [
        "local"
       ]
      ],
      "code/": [
       1799410853022685446,
       [],
       []
      ],
      "data/": [
       1799410853024024184,
       [],
       []
      ],
      "draft/": [
       1799410853126996416,
       [],
       []
      ],
      "evaluator/": [
       1799410854012972660,
       [],
       []
      ],
      "optimizer/": [
       1799410887430434117,
       [],
       []
      ],
      "paper/": [
       1799410853209534100,
       [],
       []
      ],
      "runs/": [
       1799410863114492379,
       [],
       [
        "run-1"
       ]
      ],
      ".record/local/": [
       1799410852908868085,
       [],
       []
      ],
      "runs/run-1/": [
       1799410886669570669,
       [],
       [
        "notes"
       ]
      ],
      "runs/run-1/notes/": [
       1799410863121222413,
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
     "time": 1799410902.8846686
    }
  state/secdev/projects/@@STATE_NAME@@/notices/notices.json: |
    {
     "version": 1,
     "notices": [],
     "awaited": {
      "optimizer": {}
     }
    }
  state/secdev/projects/@@STATE_NAME@@/optimizer/command.d/seccomp.json: '{"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 1, "syscalls": [{"names": ["arch_prctl", "execve", "execveat", "exit", "exit_group",
    "fork", "getpgid", "getpgrp", "getpid", "getppid", "getsid", "gettid", "get_robust_list", "map_shadow_stack", "personality", "pidfd_open", "prctl", "restart_syscall", "rseq", "set_robust_list", "set_tid_address",
    "setpgid", "setsid", "vfork", "wait4", "waitid", "process_vm_readv", "process_vm_writev", "ptrace", "capget", "capset", "getegid", "geteuid", "getgid", "getgroups", "getresgid", "getresuid", "getuid",
    "setfsgid", "setfsuid", "setgid", "setgroups", "setregid", "setresgid", "setresuid", "setreuid", "setuid", "landlock_add_rule", "landlock_create_ruleset", "landlock_restrict_self", "seccomp", "getcpu",
    "getpriority", "getrlimit", "getrusage", "ioprio_get", "ioprio_set", "prlimit64", "sched_get_priority_max", "sched_get_priority_min", "sched_getaffinity", "sched_getattr", "sched_getparam", "sched_getscheduler",
    "sched_rr_get_interval", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler", "sched_yield", "setpriority", "setrlimit", "brk", "get_mempolicy", "madvise", "mbind", "membarrier",
    "memfd_create", "mincore", "mlock", "mlock2", "mlockall", "mmap", "mprotect", "mremap", "mseal", "msync", "munlock", "munlockall", "munmap", "pkey_alloc", "pkey_free", "pkey_mprotect", "set_mempolicy",
    "kill", "pause", "pidfd_send_signal", "rt_sigaction", "rt_sigpending", "rt_sigprocmask", "rt_sigqueueinfo", "rt_sigreturn", "rt_sigsuspend", "rt_sigtimedwait", "rt_tgsigqueueinfo", "sigaltstack", "signalfd",
    "signalfd4", "tgkill", "tkill", "alarm", "clock_getres", "clock_gettime", "clock_nanosleep", "getitimer", "gettimeofday", "nanosleep", "setitimer", "time", "timer_create", "timer_delete", "timer_getoverrun",
    "timer_gettime", "timer_settime", "timerfd_create", "timerfd_gettime", "timerfd_settime", "times", "close", "close_range", "copy_file_range", "creat", "dup", "dup2", "dup3", "fadvise64", "fallocate",
    "fcntl", "fdatasync", "flock", "fsync", "ftruncate", "io_cancel", "io_destroy", "io_getevents", "io_pgetevents", "io_setup", "io_submit", "ioctl", "lseek", "open", "openat", "openat2", "pipe", "pipe2",
    "pread64", "preadv", "preadv2", "pwrite64", "pwritev", "pwritev2", "read", "readahead", "readv", "sendfile", "splice", "sync", "sync_file_range", "syncfs", "tee", "truncate", "vmsplice", "write", "writev",
    "access", "chdir", "chmod", "chown", "faccessat", "faccessat2", "fchdir", "fchmod", "fchmodat", "fchmodat2", "fchown", "fchownat", "fgetxattr", "flistxattr", "fremovexattr", "fsetxattr", "fstat", "fstatfs",
    "futimesat", "getcwd", "getdents", "getdents64", "getxattr", "lchown", "lgetxattr", "link", "linkat", "listxattr", "llistxattr", "lremovexattr", "lsetxattr", "lstat", "mkdir", "mkdirat", "mknod", "mknodat",
    "newfstatat", "readlink", "readlinkat", "removexattr", "rename", "renameat", "renameat2", "rmdir", "setxattr", "stat", "statfs", "statx", "symlink", "symlinkat", "umask", "unlink", "unlinkat", "utime",
    "utimensat", "utimes", "epoll_create", "epoll_create1", "epoll_ctl", "epoll_pwait", "epoll_pwait2", "epoll_wait", "eventfd", "eventfd2", "futex", "futex_requeue", "futex_wait", "futex_waitv", "futex_wake",
    "inotify_add_watch", "inotify_init", "inotify_init1", "inotify_rm_watch", "poll", "ppoll", "pselect6", "select", "accept", "accept4", "bind", "connect", "getpeername", "getsockname", "getsockopt", "listen",
    "recvfrom", "recvmmsg", "recvmsg", "sendmmsg", "sendmsg", "sendto", "setsockopt", "shutdown", "socketpair", "mq_getsetattr", "mq_notify", "mq_open", "mq_timedreceive", "mq_timedsend", "mq_unlink", "msgctl",
    "msgget", "msgrcv", "msgsnd", "semctl", "semget", "semop", "semtimedop", "shmat", "shmctl", "shmdt", "shmget", "getrandom", "sysinfo", "uname"], "action": "SCMP_ACT_ALLOW"}, {"names": ["clone"], "action":
    "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": 2114060288, "valueTwo": 0}]}, {"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": "SCMP_CMP_EQ",
    "value": 1, "valueTwo": 0}]}, {"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": "SCMP_CMP_EQ", "value": 2, "valueTwo": 0}]}, {"names": ["socket"], "action": "SCMP_ACT_ALLOW",
    "args": [{"index": 0, "op": "SCMP_CMP_EQ", "value": 10, "valueTwo": 0}]}, {"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": "SCMP_CMP_EQ", "value": 16, "valueTwo": 0}]},
    {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38}]}'
  state/secdev/projects/@@STATE_NAME@@/optimizer/in-force.json: |
    {
     "version": 1,
     "run": "run-1",
     "extension": "secdev_newton.optimizer.extension:Locks",
     "what": "The optimizer's run-1 is open",
     "remedy": "Use `secdev newton`, or close it: secdev optimize finish"
    }
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/code-2d58c22666e4df0b880e026ee6947b3e37c42719.json: |
    {
     "version": 1,
     "objects": [
      "Y29tbWl0IDE2NwB0cmVlIDY0MWQ4ZTE1OGVmOTE3ZTE1YTU3OTA3ZDVlZDU0ZDg0NWI2YWNmODAKYXV0aG9yIEFnZW50IDxhZ2VudEBzZWNkZXYuaW52YWxpZD4gMTc5OTQxMDg1NSArMDAwMApjb21taXR0ZXIgQWdlbnQgPGFnZW50QHNlY2Rldi5pbnZhbGlkPiAxNzk5NDEwODU1ICswMDAwCgpPcGVuIHJ1bi0xCg==",
      "dHJlZSA3MgA0MDAwMCBldmFsdWF0b3IAOPCedZecZBXXYN6WWxDykzpvUzY0MDAwMCBvcHRpbWl6ZXIANIHS9aYhhOwHN3a3YIUxRFlMoyw=",
      "dHJlZSA0MAAxMDA2NDQgb3B0aW1pemVyLnB5APtqbP9eaFfqEsjuUPO5XRDgYotH",
      "YmxvYiA0MABkZWYgb3B0aW1pemUoc2VlZCk6CiAgICByZXR1cm4gc2VlZCArIDIK"
     ]
    }
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/code-c6ae512b314641021eb950c1bad32e67d0309073.json: |
    {
     "version": 1,
     "objects": [
      "Y29tbWl0IDIzMwB0cmVlIGE3ZTUwMmNhZWIyM2EzMTczMjIxMGM2OTUyNTUxNDQ0MzVmYjJlNTgKcGFyZW50IDE1MDA3ZmVjYjQ5NGI2MjQwODM5ZTIzMThiYTVmYmIwMDY2OTZlMzIKYXV0aG9yIEFnZW50IDxhZ2VudEBzZWNkZXYuaW52YWxpZD4gMTc5OTQxMDg2OCArMDAwMApjb21taXR0ZXIgQWdlbnQgPGFnZW50QHNlY2Rldi5pbnZhbGlkPiAxNzk5NDEwODY4ICswMDAwCgpBZGQgc2l4CgpFeHBlcmltZW50OiBydW4tMS8xCg==",
      "dHJlZSAxMDMANDAwMDAgZXZhbHVhdG9yADjwnnWXnGQV12DellsQ8pM6b1M2NDAwMDAgb3B0aW1pemVyABhRquOsPFPEi08FkeD9zk4TaQ8KNDAwMDAgcnVucwAl+DZUJnjv/v/5bfGpFVWYwSaJXQ==",
      "dHJlZSA0MAAxMDA2NDQgb3B0aW1pemVyLnB5AJeZUAwzFC9hyreBLzF4Tot8spN5",
      "YmxvYiA0MABkZWYgb3B0aW1pemUoc2VlZCk6CiAgICByZXR1cm4gc2VlZCArIDYK"
     ]
    }
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/evaluator/evaluate.py: |
    def evaluate(optimize, seed):
        return abs(optimize(seed) - seed - 10)
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/evaluator/run.yaml: *id002
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/frozen.json: |
    {
     "version": 1,
     "image": "newton",
     "cpus": 1.0,
     "memory": 419430400,
     "gpus": null
    }
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/held-out/data/seeds.txt: |
    101
    102
    103
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/held-out/evaluate.py: |
    def evaluate(optimize, seed):
        return abs(optimize(seed) - seed - 10)
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/held-out/run.yaml: *id002
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/held-out.json: |
    {
     "version": 1,
     "seeds": [
      101,
      102,
      103
     ],
     "source": "@@DIRECTORY@@/held-out"
    }
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/ledger.jsonl: *id003
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/verified.json: |
    {
     "version": 1,
     "holds": true,
     "reason": "better by 4, beyond the noise of 0.5",
     "best": {
      "number": 1,
      "commit": "c6ae512b314641021eb950c1bad32e67d0309073",
      "scores": [
       4.0,
       4.0,
       4.0
      ],
      "failure": null
     },
     "baseline": {
      "number": 0,
      "commit": "2d58c22666e4df0b880e026ee6947b3e37c42719",
      "scores": [
       8.0,
       8.0,
       8.0
      ],
      "failure": null
     },
     "seeds": [
      101,
      102,
      103
     ],
     "time": 1799410901.6331005
    }
  state/secdev/projects/@@STATE_NAME@@/options.json: |
    {
     "version": 1,
     "cpus": null,
     "memory": null,
     "gpus": null,
     "mounts": [],
     "env": [],
     "allow": [],
     "network": "none",
     "sign_in": "shared"
    }
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122052.873633Z_13bcb5fa6f532760_PLAN.md: *id004
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122052.896375Z_0e2d80f97769b11d_CONTRACT.md: *id005
  state/secdev/projects/@@STATE_NAME@@/project.json: |
    {
     "version": 1,
     "root": "@@DIRECTORY@@/project"
    }
databases: {}
symlinks:
  project/CONTRACT.md: .plan/CONTRACT.md
  project/PLAN.md: .plan/PLAN.md
modes:
  project/.plan/.gitignore: '444'
  project/.plan/.sealed: '444'
  project/.plan/CONTRACT.md: '444'
  project/.plan/PLAN.md: '444'
  project/runs/run-1/ledger.jsonl: '444'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: '755'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: '755'
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/evaluator/evaluate.py: '444'
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/evaluator/run.yaml: '444'
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/held-out/data/seeds.txt: '444'
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/held-out/evaluate.py: '444'
  state/secdev/projects/@@STATE_NAME@@/optimizer/run-1/held-out/run.yaml: '444'
git_objects:
  project/.git:
    tree 021ef2c6e2d8a838fd2ff3fbf636379b80072485: |
      100644 6947a6ac00951a3ba9de159bd8ccf9f645f18d76 NOTES.md
    commit 15007fecb494b6240839e2318ba5fbb006696e32: &id006 |
      tree 29af46350c1db6e0fc2a1232bd16722e600727e1
      parent 2d58c22666e4df0b880e026ee6947b3e37c42719
      author Agent <agent@secdev.invalid> 1799410867 +0000
      committer Agent <agent@secdev.invalid> 1799410867 +0000

      Add to the notes of run-1
    tree 1851aae3ac3c53c48b4f0591e0fdce4e13690f0a: |
      100644 9799500c33142f61cab7812f31784e8b7cb29379 optimizer.py
    tree 25f836542678effefff96df1a9155598c126895d: |
      40000 69e5a663c55e4a398eca681901b4dbb3c3027880 run-1
    tree 29af46350c1db6e0fc2a1232bd16722e600727e1: &id007 |
      40000 38f09e75979c6415d760de965b10f2933a6f5336 evaluator
      40000 3481d2f5a62184ec073776b760853144594ca32c optimizer
      40000 25f836542678effefff96df1a9155598c126895d runs
    blob 29d0ad649e04ac912f513646ab82580bc60b5b0f: |
      def evaluate(optimize, seed):
          return abs(optimize(seed) - seed - 10)
    commit 2d58c22666e4df0b880e026ee6947b3e37c42719: &id008 |
      tree 641d8e158ef917e15a57907d5ed54d845b6acf80
      author Agent <agent@secdev.invalid> 1799410855 +0000
      committer Agent <agent@secdev.invalid> 1799410855 +0000

      Open run-1
    tree 3481d2f5a62184ec073776b760853144594ca32c: |
      100644 fb6a6cff5e6857ea12c8ee50f3b95d10e0628b47 optimizer.py
    blob 35e56304e0c174c55f90e07f0fe1faf678e03257: |
      def optimize(seed):
          return seed + 1
    tree 38f09e75979c6415d760de965b10f2933a6f5336: |
      100644 29d0ad649e04ac912f513646ab82580bc60b5b0f evaluate.py
      100644 f2946eab2bf8f6e9db19e728703c4897f7272573 run.yaml
    commit 5045377750c01b587b9242a1f8d8854c01aa47ff: &id009 |
      tree 8e58806559c9bda31d316692f34f79bd4efe9969
      parent 5b08d2ff392ff88aef857c487d04845301c59bde
      author Agent <agent@secdev.invalid> 1799410886 +0000
      committer Agent <agent@secdev.invalid> 1799410886 +0000

      Divide by zero

      Experiment: run-1/3
    commit 5b08d2ff392ff88aef857c487d04845301c59bde: &id010 |
      tree a7e502caeb23a31732210c695255144435fb2e58
      parent 6be9c9e8d53fe2a272a74eb98fc9848a208dd91a
      author Agent <agent@secdev.invalid> 1799410881 +0000
      committer Agent <agent@secdev.invalid> 1799410881 +0000

      Revert experiment 2

      worse: worse by 5, beyond the noise of 0.5
    blob 62c4d22b40f0078dffd92e71a7091d9a621ff68d: |
      def optimize(seed):
          return seed / 0
    tree 641d8e158ef917e15a57907d5ed54d845b6acf80: |
      40000 38f09e75979c6415d760de965b10f2933a6f5336 evaluator
      40000 3481d2f5a62184ec073776b760853144594ca32c optimizer
    blob 6947a6ac00951a3ba9de159bd8ccf9f645f18d76: |
      # Notes

      What each experiment taught, and what to try next. Ideas and scores are in the ledger.
    tree 69e5a663c55e4a398eca681901b4dbb3c3027880: |
      40000 021ef2c6e2d8a838fd2ff3fbf636379b80072485 notes
    commit 6be9c9e8d53fe2a272a74eb98fc9848a208dd91a: &id011 |
      tree 9eca2ab10d3df6fcfc978d06872aa2d2d2eabcd3
      parent c6ae512b314641021eb950c1bad32e67d0309073
      author Agent <agent@secdev.invalid> 1799410879 +0000
      committer Agent <agent@secdev.invalid> 1799410879 +0000

      Add one

      Experiment: run-1/2
    tree 8e58806559c9bda31d316692f34f79bd4efe9969: &id012 |
      40000 38f09e75979c6415d760de965b10f2933a6f5336 evaluator
      40000 e5efec8705c1eba907318cb4311da7a62c648ca2 optimizer
      40000 25f836542678effefff96df1a9155598c126895d runs
    blob 9799500c33142f61cab7812f31784e8b7cb29379: |
      def optimize(seed):
          return seed + 6
    commit 9927458f1e8625d54d090548dda872cca90d13ca: &id013 |
      tree a7e502caeb23a31732210c695255144435fb2e58
      parent 5045377750c01b587b9242a1f8d8854c01aa47ff
      author Agent <agent@secdev.invalid> 1799410887 +0000
      committer Agent <agent@secdev.invalid> 1799410887 +0000

      Revert experiment 3

      failed: on seed 1, the optimizer raised ZeroDivisionError: division by zero
    tree 9eca2ab10d3df6fcfc978d06872aa2d2d2eabcd3: &id014 |
      40000 38f09e75979c6415d760de965b10f2933a6f5336 evaluator
      40000 b15fbcfc6c95695775dfa24185f688bf2de824df optimizer
      40000 25f836542678effefff96df1a9155598c126895d runs
    tree a7e502caeb23a31732210c695255144435fb2e58: &id015 |
      40000 38f09e75979c6415d760de965b10f2933a6f5336 evaluator
      40000 1851aae3ac3c53c48b4f0591e0fdce4e13690f0a optimizer
      40000 25f836542678effefff96df1a9155598c126895d runs
    tree b15fbcfc6c95695775dfa24185f688bf2de824df: |
      100644 35e56304e0c174c55f90e07f0fe1faf678e03257 optimizer.py
    commit c6ae512b314641021eb950c1bad32e67d0309073: &id016 |
      tree a7e502caeb23a31732210c695255144435fb2e58
      parent 15007fecb494b6240839e2318ba5fbb006696e32
      author Agent <agent@secdev.invalid> 1799410868 +0000
      committer Agent <agent@secdev.invalid> 1799410868 +0000

      Add six

      Experiment: run-1/1
    tree e5efec8705c1eba907318cb4311da7a62c648ca2: |
      100644 62c4d22b40f0078dffd92e71a7091d9a621ff68d optimizer.py
    blob f2946eab2bf8f6e9db19e728703c4897f7272573: *id002
    blob fb6a6cff5e6857ea12c8ee50f3b95d10e0628b47: |
      def optimize(seed):
          return seed + 2
  state/secdev/projects/@@STATE_NAME@@/git/private:
    tree 021ef2c6e2d8a838fd2ff3fbf636379b80072485: |
      100644 6947a6ac00951a3ba9de159bd8ccf9f645f18d76 NOTES.md
    commit 15007fecb494b6240839e2318ba5fbb006696e32: *id006
    tree 1851aae3ac3c53c48b4f0591e0fdce4e13690f0a: |
      100644 9799500c33142f61cab7812f31784e8b7cb29379 optimizer.py
    tree 25f836542678effefff96df1a9155598c126895d: |
      40000 69e5a663c55e4a398eca681901b4dbb3c3027880 run-1
    tree 29af46350c1db6e0fc2a1232bd16722e600727e1: *id007
    blob 29d0ad649e04ac912f513646ab82580bc60b5b0f: |
      def evaluate(optimize, seed):
          return abs(optimize(seed) - seed - 10)
    commit 2d58c22666e4df0b880e026ee6947b3e37c42719: *id008
    tree 3481d2f5a62184ec073776b760853144594ca32c: |
      100644 fb6a6cff5e6857ea12c8ee50f3b95d10e0628b47 optimizer.py
    blob 35e56304e0c174c55f90e07f0fe1faf678e03257: |
      def optimize(seed):
          return seed + 1
    tree 38f09e75979c6415d760de965b10f2933a6f5336: |
      100644 29d0ad649e04ac912f513646ab82580bc60b5b0f evaluate.py
      100644 f2946eab2bf8f6e9db19e728703c4897f7272573 run.yaml
    commit 5045377750c01b587b9242a1f8d8854c01aa47ff: *id009
    commit 5b08d2ff392ff88aef857c487d04845301c59bde: *id010
    blob 62c4d22b40f0078dffd92e71a7091d9a621ff68d: |
      def optimize(seed):
          return seed / 0
    tree 641d8e158ef917e15a57907d5ed54d845b6acf80: |
      40000 38f09e75979c6415d760de965b10f2933a6f5336 evaluator
      40000 3481d2f5a62184ec073776b760853144594ca32c optimizer
    blob 6947a6ac00951a3ba9de159bd8ccf9f645f18d76: |
      # Notes

      What each experiment taught, and what to try next. Ideas and scores are in the ledger.
    tree 69e5a663c55e4a398eca681901b4dbb3c3027880: |
      40000 021ef2c6e2d8a838fd2ff3fbf636379b80072485 notes
    commit 6be9c9e8d53fe2a272a74eb98fc9848a208dd91a: *id011
    tree 8e58806559c9bda31d316692f34f79bd4efe9969: *id012
    blob 9799500c33142f61cab7812f31784e8b7cb29379: |
      def optimize(seed):
          return seed + 6
    commit 9927458f1e8625d54d090548dda872cca90d13ca: *id013
    tree 9eca2ab10d3df6fcfc978d06872aa2d2d2eabcd3: *id014
    tree a7e502caeb23a31732210c695255144435fb2e58: *id015
    tree b15fbcfc6c95695775dfa24185f688bf2de824df: |
      100644 35e56304e0c174c55f90e07f0fe1faf678e03257 optimizer.py
    commit c6ae512b314641021eb950c1bad32e67d0309073: *id016
    tree e5efec8705c1eba907318cb4311da7a62c648ca2: |
      100644 62c4d22b40f0078dffd92e71a7091d9a621ff68d optimizer.py
    blob f2946eab2bf8f6e9db19e728703c4897f7272573: *id002
    blob fb6a6cff5e6857ea12c8ee50f3b95d10e0628b47: |
      def optimize(seed):
          return seed + 2
empty_directories:
- project/.git/branches
- project/.git/refs/tags
- state/secdev/credentials
- state/secdev/projects/@@STATE_NAME@@/git/nothing
- state/secdev/projects/@@STATE_NAME@@/git/private/refs/tags
