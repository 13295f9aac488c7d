# The keys are described in docs/administration.md.
version: 1
summary: Debian 13 with the agent CLIs, tmux, git, Python and Node
parent: debian
python_version: 3.14.8 # h5py has no build for 3.15

apt:
  - ca-certificates
  - curl
  - file
  - git
  - git-lfs
  - jq
  - less
  - nano
  - ncurses-term # the entries of terminals such as kitty, foot and alacritty
  - openssh-client
  - patch
  - procps
  - python3-venv
  - ripgrep
  - rsync
  - tmux
  - tzdata
  - tzdata-legacy # the agent CLIs print reset times in zones such as Asia/Calcutta
  - unzip
  - vim-tiny
  - xz-utils

python:
  - pip==26.3.1
  - uv==0.14.1

conda:
  - micromamba==2.9.0
  - nodejs==26.10.0

npm:
  - "@anthropic-ai/claude-code@2.1.361"
  - "@google/gemini-cli@0.72.0"
  - "@openai/codex@0.182.0"
  - opencode-ai@1.19.6

npm_without: # 214 MB each. On a processor without AVX2, OpenCode fetches the first by itself.
  - opencode-linux-x64-baseline
  - opencode-linux-x64-baseline-musl
  - opencode-linux-x64-musl
  - opencode-linux-arm64-musl

runtime:
  - bibtexparser==2.1.0 # 2.2 needs an unreleased pylatexenc
  - httpx==0.29.0
  - inotify-simple==2.0.1
  - jinja2==3.1.6
  - markdown-it-py==4.4.0
  - msgspec==0.23.0
  - psutil==7.2.2
  - pylatexenc==2.11
  - pyyaml==6.0.5
  - typer==0.37.1

code: [secdev]

environment:
  LANG: C.UTF-8
  EDITOR: nano
  # What the agent installs goes to its home, which lasts as long as the project.
  VIRTUAL_ENV: /home/secdev/.venv
  NPM_CONFIG_PREFIX: /home/secdev/.local
  NPM_CONFIG_GLOBALCONFIG: /etc/npmrc
  MAMBA_ROOT_PREFIX: /home/secdev/.conda
  # Every client trusts this one bundle, so mounting the host's over it is enough.
  SSL_CERT_FILE: /etc/ssl/certs/ca-certificates.crt
  REQUESTS_CA_BUNDLE: /etc/ssl/certs/ca-certificates.crt
  NODE_EXTRA_CA_CERTS: /etc/ssl/certs/ca-certificates.crt
  MAMBA_SSL_VERIFY: /etc/ssl/certs/ca-certificates.crt

commands:
  host_info:
    run: secdev.guest.commands.host_info:main
    purpose: the CPUs, memory, disk and GPUs that this sandbox may really use
  usage:
    run: secdev.guest.commands.usage:main
    purpose: how much of the model allowance is left, and when it resets
  snapshot:
    run: secdev.guest.commands.snapshot:main
    purpose: restores files that you deleted or overwrote, from the host's snapshots
  agent_monitor:
    run: secdev.guest.monitor.cli:main
    purpose: keeps agents in tmux working across usage resets and crashes

services:
  - secdev.features.plan.service:PlanService
  - secdev.features.egress.service:EgressService
  - secdev.features.git_sync.service:GitSyncService
  - secdev.features.protected_files.service:ProtectedFilesService
  - secdev.features.agents.service:AgentService
  - secdev.features.snapshots.service:SnapshotService

extensions:
  # First, so that one which the user's git runs stays read-only.
  - secdev.features.protected_files.virtual_environments:VirtualEnvironmentExtension
  - secdev.features.plan.extension:PlanExtension
  - secdev.features.egress.extension:EgressExtension
  - secdev.features.git_sync.extension:GitSyncExtension
  - secdev.features.protected_files.extension:ProtectedFilesExtension
  - secdev.features.agents.extension:AgentExtension
  - secdev.features.snapshots.extension:SnapshotExtension

hosts:
  # Claude Code: the model API, token refresh, sign-in
  - api.anthropic.com
  - platform.claude.com
  - claude.ai
  - claude.com
  # Codex
  - api.openai.com
  - auth.openai.com
  - chatgpt.com
  # OpenCode, and its list of models
  - opencode.ai
  - models.opencode.ai
  # Gemini CLI
  - generativelanguage.googleapis.com
  - cloudcode-pa.googleapis.com
  - oauth2.googleapis.com
  - accounts.google.com
  # Literature. Asked for a citation, doi.org redirects to the agency that registered the DOI.
  - arxiv.org
  - export.arxiv.org
  - doi.org
  - api.crossref.org
  - data.crossref.org
  - api.datacite.org
  - data.crosscite.org
