#!/bin/bash
# Installs one manifest's packages, as root in a container of the parent image.
# /mnt/spec lists the packages. /mnt/settings holds the host's proxy, CA bundle and credentials,
# which are mounted and so reach no layer. Lines that start with "==> " are shown as progress.
set -euo pipefail
shopt -s nullglob
export PATH=/opt/secdev-python/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/opt/conda/bin
export HOME=/tmp/home LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive
mkdir -p "$HOME"
cd /tmp
source /mnt/settings/environment.sh
source /mnt/recipe/debian.sh
source /mnt/recipe/languages.sh

wanted() { [[ -s /mnt/spec/$1 ]]; }

in_background() {
    "$@" &
    jobs_running+=("$!")
}

await_background() {
    for job in "${jobs_running[@]}"; do wait "$job"; done
    jobs_running=()
}

jobs_running=()
cp -r /mnt/settings/public/. /
prepare_debian
if wanted prepare.sh; then
    bash -euo pipefail /mnt/spec/prepare.sh
fi
if wanted python || wanted python_version || wanted runtime_version || wanted conda || wanted npm; then
    bootstrap_installers
fi

# Each installer keeps about one core busy, so they run side by side.
in_background install_debian_packages
in_background install_conda_then_npm
install_interpreters
if wanted apt; then
    UV_NO_BUILD=1 install_python_packages &
    from_wheels=$!
    await_background
    # A package without a wheel may need this manifest's compilers.
    if ! wait "$from_wheels"; then install_python_packages; fi
else
    in_background install_python_packages
    await_background
fi

echo "==> Finishing"
link_python_scripts
if [[ $(type -P pip npm micromamba | wc -l) == 3 ]] &&
    [[ -n ${bootstrapping-} || -d /mnt/settings/public/etc ]]; then
    in_background python3 /mnt/recipe/registry_hosts.py /mnt/results/hosts.json
fi
if wanted setup.sh; then
    in_background bash -euo pipefail /mnt/spec/setup.sh
fi
await_background
link_python_scripts # of what setup.sh has installed
rm -rf /var/lib/apt/lists/* /var/cache/debconf/*-old /var/lib/dpkg/*-old /var/log/apt /var/log/*.log
find /tmp -mindepth 1 -delete
