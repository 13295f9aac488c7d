# Builds the environment $BUILD_NAME from what the sandbox sent to .packages/tools, and makes it the
# one that new jobs get. A finished environment never changes, so queued jobs keep theirs.
set -e
cd .packages
tools=$PWD/tools
export UV_CACHE_DIR="$PWD/cache" UV_PYTHON_INSTALL_DIR="$PWD/pythons" SSL_CERT_FILE="$tools/ca.crt"
export UV_NO_PROGRESS=1
unset no_proxy NO_PROXY
[ ! -e "$tools/uv.toml" ] || export UV_CONFIG_FILE="$tools/uv.toml"

if [ ! -e "$BUILD_NAME/.complete" ]; then
    rm -rf "$BUILD_NAME"
    "$tools/uv" venv --quiet --python "$BUILD_PYTHON" "$BUILD_NAME" || exit 3
    "$tools/uv" pip install --python "$BUILD_NAME" --compile-bytecode \
        --requirement "$tools/requirements.txt" --constraint "$tools/constraints.txt" || exit 4
    find "$BUILD_NAME" ! -type l -exec sync {} +
    touch "$BUILD_NAME/.complete"
fi
ln -sfn "$BUILD_NAME" next
mv -T next current
sync "$BUILD_NAME" .
