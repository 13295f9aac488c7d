#!/bin/sh
# Usage: ./bootstrap.sh CMD [ARG...]
# Installs what secdev needs and this machine lacks, then runs CMD with secdev on PATH.
set -eu

checkout=$(cd "$(dirname "$0")" && pwd)
venv=$checkout/.venv

say() { printf 'bootstrap: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null 2>&1; }

case ${1:-} in
-h | --help)
    echo "Usage: ./bootstrap.sh CMD [ARG...]    for example: ./bootstrap.sh secdev doctor"
    echo "Installs what secdev needs and this machine lacks, then runs CMD with secdev on PATH."
    exit
    ;;
esac

python_version=$(cat "$checkout/.python-version")
own_python=$checkout/.python # used only where the machine has none of that version

find_python() {
    for python in "python$python_version" python3 "$own_python/bin/python3"; do
        "$python" -Ic 'import sys, ensurepip; sys.exit("%d.%d" % sys.version_info[:2] != sys.argv[1])' \
            "$python_version" 2>/dev/null && return
    done
    return 1
}

# As in an image build: pip fetches py-rattler, which installs conda-forge's build.
install_python() {
    say "installing Python $python_version from conda-forge into $own_python"
    installer=$(mktemp -d)
    /usr/bin/python3 -Im venv "$installer"
    "$installer/bin/pip" install --quiet --requirement "$checkout/images/recipes/tools/bootstrap.lock"
    echo "python=$python_version" |
        "$installer/bin/python" -I "$checkout/images/recipes/tools/conda_bootstrap.py" "$own_python"
    rm -rf "$installer"
}

# The tests cover both engines, whichever of them secdev would choose, and need more programs.
runs_tests=
if [ "${1:-}" = invoke ]; then
    for argument; do
        case $argument in test | bench | testbed) runs_tests=yes ;; esac
    done
fi

missing=
need() { missing="$missing $*"; }

find_python || /usr/bin/python3 -Ic 'import ensurepip' 2>/dev/null || need python3-venv
have git || need git
have ssh || need openssh-client
[ -e /etc/ssl/certs/ca-certificates.crt ] || ! have apt-get || need ca-certificates
docker version >/dev/null 2>&1 && docker_answers=yes || docker_answers=
if [ -n "$runs_tests" ] || [ "${SECDEV_ENGINE:-}" = podman ] || [ -z "$docker_answers" ]; then
    # With fuse-overlayfs present, older versions of Podman choose fast storage by themselves.
    have podman || need podman runc fuse-overlayfs slirp4netns
    # Run as root, the tests also use Podman as an ordinary user.
    have newuidmap || { [ "$(id -u)" = 0 ] && [ -z "$runs_tests" ]; } || need uidmap
fi
if [ -n "$runs_tests" ]; then
    # Only root can start the tests' own dockerd.
    [ -n "$docker_answers" ] || have dockerd || [ "$(id -u)" != 0 ] || need docker.io
    for package in docker-registry fuse-overlayfs git-annex git-crypt git-lfs rsync slirp4netns tmux; do
        have "$package" || need "$package"
    done
    [ -e /sbin/mkfs.xfs ] || need xfsprogs
fi
if have apt-get; then # elsewhere, builds pull the Debian root instead
    have mmdebstrap || need mmdebstrap
    [ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || need debian-archive-keyring
fi

if [ -n "$missing" ]; then
    if ! have apt-get; then
        say "this is not Debian or Ubuntu. Install your system's packages for these, then run me again:$missing"
        exit 1
    fi
    sudo=
    if [ "$(id -u)" != 0 ]; then
        have sudo || { say "ask an admin to run: apt-get install$missing"; exit 1; }
        sudo=sudo
    fi
    say "installing with ${sudo:+sudo }apt-get:$missing"
    $sudo apt-get update -qq >&2 || say "some package lists could not be updated; trying with the others"
    # shellcheck disable=SC2086 # a list of names
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing </dev/null >/dev/null
fi
if ! find_python; then
    install_python >&2
    find_python || { say "secdev needs Python $python_version. Install it, then run me again."; exit 1; }
fi

inputs=$(cat "$checkout/.python-version" "$checkout/pyproject.toml" "$checkout/requirements-dev.txt" | sha256sum)
if [ "$(cat "$venv/.inputs" 2>/dev/null)" != "$checkout $inputs" ]; then
    say "installing secdev and its development tools into $venv"
    "$python" -Im venv --clear "$venv"
    "$venv/bin/pip" install --quiet --require-hashes --requirement "$checkout/requirements-dev.txt" >&2
    "$venv/bin/pip" install --quiet --no-deps --editable "$checkout" >&2
    "$venv/bin/python" -Im compileall -q "$checkout/runtime" "$checkout/newton" "$checkout/einstein"
    echo "$checkout $inputs" >"$venv/.inputs"
fi

[ $# -gt 0 ] || { say "ready. Put $venv/bin on your PATH, or run: ./bootstrap.sh secdev --help"; exit; }
PATH=$venv/bin:$PATH exec "$@"
