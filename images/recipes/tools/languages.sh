# Python, conda and npm packages. Sourced by run.sh.

export UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=hardlink
INTERPRETERS=/opt/secdev-python

# The first layer has neither uv nor micromamba, so pip fetches uv and py-rattler into /tmp.
bootstrap_installers() {
    if command -v uv >/dev/null && command -v micromamba >/dev/null; then return; fi
    echo "==> Installing Python"
    refresh_debian_index
    apt_get install ca-certificates python3-venv
    export PATH=$PATH:/tmp/bootstrap/bin
    bootstrapping=yes
}

# Called by each installer that needs them; the first does the work, beside apt.
await_installers() {
    [[ -n ${bootstrapping-} ]] || return 0
    (
        flock 9
        [[ -d /tmp/bootstrap ]] ||
            /usr/bin/python3 "$(echo /usr/share/python-wheels/pip-*.whl)/pip" install --no-compile \
                --target /tmp/bootstrap --root-user-action ignore --disable-pip-version-check \
                --requirement /mnt/recipe/bootstrap.lock
    ) 9>/tmp/bootstrap.turn
}

uv_install() {
    local list=/mnt/spec/$1
    shift
    if [[ -e $list.lock ]]; then
        uv pip install --require-hashes --requirements "$list.lock" "$@"
    else
        uv pip install --requirements "$list" "$@"
    fi
}

# Usage: install_conda_packages PREFIX <SPECS
install_conda_packages() {
    await_installers
    if [[ -z ${bootstrapping-} ]]; then
        local specs
        mapfile -t specs
        mkdir -p "$1/conda-meta"
        MAMBA_ROOT_PREFIX=/tmp/conda micromamba install --yes --prefix "$1" \
            --freeze-installed --channel conda-forge "${specs[@]}"
    else
        PYTHONPATH=/tmp/bootstrap /usr/bin/python3 /mnt/recipe/conda_bootstrap.py "$1"
    fi
}

# Usage: install_interpreter VERSION. Sets $prefix.
install_interpreter() {
    prefix=$INTERPRETERS/${1%.*}
    [[ ! -d $prefix ]] || return 0
    echo "==> Installing Python $1"
    install_conda_packages "$prefix" <<<"python==$1"
    # Extensions are built with Debian's compilers, for which conda's linker finds no libraries.
    rm -rf "$prefix"/{compiler_compat/ld,share/doc,share/man,lib/*.a,lib/python3*/test}
}

# Debian's own Python is too old. It stays for the Debian packages that depend on it.
install_interpreters() {
    local prefix
    if wanted runtime_version && [[ ! -d /opt/secdev/lib ]]; then
        install_interpreter "$(</mnt/spec/runtime_version)"
        "$prefix/bin/python3" -m venv --without-pip /opt/secdev
        compile_bytecode /opt/secdev/bin/python "$prefix/lib/python${prefix##*/}"
    fi
    if wanted python_version; then
        install_interpreter "$(</mnt/spec/python_version)"
        # The prefix's bin/ stays off PATH, since it also has conda's openssl, tput and xz.
        mkdir -p "$INTERPRETERS/bin"
        ln -s "$prefix"/bin/{python,python3,python3-config,"python${prefix##*/}"} "$INTERPRETERS/bin"
        ln -s "$prefix" "$INTERPRETERS/agent"
        compile_bytecode "$prefix/bin/python3" "$prefix/lib/python${prefix##*/}"
    fi
}

install_python_packages() {
    wanted python || wanted runtime || return 0
    await_installers
    echo "==> Installing Python packages"
    if wanted runtime; then
        uv_install runtime --python /opt/secdev/bin/python
        compile_bytecode /opt/secdev/bin/python /opt/secdev/lib
    fi
    if wanted python; then
        local python=/usr/bin/python3 packages
        [[ ! -d $INTERPRETERS/agent ]] || python=$(realpath "$INTERPRETERS/agent/bin/python3")
        packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
        uv_install python --python "$python" --break-system-packages
        # The packages' own test suites. Some packages import helpers from them, which stay.
        find "$packages" -path '*/tests/*' -type f \
            \( -name 'test_*.py' -o -path '*/tests/data/*' \) -delete
        compile_bytecode "$python" "$packages"
    fi
}

# Puts the programs of the agent's Python packages on PATH.
link_python_scripts() {
    local name script
    sed -nE 's|^\.\./\.\./\.\./bin/([^,/]+),.*|\1|p' /dev/null \
        "$INTERPRETERS"/agent/lib/python3.*/site-packages/*.dist-info/RECORD | sort -u |
        while read -r name; do
            script=$INTERPRETERS/agent/bin/$name
            [[ -e $script && ! /usr/local/bin/$name -ef $script ]] || continue
            # pytest, pip and their kin must run in the agent's environment to see its packages.
            if [[ $(head -c 100 "$script" | tr -d '\0') == "#!$INTERPRETERS/"* ]]; then
                sed -i '1s|.*|#!/usr/bin/env python3|' "$script"
            fi
            ln -sf "$script" /usr/local/bin/
        done
}

# Usage: compile_bytecode PYTHON DIRECTORY...
# The image is read-only, so what is not compiled now is compiled at every import.
compile_bytecode() {
    # Packages ship templates and examples that are not valid Python.
    "$1" -W ignore -m compileall -qq -j 0 "${@:2}" || true
}

install_conda_then_npm() {
    if wanted conda; then
        echo "==> Installing conda-forge packages"
        install_conda_packages /opt/conda </mnt/spec/conda
    fi
    if wanted npm; then
        echo "==> Installing npm packages"
        install_npm_packages "/opt/npm/$(</mnt/spec/name)"
    fi
}

install_npm_packages() {
    local names
    mapfile -t names < <(sed -E 's/(.)@.*/\1/' /mnt/spec/npm)
    mkdir -p "$1"
    cd "$1"
    cp /mnt/spec/package.json .
    if [[ -e /mnt/spec/npm.lock ]]; then
        cp /mnt/spec/npm.lock package-lock.json
    else
        npm install --package-lock-only --ignore-scripts
    fi
    /usr/bin/python3 /mnt/recipe/npm_without.py package-lock.json </mnt/spec/npm_without
    npm ci --ignore-scripts
    # Only the packages that the manifest names may run their install scripts.
    npm rebuild "${names[@]}"
    for program in "$PWD"/node_modules/.bin/*; do
        for name in "${names[@]}"; do
            if [[ $(readlink "$program") == "../$name/"* ]]; then ln -sf "$program" /usr/local/bin; fi
        done
    done
}
