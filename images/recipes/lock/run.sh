#!/bin/bash
# Writes a manifest's lock files to /mnt/results. They hold hashes but no URLs, so any mirror serves.
set -euo pipefail
export PATH=/usr/local/bin:/usr/bin HOME=/tmp UV_PYTHON_DOWNLOADS=never
source /mnt/settings/environment.sh
cp -r /mnt/settings/public/. /
mkdir /tmp/lock
cd /tmp/lock

for list in python runtime; do
    [[ -s /mnt/spec/$list ]] || continue
    # uv keeps the versions that it finds in the output file, where they still fit.
    cp "/mnt/spec/$list.lock" . 2>/dev/null || true
    uv pip compile --quiet --python /usr/bin/python3 --python-version "$(<"/mnt/spec/$list.target")" \
        --generate-hashes --no-header --no-annotate \
        --output-file "$list.lock" "/mnt/spec/$list"
    cp "$list.lock" /mnt/results/
done

if [[ -s /mnt/spec/npm ]]; then
    cp /mnt/spec/package.json .
    npm install --package-lock-only --ignore-scripts --omit-lockfile-registry-resolved
    cp package-lock.json /mnt/results/npm.lock
fi
