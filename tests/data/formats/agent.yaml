generated_at: 1799410880
outputs:
  secdev status --json:
    project: '@@DIRECTORY@@/project'
    exists: true
    image: base
    running: false
    flags: --network none --env ANTHROPIC_BASE_URL --env GOOGLE_GEMINI_BASE_URL
    last_stop: It was stopped with `secdev stop`.
    state_folder: '@@DIRECTORY@@/state/secdev/projects/@@STATE_NAME@@'
    plan:
      proposals: []
    network:
      mode: none
      allow: []
      refused:
      - host: api.anthropic.com
        port: 443
        count: 1
        last: 1799410858.519601
        reason: the network is off
        command: secdev allow --network listed api.anthropic.com
    git:
      branch: main
      agent_branch: main
      state: empty
      error: null
      held: {}
      refs: {}
      pending: false
    host_files: {}
    agents:
    - name: solver
      cli: claude
      model: model-7
      running: false
      state: stopped
      reason: '`secdev resume` continues it'
      resets_at: null
      next_step_at: null
      turns: 1
      max_turns: 9
      until: null
      allowance:
        read_at: '2027-01-08T12:21:15+00:00'
        age_seconds: 4
        windows:
        - name: 5-hour
          used_percent: 42.0
          resets_at: '2027-01-08T15:20:47+00:00'
        - name: 7-day
          used_percent: 7.0
          resets_at: '2027-01-13T12:20:47+00:00'
      last_log_entry: null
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
    3636a46afa0999ee
  project/.plan/.gitignore: |
    # secdev mounts this folder read-only. While it holds an ignored file, git never removes it.
    /.*
  project/.plan/.sealed: ''
  project/.plan/CONTRACT.md: |
    ---
    contract: guided-researcher
    unattended: false
    ---
    Work.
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
     "token": "3636a46afa0999ee",
     "agreed": {},
     "arrived": {},
     "standing": {
      "branch": "main",
      "agent_branch": "main",
      "state": "empty"
     },
     "stash": false,
     "error": "",
     "setup": "bd4faec4a2c8b6df",
     "host_stamp": "b896d663c281abf8",
     "private_stamp": "fc15e31e7d36cb49",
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
      "image": "localhost/secdev/base:6ce9855528b0baac",
      "shallow": ""
     },
     "branch": "main"
    }
  state/secdev/projects/@@STATE_NAME@@/home/.claude/projects/@@PROJECT_SLUG@@/e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7.jsonl: |
    {"parentUuid": null, "isSidechain": false, "promptId": "ab84b8f6-8b00-4480-91cb-b24ac3c383bb", "type": "user", "message": {"role": "user", "content": "Find the critical field."}, "uuid": "f8de9715-ffb7-43b7-8023-7f0fa1147b42", "timestamp": "2027-01-08T12:21:07.838Z", "permissionMode": "bypassPermissions", "origin": {"kind": "human"}, "promptSource": "typed", "turnOrigin": "human", "turnPromptId": "ab84b8f6-8b00-4480-91cb-b24ac3c383bb", "turnPosition": {"promptIndex": 1, "turnIndex": 1}, "userType": "external", "entrypoint": "cli", "sessionId": "e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7", "version": "2.1.358", "gitBranch": "main"}
    {"parentUuid": "f8de9715-ffb7-43b7-8023-7f0fa1147b42", "isSidechain": false, "message": {"id": "msg_1567cce2677547bab1b6290bc4be3c71", "type": "message", "role": "assistant", "model": "model-7", "content": [{"type": "text", "text": "The critical field is 1."}], "stop_reason": "end_turn", "usage": {"input_tokens": 10, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 5, "output_tokens_details": {"thinking_tokens": 0}, "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0}, "service_tier": "standard", "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0}, "inference_geo": "", "iterations": [], "speed": "standard", "fallback_credit": null}, "stop_details": null}, "apiBlockIndex": 0, "requestRef": "cdf9331a-45a3-4a4e-af2f-88af53887ed0", "requestedModel": "model-7", "promptCacheRequested": "1h", "type": "assistant", "uuid": "04537eeb-d97a-44af-9e8d-66e1835e0a92", "timestamp": "2027-01-08T12:21:13.421Z", "effort": "high", "perTurnEffort": null, "madeBy": "model", "session_id": "e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7", "userType": "external", "entrypoint": "cli", "sessionId": "e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7", "version": "2.1.358", "gitBranch": "main"}
  state/secdev/projects/@@STATE_NAME@@/home/.secdev/agents/solver/journal.log: |
    2027-01-08 12:20:51Z monitor  a new run
    2027-01-08 12:20:52Z monitor  starting
    2027-01-08 12:21:07Z prompt   Find the critical field.
    2027-01-08 12:21:10Z monitor  working
    2027-01-08 12:21:13Z said     The critical field is 1.
    2027-01-08 12:21:17Z monitor  idle: it ended its turn; under this contract, you prompt it
  state/secdev/projects/@@STATE_NAME@@/home/.secdev/agents/solver/memory.json: |
    {
     "version": 1,
     "run": "c3f03c1f-8e80-4d3c-a6db-cec1b3ae20cb",
     "opening": null,
     "conversation": "e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7",
     "resumable": true,
     "transcript": "/home/secdev/.claude/projects/@@PROJECT_SLUG@@/e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7.jsonl",
     "offset": 1876,
     "phase": "finished",
     "since": 1799410875.453,
     "message": "",
     "resets_at": null,
     "windows": [],
     "compacting": false,
     "left_alone": true,
     "turns": 1,
     "turn_began": 1799410867.838,
     "tool_calls": 0,
     "barren_turns": 1,
     "failures": 0,
     "overflows": 0,
     "crashes": 0,
     "untaken": 0,
     "untaken_at": 0,
     "prompts": 0,
     "typed": "",
     "typed_notice": 0,
     "heard": 1799410850018808910,
     "alarm": "",
     "resumed_at": 0
    }
  state/secdev/projects/@@STATE_NAME@@/home/.secdev/agents/solver/monitor.err: ''
  state/secdev/projects/@@STATE_NAME@@/home/.secdev/agents/solver/orders.json: |
    {
     "version": 1,
     "name": "solver",
     "cli": "claude",
     "prompt": "Find the critical field.",
     "model": "model-7",
     "detached": true,
     "until": null,
     "max_turns": 9,
     "paused": false,
     "ending": null,
     "resumed_at": 0
    }
  state/secdev/projects/@@STATE_NAME@@/home/.secdev/agents/solver/session.json: |
    {
     "version": 1,
     "conversation": "e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7",
     "transcript": "/home/secdev/.claude/projects/@@PROJECT_SLUG@@/e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7.jsonl",
     "offset": 0,
     "background": []
    }
  state/secdev/projects/@@STATE_NAME@@/home/.secdev/agents/solver/status.json: |
    {
     "version": 1,
     "cli": "claude",
     "model": "model-7",
     "state": "idle",
     "reason": "it ended its turn; under this contract, you prompt it",
     "resets_at": null,
     "next_step_at": null,
     "turns": 1,
     "max_turns": 9,
     "until": null,
     "allowance": [
      1799410875.3157425,
      [
       [
        300,
        42.0,
        1799421647.0
       ],
       [
        10080,
        7.0,
        1799842847.0
       ]
      ]
     ],
     "resumed_at": 0
    }
  state/secdev/projects/@@STATE_NAME@@/home/.secdev/claude-allowance.json: |
    {
     "version": 1,
     "reading": [
      1799410875.3157425,
      [
       [
        300,
        42.0,
        1799421647.0
       ],
       [
        10080,
        7.0,
        1799842847.0
       ]
      ]
     ],
     "sessions": {
      "e7a34f2f-a9c9-44e7-8ac7-cacf398dcbb7": [
       1922,
       [
        [
         300,
         42.0,
         1799421647.0
        ],
        [
         10080,
         7.0,
         1799842847.0
        ]
       ]
      ]
     }
    }
  state/secdev/projects/@@STATE_NAME@@/host-files.json: |
    {
     "version": 1,
     "suspects": {},
     "listings": {
      "": [
       1799410840805857945,
       [],
       []
      ]
     }
    }
  state/secdev/projects/@@STATE_NAME@@/last-run.json: |
    {
     "version": 1,
     "image": "base",
     "reason": "It was stopped with `secdev stop`.",
     "expected": true,
     "time": 1799410879.1131635
    }
  state/secdev/projects/@@STATE_NAME@@/options.json: |
    {
     "version": 1,
     "cpus": null,
     "memory": null,
     "gpus": null,
     "mounts": [],
     "env": [
      "ANTHROPIC_BASE_URL",
      "GOOGLE_GEMINI_BASE_URL"
     ],
     "allow": [],
     "network": "none",
     "sign_in": "shared"
    }
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122040.766922Z_fe1c6d4c4839e0be_CONTRACT.md: |
    ---
    contract: guided-researcher
    unattended: false
    ---
    Work.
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
       "api.anthropic.com",
       443,
       "off",
       1,
       1799410858.519601
      ]
     ]
    }
databases: {}
symlinks:
  project/CONTRACT.md: .plan/CONTRACT.md
modes:
  project/.plan/.gitignore: '444'
  project/.plan/.sealed: '444'
  project/.plan/CONTRACT.md: '444'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: '755'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: '755'
git_objects:
  project/.git: {}
  state/secdev/projects/@@STATE_NAME@@/git/private: {}
empty_directories:
- project/.git/branches
- project/.git/refs/heads
- project/.git/refs/tags
- state/secdev/projects/@@STATE_NAME@@/git/nothing
- state/secdev/projects/@@STATE_NAME@@/git/private/refs/heads
- state/secdev/projects/@@STATE_NAME@@/git/private/refs/tags
- state/secdev/projects/@@STATE_NAME@@/notices
