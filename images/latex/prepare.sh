# Debian would build 18 TeX formats, one after the other. Hold that back for setup.sh.
ln -s /usr/bin/true /usr/sbin/fmtutil
