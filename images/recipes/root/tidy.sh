# A hook of mmdebstrap: removes from the root in $1 what came from the host, and the manuals.
set -eu
cd "$1"
rm -f etc/hostname etc/resolv.conf etc/apt/apt.conf.d/99mmdebstrap
find etc/apt -name '*.list' -exec sed -i 's|://[^/]*@|://|' {} +
rm -rf usr/share/info/* usr/share/locale/*
find usr/share/man usr/share/doc ! -type d ! -name copyright ! -xtype d -delete
