#!/bin/bash
# Adds secdev's packages, their launchers and the manifests' files to the tools layer.
set -eu
export PATH=/usr/sbin:/usr/bin
if [ -s /mnt/spec/code ]; then
    if [ ! -d /opt/secdev/lib ]; then
        echo 'This image has no Python for its code. List the code in the manifest with `parent: debian`.' >&2
        exit 1
    fi
    packages=$(echo /opt/secdev/lib/python3*/site-packages)
    tar -xf /mnt/spec/code.tar -C "$packages"
    (cd "$packages" && xargs /opt/secdev/bin/python -I -m compileall -q -j 0 -x /templates/ </mnt/spec/code)
fi
# Through this link, virtual environments of Debian's Python too are recognisable as the sandbox's.
[ ! -d /opt/secdev-python/bin ] || ln -s /usr/bin/python3.?? /opt/secdev-python/bin/ || true
tar -xf /mnt/spec/files.tar -C /
mkdir -p /home/secdev /run/secdev
