#!/bin/bash
# Lists every package in the image: kind, name and version, separated by tabs.
set -euo pipefail
{
    dpkg-query --show --showformat 'apt\t${Package}\t${Version}\n'
    if [[ -x /usr/bin/python3 ]]; then /usr/bin/python3 -I /mnt/recipe/other_packages.py; fi
} >/mnt/results/packages.tsv
